"""The public face: an index in memory or on disk."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sized
from contextlib import contextmanager
from dataclasses import replace as changed
from functools import partial
from typing import TYPE_CHECKING, Any, TypeAlias, TypedDict, Unpack, cast

import numpy as np
from msgspec.structs import asdict
from numpy.typing import NDArray

from eliteness._util import arguments
from eliteness._util.progress import progress_bar
from eliteness.analysis.analyzer import Token, analyzer_for
from eliteness.analysis.config import Functions, Tokenize, WordFunction, check_functions, config_of
from eliteness.documents import MAX_FIELDS, TEXT_KEYS
from eliteness.errors import ArgumentError
from eliteness.indexing.writer import Writer
from eliteness.models import Model, resolve
from eliteness.models.spec import spec_of
from eliteness.query.filters.conditions import Where
from eliteness.query.plain import Query, checked
from eliteness.results.explanation import Explanation, explain
from eliteness.results.hits import Hits
from eliteness.scoring.statistics import NO_DOCUMENTS
from eliteness.search.asked import Batch
from eliteness.search.batches import in_batches
from eliteness.search.manager import SearcherManager
from eliteness.search.searcher import Request, Searcher
from eliteness.sources.formats.arrow import Frame
from eliteness.sources.in_memory import as_collection
from eliteness.sources.source import Source
from eliteness.sources.sync.update import Builder, LocalBuilder, Synced, Update
from eliteness.storage.check import check
from eliteness.storage.manifest import MAX_SHARDS, Settings
from eliteness.storage.snapshot import Snapshot
from eliteness.storage.store import FolderStore, MemoryStore
from eliteness.words.vocabulary import Keyword, Topic, keywords, topics

if TYPE_CHECKING:  # These bring in SciPy, which a search need not wait for.
    from eliteness.judgments.judged_queries import QrelsLike, QueriesLike
    from eliteness.mixture.fitting import Classes
    from eliteness.words.term import TermFit

Ids: TypeAlias = Iterable[str | int]
PathLike: TypeAlias = str | os.PathLike[str]


class Options(TypedDict, total=False):
    language: str
    code: bool
    tokenizer: Tokenize | None
    lowercase: bool | WordFunction | None
    fold_accents: bool | WordFunction | None
    stopwords: Iterable[str] | None
    stem: bool | WordFunction | None
    fields: Iterable[str] | None
    id_field: str | None
    store: bool


class Index:
    """A searchable collection of documents. `Index()` is in memory; `Index.create` and `Index.open` are on disk.

    The options are kept with the index, and cannot change:

    - `language`: a name or an ISO code. It sets the four stages below.
    - `lowercase`, `fold_accents`, `stem`: True, False, or a function from word to word in its place.
    - `stopwords`: replaces the language's list; `[]` means none.
    - `code`: splits camelCase and snake_case names, and keeps them whole too.
    - `tokenizer`: a function from a text to its tokens, which pass through only the stages that are asked for.
    - `fields`, `id_field`: the keys whose text is searched, and the key of the id, in any letter case.
    - `store`: whether documents and their word order are kept, beside ids and postings.
    """

    _ray: str | None = None

    def __init__(
        self,
        *,
        language: str = "english",
        code: bool = False,
        tokenizer: Tokenize | None = None,
        lowercase: bool | WordFunction | None = None,
        fold_accents: bool | WordFunction | None = None,
        stopwords: Iterable[str] | None = None,
        stem: bool | WordFunction | None = None,
        fields: Iterable[str] | None = None,
        id_field: str | None = None,
        store: bool = True,
    ) -> None:
        config, functions = config_of(
            language, code, stopwords, tokenizer, lowercase=lowercase, fold_accents=fold_accents, stem=stem
        )
        fields = [fields] if isinstance(fields, str) else fields
        fields = TEXT_KEYS if fields is None else arguments.strings("fields", fields)
        if not 0 < len(fields) <= MAX_FIELDS:
            raise ArgumentError(f"fields must name at least one key and at most {MAX_FIELDS}, not {len(fields):,}")
        if not isinstance(id_field, str | None):
            raise ArgumentError(f"id_field must be the name of a key, not {arguments.show(id_field)}")
        signature = analyzer_for(config, functions).signature
        settings = Settings(config, tuple(fields), id_field, arguments.boolean("store", store), signature)
        self._manager = SearcherManager(MemoryStore(), Snapshot(settings, functions=functions))

    @classmethod
    def create(
        cls,
        path: PathLike,
        *,
        shards: int | None = None,
        ray: str | None = None,
        **options: Unpack[Options],
    ) -> "Index":
        """Commit an empty index to a new or empty folder. Takes the options of `Index()`, and `ray` as `open` does."""
        index = begin(path, shards, ray, options)
        index._attach(store := FolderStore(path), store.create(index._searcher.snapshot), ray)
        return index

    @classmethod
    def open(
        cls,
        path: PathLike,
        *,
        tokenizer: Tokenize | None = None,
        lowercase: WordFunction | None = None,
        fold_accents: WordFunction | None = None,
        stem: WordFunction | None = None,
        ray: str | None = None,
    ) -> "Index":
        """Open the newest commit of an existing index. It holds no code, so it needs any functions it was made with.

        With `ray`, a cluster's address or "local", actors search its shards, and tasks do the work of `sync`.
        """
        index, store = cls.__new__(cls), FolderStore(path)
        snapshot, functions = store.load(), Functions(tokenizer, lowercase, fold_accents, stem)
        check_functions(snapshot.settings.analysis, functions)
        index._attach(store, changed(snapshot, functions=functions), ray)
        return index

    def _attach(self, store: FolderStore, snapshot: Snapshot, ray: str | None) -> None:
        self._ray, self._manager = ray, SearcherManager(store, snapshot)
        if ray is None:
            return
        if not isinstance(ray, str) or not ray or not snapshot.shards:
            raise ArgumentError(
                f"ray takes an address or 'local', for an index with shards; not {arguments.show(ray)} for {store.path}"
            )
        from eliteness.cluster.actors import Actors
        from eliteness.cluster.searcher import ClusterSearcher

        self._manager = SearcherManager(store, snapshot, partial(ClusterSearcher, Actors(ray, store.path)))

    @property
    def _searcher(self) -> Searcher:
        return self._manager.searcher()

    def save(self, path: PathLike) -> None:
        """Write a compact copy to a new or empty folder, for `Index.open`. Later changes do not reach it."""
        store, copy = FolderStore(path), Writer(MemoryStore(), self._searcher.snapshot)
        copy.merge(arguments.thread_count(None), thoroughly=True)  # Or it would carry the text of deleted documents.
        store.create(copy.snapshot)

    def refresh(self) -> bool:
        """Pick up what others have committed. Returns whether there was anything."""
        return self._manager.refresh()

    def add(
        self,
        documents: Iterable[str | Mapping[str, Any] | tuple[Any, ...]] | Frame,
        *,
        replace: bool = False,
        threads: int | None = None,
        progress: bool = False,
    ) -> int:
        """Add strings, mappings, named tuples, a data frame or what `read` gives, all or none, and return how many.

        A known id replaces its document. It is an error, unless `replace` is True, to give an id twice in one call, or
        to take it from a numbered document or from another file.
        """
        replace, threads = arguments.boolean("replace", replace), arguments.thread_count(threads)
        if isinstance(documents, Source):
            with self._manager.change() as writer:
                builder = LocalBuilder(writer, threads, progress or documents.shows_progress)
                added = Update(writer, documents, replace, threads).add(builder)
            documents.report.warn()
            return added
        total = len(documents) if isinstance(documents, Sized) and not isinstance(documents, str | Mapping) else None
        documents = as_collection(documents)
        with self._manager.change() as writer, progress_bar(progress, "Indexing", " documents", total) as advance:
            return writer.add(documents, replace, threads, advance)

    def delete(self, ids: Ids | str | int) -> int:
        """Delete documents, all or none, and return how many there were. Unknown ids are passed over."""
        listed = arguments.identifiers("ids", ids)
        with self._manager.change() as writer:
            return writer.delete(listed, arguments.thread_count(None))

    def sync(
        self,
        *sources: PathLike | Source,
        forget: Iterable[PathLike] | PathLike = (),
        replace: bool = False,
        threads: int | None = None,
    ) -> Synced:
        """Bring the index up to date with files and folders, in one commit, and remember them.

        Afterwards it holds just what a fresh build of them would. Documents from elsewhere are left alone.

        Args:
            sources: Paths, or what one call of `read` gives. With none, all the sources that the index remembers.
            forget: Sources to drop, with the documents that no other source has.
            replace: Whether the later of two documents with one id is kept. Otherwise the later file is refused.
            threads: How many to use. The default is all cores.

        Returns:
            The counts `added`, `removed` and `unchanged_files`.

        Raises:
            InputError: A source that is named here is missing, or is a file that cannot be read. Any other file that
                cannot be read gives a `SourceWarning`, and keeps its earlier documents.

        Example:
            >>> index = Index()
            >>> index.sync("examples").added, index.sync().unchanged_files, index.sync(forget="examples").removed
            (10, 1, 10)
        """
        replace, threads = arguments.boolean("replace", replace), arguments.thread_count(threads)
        if len(sources) == 1 and isinstance(sources[0], Source):
            source = sources[0]
        else:
            source = Source(arguments.path_text("a source", one) for one in sources)
        listed = forget if isinstance(forget, Iterable) and not isinstance(forget, str) else [forget]
        forgotten = [arguments.path_text("forget", one) for one in listed]
        with self._manager.change() as writer:
            synced = Update(writer, source, replace, threads, forgotten).sync(self._builder(writer, source, threads))
        source.report.warn()
        return synced

    def _builder(self, writer: Writer, source: Source, threads: int) -> Builder:
        if self._ray is None:
            return LocalBuilder(writer, threads, source.shows_progress)
        from eliteness.cluster.building import RayBuilder

        return RayBuilder(cast(FolderStore, self._manager.store), writer, source.shows_progress)

    @contextmanager
    def transaction(self) -> Iterator["Index"]:
        """Commit the changes of a `with` block together, or if it raises, none. Only this task sees them before."""
        with self._manager.transaction():
            yield self

    def compact(self, *, threads: int | None = None) -> None:
        """Merge segments as far as they go, and remove all that is left of deleted and replaced documents."""
        with self._manager.change() as writer:
            writer.compact(arguments.thread_count(threads))
        if not self._manager.is_in_transaction:
            self._manager.store.purge(self._searcher.snapshot)

    def check(self) -> None:
        """Read the whole index from its files, and raise an error that names the first damaged one."""
        store, snapshot = self._manager.store, self._searcher.snapshot
        check(changed(store.load(), functions=snapshot.functions) if isinstance(store, FolderStore) else snapshot)

    def get(self, id: str | int) -> dict[str, Any] | None:
        """A copy of the document, or None if there is none with that id."""
        reader = self._searcher.reader
        number = reader.find([arguments.identifier("id", id)]).item()
        return reader.document(number) if number >= 0 else None

    def __contains__(self, id: str | int) -> bool:
        return bool(self._searcher.reader.find([arguments.identifier("id", id)]) >= 0)

    @property
    def default_model(self) -> Model:
        """What ranks when no model is named: BM25, until `set_default_model`."""
        return self._searcher.default_model

    def set_default_model(self, model: Model | str) -> None:
        """Keep a built-in model and its parameters with the index."""
        spec = spec_of(model := resolve(model))
        model.check_fields(self._searcher.reader.field_names)
        if model.first_pass_depth:
            self._searcher.reader.require_stored("second passes")
        with self._manager.change() as writer:
            writer.snapshot = changed(writer.snapshot, model=spec)

    def search(
        self,
        query: Query,
        k: int = 10,
        *,
        model: Model | str | None = None,
        where: Where | None = None,
        syntax: bool = False,
        offset: int = 0,
        relevant: Ids = (),
    ) -> Hits:
        """The best `k` documents that match a word of the query: plain text, or a mapping of words to weights.

        `where` is a filter, `syntax` turns on operators, and `offset` skips that many hits. Documents known to be
        `relevant` give the words Robertson-Spärck Jones weights, or under rm3 and elite, add words of their own.
        """
        searcher = self._manager.searcher()
        restrictions = None if where is None else searcher.restrictions(where)  # Once: it may hold an iterator.
        are_usual = type(k) is type(offset) is int and type(relevant) is tuple and syntax is False
        if are_usual and type(query) is str and not offset and not relevant:
            shortcut = searcher.shortcuts.of(model, restrictions)
            if shortcut and (hits := shortcut.search(query, k)) is not None:
                return hits
        k, offset = arguments.positive_integer("k", k), arguments.whole_number("offset", offset)
        request = _request(searcher, syntax, relevant)._replace(restrictions=restrictions)
        return searcher.search([checked(query)], k, searcher.model(model), request, offset)[0]

    def count(self, query: Query, *, where: Where | None = None, syntax: bool = False) -> int:
        """How many hits `search` has in all."""
        searcher = self._searcher
        return searcher.count(checked(query), _request(searcher, syntax, (), where))

    def search_many(
        self,
        queries: Iterable[Query],
        k: int = 10,
        *,
        model: Model | str | None = None,
        where: Where | None = None,
        syntax: bool = False,
        threads: int | None = None,
        progress: bool = False,
    ) -> list[Hits]:
        """What `search` gives for each query, but faster."""
        if isinstance(queries, str | bytes | Mapping) or not isinstance(queries, Iterable):
            raise ArgumentError(f"queries must be a list of strings, not {arguments.show(queries)}")
        searcher, listed = self._searcher, list(queries)
        k, ranker, threads = arguments.positive_integer("k", k), searcher.model(model), arguments.thread_count(threads)
        request = _request(searcher, syntax, (), where)
        is_plain = listed and not syntax and set(map(type, listed)) == {str}
        shortcut = searcher.shortcuts.of(model, request.restrictions) if is_plain else None

        def longer_way(batch: list[Any]) -> list[Hits]:
            return searcher.search(list(map(checked, batch)), k, ranker, request)

        search = partial(shortcut.search_many, k=k, longer_way=longer_way) if shortcut else longer_way
        with progress_bar(progress, "Searching", " queries", len(listed)) as advance:
            return in_batches(search, listed, searcher.batch_size(ranker, syntax), threads, advance)

    def similar(
        self,
        ids: Ids | str | int,
        k: int = 10,
        *,
        terms: int = 25,
        model: Model | str | None = None,
        where: Where | None = None,
    ) -> Hits:
        """Other documents like these, by their most telling `terms`, which the hits show as `added_terms`."""
        searcher, k = self._searcher, arguments.positive_integer("k", k)
        numbers = np.unique(searcher.reader.require(arguments.identifiers("ids", ids)))
        request = _request(searcher, False, (), where)
        return searcher.similar(numbers, k, arguments.positive_integer("terms", terms), searcher.model(model), request)

    def score(
        self,
        query: Query,
        ids: Ids,
        *,
        model: Model | str | None = None,
        where: Where | None = None,
        syntax: bool = False,
        relevant: Ids = (),
    ) -> NDArray[np.float32]:
        """The scores that `search` gives some documents, in the order of `ids`. They need not match or pass."""
        searcher = self._searcher
        numbers = searcher.reader.require(arguments.identifiers("ids", ids))
        return searcher.score(*_refined(searcher, query, model, _request(searcher, syntax, relevant, where)), numbers)

    def explain(
        self,
        query: Query,
        id: str | int,
        *,
        model: Model | str | None = None,
        where: Where | None = None,
        syntax: bool = False,
        relevant: Ids = (),
    ) -> Explanation:
        """A document's score, term by term. `where` matters only to a model that has two passes."""
        searcher, id = self._searcher, arguments.identifier("id", id)
        return explain(searcher, *_refined(searcher, query, model, _request(searcher, syntax, relevant, where)), id)

    def analyze(self, text: str) -> list[Token]:
        """The words of a text, each with the term under which this index holds it."""
        if not isinstance(text, str):
            raise ArgumentError(f"text must be a string, not {arguments.show(text)}")
        return self._searcher.reader.analyzer.tokens(text)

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
        from eliteness.judgments.judged_queries import JudgedQueries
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
        """Return the index's size, its options, and its sources with theirs."""
        searcher = self._searcher
        leaves, settings = searcher.snapshot.leaves, searcher.snapshot.settings
        sources = sorted(searcher.snapshot.registry.sources.all().items(), key=lambda item: item[1].order)
        return {
            "documents": searcher.corpus.documents,
            "deleted": sum(len(leaf.deleted) for leaf in leaves),
            "average_length": searcher.corpus.average_length,
            "segments": len(leaves),
            "shards": searcher.snapshot.shards,
            "bytes": sum(leaf.segment.arrays.size for leaf in leaves),
            **asdict(settings.analysis),
            "stopwords": list(settings.analysis.stopwords),
            "functions": list(settings.analysis.functions),
            "fields": list(settings.fields),
            "id_field": settings.id_field,
            "store": settings.store,
            "model": searcher.snapshot.model,
            "format": searcher.snapshot.format,
            "sources": {path: entry.options.as_json() for path, entry in sources},
        }

    def __len__(self) -> int:
        return self._searcher.corpus.documents

    def __repr__(self) -> str:
        return f"<Index of {len(self):,} documents>"


