"""Filling the rows of the term table that a query needs, or listing them for Python to fill."""

from eliteness.kernels.jit.decorators import inline, kernel
from eliteness.kernels.jit.packed import unpack
from eliteness.kernels.jit.simd import prefetch
from eliteness.kernels.jit.types import U32, Address, Array, Number, int64
from eliteness.kernels.rescoring import structs
from eliteness.kernels.rescoring.structs import Rescoring, RescoringBuffers
from eliteness.kernels.search.structs import DONE
from eliteness.kernels.search.terms import look_up_terms
from eliteness.kernels.search.weigher import FoundTerms, weigh_terms
from eliteness.kernels.text.strings import PADDING, PackedStrings, StringBuffer, append


@inline
def append_name(names: PackedStrings, code: Number, buffer: StringBuffer, count: Number) -> Number:
    """Add a term's name after `count` others. Returns whether it is among the `names`, and there was room."""
    term, at = int64(code >> 1) - 1, int64(buffer.offsets[count])
    if not 0 <= term < len(names.offsets) - 1 or count + 1 == len(buffer.offsets):
        return False
    name = names.data[names.offsets[term] : names.offsets[term + 1] - 1]
    if at + len(name) + PADDING >= len(buffer.data):
        return False
    buffer.offsets[count + 1] = append(buffer.data, at, name)
    return True


@inline
def has_rows(rescoring: Address, buffers: Address, table: Array, codes: Array) -> Number:
    """Return whether some terms have their rows, once the kernels have filled those that they can."""
    missing = 0
    for code in codes:
        missing += not table[code >> 1, structs.RATE_PER_COUNT]
    return not missing or _fill_rows(rescoring, buffers, codes) == missing


@kernel
def _fill_rows(rescoring_address: Address, buffers_address: Address, codes: U32) -> int:
    """Return how many rows it has filled. Whatever goes wrong is left for Python to report."""
    rescoring, rows = unpack(Rescoring, rescoring_address, 0), unpack(RescoringBuffers, buffers_address, 0).rows
    (weigher, dictionaries, names), table, (data, offsets), count = (
        rescoring.row_source,
        rescoring.terms,
        rows.names,
        int64(0),
    )
    for code in codes:
        prefetch(names.offsets, code >> 1)
    for code in codes:
        is_missing = weigher and not table[code >> 1, structs.RATE_PER_COUNT]
        if is_missing and append_name(names, code, rows.names, count):
            rows.slots[count], count = code >> 1, count + 1
    words, no_prefixes = PackedStrings(data, offsets[: count + 1]), PackedStrings(data, offsets[:1])
    infos, doc_freqs = rows.infos[: count * len(rescoring.doc_bases)], rows.doc_freqs[:count]
    status = look_up_terms(dictionaries, len(rescoring.doc_bases), words, no_prefixes, rows.names, infos, doc_freqs)
    for doc_freq in doc_freqs:
        count *= doc_freq > 0
    found = FoundTerms(words, infos, doc_freqs)
    if not count or status != DONE:
        return 0
    if not weigh_terms(weigher, rows.weigher_buffers, found, rows.indexes[:count], rows.values):
        return 0
    # The last column is written last, since it tells other threads that the row is there.
    for column in range(structs.TERM_COLUMNS):
        for index in range(count):
            table[rows.slots[index], column] = rows.values[index * structs.TERM_COLUMNS + column]
    return int(count)


@kernel
def list_missing_rows(
    rescoring: Address, buffers_address: Address, query_size: int, term_count: int, least: int
) -> int:
    """Add to `missing` the terms without a row that are the query's, or that its documents have `least` times.

    Those are all that the query may need, so it stops only once. Returns NEEDS_ROWS.
    """
    table, buffers = unpack(Rescoring, rescoring, 0).terms, unpack(RescoringBuffers, buffers_address, 0)
    sizes, codes, tfs = buffers.sizes, buffers.terms.codes, buffers.terms.tfs
    for token in buffers.tokens[: buffers.documents.token_offsets[sizes[structs.DOCUMENTS]]]:
        tfs[token] += 1
    for term in range(term_count):
        may_be_needed = term < query_size or (tfs[term] >= least and not codes[term] & 1)
        has_room = sizes[structs.MISSING] < len(buffers.missing)
        if may_be_needed and has_room and not table[codes[term] >> 1, structs.RATE_PER_COUNT]:
            buffers.missing[sizes[structs.MISSING]] = codes[term]
            sizes[structs.MISSING] += 1
        tfs[term] = 0
    return structs.NEEDS_ROWS
