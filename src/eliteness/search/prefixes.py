"""The fast path of a query that is one prefix, whose completions go straight to a kernel."""

import numpy as np

from eliteness._util.arrays import Array
from eliteness.kernels.jit.packed import Packed
from eliteness.kernels.postings.layout import MAX_WINDOW_SIZE
from eliteness.kernels.postings.union import CURSOR_COLUMNS
from eliteness.kernels.search import structs
from eliteness.kernels.search.prefixes import PrefixBuffers, search_completions
from eliteness.kernels.search.structs import Scratch, Segments
from eliteness.query.encoding import encode
from eliteness.query.parser import MAX_EXPANSIONS
from eliteness.query.tree import TermsQuery
from eliteness.scoring.scorer import Scorer
from eliteness.scoring.synonyms import SynonymSaturations, union_buffers
from eliteness.scoring.top_docs import TopDocs
from eliteness.strings import Strings

# The kernel may first ask for a weight, and then for more rows.
_ATTEMPTS = 3

_idle_buffers: list[Packed[PrefixBuffers]] = []


def _allocate_buffers() -> Packed[PrefixBuffers]:
    cursors, weights = np.empty((MAX_EXPANSIONS, CURSOR_COLUMNS), np.int64), np.empty(MAX_EXPANSIONS)
    tfs, missing_row = np.empty(MAX_WINDOW_SIZE), np.zeros(1, np.int64)
    one_term = encode([TermsQuery(["term"])]).batch, TopDocs.allocate(1).rows
    return Packed(PrefixBuffers, [PrefixBuffers(union_buffers(), cursors, weights, tfs, missing_row, *one_term)])


def rank_completions(
    scorer: Scorer, tables: SynonymSaturations, segments: Segments, scratch: Packed[Scratch],
    typed: str, names: list[str], hits: Array,
) -> int:  # fmt: skip
    """Fill `hits` and return how many there are, or a negative number if the model's tables cannot serve."""
    variants, typed_index = Strings.pack(names), names.index(typed) if typed in names else -1
    try:
        buffers = _idle_buffers.pop()
    except IndexError:
        buffers = _allocate_buffers()
    for _ in range(_ATTEMPTS):
        model, packed = scorer.parameters, tables.packed
        addresses = model.address, packed.address, scratch.address, buffers.address
        status = search_completions.native(segments, *addresses, variants, typed_index, hits)
        if status == structs.NEEDS_WEIGHTS:
            if not scorer.cache_by_doc_freq(scratch.rows[0].terms.doc_freqs[: len(names)]):
                break
        elif status != structs.NEEDS_TABLES or not tables.grow(2 * buffers.rows[0].missing_row.item()):
            break
    _idle_buffers.append(buffers)
    return status
