"""One word's fitted mixture, and what follows from it."""

from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit, logsumexp

from eliteness._util import notebook, text
from eliteness._util.arguments import positive_integer
from eliteness._util.arrays import Array
from eliteness._util.caching import cached_property
from eliteness._util.text import counted
from eliteness.kernels.mixture import COUNT, DOCUMENTS
from eliteness.mixture import goodness
from eliteness.mixture.em import cost_of_a_class

_Draw: TypeAlias = Callable[[list[str], list[list[str]]], str]
_USUAL_LAST_COUNT = 6
_MOST_CELLS_SHOWN = 13
_FIRST_STEPS_SHOWN = 11
_ONE_POISSON = "One Poisson explains these counts"


class Step(NamedTuple):
    iteration: int
    pi: float
    elite_rate: float
    non_elite_rate: float
    log_likelihood: float


class CountTable(NamedTuple):
    """Numbers of documents. A cell runs from its count up to the next cell's, and the last has no end."""

    counts: Array
    observed: Array
    one_poisson: Array
    mixture: Array

    @property
    def labels(self) -> list[str]:
        starts = self.counts.tolist()
        ranges = pairwise(starts)
        return [*(str(low) if high == low + 1 else f"{low}-{high - 1}" for low, high in ranges), f"{starts[-1]}+"]


def elite_part(shares: Array, rates: Array) -> tuple[float, float, float]:
    """pi and the two rates. Every class but the lowest is elite."""
    pi = float(shares[1:].sum())
    return pi, float(shares[1:] @ rates[1:]) / pi if pi else float(rates[0]), float(rates[0])


