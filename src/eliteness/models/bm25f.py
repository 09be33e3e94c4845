"""BM25F (Robertson, Zaragoza and Taylor, 2004): counts are weighed by field, added, and saturated once."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from eliteness._util.arguments import number_within, show
from eliteness.documents import field_name
from eliteness.errors import ArgumentError
from eliteness.models.bm25 import BM25
from eliteness.models.model import FieldWeighting, Floats

_MOST_WEIGHT = 1e6
_ByField = tuple[tuple[str, float], ...]


@dataclass(frozen=True, init=False, repr=False)
class BM25F(BM25):
    """A field that is not named has a weight of 1 and the common `b`. In a spec: `bm25f:title=3,title.b=0.5`."""

    weights: _ByField = ()
    field_b: _ByField = ()

    name = "bm25f"

    def __init__(
        self,
        weights: Mapping[str, float] | None = None,
        *,
        k1: float = BM25.k1,
        b: float = BM25.b,
        field_b: Mapping[str, float] | None = None,
    ) -> None:
        super().__init__(k1, b)
        object.__setattr__(self, "weights", _by_field("weight", weights, _MOST_WEIGHT))
        object.__setattr__(self, "field_b", _by_field("b", field_b, 1))

    @property
    def field_weighting(self) -> FieldWeighting:
        return self

    def check_fields(self, fields: list[str]) -> None:
        for field, _ in (*self.weights, *self.field_b):
            if field not in fields:
                raise ArgumentError(
                    f"bm25f has no parameter or searched field {show(field)}; it has k1, b, {', '.join(fields)}"
                )

    def occurrence_weights(self, fields: list[str], lengths: Floats, averages: Floats) -> Floats:
        weights = np.array([dict(self.weights).get(field, 1.0) for field in fields])
        b = np.array([dict(self.field_b).get(field, self.b) for field in fields])
        norms = 1 - b + b * np.maximum(lengths, 1) / np.where(averages, averages, 1)
        return np.asarray(weights / norms * (lengths > 0))

    def saturate(self, tf: Floats) -> Floats:
        """A field's weight may be 0, and so may k1."""
        return np.where(tf > 0, super().saturate(np.where(tf > 0, tf, 1)), 0)

    @property
    def parameters(self) -> dict[str, Any]:
        weights = {field + ".weight" * (field in ("k1", "b") or "." in field): value for field, value in self.weights}
        return {"k1": self.k1, "b": self.b} | weights | {f"{field}.b": value for field, value in self.field_b}

    def replace(self, **changes: Any) -> Self:
        given = self.parameters | {field_name(name): value for name, value in changes.items()}
        k1, b = given.pop("k1"), given.pop("b")
        field_b = {name.removesuffix(".b"): given.pop(name) for name in list(given) if name.endswith(".b")}
        return type(self)({name.removesuffix(".weight"): given[name] for name in given}, k1=k1, b=b, field_b=field_b)

    def __repr__(self) -> str:
        return f"BM25F({dict(self.weights)}, k1={self.k1}, b={self.b}, field_b={dict(self.field_b)})"


def _by_field(what: str, given: object, most: float) -> _ByField:
    if not isinstance(given, Mapping | None) or not all(isinstance(field, str) for field in given or ()):
        raise ArgumentError(f"each {what} must be given by field, as in {{'title': 0.5}}, not {show(given)}")
    values = {
        field_name(key): number_within(f"the {what} of {key}", value, 0, most) for key, value in (given or {}).items()
    }
    return tuple(sorted(values.items()))
