"""Ranking by some plain terms and some groups of variants. A group scores as one term, by the model's formula."""

from typing import NamedTuple

import numpy as np

from eliteness.kernels.formulas import MAX_VALUES, Formula, evaluate, result_of
from eliteness.kernels.jit.decorators import inline, kernel
from eliteness.kernels.jit.packed import unpack
from eliteness.kernels.jit.simd import prefetch
from eliteness.kernels.jit.types import F32, F64, I64, U16, U32, U64, Address, Array, Matrix, Mut, Number, int64, uint64
from eliteness.kernels.postings.counts import TermLists
from eliteness.kernels.postings.layout import is_kept
from eliteness.kernels.postings.union import UnionBuffers, sum_window
from eliteness.kernels.search import structs
from eliteness.kernels.search.driver import search_terms
from eliteness.kernels.search.match import MatchSource
from eliteness.kernels.search.plan import MAX_WEIGHT
from eliteness.kernels.search.structs import Batch, CollectorArrays, ModelParameters, Scratch, Segments
from eliteness.kernels.search.terms import find_weights, look_up_terms
from eliteness.kernels.spelling.completions import UNKNOWN, VISIBLE, list_completions
from eliteness.kernels.spelling.order import compare
from eliteness.kernels.text import query_analysis
from eliteness.kernels.text.query_analysis import END_OF_QUERY, STOP_BYTE, copy_strings
from eliteness.kernels.text.strings import PADDING, PackedStrings, StringBuffer, append
from eliteness.kernels.topk.collector import TopKeys, prune
from eliteness.kernels.topk.keys import hit_to_key, key_id, key_score, make_key
from eliteness.kernels.topk.merge import COUNT, THRESHOLD, HitLists, merge_rescored

STEPS_PER_TF = 2
"""There are tables for the low tfs that are whole numbers of halves, as those of prefixes and fuzzy words are."""
OTHER_SPELLING = 0.5
"""An occurrence of another spelling counts as this much of one of the typed word. A second edit costs as much again."""
NEEDS_EXPANSION = query_analysis.UNSUPPORTED_TEXT
"""Python must list a prefix's completions itself, and give them to `search_variants`."""
# The inputs of the formula, and its results.
_TF, _LENGTH = range(2)
_SATURATION, _IS_LEGAL = range(2)
_NO_MORE_DOCUMENTS = 2**62


class SynonymTables(NamedTuple):
    """A segment under one model."""

    length_codes: U16
    lengths: U32
    impact_tfs: U32
    formula: Formula
    saturations: Matrix[F64]
    """By STEPS_PER_TF times a low tf, and by length code."""
    max_saturations: F64
    """By row of those: the greatest in it and in the rows before it."""


class VariantBuffers(NamedTuple):
    scratch: Address
    union: UnionBuffers
    terms: StringBuffer
    cursors: Mut[Matrix[I64]]
    registers: Mut[Matrix[F64]]
    pending: Mut[I64]
    """The documents that are about to be scored."""
    values: Mut[F64]
    """Their tfs, and then their saturations."""
    evaluated: Mut[I64]
    """The indexes of those whose tfs are in the registers."""
    starts: Mut[I64]
    """For a prefix, this and the next are what `search_variants` is otherwise given."""
    weights: Mut[F64]
    completion_scratch: Mut[U32]
    doc_ids: Mut[Matrix[I64]]
    """The ascending documents of the groups so far. Each group reads one of the two rows and writes the other."""
    gains: Mut[Matrix[F64]]
    """What the groups add to the scores of those."""
    plain_hits: Mut[U64]
    """What the plain terms add."""
    best_scores: Mut[F32]
    best_offsets: Mut[I64]
    merge_buffers: Mut[Matrix[U64]]
    tokens: Mut[I64]
    rows: Mut[Matrix[I64]]
    empty_batch: Batch


class _Group(NamedTuple):
    """Where the documents of a group go."""

    weight: float
    is_alone: bool
    """Whether it is the whole query. Its best documents are then collected, and none is listed."""
    has_bounds: bool
    row: int
    earlier: int
    """How many documents the other row lists."""


