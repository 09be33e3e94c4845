"""Finding terms in a segment, and verifying each postings list before any other kernel reads it."""

from typing import NamedTuple

from eliteness.kernels.jit.decorators import inline, kernel
from eliteness.kernels.jit.simd import (
    LANES,
    count_ones,
    first_lanes,
    lanes_above,
    lanes_rising,
    load_64,
    prefetch,
    trailing_zeros,
)
from eliteness.kernels.jit.types import F64, I64, U16, U32, Array, Matrix, Mut, Number, int64, uint64
from eliteness.kernels.postings import layout
from eliteness.kernels.postings.doc_sets import WORDS_PER_LINE
from eliteness.kernels.postings.layout import WORD_BITS, Block, Postings
from eliteness.kernels.text.strings import HashedStrings, PackedStrings, id_of

# The columns of a term info: where its list starts or -1, its highest impact plus one, and its id in the segment or -1.
LIST_START, IMPACTS_USED, TERM_ID = range(3)
TERM_INFO_COLUMNS = 3
_DAMAGED = -1


class Dictionary(NamedTuple):
    """A segment's terms and their postings."""

    terms: HashedStrings
    list_offsets: U32
    postings: Postings
    doc_count: int
    deleted: U16
    verified: Mut[Matrix[U32]]
    """For the first terms: the live doc freq and the impacts used, each plus one, or zeros until it is verified."""


@inline
def _count_descents(words: Array, count: Number) -> Number:
    """Count those of the first words that are no greater than the one before."""
    descents = done = int64(0)
    while done + 1 < count and done + LANES < len(words):
        descents += count_ones(~lanes_rising(words, done) & first_lanes(count - 1 - done))
        done += LANES
    for at in range(done + 1, count):
        descents += words[at] <= words[at - 1]
    return descents


@inline
def _count_offsets(postings: Postings, block: Block, limit: Number, deleted: Array) -> Number:
    """Count the live documents outside a block's bitmap, if each run of offsets ascends and stays under `limit`."""
    offsets = layout.sparse_offsets(postings, block)
    live, split = len(offsets), len(offsets) - block.tfn_count
    if not live:
        return 0
    allowed = 0 < split < live and offsets[split] <= offsets[split - 1]
    words = postings.data[layout.tfn_start(postings, block) - split :]
    if _count_descents(words, live) != allowed or max(offsets[split - 1], offsets[-1]) >= limit:
        return _DAMAGED
    if len(deleted):
        for offset in offsets:
            live -= int64(layout.has_bit(deleted, offset))
    return live


