"""`Index`, the class through which documents are added, kept and searched."""

from __future__ import annotations

import dataclasses
import os
from collections.abc import Iterable, Iterator, Mapping, Sized
from contextlib import contextmanager
from functools import partial
from typing import TYPE_CHECKING, Any, Self, TypeAlias, TypedDict, Unpack, cast

import numpy as np
from msgspec.structs import asdict
from numpy.typing import NDArray

from eliteness._util import arguments
from eliteness._util.arrays import distinct
from eliteness._util.progress import progress_bar
from eliteness.analysis.analyzer import Token, analyzer_for
from eliteness.analysis.config import Functions, Tokenize, WordFunction, check_functions, config_of
from eliteness.documents import DEFAULT_FIELDS, MAX_FIELDS, Frame
from eliteness.errors import ArgumentError
from eliteness.indexing.writer import Writer
from eliteness.models import Model, resolve
from eliteness.models.spec import spec_of
from eliteness.query.boosts import Boost
from eliteness.query.filters.conditions import Where
from eliteness.query.plain import Query, checked
from eliteness.results.hits import Hits
from eliteness.results.passages import MAX_NEIGHBOURS, around
from eliteness.search.context import QueryBatch
from eliteness.search.deletion import doomed_by
from eliteness.search.manager import CLOSED, SearcherManager
from eliteness.search.options import (
    NO_OPTIONS,
    OPERATORS_ONLY,
    WITH_VARIANTS,
    QueryArguments,
    ScoreArguments,
    SearchArguments,
    SearchOptions,
)
from eliteness.search.parallel import search_in_batches, with_the_rest
from eliteness.search.searcher import Searcher
from eliteness.sources.in_memory import as_collection, is_source
from eliteness.spelling.correct import correct
from eliteness.spelling.speller import Speller
from eliteness.spelling.suggest import MAX_SUGGESTIONS, suggest
from eliteness.storage import bundle
from eliteness.storage.check import check
from eliteness.storage.manifest import MAX_SHARDS, Settings
from eliteness.storage.snapshot import Snapshot
from eliteness.storage.store import FolderStore, MemoryStore

if TYPE_CHECKING:  # A search need not wait for these to be imported.
    from eliteness.judgments.judged_queries import QrelsLike, QueriesLike
    from eliteness.mixture.fitting import Classes
    from eliteness.results.explanation import Explanation
    from eliteness.search.fast_path import FastPath
    from eliteness.search.rescoring_path import RescoringPath
    from eliteness.sources.source import Source
    from eliteness.sources.sync.update import Builder, Synced
    from eliteness.words.term import TermFit
    from eliteness.words.vocabulary import Keyword, Topic

Ids: TypeAlias = Iterable[str | int]
PathLike: TypeAlias = str | os.PathLike[str]


