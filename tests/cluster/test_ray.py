"""Building and searching on a real cluster of node processes."""

import contextlib
import json
import os
import random
import signal
import subprocess
import sys
import time

import column_corpus
import psutil
import pytest
from command import eliteness
from corpora import EVERYTHING, as_document, in_fields, random_documents

from benchmarks.ray_cluster import cluster_of
from eliteness import ArgumentError, ClusterError, Index, InputError, SourceWarning, evaluate
from eliteness.cluster import runtime
from eliteness.cluster.runtime import ray
from eliteness.index import searcher_of
from eliteness.models import MODELS, resolve
from eliteness.search.options import ScoreArguments, SearchArguments

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore")]  # Ray leaves its log files open.
SPECS = [*MODELS, "two-poisson:b=0.75", "bm25f:title=3,title.b=0.3"]


@pytest.fixture(scope="module")
def cluster():
    with cluster_of(2) as cluster:
        yield cluster


@pytest.fixture
def corpus(tmp_path):
    rng = random.Random(5)
    documents, vocabulary, weights = random_documents(rng, 900)
    rows = [as_document(f"d{n}", in_fields(rng, words)) | {"n": n} for n, words in enumerate(documents)]
    rows = [row | {"shop": f"s{row['n'] % 13}", "price": row["n"] * 7 % 50} if row["n"] % 5 else row for row in rows]
    rows[:200] = [row | {"content": "early " * (1 + row["n"] % 9)} for row in rows[:200]]
    rows[-1] |= {"rare": 1, "abstract": "w1 last"}
    (path := tmp_path / "corpus.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path, [" ".join(rng.choices(vocabulary, weights, k=size)) for size in (1, 2, 3, 5, 30)] + [
        "",
        "last",
        "early",
        {"early": -1},
    ]


def assert_alike(sharded, whole, queries, specs):
    for spec in specs:
        for how in {"k": 3}, {"k": 120}, {"k": EVERYTHING}, {"where": {"or": [{"n": {"lt": 400}}, {"rare": 1}]}}:
            assert sharded.search_many(queries, model=spec, **how) == whole.search_many(queries, model=spec, **how), (
                spec
            )
        how = {"model": spec, "relevant": ["d5", "d700"] * resolve(spec).takes_relevant, "where": {"n": {"gt": 9}}}
        for query in queries[2], '+w1 "w2 w1" -title:w5 w3*':
            assert (hits := sharded.search(query, syntax=True, **how)) == whole.search(query, syntax=True, **how), spec
            assert sharded.explain(query, "d444", syntax=True, **how) == whole.explain(
                query, "d444", syntax=True, **how
            )
            assert hits.normalized_scores.tolist() == whole.search(query, syntax=True, **how).normalized_scores.tolist()
    assert sharded.count(queries[2], where={"n": {"gt": 99}}) == whole.count(queries[2], where={"n": {"gt": 99}})
    for where in None, {"n": {"gt": 800}}:
        assert sharded.suggest("w1 w2", where=where) == whole.suggest("w1 w2", where=where) != []
        assert sharded.correct("eraly", where=where) == whole.correct("eraly", where=where)
        how = {"typos": True, "prefix": True, "where": where}
        assert sharded.search("w2 eraly w3", **how) == whole.search("w2 eraly w3", **how)
    assert (str(sharded.term("w1")), sharded.similar("d444")) == (str(whole.term("w1")), whole.similar("d444"))


OPTIONS = {
    "where": {"shop": {"glob": "s1*"}},
    "syntax": True,
    "match": "all",
    "typos": True,
    "prefix": True,
    "synonyms": {"w1": ["early", "w2 w3"]},
    "relevant": ["d5", "d700"],
    "boost": "log(price)",
    "offset": 7,
    "sort": ["-price", "shop"],
    "collapse": "shop",
    "facets": ["shop", "n=100,500"],
}
WITH_OPERATORS = ["w1 AND (w2 OR early) NOT w9", '"w1 w2"~3 erly~1 n:[100 TO 700]', "NOT w1", "shop:s3 ear*"]


def assert_options_alike(sharded, whole):
    assert OPTIONS.keys() == SearchArguments.__annotations__.keys()
    together = {name: OPTIONS[name] for name in OPTIONS.keys() - {"match", "relevant"}}
    for options in *({name: value} for name, value in OPTIONS.items()), together, together | {"model": "elite"}:
        for query in None, "w1 w2", "w3 erly", "w1 ear", *WITH_OPERATORS * ("syntax" in options):
            ours, theirs = (index.search(query, 20, **options).as_dict() for index in (sharded, whole))
            assert json.dumps(ours) == json.dumps(theirs), (query, options)  # As text, the order of facets counts too.
            scoring = {name: options[name] for name in options.keys() & {"model", *ScoreArguments.__annotations__}}
            assert sharded.explain(query, "d444", **scoring) == whole.explain(query, "d444", **scoring)
    for where in None, {"n": {"gt": 150}}, {"rare": 1}:
        assert sharded.suggest("w1 w", where=where) == whole.suggest("w1 w", where=where) != []
        assert sharded.correct("erly lasst", where=where) == whole.correct("erly lasst", where=where) != "erly lasst"
    assert list(sharded.items()) == list(whole.items())


