"""Adding a query's postings in one window to its documents' sums.

In a window, the query's term t has two lists: list 2t has its tf > 1 postings, and list 2t + 1 its tf = 1 postings.
`blocks` is the window's table of blocks, with a row for each of the query's terms.
"""

from typing import NamedTuple

import numpy as np

from eliteness.kernels.jit.decorators import inline, inline_early, kernel
from eliteness.kernels.jit.simd import LANES, add_where, load_64, prefetch, trailing_zeros
from eliteness.kernels.jit.types import F32, I64, U8, U16, U32, U64, Array, Matrix, Mut, Number, int64, uint64
from eliteness.kernels.postings import layout
from eliteness.kernels.postings.doc_sets import WORDS_PER_LINE
from eliteness.kernels.postings.layout import WORD_BITS, Block, Postings
from eliteness.kernels.postings.lookup import Lookup, find, find_by_reading

# The columns of `blocks`. The first two hold the sizes of the two lists, and are also the low bit of a list's id.
# The low half of _CURVE is the curve's start. The high half is 0, unless the curve has a value for each tf > 1 posting.
# It is then where the block's are, and any values of its tf = 1 postings come just before.
TFN, TF1, _START, _CURVE, _FIRST_CODE = range(5)
BLOCK_COLUMNS = 5
# This stands in for the position of the window's first length code, if all tf = 1 postings of a term add the same.
FLAT = -(2**40)
# And this does if a term's curve has a value for each of them.
BY_POSTING = 2**40
# A document's norm bound is its norm, rounded up to a whole number of 1/MAX_NORM_BOUND of the highest.
MAX_NORM_BOUND = 255
# What a posting's value varies with: its impact alone, its term and tf, or its term, tf and length.
SHARED_CURVE, CURVES_BY_TF, CURVES_BY_LENGTH = range(3)
_PREFETCHED_WORDS, _MAX_PREFETCHED_WORDS, _SHORT_BLOCK_WORDS = 128, 1024, 4096
_PREFETCHED_VALUES, _VALUES_PER_LINE = 256, WORDS_PER_LINE // 2


class PostingsScorer(NamedTuple):
    """A segment's postings, with the tables that give each posting's value as a multiple of its term's weight."""

    postings: Postings
    curve_kind: int
    curves: F32
    impact_bins: U32
    """Where each impact falls in a term's own curve."""
    length_codes: U16
    impact_norm_bounds: U8


class Candidates(NamedTuple):
    """Documents of one window that may still reach the threshold."""

    offsets: Mut[U16]
    sums: Mut[F32]
    norm_bounds: Mut[U8]


@inline
def set_candidate(candidates: Candidates, index: Number, offset: Number, total: Number, norm_bound: Number) -> None:
    index = uint64(index)
    candidates.offsets[index], candidates.sums[index], candidates.norm_bounds[index] = offset, total, norm_bound


@inline
def store_block(row: Array, block: Block, curve_start: Number, values_start: Number, first_code: Number) -> None:
    row[_START], row[TF1], row[TFN] = block.start, block.tf1_count, block.tfn_count
    row[_CURVE], row[_FIRST_CODE] = values_start << 32 | curve_start, first_code


@inline
def term_of(list_id: Number) -> Number:
    return uint64(list_id) >> uint64(1)


@inline
def is_tf1(list_id: Number) -> Number:
    return uint64(list_id) & uint64(1) == TF1


@inline
def is_flat(blocks: Array, list_id: Number) -> Number:
    """Return whether every posting of a list adds just the list's weight."""
    return is_tf1(list_id) and blocks[term_of(list_id), _FIRST_CODE] < 0


@inline
def list_size(blocks: Array, list_id: Number) -> Number:
    return blocks[term_of(list_id), uint64(list_id) & uint64(1)]


@inline
def is_dense(postings: Postings, blocks: Array, list_id: Number) -> Number:
    """Return whether a list is a bitmap, which is added by vector operations and probed in constant time."""
    return is_tf1(list_id) and layout.is_bitmap(postings, list_size(blocks, list_id))


