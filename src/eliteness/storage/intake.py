"""Taking in documents one at a time, so that nothing depends on what their giver does with them next."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from eliteness.arguments import show
from eliteness.documents import MAX_DOCUMENT_BYTES, MAX_ID_CHARACTERS, Fields, Record, SourceFile
from eliteness.errors import InputError
from eliteness.storage.segment import LiveSegment
from eliteness.storage.stored import serialize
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


class Intake:
    def __init__(self, fields: Fields, store: bool, next_number: int, on_progress: Callable[[int], object]) -> None:
        self._fields, self._store, self._on_progress = fields, store, on_progress
        self.next_number = next_number
        self.taken = 0
        self.files: set[SourceFile] = set()

    def batches(self, documents: Iterable[Any]) -> Iterator[Batch]:
        remaining = iter(documents)
        while (batch := self._fill(remaining)).ids:
            self.taken += len(batch.ids)
            yield batch
            self._on_progress(len(batch.ids))

    def _fill(self, documents: Iterator[Any]) -> Batch:
        batch = Batch()
        ids, texts, fields, payloads = batch.ids, batch.texts, batch.fields, batch.payloads
        read, store = self._fields.read_apart, self._store
        size, last_origin = 0, None
        for document in documents:
            origin = GIVEN
            try:
                if type(document) is dict:
                    id_, own_texts, numbers = read(document)
                elif type(document) is Record:
                    id_, own_texts, numbers = read(document)
                    id_, origin = id_ or document.name, document.file.identity
                    if origin is not last_origin:
                        self.files.add(document.file)
                elif isinstance(document, str):
                    id_, own_texts, numbers = None, [document], self._fields.plain_numbers
                    document = {self._fields.plain_key: document}
                elif isinstance(document, Mapping):
                    id_, own_texts, numbers = read(document)
                else:
                    raise InputError(f"a document must be a string or a mapping, not {show(document)}")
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
                place = document.place if type(document) is Record else f"documents[{self.taken + len(ids)}]"
                raise InputError(f"{place}: {error}") from None
            if origin is not last_origin:
                batch.origins.append((len(ids), last_origin := origin))
            ids.append(id_)
            fields.append(numbers)
            size += document_size + id_size + _DOCUMENT_OVERHEAD
            if size >= BATCH_BYTES:
                break
        batch.size = size
        return batch


def batches_again(parts: Iterable[LiveSegment], fields: Fields) -> Iterator[Batch]:
    """The live documents of some segments, with the ids and origins that they have."""
    batch = Batch()
    for part in parts:
        segment, (codes, origins) = part.segment, part.segment.origins
        for number, payload in segment.stored.payloads(part.deleted):
            _, texts, numbers = fields.read_apart(segment.stored.decode(payload))
            batch.origins.append((len(batch.ids), origins[codes[number]]))
            batch.ids.append(segment.ids.strings.get(number))
            batch.texts += map(encode, texts)
            batch.fields.append(numbers)
            batch.payloads.append(payload)
            batch.size += len(payload) + _DOCUMENT_OVERHEAD
            if batch.size >= BATCH_BYTES:
                yield batch
                batch = Batch()
    if batch.ids:
        yield batch
