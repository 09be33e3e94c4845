"""What counts as a document: which key is its id, which keys hold its text, and which file it came from."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import date
from itertools import islice, repeat
from numbers import Integral, Number
from operator import itemgetter
from typing import Any, NamedTuple, Protocol, TypeAlias, TypeVar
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
"""The keys that are searched in every document, unless an index is given `fields`."""
FILE_FIELDS = ("file", "section", "breadcrumbs", "defines", "tags", "other")
"""The further fields of a passage or a row. The last has the text of all its keys that are no field of their own."""
DEFAULT_FIELDS = (*TEXT_KEYS, *FILE_FIELDS)
UNITS = ("line", "page", "paragraph", "cell", "row")
"""A document that has `file` and one of these keys, which says where in the file it is, is a passage or a row."""
_MAIN_KEYS = ("title", *_BODY_KEYS, "passage", "page_content")
ORIGIN_KEYS = ("file", "basename", "sheet", "breadcrumbs", "row")
"""The keys that say where a row is from."""
PASSAGE_KEYS = ("file", "basename", "section", "breadcrumbs", "spellings", "is_code", "defines", *UNITS)
MAX_DOCUMENT_BYTES = 128 * 2**20
MAX_ID_CHARACTERS = 16_384
MAX_FIELDS = 64
STREAM = "a stream or data frame"
"""The origin of every pipe and data frame, whose documents have no file to be named after."""
# The names that a passage of code defines share this many repeats, so that under any model, a definition outranks the
# code that uses it.
_DEFINITION_REPEATS = 48
_BETWEEN_FIELDS = " | "  # Snippets show it.
_MAX_CACHED_KEYS = 2**16
_MAX_KEYS_SHOWN = 50
_BATCH_ROWS, _BATCH_CHARACTERS = 1024, 2**20
_ADVICE = " Choose other keys with fields=[...] or --text when the index is created"

Layout: TypeAlias = tuple[list[str], list[str], tuple[int, ...]]
"""For documents with certain keys, this is the id keys, the text keys, and the ordinal of each text key's field."""
Location: TypeAlias = int | str
"""Where a document is in its file: a line number, or words such as "page 3"."""


def located(path: str, location: Location) -> str:
    """Return a path and a location as an error message gives them."""
    return f"{path}, line {location}" if isinstance(location, int) else f"{path}, {location}"


class Frame(Protocol):
    """A table with the Arrow stream interface, such as a data frame of pandas, Polars or DuckDB."""

    def __arrow_c_stream__(self, requested_schema: Any = None) -> Any: ...


def is_frame(value: object) -> bool:
    """Return whether a value is a data frame. A series has the same interface, but is a collection of texts."""
    return hasattr(type(value), "__arrow_c_stream__") and not hasattr(type(value), "dtype")


class FileOptions(NamedTuple):
    """The options in effect for one file."""

    format: str | None = None
    encoding: str | None = None
    split: str = "passages"
    replace: bool = False

    def key(self) -> str:
        """Return the options that decide a file's documents, as the source registry stores them."""
        return " ".join(filter(None, (self.format, self.encoding, self.split)))


class SourceFile(NamedTuple):
    """A file or stream that documents are read from."""

    path: str
    """The path as the user typed it, for messages."""
    name: str
    """The name that its documents' ids are made from."""
    real_path: str
    """The absolute path without links, which segments record as their documents' origin."""
    options: FileOptions = FileOptions()
    size: int = 0
    stamp: str = ""
    """See `FileEntry.stamp`."""
    is_source: bool = False
    """Whether it was ever named as a source, and so is read even if it holds a secret."""
    is_named: bool = False
    """Whether this call named it, so that a failure to read it is an error."""
    is_known: bool = False
    """Whether the index has read it before."""


class Columns:
    """Documents with the same keys, held by column. A dict for each would take longer to make than the parsing."""

    def __init__(self, by_key: dict[str, list[Any]]) -> None:
        self.by_key = by_key

    def __len__(self) -> int:
        return len(next(iter(self.by_key.values()), ()))

    def __getitem__(self, rows: slice) -> "Columns":
        return Columns({key: column[rows] for key, column in self.by_key.items()})

    def __iter__(self) -> Iterator[dict[str, Any]]:
        return map(dict, map(zip, repeat(self.by_key), zip(*self.by_key.values(), strict=True)))


