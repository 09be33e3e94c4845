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
from eliteness.integrations.options import COMPARISONS, RETRIEVER_OPTIONS, in_metadata
from eliteness.models import Model

with needing("the LlamaIndex retriever", "llama-index", "llama-index-core"):
    from llama_index.core import schema
    from llama_index.core.constants import DEFAULT_SIMILARITY_TOP_K
    from llama_index.core.retrievers import BaseRetriever
    from llama_index.core.schema import BaseNode, IndexNode, MetadataMode, NodeWithScore, QueryBundle, TextNode
    from llama_index.core.vector_stores.types import MetadataFilter, MetadataFilters

# A stored node names one of these classes, so reading an index can construct nothing else.
_NODE_CLASSES = {
    name: getattr(schema, name) for name in ("ImageDocument", "Document", "Node", "IndexNode", "ImageNode", "TextNode")
}
_TEXT = "node_text"
_OPERATORS = COMPARISONS | {"nin": "nin", "any": "in", "contains": "eq"}
_OPERATORS |= {"text_match": "contains", "text_match_insensitive": "icontains"}


class ElitenessRetriever(BaseRetriever):
    """A LlamaIndex retriever over an `Index`. It needs the extra `llama-index`.

    Args:
        index: Any `Index`, which retrievers with different filters can share. To make one from nodes, use
            `from_defaults`.
        similarity_top_k: The most nodes to return.
        filters: Any `MetadataFilters`, which may be nested. `CONTAINS` is for lists, and `TEXT_MATCH` is for parts of
            a text. A key that no node has is an error.
        model: A model or its spec. The default is the index's.
        **options: The options of LlamaIndex's `BaseRetriever`, and those of `Index.search`, such as `typos` and `sort`,
            but for `where` and `facets`. The fields that they name are keys of the metadata.

    Example:
        >>> from llama_index.core.schema import TextNode
        >>> ElitenessRetriever.from_defaults(nodes=[TextNode(text="Green tea")]).persist("nodes.idx")
        >>> retriever = ElitenessRetriever.from_persist_dir("nodes.idx", similarity_top_k=5)
        >>> retriever.retrieve("tea")[0].text
        'Green tea'
    """

    def __init__(
        self,
        index: Index,
        similarity_top_k: int = DEFAULT_SIMILARITY_TOP_K,
        *,
        filters: MetadataFilters | None = None,
        model: Model | str | None = None,
        **options: Any,
    ) -> None:
        self.index, self.similarity_top_k, self.filters, self.model = index, similarity_top_k, filters, model
        self.search_options = {name: options.pop(name) for name in RETRIEVER_OPTIONS if name in options}
        super().__init__(**options)

    @classmethod
    def from_defaults(
        cls, index: Any = None, nodes: Iterable[BaseNode] | None = None, docstore: Any = None, **options: Any
    ) -> Self:
        """Index nodes in memory, and return a retriever over them.

        Args:
            index: A LlamaIndex index, whose docstore has the nodes.
            nodes: The nodes themselves.
            docstore: A docstore that has the nodes.
            **options: The options of the retriever, and the options of analysis that `Index` takes, such as `language`.

        Raises:
            ArgumentError: Not exactly one of `index`, `nodes` and `docstore` is given.
        """
        if sum(source is not None for source in (index, nodes, docstore)) != 1:
            raise ArgumentError("pass exactly one of index, nodes and docstore")
        if nodes is None:
            nodes = (index.docstore if docstore is None else docstore).docs.values()
        retriever = cls(Index(fields=[_TEXT], **_pop_analysis_options(options)), **options)
        # A LlamaIndex index keeps the objects of its index nodes apart from its docstore.
        retriever.object_map = getattr(index, "_object_map", {}) | retriever.object_map
        retriever.add_nodes(nodes)
        return retriever

    def add_nodes(self, nodes: Iterable[BaseNode], *, replace: bool = False) -> int:
        """Add nodes to the index, without their embeddings. One with a known id replaces the earlier one.

        The `obj` of an `IndexNode`, such as another retriever, is kept in this retriever's `object_map`, and is
        searched in the node's place. It is not persisted, so pass `objects` or `object_map` to `from_persist_dir`.

        Args:
            nodes: The nodes.
            replace: Whether to keep the later of two that have one id. Otherwise they are an error.

        Returns:
            The number of nodes that were taken.

        Raises:
            ArgumentError: The index was not made from nodes.
        """
        if not self._metadata_prefix():
            raise ArgumentError("this index was not made from nodes: add documents to it with its own add")
        objects = {}

        def document_of(node: BaseNode) -> dict[str, Any]:
            if isinstance(node, IndexNode) and node.obj is not None:
                objects[node.index_id] = node.obj
                node = node.model_copy(update={"obj": None})
            return _document_of(node)

        count = self.index.add(map(document_of, nodes), replace=replace)
        self.object_map = self.object_map | objects
        return count

    def persist(self, path: str | os.PathLike[str]) -> None:
        """Write a copy of the index to disk. It has the nodes, but not the retriever's settings.

        Args:
            path: A new or empty folder.
        """
        self.index.save(path)

    @classmethod
    def from_persist_dir(cls, path: str | os.PathLike[str], **options: Any) -> Self:
        """Open a persisted index, and return a retriever over it. Its `add_nodes` then commits to that folder.

        Args:
            path: The folder of the index.
            **options: The options of the retriever, and any functions that `Index.open` needs.
        """
        return cls(Index.open(path, **_pop_analysis_options(options)), **options)

    def _retrieve(self, query_bundle: QueryBundle) -> list[NodeWithScore]:
        where = None if self.filters is None else _where(self.filters, self._metadata_prefix())
        options = in_metadata(self._metadata_prefix(), self.search_options)
        hits = self.index.search(
            query_bundle.query_str, self.similarity_top_k, model=self.model, where=where, **options
        )
        found = zip(hits.ids, hits.documents, hits.scores.tolist(), strict=True)
        return [NodeWithScore(node=self._node_of(id_, document), score=score) for id_, document, score in found]

    async def _aretrieve(self, query_bundle: QueryBundle) -> list[NodeWithScore]:
        return await asyncio.to_thread(self._retrieve, query_bundle)

    def _metadata_prefix(self) -> str:
        """Return the prefix of metadata keys. Nodes have their metadata under one key, and other documents do not."""
        return "metadata." if searcher_of(self.index).reader.fields.plain_key == _TEXT else ""

    def _node_of(self, id_: str, document: dict[str, Any]) -> Any:
        if (kind := _NODE_CLASSES.get(str(document.get("node_kind")))) is None:
            text, metadata = searcher_of(self.index).reader.fields.text_and_rest(document)
            return TextNode(id_=id_, text=text, metadata=metadata)
        text_field = {"text": document[_TEXT]} if issubclass(kind, TextNode) else {}
        return kind(**{"id_": id_, "metadata": document["metadata"], **text_field, **document["node"]})


