"""The work of each route: from a validated request to a response's body, in the shapes of `schemas`."""

from collections.abc import Iterable
from itertools import islice
from typing import Any

from eliteness._util.cancellation import checkpoint
from eliteness._util.text import jsonable
from eliteness.errors import ArgumentError
from eliteness.index import Index, searcher_of
from eliteness.models import BM25, Model, TwoPoisson
from eliteness.results.hits import Hit, Hits, facet_as_json, facets_of, snippets_of
from eliteness.results.samples import size_of
from eliteness.search.options import QueryArguments
from eliteness.web import schemas
from eliteness.web.options import filter_of, options_of, usable_models
from eliteness.words.term import TermFit, table_to_draw

_FIT_KEYS = schemas.Term.model_fields.keys() - {"table", "curves"}


class _Budget:
    """Refuses to go past what one response may have of something."""

    def __init__(self, limit: int, rule: str) -> None:
        self._limit, self._rule, self._spent = limit, rule, 0

    def spend(self, amount: int) -> None:
        checkpoint()
        self._spent += amount
        if self._spent > self._limit:
            raise ArgumentError(self._rule.format(f"{self._limit:,}"))


def _document_budget() -> _Budget:
    return _Budget(schemas.MAX_DOCUMENT_CHARACTERS, "the documents of one response may have at most {} characters")


class _Results:
    """Makes the bodies of the searches of one request."""

    def __init__(self, request: schemas.Results) -> None:
        self._request = request
        self._keys = ["highlights"] * request.highlights + ["line"] * request.lines + ["document"] * request.documents
        self._document_budget = _document_budget()
        self._highlight_budget = _Budget(
            schemas.MAX_HIGHLIGHTED_CHARACTERS, "one response may highlight at most {} characters"
        )
        self._facet_budget = _Budget(
            schemas.MAX_FACET_VALUES_IN_ALL, "the facets of one response may have at most {} values"
        )

    def body(self, hits: Hits) -> dict[str, Any]:
        body: dict[str, Any] = {"hits": self._rows(hits)}
        if added := hits.added_terms:
            body["added_terms"] = added
        if self._request.total or self._request.facets:
            checkpoint()
            body["total"] = hits.total
        for field, counts in facets_of(hits).items():
            shown = min(len(counts), self._request.facet_values)
            self._facet_budget.spend(shown)
            body.setdefault("facets", {})[field] = facet_as_json(islice(counts.items(), shown))
            if shown < len(counts):
                body.setdefault("facet_values_left_out", {})[field] = len(counts) - shown
        return body

    def _rows(self, hits: Hits) -> list[dict[str, Any]]:
        if self._keys:
            rows = list(map(self._row, hits))
        else:
            rows = [{"id": id_, "score": score} for id_, score in zip(hits.ids, hits.scores.tolist(), strict=True)]
        if self._request.snippets:
            for row, snippet in zip(rows, snippets_of(hits), strict=True):
                row["snippet"] = snippet.parts
        return rows

    def _row(self, hit: Hit) -> dict[str, Any]:
        if self._request.highlights or self._request.lines:
            self._highlight_budget.spend(size_of(hit.document))
        row = hit.as_dict(self._keys)
        if self._request.documents:
            self._document_budget.spend(size_of(row["document"]))
        return row


def search(index: Index, request: schemas.Search) -> dict[str, Any]:
    options = options_of(request)
    body = _Results(request).body(index.search(request.q, request.k, **options))
    if request.count:
        matching = {name: options[name] for name in options.keys() & QueryArguments.__annotations__}
        body["count"] = index.count(request.q, **matching)
    return body


def search_many(index: Index, request: schemas.Batch) -> dict[str, Any]:
    has_text, size = request.snippets or request.highlights or request.lines or request.documents, len(request.queries)
    max_hits = schemas.MAX_HITS_WITH_TEXT if has_text else schemas.MAX_HITS
    for depth, limit in (request.k, max_hits), (request.k + request.offset, schemas.MAX_HITS):
        if size * depth > limit:
            raise ArgumentError(f"this batch may ask for at most {limit:,} hits, not {size:,} times {depth:,}")
    options = options_of(request)
    if request.facets:  # A whole facet can be large, so only one query's are held at a time.
        results: Iterable[Hits] = (index.search(query, request.k, **options) for query in request.queries)
    else:
        results = index.search_many(request.queries, request.k, threads=1, **options)
    return {"results": list(map(_Results(request).body, results))}


def explain(index: Index, request: schemas.Explain) -> dict[str, Any]:
    return index.explain(request.q, request.id, **options_of(request)).as_dict()


def suggest(index: Index, request: schemas.Suggest) -> dict[str, Any]:
    return {"suggestions": index.suggest(request.q, request.k, where=filter_of(request.where))}


def correct(index: Index, request: schemas.Correct) -> dict[str, Any]:
    return {"correction": index.correct(request.q, where=filter_of(request.where))}


def delete(index: Index, request: schemas.Deletion) -> int:
    if bool(request.id) == bool(request.where):
        raise ArgumentError("give either id or where")
    return index.delete(request.id or None, where=filter_of(request.where))


def update(index: Index, request: schemas.Update) -> int:
    index.update(request.id, request.changes)
    return 1


def term(index: Index, word: str, k1: float) -> dict[str, Any]:
    fit = index.term(word)
    tfs, table = fit.counts_shown(), table_to_draw(fit)
    weights = {"two_poisson": _weights(fit, TwoPoisson(), tfs), "bm25": _weights(fit, BM25(k1), tfs)}
    return {key: getattr(fit, key) for key in _FIT_KEYS} | {
        "table": {name: column.tolist() for name, column in table._asdict().items()},
        "curves": {"tf": tfs.astype(int).tolist(), "posterior": fit.posterior(tfs).tolist(), **weights},
    }


def _weights(fit: TermFit, model: Model, tfs: Any) -> list[float]:
    return [0.0, *fit.weights_under(model, tfs[1:]).tolist()]


def documents(index: Index, ids: list[str]) -> dict[str, Any]:
    reader, budget, found = searcher_of(index).reader, _document_budget(), {}
    for id_, doc_id in dict(zip(ids, reader.require(ids).tolist(), strict=True)).items():
        budget.spend(size_of(document := reader.document(doc_id)))
        found[id_] = jsonable(document)
    return {"documents": found}


def info(index: Index) -> dict[str, Any]:
    details = index.info()
    models = {
        model.name: {key: value for key, value in model.parameters.items() if type(value) is float}
        for model in (*usable_models(details["store"]).values(), index.default_model)
    }
    return {key: details[key] for key in schemas.Info.model_fields if key in details} | {"models": models}
