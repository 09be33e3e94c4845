"""The buffers in which the fast path analyses and searches queries."""

from weakref import WeakKeyDictionary

import numpy as np

from eliteness._util.arrays import Array
from eliteness.analysis.analyzer import Analyzer
from eliteness.analysis.scan import form_buffers
from eliteness.kernels.columns.collect import Picked
from eliteness.kernels.jit.packed import Packed
from eliteness.kernels.search import match, structs
from eliteness.kernels.search.fast_path import TextSearch
from eliteness.kernels.search.sorting import MAX_SORTED, SortBuffers
from eliteness.kernels.search.variants import VariantBuffers
from eliteness.kernels.text import query_analysis
from eliteness.kernels.text.forms import TEXT_PER_BYTE, WORDS_PER_BYTE
from eliteness.kernels.text.query_analysis import QueryAnalysis
from eliteness.kernels.text.strings import PADDING, Interner, StringBuffer
from eliteness.kernels.text.tokenize import Words
from eliteness.query.encoding import EMPTY_BATCH
from eliteness.scoring.top_docs import TopDocs
from eliteness.search import scratch
from eliteness.search.templates import MAX_SHAPES, Templates
from eliteness.search.variants import variant_buffers
from eliteness.strings import SEED, Strings, decode

MAX_BYTES, MAX_QUERIES = 2**16, 1024
_MAX_WORDS, _MAX_TEXT = WORDS_PER_BYTE * MAX_BYTES + MAX_QUERIES, TEXT_PER_BYTE * (MAX_BYTES + PADDING)
_CACHED_WORDS, _CACHED_BYTES, _RECENT_WORDS = 2**16, 2**20, 2**14


class TextBuffers:
    """An analyzer's word cache, and all else that one thread needs. Pages that are never written cost nothing."""

    def __init__(self, analyzer: Analyzer) -> None:
        self.analysis = QueryAnalysis(
            rules=analyzer.scanner.rules,
            lowers=analyzer.scanner.lowers,
            has_forms=analyzer.scanner.has_forms,
            sizes=np.zeros(query_analysis.SIZE_COUNT, np.int64),
            cached_words=_interner(_CACHED_WORDS),
            cached_terms=_interner(_CACHED_WORDS),
            word_terms=_integers(_CACHED_WORDS),
            texts=StringBuffer(np.zeros(2 * MAX_BYTES, np.uint8), _integers(MAX_QUERIES + 1)),
            words=Words(np.zeros(_MAX_TEXT, np.uint8), _integers(_MAX_WORDS, 2), _integers(MAX_QUERIES + 1)),
            forms=form_buffers(_MAX_WORDS),
            word_ids=_integers(_MAX_WORDS),
            terms=StringBuffer(np.zeros(_CACHED_BYTES, np.uint8), _integers(_CACHED_WORDS)),
            term_ids=_integers(_CACHED_WORDS),
            term_indexes=_integers(_CACHED_WORDS),
            tokens=np.zeros(_MAX_WORDS, np.int64),
            boosts=np.zeros(_MAX_WORDS),
        )
        self.scratch, self.rows = scratch.allocate(), TopDocs.allocate(MAX_QUERIES).rows
        self.templates = templates = Templates(_interner(MAX_SHAPES))
        any_term, first_rows = np.zeros((1, match.CLAUSE_COLUMNS), np.int64), np.zeros(1, np.int64)
        any_term[0, [match.KIND, match.IS_REQUIRED, match.END_ROW]] = match.ANY_TERM, True, 1
        for_clauses = templates.shapes, templates.addresses, templates.current_address, any_term, first_rows
        search = TextSearch(self.analysis, self.scratch.address, self.rows, EMPTY_BATCH, *for_clauses)
        self._packed, self._matches_capacity, self._variants_capacity = Packed(TextSearch, [search]), -1, -1
        self.address = self._packed.address
        # A memoryview is quicker to index than an array.
        self._sizes, words = self.analysis.sizes.data, self.analysis.cached_words
        self._word_data, self._word_offsets = words.data.data, words.offsets.data

    def for_matches(self, doc_count: int) -> Packed[SortBuffers]:
        if self._matches_capacity < doc_count:
            self._matches_capacity = size = 2 * doc_count  # The index may grow.
            matches, kept, distances = (np.empty(size + MAX_SORTED, kind) for kind in ("u8", "i8", "u4"))
            scored, *picked = (np.empty(MAX_SORTED, kind) for kind in ("u8", "i8", "f8", "i8"))
            self._for_matches = Packed(SortBuffers, [SortBuffers(matches, kept, distances, scored, Picked(*picked))])
        return self._for_matches

    def for_variants(self, doc_count: int) -> Packed[VariantBuffers]:
        if self._variants_capacity < doc_count:
            self._variants_capacity = size = 2 * doc_count
            self._for_variants = variant_buffers(self.scratch.address, size)
        return self._for_variants

    def new_words(self) -> list[str]:
        first, end = self._sizes[query_analysis.WORDS_WITH_TERMS], self._sizes[query_analysis.CACHED_WORDS]
        return decode(self._word_data[self._word_offsets[first] : self._word_offsets[end] - 1]).split("\0")

    def terms(self) -> tuple[list[str], Strings]:
        """Return the terms that the kernel has just listed."""
        data, offsets = self.analysis.terms
        terms = Strings(data, offsets[: self._sizes[query_analysis.BATCH_TERMS] + 1])
        return decode(data[: terms.offsets[-1]]).split("\0")[:-1], terms

    def batch(self) -> tuple[list[str], structs.Batch]:
        """Return the terms and the batch that the kernel has just made."""
        names, terms = self.terms()
        if template := self.templates.current:
            return names, template._replace(terms=terms)
        tokens = self.analysis.tokens[: self._sizes[query_analysis.BATCH_TOKENS]]
        boosts = self.analysis.boosts[: self._sizes[query_analysis.BATCH_BOOSTS]]
        return names, structs.Batch(terms, tokens, boosts, *EMPTY_BATCH[3:])


def _integers(*shape: int) -> Array:
    return np.zeros(shape, np.uint32)


def _interner(capacity: int) -> Interner:
    data, recent = np.zeros(_CACHED_BYTES, np.uint8), np.zeros(_RECENT_WORDS, np.uint64)
    return Interner(data, _integers(capacity), _integers(2 * capacity), SEED, recent)


# The buffers that no thread is using. They are kept by analyzer, so that their words outlive commits.
idle_buffers: WeakKeyDictionary[Analyzer, list[TextBuffers]] = WeakKeyDictionary()
