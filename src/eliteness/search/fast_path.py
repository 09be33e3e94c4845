"""The fast path, on which one kernel call takes plain text to its hits.

It differs from the general path only in how a query becomes terms: a kernel tokenizes it and finds each word's term in
a cache, and Python analyses only the words that are new. Whatever it cannot answer takes the general path, which also
raises the errors. A query with operators comes here too, if it has a template or is one prefix or fuzzy word,
and so does one with `typos` or `prefix`.
"""

from collections.abc import Callable
from functools import partial
from itertools import repeat

import numpy as np

from eliteness._util.arrays import Array
from eliteness.kernels.search import structs
from eliteness.kernels.search.fast_path import search_analyzed, search_template, search_text
from eliteness.kernels.search.sorting import MAX_SORTED, search_sorted
from eliteness.kernels.search.structs import Segments
from eliteness.kernels.search.variants import NEEDS_EXPANSION, search_prefix, search_variants
from eliteness.kernels.text import query_analysis
from eliteness.query import parser
from eliteness.query.arrangement import Arrangement
from eliteness.query.filters.code_tests import CodeTests
from eliteness.query.plain import is_unfinished
from eliteness.query.variants import Expander, Expansion
from eliteness.rerank.rescorer import Rescorer
from eliteness.results.hits import Hits
from eliteness.scoring.scorer import Scorer
from eliteness.scoring.statistics import NO_DOCUMENTS, IndexStatistics
from eliteness.scoring.top_docs import TopDocs, scores_of
from eliteness.search.arranging import Arranged
from eliteness.search.context import QueryText, TextContext, WithOperators, tree_of
from eliteness.search.execution import Execution, Task
from eliteness.search.facets import count_facets
from eliteness.search.field_values import values_by_field
from eliteness.search.options import PREFIX_ONLY, TEMPLATE_OPTIONS, WITH_VARIANTS
from eliteness.search.shard_search import MAX_SHALLOW_K
from eliteness.search.text_buffers import MAX_BYTES, MAX_QUERIES, TextBuffers, idle_buffers
from eliteness.search.variants import flattened
from eliteness.strings import encode

_SMALLEST_HALVED_BATCH = 16
_MAX_EXPANDED_CHARACTERS = 1000
_NO_HITS = np.zeros(0, np.uint64)
# Finding these in NumPy, and making a dtype of a class, would take as long as allocating the hits does.
_allocate, _HIT = np.empty, _NO_HITS.dtype
_new_tuple = tuple.__new__  # A named tuple's own constructor is in Python.


class _NeedsGeneralPathError(Exception):
    pass


def _supply_weights(
    statistics: IndexStatistics,
    execution: Execution,
    segments: Segments,
    buffers: TextBuffers,
    collector: structs.CollectorArrays,
) -> int:
    """Finish a search whose kernel lacks a weight, and answer as the kernel does."""
    names, batch = buffers.batch()
    status = execution.supply_weights(Task(segments, buffers.scratch, batch, statistics.look_up(names), collector))
    return int(TopDocs(*collector.lists).counts[0]) if status == structs.DONE else status


def _expand(expander: Expander, text: str, syntax: int) -> Expansion | None:
    if syntax < WITH_VARIANTS:
        return expander.expand_operator(text)
    words = TEMPLATE_OPTIONS[syntax].words
    is_finished = words.prefix and not is_unfinished(text)
    return expander.expand_text(text, words._replace(prefix=False) if is_finished else words)


