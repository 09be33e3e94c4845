"""Taking in documents one at a time, so that nothing depends on what their giver does with them next."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import chain, repeat
from operator import itemgetter
from typing import Any

from eliteness._util.arguments import show
from eliteness.documents import (
    MAX_DOCUMENT_BYTES,
    MAX_ID_CHARACTERS,
    STREAM,
    Columns,
    Fields,
    Record,
    Records,
    SourceFile,
    located,
)
from eliteness.errors import InputError
from eliteness.storage.segment import SegmentReader
from eliteness.storage.stored import serialize, serialize_plain
from eliteness.strings import encode

# Where an id came from. Any other origin is the path of a file.
GIVEN, NUMBERED = "given", "numbered"

BATCH_BYTES = 2**22
# Counted for each document beside its text, so that empty ones fill a batch too.
_DOCUMENT_OVERHEAD = 32


@dataclass
class Batch:
    ids: list[str] = field(default_factory=list)
    texts: list[bytes] = field(default_factory=list)
    fields: list[tuple[int, ...]] = field(default_factory=list)
    """For each document, the field of each of its texts."""
    payloads: list[bytes] = field(default_factory=list)
    origins: list[tuple[int, str]] = field(default_factory=list)
    """(first document, origin), wherever the origin changes."""
    size: int = 0

    @property
    def last_origin(self) -> str | None:
        return self.origins[-1][1] if self.origins else None

    def extend(self, other: "Batch") -> None:
        self.origins += [(len(self.ids) + first, origin) for first, origin in other.origins]
        self.ids += other.ids
        self.texts += other.texts
        self.fields += other.fields
        self.payloads += other.payloads
        self.size += other.size


class Batcher:
    def __init__(
        self,
        fields: Fields,
        store: bool,
        next_number: int,
        on_progress: Callable[[int], object] = lambda _: None,
        on_failure: Callable[[SourceFile, InputError], object] | None = None,
    ) -> None:
        """With `on_failure`, a file that has a bad record is reported, and the other files are still taken."""
        self._fields, self._store, self._on_progress, self._on_failure = fields, store, on_progress, on_failure
        self.next_number = next_number
        self.taken = 0
        self.record_origins: dict[str, SourceFile] = {}
        """The files that records came from one by one."""

    def batches(self, documents: Iterable[Any]) -> Iterator[Batch]:
        """Of documents, or of `Records`, which are taken in bulk."""
        remaining = iter(documents)
        while (batch := self._fill(Batch(), remaining, BATCH_BYTES)).ids:
            self.taken += len(batch.ids)
            yield batch
            self._on_progress(len(batch.ids))

    def _take_run(self, batch: Batch, run: Records) -> None:
        with suppress(ValueError, TypeError, OverflowError, RecursionError):
            if self._take_alike(batch, run):
                return
        try:  # One by one, the fault is named or coped with.
            batch.extend(self._fill(Batch(), run.each(), math.inf))
        except InputError as error:
            if not self._on_failure:
                raise
            self._on_failure(run.file, error)

    def _take_alike(self, batch: Batch, run: Records) -> bool:
        """The usual case, by column: the same keys, with strings as texts, and strings or integers as ids."""
        documents = run.documents
        layouts = {tuple(documents.by_key)} if isinstance(documents, Columns) else set(map(tuple, documents))
        id_keys, text_keys, numbers = self._fields.lay_out(layouts.pop())
        if layouts or not (id_keys or (run.name(0) and (run.is_prose or not self._fields.needs_id))):
            return False

        def column(key: str) -> list[Any]:
            return documents.by_key[key] if isinstance(documents, Columns) else list(map(itemgetter(key), documents))

        ids: list[Any] = column(id_keys[0]) if id_keys else list(map(run.name, range(len(documents))))
        kinds = set(map(type, ids))
        if not kinds <= {str, int} or "" in ids:
            return False
        ids = list(map(str, ids)) if int in kinds else ids
        cells = [
            own if None not in own else ["" if cell is None else cell for cell in own] for own in map(column, text_keys)
        ]
        texts = list(map(str.encode, chain.from_iterable(zip(*cells, strict=True)) if len(cells) > 1 else cells[0]))
        payloads = serialize_plain(documents) if self._store else []
        size = max(sum(map(len, texts)), sum(map(len, payloads)))
        if size > MAX_DOCUMENT_BYTES or max(map(len, ids)) > MAX_ID_CHARACTERS:
            return False
        batch.origins.append((len(batch.ids), run.file.real_path))
        batch.ids += ids
        batch.texts += texts
        batch.fields += repeat(numbers, len(ids))
        batch.payloads += payloads
        batch.size += size + sum(map(len, ids)) + _DOCUMENT_OVERHEAD * len(ids)
        return True

    def _fill(self, batch: Batch, documents: Iterator[Any], most: float) -> Batch:
        ids, texts, fields, payloads = batch.ids, batch.texts, batch.fields, batch.payloads
        read, store, needs_id = self._fields.read_apart, self._store, self._fields.needs_id
        size, last_origin = batch.size, batch.last_origin
        for document in documents:
            origin = GIVEN
            if type(document) is Records:
                batch.size = size
                self._take_run(batch, document)
                size, last_origin = batch.size, batch.last_origin
                if size >= most:
                    break
                continue
            try:
                if type(document) is dict:
                    id_, own_texts, numbers = read(document)
                elif isinstance(document, str):
                    id_, own_texts, numbers = None, [document], self._fields.plain_numbers
                    document = {self._fields.plain_key: document}
                    origin = NUMBERED
                elif type(document) is Record:
                    id_, own_texts, numbers = self._read_record(document)
                    origin = document.run.file.real_path
                elif isinstance(document, Mapping) or (isinstance(document, tuple) and hasattr(document, "_asdict")):
                    document = document if isinstance(document, Mapping) else document._asdict()
                    id_, own_texts, numbers = read(document)
                else:
                    raise InputError(f"a document must be a string, a mapping or a named tuple, not {show(document)}")
                if id_ is None and needs_id and origin is GIVEN:
                    self._fields.require_id(document)
                if id_ is None:
                    id_, origin = str(self.next_number), NUMBERED
                    self.next_number += 1
                if (id_size := len(id_)) > MAX_ID_CHARACTERS:
                    raise InputError(f"its id has {id_size:,} characters, and the limit is {MAX_ID_CHARACTERS:,}")
                document_size = 0
                for text in own_texts:
                    texts.append(content := text.encode("utf-8", "surrogatepass"))
                    document_size += len(content)
                if store:
                    payloads.append(content := serialize(document))
                    document_size = max(document_size, len(content))
                if document_size > MAX_DOCUMENT_BYTES:
                    raise InputError(f"it has {document_size:,} bytes, and the limit is {MAX_DOCUMENT_BYTES:,}")
            except InputError as error:
                place = f"documents[{self.taken + len(ids)}]"
                if type(document) is Record:
                    place = located(document.run.file.path, document.run.places[document.at])
                raise InputError(f"{place}: {error}") from None
            if origin is not last_origin:
                batch.origins.append((len(ids), last_origin := origin))
            ids.append(id_)
            fields.append(numbers)
            size += document_size + id_size + _DOCUMENT_OVERHEAD
            if size >= most:
                break
        batch.size = size
        return batch

    def _read_record(self, record: Record) -> tuple[str | None, list[str], tuple[int, ...]]:
        run, (id_, texts, numbers) = record.run, self._fields.read_apart(record)
        if id_ is None and self._fields.needs_id and not run.is_prose:
            self._fields.require_id(record)
        if run.file.real_path != STREAM:
            self.record_origins[run.file.real_path] = run.file
        return id_ or run.name(record.at), texts, numbers


def batches_again(leaves: Iterable[SegmentReader], fields: Fields) -> Iterator[Batch]:
    """The live documents of some segments, with the ids and origins that they have."""
    batch = Batch()
    for leaf in leaves:
        segment, (codes, origins) = leaf.segment, leaf.segment.origins
        for number, payload in segment.stored.payloads(leaf.deleted):
            _, texts, numbers = fields.read_apart(segment.stored.decode(payload))
            batch.origins.append((len(batch.ids), origins[codes[number]]))
            batch.ids.append(segment.id_strings.get(number))
            batch.texts += map(encode, texts)
            batch.fields.append(numbers)
            batch.payloads.append(payload)
            batch.size += len(payload) + _DOCUMENT_OVERHEAD
            if batch.size >= BATCH_BYTES:
                yield batch
                batch = Batch()
    if batch.ids:
        yield batch
