import copy
import gc
import multiprocessing
import pickle
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import pytest
from conftest import ROOT

from eliteness import DamagedIndexError, Index, IndexNotFoundError, StorageError, TokenRanker


def ranking(index):
    hits = index.search("wing flutter")
    return hits.ids, hits.scores.tolist(), hits.documents, hits[0].snippet


@pytest.fixture(params=["memory", "disk", "shards"])
def index(request, tmp_path):
    shards = 2 if request.param == "shards" else None
    index = Index() if request.param == "memory" else Index.create(tmp_path / "index", shards=shards)
    index.sync(ROOT / "examples")
    index.add(["Wing flutter", "Flutter of panels"])
    index.delete("balance")
    index.set_default_model("bm25:k1=0.9")
    return index


@pytest.mark.parametrize("protocol", [2, pickle.HIGHEST_PROTOCOL])
def test_a_copy_has_the_same_results_model_sources_and_numbering(index, protocol):
    twin = pickle.loads(pickle.dumps(pickle.loads(pickle.dumps(index, protocol)), protocol))
    assert ranking(twin) == ranking(index)
    assert (twin.default_model, twin.info()["sources"]) == (index.default_model, index.info()["sources"])
    twin.add("Canard")
    assert twin.search("canard").ids == ["2"]
    twin.check()


def test_an_index_reaches_a_spawned_process(index):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        assert pool.submit(Index.search, index, "wing flutter").result().ids == ranking(index)[0]


def test_a_copy_in_memory_is_independent():
    (index := Index()).add("Green tea")
    for twin in copy.copy(index), copy.deepcopy(index):
        twin.add("Black tea")
        assert (len(index), len(twin)) == (1, 2)
    assert len(pickle.loads(pickle.dumps(Index()))) == 0


def test_an_index_on_disk_is_pickled_by_its_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (index := Index.create("notes")).add(f"Note {number}" for number in range(1000))
    pickled = pickle.dumps(index)
    index.add("A later note")
    monkeypatch.chdir(ROOT)
    assert len(pickled) < 1000
    assert len(pickle.loads(pickled)) == 1001
    (tmp_path / "notes").rename(tmp_path / "moved")
    with pytest.raises(IndexNotFoundError, match="notes"):
        pickle.loads(pickled)


def test_a_pickle_has_nothing_of_deleted_documents():
    (index := Index(stem=False)).add([{"id": "private", "text": "swordfish"}, *map(str, range(100))])
    assert b"swordfish" in pickle.dumps(index)
    index.delete("private")
    pickled = pickle.dumps(index)
    assert b"swordfish" not in pickled
    assert b"private" not in pickled
    assert pickle.loads(pickled).info()["deleted"] == 0


def test_damage_to_a_pickle_is_found():
    (index := Index(stem=False)).add("swordfish")
    with pytest.raises(DamagedIndexError, match="pickled index"):
        pickle.loads(pickle.dumps(index).replace(b"swordfish", b"swordfisk")).search("swordfish")


@pytest.mark.parametrize("is_on_disk", [False, True])
def test_functions_go_with_the_index(tmp_path, is_on_disk):
    index = Index.create(tmp_path, tokenizer=str.split) if is_on_disk else Index(tokenizer=str.split)
    index.add(["C++ rocks", "C rocks"])
    assert pickle.loads(pickle.dumps(index)).search("C++").ids == ["0"]


def test_a_token_ranker_pickles():
    ranker = TokenRanker("bm25").fit([["green", "tea"], ["black", "tea"], ["coffee"]])
    ranking = ranker.rank(["green"])
    assert pickle.loads(pickle.dumps(ranker)).rank(["green"]) == ranking


def test_a_closed_index_refuses_every_call_but_its_hits_stay(index):
    expected = ranking(index)[2]
    with index as entered:
        hits = entered.search("wing flutter")
    index.close()
    calls = len, pickle.dumps, Index.refresh, Index.compact, lambda ix: ix.search("wing"), lambda ix: ix.add("wing")
    for call in calls:
        with pytest.raises(StorageError, match="closed"):
            call(index)
    assert hits.documents == expected


def test_a_transaction_inside_a_with_block_commits(tmp_path):
    with Index.create(tmp_path) as index, index.transaction():
        index.add("Green tea")
    assert len(Index.open(tmp_path)) == 1


@pytest.mark.skipif(not Path("/proc/self/maps").exists(), reason="needs Linux")
def test_closing_unmaps_the_files_without_waiting_for_the_garbage_collector(tmp_path, request):
    Index.create(tmp_path).add({"text": f"wing flutter w{number}", "year": number} for number in range(50_000))
    gc.collect()
    gc.disable()
    request.addfinalizer(gc.enable)
    with Index.open(tmp_path) as index:
        for options in {}, {"model": "elite"}, {"model": "dirichlet"}, {"syntax": True, "where": {"year": 7}}:
            assert index.search('"wing flutter"', **options)[0].snippet
        assert str(tmp_path) in Path("/proc/self/maps").read_text()
    assert str(tmp_path) not in Path("/proc/self/maps").read_text()
