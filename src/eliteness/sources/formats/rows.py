"""What every reader of records yields: batches that are small enough to hold and large enough to index in bulk."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, TypeAlias, TypeVar

from eliteness.documents import Columns, Location

Batches: TypeAlias = Iterator[tuple[Sequence[Location], list[dict[str, Any]] | Columns]]
"""Each batch is the locations of its documents in their file, and the documents."""
_Row = TypeVar("_Row", bound=Iterable[Any])
_BATCH_ROWS, _BATCH_CHARACTERS = 1024, 2**20


def batched(rows: Iterable[tuple[Location, _Row]]) -> Iterator[tuple[list[Location], list[_Row]]]:
    """Group rows into batches of a bounded count and size."""
    locations, batch, size = list[Location](), list[_Row](), 0
    for location, row in rows:
        locations.append(location)
        batch.append(row)
        cells: Iterable[Any] = row.values() if isinstance(row, dict) else row
        size += sum(len(cell) for cell in cells if type(cell) is str)
        if len(batch) == _BATCH_ROWS or size > _BATCH_CHARACTERS:
            yield locations, batch
            locations, batch, size = [], [], 0
    if batch:
        yield locations, batch


def unbatched(rows: Batches) -> Iterator[tuple[Location, dict[str, Any]]]:
    """Yield each document of some batches with its location."""
    for locations, documents in rows:
        yield from zip(locations, documents, strict=True)
