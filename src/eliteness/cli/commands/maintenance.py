"""The commands that create, inspect and maintain an index."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import click

import eliteness
from eliteness._util.text import counted, jsonable
from eliteness.cli import output, params
from eliteness.cli.terminal import announce_compilation, print_message

if TYPE_CHECKING:
    from eliteness.cli.targets import TargetOptions


_index_argument = click.argument("path", metavar="INDEX", type=params.PATH)


def _open(path: str) -> eliteness.Index:
    announce_compilation()
    return eliteness.Index.open(path)


@click.command()
@_index_argument
@click.argument("sources", metavar="[SOURCE]...", nargs=-1, type=params.PATH, callback=params.expand_wildcards)
@click.option("--forget", metavar="SOURCE", type=params.PATH, multiple=True, help="Drop a source and its documents.")
@click.option("--watch", is_flag=True, help="Keep running, and index each change to the sources as it is made.")
@params.target_options
@params.target_option(
    "--store/--no-store", default=None, help="Keep documents, for snippets and filters. Default: store."
)
@click.option("--replace", is_flag=True, help="If two documents have the same id, keep the later one.")
@click.option("--shards", metavar="N", type=params.COUNT, help="Build N shards on Ray, which is local unless --ray.")
@params.threads_option
def index(
    options: TargetOptions, path: str, sources: list[str], shards: int | None, watch: bool, **arguments: Any
) -> None:
    """Create INDEX, or bring it up to date with the sources.

    The index remembers its sources and their options. With no SOURCE, it is brought up to date with all of them.
    """
    from eliteness.cli.sync import sync_sources

    announce_compilation()
    synced = sync_sources(path, sources, options, shards, **arguments)
    if watch:
        from eliteness.cli.watching import watch_sources

        watch_sources(path, synced, options, arguments["threads"])


@click.command()
@_index_argument
@params.json_option
def info(path: str, as_json: bool) -> None:
    """Show the size and the options of INDEX."""
    details = _open(path).info()
    if as_json:
        output.print_json([details])
    else:
        output.print_info(details)


@click.command()
@_index_argument
@params.ids_argument
def get(path: str, ids: tuple[str, ...]) -> None:
    """Print documents, as JSON."""
    from eliteness.index import searcher_of

    reader = searcher_of(_open(path)).reader
    output.print_json(map(jsonable, reader.documents(reader.require(list(ids)))))


@click.command()
@_index_argument
@click.argument("id_", metavar="ID")
@click.argument("changes", metavar="KEY=VALUE...", nargs=-1, required=True, callback=params.parse_changes)
def update(path: str, id_: str, changes: dict[str, Any]) -> None:
    """Change some keys of a document, and keep the others.

    A VALUE is read as JSON if it is that, and otherwise as text. A JSON object can give several changes at once.
    """
    _open(path).update(id_, changes)
    print_message(f"Updated {counted(len(changes), 'key')} of {id_}.")


@click.command()
@_index_argument
@click.argument("ids", metavar="[ID]...", nargs=-1)
@params.where_option
def delete(path: str, ids: tuple[str, ...], where: dict[str, Any] | None) -> None:
    """Delete the documents that have some ids, or that pass a filter."""
    if bool(ids) == (where is not None):
        raise click.UsageError("Give either ids or --where.")
    index = _open(path)
    count = index.delete(ids or None, where=where)
    unknown = len(set(ids)) - count if ids else 0
    not_found = f" ({counted(unknown, 'id')} not found)" * bool(unknown)
    print_message(f"Deleted {counted(count, 'document')}{not_found}; {path} holds {len(index):,}.")


@click.command()
@_index_argument
@params.threads_option
def compact(path: str, threads: int | None) -> None:
    """Merge segments, and erase deleted documents for good."""
    index = _open(path)
    before = index.info()["bytes"]
    index.compact(threads=threads)
    after, segments = index.info()["bytes"], counted(index.info()["segments"], "segment")
    print_message(f"{path} went from {before / 1e6:,.2f} MB to {after / 1e6:,.2f} MB, in {segments}.")


@click.command()
@_index_argument
def check(path: str) -> None:
    """Read all of INDEX, and name any damaged file."""
    index = _open(path)
    index.check()
    print(f"The index is sound: {counted(len(index), 'document')}.")
