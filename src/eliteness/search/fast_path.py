"""The fast path, on which one kernel call takes plain text to its hits.

It differs from the general path only in how a query becomes terms: a kernel tokenizes it and finds each word's term in
a cache, and Python analyses only the words that are new. Whatever it cannot answer takes the general path, which also
raises the errors. A query with operators comes here too, if it has a template.
"""

from collections.abc import Callable
from itertools import repeat
from weakref import WeakKeyDictionary

import numpy as np

from eliteness._util.arrays import Array
from eliteness.analysis.analyzer import Analyzer
from eliteness.analysis.characters import CLASSES
from eliteness.kernels.jit.packed import Packed
from eliteness.kernels.search import structs
from eliteness.kernels.search.fast_path import TextSearch, search_template, search_text
from eliteness.kernels.text import query_analysis
from eliteness.kernels.text.query_analysis import QueryAnalysis
from eliteness.kernels.text.strings import Interner, StringBuffer
from eliteness.kernels.text.tokenize import Words
from eliteness.query.encoding import EMPTY_BATCH
from eliteness.query.tree import QueryTree
from eliteness.rerank.rescorer import Rescorer
from eliteness.results.hits import Hits
from eliteness.scoring.scorer import Scorer
from eliteness.scoring.statistics import NO_DOCUMENTS, IndexStatistics
from eliteness.scoring.top_docs import TopDocs
from eliteness.search import scratch
from eliteness.search.context import TextContext
from eliteness.search.execution import Execution, Task
from eliteness.search.shard_search import MAX_SHALLOW_K
from eliteness.search.templates import MAX_SHAPES, Templates
from eliteness.strings import SEED, Strings, decode, encode

MAX_BYTES, MAX_QUERIES = 2**16, 1024
# Where identifiers are split, a text can have nearly two words for each byte.
_MAX_WORDS = 2 * MAX_BYTES + MAX_QUERIES
_CACHED_WORDS, _CACHED_BYTES, _RECENT_WORDS = 2**16, 2**20, 2**14
_SMALLEST_HALVED_BATCH = 16


class _Buffers:
    """An analyzer's word cache, and all else that one thread needs. Pages that are never written cost nothing."""

    def __init__(self, analyzer: Analyzer) -> None:
        self.analysis = QueryAnalysis(
            classes=CLASSES,
            lowers=analyzer.scanner.lowers,
            splits_identifiers=analyzer.scanner.splits_identifiers,
            sizes=np.zeros(query_analysis.SIZE_COUNT, np.int64),
            cached_words=_interner(_CACHED_WORDS),
            cached_terms=_interner(_CACHED_WORDS),
            word_terms=_integers(_CACHED_WORDS),
            texts=StringBuffer(np.zeros(2 * MAX_BYTES, np.uint8), _integers(MAX_QUERIES + 1)),
            words=Words(np.zeros(2 * MAX_BYTES, np.uint8), _integers(_MAX_WORDS, 2), _integers(MAX_QUERIES + 1)),
            identifier_spans=_integers(_MAX_WORDS, 2),
            word_ids=_integers(_MAX_WORDS),
            terms=StringBuffer(np.zeros(_CACHED_BYTES, np.uint8), _integers(_CACHED_WORDS)),
            term_ids=_integers(_CACHED_WORDS),
            term_indexes=_integers(_CACHED_WORDS),
            tokens=np.zeros(_MAX_WORDS, np.int64),
        )
        self.scratch, self.rows = scratch.allocate(), TopDocs.allocate(MAX_QUERIES).rows
        self.templates = templates = Templates(_interner(MAX_SHAPES))
        search = TextSearch(
            self.analysis, self.scratch.address, self.rows, EMPTY_BATCH, templates.shapes, templates.addresses
        )
        self._packed = Packed(TextSearch, [search])
        self.address = self._packed.address
        # A memoryview is quicker to index than an array.
        self._sizes, words = self.analysis.sizes.data, self.analysis.cached_words
        self._word_data, self._word_offsets = words.data.data, words.offsets.data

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
        (names, terms), tokens = self.terms(), self.analysis.tokens[: self._sizes[query_analysis.BATCH_TOKENS]]
        return names, structs.Batch(terms, tokens, *EMPTY_BATCH[2:])


def _integers(*shape: int) -> Array:
    return np.zeros(shape, np.uint32)


def _interner(capacity: int) -> Interner:
    data, recent = np.zeros(_CACHED_BYTES, np.uint8), np.zeros(_RECENT_WORDS, np.uint64)
    return Interner(data, _integers(capacity), _integers(2 * capacity), SEED, recent)


# The buffers that no thread is using. They are kept by analyzer, so that their words outlive commits.
_idle_buffers: WeakKeyDictionary[Analyzer, list[_Buffers]] = WeakKeyDictionary()


