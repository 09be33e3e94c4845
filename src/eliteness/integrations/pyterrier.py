"""PyTerrier transformers, which work in `pt.Experiment` and need no Java. They need the extra `pyterrier`."""

from typing import Any, Unpack

import numpy as np

from eliteness._util.arrays import ranges
from eliteness._util.extras import needing
from eliteness.index import Index
from eliteness.integrations.options import RETRIEVER_OPTIONS
from eliteness.models import Model
from eliteness.query.filters.conditions import Where
from eliteness.results.hits import ids_of_all, scores_of_all
from eliteness.search.options import ScoreArguments, refuse_unknown

with needing("the PyTerrier transformers", "pyterrier", "pyterrier"):
    import pandas as pd
    import pyterrier as pt


class Retriever(pt.Transformer):
    """A PyTerrier transformer from queries to results.

    Args:
        index: The index to search. `Index.add` takes a dataset's `get_corpus_iter()`.
        model: A model or its spec. The default is the index's.
        num_results: The most results for each query.
        where: A filter, as for `Index.search`.
        metadata: The keys of the stored documents to add as columns.
        threads: How many threads to use. The default is all usable cores.
        **options: The other options of `Index.search`, such as `typos` and `boost`, but for `facets`. With `sort`, the
            ranks follow its order, and PyTerrier's measures still go by the scores.

    Example:
        >>> index = Index()
        >>> index.add([{"docno": "a", "text": "Green tea"}, {"docno": "b", "text": "Tea for tea time"}])
        2
        >>> Retriever(index, metadata=["text"]).search("green")[["docno", "rank", "text"]].to_numpy().tolist()
        [['a', 0, 'Green tea']]
    """

    def __init__(
        self,
        index: Index,
        model: Model | str | None = None,
        num_results: int = 1000,
        *,
        where: Where | None = None,
        metadata: tuple[str, ...] | list[str] = (),
        threads: int | None = None,
        **options: Any,
    ) -> None:
        refuse_unknown(options, RETRIEVER_OPTIONS)
        self.index, self.model, self.num_results = index, model, num_results
        self.where, self.metadata, self.threads, self.options = where, metadata, threads, options

    def transform(self, inp: pd.DataFrame) -> pd.DataFrame:
        """Search for each query, and return a row for each hit, with `docno`, `score` and `rank`.

        Args:
            inp: A frame with the columns `qid` and `query`.
        """
        pt.validate.query_frame(inp, ["query"], context=self)
        runs = self.index.search_many(
            inp["query"].tolist(),
            self.num_results,
            model=self.model,
            where=self.where,
            threads=self.threads,
            **self.options,
        )
        sizes = np.array(list(map(len, runs)), np.int64)
        columns: dict[str, Any] = {
            "docno": ids_of_all(runs),
            "score": scores_of_all(runs).astype(np.float64),
            "rank": ranges(np.full(len(runs), pt.model.FIRST_RANK), sizes),
        }
        if keys := [key for key in self.metadata if key != "docno"]:
            documents = [document for hits in runs for document in hits.documents]
            columns |= {key: [document.get(key) for document in documents] for key in keys}
        rows = np.repeat(np.arange(len(inp)), sizes)
        return pd.DataFrame({name: column.array.take(rows) for name, column in inp.items()} | columns, copy=False)

    def fuse_rank_cutoff(self, k: int) -> "Retriever":
        """Return a retriever that stops at a rank. PyTerrier calls this when it compiles `retriever % k`.

        Args:
            k: The most results for each query.
        """
        options: dict[str, Any] = {"where": self.where, "metadata": self.metadata, "threads": self.threads}
        return Retriever(self.index, self.model, min(k, self.num_results), **options, **self.options)

    def __repr__(self) -> str:
        return f"eliteness.Retriever({self.model or self.index.default_model})"


class Reranker(pt.Transformer):
    """A PyTerrier transformer that gives results the scores that a search of the index would, and sorts them again.

    Args:
        index: An index that has every `docno` of the results as an id.
        model: A model or its spec. The default is the index's.
        **options: The options of `Index.score`, such as `typos` and `boost`.

    Example:
        >>> index = Index()
        >>> index.add([{"docno": "a", "text": "Green tea"}, {"docno": "b", "text": "Tea for tea time"}])
        2
        >>> pipeline = Retriever(index, "tfidf", num_results=100) >> Reranker(index, "elite")
        >>> pipeline.search("green tea")["docno"].tolist()
        ['a', 'b']
    """

    def __init__(self, index: Index, model: Model | str | None = None, **options: Unpack[ScoreArguments]) -> None:
        refuse_unknown(options, ScoreArguments.__annotations__)
        self.index, self.model, self.options = index, model, options

    def transform(self, inp: pd.DataFrame) -> pd.DataFrame:
        """Return the results with new scores and ranks.

        Args:
            inp: A frame with the columns `qid`, `query` and `docno`.
        """
        pt.validate.result_frame(inp, ["query"], context=self)
        scores, ids, queries = np.zeros(len(inp)), inp["docno"].to_numpy(), inp["query"].to_numpy()
        for rows in map(np.asarray, inp.groupby(["qid", "query"], dropna=False).indices.values()):
            scores[rows] = self.index.score(queries[rows[0]], ids[rows].tolist(), model=self.model, **self.options)
        groups = pd.factorize(inp["qid"])[0]
        sizes = np.bincount(groups)
        ranked = inp.assign(score=scores).iloc[np.lexsort((-scores, groups))].reset_index(drop=True)
        return ranked.assign(rank=ranges(np.full(len(sizes), pt.model.FIRST_RANK), sizes))

    def __repr__(self) -> str:
        return f"eliteness.Reranker({self.model or self.index.default_model})"
