"""The command that serves agents."""

from __future__ import annotations

from typing import TYPE_CHECKING

import click

from eliteness.cli import params

if TYPE_CHECKING:
    from eliteness.cli.targets import TargetOptions


@click.command()
@params.target_argument
@params.target_options
def mcp(options: TargetOptions, target: str) -> None:
    """Let an agent search TARGET, over the Model Context Protocol.

    The server speaks on standard input and output, and only reads. A folder is followed as it changes, and an index as
    others commit to it.
    """
    from eliteness._util.arguments import STANDARD_INPUT
    from eliteness.agents import server
    from eliteness.cli.watching import following

    if target in (STANDARD_INPUT, "/dev/stdin"):
        raise click.UsageError("Standard input carries the protocol, so TARGET must be an index, a folder or a file.")
    with following(options, target) as index:
        server.serve(index)
