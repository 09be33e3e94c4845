"""Checks documents and copies them into batches, so that the caller may change or reuse each once it is read."""

import math
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import chain, islice
from operator import itemgetter, length_hint
from typing import Any, NamedTuple

from eliteness._util.arguments import show
from eliteness.documents import (
    MAX_DOCUMENT_BYTES,
    MAX_ID_CHARACTERS,
    STREAM,
    Columns,
    Fields,
    Record,
    RecordBatch,
    SourceFile,
    located,
)
from eliteness.errors import InputError
from eliteness.storage.segment import SegmentReader
from eliteness.storage.stored import serialize, serialize_many, serialize_plain
from eliteness.strings import encode

# An id's origin says where it came from. Any origin but these two is the path of a file.
GIVEN, NUMBERED = "given", "numbered"

BATCH_BYTES = 2**22
# Each document counts for this many bytes beside its text, so that empty ones fill a batch too.
_DOCUMENT_OVERHEAD = 32
# A document that causes one of these on the fast path is then taken alone.
_UNUSUAL = ValueError, TypeError, OverflowError, RecursionError


class Revision(NamedTuple):
    """A new version of a document, with the id and the origin of the old one."""

    id: str
    origin: str
    document: dict[str, Any]


@dataclass
class Batch:
    """Consecutive documents, by column: ids, searched texts in UTF-8, and serialized forms if they are stored."""

    ids: list[str] = field(default_factory=list)
    texts: list[bytes] = field(default_factory=list)
    fields: list[tuple[int, ...]] = field(default_factory=list)
    """For each document, the field of each of its texts."""
    payloads: list[bytes] = field(default_factory=list)
    origins: list[tuple[int, str]] = field(default_factory=list)
    """A pair (position of a document, origin) at least wherever the origin changes."""
    size: int = 0

    def extend(self, other: "Batch") -> None:
        self.origins += [(len(self.ids) + first, origin) for first, origin in other.origins]
        self.ids += other.ids
        self.texts += other.texts
        self.fields += other.fields
        self.payloads += other.payloads
        self.size += other.size


