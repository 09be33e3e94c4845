"""Support for index format 1, whose ledger is read as a layer of the source registry. Its segments need no change."""

import codecs
import os
from collections import Counter, defaultdict
from collections.abc import Sequence
from contextlib import suppress
from pathlib import PurePath

import numpy as np

from eliteness._util.caching import cached_property
from eliteness.storage.arrays import Arrays
from eliteness.storage.registry import FileEntry, Layer, ReadOptions, SourceEntry, Table, decode
from eliteness.storage.segment import SegmentReader


class Ledger:
    """The predecessor of the registry.

    For each file, it has a digest followed by the options of `read`, and the sources that the file was found under.
    """

    def __init__(self, arrays: Arrays, leaves: Sequence[SegmentReader]) -> None:
        self._arrays, self._leaves = arrays, leaves

    def as_layer(self, file: str) -> Layer:
        return Layer(Table(self._sources), Table(self._files), file, self._arrays)

    @cached_property
    def _entries(self) -> dict[str, tuple[str, list[str]]]:
        return dict(decode(self._arrays, "files", dict[str, tuple[str, list[str]]]))

    def _sources(self) -> dict[str, SourceEntry]:
        """Return the sources, each with the options that most of its files were read with."""
        options = defaultdict[str, Counter[str]](Counter)
        for digest, roots in self._entries.values():
            for root in roots:
                options[root][digest.partition(" ")[2]] += bool(digest)
        # The ledger has no order of sources. Outer ones come first, and all before any that are added later.
        sources = {}
        for order, root in enumerate(sorted(options), -len(options)):
            commonest, _ = options[root].most_common(1)[0]
            sources[root] = SourceEntry(order, root not in self._entries, root, _options(commonest.split()))
        return sources

    def _files(self) -> dict[str, FileEntry]:
        first_ids = self._first_ids()
        names = {path: _name(path, roots, first_ids.get(path, "")) for path, (_, roots) in self._entries.items()}
        name_counts, files = Counter(names.values()), {}
        for path, (digest, _) in self._entries.items():
            # A file that lost its documents to another of the same name is read again, under a new name.
            was_replaced = name_counts[names[path]] > 1 and path not in first_ids
            content, _, options = digest.partition(" ")
            files[path] = FileEntry("") if was_replaced else FileEntry(names[path], content, options)
        return files

    def _first_ids(self) -> dict[str, str]:
        """Return the id of each file's first live document, by the file's path."""
        ids: dict[str, str] = {}
        for leaf in self._leaves:
            (codes, origins), live = leaf.segment.origins, leaf.live_doc_ids()
            used, first_positions = np.unique(codes[live], return_index=True)
            first_ids = leaf.segment.id_strings.take(live[first_positions])
            ids.update(zip((origins[code] for code in used), first_ids, strict=True))
        return ids


def _name(path: str, roots: list[str], first_id: str) -> str:
    """Return the file's name in the source under which it was last read, which its ids show."""
    names = [PurePath(os.path.relpath(path, root)).as_posix() for root in roots if root != path]
    names.append(PurePath(path).name)
    return next((name for name in names if name in (first_id, first_id.rpartition("#")[0])), names[0])


def _options(words: list[str]) -> ReadOptions:
    """Parse a ledger's options: the format and the encoding, each if it was given, and then the split."""
    options = {"split": words[-1]} if words and words[-1] != "passages" else {}
    for word in words[:-1]:
        kind = "format"
        with suppress(LookupError):
            kind = codecs.lookup(word) and "encoding"
        options[kind] = word
    return ReadOptions(options.get("format"), options.get("encoding"), options.get("split"))
