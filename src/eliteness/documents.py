"""What counts as a document: which key is its id, and which keys hold its text."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice, repeat
from numbers import Integral
from typing import Any, NamedTuple, TypeAlias

from eliteness.arguments import show
from eliteness.errors import InputError

ID_KEYS = ("id", "_id", "docno", "doc_id")
TEXT_KEYS = ("title", "text", "body", "content", "contents", "abstract")
MAX_DOCUMENT_BYTES = 128 * 2**20
MAX_ID_CHARACTERS = 16_384
MAX_FIELDS = 64
STREAM = "a stream or data frame"
"""The identity of every pipe and data frame, whose documents have no file to be named after."""
_BETWEEN_FIELDS = " | "  # Snippets show it.
_MOST_LAYOUTS = 4096
_MOST_KEYS_SHOWN = 50
_ADVICE = " Choose other keys with fields=[...] or --text when the index is created"

Layout: TypeAlias = tuple[list[str], list[str], tuple[int, ...]]
"""Of documents with certain keys: those of the id, those of the texts, and the number of each text's field."""
Place: TypeAlias = int | str
"""A line's number, or words such as "page 3"."""


def located(path: str, place: Place) -> str:
    return f"{path}, line {place}" if isinstance(place, int) else f"{path}, {place}"


class SourceFile(NamedTuple):
    path: str
    """As the user gave it, for messages."""
    name: str
    """Relative to the source, for ids."""
    identity: str
    """Absolute, to tell whose ids are whose."""
    root: str
    """The source under which it was found, likewise."""


class Columns:
    """Documents that have the same keys. A dict for each would take longer to make than the rest of reading."""

    def __init__(self, by_key: dict[str, list[Any]]) -> None:
        self.by_key = by_key

    def __len__(self) -> int:
        return len(next(iter(self.by_key.values()), ()))

    def __iter__(self) -> Iterator[dict[str, Any]]:
        return map(dict, map(zip, repeat(self.by_key), zip(*self.by_key.values(), strict=True)))


class Records(NamedTuple):
    """A run of the documents of one file."""

    file: SourceFile
    first: int | None
    """The first one's number in the file, or None if it is the whole file."""
    places: Sequence[Place]
    documents: list[dict[str, Any]] | Columns
    is_prose: bool = False

    def name(self, at: int) -> str | None:
        """A document's id, if none of its keys gives one."""
        if self.file.identity == STREAM:
            return None
        return self.file.name if self.first is None else f"{self.file.name}#{self.first + at}"

    def each(self) -> Iterator["Record"]:
        for at, document in enumerate(self.documents):
            record = Record(document)
            record.run, record.at = self, at
            yield record


class Record(dict[str, Any]):
    """A document that knows where it was read."""

    __slots__ = ("at", "run")
    run: Records
    at: int

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy need not take the rest of its run along."""
        run, at = self.run, self.at
        return _first_of, (
            run._replace(first=run.first and run.first + at, places=[run.places[at]], documents=[dict(self)]),
        )


def _first_of(run: Records) -> Record:
    return next(run.each())


class Fields:
    """Reads the id and the searched text of documents.

    With `needs_id`, a mapping must have an id's key. With `takes_pairs`, any pairs in a file are ids and texts.
    """

    def __init__(
        self,
        text_keys: Sequence[str],
        id_keys: Sequence[str] | None = None,
        *,
        advice: str = _ADVICE,
        needs_id: bool = False,
        takes_pairs: bool = False,
    ) -> None:
        self.text_keys, self._id_keys, self._advice = text_keys, id_keys or ID_KEYS, advice
        self._text_names, self._id_names = field_names(text_keys), field_names(self._id_keys)
        self.needs_id, self.takes_pairs, self.id_key = needs_id, takes_pairs, self._id_keys[0]
        self.plain_key = "text" if self.is_text("text") else text_keys[0]
        """What a document that is only a string is stored under."""
        self.plain_numbers = (self._text_names.index(field_name(self.plain_key)),)
        self._layouts: dict[tuple[Any, ...], Layout] = {}

    def is_text(self, key: str) -> bool:
        return field_name(key) in self._text_names

    def is_body(self, key: str) -> bool:
        return self.is_text(key) and field_name(key) != "title"

    def is_id(self, key: str) -> bool:
        return field_name(key) in self._id_names

    def no_text_in(self, keys: Iterable[Any]) -> str:
        return f"no text found: {_listed(keys)}, and text is read from {', '.join(self.text_keys)}.{self._advice}"

    def require_id(self, keys: Iterable[Any]) -> None:
        if not _matching(list(keys), self._id_keys):
            raise InputError(f"it has no {show(self.id_key)} for an id: {_listed(keys)}")

    def read(self, document: Mapping[str, Any]) -> tuple[str | None, str]:
        """The id, and all searched fields as one text."""
        id_, texts, _ = self.read_apart(document)
        return id_, _BETWEEN_FIELDS.join(filter(None, texts))

    def text_and_rest(self, document: Mapping[str, Any]) -> tuple[str, dict[str, Any]]:
        """As other frameworks have documents. A title is in both."""
        rest = {key: value for key, value in document.items() if not self.is_body(str(key))}
        return "\n\n".join(filter(None, self.read_apart(document)[1])), rest

    def read_apart(self, document: Mapping[str, Any]) -> tuple[str | None, list[str], tuple[int, ...]]:
        """The id, the searched texts, and the number of each one's field."""
        keys = tuple(document)
        id_keys, text_keys, numbers = self._layouts.get(keys) or self.lay_out(keys)
        if len(text_keys) == 1 and type(text := document[text_keys[0]]) is str:
            texts = [text]
        else:
            texts = [_text_of(key, document[key]) for key in text_keys]
        for key in id_keys:
            if type(value := document[key]) is str and value:
                return value, texts, numbers
            if value is not None and value == value:
                return _id_of(key, value), texts, numbers
        return None, texts, numbers

    def lay_out(self, keys: tuple[Any, ...]) -> Layout:
        if not (text_keys := _matching(keys, self.text_keys)):
            raise InputError(self.no_text_in(keys))
        if len(self._layouts) >= _MOST_LAYOUTS:
            self._layouts.clear()
        numbers = tuple(map(self._text_names.index, map(field_name, text_keys)))
        layout = self._layouts[keys] = _matching(keys, self._id_keys), text_keys, numbers
        return layout


def _listed(keys: Iterable[Any]) -> str:
    return f"its keys are {', '.join(map(show, islice(keys, _MOST_KEYS_SHOWN))) or 'none'}"


def field_name(key: str) -> str:
    """One spelling for Doc ID, doc-id and doc_id."""
    return "_".join(key.casefold().replace("-", " ").split())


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
