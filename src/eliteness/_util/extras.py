"""Imports that need an extra."""

from collections.abc import Iterator
from contextlib import contextmanager

from eliteness.errors import MissingExtraError


@contextmanager
def needing(feature: str, extra: str, packages: str) -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        raise MissingExtraError(f"{feature} needs the extra '{extra}': pip install {packages}") from error
