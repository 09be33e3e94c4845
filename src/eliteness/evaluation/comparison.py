"""Models and runs side by side."""

import math
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from numbers import Real
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from eliteness._util import arguments, notebook
from eliteness._util.arrays import Array
from eliteness._util.progress import progress_bar
from eliteness._util.text import counted, table
from eliteness._util.workers import workers
from eliteness.errors import ArgumentError, InputError
from eliteness.evaluation.judged_search import JudgedSearch
from eliteness.evaluation.measures import UNJUDGED, USUAL_MEASURES, Measures, is_count, paired_test
from eliteness.index import Index, searcher_of
from eliteness.judgments import judged_queries as judged
from eliteness.judgments.judged_queries import JudgedQueries, Path, QrelsLike, QueriesLike
from eliteness.judgments.qrels import Qrels
from eliteness.judgments.runs import Run, one_column, read_run
from eliteness.models import Model

if TYPE_CHECKING:
    from pandas import DataFrame

RunsLike: TypeAlias = Path | Iterable[Path] | Mapping[str, Path | Mapping[Any, Mapping[Any, float]]]
"""Files of TREC runs; or by name, files or scores by query and document."""

# A run leaves out the queries that had no hits. If it lacks more than this share, and has others, it is misnumbered.
_MOST_WITHOUT_HITS = 0.1
# Among this many ranked documents, some would be judged for some query if the ids were of one kind.
_ENOUGH_DOCUMENTS = 100


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation:
    systems: list[str]
    queries: list[str]
    measures: list[str]
    values: Array
    """By system, query and measure."""

    def _by_measure(self, values: Iterable[float]) -> dict[str, float]:
        return dict(zip(self.measures, map(float, values), strict=True))

    @property
    def means(self) -> dict[str, dict[str, float]]:
        """By system and measure, the mean over the queries or, for a count such as NumRet, the sum."""
        overall = np.where(list(map(is_count, self.measures)), self.values.sum(axis=1), self.values.mean(axis=1))
        return dict(zip(self.systems, map(self._by_measure, overall), strict=True))

    @property
    def p_values(self) -> dict[str, dict[str, float]]:
        """For each system after the first, a paired t-test against the first."""
        tests = (map(paired_test, own.T, self.values[0].T) for own in self.values[1:])
        return dict(zip(self.systems[1:], map(self._by_measure, tests), strict=True))

    @property
    def per_query(self) -> dict[str, dict[str, dict[str, float]]]:
        tables = (dict(zip(self.queries, map(self._by_measure, own), strict=True)) for own in self.values)
        return dict(zip(self.systems, tables, strict=True))

    def to_frame(self) -> "DataFrame":
        """A row for each system and query, and a column for each measure."""
        rows = (
            {"system": name, "query": query, **values}
            for name, own in self.per_query.items()
            for query, values in own.items()
        )
        return notebook.data_frame(list(rows))

    def __repr__(self) -> str:
        rows, p_values = [], self.p_values
        for system, means in self.means.items():
            rows.append([system, *(f"{mean:.{0 if is_count(name) else 4}f}" for name, mean in means.items())])
            if system in p_values:
                rows.append(["  p", *(f"{p:.3f}" if p >= 0.001 else "<0.001" for p in p_values[system].values())])
        test = " p is from a paired t-test against the first row." * bool(p_values)
        sums = ", and sums of counts" * any(map(is_count, self.measures))
        queries = counted(len(self.queries), "judged query", "judged queries")
        return f"{table(['', *self.measures], rows)}\n\nMeans over {queries}{sums}.{test}"


