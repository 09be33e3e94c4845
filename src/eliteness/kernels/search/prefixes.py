"""Ranking by the completions of one prefix, which score as one term, from a table of saturations."""

from typing import NamedTuple

import numpy as np

from eliteness.kernels.jit.decorators import inline, kernel
from eliteness.kernels.jit.packed import unpack
from eliteness.kernels.jit.simd import prefetch
from eliteness.kernels.jit.types import F64, I64, U16, U32, U64, Address, Array, Matrix, Mut, Number, int64, uint64
from eliteness.kernels.postings.counts import TermLists
from eliteness.kernels.postings.layout import is_kept
from eliteness.kernels.postings.union import UnionBuffers, sum_window
from eliteness.kernels.search import structs
from eliteness.kernels.search.driver import search_terms
from eliteness.kernels.search.match import MatchSource
from eliteness.kernels.search.plan import MAX_WEIGHT
from eliteness.kernels.search.structs import Batch, CollectorArrays, ModelParameters, Scratch, Segments
from eliteness.kernels.search.terms import look_up_terms
from eliteness.kernels.text.strings import PackedStrings
from eliteness.kernels.topk.collector import TopKeys, prune
from eliteness.kernels.topk.keys import key_to_hit, make_key, sort
from eliteness.kernels.topk.merge import COUNT, THRESHOLD, HitLists

ROWS_PER_TF = 2
"""An occurrence of another spelling counts as one row of the tables, and one of the word as typed as this many."""


class SynonymTables(NamedTuple):
    """A segment under one model."""

    length_codes: U16
    impact_tfs: U32
    saturations: Matrix[F64]
    """By ROWS_PER_TF times the tf, and by length code."""
    max_saturations: F64
    """By row: the greatest in it and in those before it."""


class PrefixBuffers(NamedTuple):
    union: UnionBuffers
    cursors: Mut[Matrix[I64]]
    weights: Mut[F64]
    """By variant, like `cursors`."""
    tfs: Mut[F64]
    """It has an entry for each offset of a window."""
    missing_row: Mut[I64]
    one_term: Batch
    rows: Mut[Matrix[I64]]
    """Those of the collector of that batch."""


@inline
def _keep_competitive(
    tables: SynonymTables, first: Number, offsets: Array, sums: Array, ruled_out: Number, tfs: Array
) -> Number:
    """Keep a window's documents whose tfs are not ruled out, and clear the sums. Only their lengths are fetched."""
    kept = uint64(0)
    for index in range(len(offsets)):
        offset = offsets[index]
        tf, sums[offset] = sums[offset], 0
        offsets[kept], tfs[kept] = offset, tf
        kept += uint64(tf > ruled_out)
    for offset in offsets[:kept]:
        prefetch(tables.length_codes, first + offset)
    return kept


@inline
def _collect(
    source: MatchSource, tables: SynonymTables, first: Number, listed: Number, weight: Number,
    buffers: PrefixBuffers, top: TopKeys, count: Number, threshold: Number,
) -> tuple[Number, Number]:  # fmt: skip
    """Score the documents that `sum_window` has listed, and return the collector's new state."""
    (sums, _, offsets, _), bounds, ruled_out = buffers.union, tables.max_saturations, int64(0)
    while ruled_out + 1 < len(bounds) and make_key(weight * bounds[ruled_out + 1], source.doc_base + first) < threshold:
        ruled_out += 1
    for index in range(_keep_competitive(tables, first, offsets[:listed], sums, ruled_out / ROWS_PER_TF, buffers.tfs)):
        row, doc_id = uint64(ROWS_PER_TF * buffers.tfs[index]), uint64(first + offsets[index])
        if row >= len(bounds):
            buffers.missing_row[0] = max(buffers.missing_row[0], int64(row))
            continue
        score = weight * tables.saturations[row, tables.length_codes[doc_id]]
        key = top.keys[uint64(count)] = make_key(score, source.doc_base + int64(doc_id))
        count += (key >= threshold) & is_kept(source.excluded, doc_id)
        if count == 2 * top.k:
            count, threshold = prune(top, count)
    return count, threshold


@kernel
def search_completions(
    segments: Segments, model_address: Address, tables_address: Address, scratch_address: Address, thread: Address,
    variants: PackedStrings, typed: int, hits: Mut[U64],
) -> int:  # fmt: skip
    """Find the best hits of some distinct terms, weighed as the commonest. `typed` is the prefix's own term, or -1.

    Returns how many there are, or why it stopped. For NEEDS_TABLES, the buffers have the last row that is missing.
    """
    model, scratch = unpack(ModelParameters, model_address, 0), unpack(Scratch, scratch_address, 0)
    buffers, terms, size = unpack(PrefixBuffers, thread, 0), scratch.terms, len(variants.offsets) - 1
    if size * segments.size > len(terms.infos) or size > len(buffers.cursors):
        return structs.NEEDS_LARGER_BUFFERS
    infos, doc_freqs = terms.infos[: size * segments.size], terms.doc_freqs[:size]
    status = look_up_terms(
        segments.dictionaries, segments.size, variants, model.field_prefixes, terms.field_terms, infos, doc_freqs
    )
    if status != structs.DONE:
        return status
    weights, doc_freq = buffers.weights[:size], int64(0)
    for term in range(size):
        weights[term] = 1.0 if typed < 0 or term == typed else 1 / ROWS_PER_TF
        doc_freq = max(doc_freq, int64(doc_freqs[term]))
    if doc_freq >= len(model.weights_by_doc_freq) or not model.weights_by_doc_freq[doc_freq]:
        return structs.NEEDS_WEIGHTS
    if size == 1:  # One term is scored as any other is.
        rows, no_doc_ids = buffers.rows, buffers.one_term.tokens[:0]
        rows[0, COUNT] = rows[0, THRESHOLD] = 0
        _, tokens, boosts, clauses, _, _ = buffers.one_term
        collector = CollectorArrays(structs.TOP_K, len(hits), HitLists(hits, rows), no_doc_ids)
        batch = Batch(variants, tokens, boosts, clauses, True, False)
        status = search_terms(segments, model_address, scratch_address, batch, collector)
        return rows[0, COUNT] if status == structs.DONE else status
    weight = np.float64(np.float32(model.weights_by_doc_freq[doc_freq]))
    if not 0 < weight < MAX_WEIGHT:
        return structs.ILLEGAL_WEIGHTS
    top, count, threshold = TopKeys(scratch.rank.keys, scratch.rank.sort_buffer, len(hits)), int64(0), uint64(0)
    buffers.missing_row[0] = 0
    for ordinal in range(segments.size):
        source = unpack(MatchSource, segments.match_sources, ordinal)
        tables = unpack(SynonymTables, tables_address, ordinal)
        lists = TermLists(source.postings, infos[ordinal * size :], tables.impact_tfs, source.excluded)
        for first in range(0, source.doc_count, source.postings.window_size):
            listed = sum_window(lists, weights, first // source.postings.window_size, buffers.cursors, buffers.union)
            count, threshold = _collect(source, tables, first, listed, weight, buffers, top, count, threshold)
    if buffers.missing_row[0]:
        return structs.NEEDS_TABLES
    sort(top.keys[:count], top.buffer)
    for rank in range(min(count, len(hits))):
        hits[rank] = key_to_hit(top.keys[rank])
    return int(min(count, len(hits)))
