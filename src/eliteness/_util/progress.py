"""Progress bars, on standard error."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def progress_bar(wanted: bool, action: str, unit: str, total: int | None) -> Iterator[Callable[[int], object]]:
    """Gives a function to call with each count of items done."""
    if not wanted:
        yield lambda _: None
        return
    from tqdm import tqdm  # Slow to import, and seldom needed.

    with tqdm(desc=action, unit=unit, unit_scale=True, total=total, leave=False, file=sys.stderr) as bar:
        yield bar.update
