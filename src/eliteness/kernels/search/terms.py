"""Looking a batch's terms up in all segments, and finding their weights."""

import numpy as np

from eliteness.kernels.jit.decorators import inline, kernel
from eliteness.kernels.jit.packed import unpack
from eliteness.kernels.jit.types import F64, I64, Address, Array, Matrix, Mut, Number, uint64
from eliteness.kernels.postings.dictionary import LIST_START, Dictionary, look_up
from eliteness.kernels.search.structs import DAMAGED, DONE, ModelParameters, Scratch, TermBuffers, WeightedTerms
from eliteness.kernels.search.weigher import FoundTerms, weigh_terms, weigh_with_curves
from eliteness.kernels.text.strings import MULTIPLIER, PackedStrings, StringBuffer, append, mix, slot_of

# The columns of the weight cache, in which a term has one of two neighbouring rows.
_CACHE_ID, _TERM_KEY, _WEIGHT_BITS, _CURVE_START = range(4)
WEIGHT_CACHE_COLUMNS = 4


@inline
def _add_prefix(prefix: Array, words: PackedStrings, buffer: StringBuffer) -> None:
    at = buffer.offsets[0] = 0
    for index in range(len(words.offsets) - 1):
        word = words.data[words.offsets[index] : words.offsets[index + 1] - 1]
        at = buffer.offsets[index + 1] = append(buffer.data, append(buffer.data, at, prefix) - 1, word)


@kernel
def look_up_terms(
    dictionaries: Address, segment_count: int, words: PackedStrings, prefixes: PackedStrings,
    buffer: StringBuffer, infos: Mut[Matrix[I64]], doc_freqs: Mut[F64],
) -> int:  # fmt: skip
    """Find the words, and then the words behind each prefix, and sum their doc freqs over the segments."""
    word_count, term_count = len(words.offsets) - 1, len(doc_freqs)
    for term in range(term_count):
        doc_freqs[term] = 0
    for column in range(len(prefixes.offsets)):
        first, (data, offsets) = column * word_count, words
        if column:
            _add_prefix(prefixes.data[prefixes.offsets[column - 1] : prefixes.offsets[column] - 1], words, buffer)
            data, offsets = buffer
        for ordinal in range(segment_count):
            dictionary, rows = unpack(Dictionary, dictionaries, ordinal), infos[ordinal * term_count + first :]
            if not look_up(dictionary, PackedStrings(data, offsets), rows[:word_count], doc_freqs[first:]):
                return DAMAGED - ordinal
    return DONE


@inline
def _cache_entry(
    cache: Array, cache_id: Number, infos: Array, term_count: Number, term: Number
) -> tuple[Array, Number]:
    """Return a term's row of the cache, and its key, which is where its first postings list is."""
    row = term
    while row + term_count < len(infos) and infos[row, LIST_START] < 0:
        row += term_count
    key = row // term_count << 32 | infos[row, LIST_START]
    slot = slot_of(mix(uint64(cache_id), uint64(key)) * MULTIPLIER, len(cache))
    if cache[slot, _CACHE_ID] == cache_id and cache[slot, _TERM_KEY] != key:
        slot ^= uint64(1)
    return cache[slot], key


@inline
def _remember(cache: Array, cache_id: Number, terms: WeightedTerms, term: Number) -> None:
    entry, key = _cache_entry(cache, cache_id, terms.infos, len(terms.doc_freqs), term)
    entry[_CACHE_ID], entry[_TERM_KEY] = cache_id, key
    entry[_WEIGHT_BITS] = np.float64(terms.weights[term]).view(np.int64)
    entry[_CURVE_START] = terms.curve_starts[term] if len(terms.curve_starts) else 0


@inline
def find_weights(
    model: ModelParameters, words: PackedStrings, infos: Array, doc_freqs: Array, buffers: TermBuffers
) -> bool:
    """Fill the weights and curve starts of the words that any document has. Returns False if Python must do it."""
    weights, curve_starts, count = buffers.weights, buffers.curve_starts, 0
    for term in range(len(words.offsets) - 1):
        if doc_freqs[term] and model.cache_id:
            entry, key = _cache_entry(buffers.weight_cache, model.cache_id, infos, len(doc_freqs), term)
            if entry[_CACHE_ID] == model.cache_id and entry[_TERM_KEY] == key:
                weights[term], curve_starts[term] = np.int64(entry[_WEIGHT_BITS]).view(np.float64), entry[_CURVE_START]
                continue
        buffers.unweighed[count] = term
        count += doc_freqs[term] > 0
    if not count or not model.weigher:
        return not count
    found, chosen = FoundTerms(words, infos, doc_freqs), buffers.unweighed[:count]
    if len(model.curves):
        is_done = weigh_with_curves(
            model.weigher, buffers.weigher_buffers, found, chosen, weights, curve_starts, model.curves
        )
    else:
        is_done = weigh_terms(model.weigher, buffers.weigher_buffers, found, chosen, weights)
    weighted = WeightedTerms(doc_freqs, infos, weights, curve_starts, model.curves)
    for term in chosen[: count if is_done and model.cache_id else 0]:
        _remember(buffers.weight_cache, model.cache_id, weighted, term)
    return is_done


@kernel
def cache_weights(scratch: Address, cache_id: int, terms: WeightedTerms) -> None:
    """Leave the buffers as `find_weights` would have, for the batch whose weights it could not find."""
    buffers = unpack(Scratch, scratch, 0).terms
    for term in range(len(terms.weights)):
        if terms.doc_freqs[term]:
            buffers.weights[term] = terms.weights[term]
            _remember(buffers.weight_cache, cache_id, terms, term)
