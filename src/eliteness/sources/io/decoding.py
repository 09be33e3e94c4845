"""Decoding an input into text and lines, with errors that name the line."""

import codecs
import io
import math
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain

from eliteness._util.arguments import path_text, show
from eliteness.documents import MAX_DOCUMENT_BYTES
from eliteness.errors import ArgumentError, InputError
from eliteness.sources.io.inputs import BLOCK_BYTES, Input

_WESTERN = "cp1252"
_ADVICE = "name its encoding with --encoding (encoding=...)"
# Western words have few such bytes in a row. Other scripts, and UTF-8 with a bad byte in it, have little else.
_NOT_WESTERN = re.compile(rb"([\x80-\xff])(?!\1)[\x80-\xff]{2,}|[\xc2-\xdf][\x80-\xbf]")
_ASCII = bytes(range(128))
_MAX_SAMPLE_CHARACTERS = 2**24


def encoding_named(name: object) -> str | None:
    """Return the canonical name of a text encoding, or None for None."""
    with suppress(LookupError, TypeError, ValueError):
        return None if name is None else io.TextIOWrapper(io.BytesIO(), codecs.lookup(name).name).encoding  # type: ignore[arg-type]
    raise ArgumentError(f"unknown encoding {show(name)}; some are utf-16-le, cp1251, shift_jis and gb18030")


def open_input(path: object, encoding: object) -> Input:
    """Check a caller's path and encoding, and return the input to enter."""
    return Input(path_text("path", path), encoding_named(encoding))


def _detect_encoding(block: bytes, default: str) -> str:
    """Return the Unicode encoding of a block, or else `default`.

    Other encodings are not guessed, since that goes wrong on short files.
    """
    from charset_normalizer import from_bytes

    if len(block) == BLOCK_BYTES:  # A full block may end inside a character, so cut it at a boundary.
        ends = (end for end in range(len(block) - 4, 0, -4) if _starts_character(block[end], block[end + 1]))
        block = block[: next(ends, None)]
    candidates = ["utf_8", "utf_16", "utf_32"]
    match = from_bytes(block, 1, 16, math.inf, cp_isolation=candidates, preemptive_behaviour=False).best()
    return match.encoding if match else default


def _starts_character(first: int, second: int) -> bool:
    """Return whether two bytes can start a character in UTF-8 and in UTF-16 of either byte order."""
    return first & 0xC0 != 0x80 and 0xDC not in (first & 0xFC, second & 0xFC)


class Text:
    """The text of an input, which can be read once. Every kind of line end becomes a line feed.

    `declared` is an encoding that the file itself states. `lines_before` is the number of lines above a byte range.
    """

    def __init__(self, source: Input, declared: str | None = None, lines_before: int = 0) -> None:
        self.path, self._encoding = source.path, source.encoding or declared
        self._lines_decoded = self._lines_before = lines_before
        if 3 * source.head.count(0) > len(source.head) and not self._encoding and source.head.isascii():
            raise InputError(f"{self.path}: it is binary, or UTF-16 without a byte-order mark: if so, {_ADVICE}")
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
            if not is_settled and not block.isascii():
                encoding, is_settled = _detect_encoding(block, self._encoding or _WESTERN), True
                decoder = codecs.getincrementaldecoder(encoding)()
                if encoding == _WESTERN and not self._encoding:
                    self._require_western(block, line)
            try:
                text = newlines.decode(decoder.decode(block, not block), not block)
            except UnicodeError as error:
                before = block[: getattr(error, "start", 0)].decode(encoding, "ignore")
                line += before.count("\n")
                raise InputError(f"{self.path}, line {line}: this is not {encoding} text: {_ADVICE}") from None
            self._lines_decoded += text.count("\n")
            yield text

    def _require_western(self, block: bytes, line: int) -> None:
        """Refuse a block that would decode as Windows-1252, but plainly into nonsense."""
        foreign = sum(len(match[0]) for match in _NOT_WESTERN.finditer(block))
        if 2 * foreign > len(block.translate(None, _ASCII)) or 3 * block.count(0) > len(block):
            line += block.decode("utf-8", "replace").partition("\ufffd")[0].count("\n")
            raise InputError(f"{self.path}, line {line}: this is neither UTF-8 nor Windows-1252: {_ADVICE}")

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
