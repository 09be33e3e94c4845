"""The commands that measure rankings and tune models."""

import math
from typing import TYPE_CHECKING, Any

import click

from eliteness._util.text import table
from eliteness.cli import params
from eliteness.cli.terminal import is_interactive, print_message

if TYPE_CHECKING:
    from eliteness.evaluation import Evaluation

_MAX_STEPS = 100_000

_depth_option = click.option(
    "-k", metavar="N", type=params.COUNT, default=1000, help="Hits for each query. Default: 1000."
)


@click.command()
@click.argument(
    "paths",
    metavar="TARGET QUERIES QRELS | RUN... QRELS",
    nargs=-1,
    required=True,
    type=params.PATH,
    callback=params.expand_wildcards,
)
@click.option(
    "--model", "specs", metavar="SPEC", multiple=True, help="A model; repeat to compare. Default: the index's."
)
@click.option("--run", "runs", metavar="FILE", type=params.PATH, multiple=True, help="A TREC run to compare as well.")
@click.option("--measure", "-m", "measures", metavar="NAME", multiple=True, help="Default: nDCG@10 AP RR P@10 R@100.")
@click.option("--per-query", is_flag=True, help="Show each query's values too.")
@_depth_option
@params.subset_option
@params.train_option
@params.drop_self_option
@params.json_option
@params.target_options
@params.threads_option
def evaluate(
    paths: tuple[str, ...], specs: tuple[str, ...], runs: tuple[str, ...], measures: tuple[str, ...],
    per_query: bool, subset: bool, train: tuple[str, str] | None, as_json: bool, **options: Any,
) -> None:  # fmt: skip
    """Compare models or TREC runs on judged queries.

    Each is set against the first in a paired test.
    """
    from eliteness import evaluation
    from eliteness.cli.targets import judged_files, open_with_models
    from eliteness.evaluation.measures import USUAL_MEASURES
    from eliteness.judgments.runs import is_run

    others = [path for path in paths if not is_run(path)]
    runs = (*(path for path in paths if path not in others), *runs)
    judging: dict[str, Any] = {"measures": measures or USUAL_MEASURES, "subset": subset}
    searching: dict[str, Any] = params.take(options, "k", "drop_self", "threads") | {"progress": is_interactive()}
    if len(others) == 3:
        index, models = open_with_models(others[0], options, specs or [None], train, subset)
        queries, qrels = judged_files(others[1], others[2], options)
        result = evaluation.evaluate(index, queries, qrels, models, runs=runs, **judging, **searching)
    elif specs or train or searching["drop_self"] or params.specified(options):
        raise click.UsageError("These options are for searching, which takes TARGET QUERIES QRELS.")
    else:  # A file that is not quite a run is read as one, to say what is wrong with it.
        if not (runs := (*runs, *others[:-1])) or not others:
            raise click.UsageError("Give TARGET QUERIES QRELS, or one or more runs and then QRELS.")
        result = evaluation.evaluate_runs(runs, others[-1], **judging)
    _print_comparison(result, per_query, as_json)


def _print_comparison(result: "Evaluation", per_query: bool, as_json: bool) -> None:
    from eliteness.cli.output.results import print_json

    by_system = result.per_query if per_query else {}
    scores = [(query, name, values) for name, by_query in by_system.items() for query, values in by_query.items()]
    if as_json:
        p_values = result.p_values
        print_json({"system": name, "query": query, **values} for query, name, values in scores)
        print_json({"system": name, **means, "p": p_values.get(name)} for name, means in result.means.items())
        return
    if per_query:
        positions = {query: position for position, query in enumerate(result.queries)}
        rows = [[query, name, *(f"{value:.4f}" for value in values.values())] for query, name, values in scores]
        rows.sort(key=lambda row: positions[row[0]])
        print(table(["query", "", *result.measures], rows, names=2), end="\n\n")
    print(result)


def _parse_grid(
    _context: click.Context, _option: click.Parameter, settings: tuple[str, ...]
) -> dict[str, list[float]] | None:
    from eliteness.models.model import grid_range

    grid: dict[str, list[float]] = {}
    for setting in settings:
        name, _, listed = (part.strip() for part in setting.lower().partition("="))
        try:
            for numbers in ([*map(float, item.split(":"))] for item in listed.split(",")):
                if len(numbers) > 1:
                    first, last, step = numbers
                    if not (math.isfinite(step) and step > 0 and 0 <= (last - first) / step <= _MAX_STEPS):
                        raise ValueError
                    numbers = list(grid_range(first, last, step))
                grid[name] = list(dict.fromkeys([*grid.get(name, []), *numbers]))
        except ValueError:
            raise click.BadParameter(f"{setting!r} is not like k1=0.9,1.2,2 or b=0:1:0.1 (first:last:step)") from None
    return grid or None


@click.command()
@click.argument("target", type=params.PATH)
@click.argument("queries", type=params.PATH)
@click.argument("qrels", type=params.PATH)
@params.model_option
@click.option(
    "--grid", metavar="NAME=VALUES", multiple=True, callback=_parse_grid, help="Such as k1=1,2,3 or b=0:1:0.1."
)
@click.option("--measure", "-m", metavar="NAME", default="nDCG@10", help="The measure to maximise. Default: nDCG@10.")
@click.option("--folds", metavar="N", type=click.IntRange(min=2), default=5, help="Cross-validation folds. Default: 5.")
@click.option("--save", is_flag=True, help="Make the best setting the default of the index.")
@_depth_option
@params.subset_option
@params.drop_self_option
@params.plot_option
@params.json_option
@params.target_options
@params.threads_option
def tune(
    target: str, queries: str, qrels: str, spec: str | None, plot: str | None, as_json: bool, **tuning: Any
) -> None:
    """Tune a model on a grid, and show the cross-validated gain."""
    from eliteness import evaluation
    from eliteness.cli.output.results import print_json
    from eliteness.cli.targets import check_plot, judged_files, open_with_models
    from eliteness.storage.store import FolderStore

    check_plot(plot)
    if tuning["save"] and not FolderStore(target).holds_index():
        raise click.UsageError(f"--save needs an index, and {target} is not one: make one with 'eliteness index'.")
    options = params.take(tuning, *params.TARGET_OPTIONS)
    index, (model,) = open_with_models(target, options, [spec])
    result = evaluation.tune(index, *judged_files(queries, qrels, options), model, progress=is_interactive(), **tuning)
    if as_json:
        row = {"model": str(result.model), "parameters": result.model.parameters, "baseline": str(result.baseline)}
        keys = "measure", "baseline_score", "score", "gain", "p_value", "queries", "grid"
        print_json([row | {key: getattr(result, key) for key in keys} | {"surface": result.surface.tolist()}])
    else:
        print(result)
    if tuning["save"]:
        print_message(f"{result.model} is now the default of {target}.")
    if plot:
        from eliteness.plots import plot_tuning

        plot_tuning(result, plot)
