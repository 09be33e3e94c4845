"""Building segments from batches of documents, with the compiled steps on worker threads."""

from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Executor, Future
from itertools import chain
from typing import NamedTuple

import numpy as np

from eliteness._util.arrays import Array, offsets_of, sizes_of
from eliteness._util.workers import CALLING_THREAD
from eliteness.analysis.analyzer import Analyzer
from eliteness.analysis.scan import ScanBuffers, Scanned
from eliteness.analysis.vocabulary import Vocabulary
from eliteness.indexing.batcher import Batch
from eliteness.indexing.inversion import (
    Inverted,
    TermCounts,
    Tokens,
    count_terms,
    forward_index_arrays,
    invert_documents,
    posting_arrays,
    term_arrays,
)
from eliteness.indexing.spellings import spell_documents
from eliteness.kernels.indexing.forward_index import Forms
from eliteness.kernels.postings.layout import MAX_WINDOW_SIZE, WINDOW_SIZE_STEP
from eliteness.storage.arrays import Arrays
from eliteness.storage.blocks import BlockWriter, Payloads
from eliteness.storage.columns.stored_columns import NO_COLUMNS, ColumnWriter
from eliteness.storage.compression import compressed
from eliteness.storage.ids import id_arrays
from eliteness.storage.manifest import Settings
from eliteness.storage.segment import Segment, origin_arrays, origin_code_type
from eliteness.storage.spellings import spelling_arrays
from eliteness.storage.stored import Chunk
from eliteness.strings import SEED, Strings

WINDOW = MAX_WINDOW_SIZE
# A segment ends with the batch that passes any of these limits, which bound the memory of a build.
SEGMENT_DOCUMENTS = 2**20
SEGMENT_WORDS = 2**25
SEGMENT_DISTINCT_WORDS = 2**21
SEGMENT_BYTES = 2**29
_BATCHES_IN_FLIGHT = 3
_TOKENS_GROWTH = 64
_SMALL_BATCH_BYTES = 2**18
_FEW_DOCUMENTS = 64


def build_segments(
    batches: Iterable[Batch], analyzer: Analyzer, settings: Settings, pool: Executor
) -> Iterator[Segment]:
    """Yield segments of the batches' documents, in order. The batches are read only as the segments are."""
    builder = None
    for batch in batches:
        builder = builder or _Builder(analyzer, settings, pool)
        builder.add(batch)
        if builder.is_full():
            full, builder = builder.finish(), None
            yield full
            del full  # Otherwise it would stay in memory while the next is built.
    if builder:
        yield builder.finish()


class _Interned(NamedTuple):
    """What a worker thread makes of a batch."""

    words: Scanned
    buffers: ScanBuffers
    first_token: int
    vocabulary: Strings
    """The distinct words up to the end of the batch."""


