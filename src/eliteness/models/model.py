"""What the engine asks of a model."""

from abc import ABC, abstractmethod
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]


class Corpus(NamedTuple):
    """Statistics of the live documents of the whole index."""

    documents: int
    average_length: float


class Model(ABC):
    """A score of the form: sum over the query's words of `weight(df) * saturation(tf, length)`.

    Both parts are above zero. A model is immutable and hashable, so that its tables can be kept.
    """

    @abstractmethod
    def weight(self, df: Floats, corpus: Corpus) -> Floats: ...

    @abstractmethod
    def saturation(self, tf: Floats, length: Floats, corpus: Corpus) -> Floats: ...
