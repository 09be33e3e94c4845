"""Adding, deleting, merging and transactions."""

import random
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest
from corpora import EVERYTHING, STOP_WORDS, as_document, in_fields, random_documents

from eliteness import Index, IndexLockedError, InputError, NotStoredError, StorageError
from eliteness.models import MODELS
from eliteness.storage import files, store

SPECS = [*MODELS, "two-poisson:b=0.75", "bm25f:title=4,text.b=0.2"]


class AbandonedError(Exception):
    pass


class Machine:
    """An index, and a dict that is changed alike."""

    def __init__(self, rng, folder):
        self.rng, self.folder, self.path, self.live = rng, folder, None, {}
        self.texts, self.vocabulary, _ = random_documents(rng, 400)
        self.options = {"stem": False, "stopwords": STOP_WORDS, "store": rng.random() < 0.7}
        self.index = Index(**self.options)

    def random_ids(self):
        return [f"d{self.rng.randrange(500)}" for _ in range(self.rng.choice([1, 1, 2, 10, 150]))]

    def add(self):
        rng = self.rng
        rows = [
            as_document(id_, in_fields(rng, rng.choice(self.texts))) | {"n": rng.randrange(9)}
            for id_ in self.random_ids()
        ]
        assert self.index.add(rows, replace=True, threads=rng.choice([1, 2])) == len(rows)
        for row in rows:
            self.live.pop(row["id"], None)
            self.live[row["id"]] = row

    def delete(self):
        ids = list(self.live) if self.rng.random() < 0.05 else self.random_ids()
        assert self.index.delete(ids) == sum(self.live.pop(id_, None) is not None for id_ in ids)

    def fail_to_add(self):
        with pytest.raises(InputError):
            self.index.add([*({"id": id_, "text": "w1"} for id_ in self.random_ids()), None])

    def compact(self):
        self.index.compact()
        assert self.index.info()["deleted"] == 0

    def transact(self):
        before = dict(self.live)
        try:
            with self.index.transaction():
                for _ in range(self.rng.randint(0, 3)):
                    self.change()
                assert len(self.index) == len(self.live)
                if self.rng.random() < 0.4:
                    raise AbandonedError
        except AbandonedError:
            self.live = before

    def change(self):
        self.rng.choices([self.add, self.delete, self.transact, self.fail_to_add, self.compact], [12, 6, 3, 1, 1])[0]()

    def reopen(self):
        if not self.path:
            self.index.save(path := self.folder / "index")
            self.path = path
        self.index = Index.open(self.path)
        self.index.check()

    def compare_with_a_fresh_build(self, specs):
        rng, fresh = self.rng, Index(**self.options)
        fresh.add(self.live.values())
        assert len(self.index) == len(self.live)
        for spec in specs:
            a, b, *rest = rng.choices(self.vocabulary[:12], k=5)
            queries = [f"{a} {b} {' '.join(rest)}", f"+{a} {rest[0]} -{b}", f"{a}*"]
            options = {"k": rng.choice([3, EVERYTHING]), "model": spec, "syntax": True}
            if self.options["store"]:
                queries += [f'"{a} {b}"', f"title:{a} {b}"]
                options["where"] = rng.choice([None, {"n": {"lt": 4}}])
            elif spec in ("elite", "rm3"):  # A second pass reads the documents.
                with pytest.raises(NotStoredError):
                    self.index.search_many(queries, **options)
                continue
            assert self.index.search_many(queries, **options) == fresh.search_many(queries, **options)
        for id_ in self.random_ids()[:10]:
            assert (id_ in self.index) == (id_ in self.live)
            assert not self.options["store"] or self.index.get(id_) == self.live.get(id_)


