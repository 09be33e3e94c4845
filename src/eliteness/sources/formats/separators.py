"""Splitting lines into cells, and detecting the separator of a table, a file of judgments or a run."""

from collections.abc import Callable, Iterable
from importlib.util import find_spec, module_from_spec
from typing import Any

from eliteness.documents import MAX_DOCUMENT_BYTES

WHITESPACE = " "
"""The separator that stands for any number of spaces and tabs."""

# The `csv` module has one limit on the size of a cell for the whole process. Each instance of its C module has its own,
# so another is loaded here.
_spec: Any = find_spec("_csv")
csv = module_from_spec(_spec)
_spec.loader.exec_module(csv)
csv.field_size_limit(MAX_DOCUMENT_BYTES)


def split_line(line: str, separator: str) -> list[str]:
    """Return the cells of one line. A quoted cell may hold the separator, unless that is `WHITESPACE`."""
    if separator == WHITESPACE:
        return line.split()
    if '"' not in line:
        return line.split(separator)
    return list(next(csv.reader([line], delimiter=separator, skipinitialspace=True)))


def split_rows(lines: Iterable[str], separator: str) -> list[list[str]]:
    """Return the rows of some lines, where a quoted cell may span lines."""
    return list(csv.reader((line + "\n" for line in lines), delimiter=separator, skipinitialspace=True))


def stripped(cells: Iterable[str]) -> list[str]:
    """Return the cells without the white space around them, and without empty ones at the end."""
    texts = list(map(str.strip, cells))
    while texts and not texts[-1]:
        texts.pop()
    return texts


def sniff(
    lines: list[str], separators: str, score: Callable[[str, list[list[str]]], Any], multiline: str = ""
) -> tuple[str, list[list[str]]]:
    """Split sample lines with each separator, and return the first separator whose rows score highest, and its rows.

    Under the separators in `multiline`, a quoted cell may span lines. Under the others, each line is a row.
    """

    def rows(separator: str) -> list[list[str]]:
        if separator in multiline:
            return split_rows(lines, separator)
        return [split_line(line, separator) for line in lines]

    return max(((separator, rows(separator)) for separator in separators), key=lambda candidate: score(*candidate))