@inline
def _count_bitmap(bitmap: Array, limit: Number, deleted: Array) -> Number:
    """Count the live documents, if no bit from `limit` on is set."""
    live = 0
    for at in range(limit // WORD_BITS, len(bitmap)):
        if bitmap[at] >> max(limit - at * WORD_BITS, 0):
            return _DAMAGED
    for at in range(0, len(bitmap), 4):
        live += count_ones(load_64(bitmap, at) & ~(load_64(deleted, at) if len(deleted) else uint64(0)))
    return live


@inline
def _highest_impact(postings: Postings, block: Block, highest: Number) -> Number:
    """Return the highest of a block's impacts and another. Few exceed all before them, so a vector finds those."""
    impacts, count, done = layout.tfn_postings(postings, block)[1], block.tfn_count, int64(0)
    while done < count and done + LANES <= len(impacts) and layout.has_narrow_impacts(postings):
        higher = lanes_above(impacts, done, highest) & first_lanes(count - done)
        while higher:
            highest = max(highest, int64(impacts[uint64(done + trailing_zeros(higher))]))
            higher &= higher - uint64(1)
        done += LANES
    for posting in range(done, count):
        highest = max(highest, int64(layout.impact_at(postings, impacts, posting, count)))
    return highest


@inline
def _verify(dictionary: Dictionary, start: Number, end: Number) -> tuple[Number, Number]:
    """Return a list's live doc freq and the impacts that it uses.

    The checksum finds accidents. The other checks keep a forged list from leading a kernel out of bounds.
    """
    postings, end = dictionary.postings, min(end, len(dictionary.postings.data))
    if not layout.has_sound_header(postings.data[start:end]):
        return _DAMAGED, 0
    block, live, impacts_used = layout.open_list(postings, start), 0, 0
    while block.blocks_left:
        previous, block = block.window, layout.next_block(postings, block)
        first = block.window * postings.window_size
        limit = min(postings.window_size, dictionary.doc_count - first)
        deleted = dictionary.deleted[first // WORD_BITS :]
        if block.window <= previous or limit <= 0 or block.end > end or not block.tf1_count + block.tfn_count:
            return _DAMAGED, 0
        in_offsets, in_bitmap = _count_offsets(postings, block, limit, deleted), 0
        if layout.is_bitmap(postings, block.tf1_count):
            in_bitmap = _count_bitmap(layout.tf1_postings(postings, block), limit, deleted)
        if min(in_offsets, in_bitmap) < 0:
            return _DAMAGED, 0
        live += in_offsets + in_bitmap
        if block.tfn_count:
            impacts_used = _highest_impact(postings, block, max(impacts_used - 1, 0)) + 1
    return (live if impacts_used <= postings.impact_count else _DAMAGED), impacts_used


@inline
def verify_term(dictionary: Dictionary, term: Number) -> tuple[Number, Number]:
    """Return what `_verify` does, through the cache. Threads may verify one list at once, since they agree."""
    offsets, verified = dictionary.list_offsets, dictionary.verified
    live = impacts_used = -1
    if term < len(verified):
        live, impacts_used = int64(verified[term, 0]) - 1, int64(verified[term, 1]) - 1
    if min(live, impacts_used) < 0:
        live, impacts_used = _verify(dictionary, int64(offsets[term]), int64(offsets[term + 1]))
        if live != _DAMAGED and term < len(verified):
            verified[term, 0], verified[term, 1] = live + 1, impacts_used + 1
    return live, impacts_used


@inline
def _read_ahead(dictionary: Dictionary, term: Number) -> None:
    """Start to fetch a list that is about to be verified. Its checksum goes on from there."""
    if term >= len(dictionary.verified) or (term >= 0 and not dictionary.verified[term, 0]):
        start, end = int64(dictionary.list_offsets[term]), int64(dictionary.list_offsets[term + 1])
        for at in range(start, min(end, start + layout.READ_AHEAD_WORDS), WORDS_PER_LINE):
            prefetch(dictionary.postings.data, at)


@kernel
def look_up(dictionary: Dictionary, terms: PackedStrings, infos: Mut[Matrix[I64]], doc_freqs: Mut[F64]) -> bool:
    """Write each term's info, and add its live doc freq to `doc_freqs`. Returns False if a list is damaged."""
    offsets = dictionary.list_offsets
    for index in range(len(infos)):
        infos[index, TERM_ID] = id_of(dictionary.terms, terms, index)
    # Each step is a cache miss that needs the one before, so all terms take a step together.
    for index in range(len(infos)):
        prefetch(dictionary.postings.data, offsets[infos[index, TERM_ID]])
        prefetch(dictionary.verified, 2 * min(infos[index, TERM_ID], len(dictionary.verified)))
    for index in range(len(infos)):
        for ahead in range(index + 1 if index else 0, min(index + 2, len(infos))):
            _read_ahead(dictionary, infos[ahead, TERM_ID])
        term, infos[index, LIST_START], infos[index, IMPACTS_USED] = infos[index, TERM_ID], -1, 0
        if term < 0:
            continue
        live, impacts_used = verify_term(dictionary, term)
        if live == _DAMAGED:
            return False
        if live:
            infos[index, LIST_START], infos[index, IMPACTS_USED] = offsets[term], impacts_used
            doc_freqs[index] += live
    return True
