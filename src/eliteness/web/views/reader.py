"""One hit, opened: its passage with the matches marked, its fields, its neighbours in its file, and its score."""

from itertools import islice
from typing import Any

from pydantic import Field

from eliteness.analysis.analyzer import display_term
from eliteness.index import Index, searcher_of
from eliteness.nesting import scalars_in
from eliteness.query.tree import QueryTree, scored_terms
from eliteness.results.highlights import highlights
from eliteness.results.passages import MAX_NEIGHBOURS, around, bookkeeping_keys
from eliteness.storage.reader import IndexReader
from eliteness.web.views.queries import PageQuery, TypedQuery
from eliteness.web.views.results import describe

# The page is told of this many further passages on each side, which a click then shows.
_STEP = 10
_MAX_TEXT_CHARACTERS, _MAX_VALUES, _MAX_VALUE_CHARACTERS = 200_000, 200, 2000


class ReaderRequest(PageQuery):
    id: str
    before: int = Field(1, ge=0, le=MAX_NEIGHBOURS)
    after: int = Field(1, ge=0, le=MAX_NEIGHBOURS)


def reader(index: Index, request: ReaderRequest) -> dict[str, Any]:
    query, id_, index_reader = TypedQuery(index, request), request.id, searcher_of(index).reader
    score = _score(index, query, id_)  # It raises the error if the document is gone.
    doc_ids = around(index_reader, id_, request.before + _STEP, request.after + _STEP) if index_reader.is_stored else {}
    ids = list(doc_ids)
    position = ids.index(id_) if ids else 0
    first, end = max(position - request.before, 0), position + request.after + 1
    documents = {other: index_reader.document(doc_ids[other]) for other in ids[first:end]}
    return describe(id_, documents.get(id_, {})) | {
        "passages": [_passage(index_reader, query.tree, *pair) for pair in documents.items()],
        "earlier": first,
        "later": len(ids[end:]),
        "max_neighbours": MAX_NEIGHBOURS,
        "score": score,
    }


def _passage(reader: IndexReader, query: QueryTree, id_: str, document: dict[str, Any]) -> dict[str, Any]:
    """Return a document's long texts and its other values, each as parts that say whether they match."""
    spans, texts, values = highlights(document, query, reader.fields, reader.analyzer), list[Any](), list[Any]()
    hidden = bookkeeping_keys(document)
    for key in (key for key in document if key not in hidden):
        is_body = reader.fields.is_body(str(key))
        limit = _MAX_TEXT_CHARACTERS if is_body else _MAX_VALUE_CHARACTERS
        for path, value in islice(scalars_in(str(key), document[key]), _MAX_VALUES):
            if value is not None:
                parts = _parts(str(value), spans.get(path, []), limit)
                (texts if is_body else values).append({"key": path, "parts": parts})
    fields = {"texts": texts[:_MAX_VALUES], "values": values[:_MAX_VALUES], "is_code": document.get("is_code") is True}
    return describe(id_, document) | fields


def _parts(text: str, spans: list[tuple[int, int]], limit: int) -> list[tuple[str, bool]]:
    parts, done = list[tuple[str, bool]](), 0
    for start, end in spans:
        if end <= limit:
            parts += (text[done:start], False), (text[start:end], True)
            done = end
    rest = f" … and {len(text) - limit:,} more characters" if len(text) > limit else ""
    return [part for part in (*parts, (text[done:limit] + rest, False)) if part[0]]


def _score(index: Index, query: TypedQuery, id_: str) -> dict[str, Any]:
    """Return the parts that add up to a document's score."""
    explanation = index.explain(query.text, id_, model=query.model, **query.options)
    shown = [term for term in explanation.terms if term.tf or (term.df and not term.is_added)]
    names = {term.term for term in shown}
    terms = [term for term in dict.fromkeys(scored_terms(query.tree)) if display_term(term) in names]
    words = {display_term(term): word for term, word in query.spellings(terms).items()}
    parts = [
        {"label": words.get(term.term, term.term), "is_word": term.term in words, "is_added": term.is_added}
        | {"score": term.score, "tf": term.tf}
        for term in shown
    ]
    others = explanation.gains | {"length of the document": explanation.addend - sum(explanation.gains.values())}
    parts += [{"label": cause, "score": gain} for cause, gain in others.items() if abs(gain) > 1e-9]
    return {"total": explanation.score, "model": explanation.model, "parts": parts}