class Batcher:
    """Turns documents into batches, and numbers those that have no id.

    With `on_failure`, a file that has a bad record is reported to it, and the other files are still read.
    """

    def __init__(
        self,
        fields: Fields,
        store: bool,
        next_auto_id: int,
        on_progress: Callable[[int], object] = lambda _: None,
        on_failure: Callable[[SourceFile, InputError], object] | None = None,
    ) -> None:
        self._fields, self._store, self._on_progress, self._on_failure = fields, store, on_progress, on_failure
        self.next_auto_id = next_auto_id
        self.document_count = 0
        """The number of documents in the batches so far."""
        self.record_origins: dict[str, SourceFile] = {}
        """The files of the records that were passed one by one, by real path."""

    def batches(self, documents: Iterable[Any]) -> Iterator[Batch]:
        """Yield batches of the documents. An item may also be `RecordBatch`, which are added in bulk."""
        remaining, batch = iter(documents), Batch()
        while True:
            listed = _next_of_list(documents, remaining, batch)
            if listed and (whole := self._batch_of_list(listed)):
                batch = whole
                deque(islice(remaining, len(listed)), 0)
            else:
                # Most adds are one batch of a few documents, for which the fast path would not pay.
                start, unusual = self._start_batch(remaining) if batch.size else (Batch(), ())
                if not (batch := self._fill(start, chain(unusual, remaining), BATCH_BYTES)).ids:
                    return
            self.document_count += len(batch.ids)
            yield batch
            self._on_progress(len(batch.ids))

    def _batch_of_list(self, documents: list[Any]) -> Batch | None:
        """Return a batch of some plain strings, or of dicts with ids, if the fast path applies to them."""
        kinds, first_id = set(map(type, documents)), self.next_auto_id
        with suppress(*_UNUSUAL):
            if kinds == {dict}:
                return self._batch_by_column(documents, GIVEN)
            if kinds == {str} and not self._fields.needs_id:
                texts = Columns({self._fields.plain_key: documents})
                if batch := self._batch_by_column(texts, NUMBERED, lambda index: str(first_id + index)):
                    self.next_auto_id += len(documents)
                return batch
        return None

    def _batch_of(self, records: RecordBatch) -> Batch:
        """Return a batch of some records. It is empty if their file has been reported to `on_failure`."""
        is_named = records.name(0) and (records.is_prose or not self._fields.needs_id)
        with suppress(*_UNUSUAL):
            if batch := self._batch_by_column(
                records.documents, records.file.real_path, records.name if is_named else None
            ):
                return batch
        try:  # Taken one by one, an unusual record is either accepted or named in an error.
            return self._fill(Batch(), records.each(), math.inf)
        except InputError as error:
            if not self._on_failure:
                raise
            self._on_failure(records.file, error)
            return Batch()

    def _batch_by_column(
        self, documents: list[dict[str, Any]] | Columns, origin: str, name: Callable[[int], str | None] | None = None
    ) -> Batch | None:
        """Return a batch of some records by the fast path, or None if it does not apply.

        It does if they have the same keys, strings as texts, and strings or integers as ids. `name` gives the ids of
        documents that have no key for one.
        """
        layouts = {tuple(documents.by_key)} if isinstance(documents, Columns) else set(map(tuple, documents))
        if any(map(self._fields.is_parent, keys := layouts.pop())):
            return None
        id_keys, text_keys, field_ids = self._fields.layout_of(keys)
        if layouts or not (id_keys or name):
            return None

        def column(key: str) -> list[Any]:
            return documents.by_key[key] if isinstance(documents, Columns) else list(map(itemgetter(key), documents))

        ids: list[Any] = list(map(name, range(len(documents)))) if name and not id_keys else column(id_keys[0])
        kinds = set(map(type, ids))
        if not kinds <= {str, int} or "" in ids:
            return None
        ids = list(map(str, ids)) if int in kinds else ids
        columns = [_blanks_for_none(column(key)) for key in text_keys]
        cells = chain.from_iterable(zip(*columns, strict=True)) if len(columns) > 1 else columns[0]
        texts = list(map(str.encode, cells))
        payloads = serialize_many(documents) if self._store else []
        size = max(sum(map(len, texts)), sum(map(len, payloads)))
        if size > MAX_DOCUMENT_BYTES or max(map(len, ids)) > MAX_ID_CHARACTERS:
            return None
        size += sum(map(len, ids)) + _DOCUMENT_OVERHEAD * len(ids)
        return Batch(ids, texts, [field_ids] * len(ids), payloads, [(0, origin)], size)

    def _start_batch(self, documents: Iterator[Any]) -> tuple[Batch, Iterable[Any]]:
        """Return a batch of the next documents by the fast path, and any document at which that stopped.

        It takes what `_batch_by_column` does, but copies each document before it reads the next, and stops at the
        one that would fill the batch.
        """
        if not (first := list(islice(documents, 1))) or type(first[0]) is not dict:
            return Batch(), first
        try:
            (id_key, *_), text_keys, field_ids = self._fields.layout_of(keys := tuple(first[0]))
        except _UNUSUAL:
            return Batch(), first
        if any(map(self._fields.is_parent, keys)):
            return Batch(), first
        ids, texts, payloads, unusual = list[str](), list[bytes](), list[bytes](), []
        store, to_utf8, size, max_size = self._store, str.encode, 0, min(BATCH_BYTES, MAX_DOCUMENT_BYTES)
        for document in chain(first, documents):
            try:
                if type(document) is dict and tuple(document) == keys:
                    if type(id_ := document[id_key]) is int:
                        id_ = str(id_)
                    document_size = 0
                    for key in text_keys:
                        texts.append(content := to_utf8(document[key]))
                        document_size += len(content)
                    if store:
                        payloads.append(content := serialize_plain(document))
                        if len(content) > document_size:
                            document_size = len(content)
                    new_size = size + document_size + (id_size := len(id_)) + _DOCUMENT_OVERHEAD
                    if type(id_) is str and 0 < id_size <= MAX_ID_CHARACTERS and new_size < max_size:
                        ids.append(id_)
                        size = new_size
                        continue
            except _UNUSUAL:
                pass
            unusual.append(document)
            break
        del texts[len(ids) * len(text_keys) :], payloads[len(ids) :]
        return Batch(ids, texts, [field_ids] * len(ids), payloads, [(0, GIVEN)] if ids else [], size), unusual

    def _fill(self, batch: Batch, documents: Iterator[Any], max_bytes: float) -> Batch:
        """Add the next documents to a batch, until it reaches `max_bytes` or they run out, and return it."""
        ids, texts, fields, payloads = batch.ids, batch.texts, batch.fields, batch.payloads
        read, store, needs_id = self._fields.read_fields, self._store, self._fields.needs_id
        size, last_origin = batch.size, None
        for document in documents:
            origin = GIVEN
            if type(document) is RecordBatch:
                batch.extend(records := self._batch_of(document))
                size, last_origin = size + records.size, None
                if size >= max_bytes:
                    break
                continue
            try:
                if type(document) is dict:
                    id_, field_texts, field_ids = read(document)
                elif isinstance(document, str):
                    id_, field_texts, field_ids = None, [document], self._fields.plain_ordinals
                    document = {self._fields.plain_key: document}
                    origin = NUMBERED
                elif type(document) is Record:
                    id_, field_texts, field_ids = self._read_record(document)
                    origin = document.batch.file.real_path
                elif type(document) is Revision:
                    id_, origin, document = document
                    _, field_texts, field_ids = read(document)
                elif isinstance(document, Mapping) or (isinstance(document, tuple) and hasattr(document, "_asdict")):
                    document = document if isinstance(document, Mapping) else document._asdict()
                    id_, field_texts, field_ids = read(document)
                else:
                    raise InputError(f"a document must be a string, a mapping or a named tuple, not {show(document)}")
                if id_ is None and needs_id and origin is GIVEN:
                    self._fields.require_id(document)
                if id_ is None:
                    id_, origin = str(self.next_auto_id), NUMBERED
                    self.next_auto_id += 1
                if (id_size := len(id_)) > MAX_ID_CHARACTERS:
                    raise InputError(f"its id has {id_size:,} characters, and the limit is {MAX_ID_CHARACTERS:,}")
                document_size = 0
                for text in field_texts:
                    texts.append(content := text.encode("utf-8", "surrogatepass"))
                    document_size += len(content)
                if store:
                    payloads.append(content := serialize(document))
                    if len(content) > document_size:  # This is quicker than `max`.
                        document_size = len(content)
                if document_size > MAX_DOCUMENT_BYTES:
                    raise InputError(f"it has {document_size:,} bytes, and the limit is {MAX_DOCUMENT_BYTES:,}")
            except InputError as error:
                location = f"documents[{self.document_count + len(ids)}]"
                if type(document) is Record:
                    location = located(document.batch.file.path, document.batch.locations[document.index])
                raise InputError(f"{location}: {error}") from None
            if origin is not last_origin:
                batch.origins.append((len(ids), last_origin := origin))
            ids.append(id_)
            fields.append(field_ids)
            size += document_size + id_size + _DOCUMENT_OVERHEAD
            if size >= max_bytes:
                break
        batch.size = size
        return batch

    def _read_record(self, record: Record) -> tuple[str | None, list[str], tuple[int, ...]]:
        records, (id_, texts, field_ids) = record.batch, self._fields.read_fields(record)
        if id_ is None and self._fields.needs_id and not records.is_prose:
            self._fields.require_id(record)
        if records.file.real_path != STREAM:
            self.record_origins[records.file.real_path] = records.file
        return id_ or records.name(record.index), texts, field_ids


