"""A known id replaces its document, unless that looks like an accident."""

import numpy as np

from eliteness.arguments import show
from eliteness.documents import STREAM
from eliteness.errors import InputError, StorageError
from eliteness.kernels.compiler import Array
from eliteness.storage.builder import NewSegment
from eliteness.storage.intake import GIVEN, NUMBERED
from eliteness.storage.segment import LiveSegment, Segment

# A ranking key numbers its document in 32 bits.
MAX_DOCUMENTS = 2**32 - 1


def append(parts: list[LiveSegment], new: NewSegment, committed: int, replace: bool) -> list[LiveSegment]:
    """The segments with the new one last, each less what it replaces. The first `committed` predate this `add`."""
    if sum(part.segment.size for part in parts) + new.segment.size > MAX_DOCUMENTS:
        raise StorageError(f"an index may hold at most {MAX_DOCUMENTS:,} documents, replaced ones included")
    updated = []
    for position, part in enumerate([*parts, LiveSegment(new.segment)]):
        is_new = position == len(parts)
        replaced = new.earlier if is_new else part.find(new.segment.ids.strings)
        replacing = np.flatnonzero(replaced >= 0)
        if len(replacing):
            if not replace:
                _refuse_accidents(part.segment, replaced[replacing], new.segment, replacing, position >= committed)
            part = part.without(replaced[replacing])
        updated.append(part)
    return updated


def _refuse_accidents(old: Segment, replaced: Array, new: Segment, replacing: Array, in_one_add: bool) -> None:
    (old_codes, old_names), (new_codes, new_names) = old.origins, new.origins
    pairs = old_codes[replaced].astype(np.int64) * len(new_names) + new_codes[replacing]
    for first in np.sort(np.unique(pairs, return_index=True)[1]):
        owner, taker = old_names[old_codes[replaced[first]]], new_names[new_codes[replacing[first]]]
        if NUMBERED not in (owner, taker) and _may_replace(owner, taker, in_one_add):
            continue
        holders = f"two documents of {owner}" if owner == taker else f"{_holder(owner)} and {_holder(taker)}"
        raise InputError(
            f"the id {show(new.ids.strings.get(replacing[first]))} belongs to {holders}. "
            "To keep only the later one, pass replace=True or --replace"
        )


def _may_replace(owner: str, taker: str, in_one_add: bool) -> bool:
    """A stream has no name to own its ids by, but it is as wrong as a file to have one twice."""
    return GIVEN in (owner, taker) or (not in_one_add and (owner == taker or STREAM in (owner, taker)))


def _holder(origin: str) -> str:
    return {GIVEN: "a document that was given it", NUMBERED: "an automatically numbered document"}.get(
        origin, f"a document of {origin}"
    )
