"""Small adds that wait to become one segment, since making a segment takes a millisecond however small it is."""

from collections.abc import Sequence
from dataclasses import dataclass

from eliteness.indexing import batcher
from eliteness.indexing.batcher import Batch
from eliteness.storage.segment import SegmentReader
from eliteness.storage.snapshot import Snapshot
from eliteness.strings import Strings

_MAX_DOCUMENTS_OF_ADD, _MAX_DOCUMENTS = 256, 2**14


@dataclass(slots=True)
class BufferedAdd:
    """One add, linked to those before it. Adding another changes none, so a rollback just returns to an earlier one."""

    previous: "BufferedAdd | None"
    batches: list[Batch]
    next_auto_id: int
    threads: int
    ids: set[str]
    """The ids of all the linked adds, and of any that were rolled back."""
    documents: int
    size: int
    """Like `documents`, this is the total of all the linked adds."""
    flushed: Snapshot | None = None
    """The snapshot that has them all, once it is made. A rollback keeps it, so that it is not made again."""

    @classmethod
    def after(cls, previous: "BufferedAdd | None", batches: list[Batch], next_id: int, threads: int) -> "BufferedAdd":
        ids, documents, size = (previous.ids, previous.documents, previous.size) if previous else (set(), 0, 0)
        for batch in batches:
            ids.update(batch.ids)
            documents, size = documents + len(batch.ids), size + batch.size
        return cls(previous, batches, next_id, threads, ids, documents, size)

    @property
    def is_full(self) -> bool:
        return self.documents >= _MAX_DOCUMENTS or self.size >= batcher.BATCH_BYTES

    def joined(self) -> Batch:
        """Return the documents of all the linked adds."""
        adds, whole = [self], Batch()
        while previous := adds[-1].previous:
            adds.append(previous)
        for add in reversed(adds):
            for batch in add.batches:
                whole.extend(batch)
        return whole


def is_small(documents: object) -> bool:
    """Return whether documents are a short list of strings and dicts, which come from no file."""
    return (
        type(documents) is list
        and 0 < len(documents) <= _MAX_DOCUMENTS_OF_ADD
        and set(map(type, documents)) <= {str, dict}
    )


def may_clash(
    ids: list[str], has_numbered: bool, buffered: BufferedAdd | None, leaves: Sequence[SegmentReader]
) -> bool:
    """Return whether the ids of a small add might clash, which only an `Upsert` can tell for sure.

    Its documents may replace any older ones, unless one of the two was numbered automatically.
    """
    if len(set(ids)) < len(ids):
        return True
    if not has_numbered or not (numbers := list(filter(str.isdigit, ids))):
        return False
    if buffered and not buffered.ids.isdisjoint(numbers):
        return True
    packed = Strings.pack(numbers)
    return any(max(leaf.segment.ids.find(packed).tolist()) >= 0 for leaf in leaves)
