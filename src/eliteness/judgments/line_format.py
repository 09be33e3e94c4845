"""Files of short rows, whose cells are parted by white space, tabs, commas or semicolons."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice
from typing import NamedTuple, TypeAlias

from eliteness._util.arguments import show
from eliteness.errors import InputError
from eliteness.sources.formats import csv_parser
from eliteness.sources.io.decoding import Text

_Splitter: TypeAlias = Callable[[str], list[str]]
_Lines: TypeAlias = Iterator[tuple[int, str]]
_MOST_TITLE_LINES = 5


def _split(separator: str, line: str) -> list[str]:
    cells = (
        next(csv_parser.reader([line], delimiter=separator, skipinitialspace=True))
        if '"' in line
        else line.split(separator)
    )
    cells = [cell.strip() for cell in cells]
    while cells and not cells[-1]:
        cells.pop()
    return cells


_BY_TABS, _BY_SEMICOLONS, _BY_COMMAS = (partial(_split, separator) for separator in "\t;,")


def is_number(cell: str) -> bool:
    try:
        float(cell)
    except ValueError:
        return False
    return True


class Layout(NamedTuple):
    is_header: Callable[[list[str]], object]
    is_row: Callable[[list[str]], bool]
    expected: str

    def rows(self, text: Text) -> Iterator[tuple[int, list[str]]]:
        """Each line's number and cells. The first line that can be split into a header or a row decides how all are."""
        path = text.path
        lines = ((number, line) for number, line in text.lines() if line.strip(" \t,;") and line[:2] != "# ")
        try:
            for number, line, split in self._find_start(path, lines):
                yield number, split(line)
                yield from ((number, split(line)) for number, line in lines)
        except csv_parser.Error as error:
            raise InputError(f"{path}: {error}") from None

    def _find_start(self, path: str, lines: _Lines) -> list[tuple[int, str, _Splitter]]:
        """Lines above it are a title, unless they may be a row that has gone wrong, or a header that is not known."""
        above: list[tuple[int, str]] = []
        for number, line in islice(lines, _MOST_TITLE_LINES + 1):
            # CISI's judgments are aligned with spaces, and have tabs too.
            has_tabs = "\t" in line and not line.startswith(" ")
            for split in (_BY_TABS, str.split) if has_tabs else (_BY_SEMICOLONS, _BY_COMMAS, str.split, _BY_TABS):
                cells = split(line)
                if self.is_header(cells) or (self.is_row(cells) and all(_is_title(text, split) for _, text in above)):
                    return [(number, line, split)]
            above.append((number, line))
        if above:
            raise InputError(f"{path}, line {above[0][0]}: expected {self.expected}, not {show(above[0][1])}")
        return []


def _is_title(line: str, split: _Splitter) -> bool:
    cells = split(line)
    return len(_BY_TABS(line)) == 1 and not any(map(is_number, cells)) if split is str.split else len(cells) == 1
