"""What the top-k kernels are given: a segment with a model's tables, a query, and scratch buffers.

A score is `norm * sum`. The norm is the model's saturation of one occurrence at the document's length. The sum takes
a term's weight from a tf = 1 posting, and its weight times the impact's ratio to the norm from any other.
If each term has a curve of its own, the norm is 1 and the ratios are that curve.
"""

from typing import NamedTuple

from eliteness.kernels.jit.decorators import kernel
from eliteness.kernels.jit.types import F32, F64, I64, U8, U16, U32, U64, Bools, Matrix, Mut
from eliteness.kernels.postings.accumulate import Candidates, PostingsScorer
from eliteness.kernels.postings.lookup import Lookup

# A curve follows two values, which are its greatest magnitudes for a tf = 1 posting and for any posting.
# The second is negated if the curve has a value below zero, which only a curve by length may.
CURVE_HEADER = 2


class FieldTables(NamedTuple):
    """What BM25F adds to a segment's tables. For other models, `weights` is empty."""

    weights: Matrix[F32]
    """What one occurrence counts as, by document: in its longest field, and then in each field that has terms."""
    impact_tfs: U32
    k1: float
    curve_size: int
    """The curves are one for each column of `weights`."""


class ScoringTables(NamedTuple):
    """One model's formulas, worked out for one segment."""

    length_codes: U16
    length_norms: F32
    """By length code."""
    doc_norms: F32
    """By doc id, in place of those, for a cosine or for BM25F."""
    addends: F32
    """By length code, if the model has any."""
    min_addend: float
    max_addend: float
    max_scores: F32
    """By n: the highest saturation among the tf = 1 postings and the first n impacts. The first is the highest norm."""
    norm_bounds: U8
    """By doc id, through the end of the last window. It is 0 for a document that is deleted or filtered out."""
    impact_norm_bounds: U8
    """By impact, if a norm depends on the length alone. These take no account of deletions or filters."""
    nonempty_windows: Bools
    curve_kind: int
    curves: F32
    """By impact, for a shared curve. Curves of single terms come with the query instead."""
    impact_bins: U32
    fields: FieldTables


class Leaf(NamedTuple):
    """One segment, ready to be scored."""

    scorer: PostingsScorer
    tables: ScoringTables
    doc_base: int
    tests: I64
    """The clauses of a filter that the norm bounds do not reflect, if there is one."""


class PlannedQuery(NamedTuple):
    """One planned query."""

    terms: I64
    """Its distinct terms, as indexes among the batch's."""
    weights: F32
    boost_sum: float
    lists: U64
    """The ids of its lists, in the order in which they are added."""
    word_count: int
    """How many of the batch's terms are whole words. Under BM25F, as many follow for each field."""


class WindowBuffers(NamedTuple):
    """Each array has an entry for each offset of a window."""

    sums: Mut[F32]
    """This and `carried` are all zeros between windows."""
    carried: Mut[F64]
    lookup: Lookup
    marks: Mut[U8]
    candidates: Candidates


class QueryLists(NamedTuple):
    """A query's lists in one segment."""

    order: U64
    weights: Mut[F32]
    """By list id."""
    max_scores: Mut[F32]
    """By list id, and never below zero: the most that a flat list adds to a sum, or that another adds to a score."""
    remaining: Mut[Matrix[F32]]
    """By index in `order`, for the current window: the most that the flat lists, and the others, from there on add."""


class RankBuffers(NamedTuple):
    window: WindowBuffers
    blocks: Mut[Matrix[Matrix[I64]]]
    """Each window's table of blocks."""
    window_order: Mut[U64]
    list_weights: Mut[F32]
    list_max_scores: Mut[F32]
    remaining: Mut[Matrix[F32]]
    keys: Mut[U64]
    sort_buffer: Mut[U64]
    field_sums: Mut[Matrix[F64]]


@kernel
def spread_norm_bounds(by_length_code: U8, length_codes: U16, norm_bounds: Mut[U8]) -> None:
    """Look up each document's norm bound. NumPy would first widen every code, which is most of a new model's cost."""
    for doc_id in range(len(length_codes)):
        norm_bounds[doc_id] = by_length_code[length_codes[doc_id]]
