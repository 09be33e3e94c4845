"""Released formats are frozen: their fixtures open whole, and nothing else is written under the newest one's number."""

import re
import shutil

import pytest
from conftest import ROOT
from format_fixture import BUILDERS, FIXTURES, NEWEST, build_small, read_whole

from eliteness import Index
from eliteness.storage.arrays import ArrayFile

FROZEN = {"format-1": build_small} | {f"format-2/{name}": build for name, build in BUILDERS.items()}


def data_files(folder):
    paths = [path for path in folder.rglob("*-*.*") if path.suffix != ".json"]
    return [(path.suffix, ArrayFile(path, path.read_bytes())) for path in paths]


def contents(folder):
    """Return the name and the type of each array and number, with its kind of file."""
    found = set()
    for kind, file in data_files(folder):
        found |= {(kind, re.sub(r"\d+", "N", name), array.dtype.name) for name, array in file._arrays.items()}
        found |= {(kind, name, "number") for name in file._numbers}
    return found


@pytest.mark.parametrize("name", FROZEN)
def test_a_fixture_opens_whole(tmp_path, name):
    stored = Index.open(shutil.copytree(FIXTURES / name, tmp_path / "stored"))
    stored.check()
    fresh = FROZEN[name](tmp_path / "fresh")
    assert read_whole(stored) == read_whole(fresh)
    for index in stored, fresh:
        index.add("a new wing")
        index.compact()
    assert read_whole(stored) == read_whole(fresh)


@pytest.mark.parametrize("name", BUILDERS)
def test_the_arrays_that_are_written_are_those_of_the_newest_fixture(tmp_path, name):
    BUILDERS[name](tmp_path / name)
    assert contents(tmp_path / name) == contents(NEWEST / name), "other arrays need a new format"


def test_a_merge_writes_only_arrays_of_the_newest_fixture(tmp_path):
    for name in BUILDERS:
        index = Index.open(shutil.copytree(NEWEST / name, tmp_path / name))
        index.delete("d4")
        index.compact()
    assert contents(tmp_path) <= contents(NEWEST)


def test_the_manual_lists_just_the_arrays_of_a_segment_that_the_newest_fixture_has():
    page = (ROOT / "docs/reference/index-format.md").read_text()
    first_cells = re.findall(r"^\| (`.*?) \|", page[page.index("## Segments") :], re.MULTILINE)
    listed = set(re.findall(r"`([\w.]+)`", " ".join(first_cells)))
    names = {name for kind, name, dtype in contents(NEWEST) if kind == ".segment" and dtype != "number"}
    assert names == listed | {name.removesuffix(".zst") for name in listed}


def test_the_newest_fixture_has_short_and_long_headers():
    (segment,) = [file for _, file in data_files(NEWEST / "large")]
    block_counts = segment.get("postings")[segment.get("record_bounds")[:-1] + 2]
    assert {4, 0x8000 + 3} <= set(block_counts.tolist())