def evaluate(
    index: Index,
    queries: QueriesLike,
    qrels: QrelsLike,
    models: Model | str | Iterable[Model | str] | None = None,
    *,
    runs: RunsLike = (),
    measures: str | Iterable[Any] = USUAL_MEASURES,
    k: int = 1000,
    subset: bool = False,
    drop_self: bool = False,
    threads: int | None = None,
    progress: bool = False,
) -> Evaluation:
    """Measure the top `k` of some models, or of the index's default, and then any runs, over the judged queries.

    Judged queries that are not in `queries` are an error, unless `subset` leaves them out.
    """
    searcher, measuring, k = searcher_of(index), Measures(measures), arguments.positive_integer("k", k)
    listed = models if isinstance(models, Iterable) and not isinstance(models, str) else [models]
    rankers = [*map(searcher.model, listed)] or [searcher.default_model]
    loaded = JudgedQueries.load(queries, qrels, arguments.boolean("subset", subset))
    search = JudgedSearch(
        searcher, loaded, k, arguments.boolean("drop_self", drop_self), min(map(searcher.batch_size, rankers))
    )
    others = _load_runs(runs, loaded.qrels)
    of_runs = [_measure_run(name, run, loaded.qrels, loaded.queries, measuring, subset) for name, run in others.items()]

    def grades(task: tuple[int, int]) -> Array:
        return search.grades(task[1], rankers[task[0]], measuring.depth(k))

    values = np.zeros((len(rankers), len(loaded.queries), len(measuring.names)))
    tasks = list(np.ndindex(len(rankers), len(search.batches)))
    with (
        progress_bar(progress, "Evaluating", " queries", len(rankers) * len(loaded.queries)) as advance,
        workers(arguments.thread_count(threads)) as pool,
    ):
        for (system, batch), rankings in zip(tasks, pool.map(grades, tasks), strict=True):
            rows = search.batches[batch]
            values[system, rows] = measuring.of([search.judgments[row] for row in rows], rankings)
            advance(len(rows))
    names = _distinct([*map(str, rankers), *others])
    return Evaluation(names, list(loaded.queries), measuring.names, np.array([*values, *of_runs]))


def evaluate_runs(
    runs: RunsLike, qrels: QrelsLike, *, measures: str | Iterable[Any] = USUAL_MEASURES, subset: bool = False
) -> Evaluation:
    """Measure runs. A judged query that a run lacks counts as zero, unless `subset` leaves it out for all runs."""
    measuring, grades = Measures(measures), judged.load_qrels(qrels)
    if not (loaded := _load_runs(runs, grades)):
        raise ArgumentError("runs must name at least one run")
    for name, run in loaded.items():
        grades = judged.line_up(run, grades, name, arguments.boolean("subset", subset))
    values = [_measure_run(name, run, grades, grades, measuring, subset) for name, run in loaded.items()]
    return Evaluation(list(loaded), list(grades), measuring.names, np.array(values))


def _distinct(names: list[str]) -> list[str]:
    return [
        name + f" ({times + 1})" * bool(times) for at, name in enumerate(names) for times in [names[:at].count(name)]
    ]


def _load_runs(runs: RunsLike, qrels: Qrels) -> dict[str, Run]:
    """By name, with the queries' ids spelled as in the judgments."""
    if not isinstance(runs, Mapping):
        listed = runs if isinstance(runs, Iterable) and not isinstance(runs, str) else [runs]
        paths = [arguments.path_text("each of runs", path) for path in listed]
        runs = dict(zip(_distinct(paths), paths, strict=True))
    spellings, loaded = {one_column(query): query for query in qrels} | {query: query for query in qrels}, {}
    for name, given in runs.items():
        run = read_run(given) if isinstance(given, str | os.PathLike) else _checked_run(f"runs[{name!r}]", given)
        loaded[str(name)] = {spellings.get(query, query): scores for query, scores in run.items()}
    return loaded


def _checked_run(name: str, given: object) -> Run:
    run = {query: judged.by_id(f"{name}[{query!r}]", scores) for query, scores in judged.by_id(name, given).items()}
    for score in (score for scores in run.values() for score in scores.values()):
        if not isinstance(score, Real) or math.isnan(score):
            raise ArgumentError(f"the scores in {name} must be numbers, not {arguments.show(score)}")
    return run


def _measure_run(name: str, run: Run, qrels: Qrels, order: Iterable[str], measures: Measures, subset: bool) -> Array:
    judged.line_up(run, qrels, name, False)
    missing, unjudged = [query for query in qrels if query not in run], len(run.keys() - qrels.keys())
    if not subset and unjudged and (len(missing) >= unjudged or len(missing) > _MOST_WITHOUT_HITS * len(qrels)):
        raise judged.mismatch(missing, run, qrels, name)
    spelled = {query: {one_column(id_): grade for id_, grade in own.items()} | own for query, own in qrels.items()}
    ranked, known = set[str]().union(*run.values()), set[str]().union(*spelled.values())
    if len(ranked) >= _ENOUGH_DOCUMENTS and ranked.isdisjoint(known):
        examples = f"{judged.some(sorted(ranked))} there, and {judged.some(sorted(known))} in the judgments"
        raise InputError(f"no document of {name} is judged for any query: there are ids such as {examples}")

    def grades(query: str) -> Array:
        scores, grade_of = run.get(query, {}), spelled[query].get
        ranking = sorted(zip(scores.values(), scores, strict=True), reverse=True)  # Of equals, the greater id first.
        return np.array([grade_of(id_, UNJUDGED) for _, id_ in ranking], np.int16)

    return measures.of([qrels[query] for query in order], map(grades, order))
