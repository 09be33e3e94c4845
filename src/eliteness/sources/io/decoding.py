"""An input as text and as lines, with errors that name the line."""

import codecs
import io
import math
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain

from eliteness._util.arguments import show
from eliteness.documents import MAX_DOCUMENT_BYTES
from eliteness.errors import ArgumentError, InputError
from eliteness.sources.io.inputs import BLOCK_BYTES, Input

_WESTERN = "cp1252"
_ADVICE = "name its encoding with --encoding (encoding=...)"
# Western words have few such bytes in a row. Other scripts, and UTF-8 with a bad byte in it, have little else.
_NOT_WESTERN = re.compile(rb"([\x80-\xff])(?!\1)[\x80-\xff]{2,}|[\xc2-\xdf][\x80-\xbf]")
_ASCII = bytes(range(128))
_FEWEST_LINES, _MOST_START_CHARACTERS = 2, 2**24


def encoding_named(name: object) -> str | None:
    with suppress(LookupError, TypeError, ValueError):
        return None if name is None else io.TextIOWrapper(io.BytesIO(), codecs.lookup(name).name).encoding  # type: ignore[arg-type]
    raise ArgumentError(f"unknown encoding {show(name)}; some are utf-16-le, cp1251, shift_jis and gb18030")


def _encoding_of(block: bytes, otherwise: str) -> str:
    """Unicode shows itself. Guesses among the others go wrong on short files, so there are none."""
    from charset_normalizer import from_bytes

    if len(block) == BLOCK_BYTES:  # Cut it where a character ends in all three.
        ends = (end for end in range(len(block) - 4, 0, -4) if _starts_character(block[end], block[end + 1]))
        block = block[: next(ends, None)]
    candidates = ["utf_8", "utf_16", "utf_32"]
    match = from_bytes(block, 1, 16, math.inf, cp_isolation=candidates, preemptive_behaviour=False).best()
    return match.encoding if match else otherwise


def _starts_character(first: int, second: int) -> bool:
    return first & 0xC0 != 0x80 and 0xDC not in (first & 0xFC, second & 0xFC)


class Text:
    """Every kind of line end becomes a line feed."""

    def __init__(self, source: Input, declared: str | None = None, lines_before: int = 0) -> None:
        self.path, self._named = source.path, source.encoding or declared
        self._lines_decoded = self._lines_before = lines_before
        if 3 * source.head.count(0) > len(source.head) and not self._named and source.head.isascii():
            raise InputError(f"{self.path}: it is binary, or UTF-16 without a byte-order mark: if so, {_ADVICE}")
        blocks = self._decoded(source.blocks())
        self.start = next(blocks).removeprefix("\ufeff")
        self._blocks = chain([self.start], blocks)
        self._rest = blocks

    def first_lines(self, count: int) -> list[str]:
        """Return up to so many lines, before any are read. They are whole, even if a table is wider than a block."""
        while self.start.count("\n") < _FEWEST_LINES and len(self.start) < _MOST_START_CHARACTERS:
            if (block := next(self._rest, None)) is None:
                break
            self.start += block
            self._blocks = chain([self.start], self._rest)
        lines = self.start.split("\n", count)
        is_cut = len(lines) > count or (len(lines) > _FEWEST_LINES and len(self.start) >= BLOCK_BYTES // 4)
        return lines[: -1 if is_cut else None]

    def _decoded(self, blocks: Iterator[bytes]) -> Iterator[str]:
        """The first block that is not ASCII settles the encoding."""
        encoding, is_settled = self._named or "utf-8", False
        decoder, newlines = codecs.getincrementaldecoder(encoding)(), io.IncrementalNewlineDecoder(None, True)
        for block in chain(blocks, [b""]):
            line = self._lines_decoded + 1
            if not is_settled and not block.isascii():
                encoding, is_settled = _encoding_of(block, self._named or _WESTERN), True
                decoder = codecs.getincrementaldecoder(encoding)()
                if encoding == _WESTERN and not self._named:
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
        foreign = sum(len(run[0]) for run in _NOT_WESTERN.finditer(block))
        if 2 * foreign > len(block.translate(None, _ASCII)) or 3 * block.count(0) > len(block):
            line += block.decode("utf-8", "replace").partition("\ufffd")[0].count("\n")
            raise InputError(f"{self.path}, line {line}: this is neither UTF-8 nor Windows-1252: {_ADVICE}")

    def whole(self, most: int) -> str:
        blocks, size = [], 0
        for block in self._blocks:
            blocks.append(block)
            if (size := size + len(block)) > most:
                raise InputError(f"{self.path} has more than {most:,} characters, which is the limit for its kind")
        return "".join(blocks)

    def stretches(self) -> Iterator[tuple[range, str]]:
        """Runs of whole lines, with their numbers. Every line has its end."""
        unfinished, size, line = list[str](), 0, self._lines_before + 1
        for block in self._blocks:
            if size + (block.find("\n") + 1 or len(block)) > MAX_DOCUMENT_BYTES:
                raise InputError(f"{self.path}, line {line}: a line may have at most {MAX_DOCUMENT_BYTES:,} characters")
            if end := block.rfind("\n") + 1:
                yield range(line, line := self._lines_decoded + 1), "".join([*unfinished, block[:end]])
                unfinished, size = [], 0
            unfinished.append(block[end:])
            size += len(block) - end
        if size:
            yield range(line, line + 1), "".join([*unfinished, "\n"])

    def line_blocks(self) -> Iterator[tuple[int, list[str]]]:
        """Runs of lines without their ends, each with the number of its first."""
        return ((numbers.start, stretch.split("\n")[:-1]) for numbers, stretch in self.stretches())

    def lines(self) -> Iterator[tuple[int, str]]:
        return chain.from_iterable(enumerate(lines, first) for first, lines in self.line_blocks())

    @property
    def first_line(self) -> str:
        """The first that is not blank."""
        return self.start.lstrip().partition("\n")[0]