class _AnalyzedText:
    """The `Matches` of the one query that some buffers hold."""

    def __init__(
        self, statistics: IndexStatistics, execution: Execution, scorer: Scorer,
        segments: Segments, buffers: TextBuffers,
    ) -> None:  # fmt: skip
        self.reader, self._statistics, self._execution, self._scorer = statistics.reader, statistics, execution, scorer
        self._segments, self._buffers = segments, buffers
        self._matches: Array | None = None

    def _run(self, kind: int, doc_ids: Array, hits: Array) -> Array:
        buffers, model = self._buffers, self._scorer.parameters
        count = search_analyzed.native(self._segments, model.address, buffers.address, 1, kind, doc_ids, hits)
        if count == structs.NEEDS_WEIGHTS:
            k, lists = len(hits) * (kind == structs.TOP_K), TopDocs(hits, buffers.rows[:1])
            collector = structs.CollectorArrays(kind, k, lists, doc_ids)
            count = _supply_weights(self._statistics, self._execution, self._segments, buffers, collector)
        if count < 0:
            raise _NeedsGeneralPathError
        return hits[:count]

    def matches(self) -> Array:
        if self._matches is None:
            (buffers,) = self._buffers.for_matches(self._statistics.corpus.documents).rows
            self._matches = self._run(structs.MATCHES, NO_DOCUMENTS, buffers.matches).view(np.int64)
        return self._matches

    def scores(self, doc_ids: Array) -> Array:
        hits = _allocate(len(doc_ids), _HIT)
        return scores_of(self._run(structs.SCORES, doc_ids, hits) if len(hits) else hits)

    def best(self, k: int) -> Array:
        return self._run(structs.TOP_K, NO_DOCUMENTS, _allocate(k, _HIT))


