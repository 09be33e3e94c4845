"""The retrievers take every option of a search that their frameworks have a place for."""

import pickle

import pytest
from catalogue import DOCUMENTS, OPTIONS, QUERY, catalogue, expected
from llama_index.core.schema import TextNode

from eliteness.integrations import langchain, llama_index, pyterrier
from eliteness.search.options import ScoreArguments, SearchArguments

pytestmark = [
    pytest.mark.slow,
    pytest.mark.parametrize("name", sorted(SearchArguments.__annotations__.keys() - {"where", "facets"})),
]
IDS, TEXTS = ([document[key] for document in DOCUMENTS] for key in ("id", "text"))
METADATA = [{"shop": document["shop"], "price": document["price"]} for document in DOCUMENTS]


def test_langchain(name):
    index, option, make = catalogue(), {name: OPTIONS[name]}, langchain.ElitenessRetriever
    for documents in (
        pickle.loads(pickle.dumps(make(index=index, k=10, **option))).invoke(QUERY),
        make.from_texts(TEXTS, METADATA, IDS, k=10, **option).invoke(QUERY),
        make.from_texts(TEXTS, METADATA, IDS).invoke(QUERY, k=10, **option),
    ):
        assert [(document.id, document.metadata["score"]) for document in documents] == expected(index, name)


def test_llama_index(name):
    index, options = catalogue(), {name: OPTIONS[name], "similarity_top_k": 10}
    nodes = [
        TextNode(id_=id_, text=text, metadata=metadata, excluded_embed_metadata_keys=list(metadata))
        for id_, text, metadata in zip(IDS, TEXTS, METADATA, strict=True)
    ]
    make = llama_index.ElitenessRetriever
    for retriever in make(index, **options), make.from_defaults(nodes=nodes, **options):
        assert [(found.id_, found.score) for found in retriever.retrieve(QUERY)] == expected(index, name)


def test_pyterrier(name):
    index, option = catalogue(), {name: OPTIONS[name]}
    results = pyterrier.Retriever(index, **option).fuse_rank_cutoff(9).search(QUERY)
    assert list(zip(results["docno"], results["score"], strict=True)) == expected(index, name)
    if name in ScoreArguments.__annotations__:
        reranked = pyterrier.Reranker(index, **option)(pyterrier.Retriever(index).search(QUERY))
        assert reranked["score"].tolist() == index.score(QUERY, reranked["docno"], **option).tolist()
    with pytest.raises(TypeError, match=f"no option '{name}z'"):
        pyterrier.Retriever(index, **{f"{name}z": True})
