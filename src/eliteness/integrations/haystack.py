"""A Haystack document store and retriever. They need the extra `haystack`."""

import asyncio
import os
from collections.abc import Callable, Coroutine, Iterable, Iterator
from contextlib import suppress
from dataclasses import fields, replace
from datetime import datetime
from functools import wraps
from typing import Any, Concatenate, ParamSpec, Self, TypeVar

from eliteness._util.arguments import positive_integer, show
from eliteness._util.extras import needing
from eliteness.errors import ArgumentError
from eliteness.index import Index, searcher_of
from eliteness.integrations.options import COMPARISONS, RETRIEVER_OPTIONS, in_metadata
from eliteness.results.hits import Hits
from eliteness.search.options import refuse_unknown
from eliteness.storage.store import FolderStore

with needing("the Haystack document store", "haystack", "haystack-ai"):
    from haystack import Document, component, default_to_dict
    from haystack.document_stores.errors import DocumentStoreError, DuplicateDocumentError
    from haystack.document_stores.types import DuplicatePolicy, FilterPolicy, apply_filter_policy
    from haystack.utils.filters import document_matches_filter

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")
_Filters = dict[str, Any] | None

# A stored document has its content and its metadata under these keys, and any other attributes under the last.
_CONTENT, _META, _OTHERS = "document_content", "meta", "document"
_ATTRIBUTES = {field.name for field in fields(Document)}
_OTHER_ATTRIBUTES = sorted(_ATTRIBUTES - {"id", "content", "meta"})
_OPERATORS = COMPARISONS | {"not in": "nin"}
_TYPE_NAMES = {bool: "boolean", int: "int", float: "float"}


def _in_thread(
    method: Callable[Concatenate[Any, _Arguments], _Result],
) -> Callable[Concatenate[Any, _Arguments], Coroutine[Any, Any, _Result]]:
    """Return the asynchronous twin of a method."""

    @wraps(method)
    async def twin(self: Any, /, *arguments: _Arguments.args, **options: _Arguments.kwargs) -> _Result:
        return await asyncio.to_thread(method, self, *arguments, **options)

    return twin


