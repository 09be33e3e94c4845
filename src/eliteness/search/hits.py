"""The results of a query. Ids, documents and snippets are fetched when they are read."""

from collections.abc import Iterator, Sequence
from itertools import repeat
from typing import Any, overload

import numpy as np
from numpy.typing import NDArray

from eliteness.kernels.compiler import Array
from eliteness.search.catalog import Catalog
from eliteness.search.snippets import Snippet, best_snippet

_HITS_IN_REPR = 10


def scores_of(keys: Array) -> NDArray[np.float32]:
    return keys.view(np.float32)[1::2]


def numbers_of(keys: Array) -> Array:
    return ~keys.astype(np.uint32)


class Hit:
    __slots__ = ("_catalog", "_number", "_query", "id", "score")

    def __init__(self, id: str, score: float, number: int, catalog: Catalog, query: list[str]) -> None:
        self.id, self.score = id, score
        self._number, self._catalog, self._query = number, catalog, query

    @property
    def document(self) -> dict[str, Any]:
        """A copy of the document as it was added. A plain string comes back as `{"text": ...}`."""
        return self._catalog.document(self._number)

    @property
    def snippet(self) -> Snippet:
        """The stretch of the document that shows most of the query."""
        return best_snippet(self._catalog.searched_text(self._number), self._query, self._catalog.analyzer)

    def __eq__(self, other: object) -> bool:
        return (self.id, self.score) == (other.id, other.score) if isinstance(other, Hit) else NotImplemented

    def __hash__(self) -> int:
        return hash((self.id, self.score))

    def __repr__(self) -> str:
        return f"Hit(id={self.id!r}, score={self.score:.4f})"


class Hits(Sequence[Hit]):
    """Best first, and equal scores in the order in which the documents were added."""

    __slots__ = ("_catalog", "_ids", "_keys", "_query")

    def __init__(self, catalog: Catalog, query: list[str], keys: Array) -> None:
        self._catalog, self._query, self._keys = catalog, query, keys
        self._ids: list[str] | None = None

    @property
    def ids(self) -> list[str]:
        if self._ids is None:
            self._ids = self._catalog.ids(self._numbers)
        return self._ids.copy()

    @property
    def scores(self) -> NDArray[np.float32]:
        return scores_of(self._keys).copy()

    @property
    def _numbers(self) -> Array:
        return numbers_of(self._keys)

    def __len__(self) -> int:
        return len(self._keys)

    def __iter__(self) -> Iterator[Hit]:
        return map(
            Hit, self.ids, self.scores.tolist(), self._numbers.tolist(), repeat(self._catalog), repeat(self._query)
        )

    @overload
    def __getitem__(self, index: int) -> Hit: ...

    @overload
    def __getitem__(self, index: slice) -> "Hits": ...

    def __getitem__(self, index: int | slice) -> "Hit | Hits":
        if isinstance(index, slice):
            return Hits(self._catalog, self._query, np.ascontiguousarray(self._keys[index]))
        if not -len(self) <= index < len(self):
            raise IndexError(f"there is no hit {index} among {len(self)}")
        return next(iter(self[index : index + 1 or None]))

    def __eq__(self, other: object) -> bool:
        return list(self) == list(other) if isinstance(other, Hits | list) else NotImplemented

    __hash__ = None  # type: ignore[assignment]

    def __repr__(self) -> str:
        more = [f"... {len(self) - _HITS_IN_REPR} more"] if len(self) > _HITS_IN_REPR else []
        return f"Hits([{', '.join([*map(repr, self[:_HITS_IN_REPR]), *more])}])"
