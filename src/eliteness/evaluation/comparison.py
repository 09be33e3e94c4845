"""Evaluating models and runs side by side."""

import math
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from numbers import Real
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from eliteness._util import arguments, notebook
from eliteness._util.arrays import Array
from eliteness._util.text import counted, table
from eliteness.errors import ArgumentError, InputError
from eliteness.evaluation.judged_search import JudgedSearch
from eliteness.evaluation.labels import distinct, model_label, path_labels
from eliteness.evaluation.measures import UNJUDGED, USUAL_MEASURES, MeasureSet, holm, is_count, paired_test
from eliteness.evaluation.reranked import reranked_run
from eliteness.index import Index, searcher_of
from eliteness.judgments import judged_queries
from eliteness.judgments.judged_queries import JudgedQueries, Path, QrelsLike, QueriesLike
from eliteness.judgments.qrels import Qrels
from eliteness.judgments.runs import Run, escape_id, read_run
from eliteness.models import Model
from eliteness.results.reranking import Reranker, checked_reranker

if TYPE_CHECKING:
    from pandas import DataFrame

RunsLike: TypeAlias = Path | Iterable[Path] | Mapping[str, Path | Mapping[Any, Mapping[Any, float]]]
"""Files of TREC runs, or a mapping of names to files or to scores by query and document."""

