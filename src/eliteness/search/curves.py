"""Tables for models in which each term has a curve of its own. They are filled as queries bring terms."""

from itertools import accumulate, pairwise

import numpy as np

from eliteness.errors import ArgumentError
from eliteness.kernels.compiler import Array
from eliteness.kernels.lists import BY_LENGTH, BY_TF
from eliteness.kernels.rank import CURVE_HEADER
from eliteness.models import Model, formulas
from eliteness.search.statistics import Statistics, TermStatistics
from eliteness.search.tables import Tables
from eliteness.strings import bounds_of

MAX_CELLS = 2**28
_CELLS_KEPT = 2**24
# What Python's objects for one curve take, in cells.
_OVERHEAD = 64


class Curves:
    def __init__(self, model: Model, statistics: Statistics, tables: list[Tables]) -> None:
        self._model, self._corpus, self._by_length = model, statistics.corpus, model.uses_length
        self._bands = statistics.by_length if self._by_length else statistics.by_tf
        self._tables = [
            own._replace(layout=BY_LENGTH if self._by_length else BY_TF, shape_cells=cells.of_shapes)[:-2]
            for own, cells in zip(tables, self._bands.cells, strict=True)
        ]
        # By term: its weight, and then its curve in each segment.
        self._kept: dict[str, tuple[Array, ...]] = {}
        self._kept_cells = 0

    def tables_for(self, terms: TermStatistics) -> tuple[Array, list[Tables]]:
        """The terms' weights, and each segment's tables."""
        if self._kept_cells > _CELLS_KEPT:
            self._kept, self._kept_cells = {}, 0  # Not cleared, since another thread may be reading it.
        kept = {} if terms.relevant else self._kept
        if missing := [place for place, name in enumerate(terms.names) if name not in kept]:
            new = terms.take(np.array(missing))
            kept.update(zip(new.names, self._work_out(new), strict=True))
        weights, *by_segment = zip(*map(kept.__getitem__, terms.names), strict=True)
        return np.array(weights), [
            Tables._make(
                (*own, np.concatenate(curves), np.array([*accumulate(map(len, curves), initial=CURVE_HEADER)]))
            )
            for own, curves in zip(self._tables, by_segment, strict=True)
        ]

    def _work_out(self, terms: TermStatistics) -> list[tuple[Array, ...]]:
        sizes = [cells.sizes(entries) for cells, entries in zip(self._bands.cells, terms.entries, strict=True)]
        total = sum(int(own.sum()) + _OVERHEAD * len(own) for own in sizes)
        if total > MAX_CELLS:
            raise ArgumentError(
                f"{self._model} would need tables of {total:,} cells for {len(terms.names):,} distinct words, "
                f"and the limit is {MAX_CELLS:,}: ask for fewer words at once"
            )
        self._kept_cells += total
        parameters = formulas.term_parameters(self._model, terms, self._corpus)
        curves = [self._fill(home, terms.entries[home], own, parameters) for home, own in enumerate(sizes)]
        return list(zip(formulas.weights(self._model, terms, self._corpus).tolist(), *curves, strict=True))

    def _fill(self, home: int, entries: Array, sizes: Array, parameters: list[Array]) -> list[Array]:
        cells, bounds = self._bands.cells[home], bounds_of(sizes + CURVE_HEADER, np.int64)
        starts = bounds[:-1] + CURVE_HEADER
        if self._by_length:  # A term has few of all the shapes, and counting is cheaper than the formula.
            terms, used, _ = self._bands.tally(home, entries)
            lengths = self._bands.edges[cells.bands[used]]
        else:
            terms = np.repeat(np.arange(len(sizes)), sizes)
            used = np.arange(len(terms)) - bounds_of(sizes, np.int64)[terms]
            lengths = np.full(len(used), self._corpus.average_length)
        of_term = (values[terms] for values in parameters)
        table = np.zeros(bounds[-1], np.float32)
        table[starts[terms] + used] = formulas.saturations(
            self._model, self._corpus, cells.tfs[used], lengths, *of_term
        )
        # Each span ends before the next header, and the odd ones are not wanted.
        ends_of_singles = np.minimum(starts + cells.needed[0], len(table))
        spans = np.column_stack([starts, ends_of_singles]).ravel()
        table[starts - 2] = np.maximum.reduceat(table, spans[spans < len(table)])[::2]
        table[starts - 1] = np.maximum.reduceat(table, bounds[:-1])
        return [table[start:end] for start, end in pairwise(bounds.tolist())]
