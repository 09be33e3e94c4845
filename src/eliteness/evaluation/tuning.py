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

MAX_SETTINGS, MAX_REPEATS, MAX_SEED = 100_000, 1000, 2**32 - 1


@dataclass(frozen=True, eq=False, repr=False)
class Tuning:
    """The result of `tune`. Print it for a report.

    Attributes:
        model: The best setting on all the queries. With the model's own grid, it is the baseline if none beats that.
        baseline: The model as it was given.
        measure: The name of the measure.
        baseline_score: The mean of the measure under the baseline.
        score: The cross-validated mean, for which each query is scored with the setting that the other folds chose.
            It is averaged over the repeats.
        scores: The cross-validated mean of each repeat. Their spread shows how much one split owes to chance.
        p_value: The p-value of a paired t-test of each query's score, averaged over the repeats, against the
            baseline's.
        choices: The setting that was chosen for each fold of the first repeat.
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
    scores: tuple[float, ...]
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
        spread = f"Its {len(self.scores):,} splits gave from {min(self.scores):.4f} to {max(self.scores):.4f}."
        spread = f"\nThe tuned score is a mean. {spread}" * (len(self.scores) > 1)
        rows = [
            [f"untuned, {self.baseline}", f"{self.baseline_score:.4f}"],
            [f"tuned, on held-out queries ({len(self.choices)} folds)", f"{self.score:.4f}"],
        ]
        return (
            f"Best of {self.surface.size:,} settings on {self.queries:,} queries: {printable(str(self.model))}\n\n"
            f"{table(['', self.measure], rows)}\n\n"
            f"Cross-validated gain: {self.gain:+.4f}{share}, p = {self.p_value:.2g}{spread}{warning}"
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
    repeats: int = 20,
    seed: int = 0,
    k: int = 1000,
    subset: bool = False,
    drop_self: bool = False,
    save: bool = False,
    threads: int | None = None,
    progress: bool = False,
) -> Tuning:
    """Search a grid of a model's parameters for the setting that ranks judged queries best.

    The best setting always looks better on the queries that chose it than it will on new ones. So the queries are split
    into folds, each fold is scored with the setting that is best on the others, and that score is reported. It
    depends on the split, so it is averaged over several random splits, which takes no more searching.

    Args:
        index: The index to search.
        queries: A file of queries, or a mapping of ids to queries.
        qrels: A file of judgments, or a mapping `{query: {document: grade}}`. A grade of 1 or more is relevant.
        model: A model or its spec. Its parameters that are not in the grid stay as they are. The default is the index's
            default model.
        grid: The values to try, by parameter, in at most 100,000 combinations. The default is the model's own `grid`.
        measure: The measure to maximise, as for `evaluate`.
        folds: The number of folds, 2 or more. There are never more folds than queries.
        repeats: How many times the queries are split into folds, from 1 to 1,000.
        seed: The seed of the random splits, from 0 to 2**32 - 1. It does not affect which setting is best.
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
    if len(measure_set.names) > 1:
        raise ArgumentError(f"tune takes one measure, but {arguments.show(measure)} is {', '.join(measure_set.names)}")
    repeats = arguments.whole_number("repeats", repeats, 1, MAX_REPEATS)
    seed = arguments.whole_number("seed", seed, 0, MAX_SEED)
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
    random = np.random.RandomState(seed)
    splits = [random.permutation(count) % min(folds, count) for _ in range(repeats)]
    chosen = _choose(values, splits)
    held_out = values[np.take_along_axis(chosen, np.array(splits), axis=1), np.arange(count)]
    # The differences are averaged, not the scores, so that rounding cannot turn no gain into a small one.
    gains, means = (held_out - untuned).mean(axis=0), values.mean(axis=1)
    tuning = Tuning(
        model=settings[means.argmax()] if means.max() > untuned.mean() or grid else baseline,
        baseline=baseline,
        measure=measure_set.names[0],
        baseline_score=float(untuned.mean()),
        score=float(untuned.mean() + gains.mean()),
        scores=tuple(held_out.mean(axis=1).tolist()),
        p_value=paired_test(gains, np.zeros(count)),
        choices=tuple(settings[position] for position in chosen[0]),
        queries=count,
        grid=axes,
        surface=means.reshape([len(axis) for axis in axes.values()]),
    )
    if save:
        index.set_default_model(tuning.model)
    return tuning


def _choose(values: Array, splits: list[Array]) -> Array:
    """Return, by split and fold, the setting that is best on the other folds. A split gives each query's fold."""
    by_query = np.ascontiguousarray(values.T)
    totals, folds = by_query.sum(axis=0), range(splits[0].max() + 1)
    return np.array([[(totals - by_query[split == fold].sum(axis=0)).argmax() for fold in folds] for split in splits])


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
