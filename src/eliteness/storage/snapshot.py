"""The state of an index at one moment."""

import os
from dataclasses import dataclass, replace
from urllib.parse import quote

from eliteness.analysis.analyzer import Analyzer, analyzer_for
from eliteness.analysis.config import Functions
from eliteness.errors import StemmerChangedError
from eliteness.storage.deleted_fields import DeletedFields
from eliteness.storage.manifest import FORMAT, Manifest, SegmentFiles, Settings
from eliteness.storage.registry import Registry
from eliteness.storage.segment import SegmentReader

MANIFEST_FIELDS = "settings", "next_auto_id", "model", "shards", "is_shard", "deleted_fields", "format"
"""The attributes that a snapshot and its manifest have in the same form."""


@dataclass(frozen=True)
class Snapshot:
    """An immutable state of an index: a commit, or the changes of a transaction so far."""

    settings: Settings
    leaves: tuple[SegmentReader, ...] = ()
    next_auto_id: int = 0
    generation: int = 0
    model: str = "bm25"
    registry: Registry = Registry()  # noqa: RUF009 (it is immutable)
    functions: Functions = Functions()  # noqa: RUF009
    shards: int = 0
    is_shard: bool = False
    deleted_fields: DeletedFields = frozenset()
    format: int = FORMAT
    """The format of the commit that it was read from. Every new commit is written in the newest format."""

    def detached(self, index_path: str = "") -> "Snapshot":
        """Return the same documents and sources as a snapshot that names no files, for another store to take."""
        leaves = tuple(SegmentReader(leaf.segment, leaf.deleted, shard=leaf.shard) for leaf in self.leaves)
        registry = self.registry.compacted()._replace(index_path=index_path)
        return replace(self, leaves=leaves, generation=0, registry=registry, is_shard=False)

    def analyzer(self) -> Analyzer:
        """Return the analyzer, or raise `StemmerChangedError` if it no longer gives the terms that were indexed."""
        analyzer, settings = analyzer_for(self.settings.analysis, self.functions), self.settings
        if analyzer.signature != settings.signature:
            advice = "compact it, which analyses the documents again" if settings.store else "build it again"
            raise StemmerChangedError(
                f"the index has the terms of {settings.signature}, but now gets those of {analyzer.signature}, "
                f"so words could be missed: go back to the first, or {advice}"
            )
        return analyzer

    def manifest(self) -> Manifest:
        """Return the snapshot's manifest. All its segments and registry layers must have been written to files."""
        files = tuple(SegmentFiles(str(leaf.file), leaf.deletions_file) for leaf in self.leaves)
        layers = tuple(str(layer.file) for layer in self.registry.layers)
        return Manifest(
            **{name: getattr(self, name) for name in MANIFEST_FIELDS},
            segments=files,
            ledger=layers[0] if layers and self.format == 1 else None,
            registry=layers if self.format > 1 else (),
            index_path=quote(os.fsencode(self.registry.index_path)),
            next_source=self.registry.next_order,
        )
