"""Splitting well-formed CSV with a few passes of `str` methods over a whole chunk.

The `csv` module makes a list for each row and looks at each character in turn, which would slow indexing down.
"""

import re
from collections.abc import Sequence
from itertools import repeat

import numpy as np

from eliteness.sources.formats.tables import Grid

_END_OF_CELL = "\x1e"
# Once each quoted span is reduced to one quote, this finds a span with unquoted text beside it in its cell.
_STRAY_QUOTE = re.compile(f'"(?:(?<=[^"{_END_OF_CELL}]")|[^"{_END_OF_CELL}])')


def split_chunk(chunk: str, separator: str, line: int) -> tuple[Sequence[int], Grid, str] | None:
    """Split whole lines as the `csv` module would. Return None unless all quotes enclose cells or are doubled in them.

    `line` is the number of the chunk's first line. The result is the line number of each row and of the row to come,
    the rows, and the start of a last row whose quote is still open.
    """
    spans = chunk.split('"')  # Those at even positions are outside quotes.
    unquoted = '"'.join(spans[::2])
    if len(spans) % 2 == 0:  # The chunk ends inside quotes, so split it only up to the end of its last whole row.
        finished = unquoted[: unquoted.rfind("\n") + 1]
        end = len('"'.join(spans[: 2 * finished.count('"')])) + 1 if '"' in finished else 0
        end += len(finished.rpartition('"')[2])
        parsed = split_chunk(chunk[:end], separator, line) if end else None
        return parsed and (*parsed[:2], chunk[end:])
    marked = unquoted.replace(separator, _END_OF_CELL).replace("\n", _END_OF_CELL)
    if _END_OF_CELL in chunk or _STRAY_QUOTE.search(marked):
        return None
    # An empty span between two quoted ones is a doubled quote. The leading mark keeps the first span from being empty.
    spans[::2] = [span or '"' for span in f"{_END_OF_CELL}{marked}".split('"')]
    cells = "".join(spans).split(_END_OF_CELL)[1:-1]
    widths = [row.count(separator) + 1 for row in unquoted.split("\n")[:-1]]
    if chunk.count("\n") == len(widths):
        return range(line, line + len(widths) + 1), Grid(cells, widths), ""
    breaks_before_row = np.cumsum([0, *map(str.count, cells, repeat("\n"))])[np.cumsum([0, *widths])]
    return (line + breaks_before_row + np.arange(len(widths) + 1)).tolist(), Grid(cells, widths), ""