@pytest.mark.parametrize("seed", range(30))
def test_after_any_changes_every_model_ranks_as_a_fresh_build(seed, tmp_path, shrink, monkeypatch):
    rng = random.Random(seed)
    shrink(rng.choice([64, 512]), rng.choice([60, 5000]), rng.choice([300, 20_000]))
    monkeypatch.setattr(store, "_SPILL_BYTES", rng.choice([1, 2**24]))
    machine = Machine(rng, tmp_path)
    for _ in range(20):
        machine.change()
        if rng.random() < 0.1:
            machine.reopen()
        machine.compare_with_a_fresh_build(rng.sample(SPECS, 1))
    machine.compare_with_a_fresh_build(SPECS)


def test_many_small_adds_leave_few_segments():
    index, max_segments = Index(), 0
    for number in range(300):
        index.add([f"tea {number}"])
        max_segments = max(max_segments, index.info()["segments"])
    assert max_segments <= 5
    assert index.search("tea", EVERYTHING).ids == [str(number) for number in range(300)]


def test_compacting_removes_every_trace_of_a_document(tmp_path):
    index = Index.create(tmp_path)
    index.add([{"id": "qzxid", "title": "qzxtitle", "text": "qzxword", "note": "qzxnote"}, *["tea pot"] * 50])
    index.delete("qzxid")

    def traces():
        leaves = Index.open(tmp_path)._searcher.snapshot.leaves
        blocks = [block for leaf in leaves for chunk in leaf.segment.stored.chunks() for block in chunk.parts]
        return b"".join([*blocks, *(file.read_bytes() for file in tmp_path.iterdir())]).count(b"qzx")

    assert traces()
    index.save(copy := tmp_path.with_name(tmp_path.name + "-copy"))
    assert not any(b"qzx" in file.read_bytes() for file in copy.iterdir())
    index.compact()
    assert (traces(), len(index)) == (0, 50)


def test_ids_are_opaque_and_automatic_ones_are_not_used_again():
    index = Index()
    index.add([{"id": "Doc-1", "text": "tea"}, {"id": "D", "text": "tea"}, "tea"])
    assert [index.delete(ids) for ids in ("doc-1", "Doc-1", ["Doc-1"], [0, "0"], [])] == [0, 1, 0, 1, 0]
    index.compact()
    index.add("tea")
    assert index.search("tea").ids == ["D", "1"]
    assert (index.get(1), index.get(0)) == ({"text": "tea"}, None)
    bare = Index(store=False)
    bare.add("tea")
    with pytest.raises(NotStoredError):
        bare.get(0)


def test_only_its_own_thread_sees_an_open_transaction(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "LOCK_WAIT_SECONDS", 0.05)
    index = Index.create(tmp_path)
    with ThreadPoolExecutor(1) as other, index.transaction():
        index.add(["tea", "pot"])
        index.delete("0")
        index.add((index.get(id_) | {"id": id_} for id_ in "1"), replace=True)
        assert (len(index), other.submit(len, index).result(), len(Index.open(tmp_path))) == (1, 0, 0)
        for writer in index, Index.open(tmp_path):
            with pytest.raises(IndexLockedError, match="another writer"):
                other.submit(writer.add, ["lid"]).result()
    assert Index.open(tmp_path).search("tea pot").ids == ["1"]
    assert [file.name for file in tmp_path.glob("manifest*")] == ["manifest-2.json"]


@pytest.mark.skipif(sys.platform == "win32", reason="on Windows, compact cannot remove a file that a reader has mapped")
def test_a_reader_keeps_its_commit_until_it_refreshes(tmp_path, monkeypatch):
    monkeypatch.setattr("eliteness.storage.files.MAP_FROM_BYTES", 1)
    writer = Index.create(tmp_path)
    writer.add(["tea"] * 3)
    reader = Index.open(tmp_path)
    hits = reader.search("tea")
    writer.delete(["0", "1"])
    writer.compact()
    assert [hit.document for hit in hits] == [{"text": "tea"}] * 3 == [reader.get(id_) for id_ in "012"]
    assert (reader.refresh(), reader.search("tea").ids, reader.refresh(), Index().refresh()) == (
        True,
        ["2"],
        False,
        False,
    )


