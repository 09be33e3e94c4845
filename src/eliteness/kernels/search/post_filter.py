"""Post-filtering: ranking a query by its terms alone, and then testing its clauses on the best documents.

A phrase of common words has very many candidates, and the best of them nearly always include k that match. Those are
the query's top k, since a score does not depend on the clauses. If too few match, all the matches are listed instead.
"""

from eliteness.kernels.jit.decorators import inline, kernel
from eliteness.kernels.jit.packed import unpack
from eliteness.kernels.jit.types import U64, Address, Array, Mut, Number, int64, uint64
from eliteness.kernels.search.match import Clauses, MatchSource, count_documents, has_room, match_clauses, order_clauses
from eliteness.kernels.search.segments import search_segments
from eliteness.kernels.search.structs import DONE, TOP_K, Batch, CollectorArrays, Scratch, Segments, WeightedTerms
from eliteness.kernels.topk.keys import copy, key_id, sort
from eliteness.kernels.topk.merge import COUNT, THRESHOLD, HitLists

MAX_DEPTH = 4096
# These were measured, and change the speed alone. Ranking one hit deeper costs as much as listing so many matches.
_EXTRA_HITS, _MATCHES_PER_HIT = 64, 20


@inline
def depth_for(
    segments: Segments, batch: Batch, doc_freqs: Array, collector: CollectorArrays, buffers: Address
) -> Number:
    """Return how many hits to test for a lone query's top k, or 0 if it is likely quicker to list its matches."""
    clauses, depth = batch.clauses, 2 * collector.k + _EXTRA_HITS
    if not len(clauses.rows) or len(clauses.first_rows) != 1 or not batch.matches_have_terms:
        return 0
    if collector.kind != TOP_K or depth > MAX_DEPTH or collector.k > len(collector.lists.hits):
        return 0
    match = unpack(Scratch, buffers, 0).match
    if not has_room(match, clauses):
        return 0
    order_clauses(clauses, doc_freqs, count_documents(segments.match_sources, segments.size), match)
    return depth if match.costs[clauses.first_rows[0]] >= _MATCHES_PER_HIT * depth else 0


@inline
def _doc_id(key: Number) -> Number:
    return int64(~key >> uint64(32))


@kernel
def _keep_matching(segments: Segments, buffers: Address, clauses: Clauses, terms: WeightedTerms, hits: Mut[U64]) -> int:
    """Move the hits that satisfy one query's clauses to the front, in their order, and return how many they are."""
    scratch = unpack(Scratch, buffers, 0)
    match, by_doc = scratch.match, scratch.rank.keys[: len(hits)]
    for rank, hit in enumerate(hits):  # These sort by rising doc id, and `key_id` reads the rank.
        by_doc[rank] = ~uint64(key_id(hit) << 32 | rank)
    sort(by_doc, scratch.rank.sort_buffer)
    for ordinal in range(segments.size):
        source, given, size = unpack(MatchSource, segments.match_sources, ordinal), match.term_docs, int64(0)
        while size < len(by_doc) and _doc_id(by_doc[size]) < source.doc_base + source.doc_count:
            given[size], size = _doc_id(by_doc[size]) - source.doc_base, size + 1
        if not size:
            continue
        infos = terms.infos[ordinal * len(terms.doc_freqs) :]
        count = match_clauses(source, clauses, clauses.first_rows[0], infos, given[:size], 0, match)
        matches, found = match.matches[0], int64(0)
        for key in by_doc[:size]:
            if found < count and source.doc_base + matches[found] == _doc_id(key):
                found += 1
            else:
                hits[key_id(key)] = 0
        by_doc = by_doc[size:]
    kept = 0
    for hit in hits:
        hits[kept] = hit
        kept += hit != 0
    return kept


@kernel
def collect(
    segments: Segments, model: Address, buffers: Address,
    batch: Batch, terms: WeightedTerms, collector: CollectorArrays, depth: int,
) -> bool:  # fmt: skip
    """Give the collector its top k and return True, or leave it as it was if too few of the best documents match."""
    clauses, (hits, rows), k = batch.clauses, collector.lists, collector.k
    best, threshold = unpack(Scratch, buffers, 0).match.best_hits[:depth], rows[0, THRESHOLD]
    no_clauses = Clauses(clauses.rows[:0], clauses.first_rows[:0], clauses.tokens[:0], clauses.filters, 0)
    by_terms = Batch(batch.terms, batch.tokens, batch.boosts, no_clauses, True, batch.is_interruptible)
    deeper = CollectorArrays(TOP_K, depth, HitLists(best, rows), collector.doc_ids)
    status = search_segments(segments, model, buffers, by_terms, terms, deeper)
    ranked, rows[0, COUNT], rows[0, THRESHOLD] = rows[0, COUNT], 0, threshold
    if status != DONE:
        return False
    kept = _keep_matching(segments, buffers, clauses, terms, best[:ranked])
    if kept < k and ranked == depth:
        return False
    rows[0, COUNT] = min(kept, k)
    copy(best[: min(kept, k)], hits)
    return True