Batches: TypeAlias = Iterator[tuple[Sequence[Location], list[dict[str, Any]] | Columns]]
"""A reader of records yields these. Each batch is the locations of its documents in their file, and the documents."""
_Row = TypeVar("_Row", bound=Iterable[Any])


def batched(rows: Iterable[tuple[Location, _Row]]) -> Iterator[tuple[list[Location], list[_Row]]]:
    """Group rows into batches that are small enough to hold and large enough to index in bulk."""
    locations, batch, size = list[Location](), list[_Row](), 0
    for location, row in rows:
        locations.append(location)
        batch.append(row)
        cells: Iterable[Any] = row.values() if isinstance(row, dict) else row
        size += sum(len(cell) for cell in cells if type(cell) is str)
        if len(batch) == _BATCH_ROWS or size > _BATCH_CHARACTERS:
            yield locations, batch
            locations, batch, size = [], [], 0
    if batch:
        yield locations, batch


class RecordBatch(NamedTuple):
    """A batch of consecutive documents of one file."""

    file: SourceFile
    first: int | None
    """The position of the first document in its file, counted from 1, or None if it is the whole file."""
    locations: Sequence[Location]
    documents: list[dict[str, Any]] | Columns
    is_prose: bool = False

    def name(self, index: int) -> str | None:
        """Return the id that a document gets if none of its keys gives one. A stream's documents have none."""
        if self.file.real_path == STREAM:
            return None
        return self.file.name if self.first is None else f"{self.file.name}#{self.first + index}"

    def each(self) -> Iterator["Record"]:
        """Yield the documents as records that know where they were read."""
        for index, document in enumerate(self.documents):
            record = Record(document)
            record.batch, record.index = self, index
            yield record

    def each_with_id(self, keys: "Fields") -> Iterator["Record"]:
        """Yield the records, with the id that an index would give one that has none of its own."""
        for record in self.each():
            if not keys.has_id(record) and (name := self.name(record.index)):
                record[keys.id_key] = name
            yield record


