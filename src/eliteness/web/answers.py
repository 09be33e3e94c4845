"""From checked requests to what the API returns, in the shapes of `schemas`."""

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
    """Makes documents ready for JSON, up to the most that one response may hold."""

    def __init__(self) -> None:
        self._characters = 0

    def take(self, document: dict[str, Any]) -> object:
        checkpoint()
        self._characters += sum(len(value if isinstance(value, str) else str(value)) for value in document.values())
        if self._characters > schemas.MAX_DOCUMENT_CHARACTERS:
            raise ArgumentError(
                f"the documents of one response may have at most {schemas.MAX_DOCUMENT_CHARACTERS:,} characters"
            )
        return jsonable(document)


def _how(asked: schemas.Ranking) -> dict[str, Any]:
    where = parse_typed(asked.where) if isinstance(asked.where, list) else asked.where
    if where:
        comparisons = conditions.comparisons(conditions.parse(where))
        tests = sum(interval.substring is not None for one in comparisons for interval in one.intervals)
        if tests > schemas.MAX_SUBSTRING_TESTS:
            raise ArgumentError(
                f"a filter may have at most {schemas.MAX_SUBSTRING_TESTS} of contains and icontains, not {tests:,}"
            )
    return {"model": asked.model, "where": where, "syntax": asked.syntax}


def _found(hits: Hits, asked: schemas.Results, budget: _DocumentBudget) -> dict[str, Any]:
    rows = [{"id": id_, "score": score} for id_, score in zip(hits.ids, hits.scores.tolist(), strict=True)]
    if asked.snippets:
        rows = [row | {"snippet": hit.snippet.parts} for row, hit in zip(rows, hits, strict=True)]
    if asked.documents:
        rows = [row | {"document": budget.take(hit.document)} for row, hit in zip(rows, hits, strict=True)]
    return {"hits": rows, "added_terms": added} if (added := hits.added_terms) else {"hits": rows}


def search(index: Index, asked: schemas.Search) -> dict[str, Any]:
    how = _how(asked)
    hits = index.search(asked.q, asked.k, offset=asked.offset, relevant=asked.relevant or (), **how)
    found = _found(hits, asked, _DocumentBudget())
    if asked.count:
        found["count"] = index.count(asked.q, where=how["where"], syntax=asked.syntax)
    return found


def search_many(index: Index, asked: schemas.Batch) -> dict[str, Any]:
    most = schemas.MAX_HITS_WITH_TEXT if asked.snippets or asked.documents else schemas.MAX_HITS
    if len(asked.queries) * asked.k > most:
        raise ArgumentError(
            f"this batch may ask for at most {most:,} hits, not {len(asked.queries):,} times {asked.k:,}"
        )
    runs, budget = index.search_many(asked.queries, asked.k, threads=1, **_how(asked)), _DocumentBudget()
    return {"results": [_found(hits, asked, budget) for hits in runs]}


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
    reader, budget = searcher_of(index).reader, _DocumentBudget()
    numbers = dict(zip(ids, reader.require(ids).tolist(), strict=True))
    return {"documents": {id_: budget.take(reader.document(number)) for id_, number in numbers.items()}}


def info(index: Index) -> dict[str, Any]:
    facts = index.info()
    usable = (
        model for model in (*MODELS.values(), index.default_model) if facts["store"] or not model.first_pass_depth
    )
    models = {
        model.name: {key: value for key, value in model.parameters.items() if type(value) is float} for model in usable
    }
    return {key: facts[key] for key in schemas.Info.model_fields if key in facts} | {"models": models}
