"""The manifest: one JSON file that says what an index is and which files make it up."""

import re
from typing import Annotated

import msgspec
from xxhash import xxh3_64_hexdigest as checksum

from eliteness.analysis.analyzer import Analyzer, analyzer_for
from eliteness.documents import MAX_FIELDS
from eliteness.errors import DamagedIndexError, StemmerChangedError, StorageError

FORMAT = 1
MANIFEST_NAME = re.compile(r"manifest-(\d{1,18})\.json")
# How the name of every data file starts: a generation and a random part.
DATA_STEM = r"\d+-[0-9a-f]{8}"
# A manifest can name nothing outside its folder.
_DataFile = Annotated[str, msgspec.Meta(pattern=rf"\A{DATA_STEM}\.(segment|deletions|ledger)\Z")]


class Settings(msgspec.Struct, frozen=True):
    """Fixed when the index is created."""

    language: str
    stem: bool
    stopwords: tuple[str, ...]
    fields: Annotated[tuple[str, ...], msgspec.Meta(min_length=1, max_length=MAX_FIELDS)]
    store: bool
    stemmer: str
    """Its signature, which only analysing all documents again can change."""

    def analyzer(self) -> Analyzer:
        analyzer = analyzer_for(self.language, self.stem, self.stopwords)
        if analyzer.stemmer_signature != self.stemmer:
            cure = "run 'eliteness compact' to stem it again" if self.store else "build it again"
            raise StemmerChangedError(
                f"the index was stemmed by {self.stemmer}, but {analyzer.stemmer_signature} is installed, "
                f"so words could be missed: install that stemmer, or {cure}"
            )
        return analyzer


class SegmentFiles(msgspec.Struct, frozen=True):
    segment: _DataFile
    deletions: _DataFile | None


class Manifest(msgspec.Struct, frozen=True):
    settings: Settings
    next_number: Annotated[int, msgspec.Meta(ge=0)]
    segments: tuple[SegmentFiles, ...]
    model: str
    """The spec of the default model."""
    ledger: _DataFile | None


class _Version(msgspec.Struct):
    format: int


class _Envelope(_Version):
    checksum: str
    index: msgspec.Raw


def manifest_name(generation: int) -> str:
    return f"manifest-{generation}.json"


def encode_manifest(manifest: Manifest) -> bytes:
    body = msgspec.json.encode(manifest)
    return msgspec.json.encode(_Envelope(FORMAT, checksum(body), msgspec.Raw(body))) + b"\n"


def decode_manifest(name: str, content: bytes) -> Manifest:
    try:
        version = msgspec.json.decode(content, type=_Version).format
        if version != FORMAT:
            raise StorageError(
                f"{name} is in index format {version}, and this eliteness reads format {FORMAT}: upgrade it"
            )
        envelope = msgspec.json.decode(content, type=_Envelope)
        if checksum(bytes(envelope.index)) != envelope.checksum:
            raise DamagedIndexError.of(name, "its checksum does not match")
        return msgspec.json.decode(envelope.index, type=Manifest)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise DamagedIndexError.of(name, error) from error
