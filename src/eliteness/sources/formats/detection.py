"""Detecting a file's format, from its suffix or else its content, and calling the reader for it."""

import re
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from eliteness.documents import MAX_DOCUMENT_BYTES, Batches, Fields, FileOptions, Location, batched
from eliteness.sources.errors import Skip, SkippedFileError, require_extra
from eliteness.sources.formats import arrow, code, delimited, excel, html, json_records, mail, office, pdf, tagged
from eliteness.sources.formats.kinds import FORMAT_BY_SUFFIX, REASON_BY_SUFFIX
from eliteness.sources.formats.passages import Line, Prose
from eliteness.sources.formats.text import read_notebook, read_text
from eliteness.sources.io.decoding import Text, detect_encoding
from eliteness.sources.io.inputs import Input
from eliteness.sources.io.isolation import isolated, isolated_file

# Each format has its name in errors, and its reader.
_BINARY_PROSE: dict[str, tuple[str, mail.ProseReader]] = {
    "pdf": ("PDF", pdf.read_pdf),
    "word": ("Word", office.read_word),
    "powerpoint": ("PowerPoint", office.read_powerpoint),
    "opendocument": ("OpenDocument", office.read_opendocument),
    "rtf": ("RTF", office.read_rtf),
    "epub": ("EPUB", office.read_epub),
}
_ATTACHMENTS = {suffix: _BINARY_PROSE[name][1] for suffix, name in FORMAT_BY_SUFFIX.items() if name in _BINARY_PROSE}
PROSE = ("text", "markdown", "code", "notebook", "html", "mail", *_BINARY_PROSE)
BINARY = ("parquet", "excel", *_BINARY_PROSE)
_TEXT_SUFFIXES = (".txt", ".text")
_GENERIC_SUFFIXES = ("", ".dat", ".data", *_TEXT_SUFFIXES)
_BYTE_ORDER_MARKS = (b"\xff\xfe", b"\xfe\xff", b"\0\0\xfe\xff")
_BYTES_SNIFFED = 8000
# This matches a row of a collection without a header, but not a line that starts with "1." or a version.
_ID_AND_TEXT = re.compile(r"(?=\S*\d)[\w-]+\t[^\t]*")
_STARTS = {
    "json": re.compile(r'\s*(\[\s*)?\{\s*"'),
    "html": re.compile(r"\s*<(!doctype html|html)", re.IGNORECASE),
    "code": re.compile("#! ?/"),
}
_MAGIC = {b"%PDF-": "pdf", b"PAR1\x15": "parquet", b"{\\rtf": "rtf"}
_IN_ARCHIVE = {
    b"opendocument.spreadsheet": "excel", b"vnd.oasis.opendocument": "opendocument", b"application/epub": "epub",
    b"ppt/": "powerpoint", b"xl/work": "excel", b"word/": "word",
}  # fmt: skip
# A mailbox often has no suffix, and a message in a Maildir has a meaningless one.
_MAIL = re.compile(
    rb"(?:From \S+ .*\n)?(?=(?:.+\n)*?From: )(?=(?:.+\n)*?(?:Message-ID|MIME-Version|Received): )"
    rb"[\w-]+:.*\n(?:(?:[\w-]+:|[ \t]).*\n)+(?:\r?\n|.*\Z)",
    re.IGNORECASE,
)
_OUTLOOK = REASON_BY_SUFFIX[".pst"]  # Other programs keep text under the suffix of its messages.
_HEADER_BYTES = 2**15


