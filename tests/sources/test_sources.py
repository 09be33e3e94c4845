"""Records, from every kind of file that holds them, and from data frames."""

import csv
import gzip
import io
import json
import pickle
import sys
from collections import namedtuple
from datetime import datetime

import pytest
from command import eliteness
from files import indexed, parquet, saved, texts_by_id, workbook, write

from eliteness import ArgumentError, Index, InputError, SourceWarning, read, read_qrels, read_queries
from eliteness.sources.io import decoding

ROWS = [
    {"id": "007", "text": 'tea; "café"\nau lait, €2', "year": "1961"},
    {"id": "#8", "text": "Hyvää tea päivää", "year": None},
    {"id": "1e3", "text": "tea\tcake", "year": "1999"},
]
EXPECTED = {row["id"]: row for row in ROWS}

# From 3.14 only the stack limits nesting, so the parser gets to the missing brackets.
TOO_DEEP = "nested too deeply" if sys.version_info < (3, 14) else "not JSON"


def table(separator=",", **dialect):
    writer = csv.writer(content := io.StringIO(), **{"delimiter": separator, "lineterminator": "\n"} | dialect)
    writer.writerows([list(ROWS[0]), *(row.values() for row in ROWS)])
    return content.getvalue()


JSON_LINES = "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in ROWS)
TEXTS = {
    "a.csv": table(),
    "semicolons.CSV": "Teas, as of 2020;;\n\n" + table(";") + ";;\n",
    "hint.csv": "sep=|\n" + table("|", quoting=csv.QUOTE_ALL),
    "commented.csv": "# made by a, b, c\n" + table().replace("1961\n", "1961\n\nid,text,year\n"),
    "tabs.csv": table("\t"),
    "a.tsv": table("\t"),
    "unicode.txt": table("\t"),
    "titled.txt": "# Exported today\nMy teas\n\n" + table("\t"),
    "a.jsonl": JSON_LINES.replace("\n", "\n \n"),
    "lines.json": JSON_LINES,
    "a.json": json.dumps(ROWS, indent=2),
    "array.jsonl": json.dumps(ROWS),
    "pretty.jsonl": "".join(json.dumps(row, indent=1) for row in ROWS),
    "wrapped.json": json.dumps({"title": "Teas", "count": 3, "data": ROWS}),
    "by_id.json": json.dumps({row["id"]: {"text": row["text"], "year": row["year"]} for row in ROWS}),
    "columns.json": json.dumps({key: dict(enumerate(row[key] for row in ROWS)) for key in ROWS[0]}),
    "lists.json": json.dumps({key: [row[key] for row in ROWS] for key in ROWS[0]}),
}


@pytest.mark.parametrize("name", TEXTS)
def test_text_as_people_save_it(tmp_path, name):
    for encoding in "utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1252":
        for end in "\n", "\r\n", "\r":
            content = TEXTS[name].replace("\n", end).encode(encoding)
            assert indexed(write(tmp_path / name, content)) == EXPECTED, (encoding, end)
    assert indexed(write(tmp_path / f"{name}.gz", gzip.compress(content))) == EXPECTED


@pytest.mark.parametrize("kind", ["a.csv", "a.tsv", "a.jsonl", "a.json", "parquet", "xlsx", "gzip"])
def test_standard_input_is_known_by_its_content(monkeypatch, kind):
    makers = {
        "parquet": lambda: parquet(ROWS),
        "xlsx": lambda: saved(workbook(Teas=[list(ROWS[0]), *([*row.values()] for row in ROWS)]).save),
        "gzip": lambda: gzip.compress(JSON_LINES.encode()),
    }
    content = makers[kind]() if kind in makers else TEXTS[kind].encode()
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(content)))
    assert indexed("-") == EXPECTED


def test_standard_input_only_ever_adds(tmp_path):
    for lines in "green tea\nblack tea\n", "mint tea\n":
        eliteness("index", tmp_path / "index", "-", "--split", "lines", input=lines)
    assert Index.open(tmp_path / "index").search("tea").ids == ["0", "1", "2"]


