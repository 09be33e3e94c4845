"""What counts as a document: which key is its id, and which keys hold its text."""

from collections.abc import Iterable, Mapping, Sequence
from numbers import Integral
from typing import Any, NamedTuple

from eliteness.arguments import show
from eliteness.errors import InputError

ID_KEYS = ("id", "_id", "docno", "doc_id")
TEXT_KEYS = ("title", "text", "body", "content", "contents", "abstract")
MAX_DOCUMENT_BYTES = 128 * 2**20
MAX_ID_CHARACTERS = 16_384
_BETWEEN_FIELDS = " | "  # Snippets show it.
_MOST_LAYOUTS = 4096
_MOST_KEYS_SHOWN = 50
_ADVICE = " Choose other keys with fields=[...] or --text when the index is created"


class SourceFile(NamedTuple):
    path: str
    """As the user gave it, for messages."""
    name: str
    """Relative to the source, for ids."""
    identity: str
    """Absolute, to tell whose ids are whose."""


class Record(dict[str, Any]):
    """A document that knows which file it was read from, and which line if it is not the whole file."""

    __slots__ = ("file", "line")
    file: SourceFile
    line: int | None

    @property
    def name(self) -> str:
        """Its id, if none of its keys gives one."""
        return self.file.name if self.line is None else f"{self.file.name}#{self.line}"

    @property
    def place(self) -> str:
        return self.file.path if self.line is None else f"{self.file.path}, line {self.line}"


class Fields:
    """Reads the id and the searched text of documents."""

    def __init__(self, text_keys: Sequence[str], id_keys: Sequence[str] = ID_KEYS, advice: str = _ADVICE) -> None:
        self._text_keys, self._id_keys, self._advice = text_keys, id_keys, advice
        self.plain_key = "text" if _matching(["text"], text_keys) else text_keys[0]
        """What a document that is only a string is stored under."""
        self._layouts: dict[tuple[Any, ...], tuple[list[str], list[str]]] = {}

    def read(self, document: Mapping[str, Any]) -> tuple[str | None, str]:
        keys = tuple(document)
        id_keys, text_keys = self._layouts.get(keys) or self._lay_out(keys)
        if len(text_keys) > 1 or type(text := document[text_keys[0]]) is not str:
            text = _BETWEEN_FIELDS.join(filter(None, [_text_of(key, document[key]) for key in text_keys]))
        for key in id_keys:
            if type(value := document[key]) is str and value:
                return value, text
            if value is not None:
                return _id_of(key, value), text
        return None, text

    def _lay_out(self, keys: tuple[Any, ...]) -> tuple[list[str], list[str]]:
        text_keys = _matching(keys, self._text_keys)
        if not text_keys:
            raise InputError(
                f"no text found: its keys are {', '.join(map(show, keys[:_MOST_KEYS_SHOWN])) or 'none'}, "
                f"and text is read from {', '.join(self._text_keys)}.{self._advice}"
            )
        if len(self._layouts) >= _MOST_LAYOUTS:
            self._layouts.clear()
        layout = self._layouts[keys] = _matching(keys, self._id_keys), text_keys
        return layout


def _matching(keys: Sequence[Any], names: Iterable[str]) -> list[str]:
    """The keys that spell one of the names in any letter case, in the order of the names."""
    spellings = [(key.strip().casefold(), key) for key in keys if isinstance(key, str)]
    wanted = dict.fromkeys(name.strip().casefold() for name in names)
    return [key for name in wanted for spelling, key in spellings if spelling == name]


def _text_of(key: str, value: object) -> str:
    if isinstance(value, str):
        return value
    if value is None or (isinstance(value, float) and value != value):  # NaN is a data frame's empty cell.
        return ""
    if isinstance(value, Integral | float):
        return str(value)
    if isinstance(value, list | tuple) and not any(isinstance(part, list | tuple) for part in value):
        return "\n".join(_text_of(key, part) for part in value)
    raise InputError(f"the field {key!r} must be text or a list of texts, not {show(value)}")


def _id_of(key: str, value: object) -> str:
    if isinstance(value, Integral) and not isinstance(value, bool):
        return str(int(value))
    if isinstance(value, str) and value:
        return str.__str__(value)
    raise InputError(f"the id in {key!r} must be an integer or a string that is not empty, not {show(value)}")
