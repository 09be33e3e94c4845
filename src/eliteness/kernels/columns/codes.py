"""A column's codes, which say which values each document has."""

from typing import NamedTuple

from eliteness.kernels.jit.decorators import inline, kernel
from eliteness.kernels.jit.types import U16, U32, Bools, Mut, Number, int64, uint64


class Codes(NamedTuple):
    """The codes of one column. They are in whichever of the first two arrays is not empty."""

    narrow: U16
    wide: U32
    offsets: U32
    """Where each document's ascending codes start. Without offsets each has one, which may be `value_count`."""
    value_count: int


class DocsByCode(NamedTuple):
    """A column inverted. The documents that have code n are `doc_ids[offsets[n] : offsets[n + 1]]`."""

    doc_ids: Mut[U32]
    offsets: Mut[U32]


@inline
def code_at(codes: Codes, position: Number) -> Number:
    return int64(codes.narrow[uint64(position)]) if len(codes.narrow) else int64(codes.wide[uint64(position)])


@inline
def positions_of(codes: Codes, doc_id: Number) -> tuple[Number, Number]:
    """Return where a document's codes start and end."""
    if len(codes.offsets):
        return int64(codes.offsets[uint64(doc_id)]), int64(codes.offsets[uint64(doc_id + 1)])
    return int64(doc_id), int64(doc_id) + 1


@kernel
def invert(codes: Codes, doc_count: int, inverted: DocsByCode) -> None:
    """Sort the documents by code. The offsets start as zeros, and are three more than the values."""
    doc_ids, offsets = inverted
    for position in range(len(doc_ids)):
        offsets[uint64(code_at(codes, position) + 2)] += 1
    for code in range(2, len(offsets)):
        offsets[code] += offsets[code - 1]
    for doc_id in range(doc_count):
        start, stop = positions_of(codes, doc_id)
        for position in range(start, stop):
            following = uint64(code_at(codes, position) + 1)
            doc_ids[offsets[following]] = doc_id
            offsets[following] += 1


@kernel
def look_up_flags(codes: Codes, by_code: Bools, by_position: Mut[Bools]) -> None:
    """NumPy would first widen every code, which takes several times as long."""
    for position in range(len(by_position)):
        by_position[position] = by_code[uint64(code_at(codes, position))]
