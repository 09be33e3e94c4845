"""What every reader gives: runs of documents, small enough to hold and large enough to be taken in bulk."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Protocol, TypeAlias, TypeVar

from eliteness.documents import Columns, Place

Rows: TypeAlias = Iterator[tuple[Sequence[Place], list[dict[str, Any]] | Columns]]
_Row = TypeVar("_Row", bound=Iterable[Any])
_MOST_ROWS, _MOST_CHARACTERS = 1024, 2**20


class Skip(Protocol):
    """Reports a part of a file that gives no documents. It is a loss if the user may have expected to find its text."""

    def __call__(self, part: str, reason: str, is_loss: bool = False, /) -> object: ...


def in_runs(rows: Iterable[tuple[Place, _Row]]) -> Iterator[tuple[list[Place], list[_Row]]]:
    places, run, size = list[Place](), list[_Row](), 0
    for place, row in rows:
        places.append(place)
        run.append(row)
        cells: Iterable[Any] = row.values() if isinstance(row, dict) else row
        size += sum(len(cell) for cell in cells if type(cell) is str)
        if len(run) == _MOST_ROWS or size > _MOST_CHARACTERS:
            yield places, run
            places, run, size = [], [], 0
    if run:
        yield places, run


def one_by_one(rows: Rows) -> Iterator[tuple[Place, dict[str, Any]]]:
    for places, documents in rows:
        yield from zip(places, documents, strict=True)