class FastPath:
    """Searches in one pass, and counts, under one model and one filter."""

    def __init__(self, statistics: IndexStatistics, execution: Execution, scorer: Scorer) -> None:
        self._statistics, self._execution, self._segments = statistics, execution, execution.segments
        self._analyzer, self._doc_count = statistics.reader.analyzer, statistics.corpus.documents
        self._scorer, self._is_stored = scorer, statistics.reader.is_stored
        self._context = TextContext(statistics, scorer.model, execution, partial(_count, statistics, scorer))
        self._values_of = values_by_field(statistics.reader)
        self._idle, self._search_text = idle_buffers.setdefault(self._analyzer, []), search_text.native

    def with_tests(self, tests: CodeTests) -> "FastPath":
        return FastPath(self._statistics, self._execution.with_tests(tests), self._scorer)

    def search(self, query: str, k: int, offset: int, arrangement: Arrangement | None = None) -> Hits | None:
        """Return None if the query must take the general path."""
        if arrangement:
            return self._arrange(query, k, offset, arrangement)
        # This call's time is mostly Python's, so it avoids other calls, and the slower encoding that `encode` does.
        size, text = k + offset, query.encode() if query.isascii() else encode(query)
        if not 0 < k <= size <= MAX_SHALLOW_K or len(text) > MAX_BYTES:
            return None
        try:
            buffers = self._idle.pop()
        except IndexError:
            buffers = TextBuffers(self._analyzer)
        hits, model = _allocate(size, _HIT), self._scorer.parameters
        if (count := self._search_text(self._segments, model.address, buffers.address, text, 1, b"", hits)) < 0:
            count, buffers = self._resume(count, buffers, self._segments, text, 1, hits)
        self._idle.append(buffers)
        if count <= offset:
            return None if count < 0 else Hits(self._context, query, _NO_HITS)
        return Hits(self._context, query, hits if count == k and not offset else hits[offset:count])

    def search_with_tests(self, query: str, k: int, tests: CodeTests) -> Hits | None:
        """Do what `with_tests(tests).search(query, k, 0)` does, without making a path for just one search."""
        if not 0 < k <= MAX_SHALLOW_K:
            return None
        size, dictionaries, scored, match_sources, _ = self._segments
        segments = _new_tuple(Segments, (size, dictionaries, scored, match_sources, tests.words))
        count, buffers = self._search_texts(segments, encode(query), 1, hits := _allocate(k, _HIT))
        self._idle.append(buffers)
        return None if count < 0 else Hits(self._context.with_tests(tests), query, hits if count == k else hits[:count])

    def search_template(
        self, query: WithOperators, k: int, offset: int, arrangement: Arrangement | None
    ) -> Hits | None:
        """Like `search`, for a query with operators."""
        if arrangement:
            return self._arrange(query, k, offset, arrangement)
        if not 0 < k <= (size := k + offset) <= MAX_SHALLOW_K:
            return None
        count, buffers, _ = self._search_template(query, hits := _allocate(size, _HIT))
        self._idle.append(buffers)
        if count <= offset:
            return None if count < 0 else Hits(self._context, query, _NO_HITS)
        return Hits(self._context, query, hits if count == k and not offset else hits[offset:count])

    def search_variants(
        self, query: WithOperators, k: int, offset: int, arrangement: Arrangement | None, expander: Expander
    ) -> Hits | None:
        """Like `search`, for a query with `typos` or `prefix`, or one that may be a prefix or a fuzzy word."""
        (text, syntax, _), tables, size = query, self._scorer.synonym_tables, k + offset
        if syntax < WITH_VARIANTS and '"' in text:  # The tilde is a phrase's.
            return self.search_template(query, k, offset, arrangement)
        if arrangement or not tables or len(self._segments.tests):
            return None
        if not 0 < k <= size <= MAX_SHALLOW_K or len(text) > _MAX_EXPANDED_CHARACTERS:
            return None
        if syntax == PREFIX_ONLY:
            prefix = expander.unfinished_text(text) if is_unfinished(text) else None
        else:
            prefix = expander.lone_prefix(text[:-1]) if syntax < WITH_VARIANTS and text[-1] == "*" else None
        hits, buffers, count = _allocate(size, _HIT), self._take_buffers(), NEEDS_EXPANSION
        segments, model = self._execution.matching_segments(False), self._scorer.parameters
        thread = buffers.for_variants(self._doc_count).address
        if prefix and (spellings := expander.spellings_address):
            (earlier, whole, key), most = prefix, parser.MAX_EXPANSIONS
            count = search_prefix.native(
                segments, model.address, tables.address, thread, spellings, most, earlier, whole, key, hits
            )
        if count == NEEDS_EXPANSION and (expansion := _expand(expander, text, syntax)):
            joined, starts, weights = flattened(expansion)
            if not joined:
                count = 0
            elif starts[-1] <= parser.MAX_EXPANSIONS:
                count = search_variants.native(
                    segments, model.address, tables.address, thread, joined, starts, weights, hits
                )
        self._idle.append(buffers)
        if count < 0:
            return None
        return Hits(self._context, query, hits if count == k and not offset else hits[offset:count])

    def count(self, query: QueryText) -> int | None:
        """Return how many documents match, or None if the query must take the general path."""
        status, buffers, segments = self._analyze(query)
        if status >= 0:
            model, kind = self._scorer.parameters, structs.COUNT_ONLY
            status = search_analyzed.native(segments, model.address, buffers.address, 1, kind, NO_DOCUMENTS, _NO_HITS)
        self._idle.append(buffers)
        return status if status >= 0 else None

    def _arrange(self, query: QueryText, k: int, offset: int, arrangement: Arrangement) -> Hits | None:
        (sort, collapse, boost, facets), size = arrangement, k + offset
        if not (0 if facets else 1) <= k <= size <= MAX_SHALLOW_K:
            return None
        (status, buffers, segments), found = self._analyze(query), None
        if status >= 0 and len(sort) == 1 and size <= MAX_SORTED and not (collapse or boost or facets):
            ((field, is_descending),), hits, model = sort, _allocate(size, _HIT), self._scorer.parameters
            scratch, column = buffers.for_matches(self._doc_count).address, self._values_of(field).shard
            count = search_sorted.native(segments, model.address, buffers.address, scratch, column, is_descending, hits)
            if count >= 0:
                found = Hits(self._context, query, hits if count == k and not offset else hits[offset:count])
        if status >= 0 and found is None:
            search = _AnalyzedText(self._statistics, self._execution, self._scorer, segments, buffers)
            try:
                if k and (sort or collapse or boost):
                    hits = Arranged(size, sort, collapse, boost).collect(search)
                else:
                    hits = search.best(size) if k else _NO_HITS
                counts = count_facets(facets, self._values_of, search.matches()) if facets else None
                found = Hits(self._context, query, hits[offset:] if offset else hits, counts)
            except _NeedsGeneralPathError:
                pass
        self._idle.append(buffers)
        return found

    def _analyze(self, query: QueryText) -> tuple[int, TextBuffers, Segments]:
        """Leave a query in some buffers, for `search_analyzed`. Answers as `_search_template` does."""
        if not isinstance(query, str):
            return self._search_template(query, _NO_HITS)
        status, buffers = self._search_texts(self._segments, encode(query), 1, _NO_HITS)
        return status, buffers, self._execution.matching_segments(False)

    def _search_template(self, query: WithOperators, hits: Array) -> tuple[int, TextBuffers, Segments]:
        """Return the kernel's answer, the buffers that hold the query, and the segments that it needs."""
        (typed, syntax, _), buffers, model = query, self._take_buffers(), self._scorer.parameters
        text, has_phrase = typed.encode() if typed.isascii() else encode(typed), '"' in typed
        if len(text) > MAX_BYTES or has_phrase > self._is_stored or syntax >= WITH_VARIANTS:
            return query_analysis.UNSUPPORTED_TEXT, buffers, self._segments
        segments = self._execution.matching_segments(has_phrase)
        if (status := search_template.native(segments, model.address, buffers.address, text, syntax, b"", hits)) < 0:
            status, buffers = self._resume(status, buffers, segments, text, 1, hits, query)
        return status, buffers, segments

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
        if (count := len(queries)) > MAX_QUERIES:
            return None
        hits = _allocate(min(k, self._doc_count) * count, _HIT)
        status, buffers = self._search_texts(self._segments, encode("\0".join(queries)), count, hits)
        top = TopDocs(hits, buffers.rows[:count])
        slices = map(slice, top.starts.tolist(), (top.starts + top.counts).tolist())
        self._idle.append(buffers)
        return list(map(Hits, repeat(self._context), queries, map(hits.__getitem__, slices))) if status >= 0 else None

    def search_and_rescore(self, text: bytes, count: int, k: int, rescorer: Rescorer) -> tuple[Array, Array] | None:
        """Search for some queries, which are joined by zero bytes, as `Rescorer.rescore_searched` then ranks them.

        Returns the hits and a row for each query, or None if the queries do not fit.
        """
        if count > MAX_QUERIES:
            return None
        hits, found = _allocate(rescorer.depth * count + k, _HIT), None
        status, buffers = self._search_texts(self._segments, text, count, hits[:-k])
        if status >= 0:
            term_count, rows = buffers.analysis.sizes.item(query_analysis.BATCH_TERMS), buffers.rows[:count]
            model = self._scorer.parameters
            searched = self._segments, model.address, buffers.scratch.address, term_count, hits, rows
            found = hits, rescorer.rescore_searched(searched, k)
        self._idle.append(buffers)
        return found

    def _take_buffers(self) -> TextBuffers:
        try:
            return self._idle.pop()
        except IndexError:
            return TextBuffers(self._analyzer)

    def _search_texts(self, segments: Segments, text: bytes, count: int, hits: Array) -> tuple[int, TextBuffers]:
        """Return the answer of `search_text`, and the buffers that it used, which the caller must give back."""
        buffers, model = self._take_buffers(), self._scorer.parameters
        if len(text) > MAX_BYTES:
            return query_analysis.UNSUPPORTED_TEXT, buffers
        if (status := self._search_text(segments, model.address, buffers.address, text, count, b"", hits)) < 0:
            return self._resume(status, buffers, segments, text, count, hits)
        return status, buffers

    def _resume(
        self, status: int, buffers: TextBuffers, segments: Segments,
        text: bytes, count: int, hits: Array, query: WithOperators | None = None,
    ) -> tuple[int, TextBuffers]:  # fmt: skip
        """Give the kernel the terms, the template and the weights that it lacks, and return its answer."""
        kernel, argument = (search_template.native, query[1]) if query else (self._search_text, count)
        model = self._scorer.parameters
        if status == query_analysis.NEEDS_TERMS:
            new_terms = "\0".join(map(self._analyzer.term, buffers.new_words())).encode()
            status = kernel(segments, model.address, buffers.address, text, argument, new_terms, hits)
        if status == structs.NEEDS_TEMPLATE and query:
            buffers.templates.add(buffers.terms()[0], partial(tree_of, self._analyzer, query))
            status = kernel(segments, model.address, buffers.address, text, argument, b"", hits)
        if status == structs.NEEDS_WEIGHTS:
            top = TopDocs(hits, buffers.rows[:count])
            collector = structs.CollectorArrays(structs.TOP_K, len(hits) // count, top, NO_DOCUMENTS)
            status = _supply_weights(self._statistics, self._execution, segments, buffers, collector)
        return status, TextBuffers(self._analyzer) if status == query_analysis.CACHE_FULL else buffers


def _count(statistics: IndexStatistics, scorer: Scorer, execution: Execution, query: QueryText) -> int | None:
    """A path's context counts on a path of its own, since a cycle would keep the index's files open."""
    return FastPath(statistics, execution, scorer).count(query)
