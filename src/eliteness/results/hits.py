"""The results of a query. Ids, documents and snippets are fetched when they are read."""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import count, groupby, repeat
from typing import TYPE_CHECKING, Any, Protocol, TypeAlias, overload

import numpy as np
from numpy.typing import NDArray

from eliteness._util import notebook
from eliteness._util.arguments import show
from eliteness._util.arrays import Array, ranges
from eliteness._util.text import counted, jsonable
from eliteness.errors import ArgumentError, NotStoredError
from eliteness.query.lexer import QUOTE
from eliteness.query.tree import QueryTree
from eliteness.results.highlights import Highlights, highlights, phrases_in
from eliteness.results.lines import LineFinder, MatchingLine
from eliteness.results.passages import path_of
from eliteness.results.reranking import RerankedContext, Reranker, rerank
from eliteness.results.snippets import SECTION_CHARACTERS, Snippet, Sought, Source, best_snippets
from eliteness.scoring.top_docs import doc_ids_of, scores_of
from eliteness.storage.reader import IndexReader

if TYPE_CHECKING:
    from pandas import DataFrame


class Counts(Protocol):
    """One facet: a dict, or something that makes only as many of its items as are read."""

    def __len__(self) -> int: ...
    def items(self) -> Iterable[tuple[Any, int]]: ...
    def copy(self) -> dict[Any, int]: ...


FacetCounts: TypeAlias = dict[str, Counts]

_SNIPPETS_AT_ONCE = 10
_HITS_IN_REPR, _HITS_IN_HTML = 10, 25
_AS_JSON: dict[str, Callable[[Any], object]] = {
    "normalized_score": float,
    "snippet": str,
    "highlights": jsonable,
    "line": lambda line: line and jsonable(vars(line)),
    "document": jsonable,
}


class QueryContext(Protocol):
    """What hits keep of the search that found them. `query` is whatever tells it which of its queries is meant."""

    reader: IndexReader

    def tree(self, query: Any) -> QueryTree: ...

    def terms(self, query: Any) -> tuple[list[str], list[str]]:
        """Return the query's terms, with and without those that feedback added."""

    def line_finder(self, query: Any) -> LineFinder: ...
    def best_passage(self, query: Any, doc_id: int) -> tuple[int, int] | None:
        """Return the range of a document's searched text that the model scored as its best passage, if any."""

    def total(self, query: Any) -> int: ...

    def text(self, query: Any) -> str | None:
        """Return the query as it was typed, if it was."""

    def added_terms(self, query: Any) -> dict[str, float]: ...

    def normalize(self, query: Any, scores: Array) -> Array: ...


class _Pickled:
    """Stands in for the query context and the reader, in hits that have been pickled."""

    is_stored = False

    def __init__(self, ids: dict[int, str]) -> None:
        self._ids, self.reader = ids, self

    def ids_of_hits(self, keys: Array) -> list[str]:
        return list(map(self._ids.__getitem__, keys.tolist()))

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        raise NotStoredError("hits that have been pickled keep only their ids and scores: use index.get(id)")


class _Snippets:
    """The snippets of some hits. Each is chosen with the next few, since ten take little longer to set up than one."""

    __slots__ = ("_context", "_doc_ids", "_found", "_query")

    def __init__(self, context: QueryContext, query: object, doc_ids: list[int]) -> None:
        self._context, self._query, self._doc_ids = context, query, doc_ids
        self._found: dict[int, Snippet] = {}

    def get(self, position: int) -> Snippet:
        if position not in self._found:
            sources = self._sources(position)
            self._found.update(
                enumerate(best_snippets(sources, self._sought(), self._context.reader.analyzer), position)
            )
        return self._found[position]

    def _sources(self, position: int) -> list[Source]:
        """Read a document, and those after it for as long as that wastes little if their snippets are never read."""
        context, reader, sources, size = self._context, self._context.reader, [], 0
        for doc_id in self._doc_ids[position : position + _SNIPPETS_AT_ONCE]:
            text = reader.fields.read(document := reader.document(doc_id))[1]
            sources.append((text, document.get("is_code") is True, context.best_passage(self._query, doc_id)))
            if (size := size + len(text)) > SECTION_CHARACTERS or position + len(sources) in self._found:
                break
        return sources

    def _sought(self) -> Sought:
        context, query, phrases = self._context, self._query, set[tuple[str, ...]]()
        if QUOTE.search(context.text(query) or ""):  # Any other query is spared the making of its tree.
            phrases = {phrase for phrase in phrases_in(context.tree(query), None) if len(phrase) > 1}
        return Sought(*context.terms(query), phrases)


