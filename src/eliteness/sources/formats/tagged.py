"""Reading the tagged formats of test collections, SMART's and TREC's. Their files are detected by how they start."""

import html
import re
from collections.abc import Iterator
from typing import TypeAlias

from eliteness._util.arguments import show
from eliteness.documents import MAX_DOCUMENT_BYTES
from eliteness.errors import InputError
from eliteness.sources.io.decoding import Text

_Records: TypeAlias = Iterator[tuple[int, dict[str, str]]]
"""Each record is the number of its first line, and its fields."""

_SMART_START = re.compile(r"\s*\.I[ \t]+(\S+)\s*", re.IGNORECASE)
_SMART_TAG = re.compile(r"\.([A-Z])\s*", re.IGNORECASE)
_SMART_FIELDS = {"T": "title", "W": "text", "A": "author", "B": "source", "K": "keywords", "X": "citations"}
_ATTRIBUTE = re.compile(r"""([\w:-]+)\s*=\s*(?:"([^"]*)"|'([^']*)'|([^\s>]+))""")
# Other XML has a <doc> or a <topic> too, so one with attributes counts only if they give its id.
_DOCUMENT_START = r"<doc\s*>|<doc\s(?=[^<>]{0,2000}\b(?:id|docno)\s*=)[^<>]{1,2000}>"
_TOPIC_START = r"<top\s*>|<top(?:ic)?\s(?=[^<>]{0,2000}\b(?:number|num)\s*=)[^<>]{1,2000}>"
_TREC_START = re.compile(rf"\s*(?:{_DOCUMENT_START}|{_TOPIC_START})", re.IGNORECASE)
_TREC_EDGE = re.compile(rf"({_DOCUMENT_START}|{_TOPIC_START}|</(?:doc|top|topic)\s*>)", re.IGNORECASE)
# The topics of later tracks are XML, with a declaration, comments and one element around them.
_FIRST_TOPIC = re.compile(
    rf"(?:\s*(?:<!--.{{0,10000}}?-->|<(?!top[\s>]|topic\s)[^<>]{{1,500}}>)){{0,5}}\s*(?:{_TOPIC_START})",
    re.IGNORECASE | re.DOTALL,
)
_ANY_ID = re.compile(r"<(docno|num)\b|<(doc|top|topic)\s", re.IGNORECASE)
_COMMENTS_AND_END = re.compile(r"<!--.*?-->|</[\w:-]+>\s*\Z", re.DOTALL)
_TREC_TAG = re.compile(r"<(/?)([a-z][\w.:-]{0,63})(?:\s[^<>]{0,1000})?/?>|<!--[^<>]{0,1000}-->", re.IGNORECASE)
_TREC_DOCUMENT_FIELDS = {"docno": "id", "dochdr": "header", "docid": "docid", "docoldno": "docoldno"}
_TREC_DOCUMENT_FIELDS |= dict.fromkeys(("title", "headline", "head", "hl", "ti"), "title")
_TOPIC_LABEL = re.compile(r"\A(number|topic|description|narrative)\s*:\s*", re.IGNORECASE)
_ENTITY = re.compile(r"&#?\w{1,32};")


def detect_tagged(start: str, is_xml: bool) -> str | None:
    """Return "topics" or "tagged" for a file that starts as those do. Other XML can start with <doc> or <top> too."""
    if is_xml and not _ANY_ID.search(start):
        return None
    if _FIRST_TOPIC.match(start):
        return "topics"
    first_line = start.lstrip().partition("\n")[0]
    return "tagged" if _SMART_START.fullmatch(first_line) or _TREC_START.match(first_line) else None


def read_tagged(text: Text) -> _Records:
    return (_read_smart if _SMART_START.fullmatch(text.first_line) else _read_trec)(text.path, text.lines())


def _group_records(path: str, fragments: Iterator[tuple[int, str, bool]]) -> Iterator[tuple[int, list[str]]]:
    """Group fragments of text into records. Each fragment comes with its line, and whether it starts a record."""
    first_line, group, size = 0, list[str](), 0
    for line, text, is_start in fragments:
        if is_start:
            if first_line:
                yield first_line, group
            first_line, group, size = line, [], 0
        group.append(text)
        if (size := size + len(text)) > MAX_DOCUMENT_BYTES:
            raise InputError(f"{path}, line {first_line}: a document may have at most {MAX_DOCUMENT_BYTES:,} bytes")
    yield first_line, group


