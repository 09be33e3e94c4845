"""The formula of each measure, for one query. They follow trec_eval, and the tests hold them to it.

A formula's keyword parameters are those that a measure's name may set, and `rel` is the lowest relevant grade.
"""

import math
from collections.abc import Callable, Iterable
from itertools import islice
from typing import Literal, NamedTuple

# This is trec_eval's smoothing of inferred precision, which would otherwise be 0 / 0 above the first judged hit.
_INFERRED_EPSILON = 1e-5


class Ranking(NamedTuple):
    """One query's hits. A negative grade marks a document that is in the pool but was not assessed."""

    length: int
    hits: list[tuple[int, int]]
    """The rank, from 1, and the grade of each hit that has a grade."""
    grades: list[int]
    """All of the query's grades, the highest first."""

    def assessed_only(self) -> "Ranking":
        """Return the ranking that is left when the hits that were not assessed are removed."""
        kept = [grade for _, grade in self.hits if grade >= 0]
        return Ranking(len(kept), list(enumerate(kept, 1)), self.grades)

    def relevant_ranks(self, rel: int, cutoff: int | None = None) -> list[int]:
        last = cutoff or self.length
        return [rank for rank, grade in self.hits if grade >= rel and rank <= last]

    def relevant_count(self, rel: int) -> int:
        """Return how many documents are relevant, whether or not they were found."""
        return sum(grade >= rel for grade in self.grades)


def _ratio(part: float, whole: float) -> float:
    return part / whole if whole else 0.0


def _precisions(ranks: list[int]) -> list[float]:
    """Return the precision at each relevant hit."""
    return [found / rank for found, rank in enumerate(ranks, 1)]


def _discounted_gain(hits: Iterable[tuple[int, int]]) -> float:
    return math.fsum(grade / math.log2(rank + 1) for rank, grade in hits if grade > 0)


def precision(ranking: Ranking, *, cutoff: int, rel: int = 1) -> float:
    return len(ranking.relevant_ranks(rel, cutoff)) / cutoff


def recall(ranking: Ranking, *, cutoff: int, rel: int = 1) -> float:
    return _ratio(len(ranking.relevant_ranks(rel, cutoff)), ranking.relevant_count(rel))


def success(ranking: Ranking, *, cutoff: int, rel: int = 1) -> float:
    return float(bool(ranking.relevant_ranks(rel, cutoff)))


def reciprocal_rank(ranking: Ranking, *, cutoff: int | None = None, rel: int = 1) -> float:
    ranks = ranking.relevant_ranks(rel, cutoff)
    return 1 / ranks[0] if ranks else 0.0


def r_precision(ranking: Ranking, *, rel: int = 1) -> float:
    return recall(ranking, cutoff=ranking.relevant_count(rel), rel=rel)


def average_precision(ranking: Ranking, *, cutoff: int | None = None, rel: int = 1) -> float:
    return _ratio(math.fsum(_precisions(ranking.relevant_ranks(rel, cutoff))), ranking.relevant_count(rel))


def ndcg(ranking: Ranking, *, cutoff: int | None = None, dcg: Literal["log2"] = "log2") -> float:
    last = cutoff or ranking.length
    gain = _discounted_gain(hit for hit in ranking.hits if hit[0] <= last)
    return _ratio(gain, _discounted_gain(enumerate(islice(ranking.grades, cutoff), 1)))


def interpolated_precision(ranking: Ranking, *, recall: float, rel: int = 1) -> float:
    """Return the best precision at or beyond a level of recall. The rounding is that of trec_eval 9."""
    needed = int(round(recall, 2) * ranking.relevant_count(rel) + 0.9)
    return max(_precisions(ranking.relevant_ranks(rel))[max(needed - 1, 0) :], default=0.0)


def bpref(ranking: Ranking, *, rel: int = 1) -> float:
    """Return Buckley and Voorhees's measure of how seldom irrelevant hits come before relevant ones."""
    relevant = ranking.relevant_count(rel)
    irrelevant = ranking.relevant_count(0) - relevant
    total, irrelevant_above = 0.0, 0
    for _, grade in ranking.hits:
        if grade >= rel:
            total += 1 - _ratio(min(irrelevant_above, relevant), min(irrelevant, relevant))
        elif grade >= 0:
            irrelevant_above += 1
    return _ratio(total, relevant)


def inferred_average_precision(ranking: Ranking, *, rel: int = 1) -> float:
    """Return Yilmaz and Aslam's estimate of average precision, for a pool of which only a sample was assessed."""
    total, relevant_above, assessed_above = 0.0, 0, 0
    for pooled_above, (rank, grade) in enumerate(ranking.hits):
        if grade >= rel:
            relevant_share = (relevant_above + _INFERRED_EPSILON) / (assessed_above + 2 * _INFERRED_EPSILON)
            total += (1 + pooled_above * relevant_share) / rank
        relevant_above += grade >= rel
        assessed_above += grade >= 0
    return _ratio(total, ranking.relevant_count(rel))


def judged_share(ranking: Ranking, *, cutoff: int | None = None) -> float:
    last = min(cutoff or ranking.length, ranking.length)
    return _ratio(sum(rank <= last for rank, _ in ranking.hits), last)


def set_precision(ranking: Ranking, *, rel: int = 1, relative: bool = False) -> float:
    possible = min(ranking.length, ranking.relevant_count(rel)) if relative else ranking.length
    return _ratio(len(ranking.relevant_ranks(rel)), possible)


def set_recall(ranking: Ranking, *, rel: int = 1) -> float:
    return recall(ranking, cutoff=ranking.length, rel=rel)


def set_average_precision(ranking: Ranking, *, rel: int = 1) -> float:
    return set_precision(ranking, rel=rel) * set_recall(ranking, rel=rel)


def set_f(ranking: Ranking, *, rel: int = 1, beta: float = 1.0) -> float:
    """Return the F measure. As in trec_eval, `beta` is not squared."""
    of_hits, of_relevant = set_precision(ranking, rel=rel), set_recall(ranking, rel=rel)
    return _ratio((beta + 1) * of_hits * of_relevant, beta * of_hits + of_relevant)


def query_count(ranking: Ranking) -> float:
    return 1.0


def hit_count(ranking: Ranking, *, rel: int | None = None) -> float:
    return ranking.length if rel is None else len(ranking.relevant_ranks(rel))


def relevant_count(ranking: Ranking, *, rel: int = 1) -> float:
    return ranking.relevant_count(rel)


COUNTS: dict[str, Callable[..., float]] = {"NumQ": query_count, "NumRet": hit_count, "NumRel": relevant_count}
"""The measures that are summed over queries. The others are averaged."""

FORMULAS: dict[str, Callable[..., float]] = COUNTS | {
    "AP": average_precision,
    "Bpref": bpref,
    "infAP": inferred_average_precision,
    "IPrec": interpolated_precision,
    "Judged": judged_share,
    "nDCG": ndcg,
    "P": precision,
    "R": recall,
    "Rprec": r_precision,
    "RR": reciprocal_rank,
    "SetAP": set_average_precision,
    "SetF": set_f,
    "SetP": set_precision,
    "SetR": set_recall,
    "Success": success,
}
"""Every measure, by the name that ir-measures gives it."""