def _default_keys(context: QueryContext) -> Iterable[str]:
    if isinstance(context, _Pickled):
        return ()
    return _AS_JSON if context.reader.is_stored else ["normalized_score"]


class Hit:
    """One document that a search found.

    Hits come from `Hits`, and are not made directly. The document and the snippet are fetched when they are read, from
    the snapshot that was searched. Two hits are equal if their ids and scores are. A pickled hit keeps only those two.

    Attributes:
        id: The id of the document.
        score: Its score for the query.

    Example:
        >>> index = Index()
        >>> index.add({"id": "a7", "title": "Green tea", "text": "Teas of Japan"})
        1
        >>> hit = index.search("japan")[0]
        >>> hit.id, round(hit.score, 2), hit.document["title"]
        ('a7', 0.29, 'Green tea')
        >>> print(hit.snippet)
        Green tea | Teas of Japan
    """

    __slots__ = ("_context", "_doc_id", "_position", "_query", "_snippets", "id", "score")

    def __init__(
        self, id: str, score: float, doc_id: int, context: QueryContext, query: object,
        snippets: _Snippets | None = None, position: int = 0,
    ) -> None:  # fmt: skip
        self.id, self.score = id, score
        self._snippets, self._position = snippets, position
        self._doc_id, self._context, self._query = doc_id, context, query

    @property
    def document(self) -> dict[str, Any]:
        """A copy of the document as it was added.

        A plain string comes back as `{"text": ...}`, or under the first of the index's `fields` if they lack `text`.

        Raises:
            NotStoredError: The index was created with `store=False`, or the hit was pickled.
        """
        return self._context.reader.document(self._doc_id)

    @property
    def snippet(self) -> Snippet:
        """The passage of the document that shows most of the query. Under `elite`, it is in the best passage.

        Raises:
            NotStoredError: The index was created with `store=False`, or the hit was pickled.
        """
        return (self._snippets or _Snippets(self._context, self._query, [self._doc_id])).get(self._position)

    @property
    def highlights(self) -> Highlights:
        """Where the query matches: for each searched text that has a match, ascending `(start, end)` in characters.

        A text is named by its key. One inside a mapping or a list is named by its path, such as `meta.title` or
        `tags.0`. Variants and the words that feedback added are marked, and excluded words are not. The words of an
        exact phrase are marked only where they form it, and `field:word` only in that field.

        Raises:
            NotStoredError: The index was created with `store=False`, or the hit was pickled.

        Example:
            >>> index = Index()
            >>> index.add({"title": "Green tea", "notes": ["Loose", "Teas of Japan"]})
            1
            >>> index.search("tea")[0].highlights
            {'title': [(6, 9)], 'notes.1': [(0, 4)]}
        """
        reader = self._context.reader
        return highlights(self.document, self._context.tree(self._query), reader.fields, reader.analyzer)

    @property
    def line(self) -> MatchingLine | None:
        """The best matching line, if the document is a passage of plain text, Markdown or source code.

        It is the line that has most of the query, with rare words counting for more. If only the file's name or a
        heading matched, it is the passage's first line.

        Raises:
            NotStoredError: The index was created with `store=False`, or the hit was pickled.
        """
        document = self.document
        return self._context.line_finder(self._query).best_line(document) if "line" in document else None

    @property
    def path(self) -> str | None:
        """The absolute path of the file that the document was read from, or None if it was not read from one.

        Raises:
            NotStoredError: The hit was pickled.
        """
        return path_of(self._context.reader, self._doc_id)

    @property
    def normalized_score(self) -> float:
        """The score on a scale from 0 to 1, as in `Hits.normalized_scores`."""
        return float(self._context.normalize(self._query, np.array([self.score]))[0])

    def as_dict(self, keys: Iterable[str] | None = None) -> dict[str, Any]:
        """Convert the hit to a dict that can be written as JSON.

        The snippet becomes its text. In the document, NaN becomes None, and dates and bytes become strings.

        Args:
            keys: What to give beside `id` and `score`: any of `normalized_score`, `snippet`, `highlights`,
                `line` and `document`. The default is all that the hit has.

        Example:
            >>> index = Index()
            >>> index.add("Green tea")
            1
            >>> row = index.search("tea")[0].as_dict()
            >>> row["id"], row["snippet"], row["highlights"], row["document"]
            ('0', 'Green tea', {'text': [[6, 9]]}, {'text': 'Green tea'})
        """
        row: dict[str, Any] = {"id": self.id, "score": self.score}
        for key in _default_keys(self._context) if keys is None else keys:
            if key in _AS_JSON:
                row[key] = _AS_JSON[key](getattr(self, key))
            elif key not in row:
                raise ArgumentError(f"keys must be a list of any of {', '.join(_AS_JSON)}, not {show(keys)}")
        if keys is None and row.get("line", True) is None:
            del row["line"]
        return row

    def __eq__(self, other: object) -> bool:
        return (self.id, self.score) == (other.id, other.score) if isinstance(other, Hit) else NotImplemented

    def __reduce__(self) -> tuple[Any, ...]:
        return Hit, (self.id, self.score, self._doc_id, _Pickled({}), 0)

    def __copy__(self) -> "Hit":
        return Hit(self.id, self.score, self._doc_id, self._context, self._query)

    def __deepcopy__(self, _: object) -> "Hit":
        return self.__copy__()

    def __hash__(self) -> int:
        return hash((self.id, self.score))

    def __repr__(self) -> str:
        return f"Hit(id={self.id!r}, score={self.score:.4f})"


