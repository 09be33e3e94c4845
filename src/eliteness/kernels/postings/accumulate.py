"""Adding a query's postings in one window to its documents' sums.

In a window, the query's term t has two lists: list 2t has its tf > 1 postings, and list 2t + 1 its tf = 1 postings.
`blocks` is the window's table of blocks, with a row for each of the query's terms.
"""

from typing import NamedTuple

import numpy as np

from eliteness.kernels.jit.decorators import inline, kernel
from eliteness.kernels.jit.simd import LANES, add_where, load_64, prefetch, trailing_zeros
from eliteness.kernels.jit.types import F32, I64, U8, U16, U32, U64, Array, Matrix, Mut, Number, float32, uint64
from eliteness.kernels.postings import layout
from eliteness.kernels.postings.doc_sets import WORDS_PER_LINE, search
from eliteness.kernels.postings.layout import WORD_BITS, Block, Postings

# The columns of `blocks`. The first two hold the sizes of the two lists, and are also the low bit of a list's id.
TFN, TF1, _START, _CURVE_START, _FIRST_CODE = range(5)
BLOCK_COLUMNS = 5
# This stands in for the position of the window's first length code, if all tf = 1 postings of a term add the same.
FLAT = -(2**40)
# What a posting's value varies with: its impact alone, its term and tf, or its term, tf and length.
SHARED_CURVE, CURVES_BY_TF, CURVES_BY_LENGTH = range(3)
# A list is searched for each candidate if it is this many times longer than they are, and otherwise scattered.
_SEARCH_COST = 40
_PREFETCHED_WORDS, _MAX_PREFETCHED_WORDS = 128, 1024


class PostingsScorer(NamedTuple):
    """A segment's postings, with the tables that give each posting's value as a multiple of its term's weight."""

    postings: Postings
    curve_kind: int
    curves: F32
    impact_bins: U32
    """Where each impact falls in a term's own curve."""
    length_codes: U16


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
def store_block(row: Array, block: Block, curve_start: Number, first_code: Number) -> None:
    row[_START], row[TF1], row[TFN] = block.start, block.tf1_count, block.tfn_count
    row[_CURVE_START], row[_FIRST_CODE] = curve_start, first_code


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
    return scorer.curves[uint64(row[_CURVE_START]) :], scorer.length_codes[uint64(max(row[_FIRST_CODE], 0)) :]


@inline
def _tfn_value(scorer: PostingsScorer, curve: Array, impacts: Array, posting: Number, size: Number) -> Number:
    impact = layout.impact_at(scorer.postings, impacts, uint64(posting), uint64(size))
    return curve[impact if scorer.curve_kind == SHARED_CURVE else uint64(scorer.impact_bins[impact])]


@inline
def _has_plain_impacts(scorer: PostingsScorer) -> Number:
    """Return whether `_tfn_value` is just `curve[impacts[posting]]`. LLVM would leave its tests inside a loop."""
    return scorer.curve_kind == SHARED_CURVE and layout.has_narrow_impacts(scorer.postings)


@inline
def prefetch_blocks(postings: Postings, blocks: Array, term_count: Number) -> None:
    """Windows are not visited in the order of the file, so the processor cannot guess what comes next."""
    for term in range(term_count):
        block = _block_of(blocks, term)
        if block.tf1_count + block.tfn_count:
            middle = layout.tfn_start(postings, block)
            for at in range(0, _PREFETCHED_WORDS, WORDS_PER_LINE):
                prefetch(postings.data, block.start + min(at, block.tf1_count))
                prefetch(postings.data, middle + min(at, block.tfn_count))
                prefetch(postings.data, middle + block.tfn_count + min(at, block.tfn_count))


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
    if not is_tf1(list_id) and _has_plain_impacts(scorer):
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
def mark_matches(
    postings: Postings, blocks: Matrix[I64], lists: U64, norm_bounds: U8, sums: Mut[F32], marks: Mut[U8]
) -> None:
    """Give `marks` the norm bounds of the documents that are in any list, and zero for the others."""
    for list_id in lists:
        if list_size(blocks, list_id):
            _add_flat(_open(postings, blocks, list_id)[0], is_dense(postings, blocks, list_id), float32(1), sums)
    for offset in range(len(norm_bounds)):
        marks[offset] = norm_bounds[offset] if sums[offset] else 0
        sums[offset] = 0


@inline
def _drain(
    offset: Number, gain: Number, sums: Array, norm_bounds: Array, candidates: Candidates, index: Number
) -> None:
    set_candidate(candidates, index, offset, sums[offset] + gain, norm_bounds[offset])
    # The sum is cleared at once. The document's other lists then offer it with no sum, which fails the test.
    sums[offset] = 0


