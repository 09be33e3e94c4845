"""Reading mail: one message, or a mailbox of them in the mbox format."""

import codecs
import io
import os
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from email import message_from_bytes
from email.header import decode_header
from email.message import Message
from email.utils import collapse_rfc2231_value, parsedate_to_datetime
from typing import IO, TypeAlias

from eliteness.documents import MAX_DOCUMENT_BYTES
from eliteness.errors import InputError
from eliteness.sources.discovery import secrets
from eliteness.sources.errors import Skip, wrap_parser_errors
from eliteness.sources.formats import html
from eliteness.sources.formats.passages import PASSAGE_CHARACTERS, Line, Prose, renumbered, titled
from eliteness.sources.formats.text import lines_of
from eliteness.sources.io.decoding import decode, web_encoding

ProseReader: TypeAlias = Callable[[IO[bytes], str, Skip], Iterator[Prose]]
_ENVELOPE = re.compile(rb"From \S+ .*\d:\d\d")
_ESCAPED_FROM = re.compile(rb"^>(?=>*From )", re.MULTILINE)
_BLOCK_OF_BASE64 = re.compile(r"(?:^[A-Za-z0-9+/=]{60,}\r?\n){3,}", re.MULTILINE)


def read_mail(content: IO[bytes], path: str, skip: Skip, readers: Mapping[str, ProseReader]) -> Iterator[Prose]:
    """Yield each message, numbered by the line where it starts. `readers` has one for each suffix of attachments."""
    for line, source in _messages(content, path):
        message = message_from_bytes(source)

        def skip_part(part: str, reason: str, is_loss: bool = False, line: int = line) -> None:
            skip(f"line {line}, {part}", reason, is_loss)

        fields = {name: text[:PASSAGE_CHARACTERS] for name in ("from", "to", "cc") if (text := _header(message, name))}
        with suppress(TypeError, ValueError, OverflowError):
            fields["date"] = parsedate_to_datetime(str(message["date"])).isoformat()
        subject = _header(message, "subject")
        lines = list(_lines(message, skip_part, readers)) or [Line(0, subject or " ".join(fields.values()))]
        yield titled(renumbered(lines, line), "line", subject, **fields)


def _messages(content: IO[bytes], path: str) -> Iterator[tuple[int, bytes]]:
    """Split a mailbox into messages. The `mailbox` module would open it for writing."""
    start, message, is_mailbox = 1, bytearray(), False
    text = io.TextIOWrapper(content, "latin-1", newline="")  # This finds every kind of line end, and changes no byte.
    for number, characters in enumerate(iter(lambda: text.readline(MAX_DOCUMENT_BYTES), ""), 1):
        line = characters.encode("latin-1").removeprefix(codecs.BOM_UTF8 if number == 1 else b"")
        if line.startswith(b"From ") and (not message or (is_mailbox and _ENVELOPE.match(line))):
            if message:
                yield start, _ESCAPED_FROM.sub(b"", message)
            start, message, is_mailbox = number, bytearray(), True
        if message or line.strip():
            message += line
        if len(message) > MAX_DOCUMENT_BYTES:
            raise InputError(f"{path}, line {start}: a message may have at most {MAX_DOCUMENT_BYTES:,} bytes")
    if message:
        yield start, _ESCAPED_FROM.sub(b"", message) if is_mailbox else bytes(message)


def _header(message: Message, name: str) -> str:
    return _decoded_words(message.get(name, ""))


def _decoded_words(header: str) -> str:
    try:
        parts = decode_header(header)
    except Exception:  # A header that is wrongly encoded is still better than none.
        return str(header)
    texts = (part if isinstance(part, str) else decode(part, web_encoding(charset)) for part, charset in parts)
    return " ".join("".join(texts).split())


def _lines(part: Message, skip: Skip, readers: Mapping[str, ProseReader]) -> Iterator[Line]:
    """Yield the text of a part of a message, and of the parts and the messages inside it."""
    if not part.is_multipart():
        yield from _lines_of_leaf(part, skip, readers)
        return
    children = [child for child in part.get_payload() if isinstance(child, Message)]
    if part.get_content_subtype() == "alternative":  # They say the same, unless one is only a notice.
        versions = [list(_lines(child, skip, readers)) for child in children]
        yield from max(versions, key=lambda lines: sum(len(line.text.split()) for line in lines), default=[])
        return
    for child in children:
        if part.get_content_maintype() == "message":
            yield from (Line(0, text) for name in ("subject", "from", "to") if (text := _header(child, name)))
        yield from _lines(child, skip, readers)


def _lines_of_leaf(part: Message, skip: Skip, readers: Mapping[str, ProseReader]) -> Iterator[Line]:
    name = _decoded_words(collapse_rfc2231_value(part.get_filename() or ""))
    if transfer := part.get("content-transfer-encoding"):  # With a space after its name, it would be ignored.
        part.replace_header("content-transfer-encoding", str(transfer).strip())
    kind, content = part.get_content_type(), bytes(part.get_payload(decode=True) or b"")
    label = f"attachment {name or kind}"
    if name:
        yield Line(0, name, True, name, 1)
    try:
        if secrets.SECRET_NAME.fullmatch(name) or secrets.holds_private_key(content):
            skip(label, "it may hold secrets")
        elif reader := readers.get(os.path.splitext(name)[1].lower()):
            with wrap_parser_errors(label):
                yield from (line for prose in reader(io.BytesIO(content), label, skip) for line in prose.lines)
        elif kind == "text/html":
            charset = web_encoding(part.get_content_charset()) or html.declared_encoding(content)
            yield from html.page_of(decode(content, charset))[0]
        elif kind.startswith(("text/", "multipart/")) and kind not in ("text/css", "text/javascript"):
            text = decode(content, web_encoding(part.get_content_charset()))
            yield from lines_of(_BLOCK_OF_BASE64.sub("", text))
        else:
            is_media = kind.startswith(("image/", "audio/", "video/", "font/", "text/")) or "signature" in kind
            skip(label, "attachments of its kind are not read", not is_media)
    except InputError as error:
        skip(label, str(error).removeprefix(f"{label}: "), True)
