"""Choosing a model's parameters from judgments, with a cross-validated estimate of the gain."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import product
from typing import Any, cast

import numpy as np

from eliteness._util import arguments
from eliteness._util.arrays import Array
from eliteness._util.text import printable, table
from eliteness.errors import ArgumentError
from eliteness.evaluation.judged_search import JudgedSearch
from eliteness.evaluation.measures import MeasureSet, paired_test
from eliteness.index import Index, searcher_of
from eliteness.judgments.judged_queries import JudgedQueries, QrelsLike, QueriesLike
from eliteness.models import Model, TwoPoisson
from eliteness.models.spec import spec_of
from eliteness.words.judged_weight import learn

MAX_SETTINGS = 100_000


@dataclass(frozen=True, eq=False, repr=False)
class Tuning:
    """The result of `tune`. Print it for a report.

    Attributes:
        model: The best setting on all the queries. With the model's own grid, it is the baseline if none beats that.
        baseline: The model as it was given.
        measure: The name of the measure.
        baseline_score: The mean of the measure under the baseline.
        score: The cross-validated mean, for which each query is scored with the setting that the other folds chose.
        p_value: The p-value of a paired t-test of those scores against the baseline's.
        choices: The setting that was chosen for each fold.
        queries: The number of judged queries.
        grid: The values that were tried, by parameter.
        surface: The mean over all queries, with an axis for each parameter. Its highest value overstates what the best
            setting will score on new queries.

    Example:
        >>> index = Index()
        >>> index.add(read("examples"))
        10
        >>> queries = {"1": "why do wings flutter", "2": "a twisting wing"}
        >>> qrels = {"1": {"flutter": 2, "divergence": 1}, "2": {"divergence": 1}}
        >>> tuning = tune(index, queries, qrels, grid={"k1": [1, 2], "b": [0, 0.5, 1]})
        >>> tuning.surface.shape, len(tuning.choices)
        ((2, 3), 2)
    """

    model: Model
    baseline: Model
    measure: str
    baseline_score: float
    score: float
    p_value: float
    choices: tuple[Model, ...]
    queries: int
    grid: dict[str, list[Any]]
    surface: Array

    @property
    def gain(self) -> float:
        """The cross-validated score less the baseline's."""
        return self.score - self.baseline_score

    def __repr__(self) -> str:
        share = f" ({self.gain / self.baseline_score:+.1%})" if self.baseline_score else ""
        warning = "\nOn new queries, expect the tuned setting to do no better." if self.gain <= 0 else ""
        rows = [
            [f"untuned, {self.baseline}", f"{self.baseline_score:.4f}"],
            [f"tuned, on held-out queries ({len(self.choices)} folds)", f"{self.score:.4f}"],
        ]
        return (
            f"Best of {self.surface.size:,} settings on {self.queries:,} queries: {printable(str(self.model))}\n\n"
            f"{table(['', self.measure], rows)}\n\n"
            f"Cross-validated gain: {self.gain:+.4f}{share}, p = {self.p_value:.2g}{warning}"
        )


