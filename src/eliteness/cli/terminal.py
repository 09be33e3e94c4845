"""Writing to a terminal, where users' text must stay text."""

import re
import sys
from typing import Any, cast

# Control characters, the marks that reorder a line, and halves of surrogate pairs.
_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """With unsafe characters written as escapes, which JSON reads back as they were."""
    return _UNSAFE.sub(lambda match: f"\\u{ord(match[0]):04x}", text)


def say(message: str) -> None:
    print(printable(message), file=sys.stderr)


def is_watched() -> bool:
    return sys.stderr.isatty()


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def announce_compilation() -> None:
    """On a terminal, explain the wait if a kernel turns out not to be cached."""
    if not is_watched():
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
