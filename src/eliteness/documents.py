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
MAX_FIELDS = 64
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
    root: str
    """The source under which it was found, likewise."""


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
        self.plain_numbers = (field_names(text_keys).index(field_name(self.plain_key)),)
        self._layouts: dict[tuple[Any, ...], tuple[list[str], list[str], tuple[int, ...]]] = {}

    def read(self, document: Mapping[str, Any]) -> tuple[str | None, str]:
        """The id, and all searched fields as one text."""
        id_, texts, _ = self.read_apart(document)
        return id_, _BETWEEN_FIELDS.join(filter(None, texts))

    def read_apart(self, document: Mapping[str, Any]) -> tuple[str | None, list[str], tuple[int, ...]]:
        """The id, the searched texts, and the number of each one's field."""
        keys = tuple(document)
        id_keys, text_keys, numbers = self._layouts.get(keys) or self._lay_out(keys)
        if len(text_keys) == 1 and type(text := document[text_keys[0]]) is str:
            texts = [text]
        else:
            texts = [_text_of(key, document[key]) for key in text_keys]
        for key in id_keys:
            if type(value := document[key]) is str and value:
                return value, texts, numbers
            if value is not None:
                return _id_of(key, value), texts, numbers
        return None, texts, numbers

    def _lay_out(self, keys: tuple[Any, ...]) -> tuple[list[str], list[str], tuple[int, ...]]:
        text_keys = _matching(keys, self._text_keys)
        if not text_keys:
            raise InputError(
                f"no text found: its keys are {', '.join(map(show, keys[:_MOST_KEYS_SHOWN])) or 'none'}, "
                f"and text is read from {', '.join(self._text_keys)}.{self._advice}"
            )
        if len(self._layouts) >= _MOST_LAYOUTS:
            self._layouts.clear()
        numbers = tuple(map(field_names(self._text_keys).index, map(field_name, text_keys)))
        layout = self._layouts[keys] = _matching(keys, self._id_keys), text_keys, numbers
        return layout


def field_name(key: str) -> str:
    return key.strip().casefold()


def field_names(keys: Iterable[str]) -> list[str]:
    """A field's number is its place among these."""
    return list(dict.fromkeys(map(field_name, keys)))


def _matching(keys: Sequence[Any], names: Iterable[str]) -> list[str]:
    """The keys that spell one of the names in any letter case, in the order of the names."""
    spellings = [(field_name(key), key) for key in keys if isinstance(key, str)]
    return [key for name in field_names(names) for spelling, key in spellings if spelling == name]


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
