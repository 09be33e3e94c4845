"""TREC runs: lines of a query, Q0, a document, a rank, a score and a name."""

import math
import os
import re
from typing import TypeAlias
from urllib.parse import quote

from eliteness.arguments import path_text, show
from eliteness.errors import InputError
from eliteness.sources.columns import Layout, is_number
from eliteness.sources.decoding import Text, encoding_named
from eliteness.sources.inputs import Input, is_stream
from eliteness.strings import encode

Run: TypeAlias = dict[str, dict[str, float]]
"""By query and document, a score."""

BREAKS_A_RUN = re.compile(r"[\s\x00-\x1f\x7f-\x9f\ud800-\udfff]")
_EXPECTED = "a line of a TREC run: query, Q0, document, rank, score and name"


def one_column(id_: str) -> str:
    """An id as a run has it."""
    return BREAKS_A_RUN.sub(lambda match: quote(encode(match[0])), id_)


def _is_row(cells: list[str]) -> bool:
    return len(cells) >= 5 and is_number(cells[3]) and is_number(cells[4])


def _is_header(cells: list[str]) -> bool:
    return [cell.lower() for cell in cells[3:5]] == ["rank", "score"]


_LAYOUT = Layout(_is_header, _is_row, _EXPECTED)


def is_run(path: str) -> bool:
    try:
        if is_stream(path):
            return False
        with Input(path) as source:
            if (text := Text(source)).first_line[:1] in "{<.":
                return False
            _, cells = next(_LAYOUT.rows(text))
    except (InputError, StopIteration):
        return False
    return cells[1].upper() in ("Q0", "0", "1") or _is_header(cells)


def read_run(path: str | os.PathLike[str], *, encoding: str | None = None) -> Run:
    """As in trec_eval, the scores give the order, and the ranks are not read."""
    with Input(path_text("path", path), encoding_named(encoding)) as source:
        return _read(Text(source))


def _read(text: Text) -> Run:
    path, run = text.path, Run()
    for line, cells in _LAYOUT.rows(text):
        try:
            query, _, document, rank, score = cells[:5]
            if math.isnan(value := float(score)) or math.isnan(float(rank)):
                raise ValueError
        except ValueError:
            if not run and _is_header(cells):
                continue
            raise InputError(f"{path}, line {line}: expected {_EXPECTED}, not {show(' '.join(cells))}") from None
        if document in (scores := run.setdefault(query, {})):
            raise InputError(f"{path}, line {line}: the document {show(document)} is ranked twice for {show(query)}")
        scores[document] = value
    if not run:
        raise InputError(f"{path} holds no ranking")
    return run
