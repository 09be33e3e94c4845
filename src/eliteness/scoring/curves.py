"""Tables for models in which each term has a saturation curve of its own. They are filled as queries bring terms."""

import numpy as np

from eliteness._util.arrays import Array, offsets_of, ranges
from eliteness._util.locks import no_fork
from eliteness.errors import ArgumentError
from eliteness.kernels.postings.accumulate import CURVES_BY_LENGTH, CURVES_BY_TF
from eliteness.kernels.topk.structs import CURVE_HEADER, ScoringTables
from eliteness.models import Model, formulas
from eliteness.scoring.statistics import IndexStatistics, TermWeights

MAX_CELLS = 2**28
_CELLS_KEPT = {CURVES_BY_TF: 2**21, CURVES_BY_LENGTH: 2**25}


class _Arena:
    """Curves are only ever added, so a thread can rank with some while another writes more.

    Each term has these cells, and each curve has a value for each bin of its segment:

        for each segment: where its curve starts, as an int32 in the bits of a cell
        for each segment: the header that `CURVE_HEADER` describes, and then the curve
    """

    def __init__(self, size: int) -> None:
        self.cells = np.zeros(size, np.float32)
        self.terms: dict[str, tuple[float, int]] = {}
        """Each term's weight, and where its list starts."""
        self._used = 0

    def reserve(self, size: int) -> int | None:
        with no_fork:
            self._used = end = self._used + size
        return end - size if end <= len(self.cells) else None


class TermCurves:
    def __init__(self, model: Model, statistics: IndexStatistics) -> None:
        self._model, self._corpus, self._arena = model, statistics.corpus, _Arena(0)
        self._kind = CURVES_BY_LENGTH if model.uses_length else CURVES_BY_TF
        self._buckets = statistics.by_length if model.uses_length else statistics.by_tf

    def adapt(self, ordinal: int, tables: ScoringTables) -> ScoringTables:
        return tables._replace(curve_kind=self._kind, impact_bins=self._buckets.bins[ordinal].of_postings.by_impact)

    def weigh(self, terms: TermWeights) -> tuple[Array, Array, Array]:
        """Return the terms' weights, where their curves start, and the array that has those."""
        arena, names = self._arena, terms.postings.names
        if terms.relevant:  # These curves serve no other query.
            arena = self._new_arena(terms, 0)
        elif missing := [index for index, name in enumerate(names) if name not in arena.terms]:
            new = terms.take(np.array(missing))
            if (first := arena.reserve(int((sizes := self._sizes(new)).sum()))) is None:
                arena = self._arena = self._new_arena(terms, _CELLS_KEPT[self._kind])
            else:
                self._add(arena, first, new, sizes)
        weights, starts = zip(*map(arena.terms.__getitem__, names), strict=True)
        return np.array(weights), np.array(starts), arena.cells

    def _sizes(self, terms: TermWeights) -> Array:
        """Return, for each term, the size of its list and then of its curve for each segment."""
        curves = self._buckets.sizes(terms.postings.infos).T + CURVE_HEADER
        return np.column_stack([np.full(len(curves), curves.shape[1]), curves])

    def _new_arena(self, terms: TermWeights, growth: int) -> _Arena:
        size = int((sizes := self._sizes(terms)).sum())
        if size > MAX_CELLS:
            raise ArgumentError(
                f"{self._model} would need tables of {size:,} cells for {len(sizes):,} distinct words, "
                f"and the limit is {MAX_CELLS:,}: ask for fewer words at once"
            )
        arena = _Arena(size + growth)
        arena.reserve(size)
        self._add(arena, 0, terms, sizes)
        return arena

    def _add(self, arena: _Arena, first: int, terms: TermWeights, sizes: Array) -> None:
        lists, *curves = offsets_of(sizes.ravel(), np.int64)[:-1].reshape(sizes.shape).T + first
        parameters = terms.parameters(self._model)
        for ordinal, (headers, infos) in enumerate(zip(curves, terms.postings.infos, strict=True)):
            arena.cells.view(np.int32)[lists + ordinal] = starts = headers + CURVE_HEADER
            self._fill(arena.cells, starts, ordinal, infos, parameters)
        entries = zip(terms.weights(self._model).tolist(), lists.tolist(), strict=True)
        arena.terms.update(zip(terms.postings.names, entries, strict=True))

    def _fill(self, cells: Array, starts: Array, ordinal: int, infos: Array, parameters: list[Array]) -> None:
        bins = self._buckets.bins[ordinal]
        if self._kind == CURVES_BY_LENGTH:  # A term has few of all the impacts, and counting costs less than a formula.
            terms, used, _ = self._buckets.count_segment(ordinal, infos)
            lengths = self._buckets.edges[bins.buckets[used]]
        else:
            sizes = bins.sizes(infos)
            terms, used = np.repeat(np.arange(len(sizes)), sizes), ranges(np.zeros_like(sizes), sizes)
            lengths = np.full(len(used), self._corpus.average_length)
        tfs, term_starts, of_term = bins.tfs[used], starts[terms], (values[terms] for values in parameters)
        values = formulas.saturations(self._model, self._corpus, tfs, lengths, *of_term).astype(np.float32)
        cells[term_starts + used] = values
        np.maximum.at(cells, term_starts - CURVE_HEADER + (tfs > 1), abs(values))
        cells[starts - 1] = np.maximum(cells[starts - 1], cells[starts - 2])
        cells[np.unique(term_starts[values < 0]) - 1] *= -1
