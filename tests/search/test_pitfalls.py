"""Small inputs that users of other libraries have reported wrong results for."""

import subprocess
import sys
import tracemalloc
import unicodedata

import numpy as np
import pytest

from eliteness import BM25, Index


def index_of(documents, **options):
    index = Index(**options)
    index.add(documents)
    return index


def test_the_published_scores():
    hits = index_of(["ox ox ox elk", "ox elk", "yak yak yak", "emu", "gnu emu"]).search("ox")
    assert hits.ids == ["0", "1"]
    assert hits.scores == pytest.approx([1.250670, 0.946453], abs=1e-6)


def test_a_second_add_scores_like_a_single_build():
    index = index_of(["red kite"])
    index.add(["blue jay"])
    assert index.search("kite").ids == ["0"]
    assert index.search("kite") == index_of(["red kite", "blue jay"]).search("kite")


def test_a_known_id_replaces_its_document():
    index = index_of([{"id": "a", "text": "cat"}])
    index.add([{"id": "a", "text": "dog"}])
    assert (len(index), index.search("cat").ids, index.search("dog").ids) == (1, [], ["a"])


def test_a_word_in_half_the_documents_scores_above_zero():
    assert index_of(["red kite", "blue jay"]).search("kite")[0].score == pytest.approx(np.log(2))


def test_only_matches_are_hits():
    assert index_of(["tea tea", "tea pot", "pot lid"]).search("tea").ids == ["0", "1"]


@pytest.mark.parametrize("model", ["bm25", "tfidf", "robertson", "bim"])
def test_the_only_document_is_a_hit_whatever_the_sign_of_its_weight(model):
    assert index_of(["tea"]).search("tea", model=model).ids == ["0"]


@pytest.mark.parametrize("k", [10, 10**9, 10**30, np.int64(5)])
def test_k_beyond_the_matches_costs_no_memory(k):
    index = index_of(["tea", "tea pot", "lid"])
    index.search("tea")
    tracemalloc.start()
    hits = index.search("tea", k=k)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert hits.ids == ["0", "1"]
    assert peak < 100_000


@pytest.mark.parametrize("documents", [[], ["", "  ", "?!"], ["tea", ""]])
@pytest.mark.parametrize("query", ["", " ", "...", "unknown", "the"])
def test_nothing_to_find_is_no_error(documents, query):
    hits = index_of(documents).search(query, model=BM25(b=1))
    assert (len(hits), hits.ids, hits.scores.tolist(), list(hits)) == (0, [], [], [])


def test_each_k_is_a_prefix_of_the_next_among_ties():
    index = index_of(["tea pot", "tea", "tea lid"] * 400)
    everything = index.search("tea", k=1200).ids
    assert everything == [str(n) for n in [*range(1, 1200, 3), *(n for n in range(1200) if n % 3 != 1)]]
    for k in (1, 10, 400, 401):
        assert index.search("tea", k=k).ids == everything[:k]


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("what's ox?", ["0"]),
        ("error: {0}", ["2"]),
        ("f(x", ["3"]),
        ("ox-elk", ["0", "1"]),
        ('"ox AND -elk*', ["0", "1"]),
    ],
)
def test_punctuation_is_not_syntax(query, expected):
    assert index_of(["ox", "elk", "error 0", "f of x"]).search(query).ids == expected


COMPOSED = "café"
DECOMPOSED = unicodedata.normalize("NFD", COMPOSED)


@pytest.mark.parametrize(
    ("text", "query"),
    [
        ("東京の天気は晴れ", "天気"),
        ("我的猫很可爱", "猫"),
        ("кошка", "КОШКА"),
        ("हिन्दी भाषा", "हिन्दी"),
        ("page 404", "404"),
        ("vitamin C", "c"),
        ("학교에서 공부한다", "학교"),
        ("แมวกินปลา", "ปลา"),
        *((text, query) for text in (COMPOSED, DECOMPOSED, "cafe") for query in (COMPOSED, DECOMPOSED, "cafe")),
    ],
)
def test_every_script_is_found_by_default(text, query):
    assert index_of(["something else", text]).search(query).ids == ["1"]


def test_the_index_owns_its_analyzer(tmp_path):
    created = Index.create(tmp_path / "i", stem=False)
    created.add(["running", "run"])
    assert Index.open(tmp_path / "i").search("running").ids == created.search("running").ids == ["0"]


def test_another_b_needs_no_rebuild():
    index = index_of(["tea tea pot lid cup mug jar", "tea"])
    assert index.search("tea", model=BM25(b=1)).ids == ["1", "0"]
    assert index.search("tea", model="bm25:b=0").ids == ["0", "1"]


def test_a_generator_is_streamed(tmp_path, shrink):
    shrink(window=1024, segment=2000, batch_bytes=20_000)

    def peak_for(count):
        index = Index.create(tmp_path / str(count))
        tracemalloc.start()
        index.add((f"word{n % 100} " * 200 for n in range(count)), threads=1)
        current, peak = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        assert len(index) == count
        return peak - current  # What is still held is the index itself: files this small are read, not mapped.

    peak_for(10)
    assert peak_for(20_000) < 1.5 * peak_for(2500)


def test_the_library_is_silent():
    program = "import eliteness; i = eliteness.Index(); i.add(['tea']); assert i.search_many(['tea'])[0]"
    result = subprocess.run([sys.executable, "-c", program], capture_output=True, check=True)
    assert result.stdout == result.stderr == b""
