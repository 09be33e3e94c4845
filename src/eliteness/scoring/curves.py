"""Tables for models in which each term has a curve of its own. They are filled as queries bring terms."""

import threading

import numpy as np

from eliteness._util.arrays import Array, offsets_of, ranges
from eliteness.errors import ArgumentError
from eliteness.kernels.lists import BY_LENGTH, BY_TF
from eliteness.kernels.rank import CURVE_HEADER
from eliteness.models import Model, formulas
from eliteness.scoring.statistics import Statistics, TermStatistics
from eliteness.scoring.tables import Tables

MAX_CELLS = 2**28
_CELLS_KEPT = {BY_TF: 2**21, BY_LENGTH: 2**25}


class _Arena:
    """Curves are only ever added, so a thread can rank with some while another writes more."""

    def __init__(self, size: int) -> None:
        self.cells = np.zeros(size, np.float32)
        self.places: dict[str, tuple[float, ...]] = {}
        """By term: its weight, and then where its curve for each segment starts."""
        self._used, self._lock = 0, threading.Lock()

    def reserve(self, size: int) -> int | None:
        with self._lock:
            self._used = end = self._used + size
        return end - size if end <= len(self.cells) else None


class Curves:
    def __init__(self, model: Model, statistics: Statistics, tables: list[Tables]) -> None:
        self._model, self._corpus = model, statistics.corpus
        self._layout, self._bands = (
            (BY_LENGTH, statistics.by_length) if model.uses_length else (BY_TF, statistics.by_tf)
        )
        self._tables = [
            own._replace(layout=self._layout, shape_cells=cells.of_shapes)[:-2]
            for own, cells in zip(tables, self._bands.cells, strict=True)
        ]
        self._arena = _Arena(0)

    def tables_for(self, terms: TermStatistics) -> tuple[Array, list[Tables]]:
        """The terms' weights, and each segment's tables."""
        arena = self._arena
        if terms.relevant:  # These curves serve no other query.
            arena = self._new_arena(terms, 0)
        elif missing := [place for place, name in enumerate(terms.names) if name not in arena.places]:
            new = terms.take(np.array(missing))
            if (first := arena.reserve(int(self._sizes(new).sum()))) is None:
                arena = self._arena = self._new_arena(terms, _CELLS_KEPT[self._layout])
            else:
                self._add(arena, first, new)
        columns = np.array([*zip(*map(arena.places.__getitem__, terms.names), strict=True)])
        starts = columns[1:].astype(np.int64)
        return columns[0], [Tables._make((*own, arena.cells, starts[home])) for home, own in enumerate(self._tables)]

    def _sizes(self, terms: TermStatistics) -> Array:
        """By segment and term."""
        return self._bands.sizes(terms.entries) + CURVE_HEADER

    def _new_arena(self, terms: TermStatistics, spare: int) -> _Arena:
        size = int(self._sizes(terms).sum())
        if size > MAX_CELLS:
            raise ArgumentError(
                f"{self._model} would need tables of {size:,} cells for {len(terms.names):,} distinct words, "
                f"and the limit is {MAX_CELLS:,}: ask for fewer words at once"
            )
        arena = _Arena(size + spare)
        arena.reserve(size)
        self._add(arena, 0, terms)
        return arena

    def _add(self, arena: _Arena, first: int, terms: TermStatistics) -> None:
        sizes = self._sizes(terms)
        starts = offsets_of(sizes.ravel(), np.int64)[:-1].reshape(sizes.shape) + first + CURVE_HEADER
        parameters = terms.parameters(self._model)
        for home, entries in enumerate(terms.entries):
            self._fill(arena.cells, starts[home], home, entries, parameters)
        weights = terms.weights(self._model)
        arena.places.update(zip(terms.names, zip(weights.tolist(), *starts.tolist(), strict=True), strict=True))

    def _fill(self, table: Array, starts: Array, home: int, entries: Array, parameters: list[Array]) -> None:
        cells = self._bands.cells[home]
        if self._layout == BY_LENGTH:  # A term has few of all the shapes, and counting is cheaper than the formula.
            terms, used, _ = self._bands.tally(home, entries)
            lengths = self._bands.edges[cells.bands[used]]
        else:
            sizes = cells.sizes(entries)
            terms = np.repeat(np.arange(len(sizes)), sizes)
            used = ranges(np.zeros_like(sizes), sizes)
            lengths = np.full(len(used), self._corpus.average_length)
        tfs, own_starts, of_term = cells.tfs[used], starts[terms], (values[terms] for values in parameters)
        values = formulas.saturations(self._model, self._corpus, tfs, lengths, *of_term).astype(np.float32)
        table[own_starts + used] = values
        np.maximum.at(table, own_starts - CURVE_HEADER + (tfs > 1), values)
        table[starts - 1] = np.maximum(table[starts - 1], table[starts - 2])