def test_actors_arrange_and_count_as_brute_force_does(cluster, tmp_path, shrink, monkeypatch):
    shrink(64, 140, 3000)
    monkeypatch.setattr("eliteness.indexing.writer.next_shard", lambda leaves, count: len(leaves) % count)
    rng, index = random.Random(0), Index.create(tmp_path / "index", shards=3, ray=cluster.address, stem=False)
    live = column_corpus.fill(index, rng, 500)
    assert len({leaf.shard for leaf in searcher_of(index).snapshot.leaves}) > 1
    for model in [*MODELS] * 2:
        column_corpus.check_random_search(index, live, rng, model)


def test_shards_on_actors_equal_one_index(cluster, corpus, tmp_path):
    (path, queries), whole = corpus, Index()
    sharded = Index.create(tmp_path / "index", shards=3, ray=cluster.address)
    assert sharded.sync(path) == whole.sync(path)
    assert [200 < len(Index.open(shard)) < 400 for shard in sorted(tmp_path.glob("index/shard-*"))] == [True] * 3
    assert all(leaf.segment.columns.find("n") for leaf in searcher_of(sharded).snapshot.leaves)
    assert_alike(sharded, whole, queries, SPECS)
    assert_options_alike(sharded, whole)
    assert_alike(Index.open(tmp_path / "index"), whole, queries, ["bm25"])
    with pytest.raises(ArgumentError, match="no document has the field 'm'; there are abstract"):
        sharded.search("w1", where={"m": 1})
    judged = {1: queries[2]}, {1: {"d1": 1, "d800": 1}}
    assert evaluate(sharded, *judged).means == evaluate(whole, *judged).means

    before, stale = whole.search(queries[2]), Index.open(tmp_path / "index", ray=cluster.address)
    (more := tmp_path / "more.csv").write_text("id,text\nd3,w1 w2\nnew,w1\n")
    with pytest.raises(InputError, match=r"'d3' belongs to .*corpus.jsonl and .*more.csv"):
        sharded.sync(more)
    with sharded.transaction():
        for index in sharded, whole:
            index.sync(more, replace=True)
            index.add({"id": "d600", "text": "w1 w1 w2", "n": 600})
            index.delete([f"d{n}" for n in range(0, 900, 7)][1:100])
            index.update("d444", {"price": 99, "text": "w1 early"})
        where = {"shop": "s4", "price": {"lt": 30}}
        assert sharded.delete(where=where) == whole.delete(where=where) > 0
        assert_alike(sharded, whole, queries, ["bm25"])
    assert_options_alike(sharded, whole)
    sharded.compact()
    assert_alike(sharded, whole, queries, ["bm25", "two-poisson", "elite", "bm25f"])
    assert stale.search(queries[2]) == before


def meeting(folder, word, act):
    """A tokenizer that does something on a worker at a word, and notes each first and last word that it meets."""
    driver = os.getpid()

    def tokenize(text):
        if os.getpid() != driver and text.startswith("mark"):
            with (folder / "met").open("a") as file:
                file.write(text + "\n")
            if text == word and not (folder / "done").exists():
                (folder / "done").touch()
                act()
        assert os.getpid() != driver or not text.startswith("mark"), "the text has passed through the driver"
        return text.split()

    return tokenize


@pytest.fixture
def marked(tmp_path):
    """A file for each of three shards."""
    (folder := tmp_path / "files").mkdir()
    for number in range(3):
        (folder / f"{number}.jsonl").write_text(f'{{"text": "mark{number}"}}\n' + '{"text": "tea"}\n' * 9)
    ray.cloudpickle.register_pickle_by_value(sys.modules[__name__])
    return folder


def test_a_killed_worker_is_retried(cluster, marked, tmp_path):
    tokenizer = meeting(tmp_path, "mark1", lambda: os.kill(os.getpid(), signal.SIGKILL))
    index = Index.create(tmp_path / "index", shards=3, ray=cluster.address, tokenizer=tokenizer)
    assert index.sync(marked).added == 30
    assert sorted((tmp_path / "met").read_text().split()) == ["mark0", "mark1", "mark1", "mark2"]
    index.check()


