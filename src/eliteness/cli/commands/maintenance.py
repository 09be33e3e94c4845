"""The commands that inspect and maintain an index."""

from typing import TYPE_CHECKING

import click

from eliteness._util.text import counted, jsonable
from eliteness.cli import params
from eliteness.cli.terminal import announce_compilation, print_message

if TYPE_CHECKING:
    from eliteness.index import Index

_index_argument = click.argument("path", metavar="INDEX", type=params.PATH)
_ids_argument = click.argument("ids", metavar="ID...", nargs=-1, required=True)


def _open(path: str) -> "Index":
    from eliteness.index import Index

    announce_compilation()
    return Index.open(path)


@click.command()
@_index_argument
@params.json_option
def info(path: str, as_json: bool) -> None:
    """Show the size and the options of INDEX."""
    from eliteness.cli.output.results import print_info, print_json

    details = _open(path).info()
    if as_json:
        print_json([details])
    else:
        print_info(details)


@click.command()
@_index_argument
@_ids_argument
def get(path: str, ids: tuple[str, ...]) -> None:
    """Print documents, as JSON."""
    from eliteness.cli.output.results import print_json
    from eliteness.index import searcher_of

    reader = searcher_of(_open(path)).reader
    print_json(map(jsonable, reader.documents(reader.require(list(ids)))))


@click.command()
@_index_argument
@_ids_argument
def delete(path: str, ids: tuple[str, ...]) -> None:
    """Delete documents."""
    index = _open(path)
    count = index.delete(ids)
    unknown = len(set(ids)) - count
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
