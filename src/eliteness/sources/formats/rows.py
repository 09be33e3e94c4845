"""Saying where the rows of a table are from, when that table is searched in all its columns."""

import re
from collections.abc import Sequence
from itertools import filterfalse
from typing import Any

from eliteness.documents import UNITS, Batches, Columns, Fields, field_name, file_keys

_NUMBERED = re.compile(r"column \d+")


def with_origin(
    batches: Batches, keys: Fields, name: str | None, sheet: str = "", titles: Sequence[str] = ()
) -> Batches:
    """Give each row its `file` and `row`, unless the table has a column of text. They make `Fields` search it whole.

    The first row also gets the titles and the column names, so that those find the table once, and not for every row.
    """
    is_first, names = True, list[str]()
    for locations, rows in batches:
        if not rows:
            continue
        # The first record of JSON speaks for all. Its later ones may have other keys.
        names = list(rows.by_key) if isinstance(rows, Columns) else names or list(rows[0])
        # Without a file, the documents are the caller's own, and get further keys only if they must.
        if not keys.searches_all_columns(names) or (name is None and any(map(keys.is_text, names))):
            yield locations, rows
            continue
        taken = set(map(field_name, names))
        numbers = [int(str(location).rpartition(" ")[2]) for location in locations]
        named = {} if "file" in names else file_keys(name)
        added: dict[str, list[Any]] = {key: [value] * len(numbers) for key, value in named.items() if key not in names}
        added |= {"sheet": [sheet] * len(numbers)} if sheet and "sheet" not in taken else {}
        added[next((unit for unit in ("row", *UNITS) if unit not in taken), "row")] = numbers
        if isinstance(rows, Columns):
            rows = Columns(rows.by_key | added)
        else:
            rows = [row | origin | row for row, origin in zip(rows, Columns(added), strict=True)]
        if is_first and name is not None:
            first = next(iter(rows))
            first.setdefault("breadcrumbs", [*titles, *filterfalse(_NUMBERED.fullmatch, names)])
            yield locations[:1], [first]
            locations, rows, is_first = locations[1:], rows[1:], False
        yield locations, rows
