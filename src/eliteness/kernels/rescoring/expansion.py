"""Query expansion, in which the hits, or the documents that are known to be relevant, vote for their terms."""

from eliteness.kernels.jit.decorators import inline, kernel
from eliteness.kernels.jit.packed import unpack
from eliteness.kernels.jit.types import Address, Array, Number, int64, uint64
from eliteness.kernels.rescoring import structs
from eliteness.kernels.rescoring.gains import length_factor, saturate
from eliteness.kernels.rescoring.rows import has_rows
from eliteness.kernels.rescoring.structs import (
    Documents,
    Postings,
    Rescoring,
    RescoringBuffers,
    RescoringOptions,
)
from eliteness.kernels.topk.keys import key_id, make_key, select, sort

_TRUST_POWER = 6
# Below this, the added terms change too little to be worth reading such long documents for.
_LEAST_FOCUS = 0.1
_SHARE_WITH_RELEVANT = 2


@inline
def _trust_hits(documents: Documents, count: Number, best: Number, short_document: Number) -> Number:
    """Give the hits their trust. Returns their focus, which is less than 1 if the trusted ones are long."""
    total = focus = 0.0
    for index in range(count if best else 0):
        documents.trust[index] = (max(documents.scores[index], 0) / best) ** _TRUST_POWER
        total += documents.trust[index]
        focus += documents.trust[index] * min(short_document / documents.lengths[index], 1)
    return focus / total if total else 0.0


@inline
def _count_votes(buffers: RescoringBuffers, count: Number, term_count: Number, options: RescoringOptions) -> None:
    """Fill each document's postings, and each term's votes and number of voters."""
    documents, postings, offsets = buffers.documents, buffers.postings, buffers.documents.token_offsets
    codes, _, _, _, tfs, doc_counts, votes = buffers.terms
    for term in range(term_count):
        doc_counts[term], votes[term] = 0, 0
    end = uint64(0)
    postings.offsets[0] = 0
    for index in range(count):
        first, trust = end, documents.trust[index]
        for token in buffers.tokens[offsets[index] : offsets[index + 1]]:
            postings.terms[end] = token
            end += uint64(tfs[token] == 0) & uint64(~codes[token] & 1)
            tfs[token] += ~codes[token] & 1
        factor = length_factor(documents.lengths[index], options.average_length, options.b)
        for posting in range(first, end):
            token = postings.terms[posting]
            postings.saturations[posting] = saturate(tfs[token], options.k1, factor)
            votes[token] += trust * postings.saturations[posting]
            doc_counts[token] += trust > 0
            tfs[token] = 0
        postings.offsets[index + 1] = end


@inline
def _score(postings: Postings, index: Number, weights: Array) -> Number:
    score = 0.0
    for posting in range(uint64(postings.offsets[index]), uint64(postings.offsets[index + 1])):
        score += weights[postings.terms[posting]] * postings.saturations[posting]
    return score


@kernel
def expand(rescoring: Address, buffers_address: Address, query_size: int, term_count: int, hit_count: int) -> int:
    """Choose the terms to add and their boosts, and add their scores to those of the hits. Returns a status."""
    options, _, _, table, _ = unpack(Rescoring, rescoring, 0)
    buffers, expansion = unpack(RescoringBuffers, buffers_address, 0), options.expansion
    documents, keys, count = buffers.documents, buffers.keys, buffers.sizes[structs.DOCUMENTS]
    codes, doc_counts, votes = buffers.terms.codes, buffers.terms.doc_counts, buffers.terms.votes
    buffers.sizes[structs.ADDED], best, min_documents = 0, 0.0, expansion.min_documents
    for index in range(count):
        documents.trust[index] = index >= hit_count
        best = max(best, documents.scores[index] if index < hit_count else 0.0)
    # A long query already says most of what feedback would.
    share = expansion.share * expansion.short_query / max(query_size, expansion.short_query)
    if count > hit_count:
        share, best, min_documents = share * _SHARE_WITH_RELEVANT, best if best else 1.0, 1
    else:
        focus = _trust_hits(documents, count, best, expansion.short_document)
        share *= focus if focus >= _LEAST_FOCUS else 0.0
    if not share:
        return structs.DONE

    _count_votes(buffers, count, term_count, options)
    candidates, candidate_count = buffers.match_terms, uint64(0)
    for term in range(term_count):
        candidates[candidate_count] = term
        candidate_count += uint64(doc_counts[term] >= min_documents)
    added, candidate_codes = int64(0), buffers.candidate_codes[:candidate_count]
    for index in range(len(candidate_codes)):
        candidate_codes[index] = codes[candidates[index]]
    if not has_rows(rescoring, buffers_address, table, candidate_codes):
        return structs.NEEDS_ROWS
    for term in candidates[:candidate_count]:
        row = table[codes[term] >> 1]
        keys[added] = make_key(votes[term] * row[structs.EXPANSION_WEIGHT], int64(term))
        added += votes[term] * row[structs.EXPANSION_WEIGHT] > 0
    if added > expansion.terms:
        select(keys[:added], expansion.terms, buffers.sort_buffer)
        added = expansion.terms
    sort(keys[:added], buffers.sort_buffer)
    for rank in range(added):
        buffers.added_codes[rank], buffers.added_boosts[rank] = codes[key_id(keys[rank])], votes[key_id(keys[rank])]
    weights = votes[:term_count]
    for term in range(term_count):
        weights[term] = 0
    for rank in range(added):
        weight = table[buffers.added_codes[rank] >> 1, structs.EXPANSION_WEIGHT]
        weights[key_id(keys[rank])] = buffers.added_boosts[rank] * weight

    most = 0.0
    for index in range(count):
        documents.added_scores[index] = _score(buffers.postings, index, weights)
        most = max(most, documents.added_scores[index] if documents.trust[index] else 0.0)
    scale, buffers.sizes[structs.ADDED] = share * best / most if most else 0.0, added
    for index in range(hit_count):
        documents.scores[index] += scale * documents.added_scores[index]
    for rank in range(added):
        buffers.added_boosts[rank] *= scale
    return structs.DONE
