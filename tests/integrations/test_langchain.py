import pytest
from langchain_core.documents import Document
from langchain_tests.integration_tests import RetrieversIntegrationTests

from eliteness import ArgumentError, Index
from eliteness.integrations.langchain import ElitenessRetriever

pytestmark = pytest.mark.slow
DOCUMENTS = [Document("tea " * n, id=f"d{n}", metadata={"n": n, "title": "milk", "id": n % 2}) for n in range(1, 7)]


class TestStandard(RetrieversIntegrationTests):
    retriever_constructor = property(lambda _: ElitenessRetriever)
    retriever_constructor_params = property(lambda _: {"index": ElitenessRetriever.from_documents(DOCUMENTS).index})
    retriever_query_example = property(lambda _: "tea")


async def test_scores_filters_and_k_for_each_call(tmp_path):
    ElitenessRetriever.from_documents(DOCUMENTS, path=tmp_path, stem=False)
    retriever = ElitenessRetriever(index=(index := Index.open(tmp_path)), filter={"id": 1})
    (best,) = retriever.invoke("tea", k=1)
    assert best == Document(
        "tea " * 5, id="d5", metadata=DOCUMENTS[4].metadata | {"score": index.score("tea", "d5")[0]}
    )
    options = {"filter": {"$or": [{"n": {"$lt": 3}}, {"n": 3}]}, "model": "bm25:b=0"}
    assert [document.id for document in await retriever.ainvoke("tea", **options)] == ["d3", "d1"]
    assert retriever.batch(["milk", "teas"]) == [[], []]
    with pytest.raises(ArgumentError, match="not where"):
        retriever.invoke("tea", where={"n": 1})


def test_texts_and_any_index():
    retriever = ElitenessRetriever.from_texts(["tea", "tea pot"], [{"a": 1}, {"a": 2}], k=1)
    assert [(document.id, document.metadata["a"]) for document in retriever.invoke("tea")] == [("0", 1)]
    (index := Index()).add({"id": "a", "title": "Tea", "text": "Green", "year": 1961})
    (found,) = ElitenessRetriever(index=index).invoke("tea", filter={"year": 1961})
    assert (found.page_content, set(found.metadata)) == ("Tea\n\nGreen", {"id", "title", "year", "score"})


def test_a_score_threshold_is_a_relevance_from_0_to_1():
    retriever = ElitenessRetriever.from_documents(DOCUMENTS, k=6)
    hits = retriever.index.search("tea")
    threshold = hits.normalized_scores[2]
    found = retriever.invoke("tea", score_threshold=threshold)
    assert [document.id for document in found] == hits.ids[:3]
    assert [document.metadata["relevance_score"] for document in found] == hits.normalized_scores[:3].tolist()
    strict = ElitenessRetriever(index=retriever.index, score_threshold=1)
    assert (strict.invoke("tea"), len(strict.invoke("tea", score_threshold=None))) == ([], 4)
    with pytest.raises(ArgumentError, match="score_threshold"):
        retriever.invoke("tea", score_threshold=2.5)