# A run leaves out the queries that had no hits. If it lacks more than this share, and has others, its ids are wrong.
_MAX_SHARE_WITHOUT_HITS = 0.1
# If a run ranks this many documents and none is judged for any query, its ids are not those of the judgments.
_ENOUGH_DOCUMENTS = 100


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation:
    """The measures of some systems, as `evaluate` and `evaluate_runs` return them. Print it for a table.

    Attributes:
        systems: The name of each system: a model's spec, or a run's name or path.
        queries: The ids of the judged queries.
        measures: The names of the measures.
        values: An array of every value, by system, query and measure.
        labels: A brief name for each system, as the table shows it. It leaves out the parameters that have their
            default values, and the folder of a run.

    Example:
        >>> runs = {"old": {"1": {"a": 2.0, "b": 1.0}}, "new": {"1": {"b": 2.0, "a": 1.0}}}
        >>> result = evaluate_runs(runs, {"1": {"b": 1}}, measures="RR")
        >>> result.means
        {'old': {'RR': 0.5}, 'new': {'RR': 1.0}}
        >>> result.per_query["old"]["1"]["RR"]
        0.5
    """

    systems: list[str]
    queries: list[str]
    measures: list[str]
    values: Array
    labels: list[str]

    def _by_measure(self, values: Iterable[float]) -> dict[str, float]:
        return dict(zip(self.measures, map(float, values), strict=True))

    @property
    def means(self) -> dict[str, dict[str, float]]:
        """The mean over all judged queries, as `means[system][measure]`. A count, such as NumRet, is summed instead."""
        overall = np.where(list(map(is_count, self.measures)), self.values.sum(axis=1), self.values.mean(axis=1))
        return dict(zip(self.systems, map(self._by_measure, overall), strict=True))

    @property
    def p_values(self) -> dict[str, dict[str, float]]:
        """The p-value of each later system against the first, as `p_values[system][measure]`.

        It comes from a two-sided paired t-test, and is not corrected for several comparisons.
        """
        tests = (map(paired_test, system.T, self.values[0].T) for system in self.values[1:])
        return dict(zip(self.systems[1:], map(self._by_measure, tests), strict=True))

    @property
    def corrected_p_values(self) -> dict[str, dict[str, float]]:
        """The `p_values`, corrected by Holm's method for the number of systems. Each measure is corrected apart."""
        p_values = self.p_values
        by_measure = [holm(np.array([tests[name] for tests in p_values.values()])) for name in self.measures]
        return dict(zip(p_values, map(self._by_measure, np.transpose(by_measure)), strict=True))

    @property
    def per_query(self) -> dict[str, dict[str, dict[str, float]]]:
        """Every value, as `per_query[system][query][measure]`."""
        tables = (dict(zip(self.queries, map(self._by_measure, system), strict=True)) for system in self.values)
        return dict(zip(self.systems, tables, strict=True))

    def to_frame(self) -> "DataFrame":
        """Return a pandas data frame with a row for each system and query. This needs the extra `frames`."""
        rows = (
            {"system": name, "query": query, **values}
            for name, by_query in self.per_query.items()
            for query, values in by_query.items()
        )
        return notebook.data_frame(list(rows))

    def __repr__(self) -> str:
        rows, p_values = [], self.corrected_p_values
        for label, (system, means) in zip(self.labels, self.means.items(), strict=True):
            rows.append([label, *(f"{mean:.{0 if is_count(name) else 4}f}" for name, mean in means.items())])
            if system in p_values:
                rows.append(["  p", *(f"{p:.3f}" if p >= 0.001 else "<0.001" for p in p_values[system].values())])
        test = " p is from a paired t-test against the first row." * bool(p_values)
        test += f"\nIt is corrected for {len(p_values)} comparisons by Holm's method." * (len(p_values) > 1)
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
    rerank: Reranker | None = None,
    rerank_depth: int = 100,
    measures: str | Iterable[Any] = USUAL_MEASURES,
    k: int = 1000,
    subset: bool = False,
    drop_self: bool = False,
    threads: int | None = None,
    progress: bool = False,
) -> Evaluation:
    """Measure how well models rank an index's documents for judged queries.

    Values agree with trec_eval's. As there, equal scores are ordered by id, the greater first. Means are over all
    judged queries, and one with no hits counts as zero. A judged id may be percent-encoded, as it is in a run.

    Args:
        index: The index to search.
        queries: A file of queries, or a mapping of ids to queries.
        qrels: A file of judgments, or a mapping `{query: {document: grade}}`. A grade of 1 or more is relevant.
        models: A model or its spec, or several. The default is the index's default model.
        runs: Runs to measure after the models, as for `evaluate_runs`.
        rerank: A function as for `Hits.rerank`. Each model is then also measured with its best hits reranked, as a
            system whose name ends in `, reranked`.
        rerank_depth: How many hits of each query are reranked. The others follow in their own order.
        measures: One measure or several, as objects of ir-measures, or by their names there or in trec_eval. Results
            have the names of ir-measures. `AP(rel=2)` sets the lowest relevant grade. The default is `nDCG@10`, `AP`,
            `RR`, `P@10` and `R@100`.
        k: How many hits of each query are measured.
        subset: Whether to leave out judged queries that are not in `queries`. Otherwise they are an error.
        drop_self: Whether to leave out of a query's hits the document that has the query's own id.
        threads: How many threads to use. The default is all usable cores.
        progress: Whether to show a progress bar on standard error.

    Returns:
        An `Evaluation`, with the models first, then their rerankings, and then the runs. Print it for a table.

    Raises:
        InputError: A file cannot be read, or the ids do not line up, which would otherwise look like a low score:
            a judged query is not in `queries`, or the index has no judged document.
        ArgumentError: A model or a measure is unknown.

    Example:
        >>> index = Index()
        >>> index.add(read("examples"))
        10
        >>> queries = {"1": "why do wings flutter", "2": "a twisting wing"}
        >>> qrels = {"1": {"flutter": 2, "divergence": 1}, "2": {"divergence": 1}}
        >>> print(evaluate(index, queries, qrels, ["bm25", "bim"], measures=["nDCG@10", "RR"]))
              nDCG@10      RR
        bm25   1.0000  1.0000
        bim    0.6503  0.5000
          p     0.035  <0.001
        <BLANKLINE>
        Means over 2 judged queries. p is from a paired t-test against the first row.
    """
    searcher, measure_set, k = searcher_of(index), MeasureSet(measures), arguments.positive_integer("k", k)
    listed = models if isinstance(models, Iterable) and not isinstance(models, str) else [models]
    rankers = [*map(searcher.model, listed)] or [searcher.default_model]
    loaded = JudgedQueries.load(queries, qrels, arguments.boolean("subset", subset))
    search = JudgedSearch(searcher, loaded, rankers, k, arguments.boolean("drop_self", drop_self))
    loaded_runs, run_labels = _load_runs(runs, loaded.qrels)
    run_values = [
        _measure_run(name, run, loaded.qrels, loaded.queries, measure_set, subset) for name, run in loaded_runs.items()
    ]
    values = search.measure(measure_set, arguments.thread_count(threads), progress, "Evaluating")
    rows, names, labels = list(values), list(map(str, rankers)), list(map(model_label, rankers))
    if rerank is not None:
        score, depth = checked_reranker("rerank", rerank), arguments.positive_integer("rerank_depth", rerank_depth)
        for model in rankers:
            run = reranked_run(searcher, loaded, model, score, depth, k, drop_self, progress)
            rows.append(_values_of(run, _both_spellings(loaded.qrels), loaded.qrels, loaded.queries, measure_set))
            names.append(f"{model}, reranked")
            labels.append(f"{model_label(model)}, reranked")
    names, labels = distinct([*names, *loaded_runs]), distinct([*labels, *run_labels])
    return Evaluation(names, list(loaded.queries), measure_set.names, np.array([*rows, *run_values]), labels)


