"""The work of `eliteness index`: opening or creating the index, syncing it, and reporting."""

from contextlib import suppress
from pathlib import Path
from typing import Any, cast

import click

from eliteness._util.text import counted
from eliteness.cli.output.sources import report_keys, report_missing, reporting
from eliteness.cli.targets import index_options, open_index, source_for
from eliteness.cli.terminal import print_message
from eliteness.errors import ArgumentError, ElitenessError
from eliteness.index import Index, Options, begin, searcher_of
from eliteness.sources.source import Source
from eliteness.sources.sync.update import Synced
from eliteness.storage.store import FolderStore


def sync_sources(
    path: str, sources: list[str], options: dict[str, Any], shards: int | None, **sync_options: Any
) -> None:
    """Bring the index at the path up to date, creating it if there is none, and say what was done."""
    options = options | {"ray": options["ray"] or ("local" if shards else None)}
    with reporting(source := source_for(sources, options), bool(options["verbose"])):
        if FolderStore(path).holds_index():
            index = _open(path, source, shards, options, sync_options)
            added, removed, unchanged = index.sync(source, **sync_options)
        elif sources:
            index, (added, removed, unchanged) = _create_from(path, source, shards, options, sync_options)
        else:
            raise click.UsageError(
                f"There is no index at {path}. To create one, give its sources: index INDEX SOURCE..."
            )
    report_missing(index, source.report)
    report_keys(index, source.report, even_if_all_are_searched=True)
    summary = f"Indexed {counted(added, 'document')}"
    summary += f", removed {removed:,} of changed or deleted files" * bool(removed)
    summary += f", skipped {counted(unchanged, 'unchanged file')}" * bool(unchanged)
    print_message(f"{summary}; {path} holds {len(index):,}.")


def _open(
    path: str, source: Source, shards: int | None, options: dict[str, Any], sync_options: dict[str, Any]
) -> Index:
    if shards and shards != (existing := searcher_of(Index.open(path)).snapshot.shards):
        raise ArgumentError(f"{path} was created with {existing or 'no'} shards, and cannot change to {shards}")
    index = open_index(path, options)
    if source.is_empty and not sync_options["forget"] and not searcher_of(index).snapshot.registry.sources.all():
        print_message(f"{path} remembers no sources. To add some, name them after it.")
    return index


def _create_from(
    path: str, source: Source, shards: int | None, options: dict[str, Any], sync_options: dict[str, Any]
) -> tuple[Index, Synced]:
    store, is_new_folder = FolderStore(path), not Path(path).exists()
    creation_options, ray = cast(Options, index_options(options)), options["ray"]
    # A sharded build commits nothing at first, so it is not taken for an empty index while it runs or if it fails.
    index = begin(path, shards, ray, creation_options) if shards else Index.create(path, ray=ray, **creation_options)
    try:
        return index, index.sync(source, **sync_options)
    except BaseException:
        # An empty index would keep the options, which may be what the user now has to change.
        with suppress(OSError, ElitenessError):
            store.abandon()
            if is_new_folder:
                Path(path).rmdir()
        raise