def _next_of_list(documents: Iterable[Any], remaining: Iterator[Any], previous: Batch) -> list[Any]:
    """Return as many of a list's next documents as should fill a batch. Any other iterable may reuse one dict."""
    if type(documents) is not list or not previous.size:
        return []
    first = len(documents) - length_hint(remaining)
    return documents[first : first + len(previous.ids) * BATCH_BYTES // previous.size]


def _blanks_for_none(cells: list[Any]) -> list[Any]:
    return cells if None not in cells else ["" if cell is None else cell for cell in cells]


def stored_batches(leaves: Iterable[SegmentReader], fields: Fields) -> Iterator[Batch]:
    """Yield batches of the live stored documents of some segments, with their ids and origins."""
    batch = Batch()
    for leaf in leaves:
        segment, (codes, origins) = leaf.segment, leaf.segment.origins
        payloads = map(bytes, chain.from_iterable(segment.stored.live_payloads(leaf.deleted)))
        for code, id_, payload in zip(codes[leaf.live_doc_ids()].data, leaf.live_ids(), payloads, strict=True):
            _, texts, field_ids = fields.read_fields(segment.stored.decode(payload))
            batch.origins.append((len(batch.ids), origins[code]))
            batch.ids.append(id_)
            batch.texts += map(encode, texts)
            batch.fields.append(field_ids)
            batch.payloads.append(payload)
            batch.size += len(payload) + _DOCUMENT_OVERHEAD
            if batch.size >= BATCH_BYTES:
                yield batch
                batch = Batch()
    if batch.ids:
        yield batch