@inline
def _block_of(blocks: Array, term: Number) -> Block:
    return layout.block_at(blocks[term, _START], blocks[term, TF1], blocks[term, TFN])


@inline
def _open(postings: Postings, blocks: Array, list_id: Number) -> tuple[Array, Array]:
    """Return a list's offsets or bitmap, and its block's impacts."""
    block = _block_of(blocks, term_of(list_id))
    offsets, impacts = layout.tfn_postings(postings, block)
    return layout.tf1_postings(postings, block) if is_tf1(list_id) else offsets, impacts


@inline
def _open_curve(scorer: PostingsScorer, blocks: Array, list_id: Number) -> tuple[Array, Array]:
    """Return the curve of a list's term, and the length codes of its window."""
    row = blocks[term_of(list_id)]
    return scorer.curves[uint64(np.uint32(row[_CURVE])) :], scorer.length_codes[uint64(max(row[_FIRST_CODE], 0)) :]


@inline
def _is_by_posting(blocks: Array, list_id: Number) -> Number:
    row = blocks[term_of(list_id)]
    return row[_CURVE] >> 32 != 0 and (not is_tf1(list_id) or row[_FIRST_CODE] >= BY_POSTING)


@inline_early
def _posting_values(scorer: PostingsScorer, blocks: Array, list_id: Number) -> Array:
    row = blocks[term_of(list_id)]
    return scorer.curves[uint64((row[_CURVE] >> 32) - row[TF1] * is_tf1(list_id)) :]


@inline
def _tfn_value(scorer: PostingsScorer, curve: Array, impacts: Array, posting: Number, size: Number) -> Number:
    impact = layout.impact_at(scorer.postings, impacts, uint64(posting), uint64(size))
    return curve[impact if scorer.curve_kind == SHARED_CURVE else uint64(scorer.impact_bins[impact])]


@inline
def _has_plain_impacts(scorer: PostingsScorer) -> Number:
    """Return whether `_tfn_value` is just `curve[impacts[posting]]`. LLVM would leave its tests inside a loop."""
    return scorer.curve_kind == SHARED_CURVE and layout.has_narrow_impacts(scorer.postings)


@inline
def prefetch_blocks(postings: Postings, blocks: Array, term_count: Number, will_be_read: Number) -> None:
    """Fetch the start of each list of the next window, or short blocks whole if they `will_be_read` through."""
    for term in range(term_count):
        block = _block_of(blocks, term)
        if not block.tf1_count + block.tfn_count:
            continue
        middle = layout.tfn_start(postings, block)
        end = middle + 2 * block.tfn_count
        if will_be_read and end - block.start <= _SHORT_BLOCK_WORDS:
            for at in range(block.start, end + WORDS_PER_LINE, WORDS_PER_LINE):
                prefetch(postings.data, at)
            continue
        for at in range(0, _PREFETCHED_WORDS, WORDS_PER_LINE):
            prefetch(postings.data, block.start + min(at, block.tf1_count))
            prefetch(postings.data, middle + min(at, block.tfn_count))
            prefetch(postings.data, middle + block.tfn_count + min(at, block.tfn_count))


@inline
def prefetch_values(scorer: PostingsScorer, blocks: Array, term_count: Number) -> None:
    """Fetch the first of the next window's values, from the curves that are by posting."""
    for term in range(term_count):
        row = blocks[term]
        if row[TF1] + row[TFN] and row[_CURVE] >> 32:
            before = row[TF1] * (row[_FIRST_CODE] >= BY_POSTING)
            for at in range(-before, min(row[TFN], _PREFETCHED_VALUES - before), _VALUES_PER_LINE):
                prefetch(scorer.curves, (row[_CURVE] >> 32) + at)


@inline
def prefetch_rest(postings: Postings, blocks: Array, list_id: Number) -> None:
    """Prefetch more of a list, once it is known that all of it will be read."""
    offsets, impacts = _open(postings, blocks, list_id)
    for at in range(_PREFETCHED_WORDS, min(len(offsets), _MAX_PREFETCHED_WORDS), WORDS_PER_LINE):
        prefetch(offsets, at)
        prefetch(offsets if is_tf1(list_id) else impacts, at)


