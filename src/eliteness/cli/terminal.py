"""Messages on standard error."""

import sys
from typing import Any, cast

from eliteness._util.text import printable


def print_message(message: str) -> None:
    print(printable(message), file=sys.stderr)


def is_interactive() -> bool:
    return sys.stderr.isatty()


def announce_compilation() -> None:
    """On a terminal, explain the wait if a kernel turns out not to be cached."""
    if not is_interactive():
        return
    from numba.core import event

    class Announcer(event.Listener):
        has_spoken = False

        def on_start(self, _: object) -> None:
            if not self.has_spoken:
                self.has_spoken = True
                from tqdm import tqdm

                tqdm.write(
                    "Compiling for this processor. It takes some seconds, and is kept for next time.", sys.stderr
                )

        def on_end(self, _: object) -> None:
            pass

    cast(Any, event).register("numba:compile", Announcer())