@dataclass(frozen=True, eq=False, repr=False)
class Fit:
    """A mixture of Poissons. With a single class, pi is 0 and the two rates are equal."""

    shares: Array
    rates: Array
    """Ascending. If `is_scaled`, they are for a document of average length."""
    pi: float
    elite_rate: float
    non_elite_rate: float
    log_likelihood: float
    mean: float
    one_poisson_log_likelihood: float
    is_scaled: bool
    trace: tuple[Step, ...]
    _rows: Array = field(kw_only=True)

    @property
    def classes(self) -> int:
        return len(self.rates)

    @property
    def documents(self) -> int:
        return int(self._rows[:, DOCUMENTS].sum())

    @property
    def highest_count(self) -> int:
        return int(self._rows[-1, COUNT])

    @property
    def bic(self) -> float:
        return float((2 * self.classes - 1) * cost_of_a_class(self.documents) - 2 * self.log_likelihood)

    @property
    def note(self) -> str | None:
        """Why the classes should not be trusted, if they should not."""
        if self.classes == 1:
            return f"{_ONE_POISSON}: there is no elite class."
        if self.bic >= cost_of_a_class(self.documents) - 2 * self.one_poisson_log_likelihood:
            return f"{_ONE_POISSON} well enough, by BIC: the elite class may be chance."
        return None

    def log_odds(self, tf: ArrayLike, scale: ArrayLike = 1.0) -> Any:
        """Of being elite. `scale` is the document's length over the average, and matters only if `is_scaled`."""
        tfs, scales = np.asarray(tf, np.float64)[..., None], np.asarray(scale if self.is_scaled else 1.0)[..., None]
        if self.classes == 1:
            return np.full(np.broadcast(tfs, scales).shape[:-1], -np.inf)
        joint = np.log(self.shares) + tfs * np.log(self.rates) - scales * self.rates
        return logsumexp(joint[..., 1:], axis=-1) - joint[..., 0]

    def posterior(self, tf: ArrayLike, scale: ArrayLike = 1.0) -> Any:
        """P(elite | tf), for a number or an array."""
        return expit(self.log_odds(tf, scale))

    def table(self, last: int | None = None) -> CountTable:
        """Documents by count, with those of `last` or more together. By default, that is the highest count."""
        starts = goodness.cell_starts(max(self.highest_count, 1) if last is None else positive_integer("last", last))
        return self._table(starts)

    def _table(self, starts: Array) -> CountTable:
        one_poisson = goodness.expected(self._rows, starts, np.ones(1), np.array([self.mean]))
        mixture = goodness.expected(self._rows, starts, self.shares, self.rates)
        return CountTable(starts, goodness.observed(self._rows, starts), one_poisson, mixture)

    def short_table(self) -> CountTable:
        """A few cells that show both classes."""
        last = max(
            min(max(_USUAL_LAST_COUNT, round(self.elite_rate + self.elite_rate**0.5) - 2), self.highest_count), 2
        )
        starts = np.arange(min(last + 1, _MOST_CELLS_SHOWN))
        return self._table(np.maximum(starts, np.round((last + 1) ** (starts / starts[-1])).astype(np.int64) - 1))

    @cached_property
    def _tests(self) -> tuple[goodness.Goodness, goodness.Goodness]:
        _, observed, one_poisson, mixture = self.table(self.highest_count + 1)
        return goodness.pearson(observed, one_poisson, 1), goodness.pearson(observed, mixture, 2 * self.classes - 1)

    @property
    def one_poisson_goodness(self) -> goodness.Goodness:
        return self._tests[0]

    @property
    def goodness(self) -> goodness.Goodness:
        return self._tests[1]

    @property
    def label(self) -> str:
        return {1: "one Poisson", 2: "two Poissons"}.get(self.classes, f"{self.classes} Poissons")

    def __repr__(self) -> str:
        rates = f"elite_rate={self.elite_rate:.4g}, non_elite_rate={self.non_elite_rate:.4g}"
        return f"{type(self).__name__}(pi={self.pi:.4g}, {rates})"

    def __str__(self) -> str:
        return "\n\n".join(filter(None, [self._classes(), self.note, self._counts(), self._tested(), self._steps()]))

    def _repr_html_(self) -> str:
        return notebook.page(*self._html_parts())

    def _html_parts(self) -> list[str | None]:
        draw = notebook.html_table
        return [self._classes(draw), self.note, self._counts(draw), self._tested(draw)]

    def counts_shown(self) -> Array:
        """The counts over which a curve shows the step from one class to the other."""
        last = min(max(10, round(1.5 * self.elite_rate)), max(self.highest_count, 10))
        return np.unique(np.linspace(0, last, 60).round())

    def _classes(self, draw: _Draw = text.table) -> str:
        names = ["non-elite", *(["elite"] if self.classes == 2 else [f"elite {n}" for n in range(1, self.classes)])]
        rows = [[n, f"{s:.4g}", f"{round(r, 12):.4g}"] for n, s, r in zip(names, self.shares, self.rates, strict=True)]
        return draw(["class", "share", "rate at average length" if self.is_scaled else "rate"], rows[::-1])

    def _counts(self, draw: _Draw = text.table) -> str:
        cells = self.short_table()
        rows = [
            ["observed", *(f"{documents:,}" for documents in cells.observed)],
            ["one Poisson", *(f"{documents:,.1f}" for documents in cells.one_poisson)],
        ]
        if self.classes > 1:
            rows.append([self.label, *(f"{documents:,.1f}" for documents in cells.mixture)])
            rows.append(["P(elite)", *(f"{chance:.3f}" for chance in self.posterior(cells.counts))])
        return draw(["documents with tf", *cells.labels], rows)

    def _tested(self, draw: _Draw = text.table) -> str:
        fits = {"one Poisson": (self.one_poisson_log_likelihood, self.one_poisson_goodness)}
        fits[self.label] = self.log_likelihood, self.goodness
        rows = [
            [name, f"{log_likelihood:,.2f}", *([f"{statistic:,.1f}", str(freedom), f"{p:.2g}"] if freedom else "---")]
            for name, (log_likelihood, (statistic, freedom, p)) in fits.items()
        ]
        return draw(["goodness of fit", "log-likelihood", "chi-square", "freedom", "p"], rows)

    def _steps(self) -> str:
        if not self.trace:
            return ""
        last = len(self.trace) - 1
        steps = [step for n, step in enumerate(self.trace) if n < _FIRST_STEPS_SHOWN or n == last or n.bit_count() == 1]
        rows = [[str(n), f"{pi:.4f}", f"{high:.4g}", f"{low:.4f}", f"{fit:,.2f}"] for n, pi, high, low, fit in steps]
        header = ["iteration", "pi", "elite rate", "non-elite rate", "log-likelihood"]
        return f"{text.table(header, rows)}\nEM took {counted(last, 'step')}."
