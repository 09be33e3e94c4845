"""Progress bars, on standard error."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def progress_bar(is_shown: bool, action: str, unit: str, total: int | None) -> Iterator[Callable[[int], object]]:
    """Show a bar for the length of a block, and give a function that advances it by a count of items."""
    if not is_shown:
        yield lambda _: None
        return
    from tqdm import tqdm  # Slow to import, and seldom needed.

    with tqdm(desc=action, unit=unit, unit_scale=True, total=total, leave=False, file=sys.stderr) as bar:
        yield bar.update