class ElitenessDocumentStore:
    """A Haystack document store that keeps its documents in an `Index`. It needs the extra `haystack`.

    Each write is atomic. Each method that reads or writes documents has a twin whose name ends in `_async`.

    Args:
        path: The folder of an index, which is created if there is none. By default the index is in memory. An index
            that was made in another way, such as from files, can be read but not written to.
        **options: The options of analysis for a new index, such as `language`.

    Attributes:
        index: The index.

    Example:
        >>> store = ElitenessDocumentStore("tea.idx")
        >>> store.write_documents([Document(content="Green tea", meta={"year": 1961})])
        1
        >>> store.filter_documents({"field": "meta.year", "operator": "<", "value": 1970})[0].content
        'Green tea'
    """

    def __init__(self, path: str | os.PathLike[str] | None = None, **options: Any) -> None:
        self._path, self._options = None if path is None else os.fspath(path), options
        if path is None:
            self.index = Index(fields=[_CONTENT], **options)
        elif FolderStore(path).holds_index():
            self.index = Index.open(path, **{name: value for name, value in options.items() if callable(value)})
        else:
            self.index = Index.create(path, fields=[_CONTENT], **options)
        self._fields = searcher_of(self.index).reader.fields
        self._is_ours = self._fields.plain_key == _CONTENT
        self._prefix = f"{_META}." if self._is_ours else ""

    def to_dict(self) -> dict[str, Any]:
        """Return the store's path and options, without its documents."""
        return default_to_dict(self, path=self._path, **self._options)

    @classmethod
    def from_dict(cls, data: dict[str, Any]) -> Self:
        """Make a store again. One without a path is empty.

        Args:
            data: What `to_dict` returned.
        """
        return cls(**data["init_parameters"])

    def write_documents(self, documents: list[Document], policy: DuplicatePolicy = DuplicatePolicy.NONE) -> int:
        """Add documents, and return how many were written.

        Args:
            documents: The documents. Their `content` is searched, and the rest is stored.
            policy: What to do with an id that the store has, or that comes twice. The default is to fail.

        Raises:
            DuplicateDocumentError: An id is taken, and the policy is to fail. Nothing is written.
        """
        listed = list(documents) if isinstance(documents, Iterable) else [None]
        if isinstance(documents, str) or not all(isinstance(document, Document) for document in listed):
            raise ArgumentError(f"documents must be a list of Haystack's Documents, not {show(documents)}")
        with self._writable().transaction():
            if policy != DuplicatePolicy.OVERWRITE:
                listed = list(self._new_among(listed, skips=policy == DuplicatePolicy.SKIP))
            self.index.add(map(_stored, listed), replace=True)
        return len(listed)

    def _new_among(self, documents: list[Document], skips: bool) -> Iterator[Document]:
        doc_ids, seen = searcher_of(self.index).reader.find([document.id for document in documents]), set()
        for document, doc_id in zip(documents, doc_ids.tolist(), strict=True):
            if doc_id < 0 and document.id not in seen:
                seen.add(document.id)
                yield document
            elif not skips:
                raise DuplicateDocumentError(f"the id {show(document.id)} is taken: choose another DuplicatePolicy")

    def delete_documents(self, document_ids: list[str]) -> None:
        """Delete documents.

        Args:
            document_ids: Their ids. Unknown ones are ignored.
        """
        self._writable().delete(document_ids)

    def delete_all_documents(self) -> None:
        """Delete every document."""
        with self._writable().transaction():
            self.index.delete(self._passing(None).ids)

    def delete_by_filter(self, filters: dict[str, Any]) -> int:
        """Delete the documents that pass a filter, and return their number.

        Args:
            filters: A filter in Haystack's form, which may not be empty.
        """
        with self._writable().transaction():
            return self.index.delete(self._passing(_required(filters)).ids)

    def update_by_filter(self, filters: dict[str, Any], meta: dict[str, Any]) -> int:
        """Change the metadata of the documents that pass a filter, and return their number.

        Args:
            filters: A filter in Haystack's form, which may not be empty.
            meta: The keys to set. Others are kept.
        """
        with self._writable().transaction():
            changed = [replace(old, meta=old.meta | meta) for old in self.filter_documents(_required(filters))]
            return self.write_documents(changed, DuplicatePolicy.OVERWRITE)

    def count_documents(self) -> int:
        """Return the number of documents."""
        return len(self._newest())

    def count_documents_by_filter(self, filters: _Filters) -> int:
        """Return the number of documents that pass a filter.

        Args:
            filters: A filter in Haystack's form.
        """
        return self._newest().count(None, where=self._where(filters))

    def filter_documents(self, filters: _Filters = None) -> list[Document]:
        """Return the documents that pass a filter, in the order in which they were written.

        Args:
            filters: A filter in Haystack's form. The default is all the documents.
        """
        hits = self._passing(filters)
        return list(map(self._document, hits.ids, hits.documents))

    def get_metadata_fields_info(self) -> dict[str, dict[str, str]]:
        """Return the type of each key of the metadata, as in `{"year": {"type": "int"}}`."""
        pairs = (pair for document in self.filter_documents() for pair in document.meta.items())
        return {key: {"type": _TYPE_NAMES.get(type(value), "keyword")} for key, value in pairs if value is not None}

    def get_metadata_field_min_max(self, metadata_field: str) -> dict[str, Any]:
        """Return the `min` and the `max` of a key's numbers or, if it has none, of its texts.

        Args:
            metadata_field: A key of the metadata.
        """
        values = _distinct_values(self.filter_documents(), metadata_field)
        numbers: list[Any] = [value for value in values if isinstance(value, int | float)]
        ordered = numbers or [value for value in values if isinstance(value, str)]
        return {"min": min(ordered, default=None), "max": max(ordered, default=None)}

    def get_metadata_field_unique_values(
        self, metadata_field: str, search_term: str | None = None, from_: int = 0, size: int = 10,
        filters: _Filters = None,
    ) -> tuple[list[Any], int]:  # fmt: skip
        """Return a page of a key's distinct values, in the order of their text, and their total number.

        Args:
            metadata_field: A key of the metadata.
            search_term: A text that the values must contain, in any letter case.
            from_: How many values to skip.
            size: The most values to return.
            filters: A filter that the documents must pass.
        """
        values, part = _distinct_values(self.filter_documents(filters), metadata_field), (search_term or "").casefold()
        matching = sorted((value for value in values if part in str(value).casefold()), key=str)
        return matching[from_ : from_ + size], len(matching)

    def count_unique_metadata_by_filter(self, filters: _Filters, metadata_fields: list[str]) -> dict[str, int]:
        """Return the number of distinct values of some keys, among the documents that pass a filter.

        Args:
            filters: A filter in Haystack's form.
            metadata_fields: Keys of the metadata.
        """
        documents = self.filter_documents(filters)
        return {key.removeprefix("meta."): len(_distinct_values(documents, key)) for key in metadata_fields}

    write_documents_async = _in_thread(write_documents)
    delete_documents_async = _in_thread(delete_documents)
    delete_all_documents_async = _in_thread(delete_all_documents)
    delete_by_filter_async = _in_thread(delete_by_filter)
    update_by_filter_async = _in_thread(update_by_filter)
    count_documents_async = _in_thread(count_documents)
    count_documents_by_filter_async = _in_thread(count_documents_by_filter)
    filter_documents_async = _in_thread(filter_documents)
    get_metadata_fields_info_async = _in_thread(get_metadata_fields_info)
    get_metadata_field_min_max_async = _in_thread(get_metadata_field_min_max)
    get_metadata_field_unique_values_async = _in_thread(get_metadata_field_unique_values)
    count_unique_metadata_by_filter_async = _in_thread(count_unique_metadata_by_filter)

    def _retrieve(self, query: str, k: int, filters: _Filters, scales: bool, options: dict[str, Any]) -> list[Document]:
        index, options = self._newest(), in_metadata(self._prefix, options)
        hits = index.search(query, k, where=self._where(filters), **options)
        scores = hits.normalized_scores if scales else hits.scores
        return list(map(self._document, hits.ids, hits.documents, scores.tolist()))

    def _newest(self) -> Index:
        self.index.refresh()
        return self.index

    def _writable(self) -> Index:
        if not self._is_ours:
            raise DocumentStoreError("this index was not made by a document store: change it through `store.index`")
        return self.index

    def _passing(self, filters: _Filters) -> Hits:
        index = self._newest()
        return index.search(None, max(len(index), 1), where=self._where(filters))

    def _document(self, id_: str, stored: dict[str, Any], score: float | None = None) -> Document:
        if not self._is_ours:
            content, meta = self._fields.text_and_rest(stored)
            return Document(id=id_, content=content, meta=meta, score=score)
        attributes = {"id": id_, "content": stored[_CONTENT], "meta": stored[_META]}
        if _OTHERS not in stored:
            return Document(**attributes, score=score)
        return Document.from_dict(attributes | stored[_OTHERS] | ({} if score is None else {"score": score}))

    def _where(self, filters: _Filters) -> dict[str, Any] | None:
        """Translate a filter. Haystack itself applies the parts that the index cannot, and refuses malformed ones."""
        if not filters:
            return None
        if "field" not in filters and filters.get("operator") in ("AND", "OR", "NOT") and "conditions" in filters:
            clauses = [self._where(clause) or self._by_scanning(clause) for clause in filters["conditions"]]
            return {"not": {"and": clauses}} if filters["operator"] == "NOT" else {filters["operator"].lower(): clauses}
        with suppress(ArgumentError, KeyError):
            operator = _OPERATORS[filters["operator"]]
            where = {self._field(filters["field"]): {operator: _operand(operator, filters["value"])}}
            searcher_of(self.index).options.parse_filter(where)
            return where
        return self._by_scanning(filters)

    def _by_scanning(self, filters: dict[str, Any]) -> dict[str, Any]:
        return {
            "id": [
                id_
                for id_, stored in self.index.items()
                if document_matches_filter(filters, self._document(id_, stored))
            ]
        }

    def _field(self, name: str) -> str:
        if name == "id":
            return name
        if name == "content" and self._is_ours:
            return _CONTENT
        if name.startswith("meta.") or (name not in _ATTRIBUTES and "." not in name):
            return self._prefix + name.removeprefix("meta.")
        raise ArgumentError(f"the index cannot filter on {show(name)}")