class Options(TypedDict, total=False):
    """The keyword arguments of `Index()`, which `Index.create` also takes."""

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
    """A searchable collection of documents, in memory or on disk.

    `Index()` makes an empty index in memory. `Index.create` makes one on disk, and `Index.open` opens it again. The
    options are kept with the index and cannot change. `len(index)` is the number of documents, and `id in index` tells
    whether a document has that id.

    Each call that writes is atomic, and on disk it is durable when it returns. One writer works at a time, across
    threads and processes. Any number of threads may search, also during a write and after a fork. After any changes,
    hits and scores are those of a fresh build of the documents that are left.

    An index can be pickled, and so sent to other processes. One on disk is pickled by its path, and the copy opens the
    newest commit. One in memory is pickled whole, and the copy is independent. Any functions must be picklable too.

    Args:
        language: A name, such as `"german"`, or an ISO code, such as `"de"`, `"deu"` or `"pt-BR"`. It sets the
            defaults of `lowercase`, `fold_accents`, `stopwords` and `stem`.
        code: Whether the text is source code, which has no stop words unless `stopwords` lists some. Either way,
            `camelCase` and `snake_case` names are indexed whole and in parts.
        tokenizer: A function from a text to its tokens. They pass only through the stages that you turn on.
        lowercase: Whether to fold case, or a function from word to word that does it.
        fold_accents: Whether to fold accents, or a function from word to word that does it.
        stopwords: A list that replaces the language's stop words, or `[]` for none.
        stem: Whether to apply the Snowball stemmer, or a function from word to word that replaces it.
        fields: The keys whose text is searched, in any letter case, and at most 64. They are scored as one text,
            except by `BM25F`. The default is `title`, `text`, `body`, `content`, `contents` and `abstract`, and also
            `name`, `subject`, `headline`, `summary`, `description`, `question`, `answer`, `message`, `comment`,
            `review`, `caption`, `notes`, `passage` and `page_content`. Keys of the second group may hold anything:
            the strings in them are searched, at any depth. By default, a passage of a file is also searched by its
            name and headings, and a table with no column of text in all its columns. A name such as `meta.title` leads
            into nested mappings.
        id_field: The key of the ids, which every mapping must then have. By default, the id is the first of `id`,
            `_id`, `docno` and `doc_id` that is not None.
        store: Whether to keep the documents and their word order. With False, the index keeps only ids and postings,
            so it has no documents, snippets, phrases, feedback, or filters on anything but the id.

    Raises:
        ArgumentError: An option has a value that cannot be used, such as an unknown language.

    Example:
        >>> index = Index()
        >>> index.add(["Tea with milk", {"id": "a7", "title": "Green tea", "text": "Teas of Japan", "year": 1961}])
        2
        >>> hits = index.search("tea")
        >>> hits.ids
        ['a7', '0']
        >>> hits[0].document["year"]
        1961
        >>> len(index), "a7" in index
        (2, True)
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
        fields = DEFAULT_FIELDS if fields is None else arguments.strings("fields", fields)
        if not 0 < len(fields) <= MAX_FIELDS:
            raise ArgumentError(f"fields must name at least one key and at most {MAX_FIELDS}, not {len(fields):,}")
        if not isinstance(id_field, str | None):
            raise ArgumentError(f"id_field must be the name of a key, not {arguments.show(id_field)}")
        signature = analyzer_for(config, functions).signature
        is_nested = any("." in field for field in fields)
        settings = Settings(config, tuple(fields), id_field, arguments.boolean("store", store), signature, is_nested)
        self._manager = SearcherManager(MemoryStore(), Snapshot(settings, functions=functions))

    @classmethod
    def create(
        cls,
        path: PathLike,
        *,
        shards: int | None = None,
        ray: str | None = None,
        **options: Unpack[Options],
    ) -> Index:
        """Create an empty index on disk, and commit it.

        Args:
            path: A new or empty folder.
            shards: How many shards to split the index into, up to 4,096. The number cannot change later.
            ray: The address of a Ray cluster, or `"local"`, as for `Index.open`. It needs `shards`.
            **options: The options of `Index`, such as `language` and `store`.

        Returns:
            The new index.

        Raises:
            ArgumentError: An option has a value that cannot be used.
            StorageError: The folder is not empty, or cannot be written.

        Example:
            >>> index = Index.create("notes.idx", language="german")
            >>> index.add("Die alten Häuser")
            1
            >>> Index.open("notes.idx").search("haus").ids
            ['0']
        """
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
    ) -> Index:
        """Open the newest commit of an index on disk.

        The files are memory-mapped. The index stays at this commit until `refresh` or its own next write. An index
        holds no code, so any functions that it was created with must be passed again.

        Args:
            path: The folder of the index.
            tokenizer: The function that the index was created with, if any.
            lowercase: The function that the index was created with, if any.
            fold_accents: The function that the index was created with, if any.
            stem: The function that the index was created with, if any.
            ray: The address of a Ray cluster, or `"local"` to start one. Actors then search the shards, and tasks do
                the work of `sync`. Without it, a sharded index is searched in this process.

        Returns:
            The index.

        Raises:
            IndexNotFoundError: There is no index at the path.
            ArgumentError: A function that the index needs is missing, or `ray` is set for an index without shards.
            StorageError: The index is damaged, or its format is newer than this library.

        Example:
            >>> Index.create("code.idx", tokenizer=str.split).add("C++ and C#")
            1
            >>> Index.open("code.idx", tokenizer=str.split).search("C++").ids
            ['0']
        """
        index = cls.__new__(cls)
        index._open(path, Functions(tokenizer, lowercase, fold_accents, stem), ray)
        return index

    def _open(self, path: PathLike, functions: Functions, ray: str | None) -> None:
        snapshot = (store := FolderStore(path)).load()
        check_functions(snapshot.settings.analysis, functions)
        self._attach(store, dataclasses.replace(snapshot, functions=functions), ray)

    def _attach(self, store: FolderStore, snapshot: Snapshot, ray: str | None) -> None:
        self._ray, self._manager = ray, SearcherManager(store, snapshot)
        if ray is None:
            return
        if not isinstance(ray, str) or not ray or not snapshot.shards:
            raise ArgumentError(
                f"ray takes an address or 'local', for an index with shards; not {arguments.show(ray)} for {store.path}"
            )
        from eliteness.cluster.client import Actors
        from eliteness.cluster.ray_shard import RayShard

        open_shard = partial(RayShard, Actors(ray, store.path))
        self._manager = SearcherManager(store, snapshot, partial(Searcher, open_shard=open_shard))

    @property
    def _searcher(self) -> Searcher:
        return self._manager.searcher()

    def save(self, path: PathLike) -> None:
        """Write a compact copy of the index, which `Index.open` can open. Later changes do not reach the copy.

        Args:
            path: A new or empty folder.

        Raises:
            StorageError: The folder is not empty, or cannot be written.

        Example:
            >>> index = Index()
            >>> index.add("Green tea")
            1
            >>> index.save("copy.idx")
            >>> len(Index.open("copy.idx"))
            1
        """
        FolderStore(path).create(self._compact_copy())

    def _compact_copy(self) -> Snapshot:
        """Any other copy would carry the text of deleted documents."""
        copy = Writer(MemoryStore(), self._searcher.snapshot)
        copy.merge(arguments.thread_count(None), thoroughly=True)
        return copy.upgraded()

    def close(self) -> None:
        """Release the index's files, memory and Ray actors. Leaving a `with` block does the same.

        Every write is committed when it returns, so an index that is never closed loses nothing. Calls that are under
        way finish, and later ones raise `StorageError`. Hits stay readable, and keep their files open until they are
        dropped. Closing twice does no harm.

        Example:
            >>> with Index.create("notes.idx") as index:
            ...     index.add("Green tea")
            1
            >>> index
            <closed Index>
        """
        self._manager = CLOSED

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __getstate__(self) -> dict[str, Any]:
        store, snapshot = self._manager.store, self._searcher.snapshot
        state = {"functions": snapshot.functions._asdict(), "ray": self._ray}
        if isinstance(store, FolderStore):
            return state | {"path": str(store.path)}
        has_deletions = any(len(leaf.deleted) for leaf in snapshot.leaves)
        return state | {"files": bundle.pack(self._compact_copy() if has_deletions else snapshot)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        functions = Functions(**state["functions"])
        if "path" in state:
            self._open(state["path"], functions, state["ray"])
        else:
            snapshot = dataclasses.replace(bundle.unpack(state["files"]), functions=functions)
            self._manager = SearcherManager(MemoryStore(), snapshot)

    def refresh(self) -> bool:
        """Move to the newest commit, which another process or `Index` may have made.

        Returns:
            Whether there was a newer commit.

        Example:
            >>> writer = Index.create("notes.idx")
            >>> reader = Index.open("notes.idx")
            >>> writer.add("Green tea")
            1
            >>> len(reader), reader.refresh(), len(reader)
            (0, True, 1)
        """
        return self._manager.refresh()

    def add(
        self,
        documents: Iterable[str | Mapping[str, Any] | tuple[Any, ...]] | Frame,
        *,
        replace: bool = False,
        threads: int | None = None,
        progress: bool = False,
    ) -> int:
        """Add documents in one commit: either all of them or, after an error, none.

        The input is streamed. Many calls with few documents are far quicker inside a `transaction` than outside one.

        A searched field holds a string, a number, a list of those, or None. Other keys are stored with the document, as
        MessagePack. Strings, numbers, bytes, lists, mappings and times with a zone come back as they went in. Tuples,
        sets and NumPy arrays come back as lists, and other dates, paths, decimals and UUIDs as strings.

        An id is an opaque string, and an integer or a UUID becomes its text. Documents without one are numbered `"0"`,
        `"1"` and so on, and no number is used twice. Those from a file are named by its path within the source, with
        `#` and the number of the record or passage. A document with a known id replaces the earlier one.

        Args:
            documents: An iterable of strings, mappings or named tuples, a data frame, or what `read` returns. A single
                string or mapping is one document.
            replace: Whether to allow the clashes of ids that are more likely accidents: between two documents of this
                call, between documents of two different files, and between an id and an automatic number.
            threads: How many threads to use. The default is all usable cores.
            progress: Whether to show a progress bar on standard error.

        Returns:
            The number of documents that were taken.

        Raises:
            InputError: A document cannot be read, has none of the searched fields, or has an id that clashes. The
                message gives its position, or its file and line.
            IndexLockedError: Another writer has held the index for 30 seconds.

        Example:
            >>> index = Index()
            >>> index.add(["Tea with milk", {"id": "a", "text": "Green tea"}])
            2
            >>> index.add({"id": "a", "text": "Mint tea"})
            1
            >>> len(index), index.get("a")
            (2, {'id': 'a', 'text': 'Mint tea'})
            >>> index.add(read("examples"))
            10
        """
        replace, threads = arguments.boolean("replace", replace), arguments.thread_count(threads)
        if is_source(documents):
            from eliteness.sources.sync.update import LocalBuilder, Update

            with self._manager.change() as writer:
                builder = LocalBuilder(writer, threads, progress or documents.shows_progress)
                added = Update(writer, documents, replace, threads).add(builder)
            documents.report.warn()
            return added
        total = len(documents) if isinstance(documents, Sized) and not isinstance(documents, str | Mapping) else None
        with self._manager.change() as writer, progress_bar(progress, "Indexing", " documents", total) as advance:
            return writer.add(as_collection(documents, writer.keys), replace, threads, advance)

    def update(self, id: str | int, changes: Mapping[str, Any]) -> None:
        """Change some keys of a document in one commit, and keep the others.

        The document is indexed again, and then counts as the last that was added. One from a file still belongs to that
        file, so the change lasts until a sync reads the file again.

        Args:
            id: The id of the document, which cannot change.
            changes: The new values. As in a filter, a key matches in any letter case, and `meta.year` names a key of
                the mapping in `meta`. A key that the document lacks is added.

        Raises:
            NotFoundError: No document has the id.
            ArgumentError: The changes would give the document another id.
            InputError: A new value cannot be searched or stored.
            NotStoredError: The index was created with `store=False`.

        Example:
            >>> index = Index()
            >>> index.add({"id": "a7", "text": "Green tea", "price": 4})
            1
            >>> index.update("a7", {"price": 3})
            >>> index.get("a7")
            {'id': 'a7', 'text': 'Green tea', 'price': 3}
        """
        id = arguments.identifier("id", id)
        with self._manager.change() as writer:
            writer.update(id, changes, arguments.thread_count(None))

    def delete(self, ids: Ids | str | int | None = None, *, where: Where | None = None) -> int:
        """Delete documents in one commit. Their text stays in the files until a merge or `compact`.

        Args:
            ids: One id, or several. Unknown ids are ignored.
            where: A filter, as for `search`, in place of ids. It is applied to the newest commit.

        Returns:
            The number of documents that were deleted.

        Raises:
            ArgumentError: Both `ids` and `where` are given, or neither. Or the filter names an unknown field, or would
                pass any document whatever it holds, as `{}` would.

        Example:
            >>> index = Index()
            >>> index.add(["Green tea", "Black tea", {"text": "Mint tea", "shop": "closed"}])
            3
            >>> index.delete(["0", "unknown"]), index.delete(where={"shop": "closed"})
            (1, 1)
            >>> index.search("tea").ids
            ['1']
        """
        if (ids is None) == (where is None):
            raise ArgumentError("delete takes either ids or a filter in where, and not both")
        listed, threads = [] if ids is None else arguments.identifiers("ids", ids), arguments.thread_count(None)
        with self._manager.change() as writer:
            if where is None:
                return writer.delete(listed, threads)
            return writer.delete_docs(doomed_by(self._searcher, where), threads)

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
            *sources: Paths, or what one call of `read` gives. With none, all the sources that the index remembers.
            forget: Sources to drop, with the documents that no other source has.
            replace: Whether the later of two documents with one id is kept. Otherwise the later file is refused.
            threads: How many threads to use. The default is all usable cores.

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
        from eliteness.sources.source import Source
        from eliteness.sources.sync.update import Update

        replace, threads = arguments.boolean("replace", replace), arguments.thread_count(threads)
        if len(sources) == 1 and isinstance(sources[0], Source):
            source = sources[0]
        else:
            source = Source(arguments.path_text("a source", path) for path in sources)
        listed = forget if isinstance(forget, Iterable) and not isinstance(forget, str) else [forget]
        forgotten = [arguments.path_text("forget", path) for path in listed]
        with self._manager.change() as writer:
            synced = Update(writer, source, replace, threads, forgotten).sync(self._builder(writer, source, threads))
        source.report.warn()
        return synced

    def _builder(self, writer: Writer, source: Source, threads: int) -> Builder:
        if self._ray is None:
            from eliteness.sources.sync.update import LocalBuilder

            return LocalBuilder(writer, threads, source.shows_progress)
        from eliteness.cluster.building import RayBuilder

        return RayBuilder(cast(FolderStore, self._manager.store), writer, source.shows_progress)

    @contextmanager
    def transaction(self) -> Iterator[Index]:
        """Commit the changes of a `with` block together, or none of them if it raises.

        A transaction belongs to the thread, and under asyncio to the task, that opened it. Nothing else sees its
        changes before it ends. A transaction inside another can be undone alone.

        Yields:
            This index.

        Raises:
            IndexLockedError: Another writer has held the index for 30 seconds, or another task of the same event loop
                has a transaction open.

        Example:
            >>> index = Index()
            >>> with index.transaction():
            ...     added = index.add(["Green tea", "Black tea"])
            ...     deleted = index.delete("0")
            >>> index.search("tea").ids
            ['1']
        """
        with self._manager.transaction():
            yield self

    def compact(self, *, threads: int | None = None) -> None:
        """Merge the segments as far as they go, and remove all that is left of deleted and replaced documents.

        If the installed stemmer is not the one that built the index, the stored documents are also stemmed again.

        Args:
            threads: How many threads to use. The default is all usable cores.

        Raises:
            StorageError: An old file cannot be removed, as on Windows while a reader has it open.

        Example:
            >>> index = Index()
            >>> index.add(f"Note {number}" for number in range(100))
            100
            >>> index.delete("7"), index.info()["deleted"]
            (1, 1)
            >>> index.compact()
            >>> index.info()["deleted"]
            0
        """
        with self._manager.change() as writer:
            writer.compact(arguments.thread_count(threads))
        if not self._manager.is_in_transaction:
            self._manager.store.purge(self._searcher.snapshot)

    def check(self) -> None:
        """Read every byte of the index, and verify its checksums.

        Raises:
            DamagedIndexError: A file is missing, cut short or altered. The message names the first such file.

        Example:
            >>> Index.create("notes.idx").check()
        """
        store, snapshot = self._manager.store, self._searcher.snapshot
        if isinstance(store, FolderStore):
            snapshot = dataclasses.replace(store.load(), functions=snapshot.functions)
        check(snapshot)

    def get(self, id: str | int) -> dict[str, Any] | None:
        """Fetch a document by its id.

        Args:
            id: The id of the document.

        Returns:
            A copy of the document, or None if no document has that id.

        Raises:
            NotStoredError: The index was created with `store=False`.

        Example:
            >>> index = Index()
            >>> index.add("Green tea")
            1
            >>> index.get("0"), index.get("1")
            ({'text': 'Green tea'}, None)
        """
        reader = self._searcher.reader
        doc_id = reader.find([arguments.identifier("id", id)]).item()
        return reader.document(doc_id) if doc_id >= 0 else None

    def passages(self, id: str | int, *, before: int = 1, after: int = 1) -> dict[str, dict[str, Any]]:
        """Fetch a passage of a file together with its neighbours.

        Args:
            id: The id of the passage. If it is not numbered after a file that was read, its neighbours are the
                documents that were added next to it and have the same `file`.
            before: How many of the file's passages before it to fetch, up to 200.
            after: How many of those after it to fetch, up to 200.

        Returns:
            A copy of each document by its id, in the order of the file.

        Raises:
            NotFoundError: No document has the id.
            NotStoredError: The index was created with `store=False`.

        Example:
            >>> with open("notes.txt", "w") as file:
            ...     for word in "Tea", "Coffee", "Milk":
            ...         print(word, file=file)
            >>> index = Index()
            >>> index.add(read("notes.txt", split="lines"))
            3
            >>> [passage["text"] for passage in index.passages("notes.txt#2", after=0).values()]
            ['Tea', 'Coffee']
        """
        before, after = arguments.whole_number("before", before), arguments.whole_number("after", after)
        if max(before, after) > MAX_NEIGHBOURS:
            raise ArgumentError(f"before and after must be at most {MAX_NEIGHBOURS:,}, not {max(before, after):,}")
        reader = self._searcher.reader
        doc_ids = around(reader, arguments.identifier("id", id), before, after)
        return {other: reader.document(doc_id) for other, doc_id in doc_ids.items()}

    def items(self) -> Iterator[tuple[str, dict[str, Any]]]:
        """Stream the documents as they are at this call, in the order in which they were added.

        Returns:
            An iterator over pairs of an id and a copy of its document. Later changes do not affect it.

        Raises:
            NotStoredError: The index was created with `store=False`.

        Example:
            >>> index = Index()
            >>> index.add(["Green tea", "Black tea"])
            2
            >>> dict(index.items())
            {'0': {'text': 'Green tea'}, '1': {'text': 'Black tea'}}
        """
        (reader := self._searcher.reader).require_stored()
        return reader.items()

    def __contains__(self, id: str | int) -> bool:
        return bool(self._searcher.reader.find([arguments.identifier("id", id)]) >= 0)

    @property
    def default_model(self) -> Model:
        """The model that ranks when a call names none. It is BM25 until `set_default_model` is called."""
        return self._searcher.default_model

    def set_default_model(self, model: Model | str) -> None:
        """Make a built-in model the default, and commit it with the index.

        Args:
            model: A built-in model, or its spec.

        Raises:
            ArgumentError: The model is your own class or has learned from judgments, so that a spec cannot describe it.
                Or it names a field that is not searched.
            NotStoredError: The model has a second pass, and the index was created with `store=False`.

        Example:
            >>> index = Index()
            >>> index.set_default_model("bm25:k1=0.9,b=0.4")
            >>> index.default_model
            BM25(k1=0.9, b=0.4)
        """
        spec = spec_of(model := resolve(model))
        model.check_fields(self._searcher.reader.field_names)
        if model.first_pass_depth:
            self._searcher.reader.require_stored("second passes")
        with self._manager.change() as writer:
            writer.snapshot = dataclasses.replace(writer.snapshot, model=spec)

    def search(
        self, query: Query | None, k: int = 10, *, model: Model | str | None = None, **options: Unpack[SearchArguments]
    ) -> Hits:
        """Find the top k documents for a query.

        A hit is a document that has at least one of the query's terms. The ranking is exact, and equal scores come in
        the order in which the documents were added, so the top k is always a prefix of the top k + 1.

        The first query with a new model fills that model's tables, in time proportional to the number of documents. An
        index keeps the tables of the last four models.

        Args:
            query: Plain text, or a mapping of words to weights of any sign. Each key is analysed as text is, and its
                weight stands for the number of times that its words were typed. None matches every document, with a
                score of 0.
            k: The most hits to return. With `facets` it may be 0, which spares the ranking.
            model: A model, such as `BM25(k1=1.2)`, or its spec, such as `"bm25:k1=0.9,b=0.4"`. The default is
                `default_model`.
            **options: Any of the following.

        Keyword Args:
            where: A filter on the documents' values, such as `{"year": {"gte": 1970}}`. It applies before the top k is
                taken, and changes no score, except under a model with a second pass.
            syntax: Whether to read operators in the query: `AND`, `OR`, `NOT`, brackets, `"a phrase"`, `"near
                words"~3`, `+required`, `-excluded`, `field:word`, `year:[1960 TO 1970]`, `prefix*`, `fuzzy~1` and
                `boosted^2`.
            match: `"any"`, or `"all"` to require every word but the stop words.
            typos: Whether a word that no document has also finds the spellings that are nearest to it.
            prefix: Whether the last word is still being typed, and so finds every word that starts with it.
            synonyms: A mapping from a word to others that it also finds, such as `{"car": ["motor vehicle"]}`, or
                lists of words that all find each other. A word and its synonyms count as one term.
            relevant: The ids of documents that are known to be relevant. `bim` and the forms of BM25 then use
                Robertson-Spärck Jones weights, `two-poisson` estimates p1 and p0 from them, and `rm3` and `elite` add
                their terms to the query. Other models refuse them.
            boost: A field of numbers that multiply the scores, `"log(field)"`, `"decay(field, 30d)"`, or a pair of a
                field and a function from an array of its values to their factors. A missing value gives a factor of 1.
            sort: A field to order the hits by, `"-field"` for descending order, or a list of those. Missing values go
                last, and ties fall to the score.
            collapse: A field of which each value keeps only its first hit.
            facets: Fields whose values are counted over all the matches, for `Hits.facets`. A mapping such as
                `{"year": [1960, 1970]}`, or the text `"year=1960,1970"`, counts the ranges between those edges.
            offset: How many hits to skip, for paging.

        Returns:
            The hits, best first.

        Raises:
            ArgumentError: The query, the model, the filter or another argument cannot be used.
            NotFoundError: No document has one of the `relevant` ids.
            NotStoredError: A phrase, a field, a column or a second pass needs the documents, and the index was created
                with `store=False`.

        Example:
            >>> index = Index()
            >>> index.add(read("examples"))
            10
            >>> index.search("wing flutter", k=3).ids
            ['flutter', 'divergence', 'balance']
            >>> index.search({"flutter": 1, "tunnel": 2.5}, k=1, model="bm25:k1=0.9,b=0.4").ids
            ['tunnel']
            >>> index.search('"shock wave" -heat', syntax=True).ids
            ['shock', 'sweep']
            >>> index.search("flutter", where={"title": {"icontains": "mass"}}).ids
            ['balance']
            >>> index.search("flutter", k=2, sort="-title").ids
            ['flutter', 'tunnel']
        """
        searcher = self._manager.searcher()
        if not options and type(query) is str and type(k) is int:  # On a small index, the steps below would show.
            if (path := searcher.fast_path(model, None)) and (hits := path.search(query, k, 0)) is not None:
                return hits
            k = _checked_k(k, NO_OPTIONS)
            return searcher.search([checked(query)], k, searcher.model(model), NO_OPTIONS)[0]
        if "where" in options and len(options) == 1 and type(query) is str and type(k) is int:
            hits = searcher.search_with_new_filter(query, k, model, options["where"])
            if hits is not None:
                return hits
        checked_options = searcher.options.check(options, SearchArguments) if options else NO_OPTIONS
        if type(query) is str and type(k) is int:
            syntax = checked_options.template_syntax
            if (syntax or checked_options.are_plain) and (path := searcher.fast_path(model, checked_options.where)):
                if syntax:
                    hits = _search_typed(searcher, path, query, k, checked_options)
                else:
                    hits = path.search(query, k, checked_options.offset, checked_options.arrangement)
                if hits is not None:
                    return hits
        k = _checked_k(k, checked_options)
        return searcher.search([checked(query)], k, searcher.model(model), checked_options)[0]

    def count(self, query: Query | None, **options: Unpack[QueryArguments]) -> int:
        """Count the documents that match a query. Terms that a second pass would add are not counted.

        Args:
            query: Plain text, a mapping of words to weights, or None for every document.
            **options: `where`, `syntax`, `match`, `typos`, `prefix` and `synonyms`, as for `search`.

        Returns:
            The total number of hits.

        Example:
            >>> index = Index()
            >>> index.add(["Green tea", "Black tea", "Black coffee"])
            3
            >>> index.count("tea"), index.count("tea -green", syntax=True)
            (2, 1)
        """
        searcher = self._manager.searcher()
        checked_options = searcher.options.check(options, QueryArguments) if options else NO_OPTIONS
        if type(query) is str and (count := searcher.count_text(query, checked_options)) is not None:
            return count
        return searcher.count(searcher.parse(checked(query), checked_options), checked_options.where)

    def suggest(self, text: str, k: int = 10, *, where: Where | None = None) -> list[str]:
        """Complete the last word of a text with words that the live documents have.

        Completions that occur in a document with the earlier words come first, above all those that follow the
        previous word. The others go by how many documents have them. Case and accents match as they do in a search.

        Args:
            text: What has been typed so far, in up to 10,000 characters. If it does not end in a word, there is
                nothing to complete.
            k: The most suggestions to return, up to 1,000.
            where: A filter, as for `search`. Documents that do not pass it have no effect on the suggestions.

        Returns:
            The text with each completion in place of its last word, best first.

        Raises:
            ArgumentError: The text is too long, or another argument cannot be used.

        Example:
            >>> index = Index()
            >>> index.add(["A text editor", "First edition", "Second edition", "Le Café"])
            4
            >>> index.suggest("edi"), index.suggest("text edi"), index.suggest("CAFE")
            (['edition', 'editor'], ['text editor', 'text edition'], ['café'])
        """
        if (k := arguments.positive_integer("k", k)) > MAX_SUGGESTIONS:
            raise ArgumentError(f"k must be at most {MAX_SUGGESTIONS:,} for suggestions, not {k:,}")
        return suggest(self._speller(where), text, k)

    def correct(self, text: str, *, where: Where | None = None) -> str:
        """Replace each word that no live document has with the likeliest near spelling that one does have.

        A word of four characters or more may be one edit away, and one of nine or more may be two. Everything else in
        the text stays as it is, including punctuation and the operators of the query syntax.

        Args:
            text: A query, in up to 10,000 characters.
            where: A filter, as for `search`. Documents that do not pass it have no effect on the corrections.

        Returns:
            The corrected text, which is the text itself if nothing is wrong or nothing is near.

        Raises:
            ArgumentError: The text is too long, or the filter cannot be used.

        Example:
            >>> index = Index()
            >>> index.add(["LibreOffice Writer", "Written in C", "Written in Go"])
            3
            >>> index.correct("libreofice writter"), index.correct('+"Writen in" -go')
            ('libreoffice writer', '+"Written in" -go')
        """
        return correct(self._speller(where), text)

    def _speller(self, where: Where | None) -> Speller:
        searcher = self._searcher
        return searcher.speller(None if where is None else searcher.options.parse_filter(where))

    def search_many(
        self,
        queries: Iterable[Query | None],
        k: int = 10,
        *,
        model: Model | str | None = None,
        threads: int | None = None,
        progress: bool = False,
        **options: Unpack[SearchArguments],
    ) -> list[Hits]:
        """Search for many queries at once. The results are those of `search`, but they come faster.

        Args:
            queries: The queries, each plain text or a mapping of words to weights.
            k: The most hits to return for each query.
            model: A model or its spec. The default is `default_model`.
            threads: How many threads to use, which never changes a result. The default is all usable cores. A batch
                that takes under 3 ms stays on the calling thread.
            progress: Whether to show a progress bar on standard error.
            **options: The options of `search`, which apply to all the queries.

        Returns:
            The hits of each query, in the order of `queries`.

        Example:
            >>> index = Index()
            >>> index.add(["Green tea", "Black tea", "Black coffee"])
            3
            >>> [hits.ids for hits in index.search_many(["tea", "coffee", "milk"])]
            [['0', '1'], ['2'], []]
        """
        if isinstance(queries, str | bytes | Mapping) or not isinstance(queries, Iterable):
            raise ArgumentError(f"queries must be a list of strings, not {arguments.show(queries)}")
        searcher, listed = self._searcher, list(queries)
        checked_options = searcher.options.check(options, SearchArguments)
        k, ranker, threads = _checked_k(k, checked_options), searcher.model(model), arguments.thread_count(threads)
        is_plain = checked_options.are_plain and not checked_options.offset
        is_fast = (is_plain or checked_options.template_syntax) and not checked_options.arrangement
        are_texts = is_fast and set(map(type, listed)) == {str}
        path = searcher.fast_path(model, checked_options.where, is_batch=True) if are_texts else None

        def general_path(batch: list[Any]) -> list[Hits]:
            return searcher.search(list(map(checked, batch)), k, ranker, checked_options)

        def search(batch: list[Any]) -> list[Hits]:
            if not path:
                return general_path(batch)
            if is_plain:
                return path.search_many(batch, k, general_path)
            found = [_search_typed(searcher, path, query, k, checked_options) for query in batch]
            return with_the_rest(batch, found, general_path)

        with progress_bar(progress, "Searching", " queries", len(listed)) as advance:
            return search_in_batches(search, listed, searcher.batch_size(ranker, checked_options), threads, advance)

    def similar(
        self,
        ids: Ids | str | int,
        k: int = 10,
        *,
        terms: int = 25,
        model: Model | str | None = None,
        where: Where | None = None,
    ) -> Hits:
        """Find other documents like these, by searching for the terms that weigh most in them.

        Args:
            ids: The id of one document, or of several. They are left out of the hits.
            k: The most hits to return.
            terms: The most terms to search for.
            model: A model or its spec. The default is `default_model`.
            where: A filter, as for `search`.

        Returns:
            The hits, best first. Their `added_terms` are the terms that were searched for.

        Raises:
            NotFoundError: No document has one of the ids.
            NotStoredError: The index was created with `store=False`.

        Example:
            >>> index = Index()
            >>> index.add(read("examples"))
            10
            >>> index.similar("shock", k=2).ids
            ['heating', 'boundary-layer']
        """
        searcher, k = self._searcher, arguments.positive_integer("k", k)
        doc_ids = distinct(searcher.reader.require(arguments.identifiers("ids", ids)))
        condition = None if where is None else searcher.options.parse_filter(where)
        terms = arguments.positive_integer("terms", terms)
        return searcher.similar(doc_ids, k, terms, searcher.model(model), condition)

    def score(
        self,
        query: Query | None,
        ids: Ids,
        *,
        model: Model | str | None = None,
        **options: Unpack[ScoreArguments],
    ) -> NDArray[np.float32]:
        """Score chosen documents for a query, exactly as `search` would.

        The documents need not match the query, or pass its operators and filter. One that has none of the query's terms
        scores 0, except under `dirichlet`, which adds an amount for its length.

        Args:
            query: Plain text, or a mapping of words to weights.
            ids: The ids of the documents.
            model: A model or its spec. The default is `default_model`.
            **options: The options of the search to reproduce, less those that only arrange its hits. `where` matters
                only to a model with a second pass.

        Returns:
            A float32 array of scores, in the order of `ids`.

        Raises:
            NotFoundError: No document has one of the ids.

        Example:
            >>> index = Index()
            >>> index.add(["Green tea", "Black tea", "Black coffee"])
            3
            >>> print(index.score("green tea", ["2", "1", "0"]).round(2))
            [0.   0.47 1.45]
        """
        searcher = self._searcher
        doc_ids = searcher.reader.require(arguments.identifiers("ids", ids))
        batch, ranker, boost = _rewritten(searcher, query, model, options)
        return searcher.score(batch, ranker, doc_ids, boost)

    def explain(
        self,
        query: Query | None,
        id: str | int,
        *,
        model: Model | str | None = None,
        **options: Unpack[ScoreArguments],
    ) -> Explanation:
        """Break a document's score down by term.

        Args:
            query: Plain text, or a mapping of words to weights.
            id: The id of the document, which need not match.
            model: A model or its spec. The default is `default_model`.
            **options: The options of the search to reproduce, less those that only arrange its hits. `where` matters
                only to a model with a second pass.

        Returns:
            An `Explanation`. Print it for a table.

        Raises:
            NotFoundError: No document has the id.

        Example:
            >>> index = Index()
            >>> index.add(["Green tea", "Black tea", "Black coffee"])
            3
            >>> explanation = index.explain("green tea", "0")
            >>> [(term.term, term.df, round(term.score, 2)) for term in explanation.terms]
            [('green', 1, 0.98), ('tea', 2, 0.47)]
        """
        from eliteness.search.explain import explain

        searcher, id = self._searcher, arguments.identifier("id", id)
        batch, ranker, boost = _rewritten(searcher, query, model, options)
        return explain(searcher, batch, ranker, id, boost)

    def analyze(self, text: str) -> list[Token]:
        """Show how this index turns a text into terms.

        Args:
            text: Any text.

        Returns:
            A `Token` for each word, with its `word`, its `term`, and whether it `is_stop_word`. A compound, such as
            `Wi-Fi`, has a token of its own before those of its parts.

        Example:
            >>> [(token.term, token.is_stop_word) for token in Index().analyze("The Cafés")]
            [('the', True), ('cafe', False)]
        """
        if not isinstance(text, str):
            raise ArgumentError(f"text must be a string, not {arguments.show(text)}")
        return self._searcher.reader.analyzer.tokens(text)

    def term(
        self,
        word: str,
        *,
        classes: Classes = 2,
        scaled: bool = False,
        trace: bool = False,
        queries: QueriesLike | None = None,
        qrels: QrelsLike | None = None,
        subset: bool = False,
    ) -> TermFit:
        """Fit a mixture of Poissons to a word's counts in all the documents.

        Args:
            word: One word, which is analysed as a query is.
            classes: How many Poissons to fit, from 1 to 8, or `"auto"` to add classes while BIC falls.
            scaled: Whether a document's rates are in proportion to its length. The reported rates are then those at
                average length.
            trace: Whether to keep the steps of plain EM, up to 10,000.
            queries: Queries, as for `evaluate`. With `qrels`, they give the word its 2-Poisson weight, in the result's
                `judged`. That needs the classic fit: two classes, not scaled.
            qrels: The judgments of those queries, as for `evaluate`.
            subset: Whether to leave out judged queries that are not in `queries`. Otherwise they are an error.

        Returns:
            A `TermFit`. Print it for a report.

        Raises:
            NotFoundError: No document has the word.
            ArgumentError: `word` is not exactly one word, or the other arguments do not go together.

        Example:
            >>> index = Index()
            >>> index.add("flutter " * count + "wing test" for count in [0] * 90 + [1, 1, 4, 5, 5, 6, 6, 7, 8, 9])
            100
            >>> fit = index.term("flutter")
            >>> round(fit.pi, 2), round(fit.elite_rate, 1)
            (0.08, 6.2)
            >>> index.term("wing").note
            'One Poisson explains these counts: there is no elite class.'
        """
        from eliteness.judgments.judged_queries import JudgedQueries
        from eliteness.words.term import fit_term

        if (queries is None) != (qrels is None):
            raise ArgumentError("queries and qrels go together: give both, or neither")
        judged = None if queries is None or qrels is None else JudgedQueries.load(queries, qrels, subset)
        return fit_term(self._searcher, word, classes, scaled, trace, judged)

    def topics(self, k: int | None = 20, *, threads: int | None = None) -> list[Topic]:
        """List the words that documents are most clearly about: those whose two classes separate best.

        Only words for which BIC prefers two Poissons to one are listed. The fits are scaled by length. For speed,
        lengths are grouped in buckets that grow by 40%, so the figures typically differ by a few percent from those of
        `term` with `scaled=True`.

        Args:
            k: The most words to return, or None for all.
            threads: How many threads to use. The default is all usable cores.

        Returns:
            A `Topic` for each word, by descending `separation`.

        Example:
            >>> index = Index()
            >>> index.add("flutter " * count + "wing test" for count in [0] * 90 + [1, 1, 4, 5, 5, 6, 6, 7, 8, 9])
            100
            >>> [topic.word for topic in index.topics(1)]
            ['flutter']
        """
        from eliteness.words.vocabulary import topics

        return topics(self._searcher, _limit(k), arguments.thread_count(threads))

    def keywords(self, id: str | int, k: int | None = 10) -> list[Keyword]:
        """List the words for which a document is more likely elite than not, leaving out stop words.

        The fits are those of `topics`. Words are ranked by P(elite) times the log of how much likelier their count is
        in the elite class than in the whole corpus.

        Args:
            id: The id of the document.
            k: The most words to return, or None for all.

        Returns:
            A `Keyword` for each word, best first.

        Raises:
            NotFoundError: No document has the id.

        Example:
            >>> index = Index()
            >>> index.add("flutter " * count + "wing test" for count in [0] * 90 + [1, 1, 4, 5, 5, 6, 6, 7, 8, 9])
            100
            >>> [(keyword.word, keyword.tf) for keyword in index.keywords("99")]
            [('flutter', 9)]
        """
        from eliteness.words.vocabulary import keywords

        return keywords(self._searcher, arguments.identifier("id", id), _limit(k))

    def info(self) -> dict[str, Any]:
        """Describe the index's size, options and sources.

        Returns:
            A dict that can be written as JSON. Its sizes are `documents`, `deleted` (documents that still take space),
            `average_length`, `segments`, `shards` and `bytes`. It also has the options of `Index`, the stages that are
            your own `functions`, the default `model` as a spec, the version of the `format`, and the `sources` with
            their options.

        Example:
            >>> index = Index(language="de")
            >>> index.add(["Grüner Tee", "Schwarzer Tee"])
            2
            >>> info = index.info()
            >>> info["documents"], info["segments"], info["language"]
            (2, 1, 'german')
        """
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
        return "<closed Index>" if self._manager is CLOSED else f"<Index of {len(self):,} documents>"


def begin(path: PathLike, shards: int | None, ray: str | None, options: Options) -> Index:
    """Start an index that is on disk only from its first commit, so that a long build that fails leaves none."""
    count = 0 if shards is None else arguments.positive_integer("shards", shards)
    if count > MAX_SHARDS:
        raise ArgumentError(f"an index may have at most {MAX_SHARDS:,} shards, not {count:,}")
    index, store = Index(**options), FolderStore(path)
    index._attach(store, dataclasses.replace(index._searcher.snapshot, shards=count), ray)
    store.begin()
    return index


def searcher_of(index: Index) -> Searcher:
    """Return the searcher of the index's current snapshot, for the parts of the library that build on it."""
    if not isinstance(index, Index):
        raise ArgumentError(f"index must be an Index, not {arguments.show(index)}")
    return index._searcher


