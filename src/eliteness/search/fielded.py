"""The tables of BM25F: see `eliteness.kernels.fields`."""

from typing import Any

import numpy as np

from eliteness.arguments import show
from eliteness.errors import ArgumentError
from eliteness.kernels.compiler import Array
from eliteness.kernels.fields import SCRATCH_ROWS
from eliteness.kernels.lists import BY_LENGTH
from eliteness.kernels.plan import END_OF_QUERY
from eliteness.kernels.pool import STEP
from eliteness.kernels.rank import CURVE_HEADER
from eliteness.models import BM25F, formulas
from eliteness.search.statistics import Statistics, TermStatistics
from eliteness.search.tables import Tables, Weighing
from eliteness.storage.segment import field_term

# Room for the rounding of a bound's sum, and a least bound, so that a match always has one.
_HEADROOM, _LEAST_BOUND = 1 + 1e-4, 1e-12


def check_fields(model: BM25F, known: list[str]) -> None:
    for field, _ in (*model.weights, *model.field_b):
        if field not in known:
            raise ArgumentError(
                f"bm25f has no parameter or searched field {show(field)}; it has k1, b, {', '.join(known)}"
            )


class Fielded:
    def __init__(self, model: BM25F, statistics: Statistics, tables: list[Tables]) -> None:
        check_fields(model, statistics.catalog.field_names)
        self._model, self._statistics = model, statistics
        self._fields, lengths, averages = statistics.field_lengths
        names = [statistics.catalog.field_names[field] for field in self._fields]
        self._factors, self._tables = [], []
        for home, own_lengths in enumerate(lengths):
            worth = model.worth(names, own_lengths, averages).astype(np.float32)
            longest = own_lengths.argmax(axis=1)[:, None]
            factors = np.hstack([np.take_along_axis(worth, longest, 1), worth * (longest != np.arange(len(names)))])
            self._factors.append(factors)
            self._tables.append(self._bounds(home, factors, tables[home]))
        # A field that is always a document's longest has no terms.
        self._columns = np.flatnonzero(statistics.minor_fields) + 1

    def _bounds(self, home: int, factors: Array, tables: Tables) -> Tables:
        """A curve for words, as if they were all in the longest field, and one for what each other field may add."""
        bands, shapes = self._statistics.by_length, self._statistics.parts[home].segment.shapes
        cells, most = bands.cells[home], np.zeros((factors.shape[1], len(bands.edges)), np.float32)
        for column, own in zip(most, factors.T, strict=True):
            np.maximum.at(column, cells.bands[shapes.length_codes], own)
        curves = self._model.saturate(cells.tfs * most[:, cells.bands]) * _HEADROOM
        curves[1:] -= curves[0] / _HEADROOM
        curves = np.maximum(curves, _LEAST_BOUND)
        headers = curves[:, : len(shapes.lengths)].max(axis=1), curves.max(axis=1)
        ratios = np.column_stack([*headers, curves]).astype(np.float32)
        starts = np.arange(len(ratios)) * ratios.shape[1] + CURVE_HEADER
        return tables._replace(layout=BY_LENGTH, shape_cells=cells.of_shapes, ratios=ratios.ravel(), curves=starts)

    def _with_fields(self, terms: TermStatistics) -> TermStatistics:
        """A row of the terms for each column of the factors."""
        names = [field_term(field, name) for field in self._fields.tolist() for name in terms.names]
        wanted = (self._columns[:, None] - 1) * len(terms.names) + np.arange(len(terms.names))
        return terms.extended(names, wanted.ravel())

    def weigh(self, terms: TermStatistics, tokens: Array, amounts: Array) -> Weighing:
        words, columns = len(terms.names), len(self._fields) + 1
        weights = np.tile(formulas.weights(self._model, terms, self._statistics.corpus), columns)
        spread = np.where(
            tokens[:, None] == END_OF_QUERY, END_OF_QUERY, tokens[:, None] + words * np.append(0, self._columns)
        )
        is_kept = spread != END_OF_QUERY
        is_kept[:, 0] = True
        if len(amounts):
            amounts = np.broadcast_to(amounts[:, None], spread.shape)[is_kept]
        tables = [own._replace(curves=np.repeat(own.curves, words)) for own in self._tables]
        scratch = np.empty((SCRATCH_ROWS, STEP))
        fields: list[Any] = [
            (factors, part.segment.shapes.repeat_tfs, self._model.k1, words, scratch)
            for factors, part in zip(self._factors, self._statistics.parts, strict=True)
        ]
        return Weighing(self._with_fields(terms), spread[is_kept], amounts, weights, tables, fields)

    def worth_in(self, terms: TermStatistics, number: int) -> Array:
        """Each term's weighted and normalised tf in a document."""
        home, own = self._statistics.catalog.home_of(number)
        counts = self._with_fields(terms).tfs_in(number).reshape(-1, len(terms.names))
        counts[0] -= counts[1:].sum(axis=0)
        return np.asarray(self._factors[home][own] @ counts)
