"""The fast path of a query with prefixes, typos or a fuzzy word, whose terms and variants go straight to a kernel."""

import numpy as np

from eliteness._util.arrays import Array
from eliteness.kernels.formulas import MAX_VALUES, REGISTERS_SHAPE
from eliteness.kernels.jit.packed import Packed
from eliteness.kernels.jit.types import Address
from eliteness.kernels.postings.union import CURSOR_COLUMNS
from eliteness.kernels.search.variants import VariantBuffers
from eliteness.kernels.spelling.completions import SCRATCH_PER_TERM
from eliteness.kernels.text.strings import StringBuffer
from eliteness.kernels.topk.keys import RADIX
from eliteness.query.encoding import EMPTY_BATCH
from eliteness.query.variants import Expansion
from eliteness.scoring.synonyms import union_buffers
from eliteness.scoring.top_docs import TopDocs
from eliteness.search.shard_search import MAX_SHALLOW_K
from eliteness.strings import encode

_MAX_TERMS, _MAX_TERM_BYTES = 2**14, 2**18


def variant_buffers(scratch: Address, doc_count: int) -> Packed[VariantBuffers]:
    """Pages that are never written cost nothing."""
    buffers = VariantBuffers(
        scratch=scratch,
        union=union_buffers(),
        terms=StringBuffer(np.empty(_MAX_TERM_BYTES, np.uint8), np.empty(_MAX_TERMS + 1, np.uint32)),
        cursors=np.empty((_MAX_TERMS, CURSOR_COLUMNS), np.int64),
        registers=np.empty(REGISTERS_SHAPE),
        pending=np.empty(MAX_VALUES, np.int64),
        values=np.empty(MAX_VALUES),
        evaluated=np.empty(MAX_VALUES, np.int64),
        starts=np.empty(2, np.int64),
        weights=np.empty(_MAX_TERMS),
        completion_scratch=np.empty(SCRATCH_PER_TERM * _MAX_TERMS, np.uint32),
        doc_ids=np.empty((2, doc_count), np.int64),
        gains=np.empty((2, doc_count)),
        plain_hits=np.empty(doc_count, np.uint64),
        best_scores=np.empty(MAX_SHALLOW_K, np.float32),
        best_offsets=np.zeros(2, np.int64),
        merge_buffers=np.empty((2, 2 * MAX_SHALLOW_K + 1 + RADIX), np.uint64),
        tokens=np.empty(_MAX_TERMS + 1, np.int64),
        rows=TopDocs.allocate(1).rows,
        empty_batch=EMPTY_BATCH,
    )
    return Packed(VariantBuffers, [buffers])


def flattened(expansion: Expansion) -> tuple[bytes, Array, Array]:
    """Return the text, the starts and the weights that `search_variants` takes."""
    names, groups = expansion
    starts, weights = [len(names)], list[float]()
    for group in groups:
        names = [*names, *group]
        weights += group.values()
        starts.append(len(names))
    return encode("\0".join(names)), np.array(starts, np.int64), np.array(weights, np.float64)
