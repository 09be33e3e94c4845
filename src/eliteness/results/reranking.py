"""Giving hits new scores from the caller's function, such as a cross-encoder."""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from eliteness._util.arguments import show
from eliteness._util.arrays import Array
from eliteness.errors import ArgumentError
from eliteness.scoring.top_docs import hits_of
from eliteness.storage.reader import IndexReader

Reranker: TypeAlias = Callable[[str, list[str]], ArrayLike]
"""A function of a query and some texts, which gives a number for each text. Higher is better."""

_MAX_SCORE = float(np.finfo(np.float32).max)


class RerankedContext:
    """The query context of reranked hits. It differs from the search's only in how scores are normalized."""

    def __init__(self, context: object) -> None:
        self._context = context

    def __getattr__(self, name: str) -> Any:
        return getattr(self._context, name)

    def normalize(self, query: object, scores: Array) -> Array:
        """Apply the logistic function, since a cross-encoder's scores are usually log odds."""
        return np.exp(-np.logaddexp(0, -scores.astype(np.float64)))


def checked_reranker(name: str, score: Reranker) -> Reranker:
    if not callable(score):
        raise ArgumentError(f"{name} must be a function of a query and a list of texts, not {show(score)}")
    return score


def rerank(reader: IndexReader, doc_ids: Array, score: Reranker, query: object) -> Array:
    """Return the keys of some documents with their new scores, best first. Equal scores keep their order."""
    checked_reranker("score", score)
    if not isinstance(query, str):
        raise ArgumentError("reranking needs the text of a query, and these hits have none: pass a string as query")
    texts = [reader.fields.text_and_rest(document)[0] for document in reader.documents(doc_ids)]
    scores = _checked_scores(score(query, texts), len(doc_ids)) if texts else np.zeros(0)
    order = np.argsort(-scores, kind="stable")
    return hits_of(doc_ids[order], scores[order].astype(np.float32))


def _checked_scores(returned: Any, count: int) -> Array:
    try:
        # Some models give a generator, and some a column.
        scores = np.array(list(returned), np.float64)
        if scores.shape in ((count,), (count, 1)) and (abs(scores) <= _MAX_SCORE).all():
            return scores.ravel()
    except (TypeError, ValueError, OverflowError):
        pass
    raise ArgumentError(f"a reranker must return one finite number for each of its {count} texts, not {show(returned)}")
