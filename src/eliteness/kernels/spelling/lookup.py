"""Looking one word up in a segment's spellings and terms. Each call is brief, so its arguments are few and packed."""

from typing import NamedTuple

from eliteness.kernels.jit.decorators import kernel
from eliteness.kernels.jit.packed import unpack
from eliteness.kernels.jit.types import Address, int64
from eliteness.kernels.spelling.order import lower_bound
from eliteness.kernels.text.strings import PADDING, HashedStrings, PackedStrings, id_of_span


class Vocabulary(NamedTuple):
    spellings: PackedStrings
    terms: HashedStrings


@kernel
def find_range(vocabulary: Address, low: bytes, high: bytes) -> tuple[int, int]:
    """Return how many spellings come before each of two texts, which end in zero bytes."""
    strings, zero = unpack(Vocabulary, vocabulary, 0).spellings, int64(0)
    first = lower_bound(strings, zero, len(strings.offsets) - 1, low, zero)  # type: ignore[arg-type]
    return first, lower_bound(strings, first, len(strings.offsets) - 1, high, zero)  # type: ignore[arg-type]


@kernel
def find_term(vocabulary: Address, padded: bytes) -> int:
    """Return the id of a term that PADDING bytes follow, or -1."""
    terms = unpack(Vocabulary, vocabulary, 0).terms
    return int(id_of_span(terms, padded, 0, len(padded) - PADDING))  # type: ignore[arg-type]