class DetectedFile(NamedTuple):
    """An open file whose format is known. Read it with `prose` if the format is in `PROSE`, or else `records`."""

    source: Input
    format: str
    """One of `kinds.FORMATS`, or "tagged" or "topics" for the files of SMART and TREC."""
    text: Text | None
    """The decoded text, if detection needed it."""

    @classmethod
    def of(cls, source: Input, keys: Fields, options: FileOptions = FileOptions()) -> "DetectedFile":
        # With one document a line, a text file is plain text whatever it looks like.
        forced = options.format or ("text" if options.split == "lines" and source.suffix in ("", ".txt") else None)
        if not forced and source.suffix in REASON_BY_SUFFIX:
            raise SkippedFileError(source.path, REASON_BY_SUFFIX[source.suffix])
        format = forced or _format_by_bytes(source) or FORMAT_BY_SUFFIX.get(source.suffix)
        if format in BINARY or format in ("html", "mail"):
            return cls(source, format, None)
        if not forced and _is_binary(source, format not in (None, "code") or source.suffix in _TEXT_SUFFIXES):
            raise SkippedFileError(source.path, _OUTLOOK if source.suffix == ".msg" else "binary")
        text = Text(source)
        return cls(source, format or _format_by_content(text, keys, source.suffix), text)

    def records(self, keys: Fields, skip: Skip = lambda *_: None) -> Batches:
        source = self.source
        if self.format == "excel":
            return isolated_file(excel.read_workbook, "Excel", source, skip, keys, source.name)
        if not self.text:
            require_extra(source.path, "Parquet", "arrow")
            return isolated_file(arrow.read_parquet, "Parquet", source, skip, keys, source.name)
        if self.format in ("tagged", "topics"):
            return batched(tagged.read_tagged(self.text))
        if self.format in ("csv", "tsv"):
            return delimited.read_delimited(self.text, keys, self.format == "csv", skip)
        return json_records.read_json(self.text, keys, self.format == "jsonl", skip)

    def rows(self, keys: Fields) -> Iterator[tuple[Location, dict[str, Any]]]:
        """Yield the records one by one, each with its location."""
        for locations, documents in self.records(keys):
            yield from zip(locations, documents, strict=True)

    def prose(self, keys: Fields, skip: Skip = lambda *_: None) -> Iterable[Prose]:
        """Return the text of the file, or of each message in it."""
        source = self.source
        if self.format in _BINARY_PROSE:
            name, reader = _BINARY_PROSE[self.format]
            return isolated_file(reader, name, source, skip)
        if self.format == "mail":
            return _with_searched_titles(isolated_file(mail.read_mail, "mail", source, skip, _ATTACHMENTS), keys)
        text = self.text or Text(source, html.declared_encoding(source.head))
        if self.format == "html":
            page = text.read_all(MAX_DOCUMENT_BYTES)
            return _with_searched_titles(
                isolated(html.read_html, "HTML", source.path, source.bytes_read, None, page), keys
            )
        if self.format == "notebook":
            content = text.read_all(json_records.MAX_JSON_CHARACTERS)
            return isolated(read_notebook, "a notebook", source.path, source.bytes_read, None, content)
        if self.format == "code":
            return [code.read_code(text, source.suffix)]
        return [read_text(text, keys, self.format == "markdown")]


def _with_searched_titles(texts: Iterable[Prose], keys: Fields) -> Iterator[Prose]:
    """Put each title at the top of its text, if the index would not search it otherwise."""
    is_searched = keys.is_text("title") and keys.plain_key != "title" and not keys.is_id("title")
    for prose in texts:
        if (title := prose.fields.get("title")) and not is_searched:
            lines = list(prose.lines)
            prose = prose._replace(lines=[Line(lines[0].number, title), *lines])
        yield prose


def _format_by_bytes(source: Input) -> str | None:
    """Return the format that the first bytes show, if any."""
    head, suffix = source.head, source.suffix
    if suffix in (".doc", ".xls") and b"\0" not in head:  # Programs export text under these, for Office to open.
        if _STARTS["html"].match(start := head[:100].decode("utf-8-sig", "ignore")) or start.startswith("<table"):
            return "html"
        return "rtf" if start.startswith("{\\rtf") else "csv" if suffix == ".xls" and start[:1] != "<" else "text"
    if suffix in FORMAT_BY_SUFFIX:
        return None
    # Many kinds of file are zip archives, so only one without a suffix is taken for a document.
    if head.startswith(b"PK\3\4") and not suffix:
        return next((format for mark, format in _IN_ARCHIVE.items() if mark in head), None)
    if suffix not in (".patch", ".diff") and _MAIL.match(head, 0, _HEADER_BYTES):
        return "mail"
    return next((format for magic, format in _MAGIC.items() if head.startswith(magic)), None)


def _is_binary(source: Input, has_text_suffix: bool) -> bool:
    """Return whether a file has a NUL byte that neither its encoding nor a suffix that promises text explains."""
    head = source.head[:_BYTES_SNIFFED]
    if b"\0" not in head or source.encoding or head.startswith(_BYTE_ORDER_MARKS):
        return False
    return not (has_text_suffix and detect_encoding(head).startswith("utf"))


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
