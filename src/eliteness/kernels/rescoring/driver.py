"""Rescoring one query's hits. The general path and the fast path both end in `_rescore`."""

from eliteness.kernels.jit.decorators import inline, kernel
from eliteness.kernels.jit.packed import unpack
from eliteness.kernels.jit.types import F32, F64, I64, U32, U64, Address, Array, Matrix, Mut, Number, float32
from eliteness.kernels.postings.dictionary import LIST_START, TERM_ID
from eliteness.kernels.rescoring import structs
from eliteness.kernels.rescoring.expansion import expand
from eliteness.kernels.rescoring.gains import fill_gains
from eliteness.kernels.rescoring.reading import read_documents
from eliteness.kernels.rescoring.rows import has_rows, list_missing_rows
from eliteness.kernels.rescoring.structs import ReadSegment, Rescoring, RescoringBuffers
from eliteness.kernels.search.structs import Scratch
from eliteness.kernels.topk.keys import hit_to_key, key_id, key_score, key_to_hit, make_key, sort
from eliteness.kernels.topk.merge import COUNT, START, THRESHOLD

# Once a batch has been searched, the column that held its thresholds says how many hits are final.
FINAL, _PENDING, _ALL = THRESHOLD, -1, 2**62
# This is far more than the rounding errors of a score.
_MARGIN = 1e-4


@inline
def _give_head_start(
    rescoring: Rescoring, buffers: RescoringBuffers, query_size: Number, count: Number, last: Number, is_given: Number
) -> None:
    """Keep the hits ahead of all other documents, which scored at most `last` in the first pass.

    A search for no more than those hits then needs no second pass.
    """
    scores, highest = buffers.documents.scores[:count], rescoring.options.k1 + 1
    ceiling, magnitude, head_start = max(last, 0.0), 0.0, 0.0
    for rank in range(buffers.sizes[structs.ADDED]):
        weight = rescoring.terms[buffers.added_codes[rank] >> 1, structs.EXPANSION_WEIGHT]
        ceiling += buffers.added_boosts[rank] * weight * highest
    for weight in buffers.terms.weights[:query_size]:
        magnitude += abs(weight) * highest
    margin = _MARGIN * (ceiling + magnitude)
    for score in scores[: count if is_given and buffers.sizes[structs.ADDED] else 0]:
        head_start = max(head_start, ceiling + 2 * margin - score)
    buffers.sizes[structs.CERTAIN] = 0
    for index in range(count):
        buffers.documents.gains[index, structs.HEAD_START] = head_start
        scores[index] += head_start
        buffers.sizes[structs.CERTAIN] += float32(scores[index]) > ceiling + margin


@kernel
def _rescore(
    rescoring_address: Address, buffers_address: Address, query_size: int,
    hits: U64, depth: int, relevant: I64, other_gains: F64,
) -> int:  # fmt: skip
    """Rescore the hits of the query whose codes and weights are in the buffers."""
    rescoring, buffers = unpack(Rescoring, rescoring_address, 0), unpack(RescoringBuffers, buffers_address, 0)
    documents, count = buffers.documents, len(hits)
    for index in range(count):
        documents.doc_ids[index], documents.scores[index] = key_id(hits[index]), key_score(hit_to_key(hits[index]))
    for index in range(len(relevant)):
        documents.doc_ids[count + index] = relevant[index]
    last = documents.scores[count - 1] if count == depth else 0.0
    term_count = read_documents(rescoring_address, buffers_address, query_size, count + len(relevant))
    if term_count < 0:
        return term_count
    min_documents = 1 if len(relevant) else rescoring.options.expansion.min_documents
    if not has_rows(rescoring_address, buffers_address, rescoring.terms, buffers.terms.codes[:query_size]):
        return list_missing_rows(rescoring_address, buffers_address, query_size, term_count, min_documents)
    fill_gains(rescoring_address, buffers_address, query_size, count)
    for index in range(count):
        for cause in range(structs.HEAD_START):
            documents.scores[index] += documents.gains[index, cause]
        documents.scores[index] += other_gains[index] if len(other_gains) else 0.0
    if expand(rescoring_address, buffers_address, query_size, term_count, count) == structs.NEEDS_ROWS:
        return list_missing_rows(rescoring_address, buffers_address, query_size, term_count, min_documents)
    _give_head_start(rescoring, buffers, query_size, count, last, not len(relevant))
    return structs.DONE