def pinned(index: Index) -> Index:
    """Return a view of an index for reading, which stays at its current snapshot."""
    view, searcher = Index.__new__(Index), index._searcher
    view._manager = SearcherManager(MemoryStore(), searcher.snapshot, lambda _: searcher)
    return view


def _search_typed(
    searcher: Searcher, path: FastPath | RescoringPath, text: str, k: int, options: SearchOptions
) -> Hits | None:
    """Search for a text that is not plain on the fast path, or return None if it must take the general one."""
    syntax = options.template_syntax
    query = text, syntax, searcher.parse_template
    if syntax >= WITH_VARIANTS or (syntax == OPERATORS_ONLY and ("*" in text or "~" in text[-2:-1])):
        return path.search_variants(query, k, options.offset, options.arrangement, searcher.expander)
    return path.search_template(query, k, options.offset, options.arrangement)


def _checked_k(k: int, options: SearchOptions) -> int:
    has_facets = options.arrangement and options.arrangement.facets
    return (arguments.whole_number if has_facets else arguments.positive_integer)("k", k)


def _limit(k: int | None) -> int | None:
    return None if k is None else arguments.positive_integer("k", k)


def _rewritten(
    searcher: Searcher, query: Query | None, model: Model | str | None, options: ScoreArguments
) -> tuple[QueryBatch, Model, Boost | None]:
    ranker, checked_options = searcher.model(model), searcher.options.check(options, ScoreArguments)
    batch = searcher.rewrite(searcher.prepare([checked(query)], checked_options), ranker, checked_options.where)
    return batch, ranker, checked_options.arrangement.boost if checked_options.arrangement else None
