"""Which reader a file is for, by its name or else by its start."""

import re
from collections.abc import Iterable
from itertools import chain
from typing import NamedTuple

from eliteness._util.arguments import show
from eliteness.documents import Fields, FileOptions
from eliteness.errors import ArgumentError
from eliteness.sources.formats import arrow, delimited, excel, html, passages, tagged
from eliteness.sources.formats.json_records import read_json
from eliteness.sources.formats.rows import Rows, Skip, in_runs
from eliteness.sources.io.decoding import Text
from eliteness.sources.io.inputs import Input, NotReadError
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
_OF_PLAIN_TEXT = (".txt", ".text")
_OF_ANY_DATA = ("", ".dat", ".data", *_OF_PLAIN_TEXT)
BINARY_SUFFIXES = (
    *(".png", ".jpg", ".jpeg", ".gif", ".webp", ".svg", ".ico", ".eps", ".ps", ".mp3", ".mp4", ".rtf"),
    *(".pyc", ".so", ".dll", ".exe", ".jar", ".zip", ".woff", ".woff2", ".ttf"),
)
"""Files that need not be opened to be passed over."""
_BYTE_ORDER_MARKS = (b"\xff\xfe", b"\xfe\xff", b"\0\0\xfe\xff")
_BYTES_SNIFFED = 8000
# A row of a collection without a header. A numbered list or a version starts a line of prose.
_ID_AND_TEXT = re.compile(r"(?=\S*\d)[\w-]+\t[^\t]*")
_STARTS = {"json": re.compile(r'\s*(\[\s*)?\{\s*"'), "html": re.compile(r"\s*<(!doctype html|html)", re.IGNORECASE)}


def one_of(name: str, value: object, choices: Iterable[str]) -> str:
    if not isinstance(value, str) or value.lower() not in choices:
        raise ArgumentError(f"{name} must be one of {', '.join(choices)}, not {show(value)}")
    return value.lower()


class Opened(NamedTuple):
    source: Input
    kind: str
    """One of the formats, or "tagged" or "topics"."""
    text: Text | None

    @classmethod
    def of(cls, source: Input, keys: Fields, options: FileOptions = FileOptions()) -> "Opened":
        # Where one document a line is asked for, a text file is not looked into.
        named = options.format or ("text" if options.split == "lines" and source.suffix in ("", ".txt") else None)
        kind = named or _BY_SUFFIX.get(source.suffix) or _binary_kind(source)
        if kind in ("parquet", "excel", "html", "pdf", "word"):
            return cls(source, kind, None)
        if (
            _is_binary(source)
            and not named
            and (source.suffix not in (*_BY_SUFFIX, *_OF_PLAIN_TEXT) or not _is_utf8(source))
        ):
            raise NotReadError(source.path, "binary")
        text = Text(source)
        return cls(source, kind or _text_kind(text, keys, source.suffix), text)

    def records(self, keys: Fields, skip: Skip) -> Rows:
        if self.kind == "excel":
            return isolated(excel.read_workbook, "Excel", self.source, skip, keys)
        if not self.text:
            return isolated(arrow.read_parquet, "Parquet", self.source, skip)
        if self.kind in ("tagged", "topics"):
            return in_runs(tagged.read_tagged(self.text))
        if self.kind in ("csv", "tsv"):
            return delimited.read_delimited(self.text, keys, self.kind == "csv", skip)
        return read_json(self.text, keys, self.kind == "jsonl", skip)

    def prose(self, skip: Skip) -> tuple[Iterable[passages.Line], str]:
        """Its lines, and what their numbers count."""
        if self.kind == "html":
            return html.read_html(self.text or Text(self.source, html.declared_encoding(self.source.head))), "line"
        if self.text:
            return passages.lines_of_text(self.text.lines(), self.kind == "markdown"), "line"
        if self.kind == "pdf":
            return chain.from_iterable(isolated(html.read_pdf, "PDF", self.source, skip)), "page"
        return chain.from_iterable(isolated(html.read_word, "Word", self.source, skip)), "paragraph"


def _binary_kind(source: Input) -> str | None:
    """Many files are zip archives, so only one with no suffix is taken for Office's."""
    head = source.head
    if head.startswith(b"PK\3\4") and not source.suffix:
        return "excel" if b"xl/workbook" in head or b"xl/worksheets" in head else "word" if b"word/" in head else None
    return "pdf" if head.startswith(b"%PDF-") else "parquet" if head.startswith(b"PAR1\x15") else None


def _is_binary(source: Input) -> bool:
    may_be_wide = source.encoding or source.head.startswith(_BYTE_ORDER_MARKS)
    return source.suffix in BINARY_SUFFIXES or (b"\0" in source.head[:_BYTES_SNIFFED] and not may_be_wide)


def _is_utf8(source: Input) -> bool:
    """Under a name that says text, a NUL is not enough."""
    return "\ufffd" not in source.head[:_BYTES_SNIFFED].decode(errors="replace")[:-1]


def _text_kind(text: Text, keys: Fields, suffix: str) -> str:
    if kind := tagged.kind_of(text.start, suffix == ".xml"):
        return kind
    if suffix not in _OF_ANY_DATA:
        return "text"
    if kind := next((kind for kind, start in _STARTS.items() if start.match(text.start)), None):
        return kind
    lines = [line for line in text.start[:_BYTES_SNIFFED].split("\n") if line.strip()]
    has_separator = any(separator in line for line in lines[:3] for separator in "\t,;")
    if has_separator and (separator := delimited.separator_of_table(text, keys)):
        return "tsv" if separator == "\t" else "csv"
    # The last line may be cut short.
    are_pairs = len(lines) > 1 and all(
        map(_ID_AND_TEXT.fullmatch, lines[: -1 if len(text.start) > _BYTES_SNIFFED else None])
    )
    return "tsv" if are_pairs and not suffix else "text"
