"""The command that serves an index."""

from typing import Any

import click

from eliteness.cli import params
from eliteness.cli.terminal import print_message


@click.command()
@click.argument("target", type=params.PATH)
@click.option(
    "--port",
    metavar="N",
    type=click.IntRange(0, 65535),
    default=8000,
    help="The port, or 0 for a free one. Default: 8000.",
)
@click.option(
    "--host", metavar="ADDRESS", default="127.0.0.1", help="Default: 127.0.0.1. Any but loopback needs a token."
)
@click.option(
    "--token",
    metavar="SECRET",
    envvar="ELITENESS_TOKEN",
    help="What requests must send. Prefer ELITENESS_TOKEN, which other users cannot see.",
)
@click.option("--write", is_flag=True, help="Let requests add and delete documents. Needs a token.")
@params.target_options
def serve(target: str, port: int, host: str, token: str | None, write: bool, **options: Any) -> None:
    """Serve a search page and a JSON API."""
    from eliteness.cli.targets import open_target
    from eliteness.storage.store import FolderStore
    from eliteness.web import server

    server.check_address(host, token)
    if write and not FolderStore(target).holds_index():
        raise click.UsageError(f"--write needs an index, and {target} is not one: make one with 'eliteness index'.")

    def announce(address: str) -> None:
        print_message(f"Serving {target} at {address} (API: {address}openapi.json). Ctrl-C stops it.")

    server.serve(open_target(target, options), host, port, token=token, write=write, on_listening=announce)
