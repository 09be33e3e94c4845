"""Which columns a segment stores, what they hold, and how a format 1 index comes by them."""

import random
import shutil
from datetime import UTC, datetime, timedelta

import msgspec
import numpy as np
import pytest
from column_values import SCALARS
from conftest import ROOT

from eliteness import Index
from eliteness.kernels.columns.estimates import UNDECIDED, estimate_all
from eliteness.query.filters import columns
from eliteness.storage.columns import stored_columns
from eliteness.storage.columns.ordering import estimate, sort_key
from eliteness.storage.stored import StoredDocuments, decode_value, serialize
from eliteness.strings import Strings


def segments_of(index):
    return [leaf.segment for leaf in index._searcher.snapshot.leaves]


def random_value(rng):
    moment = datetime(1, 1, 2, tzinfo=UTC) + timedelta(seconds=rng.uniform(0, rng.choice([3e11, 6.4e10])))
    spelled = [moment.isoformat(), moment.isoformat()[: rng.choice([10, 19, 22])] + rng.choice(["", "Z", "-05:30"])]
    text = rng.choice([*spelled, f"{rng.uniform(-999, 999):.{rng.randrange(15)}f}", "True", "2023-02-28", "1900-02-28"])
    at = rng.randrange(len(text))
    altered = text[:at] + rng.choice(["", *"0123699-+.:TZez é"]) + text[at + 1 :]
    return rng.choice(
        [moment, text, altered, altered, rng.randrange(-(2**63), 2**64) >> rng.randrange(64), rng.random()]
    )


def test_the_kernel_estimates_as_python_does():
    rng = random.Random(0)
    values = [*SCALARS, "x" * 40, "y" * 300, *(random_value(rng) for _ in range(20_000))]
    serialized = [bytes(msgspec.msgpack.decode(serialize([value]), type=list[msgspec.Raw])[0]) for value in values]
    offsets = np.cumsum([0, *(len(value) + 1 for value in serialized)], dtype=np.uint32)
    sections, estimates = np.empty(len(values), np.uint8), np.empty(len(values))
    estimate_all(Strings(np.frombuffer(b"\0".join(serialized) + bytes(9), np.uint8), offsets), sections, estimates)
    assert np.mean(sections == UNDECIDED) < 0.5
    for index in np.flatnonzero(sections != UNDECIDED):
        key = sort_key(decode_value(serialized[index], ""))
        assert (sections[index], estimates[index]) == (key[0], estimate(*key)), values[index]


def test_stored_columns_are_read_without_the_documents(tmp_path, monkeypatch):
    Index.create(tmp_path).add({"text": "tea", "Size": n, "meta": {"tags": ["a", f"t{n % 2}"]}} for n in range(200))
    monkeypatch.delattr(StoredDocuments, "chunks")
    hits = Index.open(tmp_path).search("tea", 2, where={"meta.tags": "t0"}, sort="-size", facets="meta.tags")
    assert (hits.ids, hits.facets) == (["198", "196"], {"meta.tags": {"a": 100, "t0": 100}})


def test_texts_long_values_and_rare_keys_get_no_column_and_still_filter():
    index = Index()
    index.add(
        {"text": f"tea {n}", "n": n, "html": f"{n:0200}", "vector": [0.5] * 50, f"key {n}": 1} for n in range(300)
    )
    (segment,) = segments_of(index)
    assert [bool(segment.columns.find(field)) for field in ("n", "text", "html", "vector", "key 299")] == [
        1,
        0,
        0,
        0,
        0,
    ]
    assert sum(name.endswith("_codes") for name in segment.arrays._arrays if "column" in name) == 128
    for where in {"text": "tea 299"}, {"html": {"glob": "*299"}}, {"key 299": 1}, {"vector": 0.5, "n": 299}:
        assert index.search("tea", where=where).ids == ["299"]


def test_a_column_of_many_values_has_wide_codes():
    index = Index()
    index.add({"text": "tea", "n": -n} for n in range(2**16 + 1))
    hits = index.search("tea", 2, sort="n", facets="n", where={"n": {"lt": -65_533}})
    assert (hits.ids, hits.facets["n"]) == (["65536", "65535"], {-65_536: 1, -65_535: 1, -65_534: 1})


def test_compacting_erases_deleted_values_and_keys(tmp_path):
    index = Index.create(tmp_path)
    index.add([{"id": "a", "text": "tea", "by": "Zebedee", "Quixotic": 1}, *[{"text": "tea", "by": "x"}] * 200])

    def traces():
        return [any(word in file.read_bytes() for file in tmp_path.iterdir()) for word in (b"Zebedee", b"uixotic")]

    assert traces() == [True, True]
    index.delete("a")
    index.compact()
    assert traces() == [False, False]
    assert index.search(None, facets="by").facets == {"by": {"x": 200}}


@pytest.mark.parametrize(
    "write", [lambda index: index.delete("d39"), Index.compact, lambda index: index.set_default_model("bm25:k1=1.3")]
)
def test_format_1_is_searched_as_it_is_and_upgraded_by_any_write(tmp_path, monkeypatch, write):
    monkeypatch.setattr(stored_columns, "MIN_DOCUMENTS", 1)
    path = shutil.copytree(ROOT / "tests/fixtures/format-1", tmp_path / "index")
    files = {file: file.read_bytes() for file in path.iterdir()}

    def search():
        hits = Index.open(path).search(None, 3, where={"n": {"lt": 39}}, sort="-n", facets="n=20")
        return hits.ids, hits.facets

    assert search() == (["d38", "d37", "d36"], {"n": {"..20": 18, "20..": 19}})
    assert {file: file.read_bytes() for file in path.iterdir()} == files
    before = search()
    write(Index.open(path))
    monkeypatch.delattr(columns, "_stored_column")
    assert search() == before
    assert not files.keys() & set(path.glob("*.segment"))