@kernel
def commonest(variants: PackedStrings, doc_freqs: F64) -> int:
    """Return the variant that its group is weighed as. It is a stop word only if all are, and the least of a tie."""
    (data, offsets), best, highest = variants, 0, -np.inf
    for term in range(len(doc_freqs)):
        rank = -1 / (1 + doc_freqs[term]) if data[offsets[term]] == STOP_BYTE else doc_freqs[term]
        if rank > highest or (rank == highest and compare(data, offsets[term], data, offsets[best]) < 0):
            best, highest = term, rank
    return best


@inline
def _carry_over(
    buffers: VariantBuffers, group: _Group, count: Number, read: Number, end: Number
) -> tuple[Number, Number]:
    """Copy the earlier groups' documents that come before a doc id."""
    doc_ids, gains, row = buffers.doc_ids, buffers.gains, group.row
    while read < group.earlier and doc_ids[1 - row, read] < end:
        doc_ids[row, count], gains[row, count] = doc_ids[1 - row, read], gains[1 - row, read]
        count, read = count + 1, read + 1
    return count, read


@inline
def _offer(top: TopKeys, count: Number, threshold: Number, key: Number) -> tuple[Number, Number]:
    top.keys[uint64(count)] = key
    count += key >= threshold
    if count == 2 * top.k:
        count, threshold = prune(top, count)
    return count, threshold


@inline
def _take_pending(
    tables: SynonymTables, offsets: Array, at: Number, first: Number, ruled_out: Number, buffers: VariantBuffers
) -> tuple[Number, Number]:
    """Take the next documents whose tfs are not ruled out, and clear the sums. Returns the end and how many."""
    sums, tfs, pending, size = buffers.union.sums, buffers.values, buffers.pending, uint64(0)
    while at < len(offsets) and size < MAX_VALUES:
        offset = offsets[uint64(at)]
        tf, sums[offset] = sums[offset], 0
        pending[size], tfs[size] = first + offset, tf
        size, at = size + uint64(tf > ruled_out), at + 1
    for doc_id in pending[:size]:
        prefetch(tables.length_codes, doc_id)
    return at, int64(size)


@inline
def _saturate(tables: SynonymTables, buffers: VariantBuffers, size: Number, is_repeat: Number) -> Number:
    """Replace the pending tfs with their saturations, or NaN if illegal. Returns whether the formula has now run."""
    registers, values, count = buffers.registers, buffers.values, int64(0)
    for index in range(size):
        tf, code = values[index], tables.length_codes[uint64(buffers.pending[index])]
        row = int64(tf * STEPS_PER_TF)
        if row < len(tables.saturations) and row == tf * STEPS_PER_TF:
            values[index] = tables.saturations[uint64(row), code]
        else:
            registers[_TF, count], registers[_LENGTH, count], buffers.evaluated[count] = tf, tables.lengths[code], index
            count += 1
    if count:
        evaluate(tables.formula, registers, count, is_repeat)
    for index in range(count):
        is_legal = result_of(tables.formula, registers, _IS_LEGAL, index)
        saturation = result_of(tables.formula, registers, _SATURATION, index)
        values[buffers.evaluated[index]] = saturation if is_legal else np.nan
    return is_repeat or count > 0


