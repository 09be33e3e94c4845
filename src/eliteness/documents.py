"""What counts as a document: which key is its id, and which keys hold its text."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice, repeat
from numbers import Integral
from operator import itemgetter
from typing import Any, NamedTuple, TypeAlias
from uuid import UUID

from eliteness._util.arguments import show
from eliteness.errors import InputError

ID_KEYS = ("id", "_id", "docno", "doc_id")
_BODY_KEYS = ("text", "body", "content", "contents", "abstract")
_HEADING_KEYS = ("name", "subject", "headline")
_DETAIL_KEYS = (
    "summary", "description", "question", "answer", "message", "comment", "review", "caption", "notes", "passage",
    "page_content",
)  # fmt: skip
TEXT_KEYS = ("title", *_HEADING_KEYS, *_BODY_KEYS, *_DETAIL_KEYS)
"""What an index searches unless it is given `fields`."""
MAX_DOCUMENT_BYTES = 128 * 2**20
MAX_ID_CHARACTERS = 16_384
MAX_FIELDS = 64
STREAM = "a stream or data frame"
"""The origin of every pipe and data frame, whose documents have no file to be named after."""
_BETWEEN_FIELDS = " | "  # Snippets show it.
_MOST_KEYS_LAID_OUT = 2**16
_MOST_KEYS_SHOWN = 50
_ADVICE = " Choose other keys with fields=[...] or --text when the index is created"

Layout: TypeAlias = tuple[list[str], list[str], tuple[int, ...]]
"""Of documents with certain keys: those of the id, those of the texts, and the number of each text's field."""
Place: TypeAlias = int | str
"""A line's number, or words such as "page 3"."""


def located(path: str, place: Place) -> str:
    return f"{path}, line {place}" if isinstance(place, int) else f"{path}, {place}"


class FileOptions(NamedTuple):
    format: str | None = None
    encoding: str | None = None
    split: str = "passages"
    replace: bool = False

    def key(self) -> str:
        """Return those that decide a file's documents, as the source registry keeps them."""
        return " ".join(filter(None, (self.format, self.encoding, self.split)))


