"""The commands that look after an index."""

from typing import TYPE_CHECKING

import click

from eliteness._util.text import counted, jsonable
from eliteness.cli import options as option
from eliteness.cli.terminal import announce_compilation, say

if TYPE_CHECKING:
    from eliteness.index import Index

_index_argument = click.argument("path", metavar="INDEX", type=option.PATH)
_ids_argument = click.argument("ids", metavar="ID...", nargs=-1, required=True)


def _open(path: str) -> "Index":
    from eliteness.index import Index

    announce_compilation()
    return Index.open(path)


@click.command()
@_index_argument
@option.json_option
def info(path: str, as_json: bool) -> None:
    """Show the size and the options of INDEX."""
    from eliteness.cli.output import print_info, print_json

    facts = _open(path).info()
    if as_json:
        print_json([facts])
    else:
        print_info(facts)


@click.command()
@_index_argument
@_ids_argument
def get(path: str, ids: tuple[str, ...]) -> None:
    """Print documents, as JSON."""
    from eliteness.cli.output import print_json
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
    passed_over = f" ({counted(unknown, 'id')} not found)" * bool(unknown)
    say(f"Deleted {counted(count, 'document')}{passed_over}; {path} holds {len(index):,}.")


@click.command()
@_index_argument
@option.threads_option
def compact(path: str, threads: int | None) -> None:
    """Reclaim the space, and the text, of deleted documents."""
    index = _open(path)
    before = index.info()["bytes"]
    index.compact(threads=threads)
    after, segments = index.info()["bytes"], counted(index.info()["segments"], "segment")
    say(f"{path} went from {before / 1e6:,.2f} MB to {after / 1e6:,.2f} MB, in {segments}.")


@click.command()
@_index_argument
def check(path: str) -> None:
    """Read all of INDEX, and name any damaged file."""
    index = _open(path)
    index.check()
    print(f"The index is sound: {counted(len(index), 'document')}.")
