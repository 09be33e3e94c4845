"""A LangChain retriever."""

import asyncio
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, Self

from eliteness._util.arguments import number_within
from eliteness._util.extras import needing
from eliteness.errors import ArgumentError
from eliteness.index import Index, searcher_of
from eliteness.integrations.options import RETRIEVER_OPTIONS, in_metadata
from eliteness.models import Model

with needing("the LangChain retriever", "langchain", "langchain-core"):
    from langchain_core.documents import Document
    from langchain_core.retrievers import BaseRetriever
    from pydantic import ConfigDict, Field, create_model

_CONTENT = "page_content"
_BOOLEAN_OPERATORS = ("and", "or", "not")
_CALL_OPTIONS = ("k", "model", "filter", "score_threshold", *RETRIEVER_OPTIONS)

if TYPE_CHECKING:
    _WithSearchOptions = BaseRetriever
else:  # It has a field for each option of a search. The index checks their values.
    _WithSearchOptions = create_model(
        "_WithSearchOptions", __base__=BaseRetriever, **dict.fromkeys(RETRIEVER_OPTIONS, (Any, None))
    )


class ElitenessRetriever(_WithSearchOptions):
    """A LangChain retriever over an `Index`. It needs the extra `langchain`.

    It also takes the options of `Index.search`, such as `typos` and `sort`, but for `where` and `facets`. The fields
    that they name are keys of the metadata. `invoke` and `ainvoke` take them too, and `k`, `model`, `filter` and
    `score_threshold`, for one call.

    Args:
        index: Any index. To make one from LangChain's documents, use `from_documents` or `from_texts`.
        k: The most documents to return.
        model: A model or its spec. The default is the index's.
        filter: A filter on the keys of the metadata, as for `where` in `Index.search`. If a call has a filter too, both
            must hold.
        syntax: Whether to read operators in queries.
        score_key: The key of the metadata under which each document gets its score.
        score_threshold: The least relevance that a document must have. As elsewhere in LangChain it is from 0 to 1, on
            the scale of `Hits.normalized_scores`. Each document then has it in its metadata, as `relevance_score`.

    Example:
        >>> retriever = ElitenessRetriever.from_texts(["Green tea", "Black tea"], [{"year": 1961}, {"year": 1975}], k=2)
        >>> (found,) = retriever.invoke("teas", filter={"year": {"$gt": 1970}})
        >>> found.page_content, round(found.metadata["score"], 2)
        ('Black tea', 0.18)
    """

    model_config = ConfigDict(arbitrary_types_allowed=True, extra="forbid")

    index: Index
    k: int = 4
    model: Model | str | None = None
    filter: Mapping[str, Any] | None = None
    syntax: bool = False
    score_key: str = "score"
    score_threshold: float | None = Field(None, ge=0, le=1)

    @classmethod
    def from_documents(cls, documents: Iterable[Document], *, path: Any = None, **options: Any) -> Self:
        """Index LangChain documents, and return a retriever over them.

        Args:
            documents: The documents. Their `page_content` is searched.
            path: A new or empty folder for the index. By default it is in memory.
            **options: The options of the retriever, and those of `Index` other than `fields`.
        """
        settings = {name: options.pop(name) for name in list(options) if name in cls.model_fields}
        new_index = Index if path is None else partial(Index.create, path)
        retriever = cls(index=new_index(fields=[_CONTENT], **options), **settings)
        retriever.add_documents(documents)
        return retriever

    @classmethod
    def from_texts(
        cls,
        texts: Iterable[str],
        metadatas: Iterable[dict[str, Any]] | None = None,
        ids: Sequence[str] | None = None,
        **options: Any,
    ) -> Self:
        """Index texts, and return a retriever over them.

        Args:
            texts: The texts.
            metadatas: The metadata of each text.
            ids: The id of each text. By default they are numbered.
            **options: The options of `from_documents`.

        Raises:
            ArgumentError: `metadatas` or `ids` does not have one item for each text.
        """
        texts = [texts] if isinstance(texts, str) else list(texts)
        columns: list[Any] = [[None] * len(texts) if column is None else list(column) for column in (metadatas, ids)]
        if any(len(column) != len(texts) for column in columns):
            raise ArgumentError("metadatas and ids must each have one item for each text")
        rows = zip(texts, *columns, strict=True)
        documents = (Document(text, metadata=metadata or {}, id=id_) for text, metadata, id_ in rows)
        return cls.from_documents(documents, **options)

    def add_documents(self, documents: Iterable[Document], *, replace: bool = False) -> int:
        """Add LangChain documents to the index. One with a known id replaces the earlier one.

        Args:
            documents: The documents.
            replace: Whether to keep the later of two that have one id. Otherwise they are an error.

        Returns:
            The number of documents that were taken.
        """
        key = searcher_of(self.index).reader.fields.plain_key
        mappings = ({"id": doc.id, key: doc.page_content, "metadata": doc.metadata} for doc in documents)
        return self.index.add(mappings, replace=replace)

    def _get_relevant_documents(
        self, query: str, *, run_manager: Any = None, verbose: bool = False, **overrides: Any
    ) -> list[Document]:
        if unknown := overrides.keys() - _CALL_OPTIONS:
            raise ArgumentError(f"a call takes {', '.join(_CALL_OPTIONS)}, not {', '.join(sorted(unknown))}")
        fields, filters = searcher_of(self.index).reader.fields, [self.filter, overrides.get("filter")]
        # An index from `from_documents` has the metadata under one key. In any other, it is the document's own keys.
        is_nested = fields.plain_key == _CONTENT
        clauses = [_in_metadata(clause) if is_nested else clause for clause in filters if clause]
        settings = {name: overrides.get(name, getattr(self, name)) for name in _CALL_OPTIONS if name != "filter"}
        threshold = settings.pop("score_threshold")
        threshold = None if threshold is None else number_within("score_threshold", threshold, 0, 1)
        settings = in_metadata("metadata." if is_nested else "", settings)
        hits = self.index.search(query, where={"and": clauses} if clauses else None, **settings)
        found = []
        for id_, score, document in zip(hits.ids, hits.scores.tolist(), hits.documents, strict=True):
            if is_nested:
                text, metadata = document[_CONTENT], document.get("metadata", {})
            else:
                text, metadata = fields.text_and_rest(document)
            found.append(Document(text, id=id_, metadata={**metadata, self.score_key: score}))
        if threshold is None:
            return found
        for result, relevance in zip(found, hits.normalized_scores.tolist(), strict=True):
            result.metadata["relevance_score"] = relevance
        return [result for result in found if result.metadata["relevance_score"] >= threshold]

    async def _aget_relevant_documents(
        self, query: str, *, run_manager: Any = None, **overrides: Any
    ) -> list[Document]:
        return await asyncio.to_thread(self._get_relevant_documents, query, **overrides)


def _in_metadata(where: Any) -> Any:
    """Rewrite a filter on the metadata's keys as one on the stored documents, where they are under `metadata`."""
    if isinstance(where, list | tuple):
        return list(map(_in_metadata, where))
    if not isinstance(where, Mapping):
        return where
    rewritten = {}
    for key, value in where.items():
        if str(key).removeprefix("$") in _BOOLEAN_OPERATORS:
            rewritten[key] = _in_metadata(value)
        else:
            rewritten[f"metadata.{key}"] = value
    return rewritten
