"""A model's formulas, worked out once for every length and impact of a segment."""

from contextlib import suppress

import numpy as np

from eliteness._util.arrays import Array
from eliteness.errors import ArgumentError
from eliteness.kernels.postings.accumulate import MAX_NORM_BOUND, SHARED_CURVE
from eliteness.kernels.topk.structs import FieldTables, ScoringTables, spread_norm_bounds
from eliteness.models import Corpus, Model, formulas
from eliteness.storage.segment import SegmentReader

NO_FLOATS = np.zeros(0, np.float32)
_NO_BINS, _NO_BOUNDS = np.zeros(0, np.uint32), np.zeros(0, np.uint8)
_NO_FIELDS = FieldTables(NO_FLOATS.reshape(0, 0), _NO_BINS, 0.0, 0)


def fill_tables(model: Model, corpus: Corpus, leaf: SegmentReader, shared: Model | None) -> ScoringTables:
    """Return a segment's tables, with the saturation of `shared`. It is 1 if terms or fields have their own curves."""
    segment, impacts = leaf.segment, leaf.segment.impacts
    lengths = np.maximum(impacts.lengths, 1)  # A document of length 0 matches nothing, but must not raise the bounds.
    norms, saturations, ratios, codes = np.ones(len(lengths)), np.ones(0), np.ones(0), np.zeros(0, np.int64)
    if shared:
        codes = segment.impact_length_codes
        norms = formulas.saturations(shared, corpus, norms, lengths)
        saturations = formulas.saturations(shared, corpus, impacts.tfs, impacts.tf_lengths)
        ratios = saturations / norms[codes]

    addends = formulas.addends(model, corpus, lengths).astype(np.float32)
    if model.has_addend and not impacts.lengths[0]:
        with suppress(ArgumentError):  # An empty document can be listed, but a formula need not hold for it.
            addends[:1] = formulas.addends(model, corpus, [0])
    tables = ScoringTables(
        length_codes=impacts.length_codes,
        length_norms=norms.astype(np.float32),
        doc_norms=NO_FLOATS,
        addends=addends if addends.any() else NO_FLOATS,
        min_addend=float(addends.min()),
        max_addend=float(addends.max()),
        max_scores=_max_scores(norms.max(), saturations),
        norm_bounds=_norm_bounds(leaf, norms, impacts.length_codes),
        impact_norm_bounds=_rounded_up(norms)[codes],
        nonempty_windows=np.ones(segment.window_count, np.bool_),
        curve_kind=SHARED_CURVE,
        curves=ratios.astype(np.float32),
        impact_bins=_NO_BINS,
        fields=_NO_FIELDS,
    )
    if not model.is_cosine:
        return tables
    tables = with_doc_norms(tables, leaf, norms[impacts.length_codes] / segment.norms)
    max_norms = np.zeros(len(lengths), np.float32)
    np.maximum.at(max_norms, impacts.length_codes, tables.doc_norms)
    return tables._replace(max_scores=_max_scores(max_norms.max(), ratios * max_norms[codes]))


def with_doc_norms(tables: ScoringTables, leaf: SegmentReader, norms: Array) -> ScoringTables:
    norms = norms.astype(np.float32)
    bounds, max_scores = _norm_bounds(leaf, norms), _max_scores(norms.max(), NO_FLOATS)
    return tables._replace(doc_norms=norms, norm_bounds=bounds, impact_norm_bounds=_NO_BOUNDS, max_scores=max_scores)


def _max_scores(max_norm: float, saturations: Array) -> Array:
    return np.maximum.accumulate(np.concatenate([[max_norm], saturations])).astype(np.float32)


def _rounded_up(norms: Array) -> Array:
    return np.asarray(np.ceil(norms / norms.max() * MAX_NORM_BOUND), np.uint8)


def _norm_bounds(leaf: SegmentReader, norms: Array, length_codes: Array | None = None) -> Array:
    """Round up some norms, which are by doc id or, with `length_codes`, by code."""
    rounded = _rounded_up(norms)
    bounds = np.zeros(leaf.segment.padded_size, np.uint8)
    if length_codes is None:
        bounds[: len(rounded)] = rounded
    else:
        spread_norm_bounds(rounded, length_codes, bounds)
    bounds[leaf.deleted] = 0
    return bounds
