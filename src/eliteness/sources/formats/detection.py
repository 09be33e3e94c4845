"""Detecting a file's format, from its suffix or else its content, and calling the reader for it."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any, NamedTuple

from eliteness.documents import Batches, Fields, FileOptions, Location, batched
from eliteness.sources.errors import Skip, SkippedFileError
from eliteness.sources.formats import arrow, delimited, excel, html, json_records, passages, pdf, tagged, word
from eliteness.sources.io.decoding import Text
from eliteness.sources.io.inputs import Input
from eliteness.sources.io.isolation import isolated

_SUFFIXES = {
    "jsonl": ".jsonl .ndjson .jsonlines",
    "json": ".json",
    "csv": ".csv",
    "tsv": ".tsv .tab",
    "parquet": ".parquet .pq",
    "excel": ".xlsx .xlsm .xls",
    "text": ".rst",
    "markdown": ".md .markdown .mdx",
    "html": ".html .htm .xhtml",
    "pdf": ".pdf",
    "word": ".docx .doc",
}
FORMATS = tuple(_SUFFIXES)
PROSE = ("text", "markdown", "html", "pdf", "word")
_BY_SUFFIX = {suffix: name for name, suffixes in _SUFFIXES.items() for suffix in suffixes.split()}
_TEXT_SUFFIXES = (".txt", ".text")
_GENERIC_SUFFIXES = ("", ".dat", ".data", *_TEXT_SUFFIXES)
BINARY_SUFFIXES = (
    *(".png", ".jpg", ".jpeg", ".gif", ".webp", ".svg", ".ico", ".eps", ".ps", ".mp3", ".mp4", ".rtf"),
    *(".pyc", ".so", ".dll", ".exe", ".jar", ".zip", ".woff", ".woff2", ".ttf"),
)
"""A file with one of these suffixes is skipped without being opened."""
_BYTE_ORDER_MARKS = (b"\xff\xfe", b"\xfe\xff", b"\0\0\xfe\xff")
_BYTES_SNIFFED = 8000
# This matches a row of a collection without a header, but not a line that starts with "1." or a version.
_ID_AND_TEXT = re.compile(r"(?=\S*\d)[\w-]+\t[^\t]*")
_STARTS = {"json": re.compile(r'\s*(\[\s*)?\{\s*"'), "html": re.compile(r"\s*<(!doctype html|html)", re.IGNORECASE)}


class DetectedFile(NamedTuple):
    """An open file whose format is known. Read it with `prose` if the format is in `PROSE`, or else `records`."""

    source: Input
    format: str
    """One of `FORMATS`, or "tagged" or "topics" for the files of SMART and TREC."""
    text: Text | None
    """The decoded text, if detection needed it."""

    @classmethod
    def of(cls, source: Input, keys: Fields, options: FileOptions = FileOptions()) -> "DetectedFile":
        # With one document a line, a text file is plain text whatever it looks like.
        forced = options.format or ("text" if options.split == "lines" and source.suffix in ("", ".txt") else None)
        format = forced or _BY_SUFFIX.get(source.suffix) or _format_by_magic(source)
        if format in ("parquet", "excel", "html", "pdf", "word"):
            return cls(source, format, None)
        # Under a suffix that promises text, a NUL byte alone does not make a file binary.
        has_text_suffix = source.suffix in _BY_SUFFIX or source.suffix in _TEXT_SUFFIXES
        if not forced and _is_binary(source) and not (has_text_suffix and _is_utf8(source)):
            raise SkippedFileError(source.path, "binary")
        text = Text(source)
        return cls(source, format or _format_by_content(text, keys, source.suffix), text)

    def records(self, keys: Fields, skip: Skip = lambda *_: None) -> Batches:
        if self.format == "excel":
            return isolated(excel.read_workbook, "Excel", self.source, skip, keys)
        if not self.text:
            return isolated(arrow.read_parquet, "Parquet", self.source, skip)
        if self.format in ("tagged", "topics"):
            return batched(tagged.read_tagged(self.text))
        if self.format in ("csv", "tsv"):
            return delimited.read_delimited(self.text, keys, self.format == "csv", skip)
        return json_records.read_json(self.text, keys, self.format == "jsonl", skip)

    def rows(self, keys: Fields) -> Iterator[tuple[Location, dict[str, Any]]]:
        """Yield the records one by one, each with its location."""
        for locations, documents in self.records(keys):
            yield from zip(locations, documents, strict=True)

    def prose(self, skip: Skip = lambda *_: None) -> tuple[Iterable[passages.Line], str]:
        """Return the lines, and what their numbers count: "line", "page" or "paragraph"."""
        if self.format == "html":
            return html.read_html(self.text or Text(self.source, html.declared_encoding(self.source.head))), "line"
        if self.text:
            return passages.lines_of_text(self.text.lines(), self.format == "markdown"), "line"
        if self.format == "pdf":
            return chain.from_iterable(isolated(pdf.read_pdf, "PDF", self.source, skip)), "page"
        return chain.from_iterable(isolated(word.read_word, "Word", self.source, skip)), "paragraph"


def _format_by_magic(source: Input) -> str | None:
    """Return the binary format that the first bytes show, if any.

    Many kinds of file are zip archives, so only one without a suffix is taken for an Office file.
    """
    head = source.head
    if head.startswith(b"PK\3\4") and not source.suffix:
        return "excel" if b"xl/workbook" in head or b"xl/worksheets" in head else "word" if b"word/" in head else None
    return "pdf" if head.startswith(b"%PDF-") else "parquet" if head.startswith(b"PAR1\x15") else None


def _is_binary(source: Input) -> bool:
    may_be_wide = source.encoding or source.head.startswith(_BYTE_ORDER_MARKS)
    return source.suffix in BINARY_SUFFIXES or (b"\0" in source.head[:_BYTES_SNIFFED] and not may_be_wide)


def _is_utf8(source: Input) -> bool:
    return "\ufffd" not in source.head[:_BYTES_SNIFFED].decode(errors="replace")[:-1]


def _format_by_content(text: Text, keys: Fields, suffix: str) -> str:
    if format := tagged.detect_tagged(text.start, suffix == ".xml"):
        return format
    if suffix not in _GENERIC_SUFFIXES:
        return "text"
    if format := next((format for format, start in _STARTS.items() if start.match(text.start)), None):
        return format
    lines = [line for line in text.start[:_BYTES_SNIFFED].split("\n") if line.strip()]
    has_separator = any(separator in line for line in lines[:3] for separator in "\t,;")
    if has_separator and (separator := delimited.separator_of_table(text, keys)):
        return "tsv" if separator == "\t" else "csv"
    whole_lines = lines[:-1] if len(text.start) > _BYTES_SNIFFED else lines
    are_pairs = len(lines) > 1 and all(map(_ID_AND_TEXT.fullmatch, whole_lines))
    return "tsv" if are_pairs and not suffix else "text"
