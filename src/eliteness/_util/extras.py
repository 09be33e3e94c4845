"""Imports of optional dependencies."""

from collections.abc import Iterator
from contextlib import contextmanager

from eliteness.errors import MissingExtraError


@contextmanager
def needing(
    feature: str, extra: str, packages: str, error_class: type[Exception] = MissingExtraError
) -> Iterator[None]:
    """Turn a failed import in the block into an error that says what to install."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise error_class(f"{feature} needs the extra '{extra}': pip install {packages}") from error
