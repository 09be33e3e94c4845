"""Naming measures as ir-measures does, computing them for many rankings, and testing the differences.

A ranking is passed as its documents' grades, in order, so ties are already broken.
"""

import ast
import inspect
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple, cast

import numpy as np
from scipy.special import stdtr

from eliteness._util.arguments import show, strings
from eliteness._util.arrays import Array
from eliteness.errors import ArgumentError
from eliteness.evaluation.formulas import COUNTS, FORMULAS, Ranking
from eliteness.evaluation.trec_names import from_trec_eval
from eliteness.judgments.qrels import MAX_GRADE

USUAL_MEASURES = ("nDCG@10", "AP", "RR", "P@10", "R@100")
# These stand in place of a grade, for an unjudged document and for the padding after a ranking's last hit.
UNJUDGED, NO_HIT = -MAX_GRADE - 1, -MAX_GRADE - 2

# Each spelling, in lower case, gives a formula's name and the parameters that it implies.
_SPELLINGS: dict[str, tuple[str, dict[str, Any]]] = {family.lower(): (family, {}) for family in FORMULAS} | {
    "map": ("AP", {}),
    "mrr": ("RR", {}),
    "precision": ("P", {}),
    "recall": ("R", {}),
    "numrelret": ("NumRet", {"rel": 1}),
    "setrelp": ("SetP", {"relative": True}),
}
_MAX_PARAMETER = 10**9
_IS_LEGAL: dict[str, Callable[[Any], bool]] = {
    "cutoff": lambda value: isinstance(value, int) and 0 < value < _MAX_PARAMETER,
    "rel": lambda value: isinstance(value, int) and 0 < value < _MAX_PARAMETER,
    "beta": lambda value: 0 <= value < _MAX_PARAMETER,
    "recall": lambda value: 0 <= value <= 1,
    "relative": lambda value: isinstance(value, bool),
    "judged_only": lambda value: isinstance(value, bool),
    "dcg": lambda value: value == "log2",
}
_NAME = re.compile(r"(\w+)\s*(?:\(([^()]{0,200})\))?\s*(?:@\s*([\d.]{1,20}))?")


class _Measure(NamedTuple):
    name: str
    family: str
    parameters: dict[str, Any]
    is_judged_only: bool

    def value(self, ranking: Ranking) -> float:
        return FORMULAS[self.family](ranking.assessed_only() if self.is_judged_only else ranking, **self.parameters)


class MeasureSet:
    """The measures to compute, parsed from names such as nDCG@10 or from the objects of ir-measures."""

    def __init__(self, names: str | Iterable[Any]) -> None:
        listed = names if isinstance(names, Iterable) and not isinstance(names, str) else [names]
        texts = [str(name) if type(name).__module__.startswith("ir_measures.") else name for name in listed]
        parsed = (_parse(name, text) for text in strings("measures", texts) for name in from_trec_eval(text))
        by_name = {measure.name: measure for measure in parsed}
        if not by_name:
            raise ArgumentError("measures must name at least one measure")
        self.names, self._measures = list(by_name), list(by_name.values())

    def depth(self, k: int) -> int:
        """Return how many of the top k hits the measures read."""
        cutoffs = [k if measure.is_judged_only else measure.parameters.get("cutoff", k) for measure in self._measures]
        return int(min(k, max(cutoffs)))

    def compute(self, judgments: Sequence[Mapping[str, int]], rankings: Iterable[Array]) -> Array:
        """Return the values by ranking and measure. `judgments` has all the grades of each ranking's query."""
        values = np.zeros((len(judgments), len(self._measures)))
        for row, (grades, ranked_grades) in enumerate(zip(judgments, rankings, strict=True)):
            if length := int(np.count_nonzero(ranked_grades != NO_HIT)):
                (indices,) = (ranked_grades > UNJUDGED).nonzero()
                hits = list(zip((indices + 1).tolist(), ranked_grades[indices].tolist(), strict=True))
                ranking = Ranking(length, hits, sorted(grades.values(), reverse=True))
                values[row] = [measure.value(ranking) for measure in self._measures]
        return values


def _parse(name: str, as_typed: str) -> _Measure:
    """Parse a name of the form `Family(parameter=value, ...)@cutoff`. An error shows it as it was typed."""
    try:
        spelling, settings, after_at = cast(Any, _NAME.fullmatch(name.strip())).groups("")
        family, implied = _SPELLINGS[spelling.lower()]
        pairs = [setting.split("=") for setting in filter(str.strip, settings.split(","))]
        pairs += [(_parameter_after_at(family), after_at)] * bool(after_at)
        given = implied | {key.strip(): ast.literal_eval(value.strip()) for key, value in pairs}
        parameters = {key: value for key, value in given.items() if key != "judged_only"}
        inspect.signature(FORMULAS[family]).bind(None, **parameters)
        if all(_IS_LEGAL[key](value) for key, value in given.items()):
            return _Measure(_standard_name(family, given), family, parameters, given.get("judged_only", False))
    except (ValueError, SyntaxError, AttributeError, TypeError, KeyError, RecursionError):
        pass
    examples = f"{', '.join(USUAL_MEASURES)}, AP(rel=2) or ndcg_cut.10"
    raise ArgumentError(f"unknown measure {show(as_typed)}; write one like {examples}")


def _parameter_after_at(family: str) -> str:
    return "recall" if family == "IPrec" else "cutoff"


def _standard_name(family: str, given: dict[str, Any]) -> str:
    """Return the name that ir-measures prints, which leaves out the parameters that have their default values."""
    defaults = {"judged_only": False} | (FORMULAS[family].__kwdefaults__ or {})
    changed = {key: value for key, value in given.items() if value != defaults.get(key)}
    after_at = changed.pop(_parameter_after_at(family), None)
    settings = ",".join(f"{key}={value!r}" for key, value in changed.items())
    return family + (f"({settings})" if settings else "") + ("" if after_at is None else f"@{after_at}")


def is_count(name: str) -> bool:
    """Return whether a measure is summed over queries, as NumQ, NumRet, NumRel and NumRelRet are in trec_eval."""
    return _parse(name, name).family in COUNTS


def paired_test(values: Array, baseline: Array) -> float:
    """Return the two-sided p-value of Student's paired t-test."""
    differences = values - baseline
    if len(differences) < 2 or not differences.any():
        return 1.0
    error = differences.std(ddof=1) / np.sqrt(len(differences))
    return float(2 * stdtr(len(differences) - 1, -abs(differences.mean()) / error)) if error else 0.0


def holm(p_values: Array) -> Array:
    """Correct some p-values by Holm's method, which bounds the chance that any of them is falsely significant."""
    order, corrected = np.argsort(p_values), np.empty(len(p_values))
    corrected[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return np.minimum(corrected, 1)
