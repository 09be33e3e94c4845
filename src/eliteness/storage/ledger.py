"""The files that an index was made from, so that it can be brought up to date with them."""

import json
from typing import NamedTuple

import msgspec
import numpy as np

from eliteness.errors import DamagedIndexError
from eliteness.storage.arrays import Arrays


class Entry(NamedTuple):
    digest: str
    """Of the content that was indexed, or empty if that is not known."""
    roots: list[str]
    """The sources under which the file has been found."""


class Ledger(NamedTuple):
    """It has a file of its own, which a commit writes only if it has changed."""

    arrays: Arrays | None = None
    file: str | None = None

    @classmethod
    def of(cls, entries: dict[str, Entry]) -> "Ledger":
        content = np.frombuffer(json.dumps(entries).encode(), np.uint8)  # Which can write any path.
        return cls(Arrays({"files": content}, {}) if entries else None)

    def entries(self) -> dict[str, Entry]:
        """By absolute path."""
        if not self.arrays:
            return {}
        try:
            return msgspec.convert(json.loads(self.arrays.get("files", np.uint8).tobytes()), dict[str, Entry])
        except (ValueError, RecursionError) as error:
            raise DamagedIndexError.of(self.arrays.name, error) from error
