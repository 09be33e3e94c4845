"""Indexes on disk: commits, failures and damage."""

import errno
import json
import mmap
import random
import shutil

import filelock
import numpy as np
import pytest

from eliteness import DamagedIndexError, Index, IndexLockedError, IndexNotFoundError, StorageError
from eliteness.storage import files, store
from eliteness.storage.arrays import ArrayFile, Arrays
from eliteness.storage.files import Folder


@pytest.fixture
def path(tmp_path):
    return tmp_path / "index"


def contents(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir()}


def test_an_index_reopens_as_it_was(path):
    created = Index.create(str(path), language="german", stopwords=["und"], fields=["satz"])
    assert len(Index.open(path)) == 0
    created.add([{"id": "a", "satz": "Häuser und Gärten"}, "ein Haus"])
    created.add([{"id": "a", "satz": "Häuser"}])
    opened = Index.open(path)
    assert opened.info() == created.info()
    assert opened.search("Haus") == created.search("Haus")
    assert [hit.document for hit in opened.search("Haus")] == [{"id": "a", "satz": "Häuser"}, {"satz": "ein Haus"}]
    opened.add(["Haus"])
    assert opened.search("Haus").ids == ["a", "1", "0"]


def test_large_files_are_mapped(path, monkeypatch):
    monkeypatch.setattr(files, "_MAP_FROM_BYTES", 1)
    Index.create(path).add(["tea"])
    index = Index.open(path)
    assert isinstance(index._searcher.state.parts[0].segment.postings.base.obj, mmap.mmap)
    assert index.search("tea")[0].document == {"text": "tea"}


def test_documents_are_compressed_and_only_stored_on_request(tmp_path):
    text = "an uncommonly repetitive sentence. " * 10 + " " * 10_000
    sizes = {}
    for keep in (True, False):
        Index.create(tmp_path / str(keep), store=keep).add([text] * 100)
        sizes[keep] = sum(map(len, contents(tmp_path / str(keep)).values()))
    assert sizes[False] < sizes[True] < 10 * len(text)


def test_word_order_is_stored():
    rng = random.Random(0)
    documents = [[f"w{rng.randrange(20_000)}" for _ in range(rng.choice([0, 400]))] for _ in range(400)]
    index = Index(stem=False)
    index.add(map(" ".join, documents))
    segment = index._searcher.state.parts[0].segment
    data, bounds = segment.arrays.get("sequences").tolist(), segment.arrays.get("sequence_bounds")
    for number, words in enumerate(documents):
        read, term, shift = [], 0, 0
        for byte in data[bounds[number] : bounds[number + 1]]:
            term, shift = term | (byte & 0x7F) << shift, shift + 7
            if byte < 0x80:
                read.append(segment.terms.strings.get(term))
                term = shift = 0
        assert read == words


def test_a_missing_index_is_not_created(path):
    with pytest.raises(IndexNotFoundError, match="no index at"):
        Index.open(path)
    assert not path.exists()


def test_create_overwrites_nothing(path, tmp_path):
    Index.create(path).add(["tea"])
    (tmp_path / "notes.txt").write_text("mine")
    for place, message in [(path, "already an index"), (tmp_path, "other files"), (tmp_path / "notes.txt", "cannot")]:
        with pytest.raises(StorageError, match=message):
            Index.create(place)
    assert len(Index.open(path)) == 1
    assert sorted(file.name for file in tmp_path.iterdir()) == ["index", "notes.txt"]


def test_replaced_files_go_and_others_stay(path):
    index = Index.create(path)
    (path / "notes.segment").write_text("mine")
    for _ in range(3):
        index.add([{"id": "a", "text": "tea"}])
    kinds = sorted(file.suffix for file in path.iterdir() if file.suffix != ".lock")
    assert kinds == [".json", ".segment", ".segment"]
    assert (path / "notes.segment").read_text() == "mine"


@pytest.mark.parametrize("interruption", [KeyboardInterrupt, OSError, ZeroDivisionError])
@pytest.mark.parametrize("threads", [1, 3])
def test_a_failed_add_leaves_the_folder_as_it_was(path, shrink, interruption, threads):
    shrink(segment=20)
    index = Index.create(path)
    index.add([{"id": "a", "text": "tea"}])
    before = contents(path)

    def failing():
        yield from ({"id": id_, "text": "pot"} for id_ in ["a", *range(300)])
        raise interruption

    with pytest.raises(interruption):
        index.add(failing(), threads=threads)
    assert contents(path) == before
    assert index.search("tea pot").ids == ["a"]


def watch_operations(monkeypatch, observe):
    for operation in ("write", "rename", "remove", "sync"):

        def watched(self, *arguments, operation=operation, original=getattr(Folder, operation)):  # noqa: B008
            observe(operation)
            return original(self, *arguments)

        monkeypatch.setattr(Folder, operation, watched)


