"""The documents of a small index that have been read, since decompressing ten takes far longer than searching it."""

from collections.abc import Callable
from sys import getsizeof
from typing import Any

_MAX_BYTES = 2**24
_MUTABLE = frozenset([dict, list])


class DocumentCache:
    """Keeps documents until it is full. Only those without lists or mappings are quicker to copy than to decode.

    Threads share it without a lock, and may then overfill it by a little.
    """

    def __init__(self) -> None:
        self._documents: dict[int, dict[str, Any]] = {}
        self._free_bytes = _MAX_BYTES

    def get(self, doc_id: int, read: Callable[[int], dict[str, Any]]) -> dict[str, Any]:
        """Return a copy of a document, which is read if it is not here."""
        if (document := self._documents.get(doc_id)) is not None:
            return document.copy()
        document = read(doc_id)
        if self._free_bytes > 0 and _MUTABLE.isdisjoint(map(type, document.values())):
            self._free_bytes -= sum(map(getsizeof, document.values()), getsizeof(document))
            if self._free_bytes > 0:
                self._documents[doc_id] = document.copy()
        return document
