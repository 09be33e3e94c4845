"""The manifest: one JSON file that says what an index is and which files make it up."""

import re
from pathlib import Path
from typing import Annotated

import msgspec
from xxhash import xxh3_64_hexdigest as checksum

from eliteness.analysis.config import AnalyzerConfig
from eliteness.documents import MAX_FIELDS, Fields
from eliteness.errors import DamagedIndexError, StorageError
from eliteness.nesting import NestedFields

FORMAT = 2
MAX_SHARDS = 4096
MANIFEST_NAME = re.compile(r"manifest-(\d{1,18})\.json")
# The name of every data file starts with a generation and a random suffix.
DATA_STEM = r"\d+-[0-9a-f]{8}"
DATA_NAME = rf"{DATA_STEM}\.(segment|deletions|registry|ledger)"
# A manifest can name nothing outside its folder.
_DataFile = Annotated[str, msgspec.Meta(pattern=rf"\A(shard-\d{{1,4}}/)?{DATA_NAME}\Z")]


class Settings(msgspec.Struct, frozen=True, omit_defaults=True):
    """The options that are fixed when the index is created."""

    analysis: AnalyzerConfig
    fields: Annotated[tuple[str, ...], msgspec.Meta(min_length=1, max_length=MAX_FIELDS)]
    id_field: str | None
    store: bool
    signature: str
    """The analyzer's signature. It changes only when all documents are analysed again."""
    nested_fields: bool = False
    """Whether a dot in a field's name leads into a mapping. In an index that began in format 1, it never does."""

    def keys(self) -> Fields:
        """Return the reader of documents' ids and searched texts."""
        id_keys = None if self.id_field is None else [self.id_field]
        return (NestedFields if self.nested_fields else Fields)(self.fields, id_keys, needs_id=id_keys is not None)


class SegmentFiles(msgspec.Struct, frozen=True):
    segment: _DataFile
    deletions: _DataFile | None


class Manifest(msgspec.Struct, frozen=True, omit_defaults=True):
    """One commit. The keys of the JSON file are the attributes' names, unless another is given."""

    settings: Settings
    next_auto_id: Annotated[int, msgspec.Meta(ge=0)] = msgspec.field(name="next_number")
    """The id of the next document that is added without one."""
    segments: tuple[SegmentFiles, ...]
    model: str
    """The spec of the default model."""
    ledger: _DataFile | None = None
    """Format 1 has this in place of the registry."""
    shards: Annotated[int, msgspec.Meta(ge=0, le=MAX_SHARDS)] = 0
    is_shard: bool = False
    deleted_fields: frozenset[int] | None = frozenset()
    registry: tuple[_DataFile, ...] = ()
    """The layers of the source registry, oldest first."""
    index_path: str = msgspec.field(default="", name="home")
    """The index's path at its last sync. It is percent-encoded, since a path need not be Unicode."""
    next_source: int = 0
    """The `order` of the next source that is added."""
    format: int = 1

    def encode(self) -> bytes:
        body = msgspec.json.encode(self, order="deterministic")
        return msgspec.json.encode(_Envelope(self.format, checksum(body), msgspec.Raw(body))) + b"\n"

    @staticmethod
    def decode(name: str, content: bytes) -> "Manifest":
        try:
            version = msgspec.json.decode(content, type=_Version).format
            if not 1 <= version <= FORMAT:
                raise StorageError(
                    f"{name} is in index format {version}, and this eliteness reads formats up to {FORMAT}: upgrade it"
                )
            envelope = msgspec.json.decode(content, type=_Envelope)
            if checksum(bytes(envelope.index)) != envelope.checksum:
                raise DamagedIndexError.of(name, "its checksum does not match")
            return msgspec.json.decode(envelope.index, type=Manifest)
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
            raise DamagedIndexError.of(name, error) from error


class _Version(msgspec.Struct):
    format: int


class _Envelope(_Version):
    checksum: str
    index: msgspec.Raw


def is_manifest(path: Path) -> bool:
    """Return whether a file is a manifest, by its name and its first bytes."""
    if not MANIFEST_NAME.fullmatch(path.name) or not path.is_file():
        return False
    with path.open("rb") as file:
        return bool(re.match(rb'\{"format":\d+,"checksum":', file.read(64)))


def manifest_name(generation: int) -> str:
    return f"manifest-{generation}.json"
