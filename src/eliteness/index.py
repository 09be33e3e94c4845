"""The public face: an index in memory or on disk."""

import os
import threading
from collections.abc import Iterable, Iterator, Mapping, Sized
from contextlib import contextmanager
from dataclasses import replace as changed
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias, TypedDict, Unpack

import numpy as np
from numpy.typing import NDArray

from eliteness import arguments
from eliteness.analysis.analyzer import default_stop_words, language_named
from eliteness.documents import TEXT_KEYS
from eliteness.errors import ArgumentError, IndexLockedError
from eliteness.models import Model, resolve
from eliteness.models.spec import spec_of
from eliteness.progress import progress_bar
from eliteness.search.explanation import Explanation, explain
from eliteness.search.hits import Hits
from eliteness.search.queries import Query, checked
from eliteness.search.searcher import FEWEST_QUERIES, Batch, Searcher
from eliteness.storage import replacement
from eliteness.storage.builder import build_segments
from eliteness.storage.files import Folder
from eliteness.storage.intake import Intake
from eliteness.storage.manifest import FORMAT, Settings
from eliteness.storage.store import FolderStore, MemoryStore, State
from eliteness.words.vocabulary import Keyword, Topic, keywords, topics
from eliteness.workers import workers

if TYPE_CHECKING:  # These bring in SciPy, which a search need not wait for.
    from eliteness.mixture.fitting import Classes
    from eliteness.sources.judged import QrelsLike, QueriesLike
    from eliteness.words.term import TermFit

Ids: TypeAlias = Iterable[str | int]
_BATCHES_PER_THREAD = 4


class Options(TypedDict, total=False):
    language: str
    stem: bool
    stopwords: Iterable[str] | None
    fields: Iterable[str] | None
    store: bool


