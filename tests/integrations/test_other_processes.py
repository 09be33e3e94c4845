"""An index and each retriever, sent to the workers of multiprocessing, Ray and Dask."""

import multiprocessing
from functools import partial
from operator import methodcaller

import dask
import pytest
from conftest import ROOT

from benchmarks.ray_cluster import cluster_of
from eliteness import Index, read
from eliteness.cluster import runtime
from eliteness.cluster.runtime import ray
from eliteness.integrations import langchain, llama_index, pyterrier

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore")]  # Ray leaves its log files open.
QUERY = "wing flutter"


@pytest.fixture(scope="module")
def calls(tmp_path_factory):
    indexes = Index(), Index.create(tmp_path_factory.mktemp("index"))
    calls = []
    for index in indexes:
        index.add(read(ROOT / "examples"))
        calls += [
            partial(methodcaller("search", QUERY), index),
            partial(methodcaller("invoke", QUERY), langchain.ElitenessRetriever(index=index)),
            partial(methodcaller("retrieve", QUERY), llama_index.ElitenessRetriever(index)),
            partial(methodcaller("search", QUERY), pyterrier.Retriever(index)),
        ]
    return calls


def shown(results):
    return [str(getattr(result, "ids", result)) for result in results]


def by_multiprocessing(calls):
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        return [pool.apply(call) for call in calls]


def by_dask(calls):
    return dask.compute(*(dask.delayed(call)() for call in calls), scheduler="processes", num_workers=1)


def by_ray(calls):
    with cluster_of(1) as cluster:
        runtime.connect(cluster.address)
        return ray.get(ray.remote(lambda calls: [call() for call in calls]).remote(calls))


@pytest.mark.parametrize("run", [by_multiprocessing, by_dask, by_ray])
def test_a_worker_gets_the_same_results(calls, run):
    expected = shown(call() for call in calls)
    assert all("flutter" in result for result in expected)
    assert shown(run(calls)) == expected
