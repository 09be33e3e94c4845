"""A model's formula, worked out once for every shape of a segment."""

from typing import NamedTuple

import numpy as np

from eliteness.kernels.compiler import Array
from eliteness.kernels.window import MAX_CAP
from eliteness.models import Corpus, Model
from eliteness.storage.segment import LiveSegment

# How much sooner a term's repeats are added than its singles: they are fewer, and score higher.
_REPEATS_PRIORITY = 8.0


class Tables(NamedTuple):
    factors: Array
    """By length code: the saturation of one occurrence."""
    ratios: Array
    """By shape: its saturation over that of one occurrence at the same length."""
    ceilings: Array
    """By n: the highest saturation of a single or of the first n shapes."""
    caps: Array
    """By document, through the end of the last window: see `MAX_CAP`."""


def fill_tables(model: Model, corpus: Corpus, part: LiveSegment) -> Tables:
    segment, shapes = part.segment, part.segment.shapes

    def saturation(tfs: Array, lengths: Array) -> Array:
        # A document of length 0 matches nothing, but must not raise the bounds.
        return model.saturation(tfs.astype(np.float64), np.maximum(lengths, 1).astype(np.float64), corpus)

    factors = saturation(np.ones(len(shapes.lengths)), shapes.lengths)
    repeats = saturation(shapes.repeat_tfs, shapes.repeat_lengths)
    ratios = repeats / saturation(np.ones(len(repeats)), shapes.repeat_lengths)
    ceilings = np.maximum.accumulate(np.concatenate([[factors.max()], repeats]))
    caps = np.zeros(segment.windows * segment.window, np.uint8)
    cap_by_code = np.ceil(factors / factors.max() * MAX_CAP).astype(np.uint8)
    cap_by_code.take(shapes.length_codes, out=caps[: segment.size], mode="clip")
    caps[part.deleted] = 0
    return Tables(factors.astype(np.float32), ratios.astype(np.float32), ceilings.astype(np.float32), caps)


def repeats_priority(model: Model, corpus: Corpus) -> float:
    """Where a repeat scores like a single, a term's two lists stay together, so that such documents tie exactly."""
    once, twice = model.saturation(np.array([1.0, 2.0]), np.ones(2), corpus)
    return 1.0 if once == twice else _REPEATS_PRIORITY
