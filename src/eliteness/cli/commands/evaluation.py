"""The commands that measure rankings, fuse runs and tune models."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

import click

import eliteness
from eliteness.cli import output, params
from eliteness.cli.terminal import is_interactive, print_message

if TYPE_CHECKING:
    from eliteness.cli.targets import TargetOptions


_MAX_STEPS = 100_000
_NUMBER = click.FloatRange(0, 1e9)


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
@click.option(
    "--measure",
    "-m",
    "measures",
    metavar="NAME",
    multiple=True,
    help="A measure, also by its name in trec_eval. Default: nDCG@10 AP RR P@10 R@100.",
)
@click.option("--per-query", is_flag=True, help="Show each query's values too.")
@params.depth_option
@params.subset_option
@params.train_option
@params.drop_self_option
@params.json_option
@params.target_options
@params.threads_option
def evaluate(
    options: TargetOptions, paths: tuple[str, ...], specs: tuple[str, ...], runs: tuple[str, ...],
    train: tuple[str, str] | None, per_query: bool, as_json: bool, **arguments: Any,
) -> None:  # fmt: skip
    """Compare models or TREC runs on judged queries.

    Each is set against the first in a paired test, corrected for the number of comparisons.
    """
    from eliteness.evaluation.measures import USUAL_MEASURES
    from eliteness.judgments.runs import is_run

    others = [path for path in paths if not is_run(path)]
    runs = (*(path for path in paths if path not in others), *runs)
    measures = arguments["measures"] = arguments["measures"] or USUAL_MEASURES
    if len(others) == 3:
        index, models = options.open_with_models(others[0], specs or [None], train, arguments["subset"])
        queries, qrels = options.read_judged(*others[1:])
        result = eliteness.evaluate(index, queries, qrels, models, runs=runs, progress=is_interactive(), **arguments)
    elif specs or train or arguments["drop_self"] or options:
        raise click.UsageError("These options are for searching, which takes TARGET QUERIES QRELS.")
    else:  # A file that is not quite a run is read as one, to say what is wrong with it.
        if not (runs := (*runs, *others[:-1])) or not others:
            raise click.UsageError("Give TARGET QUERIES QRELS, or one or more runs and then QRELS.")
        result = eliteness.evaluate_runs(runs, others[-1], measures=measures, subset=arguments["subset"])
    output.print_comparison(result, per_query, as_json)


@click.command()
@click.argument("paths", metavar="RUN...", nargs=-1, required=True, type=params.PATH, callback=params.expand_wildcards)
@click.option(
    "--method",
    type=click.Choice(["rrf", "min-max"], case_sensitive=False),
    default="rrf",
    help="Add reciprocal ranks, or scores scaled from 0 to 1. Default: rrf.",
)
@click.option(
    "--weight", "weights", metavar="N", type=_NUMBER, multiple=True, help="A run's weight; repeat for each. Default: 1."
)
@click.option("--constant", metavar="N", type=_NUMBER, default=60, help="What rrf adds to each rank. Default: 60.")
@params.depth_option
def fuse(paths: list[str], weights: tuple[float, ...], k: int, **arguments: Any) -> None:
    """Fuse TREC runs into one."""
    import numpy as np

    from eliteness.judgments.runs import run_lines

    if weights and len(weights) != len(paths):
        raise click.UsageError(f"Give --weight once for each run or not at all, not {len(weights)} for {len(paths)}.")
    runs = list(map(eliteness.read_run, paths))
    for path, run in zip(paths[1:], runs[1:], strict=True):
        if run.keys().isdisjoint(runs[0]):
            print_message(f"{path} has none of the queries of {paths[0]}. Check that their ids are written alike.")
    for query, scores in eliteness.fuse(*runs, weights=weights or None, **arguments).items():
        print(run_lines(query, list(scores), np.array(list(scores.values())), k, False), end="")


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
@params.target_argument
@click.argument("queries", type=params.PATH)
@click.argument("qrels", type=params.PATH)
@params.model_option
@click.option(
    "--grid", metavar="NAME=VALUES", multiple=True, callback=_parse_grid, help="Such as k1=1,2,3 or b=0:1:0.1."
)
@click.option("--measure", "-m", metavar="NAME", default="nDCG@10", help="The measure to maximise. Default: nDCG@10.")
@click.option("--folds", metavar="N", type=click.IntRange(min=2), default=5, help="Cross-validation folds. Default: 5.")
@params.count_option("--repeats", "How many random splits into folds to average.", 20)
@click.option("--seed", metavar="N", type=click.IntRange(min=0), default=0, help="The seed of the splits. Default: 0.")
@click.option("--save", is_flag=True, help="Make the best setting the default of the index.")
@params.depth_option
@params.subset_option
@params.drop_self_option
@params.plot_option
@params.json_option
@params.target_options
@params.threads_option
def tune(
    options: TargetOptions, target: str, queries: str, qrels: str, spec: str | None,
    plot: str | None, as_json: bool, **arguments: Any,
) -> None:  # fmt: skip
    """Tune a model on a grid, and show the cross-validated gain."""
    output.check_plot(plot)
    if arguments["save"]:
        options.require_index(target, "--save")
    index, (model,) = options.open_with_models(target, [spec])
    result = eliteness.tune(index, *options.read_judged(queries, qrels), model, progress=is_interactive(), **arguments)
    if as_json:
        row = {"model": str(result.model), "parameters": result.model.parameters, "baseline": str(result.baseline)}
        keys = "measure", "baseline_score", "score", "scores", "gain", "p_value", "queries", "grid"
        output.print_json([row | {key: getattr(result, key) for key in keys} | {"surface": result.surface.tolist()}])
    else:
        print(result)
    if arguments["save"]:
        print_message(f"{result.model} is now the default of {target}.")
    if plot:
        from eliteness.plots import plot_tuning

        plot_tuning(result, plot)
