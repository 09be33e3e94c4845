"""Query expansion, in which the best documents, or those known to be relevant, vote for their terms."""

from eliteness.kernels.jit.decorators import inline, kernel
from eliteness.kernels.jit.packed import unpack
from eliteness.kernels.jit.types import Address, Array, Number, int64, uint64
from eliteness.kernels.rescoring import structs
from eliteness.kernels.rescoring.gains import length_factor, saturate
from eliteness.kernels.rescoring.structs import (
    Documents,
    ExpansionOptions,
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
def _keep_best(keys: Array, count: Number, buffer: Array) -> Number:
    if len(keys) > count:
        select(keys, count, buffer)
    sort(keys[: min(len(keys), count)], buffer)
    return min(len(keys), count)


@inline
def _trust_hits(documents: Documents, count: Number, options: ExpansionOptions, keys: Array, buffer: Array) -> Number:
    """Give the best hits their trust. Returns their focus, which is less than 1 if the trusted ones are long."""
    positive, total, focus = int64(0), 0.0, 0.0
    for index in range(count):
        keys[positive] = make_key(documents.scores[index], index)
        positive += documents.scores[index] > 0
    for key in keys[: _keep_best(keys[:positive], options.documents, buffer)]:
        index = key_id(key)
        documents.trust[index] = (documents.scores[index] / documents.scores[key_id(keys[0])]) ** _TRUST_POWER
        total += documents.trust[index]
        focus += documents.trust[index] * min(options.short_document / documents.lengths[index], 1)
    return focus / total if total else 0.0


@inline
def _count_votes(buffers: RescoringBuffers, count: Number, term_count: Number, options: RescoringOptions) -> None:
    documents, offsets = buffers.documents, buffers.documents.token_offsets
    tfs, doc_counts, votes = buffers.terms.tfs, buffers.terms.doc_counts, buffers.terms.votes
    for term in range(term_count):
        doc_counts[term], votes[term] = 0, 0
    for index in range(count):
        trust = documents.trust[index]
        if trust:
            tokens = buffers.tokens[offsets[index] : offsets[index + 1]]
            factor = length_factor(documents.lengths[index], options.average_length, options.b)
            for token in tokens:
                tfs[token] += 1
            for token in tokens:  # A term's later tokens find a tf of 0, and add nothing.
                votes[token] += trust * saturate(tfs[token], options.k1, factor)
                doc_counts[token] += tfs[token] > 0
                tfs[token] = 0


@inline
def _score_added(buffers: RescoringBuffers, index: Number, options: RescoringOptions) -> Number:
    """Return a document's score for the terms whose `votes` have become their weights."""
    offsets, tfs, weights = buffers.documents.token_offsets, buffers.terms.tfs, buffers.terms.votes
    found, is_added, count, score = buffers.match_terms, buffers.terms.doc_counts, uint64(0), 0.0
    for token in buffers.tokens[offsets[index] : offsets[index + 1]]:
        found[count] = token
        count += uint64(is_added[token])
    for token in found[:count]:
        tfs[token] += 1
    factor = length_factor(buffers.documents.lengths[index], options.average_length, options.b)
    for token in found[:count]:
        score += weights[token] * saturate(tfs[token], options.k1, factor)
        tfs[token] = 0
    return score


@kernel
def expand(rescoring: Address, buffers_address: Address, query_size: int, term_count: int, hit_count: int) -> int:
    """Choose the terms to add and their boosts, and add their scores to those of the hits. Returns a status."""
    options, _, _, table = unpack(Rescoring, rescoring, 0)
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
        focus = _trust_hits(documents, count, expansion, keys, buffers.sort_buffer)
        share *= focus if focus >= _LEAST_FOCUS else 0.0
    if not share:
        return structs.DONE

    _count_votes(buffers, count, term_count, options)
    candidates, candidate_count = buffers.match_terms, uint64(0)
    for term in range(term_count):
        candidates[candidate_count] = term
        candidate_count += uint64(doc_counts[term] >= min_documents) & uint64(~codes[term] & 1)
        doc_counts[term] = 0
    added = int64(0)
    for term in candidates[:candidate_count]:
        row = table[codes[term] >> 1]
        if not row[structs.RATE_PER_COUNT]:
            return structs.NEEDS_ROWS
        keys[added] = make_key(votes[term] * row[structs.EXPANSION_WEIGHT], int64(term))
        added += votes[term] * row[structs.EXPANSION_WEIGHT] > 0
    added = _keep_best(keys[:added], expansion.terms, buffers.sort_buffer)
    for rank in range(added):
        chosen = key_id(keys[rank])
        buffers.added_codes[rank], buffers.added_boosts[rank] = codes[chosen], votes[chosen]
        votes[chosen] *= table[codes[chosen] >> 1, structs.EXPANSION_WEIGHT]
        doc_counts[chosen] = 1

    most = 0.0
    for index in range(count):
        documents.added_scores[index] = _score_added(buffers, index, options)
        most = max(most, documents.added_scores[index] if documents.trust[index] else 0.0)
    scale, buffers.sizes[structs.ADDED] = share * best / most if most else 0.0, added
    for index in range(hit_count):
        documents.scores[index] += scale * documents.added_scores[index]
    for rank in range(added):
        buffers.added_boosts[rank] *= scale
    return structs.DONE
