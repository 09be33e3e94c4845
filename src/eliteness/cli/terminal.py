"""Messages on standard error."""

import functools
import sys

from eliteness._util.text import printable


def print_message(message: str) -> None:
    print(printable(message), file=sys.stderr)


def is_interactive() -> bool:
    return sys.stderr.isatty()


def announce_compilation() -> None:
    """On a terminal, explain the wait if a kernel turns out not to be cached."""
    if is_interactive():
        from eliteness.kernels.jit.runtime import before_compiling

        before_compiling.append(_say_compiling)


@functools.cache
def _say_compiling() -> None:
    from tqdm import tqdm

    tqdm.write("Compiling for this processor. It takes some seconds, and is kept for next time.", sys.stderr)
