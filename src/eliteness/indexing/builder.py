"""Building segments from batches of documents, with the compiled steps on worker threads."""

from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Executor, Future
from itertools import chain

import numpy as np

from eliteness._util.arrays import Array, offsets_of
from eliteness._util.workers import CALLING_THREAD
from eliteness.analysis.analyzer import Analyzer
from eliteness.analysis.vocabulary import Vocabulary
from eliteness.indexing.batcher import Batch
from eliteness.indexing.inversion import Inverted, forward_index_arrays, invert_documents, posting_arrays, term_arrays
from eliteness.kernels.postings.layout import MAX_WINDOW_SIZE, WINDOW_SIZE_STEP
from eliteness.storage import stored
from eliteness.storage.arrays import Arrays
from eliteness.storage.segment import Segment, origin_arrays
from eliteness.strings import Strings, StringTable

WINDOW = MAX_WINDOW_SIZE
# A segment ends with the batch that passes any of these. They bound the memory of a build.
SEGMENT_DOCUMENTS = 2**20
SEGMENT_WORDS = 2**25
SEGMENT_DISTINCT_WORDS = 2**21
SEGMENT_BYTES = 2**29
_BATCHES_IN_FLIGHT = 4
_SMALL_BATCH_BYTES = 2**18


def build_segments(batches: Iterable[Batch], analyzer: Analyzer, store: bool, pool: Executor) -> Iterator[Segment]:
    builder = None
    for batch in batches:
        builder = builder or _Builder(analyzer, store, pool)
        builder.add(batch)
        if builder.is_full():
            full, builder = builder.finish(), None
            yield full
            del full  # Or it would stay in memory while the next is built.
    if builder:
        yield builder.finish()


class _Builder:
    def __init__(self, analyzer: Analyzer, store: bool, pool: Executor) -> None:
        self._threads = self._pool = pool
        self._scan, self._vocabulary = analyzer.scanner.scan, Vocabulary(analyzer)
        self._ids: list[Strings] = []
        self._origins: dict[str, int] = {}
        self._origin_codes: list[Array] = []
        # A bytearray grows without a second copy of itself.
        self._tokens = bytearray()
        # Each text that has words gets a column: its doc id, its field, and how many words it has.
        self._texts: list[Array] = []
        self._blocks = stored.BlockList() if store else None
        self._in_flight: deque[Future[None]] = deque()
        self._documents = self._words = self._bytes = 0

    def add(self, batch: Batch) -> None:
        previous = self._in_flight[-1] if self._in_flight else None
        # Most adds are one small batch, for which a thread takes longer to start than to work.
        self._pool = self._threads if previous or batch.size > _SMALL_BATCH_BYTES else CALLING_THREAD
        self._in_flight.append(self._pool.submit(self._analyze, batch, self._documents, previous))
        self._ids.append(Strings.pack(batch.ids))
        codes = [self._origins.setdefault(origin, len(self._origins)) for _, origin in batch.origins]
        self._origin_codes.append(np.repeat(codes, np.diff([*(first for first, _ in batch.origins), len(batch.ids)])))
        self._documents += len(batch.ids)
        self._bytes += batch.size
        if len(self._in_flight) > _BATCHES_IN_FLIGHT:
            self._in_flight.popleft().result()

    def _analyze(self, batch: Batch, first: int, previous: Future[None] | None) -> None:
        words, blocks = self._scan(batch.texts), stored.compress(batch.payloads) if self._blocks else []
        if previous:  # Batches share the vocabulary and must stay in order, so they take turns from here.
            previous.result()
        self._tokens += self._vocabulary.add(words).data
        documents = np.repeat(np.arange(first, first + len(batch.ids)), list(map(len, batch.fields)))
        counts, fields = np.diff(words.offsets), np.fromiter(chain.from_iterable(batch.fields), np.uint32)
        self._texts.append(np.array([documents, fields, counts], np.uint32)[:, counts > 0])
        self._words += len(words.spans)
        if self._blocks:
            self._blocks.extend(blocks)

    def is_full(self) -> bool:
        return (
            self._documents >= SEGMENT_DOCUMENTS
            or self._words >= SEGMENT_WORDS
            or self._vocabulary.words.count >= SEGMENT_DISTINCT_WORDS
            or self._bytes >= SEGMENT_BYTES
        )

    def finish(self) -> Segment:
        self._in_flight[-1].result()
        documents, field_ids, counts = np.concatenate(self._texts, axis=1)
        fields = np.flatnonzero(np.bincount(field_ids)) if len(field_ids) else np.zeros(1, np.int64)
        cells = documents * len(fields) + fields.searchsorted(field_ids)
        offsets = offsets_of(np.bincount(cells, counts, self._documents * len(fields)).astype(np.uint32))
        tokens = np.frombuffer(self._tokens, np.uint32)
        inverted = invert_documents(tokens, offsets, fields, self._vocabulary, self._pool)
        stored_arrays = (
            [self._pool.submit(forward_index_arrays, tokens, offsets), self._pool.submit(self._blocks.arrays)]
            if self._blocks
            else []
        )
        ids, origin_codes = Strings.concatenate(self._ids), np.concatenate(self._origin_codes)
        return assemble(inverted, ids, list(self._origins), origin_codes, stored_arrays)


def assemble(
    inverted: Inverted,
    ids: Strings,
    origins: list[str],
    origin_codes: Array,
    stored_arrays: Iterable[Future[dict[str, Array]]],
) -> Segment:
    """Make a segment. `stored_arrays` are those that only a storing index has, on their way from other threads."""
    documents, table = len(inverted.lengths), StringTable.build(ids)
    window_size = min(WINDOW, -(-documents // WINDOW_SIZE_STEP) * WINDOW_SIZE_STEP)
    arrays = term_arrays(inverted) | posting_arrays(inverted, window_size)
    arrays |= {"id_data": table.data, "id_bounds": table.offsets, "id_slots": table.slots}
    arrays |= origin_arrays(origins)
    arrays["origin_codes"] = origin_codes.astype(np.min_scalar_type(len(origins) - 1))
    for future in stored_arrays:
        arrays |= future.result()
    numbers = {
        "documents": documents,
        "total_length": int(inverted.lengths.sum()),
        "window": window_size,
        "seed": table.seed,
    }
    numbers |= {"occurrences": len(inverted.occurrences), "plain_terms": inverted.plain_terms}
    return Segment(Arrays(arrays, numbers))
