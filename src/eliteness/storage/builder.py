"""Building segments from batches of documents, with the compiled steps on worker threads."""

from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Executor, Future
from typing import NamedTuple

import numpy as np

from eliteness.analysis.analyzer import Analyzer
from eliteness.analysis.scan import scan
from eliteness.analysis.vocabulary import Vocabulary
from eliteness.kernels.compiler import Array
from eliteness.kernels.postings import MAX_WINDOW, WINDOW_STEP
from eliteness.storage import stored
from eliteness.storage.arrays import Arrays
from eliteness.storage.intake import Batch
from eliteness.storage.inversion import invert_documents
from eliteness.storage.segment import Segment
from eliteness.strings import Strings, StringTable, bounds_of

WINDOW = MAX_WINDOW
# A segment ends with the batch that passes any of these. They bound the memory of a build.
SEGMENT_DOCUMENTS = 2**20
SEGMENT_WORDS = 2**25
SEGMENT_DISTINCT_WORDS = 2**21
SEGMENT_BYTES = 2**29
_BATCHES_IN_FLIGHT = 4


class NewSegment(NamedTuple):
    segment: Segment
    earlier: Array
    """For each document, the one before it in the segment with the same id, or -1."""


def build_segments(batches: Iterable[Batch], analyzer: Analyzer, store: bool, pool: Executor) -> Iterator[NewSegment]:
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
        self._pool = pool
        self._vocabulary = Vocabulary(analyzer)
        self._ids: list[Strings] = []
        self._origins: dict[str, int] = {}
        self._origin_codes: list[Array] = []
        # A bytearray grows without a second copy of itself.
        self._tokens = bytearray()
        self._word_counts: list[Array] = []
        self._blocks = stored.BlockList() if store else None
        self._in_flight: deque[Future[None]] = deque()
        self._documents = self._words = self._bytes = 0

    def add(self, batch: Batch) -> None:
        previous = self._in_flight[-1] if self._in_flight else None
        self._in_flight.append(self._pool.submit(self._digest, batch, previous))
        self._ids.append(Strings.pack(batch.ids))
        codes = [self._origins.setdefault(origin, len(self._origins)) for _, origin in batch.origins]
        self._origin_codes.append(np.repeat(codes, np.diff([*(first for first, _ in batch.origins), len(batch.ids)])))
        self._documents += len(batch.ids)
        self._bytes += batch.size
        if len(self._in_flight) > _BATCHES_IN_FLIGHT:
            self._in_flight.popleft().result()

    def _digest(self, batch: Batch, previous: Future[None] | None) -> None:
        words, blocks = scan(batch.texts), stored.compress(batch.payloads) if self._blocks else []
        if previous:  # Batches share the vocabulary and must stay in order, so they take turns from here.
            previous.result()
        self._tokens += self._vocabulary.add(words).data
        self._word_counts.append(np.diff(words.bounds))
        self._words += len(words.spans)
        if self._blocks:
            self._blocks.extend(blocks)

    def is_full(self) -> bool:
        return (
            self._documents >= SEGMENT_DOCUMENTS
            or self._words >= SEGMENT_WORDS
            or len(self._vocabulary.word_terms) >= SEGMENT_DISTINCT_WORDS
            or self._bytes >= SEGMENT_BYTES
        )

    def finish(self) -> NewSegment:
        ids, earlier = StringTable.build(Strings.concatenate(self._ids))
        origins = Strings.pack(self._origins)
        window = min(WINDOW, -(-self._documents // WINDOW_STEP) * WINDOW_STEP)
        self._in_flight[-1].result()
        tokens, bounds = np.frombuffer(self._tokens, np.uint32), bounds_of(np.concatenate(self._word_counts))
        arrays, length = invert_documents(tokens, bounds, self._vocabulary, window, bool(self._blocks), self._pool)
        arrays |= {"id_data": ids.data, "id_bounds": ids.bounds, "id_slots": ids.slots}
        arrays |= {"origin_data": origins.data, "origin_bounds": origins.bounds}
        arrays["origin_codes"] = np.concatenate(self._origin_codes).astype(np.min_scalar_type(len(self._origins) - 1))
        if self._blocks:
            arrays |= self._blocks.arrays()
        numbers = {"documents": self._documents, "total_length": length, "window": window, "seed": ids.seed}
        return NewSegment(Segment(Arrays(arrays, numbers)), earlier)
