"""A search from its terms to its hits."""

from eliteness.kernels.jit.decorators import kernel
from eliteness.kernels.jit.packed import unpack
from eliteness.kernels.jit.types import Address
from eliteness.kernels.search import post_filter, structs
from eliteness.kernels.search.segments import search_segments
from eliteness.kernels.search.structs import Batch, CollectorArrays, ModelParameters, Scratch, Segments, WeightedTerms
from eliteness.kernels.search.terms import find_weights, look_up_terms
from eliteness.kernels.text.strings import PADDING


@kernel
def search_terms(
    segments: Segments, model_address: Address, scratch: Address, batch: Batch, collector: CollectorArrays
) -> int:
    """Look up a batch's terms, and search if their weights are known."""
    model, buffers = unpack(ModelParameters, model_address, 0), unpack(Scratch, scratch, 0).terms
    prefixes, word_count = model.field_prefixes, len(batch.terms.offsets) - 1
    term_count = word_count * len(prefixes.offsets)
    text_size = batch.terms.offsets[-1] + word_count * prefixes.offsets[-1]
    if term_count * max(segments.size, 1) > len(buffers.infos) or text_size + PADDING > len(buffers.field_terms.data):
        return structs.NEEDS_LARGER_BUFFERS
    infos, doc_freqs = buffers.infos[: term_count * segments.size], buffers.doc_freqs[:term_count]
    status = look_up_terms(
        segments.dictionaries, segments.size, batch.terms, prefixes, buffers.field_terms, infos, doc_freqs
    )
    if status != structs.DONE:
        return status
    if collector.kind <= structs.SCORES and not find_weights(model, batch.terms, infos, doc_freqs, buffers):
        return structs.NEEDS_WEIGHTS
    terms = WeightedTerms(doc_freqs, infos, buffers.weights[:word_count], buffers.curve_starts, model.curves)
    depth = post_filter.depth_for(segments, batch, doc_freqs, collector, scratch)
    if depth and post_filter.collect(segments, model_address, scratch, batch, terms, collector, depth):
        return structs.DONE
    return search_segments(segments, model_address, scratch, batch, terms, collector)
