"""Tables for models in which each term has a saturation curve of its own. They are filled as queries bring terms."""

from typing import Any

import numpy as np

from eliteness._util.arrays import Array
from eliteness.errors import ArgumentError
from eliteness.kernels.jit.packed import Packed
from eliteness.kernels.postings.accumulate import CURVES_BY_LENGTH, CURVES_BY_TF
from eliteness.kernels.postings.dictionary import TERM_INFO_COLUMNS
from eliteness.kernels.search.curves import (
    ARENA_HEADER,
    CurveSegment,
    CurveTerms,
    count_cells,
    lay_out_curves,
    reserve,
    store_curves,
)
from eliteness.kernels.topk.structs import ScoringTables
from eliteness.models import Model, Terms, formulas
from eliteness.scoring.postings import NO_INFOS
from eliteness.scoring.statistics import IndexStatistics, TermWeights
from eliteness.scoring.weigher import CurveBins, Weigher, allocate_curve_buffers, allocate_used_bins

MAX_CELLS = 2**28
_CELLS_KEPT = {CURVES_BY_TF: 2**21, CURVES_BY_LENGTH: 2**25}


class _Arena:
    """The cells that `eliteness.kernels.search.curves` describes."""

    def __init__(self, size: int) -> None:
        self.cells = np.zeros(ARENA_HEADER + size, np.float32)
        self.terms: dict[str, tuple[float, int]] = {}
        """The weight of each term that Python has added, and where its cells start."""


class TermCurves:
    def __init__(self, model: Model, statistics: IndexStatistics) -> None:
        self._model, self._corpus = model, statistics.corpus
        self._kind = CURVES_BY_LENGTH if model.uses_length else CURVES_BY_TF
        self._arena = _Arena(_CELLS_KEPT[self._kind])
        buckets, rows = statistics.by_length if model.uses_length else statistics.by_tf, []
        lengths = buckets.edges.astype(np.float64) if model.uses_length else np.array([self._corpus.average_length])
        first_id = 0
        for leaf, bins in zip(statistics.reader.leaves, buckets.bins, strict=True):
            has_empty = not lengths[bins.buckets[0]]
            rows.append(CurveSegment(leaf.lists(NO_INFOS), bins.of_postings, bins.needed, first_id, has_empty))
            first_id += len(bins.tfs)
        self._segments = Packed(CurveSegment, rows)
        self._bins = CurveBins(
            self._segments,
            np.concatenate([np.zeros(0), *(bins.tfs for bins in buckets.bins)]),
            np.concatenate([np.zeros(0), *(lengths[bins.buckets] for bins in buckets.bins)]),
        )
        self.weigher = Weigher(self._formula, statistics, self._bins)

    @property
    def cells(self) -> Array:
        return self._arena.cells

    def _formula(self, term: Terms, tf: Any, length: Any) -> tuple[Any, ...]:
        model, corpus = self._model, self._corpus
        parameters = model.term_parameters(term, corpus)
        values = model.saturation(tf, length, corpus, *parameters)
        return model.weight(term, corpus), *formulas.limit_saturations(model, values, len(parameters) > 0)

    def adapt(self, ordinal: int, tables: ScoringTables) -> ScoringTables:
        return tables._replace(curve_kind=self._kind, impact_bins=self._segments.rows[ordinal].of_postings.by_impact)

    def weigh(self, terms: TermWeights) -> tuple[Array, Array, Array]:
        """Return the terms' weights, where their curves start, and the array that has those."""
        arena, names = self._arena, terms.postings.names
        missing = [index for index, name in enumerate(names) if name not in arena.terms]
        if terms.relevant:  # These curves serve no other query.
            arena = self._new_arena(terms, 0)
        elif missing and not self._add(arena, terms.take(np.array(missing))):
            arena = self._arena = self._new_arena(terms, _CELLS_KEPT[self._kind])
        weights, starts = zip(*map(arena.terms.__getitem__, names), strict=True)
        return np.array(weights), np.array(starts), arena.cells

    def _curve_terms(self, terms: TermWeights) -> CurveTerms:
        infos, doc_freqs = terms.postings.infos, terms.postings.doc_freqs
        rows = infos.reshape(-1, TERM_INFO_COLUMNS)
        return CurveTerms(self._segments.address, len(infos), rows, doc_freqs, np.arange(len(doc_freqs)))

    def _new_arena(self, terms: TermWeights, growth: int) -> _Arena:
        if (size := count_cells(self._curve_terms(terms))) > MAX_CELLS:
            raise ArgumentError(
                f"{self._model} would need tables of {size:,} cells for {len(terms.postings.names):,} distinct words, "
                f"and the limit is {MAX_CELLS:,}: ask for fewer words at once"
            )
        self._add(arena := _Arena(size + growth), terms)
        return arena

    def _add(self, arena: _Arena, terms: TermWeights) -> bool:
        """Add the terms' curves if there is room."""
        size = count_cells(chosen := self._curve_terms(terms))
        if (first := reserve(arena.cells, size)) < 0:
            return False
        if self._kind == CURVES_BY_LENGTH:  # A term uses fewer than two bins for each of its postings.
            size = min(size, 2 * int(chosen.doc_freqs.sum()) + 1)
        used, starts = allocate_used_bins(size), np.empty_like(chosen.chosen)
        buffers = allocate_curve_buffers(max(int(segment.needed[-1]) for segment in self._segments.rows))
        count = lay_out_curves(chosen, arena.cells, first, buffers, starts, used)
        of_term = (values[used.terms[:count]] for values in terms.parameters(self._model))
        tfs, lengths = self._bins.tfs[used.ids[:count]], self._bins.lengths[used.ids[:count]]
        values = formulas.saturations(self._model, self._corpus, tfs, lengths, *of_term)
        store_curves(used, values, buffers, arena.cells)
        entries = zip(terms.weights(self._model).tolist(), starts.tolist(), strict=True)
        arena.terms.update(zip(terms.postings.names, entries, strict=True))
        return True