class _Builder:
    """Collects the batches of one segment.

    A thread waits for the GIL after each kernel, so the workers make only a few long calls for each batch. All that
    takes Python is left to the calling thread.
    """

    def __init__(self, analyzer: Analyzer, settings: Settings, pool: Executor) -> None:
        self._pool = self._executor = pool
        self._analyzer, self._vocabulary = analyzer, Vocabulary(analyzer)
        self._ids: list[Strings] = []
        self._origins: dict[str, int] = {}
        self._origin_codes: list[Array] = []
        self._tokens = np.empty(0, np.uint32)
        """The word id of each token, and then room for more."""
        self._forms: list[Forms] = []
        self._texts: list[Array] = []
        """For each batch, a column for each text: its doc id and its field."""
        self._text_sizes: list[Array] = []
        """For each batch, the number of tokens in each text."""
        self._blocks = BlockWriter(pool) if settings.store else None
        self._columns = ColumnWriter(settings.fields)
        self._in_flight: deque[Future[_Interned]] = deque()
        self._free_buffers: list[ScanBuffers] = []
        self._doc_count = self._token_count = self._byte_count = 0

    def add(self, batch: Batch) -> None:
        previous = self._in_flight[-1] if self._in_flight else None
        # Most adds are one small batch, for which a thread takes longer to start than to work.
        self._executor = self._pool if self._byte_count or batch.size > _SMALL_BATCH_BYTES else CALLING_THREAD
        buffers = self._free_buffers.pop() if self._free_buffers else ScanBuffers()
        self._in_flight.append(self._executor.submit(self._intern, batch.texts, buffers, previous))
        self._ids.append(Strings.pack(batch.ids))
        codes = [self._origins.setdefault(origin, len(self._origins)) for _, origin in batch.origins]
        self._origin_codes.append(np.repeat(codes, np.diff([*(start for start, _ in batch.origins), len(batch.ids)])))
        text_counts, field_ids = _counts_and_fields(batch.fields)
        doc_ids = np.arange(self._doc_count, self._doc_count + len(batch.ids)).repeat(text_counts)
        self._texts.append(np.array([doc_ids, field_ids], np.uint32))
        self._doc_count += len(batch.ids)
        self._byte_count += batch.size
        if self._blocks:
            self._blocks.add(payloads := Payloads.join(batch.payloads))
            self._columns.add(Chunk([payloads.data], len(batch.ids)))
        while self._in_flight and (self._in_flight[0].done() or len(self._in_flight) > _BATCHES_IN_FLIGHT):
            self._collect()

    def _intern(self, texts: list[bytes], buffers: ScanBuffers, previous: Future[_Interned] | None) -> _Interned:
        words = self._analyzer.scanner.scan(texts, buffers)
        if previous:  # Batches share the vocabulary and must stay in order, so they take turns from here.
            previous.result()
        start, end = self._token_count, self._token_count + len(words.spans)
        if end > len(self._tokens):  # It grows seldom and by much, since pages that are never written cost nothing.
            grown = np.empty(min(_TOKENS_GROWTH * end, SEGMENT_WORDS + end), np.uint32)
            grown[:start], self._tokens = self._tokens[:start], grown
        self._vocabulary.words.add(words.text, words.spans, self._tokens[start:end])
        self._token_count = end
        return _Interned(words, buffers, start, self._vocabulary.words.strings)

    def _collect(self) -> None:
        words, buffers, first_token, vocabulary = self._in_flight.popleft().result()
        self._vocabulary.analyze(vocabulary)
        form_indexes = np.flatnonzero(words.extents > 0)
        self._forms.append(Forms(form_indexes + first_token, words.extents[form_indexes]))
        self._text_sizes.append(sizes_of(words.offsets))
        self._free_buffers.append(buffers)

    def is_full(self) -> bool:
        return (
            self._doc_count >= SEGMENT_DOCUMENTS
            or self._token_count >= SEGMENT_WORDS
            or self._vocabulary.words.count >= SEGMENT_DISTINCT_WORDS
            or self._byte_count >= SEGMENT_BYTES
        )

    def _all_tokens(self) -> Tokens:
        """Return the tokens with one text for each document and each field in use, which may be empty."""
        sizes = np.concatenate(self._text_sizes)
        doc_ids, field_ids = np.concatenate(self._texts, axis=1).compress(sizes > 0, axis=1)
        fields = np.flatnonzero(np.bincount(field_ids)) if len(field_ids) else np.zeros(1, np.int64)
        text_ids = doc_ids * len(fields) + fields.searchsorted(field_ids)
        offsets = offsets_of(np.bincount(text_ids, sizes[sizes > 0], self._doc_count * len(fields)).astype(np.uint32))
        forms = Forms(*map(np.concatenate, zip(*self._forms, strict=True)))
        return Tokens(self._tokens[: self._token_count], offsets, forms, fields)

    def _spellings(self, tokens: Tokens, counts: TermCounts) -> dict[str, Array]:
        words = self._vocabulary.words.strings
        spelled = spell_documents(tokens.word_ids, tokens.doc_offsets, words, counts.word_terms, self._analyzer)
        return spelling_arrays(spelled, counts.terms)

    def finish(self) -> Segment:
        submit, pending = self._executor.submit, list[Future[dict[str, Array]]]()
        if self._blocks:
            self._blocks.end_group()
            pending += submit(self._columns.arrays), submit(self._blocks.arrays)
        pending.append(submit(id_and_origin_arrays, self._ids, list(self._origins), self._origin_codes))
        while self._in_flight:
            self._collect()
        self._free_buffers.clear()
        counts = count_terms(tokens := self._all_tokens(), self._vocabulary)
        pending.append(submit(self._spellings, tokens, counts))
        if self._blocks:
            pending.append(submit(forward_index_arrays, tokens, counts.word_terms))
        return assemble(invert_documents(tokens, counts), pending)


def _counts_and_fields(fields: list[tuple[int, ...]]) -> tuple[Array | int, Array]:
    """Return each document's number of texts, and each text's field. Usually all documents have the same fields."""
    if len(fields) > _FEW_DOCUMENTS and fields.count(fields[0]) == len(fields):
        return len(fields[0]), np.tile(fields[0], len(fields))
    return np.fromiter(map(len, fields), np.int64, len(fields)), np.fromiter(chain.from_iterable(fields), np.int64)


def id_and_origin_arrays(ids: list[Strings], origins: list[str], origin_codes: list[Array]) -> dict[str, Array]:
    """Return the arrays for the ids and the origin codes of consecutive parts of a segment."""
    codes: Array = np.concatenate(origin_codes, dtype=origin_code_type(len(origins)), casting="unsafe")
    return id_arrays(Strings.concatenate(ids)) | origin_arrays(origins) | compressed({"origin_codes": codes})


def assemble(inverted: Inverted, pending: list[Future[dict[str, Array]]]) -> Segment:
    """Make a segment. `pending` has the arrays that other threads are making, such as the stored fields."""
    doc_count = len(inverted.lengths)
    window_size = min(WINDOW, -(-doc_count // WINDOW_SIZE_STEP) * WINDOW_SIZE_STEP)
    arrays = term_arrays(inverted) | posting_arrays(inverted, window_size) | NO_COLUMNS
    for future in pending:
        arrays |= future.result()
    numbers = {"documents": doc_count, "total_length": int(inverted.lengths.sum()), "window": window_size}
    numbers |= {"seed": SEED, "occurrences": len(inverted.occurrences), "plain_terms": inverted.plain_terms}
    return Segment(Arrays(arrays, numbers))
