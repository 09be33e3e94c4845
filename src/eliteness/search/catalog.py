"""From a document's number in the whole index to its id and its content."""

from bisect import bisect_right
from itertools import accumulate
from typing import Any

import numpy as np

from eliteness.analysis.analyzer import Analyzer
from eliteness.documents import Fields
from eliteness.errors import NotStoredError
from eliteness.kernels.compiler import Array
from eliteness.storage.store import State


class Catalog:
    """Documents are numbered through the segments, in the order in which they were added."""

    def __init__(self, state: State) -> None:
        settings = state.settings
        self.analyzer = Analyzer(settings.language, settings.stem, settings.stopwords)
        self.fields = Fields(settings.fields)
        self._is_stored = settings.store
        self._segments = [part.segment for part in state.parts]
        self.firsts = list(accumulate((segment.size for segment in self._segments), initial=0))[:-1]

    def ids(self, numbers: Array) -> list[str]:
        if len(self._segments) == 1:
            return self._segments[0].ids.strings.take(numbers)
        homes = np.searchsorted(self.firsts, numbers, "right") - 1
        readers = {
            home: iter(self._segments[home].ids.strings.take(numbers[homes == home] - np.uint32(self.firsts[home])))
            for home in np.flatnonzero(np.bincount(homes)).tolist()
        }
        return list(map(next, map(readers.__getitem__, homes.tolist())))

    def document(self, number: int) -> dict[str, Any]:
        if not self._is_stored:
            raise NotStoredError("this index keeps no documents, because it was created with store=False")
        home = bisect_right(self.firsts, number) - 1
        return self._segments[home].stored.get(number - self.firsts[home])

    def searched_text(self, number: int) -> str:
        return self.fields.read(self.document(number))[1]