def _joined(fields: dict[str, list[str]]) -> dict[str, str]:
    return {name: "".join(fragments).strip() for name, fragments in fields.items()}


def _read_smart(path: str, numbered_lines: Iterator[tuple[int, str]]) -> _Records:
    """Yield SMART records. A tag such as .T is a line of its own, and a repeated tag adds to its field."""
    lines = ((line_number, line, bool(_SMART_START.fullmatch(line))) for line_number, line in numbered_lines)
    for first_line, (start, *rest) in _group_records(path, lines):
        fields: dict[str, list[str]] = {"id": [start.split()[1]], "text": []}
        field = fields["text"]
        for line_number, line in enumerate(rest, first_line + 1):
            if not (tag := _SMART_TAG.fullmatch(line)):
                field.append(line + "\n")
            elif (letter := tag[1].upper()) == "I":
                raise InputError(f"{path}, line {line_number}: .I must be followed by an id")
            else:
                field = fields.setdefault(_SMART_FIELDS.get(letter, letter), [])
        yield first_line, _joined(fields)


def _read_trec(path: str, numbered_lines: Iterator[tuple[int, str]]) -> _Records:
    """Yield the <DOC> or <top> elements of a TREC file, which need not be well-formed XML."""
    fragments = (
        (line_number, fragment, bool(_TREC_START.match(fragment)))
        for line_number, line in numbered_lines
        for fragment in _TREC_EDGE.split(line + "\n")
    )
    for first_line, (start, *rest) in _group_records(path, fragments):
        is_topic = start.strip("<> \t").lower().startswith("top")
        end = next((index for index, fragment in enumerate(rest) if _TREC_EDGE.fullmatch(fragment)), None)
        if end is None:
            raise InputError(f"{path}, line {first_line}: this {start} is never closed")
        if stray := _COMMENTS_AND_END.sub("", "".join(rest[end + 1 :])).strip():
            raise InputError(
                f"{path}: after the {start} of line {first_line} comes text that is in none: {show(stray)}"
            )
        fields = (_topic_fields if is_topic else _document_fields)("".join(rest[:end]))
        for key, *quoted in _ATTRIBUTE.findall(start):
            field = "id" if key.lower() in ("id", "docno", "number", "num") else key.lower()
            fields[field] = fields.get(field) or html.unescape("".join(quoted))
        if not fields.get("id"):
            raise InputError(f"{path}, line {first_line}: this {start} has no {'<num>' if is_topic else '<DOCNO>'}")
        yield first_line, fields


def _tags(content: str) -> Iterator[tuple[bool, str, str]]:
    """Yield, for each tag, whether it is a closing tag, its name, and the text up to the next tag."""
    fragments = ["", "", *_TREC_TAG.split(content)]
    for slash, name, text in zip(fragments[::3], fragments[1::3], fragments[2::3], strict=True):
        yield bool(slash), (name or "").lower(), _ENTITY.sub(lambda entity: html.unescape(entity[0]), text)


def _document_fields(content: str) -> dict[str, str]:
    """Return the fields of a <DOC>. All but its identifiers, its title and a web page's header is text."""
    fields: dict[str, list[str]] = {"id": [], "text": []}
    inside = ""
    for closes, name, text in _tags(content):
        if name in _TREC_DOCUMENT_FIELDS and (name == inside if closes else not inside):
            inside = "" if closes else name
        elif name == "text":
            inside = ""
        field = fields.setdefault(_TREC_DOCUMENT_FIELDS.get(inside, "text"), [])
        if text := text.strip():
            field.append(text + "\n")
    return _joined(fields)


def _topic_fields(content: str) -> dict[str, str]:
    """Return the fields of a topic. A field runs to the next tag, since few topic files close their tags."""
    named = ((name, text) for closes, name, text in _tags(content) if name and not closes)
    return {"id" if name == "num" else name: _TOPIC_LABEL.sub("", text.strip()) for name, text in named}