@inline
def add_to_all(scorer: PostingsScorer, blocks: Array, list_id: Number, weight: Number, sums: Array) -> None:
    """Add a list to the sum of every document in it."""
    offsets, impacts = _open(scorer.postings, blocks, list_id)
    curve, length_codes = _open_curve(scorer, blocks, list_id)
    if _is_by_posting(blocks, list_id):
        values = _posting_values(scorer, blocks, list_id)
        for posting in range(len(offsets)):
            sums[offsets[posting]] += weight * values[posting]
    elif not is_tf1(list_id) and _has_plain_impacts(scorer):
        for posting in range(len(offsets)):
            sums[offsets[posting]] += weight * curve[impacts[posting]]
    elif not is_tf1(list_id):
        for posting in range(len(offsets)):
            sums[offsets[posting]] += weight * _tfn_value(scorer, curve, impacts, posting, len(offsets))
    elif is_flat(blocks, list_id):
        _add_flat(offsets, is_dense(scorer.postings, blocks, list_id), weight, sums)
    else:
        _add_by_length(offsets, is_dense(scorer.postings, blocks, list_id), curve, length_codes, weight, sums)


@inline
def _add_flat(offsets: Array, as_bitmap: Number, weight: Number, sums: Array) -> None:
    if not as_bitmap:
        for posting in range(len(offsets)):
            sums[offsets[posting]] += weight
        return
    for at in range(0, len(offsets), 4):
        bits = load_64(offsets, at)
        add_where(sums, at * WORD_BITS, bits, weight)
        add_where(sums, at * WORD_BITS + LANES, bits >> uint64(LANES), weight)


@kernel
def _add_by_length(
    offsets: U16, as_bitmap: bool, curve: F32, length_codes: U16, weight: np.float32, sums: Mut[F32]
) -> None:
    if not as_bitmap:
        for posting in range(len(offsets)):
            sums[offsets[posting]] += weight * curve[length_codes[offsets[posting]]]
        return
    for at in range(0, len(offsets), 4):
        bits = load_64(offsets, at)
        while bits:
            offset = uint64(at * WORD_BITS + trailing_zeros(bits))
            sums[offset] += weight * curve[length_codes[offset]]
            bits &= bits - uint64(1)


@kernel
def mark_matches(postings: Postings, blocks: Matrix[I64], lists: U64, norm_bounds: U8, marks: Mut[U8]) -> None:
    """Give `marks` the norm bounds of the documents that are in any list, and zero for the others."""
    for offset in range(len(norm_bounds)):
        marks[offset] = 0
    for list_id in lists:
        if not list_size(blocks, list_id):
            continue
        stored = _open(postings, blocks, list_id)[0]
        if not is_dense(postings, blocks, list_id):
            for posting in range(len(stored)):
                marks[stored[posting]] = norm_bounds[stored[posting]]
            continue
        for at in range(0, len(stored), 4):
            bits = load_64(stored, at)
            while bits:
                offset = uint64(at * WORD_BITS + trailing_zeros(bits))
                marks[offset] = norm_bounds[offset]
                bits &= bits - uint64(1)