@component
class ElitenessBM25Retriever:
    """A Haystack component that searches an `ElitenessDocumentStore`. It takes the place of `InMemoryBM25Retriever`.

    Args:
        document_store: The store to search.
        filters: A filter in Haystack's form.
        top_k: The most documents to return.
        scale_score: Whether to give scores from 0 to 1, as in `Hits.normalized_scores`.
        filter_policy: Whether the filter of a run replaces this one, or is merged with it.
        model: The spec of a model, such as `"bm25:k1=0.9,b=0.4"`. The default is the index's.
        **options: The options of `Index.search`, such as `typos` and `sort`, but for `where` and `facets`. The fields
            that they name are keys of the metadata.

    Example:
        >>> store = ElitenessDocumentStore()
        >>> store.write_documents([Document(content="Green tea"), Document(content="Black coffee")])
        2
        >>> [document.content for document in ElitenessBM25Retriever(store).run("teas")["documents"]]
        ['Green tea']
    """

    def __init__(
        self,
        document_store: ElitenessDocumentStore,
        filters: _Filters = None,
        top_k: int = 10,
        scale_score: bool = False,
        filter_policy: FilterPolicy | str = FilterPolicy.REPLACE,
        model: str | None = None,
        **options: Any,
    ) -> None:
        if not isinstance(document_store, ElitenessDocumentStore):
            raise TypeError(f"document_store must be an ElitenessDocumentStore, not {show(document_store)}")
        refuse_unknown(options, RETRIEVER_OPTIONS)
        self.document_store, self.filters, self.scale_score = document_store, filters, scale_score
        self.top_k, self.filter_policy = positive_integer("top_k", top_k), FilterPolicy(filter_policy)
        self.options = {"model": model, **options}

    def to_dict(self) -> dict[str, Any]:
        """Return the retriever's settings, and its store's."""
        settings = {"filters": self.filters, "top_k": self.top_k, "scale_score": self.scale_score, **self.options}
        store, policy = self.document_store.to_dict(), self.filter_policy.value
        return default_to_dict(self, document_store=store, filter_policy=policy, **settings)

    @classmethod
    def from_dict(cls, data: dict[str, Any]) -> Self:
        """Make a retriever again.

        Args:
            data: What `to_dict` returned.
        """
        settings = data["init_parameters"]
        return cls(**settings | {"document_store": ElitenessDocumentStore.from_dict(settings["document_store"])})

    @component.output_types(documents=list[Document])
    def run(
        self, query: str, filters: _Filters = None, top_k: int | None = None, scale_score: bool | None = None
    ) -> dict[str, list[Document]]:
        """Search, and return the `documents` with their scores, best first. `run_async` does so on another thread.

        Args:
            query: The text to search for.
            filters: A filter, which the `filter_policy` combines with the retriever's.
            top_k: The most documents to return, in place of the retriever's.
            scale_score: Whether to give scores from 0 to 1, in place of the retriever's choice.
        """
        filters = apply_filter_policy(self.filter_policy, self.filters, filters)
        k, scales = self.top_k if top_k is None else top_k, self.scale_score if scale_score is None else scale_score
        return {"documents": self.document_store._retrieve(query, k, filters, scales, self.options) if k else []}

    run_async = _in_thread(run)


