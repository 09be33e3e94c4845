"""Choosing a model's parameters from judgments, and saying what that gains on queries that had no part in it."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import product
from typing import Any, cast

import numpy as np
from xxhash import xxh3_128_digest

from eliteness._util import arguments
from eliteness._util.arrays import Array
from eliteness._util.progress import progress_bar
from eliteness._util.text import printable, table
from eliteness._util.workers import workers
from eliteness.errors import ArgumentError
from eliteness.evaluation.judged_search import JudgedSearch
from eliteness.evaluation.measures import Measures, paired_test
from eliteness.index import Index, searcher_of
from eliteness.judgments.judged_queries import JudgedQueries, QrelsLike, QueriesLike
from eliteness.models import Model, TwoPoisson
from eliteness.models.spec import spec_of
from eliteness.words.judged import learn

MAX_SETTINGS = 100_000
_TASKS_PER_THREAD = 4
_RANKINGS_REMEMBERED = 2**20


@dataclass(frozen=True, eq=False, repr=False)
class Tuning:
    model: Model
    """The best setting on all the queries."""
    baseline: Model
    measure: str
    baseline_score: float
    score: float
    """Cross-validated: each query is scored with the setting that the other folds chose."""
    p_value: float
    """Of a paired t-test of those scores against the baseline's."""
    choices: tuple[Model, ...]
    """The setting for each fold."""
    queries: int
    grid: dict[str, list[Any]]
    surface: Array
    """The mean over all queries, with an axis for each parameter. Its highest value flatters the best setting."""

    @property
    def gain(self) -> float:
        return self.score - self.baseline_score

    def __repr__(self) -> str:
        share = f" ({self.gain / self.baseline_score:+.1%})" if self.baseline_score else ""
        rows = [
            [f"untuned, {self.baseline}", f"{self.baseline_score:.4f}"],
            [f"tuned, on held-out queries ({len(self.choices)} folds)", f"{self.score:.4f}"],
        ]
        return (
            f"Best of {self.surface.size:,} settings on {self.queries:,} queries: {printable(str(self.model))}\n\n"
            f"{table(['', self.measure], rows)}\n\n"
            f"Cross-validated gain: {self.gain:+.4f}{share}, p = {self.p_value:.2g}"
            + "\nOn new queries, expect the tuned setting to do no better."
            * (self.gain <= 0)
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
    """Try every setting in `grid`, or in the model's own. With `save`, the best becomes the index's default."""
    searcher, measuring, k = searcher_of(index), Measures([measure]), arguments.positive_integer("k", k)
    baseline, threads = searcher.model(model), arguments.thread_count(threads)
    axes = _axes(baseline, grid)
    settings = [baseline.replace(**dict(zip(axes, values, strict=True))) for values in product(*axes.values())]
    if arguments.boolean("save", save):
        spec_of(baseline)
    loaded = JudgedQueries.load(queries, qrels, arguments.boolean("subset", subset))
    count = len(loaded.queries)
    if min(arguments.positive_integer("folds", folds), count) < 2:
        raise ArgumentError(f"cross-validation needs 2 or more folds and judged queries, not {folds} and {count}")
    models = [*settings, baseline]
    search = JudgedSearch(
        searcher, loaded, k, arguments.boolean("drop_self", drop_self), min(map(searcher.batch_size, models))
    )
    *rows, untuned = _try_all(search, models, measuring, k, threads, progress)
    values = np.array(rows)

    # Shuffled, since neighbouring queries often share a subject, and seeded, so that a result can be repeated.
    fold_of = np.random.RandomState(0).permutation(count) % min(folds, count)
    chosen = np.array([values[:, fold_of != fold].mean(axis=1).argmax() for fold in range(min(folds, count))])
    held_out, means = values[chosen[fold_of], np.arange(count)], values.mean(axis=1)
    tuning = Tuning(
        model=settings[means.argmax()] if means.max() > untuned.mean() or grid else baseline,
        baseline=baseline,
        measure=measuring.names[0],
        baseline_score=float(untuned.mean()),
        score=float(held_out.mean()),
        p_value=paired_test(held_out, untuned),
        choices=tuple(settings[place] for place in chosen),
        queries=count,
        grid=axes,
        surface=means.reshape([len(axis) for axis in axes.values()]),
    )
    if save:
        index.set_default_model(tuning.model)
    return tuning


def _axes(model: Model, grid: Mapping[str, Iterable[Any]] | None) -> dict[str, list[Any]]:
    given = model.grid if grid is None else grid
    if not isinstance(given, Mapping) or any(isinstance(v, str) or not isinstance(v, Iterable) for v in given.values()):
        raise ArgumentError(f"grid must map parameters to lists of values, not {arguments.show(grid)}")
    axes = {str(name): list(values) for name, values in given.items()}
    size = math.prod(map(len, axes.values()))
    if not axes or not size:
        advice = f"give a grid for {', '.join(model.parameters)}" if model.parameters else "it has no parameters"
        raise ArgumentError(f"there is nothing to tune in {model}: {advice}")
    if size > MAX_SETTINGS:
        raise ArgumentError(f"the grid has {size:,} settings, and the limit is {MAX_SETTINGS:,}")
    return axes


def _try_all(
    search: JudgedSearch, models: list[Model], measures: Measures, k: int, threads: int, progress: bool
) -> Array:
    """By model and query. Near settings mostly give a query the same grades in the same order, measured only once."""
    values, depth = np.zeros((len(models), len(search.judgments))), measures.depth(k)
    tasks, step = list(np.ndindex(len(models), len(search.batches))), _TASKS_PER_THREAD * threads
    known: dict[tuple[int, bytes], float] = {}

    def grades(task: tuple[int, int]) -> Array:
        return search.grades(task[1], models[task[0]], depth)

    with progress_bar(progress, "Tuning", " queries", values.size) as advance, workers(threads) as pool:
        for first in range(0, len(tasks), step):
            some = tasks[first : first + step]
            settings = np.concatenate([np.full(len(search.batches[batch]), setting) for setting, batch in some])
            rows = np.concatenate([search.batches[batch] for _, batch in some])
            rankings = np.concatenate(list(pool.map(grades, some)))
            keys = list(zip(rows.tolist(), map(xxh3_128_digest, rankings), strict=True))
            known = known if len(known) < _RANKINGS_REMEMBERED else {}
            new = {key: place for place, key in enumerate(keys) if key not in known}
            measured = measures.of([search.judgments[row] for row, _ in new], rankings[list(new.values())])
            known.update(zip(new, measured[:, 0].tolist(), strict=True))
            values[settings, rows] = list(map(known.__getitem__, keys))
            advance(len(rows))
    return values


def learn_two_poisson(
    index: Index,
    queries: QueriesLike,
    qrels: QrelsLike,
    model: Model | str = "two-poisson",
    *,
    subset: bool = False,
) -> TwoPoisson:
    """The model, with p1 and p0 from the judgments for the words of these queries, and from its prior for others."""
    searcher = searcher_of(index)
    untaught = searcher.model(model)
    if not untaught.can_learn:
        raise ArgumentError(f"only two-poisson learns from judgments, and {untaught} does not")
    return cast(TwoPoisson, untaught.replace(learned=learn(searcher, JudgedQueries.load(queries, qrels, subset))))
