"""The ids of a segment's documents. Ids that count upward, such as `a.txt#1` and `a.txt#2`, are stored as runs."""

import numpy as np

from eliteness._util.arrays import Array, is_partition
from eliteness._util.caching import cached_property
from eliteness.analysis.vocabulary import StringInterner
from eliteness.kernels.search.ids import IdRuns, SegmentIds, find_in_runs, split_ids, write_ids
from eliteness.kernels.text.strings import PADDING
from eliteness.storage.arrays import Arrays
from eliteness.strings import Strings, StringTable

RUN_ARRAYS = "id_run_documents", "id_run_prefixes", "id_run_numbers"
"""The arrays of `IdRuns`, in order."""
NO_RUNS = IdRuns(*np.zeros((3, 0), np.uint32))
# Shorter runs would save little, and make the search for a hit's run long.
_MIN_MEAN_RUN = 16
_USUAL_ID_BYTES = 48


def id_arrays(ids: Strings) -> dict[str, Array]:
    """Return a segment's arrays: a table of the ids, or else their runs and a table of those runs' prefixes."""
    strings, runs = _as_runs(ids) or (ids, ())
    table = StringTable.build(strings)
    arrays = {"id_data": table.data, "id_bounds": table.offsets, "id_slots": table.slots}
    return arrays | dict(zip(RUN_ARRAYS, runs, strict=False))


def _as_runs(ids: Strings) -> tuple[Strings, IdRuns] | None:
    """Return the distinct prefixes and the runs, or None if the runs are short or some id occurs twice."""
    if not (max_runs := ids.size // _MIN_MEAN_RUN):
        return None
    spans, numbers = np.empty((ids.size, 2), np.uint32), np.empty(ids.size, np.uint32)
    split_ids(ids, spans, numbers)
    is_break = numbers[1:] != numbers[:-1] + 1
    if np.count_nonzero(is_break) >= max_runs:
        return None
    prefix_ids = (prefixes := StringInterner()).add(ids.data, spans)
    doc_bases = np.flatnonzero(np.concatenate([[True], is_break | (prefix_ids[1:] != prefix_ids[:-1]), [True]]))
    runs = IdRuns(doc_bases.astype(np.uint32), prefix_ids[doc_bases[:-1]], numbers[doc_bases[:-1]])
    keys, order = _sorted_keys(runs)
    if len(keys) > max_runs or (np.diff(keys) < np.diff(doc_bases)[order[:-1]]).any():
        return None
    return Strings.concatenate([prefixes.strings]), runs


def _sorted_keys(runs: IdRuns) -> tuple[Array, Array]:
    """Return the prefix and the first number of each run as one key, in order, and the run that has each key."""
    keys = runs.prefixes.astype(np.int64) << 32 | runs.numbers
    order = keys.argsort()
    return keys[order], order


class NumberedIds:
    """Ids that are stored as runs. They are read as `Strings` are, and found as in a `StringTable`."""

    def __init__(self, arrays: Arrays, prefixes: StringTable, size: int) -> None:
        self.prefixes, self.size = prefixes, size
        self.runs = bases, prefix_ids, numbers = IdRuns(*(arrays.get(name, np.uint32) for name in RUN_ARRAYS))
        fits = len(bases) - 1 == len(prefix_ids) == len(numbers) > 0 and prefix_ids.max() < prefixes.strings.size
        arrays.require(fits and is_partition(bases, size), "its runs of ids do not match")

    def select(self, doc_ids: Array) -> Strings:
        data, offsets = (
            np.zeros(_USUAL_ID_BYTES * len(doc_ids) + PADDING, np.uint8),
            np.zeros(len(doc_ids) + 1, np.uint32),
        )
        while (size := write_ids(self.prefixes.strings, self.runs, doc_ids, data, offsets[1:]) + PADDING) > len(data):
            data = np.zeros(size, np.uint8)
        return Strings(data[:size], offsets)

    def take(self, doc_ids: Array) -> list[str]:
        return self.select(doc_ids).take(np.arange(len(doc_ids), dtype=np.uint32))

    def get(self, doc_id: int) -> str:
        return self.select(np.array([doc_id], np.uint32)).get(0)

    def hashes(self) -> Array:
        return self.select(np.arange(self.size, dtype=np.uint32)).hashes()

    @cached_property
    def _keys(self) -> tuple[Array, Array]:
        return _sorted_keys(self.runs)

    def find(self, wanted: Strings) -> Array:
        """Return each wanted id's doc id, or -1."""
        doc_ids = np.empty(wanted.size, np.int32)
        find_in_runs(self.prefixes, self.runs, *self._keys, wanted, doc_ids)
        return doc_ids


def segment_ids(doc_base: int, ids: Strings | NumberedIds) -> SegmentIds:
    """Return a segment's ids in the form that `gather_ids` takes."""
    if isinstance(ids, NumberedIds):
        return SegmentIds(doc_base, ids.prefixes.strings, ids.runs)
    return SegmentIds(doc_base, ids, NO_RUNS)
