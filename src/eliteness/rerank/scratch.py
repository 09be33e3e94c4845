"""The scratch buffers in which the rescoring kernels work."""

import numpy as np

from eliteness.kernels.jit.packed import Packed
from eliteness.kernels.postings.dictionary import TERM_INFO_COLUMNS
from eliteness.kernels.rescoring import structs
from eliteness.kernels.rescoring.structs import (
    Documents,
    LocalTerms,
    Postings,
    RescoringBuffers,
    RowBuffers,
    SecondPassBuffers,
)
from eliteness.kernels.text.strings import StringBuffer
from eliteness.kernels.topk.keys import RADIX
from eliteness.query.encoding import EMPTY_BATCH
from eliteness.scoring.weigher import allocate_buffers

MAX_SECOND_PASS_K = 2**11
# So many terms' names are handled at once.
_MAX_NAMES, _NAME_BYTES = 2**10, 2**16
# A field's id is one byte.
_MAX_COLUMNS = 256


def allocate(tokens: int, count: int, added: int, segment_count: int) -> Packed[RescoringBuffers]:
    """Return buffers for so many tokens, documents and added terms. Pages that are never written cost nothing."""
    documents = Documents(
        doc_ids=np.empty(count, np.int64),
        ordinals=np.empty(count, np.int64),
        lengths=np.empty(count),
        token_offsets=np.empty(count + 1, np.int64),
        scores=np.empty(count),
        gains=np.empty((count, structs.GAIN_COLUMNS)),
        trust=np.empty(count),
        added_scores=np.empty(count),
    )
    local_terms = LocalTerms(
        codes=np.empty(tokens + 1, np.uint32),
        weights=np.empty(tokens),
        passage_weights=np.empty(tokens),
        nearness=np.empty(tokens),
        tfs=np.zeros(tokens, np.uint32),
        doc_counts=np.empty(tokens, np.uint32),
        votes=np.empty(tokens),
    )
    weigher_buffers = allocate_buffers()
    names = StringBuffer(np.empty(_NAME_BYTES, np.uint8), np.zeros(_MAX_NAMES + 1, np.uint32))
    second_pass = SecondPassBuffers(
        empty_batch=EMPTY_BATCH,
        names=names,
        tokens=np.empty(_MAX_NAMES + 1, np.int64),
        boosts=np.ones(_MAX_NAMES + 1),
        scores=np.empty(count, np.float32),
        offsets=np.empty(2, np.int64),
        keys=np.empty((2, MAX_SECOND_PASS_K + 2 * count + 1 + RADIX), np.uint64),
    )
    packed_second_pass = Packed(SecondPassBuffers, [second_pass])
    rows = RowBuffers(
        slots=np.empty(_MAX_NAMES, np.int64),
        names=names,
        infos=np.empty((_MAX_NAMES * segment_count, TERM_INFO_COLUMNS), np.int64),
        doc_freqs=np.empty(_MAX_NAMES),
        indexes=np.arange(_MAX_NAMES),
        values=np.empty(_MAX_NAMES * structs.TERM_COLUMNS),
        weigher_buffers=weigher_buffers.address,
    )
    buffers = RescoringBuffers(
        sizes=np.zeros(structs.SIZE_COUNT, np.int64),
        documents=documents,
        terms=local_terms,
        postings=Postings(np.empty(count + 1, np.int64), np.empty(tokens, np.uint32), np.empty(tokens)),
        first_table=np.zeros(1 << (structs.SLOTS_PER_TOKEN * tokens).bit_length(), np.uint32),
        texts=np.empty(_MAX_COLUMNS, np.int64),
        text_lengths=np.empty(_MAX_COLUMNS, np.uint32),
        tokens=np.empty(tokens, np.uint32),
        match_terms=np.empty(tokens + 1, np.uint32),
        match_positions=np.empty(tokens + 1, np.int64),
        keys=np.empty(tokens + count, np.uint64),
        sort_buffer=np.empty(tokens + count + RADIX, np.uint64),
        candidate_codes=np.empty(tokens, np.uint32),
        missing=np.empty(tokens, np.uint32),
        added_codes=np.empty(added, np.uint32),
        added_boosts=np.empty(added),
        rows=rows,
        second_pass=packed_second_pass.address,
    )
    return Packed(RescoringBuffers, [buffers], (weigher_buffers, packed_second_pass))
