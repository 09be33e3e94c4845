"""Where a passage is in its file, and which passages lie around it."""

import os
import re
from collections.abc import Mapping
from contextlib import suppress
from itertools import takewhile
from typing import Any, NamedTuple

import numpy as np

from eliteness._util.cancellation import checkpoint
from eliteness.documents import PASSAGE_KEYS, UNITS, unit_of
from eliteness.storage.reader import IndexReader

MAX_NEIGHBOURS = 200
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
    unit = unit_of(tuple(document))
    if not unit or type(document[unit]) is not int or not isinstance(file := document["file"], str):
        return None
    first, text = document[unit], document.get(text_key)
    has_own_lines = unit == "line" and isinstance(text, str) and not MARKUP_NAME.fullmatch(file)
    return Place(unit, first, first + str(text).count("\n") if has_own_lines else None)


def bookkeeping_keys(document: Mapping[str, Any]) -> set[str]:
    """Return the keys that say where in which file a document is, or that serve only its ranking."""
    unit = unit_of(tuple(document))
    return {key for key in PASSAGE_KEYS if key == unit or key not in UNITS} if "file" in document else set()


def path_of(reader: IndexReader, doc_id: int) -> str | None:
    """Return the absolute path of the file that a document was read from, if it was."""
    segment, in_segment = reader.locate(doc_id)
    codes, origins = segment.origins
    return origin if os.path.isabs(origin := origins[codes[in_segment]]) else None


def around(reader: IndexReader, id_: str, before: int, after: int) -> dict[str, int]:
    """Return the doc ids of a passage and its neighbours, by id and in the order of their file."""
    doc_id, numbered = int(reader.require([id_])[0]), _NUMBERED_ID.fullmatch(id_)
    if not numbered or not (path := path_of(reader, doc_id)):
        return _added_around(reader, doc_id, before, after)
    name, number = numbered[1], int(numbered[2])
    ids = [id_ if n == number else f"{name}#{n}" for n in range(max(number - before, 0), number + after + 1)]
    found = zip(ids, reader.find(ids).tolist(), strict=True)
    return {other: other_id for other, other_id in found if other_id >= 0 and path_of(reader, other_id) == path}


def _added_around(reader: IndexReader, doc_id: int, before: int, after: int) -> dict[str, int]:
    """Return what `around` does, for a document whose id does not say where it is: the run that has its `file`."""
    doc_ids, file = [doc_id], reader.document(doc_id).get("file")

    def is_in_file(other: int) -> bool:
        checkpoint()
        return bool(reader.document(other).get("file") == file)

    if isinstance(file, str):
        position = (live := reader.live_doc_ids()).searchsorted(doc_id)
        earlier = list(takewhile(is_in_file, live[:position][::-1][:before].tolist()))
        doc_ids = [*reversed(earlier), doc_id, *takewhile(is_in_file, live[position + 1 :][:after].tolist())]
    return dict(zip(reader.ids(np.array(doc_ids)), doc_ids, strict=True))


def shortest_path(path: str) -> str:
    """Return a path that opens from the current folder: a relative one if the file is below it."""
    with suppress(OSError):  # The current folder may have been deleted.
        return (path + os.sep).removeprefix(os.path.join(os.getcwd(), ""))[:-1] or os.curdir
    return path
