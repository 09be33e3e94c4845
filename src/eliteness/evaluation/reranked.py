"""The run of a model whose best hits a function reranks."""

from eliteness._util.progress import progress_bar
from eliteness.judgments.judged_queries import JudgedQueries
from eliteness.judgments.runs import Run
from eliteness.models import Model
from eliteness.results.hits import Hits
from eliteness.results.reranking import Reranker
from eliteness.search.options import NO_OPTIONS
from eliteness.search.searcher import Searcher


def reranked_run(
    searcher: Searcher, judged: JudgedQueries, model: Model, score: Reranker,
    depth: int, k: int, drop_self: bool, progress: bool,
) -> Run:  # fmt: skip
    """Return each query's top k, of which the first `depth` are reranked. The scores only give the order."""
    run = Run()
    with progress_bar(progress, "Reranking", " queries", len(judged.queries)) as advance:
        for query_id, query in judged.queries.items():
            (hits,) = searcher.search([query], k + drop_self, model, NO_OPTIONS)
            dropped = query_id if drop_self else None
            end = min(depth, k) + (dropped in hits[: min(depth, k)].ids)
            head, tail = hits[:end], hits[end : k + (dropped in hits.ids)]
            ids = [id_ for id_ in _in_order(head.rerank(score)) + _in_order(tail) if id_ != dropped]
            run[query_id] = {id_: -float(rank) for rank, id_ in enumerate(ids)}
            advance(1)
    return run


def _in_order(hits: Hits) -> list[str]:
    """Return the ids in trec_eval's order, in which ties go to the greater id."""
    return [id_ for _, id_ in sorted(zip(hits.scores.tolist(), hits.ids, strict=True), reverse=True)]