class Index:
    """A searchable collection of documents. `Index()` is in memory; `Index.create` and `Index.open` are on disk.

    The options are kept with the index, and cannot change:

    - `language`: chooses the stemmer and the stop words.
    - `stem`: whether words are stemmed.
    - `stopwords`: replaces the language's list; `[]` means none.
    - `fields`: the keys whose text is searched, in any letter case.
    - `store`: whether documents and their word order are kept, beside ids and postings.
    """

    def __init__(
        self,
        *,
        language: str = "english",
        stem: bool = True,
        stopwords: Iterable[str] | None = None,
        fields: Iterable[str] | None = None,
        store: bool = True,
    ) -> None:
        language = language_named(language)
        stopwords = default_stop_words(language) if stopwords is None else arguments.strings("stopwords", stopwords)
        fields = [fields] if isinstance(fields, str) else fields
        fields = TEXT_KEYS if fields is None else arguments.strings("fields", fields)
        if not fields:
            raise ArgumentError("fields must name at least one key")
        stem, store = arguments.boolean("stem", stem), arguments.boolean("store", store)
        self._store = MemoryStore()
        self._searcher = Searcher(State(Settings(language, stem, tuple(stopwords), tuple(fields), store)))
        self._write_lock = threading.Lock()
        self._writer: int | None = None

    @classmethod
    def create(cls, path: str | os.PathLike[str], **options: Unpack[Options]) -> "Index":
        """Commit an empty index to a new or empty folder. Takes the options of `Index()`."""
        index = cls(**options)
        index._store = store = folder_store(path)
        index._searcher = Searcher(store.create(index._searcher.state.settings))
        return index

    @classmethod
    def open(cls, path: str | os.PathLike[str]) -> "Index":
        """Open the newest commit of an existing index."""
        index = cls()
        index._store = store = folder_store(path)
        index._searcher = Searcher(store.load())
        return index

    def add(
        self,
        documents: Iterable[str | Mapping[str, Any]],
        *,
        replace: bool = False,
        threads: int | None = None,
        progress: bool = False,
    ) -> int:
        """Add strings or mappings, all or none, and return how many. A known id replaces its document.

        Taking an id from an automatically numbered document, or from another file's, needs `replace=True`.
        """
        documents = _as_collection(documents)
        replace, threads = arguments.boolean("replace", replace), arguments.thread_count(threads)
        total = len(documents) if isinstance(documents, Sized) else None
        catalog = self._searcher.catalog
        with (
            self._writing() as state,
            progress_bar(progress, "Indexing", " documents", total) as advance,
            workers(threads) as pool,
        ):
            intake = Intake(catalog.fields, state.settings.store, state.next_number, advance)
            parts = list(state.parts)
            for new in build_segments(intake.batches(documents), catalog.analyzer, state.settings.store, pool):
                parts = replacement.append(parts, new, len(state.parts), replace)
                parts[-1] = self._store.keep(parts[-1], state.generation + 1)
                del new  # On disk it is mapped by now, and need not stay in memory while the next is built.
            if intake.taken:
                live_parts = tuple(part for part in parts if part.size)
                state = self._store.commit(changed(state, parts=live_parts, next_number=intake.next_number))
            self._searcher = Searcher(state)
        return intake.taken

    @contextmanager
    def _writing(self) -> Iterator[State]:
        """The newest state, with other threads and processes kept from writing."""
        if self._writer == threading.get_ident():
            raise IndexLockedError("the index was written to from inside the documents of an add to it")
        with self._write_lock, self._store.writing(self._searcher.state) as state:
            self._writer = threading.get_ident()
            try:
                yield state
            finally:
                self._writer = None

    @property
    def default_model(self) -> Model:
        """What ranks when no model is named: BM25, until `set_default_model`."""
        return self._searcher.default_model

    def set_default_model(self, model: Model | str) -> None:
        """Keep a built-in model and its parameters with the index."""
        spec = spec_of(resolve(model))
        with self._writing() as state:
            self._searcher = Searcher(self._store.commit(changed(state, model=spec)))

    def search(self, query: Query, k: int = 10, *, model: Model | str | None = None, relevant: Ids = ()) -> Hits:
        """The best `k` documents that match a word of the query: plain text, or a mapping of words to weights.

        Documents known to be `relevant` give the words Robertson-Spärck Jones weights.
        """
        searcher, k = self._searcher, arguments.positive_integer("k", k)
        return searcher.search(_prepare(searcher, query, relevant), k, searcher.model(model))[0]

    def search_many(
        self,
        queries: Iterable[Query],
        k: int = 10,
        *,
        model: Model | str | None = None,
        threads: int | None = None,
        progress: bool = False,
    ) -> list[Hits]:
        """What `search` gives for each query, but faster."""
        if isinstance(queries, str | bytes | Mapping) or not isinstance(queries, Iterable):
            raise ArgumentError(f"queries must be a list of strings, not {arguments.show(queries)}")
        searcher, texts = self._searcher, list(map(checked, queries))
        k, ranker, threads = arguments.positive_integer("k", k), searcher.model(model), arguments.thread_count(threads)
        size = searcher.batch_size(ranker)
        if threads > 1:
            size = max(min(size, -(-len(texts) // (_BATCHES_PER_THREAD * threads))), FEWEST_QUERIES)
        batches = [texts[first : first + size] for first in range(0, len(texts), size)]
        runs: list[Hits] = []
        with (
            progress_bar(progress, "Searching", " queries", len(texts)) as advance,
            workers(min(threads, len(batches))) as pool,
        ):
            for batch in pool.map(lambda batch: searcher.search(searcher.prepare(batch), k, ranker), batches):
                runs += batch
                advance(len(batch))
        return runs

    def score(
        self, query: Query, ids: Ids, *, model: Model | str | None = None, relevant: Ids = ()
    ) -> NDArray[np.float32]:
        """The scores that `search` gives some documents, in the order of `ids`. They need not match."""
        searcher = self._searcher
        numbers = searcher.catalog.require(arguments.identifiers("ids", ids))
        return searcher.score(_prepare(searcher, query, relevant), searcher.model(model), numbers)

    def explain(
        self, query: Query, id: str | int, *, model: Model | str | None = None, relevant: Ids = ()
    ) -> Explanation:
        """A document's score, term by term."""
        searcher, id = self._searcher, arguments.identifier("id", id)
        return explain(searcher, _prepare(searcher, query, relevant), searcher.model(model), id)

    def term(
        self,
        word: str,
        *,
        classes: "Classes" = 2,
        scaled: bool = False,
        trace: bool = False,
        queries: "QueriesLike | None" = None,
        qrels: "QrelsLike | None" = None,
        subset: bool = False,
    ) -> "TermFit":
        """Fit a mixture of Poissons to a word's counts: two, or `classes` of them, or as many as BIC chooses.

        If `scaled`, rates are in proportion to length. `queries` and `qrels` give the word its 2-Poisson weight.
        """
        from eliteness.sources.judged import JudgedQueries
        from eliteness.words.term import fit_term

        if (queries is None) != (qrels is None):
            raise ArgumentError("queries and qrels go together: give both, or neither")
        judged = None if queries is None or qrels is None else JudgedQueries.load(queries, qrels, subset)
        return fit_term(self._searcher, word, classes, scaled, trace, judged)

    def topics(self, k: int | None = 20, *, threads: int | None = None) -> list[Topic]:
        """The `k` words whose two classes separate best, or with None, all that have two."""
        return topics(self._searcher, _limit(k), arguments.thread_count(threads))

    def keywords(self, id: str | int, k: int | None = 10) -> list[Keyword]:
        """The words for which a document is elite, most telling first."""
        return keywords(self._searcher, arguments.identifier("id", id), _limit(k))

    def info(self) -> dict[str, Any]:
        """The index's size and options."""
        searcher = self._searcher
        parts, settings = searcher.state.parts, searcher.state.settings
        return {
            "documents": searcher.corpus.documents,
            "average_length": searcher.corpus.average_length,
            "segments": len(parts),
            "bytes": sum(part.segment.arrays.size for part in parts),
            "language": settings.language,
            "stem": settings.stem,
            "stopwords": list(settings.stopwords),
            "fields": list(settings.fields),
            "store": settings.store,
            "model": searcher.state.model,
            "format": FORMAT,
        }

    def __len__(self) -> int:
        return self._searcher.corpus.documents

    def __repr__(self) -> str:
        return f"<Index of {len(self):,} documents>"


def searcher_of(index: Index) -> Searcher:
    """The index's present state, for the parts of the library that build on it."""
    if not isinstance(index, Index):
        raise ArgumentError(f"index must be an Index, not {arguments.show(index)}")
    return index._searcher


def folder_store(path: str | os.PathLike[str]) -> FolderStore:
    # Absolute, so that the index stays where it is when the process changes folder.
    return FolderStore(Folder(Path(arguments.path_text("path", path)).absolute()))


def _as_collection(documents: object) -> Iterable[Any]:
    if isinstance(documents, str | Mapping):
        return [documents]
    if hasattr(documents, "columns"):  # Iterating over a table gives its column names.
        raise ArgumentError("documents must be rows, not a table: pass frame.to_dict('records')")
    if isinstance(documents, bytes) or not isinstance(documents, Iterable):
        hint = ": for files, pass read(path)" if isinstance(documents, os.PathLike) else ""
        raise ArgumentError(f"documents must be strings or mappings, not {arguments.show(documents)}{hint}")
    return documents


def _limit(k: int | None) -> int | None:
    return None if k is None else arguments.positive_integer("k", k)


def _prepare(searcher: Searcher, query: Query, relevant: Ids) -> Batch:
    if isinstance(relevant, tuple | None) and not relevant:
        return searcher.prepare([checked(query)])
    numbers = searcher.catalog.require(arguments.identifiers("relevant", relevant))
    return searcher.prepare([checked(query)], np.unique(numbers))