@inline
def drain_list(
    scorer: PostingsScorer, blocks: Array, list_id: Number, weight: Number, is_added: Number,
    sums: Array, norm_bounds: Array, candidates: Candidates, count: Number,
) -> Number:  # fmt: skip
    """Move the sums of a sparse list's documents to the candidates, and return the new count of those.

    Unless the list `is_added` to the sums already, it is added on the way.
    """
    offsets, impacts = _open(scorer.postings, blocks, list_id)
    weight = float32(0 if is_added else weight)
    if not is_added and not is_tf1(list_id) and _has_plain_impacts(scorer):
        for posting in range(len(offsets)):
            gain = weight * scorer.curves[impacts[posting]]
            _drain(offsets[posting], gain, sums, norm_bounds, candidates, count + posting)
    elif not is_added and not is_flat(blocks, list_id):
        curve, length_codes = _open_curve(scorer, blocks, list_id)
        for posting in range(len(offsets)):
            if is_tf1(list_id):
                value = curve[length_codes[offsets[posting]]]
            else:
                value = _tfn_value(scorer, curve, impacts, posting, len(offsets))
            _drain(offsets[posting], weight * value, sums, norm_bounds, candidates, count + posting)
    else:
        for posting in range(len(offsets)):
            _drain(offsets[posting], weight, sums, norm_bounds, candidates, count + posting)
    return count + len(offsets)


@inline
def _prepare_probes(offsets: Array, probe_count: Number, positions: Array) -> Number:
    """Return whether to search a list for each probe. If not, note each posting's position by its offset."""
    by_search = probe_count * _SEARCH_COST < len(offsets)
    if not by_search:
        # Stale positions need no clearing: the caller checks each against the list.
        for posting in range(len(offsets)):
            positions[offsets[posting]] = posting
    return by_search


@inline
def _probe(offsets: Array, offset: Number, by_search: Number, positions: Array) -> Number:
    """Return the position of an offset in a list, if it is there."""
    return search(offsets, offset) if by_search else min(uint64(positions[offset]), uint64(len(offsets) - 1))


@inline
def add_to_candidates(
    scorer: PostingsScorer, blocks: Array, list_id: Number, weight: Number,
    candidates: Array, sums: Array, positions: Array, by_magnitude: Number,
) -> None:  # fmt: skip
    """Add a list's values, or their magnitudes, to some documents' sums. One that it lacks gets an exact zero."""
    offsets, impacts = _open(scorer.postings, blocks, list_id)
    curve, length_codes = _open_curve(scorer, blocks, list_id)
    by_length = not is_flat(blocks, list_id)
    if is_dense(scorer.postings, blocks, list_id):
        for candidate in range(len(candidates)):
            gain = weight * float32(np.int32(layout.has_bit(offsets, candidates[candidate])))
            if by_length:
                gain *= curve[length_codes[candidates[candidate]]]
            sums[candidate] += abs(gain) if by_magnitude else gain
        return
    by_search = _prepare_probes(offsets, len(candidates), positions)
    for candidate in range(len(candidates)):
        offset = candidates[candidate]
        posting = _probe(offsets, offset, by_search, positions)
        gain = weight * float32(offsets[posting] == offset)
        if not is_tf1(list_id):
            gain *= _tfn_value(scorer, curve, impacts, posting, len(offsets))
        elif by_length:
            gain *= curve[length_codes[offset]]
        sums[candidate] += abs(gain) if by_magnitude else gain


@inline
def add_tfs(
    postings: Postings, impact_tfs: Array, blocks: Array, list_id: Number,
    candidates: Array, tfs: Array, positions: Array,
) -> None:  # fmt: skip
    """Add each candidate's tf in a list to `tfs`."""
    offsets, impacts = _open(postings, blocks, list_id)
    if is_dense(postings, blocks, list_id):
        for candidate in range(len(candidates)):
            tfs[candidate] += np.int32(layout.has_bit(offsets, candidates[candidate]))
        return
    by_search = _prepare_probes(offsets, len(candidates), positions)
    for candidate in range(len(candidates) if len(offsets) else 0):
        posting = _probe(offsets, candidates[candidate], by_search, positions)
        tf: Number = np.uint32(offsets[posting] == candidates[candidate])
        if not is_tf1(list_id):
            tf *= impact_tfs[layout.impact_at(postings, impacts, posting, len(offsets))]
        tfs[candidate] += np.int32(tf)