class FastPath:
    """Searches for plain text in one pass, under one model and one filter."""

    def __init__(self, statistics: IndexStatistics, execution: Execution, scorer: Scorer) -> None:
        self._statistics, self._execution, self._segments = statistics, execution, execution.segments
        self._analyzer = statistics.reader.analyzer
        self._scorer, self._is_stored = scorer, statistics.reader.is_stored
        self._context = TextContext(statistics, scorer.model, execution)
        self._idle, self._search_text = _idle_buffers.setdefault(self._analyzer, []), search_text.native

    def search(self, query: str, k: int, offset: int) -> Hits | None:
        """Return None if the query must take the general path."""
        size, text = k + offset, query.encode("utf-8", "surrogatepass")
        if not 0 < k <= size <= MAX_SHALLOW_K or len(text) > MAX_BYTES:
            return None
        hits, buffers, model = np.empty(size, np.uint64), self._take_buffers(), self._scorer.parameters
        if (count := self._search_text(self._segments, model.address, buffers.address, text, 1, b"", hits)) < 0:
            count, buffers = self._resume(count, buffers, text, 1, hits)
        self._idle.append(buffers)
        if count < 0:
            return None
        return Hits(self._context, query, hits if count == k and not offset else hits[offset:count])

    def search_template(
        self, query: str, options: int, parse: Callable[[], QueryTree], k: int, offset: int
    ) -> Hits | None:
        """Like `search`, for a query with operators. `parse` gives its tree, and `options` tells parsers apart."""
        text, has_phrase = query.encode("utf-8", "surrogatepass"), '"' in query
        if not 0 < k <= k + offset <= MAX_SHALLOW_K or len(text) > MAX_BYTES or has_phrase > self._is_stored:
            return None
        hits, buffers, model = np.empty(k + offset, np.uint64), self._take_buffers(), self._scorer.parameters
        segments, search = self._execution.matching_segments(has_phrase), search_template.native
        status = search(segments, model.address, buffers.address, text, options, b"", hits)
        if status == query_analysis.NEEDS_TERMS:
            status = search(segments, model.address, buffers.address, text, options, self._new_terms(buffers), hits)
        if status == structs.NEEDS_TEMPLATE:
            buffers.templates.add(buffers.terms()[0], parse)
            status = search(segments, model.address, buffers.address, text, options, b"", hits)
        if status == structs.NEEDS_WEIGHTS:
            names, terms = buffers.terms()
            batch = buffers.templates.current._replace(terms=terms)
            status = self._supply_weights(segments, buffers, names, batch, TopDocs(hits, buffers.rows[:1]))
        if status != query_analysis.CACHE_FULL:
            self._idle.append(buffers)
        return Hits(self._context, parse, hits[offset:status]) if status >= 0 else None

    def search_many(self, queries: list[str], k: int, general_path: Callable[[list[str]], list[Hits]]) -> list[Hits]:
        """A batch that does not fit is halved, so that one odd query takes few others onto the general path."""
        if k > MAX_SHALLOW_K:
            return general_path(queries)
        if found := self._search_together(queries, k):
            return found
        if len(queries) <= _SMALLEST_HALVED_BATCH:
            return general_path(queries)
        half = len(queries) // 2
        return self.search_many(queries[:half], k, general_path) + self.search_many(queries[half:], k, general_path)

    def _search_together(self, queries: list[str], k: int) -> list[Hits] | None:
        count = len(queries)
        if count > MAX_QUERIES or len(text := encode("\0".join(queries))) > MAX_BYTES:
            return None
        hits = np.empty(min(k, self._statistics.corpus.documents) * count, np.uint64)
        buffers, model = self._take_buffers(), self._scorer.parameters
        if (status := self._search_text(self._segments, model.address, buffers.address, text, count, b"", hits)) < 0:
            status, buffers = self._resume(status, buffers, text, count, hits)
        top = TopDocs(hits, buffers.rows[:count])
        slices = map(slice, top.starts.tolist(), (top.starts + top.counts).tolist())
        self._idle.append(buffers)
        return list(map(Hits, repeat(self._context), queries, map(hits.__getitem__, slices))) if status >= 0 else None

    def search_and_rescore(self, queries: list[str], rescorer: Rescorer) -> list[tuple[Array, int]] | None:
        """Return each query's rescored hits and how many of them are final, or None if the queries do not fit."""
        count = len(queries)
        if count > MAX_QUERIES or len(text := encode("\0".join(queries))) > MAX_BYTES:
            return None
        hits, buffers, model = (
            np.empty(rescorer.depth * count, np.uint64),
            self._take_buffers(),
            self._scorer.parameters,
        )
        if (status := self._search_text(self._segments, model.address, buffers.address, text, count, b"", hits)) < 0:
            status, buffers = self._resume(status, buffers, text, count, hits)
        found = None
        if status >= 0:
            rows, term_count = buffers.rows[:count], buffers.analysis.sizes.item(query_analysis.BATCH_TERMS)
            certain = rescorer.rescore_searched(buffers.scratch.address, term_count, hits, rows)
            found = list(zip(TopDocs(hits, rows).split(), certain, strict=True))
        self._idle.append(buffers)
        return found

    def _take_buffers(self) -> _Buffers:
        try:
            return self._idle.pop()
        except IndexError:
            return _Buffers(self._analyzer)

    def _resume(self, status: int, buffers: _Buffers, text: bytes, count: int, hits: Array) -> tuple[int, _Buffers]:
        """Give the kernel the terms and then the weights that it lacks, and return its answer."""
        if status == query_analysis.NEEDS_TERMS:
            new_terms, model = self._new_terms(buffers), self._scorer.parameters
            status = self._search_text(self._segments, model.address, buffers.address, text, count, new_terms, hits)
        if status == structs.NEEDS_WEIGHTS:
            status = self._supply_weights(
                self._segments, buffers, *buffers.batch(), TopDocs(hits, buffers.rows[:count])
            )
        return status, _Buffers(self._analyzer) if status == query_analysis.CACHE_FULL else buffers

    def _new_terms(self, buffers: _Buffers) -> bytes:
        return "\0".join(map(self._analyzer.term, buffers.new_words())).encode()

    def _supply_weights(
        self, segments: structs.Segments, buffers: _Buffers, names: list[str], batch: structs.Batch, top: TopDocs
    ) -> int:
        collector = structs.CollectorArrays(structs.TOP_K, len(top.hits) // len(top.rows), top, NO_DOCUMENTS)
        task = Task(segments, buffers.scratch, batch, self._statistics.look_up(names), collector)
        status = self._execution.supply_weights(task)
        return int(top.counts[0]) if status == structs.DONE else status
