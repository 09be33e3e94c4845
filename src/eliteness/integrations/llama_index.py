"""A LlamaIndex retriever."""

import asyncio
import os
from collections.abc import Iterable
from functools import cache
from typing import Any, Self

from eliteness._util.extras import needing
from eliteness.analysis import config
from eliteness.errors import ArgumentError
from eliteness.index import Index, searcher_of
from eliteness.models import Model

with needing("the LlamaIndex retriever", "llama-index", "llama-index-core"):
    from llama_index.core.constants import DEFAULT_SIMILARITY_TOP_K
    from llama_index.core.retrievers import BaseRetriever
    from llama_index.core.schema import (
        BaseNode,
        Document,
        ImageDocument,
        ImageNode,
        IndexNode,
        MetadataMode,
        Node,
        NodeWithScore,
        QueryBundle,
        TextNode,
    )
    from llama_index.core.vector_stores.types import MetadataFilter, MetadataFilters

# An index names one of these, and can make nothing else.
_KINDS: dict[str, Any] = {
    kind.__name__: kind for kind in (ImageDocument, Document, Node, IndexNode, ImageNode, TextNode)
}
_TEXT = "node_text"
_OPERATORS = {"==": "eq", "!=": "ne", ">": "gt", ">=": "gte", "<": "lt", "<=": "lte", "in": "in", "nin": "nin"}
_OPERATORS |= {"any": "in", "contains": "eq", "text_match": "contains", "text_match_insensitive": "icontains"}


class ElitenessRetriever(BaseRetriever):
    def __init__(
        self,
        index: Index,
        similarity_top_k: int = DEFAULT_SIMILARITY_TOP_K,
        *,
        filters: MetadataFilters | None = None,
        model: Model | str | None = None,
        **options: Any,
    ) -> None:
        """Any `Index` will do, and retrievers with different filters can share one."""
        self.index, self.similarity_top_k, self.filters, self.model = index, similarity_top_k, filters, model
        super().__init__(**options)

    @classmethod
    def from_defaults(
        cls, index: Any = None, nodes: Iterable[BaseNode] | None = None, docstore: Any = None, **options: Any
    ) -> Self:
        """From a LlamaIndex index, nodes or a docstore. Takes the options of the retriever and of an `Index`."""
        if sum(source is not None for source in (index, nodes, docstore)) != 1:
            raise ArgumentError("pass exactly one of index, nodes and docstore")
        if nodes is None:
            nodes = (index.docstore if docstore is None else docstore).docs.values()
        own = Index(fields=[_TEXT], **_taken_for_index(options))
        (retriever := cls(own, **options)).add_nodes(nodes)
        return retriever

    def add_nodes(self, nodes: Iterable[BaseNode], *, replace: bool = False) -> int:
        """A known id replaces its node. One that comes twice needs `replace`. Embeddings are not kept."""
        if not self._prefix():
            raise ArgumentError("this index was not made from nodes: add documents to it with its own add")
        return self.index.add(map(_document_of, nodes), replace=replace)

    def persist(self, path: str | os.PathLike[str]) -> None:
        """Write the index to a new or empty folder. A retriever that is opened from it commits its changes there."""
        self.index.save(path)

    @classmethod
    def from_persist_dir(cls, path: str | os.PathLike[str], **options: Any) -> Self:
        return cls(Index.open(path, **_taken_for_index(options)), **options)

    def _retrieve(self, query_bundle: QueryBundle) -> list[NodeWithScore]:
        where = None if self.filters is None else _where(self.filters, self._prefix())
        hits = self.index.search(query_bundle.query_str, self.similarity_top_k, model=self.model, where=where)
        found = zip(hits.ids, hits.documents, hits.scores.tolist(), strict=True)
        return [NodeWithScore(node=self._node_of(id_, document), score=score) for id_, document, score in found]

    async def _aretrieve(self, query_bundle: QueryBundle) -> list[NodeWithScore]:
        return await asyncio.to_thread(self._retrieve, query_bundle)

    def _prefix(self) -> str:
        """Nodes have their metadata under one key, and other documents have it among their own."""
        return "metadata." if searcher_of(self.index).reader.fields.plain_key == _TEXT else ""

    def _node_of(self, id_: str, document: dict[str, Any]) -> Any:
        if (kind := _KINDS.get(str(document.get("node_kind")))) is None:
            text, metadata = searcher_of(self.index).reader.fields.text_and_rest(document)
            return TextNode(id_=id_, text=text, metadata=metadata)
        own_text = {"text": document[_TEXT]} if issubclass(kind, TextNode) else {}
        return kind(**{"id_": id_, "metadata": document["metadata"], **own_text, **document["node"]})


def _taken_for_index(options: dict[str, Any]) -> dict[str, Any]:
    return {name: options.pop(name) for name in config.OPTIONS if name in options}


def _document_of(node: BaseNode) -> dict[str, Any]:
    kind = next((name for name, kind in _KINDS.items() if isinstance(node, kind)), None)
    if kind is None:
        raise ArgumentError(f"expected a node with text, not a {type(node).__name__}")
    text, rest = node.get_content(MetadataMode.EMBED), {}
    # Most of a node is as it would be anyway, and needs no writing.
    names = {name for name, usual in _defaults(_KINDS[kind]).items() if getattr(node, name) != usual}
    if names:
        rest = node.model_dump(mode="json", include=names)
    if isinstance(node, TextNode) and node.text != text:
        rest["text"] = node.text
    return {"id": node.id_, _TEXT: text, "metadata": node.metadata, "node_kind": kind, "node": rest}


@cache
def _defaults(kind: Any) -> dict[str, Any]:
    names = kind.model_fields.keys() - {"id_", "embedding", "metadata", "text", "obj"}
    return {name: kind.model_fields[name].get_default(call_default_factory=True) for name in names}


def _where(filters: Any, prefix: str) -> dict[str, Any]:
    if not isinstance(filters, MetadataFilter):
        parts, condition = (
            [_where(own, prefix) for own in filters.filters],
            filters.condition.value if filters.condition else "and",
        )
        return {"not": {"or": parts}} if condition == "not" else {condition if parts else "and": parts}
    field, operator = prefix + filters.key, filters.operator.value
    values = filters.value if isinstance(filters.value, list) else [filters.value]
    if operator == "is_empty":
        return {field: [None, ""]}
    if operator == "all":
        return {"and": [{field: value} for value in values]}
    return {field: {_OPERATORS[operator]: values if operator in ("in", "nin", "any") else filters.value}}
