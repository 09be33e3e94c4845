"""From checked requests to what the API returns, in the shapes of `schemas`."""

from typing import Any

from eliteness.errors import ArgumentError
from eliteness.filters.typed import parse_typed
from eliteness.index import Index, searcher_of
from eliteness.models import BM25, MODELS, Model, TwoPoisson
from eliteness.search.hits import Hits
from eliteness.text import jsonable
from eliteness.web import schemas
from eliteness.words.term import TermFit

_FIT_KEYS = schemas.Term.model_fields.keys() - {"table", "curves"}


def _how(asked: schemas.Ranking) -> dict[str, Any]:
    where = parse_typed(asked.where) if isinstance(asked.where, list) else asked.where
    return {"model": asked.model, "where": where, "syntax": asked.syntax}


def _found(hits: Hits, asked: schemas.Results) -> dict[str, Any]:
    rows = [{"id": id_, "score": score} for id_, score in zip(hits.ids, hits.scores.tolist(), strict=True)]
    if asked.snippets:
        rows = [row | {"snippet": hit.snippet.parts} for row, hit in zip(rows, hits, strict=True)]
    if asked.documents:
        rows = [row | {"document": jsonable(document)} for row, document in zip(rows, hits.documents, strict=True)]
    return {"hits": rows, "added_terms": added} if (added := hits.added_terms) else {"hits": rows}


def search(index: Index, asked: schemas.Search) -> dict[str, Any]:
    how = _how(asked)
    found = _found(index.search(asked.q, asked.k, offset=asked.offset, relevant=asked.relevant or (), **how), asked)
    if asked.count:
        found["count"] = index.count(asked.q, where=how["where"], syntax=asked.syntax)
    return found


def search_many(index: Index, asked: schemas.Batch) -> dict[str, Any]:
    most = schemas.MAX_HITS_WITH_TEXT if asked.snippets or asked.documents else schemas.MAX_HITS
    if len(asked.queries) * asked.k > most:
        raise ArgumentError(
            f"this batch may ask for at most {most:,} hits, not {len(asked.queries):,} times {asked.k:,}"
        )
    return {
        "results": [_found(hits, asked) for hits in index.search_many(asked.queries, asked.k, threads=1, **_how(asked))]
    }


def explain(index: Index, asked: schemas.Explain) -> dict[str, Any]:
    return index.explain(asked.q, asked.id, **_how(asked)).as_dict()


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
    catalog = searcher_of(index).catalog
    return {"documents": dict(zip(ids, map(jsonable, catalog.documents(catalog.require(ids))), strict=True))}


def info(index: Index) -> dict[str, Any]:
    facts = index.info()
    usable = (
        model for model in (*MODELS.values(), index.default_model) if facts["store"] or not model.first_pass_depth
    )
    models = {
        model.name: {key: value for key, value in model.parameters.items() if type(value) is float} for model in usable
    }
    return {key: facts[key] for key in schemas.Info.model_fields if key in facts} | {"models": models}