class SourceFile(NamedTuple):
    path: str
    """As the user gave it, for messages."""
    name: str
    """What its documents' ids are made from."""
    real_path: str
    """Absolute and without links, to tell whose ids are whose."""
    options: FileOptions = FileOptions()
    size: int = 0
    stamp: str = ""
    """See `FileEntry.stamp`."""
    is_source: bool = False
    """Whether it was ever asked for by name, and so is read even if it holds a secret."""
    is_named: bool = False
    """Whether this call named it, so that a failure to read it is an error."""
    is_known: bool = False
    """Whether the index has read it before."""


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
        if self.file.real_path == STREAM:
            return None
        return self.file.name if self.first is None else f"{self.file.name}#{self.first + at}"

    def each(self) -> Iterator["Record"]:
        for at, document in enumerate(self.documents):
            record = Record(document)
            record.run, record.at = self, at
            yield record

    def each_with_id(self, keys: "Fields") -> Iterator["Record"]:
        """Yield the records, with the id that an index would give one that has none of its own."""
        for record in self.each():
            if not keys.has_id(record) and (name := self.name(record.at)):
                record[keys.id_key] = name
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
        self._secondary = frozenset(_HEADING_KEYS + _DETAIL_KEYS if tuple(text_keys) == TEXT_KEYS else ())
        self._layouts: dict[tuple[Any, ...], Layout] = {}
        self._keys_laid_out = 0

    def is_text(self, key: str) -> bool:
        return field_name(key) in self._text_names

    def is_body(self, key: str) -> bool:
        """Return whether a key holds a document's main text, and is neither its title nor secondary."""
        return self.is_text(key) and field_name(key) != "title" and field_name(key) not in self._secondary

    def is_secondary(self, key: str) -> bool:
        """Return whether a key is one of the defaults, such as name, that may also hold something other than text."""
        return field_name(key) in self._secondary

    def has_id(self, document: Mapping[str, Any]) -> bool:
        return any(document[key] is not None and document[key] == document[key] for key in self._id_keys_of(document))

    def _id_keys_of(self, document: Mapping[str, Any]) -> list[str]:
        layout = self._layouts.get(keys := tuple(document))
        if not layout and _matching(keys, self._text_names):
            layout = self.lay_out(keys)
        return layout[0] if layout else _matching(keys, self._id_names)

    def is_id(self, key: str) -> bool:
        return field_name(key) in self._id_names

    def no_text_in(self, keys: Iterable[Any]) -> str:
        searched = "title, text, description and the like" if self._secondary else ", ".join(self.text_keys)
        return f"no text found: {_listed(keys)}, and text is read from {searched}.{self._advice}"

    def require_id(self, keys: Iterable[Any]) -> None:
        if not _matching(list(keys), self._id_names):
            raise InputError(f"it has no {show(self.id_key)} for an id: {_listed(keys)}")

    def read(self, document: Mapping[str, Any]) -> tuple[str | None, str]:
        """The id, and all searched fields as one text."""
        id_, texts, _ = self.read_apart(document)
        return id_, _BETWEEN_FIELDS.join(filter(None, texts))

    def text_and_rest(self, document: Mapping[str, Any]) -> tuple[str, dict[str, Any]]:
        """As other frameworks have documents. A title or a secondary key is in both."""
        rest = {key: value for key, value in document.items() if not self.is_body(str(key))}
        return "\n\n".join(filter(None, self.read_apart(document)[1])), rest

    def read_apart(self, document: Mapping[str, Any]) -> tuple[str | None, list[str], tuple[int, ...]]:
        """The id, the searched texts, and the number of each one's field."""
        keys = tuple(document)
        id_keys, text_keys, numbers = self._layouts.get(keys) or self.lay_out(keys)
        if len(text_keys) == 1 and type(text := document[text_keys[0]]) is str:
            texts = [text]
        else:
            texts = [self._text_of(key, document[key]) for key in text_keys]
        for key in id_keys:
            if type(value := document[key]) is str and value:
                return value, texts, numbers
            if value is not None and value == value:
                return _id_of(key, value), texts, numbers
        return None, texts, numbers

    def _text_of(self, key: str, value: object) -> str:
        if type(value) is str or not self.is_secondary(key):
            return _text_of(key, value)
        return "\n".join(texts_in(value))

    def lay_out(self, keys: tuple[Any, ...]) -> Layout:
        if layout := self._layouts.get(keys):
            return layout
        if not (text_keys := _matching(keys, self._text_names)):
            raise InputError(self.no_text_in(keys))
        self._keys_laid_out += len(keys)
        if self._keys_laid_out > _MOST_KEYS_LAID_OUT:
            self._layouts, self._keys_laid_out = {}, len(keys)
        numbers = tuple(map(self._text_names.index, map(field_name, text_keys)))
        layout = self._layouts[keys] = _matching(keys, self._id_names), text_keys, numbers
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
    order = {name: number for number, name in enumerate(names)}
    spellings = ((order.get(field_name(key)), key) for key in keys if isinstance(key, str))
    return [key for _, key in sorted((one for one in spellings if one[0] is not None), key=itemgetter(0))]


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


def texts_in(value: object) -> Iterator[str]:
    """Yield the strings at any depth of a value, such as a description in several languages."""
    pending, seen = [value], set()
    while pending:
        if isinstance(value := pending.pop(), str):
            yield value
        elif isinstance(value, Mapping | list | tuple) and id(value) not in seen:  # It may hold itself.
            seen.add(id(value))
            pending += reversed(list(value.values() if isinstance(value, Mapping) else value))


def _id_of(key: str, value: object) -> str:
    if isinstance(value, UUID):
        return str(value)
    if isinstance(value, Integral) and not isinstance(value, bool):
        return str(int(value))
    if isinstance(value, str) and value:
        return str.__str__(value)
    raise InputError(f"the id in {key!r} must be an integer, a UUID or a string that is not empty, not {show(value)}")