@inline
def _score_group(
    segments: Segments, tables_address: Address, infos: Array, weights: Array,
    group: _Group, buffers: VariantBuffers, top: TopKeys,
) -> Number:  # fmt: skip
    """Collect or list a group's documents, and return how many there then are, or -1 if a saturation is illegal."""
    count, read, threshold, illegal = int64(0), int64(0), uint64(0), 0
    for ordinal in range(segments.size):
        source = unpack(MatchSource, segments.match_sources, ordinal)
        tables = unpack(SynonymTables, tables_address, ordinal)
        lists = TermLists(source.postings, infos[ordinal * len(weights) :], tables.impact_tfs, source.excluded)
        bounds, ruled_out, is_repeat = tables.max_saturations, int64(0), False
        for first in range(0, source.doc_count, source.postings.window_size):
            at = int64(0)
            listed = sum_window(lists, weights, first // source.postings.window_size, buffers.cursors, buffers.union)
            offsets = buffers.union.offsets[:listed]
            while at < listed:
                while group.has_bounds and ruled_out + 1 < len(bounds):
                    best_key = make_key(group.weight * bounds[ruled_out + 1], source.doc_base + first + offsets[at])
                    if best_key >= threshold:
                        break
                    ruled_out += 1
                at, size = _take_pending(tables, offsets, at, first, ruled_out / STEPS_PER_TF, buffers)
                is_repeat = _saturate(tables, buffers, size, is_repeat)
                for index in range(size):
                    if not is_kept(source.excluded, uint64(buffers.pending[index])):
                        continue
                    gain = group.weight * buffers.values[index]
                    illegal += gain != gain
                    doc_id = source.doc_base + buffers.pending[index]
                    if group.is_alone:
                        count, threshold = _offer(top, count, threshold, make_key(gain, doc_id))
                        continue
                    count, read = _carry_over(buffers, group, count, read, doc_id + 1)
                    if count and buffers.doc_ids[group.row, count - 1] == doc_id:
                        buffers.gains[group.row, count - 1] += gain
                    else:
                        buffers.doc_ids[group.row, count], buffers.gains[group.row, count] = doc_id, gain
                        count += 1
    count, _ = _carry_over(buffers, group, count, read, _NO_MORE_DOCUMENTS)
    return -1 if illegal else count


@inline
def _weigh(
    segments: Segments, model: ModelParameters, variants: PackedStrings, scratch: Scratch
) -> tuple[Number, Number]:
    """Leave a group's term infos in the scratch buffers, and return a status and its weight."""
    terms, size = scratch.terms, len(variants.offsets) - 1
    infos, doc_freqs = terms.infos[: size * segments.size], terms.doc_freqs[:size]
    status = look_up_terms(
        segments.dictionaries, segments.size, variants, model.field_prefixes, terms.field_terms, infos, doc_freqs
    )
    if status != structs.DONE:
        return status, 0.0
    chosen = commonest(variants, doc_freqs)
    for term in range(size):  # The others need no weight.
        doc_freqs[term] *= term == chosen
    if not doc_freqs[chosen] or not find_weights(model, variants, infos, doc_freqs, terms):
        return structs.NEEDS_WEIGHTS, 0.0
    weight = np.float64(np.float32(terms.weights[chosen]))
    return structs.DONE if 0 < weight < MAX_WEIGHT else structs.ILLEGAL_WEIGHTS, weight


@kernel
def _search_plain_terms(
    segments: Segments, model: Address, thread: Address, term_count: int, kind: int, doc_ids: I64, hits: Mut[U64]
) -> int:
    buffers = unpack(VariantBuffers, thread, 0)
    tokens, rows, (_, _, boosts, clauses, _, _) = buffers.tokens[: term_count + 1], buffers.rows, buffers.empty_batch
    for term in range(term_count):
        tokens[term] = term
    tokens[term_count], rows[0, COUNT] = END_OF_QUERY, 0
    terms = PackedStrings(buffers.terms.data, buffers.terms.offsets[: term_count + 1])
    collector = CollectorArrays(kind, len(hits) * (kind == structs.TOP_K), HitLists(hits, rows), doc_ids)
    return search_terms(segments, model, buffers.scratch, Batch(terms, tokens, boosts, clauses, True, False), collector)


@kernel
def search_variants(
    segments: Segments, model: Address, tables: Address, thread: Address,
    text: bytes, starts: I64, weights: F64, hits: Mut[U64],
) -> int:  # fmt: skip
    """Find the best hits of some terms, which are joined by zero bytes. Returns how many they are, or why it stopped.

    The plain terms come first. `starts` has the index of each group's first variant, and then the number of terms.
    `weights` has what an occurrence of each variant counts as. Without a text, the terms are those in the buffers.
    """
    buffers = unpack(VariantBuffers, thread, 0)
    scratch = unpack(Scratch, buffers.scratch, 0)
    (data, offsets), plain_count, term_count = buffers.terms, starts[0], starts[-1]
    if term_count * segments.size > len(scratch.terms.infos) or term_count >= len(offsets):
        return structs.NEEDS_LARGER_BUFFERS
    if len(text) and not copy_strings(text, data, offsets[: term_count + 1]):
        return structs.NEEDS_LARGER_BUFFERS
    top, count, row = TopKeys(scratch.rank.keys, scratch.rank.sort_buffer, len(hits)), int64(0), 0
    is_alone = len(starts) == 2 and not plain_count
    for index in range(len(starts) - 1):
        first, end, row, has_bounds = starts[index], starts[index + 1], 1 - row, is_alone
        variants = PackedStrings(data, offsets[first : end + 1])
        status, weight = _weigh(segments, unpack(ModelParameters, model, 0), variants, scratch)
        if status != structs.DONE:
            return int(status)
        group_weights = weights[first - plain_count : end - plain_count]
        for each in group_weights:
            has_bounds &= each * STEPS_PER_TF == int64(each * STEPS_PER_TF)
        group = _Group(weight, is_alone, has_bounds, row, count)
        count = _score_group(segments, tables, scratch.terms.infos, group_weights, group, buffers, top)
        if count < 0:
            return structs.ILLEGAL_WEIGHTS
    doc_ids, plain_hits, threshold = buffers.doc_ids[row], buffers.plain_hits[:count], uint64(0)
    if plain_count and count:
        buffers.rows[0, THRESHOLD] = 0
        status = _search_plain_terms(segments, model, thread, plain_count, structs.SCORES, doc_ids[:count], plain_hits)
        if status != structs.DONE:
            return int(status)
    if not is_alone:
        count = int64(0)
        for index in range(len(plain_hits)):
            plain_score = key_score(hit_to_key(plain_hits[index])) if plain_count else np.float32(0)
            key = make_key(np.float32(buffers.gains[row, index]) + plain_score, doc_ids[index])
            count, threshold = _offer(top, count, threshold, key)
    if count >= top.k:
        count, threshold = prune(top, count)
    for index in range(count):
        doc_ids[index], buffers.best_scores[index] = key_id(top.keys[index]), key_score(top.keys[index])
    # No gain is below zero, so any other hit has no variant, and is among the best by the plain terms alone.
    buffers.best_offsets[1], buffers.rows[0, COUNT], lists = count, 0, HitLists(hits, buffers.rows)
    if plain_count:
        buffers.rows[0, THRESHOLD] = threshold
        status = _search_plain_terms(segments, model, thread, plain_count, structs.TOP_K, doc_ids[:0], hits)
        if status != structs.DONE:
            return int(status)
    merge_rescored(lists, doc_ids, buffers.best_scores, buffers.best_offsets, top.k, buffers.merge_buffers, lists)
    return int(buffers.rows[0, COUNT])


@kernel
def search_prefix(
    segments: Segments, model: Address, tables: Address, thread: Address, spellings: Address,
    max_terms: int, earlier: bytes, whole: bytes, key: bytes, hits: Mut[U64],
) -> int:  # fmt: skip
    """Like `search_variants`, for some plain terms that each end in a zero byte, and the completions of a prefix.

    None of those terms, nor the prefix's own, may be a stop word. The answer is NEEDS_EXPANSION for the rarer cases.
    """
    buffers, plain_count = unpack(VariantBuffers, thread, 0), int64(0)
    (data, offsets), starts, weights = buffers.terms, buffers.starts, buffers.weights
    offsets[0] = 0
    for at in range(len(earlier)):
        data[at], offsets[plain_count + 1] = earlier[at], at + 1
        plain_count += earlier[at] == 0
    others, spare = StringBuffer(data[: len(data) - len(whole)], offsets[plain_count:-1]), buffers.completion_scratch
    count, of_whole = list_completions(spellings, segments.size, whole, key, False, others, spare)
    if not 0 <= count < max_terms - plain_count or of_whole == UNKNOWN:
        return NEEDS_EXPANSION
    end, is_known = plain_count + count, of_whole == VISIBLE
    if not count and not is_known and list_completions(spellings, segments.size, whole, key, True, others, spare)[0]:
        return NEEDS_EXPANSION  # Only stop words complete it.
    for index in range(count):
        weights[index] = OTHER_SPELLING if is_known else 1
    if is_known or not count:
        offsets[end + 1] = append(data, int64(offsets[end]), whole[: len(whole) - PADDING])  # type: ignore[arg-type]
        weights[count], end = 1, end + 1
    if end > plain_count + 1:
        starts[0], starts[1] = plain_count, end
    else:  # The only variant is a plain term.
        starts, starts[0] = starts[:1], end
        for term in range(plain_count):
            if compare(data, offsets[term], data, offsets[plain_count]) == 0:
                return NEEDS_EXPANSION
    return search_variants(segments, model, tables, thread, earlier[:0], starts, weights, hits)
