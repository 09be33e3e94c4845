"""Reciprocal rank fusion (Cormack, Clarke and Büttcher, 2009), for hybrid search."""

import math
from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias

from eliteness._util import arguments
from eliteness.errors import ArgumentError
from eliteness.results.hits import Hit, Hits

Ranking: TypeAlias = Iterable[str | int | Hit | tuple[str | int, float]] | Mapping[Any, float]


def fuse(*rankings: Ranking, weights: Iterable[float] | None = None, constant: float = 60) -> list[tuple[str, float]]:
    """Combine rankings by reciprocal rank fusion, as for hybrid search.

    A document's score is the sum, over the rankings that have it, of weight / (constant + rank). Ranks start at 1.

    Args:
        *rankings: Each is hits, ids or `(id, score)` pairs, best first, or a mapping of ids to scores, highest best.
        weights: A weight of 0 or more for each ranking. By default, all are 1.
        constant: A number of 0 or more. The higher it is, the less the top ranks stand out.

    Returns:
        `(id, score)` pairs, best first. Equal scores come in the order in which the ids are first met.

    Raises:
        ArgumentError: There is no ranking, one has no order, or there is not one weight for each.

    Example:
        >>> index = Index()
        >>> index.add(["Green tea", "Black tea", "Matcha"])
        3
        >>> by_embedding = {"2": 0.9, "0": 0.8}
        >>> [id for id, score in fuse(index.search("green tea"), by_embedding)]
        ['0', '2', '1']
    """
    constant = arguments.number_within("constant", constant, 0)
    weights = [1.0] * len(rankings) if weights is None else weights
    if not rankings or not isinstance(weights, Iterable) or len(weights := list(weights)) != len(rankings):
        raise ArgumentError("fuse takes one or more rankings, and with weights, one for each")
    addends: dict[str, list[float]] = {}
    for ranking, weight in zip(rankings, weights, strict=True):
        weight = arguments.number_within("a weight", weight, 0)
        for rank, id_ in enumerate(dict.fromkeys(_ids_of(ranking)), 1):
            addends.setdefault(id_, []).append(weight / (constant + rank))
    # An exact sum keeps ties from depending on the order of the rankings.
    return sorted(((id_, math.fsum(values)) for id_, values in addends.items()), key=lambda pair: -pair[1])


def _ids_of(ranking: Any) -> list[str]:
    if isinstance(ranking, Hits):
        return ranking.ids
    if isinstance(ranking, str | bytes | set | frozenset) or not isinstance(ranking, Iterable):
        raise ArgumentError(f"a ranking must be a list of ids, best first, not {arguments.show(ranking)}")
    if isinstance(ranking, Mapping):
        scores = {id_: arguments.number_within("a score", score, -math.inf) for id_, score in ranking.items()}
        ranking = sorted(scores, key=lambda id_: -scores[id_])
    return arguments.identifiers("a ranking's ids", map(_id_of, ranking))


def _id_of(item: Any) -> Any:
    if isinstance(item, Hit):
        return item.id
    return item[0] if isinstance(item, tuple) and len(item) == 2 else item
