"""Indexes that were cut short, altered or forged, and those of other stemmers."""

import subprocess
import sys

import pytest
import Stemmer
from conftest import ROOT

from eliteness import DamagedIndexError, Index, StemmerChangedError
from eliteness.analysis import analyzer


@pytest.mark.parametrize("kind", ["altered", "forged"])
def test_damage_gives_an_error_and_never_a_crash_a_hang_or_wrong_hits(tmp_path, kind):
    command = [sys.executable, "-W", "error", ROOT / "tests/support/damage.py", tmp_path, kind, "600"]
    result = subprocess.run(command, capture_output=True, text=True, timeout=600)
    assert result.returncode == 0, result.stderr
    assert int(result.stdout) > 300


def test_a_missing_file_is_named(tmp_path):
    Index.create(tmp_path).add(["tea"])
    (segment,) = tmp_path.glob("*.segment")
    segment.unlink()
    with pytest.raises(DamagedIndexError, match=f"{segment.name}.*missing"):
        Index.open(tmp_path)


@pytest.fixture(params=["release", "output"])
def change_stemmer(request, monkeypatch):
    def change():
        if request.param == "release":
            monkeypatch.setattr(Stemmer, "version", lambda: "9.0.0")
        else:
            original = Stemmer.Stemmer
            monkeypatch.setattr(Stemmer, "Stemmer", lambda *_: original("porter"))
        analyzer._cached_analyzer.cache_clear()

    yield change
    analyzer._cached_analyzer.cache_clear()


def test_another_stemmer_is_refused_until_the_index_is_stemmed_again(tmp_path, change_stemmer):
    documents = [{"id": "a", "title": "Generously", "text": "dying skies"}, "tea", "pot"]
    for name, options in {"stored": {}, "bare": {"store": False}, "unstemmed": {"stem": False}}.items():
        Index.create(tmp_path / name, **options).add(documents)
    Index.open(tmp_path / "stored").delete("0")
    change_stemmer()
    assert Index.open(tmp_path / "unstemmed").search("dying").ids == ["a"]
    for name, advice in ("bare", "build it again"), ("stored", "compact"):
        index = Index.open(tmp_path / name)
        for call in index.search, index.add, index.term, lambda _: index.check():  # noqa: B023
            with pytest.raises(StemmerChangedError, match=advice):
                call("dying")
    index.compact()
    assert Index.open(tmp_path / "stored").search('title:generously "dying skies" pot', syntax=True).ids == ["a"]
    assert index.search("tea pot").ids == ["1"]