def test_a_workbook(tmp_path):
    rows = [["My teas"], [], [" Doc ID ", "TEXT", "On"], [7, "tea", datetime(2020, 1, 2)], [], [8.0, "tea_x000D_"]]
    book = workbook(Notes=[["Made by me"]], First=rows, Old=[["text"], ["tea"]], Second=[["text"], ["tea 2"]])
    book["First"]["A4"].number_format, book["Old"].sheet_state = "000", "hidden"
    path = write(tmp_path / "a.xlsx", saved(book.save))
    with pytest.warns(SourceWarning, match="sheet Notes: no text column"):
        found = indexed(path, options={"fields": ["text"]})
    assert found == {
        "007": {"Doc ID": "007", "TEXT": "tea", "On": "2020-01-02"},
        "8": {"Doc ID": 8, "TEXT": "tea\r", "On": None},
        "a.xlsx#3": {"text": "tea 2"},
    }
    with pytest.warns(SourceWarning):
        Index(fields=["text"]).add(source := read(path))
    assert source.skipped == {
        f"{path}, sheet Old": "hidden",
        f"{path}, sheet Notes": "no text column",
        f"{path}, sheet First, row 1": "above the header",
    }


@pytest.mark.parametrize("library", ["pandas", "polars", "pyarrow"])
def test_data_frames(library):
    module, index = __import__(library), Index()
    frame = module.Table.from_pylist(ROWS) if library == "pyarrow" else module.DataFrame(ROWS)
    assert index.add(frame) == index.add(frame) == len(index) == 3
    assert {id_: index.get(id_) for id_ in EXPECTED} == EXPECTED
    if library != "pyarrow":
        index.add(frame[["text"]])
        index.add(frame["text"])
        assert index.search("cake").ids == ["1e3", "2", "5"]


def test_a_bad_row_of_parquet_is_located(tmp_path):
    rows = [{"id": "" if row == 700 else str(row), "text": "tea"} for row in range(1, 1000)]
    with pytest.raises(InputError, match=r"a.parquet, row 700: the id"):
        indexed(write(tmp_path / "a.parquet", parquet(rows)))


def test_named_tuples():
    row, index = namedtuple("Row", "doc_id text"), Index()
    index.add([row("a", "tea")])
    index.add(row("b", "tea"))
    assert [hit.document for hit in index.search("tea")] == [{"doc_id": id_, "text": "tea"} for id_ in "ab"]


@pytest.mark.parametrize(
    ("name", "content", "texts"),
    [
        (
            "marco.tsv",
            '0\t"tea, or not\n1\ttea, text\n2\ttea 5"\n3\t"tea"',
            ['"tea, or not', "tea, text", 'tea 5"', '"tea"'],
        ),
        ("bare.csv", "0;tea, a, b\n1;tea", ["tea, a, b", "tea"]),
        ("docs.tsv", "D1\thttp://a\tA\ttea\nD2\thttp://b\t\ttea", ["tea", "tea"]),
        ("raw.tsv", 'id\ttext\n1\t"tea\n2\t"Green" tea', ['"tea', '"Green" tea']),
        ("one.csv", 'text\ntea, milk\n\n"tea, ""x"""\n', ["tea, milk", 'tea, "x"']),
        ("spaced.csv", 'id, text\n1, "tea, milk"\n2, tea 5" cup', ["tea, milk", 'tea 5" cup']),
        ("pandas.csv", ",text,x,x,\n0,tea,1,2,\n1,tea,3,4,\n", ["tea", "tea"]),
        ("large.csv", f'id,text\n1,"{"tea " * 10**6}"\n2,tea\0\x1e', ["tea " * 10**6, "tea\0\x1e"]),
        ("python.jsonl", '{"text": "tea \\ud800", "x": NaN}\n{"text": "tea\u2028"}', ["tea \ud800", "tea\u2028"]),
        ("texts.json", '["tea", "tea"]', ["tea", "tea"]),
    ],
    ids=lambda value: value[:12] if isinstance(value, str) else None,
)
def test_awkward_rows_stay_whole(tmp_path, name, content, texts):
    assert [document["text"] for document in indexed(write(tmp_path / name, content)).values()] == texts


def test_chosen_columns(tmp_path):
    path = write(tmp_path / "a.csv", "Shop\nSKU,id,Long Name,Year\n01,a,tea,1961\n,b,tea,1999\n")
    options = {"id_field": "sku", "fields": ["long name"]}
    assert list(indexed(path, write(tmp_path / "b.md", "tea"), options=options)) == ["01", "a.csv#2", "b.md"]
    found = eliteness("search", path, "tea", "--id", "sku", "--text", "long_name", "--where", "year<1970", "--json")
    assert json.loads(found.stdout)["id"] == "01"
    with pytest.raises(InputError, match="line 3: it has no 'pk' for an id: its keys are 'SKU'"):
        indexed(path, options=options | {"id_field": "pk"})
    bare = write(tmp_path / "bare.csv", "x,a,tea\ny,b,tea\n")
    assert list(indexed(bare, options={"id_field": "2", "fields": ["3"]})) == ["a", "b"]


