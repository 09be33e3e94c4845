"""The fast path's second pass: searching for one expanded query, and merging its hits with the rescored ones."""

from eliteness.kernels.jit.decorators import inline, kernel
from eliteness.kernels.jit.packed import unpack
from eliteness.kernels.jit.types import Address, Array, Number, int64
from eliteness.kernels.rescoring import structs
from eliteness.kernels.rescoring.rows import append_name
from eliteness.kernels.rescoring.structs import Rescoring, RescoringBuffers, SecondPassBuffers
from eliteness.kernels.search.driver import search_terms
from eliteness.kernels.search.structs import DONE, TOP_K, Batch, CollectorArrays, Scratch, Segments
from eliteness.kernels.text.query_analysis import END_OF_QUERY
from eliteness.kernels.text.strings import PackedStrings
from eliteness.kernels.topk.keys import hit_to_key, key_score, make_key
from eliteness.kernels.topk.merge import COUNT, THRESHOLD, HitLists, merge_rescored


@inline
def _write_query(names: PackedStrings, buffers: RescoringBuffers, scratch: Scratch, query: SecondPassBuffers) -> Number:
    """Write the typed terms and then the added ones. Returns how many they are, or -1 if one has no name here."""
    codes, typed = buffers.terms.codes, scratch.plan.offsets[1]
    for term in range(typed):
        if not append_name(names, codes[term], query.names, term):
            return -1
        weight = scratch.terms.weights[scratch.plan.terms[term]]
        query.boosts[term] = buffers.terms.weights[term] / weight if weight > 0 else 0.0
    count = typed
    for rank in range(buffers.sizes[structs.ADDED]):
        term = _index_of(buffers.added_codes[rank], codes[:typed], count)
        if term == count:
            if not append_name(names, buffers.added_codes[rank], query.names, count):
                return -1
            query.boosts[count], count = 0, count + 1
        query.boosts[term] += buffers.added_boosts[rank]
    for term in range(count):
        query.tokens[term] = term
    query.tokens[count] = END_OF_QUERY
    return count


@inline
def _index_of(code: Number, codes: Array, default: Number) -> Number:
    for index in range(len(codes)):
        if codes[index] == code:
            return index
    return default


@kernel
def search_again(
    segments: Segments, model: Address, scratch: Address,
    rescoring: Address, buffers_address: Address, depth: int, k: int, lists: HitLists,
) -> bool:  # fmt: skip
    """Replace the hits of the one query that has just been rescored by its best k. Returns whether it could.

    There must be room for `k + depth` hits.
    """
    buffers, (hits, rows) = unpack(RescoringBuffers, buffers_address, 0), lists
    query, names = unpack(SecondPassBuffers, buffers.second_pass, 0), unpack(Rescoring, rescoring, 0).row_source.names
    count, size = rows[0, COUNT], _write_query(names, buffers, unpack(Scratch, scratch, 0), query)
    if size < 0:
        return False
    # No other document matters unless it reaches the k-th of the rescored ones.
    least = key_score(hit_to_key(hits[k - 1])) if count >= k else 0.0
    rows[0, COUNT], rows[0, THRESHOLD] = 0, int64(make_key(least, int64(-1))) if least > 0 else 0
    terms, empty = PackedStrings(query.names.data, query.names.offsets[: size + 1]), query.empty_batch
    batch = Batch(terms, query.tokens[: size + 1], query.boosts[: size + 1], empty.clauses, True, False)
    collector = CollectorArrays(TOP_K, k - buffers.sizes[structs.CERTAIN] + depth, lists, empty.tokens)
    if search_terms(segments, model, scratch, batch, collector) != DONE:
        return False
    for index in range(count):
        query.scores[index] = buffers.documents.scores[index]
    query.offsets[0], query.offsets[1] = 0, count
    merge_rescored(lists, buffers.documents.doc_ids, query.scores, query.offsets, k, query.keys, lists)
    return True
