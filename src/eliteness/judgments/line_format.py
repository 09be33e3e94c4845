"""Reading files with one short row a line, whose cells are separated by white space, tabs, commas or semicolons."""

from collections.abc import Callable, Iterator
from itertools import chain, islice
from typing import NamedTuple

from eliteness._util.arguments import show
from eliteness.errors import InputError
from eliteness.sources.formats.separators import WHITESPACE, csv, sniff, split_line, stripped
from eliteness.sources.io.decoding import Text

_MAX_TITLE_LINES = 5
_SEPARATORS = f";,{WHITESPACE}\t"


def is_number(cell: str) -> bool:
    try:
        float(cell)
    except ValueError:
        return False
    return True


class LineFormat(NamedTuple):
    """How to recognise the header and the rows of judgments, or of a run."""

    is_header: Callable[[list[str]], object]
    is_row: Callable[[list[str]], bool]
    expected: str
    """A description of a row, for error messages."""

    def rows(self, text: Text) -> Iterator[tuple[int, list[str]]]:
        """Yield each line's number and cells, from the header or the first row on."""
        lines = ((line_number, line) for line_number, line in text.lines() if line.strip(" \t,;") and line[:2] != "# ")
        if not (head := list(islice(lines, _MAX_TITLE_LINES + 1))):
            return
        sample = [line for _, line in head]

        def score(separator: str, rows: list[list[str]]) -> tuple[int, int]:
            """Prefer the separator that finds a header or a row soonest, and then the likeliest for that line."""
            start = self._start(sample, separator, rows)
            return -start, -_likely_separators(sample[start]).index(separator) if start < len(sample) else 0

        try:
            separator, rows = sniff(sample, _SEPARATORS, score)
            if (start := self._start(sample, separator, rows)) == len(sample):
                raise InputError(f"{text.path}, line {head[0][0]}: expected {self.expected}, not {show(sample[0])}")
            for line_number, line in chain(head[start:], lines):
                yield line_number, line.split() if separator == WHITESPACE else stripped(split_line(line, separator))
        except csv.Error as error:
            raise InputError(f"{text.path}: {error}") from None

    def _start(self, lines: list[str], separator: str, rows: list[list[str]]) -> int:
        """Return the index of the header or the first row, or the number of lines if there is neither.

        Only titles may be above a row. Anything else may be a row that has gone wrong, or a header that is not known.
        """
        only_titles_above = True
        for index, (line, cells) in enumerate(zip(lines, map(stripped, rows), strict=True)):
            is_candidate = separator in _likely_separators(line)
            if is_candidate and (self.is_header(cells) or (only_titles_above and self.is_row(cells))):
                return index
            if separator == WHITESPACE:
                only_titles_above &= len(stripped(split_line(line, "\t"))) == 1 and not any(map(is_number, cells))
            else:
                only_titles_above &= len(cells) == 1
        return len(lines)


def _likely_separators(line: str) -> str:
    """Return the separators that a line may have, the likeliest first."""
    # CISI's judgments are indented and aligned with spaces, and have tabs too.
    return f"\t{WHITESPACE}" if "\t" in line and not line.startswith(" ") else _SEPARATORS