def test_long_integer_ids_stay_exact(tmp_path):
    assert list(indexed(write(tmp_path / "rows.jsonl", f'{{"id": {10**30 + 1}, "text": "tea"}}'))) == [str(10**30 + 1)]


@pytest.mark.parametrize("encoding", ["cp1251", "shift_jis", "utf-16-le", "iso2022_jp"])
def test_an_unusual_encoding_is_named(tmp_path, encoding):
    path = write(tmp_path / "a.csv", "id,text\n1,tea чай\n".encode(encoding))
    assert indexed(path, write(tmp_path / "b.txt", "tea чай"), encoding=encoding) == {
        "1": {"id": "1", "text": "tea чай"},
        "b.txt": {"file": "b.txt", "text": "tea чай", "line": 1},
    }


def test_the_first_accent_may_come_late_or_on_the_edge_of_a_block(tmp_path):
    for encoding, before in ("cp1252", 2**21), ("utf-8", 2**20 - 1), ("utf-8", 2**21 - 1), ("utf-16", 2**19 - 3):
        text = "tea".ljust(before) + ("é" if encoding == "cp1252" else "é𠮷" * 10)
        assert indexed(write(tmp_path / "a.txt", text.encode(encoding)), split="files")["a.txt"]["text"] == text


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.jsonl", '{"text": "x"}\n{"text": "x"', "a.jsonl, line 2: this is not JSON"),
        ("a.jsonl", '{"text": "x"} {"text": "y"}', "line 1: each line must be one JSON object"),
        ("a.jsonl", '{"text": "x"}\n["x"]', "line 2: each line must be one JSON object"),
        ("a.jsonl", '{"text": "x"}\n{"prose": "x"}', "a.jsonl, line 2: no text found: its keys are 'prose'"),
        ("a.jsonl", '{"text": "éé"}\n'.encode() + b'{"text": "\xff"}', "line 2: this is not utf-8"),
        ("a.jsonl", '{"text": "x", "a": ' + "[" * 20_000, f"line 1: .* {TOO_DEEP}"),
        ("a.jsonl", '{"text": "' + "x" * 40_000 + '"}', "line 1: a line may have at most 30,000"),
        ("a.jsonl", '{"id": 1, "text": "x"}\n{"id": "1", "text": "y"}', "id '1' belongs to two documents of .*a.jsonl"),
        ("a.json", '[\n{"text": "x"},\n]', "a.json, line [23]: this is not JSON"),
        ("a.json", '[{"text": "x"}, 5]', "record 2: expected a JSON object"),
        ("a.csv", 'id,text\n1,"a\nb"\n2,tea, milk\n', "a.csv, line 4: expected 2 cells, not 3"),
        ("a.csv", "id,text,year\n1,two\nlines,1961\n", "line 2: expected 3 cells, not 2"),
        ("a.csv", 'id,text\n1,a\n2,"tea\n3,b\n', "line 3: a quote is never closed"),
        ("a.csv", "id,text,Text\n1,a,b\n", "two columns are named 'Text'"),
        ("a.json", '{"who": "Ann", "drink": "tea"}', "its keys are 'who', 'drink'.*--text"),
        ("a.tsv", 'id\ttext\n1\t"tea\n2\t5"\n', "line 2: a quote may open a cell of 2 lines"),
        ("a.tsv", "1\ttea\n2\ttea\tmilk\n3\ttea", "line 2: expected 2 cells"),
        ("a.csv.gz", gzip.compress(b"id,text\n1,tea\n")[:-9], "cannot read .*a.csv.gz"),
        ("a.parquet", "id,text", "cannot be read as Parquet"),
        ("a.xlsx", "id,text", "cannot be read as Excel"),
        ("a.xls", b"\xd0\xcf\x11\xe0\0", "cannot be read as Excel"),
        ("a.docx", b"\xd0\xcf\x11\xe0" + "EncryptedPackage".encode("utf-16-le"), "it has a password"),
        ("a.msg", b"\xd0\xcf\0", "an Outlook file, which is not read"),
        ("a.ipynb", '{"cells": 1}', "cannot be read as a notebook"),
        ("a.bin", b"\x7fELF\0\1", "a.bin: binary"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "",
)
def test_unreadable_input_is_located(tmp_path, monkeypatch, name, content, message):
    monkeypatch.setattr(decoding, "MAX_DOCUMENT_BYTES", 30_000)
    with pytest.raises(InputError, match=message):
        indexed(write(tmp_path / name, content))


