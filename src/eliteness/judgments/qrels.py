"""Relevance judgments, in the layouts of BEIR, TREC and SMART's collections."""

import os
import re
from collections import Counter
from collections.abc import Iterator
from itertools import chain
from typing import TypeAlias

from eliteness._util.arguments import path_text, show
from eliteness.documents import Fields, Place, located
from eliteness.errors import InputError
from eliteness.judgments.line_format import Layout, is_number
from eliteness.sources.formats.detection import PROSE, Opened
from eliteness.sources.formats.rows import one_by_one
from eliteness.sources.io.decoding import encoding_named
from eliteness.sources.io.inputs import Input

Qrels: TypeAlias = dict[str, dict[str, int]]
"""By query and document, a grade. Those of 1 or more are relevant."""

MAX_GRADE = 1000
_NAMES = (
    ("queryid", "qid", "query", "topic", "topicid"),
    ("corpusid", "docid", "docno", "doc", "document", "documentid", "did", "pid", "passageid"),
    ("score", "relevance", "rel", "grade", "label", "judgment"),
)
_KEYS = Fields(_NAMES[2], ("query_id", *_NAMES[0]))
_EXPECTED = "a query id, a document id and a grade"
_OR_HEADER = "or a header such as query-id, corpus-id, score"
_CRANFIELD_CODES = {-1: 0, 1: 4, 2: 3, 3: 2, 4: 1}


def read_qrels(path: str | os.PathLike[str], *, encoding: str | None = None) -> Qrels:
    """Grades by query and document."""
    with Input(path_text("path", path), encoding_named(encoding)) as source:
        opened = Opened.of(source, _KEYS)
        if opened.text and opened.kind not in ("json", "jsonl"):  # Most are aligned with spaces, whatever their name.
            return _read(source.path, Layout(_named_columns, _is_row, f"{_EXPECTED}, {_OR_HEADER}").rows(opened.text))
        if opened.kind in PROSE:
            raise InputError(f"{source.path} is not a table of judgments")
        return _read(source.path, _from_records(opened))


def _read(path: str, rows: Iterator[tuple[Place, list[str]]]) -> Qrels:
    line, first = next(rows, (0, []))
    named = _named_columns(first)
    if named is None:
        rows = chain([(line, first)] if first else [], rows)
    table = list(rows)
    if not table:
        raise InputError(f"{path} holds no judgments")
    width = len(first) if named else len(table[0][1])
    for line, cells in table:
        if not (max(named) < len(cells) <= width if named else len(cells) == width):
            raise InputError(f"{located(path, line)}: expected {width} columns, as in the first row, not {show(cells)}")
    query_at, document_at, *grade_at = named or _columns_by_position([cells for _, cells in table])

    qrels: Qrels = {}
    for line, cells in table:
        query, document = cells[query_at], cells[document_at]
        value = as_grade(cells[grade_at[0]]) if grade_at else 1
        if value is None or not query or not document:
            whole = f"a whole number from -{MAX_GRADE} to {MAX_GRADE}"
            raise InputError(f"{located(path, line)}: expected {_EXPECTED} that is {whole}, not {show(cells)}")
        if qrels.setdefault(query, {}).setdefault(document, value) != value:
            raise InputError(f"{located(path, line)}: the document {show(document)} has two grades for {show(query)}")
    return _from_cranfield_codes(qrels) if width == 3 and not named and _has_cranfield_codes(qrels) else qrels


def as_grade(value: object) -> int | None:
    try:
        number = float(value)  # type: ignore[arg-type]
    except (TypeError, ValueError, OverflowError):
        return None
    return int(number) if abs(number) <= MAX_GRADE and number.is_integer() else None


def _from_records(opened: Opened) -> Iterator[tuple[Place, list[str]]]:
    path, keys = opened.source.path, list[str]()
    for line, row in one_by_one(opened.records(_KEYS, lambda *_: None)):
        if not keys:
            keys = list(row)
            if not _named_columns(keys):
                raise InputError(f"{located(path, line)}: expected keys such as query-id, corpus-id and score")
            yield line, keys
        yield line, ["" if row.get(key) is None else str(row[key]) for key in keys]


def _is_row(cells: list[str]) -> bool:
    is_pair = len(cells) == 2 and all(re.fullmatch(r"\S*\d\S*", cell) for cell in cells)
    return is_pair or (len(cells) in (3, 4) and is_number(cells[-1]))


def _named_columns(header: list[str]) -> list[int] | None:
    spellings = [re.sub(r"[\W_]", "", cell.lower()) for cell in header]
    found = [next((spellings.index(name) for name in names if name in spellings), -1) for names in _NAMES]
    if min(found[:2]) < 0 or (found[2] < 0 and len(header) > 2):
        return None
    return [place for place in found if place >= 0]


def _columns_by_position(rows: list[list[str]]) -> list[int]:
    if len(rows[0]) < 4:
        return list(range(len(rows[0])))
    # TREC has the document third. SMART's own files have it second, and then two zeros.
    is_smart = all(as_grade(third) == as_grade(fourth) == 0 for _, _, third, fourth in rows)
    return [0, 1] if is_smart else [0, 2, 3]


def _has_cranfield_codes(qrels: Qrels) -> bool:
    """They run from 1, the best, to 4. Each query also lists the paper that it came from, as -1."""
    counts = [Counter(grades.values()) for grades in qrels.values()]
    return set().union(*counts) == set(_CRANFIELD_CODES) and all(count[-1] == 1 for count in counts)


def _from_cranfield_codes(qrels: Qrels) -> Qrels:
    return {query: {id_: _CRANFIELD_CODES[code] for id_, code in codes.items()} for query, codes in qrels.items()}