class Hits(Sequence[Hit]):
    """The results of a query: a sequence of `Hit`, best first.

    Equal scores come in the order in which the documents were added. Ids, documents and snippets are fetched when they
    are read, from the snapshot that was searched, so later changes to the index do not affect them. A slice is also
    `Hits`. Pickled hits keep only their ids, scores and facets. In a notebook, hits show as a table.

    Example:
        >>> index = Index()
        >>> index.add(["Green tea", "Black tea", "Black coffee"])
        3
        >>> hits = index.search("green tea")
        >>> hits
        Hits([Hit(id='0', score=1.4508), Hit(id='1', score=0.4700)])
        >>> hits.ids, hits[:1].documents
        (['0', '1'], [{'text': 'Green tea'}])
        >>> print(hits.normalized_scores.round(2))
        [0.5  0.24]
    """

    __slots__ = ("_context", "_facets", "_keys", "_query")

    def __init__(self, context: QueryContext, query: object, keys: Array, facets: FacetCounts | None = None) -> None:
        self._context, self._query, self._keys = context, query, keys
        self._facets = facets

    @property
    def ids(self) -> list[str]:
        """The ids of the documents, as a new list. Each read fetches them again."""
        return self._context.reader.ids_of_hits(self._keys)

    @property
    def scores(self) -> NDArray[np.float32]:
        """The scores, as a new float32 array."""
        return scores_of(self._keys).copy()

    @property
    def documents(self) -> list[dict[str, Any]]:
        """Copies of all the documents, as in `Hit.document`."""
        return self._context.reader.documents(self._doc_ids)

    def as_dict(self, keys: Iterable[str] | None = None) -> dict[str, Any]:
        """Convert the hits to a dict that can be written as JSON.

        Args:
            keys: What to give of each hit, as for `Hit.as_dict`.

        Returns:
            The `hits` and their `total`, and any `facets` and `added_terms`. A facet's values become strings. Pickled
            hits give only what they keep.

        Example:
            >>> index = Index()
            >>> index.add(["Green tea", "Black tea"])
            2
            >>> index.search(None, k=1).as_dict(["document"])
            {'hits': [{'id': '0', 'score': 0.0, 'document': {'text': 'Green tea'}}], 'total': 2}
        """
        keys = None if keys is None else list(keys)
        found: dict[str, Any] = {"hits": [hit.as_dict(keys) for hit in self]}
        if not isinstance(self._context, _Pickled):
            found["total"] = self.total
            if added := self.added_terms:
                found["added_terms"] = added
        if facets := self.facets:
            found["facets"] = {field: facet_as_json(counts.items()) for field, counts in facets.items()}
        return found

    def to_frame(self, documents: bool = False) -> "DataFrame":
        """Convert the hits to a pandas data frame. This needs the extra `frames`.

        Args:
            documents: Whether to add a column for each key of the stored documents, as in `eliteness.to_frame`.

        Returns:
            A row for each hit, with the columns `rank` (from 1), `id` and `score`.

        Example:
            >>> index = Index()
            >>> index.add(["Green tea", "Black tea"])
            2
            >>> index.search("green tea").to_frame(documents=True).columns.tolist()
            ['rank', 'id', 'score', 'text']
        """
        return to_frame([self], documents).drop(columns="query")

    def rerank(self, score: Reranker, query: str | None = None) -> "Hits":
        """Give the hits new scores from a function, such as a cross-encoder, and order them by those.

        Args:
            score: It is called once, as `score(query, texts)`, and returns a finite number for each text. Higher is
                better. A text is a document's searched fields, with a blank line between them.
            query: What to pass as the query. The default is the text that was searched for, with any operators, or the
                words of a weighted query.

        Returns:
            New `Hits`, in which equal scores keep their order. Their normalized scores are 1 / (1 + exp(-score)).

        Raises:
            ArgumentError: The function returns anything else, or the search had no text and `query` is not given.
            NotStoredError: The index was created with `store=False`, or the hits were pickled.

        Example:
            >>> index = Index()
            >>> index.add(["Green tea", "Black tea with milk"])
            2
            >>> index.search("tea").rerank(lambda query, texts: [len(text) for text in texts])
            Hits([Hit(id='1', score=19.0000), Hit(id='0', score=9.0000)])
        """
        query = self._context.text(self._query) if query is None else query
        reranked = self[:]
        reranked._keys = rerank(self._context.reader, self._doc_ids, score, query)
        reranked._context = RerankedContext(self._context)
        return reranked

    @property
    def normalized_scores(self) -> NDArray[np.float64]:
        """The scores on a scale from 0 to 1, which keeps their order and does not depend on the other hits.

        A score s becomes s / (s + u), where u is the score of a document of average length that has each of the query's
        words once, unknown words included. Such a document therefore gets 0.5. A negative score becomes 0, and a cosine
        stays as it is.
        """
        return self._context.normalize(self._query, self.scores)

    @property
    def added_terms(self) -> dict[str, float]:
        """The terms that feedback added to the query, heaviest first, with their weights. A typed word weighs 1."""
        return self._context.added_terms(self._query)

    @property
    def total(self) -> int:
        """How many documents match in all, beyond `k` and before `offset`. They are counted when this is first read."""
        return self._context.total(self._query)

    @property
    def facets(self) -> dict[str, dict[Any, int]]:
        """For each field in the search's `facets`, how many of all the matches have each value, or lie in each range.

        Values come commonest first, and ranges in their own order. The dicts are new copies.
        """
        return {field: counts.copy() for field, counts in (self._facets or {}).items()}

    @property
    def _doc_ids(self) -> Array:
        return doc_ids_of(self._keys)

    def __len__(self) -> int:
        return len(self._keys)

    def __iter__(self) -> Iterator[Hit]:
        context, query, doc_ids = self._context, self._query, self._doc_ids.tolist()
        scores, snippets = scores_of(self._keys).tolist(), _Snippets(context, query, doc_ids)
        return map(Hit, self.ids, scores, doc_ids, repeat(context), repeat(query), repeat(snippets), count())

    @overload
    def __getitem__(self, index: int) -> Hit: ...

    @overload
    def __getitem__(self, index: slice) -> "Hits": ...

    def __getitem__(self, index: int | slice) -> "Hit | Hits":
        if isinstance(index, slice):
            return Hits(self._context, self._query, np.ascontiguousarray(self._keys[index]), self._facets)
        if not -len(self) <= index < len(self):
            raise IndexError(f"there is no hit {index} among {len(self)}")
        return next(iter(self[index : index + 1 or None]))

    def __eq__(self, other: object) -> bool:
        return list(self) == list(other) if isinstance(other, Hits | list) else NotImplemented

    def __reduce__(self) -> tuple[Any, ...]:
        return Hits, (_Pickled(dict(zip(self._keys.tolist(), self.ids, strict=True))), 0, self._keys, self._facets)

    def __copy__(self) -> "Hits":
        return self

    def __deepcopy__(self, _: object) -> "Hits":
        return self

    __hash__ = None  # type: ignore[assignment]

    def __repr__(self) -> str:
        more = [f"... {len(self) - _HITS_IN_REPR} more"] if len(self) > _HITS_IN_REPR else []
        return f"Hits([{', '.join([*map(repr, self[:_HITS_IN_REPR]), *more])}])"

    def _repr_html_(self) -> str:
        is_stored, shown = self._context.reader.is_stored, self[:_HITS_IN_HTML]
        rows = [
            [str(rank), hit.id, f"{hit.score:.4f}", notebook.marked(hit.snippet.parts if is_stored else ())]
            for rank, hit in enumerate(shown, 1)
        ]
        table = notebook.html_table(["", "id", "score", "snippet" * is_stored], rows, left=(1, 3))
        return notebook.page(table, f"and {counted(len(self) - len(shown), 'more hit')}" * (len(self) > len(shown)))


