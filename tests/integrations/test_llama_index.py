import pytest
from llama_index.core import SummaryIndex
from llama_index.core.schema import Document, IndexNode, NodeRelationship, RelatedNodeInfo, TextNode
from llama_index.core.storage.docstore import SimpleDocumentStore
from llama_index.core.vector_stores.types import FilterOperator, MetadataFilter, MetadataFilters
from llama_index.core.vector_stores.utils import build_metadata_filter_fn

from eliteness import Index
from eliteness.integrations.llama_index import ElitenessRetriever

pytestmark = pytest.mark.slow
NODES = [
    TextNode(id_="a", text="tea", metadata={"year": 1961, "tags": ["x", "y"], "by": "Ann Lee"}, start_char_idx=4),
    TextNode(
        id_="b", text="tea", metadata={"year": 1975, "tags": ["y"], "by": ""}, excluded_embed_metadata_keys=["year"]
    ),
    TextNode(id_="c", text="tea", relationships={NodeRelationship.SOURCE: RelatedNodeInfo(node_id="book")}),
    IndexNode(id_="d", text="tea", index_id="elsewhere", metadata={"tags": []}),
    Document(id_="e", text="tea", metadata={"year": 1999}),
]


def ids(found):
    return sorted(hit.node_id for hit in found)


async def test_nodes_come_back_as_they_were_also_from_disk(tmp_path):
    (docstore := SimpleDocumentStore()).add_documents(NODES)
    ElitenessRetriever.from_defaults(docstore=docstore).persist(tmp_path)
    retriever = ElitenessRetriever.from_persist_dir(tmp_path, similarity_top_k=9)
    found = await retriever.aretrieve("tea")
    assert sorted((hit.node for hit in found), key=lambda node: node.node_id) == NODES
    assert [hit.score for hit in found] == retriever.index.search("tea").scores.tolist()
    assert (ids(retriever.retrieve("1961")), ids(retriever.retrieve("1975"))) == (["a"], [])


CONDITIONS = [
    *(("year", sign, 1975) for sign in ("==", "!=", ">", ">=", "<", "<=")),
    *(("year", sign, [1961, 1999]) for sign in ("in", "nin")),
    *(("tags", sign, ["x", "y"]) for sign in ("any", "all")),
    *(("tags", "contains", "x"), ("tags", "is_empty", None), ("by", "is_empty", None)),
    *(("by", "text_match", "n L"), ("by", "text_match_insensitive", "LEE")),
]


@pytest.mark.parametrize("condition", ["and", "or", "not"])
def test_filters_agree_with_the_frameworks_own(condition):
    assert {sign for _, sign, _ in CONDITIONS} == {operator.value for operator in FilterOperator}
    retriever, by_id = ElitenessRetriever.from_defaults(nodes=NODES, similarity_top_k=9), {n.node_id: n for n in NODES}
    conditions = [MetadataFilter(key=key, operator=sign, value=value) for key, sign, value in CONDITIONS]
    for clauses in [[], *([leaf] for leaf in conditions), *([leaf, conditions[3]] for leaf in conditions)]:
        filters = MetadataFilters(filters=clauses, condition=condition)
        passes = build_metadata_filter_fn(lambda id_: by_id[id_].metadata, filters)
        retriever.filters = MetadataFilters(filters=[filters])
        assert ids(retriever.retrieve("tea")) == list(filter(passes, by_id)), clauses


def test_any_index():
    (index := Index()).add({"id": "a", "text": "tea", "year": 1961})
    filters = MetadataFilters(filters=[MetadataFilter(key="year", value=1961)])
    (found,) = ElitenessRetriever(index, filters=filters).retrieve("tea")
    assert (found.text, found.metadata) == ("tea", {"id": "a", "year": 1961})


async def test_an_index_node_leads_into_its_retriever(tmp_path):
    inner = ElitenessRetriever.from_defaults(nodes=[TextNode(id_="green", text="green tea")])
    node = IndexNode(id_="link", text="all about tea", index_id="teas", obj=inner)
    outer = ElitenessRetriever.from_defaults(nodes=[node, TextNode(id_="pot", text="a tea pot")])
    assert ids(outer.retrieve("tea")) == ids(await outer.aretrieve("tea")) == ["green", "pot"]
    assert node.obj is inner
    outer.persist(tmp_path)
    assert ids(ElitenessRetriever.from_persist_dir(tmp_path).retrieve("tea")) == ["link", "pot"]
    assert ids(ElitenessRetriever.from_persist_dir(tmp_path, objects=[node]).retrieve("tea")) == ["green", "pot"]
    assert ids(ElitenessRetriever.from_defaults(SummaryIndex(objects=[node])).retrieve("tea")) == ["green"]
