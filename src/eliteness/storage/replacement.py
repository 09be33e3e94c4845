"""A known id replaces its document, unless that looks like an accident."""

import numpy as np

from eliteness.arguments import show
from eliteness.documents import STREAM
from eliteness.errors import InputError, StorageError
from eliteness.kernels.compiler import Array
from eliteness.storage.intake import GIVEN, NUMBERED
from eliteness.storage.segment import LiveSegment, Segment
from eliteness.strings import StringTable

# A ranking key numbers its document in 32 bits.
MAX_DOCUMENTS = 2**32 - 1


def append(
    parts: list[LiveSegment],
    new: LiveSegment,
    earlier: Array,
    committed: int,
    replace: bool,
    suspects: Array | None = None,
) -> list[LiveSegment]:
    """The segments with the new one last, each less what it replaces. The first `committed` predate this `add`.

    If only some of its documents can have an id that another has, they are the `suspects`.
    """
    if sum(part.segment.size for part in parts) + new.segment.size > MAX_DOCUMENTS:
        raise StorageError(f"an index may hold at most {MAX_DOCUMENTS:,} documents, replaced ones included")
    updated, ids = [], new.segment.id_strings if suspects is None else new.segment.id_strings.select(suspects)
    for position, part in enumerate([*parts, new]):
        replaced = earlier if part is new else part.find(ids)
        if len(found := np.flatnonzero(replaced >= 0)):
            replaced, replacing = replaced[found], found if suspects is None or part is new else suspects[found]
            if not replace:
                _refuse_accidents(part.segment, replaced, new.segment, replacing, position >= committed)
            part = part.without(replaced)
        updated.append(part)
    return updated


def append_all(parts: list[LiveSegment], new: list[LiveSegment], replace: bool) -> list[LiveSegment]:
    """Sorted hashes show which few ids may be repeats, so that the work is not that of all pairs of segments."""
    hashes, committed = np.concatenate([part.segment.id_strings.hashes() for part in (*parts, *new)]), len(parts)
    hashes.sort()
    repeated = np.unique(hashes[1:][hashes[1:] == hashes[:-1]])
    del hashes
    for part in new:
        ids = part.segment.id_strings
        suspects = np.flatnonzero(np.isin(ids.hashes(), repeated) if len(repeated) else ()).astype(np.uint32)
        earlier = StringTable.build(ids)[1] if len(suspects) else np.zeros(0, np.int32)
        parts = append(parts, part, earlier, committed, replace, suspects)
    return parts


def _refuse_accidents(old: Segment, replaced: Array, new: Segment, replacing: Array, in_one_add: bool) -> None:
    (old_codes, old_names), (new_codes, new_names) = old.origins, new.origins
    pairs = old_codes[replaced].astype(np.int64) * len(new_names) + new_codes[replacing]
    for first in np.sort(np.unique(pairs, return_index=True)[1]):
        owner, taker = old_names[old_codes[replaced[first]]], new_names[new_codes[replacing[first]]]
        if NUMBERED not in (owner, taker) and _may_replace(owner, taker, in_one_add):
            continue
        holders = f"two documents of {owner}" if owner == taker else f"{_holder(owner)} and {_holder(taker)}"
        raise InputError(
            f"the id {show(new.id_strings.get(replacing[first]))} belongs to {holders}. "
            "To keep only the later one, pass replace=True or --replace"
        )


def _may_replace(owner: str, taker: str, in_one_add: bool) -> bool:
    """A stream has no name to own its ids by, but it is as wrong as a file to have one twice."""
    return GIVEN in (owner, taker) or (not in_one_add and (owner == taker or STREAM in (owner, taker)))


def _holder(origin: str) -> str:
    return {GIVEN: "a document that was given it", NUMBERED: "an automatically numbered document"}.get(
        origin, f"a document of {origin}"
    )
