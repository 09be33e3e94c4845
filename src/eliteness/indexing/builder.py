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
from eliteness.indexing.spellings import spell_documents
from eliteness.kernels.indexing.forward_index import Forms
from eliteness.kernels.postings.layout import MAX_WINDOW_SIZE, WINDOW_SIZE_STEP
from eliteness.storage import stored
from eliteness.storage.arrays import Arrays
from eliteness.storage.columns.stored_columns import NO_COLUMNS, ColumnWriter
from eliteness.storage.manifest import Settings
from eliteness.storage.segment import Segment, origin_arrays
from eliteness.storage.spellings import spelling_arrays
from eliteness.strings import Strings, StringTable

WINDOW = MAX_WINDOW_SIZE
# A segment ends with the batch that passes any of these limits, which bound the memory of a build.
SEGMENT_DOCUMENTS = 2**20
SEGMENT_WORDS = 2**25
SEGMENT_DISTINCT_WORDS = 2**21
SEGMENT_BYTES = 2**29
_BATCHES_IN_FLIGHT = 4
_SMALL_BATCH_BYTES = 2**18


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


class _Builder:
    """Collects the batches of one segment."""

    def __init__(self, analyzer: Analyzer, settings: Settings, pool: Executor) -> None:
        self._pool = self._executor = pool
        self._analyzer, self._scan, self._vocabulary = analyzer, analyzer.scanner.scan, Vocabulary(analyzer)
        self._ids: list[Strings] = []
        self._origins: dict[str, int] = {}
        self._origin_codes: list[Array] = []
        self._tokens = bytearray()
        """The word id of each token. Unlike an array, a bytearray grows without a second copy of itself."""
        self._forms: list[Forms] = []
        self._texts: list[Array] = []
        """For each batch, a column for each text that has tokens: its doc id, its field, and its number of tokens."""
        self._blocks = stored.BlockList() if settings.store else None
        self._columns = ColumnWriter(settings.fields)
        self._in_flight: deque[Future[None]] = deque()
        self._doc_count = self._token_count = self._byte_count = 0

    def add(self, batch: Batch) -> None:
        previous = self._in_flight[-1] if self._in_flight else None
        # Most adds are one small batch, for which a thread takes longer to start than to work.
        self._executor = self._pool if previous or batch.size > _SMALL_BATCH_BYTES else CALLING_THREAD
        self._in_flight.append(self._executor.submit(self._analyze, batch, self._doc_count, previous))
        self._ids.append(Strings.pack(batch.ids))
        codes = [self._origins.setdefault(origin, len(self._origins)) for _, origin in batch.origins]
        self._origin_codes.append(np.repeat(codes, np.diff([*(start for start, _ in batch.origins), len(batch.ids)])))
        self._doc_count += len(batch.ids)
        self._byte_count += batch.size
        if len(self._in_flight) > _BATCHES_IN_FLIGHT:
            self._in_flight.popleft().result()

    def _analyze(self, batch: Batch, doc_base: int, previous: Future[None] | None) -> None:
        words, blocks = self._scan(batch.texts), stored.compress(batch.payloads) if self._blocks else []
        form_indexes = np.flatnonzero(words.extents > 0)
        if previous:  # Batches share the vocabulary and must stay in order, so they take turns from here.
            previous.result()
        self._tokens += self._vocabulary.add(words).data
        doc_ids = np.repeat(np.arange(doc_base, doc_base + len(batch.ids)), list(map(len, batch.fields)))
        counts, field_ids = np.diff(words.offsets), np.fromiter(chain.from_iterable(batch.fields), np.uint32)
        self._texts.append(np.array([doc_ids, field_ids, counts], np.uint32)[:, counts > 0])
        self._forms.append(Forms(form_indexes + self._token_count, words.extents[form_indexes]))
        self._token_count += len(words.spans)
        if self._blocks:
            self._blocks.extend(blocks)
            self._columns.add(stored.Chunk(batch.payloads, len(batch.payloads)))

    def is_full(self) -> bool:
        return (
            self._doc_count >= SEGMENT_DOCUMENTS
            or self._token_count >= SEGMENT_WORDS
            or self._vocabulary.words.count >= SEGMENT_DISTINCT_WORDS
            or self._byte_count >= SEGMENT_BYTES
        )

    def finish(self) -> Segment:
        self._in_flight[-1].result()
        doc_ids, field_ids, counts = np.concatenate(self._texts, axis=1)
        fields = np.flatnonzero(np.bincount(field_ids)) if len(field_ids) else np.zeros(1, np.int64)
        # From here on, each document has one text for each field in use, which may be empty.
        text_ids = doc_ids * len(fields) + fields.searchsorted(field_ids)
        offsets = offsets_of(np.bincount(text_ids, counts, self._doc_count * len(fields)).astype(np.uint32))
        forms = Forms(*map(np.concatenate, zip(*self._forms, strict=True)))
        tokens, submit = np.frombuffer(self._tokens, np.uint32), self._executor.submit
        columns = submit(self._columns.arrays)
        spelled = spell_documents(tokens, offsets[:: len(fields)].copy(), self._vocabulary, self._analyzer)
        inverted, term_map = invert_documents(tokens, offsets, forms, fields, self._vocabulary, self._executor)
        pending: list[Future[dict[str, Array]]] = []
        if self._blocks:
            pending += submit(forward_index_arrays, tokens, offsets, forms), submit(self._blocks.arrays)
        pending.append(submit(spelling_arrays, spelled._replace(term_ids=term_map[spelled.term_ids])))
        ids, origin_codes = Strings.concatenate(self._ids), np.concatenate(self._origin_codes)
        return assemble(inverted, ids, list(self._origins), origin_codes, [*pending, columns])


def assemble(
    inverted: Inverted, ids: Strings, origins: list[str], origin_codes: Array, pending: list[Future[dict[str, Array]]]
) -> Segment:
    """Make a segment. `pending` has the arrays that other threads are making, such as the stored fields."""
    doc_count, table = len(inverted.lengths), StringTable.build(ids)
    window_size = min(WINDOW, -(-doc_count // WINDOW_SIZE_STEP) * WINDOW_SIZE_STEP)
    arrays = term_arrays(inverted) | posting_arrays(inverted, window_size)
    arrays |= {"id_data": table.data, "id_bounds": table.offsets, "id_slots": table.slots} | origin_arrays(origins)
    arrays |= NO_COLUMNS
    arrays["origin_codes"] = origin_codes.astype(np.min_scalar_type(len(origins) - 1))
    for future in pending:
        arrays |= future.result()
    numbers = {"documents": doc_count, "total_length": int(inverted.lengths.sum()), "window": window_size}
    numbers |= {"seed": table.seed, "occurrences": len(inverted.occurrences), "plain_terms": inverted.plain_terms}
    return Segment(Arrays(arrays, numbers))
