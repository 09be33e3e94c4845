"""`Model`, the base class of ranking models, and the statistics that its formulas are given."""

import inspect
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, NamedTuple, Protocol, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from eliteness._util.arguments import number_within, show
from eliteness.errors import ArgumentError
from eliteness.mixture.em import TwoClasses
from eliteness.models.first_pass import FirstPass, Rescoring, SecondPass

Floats: TypeAlias = NDArray[np.float64]
Grid: TypeAlias = Mapping[str, Sequence[float]]


class Corpus(NamedTuple):
    """The statistics of an index's live documents, as a model's formulas are given them.

    Attributes:
        documents: N, the number of documents.
        average_length: avgdl, their average length.

    Example:
        >>> Corpus(documents=1000, average_length=80.0).total_length
        80000.0
    """

    documents: int
    average_length: float

    @property
    def total_length(self) -> float:
        """The sum of the documents' lengths."""
        return self.documents * self.average_length


class Terms(Protocol):
    """The statistics of a query's terms, as a model's formulas are given them.

    Each is an array with an entry for each term, and is computed when it is first read. A formula that is called for
    one term at a time gets plain numbers instead.

    Example:
        >>> class MeanCount(BM25):
        ...     def weight(self, term, corpus):
        ...         return term.cf / term.df
        >>> index = Index()
        >>> index.add(["ox ox ox elk", "ox elk", "yak yak yak", "emu", "gnu emu"])
        5
        >>> index.explain("ox", "0", model=MeanCount()).terms[0].idf
        2.0
    """

    names: list[str]
    """The terms, as the index holds them."""
    relevant: int
    """R, the number of documents that are known to be relevant."""

    @property
    def df(self) -> Floats:
        """The number of documents that have the term."""

    @property
    def cf(self) -> Floats:
        """The number of its occurrences in all documents."""

    @property
    def is_light(self) -> NDArray[np.bool_]:
        """Whether it is a function word, such as "what", that is not a stop word. Only English has a list of them."""

    @property
    def fit(self) -> TwoClasses:
        """Its classic 2-Poisson fit, with `pi`, `elite_rate` and `non_elite_rate`."""

    @property
    def relevant_df(self) -> Floats:
        """r, the number of known relevant documents that have the term."""

    @property
    def relevant_postings(self) -> tuple[NDArray[np.int64], Floats]:
        """The postings in the known relevant documents, as two arrays: the index of each one's term, and its tf."""


class FieldWeighting(Protocol):
    """What the searcher needs from a model that weights each field's counts and saturates their sum, like BM25F."""

    @property
    def k1(self) -> float:
        """How slowly the weighted count saturates."""

    def occurrence_weights(self, fields: list[str], lengths: Floats, averages: Floats) -> Floats:
        """Return what one occurrence counts as, by document and field."""

    def saturate(self, tf: Floats) -> Floats:
        """Return the saturation of weighted counts."""