def facet_as_json(counts: Iterable[tuple[Any, int]]) -> dict[str, int]:
    """Return a facet with its values as JSON writes them. Two that are written alike, as 1 and "1" are, become one."""
    texts: dict[str, int] = {}
    for value, matches in counts:
        text = json.dumps(value) if isinstance(value, bool) else str(value)
        texts[text] = texts.get(text, 0) + matches
    return texts


def facets_of(hits: Hits) -> FacetCounts:
    """Return the facets without making dicts of them, for a caller that reads only their first values."""
    return hits._facets or {}


def snippets_of(hits: Hits) -> Iterator[Snippet]:
    """Return each hit's snippet, without making a `Hit`."""
    return map(_Snippets(hits._context, hits._query, hits._doc_ids.tolist()).get, range(len(hits)))


def marked_query(hits: Hits) -> QueryTree:
    """Return the query that the hits' highlights mark."""
    return hits._context.tree(hits._query)


def ids_of_all(runs: Iterable[Hits]) -> list[str]:
    ids: list[str] = []
    for reader, group in groupby(runs, lambda hits: hits._context.reader):
        ids += reader.ids_of_hits(np.concatenate([hits._keys for hits in group]))
    return ids


def scores_of_all(runs: Iterable[Hits]) -> NDArray[np.float32]:
    return scores_of(np.concatenate([np.zeros(0, np.uint64), *(hits._keys for hits in runs)]))


