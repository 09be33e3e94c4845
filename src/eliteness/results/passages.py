"""Where a passage is in its file, and which passages lie around it."""

import os
import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from eliteness.documents import UNITS
from eliteness.storage.reader import IndexReader

MAX_NEIGHBOURS = 1000
# The text of these files is extracted from markup, so only the line at which a passage starts is known.
MARKUP_NAME = re.compile(r".*\.(?:x?html?|eml|mbo?x|mht(?:ml)?)(?:\.gz)?", re.IGNORECASE | re.DOTALL)
_NUMBERED_ID = re.compile(r"(.*)#([0-9]{1,18})", re.DOTALL)


class Place(NamedTuple):
    """The part of its file that a passage or a row has."""

    unit: str
    first: int
    last: int | None
    """This is known only if the passage's lines are the file's own."""


def place_of(document: Mapping[str, Any], text_key: str) -> Place | None:
    unit = next((unit for unit in UNITS if type(document.get(unit)) is int), None)
    if not unit or not isinstance(file := document.get("file"), str):
        return None
    first, text = document[unit], document.get(text_key)
    has_own_lines = unit == "line" and isinstance(text, str) and not MARKUP_NAME.fullmatch(file)
    return Place(unit, first, first + str(text).count("\n") if has_own_lines else None)


def path_of(reader: IndexReader, doc_id: int) -> str | None:
    """Return the absolute path of the file that a document was read from, if it was."""
    segment, in_segment = reader.locate(doc_id)
    codes, origins = segment.origins
    return origin if os.path.isabs(origin := origins[codes[in_segment]]) else None


def around(reader: IndexReader, id_: str, before: int, after: int) -> dict[str, int]:
    """Return the doc ids of a passage and its neighbours, by id and in the order of their file."""
    doc_id, numbered = int(reader.require([id_])[0]), _NUMBERED_ID.fullmatch(id_)
    if not numbered or not (path := path_of(reader, doc_id)):
        return {id_: doc_id}
    name, number = numbered[1], int(numbered[2])
    ids = [id_ if n == number else f"{name}#{n}" for n in range(max(number - before, 0), number + after + 1)]
    found = zip(ids, reader.find(ids).tolist(), strict=True)
    return {other: other_id for other, other_id in found if other_id >= 0 and path_of(reader, other_id) == path}


def shortest_path(path: str) -> str:
    """Return a path that opens from the current folder: a relative one if the file is below it."""
    with suppress(OSError):  # The current folder may have been deleted.
        return (path + os.sep).removeprefix(os.path.join(os.getcwd(), ""))[:-1] or os.curdir
    return path