def tune(
    index: Index,
    queries: QueriesLike,
    qrels: QrelsLike,
    model: Model | str | None = None,
    *,
    grid: Mapping[str, Iterable[Any]] | None = None,
    measure: Any = "nDCG@10",
    folds: int = 5,
    k: int = 1000,
    subset: bool = False,
    drop_self: bool = False,
    save: bool = False,
    threads: int | None = None,
    progress: bool = False,
) -> Tuning:
    """Search a grid of a model's parameters for the setting that ranks judged queries best.

    The best setting always looks better on the queries that chose it than it will on new ones. So the queries are split
    into folds, each fold is scored with the setting that is best on the others, and that score is reported.

    Args:
        index: The index to search.
        queries: A file of queries, or a mapping of ids to queries.
        qrels: A file of judgments, or a mapping `{query: {document: grade}}`. A grade of 1 or more is relevant.
        model: A model or its spec. Its parameters that are not in the grid stay as they are. The default is the index's
            default model.
        grid: The values to try, by parameter, in at most 100,000 combinations. The default is the model's own `grid`.
        measure: The measure to maximise, as for `evaluate`.
        folds: The number of folds, 2 or more. There are never more folds than queries.
        k: How many hits of each query are measured.
        subset: Whether to leave out judged queries that are not in `queries`. Otherwise they are an error.
        drop_self: Whether to leave out of a query's hits the document that has the query's own id.
        save: Whether to make the best setting the index's default model.
        threads: How many threads to use. The default is all usable cores.
        progress: Whether to show a progress bar on standard error.

    Returns:
        A `Tuning`. Print it for a report.

    Raises:
        ArgumentError: There is nothing to tune, the grid is too large or has a bad value, there are fewer than two
            judged queries, or `save` is set for a model that cannot be saved.
        InputError: A file cannot be read, or the ids do not line up, as for `evaluate`.

    Example:
        >>> index = Index()
        >>> index.add(read("examples"))
        10
        >>> queries = {"1": "why do wings flutter", "2": "a twisting wing"}
        >>> qrels = {"1": {"flutter": 2, "divergence": 1}, "2": {"divergence": 1}}
        >>> tuning = tune(index, queries, qrels, grid={"k1": [1, 2], "b": [0.3, 0.75]}, save=True)
        >>> index.default_model == tuning.model
        True
    """
    searcher, measure_set, k = searcher_of(index), MeasureSet([measure]), arguments.positive_integer("k", k)
    baseline, threads = searcher.model(model), arguments.thread_count(threads)
    axes = _axes(baseline, grid)
    settings = [baseline.replace(**dict(zip(axes, values, strict=True))) for values in product(*axes.values())]
    if arguments.boolean("save", save):
        spec_of(baseline)  # A model that cannot be saved should fail before the search, not after it.
    loaded = JudgedQueries.load(queries, qrels, arguments.boolean("subset", subset))
    count = len(loaded.queries)
    if min(arguments.positive_integer("folds", folds), count) < 2:
        raise ArgumentError(f"cross-validation needs 2 or more folds and judged queries, not {folds} and {count}")
    search = JudgedSearch(searcher, loaded, [*settings, baseline], k, arguments.boolean("drop_self", drop_self))
    measured = search.measure(measure_set, threads, progress, "Tuning")[:, :, 0]
    values, untuned = measured[:-1], measured[-1]

    # Folds are shuffled, since neighbouring queries often share a subject. The seed makes a result repeatable.
    fold_of = np.random.RandomState(0).permutation(count) % min(folds, count)
    chosen = np.array([values[:, fold_of != fold].mean(axis=1).argmax() for fold in range(min(folds, count))])
    held_out, means = values[chosen[fold_of], np.arange(count)], values.mean(axis=1)
    tuning = Tuning(
        model=settings[means.argmax()] if means.max() > untuned.mean() or grid else baseline,
        baseline=baseline,
        measure=measure_set.names[0],
        baseline_score=float(untuned.mean()),
        score=float(held_out.mean()),
        p_value=paired_test(held_out, untuned),
        choices=tuple(settings[position] for position in chosen),
        queries=count,
        grid=axes,
        surface=means.reshape([len(axis) for axis in axes.values()]),
    )
    if save:
        index.set_default_model(tuning.model)
    return tuning


def _axes(model: Model, grid: Mapping[str, Iterable[Any]] | None) -> dict[str, list[Any]]:
    """Return the checked grid, or else the model's own."""
    grid = model.grid if grid is None else grid
    if not isinstance(grid, Mapping) or any(isinstance(v, str) or not isinstance(v, Iterable) for v in grid.values()):
        raise ArgumentError(f"grid must map parameters to lists of values, not {arguments.show(grid)}")
    axes = {str(name): list(values) for name, values in grid.items()}
    size = math.prod(map(len, axes.values()))
    if not axes or not size:
        advice = f"give a grid for {', '.join(model.parameters)}" if model.parameters else "it has no parameters"
        raise ArgumentError(f"there is nothing to tune in {model}: {advice}")
    if size > MAX_SETTINGS:
        raise ArgumentError(f"the grid has {size:,} settings, and the limit is {MAX_SETTINGS:,}")
    return axes


def learn_two_poisson(
    index: Index,
    queries: QueriesLike,
    qrels: QrelsLike,
    model: Model | str = "two-poisson",
    *,
    subset: bool = False,
) -> TwoPoisson:
    """Estimate the 2-Poisson model's p1 and p0 for each word of some judged queries.

    Other words keep the model's prior. Measure the result on other queries than those that it has learned from.

    Args:
        index: The index to search.
        queries: A file of queries, or a mapping of ids to queries.
        qrels: A file of judgments, or a mapping `{query: {document: grade}}`. A grade of 1 or more is relevant.
        model: The `TwoPoisson` to start from, or its spec.
        subset: Whether to leave out judged queries that are not in `queries`. Otherwise they are an error.

    Returns:
        A copy of the model that holds what was learned.

    Raises:
        ArgumentError: The model is of another kind.
        NotFoundError: No query has both words and a relevant document.

    Example:
        >>> index = Index()
        >>> index.add(read("examples"))
        10
        >>> queries = {"1": "why do wings flutter", "2": "a twisting wing"}
        >>> qrels = {"1": {"flutter": 2, "divergence": 1}, "2": {"divergence": 1}}
        >>> model = learn_two_poisson(index, queries, qrels)
        >>> index.search("flutter speed", k=2, model=model).ids
        ['flutter', 'divergence']
    """
    searcher = searcher_of(index)
    base = searcher.model(model)
    if not base.can_learn:
        raise ArgumentError(f"only two-poisson learns from judgments, and {base} does not")
    return cast(TwoPoisson, base.replace(learned=learn(searcher, JudgedQueries.load(queries, qrels, subset))))