@pytest.mark.parametrize("option", ["format", "encoding", "split"])
def test_bad_options(option):
    with pytest.raises(ArgumentError, match="'hex'"):
        read("-", **{option: "hex"})


def test_a_missing_extra_is_named(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    with pytest.raises(InputError, match="the extra 'arrow': pip install pyarrow"):
        indexed(write(tmp_path / "a.parquet", "PAR1"))


def test_records_keep_their_names_on_the_way(tmp_path):
    index, source = Index(), read(write(tmp_path / "a.csv", "text\ntea\n\nmilk\ntea\n"))
    index.add(pickle.loads(pickle.dumps(row)) for row in source if row["text"] == "tea")
    assert index.search("tea").ids == ["a.csv#1", "a.csv#3"]


def test_a_file_replaces_its_own_documents_but_not_another_files(tmp_path):
    first, second = write(tmp_path / "one/notes.md", "cat"), write(tmp_path / "two/notes.md", "dog")
    index = Index()
    index.add(read(first.parent))
    index.add(read(write(first, "cow")))
    with pytest.raises(InputError, match=r"'notes.md' belongs to .*one/notes.md and .*two/notes.md"):
        index.add(list(read(second.parent)))
    assert texts_by_id(index) == {"notes.md": "cow"}
    index.add(read(second), replace=True)
    assert texts_by_id(index) == {"notes.md": "dog"}
    index.add(read(first))
    assert texts_by_id(index) == {"notes.md": "dog", "one/notes.md": "cow"}


@pytest.mark.parametrize(
    ("name", "content", "ids"),
    [
        ("q.jsonl", '{"_id": 7, "text": "red kite"}\n{"qid": "x", "query": "jay"}', ["7", "x"]),
        ("q.json", '{"7": "red kite", "x": "jay"}', ["7", "x"]),
        ("q.tsv", "\ufeffQID\tQuery\r\n007\tred kite\r\n\r\nx\tjay\t\r\n", ["007", "x"]),
        ("q.tsv", '"qid"\t"text"\n"7"\t"red kite"\n"x"\t"jay"', ["7", "x"]),
        ("q.csv", "Mine\nQuery ID;Question;Note\n07;red kite;\nx;jay;hard".encode("utf-16"), ["07", "x"]),
        ("q.txt", "x\tred kite\n7\tjay", ["x", "7"]),
        ("q.txt.gz", gzip.compress(b"red kite\n\njay\n"), ["1", "2"]),
        ("q.parquet", parquet([{"qid": 7, "query": "red kite"}, {"qid": 8, "query": "jay"}]), ["7", "8"]),
    ],
    ids=lambda value: value[:9] if isinstance(value, str) else "",
)
def test_queries(tmp_path, name, content, ids):
    assert read_queries(str(write(tmp_path / name, content))) == dict(zip(ids, ["red kite", "jay"], strict=True))


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("q.tsv", "1\tkite\n1\tjay", "line 2: the query id '1' is used twice"),
        ("q.txt", "1\tkite\njay", "line 2: expected 2 cells"),
        ("q.jsonl", '{"id": 1}', "line 1: no text found"),
        ("q.txt", "\n", "holds no queries"),
    ],
)
def test_bad_queries(tmp_path, name, content, message):
    with pytest.raises(InputError, match=message):
        read_queries(str(write(tmp_path / name, content)))


def test_judgments_from_the_same_kinds(tmp_path):
    rows = [{"query-id": "01", "corpus-id": 7, "score": 2}]
    contents = {
        "a.parquet": parquet(rows),
        "a.json": json.dumps(rows),
        "a.xlsx": saved(workbook(A=[["Judged"], [*rows[0]], [*rows[0].values()]]).save),
        "a.gz": gzip.compress("01 0 7 2\r\n".encode("utf-16")),
    }
    for name, content in contents.items():
        assert read_qrels(write(tmp_path / name, content)) == {"01": {"7": 2}}, name
