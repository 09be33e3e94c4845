"""Templates, which spare most queries with operators from being parsed, as prepared statements do in a database.

Queries of one shape differ only in their ordinary words, and so have the same clauses. The first is parsed and
encoded, and for later ones a kernel puts their own terms in its place.
"""

import re
from collections.abc import Callable

import numpy as np

from eliteness.kernels.jit.packed import Packed
from eliteness.kernels.search.fast_path import NO_TEMPLATE
from eliteness.kernels.search.structs import Batch
from eliteness.kernels.text.shapes import Shapes
from eliteness.kernels.text.strings import Interner
from eliteness.query.encoding import encode
from eliteness.query.tree import QueryTree

MAX_SHAPES, _MAX_SHAPE_BYTES = 1024, 512
# What these mean depends on no word and on no index. A sign must not be inside a word, as it is in "wi-fi".
_OPERATORS = re.compile(rb'(?:[\x80-\xff ()"]|(?<![^ (])[+-](?![ )+-])|\b(?:AND|OR|NOT)\b|(?<=")~[0-9]{1,3}(?![^ )]))*')


class Templates:
    """The templates of one thread, by the id of their shape."""

    def __init__(self, known: Interner) -> None:
        text, span = np.zeros(_MAX_SHAPE_BYTES, np.uint8), np.zeros((1, 2), np.uint32)
        self.shapes = Shapes(known, np.zeros(1, np.int64), text, span, np.zeros(1, np.uint32))
        self.addresses = np.zeros(MAX_SHAPES, np.int64)
        self.current_address = np.zeros(1, np.int64)
        self._batches: dict[int, Packed[Batch]] = {}

    @property
    def current(self) -> Batch | None:
        """The template of the query that the kernel has just analysed, unless that was plain text."""
        return self._batches[self.shapes.id.item()].rows[0] if self.current_address.item() else None

    def add(self, terms: list[str], parse: Callable[[], QueryTree]) -> None:
        """Give that shape its template, or note that it cannot have one. `terms` are those of its ordinary words."""
        shape, shape_id = self.shapes.text[1 : self.shapes.span[0, 1]].tobytes(), self.shapes.id.item()
        self.addresses[shape_id] = NO_TEMPLATE
        if terms and _OPERATORS.fullmatch(shape) and (encoded := encode([parse()], known_terms=terms)).terms == terms:
            # One short query is over too soon to need interrupting.
            self._batches[shape_id] = Packed(Batch, [encoded.batch._replace(is_interruptible=False)])
            self.addresses[shape_id] = self._batches[shape_id].address
