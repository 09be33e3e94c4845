"""Reading relevance judgments, in the layouts of BEIR, TREC and SMART's collections."""

import os
import re
from collections import Counter
from collections.abc import Iterator
from typing import TypeAlias

from eliteness._util.arguments import show
from eliteness.documents import Fields, Location, located
from eliteness.errors import InputError
from eliteness.judgments.line_format import LineFormat, is_number
from eliteness.sources.formats.detection import PROSE, DetectedFile
from eliteness.sources.io.decoding import open_input

Qrels: TypeAlias = dict[str, dict[str, int]]
"""The grades by query id and document id. A grade of 1 or more is relevant."""

MAX_GRADE = 1000
_COLUMN_NAMES = (
    ("queryid", "qid", "query", "topic", "topicid"),
    ("corpusid", "docid", "docno", "doc", "document", "documentid", "did", "pid", "passageid"),
    ("score", "relevance", "rel", "grade", "label", "judgment"),
)
_KEYS = Fields(_COLUMN_NAMES[2], ("query_id", *_COLUMN_NAMES[0]))
_EXPECTED = "a query id, a document id and a grade"
_OR_HEADER = "or a header such as query-id, corpus-id, score"
_CRANFIELD_CODES = {-1: 0, 1: 4, 2: 3, 3: 2, 4: 1}


def read_qrels(path: str | os.PathLike[str], *, encoding: str | None = None) -> Qrels:
    r"""Read a file of relevance judgments into `{query_id: {document_id: grade}}`.

    The layout is detected. It may be TREC's four columns, three columns, pairs that are all relevant, or a table or
    JSON Lines with column names as in BEIR. A grade is a whole number, and is relevant from 1 up. Cranfield's codes,
    where 1 is best, are converted to grades.

    Args:
        path: The file, which may be in gzip, or "-" for standard input.
        encoding: The file's encoding if it is not Unicode. By default it is guessed.

    Returns:
        The grades by query id and document id. All ids are strings.

    Raises:
        ArgumentError: The encoding is not known.
        InputError: The file cannot be read, has a malformed row, grades a document in two ways, or is empty.

    Example:
        >>> from pathlib import Path
        >>> _ = Path("qrels.txt").write_text("1 0 flutter 2\n1 0 stall 0\n")
        >>> read_qrels("qrels.txt")
        {'1': {'flutter': 2, 'stall': 0}}
    """
    with open_input(path, encoding) as source:
        detected = DetectedFile.of(source, _KEYS)
        # Most files of judgments are aligned with spaces, whatever their suffix says.
        if detected.text and detected.format not in ("json", "jsonl"):
            line_format = LineFormat(_named_columns, _is_row, f"{_EXPECTED}, {_OR_HEADER}")
            return _read(source.path, line_format.rows(detected.text))
        if detected.format in PROSE:
            raise InputError(f"{source.path} is not a table of judgments")
        return _read(source.path, _from_records(detected))


def _read(path: str, rows: Iterator[tuple[Location, list[str]]]) -> Qrels:
    def error_at(location: Location, message: str) -> InputError:
        return InputError(f"{located(path, location)}: {message}")

    table = list(rows)
    first = table[0][1] if table else []
    if named_columns := _named_columns(first):
        del table[0]
    if not table:
        raise InputError(f"{path} holds no judgments")
    width = len(first)
    for location, cells in table:
        if not (max(named_columns) < len(cells) <= width if named_columns else len(cells) == width):
            raise error_at(location, f"expected {width} columns, as in the first row, not {show(cells)}")
    query_column, document_column, *grade_column = named_columns or _columns_by_position([cells for _, cells in table])

    qrels: Qrels = {}
    for location, cells in table:
        query, document = cells[query_column], cells[document_column]
        grade = as_grade(cells[grade_column[0]]) if grade_column else 1
        if grade is None or not query or not document:
            grade_range = f"a whole number from -{MAX_GRADE} to {MAX_GRADE}"
            raise error_at(location, f"expected {_EXPECTED} that is {grade_range}, not {show(cells)}")
        if qrels.setdefault(query, {}).setdefault(document, grade) != grade:
            raise error_at(location, f"the document {show(document)} has two grades for {show(query)}")
    if width == 3 and not named_columns and _has_cranfield_codes(qrels):
        return {query: {id_: _CRANFIELD_CODES[code] for id_, code in codes.items()} for query, codes in qrels.items()}
    return qrels


def as_grade(value: object) -> int | None:
    """Return the grade that a value is or spells, or None if it is not a whole number within the limits."""
    try:
        number = float(value)  # type: ignore[arg-type]
    except (TypeError, ValueError, OverflowError):
        return None
    return int(number) if abs(number) <= MAX_GRADE and number.is_integer() else None


def _from_records(detected: DetectedFile) -> Iterator[tuple[Location, list[str]]]:
    """Yield the keys of a file's records as a header, and then each record as a row."""
    path, keys = detected.source.path, list[str]()
    for location, row in detected.rows(_KEYS):
        if not keys:
            keys = list(row)
            if not _named_columns(keys):
                raise InputError(f"{located(path, location)}: expected keys such as query-id, corpus-id and score")
            yield location, keys
        yield location, ["" if row.get(key) is None else str(row[key]) for key in keys]


def _is_row(cells: list[str]) -> bool:
    is_pair = len(cells) == 2 and all(re.fullmatch(r"\S*\d\S*", cell) for cell in cells)
    return is_pair or (len(cells) in (3, 4) and is_number(cells[-1]))


def _named_columns(header: list[str]) -> list[int] | None:
    """Return the indexes of the query, the document and any grade in a header, or None if the row is no header."""
    spellings = [re.sub(r"[\W_]", "", cell.lower()) for cell in header]
    found = [next((spellings.index(name) for name in names if name in spellings), -1) for names in _COLUMN_NAMES]
    if min(found[:2]) < 0 or (found[2] < 0 and len(header) > 2):
        return None
    return [index for index in found if index >= 0]


def _columns_by_position(rows: list[list[str]]) -> list[int]:
    """Return the indexes of the query, the document and any grade in a table without a header."""
    if len(rows[0]) < 4:
        return list(range(len(rows[0])))
    # TREC has the document third. SMART's own files have it second, and then two zeros.
    is_smart = all(as_grade(third) == as_grade(fourth) == 0 for _, _, third, fourth in rows)
    return [0, 1] if is_smart else [0, 2, 3]


def _has_cranfield_codes(qrels: Qrels) -> bool:
    """Return whether the grades run from 1, the best, to 4, and each query lists its source paper as -1."""
    counts = [Counter(grades.values()) for grades in qrels.values()]
    return set().union(*counts) == set(_CRANFIELD_CODES) and all(count[-1] == 1 for count in counts)
