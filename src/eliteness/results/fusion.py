"""Fusing rankings or whole runs, by reciprocal rank (Cormack, Clarke and Büttcher, 2009) or by normalised scores."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal, TypeAlias, overload

from eliteness._util import arguments
from eliteness.errors import ArgumentError
from eliteness.results.hits import Hit, Hits

Ranking: TypeAlias = Iterable[str | int | Hit | tuple[str | int, float]] | Mapping[Any, float]
Rankings: TypeAlias = Mapping[Any, Ranking]
"""A run: a ranking for each query, by the query's id."""
Method: TypeAlias = Literal["rrf", "min-max"]


# A run is also an iterable of ids, so its overload comes first.
@overload
def fuse(
    *rankings: Rankings, weights: Iterable[float] | None = None, constant: float = 60, method: Method = "rrf"
) -> dict[str, dict[str, float]]: ...


@overload
def fuse(
    *rankings: Ranking, weights: Iterable[float] | None = None, constant: float = 60, method: Method = "rrf"
) -> list[tuple[str, float]]: ...


def fuse(
    *rankings: Any, weights: Iterable[float] | None = None, constant: float = 60, method: Method = "rrf"
) -> list[tuple[str, float]] | dict[str, dict[str, float]]:
    """Combine the rankings of one query, as for hybrid search, or whole runs.

    A document's score is a sum over the rankings that have it. Under `rrf`, reciprocal rank fusion, each adds
    weight / (constant + rank), with ranks from 1. Under `min-max`, each adds its weight times the document's score,
    scaled so that the ranking's lowest is 0 and its highest is 1. If all its scores are equal, they count as 1.

    Args:
        *rankings: Each is hits, ids or `(id, score)` pairs, best first, or a mapping of ids to scores, highest best.
            Or each is a run, which maps query ids to such rankings, as `read_run` returns. A run may lack some queries.
        weights: A weight of 0 or more for each ranking. By default, all are 1.
        constant: For `rrf`, a number of 0 or more. The higher it is, the less the top ranks stand out.
        method: `"rrf"`, or `"min-max"`, which needs scores that are highest for the best.

    Returns:
        `(id, score)` pairs, best first. Equal scores come in the order in which the ids are first met. For runs, it is
        a run, `{query: {id: score}}`, in the same order.

    Raises:
        ArgumentError: There is no ranking, one has no order or lacks the scores that the method needs, there is not
            one weight for each, or only some are runs.

    Example:
        >>> index = Index()
        >>> index.add(["Green tea", "Black tea", "Matcha"])
        3
        >>> by_embedding = {"2": 0.9, "0": 0.8}
        >>> [id for id, score in fuse(index.search("green tea"), by_embedding)]
        ['0', '2', '1']
        >>> fuse({"q1": index.search("green tea")}, {"q1": by_embedding}, method="min-max", weights=[1, 2])
        {'q1': {'2': 2.0, '0': 1.0, '1': 0.0}}
    """
    constant = arguments.number_within("constant", constant, 0)
    if method not in ("rrf", "min-max"):
        raise ArgumentError(f"method must be 'rrf' or 'min-max', not {arguments.show(method)}")
    weights = [1.0] * len(rankings) if weights is None else weights
    if not rankings or not isinstance(weights, Iterable) or len(weights := list(weights)) != len(rankings):
        raise ArgumentError("fuse takes one or more rankings, and with weights, one for each")
    weights = [arguments.number_within("a weight", weight, 0) for weight in weights]
    if not any(map(_is_run, rankings)):
        return _fuse(rankings, weights, constant, method)
    runs = list(map(_by_query, rankings))
    queries = dict.fromkeys(query for run in runs for query in run)
    return {query: dict(_fuse([run.get(query, ()) for run in runs], weights, constant, method)) for query in queries}


def _is_run(ranking: object) -> bool:
    first = next(iter(ranking.values()), None) if isinstance(ranking, Mapping) else None
    # A score may be an array or a tensor with no dimensions, which only claims to be iterable.
    return isinstance(first, Iterable) and not isinstance(first, str) and getattr(first, "ndim", 1) > 0


def _by_query(run: Any) -> dict[str, Any]:
    if not isinstance(run, Mapping) or (run and not _is_run(run)):
        raise ArgumentError(f"a run can be fused only with other runs, not with {arguments.show(run)}")
    by_query = {arguments.identifier("a query's id", query): ranking for query, ranking in run.items()}
    if len(by_query) < len(run):
        raise ArgumentError("a run has the same query twice, once with an integer for its id and once with a string")
    return by_query


def _fuse(rankings: Sequence[Any], weights: list[float], constant: float, method: Method) -> list[tuple[str, float]]:
    addends: dict[str, list[float]] = {}
    for ranking, weight in zip(rankings, weights, strict=True):
        scores = _scores_of(ranking)
        if method == "rrf":
            values = [weight / (constant + rank) for rank in range(1, len(scores) + 1)]
        else:
            values = [weight * value for value in _min_max(scores.values())]
        for id_, value in zip(scores, values, strict=True):
            addends.setdefault(id_, []).append(value)
    # An exact sum keeps ties from depending on the order of the rankings.
    return sorted(((id_, math.fsum(values)) for id_, values in addends.items()), key=lambda pair: -pair[1])


def _scores_of(ranking: Any) -> dict[str, Any]:
    """Return a ranking's scores by id, best first. A bare id has None, and a repeated id counts where it is first."""
    if isinstance(ranking, Hits):
        return dict(zip(ranking.ids, ranking.scores.tolist(), strict=True))
    if isinstance(ranking, str | bytes | set | frozenset) or not isinstance(ranking, Iterable):
        wanted = "a list of ids, best first, or a run from read_run"
        raise ArgumentError(f"a ranking must be {wanted}, not {arguments.show(ranking)}")
    if isinstance(ranking, Mapping):
        pairs = sorted(((id_, _checked(score)) for id_, score in ranking.items()), key=lambda pair: -pair[1])
    else:
        pairs = list(map(_as_pair, ranking))
    scores: dict[str, Any] = {}
    for id_, score in pairs:
        scores.setdefault(id_ if type(id_) is str else arguments.identifier("each of a ranking's ids", id_), score)
    return scores


def _as_pair(item: Any) -> tuple[Any, Any]:
    if isinstance(item, Hit):
        return item.id, item.score
    return item if isinstance(item, tuple) and len(item) == 2 else (item, None)


def _checked(score: object) -> float:
    if type(score) is float and math.isfinite(score):
        return score
    if score is None:
        raise ArgumentError("a ranking has an id with no score: give scores, or fuse lists of ids with method='rrf'")
    return arguments.number_within("a score", score, -math.inf)


def _min_max(given: Iterable[object]) -> list[float]:
    scores = [_checked(score) / 2 for score in given]  # The difference of two halves cannot overflow.
    if scores != sorted(scores, reverse=True):
        raise ArgumentError("min-max needs each ranking's scores to fall from best to worst: negate any distances")
    if not scores or scores[0] == scores[-1]:
        return [1.0] * len(scores)
    return [(score - scores[-1]) / (scores[0] - scores[-1]) for score in scores]
