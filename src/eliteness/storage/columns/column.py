"""A column: one field's values in one segment."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from datetime import datetime
from functools import lru_cache, partial
from typing import Any, Self, TypeAlias

import numpy as np

from eliteness._util.arrays import Array, distinct, offsets_of
from eliteness._util.caching import cached_property
from eliteness.errors import DamagedIndexError
from eliteness.kernels.columns import messagepack
from eliteness.kernels.columns.codes import Codes, look_up_flags
from eliteness.kernels.columns.estimates import NUMBERS, TEXTS, UNDECIDED
from eliteness.kernels.jit.packed import Packed
from eliteness.storage.arrays import Arrays
from eliteness.storage.columns.ordering import OrderedValues, estimate, put_in_order, sort_key
from eliteness.storage.stored import decode_value, decode_values
from eliteness.strings import Strings

CodeRanges: TypeAlias = Sequence[tuple[int, int]]
"""Some codes, as pairs of the first of a run and the one after its last."""

_NO_NARROW, _NO_WIDE = np.zeros(0, np.uint16), np.zeros(0, np.uint32)
# If fewer than one in this many documents have a value, only those are listed.
_SPARSE = 4
_CACHED_KEYS, _MAX_CACHED_KEY_BYTES = 1024, 256


class Column:
    """The distinct values in order, and the codes of those that each document has.

    Without `doc_ids`, each document has one code, which is the number of values if it lacks the field. Otherwise
    document `doc_ids[i]` has `codes[i]`, and those pairs ascend.
    """

    def __init__(self, values: OrderedValues, codes: Array, doc_ids: Array | None, size: int, file: str) -> None:
        self.values, self.codes, self.doc_ids, self._size, self._file = values, codes, doc_ids, size, file
        self.value_count, self.section_offsets = values.serialized.size, values.section_offsets
        # A memoryview is much quicker than an array to read one item at a time.
        self._estimates, self._offsets = values.estimates.data, values.serialized.offsets.data
        self._read = partial(_value_and_key, values, file)
        self._read_short = lru_cache(_CACHED_KEYS)(self._read)

    @classmethod
    def of(cls, values: Strings, indexes: Array, doc_ids: Array, size: int) -> Self:
        """Make the column of a segment of that size, in which document `doc_ids[i]` has `values[indexes[i]]`."""
        ordered, value_codes = put_in_order(values)
        count = ordered.serialized.size
        codes = value_codes.astype(np.uint16 if count < 2**16 else np.uint32)[indexes]
        if not (doc_ids[1:] > doc_ids[:-1]).all():
            pairs = distinct(doc_ids.astype(np.int64) << 32 | codes.astype(np.int64))
            doc_ids, codes = (pairs >> 32).astype(np.uint32), pairs.astype(codes.dtype)
        if len(doc_ids) * _SPARSE < size or (doc_ids[1:] == doc_ids[:-1]).any():
            return cls(ordered, codes, doc_ids, size, Arrays.name)
        by_document = np.full(size, count, codes.dtype)
        by_document[doc_ids] = codes
        return cls(ordered, by_document, None, size, Arrays.name)

    @classmethod
    def load(cls, arrays: Arrays, prefix: str, section_offsets: list[int], size: int) -> Self:
        """Read a column, and verify whatever a kernel will use as an index."""
        serialized = Strings(arrays.get(f"{prefix}data", np.uint8), arrays.get(f"{prefix}bounds", np.uint32))
        estimates, codes = arrays.get(f"{prefix}estimates", np.float64), arrays.get(f"{prefix}codes")
        doc_ids = arrays.get(f"{prefix}documents", np.uint32) if f"{prefix}documents" in arrays else None
        count, are_ordered = serialized.size, section_offsets == sorted(section_offsets)
        is_sound = serialized.is_sound() and len(estimates) == count and codes.dtype in (np.uint16, np.uint32)
        is_sound &= are_ordered and section_offsets[::UNDECIDED] == [0, count] and count <= np.iinfo(np.uint32).max
        if doc_ids is None:
            is_sound = is_sound and len(codes) == size and codes.max() <= count <= np.iinfo(codes.dtype).max
        else:
            is_sound = is_sound and len(codes) == len(doc_ids) > 0 and codes.max() < count and doc_ids[-1] < size
            is_sound = is_sound and bool((doc_ids[1:] >= doc_ids[:-1]).all())
        arrays.require(is_sound, "a column does not match its documents")
        return cls(OrderedValues(serialized, estimates, section_offsets), codes, doc_ids, size, arrays.name)

    def arrays(self, prefix: str = "") -> dict[str, Array]:
        (data, offsets), estimates, _ = self.values
        arrays = {"data": data, "bounds": offsets, "estimates": estimates, "codes": self.codes}
        arrays |= {} if self.doc_ids is None else {"documents": self.doc_ids}
        return {prefix + name: array for name, array in arrays.items()}

    @property
    def memory(self) -> int:
        """The most bytes that its arrays take, with those that searches add."""
        return sum(array.nbytes for array in self.arrays().values()) + 4 * self._size * (self.doc_ids is not None)

    @cached_property
    def by_document(self) -> Codes:
        if self.doc_ids is None:
            return self._with_offsets(_NO_WIDE)
        return self._with_offsets(offsets_of(np.bincount(self.doc_ids, minlength=self._size)))

    @cached_property
    def packed(self) -> Packed[Codes]:
        return Packed(Codes, [self.by_document])

    def _with_offsets(self, offsets: Array) -> Codes:
        narrow, wide = (self.codes, _NO_WIDE) if self.codes.dtype == np.uint16 else (_NO_NARROW, self.codes)
        return Codes(narrow, wide, offsets, self.value_count)

    def mark(self, ranges: CodeRanges, mask: Array) -> None:
        """Flag the documents that have any of some codes, in a mask that has no flags yet."""
        if not ranges:
            return
        is_chosen = mask[: self._size] if self.doc_ids is None else np.empty(len(self.codes), np.bool_)
        if len(ranges) == 1:
            ((first, end),) = ranges
            np.less_equal(self.codes - first, end - first - 1, out=is_chosen)  # Lower codes wrap around.
        else:
            by_code = np.zeros(self.value_count + 1, np.bool_)
            for first, end in ranges:
                by_code[first:end] = True
            look_up_flags(self._with_offsets(_NO_WIDE), by_code, is_chosen)
        if self.doc_ids is not None:
            mask[self.doc_ids[is_chosen].astype(np.intp)] = True  # NumPy is slower at converting as it goes.

    def value_and_key(self, code: int) -> tuple[Any, tuple[int, Any]]:
        """Return a value as it is stored, and its `sort_key`."""
        is_short = self._offsets[code + 1] - self._offsets[code] <= _MAX_CACHED_KEY_BYTES
        return self._read_short(code) if is_short else self._read(code)

    def decode(self, codes: Array) -> list[Any]:
        return decode_values(self.values.serialized, codes, self._file)

    def texts(self, codes: Array) -> list[str]:
        """Return some values that are all texts."""
        if not set(map(type, texts := self.decode(codes))) <= {str}:
            raise DamagedIndexError.of(self._file, "a column is out of order")
        return texts

    def ordered_values(self, codes: Array) -> list[Any]:
        """Return some values that all have an order, and so can be the keys of a dict."""
        if not set(map(type, values := self.decode(codes))) <= {str, int, float, bool, datetime}:
            raise DamagedIndexError.of(self._file, "a column is out of order")
        return values

    def count_below(self, section: int, key: Any, includes_equal: bool) -> int:
        """Return how many values come before a key of a section, or also equal it."""
        start, end = self.section_offsets[section], self.section_offsets[section + 1]
        estimates, search = self._estimates, bisect_right if includes_equal else bisect_left
        if section == NUMBERS and self.exact_numbers:
            return search(self.exact_numbers, key)
        first = bisect_left(estimates, rounded := estimate(section, key), start, end)
        if first == end or estimates[first] != rounded:
            return first
        return search(range(bisect_right(estimates, rounded, first, end)), key, first, key=self._key_in_section)

    @cached_property
    def exact_numbers(self) -> memoryview | None:
        """The numbers, if each is its estimate. A text may spell more digits than a float has, as may a large int."""
        end = self.section_offsets[NUMBERS + 1]
        are_small = end > 0 and max(-self._estimates[0], self._estimates[end - 1]) < 2**53
        return self._estimates[:end] if are_small and not (self.spelled_codes[:1] < end).any() else None

    def _key_in_section(self, code: int) -> Any:
        return self.value_and_key(code)[1][1]

    @cached_property
    def spelled_codes(self) -> Array:
        """The codes of the texts that spell a number, a time or a boolean."""
        data, offsets = self.values.serialized
        tags = data[offsets[: self.section_offsets[TEXTS]]]
        is_short = (tags >= messagepack.SHORT_TEXT) & (tags < messagepack.NULL)
        return np.flatnonzero(is_short | ((tags >= messagepack.TEXT) & (tags < messagepack.LIST)))


def _value_and_key(values: OrderedValues, file: str, code: int) -> tuple[Any, tuple[int, Any]]:
    data, offsets = values.serialized
    key = sort_key(value := decode_value(data.data[offsets.data[code] : offsets.data[code + 1] - 1], file))
    if not values.section_offsets[key[0]] <= code < values.section_offsets[key[0] + 1]:
        raise DamagedIndexError.of(file, "a column is out of order")
    return value, key
