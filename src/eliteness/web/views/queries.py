"""Reading what is typed into the page, which is often unfinished, and showing its terms as real words."""

from collections.abc import Iterable
from typing import Any

from pydantic import Field

from eliteness._util.caching import cached_property
from eliteness.errors import ArgumentError, NotStoredError
from eliteness.index import Index, searcher_of
from eliteness.models import BM25
from eliteness.query.lexer import QUOTE
from eliteness.query.plain import is_unfinished
from eliteness.query.tree import QueryTree, TermsQuery, scoring_leaves
from eliteness.results.hits import Hits, marked_query
from eliteness.scoring.top_docs import doc_ids_of
from eliteness.search.context import QueryBatch
from eliteness.search.options import SearchArguments
from eliteness.web import schemas
from eliteness.web.options import filter_of

_MAX_WORDS_SHOWN = 40


class PageQuery(schemas.Strict):
    q: schemas.QueryText = ""
    where: schemas.TypedFilters = Field(default_factory=list)
    model: schemas.ShortText | None = None


class TypedQuery:
    """Operators are read if they make sense, and otherwise the text is taken as plain words, with a `note`."""

    def __init__(self, index: Index, request: PageQuery) -> None:
        self._index = index
        self._searcher, self.model = searcher_of(index), searcher_of(index).model(request.model)
        words, self.note = index.analyze(request.q), ""
        self.text = request.q + '"' * (len(QUOTE.findall(request.q)) % 2) if request.q.strip() else None
        # A word that the index knows is taken as finished, so that "tea" does not find "teacher".
        is_prefix = (
            bool(words) and self.text == request.q and is_unfinished(request.q) and not index.count(words[-1].word)
        )
        self.options: dict[str, Any] = {"where": filter_of(request.where), "typos": True, "prefix": is_prefix}
        # A bad filter is an error, and no cause for a note.
        self._searcher.options.check(self.options, SearchArguments)
        try:
            self._batch = self._prepare(syntax=True)
        except (ArgumentError, NotStoredError) as error:
            self._batch, self.note = self._prepare(syntax=False), f"Searched for the plain words, because {error}"

    def _prepare(self, syntax: bool) -> QueryBatch:
        self.options["syntax"] = syntax
        self._checked = self._searcher.options.check(self.options, SearchArguments)
        return self._searcher.prepare([self.text], self._checked)

    def search(self, k: int, **options: Any) -> Hits:
        """Search with some more options. Those that are None or empty are left out."""
        chosen: dict[str, Any] = (
            {"model": self.model} | self.options | {name: value for name, value in options.items() if value}
        )
        return self._index.search(self.text, k, **chosen)

    @cached_property
    def tree(self) -> QueryTree:
        """The query that hits mark, with any terms that feedback adds."""
        return marked_query(self.search(1))

    def words(self) -> list[dict[str, Any]]:
        """Return the words that score: first those that were typed, and then those that feedback added."""
        typed = dict.fromkeys(_terms(self._batch.trees[0]))
        terms = list(typed | dict.fromkeys(_terms(self.tree)))[:_MAX_WORDS_SHOWN]
        return [{"word": word, "is_added": term not in typed} for term, word in self.spellings(terms).items()]

    def spellings(self, terms: list[str]) -> dict[str, str]:
        """Return a real word for each term that a document has: as it was typed, or as its best document has it."""
        searcher, reader = self._searcher, self._searcher.reader
        batch = QueryBatch.of(searcher.statistics, [TermsQuery([term]) for term in terms])
        best = searcher.rank(batch, 1, BM25(), self._checked.where).split() if terms else []
        words, spellings = self._words_by_term(self.text or ""), {}
        for term, hits in zip(terms, best, strict=True):
            if len(hits) and term not in words and reader.is_stored:
                (document,) = reader.documents(doc_ids_of(hits))
                words = self._words_by_term("\n".join(reader.fields.read_fields(document)[1])) | words
            if len(hits):
                spellings[term] = words.get(term, term.strip())
        return spellings

    def _words_by_term(self, text: str) -> dict[str, str]:
        analyzer = self._searcher.reader.analyzer
        words = list(dict.fromkeys(analyzer.split(text)))[::-1]
        return dict(zip(analyzer.cached_terms(words), words, strict=True))


def _terms(query: QueryTree) -> Iterable[str]:
    for leaf in scoring_leaves(query):
        yield from (term if isinstance(term, str) else term.weighed_as for term in leaf.terms)