def test_a_commit_is_durable_before_it_is_visible(path, monkeypatch):
    index, operations = Index.create(path), []
    watch_operations(monkeypatch, operations.append)
    index.add(["tea"])
    assert operations == ["write", "write", "sync", "rename", "sync", "sync", "remove"]


@pytest.mark.parametrize("failing_from", range(9))
def test_a_full_disk_leaves_the_old_or_the_new_state(path, monkeypatch, failing_from):
    index, operations = Index.create(path), []
    index.add([{"id": "a", "text": "old"}, {"id": "b", "text": "old"}])

    def fail(operation):
        operations.append(operation)
        if len(operations) > failing_from:
            raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        watch_operations(patch, fail)
        try:
            index.add([{"id": "a", "text": "new"}])
            possible = [["b"]]
        except StorageError:
            possible = [["a", "b"], ["b"]]
    assert Index.open(path).search("old").ids in possible
    index.add([{"id": "c", "text": "new"}])
    assert sorted(Index.open(path).search("old new").ids) == ["a", "b", "c"]


def test_two_handles_lose_no_write(path):
    first, second = Index.create(path), Index.open(path)
    for index in (first, second, first):
        index.add(["tea"])
    assert first.search("tea").ids == Index.open(path).search("tea").ids == ["0", "1", "2"]


def test_a_second_writer_is_told(path, monkeypatch):
    monkeypatch.setattr(store, "LOCK_WAIT_SECONDS", 0.05)
    index = Index.create(path)
    with filelock.FileLock(path / "write.lock"):
        with pytest.raises(IndexLockedError, match="another writer"):
            index.add(["tea"])
        assert len(Index.open(path)) == 0
    assert index.add(["tea"]) == 1


def test_a_handle_does_not_write_into_another_index(path):
    stale = Index.create(path)
    shutil.rmtree(path)
    Index.create(path, stem=False)
    with pytest.raises(StorageError, match="another index"):
        stale.add(["running"])


def test_a_newer_format_is_refused_by_name(path):
    Index.create(path)
    (path / "manifest-1.json").write_text(json.dumps({"format": 99}))
    with pytest.raises(StorageError, match="format 99"):
        Index.open(path)


@pytest.fixture
def sample(path, shrink):
    shrink(window=64, segment=1000, batch_bytes=10**6)
    rng = random.Random(0)
    index = Index.create(path)
    index.add(
        {"id": n, "text": " ".join(rng.choices("pqrstuvw", range(1, 9), k=n % 7)) + f" n{n % 40}"} for n in range(200)
    )
    index.add([{"id": 3, "text": "p q"}])
    return path


def read_everything(path):
    queries = [*"pqrstuvw", "p q w", " ".join(f"n{n}" for n in range(40))]
    runs = [hits for k in (3, 300) for hits in Index.open(path).search_many(queries, k, threads=1)]
    return [(hits.ids, hits.scores.tolist(), [hit.document for hit in hits[:2]]) for hits in runs]


def test_damage_is_reported_and_never_gives_wrong_hits(sample):
    expected, rng, reported = read_everything(sample), random.Random(1), 0
    for name, content in contents(sample).items():
        for _ in range(150 if content else 0):
            at = rng.randrange(len(content))
            flipped = content[:at] + bytes([content[at] ^ 1 << rng.randrange(8)]) + content[at + 1 :]
            (sample / name).write_bytes(rng.choice([flipped, flipped, content[:at]]))
            try:
                outcome = read_everything(sample)
            except StorageError as error:
                outcome = str(error)
            assert outcome == expected or name in outcome
            reported += outcome != expected
        (sample / name).write_bytes(content)
    assert reported > 300


def test_a_missing_file_is_named(sample):
    segment = min(sample.glob("*.segment"))
    segment.unlink()
    with pytest.raises(DamagedIndexError, match=f"{segment.name}.*missing"):
        Index.open(sample)


@pytest.mark.parametrize(
    "name", ["term_bounds", "term_slots", "record_bounds", "length_codes", "id_bounds", "id_slots", "block_bounds"]
)
def test_forged_arrays_with_good_checksums_are_refused(sample, name):
    file = min(sample.glob("*.segment"))
    original = ArrayFile(file.name, file.read_bytes())
    forged = np.full_like(original.get(name), 60_000)
    file.write_bytes(b"".join(Arrays({**original._arrays, name: forged}, original._numbers).file_parts()))
    with pytest.raises(DamagedIndexError, match=file.name):
        read_everything(sample)


@pytest.mark.parametrize("change", [{"length_codes": 100}, {"repeat_tfs": 1, "repeat_lengths": 1}])
def test_postings_that_point_past_their_tables_are_refused(sample, change):
    file = min(sample.glob("*.segment"))
    original = ArrayFile(file.name, file.read_bytes())
    arrays = original._arrays | {name: original.get(name)[:size] for name, size in change.items()}
    numbers = original._numbers | {"documents": len(arrays["length_codes"])}
    file.write_bytes(b"".join(Arrays(arrays, numbers).file_parts()))
    with pytest.raises(DamagedIndexError, match="postings"):
        read_everything(sample)
