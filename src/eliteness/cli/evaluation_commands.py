"""The commands that measure rankings and tune models."""

import math
from typing import Any

import click

from eliteness._util.text import table
from eliteness.cli import options as option
from eliteness.cli.terminal import is_watched, say

_MOST_STEPS = 100_000

_depth_option = click.option("-k", metavar="N", type=option.COUNT, default=1000, help="Hits to judge. Default: 1000.")


@click.command()
@click.argument(
    "paths",
    metavar="TARGET QUERIES QRELS | RUN... QRELS",
    nargs=-1,
    required=True,
    type=option.PATH,
    callback=option.expand_wildcards,
)
@click.option("--model", "models", metavar="SPEC", multiple=True, help="Repeat to compare. Default: the index's.")
@click.option("--run", "runs", metavar="FILE", type=option.PATH, multiple=True, help="A TREC run to set beside them.")
@click.option("--measure", "-m", "measures", metavar="NAME", multiple=True, help="Default: nDCG@10 AP RR P@10 R@100.")
@click.option("--per-query", is_flag=True, help="Show each query's values too.")
@_depth_option
@option.subset_option
@option.train_option
@option.drop_self_option
@option.json_option
@option.target_options
@option.threads_option
def evaluate(
    paths: tuple[str, ...], models: tuple[str, ...], runs: tuple[str, ...], measures: tuple[str, ...],
    per_query: bool, k: int, subset: bool, train: tuple[str, str] | None, drop_self: bool, as_json: bool,
    threads: int | None, **options: Any,
) -> None:  # fmt: skip
    """Set models or TREC runs side by side, with a paired test against the first."""
    from eliteness import evaluation
    from eliteness.cli.output import print_json
    from eliteness.cli.targets import judged_files, open_with_models
    from eliteness.evaluation.measures import USUAL_MEASURES
    from eliteness.judgments.runs import is_run

    others = [path for path in paths if not is_run(path)]
    runs = (*(path for path in paths if path not in others), *runs)
    how: dict[str, Any] = {"measures": measures or USUAL_MEASURES, "subset": subset}
    if len(others) == 3:
        index, rankers = open_with_models(others[0], options, models or [None], train, subset)
        how |= {"runs": runs, "k": k, "drop_self": drop_self, "threads": threads, "progress": is_watched()}
        result = evaluation.evaluate(index, *judged_files(others[1], others[2], options), rankers, **how)
    elif models or train or drop_self or option.given(options):
        raise click.UsageError("These options are for searching, which takes TARGET QUERIES QRELS.")
    else:  # A file that is not quite a run is read as one, to say what is wrong with it.
        qrels = (others or paths)[-1]
        if not (runs := (*runs, *others[:-1])) or not others:
            raise click.UsageError("Give TARGET QUERIES QRELS, or one or more runs and then QRELS.")
        result = evaluation.evaluate_runs(runs, qrels, **how)

    each = [(query, name, values) for name, own in result.per_query.items() for query, values in own.items()]
    if as_json:
        p_values = result.p_values
        means = ({"system": name, **own, "p": p_values.get(name)} for name, own in result.means.items())
        print_json([*({"system": name, "query": query, **values} for query, name, values in each * per_query), *means])
        return
    if per_query:
        place = {query: number for number, query in enumerate(result.queries)}
        rows = [[query, name, *(f"{value:.4f}" for value in values.values())] for query, name, values in each]
        print(table(["query", "", *result.measures], sorted(rows, key=lambda row: place[row[0]]), names=2), end="\n\n")
    print(result)


def _grid(
    _context: click.Context, _option: click.Parameter, settings: tuple[str, ...]
) -> dict[str, list[float]] | None:
    from eliteness.models.model import steps

    grid: dict[str, list[float]] = {}
    for setting in settings:
        name, _, listed = (part.strip() for part in setting.lower().partition("="))
        try:
            for numbers in ([*map(float, piece.split(":"))] for piece in listed.split(",")):
                if len(numbers) > 1:
                    first, last, step = numbers
                    if not (math.isfinite(step) and step > 0 and 0 <= (last - first) / step <= _MOST_STEPS):
                        raise ValueError
                    numbers = list(steps(first, last, step))
                grid[name] = list(dict.fromkeys([*grid.get(name, []), *numbers]))
        except ValueError:
            raise click.BadParameter(f"{setting!r} is not like k1=0.9,1.2,2 or b=0:1:0.1 (first:last:step)") from None
    return grid or None


@click.command()
@click.argument("target", type=option.PATH)
@click.argument("queries", type=option.PATH)
@click.argument("qrels", type=option.PATH)
@option.model_option
@click.option("--grid", metavar="NAME=VALUES", multiple=True, callback=_grid, help="Such as k1=1,2,3 or b=0:1:0.1.")
@click.option("--measure", "-m", metavar="NAME", default="nDCG@10", help="Default: nDCG@10.")
@click.option("--folds", metavar="N", type=click.IntRange(min=2), default=5, help="Default: 5.")
@click.option("--save", is_flag=True, help="Make the best setting the default of the index.")
@_depth_option
@option.subset_option
@option.drop_self_option
@option.plot_option
@option.json_option
@option.target_options
@option.threads_option
def tune(target: str, queries: str, qrels: str, model: str | None, plot: str | None, as_json: bool, **how: Any) -> None:
    """Search a model's parameters, and show the cross-validated gain."""
    from eliteness import evaluation
    from eliteness.cli.output import print_json
    from eliteness.cli.targets import check_plot, judged_files, open_with_models
    from eliteness.storage.store import FolderStore

    check_plot(plot)
    if how["save"] and not FolderStore(target).holds_index():
        raise click.UsageError(f"--save needs an index, and {target} is not one: make one with 'eliteness index'.")
    options = {name: how.pop(name) for name in option.TARGET}
    index, (ranker,) = open_with_models(target, options, [model])
    result = evaluation.tune(index, *judged_files(queries, qrels, options), ranker, progress=is_watched(), **how)
    if as_json:
        row = {"model": str(result.model), "parameters": result.model.parameters, "baseline": str(result.baseline)}
        keys = "measure", "baseline_score", "score", "gain", "p_value", "queries", "grid"
        print_json([row | {key: getattr(result, key) for key in keys} | {"surface": result.surface.tolist()}])
    else:
        print(result)
    if how["save"]:
        say(f"{result.model} is now the default of {target}.")
    if plot:
        from eliteness.plots import plot_tuning

        plot_tuning(result, plot)