class Model(ABC):
    """The base class of ranking models. Subclass it to write your own.

    A score is the sum, over the query's terms that a document has, of `weight(term) * saturation(tf, length)`. Your
    own model searches as fast as BM25, and can be explained and tuned, because its formulas only fill tables.

    The formulas are given NumPy arrays or, if they raise `TypeError` or `ValueError` on those, one number at a time.
    They must depend only on their arguments and the model's attributes, because their results are cached.
    `str(model)` is the model's spec.

    Example:
        >>> import math
        >>> from dataclasses import dataclass
        >>> @dataclass
        ... class Pivoted(Model):
        ...     slope: float = 0.2
        ...     grid = {"slope": [0.1, 0.2, 0.3]}
        ...
        ...     def weight(self, term, corpus):
        ...         return math.log((corpus.documents + 1) / term.df)
        ...
        ...     def saturation(self, tf, length, corpus):
        ...         norm = 1 - self.slope + self.slope * length / corpus.average_length
        ...         return (1 + math.log(1 + math.log(tf))) / norm
        >>> index = Index()
        >>> index.add(["ox ox ox elk", "ox elk", "yak yak yak", "emu", "gnu emu"])
        5
        >>> index.search("ox", model=Pivoted()).ids
        ['0', '1']
        >>> print(Pivoted().replace(slope=0.3))
        Pivoted:slope=0.3
    """

    name: ClassVar[str] = ""
    """The model's name in a spec."""
    grid: ClassVar[Grid] = {}
    """The values that `tune` tries, by parameter, unless it is given others."""
    takes_relevant: ClassVar[bool] = False
    """Whether the weight uses known relevant documents."""
    can_learn: ClassVar[bool] = False
    """Whether the model has a `learned` parameter, which `learn_two_poisson` fills."""
    is_cosine: ClassVar[bool] = False
    """Whether scores are divided by the norms of SMART's lnc document vector and ltc query vector."""

    @abstractmethod
    def weight(self, term: Terms, corpus: Corpus) -> Floats:
        """Compute the weight of each term, such as its idf.

        Args:
            term: The statistics of the terms.
            corpus: The statistics of the index.

        Returns:
            Finite weights, of any sign.
        """

    @abstractmethod
    def saturation(self, tf: Floats, length: Floats, corpus: Corpus, *parameters: Any, **_: Any) -> Floats:
        """Compute what a term's count in a document multiplies its weight by.

        Args:
            tf: The count, which is 1 or more.
            length: The length of the document.
            corpus: The statistics of the index.
            *parameters: What `term_parameters` returned for the term.

        Returns:
            Saturations from 0 to 1e12. Anything below 1e-12 counts as 1e-12. If the model has `term_parameters` and
            `uses_length`, they may also be negative, down to -1e12.
        """

    def term_parameters(self, term: Terms, corpus: Corpus) -> tuple[Floats, ...]:
        """Compute more arguments for `saturation`, so that each term has a curve of its own.

        Args:
            term: The statistics of the terms.
            corpus: The statistics of the index.

        Returns:
            A tuple of arrays, each with an entry for each term. By default it is empty.
        """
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
        """Raise `ArgumentError` if the model names a field that is not searched.

        Args:
            fields: The names of the index's searched fields.
        """

    @property
    def uses_length(self) -> bool:
        """Whether `saturation` reads the length. If not, curves from `term_parameters` are much cheaper."""
        return True

    @property
    def query_saturation(self) -> float:
        """BM25's k3: a word that the query has n times counts n (k3 + 1) / (n + k3) times. The default is infinity."""
        return np.inf

    @property
    def first_pass_depth(self) -> int:
        """How many of the best documents are read after a first pass, or 0 for a model with one pass."""
        return 0

    def refine(self, top: FirstPass, corpus: Corpus) -> SecondPass:
        """Rewrite queries for a second pass, whose terms are weighted and saturated as in the first.

        Args:
            top: The best documents of the first pass.
            corpus: The statistics of the index.

        Returns:
            The new queries.
        """
        return SecondPass(top.boosts)

    def rescoring(self, corpus: Corpus) -> Rescoring | None:
        """Describe how the best documents are scored again from the order of their words, in place of `refine`.

        Args:
            corpus: The statistics of the index.

        Returns:
            The settings of the kernels that do it, or by default None.
        """
        return None

    def addend(self, length: Floats, corpus: Corpus) -> Floats | float:
        """Compute an amount that depends on a document's length alone.

        It is added once for each word of the query that the index knows, whether or not the document has that word.

        Args:
            length: The length of the document.
            corpus: The statistics of the index.

        Returns:
            Finite amounts, of any sign. By default they are 0.
        """
        return 0.0

    def length_factor(self, length: Floats, corpus: Corpus) -> Floats | float | None:
        """Compute what tf is divided by to allow for length. The searcher only shows it, in explanations.

        Args:
            length: The length of the document.
            corpus: The statistics of the index.

        Returns:
            The factors, or None if the model has no such number.
        """
        return None if self.uses_length else 1.0

    @property
    def parameters(self) -> dict[str, Any]:
        """The model's parameters, by name."""
        return {name: getattr(self, name) for name in inspect.signature(type(self)).parameters if hasattr(self, name)}

    def replace(self, **changes: Any) -> Self:
        """Return a copy of the model with some parameters changed.

        Args:
            **changes: The new values, by name.

        Raises:
            ArgumentError: The model has no such parameter, or a value is outside its range.
        """
        parameters = self.parameters
        for name in changes:
            if name not in parameters:
                known = ", ".join(parameters) or "none"
                raise ArgumentError(f"{self.name or type(self).__name__} has no parameter {show(name)}; it has {known}")
        return type(self)(**parameters | changes)

    def __str__(self) -> str:
        """Return the model's spec."""
        name = vars(type(self)).get("name") or type(self).__name__
        parameters = {key: value for key, value in self.parameters.items() if value is not None}
        settings = ",".join(f"{key}={str(value).removesuffix('.0')}" for key, value in parameters.items())
        return f"{name}:{settings}" if settings else name

    def _check(self, name: str, low: float, high: float = np.inf) -> None:
        """Check a parameter's range and make it a float, even in a frozen dataclass."""
        object.__setattr__(self, name, number_within(name, getattr(self, name), low, high))


def grid_range(first: float, last: float, step: float) -> tuple[float, ...]:
    """Return evenly spaced values for a grid, rounded as a person would write them."""
    return tuple(round(first + step * index, 10) for index in range(int((last - first) / step + 1e-9) + 1))


def pivoted(length: Floats, b: float, corpus: Corpus) -> Floats:
    """Return BM25's length normalisation, 1 - b + b * dl / avgdl."""
    return 1 - b + b * length / corpus.average_length
