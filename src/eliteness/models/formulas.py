"""Calling a model's formulas, on whole arrays if they accept them, and checking their results."""

from collections.abc import Callable
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from eliteness.errors import ArgumentError
from eliteness.models.model import Corpus, Floats, Model, Terms

# A score is factored into one occurrence's saturation and ratios to it, which must all fit a float32.
_MIN_SATURATION, _MAX_SATURATION = 1e-12, 1e12
# A per-term curve is not factored, so it need only differ from zero once it is weighted.
_MIN_TERM_CURVE = 1e-24
# A formula for plain numbers raises one of these. Older NumPy only warns if the array has one entry.
_NOT_FOR_ARRAYS = TypeError, ValueError, DeprecationWarning


class _OneTerm:
    """A view of one term's statistics as plain numbers, for a formula that cannot take arrays."""

    def __init__(self, statistics: object, index: int) -> None:
        self._statistics, self._index = statistics, index

    def __getattr__(self, name: str) -> object:
        value = getattr(self._statistics, name)
        if isinstance(value, np.ndarray):
            return value.item(self._index)
        return _OneTerm(value, self._index) if isinstance(value, tuple) else value


def _each_term(formula: Callable[[Terms, Corpus], Any], terms: Terms, corpus: Corpus) -> Floats:
    results = [formula(cast(Terms, _OneTerm(terms, index)), corpus) for index in range(len(terms.names))]
    return np.array(results, np.float64).T


def _broadcast(values: Any, count: int) -> Floats:
    """Return a formula's result as an array, since it may be one number for all the entries."""
    values = np.asarray(values, np.float64, order="C")
    return values if values.shape == (count,) else np.full(count, values)


def weights(model: Model, terms: Terms, corpus: Corpus) -> Floats:
    try:
        return _broadcast(model.weight(terms, corpus), len(terms.names))
    except _NOT_FOR_ARRAYS:
        return _each_term(model.weight, terms, corpus)


def term_parameters(model: Model, terms: Terms, corpus: Corpus) -> list[Floats]:
    try:
        return [_broadcast(values, len(terms.names)) for values in model.term_parameters(terms, corpus)]
    except _NOT_FOR_ARRAYS:
        return list(_each_term(model.term_parameters, terms, corpus))


def _elementwise(formula: Callable[..., Any], *arrays: Any) -> Floats:
    arguments = [np.asarray(array, np.float64).view() for array in arrays]
    for argument in arguments:
        argument.setflags(write=False)  # A formula's `tf += 1` must not change the caller's array.
    with np.errstate(all="ignore"):  # The callers report any result that is not finite.
        try:
            return _broadcast(formula(*arguments), len(arguments[0]))
        except _NOT_FOR_ARRAYS:
            return np.array(list(map(formula, *(argument.tolist() for argument in arguments))), np.float64)


def saturations(model: Model, corpus: Corpus, tfs: Any, lengths: Any, *parameters: Floats) -> Floats:
    """Return the model's saturations, none of which is quite zero. Raise `ArgumentError` if one is out of range."""
    values = _elementwise(
        lambda tf, length, *rest: model.saturation(tf, length, corpus, *rest), tfs, lengths, *parameters
    )
    limited, is_legal = limit_saturations(model, values, bool(parameters))
    if not is_legal.all():
        bad, lowest = is_legal.argmin(), _lowest_saturation(model, bool(parameters))
        raise ArgumentError(
            f"the saturation of {model} must be from {lowest:g} to {_MAX_SATURATION:g}, "
            f"but is {values[bad]:g} for tf = {tfs[bad]:g} and length = {lengths[bad]:g}"
        )
    return limited


def _lowest_saturation(model: Model, is_by_term: bool) -> float:
    """A curve by term and length is read as it is. Any other is factored, which needs its values to be positive."""
    return -_MAX_SATURATION if is_by_term and model.uses_length else 0


def limit_saturations(model: Model, values: Floats, is_by_term: bool) -> tuple[Floats, NDArray[np.bool_]]:
    """Return some saturations, moved away from zero, and whether each was within its range."""
    least = _MIN_TERM_CURVE if is_by_term else _MIN_SATURATION
    is_legal = (values >= _lowest_saturation(model, is_by_term)) & (values <= _MAX_SATURATION)
    return np.where(abs(values) < least, least, values), is_legal


def addends(model: Model, corpus: Corpus, lengths: Any) -> Floats:
    values = _elementwise(lambda length: model.addend(length, corpus), lengths)
    if not (is_legal := abs(values) <= _MAX_SATURATION).all():
        bad = is_legal.argmin()
        raise ArgumentError(
            f"the addend of {model} must be finite, but is {values[bad]:g} for length = {lengths[bad]:g}"
        )
    return values
