"""Turning a command's paths and options into an index."""

from contextlib import suppress
from pathlib import Path
from typing import Any

from eliteness.cli.terminal import is_watched, say
from eliteness.errors import ArgumentError, ElitenessError
from eliteness.index import Index, folder_store
from eliteness.sources import Source, read
from eliteness.text import counted

_SKIPPED_SHOWN = 3


def open_target(target: str, options: dict[str, Any]) -> Index:
    """An index on disk, or one in memory of the documents at the path."""
    if folder_store(target).holds_index():
        return _open_agreeing(target, options)
    index = Index(**options)
    index.add(_read([target]))
    return index


def add_sources(path: str, sources: list[str], options: dict[str, Any], **how: Any) -> tuple[Index, int]:
    """Add to the index at the path, creating it if there is none. Returns it and how many documents were read."""
    documents = _read(sources)
    store, is_new_folder = folder_store(path), not Path(path).exists()
    if store.holds_index():
        index = _open_agreeing(path, options)
        return index, index.add(documents, **how)
    index = Index.create(path, **options)
    try:
        return index, index.add(documents, **how)
    except BaseException:
        # An empty index would keep the options, which may be what the user now has to change.
        with suppress(OSError, ElitenessError):
            store.remove_if_unused()
            if is_new_folder:
                Path(path).rmdir()
        raise


def _read(sources: list[str]) -> Source:
    source = read(*sources, progress=is_watched())
    if skipped := source.skipped:
        names = ", ".join(skipped[:_SKIPPED_SHOWN]) + ", ..." * (len(skipped) > _SKIPPED_SHOWN)
        say(f"Skipped {counted(len(skipped), 'file')} (links, or kinds that are not read): {names}")
    return source


def _open_agreeing(path: str, options: dict[str, Any]) -> Index:
    index = Index.open(path)
    held, asked = index.info(), Index(**options).info()
    for name in options:
        if held[name] != asked[name]:
            raise ArgumentError(f"{path} was created with {name}={held[name]}, and cannot change to {asked[name]}")
    return index
