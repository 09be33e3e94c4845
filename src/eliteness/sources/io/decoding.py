"""Decoding an input into text and lines, with errors that name the line."""

import codecs
import io
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain

from eliteness._util.arguments import path_text, show
from eliteness.documents import MAX_DOCUMENT_BYTES
from eliteness.errors import ArgumentError, InputError
from eliteness.sources.io.inputs import BLOCK_BYTES, Input

WESTERN = "cp1252"
_UNICODE = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le", "utf-32-be")
_ALPHABETS = ("cp1251", "koi8-r", "cp1253", "cp1255", "cp1256", "cp874")
_OTHER_SCRIPTS = (*_ALPHABETS, "cp932", "euc_jis_2004", "gb18030", "cp949", "big5hkscs")
# Only text with such a run can be in another script. Otherwise "café" or "£5" alone would be guessed to be Thai.
_FOREIGN_WORD = re.compile(rb"([\x80-\xff])(?!\1)[\x80-\xff]{2}|(?:[\x81-\x83][\x40-\x7e]){2}")
_ADVICE = "name its encoding with --encoding (encoding=...)"
_MAX_SAMPLE_CHARACTERS = 2**24


def encoding_named(name: object) -> str | None:
    """Return the canonical name of a text encoding, or None for None."""
    with suppress(LookupError, TypeError, ValueError):
        return None if name is None else io.TextIOWrapper(io.BytesIO(), codecs.lookup(name).name).encoding  # type: ignore[arg-type]
    raise ArgumentError(f"unknown encoding {show(name)}; some are utf-16-le, cp1251, shift_jis and gb18030")


def open_input(path: object, encoding: object) -> Input:
    """Check a caller's path and encoding, and return the input to enter."""
    return Input(path_text("path", path), encoding_named(encoding))


def web_encoding(label: str | None) -> str | None:
    """Return the encoding that browsers use for a label in a page or a message, unless it is unknown or Unicode."""
    from webencodings import lookup

    name = str(encoding.codec_info.name) if (encoding := lookup(label or "")) else "utf"
    return "gb18030" if name == "gbk" else None if name.startswith(("utf", "x-user", "replacement")) else name


def detect_encoding(block: bytes, stated: str | None = None) -> str:
    """Return the Unicode encoding of a block, or else the stated one, or else the likeliest."""
    text = codecs.getincrementaldecoder("utf-8")("replace").decode(block, final=len(block) < BLOCK_BYTES)
    # UTF-8 with a few bad bytes is still UTF-8. Any other reading would garble all its other characters.
    bad = text.count("\ufffd") - block.count("\ufffd".encode()) if "\ufffd" in text else 0
    if "\0" not in text and (not bad or (not stated and len(text) - len(text.encode("ascii", "ignore")) >= 3 * bad)):
        return "utf-8"
    import chardet

    candidates = (*_UNICODE, WESTERN, *(_OTHER_SCRIPTS if _FOREIGN_WORD.search(block) else ()))
    found = encoding_named(chardet.detect(block, max_bytes=len(block), include_encodings=candidates)["encoding"])
    if found and found in _UNICODE:
        return found
    return stated or found or WESTERN if bad else "utf-8"


def decode(content: bytes, declared: str | None = None) -> str:
    """Decode a part of a file. As in browsers, bytes that its encoding lacks become replacement characters."""
    encoding = declared or "ascii" if content.isascii() else detect_encoding(content, declared)
    return content.decode(encoding, "replace")


class Text:
    """The text of an input, which can be read once. Every kind of line end becomes a line feed.

    `declared` is an encoding that the file itself states. `lines_before` is the number of lines above a byte range.
    """

    def __init__(self, source: Input, declared: str | None = None, lines_before: int = 0) -> None:
        self.path, self.name, self._encoding = source.path, source.name, source.encoding or declared
        self._source, self._errors = source, "replace" if declared and not source.encoding else "strict"
        self._lines_decoded = self._lines_before = lines_before
        self._unread = self._decoded(source.blocks())
        self.start = next(self._unread).removeprefix("\ufeff")
        """The text that has been decoded ahead, to detect the format from."""

    @property
    def first_line(self) -> str:
        """The first line that is not blank."""
        return self.start.lstrip().partition("\n")[0]

    def first_lines(self, count: int) -> list[str]:
        """Return up to `count` lines without consuming them. Call this before reading the text.

        The lines are whole, unless the first alone is too long for a sample.
        """
        while self.start.count("\n") < count and len(self.start) < _MAX_SAMPLE_CHARACTERS:
            if (block := next(self._unread, None)) is None:
                return self.start.split("\n")
            self.start += block
        *lines, rest = self.start.split("\n", count)
        return lines or [rest]

    def _decoded(self, blocks: Iterator[bytes]) -> Iterator[str]:
        """Decode the blocks. The first one that is not ASCII settles the encoding."""
        encoding, is_settled = self._encoding or "utf-8", False
        decoder, newlines = codecs.getincrementaldecoder(encoding)(), io.IncrementalNewlineDecoder(None, True)
        for block in chain(blocks, [b""]):
            line = self._lines_decoded + 1
            if not is_settled and (not block.isascii() or (line == 1 and b"\0" in block)):
                encoding, is_settled = detect_encoding(block, self._encoding), True
                decoder = codecs.getincrementaldecoder(encoding)(self._errors)
                if not self._encoding and encoding not in _UNICODE:
                    self._source.guessed_encoding = encoding
            try:
                text = newlines.decode(decoder.decode(block, not block), not block)
            except UnicodeError as error:
                before = block[: getattr(error, "start", 0)].decode(encoding, "ignore")
                line += before.count("\n")
                raise InputError(f"{self.path}, line {line}: this is not {encoding} text: {_ADVICE}") from None
            self._lines_decoded += text.count("\n")
            yield text

    def read_all(self, limit: int) -> str:
        blocks, size = [], 0
        for block in chain([self.start], self._unread):
            blocks.append(block)
            if (size := size + len(block)) > limit:
                raise InputError(f"{self.path} has more than {limit:,} characters, which is the limit for its kind")
        return "".join(blocks)

    def chunks(self) -> Iterator[tuple[range, str]]:
        """Yield chunks of whole lines, each with its line numbers. Every line ends in a line feed."""
        unfinished, size, line = list[str](), 0, self._lines_before + 1
        for block in chain([self.start], self._unread):
            if size + (block.find("\n") + 1 or len(block)) > MAX_DOCUMENT_BYTES:
                raise InputError(f"{self.path}, line {line}: a line may have at most {MAX_DOCUMENT_BYTES:,} characters")
            if end := block.rfind("\n") + 1:
                next_line = self._lines_decoded + 1
                yield range(line, next_line), "".join([*unfinished, block[:end]])
                unfinished, size, line = [], 0, next_line
            unfinished.append(block[end:])
            size += len(block) - end
        if size:
            yield range(line, line + 1), "".join([*unfinished, "\n"])

    def line_batches(self) -> Iterator[tuple[int, list[str]]]:
        """Yield lists of lines without their ends, each list with the number of its first line."""
        return ((line_numbers.start, chunk.split("\n")[:-1]) for line_numbers, chunk in self.chunks())

    def lines(self) -> Iterator[tuple[int, str]]:
        """Yield each line without its end, with its number."""
        return chain.from_iterable(enumerate(lines, first) for first, lines in self.line_batches())
