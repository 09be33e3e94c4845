"""What the rescoring kernels are given: the segments, a model's options and term table, and scratch buffers.

The kernels work on one query at a time. They give each term of the query and then of its documents a local id, in
order of first occurrence, so that nothing depends on the term ids of any segment.
"""

from typing import NamedTuple

from eliteness.kernels.indexing.forward_index import ForwardIndex
from eliteness.kernels.jit.types import F32, F64, I64, U16, U32, U64, Address, Matrix, Mut
from eliteness.kernels.search.structs import Batch
from eliteness.kernels.text.strings import PackedStrings, StringBuffer

# The columns of the term table. A row is filled when a query first needs it.
#   EXPANSION_WEIGHT  The term's weight, or 0 if it must not be added to a query. Stop words never are.
#   PASSAGE_FACTOR    What turns its weight among documents into its weight among passages.
#   RATE_FACTOR       What turns its weight into that of its rate.
#   RATE_PER_COUNT    One over its expected count in `prior_words` words. It is 0 until the row is filled.
EXPANSION_WEIGHT, PASSAGE_FACTOR, RATE_FACTOR, RATE_PER_COUNT = range(4)
TERM_COLUMNS = 4
# The columns of a document's gains.
EARLY_WORDS, NEAR_WORDS, BEST_PASSAGE, WORD_RATES, HEAD_START = range(5)
GAIN_COLUMNS = 5
# A kernel that cannot go on returns a negative status. The caller supplies what it lacks, and calls it again.
#   NEEDS_ROOM            Buffers for `sizes[TOKENS]` tokens.
#   NEEDS_DOCUMENT_TERMS  Entries in the term maps for the first `sizes[DOCUMENTS]` of `doc_ids`.
#   NEEDS_QUERY_TERM      An entry in the term map of `sizes[ORDINAL]` for `sizes[SEGMENT_TERM]`.
#   NEEDS_ROWS            Rows of the term table for the first `sizes[MISSING]` of `missing`.
DONE, NEEDS_ROOM, NEEDS_DOCUMENT_TERMS, NEEDS_QUERY_TERM, NEEDS_ROWS = 0, -1, -2, -3, -4
# The entries of `RescoringBuffers.sizes`. The last two are results: how many terms were added to the query, and how
# many of the best rescored documents no other document can reach.
TOKENS, DOCUMENTS, ORDINAL, SEGMENT_TERM, MISSING, ADDED, CERTAIN = range(7)
SIZE_COUNT, SLOTS_PER_TOKEN = 7, 2


class PassageOptions(NamedTuple):
    """BM25's parameters for a collection of passages."""

    words: int
    average_length: float
    k1: float
    b: float


class ExpansionOptions(NamedTuple):
    share: float
    """The most that the added terms give a document that voted for them, as a multiple of the best score."""
    terms: int
    min_documents: int
    short_query: int
    """A query with more terms than this gets a smaller share."""
    short_document: int
    """So does one whose voters are longer than this."""


class RescoringOptions(NamedTuple):
    """The first three are those of the first pass. The next four multiply the gains."""

    k1: float
    b: float
    average_length: float
    lead: float
    near: float
    passage: float
    rate: float
    prior_words: float
    passages: PassageOptions
    expansion: ExpansionOptions


class ReadSegment(NamedTuple):
    forward: ForwardIndex
    term_map: U32
    """By the segment's term id: its code, or 0 if it has none yet.

    A code is twice one more than the id that holds for all segments, plus one for a stop word.
    """
    last_read: int
    """From this entry of the map on, the codes go up in twos. They are worked out, which spares a cache miss."""
    lengths: U32
    length_codes: U16


class RowSource(NamedTuple):
    """What a kernel needs to fill rows of the term table by itself."""

    weigher: Address
    """Of a `Weigher`, or 0 if only Python can fill them."""
    dictionaries: Address
    names: PackedStrings
    """By term id. Terms with higher ids are left to Python."""


class Rescoring(NamedTuple):
    """One model on one snapshot."""

    options: RescoringOptions
    segments: Address
    """Of `ReadSegment`."""
    doc_bases: I64
    terms: Mut[Matrix[F64]]
    """The term table, by half a term's code."""
    row_source: RowSource


class Documents(NamedTuple):
    """A query's hits, and then any documents that are known to be relevant."""

    doc_ids: Mut[I64]
    ordinals: Mut[I64]
    lengths: Mut[F64]
    token_offsets: Mut[I64]
    scores: Mut[F64]
    gains: Mut[Matrix[F64]]
    trust: Mut[F64]
    added_scores: Mut[F64]


class LocalTerms(NamedTuple):
    """Each array is by local id."""

    codes: Mut[U32]
    weights: Mut[F64]
    """Only the query's terms have these, and `passage_weights` and `nearness`."""
    passage_weights: Mut[F64]
    nearness: Mut[F64]
    tfs: Mut[U32]
    """All zeros between documents."""
    doc_counts: Mut[U32]
    votes: Mut[F64]


class Postings(NamedTuple):
    """Each document's distinct terms, other than stop words."""

    offsets: Mut[I64]
    terms: Mut[U32]
    saturations: Mut[F64]


class RowBuffers(NamedTuple):
    """The terms whose rows are being filled."""

    slots: Mut[I64]
    names: StringBuffer
    infos: Mut[Matrix[I64]]
    doc_freqs: Mut[F64]
    indexes: I64
    """The numbers from 0 up."""
    values: Mut[F64]
    weigher_buffers: Address


class SecondPassBuffers(NamedTuple):
    """An expanded query, and what merging its hits takes."""

    empty_batch: Batch
    names: StringBuffer
    tokens: Mut[I64]
    boosts: Mut[F64]
    scores: Mut[F32]
    offsets: Mut[I64]
    keys: Mut[Matrix[U64]]


class RescoringBuffers(NamedTuple):
    """The buffers in which one thread rescores. Those of no stated size have room for all the tokens."""

    sizes: Mut[I64]
    documents: Documents
    terms: LocalTerms
    postings: Postings
    first_table: Mut[U32]
    """A hash table of where each code first occurs, with the bits inverted. It is all zeros between queries.

    Its size is a power of two, with at least SLOTS_PER_TOKEN slots for each token.
    """
    texts: Mut[I64]
    """By field, like `text_lengths`."""
    text_lengths: Mut[U32]
    tokens: Mut[U32]
    match_terms: Mut[U32]
    match_positions: Mut[I64]
    keys: Mut[U64]
    sort_buffer: Mut[U64]
    candidate_codes: Mut[U32]
    missing: Mut[U32]
    added_codes: Mut[U32]
    added_boosts: Mut[F64]
    rows: RowBuffers
    second_pass: Address