def to_frame(runs: Iterable[Hits] | Mapping[Any, Hits], documents: bool = False) -> "DataFrame":
    """Convert the hits of many queries to one pandas data frame. This needs the extra `frames`.

    Args:
        runs: The hits of each query: a list, as `Index.search_many` returns, or a mapping by query.
        documents: Whether to add a column for each key of the stored documents, other than `id`. A key named `query`,
            `rank` or `score` gets the suffix `_document`.

    Returns:
        A row for each hit, with the columns `query` (the position in the list, or the mapping's key), `rank` (from 1),
        `id` and `score`.

    Raises:
        MissingExtraError: pandas is not installed.
        NotStoredError: `documents` is True, and the index was created with `store=False` or the hits were pickled.

    Example:
        >>> index = Index()
        >>> index.add(["Green tea", "Black tea", "Black coffee"])
        3
        >>> frame = to_frame({"q1": index.search("tea"), "q2": index.search("coffee")})
        >>> print(frame[["query", "rank", "id"]])
          query  rank id
        0    q1     1  0
        1    q1     2  1
        2    q2     1  2
    """
    named = dict(runs) if isinstance(runs, Mapping) else dict(enumerate([runs] if isinstance(runs, Hits) else runs))
    sizes = np.array(list(map(len, named.values())), np.int64)
    frame = notebook.data_frame({"query": list(named)}).iloc[np.repeat(np.arange(len(named)), sizes)]
    frame = frame.reset_index(drop=True).assign(
        rank=ranges(sizes * 0 + 1, sizes), id=ids_of_all(named.values()), score=scores_of_all(named.values())
    )
    if not documents:
        return frame
    stored = notebook.data_frame([document for hits in named.values() for document in hits.documents])
    return frame.join(
        stored.drop(columns="id", errors="ignore").rename(columns={key: f"{key}_document" for key in frame})
    )