def begin(path: PathLike, shards: int | None, ray: str | None, options: Options) -> Index:
    """An index that is on disk only from its first commit, so that a long build that fails leaves none."""
    count = 0 if shards is None else arguments.positive_integer("shards", shards)
    if count > MAX_SHARDS:
        raise ArgumentError(f"an index may have at most {MAX_SHARDS:,} shards, not {count:,}")
    index, store = Index(**options), FolderStore(path)
    index._attach(store, changed(index._searcher.snapshot, shards=count), ray)
    store.begin()
    return index


def searcher_of(index: Index) -> Searcher:
    """The index's present state, for the parts of the library that build on it."""
    if not isinstance(index, Index):
        raise ArgumentError(f"index must be an Index, not {arguments.show(index)}")
    return index._searcher


def _limit(k: int | None) -> int | None:
    return None if k is None else arguments.positive_integer("k", k)


def _refined(searcher: Searcher, query: Query, model: Model | str | None, request: Request) -> tuple[Batch, Model]:
    ranker = searcher.model(model)
    return searcher.refine(searcher.prepare([checked(query)], request), ranker, request.restrictions), ranker


def _request(searcher: Searcher, syntax: bool, relevant: Ids, where: Where | None = None) -> Request:
    numbers = NO_DOCUMENTS
    if relevant is not None and (type(relevant) is not tuple or relevant):
        numbers = np.unique(searcher.reader.require(arguments.identifiers("relevant", relevant)))
    return Request(arguments.boolean("syntax", syntax), numbers, searcher.restrictions(where))