def _pop_analysis_options(options: dict[str, Any]) -> dict[str, Any]:
    return {name: options.pop(name) for name in config.OPTIONS if name in options}


def _document_of(node: BaseNode) -> dict[str, Any]:
    kind = next((name for name, kind in _NODE_CLASSES.items() if isinstance(node, kind)), None)
    if kind is None:
        raise ArgumentError(f"expected a node with text, not a {type(node).__name__}")
    text = node.get_content(MetadataMode.EMBED)
    # Only the fields that differ from their defaults are stored.
    names = {name for name, default in _defaults(_NODE_CLASSES[kind]).items() if getattr(node, name) != default}
    rest = node.model_dump(mode="json", include=names) if names else {}
    if isinstance(node, TextNode) and node.text != text:
        rest["text"] = node.text
    return {"id": node.id_, _TEXT: text, "metadata": node.metadata, "node_kind": kind, "node": rest}


@cache
def _defaults(kind: Any) -> dict[str, Any]:
    names = kind.model_fields.keys() - {"id_", "embedding", "metadata", "text", "obj"}
    return {name: kind.model_fields[name].get_default(call_default_factory=True) for name in names}


def _where(filters: Any, prefix: str) -> dict[str, Any]:
    """Translate LlamaIndex's filters into a filter of the index."""
    if not isinstance(filters, MetadataFilter):
        clauses = [_where(clause, prefix) for clause in filters.filters]
        condition = filters.condition.value if filters.condition else "and"
        return {"not": {"or": clauses}} if condition == "not" else {condition if clauses else "and": clauses}
    field, operator = prefix + filters.key, filters.operator.value
    values = filters.value if isinstance(filters.value, list) else [filters.value]
    if operator == "is_empty":
        return {field: [None, ""]}
    if operator == "all":
        return {"and": [{field: value} for value in values]}
    return {field: {_OPERATORS[operator]: values if operator in ("in", "nin", "any") else filters.value}}
