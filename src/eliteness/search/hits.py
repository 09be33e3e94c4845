"""The results of a query. Ids, documents and snippets are fetched when they are read."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import repeat
from typing import Any, overload

import numpy as np
from numpy.typing import NDArray

from eliteness.kernels.compiler import Array
from eliteness.search.catalog import Catalog
from eliteness.search.snippets import Snippet, best_snippet

_HITS_IN_REPR = 10


@dataclass(slots=True, unsafe_hash=True)
class Hit:
    id: str
    score: float
    _number: int = field(repr=False, compare=False)
    _catalog: Catalog = field(repr=False, compare=False)
    _query: str = field(repr=False, compare=False)

    @property
    def document(self) -> dict[str, Any]:
        """A copy of the document as it was added. A plain string comes back as `{"text": ...}`."""
        return self._catalog.document(self._number)

    @property
    def snippet(self) -> Snippet:
        """The stretch of the document that shows most of the query."""
        return best_snippet(self._catalog.searched_text(self._number), self._query, self._catalog.analyzer)


class Hits(Sequence[Hit]):
    """Best first, and equal scores in the order in which the documents were added."""

    __slots__ = ("_catalog", "_ids", "_keys", "_query")

    def __init__(self, catalog: Catalog, query: str, keys: Array) -> None:
        self._catalog, self._query, self._keys = catalog, query, keys
        self._ids: list[str] | None = None

    @property
    def ids(self) -> list[str]:
        if self._ids is None:
            self._ids = self._catalog.ids(self._numbers)
        return self._ids.copy()

    @property
    def scores(self) -> NDArray[np.float32]:
        return self._keys.view(np.float32)[1::2].copy()

    @property
    def _numbers(self) -> Array:
        return ~self._keys.astype(np.uint32)

    def __len__(self) -> int:
        return len(self._keys)

    def __iter__(self) -> Iterator[Hit]:
        return map(Hit, self.ids, self.scores.tolist(), self._numbers.tolist(), repeat(self._catalog), repeat(self._query))

    @overload
    def __getitem__(self, index: int) -> Hit: ...

    @overload
    def __getitem__(self, index: slice) -> "Hits": ...

    def __getitem__(self, index: int | slice) -> "Hit | Hits":
        if isinstance(index, slice):
            return Hits(self._catalog, self._query, np.ascontiguousarray(self._keys[index]))
        position = range(len(self))[index]
        return next(iter(self[position : position + 1]))

    def __eq__(self, other: object) -> bool:
        return list(self) == list(other) if isinstance(other, Hits | list) else NotImplemented

    __hash__ = None  # type: ignore[assignment]

    def __repr__(self) -> str:
        more = [f"... {len(self) - _HITS_IN_REPR} more"] if len(self) > _HITS_IN_REPR else []
        return f"Hits([{', '.join([*map(repr, self[:_HITS_IN_REPR]), *more])}])"
