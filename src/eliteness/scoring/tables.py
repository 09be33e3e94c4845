"""A model's formula, worked out once for every shape of a segment."""

from typing import Any, NamedTuple

import numpy as np

from eliteness._util.arrays import Array
from eliteness.kernels.lists import SHARED
from eliteness.kernels.window import MAX_CAP, spread_caps
from eliteness.models import BM25F, Corpus, Model, formulas
from eliteness.scoring.statistics import TermStatistics
from eliteness.storage.segment import SegmentReader

_NOTHING = np.zeros(0, np.float32)


class Tables(NamedTuple):
    length_codes: Array
    factors: Array
    """By length code: the saturation of one occurrence."""
    document_factors: Array
    """By document, in their place, for a cosine or for BM25F."""
    addends: Array
    """By length code, if the model has any."""
    least_addend: float
    top_addend: float
    ceilings: Array
    """By n: the highest saturation of a single or of the first n shapes."""
    caps: Array
    """By document, through the end of the last window: see `MAX_CAP`."""
    open_windows: Array
    layout: int
    shape_cells: Array
    ratios: Array
    """By shape: its saturation over that of one occurrence at the same length. Or else the terms' own curves."""
    curves: Array
    """Where each of those starts."""


class Weighing(NamedTuple):
    """A batch as one model ranks it. BM25F adds terms and tokens, and has `fields`."""

    terms: TermStatistics
    tokens: Array
    amounts: Array
    weights: Array
    tables: list[Tables]
    fields: list[Any] | None = None


def is_plain(model: Model) -> bool:
    """Whether one curve serves all terms and fields."""
    return not model.has_term_curves and not isinstance(model, BM25F)


def fill_tables(model: Model, corpus: Corpus, leaf: SegmentReader) -> Tables:
    """If terms or fields have curves of their own, these are the tables of a saturation that is always 1."""
    segment, shapes = leaf.segment, leaf.segment.shapes
    lengths = np.maximum(shapes.lengths, 1)  # A document of length 0 matches nothing, but must not raise the bounds.
    factors, repeats, ratios, repeat_codes = np.ones(len(lengths)), np.ones(0), np.ones(0), np.zeros(0, np.int64)
    if is_plain(model):
        repeat_codes = segment.repeat_codes
        factors = formulas.saturations(model, corpus, factors, lengths)
        repeats = formulas.saturations(model, corpus, shapes.repeat_tfs, shapes.repeat_lengths)
        ratios = repeats / factors[repeat_codes]

    addends = formulas.addends(model, corpus, lengths).astype(np.float32)
    tables = Tables(
        shapes.length_codes,
        factors.astype(np.float32),
        _NOTHING,
        addends if addends.any() else _NOTHING,
        float(addends.min()),
        float(addends.max()),
        _ceilings(factors.max(), repeats),
        _caps(leaf, _rounded_up(factors), shapes.length_codes),
        np.ones(segment.windows, np.bool_),
        SHARED,
        np.zeros(len(shapes.repeat_tfs), np.uint32),
        ratios.astype(np.float32),
        np.zeros(0, np.int64),
    )
    if not model.is_cosine:
        return tables
    tables = with_document_factors(tables, leaf, factors[shapes.length_codes] / segment.norms)
    top_by_code = np.zeros(len(lengths), np.float32)
    np.maximum.at(top_by_code, shapes.length_codes, tables.document_factors)
    return tables._replace(ceilings=_ceilings(top_by_code.max(), ratios * top_by_code[repeat_codes]))


def with_document_factors(tables: Tables, leaf: SegmentReader, factors: Array) -> Tables:
    factors = factors.astype(np.float32)
    caps = _caps(leaf, _rounded_up(factors))
    return tables._replace(document_factors=factors, caps=caps, ceilings=_ceilings(factors.max(), _NOTHING))


def _ceilings(top_factor: float, repeats: Array) -> Array:
    return np.maximum.accumulate(np.concatenate([[top_factor], repeats])).astype(np.float32)


def _rounded_up(factors: Array) -> Array:
    return np.asarray(np.ceil(factors / factors.max() * MAX_CAP).astype(np.uint8))


def _caps(leaf: SegmentReader, values: Array, codes: Array | None = None) -> Array:
    """`values` are by document, or by the documents' `codes`."""
    caps = np.zeros(leaf.segment.windows * leaf.segment.window, np.uint8)
    if codes is None:
        caps[: len(values)] = values
    else:
        spread_caps(values, codes, caps)
    caps[leaf.deleted] = 0
    return caps
