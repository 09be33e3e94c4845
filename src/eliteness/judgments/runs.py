"""Reading and writing TREC runs, whose lines have a query, Q0, a document, a rank, a score and a name."""

import math
import os
import re
from functools import lru_cache
from typing import TypeAlias
from urllib.parse import quote

import msgspec
import numpy as np

from eliteness._util.arguments import show
from eliteness._util.arrays import Array
from eliteness.errors import InputError
from eliteness.judgments.line_format import LineFormat, is_number
from eliteness.sources.io import decoding, inputs
from eliteness.strings import encode

Run: TypeAlias = dict[str, dict[str, float]]
"""The scores by query id and document id."""

_BREAKS_A_RUN = re.compile(r"[\s\x00-\x1f\x7f-\x9f\ud800-\udfff]")
_RANKS_CACHED = 10_000
_EXPECTED = "a line of a TREC run: query, Q0, document, rank, score and name"


def escape_id(id_: str) -> str:
    """Percent-encode the white space and control characters of an id, so that it is one column of a run."""
    return _BREAKS_A_RUN.sub(lambda match: quote(encode(match[0])), id_)


def run_lines(query_id: str, ids: list[str], scores: Array, k: int, drop_self: bool) -> str:
    """Return the lines of a run for one query's top k. With `drop_self`, the document with its id is left out.

    The lines are assembled by column, which is several times quicker than by line.
    """
    if drop_self and query_id in ids:
        index = ids.index(query_id)
        ids, scores = ids[:index] + ids[index + 1 :], np.delete(scores, index)
    if not (ids := ids[:k]):
        return ""
    if not (joined := "".join(ids)).isprintable() or " " in joined:
        ids = list(map(escape_id, ids))
    start, end = f"{escape_id(query_id)} Q0 ", " eliteness\n"
    cells = [start] + [end + start] * (4 * len(ids))
    ranks = _rank_cells(max(len(ids), min(k, _RANKS_CACHED)))[: len(ids)]
    cells[1::4], cells[2::4], cells[3::4] = ids, ranks, _format_scores(scores[:k])
    cells[-1] = end
    return "".join(cells)


@lru_cache(4)
def _rank_cells(count: int) -> list[str]:
    return [f" {rank} " for rank in range(1, count + 1)]


def _format_scores(scores: Array) -> list[str]:
    """Write scores with nine digits, which tell any two float32 apart, so that an evaluator sees no false ties."""
    exact = scores.astype(np.float64)
    scales = 10 ** (8 - np.floor(np.log10(abs(exact) + (exact == 0))))
    return msgspec.json.encode((np.rint(exact * scales) / scales).tolist())[1:-1].decode().split(",")


def _is_row(cells: list[str]) -> bool:
    return len(cells) >= 5 and is_number(cells[3]) and is_number(cells[4])


def _is_header(cells: list[str]) -> bool:
    return [cell.lower() for cell in cells[3:5]] == ["rank", "score"]


_FORMAT = LineFormat(_is_header, _is_row, _EXPECTED)


def is_run(path: str) -> bool:
    """Return whether a file starts as a run does. A stream is never one, since looking would consume it."""
    try:
        if inputs.is_stream(path):
            return False
        with inputs.Input(path) as source:
            if (text := decoding.Text(source)).first_line[:1] in "{<.":
                return False
            _, cells = next(_FORMAT.rows(text))
    except (InputError, StopIteration):
        return False
    return cells[1].upper() in ("Q0", "0", "1") or _is_header(cells)


def read_run(path: str | os.PathLike[str], *, encoding: str | None = None) -> Run:
    r"""Read a TREC run file into `{query_id: {document_id: score}}`.

    Its columns are the query, Q0, the document, the rank and the score, and any after those are ignored. As in
    trec_eval, the scores give the order, and the ranks are not used.

    Args:
        path: The file, which may be in gzip, or "-" for standard input.
        encoding: The file's encoding if it is not Unicode. By default it is guessed.

    Returns:
        The scores by query id and document id. All ids are strings.

    Raises:
        ArgumentError: The encoding is not known.
        InputError: The file cannot be read, has a malformed line, ranks a document twice for a query, or is empty.

    Example:
        >>> from pathlib import Path
        >>> _ = Path("bm25.run").write_text("1 Q0 flutter 1 2.5 bm25\n1 Q0 stall 2 0.75 bm25\n")
        >>> read_run("bm25.run")
        {'1': {'flutter': 2.5, 'stall': 0.75}}
    """
    with decoding.open_input(path, encoding) as source:
        return _read(decoding.Text(source))


def _read(text: decoding.Text) -> Run:
    path, run = text.path, Run()
    for line, cells in _FORMAT.rows(text):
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
