"""The command that serves an index."""

from typing import Any

import click

from eliteness.cli import options as option
from eliteness.cli.terminal import say


@click.command()
@click.argument("target", type=option.PATH)
@click.option(
    "--port", metavar="N", type=click.IntRange(0, 65535), default=8000, help="Default: 8000. 0 takes a free one."
)
@click.option("--host", metavar="ADDRESS", default="127.0.0.1", help="Any but loopback needs a token.")
@click.option(
    "--token", metavar="SECRET", envvar="ELITENESS_TOKEN", help="Better set as ELITENESS_TOKEN, out of sight."
)
@click.option("--write", is_flag=True, help="Let requests add and delete documents. Needs a token.")
@option.target_options
def serve(target: str, port: int, host: str, token: str | None, write: bool, **options: Any) -> None:
    """Serve a page to search in, and a JSON API."""
    from eliteness.cli.targets import open_target
    from eliteness.storage.store import FolderStore
    from eliteness.web import server

    server.check_address(host, token)
    if write and not FolderStore(target).holds_index():
        raise click.UsageError(f"--write needs an index, and {target} is not one: make one with 'eliteness index'.")

    def announce(address: str) -> None:
        say(f"Serving {target} at {address} (API: {address}openapi.json). Ctrl-C stops it.")

    server.serve(open_target(target, options), host, port, token=token, write=write, on_listening=announce)