def evaluate_runs(
    runs: RunsLike, qrels: QrelsLike, *, measures: str | Iterable[Any] = USUAL_MEASURES, subset: bool = False
) -> Evaluation:
    """Measure runs from any system against judgments.

    As in trec_eval, the scores give the order, and a run's ranks are not read. Equal scores are ordered by id, the
    greater first.

    Args:
        runs: A file of a TREC run, or several. Or a mapping of names to such files or to `{query: {document: score}}`.
        qrels: A file of judgments, or a mapping `{query: {document: grade}}`.
        measures: One measure or several, as for `evaluate`.
        subset: Whether to leave out, for all runs, the judged queries that any run lacks. Otherwise they count as zero.

    Returns:
        An `Evaluation`. Print it for a table.

    Raises:
        InputError: A file cannot be read, or the ids do not line up. That is so if a run has unjudged queries and
            lacks as many judged ones, or more than a tenth of them. It is also so if a run has 100 documents or
            more, and none is judged.

    Example:
        >>> run = {"1": {"a": 2.0, "b": 1.0}, "2": {"c": 1.0}}
        >>> evaluate_runs({"mine": run}, {"1": {"b": 1}, "2": {"c": 1}}, measures=["RR", "P@1"]).means
        {'mine': {'RR': 0.75, 'P@1': 0.5}}
    """
    measure_set, grades = MeasureSet(measures), judged_queries.load_qrels(qrels)
    loaded, labels = _load_runs(runs, grades)
    if not loaded:
        raise ArgumentError("runs must name at least one run")
    for name, run in loaded.items():
        grades = judged_queries.matching_qrels(run, grades, name, arguments.boolean("subset", subset))
    values = [_measure_run(name, run, grades, grades, measure_set, subset) for name, run in loaded.items()]
    return Evaluation(list(loaded), list(grades), measure_set.names, np.array(values), labels)


def _load_runs(runs: RunsLike, qrels: Qrels) -> tuple[dict[str, Run], list[str]]:
    """Return the runs by name, with their query ids spelled as in the judgments, and a label for each."""
    labels = None
    if not isinstance(runs, Mapping):
        listed = runs if isinstance(runs, Iterable) and not isinstance(runs, str) else [runs]
        paths = [arguments.path_text("each of runs", path) for path in listed]
        runs, labels = dict(zip(distinct(paths), paths, strict=True)), distinct(path_labels(paths))
    spellings = {escape_id(query): query for query in qrels} | {query: query for query in qrels}
    loaded = {}
    for name, source in runs.items():
        run = read_run(source) if isinstance(source, str | os.PathLike) else _checked_run(f"runs[{name!r}]", source)
        loaded[str(name)] = {spellings.get(query, query): scores for query, scores in run.items()}
    return loaded, labels or list(loaded)


def _checked_run(name: str, source: object) -> Run:
    by_query = judged_queries.by_id(name, source)
    run = {query: judged_queries.by_id(f"{name}[{query!r}]", scores) for query, scores in by_query.items()}
    for score in (score for scores in run.values() for score in scores.values()):
        if not isinstance(score, Real) or math.isnan(score):
            raise ArgumentError(f"the scores in {name} must be numbers, not {arguments.show(score)}")
    return run


def _measure_run(name: str, run: Run, qrels: Qrels, order: Iterable[str], measures: MeasureSet, subset: bool) -> Array:
    """Check that a run's ids line up with the judgments, and return its values by query and measure."""
    judged_queries.matching_qrels(run, qrels, name, False)
    missing, unjudged = [query for query in qrels if query not in run], len(run.keys() - qrels.keys())
    if not subset and unjudged and (len(missing) >= unjudged or len(missing) > _MAX_SHARE_WITHOUT_HITS * len(qrels)):
        raise judged_queries.mismatch(missing, run, qrels, name)
    spelled = _both_spellings(qrels)
    ranked, known = set[str]().union(*run.values()), set[str]().union(*spelled.values())
    if len(ranked) >= _ENOUGH_DOCUMENTS and ranked.isdisjoint(known):
        in_run, in_qrels = judged_queries.show_ids(sorted(ranked)), judged_queries.show_ids(sorted(known))
        examples = f"{in_run} there, and {in_qrels} in the judgments"
        raise InputError(f"no document of {name} is judged for any query: there are ids such as {examples}")
    return _values_of(run, spelled, qrels, order, measures)


def _both_spellings(qrels: Qrels) -> Qrels:
    """In a run file, an id that has white space is percent-encoded, so both spellings are accepted."""
    return {query: {escape_id(id_): grades[id_] for id_ in grades} | grades for query, grades in qrels.items()}


def _values_of(run: Run, spelled: Qrels, qrels: Qrels, order: Iterable[str], measures: MeasureSet) -> Array:
    def grades(query: str) -> Array:
        scores, grade_of = run.get(query, {}), spelled[query].get
        ranking = sorted(zip(scores.values(), scores, strict=True), reverse=True)  # Ties go to the greater id.
        return np.array([grade_of(id_, UNJUDGED) for _, id_ in ranking], np.int16)

    return measures.compute([qrels[query] for query in order], map(grades, order))
