"""The work of each route: from a validated request to a response's body, in the shapes of `schemas`."""

from typing import Any

from eliteness._util.cancellation import checkpoint
from eliteness._util.text import jsonable
from eliteness.errors import ArgumentError
from eliteness.index import Index, searcher_of
from eliteness.models import BM25, MODELS, Model, TwoPoisson
from eliteness.query.filters import conditions
from eliteness.query.filters.typed import parse_typed
from eliteness.results.hits import Hits
from eliteness.web import schemas
from eliteness.words.term import TermFit

_FIT_KEYS = schemas.Term.model_fields.keys() - {"table", "curves"}


class _DocumentBudget:
    """Converts documents for JSON, and refuses to go past the size that one response may have."""

    def __init__(self) -> None:
        self._characters = 0

    def convert(self, document: dict[str, Any]) -> object:
        checkpoint()
        self._characters += sum(len(value if isinstance(value, str) else str(value)) for value in document.values())
        if self._characters > (limit := schemas.MAX_DOCUMENT_CHARACTERS):
            raise ArgumentError(f"the documents of one response may have at most {limit:,} characters")
        return jsonable(document)


def _ranking_options(request: schemas.Ranking) -> dict[str, Any]:
    """Return keyword arguments for the index. The filter is parsed here, to bound its cost, and is passed on parsed."""
    where = parse_typed(request.where) if isinstance(request.where, list) else request.where
    condition = None if where is None else conditions.parse(where)
    comparisons = conditions.comparisons(condition) if condition else ()
    tests = sum(interval.substring is not None for comparison in comparisons for interval in comparison.intervals)
    if tests > (limit := schemas.MAX_SUBSTRING_TESTS):
        raise ArgumentError(f"a filter may have at most {limit} of contains and icontains, not {tests:,}")
    return {"model": request.model, "where": condition, "syntax": request.syntax}


def _hits_body(hits: Hits, request: schemas.Results, budget: _DocumentBudget) -> dict[str, Any]:
    rows = [{"id": id_, "score": score} for id_, score in zip(hits.ids, hits.scores.tolist(), strict=True)]
    if request.snippets:
        rows = [row | {"snippet": hit.snippet.parts} for row, hit in zip(rows, hits, strict=True)]
    if request.documents:
        rows = [row | {"document": budget.convert(hit.document)} for row, hit in zip(rows, hits, strict=True)]
    return {"hits": rows, "added_terms": added} if (added := hits.added_terms) else {"hits": rows}


def search(index: Index, request: schemas.Search) -> dict[str, Any]:
    options = _ranking_options(request)
    hits = index.search(request.q, request.k, offset=request.offset, relevant=request.relevant or (), **options)
    body = _hits_body(hits, request, _DocumentBudget())
    if request.count:
        body["count"] = index.count(request.q, where=options["where"], syntax=request.syntax)
    return body


def search_many(index: Index, request: schemas.Batch) -> dict[str, Any]:
    max_hits = schemas.MAX_HITS_WITH_TEXT if request.snippets or request.documents else schemas.MAX_HITS
    if len(request.queries) * request.k > max_hits:
        raise ArgumentError(
            f"this batch may ask for at most {max_hits:,} hits, not {len(request.queries):,} times {request.k:,}"
        )
    results = index.search_many(request.queries, request.k, threads=1, **_ranking_options(request))
    budget = _DocumentBudget()
    return {"results": [_hits_body(hits, request, budget) for hits in results]}


def explain(index: Index, request: schemas.Explain) -> dict[str, Any]:
    return index.explain(request.q, request.id, **_ranking_options(request)).as_dict()


def term(index: Index, word: str, k1: float) -> dict[str, Any]:
    fit = index.term(word)
    tfs, table = fit.counts_shown(), fit.table(round(1.2 * fit.highest_count) + 3)
    weights = {"two_poisson": _weights(fit, TwoPoisson(), tfs), "bm25": _weights(fit, BM25(k1), tfs)}
    return {key: getattr(fit, key) for key in _FIT_KEYS} | {
        "table": {name: column.tolist() for name, column in table._asdict().items()},
        "curves": {"tf": tfs.astype(int).tolist(), "posterior": fit.posterior(tfs).tolist(), **weights},
    }


def _weights(fit: TermFit, model: Model, tfs: Any) -> list[float]:
    return [0.0, *fit.weights_under(model, tfs[1:]).tolist()]


def documents(index: Index, ids: list[str]) -> dict[str, Any]:
    reader, budget = searcher_of(index).reader, _DocumentBudget()
    doc_ids = dict(zip(ids, reader.require(ids).tolist(), strict=True))
    return {"documents": {id_: budget.convert(reader.document(doc_id)) for id_, doc_id in doc_ids.items()}}


def info(index: Index) -> dict[str, Any]:
    details = index.info()
    models = {
        model.name: {key: value for key, value in model.parameters.items() if type(value) is float}
        for model in (*MODELS.values(), index.default_model)
        if details["store"] or not model.first_pass_depth
    }
    return {key: details[key] for key in schemas.Info.model_fields if key in details} | {"models": models}
