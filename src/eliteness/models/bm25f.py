"""BM25F (Robertson, Zaragoza and Taylor, 2004), which weights a term's counts by field."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from eliteness._util.arguments import number_within, show
from eliteness.documents import field_name
from eliteness.errors import ArgumentError
from eliteness.models.bm25 import BM25
from eliteness.models.model import FieldWeighting, Floats

_MAX_WEIGHT = 1e6
_ByField = tuple[tuple[str, float], ...]


@dataclass(frozen=True, init=False, repr=False)
class BM25F(BM25):
    """BM25 over several fields: a term's counts are weighted by field, added up, and saturated once.

    The weight is that of `BM25`, where df counts documents. A field's average length is over all documents, including
    those without the field::

        tf         = sum over fields of  weight_f tf_f / (1 - b_f + b_f dl_f / avgdl_f)
        saturation = tf (k1 + 1) / (tf + k1)

    Its spec names the fields, as in `bm25f:title=3,title.b=0.5`. A grid for `tune` uses the same names.

    Args:
        weights: The weights of searched fields, each from 0 to 1e6. Any other field weighs 1.
        k1: How slowly the repeats of a word stop adding to the score: 0 or more.
        b: How far a field's length counts against it, from 0 (not at all) to 1 (in proportion).
        field_b: Values of b for single fields, in place of the common one.

    Example:
        >>> index = Index()
        >>> index.add([{"title": "Tunnels", "text": "Wing flutter"}, {"title": "Flutter", "text": "Tunnel tests"}])
        2
        >>> index.search("flutter", model=BM25F({"title": 3})).ids
        ['1', '0']
        >>> print(BM25F({"title": 3}, field_b={"title": 0.5}))
        bm25f:k1=1.5,b=0.75,title=3,title.b=0.5
    """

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
        object.__setattr__(self, "weights", _by_field("weight", weights, _MAX_WEIGHT))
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
        """Return what one occurrence counts as, by document and field.

        Args:
            fields: The names of the searched fields.
            lengths: Their lengths, by document and field.
            averages: Their average lengths.
        """
        weights = np.array([dict(self.weights).get(field, 1.0) for field in fields])
        b = np.array([dict(self.field_b).get(field, self.b) for field in fields])
        norms = 1 - b + b * np.maximum(lengths, 1) / np.where(averages, averages, 1)
        return np.asarray(weights / norms * (lengths > 0))

    def saturate(self, tf: Floats) -> Floats:
        # Both a field's weight and k1 may be 0, which would give 0 / 0.
        return np.where(tf > 0, super().saturate(np.where(tf > 0, tf, 1)), 0)

    @property
    def parameters(self) -> dict[str, Any]:
        # A weight is named by its field alone, unless that could be read as another parameter.
        weights = {
            f"{field}.weight" if field in ("k1", "b") or "." in field else field: value for field, value in self.weights
        }
        return {"k1": self.k1, "b": self.b} | weights | {f"{field}.b": value for field, value in self.field_b}

    def replace(self, **changes: Any) -> Self:
        values = self.parameters | {field_name(name): value for name, value in changes.items()}
        k1, b = values.pop("k1"), values.pop("b")
        field_b = {name.removesuffix(".b"): values.pop(name) for name in list(values) if name.endswith(".b")}
        weights = {name.removesuffix(".weight"): value for name, value in values.items()}
        return type(self)(weights, k1=k1, b=b, field_b=field_b)

    def __repr__(self) -> str:
        return f"BM25F({dict(self.weights)}, k1={self.k1}, b={self.b}, field_b={dict(self.field_b)})"


def _by_field(what: str, values: object, maximum: float) -> _ByField:
    """Check a mapping of fields to numbers, and return it as sorted pairs, which can be hashed."""
    if not isinstance(values, Mapping | None) or not all(isinstance(field, str) for field in values or ()):
        raise ArgumentError(f"each {what} must be given by field, as in {{'title': 0.5}}, not {show(values)}")
    checked = {
        field_name(key): number_within(f"the {what} of {key}", value, 0, maximum)
        for key, value in (values or {}).items()
    }
    return tuple(sorted(checked.items()))
