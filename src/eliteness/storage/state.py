"""All that an index is at one moment."""

from dataclasses import dataclass

from eliteness.analysis.analyzer import Analyzer, analyzer_for
from eliteness.analysis.recipe import Functions
from eliteness.errors import StemmerChangedError
from eliteness.storage.ledger import Ledger
from eliteness.storage.manifest import Manifest, SegmentFiles, Settings
from eliteness.storage.segment import LiveSegment


@dataclass(frozen=True)
class State:
    settings: Settings
    parts: tuple[LiveSegment, ...] = ()
    next_number: int = 0
    generation: int = 0
    model: str = "bm25"
    ledger: Ledger = Ledger()  # noqa: RUF009 (it is immutable)
    functions: Functions = Functions()  # noqa: RUF009
    shards: int = 0
    is_shard: bool = False

    def analyzer(self) -> Analyzer:
        analyzer, settings = analyzer_for(self.settings.analysis, self.functions), self.settings
        if analyzer.signature != settings.signature:
            cure = "compact it, which analyses the documents again" if settings.store else "build it again"
            raise StemmerChangedError(
                f"the index has the terms of {settings.signature}, but now gets those of {analyzer.signature}, "
                f"so words could be missed: go back to the first, or {cure}"
            )
        return analyzer

    def manifest(self) -> Manifest:
        """Once all its parts have files."""
        files = tuple(SegmentFiles(str(part.file), part.deletions_file) for part in self.parts)
        return Manifest(
            self.settings, self.next_number, files, self.model, self.ledger.file, self.shards, self.is_shard
        )
