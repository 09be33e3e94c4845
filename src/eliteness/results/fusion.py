"""Reciprocal rank fusion (Cormack, Clarke and Büttcher, 2009), for hybrid search."""

import math
from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias

from eliteness._util import arguments
from eliteness.errors import ArgumentError
from eliteness.results.hits import Hit, Hits

Ranking: TypeAlias = Iterable[str | int | Hit | tuple[str | int, float]] | Mapping[Any, float]


def fuse(*rankings: Ranking, weights: Iterable[float] | None = None, constant: float = 60) -> list[tuple[str, float]]:
    """(id, score), best first, where a score is the sum over the rankings of weight / (constant + rank).

    A ranking is hits, ids or (id, score) pairs, best first; or a mapping of ids to scores, the highest best.
    Equal scores come in the order in which the ids are first met.
    """
    constant = arguments.number_within("constant", constant, 0)
    shares = [1.0] * len(rankings) if weights is None else list(weights) if isinstance(weights, Iterable) else []
    if not rankings or len(shares) != len(rankings):
        raise ArgumentError("fuse takes one or more rankings, and with weights, one for each")
    parts: dict[str, list[float]] = {}
    for ranking, share in zip(rankings, shares, strict=True):
        weight = arguments.number_within("a weight", share, 0)
        for rank, id_ in enumerate(dict.fromkeys(_ids_of(ranking)), 1):
            parts.setdefault(id_, []).append(weight / (constant + rank))
    return sorted(((id_, math.fsum(own)) for id_, own in parts.items()), key=lambda pair: -pair[1])


def _ids_of(ranking: Any) -> list[str]:
    if isinstance(ranking, Hits):
        return ranking.ids
    if isinstance(ranking, str | bytes | set | frozenset) or not isinstance(ranking, Iterable):
        raise ArgumentError(f"a ranking must be a list of ids, best first, not {arguments.show(ranking)}")
    if isinstance(ranking, Mapping):
        scores = {id_: arguments.number_within("a score", score, -math.inf) for id_, score in ranking.items()}
        ranking = sorted(scores, key=lambda id_: -scores[id_])
    ids = (
        one.id if isinstance(one, Hit) else one[0] if isinstance(one, tuple) and len(one) == 2 else one
        for one in ranking
    )
    return arguments.identifiers("a ranking's ids", ids)