class Record(dict[str, Any]):
    """A document that knows where it was read."""

    __slots__ = ("batch", "index")
    batch: RecordBatch
    """The batch that the record is in."""
    index: int
    """The record's index in its batch."""

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle the record without the rest of its batch."""
        batch, index = self.batch, self.index
        first = batch.first and batch.first + index
        return _first_of, (batch._replace(first=first, locations=[batch.locations[index]], documents=[dict(self)]),)


def _first_of(batch: RecordBatch) -> Record:
    return next(batch.each())


class Fields:
    """Extracts the id and the searched text of documents.

    With `needs_id`, a mapping must have an id key. With `takes_pairs`, any pairs in a file are ids and texts. `advice`
    ends the error for a document without text.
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
        self.searches_files_whole = tuple(text_keys) == DEFAULT_FIELDS
        """Whether all the keys of a passage or a row are searched, as they are in a new index without `fields`."""
        text_keys = TEXT_KEYS if self.searches_files_whole else text_keys
        self.text_keys, self._id_keys, self._advice = text_keys, id_keys or ID_KEYS, advice
        self._text_names, self._id_names = field_names(text_keys), field_names(self._id_keys)
        self.needs_id, self.takes_pairs, self.id_key = needs_id, takes_pairs, self._id_keys[0]
        self.plain_key = "text" if "text" in self._text_names else text_keys[0]
        """The key under which a document that is only a string is stored."""
        self.plain_ordinals = (self._text_names.index(field_name(self.plain_key)),)
        self._secondary = frozenset(_HEADING_KEYS + _DETAIL_KEYS if tuple(text_keys) == TEXT_KEYS else ())
        # This cache is bounded by its total of keys, since one record can have thousands. `lru_cache` counts entries.
        self._layouts: dict[tuple[Any, ...], Layout] = {}
        self._cached_keys = 0

    def is_text(self, key: str) -> bool:
        return field_name(key) in self._text_names

    def is_body(self, key: str) -> bool:
        """Return whether a key holds a document's main text, and is neither its title nor secondary."""
        return self.is_text(key) and field_name(key) != "title" and field_name(key) not in self._secondary

    def is_secondary(self, key: str) -> bool:
        """Return whether a key is one of the defaults, such as name, that may also hold something other than text."""
        return field_name(key) in self._secondary

    def is_reserved(self, key: str, value: object) -> bool:
        """Return whether a key of a file's own would clash with those that its passages get, or could not be read."""
        if self.is_text(key) and not self.is_secondary(key):
            return self.is_body(key) or not isinstance(value, str)
        return self.is_id(key) or field_name(key) in PASSAGE_KEYS

    def searches_all_columns(self, names: Iterable[Any]) -> bool:
        """Return whether a table is searched in all its columns, since none of them is plainly its text."""
        return self.searches_files_whole and not _matching(list(names), _MAIN_KEYS)

    def searched_among(self, keys: Iterable[Any]) -> list[str]:
        """Return those of a document's keys that are searched."""
        keys = tuple(keys)
        return (
            self.layout_of(keys)[1]
            if self.searches_files_whole and unit_of(keys)
            else [*_matching(keys, self._text_names), *filter(self.is_parent, keys)]
        )

    def has_id(self, document: Mapping[str, Any]) -> bool:
        """Return whether a document has an id that is neither None nor NaN."""
        return any(document[key] is not None and document[key] == document[key] for key in self._id_keys_of(document))

    def _id_keys_of(self, document: Mapping[str, Any]) -> list[str]:
        layout = self._layouts.get(keys := tuple(document))
        if not layout and _matching(keys, self._text_names):
            layout = self.layout_of(keys)
        return layout[0] if layout else _matching(keys, self._id_names)

    def is_id(self, key: str) -> bool:
        return field_name(key) in self._id_names

    def is_parent(self, key: object) -> bool:
        """Return whether a searched field is nested under a key, which only `NestedFields` allows."""
        return False

    def searched_values(self, document: Mapping[str, Any]) -> Iterator[tuple[int, str, Any]]:
        """Yield the ordinal of the field, the path and the value of each part of a document that is searched."""
        _, keys, field_ordinals = self.layout_of(tuple(document))
        return zip(field_ordinals, keys, map(document.__getitem__, keys), strict=True)

    def no_text_in(self, keys: Iterable[Any]) -> str:
        """Return the error message for a document with these keys, of which none is searched."""
        searched = "title, text, description and the like" if self._secondary else ", ".join(self.text_keys)
        return f"no text found: {_describe_keys(keys)}, and text is read from {searched}.{self._advice}"

    def require_id(self, keys: Iterable[Any]) -> None:
        if not _matching(list(keys), self._id_names):
            raise InputError(f"it has no {show(self.id_key)} for an id: {_describe_keys(keys)}")

    def read(self, document: Mapping[str, Any]) -> tuple[str | None, str]:
        """Return a document's id, and its searched fields as one text, without what only says where it is from."""
        id_, texts = self._own_texts(document)
        return id_, _BETWEEN_FIELDS.join(texts)

    def text_and_rest(self, document: Mapping[str, Any]) -> tuple[str, dict[str, Any]]:
        """Return a document as the text and metadata that frameworks expect. Titles and secondary keys are in both."""
        rest = {key: value for key, value in document.items() if not self.is_body(str(key))}
        return "\n\n".join(self._own_texts(document)[1]), rest

    def _own_texts(self, document: Mapping[str, Any]) -> tuple[str | None, list[str]]:
        id_, texts, _ = self.read_fields(document)
        if "file" in document and unit_of(keys := tuple(document)) and not any(map(self.is_parent, keys)):
            named = list(zip(self.layout_of(keys)[1], texts, strict=True))
            is_passage = self.plain_key in document
            texts = [text for key, text in named if (key == self.plain_key if is_passage else key not in ORIGIN_KEYS)]
        return id_, texts if all(texts) else list(filter(None, texts))

    def read_fields(self, document: Mapping[str, Any]) -> tuple[str | None, list[str], tuple[int, ...]]:
        """Return a document's id, its searched texts, and the ordinal of each text's field."""
        keys = tuple(document)
        id_keys, text_keys, field_ordinals = self._layouts.get(keys) or self.layout_of(keys)
        if len(text_keys) == 1 and type(text := document[text_keys[0]]) is str:
            texts = [text]
        else:
            texts = [self._text_of(key, document[key]) for key in text_keys]
        for key in id_keys:
            if type(value := document[key]) is str and value:
                return value, texts, field_ordinals
            if value is not None and value == value:
                return _id_of(key, value), texts, field_ordinals
        return None, texts, field_ordinals

    def _text_of(self, key: str, value: object) -> str:
        if type(value) is str:
            return value
        if self.is_text(key):
            return "\n".join(nested_strings(value)) if self.is_secondary(key) else _text_of(key, value)
        if isinstance(value, Number | date) and not isinstance(value, bool):
            return str(value) if value == value else ""
        if key == "defines" and (names := list(nested_strings(value))):
            return "\n".join(names * max(_DEFINITION_REPEATS // len(names), 1))
        is_vector = isinstance(value, list) and bool(value) and isinstance(value[0], float)
        return "" if is_vector else "\n".join(nested_strings(value))

    def layout_of(self, keys: tuple[Any, ...]) -> Layout:
        """Return the layout of documents with these keys, or raise `InputError` if none of them is searched."""
        if layout := self._layouts.get(keys):
            return layout
        fields = [(self._text_names.index(field_name(key)), key) for key in _matching(keys, self._text_names)]
        if self.searches_files_whole and (unit := unit_of(keys)):
            unsearched = (unit, "file") if "basename" in keys else (unit,)
            rest = [key for key in keys if isinstance(key, str) and not (self.is_text(key) or self.is_id(key))]
            fields += sorted(((_file_field(key), key) for key in rest if key not in unsearched), key=itemgetter(0))
        if not fields:
            raise InputError(self.no_text_in(keys))
        self._cached_keys += len(keys)
        if self._cached_keys > _MAX_CACHED_KEYS:
            self._layouts, self._cached_keys = {}, len(keys)
        text_keys, field_ordinals = [key for _, key in fields], tuple(ordinal for ordinal, _ in fields)
        layout = self._layouts[keys] = _matching(keys, self._id_names), text_keys, field_ordinals
        return layout


def file_keys(name: str | None) -> dict[str, str | None]:
    """Return the keys that name the file of a passage or a row.

    A name's folders depend on which other files the index held when it came, so only the rest is searched.
    """
    return {"file": name, "basename": name.rpartition("/")[2]} if name and "/" in name else {"file": name}


def unit_of(keys: Sequence[Any]) -> str | None:
    """Return the key that says where in its file a passage or a row is. It follows any such column of the table's."""
    return next((key for key in reversed(keys) if key in UNITS), None) if "file" in keys else None


def _file_field(key: str) -> int:
    """Return the ordinal of the field that has a key of a passage or a row."""
    name = "file" if key == "basename" else field_name(key)
    return DEFAULT_FIELDS.index(name if name in FILE_FIELDS else FILE_FIELDS[-1])


def _describe_keys(keys: Iterable[Any]) -> str:
    return f"its keys are {', '.join(map(show, islice(keys, _MAX_KEYS_SHOWN))) or 'none'}"


def field_name(key: str) -> str:
    """Normalize a key, so that Doc ID, doc-id and doc_id are the same."""
    return "_".join(key.casefold().replace("-", " ").split())


def field_names(keys: Iterable[str]) -> list[str]:
    """Return the distinct normalized keys. A field's ordinal is its position among them."""
    return list(dict.fromkeys(map(field_name, keys)))


def _matching(keys: Sequence[Any], names: Iterable[str]) -> list[str]:
    """Return the keys that normalize to one of the names, in the order of the names."""
    order = {name: ordinal for ordinal, name in enumerate(names)}
    matches = [key for key in keys if isinstance(key, str) and field_name(key) in order]
    return sorted(matches, key=lambda key: order[field_name(key)])


def _text_of(key: str, value: object) -> str:
    if isinstance(value, str):
        return value
    if value is None or (isinstance(value, float) and value != value):  # NaN is a data frame's empty cell.
        return ""
    if isinstance(value, Integral | float):
        return str(value)
    if isinstance(value, list | tuple) and not any(isinstance(item, list | tuple) for item in value):
        return "\n".join(_text_of(key, item) for item in value)
    raise InputError(f"the field {key!r} must be text or a list of texts, not {show(value)}")


def nested_strings(value: object) -> Iterator[str]:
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
