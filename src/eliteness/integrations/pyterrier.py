"""PyTerrier transformers, which work in `pt.Experiment` and need no Java. They need the extra `pyterrier`."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any, Unpack

import numpy as np

from eliteness._util.arrays import ranges
from eliteness._util.extras import needing
from eliteness.errors import ArgumentError
from eliteness.index import Index, searcher_of
from eliteness.integrations.options import RETRIEVER_OPTIONS
from eliteness.models import Model
from eliteness.query.filters.conditions import Where
from eliteness.query.plain import Query
from eliteness.results.hits import ids_of_all, scores_of_all
from eliteness.search.options import ScoreArguments, refuse_unknown

with needing("a PyTerrier transformer", "pyterrier", "pyterrier"):
    import pandas as pd
    import pyterrier as pt

_WEIGHTED_WORD = re.compile(r"(.+)\^(-?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)")
# Terrier's query expansion starts the queries that it writes with this.
_CONTROL = "applypipeline:off"
_RESULT_COLUMNS = ("qid", "query", "docno", "score", "rank")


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
            inp: A frame with the columns `qid` and `query`, in which `word^5` weighs a word. A column `query_toks`, of
                mappings from words to weights, takes the place of `query`. If the frame has results, which have a
                `docno`, those are ranked again.
        """
        with pt.validate.any(inp, context=self) as validator:
            for column in "query", "query_toks":
                validator.query_frame([column])
                validator.result_frame([column])
        if "docno" in inp:
            return self._rerank(inp)
        runs = self.index.search_many(
            _queries(inp, self.options),
            self.num_results,
            model=self.model,
            where=self.where,
            threads=self.threads,
            **self.options,
        )
        sizes = np.array(list(map(len, runs)), np.int64)
        columns: dict[str, Any] = {
            "docno": _column(ids_of_all(runs)),
            "score": scores_of_all(runs).astype(np.float64),
            "rank": ranges(np.full(len(runs), pt.model.FIRST_RANK), sizes),
        }
        if keys := self._stored_keys():
            columns |= _columns([document for hits in runs for document in hits.documents], keys)
        rows = np.repeat(np.arange(len(inp)), sizes)
        return pd.DataFrame({name: column.array.take(rows) for name, column in inp.items()} | columns, copy=False)

    def _rerank(self, results: pd.DataFrame) -> pd.DataFrame:
        if self.where is not None and len(results):
            where = {"and": [self.where, {"id": results["docno"].unique().tolist()}]}
            results = results[results["docno"].astype(str).isin(self.index.search(None, len(results), where=where).ids)]
        options = {name: value for name, value in self.options.items() if name in ScoreArguments.__annotations__}
        if arranging := self.options.keys() - options.keys():
            raise ArgumentError(f"results are ranked again by score alone, so {min(arranging)} cannot apply to them")
        ranked = Reranker(self.index, self.model, where=self.where, **options).transform(results)
        ranked = ranked[ranked["rank"] < pt.model.FIRST_RANK + self.num_results].reset_index(drop=True)
        return TextLoader(self.index, keys).transform(ranked) if (keys := self._stored_keys()) else ranked

    def _stored_keys(self) -> list[str]:
        return [key for key in self.metadata if key != "docno"]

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
            inp: A frame with the columns `qid`, `docno`, and `query` or `query_toks` as for `Retriever`.
        """
        with pt.validate.any(inp, context=self) as validator:
            for column in "query", "query_toks":
                validator.result_frame([column])
        scores, ids = np.zeros(len(inp)), inp["docno"].to_numpy()
        keys = ["qid"] if "query_toks" in inp else ["qid", "query"]
        by_query = list(map(np.asarray, inp.groupby(keys, dropna=False).indices.values()))
        for rows, query in zip(by_query, _queries(inp.iloc[[rows[0] for rows in by_query]], self.options), strict=True):
            scores[rows] = self.index.score(query, ids[rows].tolist(), model=self.model, **self.options)
        groups = pd.factorize(inp["qid"])[0]
        sizes = np.bincount(groups)
        ranked = inp.assign(score=scores).iloc[np.lexsort((-scores, groups))].reset_index(drop=True)
        return ranked.assign(rank=ranges(np.full(len(sizes), pt.model.FIRST_RANK), sizes))

    def __repr__(self) -> str:
        return f"eliteness.Reranker({self.model or self.index.default_model})"


class TextLoader(pt.Transformer):
    """A PyTerrier transformer that adds stored keys to results. `pt.text.get_text(index, ...)` returns one.

    Args:
        index: An index that has every `docno` of the results as an id.
        fields: The keys to add as columns. `"*"` stands for all but the id and the columns that PyTerrier defines.

    Example:
        >>> index = Index()
        >>> index.add([{"docno": "a", "text": "Green tea"}, {"docno": "b", "text": "Black coffee"}])
        2
        >>> (Retriever(index) >> pt.text.get_text(index, "text")).search("tea")["text"].tolist()
        ['Green tea']
    """

    def __init__(self, index: Index, fields: Sequence[str] | str = "*") -> None:
        self.index, self.fields = index, fields

    def transform(self, inp: pd.DataFrame) -> pd.DataFrame:
        """Return the results with a column for each key. A document that lacks the key has a missing value.

        Args:
            inp: A frame with the column `docno`.
        """
        pt.validate.columns(inp, includes=["docno"], context=self)
        reader = searcher_of(self.index).reader
        documents = reader.documents(reader.require(inp["docno"].astype(str).tolist()))
        keys = [self.fields] if isinstance(self.fields, str) else list(self.fields)
        if self.fields == "*":
            # An empty frame gets the first document's columns, from which PyTerrier learns what a pipeline gives.
            sample = documents or reader.documents(reader.live_doc_ids()[:1])
            found = dict.fromkeys(key for document in sample for key in document if isinstance(key, str))
            keys = [key for key in found if key not in _RESULT_COLUMNS and not reader.fields.is_id(key)]
        return inp.assign(**_columns(documents, [key for key in keys if key != "docno"]))

    def __repr__(self) -> str:
        return f"eliteness.TextLoader({self.fields!r})"


def _text_loader(self: Index, fields: Sequence[str] | str = "*", *, verbose: bool = False) -> TextLoader:  # noqa: D417
    """Return a PyTerrier transformer that adds stored keys to results. `pt.text.get_text` calls this.

    The method exists once `eliteness.integrations.pyterrier` has been imported.

    Args:
        fields: The keys to add as columns, or `"*"` for all.
        verbose: It is ignored, since loading needs no progress bar.
    """
    return TextLoader(self, fields)


# `pt.text.get_text` takes only an object with this method, which `Index` cannot define without needing PyTerrier.
Index.text_loader = _text_loader  # type: ignore[attr-defined]


def _queries(frame: pd.DataFrame, options: Mapping[str, Any]) -> list[Query | None]:
    """Return each row's query. With `syntax`, the index reads any weights itself."""
    if "query_toks" in frame:
        return list(frame["query_toks"].tolist())
    return [text if options.get("syntax") else _with_weights(text) for text in frame["query"].tolist()]


def _with_weights(text: str) -> Query:
    """Read the weights of Terrier's query language, as in `wing^5 flutter`."""
    if not isinstance(text, str) or "^" not in text:
        return text
    weights = defaultdict[str, float](float)
    for word in text.replace(_CONTROL, "").split():
        match = _WEIGHTED_WORD.fullmatch(word)
        weights[match[1] if match else word] += float(match[2]) if match else 1
    return dict(weights)


def _columns(documents: list[dict[str, Any]], keys: list[str]) -> dict[str, Any]:
    return {key: _column([document.get(key) for document in documents]) for key in keys}


def _column(values: list[Any]) -> Any:
    """An empty list would become a column of floats, so it gets the type that texts have."""
    return values or pd.Series([""]).array[:0]
