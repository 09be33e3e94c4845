"""Reading a query's documents from the forward index, as local ids."""

import numpy as np

from eliteness.kernels.indexing.forward_index import ForwardIndex, read_form, read_texts, start_of_forms
from eliteness.kernels.jit.decorators import inline, kernel
from eliteness.kernels.jit.packed import unpack
from eliteness.kernels.jit.simd import prefetch
from eliteness.kernels.jit.types import I64, U32, Address, Array, Mut, Number, int64, uint64
from eliteness.kernels.rescoring import structs
from eliteness.kernels.rescoring.structs import Documents, ReadSegment, Rescoring, RescoringBuffers
from eliteness.kernels.text.strings import MULTIPLIER

_CACHE_LINE, _LINES_PREFETCHED = 64, 4


@inline
def _locate(rescoring: Rescoring, documents: Documents, count: Number) -> Number:
    """Find each document's segment and length. Returns their size in bytes, which their tokens cannot outnumber."""
    # Each step is a cache miss that needs the one before, so all documents take a step together.
    for index in range(count):
        ordinal = int64(-1)
        for doc_base in rescoring.doc_bases:
            ordinal += doc_base <= documents.doc_ids[index]
        segment = unpack(ReadSegment, rescoring.segments, ordinal)
        doc_id, documents.ordinals[index] = documents.doc_ids[index] - rescoring.doc_bases[ordinal], ordinal
        prefetch(segment.forward.offsets, doc_id * segment.forward.field_count)
        prefetch(segment.length_codes, doc_id)
    size = int64(0)
    for index in range(count):
        forward, _, _, lengths, length_codes = unpack(ReadSegment, rescoring.segments, documents.ordinals[index])
        doc_id = documents.doc_ids[index] - rescoring.doc_bases[documents.ordinals[index]]
        start = int64(forward.offsets[doc_id * forward.field_count])
        end = int64(forward.offsets[(doc_id + 1) * forward.field_count])
        for line in range(_LINES_PREFETCHED):
            prefetch(forward.data, min(start + line * _CACHE_LINE, end))
        documents.lengths[index] = max(lengths[length_codes[doc_id]], 1)
        size += end - start
    return size


@kernel
def _place_forms(forward: ForwardIndex, text: int, tokens: Mut[U32], forms: Mut[U32], positions: Mut[I64]) -> None:
    """Move a text's forms, which are its last tokens, each to just before its first word."""
    at, end, count = int64(start_of_forms(forward, text)), int64(forward.offsets[text + 1]), 0
    while at + 1 < end and count < len(tokens):
        _, position, _, at = read_form(forward.data, at, end)
        positions[count] = position
        count += 1
    words_left = len(tokens) - count
    for form in range(count):
        forms[form] = tokens[words_left + form]
    for form in range(count - 1, -1, -1):
        while words_left > positions[form]:
            words_left -= 1
            tokens[words_left + form + 1] = tokens[words_left]
        tokens[words_left + form] = forms[form]


@inline
def _map_terms(segment: ReadSegment, tokens: Array) -> None:
    """Replace a segment's term ids by their codes."""
    last, last_read = uint64(len(segment.term_map) - 1), uint64(segment.last_read)
    for at in range(len(tokens)):
        term = min(uint64(tokens[at]), last)
        read = min(term, last_read)
        tokens[at] = segment.term_map[read] + uint64(2) * (term - read)


@inline
def _find_firsts(codes: Array, table: Array, firsts: Array) -> None:
    """Write where each code first occurs. Frequent terms have low ids, so they never collide in the hash table."""
    mask = uint64(1)
    while mask < structs.SLOTS_PER_TOKEN * len(codes):
        mask += mask + uint64(1)
    for at in range(len(codes)):
        code = uint64(codes[at])
        slot = code >> uint64(1) & mask
        first = min(uint64(np.uint32(~table[slot])), uint64(at))
        while codes[first] != code:
            slot = slot + (code * MULTIPLIER >> uint64(32) | uint64(1)) & mask
            first = min(uint64(np.uint32(~table[slot])), uint64(at))
        table[slot], firsts[at] = ~first, first
    for slot in range(mask + uint64(1)):
        table[slot] = 0


@inline
def _number_terms(tokens: Array, query_size: Number, codes: Array, table: Array, firsts: Array) -> Number:
    """Replace each token's code by its local id, and list the codes. Returns how many there are.

    In one loop, each look at the table would have to wait for the count that the last one gave.
    """
    token_codes, count = codes[query_size:], uint64(query_size)
    for at in range(len(tokens)):
        token_codes[at] = tokens[at]
    _find_firsts(codes[: query_size + len(tokens)], table, firsts)
    for at in range(len(tokens)):
        # Everything is written whether or not the term is new, since a branch would be a coin toss.
        index = uint64(query_size + at)
        first, firsts[index], codes[count] = firsts[index], count, tokens[at]
        tokens[at] = firsts[first]
        count += uint64(first == index)
    return int64(count)


@kernel
def read_documents(rescoring_address: Address, buffers_address: Address, query_size: int, count: int) -> int:
    """Fill the lengths and tokens of the first `count` of `doc_ids`. Returns the number of local ids, or a status."""
    rescoring, buffers = unpack(Rescoring, rescoring_address, 0), unpack(RescoringBuffers, buffers_address, 0)
    documents, sizes, offsets = buffers.documents, buffers.sizes, buffers.documents.token_offsets
    sizes[structs.DOCUMENTS], sizes[structs.TOKENS] = count, query_size + _locate(rescoring, documents, count)
    if sizes[structs.TOKENS] >= len(buffers.tokens):
        return structs.NEEDS_ROOM
    offsets[0] = 0
    for index in range(count):
        segment = unpack(ReadSegment, rescoring.segments, documents.ordinals[index])
        forward, no_map = segment.forward, segment.term_map[:0]
        doc_id = documents.doc_ids[index] - rescoring.doc_bases[documents.ordinals[index]]
        texts, tokens = buffers.texts[: forward.field_count], buffers.tokens[offsets[index] :]
        for column in range(len(texts)):
            texts[column] = doc_id * len(texts) + column
        size = read_texts(forward, texts, no_map, tokens, buffers.text_lengths)
        _map_terms(segment, tokens[:size])
        offsets[index + 1] = offsets[index] + size
        first = int64(0)
        for column in range(len(texts)):
            end = first + buffers.text_lengths[column]
            if start_of_forms(forward, texts[column]) < forward.offsets[texts[column] + 1]:
                _place_forms(forward, texts[column], tokens[first:end], buffers.match_terms, buffers.match_positions)
            first = end
    tokens, unknown = buffers.tokens[: offsets[count]], 0
    for at in range(len(tokens)):
        unknown += tokens[at] == 0
    if unknown:
        return structs.NEEDS_DOCUMENT_TERMS
    return int(_number_terms(tokens, query_size, buffers.terms.codes, buffers.first_table, buffers.match_terms))
