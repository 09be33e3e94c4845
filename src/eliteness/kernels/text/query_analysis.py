"""From the texts of queries to their terms, through a cache of the words that earlier queries had."""

from typing import NamedTuple

from eliteness.kernels.jit.decorators import inline, inline_early
from eliteness.kernels.jit.types import F64, I64, U32, Array, Mut, Number, int64, uint64
from eliteness.kernels.text.forms import COMPOUND_WEIGHT, FormBuffers, FormRules
from eliteness.kernels.text.scan import scan
from eliteness.kernels.text.strings import PADDING, Interner, StringBuffer, append, find_offsets, intern
from eliteness.kernels.text.tokenize import Words

END_OF_QUERY = -1
STOP_BYTE = ord(" ")
# The outcomes. With NEEDS_TERMS, the cache has new words whose terms only Python can work out.
ANALYZED, UNSUPPORTED_TEXT, NEEDS_TERMS, CACHE_FULL = 0, -1, -2, -3
# The entries of `QueryAnalysis.sizes`.
CACHED_WORDS, WORDS_WITH_TERMS, CACHED_TERMS, BATCH_TERMS, BATCH_TOKENS, BATCH_BOOSTS = range(6)
SIZE_COUNT = 6


class QueryAnalysis(NamedTuple):
    """One analyzer's rules and word cache, and the buffers in which a batch of queries is analysed."""

    rules: FormRules
    lowers: bool
    has_forms: bool
    sizes: Mut[I64]
    cached_words: Interner
    cached_terms: Interner
    word_terms: Mut[U32]
    """The id of each cached word's term."""
    texts: StringBuffer
    words: Words
    forms: FormBuffers
    """Its extents stay zeros unless `has_forms`."""
    word_ids: Mut[U32]
    terms: StringBuffer
    """The batch's distinct terms."""
    term_ids: Mut[U32]
    term_indexes: Mut[U32]
    """By term id: one more than its index among the batch's terms. It is all zeros between batches."""
    tokens: Mut[I64]
    """The index of each query's terms in turn, each query ending with END_OF_QUERY."""
    boosts: Mut[F64]
    """By token. A batch has none unless it has a compound."""


@inline
def copy_strings(joined: bytes, data: Array, offsets: Array) -> bool:
    """Copy strings that are joined by zero bytes. Returns whether they fit, and are as many as `offsets` is for."""
    if len(joined) + PADDING >= len(data):
        return False
    for at in range(len(joined)):
        data[at] = joined[at]
    data[len(joined)] = 0
    return find_offsets(data[: len(joined) + 1 + PADDING], offsets)


@inline_early
def spans_of(analysis: QueryAnalysis) -> Array:
    """Return where the words are that `look_up_words` has just found."""
    return analysis.forms.spans if analysis.has_forms or analysis.rules.is_code else analysis.words.spans


@inline
def look_up_words(analysis: QueryAnalysis, text: bytes, query_count: Number) -> int:
    """Find the words of some queries, which are joined by zero bytes, and give each its id in the cache."""
    data, offsets = analysis.texts.data[: len(text) + 1 + PADDING], analysis.texts.offsets[: query_count + 1]
    if query_count >= len(offsets) or not copy_strings(text, analysis.texts.data, offsets):
        return UNSUPPORTED_TEXT
    words, sizes = analysis.words, analysis.sizes
    if not scan(data, offsets, analysis.rules, analysis.lowers, analysis.has_forms, words, analysis.forms):
        return UNSUPPORTED_TEXT
    spans = spans_of(analysis)[: words.offsets[query_count]]
    done, sizes[CACHED_WORDS] = intern(analysis.cached_words, sizes[CACHED_WORDS], words.text, spans, analysis.word_ids)
    if done < len(spans):
        return CACHE_FULL
    return NEEDS_TERMS if sizes[CACHED_WORDS] > sizes[WORDS_WITH_TERMS] else ANALYZED


@inline
def cache_terms(analysis: QueryAnalysis, new_terms: bytes) -> int:
    """Give the new words their terms, which are joined by zero bytes. The batch's word ids and offsets are kept."""
    sizes, data, spans = analysis.sizes, analysis.texts.data, analysis.words.spans
    count = sizes[CACHED_WORDS] - sizes[WORDS_WITH_TERMS]
    offsets = analysis.terms.offsets[: count + 1]
    if not copy_strings(new_terms, data, offsets):
        return CACHE_FULL
    for term in range(count):
        spans[term, 0], spans[term, 1] = offsets[term], offsets[term + 1] - 1
    term_ids = analysis.word_terms[sizes[WORDS_WITH_TERMS] :]
    done, sizes[CACHED_TERMS] = intern(analysis.cached_terms, sizes[CACHED_TERMS], data, spans[:count], term_ids)
    sizes[WORDS_WITH_TERMS] = sizes[CACHED_WORDS]
    return CACHE_FULL if done < count else ANALYZED


@inline
def _is_stop(analysis: QueryAnalysis, word: Number) -> Number:
    cached = analysis.cached_terms
    return cached.data[cached.offsets[analysis.word_terms[analysis.word_ids[word]]]] == STOP_BYTE


@inline
def list_terms(analysis: QueryAnalysis, query_count: Number) -> None:
    """Write the batch's distinct terms and its tokens. A query keeps its stop words only if the rest are forms."""
    (data, offsets), cached, indexes = analysis.terms, analysis.cached_terms, analysis.term_indexes
    size = count = parts_left = int64(0)
    has_compound = False
    for query in range(query_count):
        first, end = int64(analysis.words.offsets[query]), int64(analysis.words.offsets[query + 1])
        content = first
        while content < end and (analysis.forms.extents[content] or _is_stop(analysis, content)):
            content += 1
        for word in range(first, end):
            extent = int64(analysis.forms.extents[word])
            parts_left = max(parts_left, extent * (extent > 1))
            analysis.boosts[uint64(size)], has_compound = (
                COMPOUND_WEIGHT if parts_left else 1,
                has_compound or extent > 1,
            )
            parts_left -= parts_left > 0 and not extent
            if content < end and _is_stop(analysis, word):
                continue
            term = uint64(analysis.word_terms[analysis.word_ids[word]])
            if not indexes[term]:
                name = cached.data[cached.offsets[term] : cached.offsets[term + uint64(1)] - 1]
                offsets[uint64(count + 1)] = append(data, int64(offsets[uint64(count)]), name)
                analysis.term_ids[uint64(count)], indexes[term], count = term, count + 1, count + 1
            analysis.tokens[uint64(size)], size = indexes[term] - 1, size + 1
        analysis.tokens[uint64(size)], analysis.boosts[uint64(size)], size = END_OF_QUERY, 1, size + 1
    for term in analysis.term_ids[:count]:
        indexes[term] = 0
    analysis.sizes[BATCH_TERMS], analysis.sizes[BATCH_TOKENS] = count, size
    analysis.sizes[BATCH_BOOSTS] = size * has_compound
