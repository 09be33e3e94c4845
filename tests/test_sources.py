import os

import pytest

from eliteness import Index, InputError, read
from eliteness.sources import lines, read_queries


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def ids_in(*sources):
    index = Index()
    index.add(read(*sources))
    return index.search("tea", k=100).ids


def test_a_folder(tmp_path):
    folder = tmp_path / "notes"
    for name in ("b.txt", "a/c.MD", ".hidden.txt", ".git/d.txt", "picture.png", "../outside.txt"):
        write(folder / name, "tea")
    write(folder / "rows.jsonl", '{"text": "tea"}\n\n{"id": "007", "text": "tea"}\n{"text": "tea"}')
    (folder / "link.txt").symlink_to(tmp_path / "outside.txt")
    (folder / "loop").symlink_to(folder)
    os.mkfifo(folder / "pipe.txt")
    assert ids_in(folder, folder / "b.txt") == ["a/c.MD", "b.txt", "rows.jsonl#1", "007", "rows.jsonl#4"]
    assert read(folder).skipped == [str(folder / name) for name in ("link.txt", "loop", "picture.png", "pipe.txt")]


@pytest.mark.parametrize(
    "content",
    [
        '\ufeff{"id": "a", "text": "tea"}\r\n\r\n{"id": 2, "text": "tea"}\r\n',
        '  \n{"ID": "a", "Text": "tea"}\n{" _id ": "2", "TITLE": "tea"}\n\n\n',
        '{"id": "a", "text": "tea \\ud800", "x": NaN}\n{"id": 2, "text": "tea\u2028"}',
    ],
)
def test_json_lines_as_people_save_them(tmp_path, content):
    assert ids_in(write(tmp_path / "rows.JSONL", content)) == ["a", "2"]


def test_long_integer_ids_stay_exact(tmp_path):
    assert ids_in(write(tmp_path / "rows.jsonl", f'{{"id": {10**30 + 1}, "text": "tea"}}')) == [str(10**30 + 1)]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.jsonl", '{"text": "x"}\n{"text": "x"', "a.jsonl, line 2: not one JSON object"),
        ("a.jsonl", '{"text": "x"} {"text": "y"}', "line 1: not one JSON object"),
        ("a.jsonl", '\n["x"]', "line 2: each line must be a JSON object"),
        ("a.jsonl", '{"text": "x"}\n{"prose": "x"}', "a.jsonl, line 2: no text found: its keys are 'prose'"),
        ("a.jsonl", b'{"text": "x"}\n{"text": "caf\xe9"}', "line 2: this is not UTF-8"),
        ("a.jsonl", '{"text": "x", "a": ' + "[" * 20_000, "line 1: .* nested too deeply"),
        ("a.jsonl", '{"text": "' + "x" * 40_000 + '"}', "line 1: a document may have at most 30,000 bytes"),
        ("a.jsonl", '{"id": 1, "text": "x"}\n{"id": "1", "text": "y"}', "id '1' belongs to two documents of .*a.jsonl"),
        ("a.txt", b"one\ntwo\n\xff", "a.txt, line 3: this is not UTF-8"),
        ("a.txt", "x" * 40_000, "at most 30,000 bytes"),
        ("a.xyz", "x", "a.xyz is of an unknown kind"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else None,
)
def test_unreadable_input_is_located(tmp_path, monkeypatch, name, content, message):
    monkeypatch.setattr(lines, "MAX_DOCUMENT_BYTES", 30_000)
    with pytest.raises(InputError, match=message):
        ids_in(write(tmp_path / name, content))


def test_a_missing_or_empty_source_is_an_error_at_once(tmp_path):
    with pytest.raises(InputError, match=r"cannot read .*absent: No such file"):
        read(tmp_path / "absent")
    with pytest.raises(InputError, match="holds no documents"):
        read(tmp_path)


def test_a_file_replaces_its_own_documents_but_not_another_files(tmp_path):
    first, second = write(tmp_path / "one/notes.md", "cat"), write(tmp_path / "two/notes.md", "dog")
    index = Index()
    index.add(read(first.parent))
    index.add(read(write(first, "cow")))
    with pytest.raises(InputError, match=r"'notes.md' belongs to .*one/notes.md and .*two/notes.md"):
        index.add(read(second.parent))
    assert [hit.document for hit in index.search("cat cow dog")] == [{"text": "cow"}]
    index.add(read(second), replace=True)
    assert [hit.document for hit in index.search("cat cow dog")] == [{"text": "dog"}]


@pytest.mark.parametrize(
    ("name", "content", "ids"),
    [
        ("q.jsonl", '{"_id": 7, "text": "red kite"}\n{"qid": "x", "query": "jay"}', ["7", "x"]),
        ("q.tsv", "\ufeffQID\tQuery\r\n007\tred kite\r\n\r\nx\tjay\t\r\n", ["007", "x"]),
        ("q.tsv", '"qid"\t"text"\n"7"\t"red kite"\n"x"\t"jay"', ["7", "x"]),
        ("q.txt", "7\tred kite\nx\tjay", ["7", "x"]),
        ("q.txt", "red kite\n\njay\n", ["1", "3"]),
    ],
)
def test_queries(tmp_path, name, content, ids):
    assert read_queries(str(write(tmp_path / name, content))) == dict(zip(ids, ["red kite", "jay"], strict=True))


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("q.tsv", "1\tkite\n1\tjay", "line 2: the query id '1' is used twice"),
        ("q.tsv", "1,kite", "line 1: expected an id, a tab and a query"),
        ("q.txt", "1\tkite\njay", "line 2: expected an id"),
        ("q.jsonl", '{"id": 1}', "line 1: no text found"),
        ("q.txt", "\n", "holds no queries"),
        ("q.csv", "1,kite", "unknown kind"),
    ],
)
def test_bad_queries(tmp_path, name, content, message):
    with pytest.raises(InputError, match=message):
        read_queries(str(write(tmp_path / name, content)))