def test_files_that_cannot_be_read_are_left_out_of_every_shard(cluster, marked, tmp_path):
    (marked / "cut.jsonl").write_text('{"text": "partial"}\n' * 100 + "{\n")
    for name in "0.json", "z.json":
        (marked / name).write_text('{"id": 1, "text": "pot"}')
    index = Index.create(tmp_path / "index", shards=3, ray=cluster.address)
    with pytest.warns(SourceWarning) as caught:
        assert index.sync(marked).added == 31
    messages = " ".join(str(warning.message) for warning in caught)
    assert ("cut.jsonl: line 101" in messages, "z.json: the id '1'" in messages) == (True, True)
    assert (index.count("partial"), index.count("pot")) == (0, 1)
    (moved := marked.rename(tmp_path / "moved") / "cut.jsonl").unlink()
    assert index.sync(moved.parent) == (0, 0, 4)
    index.check()


def test_an_interrupted_build_resumes(cluster, marked, tmp_path):
    def fail_last():
        while len(list(tmp_path.glob("index/*/*.built"))) < 2:
            time.sleep(0.1)
        raise RuntimeError("interrupted")

    tokenizer = meeting(tmp_path, "mark2", fail_last)
    with pytest.raises(ClusterError, match=r"building a shard failed: .*interrupted"):
        Index.create(tmp_path / "index", shards=3, ray=cluster.address, tokenizer=tokenizer).sync(marked)
    assert len(index := Index.open(tmp_path / "index", ray=cluster.address, tokenizer=tokenizer)) == 0
    assert index.sync(marked).added == 30
    assert sorted((tmp_path / "met").read_text().split()) == ["mark0", "mark1", "mark2", "mark2"]
    assert not list(tmp_path.glob("index/*/*.built"))


def test_the_commands(cluster, corpus, tmp_path):
    (path, queries), on_ray = corpus, ["--ray", cluster.address]
    assert "Indexed 900" in eliteness("index", tmp_path / "index", path, "--shards", 2, *on_ray).stderr
    assert (
        eliteness("search", tmp_path / "index", queries[2], *on_ray).stdout
        == eliteness("search", path, queries[2]).stdout
    )
    assert "cannot change to 3" in eliteness("index", tmp_path / "index", path, "--shards", 3, status=1).stderr
    path.write_text(path.read_text() + "{\n")
    assert "line 901" in eliteness("index", tmp_path / "bad", path, "--shards", 2, *on_ray, status=1).stderr
    assert "no index" in eliteness("info", tmp_path / "bad", status=1).stderr


def test_the_loss_of_actors_of_a_node_and_of_a_shard(cluster, corpus, tmp_path, monkeypatch):
    path, queries = corpus
    (index := Index.create(tmp_path / "index", shards=3, ray=cluster.address)).sync(path)
    expected, actors = index.search_many(queries), searcher_of(index).shard._client._actors

    def on_actor(shard, function):
        return ray.get(actors[shard].__ray_call__.remote(lambda _: function()))

    homes = [on_actor(shard, lambda: ray.get_runtime_context().get_node_id()) for shard in range(3)]
    assert set(homes) == {node.node_id for node in cluster.worker_nodes}
    os.kill(on_actor(0, os.getpid), signal.SIGKILL)  # Ray may restart it on any node.
    assert index.search_many(queries) == expected
    doomed = psutil.Process(on_actor(1, os.getpid))
    cluster.remove_node(next(node for node in cluster.worker_nodes if node.node_id == homes[1]), allow_graceful=False)
    # An actor outlives its node for a moment, and would answer the next search itself.
    with contextlib.suppress(psutil.NoSuchProcess):
        while doomed.status() != psutil.STATUS_ZOMBIE:
            time.sleep(0.05)
    assert index.search_many(queries) == expected

    monkeypatch.setattr(runtime, "UNREACHABLE_SECONDS", 2)
    os.kill(stopped := on_actor(1, os.getpid), signal.SIGSTOP)
    try:
        with pytest.raises(ClusterError, match="shard 1 cannot be reached"):
            index.search(queries[2])
    finally:
        os.kill(stopped, signal.SIGCONT)
    monkeypatch.undo()
    assert index.search_many(queries) == expected


LISTENERS = """
import ray, psutil, sys  # Ray brings psutil along.
from eliteness import Index
index = Index.create(sys.argv[1], shards=2, ray="local")
index.sync(sys.argv[2])
processes = [psutil.Process(), *psutil.Process().children(recursive=True)]
addresses = {one.laddr.ip.removeprefix("::ffff:") for own in processes for one in own.net_connections()}
print(len(index.search("w1")), addresses)
"""


def test_a_local_ray_keeps_to_loopback(corpus, tmp_path):
    environment = {name: value for name, value in os.environ.items() if not name.startswith("RAY_")}
    result = subprocess.run(
        [sys.executable, "-c", LISTENERS, tmp_path / "index", corpus[0]],
        capture_output=True,
        text=True,
        env=environment,
    )
    assert (result.stdout, result.stderr) == ("10 {'127.0.0.1'}\n", "")