def test_readers_see_whole_commits_during_merges(tmp_path):
    writer, done, counts = Index.create(tmp_path), threading.Event(), []
    writer.add({"id": number, "text": "tea"} for number in range(10))

    def read():
        reader = Index.open(tmp_path)
        while not done.is_set():
            reader.refresh()
            counts.extend(len([hit.document for hit in index.search("tea", 99)]) for index in (reader, writer))

    with ThreadPoolExecutor(1) as pool:
        reading = pool.submit(read)
        try:
            for number in range(40):
                with writer.transaction():
                    writer.delete(number)
                    writer.add({"id": number + 10, "text": "tea"})
        finally:
            done.set()
        reading.result()
    assert set(counts) == {10}


def test_a_saved_index_is_a_whole_copy(tmp_path):
    index = Index(stem=False)
    index.add(["running", "pot"])
    index.set_default_model("bim")
    index.save(tmp_path / "a")
    index.add("lid")
    Index.open(tmp_path / "a").save(tmp_path / "b")
    copy = Index.open(tmp_path / "b")
    copy.add("cup")
    assert (copy.search("run cup lid").ids, str(copy.default_model)) == (["2"], "bim")
    with pytest.raises(StorageError, match="already an index"):
        index.save(tmp_path / "b")
    with suppress(AbandonedError), copy.transaction():
        copy.delete("2")
        raise AbandonedError
    assert len(Index.open(tmp_path / "b")) == 3


@pytest.mark.parametrize(
    "odd", [None, "\ud800 odd", {"text": "no id"}, {"id": 1.5, "text": "x"}, {"id": "k", "body": 7}]
)
@pytest.mark.parametrize("has_ids", [False, True])
def test_a_list_gives_what_an_iterator_does(shrink, odd, has_ids):
    def outcome(documents):
        try:
            (index := Index()).add(documents)
        except InputError as error:
            return str(error)
        return list(index.items()), index.search("w3 odd 7", 1000), index.add("next"), index.search("next").ids

    shrink(batch_bytes=600)
    listed = [{"id": f"d{n}", "text": f"w{n % 7}", "n": n} if has_ids else f"w{n % 7}" for n in range(200)]
    listed[150:150] = [] if odd is None else [odd]
    assert outcome(listed) == outcome(iter(listed))


@pytest.mark.parametrize(
    "odd",
    [
        {},
        {"id": 7},
        {"id": True},
        {"id": ""},
        {"id": None},
        {"id": ["k"]},
        {"id": "k" * 10**4},
        {"text": None},
        {"text": ["odd", "odd"]},
        {"text": "\ud800 odd"},
        {"text": "odd " * 999},
        {"tags": 2**70},
        {"tags": object()},
        {"body": "odd"},
    ],
)
@pytest.mark.parametrize("store", [False, True])
def test_later_batches_of_one_reused_dict_give_what_one_batch_does(shrink, odd, store):
    def documents():
        document, tags = {}, []
        for n in range(200):
            document.clear()
            tags[:] = [n]
            document.update({"id": f"d{n}", "title": f"t{n % 3}", "text": f"w{n % 7}", "tags": tags})
            document.update(odd if n == 150 else {})
            yield document

    def outcome():
        try:
            (index := Index(store=store)).add(documents())
        except InputError as error:
            return str(error)
        return store and list(index.items()), index.search("w3 odd t0", 1000, model="bm25f:title=3")

    expected = outcome()
    shrink(batch_bytes=600)
    assert outcome() == expected


def test_an_iterators_own_error_is_raised_from_a_later_batch(shrink):
    shrink(batch_bytes=600)
    with pytest.raises(ValueError, match="invalid literal"):
        Index().add({"id": int(n), "text": "tea"} for n in [*range(150), "x"])
