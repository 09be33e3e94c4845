from datetime import UTC, datetime

import pytest
from haystack import Document, Pipeline
from haystack.components.writers import DocumentWriter
from haystack.dataclasses import ByteStream, SparseEmbedding
from haystack.document_stores.errors import DocumentStoreError, DuplicateDocumentError
from haystack.document_stores.types import DuplicatePolicy
from haystack.testing import document_store as suite
from haystack.testing import document_store_async as async_suite
from haystack.utils.filters import document_matches_filter

from eliteness import ArgumentError, Index
from eliteness.integrations.haystack import ElitenessBM25Retriever, ElitenessDocumentStore

pytestmark = pytest.mark.slow
DOCUMENTS = [
    Document(id=f"d{n}", content="tea " * n + "pot", meta={"n": n, "day": f"2020-01-0{1 + n // 2}T0{n % 2}:00:00"})
    for n in range(1, 7)
]


class WithStore:
    @pytest.fixture
    def document_store(self):
        return ElitenessDocumentStore()


class TestStandard(
    WithStore,
    suite.DocumentStoreBaseExtendedTests,
    suite.CountDocumentsByFilterTest,
    suite.CountUniqueMetadataByFilterTest,
    suite.GetMetadataFieldsInfoTest,
    suite.GetMetadataFieldMinMaxTest,
    suite.GetMetadataFieldUniqueValuesTest,
):
    def test_write_documents(self, document_store):
        """The suite leaves the default policy to each store."""
        assert document_store.write_documents(DOCUMENTS[:1]) == 1
        with pytest.raises(DuplicateDocumentError):
            document_store.write_documents(DOCUMENTS[::-1])
        assert document_store.filter_documents() == DOCUMENTS[:1]


class TestStandardAsync(WithStore, *(value for name, value in vars(async_suite).items() if name.endswith("AsyncTest"))):
    async def test_write_documents_async(self, document_store):
        assert await document_store.write_documents_async(DOCUMENTS) == len(DOCUMENTS)
        with pytest.raises(DuplicateDocumentError):
            await document_store.write_documents_async(DOCUMENTS)


@pytest.fixture
def store(tmp_path):
    (store := ElitenessDocumentStore(tmp_path / "index", stem=False)).write_documents(DOCUMENTS)
    return store


def test_documents_come_back_whole_from_disk(store, tmp_path):
    documents = [
        Document(blob=ByteStream(b"\0\xff", {"a": 1}, "image/png"), embedding=[0.1, 0.2], score=0.5),
        Document(content="", sparse_embedding=SparseEmbedding([1], [0.5]), meta={"id": 1, "content": {"x": [None]}}),
    ]
    other = ElitenessDocumentStore(tmp_path / "index")
    assert store.write_documents([*documents, *documents], DuplicatePolicy.SKIP) == 2
    assert other.filter_documents() == [*DOCUMENTS, *documents]
    with pytest.raises(ArgumentError, match="empty filter"):
        store.delete_by_filter({})


@pytest.mark.parametrize("operator", ["==", "!=", ">", ">=", "<", "<="])
def test_filters_agree_with_the_frameworks_own(store, operator):
    operands = [("meta.n", 3), ("n", 2.5), ("meta.n", None), ("meta.unknown", 1), ("meta.day", "2020-01-02")]
    operands += [("meta.day", datetime(2020, 1, 2, 1, tzinfo=UTC)), ("score", 1)]
    for field, value in operands:
        comparison = {"field": field, "operator": operator, "value": value}
        for filters in comparison, {"operator": "NOT", "conditions": [comparison]}:
            expected = [document for document in DOCUMENTS if document_matches_filter(filters, document)]
            assert store.filter_documents(filters) == expected, filters


async def test_the_retriever(store):
    hits, few = store.index.search("tea"), {"field": "meta.n", "operator": "<", "value": 5}
    retriever = ElitenessBM25Retriever(store, few, top_k=3, filter_policy="merge")
    found = retriever.run("tea")["documents"]
    assert [(document.id, document.score) for document in found] == [(hit.id, hit.score) for hit in hits[2:5]]
    not_four = {"field": "id", "operator": "!=", "value": "d4"}
    (best,) = (await retriever.run_async("tea", not_four, top_k=1, scale_score=True))["documents"]
    assert (best.content, best.meta, best.score) == ("tea tea tea pot", DOCUMENTS[2].meta, hits.normalized_scores[3])
    assert retriever.run("tea", top_k=0) == retriever.run("teas") == {"documents": []}
    assert ElitenessBM25Retriever(store, sort="n", prefix=True).run("te")["documents"][0].id == "d1"


def test_a_pipeline_is_saved_and_loaded(store):
    (writing := Pipeline()).add_component("writer", DocumentWriter(store))
    writing.run({"documents": [Document(id="new", content="coffee")]})
    (pipeline := Pipeline()).add_component("search", ElitenessBM25Retriever(store, model="bm25:b=0", typos=True))
    loaded = Pipeline.loads(pipeline.dumps(), allowed_modules=["eliteness.*"])
    assert loaded.to_dict() == pipeline.to_dict()
    assert [document.id for document in loaded.run({"query": "cofee"})["search"]["documents"]] == ["new"]


def test_any_index_can_be_read(tmp_path):
    Index.create(tmp_path).add({"id": "a", "text": "Green tea", "year": 1961})
    store, filters = ElitenessDocumentStore(tmp_path), {"field": "meta.year", "operator": "==", "value": 1961}
    (found,) = ElitenessBM25Retriever(store, filters).run("tea")["documents"]
    assert (found.content, found.meta) == ("Green tea", {"id": "a", "year": 1961})
    with pytest.raises(DocumentStoreError):
        store.write_documents(DOCUMENTS)
