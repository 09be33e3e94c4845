"""`Fit`, one word's fitted mixture, with its posterior, its tables and its report."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit, logsumexp

from eliteness._util import arguments, notebook, text
from eliteness._util.arrays import Array
from eliteness._util.caching import cached_property
from eliteness.kernels.mixture import COUNT, DOCUMENTS
from eliteness.mixture import goodness
from eliteness.mixture.em import bic_penalty
from eliteness.mixture.goodness import Goodness
from eliteness.mixture.negative_binomial import NegativeBinomialFit, chance_of_at_least, fit_negative_binomial

_Render: TypeAlias = Callable[[list[str], list[list[str]]], str]
_DEFAULT_LAST_COUNT = 6
_MAX_BINS_SHOWN = 13
_FIRST_STEPS_SHOWN = 11
_ONE_POISSON = "One Poisson explains these counts"


class Step(NamedTuple):
    """The state of EM after one iteration: an item of `Fit.trace`.

    Attributes:
        iteration: How many steps have been taken. The start is 0.
        pi: The share of elite documents.
        elite_rate: The mean count in an elite document.
        non_elite_rate: The mean count in any other.
        log_likelihood: The log-likelihood of the counts.

    Example:
        >>> fit = fit_counts([0] * 90 + [1, 1, 4, 5, 5, 6, 6, 7, 8, 9], trace=True)
        >>> [round(step.log_likelihood, 1) for step in fit.trace[:3]]
        [-76.0, -54.0, -53.6]
    """

    iteration: int
    pi: float
    elite_rate: float
    non_elite_rate: float
    log_likelihood: float


class CountTable(NamedTuple):
    """Observed and expected numbers of documents by count, as `Fit.table` returns them.

    Attributes:
        counts: The lowest count of each bin. A bin runs up to the next one's, and the last has no end.
        observed: The number of documents in each bin.
        one_poisson: The number that one Poisson expects.
        mixture: The number that the mixture expects.

    Example:
        >>> fit = fit_counts([0] * 90 + [1, 1, 4, 5, 5, 6, 6, 7, 8, 9])
        >>> table = fit.table(2)
        >>> table.labels, table.observed.tolist(), table.one_poisson.round().tolist()
        (['0', '1', '2+'], [90, 2, 8], [59.0, 31.0, 10.0])
    """

    counts: Array
    observed: Array
    one_poisson: Array
    mixture: Array

    @property
    def labels(self) -> list[str]:
        """A label for each bin, such as `"3"`, `"44-47"` or `"48+"`."""
        starts = self.counts.tolist()
        ranges = pairwise(starts)
        return [*(str(low) if high == low + 1 else f"{low}-{high - 1}" for low, high in ranges), f"{starts[-1]}+"]


def elite_part(shares: Array, rates: Array) -> tuple[float, float, float]:
    """Return pi, the elite rate and the non-elite rate of a mixture. Every class but the lowest is elite."""
    pi = float(shares[1:].sum())
    return pi, float(shares[1:] @ rates[1:]) / pi if pi else float(rates[0]), float(rates[0])


@dataclass(frozen=True, eq=False, repr=False)
class Fit:
    """A mixture of Poissons fitted to one word's counts, as `fit_counts` returns it.

    Every class but the lowest counts as elite. If no mixture does better than one Poisson, there is a single class,
    `pi` is 0 and the two rates are equal. Print a fit for a report. It also shows as tables in a notebook.

    Attributes:
        shares: The share of documents in each class. A class that gains nothing is left out.
        rates: The mean count in each class, in ascending order.
        pi: The share of elite documents.
        elite_rate: The mean count in an elite document.
        non_elite_rate: The mean count in any other.
        log_likelihood: The log-likelihood of the counts under the mixture.
        mean: The rate of one Poisson.
        one_poisson_log_likelihood: The log-likelihood of the counts under one Poisson.
        is_scaled: Whether a document's rates are in proportion to its length. All rates are then at average length.
        trace: A `Step` for each iteration of plain EM, if they were asked for.

    Example:
        >>> fit = fit_counts([0] * 90 + [1, 1, 4, 5, 5, 6, 6, 7, 8, 9])
        >>> round(fit.pi, 2), round(fit.elite_rate, 1), round(fit.non_elite_rate, 2)
        (0.08, 6.2, 0.02)
        >>> print(fit.posterior([0, 1, 2, 3]).round(2))
        [0.   0.05 0.94 1.  ]
    """

    shares: Array
    rates: Array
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
        """The number of classes."""
        return len(self.rates)

    @property
    def documents(self) -> int:
        """The number of documents whose counts were fitted."""
        return int(self._rows[:, DOCUMENTS].sum())

    @property
    def highest_count(self) -> int:
        """The highest count in any document."""
        return int(self._rows[-1, COUNT])

    @property
    def bic(self) -> float:
        """The Bayesian information criterion of the mixture. Lower is better."""
        return float((2 * self.classes - 1) * bic_penalty(self.documents) - 2 * self.log_likelihood)

    @property
    def note(self) -> str | None:
        """A message that one Poisson explains the counts, or None if BIC prefers the mixture."""
        if self.classes == 1:
            return f"{_ONE_POISSON}: there is no elite class."
        if self.bic >= bic_penalty(self.documents) - 2 * self.one_poisson_log_likelihood:
            return f"{_ONE_POISSON} well enough, by BIC: the elite class may be chance."
        return None

    def log_odds(self, tf: ArrayLike, scale: ArrayLike = 1.0) -> Any:
        """Return the log odds that a document is elite.

        Args:
            tf: A count, or an array of them.
            scale: The document's length over the average. It matters only if the fit `is_scaled`.
        """
        tfs, scales = np.asarray(tf, np.float64)[..., None], np.asarray(scale if self.is_scaled else 1.0)[..., None]
        if self.classes == 1:
            return np.full(np.broadcast(tfs, scales).shape[:-1], -np.inf)
        joint = np.log(self.shares) + tfs * np.log(self.rates) - scales * self.rates
        return logsumexp(joint[..., 1:], axis=-1) - joint[..., 0]

    def posterior(self, tf: ArrayLike, scale: ArrayLike = 1.0) -> Any:
        """Return P(elite | tf), the probability that a document is elite.

        Args:
            tf: A count, or an array of them.
            scale: The document's length over the average. It matters only if the fit `is_scaled`.
        """
        return expit(self.log_odds(tf, scale))

    def table(self, last: int | None = None) -> CountTable:
        """Compare the observed numbers of documents with the expected ones, by count. Counts above 40 share bins.

        Args:
            last: The count from which all documents go in the last bin. The default is the highest count.

        Returns:
            A `CountTable`.
        """
        last = max(self.highest_count, 1) if last is None else arguments.positive_integer("last", last)
        return self._binned(goodness.bin_starts(last))

    def _binned(self, starts: Array) -> CountTable:
        one_poisson = goodness.expected_documents(self._rows, starts, np.ones(1), np.array([self.mean]))
        mixture = goodness.expected_documents(self._rows, starts, self.shares, self.rates)
        return CountTable(starts, goodness.observed_documents(self._rows, starts), one_poisson, mixture)

    def short_table(self) -> CountTable:
        """Return a `CountTable` with just enough bins to show both classes."""
        last = max(_DEFAULT_LAST_COUNT, round(self.elite_rate + self.elite_rate**0.5) - 2)
        last = max(min(last, self.highest_count), 2)
        # If there are too many counts for a bin each, the bins widen geometrically.
        starts = np.arange(min(last + 1, _MAX_BINS_SHOWN))
        return self._binned(np.maximum(starts, np.round((last + 1) ** (starts / starts[-1])).astype(np.int64) - 1))

    @cached_property
    def _goodness_tests(self) -> tuple[Goodness, Goodness]:
        _, observed, one_poisson, mixture = self.table(self.highest_count + 1)
        return goodness.pearson(observed, one_poisson, 1), goodness.pearson(observed, mixture, 2 * self.classes - 1)

    @property
    def one_poisson_goodness(self) -> Goodness:
        """Pearson's test of one Poisson, as a `Goodness`."""
        return self._goodness_tests[0]

    @property
    def goodness(self) -> Goodness:
        """Pearson's test of the mixture, as a `Goodness`."""
        return self._goodness_tests[1]

    @cached_property
    def _negative_binomial(self) -> NegativeBinomialFit:
        return fit_negative_binomial(
            self._rows, NegativeBinomialFit(self.mean, np.inf, self.one_poisson_log_likelihood)
        )

    @property
    def negative_binomial(self) -> NegativeBinomialFit:
        """The `NegativeBinomialFit` that fits the same counts best. It has a range of rates in place of classes."""
        return self._negative_binomial

    @property
    def negative_binomial_goodness(self) -> Goodness:
        """Pearson's test of the negative binomial, as a `Goodness`."""
        table = self.table(self.highest_count + 1)
        return goodness.pearson(table.observed, self.negative_binomial_expected(table), 2)

    def negative_binomial_expected(self, table: CountTable) -> Array:
        """Return the number of documents that the negative binomial expects in each bin of a table.

        Args:
            table: A result of `table` or `short_table`.
        """
        tail = partial(chance_of_at_least, self.negative_binomial)
        return goodness.expected_from_tail(self._rows, table.counts, tail)

    @property
    def label(self) -> str:
        """A name for the mixture, such as `"two Poissons"`."""
        return {1: "one Poisson", 2: "two Poissons"}.get(self.classes, f"{self.classes} Poissons")

    def __repr__(self) -> str:
        rates = f"elite_rate={self.elite_rate:.4g}, non_elite_rate={self.non_elite_rate:.4g}"
        return f"{type(self).__name__}(pi={self.pi:.4g}, {rates})"

    def __str__(self) -> str:
        tables = self._count_table(), self._goodness_table(), self._trace_table()
        return "\n\n".join(filter(None, [self._class_table(), self.note, *tables]))

    def _repr_html_(self) -> str:
        return notebook.page(*self._html_parts())

    def _html_parts(self) -> list[str | None]:
        render = notebook.html_table
        return [self._class_table(render), self.note, self._count_table(render), self._goodness_table(render)]

    def counts_shown(self) -> Array:
        """Return the counts to plot, so that a curve shows the step from one class to the other."""
        last = min(max(10, round(1.5 * self.elite_rate)), max(self.highest_count, 10))
        return np.unique(np.linspace(0, last, 60).round())

    def _class_table(self, render: _Render = text.table) -> str:
        names = ["non-elite", *(["elite"] if self.classes == 2 else [f"elite {n}" for n in range(1, self.classes)])]
        rows = [[n, f"{s:.4g}", f"{round(r, 12):.4g}"] for n, s, r in zip(names, self.shares, self.rates, strict=True)]
        return render(["class", "share", "rate at average length" if self.is_scaled else "rate"], rows[::-1])

    def _count_table(self, render: _Render = text.table) -> str:
        table = self.short_table()
        rows = [
            ["observed", *(f"{documents:,}" for documents in table.observed)],
            ["one Poisson", *(f"{documents:,.1f}" for documents in table.one_poisson)],
        ]
        if self.negative_binomial.shape < np.inf:
            expected = self.negative_binomial_expected(table)
            rows.append(["negative binomial", *(f"{documents:,.1f}" for documents in expected)])
        if self.classes > 1:
            rows.append([self.label, *(f"{documents:,.1f}" for documents in table.mixture)])
            rows.append(["P(elite)", *(f"{p_elite:.3f}" for p_elite in self.posterior(table.counts))])
        return render(["documents with tf", *table.labels], rows)

    def _goodness_table(self, render: _Render = text.table) -> str:
        fits = {"one Poisson": (self.one_poisson_log_likelihood, self.one_poisson_goodness)}
        if self.negative_binomial.shape < np.inf:
            fits["negative binomial"] = self.negative_binomial.log_likelihood, self.negative_binomial_goodness
        fits[self.label] = self.log_likelihood, self.goodness
        rows = [
            [name, f"{log_likelihood:,.2f}", *([f"{statistic:,.1f}", str(freedom), f"{p:.2g}"] if freedom else "---")]
            for name, (log_likelihood, (statistic, freedom, p)) in fits.items()
        ]
        return render(["goodness of fit", "log-likelihood", "chi-square", "freedom", "p"], rows)

    def _trace_table(self) -> str:
        if not self.trace:
            return ""
        last = len(self.trace) - 1
        steps = [step for n, step in enumerate(self.trace) if n < _FIRST_STEPS_SHOWN or n == last or n.bit_count() == 1]
        rows = [[str(n), f"{pi:.4f}", f"{high:.4g}", f"{low:.4f}", f"{fit:,.2f}"] for n, pi, high, low, fit in steps]
        header = ["iteration", "pi", "elite rate", "non-elite rate", "log-likelihood"]
        return f"{text.table(header, rows)}\nEM took {text.counted(last, 'step')}."