def _stored(document: Document) -> dict[str, Any]:
    stored = {"id": document.id, _CONTENT: document.content, _META: document.meta}
    if others := {name: value for name in _OTHER_ATTRIBUTES if (value := getattr(document, name)) is not None}:
        stored[_OTHERS] = {name: v.to_dict() if hasattr(v, "to_dict") else v for name, v in others.items()}
    return stored


def _required(filters: _Filters) -> dict[str, Any]:
    if not filters:
        raise ArgumentError("an empty filter would pass every document")
    return filters


def _operand(operator: str, value: Any) -> Any:
    """Return the value of a comparison as the index takes it, or raise `ArgumentError` if it would mean another."""
    if operator in ("in", "nin") and isinstance(value, list):
        return [_operand("eq", item) for item in value]
    if isinstance(value, str) and value[4:5] == value[7:8] == "-":
        with suppress(ValueError):  # To Haystack, a date is its first moment and not the whole day.
            value = datetime.fromisoformat(value)
    if operator in ("in", "nin") or (operator not in ("eq", "ne") and isinstance(value, str)):
        raise ArgumentError(f"the index would read {show(value)} otherwise than Haystack does")
    return value


def _distinct_values(documents: list[Document], key: str) -> list[Any]:
    values = (document.meta.get(key.removeprefix("meta.")) for document in documents)
    return list({repr(value): value for value in values if value is not None}.values())