@kernel
def rescore(
    rescoring: Address, buffers_address: Address, codes: U32, weights: F32,
    hits: U64, depth: int, relevant: I64, other_gains: F64,
) -> int:  # fmt: skip
    """Rescore one query's best hits, of which it has at most `depth`. The results are left in the buffers."""
    buffers = unpack(RescoringBuffers, buffers_address, 0)
    buffers.sizes[structs.MISSING], buffers.sizes[structs.TOKENS] = 0, len(codes)
    if len(codes) >= len(buffers.tokens):
        return structs.NEEDS_ROOM
    for term in range(len(codes)):
        buffers.terms.codes[term], buffers.terms.weights[term] = codes[term], weights[term]
    return _rescore(rescoring, buffers_address, len(codes), hits, depth, relevant, other_gains)


@inline
def _code_of(rescoring: Rescoring, infos: Array, term_count: Number, term: Number, sizes: Array) -> Number:
    """Return the code of a term that some segment has, or 0, and note where it was looked for."""
    ordinal = 0
    while infos[ordinal * term_count + term, LIST_START] < 0:
        ordinal += 1
    term_map = unpack(ReadSegment, rescoring.segments, ordinal).term_map
    sizes[structs.ORDINAL] = ordinal
    sizes[structs.SEGMENT_TERM] = min(infos[ordinal * term_count + term, TERM_ID], len(term_map) - 1)
    return term_map[sizes[structs.SEGMENT_TERM]] if len(term_map) else 1


@kernel
def rescore_searched(
    rescoring_address: Address, buffers_address: Address, scratch_address: Address, term_count: int,
    all_hits: Mut[U64], depth: int, rows: Mut[Matrix[I64]], is_resumed: bool,
) -> int:  # fmt: skip
    """Rescore and sort the hits of the batch that was last searched in some scratch buffers. Returns a status."""
    rescoring, buffers = unpack(Rescoring, rescoring_address, 0), unpack(RescoringBuffers, buffers_address, 0)
    scratch, sizes, documents = unpack(Scratch, scratch_address, 0), buffers.sizes, buffers.documents
    sizes[structs.MISSING], outcome = 0, structs.DONE
    for query in range(0 if is_resumed else len(rows)):
        rows[query, FINAL] = _PENDING
    for query in range(len(rows)):
        if rows[query, FINAL] != _PENDING or sizes[structs.MISSING] == len(buffers.missing):
            continue
        first, size = scratch.plan.offsets[query], scratch.plan.offsets[query + 1] - scratch.plan.offsets[query]
        for term in range(size):
            code = _code_of(rescoring, scratch.terms.infos, term_count, scratch.plan.terms[first + term], sizes)
            if not code:
                return structs.NEEDS_QUERY_TERM
            buffers.terms.codes[term], buffers.terms.weights[term] = code, scratch.plan.weights[first + term]
        hits = all_hits[rows[query, START] : rows[query, START] + rows[query, COUNT]]
        status = _rescore(
            rescoring_address, buffers_address, size, hits, depth, documents.doc_ids[:0], documents.scores[:0]
        )
        if status == structs.NEEDS_ROWS:  # The rows that later queries lack are supplied together with these.
            outcome = status
            continue
        if status != structs.DONE:
            return status
        keys = buffers.keys[: len(hits)]
        for index in range(len(hits)):
            keys[index] = make_key(documents.scores[index], documents.doc_ids[index])
        sort(keys, buffers.sort_buffer)
        for index in range(len(hits)):
            hits[index] = key_to_hit(keys[index])
        has_no_more = len(hits) < depth and not sizes[structs.ADDED]
        rows[query, FINAL] = _ALL if has_no_more else sizes[structs.CERTAIN]
    return outcome
