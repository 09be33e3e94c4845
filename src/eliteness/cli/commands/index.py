"""The command that creates and updates an index."""

from typing import Any

import click

from eliteness.cli import params
from eliteness.cli.terminal import announce_compilation


@click.command()
@click.argument("path", metavar="INDEX", type=params.PATH)
@click.argument("sources", metavar="[SOURCE]...", nargs=-1, type=params.PATH, callback=params.expand_wildcards)
@click.option("--forget", metavar="SOURCE", type=params.PATH, multiple=True, help="Drop a source and its documents.")
@params.target_options
@click.option("--store/--no-store", default=None, help="Keep documents, for snippets and filters. Default: store.")
@click.option("--replace", is_flag=True, help="If two documents have the same id, keep the later one.")
@click.option("--shards", metavar="N", type=params.COUNT, help="Build N shards on Ray, which is local unless --ray.")
@params.threads_option
def index(
    path: str, sources: list[str], forget: tuple[str, ...], shards: int | None, replace: bool, threads: int | None,
    **options: Any,
) -> None:  # fmt: skip
    """Create INDEX, or bring it up to date with the sources.

    The index remembers its sources and their options. With no SOURCE, it is brought up to date with all of them.
    """
    from eliteness.cli.sync import sync_sources

    announce_compilation()
    sync_sources(path, sources, options, shards, forget=forget, replace=replace, threads=threads)
