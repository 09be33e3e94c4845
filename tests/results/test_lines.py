"""A hit's best line and a passage's neighbours, checked against the files themselves."""

import json
import random

import pytest
from command import eliteness

from eliteness import ArgumentError, Index, NotFoundError, NotStoredError, read
from eliteness.results.passages import MARKUP_NAME
from eliteness.sources.formats.kinds import FORMAT_BY_SUFFIX

CODE = """import os


def caller():
    # This calls parse_qsl, which is defined below.
    return parse_qsl("qsl parse")


def parse_qsl(text):
\treturn "naïve", needle
"""


def indexed(folder, files, **options):
    for name, text in files.items():
        (folder / name).write_bytes(text.encode())
    (index := Index(**options)).sync(folder)
    return index


@pytest.mark.parametrize("name", ["notes.txt", "notes.md", "notes.py"])
@pytest.mark.parametrize("split", ["passages", "lines", "files"])
def test_the_line_is_where_the_file_has_the_word(tmp_path, name, split):
    generator, lines = random.Random(0), []
    for number in range(150):
        filler = generator.choices(["wing", "café", "東京", "😀", "\t", "tail,"], k=generator.randrange(20))
        lines += [" ".join([*filler, f"only{number}x", "wing"]), *[""] * generator.choice([0, 0, 1, 3])]
    (tmp_path / name).write_bytes("\r\n".join(lines).encode())
    (index := Index()).add(read(tmp_path, split=split))
    for number in range(0, 150, 7):
        hit = index.search(f"wing only{number}x")[0]
        assert hit.line.text == lines[hit.line.number - 1]
        marked = [hit.line.text[start:end] for start, end in hit.line.highlights]
        assert set(marked) == {"wing", f"only{number}x"}
        assert hit.line.text[hit.line.column - 1 :].startswith(marked[0])
        assert hit.path == str(tmp_path.resolve() / name)


@pytest.mark.parametrize("code", [False, True])
@pytest.mark.parametrize(
    ("query", "options", "number"),
    [
        ("def parse_qsl", {}, 9),
        ("parse_qsl", {}, 9),
        ("parse_qsl", {"model": "rm3"}, 9),
        ("parse_qsl", {"model": "elite"}, 9),
        ('"which is defined"', {"syntax": True}, 5),
        ("needle -absent", {"syntax": True}, 10),
        ("neddle", {"typos": True}, 10),
        ("urls", {}, 1),
        (None, {}, 1),
    ],
)
def test_which_line_is_best(tmp_path, code, query, options, number):
    assert indexed(tmp_path, {"urls.py": CODE}, code=code).search(query, **options)[0].line.number == number


def test_a_rare_word_counts_for_more(tmp_path):
    index = indexed(tmp_path, {"a.txt": "tea\nmatcha\n", "b.txt": "tea", "c.txt": "tea"})
    assert index.search("tea matcha")[0].line.number == 2


def test_other_documents_have_no_line(tmp_path):
    index = indexed(tmp_path, {"a.html": "<p>tea</p>\n\n\n<p>pot</p>", "b.jsonl": '{"text": "pot", "line": 3}'})
    index.add("pot")
    hits = index.search("pot")
    assert [hit.line for hit in hits] == [None] * 3
    assert sorted(hit.path is None for hit in hits) == [False, False, True]
    assert all("line" not in hit.as_dict() and hit.as_dict(["line"])["line"] is None for hit in hits)
    with pytest.raises(NotStoredError):
        _ = indexed(tmp_path, {}, store=False).search("pot")[0].line


def test_markup_is_known_by_the_readers_own_suffixes():
    known = {suffix for suffix in FORMAT_BY_SUFFIX if MARKUP_NAME.fullmatch(f"a{suffix}")}
    assert known == {suffix for suffix, kind in FORMAT_BY_SUFFIX.items() if kind in ("html", "mail")}


def test_neighbours_come_in_the_order_of_the_file(tmp_path):
    (tmp_path / "a.txt").write_text("one\ntwo\nthree\nfour\n")
    (index := Index()).add(read(tmp_path, split="lines"))
    index.update("a.txt#1", {"seen": True})
    index.add([{"id": "a.txt#5", "text": "not from the file"}, {"id": "plain", "text": "tea"}])
    assert [passage["text"] for passage in index.passages("a.txt#3", before=9, after=9).values()] == [
        "one", "two", "three", "four",
    ]  # fmt: skip
    assert list(index.passages("a.txt#2", before=0)) == ["a.txt#2", "a.txt#3"]
    assert (list(index.passages("plain")), list(index.passages("a.txt#5"))) == (["plain"], ["a.txt#5"])
    with pytest.raises(NotFoundError):
        index.passages("a.txt#9")
    with pytest.raises(ArgumentError, match="at most 200"):
        index.passages("a.txt#1", after=10**9)


def test_the_command_gives_the_line_in_each_form(tmp_path):
    (folder := tmp_path / "src").mkdir()
    (folder / "urls.py").write_text(CODE, encoding="utf-8")
    (folder / "rows.jsonl").write_text('{"id": "r", "text": "a needle\\nthere"}')
    eliteness("index", "idx", "src", cwd=tmp_path)
    found = eliteness("search", "../idx", "needle", "--vimgrep", cwd=folder).stdout.splitlines()
    assert sorted(found) == ["rows.jsonl:1:1:r: a needle there", 'urls.py:10:19:\treturn "naïve", needle']
    found = eliteness("search", "..", "def parse_qsl", "--vimgrep", cwd=tmp_path / "idx").stdout
    assert found == f"{folder.resolve() / 'urls.py'}:9:1:def parse_qsl(text):\n"
    assert "line 9" in eliteness("search", "idx", "def parse_qsl", cwd=tmp_path).stdout
    row = json.loads(eliteness("search", "idx", "def parse_qsl", "--json", cwd=tmp_path).stdout)
    assert (row["line"]["number"], row["path"]) == (9, str(folder.resolve() / "urls.py"))
    assert "--json" in eliteness("search", "idx", "x", "--json", "--vimgrep", cwd=tmp_path, status=2).stderr
