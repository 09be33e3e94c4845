"""A LangChain retriever."""

import asyncio
from collections.abc import Iterable, Mapping, Sequence
from itertools import repeat
from typing import Any, Self

from eliteness._util.extras import needing
from eliteness.errors import ArgumentError
from eliteness.index import Index, searcher_of
from eliteness.models import Model

with needing("the LangChain retriever", "langchain", "langchain-core"):
    from langchain_core.documents import Document
    from langchain_core.retrievers import BaseRetriever
    from pydantic import ConfigDict

_CONTENT = "page_content"
_COMBINING = ("and", "or", "not")


class ElitenessRetriever(BaseRetriever):
    """`k`, `model`, `filter` and `syntax` can also be given for one call. A hit's score is `metadata["score"]`."""

    model_config = ConfigDict(arbitrary_types_allowed=True, extra="forbid")

    index: Index
    k: int = 4
    model: Model | str | None = None
    filter: Mapping[str, Any] | None = None
    """It holds for every call, also for one that has a filter of its own."""
    syntax: bool = False
    score_key: str = "score"

    @classmethod
    def from_documents(cls, documents: Iterable[Document], *, path: Any = None, **options: Any) -> Self:
        """Takes the options of the retriever and of an `Index`. With a `path`, the index is made there."""
        own = {name: options.pop(name) for name in list(options) if name in cls.model_fields}
        index = (
            Index(fields=[_CONTENT], **options) if path is None else Index.create(path, fields=[_CONTENT], **options)
        )
        (retriever := cls(index=index, **own)).add_documents(documents)
        return retriever

    @classmethod
    def from_texts(
        cls,
        texts: Iterable[str],
        metadatas: Iterable[dict[str, Any]] | None = None,
        ids: Sequence[str] | None = None,
        **options: Any,
    ) -> Self:
        listed = [texts] if isinstance(texts, str) else list(texts)
        given = [list(column) if column is not None else list(repeat(None, len(listed))) for column in (metadatas, ids)]
        if any(len(column) != len(listed) for column in given):
            raise ArgumentError("metadatas and ids must each have one item for each text")
        rows = zip(listed, *given, strict=True)
        return cls.from_documents((Document(text, metadata=own or {}, id=id_) for text, own, id_ in rows), **options)

    def add_documents(self, documents: Iterable[Document], *, replace: bool = False) -> int:
        """A known id replaces its document. One that comes twice is an error, unless `replace` keeps the later."""
        key = searcher_of(self.index).reader.fields.plain_key
        mappings = ({"id": one.id, key: one.page_content, "metadata": one.metadata} for one in documents)
        return self.index.add(mappings, replace=replace)

    def _get_relevant_documents(
        self, query: str, *, run_manager: Any = None, verbose: bool = False, **given: Any
    ) -> list[Document]:
        if unknown := given.keys() - {"k", "model", "filter", "syntax"}:
            raise ArgumentError(f"a call takes k, model, filter and syntax, not {', '.join(sorted(unknown))}")
        fields, filters = searcher_of(self.index).reader.fields, [self.filter, given.get("filter")]
        is_ours = fields.plain_key == _CONTENT
        where = {"and": [_in_metadata(own) if is_ours else own for own in filters if own]} if any(filters) else None
        how = {name: given.get(name, getattr(self, name)) for name in ("k", "model", "syntax")}
        hits, found = self.index.search(query, where=where, **how), []
        for id_, score, document in zip(hits.ids, hits.scores.tolist(), hits.documents, strict=True):
            if is_ours:
                text, metadata = document[_CONTENT], document.get("metadata", {})
            else:
                text, metadata = fields.text_and_rest(document)
            found.append(Document(text, id=id_, metadata={**metadata, self.score_key: score}))
        return found

    async def _aget_relevant_documents(self, query: str, *, run_manager: Any = None, **given: Any) -> list[Document]:
        return await asyncio.to_thread(self._get_relevant_documents, query, **given)


def _in_metadata(where: Any) -> Any:
    """With each key as the documents have it."""
    if isinstance(where, list | tuple):
        return list(map(_in_metadata, where))
    if not isinstance(where, Mapping):
        return where
    return {
        key if is_combining else f"metadata.{key}": _in_metadata(value) if is_combining else value
        for key, value in where.items()
        for is_combining in [str(key).removeprefix("$") in _COMBINING]
    }
