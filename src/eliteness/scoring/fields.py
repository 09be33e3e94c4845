"""The tables of BM25F: see `eliteness.kernels.fields`."""

from typing import Any

import numpy as np

from eliteness._util.arrays import Array
from eliteness.kernels.fields import MOST_AT_ONCE, SCRATCH_ROWS
from eliteness.kernels.lists import BY_TF
from eliteness.kernels.plan import END_OF_QUERY
from eliteness.kernels.postings import MAX_WINDOW
from eliteness.kernels.rank import CURVE_HEADER
from eliteness.models import BM25F
from eliteness.scoring.statistics import Statistics, TermStatistics
from eliteness.scoring.tables import Tables, Weighing, with_document_factors
from eliteness.storage.segment import field_term

# Room for the rounding of a bound's sum, and a least bound, so that a match always has one.
_HEADROOM, _LEAST_BOUND = 1 + 1e-4, 1e-12
_BY_CODE = (np.arange(0x7F00, dtype=np.uint32) << 16).view(np.float32)


class Fielded:
    def __init__(self, model: BM25F, statistics: Statistics, tables: list[Tables]) -> None:
        model.check_fields(statistics.reader.field_names)
        self._model, self._statistics = model, statistics
        self._fields, lengths = statistics.field_lengths
        averages = statistics.field_averages[self._fields]
        names = [statistics.reader.field_names[field] for field in self._fields]
        self._factors, self._tables = [], []
        for home, own_lengths in enumerate(lengths):
            worth = model.occurrence_weights(names, own_lengths, averages).astype(np.float32)
            longest = own_lengths.argmax(axis=1)[:, None]
            factors = np.hstack([np.take_along_axis(worth, longest, 1), worth * (longest != np.arange(len(names)))])
            self._factors.append(factors)
            self._tables.append(self._bounds(home, factors, tables[home]))
        # A field that is always a document's longest has no terms.
        self._columns = np.flatnonzero(statistics.minor_fields) + 1

    def _bounds(self, home: int, factors: Array, tables: Tables) -> Tables:
        """A curve for words, as if they were all in the longest field, and one for what each other field may add.

        As always, these are multiples of what one occurrence scores in the document. A repeat's bound holds for all
        documents of its length. A single's is its document's own, rounded up to the high half of a float32.
        """
        leaf = self._statistics.leaves[home]
        shapes = leaf.segment.shapes
        saturated = self._model.saturate(factors.T.astype(np.float64))
        singles = saturated * _HEADROOM
        singles[1:] -= saturated[0]
        singles = np.maximum(singles, _LEAST_BOUND)
        most, least = np.zeros((len(singles), len(shapes.lengths)), np.float32), np.full(len(shapes.lengths), np.inf)
        for column, own in zip(most, factors.T, strict=True):
            np.maximum.at(column, shapes.length_codes, own)
        np.minimum.at(least, shapes.length_codes, singles[0])
        rows = leaf.segment.repeat_codes
        repeats = self._model.saturate(shapes.repeat_tfs * most[:, rows].astype(np.float64)) * _HEADROOM + _LEAST_BOUND
        ratios = repeats / least[rows]
        # The less an occurrence scores, the more its repeats add, up to tf times as much.
        ceiling = (self._model.k1 + 1) * _HEADROOM
        ratios[0] = _HEADROOM * shapes.repeat_tfs / (1 + (shapes.repeat_tfs - 1) * least[rows] / ceiling)

        tops = singles.max(axis=1)
        headers = np.append(1, tops[1:]), np.maximum(tops, repeats.max(axis=1, initial=0)) / tops[0]
        curves = np.column_stack([*headers, np.tile(_BY_CODE, (len(tops), 1)), ratios]).astype(np.float32)
        codes = ((singles[1:] / singles[0]).astype(np.float32, order="C").view(np.uint32) >> 16) + 1
        return with_document_factors(tables, leaf, singles[0])._replace(
            length_codes=codes.astype(np.uint16).ravel(),
            layout=BY_TF,
            shape_cells=np.arange(len(rows), dtype=np.uint32) + len(_BY_CODE),
            ratios=curves.ravel(),
            curves=np.arange(len(curves)) * curves.shape[1] + CURVE_HEADER,
        )

    def _with_fields(self, terms: TermStatistics) -> TermStatistics:
        """A row of the terms for each column of the factors."""
        names = [field_term(field, name) for field in self._fields.tolist() for name in terms.names]
        wanted = (self._columns[:, None] - 1) * len(terms.names) + np.arange(len(terms.names))
        return terms.extended(names, wanted.ravel())

    def weigh(self, terms: TermStatistics, tokens: Array, amounts: Array) -> Weighing:
        words, columns = len(terms.names), len(self._fields) + 1
        weights = np.tile(terms.weights(self._model), columns)
        spread = np.where(
            tokens[:, None] == END_OF_QUERY, END_OF_QUERY, tokens[:, None] + words * np.append(0, self._columns)
        )
        is_kept = spread != END_OF_QUERY
        is_kept[:, 0] = True
        if len(amounts):
            amounts = np.broadcast_to(amounts[:, None], spread.shape)[is_kept]
        tables = [own._replace(curves=np.repeat(own.curves, words)) for own in self._tables]
        scratch = np.empty((SCRATCH_ROWS, MOST_AT_ONCE)), np.empty(MAX_WINDOW, np.uint16)
        fields: list[Any] = [
            (factors, leaf.segment.shapes.repeat_tfs, self._model.k1, words, *scratch)
            for factors, leaf in zip(self._factors, self._statistics.leaves, strict=True)
        ]
        return Weighing(self._with_fields(terms), spread[is_kept], amounts, weights, tables, fields)

    def worth_in(self, terms: TermStatistics, number: int) -> Array:
        """Each term's weighted and normalised tf in a document."""
        home, own = self._statistics.reader.home_of(number)
        counts = self._with_fields(terms).tfs_in(number).reshape(-1, len(terms.names))
        counts[0] -= counts[1:].sum(axis=0)
        return np.asarray(self._factors[home][own] @ counts)
