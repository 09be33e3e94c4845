"""Most spellings start as their terms do, so each is stored as the bytes to cut from its term and a suffix to add."""

from eliteness.kernels.jit.decorators import inline_early, kernel
from eliteness.kernels.jit.simd import prefetch
from eliteness.kernels.jit.types import U8, U32, Array, Mut, Number, int64, uint64
from eliteness.kernels.text.strings import PREFETCH_DISTANCE, PackedStrings, StringBuffer, append


@inline_early
def _term_of(terms: PackedStrings, term_ids: Array, spelling: Number) -> Array:
    """Return a spelling's term, and start to fetch those of later spellings."""
    last, term = len(term_ids) - 1, term_ids[uint64(spelling)]
    prefetch(terms.offsets, term_ids[uint64(min(spelling + 2 * PREFETCH_DISTANCE, last))])
    prefetch(terms.data, terms.offsets[term_ids[uint64(min(spelling + PREFETCH_DISTANCE, last))]])
    return terms.data[terms.offsets[term] : terms.offsets[term + 1] - 1]


@kernel
def strip_terms(
    spellings: PackedStrings, terms: PackedStrings, term_ids: U32, cuts: Mut[U32], suffixes: Mut[U8]
) -> int:
    """Write each spelling's cut, and its suffix with a zero byte. Returns the size of the suffixes."""
    written = int64(0)
    for index in range(len(term_ids)):
        term, shared = _term_of(terms, term_ids, index), int64(0)
        spelling = spellings.data[spellings.offsets[index] : spellings.offsets[index + 1] - 1]
        while shared < min(len(term), len(spelling)) and term[uint64(shared)] == spelling[uint64(shared)]:
            shared += 1
        cuts[index], written = len(term) - shared, append(suffixes, written, spelling[shared:])
    return written  # type: ignore[no-any-return]


@kernel
def join_terms(terms: PackedStrings, term_ids: U32, cuts: U32, suffixes: U8, spellings: StringBuffer) -> None:
    """Write the spellings. No cut may be longer than its term, and `suffixes` must have a zero byte for each."""
    start = written = spellings.offsets[0] = int64(0)
    for index in range(len(term_ids)):
        term, end = _term_of(terms, term_ids, index), start
        while suffixes[uint64(end)]:
            end += 1
        written = append(spellings.data, written, term[: len(term) - int64(cuts[index])]) - 1
        written = spellings.offsets[index + 1] = append(spellings.data, written, suffixes[start:end])
        start = end + 1
