"""Calling a model's formulas: on arrays where they take them, and with their results checked."""

from collections.abc import Callable
from typing import Any, cast

import numpy as np

from eliteness.errors import ArgumentError
from eliteness.models.model import Corpus, Floats, Model, Terms

# A score is factored into one occurrence's saturation and ratios to it, which must all fit a float32.
LEAST_SATURATION, MOST_SATURATION = 1e-12, 1e12
# A term's own curve is not factored, and need only stay above zero when it is weighted.
_LEAST_OF_OWN_CURVE = 1e-24


class _OneTerm:
    """One entry of some arrays of statistics, for a formula in plain Python."""

    def __init__(self, statistics: object, place: int) -> None:
        self._statistics, self._place = statistics, place

    def __getattr__(self, name: str) -> object:
        value = getattr(self._statistics, name)
        if isinstance(value, np.ndarray):
            return value.item(self._place)
        return _OneTerm(value, self._place) if isinstance(value, tuple) else value


def _each_term(formula: Callable[[Terms, Corpus], Any], terms: Terms, corpus: Corpus) -> Floats:
    results = [formula(cast(Terms, _OneTerm(terms, place)), corpus) for place in range(len(terms.names))]
    return np.array(results, np.float64).T


def _filled(values: Any, count: int) -> Floats:
    """A formula may give one number for all."""
    values = np.asarray(values, np.float64, order="C")
    return values if values.shape == (count,) else np.full(count, values)


def weights(model: Model, terms: Terms, corpus: Corpus) -> Floats:
    try:
        return _filled(model.weight(terms, corpus), len(terms.names))
    except (TypeError, ValueError):
        return _each_term(model.weight, terms, corpus)


def term_parameters(model: Model, terms: Terms, corpus: Corpus) -> list[Floats]:
    try:
        return [_filled(values, len(terms.names)) for values in model.term_parameters(terms, corpus)]
    except (TypeError, ValueError):
        return list(_each_term(model.term_parameters, terms, corpus))


def _elementwise(formula: Callable[..., Any], *arrays: Any) -> Floats:
    arguments = [np.asarray(array, np.float64).view() for array in arrays]
    for argument in arguments:
        argument.setflags(write=False)  # So that `tf += 1` changes nothing of ours.
    with np.errstate(all="ignore"):  # What comes of a division by zero is reported by the callers.
        try:
            return _filled(formula(*arguments), len(arguments[0]))
        except (TypeError, ValueError):
            return np.array(list(map(formula, *(argument.tolist() for argument in arguments))), np.float64)


def saturations(model: Model, corpus: Corpus, tfs: Any, lengths: Any, *of_term: Floats) -> Floats:
    values = _elementwise(lambda tf, length, *rest: model.saturation(tf, length, corpus, *rest), tfs, lengths, *of_term)
    if not (is_legal := (values >= 0) & (values <= MOST_SATURATION)).all():
        at = is_legal.argmin()
        raise ArgumentError(
            f"the saturation of {model} must be from 0 to {MOST_SATURATION:g}, "
            f"but is {values[at]:g} for tf = {tfs[at]:g} and length = {lengths[at]:g}"
        )
    return np.maximum(values, _LEAST_OF_OWN_CURVE if of_term else LEAST_SATURATION)


def addends(model: Model, corpus: Corpus, lengths: Any) -> Floats:
    values = _elementwise(lambda length: model.addend(length, corpus), lengths)
    if not (is_legal := abs(values) <= MOST_SATURATION).all():
        at = is_legal.argmin()
        raise ArgumentError(f"the addend of {model} must be finite, but is {values[at]:g} for length = {lengths[at]:g}")
    return values
