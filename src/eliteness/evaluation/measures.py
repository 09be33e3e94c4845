"""Computing measures through ir-measures, and the paired t-test.

A ranking is passed as its documents' grades, in order. So ties are already broken, and no user's id reaches C code.
"""

import ast
import functools
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, cast

import ir_measures
import numpy as np
from scipy.special import stdtr

from eliteness._util.arguments import show, strings
from eliteness._util.arrays import Array
from eliteness.errors import ArgumentError
from eliteness.judgments.qrels import MAX_GRADE

USUAL_MEASURES = ("nDCG@10", "AP", "RR", "P@10", "R@100")
# These stand in place of a grade, for an unjudged document and for the padding after a ranking's last hit.
UNJUDGED, NO_HIT = -MAX_GRADE - 1, -MAX_GRADE - 2

# The other providers of ir-measures run external programs.
_PROVIDERS = ir_measures.pytrec_eval, ir_measures.judged, ir_measures.msmarco
_PROVIDER = cast(Any, ir_measures.providers).FallbackProvider(list(_PROVIDERS))
_SPELLINGS = {name.lower(): name for name in ("nDCG", "AP", "RR", "P", "R", "Rprec", "Bpref", "Success", "Judged")}
_SPELLINGS |= {"map": "AP", "mrr": "RR", "precision": "P", "recall": "R"}
_MAX_PARAMETER = 10**9
_NAME = re.compile(r"(\w+)\s*(?:\(([^()]{0,200})\))?\s*(?:@\s*([\d.]{1,20}))?")


class MeasureSet:
    """The measures to compute, parsed from names such as nDCG@10 or from the objects of ir-measures."""

    def __init__(self, names: str | Iterable[Any]) -> None:
        listed = names if isinstance(names, Iterable) and not isinstance(names, str) else [names]
        texts = strings("measures", [str(name) if isinstance(name, ir_measures.Measure) else name for name in listed])
        self._measures = list(dict.fromkeys(map(_parse, texts)))
        if not self._measures:
            raise ArgumentError("measures must name at least one measure")
        self.names = list(map(str, self._measures))

    def depth(self, k: int) -> int:
        """Return how many of the top k hits the measures read."""
        cutoffs = [k if m.params.get("judged_only") else m.params.get("cutoff", k) for m in self._measures]
        return int(min(k, max(cutoffs)))

    def compute(self, judgments: Sequence[Mapping[str, int]], rankings: Iterable[Array]) -> Array:
        """Return the values by ranking and measure. `judgments` has all the grades of each ranking's query."""
        qrels, run = {}, {}
        for query_index, (grades, ranking) in enumerate(zip(judgments, rankings, strict=True)):
            if length := int(np.count_nonzero(ranking != NO_HIT)):
                ranks = np.flatnonzero(ranking > UNJUDGED)
                found = ranking[ranks].tolist()
                missed = Counter(grades.values())
                missed.subtract(found)
                # Documents are named by their ranks, and those that were missed come after.
                graded = [*zip(ranks.tolist(), found, strict=True), *enumerate(missed.elements(), length)]
                # To trec_eval a negative grade means not judged, and it can crash on a query that has no others.
                qrels[str(query_index)] = {str(rank): max(grade, -1) for rank, grade in graded}
                if max(grades.values()) < 0:
                    qrels[str(query_index)]["none"] = 0
                run[str(query_index)] = _descending(length)
        values = np.zeros((len(judgments), len(self._measures)))
        columns = {id(measure): column for column, measure in enumerate(self._measures)}  # Measures hash slowly.
        for query, measure, value in _PROVIDER.iter_calc(self._measures, qrels, run) if run else ():
            values[int(query), columns[id(measure)]] = value
        return values


@functools.lru_cache(16)
def _descending(length: int) -> dict[str, float]:
    """Return a run of that many documents, named by their ranks."""
    return {str(rank): float(length - rank) for rank in range(length)}


def _parse(name: str) -> Any:
    """Parse a measure's name. The parser of ir-measures is not used, because it fails on Python 3.14."""
    try:
        family, settings, cutoff = cast(Any, _NAME.fullmatch(name.strip())).groups("")
        measure = ir_measures.measures.registry[_SPELLINGS.get(family.lower(), family)]
        pairs = [setting.split("=") for setting in filter(str.strip, settings.split(","))]
        pairs += [(measure.AT_PARAM, cutoff)] * bool(cutoff)
        measure = measure(**{key.strip(): ast.literal_eval(value.strip()) for key, value in pairs})
        measure.validate_params()
        is_legal = all(0 < measure.params.get(key, 1) < _MAX_PARAMETER for key in ("cutoff", "rel"))
        if is_legal and "gains" not in measure.params and _PROVIDER.supports(measure):
            return measure
    except (ValueError, SyntaxError, AttributeError, AssertionError, TypeError, KeyError, RecursionError):
        pass
    raise ArgumentError(f"unknown measure {show(name)}; write one like {', '.join(USUAL_MEASURES)} or AP(rel=2)")


def is_count(name: str) -> bool:
    """Return whether a measure is summed over queries, as NumQ, NumRet, NumRel and NumRelRet are in trec_eval."""
    return isinstance(_parse(name).aggregator(), ir_measures.measures.base.SumAgg)


def paired_test(values: Array, baseline: Array) -> float:
    """Return the two-sided p-value of Student's paired t-test."""
    differences = values - baseline
    if len(differences) < 2 or not differences.any():
        return 1.0
    error = differences.std(ddof=1) / np.sqrt(len(differences))
    return float(2 * stdtr(len(differences) - 1, -abs(differences.mean()) / error)) if error else 0.0
