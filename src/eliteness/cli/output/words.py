"""Prints fits, topics and keywords, as text or as JSON."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from eliteness._util.text import table
from eliteness.cli.output.results import print_json
from eliteness.cli.terminal import print_message
from eliteness.words.vocabulary import Topic

if TYPE_CHECKING:
    from eliteness.words.term import TermFit

# Lists that are indexed by tf run to the word's highest count, clipped to this range.
_FEWEST_COUNTS, _MOST_COUNTS = 10, 100_000
_FIT_KEYS = ("term", "stem", "documents", "df", "cf", "pi", "elite_rate", "non_elite_rate", "log_likelihood", "bic")
_WEIGHT_KEYS = ("queries", "pairs", "p1", "p0", "limit", "exact_limit", "nearest_k1")
_COLUMNS = {
    "word": ("word", ""),
    "tf": ("tf", ","),
    "p_elite": ("P(elite)", ".3f"),
    "df": ("df", ","),
    "pi": ("pi", ".3g"),
    "elite_rate": ("elite rate", ".2f"),
    "non_elite_rate": ("non-elite rate", ".4f"),
    "separation": ("separation", ".2f"),
}


def fit_as_row(fit: "TermFit") -> dict[str, Any]:
    tfs = np.arange(np.clip(fit.highest_count, _FEWEST_COUNTS, _MOST_COUNTS) + 1)
    row = {key: getattr(fit, key) for key in _FIT_KEYS} | {
        "scaled": fit.is_scaled,
        "shares": fit.shares.tolist(),
        "rates": fit.rates.tolist(),
        "note": fit.note,
        "posterior": fit.posterior(tfs).tolist(),
        "table": {name: column.tolist() for name, column in fit.table()._asdict().items()},
        "goodness": fit.goodness._asdict(),
        "one_poisson_goodness": fit.one_poisson_goodness._asdict(),
        "elite_documents": [document._asdict() for document in fit.elite_documents()],
    }
    if fit.trace:
        row["trace"] = [step._asdict() for step in fit.trace]
    if fit.judged:
        row |= {key: getattr(fit.judged, key) for key in _WEIGHT_KEYS} | {"weight": fit.judged.weight(tfs).tolist()}
    return row


def print_words(words: Sequence[Topic], as_json: bool, if_none: str) -> None:
    if not words:
        print_message(if_none)
        return
    keys = [key for key in _COLUMNS if hasattr(words[0], key)]
    if as_json:
        print_json({key: getattr(word, key) for key in (*keys, "stem")} for word in words)
    else:
        rows = [[format(getattr(word, key), _COLUMNS[key][1]) for key in keys] for word in words]
        print(table([_COLUMNS[key][0] for key in keys], rows))
