"""Reading verified postings for their counts: as rows, as histograms, or as totals."""

from typing import NamedTuple

import numpy as np

from eliteness.kernels.jit.decorators import kernel
from eliteness.kernels.jit.types import F64, I64, U16, U32, U64, Bools, Matrix, Mut, int64, uint64
from eliteness.kernels.postings import layout
from eliteness.kernels.postings.dictionary import IMPACTS_USED, LIST_START
from eliteness.kernels.postings.layout import Postings
from eliteness.kernels.text.strings import MULTIPLIER, slot_of


class TermLists(NamedTuple):
    """The postings of some terms in one segment, less some documents."""

    postings: Postings
    infos: Matrix[I64]
    impact_tfs: U32
    excluded: U16


class Bins(NamedTuple):
    """The bin of a histogram into which each posting falls."""

    length_codes: U16
    by_length_code: U32
    """For the tf = 1 postings. If it is empty, they are not counted."""
    by_impact: U32


@kernel
def list_postings(lists: TermLists, windows: Bools, buffer: Mut[U16], rows: Mut[Matrix[I64]]) -> int:
    """Write a row of (term, doc id, tf) for each posting in the chosen windows, while they fit. Returns how many."""
    postings, written = lists.postings, 0
    for term in range(len(lists.infos)):
        block = layout.open_list(postings, lists.infos[term, LIST_START])
        while block.blocks_left:
            block = layout.next_block(postings, block)
            if not windows[block.window]:
                continue
            tf1 = buffer[: layout.decode_tf1(postings, block, buffer)]
            (tfn, impacts) = layout.tfn_postings(postings, block)
            for posting in range(-len(tf1), len(tfn)):
                doc_id = block.window * postings.window_size + (tf1[posting] if posting < 0 else tfn[posting])
                if layout.is_kept(lists.excluded, doc_id) and written < len(rows):
                    rows[written, 0], rows[written, 1], rows[written, 2] = term, doc_id, 1
                    if posting >= 0:
                        rows[written, 2] = lists.impact_tfs[layout.impact_at(postings, impacts, posting, len(tfn))]
                    written += 1
    return written


@kernel
def fill_histograms(lists: TermLists, bins: Bins, starts: I64, buffer: Mut[U16], histograms: Mut[U32]) -> None:
    """Count each term's postings in `histograms[starts[term] + bin]`."""
    postings = lists.postings
    for term in range(len(lists.infos)):
        block, histogram = layout.open_list(postings, lists.infos[term, LIST_START]), histograms[starts[term] :]
        while block.blocks_left:
            block = layout.next_block(postings, block)
            first = block.window * postings.window_size
            if len(bins.by_length_code):
                for offset in buffer[: layout.decode_tf1(postings, block, buffer)]:
                    length_code = bins.length_codes[uint64(first + offset)]
                    histogram[bins.by_length_code[length_code]] += layout.is_kept(lists.excluded, first + offset)
            offsets, impacts = layout.tfn_postings(postings, block)
            for posting in range(len(offsets)):
                impact = layout.impact_at(postings, impacts, posting, len(offsets))
                histogram[bins.by_impact[impact]] += layout.is_kept(lists.excluded, first + offsets[posting])


@kernel
def add_repeat_occurrences(lists: TermLists, cache: Mut[U64], totals: Mut[F64]) -> None:
    """Add each term's occurrences to `totals`, less the first in each document.

    An entry of `cache` has a list's start plus one above its total, so that threads read and write it whole.
    """
    postings = lists.postings
    for term in range(len(lists.infos)):
        start = lists.infos[term, LIST_START]
        if not lists.infos[term, IMPACTS_USED]:
            continue
        slot = slot_of(uint64(start) * MULTIPLIER, len(cache))
        entry = cache[slot]
        if entry >> uint64(32) != start + 1:
            block, total = layout.open_list(postings, start), int64(0)
            while block.blocks_left:
                block = layout.next_block(postings, block)
                first, (offsets, impacts) = block.window * postings.window_size, layout.tfn_postings(postings, block)
                if layout.has_narrow_impacts(postings) and not len(lists.excluded):
                    for posting in range(len(offsets)):
                        total += lists.impact_tfs[impacts[posting]] - 1
                    continue
                for posting in range(len(offsets)):
                    tf = lists.impact_tfs[layout.impact_at(postings, impacts, posting, len(offsets))]
                    total += (tf - 1) * layout.is_kept(lists.excluded, first + offsets[posting])
            entry = cache[slot] = uint64(start + 1) << uint64(32) | uint64(np.uint32(total))
        totals[term] += np.uint32(entry)
