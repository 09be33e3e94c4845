"""Reading queries, from any file of records or from one query a line."""

import os
import re
from collections.abc import Iterator
from typing import Any

from eliteness._util.arguments import show
from eliteness.documents import ID_KEYS, Fields, Location, located
from eliteness.errors import InputError
from eliteness.sources.formats.detection import PROSE, DetectedFile
from eliteness.sources.io.decoding import open_input

_KEYS = Fields(("title", "text", "query", "question"), (*ID_KEYS, "qid", "query_id"), advice="", takes_pairs=True)
_NUMBERED_QUERY = re.compile(r"\s*((?:[A-Za-z]+\d*-)?\d+):(.*)")
_FIRST_CRANFIELD_IDS = ["001", "002", "004", "008", "009"]


def read_queries(path: str | os.PathLike[str], *, encoding: str | None = None) -> dict[str, str]:
    r"""Read a file of queries into `{query_id: text}`.

    The file may be in any format that `read` takes, or hold TREC topics or one query a line. In records, the text is
    under `text`, `title`, `query` or `question`, and the id is as in documents, or under `qid` or `query_id`.

    Args:
        path: The file, which may be in gzip, or "-" for standard input.
        encoding: The file's encoding if it is not Unicode. By default it is guessed.

    Returns:
        The texts by id, in the file's order. Queries without ids are numbered from "1".

    Raises:
        ArgumentError: The encoding is not known.
        InputError: The file cannot be read, has a record without text, uses an id twice, or is empty.

    Example:
        >>> from pathlib import Path
        >>> _ = Path("queries.tsv").write_text("q1\twing flutter\nq2\tboundary layer\n")
        >>> read_queries("queries.tsv")
        {'q1': 'wing flutter', 'q2': 'boundary layer'}
    """
    queries: dict[str, str] = {}
    with open_input(path, encoding) as source:
        for location, row in _rows(DetectedFile.of(source, _KEYS)):
            try:
                id_, text = _KEYS.read(row)
                if (name := id_ or str(len(queries) + 1)) in queries:
                    raise InputError(f"the query id {show(name)} is used twice")
            except InputError as error:
                raise InputError(f"{located(source.path, location)}: {error}") from None
            queries[name] = text
    if not queries:
        raise InputError(f"{source.path} holds no queries")
    return queries


def _rows(detected: DetectedFile) -> Iterator[tuple[Location, dict[str, Any]]]:
    if detected.text and detected.format == "text" and "\t" in detected.text.first_line.strip():
        detected = detected._replace(format="tsv")
    if detected.format in PROSE:
        texts = detected.prose(_KEYS)
        return _from_lines([(f"{prose.unit} {line.number}", line.text) for prose in texts for line in prose.lines])
    rows = detected.rows(_KEYS)
    if detected.format == "topics":  # Beside a short query, a topic may have the same need as a question.
        rows = ((line, {"id": row["id"], "query": row["query"]} if row.get("query") else row) for line, row in rows)
    return _with_judged_ids(list(rows)) if detected.format in ("tagged", "topics") else rows


def _from_lines(lines: list[tuple[str, str]]) -> Iterator[tuple[Location, dict[str, Any]]]:
    """Yield a query for each line. If all start with a number and a colon, as in some TREC tracks, that is the id."""
    matches = [match for _, text in lines if (match := _NUMBERED_QUERY.fullmatch(text))]
    # A query can itself start with a time, such as "3:10 to yuma".
    if len(matches) < len(lines) or all(re.match(r"\d\d\b", match[2]) for match in matches):
        return ((location, {"text": text}) for location, text in lines)
    # The Million Query track of 2009 has a priority between the two.
    has_priorities = all(re.match(r"\d:", match[2]) for match in matches)
    rows = ({"id": match[1], "text": match[2][2 * has_priorities :].strip()} for match in matches)
    return zip((location for location, _ in lines), rows, strict=True)


def _with_judged_ids(rows: list[tuple[Location, dict[str, Any]]]) -> Iterator[tuple[Location, dict[str, Any]]]:
    """Give SMART and TREC queries the ids that their judgments use."""
    # Cranfield's judgments number its queries by position, whatever their ids say.
    by_position = [row["id"] for _, row in rows[: len(_FIRST_CRANFIELD_IDS)]] == _FIRST_CRANFIELD_IDS
    for position, (_, row) in enumerate(rows, 1):
        if by_position:
            row["id"] = str(position)
        elif row["id"].isdecimal():  # Topic 051 is judged as 51.
            row["id"] = row["id"].lstrip("0") or "0"
    return iter(rows)