@inline
def add_as_candidates(
    scorer: PostingsScorer, blocks: Array, list_id: Number, weight: Number,
    candidates: Candidates, count: Number, lookup: Lookup,
) -> Number:  # fmt: skip
    """Add a sparse list to the candidates that it has, and append its other documents. Returns the new count."""
    offsets, impacts = _open(scorer.postings, blocks, list_id)
    found = find_by_reading(lookup, candidates.offsets[: uint64(count)], offsets) if count else int64(0)
    size, (_, sums, norm_bounds) = len(offsets), candidates
    if not is_tf1(list_id) and _has_plain_impacts(scorer) and len(scorer.impact_norm_bounds):
        for posting in range(size):
            impact = impacts[posting]
            gain, norm_bound = weight * scorer.curves[impact], scorer.impact_norm_bounds[impact]
            set_candidate(candidates, count + posting, offsets[posting], gain, norm_bound)
    elif is_flat(blocks, list_id):
        for posting in range(size):
            set_candidate(candidates, count + posting, offsets[posting], weight, MAX_NORM_BOUND)
    elif _is_by_posting(blocks, list_id):
        values = _posting_values(scorer, blocks, list_id)
        for posting in range(size):
            set_candidate(candidates, count + posting, offsets[posting], weight * values[posting], MAX_NORM_BOUND)
    elif is_tf1(list_id):
        curve, length_codes = _open_curve(scorer, blocks, list_id)
        for posting in range(size):  # These reads miss the cache, and the shorter the loop, the more of them overlap.
            sums[uint64(count + posting)] = curve[length_codes[offsets[posting]]]
        for posting in range(size):
            gain = weight * sums[uint64(count + posting)]
            set_candidate(candidates, count + posting, offsets[posting], gain, MAX_NORM_BOUND)
    else:
        curve = _open_curve(scorer, blocks, list_id)[0]
        for posting in range(size):
            gain = weight * _tfn_value(scorer, curve, impacts, posting, size)
            set_candidate(candidates, count + posting, offsets[posting], gain, MAX_NORM_BOUND)
    for match in range(found - 1, -1, -1):  # The last of the new candidates takes the place of each that is not new.
        size, old = size - 1, lookup.found_candidates[uint64(match)]
        new, last = uint64(count + lookup.found_postings[uint64(match)]), uint64(count + size)
        sums[old], norm_bounds[old] = sums[old] + sums[new], min(norm_bounds[old], norm_bounds[new])
        set_candidate(candidates, new, candidates.offsets[last], sums[last], norm_bounds[last])
    return count + size


@inline
def _add_gain(sums: Array, candidate: Number, gain: Number, by_magnitude: Number) -> None:
    sums[candidate] += abs(gain) if by_magnitude else gain


@inline
def add_to_candidates(
    scorer: PostingsScorer, blocks: Array, list_id: Number, weight: Number,
    candidates: Array, sums: Array, lookup: Lookup, by_magnitude: Number,
) -> None:  # fmt: skip
    """Add a list's values, or their magnitudes, to some documents' sums. It may leave those marked in `lookup`."""
    stored, impacts = _open(scorer.postings, blocks, list_id)
    found = find(lookup, candidates, stored, is_dense(scorer.postings, blocks, list_id))
    matches, postings = lookup.found_candidates, lookup.found_postings
    if is_flat(blocks, list_id):
        for match in range(found):
            _add_gain(sums, matches[match], weight, by_magnitude)
    elif _is_by_posting(blocks, list_id):
        values = _posting_values(scorer, blocks, list_id)
        for match in range(found):
            _add_gain(sums, matches[match], weight * values[postings[match]], by_magnitude)
    elif is_tf1(list_id):
        curve, length_codes = _open_curve(scorer, blocks, list_id)
        for match in range(found):
            _add_gain(sums, matches[match], weight * curve[length_codes[candidates[matches[match]]]], by_magnitude)
    else:
        curve = _open_curve(scorer, blocks, list_id)[0]
        for match in range(found):
            value = _tfn_value(scorer, curve, impacts, postings[match], len(stored))
            _add_gain(sums, matches[match], weight * value, by_magnitude)


@inline
def find_tfs(
    postings: Postings, impact_tfs: Array, blocks: Array, list_id: Number,
    candidates: Array, tfs: Array, lookup: Lookup,
) -> Number:  # fmt: skip
    """Do what `find` does for a list, and write each match's tf."""
    stored, impacts = _open(postings, blocks, list_id)
    found = find(lookup, candidates, stored, is_dense(postings, blocks, list_id))
    for match in range(found):
        tfs[match] = 1.0
    for match in range(0 if is_tf1(list_id) else found):
        tfs[match] = impact_tfs[layout.impact_at(postings, impacts, lookup.found_postings[match], len(stored))]
    return found
