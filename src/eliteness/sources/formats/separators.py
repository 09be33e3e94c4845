"""Splitting lines into cells, and detecting the separator of a table, a file of judgments or a run."""

from collections.abc import Callable, Iterable
from typing import Any

from eliteness.sources.formats import csv_parser

WHITESPACE = " "
"""The separator that stands for any number of spaces and tabs."""


def split_line(line: str, separator: str) -> list[str]:
    """Return the cells of one line. A quoted cell may hold the separator, unless that is `WHITESPACE`."""
    if separator == WHITESPACE:
        return line.split()
    if '"' not in line:
        return line.split(separator)
    return next(csv_parser.reader([line], delimiter=separator, skipinitialspace=True))


def split_rows(lines: Iterable[str], separator: str) -> list[list[str]]:
    """Return the rows of some lines, where a quoted cell may span lines."""
    return list(csv_parser.reader((line + "\n" for line in lines), delimiter=separator, skipinitialspace=True))


def sniff(
    lines: list[str], separators: str, score: Callable[[str, list[list[str]]], Any], multiline: str = ""
) -> tuple[str, list[list[str]]]:
    """Split sample lines with each separator, and return the first separator whose rows score highest, and its rows.

    Under the separators in `multiline`, a quoted cell may span lines. Under the others, each line is a row.
    """

    def rows(separator: str) -> list[list[str]]:
        return (
            split_rows(lines, separator) if separator in multiline else [split_line(line, separator) for line in lines]
        )

    return max(((separator, rows(separator)) for separator in separators), key=lambda candidate: score(*candidate))
