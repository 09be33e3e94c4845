"""What the engine asks of a model, and what it tells one."""

import inspect
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, NamedTuple, Protocol, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from eliteness._util.arguments import number_within, show
from eliteness.errors import ArgumentError
from eliteness.mixture.em import TwoClasses
from eliteness.models.top import Refinement, Top

Floats: TypeAlias = NDArray[np.float64]
Grid: TypeAlias = Mapping[str, Sequence[float]]


class Corpus(NamedTuple):
    """Statistics of the live documents of the whole index."""

    documents: int
    average_length: float

    @property
    def total_length(self) -> float:
        return self.documents * self.average_length


class Terms(Protocol):
    """Statistics of the query's terms, as arrays. Each is worked out when it is first read."""

    names: list[str]
    relevant: int
    """How many documents are known to be relevant."""

    @property
    def df(self) -> Floats:
        """How many documents hold the term."""

    @property
    def cf(self) -> Floats:
        """How often it occurs in all."""

    @property
    def is_light(self) -> NDArray[np.bool_]:
        """Whether it is a function word, such as "what", that is not on the stop list."""

    @property
    def fit(self) -> TwoClasses:
        """The classic 2-Poisson fit."""

    @property
    def relevant_df(self) -> Floats:
        """How many of the relevant documents hold it."""

    @property
    def relevant_postings(self) -> tuple[NDArray[np.int64], Floats]:
        """For each such term and document, the term's place and its tf."""


class FieldWeighting(Protocol):
    """What the engine asks of a model that weights each field's counts and saturates their sum, as BM25F does."""

    @property
    def k1(self) -> float:
        """How slowly the weighted count saturates."""

    def occurrence_weights(self, fields: list[str], lengths: Floats, averages: Floats) -> Floats:
        """Return what one occurrence counts as, by document and field."""

    def saturate(self, tf: Floats) -> Floats:
        """Return the saturation of weighted counts."""


class Model(ABC):
    """A score of the form: sum over the query's words of `weight(term) * saturation(tf, length)`.

    The formulas are given arrays or, if they raise TypeError or ValueError on those, one number at a time. They must
    depend only on their arguments and the model's attributes, since the engine keeps their results.
    """

    name: ClassVar[str] = ""
    grid: ClassVar[Grid] = {}
    """The values that `tune` tries, unless it is given others."""
    takes_relevant: ClassVar[bool] = False
    """Whether the weight uses known relevant documents."""
    can_learn: ClassVar[bool] = False
    """Whether the model has a `learned` parameter, which `learn_two_poisson` fills."""
    is_cosine: ClassVar[bool] = False
    """Whether scores are divided by the norms of SMART's lnc document vector and ltc query vector."""

    @abstractmethod
    def weight(self, term: Terms, corpus: Corpus) -> Floats:
        """Of any sign."""

    @abstractmethod
    def saturation(self, tf: Floats, length: Floats, corpus: Corpus, *of_term: Any, **_: Any) -> Floats:
        """Zero or more, for a tf of 1 or more."""

    def term_parameters(self, term: Terms, corpus: Corpus) -> tuple[Floats, ...]:
        """More arguments for `saturation`, in a model whose terms each have a curve of their own."""
        return ()

    @property
    def has_term_curves(self) -> bool:
        """Whether each term has a saturation curve of its own, from `term_parameters`."""
        return type(self).term_parameters is not Model.term_parameters

    @property
    def has_addend(self) -> bool:
        """Whether `addend` adds to scores."""
        return type(self).addend is not Model.addend

    @property
    def field_weighting(self) -> FieldWeighting | None:
        """How the model weights fields, or None if it reads a document as one text."""
        return None

    def check_fields(self, fields: list[str]) -> None:  # noqa: B027 (most models name no field)
        """Raise `ArgumentError` if the model names a field that is not among the searched ones."""

    @property
    def uses_length(self) -> bool:
        """Whether `saturation` does. A term's own curve is much cheaper if not."""
        return True

    @property
    def query_saturation(self) -> float:
        """BM25's k3: a word that the query has n times counts n (k3 + 1) / (n + k3) times."""
        return np.inf

    @property
    def first_pass_depth(self) -> int:
        """How many of the best documents `refine` reads, in a model that has two passes."""
        return 0

    def refine(self, top: Top, corpus: Corpus) -> Refinement:
        """The queries for the second pass. Its terms are weighed and saturated as in the first."""
        return Refinement(top.amounts)

    def addend(self, length: Floats, corpus: Corpus) -> Floats | float:
        """Added once for each word of the query that the index knows, whether the document holds it or not."""
        return 0.0

    def length_factor(self, length: Floats, corpus: Corpus) -> Floats | float | None:
        """What tf is divided by, if there is such a number. It is only shown, in explanations."""
        return None if self.uses_length else 1.0

    @property
    def parameters(self) -> dict[str, Any]:
        """The arguments that make this model."""
        return {name: getattr(self, name) for name in inspect.signature(type(self)).parameters if hasattr(self, name)}

    def replace(self, **changes: Any) -> Self:
        parameters = self.parameters
        for name in changes:
            if name not in parameters:
                known = ", ".join(parameters) or "none"
                raise ArgumentError(f"{self.name or type(self).__name__} has no parameter {show(name)}; it has {known}")
        return type(self)(**parameters | changes)

    def __str__(self) -> str:
        """The spec."""
        given = {name: value for name, value in self.parameters.items() if value is not None}
        settings = ",".join(f"{name}={str(value).removesuffix('.0')}" for name, value in given.items())
        return (vars(type(self)).get("name") or type(self).__name__) + f":{settings}" * bool(settings)

    def _check(self, name: str, low: float, high: float = np.inf) -> None:
        object.__setattr__(self, name, number_within(name, getattr(self, name), low, high))


def steps(first: float, last: float, step: float) -> tuple[float, ...]:
    """Evenly spaced values, as a person would write them."""
    return tuple(round(first + step * number, 10) for number in range(int((last - first) / step + 1e-9) + 1))


def pivoted(length: Floats, b: float, corpus: Corpus) -> Floats:
    """The length over the average, drawn toward 1 as b falls."""
    return 1 - b + b * length / corpus.average_length
