"""The work of `eliteness index`: opening or creating the index, syncing it, and reporting."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, cast

import click

from eliteness._util.text import counted
from eliteness.cli.reports import report_keys, report_missing, reporting
from eliteness.cli.targets import TargetOptions
from eliteness.cli.terminal import print_message
from eliteness.errors import ArgumentError, ElitenessError
from eliteness.index import Index, Options, begin, searcher_of
from eliteness.storage.store import FolderStore


def sync_sources(path: str, sources: list[str], options: TargetOptions, shards: int | None, **arguments: Any) -> Index:
    """Bring the index at the path up to date, creating it if there is none. The `arguments` are for `Index.sync`."""
    options["ray"] = options.get("ray") or ("local" if shards else None)
    with reporting(source := options.source(sources), "verbose" in options):
        if FolderStore(path).holds_index():
            if shards and shards != (existing := searcher_of(Index.open(path)).snapshot.shards):
                raise ArgumentError(f"{path} was created with {existing or 'no'} shards, and cannot change to {shards}")
            index = options.open_index(path)
            if source.is_empty and not arguments["forget"] and not searcher_of(index).snapshot.registry.sources.all():
                print_message(f"{path} remembers no sources. To add some, name them after it.")
            added, removed, unchanged = index.sync(source, **arguments)
        elif sources:
            with _new_index(path, options, shards) as index:
                added, removed, unchanged = index.sync(source, **arguments)
        else:
            raise click.UsageError(
                f"There is no index at {path}. To create one, give its sources: index INDEX SOURCE..."
            )
    report_missing(index, source.report)
    report_keys(index, source.report, even_if_all_are_searched=True)
    summary = f"Indexed {counted(added, 'document')}"
    summary += f", removed {removed:,}" * bool(removed)
    summary += f", skipped {counted(unchanged, 'unchanged file')}" * bool(unchanged)
    print_message(f"{summary}; {path} holds {len(index):,}.")
    return index


@contextmanager
def _new_index(path: str, options: TargetOptions, shards: int | None) -> Iterator[Index]:
    """Create an index, and remove it if the block fails."""
    store, is_new_folder = FolderStore(path), not Path(path).exists()
    arguments, ray = cast(Options, options.index_arguments()), options["ray"]
    # A sharded build commits nothing at first, so it is not taken for an empty index while it runs or if it fails.
    index = begin(path, shards, ray, arguments) if shards else Index.create(path, ray=ray, **arguments)
    try:
        yield index
    except BaseException:
        # An empty index would keep the options, which may be what the user now has to change.
        with suppress(OSError, ElitenessError):
            store.abandon()
            if is_new_folder:
                Path(path).rmdir()
        raise
