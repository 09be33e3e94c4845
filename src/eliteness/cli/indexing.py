"""The work of the command `index`."""

from contextlib import suppress
from pathlib import Path
from typing import Any, cast

import click

from eliteness._util.text import counted
from eliteness.cli.source_output import reporting, say_keys, say_missing
from eliteness.cli.targets import index_options, open_agreeing, source_for
from eliteness.cli.terminal import say
from eliteness.errors import ArgumentError, ElitenessError
from eliteness.index import Index, Options, begin, searcher_of
from eliteness.sources.source import Source
from eliteness.sources.sync.update import Synced
from eliteness.storage.store import FolderStore


def sync_sources(path: str, sources: list[str], options: dict[str, Any], shards: int | None, **how: Any) -> None:
    """Bring the index at the path up to date, creating it if there is none, and say what was done."""
    options = options | {"ray": options["ray"] or ("local" if shards else None)}
    with reporting(source := source_for(sources, options), bool(options["verbose"])):
        if FolderStore(path).holds_index():
            index = _open(path, source, shards, options, how)
            added, removed, unchanged = index.sync(source, **how)
        elif sources:
            index, (added, removed, unchanged) = _create_from(path, source, shards, options, how)
        else:
            raise click.UsageError(
                f"There is no index at {path}. To create one, give its sources: index INDEX SOURCE..."
            )
    say_missing(index, source.report)
    say_keys(index, source.report, even_if_all_are_searched=True)
    done = f"Indexed {counted(added, 'document')}"
    done += f", removed {removed:,} of changed or deleted files" * bool(removed)
    done += f", skipped {counted(unchanged, 'unchanged file')}" * bool(unchanged)
    say(f"{done}; {path} holds {len(index):,}.")


def _open(path: str, source: Source, shards: int | None, options: dict[str, Any], how: dict[str, Any]) -> Index:
    if shards and shards != (held := searcher_of(Index.open(path)).snapshot.shards):
        raise ArgumentError(f"{path} was created with {held or 'no'} shards, and cannot change to {shards}")
    index = open_agreeing(path, options)
    if source.is_empty and not how["forget"] and not searcher_of(index).snapshot.registry.sources.all():
        say(f"{path} remembers no sources. To add some, name them after it.")
    return index


def _create_from(
    path: str, source: Source, shards: int | None, options: dict[str, Any], how: dict[str, Any]
) -> tuple[Index, Synced]:
    store, is_new_folder, own = FolderStore(path), not Path(path).exists(), cast(Options, index_options(options))
    # A sharded build is not to be mistaken for an empty index while it runs, or after it has failed.
    index = begin(path, shards, options["ray"], own) if shards else Index.create(path, ray=options["ray"], **own)
    try:
        return index, index.sync(source, **how)
    except BaseException:
        # An empty index would keep the options, which may be what the user now has to change.
        with suppress(OSError, ElitenessError):
            store.abandon()
            if is_new_folder:
                Path(path).rmdir()
        raise
