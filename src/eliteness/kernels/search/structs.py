"""What the search kernels are given: the segments, a model, a batch of queries, a collector and scratch buffers."""

from typing import NamedTuple

from eliteness.kernels.columns.filters import NO_TESTS
from eliteness.kernels.jit.types import F32, F64, I64, U32, Address, Matrix, Mut
from eliteness.kernels.search.match import Clauses, MatchBuffers
from eliteness.kernels.search.plan import Plan, PlanOptions
from eliteness.kernels.text.strings import PackedStrings, StringBuffer
from eliteness.kernels.topk.merge import HitLists
from eliteness.kernels.topk.structs import RankBuffers, ScoringTables

# The kinds of collector. The first two need a model. SCORES and MATCHES are for a batch of one query.
#   TOP_K       Each query's best k hits.
#   SCORES      A hit for each of the collector's `doc_ids`, in their order, whether they match or not.
#   COUNT_ONLY  How many documents each query matches.
#   MATCHES     The doc ids of those, in place of hits.
TOP_K, SCORES, COUNT_ONLY, MATCHES = range(4)
# A kernel that cannot go on returns a negative status. These continue those of `query_analysis`.
#   NEEDS_WEIGHTS         `Execution.supply_weights` works them out, caches them, and searches again.
#   NEEDS_LARGER_BUFFERS  `Execution.run` allocates some and searches again. The fast path gives up.
#   ILLEGAL_WEIGHTS       `Execution.run` raises the error. The fast path gives up.
#   NEEDS_TEMPLATE        `Templates.add` makes one for the query's shape, and the fast path searches again.
#   DAMAGED - n           Like ILLEGAL_WEIGHTS, for a postings list of segment n.
DONE, NEEDS_WEIGHTS, NEEDS_LARGER_BUFFERS, ILLEGAL_WEIGHTS, NEEDS_TEMPLATE = 0, -4, -5, -6, -7
DAMAGED = -8


class ScoredSegment(NamedTuple):
    """A segment under one model and one filter."""

    tables: ScoringTables
    doc_base: int
    has_few_docs: bool
    """Whether so few documents pass the filter that each is looked up in the postings. They are `doc_ids`."""
    doc_ids: U32


class Segments(NamedTuple):
    """The addresses of packed arrays that have a row for each segment."""

    size: int
    dictionaries: Address
    scored: Address
    """Of `ScoredSegment`, if the collector needs scores."""
    match_sources: Address
    """Of `MatchSource`, if the batch has clauses or the collector has doc ids."""
    tests: I64 = NO_TESTS
    """A filter that the others do not yet reflect: see `eliteness.kernels.columns.filters`."""


class ModelParameters(NamedTuple):
    """What is the same for a model in all segments."""

    options: PlanOptions
    field_prefixes: PackedStrings
    """Under BM25F, what is put before a word to make its term in each field."""
    curves: Mut[F32]
    cache_id: int
    """This marks the model's entries in the weight cache, and changes with `curves`. With 0, nothing is cached."""
    weigher: Address = 0
    """Of a `Weigher`, or 0 if only Python can work out the weights."""


class Batch(NamedTuple):
    """Some queries."""

    terms: PackedStrings
    tokens: I64
    """The index of each query's terms in turn, each query ending with END_OF_QUERY."""
    boosts: F64
    """By token, or empty if all are 1."""
    clauses: Clauses
    matches_have_terms: bool
    """Whether every match has one of its query's terms, so that their doc freqs bound the number of hits."""
    is_interruptible: bool
    """Whether to stop between queries and segments, if the caller's deadline has passed."""


class WeightedTerms(NamedTuple):
    """A batch's terms, looked up and weighed."""

    doc_freqs: F64
    infos: Matrix[I64]
    """For each segment in turn, a row for each term."""
    weights: F64
    curve_starts: I64
    """Where each term's curves are in `curves`, if the model gives each term its own."""
    curves: F32


class CollectorArrays(NamedTuple):
    """What to gather for each query."""

    kind: int
    k: int
    lists: HitLists
    doc_ids: I64


class TermBuffers(NamedTuple):
    doc_freqs: Mut[F64]
    infos: Mut[Matrix[I64]]
    weights: Mut[F64]
    curve_starts: Mut[I64]
    field_terms: StringBuffer
    weight_cache: Mut[Matrix[I64]]
    unweighed: Mut[I64]
    weigher_buffers: Address


class Scratch(NamedTuple):
    """The buffers in which one thread searches."""

    terms: TermBuffers
    plan: Plan
    rank: RankBuffers
    match: MatchBuffers
