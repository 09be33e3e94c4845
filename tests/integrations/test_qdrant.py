import pytest
from qdrant_client import QdrantClient, models

from eliteness import SparseExport, read_queries

pytestmark = pytest.mark.slow


def test_qdrant_ranks_as_the_index_does(cranfield):
    index, client = cranfield[0], QdrantClient(":memory:")
    client.create_collection("papers", sparse_vectors_config={"bm25": models.SparseVectorParams()})
    export = SparseExport(index)
    vectors = export.documents().items()
    points = [
        models.PointStruct(id=int(id_), vector={"bm25": models.SparseVector(**vector._asdict())})
        for id_, vector in vectors
    ]
    client.upsert("papers", points)
    for query in list(read_queries(cranfield[1]).values())[:5]:
        found = client.query_points("papers", models.SparseVector(**export.query(query)._asdict()), using="bm25").points
        assert [str(point.id) for point in found] == index.search(query).ids
        assert [point.score for point in found] == pytest.approx(index.search(query).scores, rel=1e-5)
