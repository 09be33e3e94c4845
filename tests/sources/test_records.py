"""Exports, tables and frames as people have them: no text is dropped unremarked."""

import csv
import json
import uuid

import docx
import pandas
import pytest
from command import eliteness
from files import indexed, saved, texts_by_id, workbook, write

from eliteness import Index, InputError, SourceWarning, read, read_queries


def texts_of(path, content):
    (index := Index()).add(read(write(path, content if isinstance(content, str | bytes) else json.dumps(content))))
    return texts_by_id(index)


@pytest.mark.parametrize(
    ("content", "texts"),
    [
        (
            {"title": "Export", "posts": [{"id": "p", "text": "post"}], "comments": [{"body": "nice"}]},
            {"p": "post", "a.json#2": "nice", "a.json#3": "Export"},
        ),
        ({"title": "Apples", "comments": [{"body": "nice"}]}, {"a.json#1": "nice", "a.json#2": "Apples"}),
        (
            {"posts": [{"id": 1, "title": "post"}], "comments": [{"id": 1, "body": "nice"}]},
            {"posts/1": "post", "comments/1": "nice"},
        ),
        ({"id": "c", "name": "Chat", "messages": [{"text": "hi"}]}, {"a.json#1": "hi", "c": "Chat"}),
        ({"id": "p", "title": "Post", "comments": [{"text": "stored"}]}, {"p": "Post"}),
        ({"status": "ok", "data": {"items": [{"id": 1, "text": "deep"}]}}, {"1": "deep"}),
        ({"title": "Apples", "authors": [{"born": 1961}]}, {"a.json#1": "Apples"}),
        ({"notes": [{"text": "one"}, {"text": "two"}]}, {"a.json#1": "one", "a.json#2": "two"}),
        ({"name": {"text": "one"}, "other": {"text": "two", "year": 1}}, {"name": "one", "other": "two"}),
        ({"text": {"text": "one"}, "b": {"title": "two"}}, {"text": "one", "b": "two"}),
        ({"name": {"first": "Ann"}, "address": {"city": "Oslo"}}, {"a.json#1": "Ann"}),
        ({"title": "Printer jam", "description": "toner leak"}, {"a.json#1": "Printer jam | toner leak"}),
        ({"id": 1, "name": {"first": "Ann", "born": 1961}, "summary": None, "answer": True}, {"1": "Ann"}),
    ],
    ids=str,
)
def test_the_shapes_of_json(tmp_path, content, texts):
    assert texts_of(tmp_path / "a.json", content) == texts


@pytest.mark.parametrize(
    ("content", "documents"),
    [
        (
            {"id": {"0": "a", "1": "b"}, "text": {"0": "one", "1": "two"}, "year": {"1": 1961}},
            [{"id": "a", "text": "one", "year": None}, {"id": "b", "text": "two", "year": 1961}],
        ),
        (
            {"year": {"x": 1961}, "name": {"x": "one", "y": "two"}},
            [{"id": "a.json#1", "year": 1961, "name": "one"}, {"id": "a.json#2", "year": None, "name": "two"}],
        ),
        (
            {"title": {"x": "one"}, "text": {"y": "two"}},
            [{"id": "a.json#1", "title": "one", "text": None}, {"id": "a.json#2", "title": None, "text": "two"}],
        ),
        (
            {"name": {"0": "one"}, "notes": {"1": "two"}},
            [{"id": "a.json#1", "name": "one", "notes": None}, {"id": "a.json#2", "name": None, "notes": "two"}],
        ),
    ],
    ids=str,
)
def test_the_columns_of_json_may_lack_rows(tmp_path, content, documents):
    assert list(read(path := write(tmp_path / "a.json", json.dumps(content)))) == documents
    assert Index().add(read(path)) == len(documents)


def test_columns_that_are_nearly_empty_are_not_filled_in(tmp_path):
    content = {"text": {"0": "tea"}} | {f"column{row}": {str(row): 1} for row in range(1, 1000)}
    with pytest.raises(InputError, match="the field 'text' must be text"):
        texts_of(tmp_path / "a.json", content)


def test_text_beside_the_records_is_named(tmp_path):
    content = {"remark": "read me first", "count": 1, "posts": [{"text": "post"}], "users": [{"bio": "likes tea"}]}
    with pytest.warns(SourceWarning, match="outside its records") as caught:
        assert texts_of(tmp_path / "a.json", content) == {"a.json#1": "post"}
    assert ["'remark'" in str(caught[0].message), "'users'" in str(caught[1].message)] == [True, True]


def test_the_command_says_which_keys_it_searches(tmp_path):
    path = write(tmp_path / "a.jsonl", '{"id": 1, "Name": "a", "year": 1}\n{"id": 2, "description": "b", "bio": "c"}')
    assert "Searching Name, description. Only storing year, bio;" in eliteness("index", tmp_path / "i", path).stderr
    assert "Leaving out year, bio" in eliteness("index", tmp_path / "j", path, "--no-store").stderr


@pytest.mark.parametrize("header", ["column,type,description", "column,type,meaning", ",type,meaning"])
def test_a_later_row_is_not_taken_for_the_header(tmp_path, header):
    for earlier in "", "age,integer,In years\n":
        rows = list(read(write(tmp_path / "a.csv", f"{header}\n{earlier}id,text,Primary key\nx,date,When\n")))
        assert [row["type"] for row in rows] == ["integer"] * bool(earlier) + ["text", "date"]


@pytest.mark.parametrize(
    "title", ["Teas, as of 2020\n", "Made by,Ann\n\n", "Name,Teas\n\n", "Summary\n", "# id,text\n"]
)
def test_a_title_above_the_header_is_named(tmp_path, title):
    source = read(write(tmp_path / "a.csv", f"{title}id,text\n1,tea\n"))
    assert (list(source), list(source.skipped.values())) == ([{"id": "1", "text": "tea"}], ["above the header"])


@pytest.mark.parametrize("name", ["NOTES.txt", "README"])
@pytest.mark.parametrize(
    "prose",
    [
        "My tool\n\n\ttext\n\tmore text\n",
        "My tool\n\n\ttitle\n",
        "Name\n\tmy tool\nDescription\n\tdoes things\n",
        "Fields\nid\ttext\n1\ttea\nThat is all.\n",
        "id, title and text are the keys.\nThey are read, in turn.\nSee below.\n",
        "1.\tBoil water\n2.\tAdd tea\n",
        "1961\tA good year\nIt rained.\n",
    ],
)
def test_prose_is_not_taken_for_a_table(tmp_path, name, prose):
    assert texts_of(tmp_path / name, prose) == {name: prose.rstrip()}


def test_other_xml_is_not_taken_for_a_collection(tmp_path):
    assert texts_of(tmp_path / "a.xml", "<doc>tea</doc>") == {"a.xml": "<doc>tea</doc>"}


@pytest.mark.parametrize("columns", [20_002, 150_000])
def test_a_wide_table(tmp_path, columns):
    names = ["id", *(f"column{number}" for number in range(columns - 2)), "text"]
    rows = [names, ["a", *["12345678"] * (columns - 2), "tea"]]
    (document,) = indexed(write(tmp_path / "a.csv", "\n".join(map(",".join, rows)))).values()
    assert document == dict(zip(*rows, strict=True))


def test_the_csv_modules_limit_is_left_alone(tmp_path):
    before, rows = csv.field_size_limit(), iter(read(write(tmp_path / "a.csv", f'id, text\n1, "{"x" * 10**6}"\n')))
    assert (len(next(rows)["text"]), csv.field_size_limit()) == (10**6, before)


def test_one_add_cannot_give_an_id_twice():
    index, passages = Index(), [{"doc_id": "a", "text": f"tea {number}"} for number in range(5)]
    with pytest.raises(InputError, match="the id 'a' belongs to two of the documents"):
        index.add(passages)
    assert (len(index), index.add(passages, replace=True), index.get("a")) == (0, 5, passages[-1])


@pytest.mark.parametrize(
    "content",
    [
        '<?xml version="1.0"?>\n<!-- 2009 -->\n<webtrack2009>\n'
        '<topic number="5" type="faceted">\n<query>red kite</query>'
        '<description>Birds</description><subtopic number="1">Nests</subtopic>\n</topic>\n<!-- next -->\n'
        "<topic number='7'><query>jay</query><question>What is a jay?</question></topic>\n</webtrack2009>\n",
        '<topic number="5"><title>red kite</title></topic><topic number="7"><title>jay</title></topic>',
        "5:red kite\n7: jay\n",
        "5:1:red kite\n7:4:jay\n",
    ],
)
def test_topics_keep_their_ids(tmp_path, content):
    assert read_queries(write(tmp_path / "topics.txt", content)) == {"5": "red kite", "7": "jay"}


def test_a_query_can_start_with_a_time(tmp_path):
    assert read_queries(write(tmp_path / "q.txt", "3:10 to yuma")) == {"1": "3:10 to yuma"}


def test_documents_with_their_ids_as_attributes(tmp_path):
    content = (
        '<DOC id="x" type="story">\n<HEADLINE>Tea</HEADLINE><TEXT>green</TEXT>\n</DOC>\n<doc id="y" title="A &amp; B">'
    )
    assert texts_of(tmp_path / "wiki_00", content + "pot</doc>") == {"x": "Tea | green", "y": "A & B | pot"}


def test_a_formula_with_no_saved_value_is_named(tmp_path):
    book = workbook(Teas=[["id", "text"], [1, "tea"], [2, '=CONCAT("te", "a")']])
    with pytest.warns(SourceWarning, match="sheet Teas, cell B3: formulas with no saved value"):
        texts_of(tmp_path / "a.xlsx", saved(book.save))


def test_the_comments_of_a_word_file(tmp_path):
    (document := docx.Document()).add_comment(document.add_paragraph("tea").runs, "walnut")
    assert texts_of(tmp_path / "a.docx", saved(document.save)) == {"a.docx": "tea\n\nwalnut"}


FRAME = pandas.DataFrame({"text": ["tea", "tea pot", "tea cup"], "year": [1961, 1962, 1961], "by": ["a b", None, "c"]})


def test_a_partitioned_dataset(tmp_path):
    FRAME.to_parquet(tmp_path, partition_cols=["year", "by"], index=False)
    assert sorted(indexed(tmp_path).values(), key=lambda row: row["text"]) == [
        {"text": "tea", "year": 1961, "by": "a b"},
        {"text": "tea cup", "year": 1961, "by": "c"},
        {"text": "tea pot", "year": 1962, "by": None},
    ]


@pytest.mark.parametrize("rows", [[2, 0, 1], [0, 1, 2]])
@pytest.mark.parametrize("label", [None, "id"])
def test_the_row_labels_of_a_frame_count_only_if_they_have_a_name(tmp_path, rows, label):
    frame = FRAME[["text"]].iloc[rows if rows[0] else slice(None)].rename_axis(label)
    expected = (frame.reset_index() if label else frame).to_dict("records")
    frame.to_parquet(tmp_path / "a.parquet")
    for documents in frame, read(tmp_path / "a.parquet"):
        (index := Index()).add(documents)
        assert index.search("tea", model="bim").documents == expected


def test_a_frame_of_mixed_objects_with_uuids_for_ids(tmp_path):
    ids, index = [uuid.UUID(int=number) for number in range(3)], Index()
    frame = FRAME.assign(
        id=ids, mixed=[1, "two", float("nan")], on=pandas.to_datetime(["2020-01-01", None, None], utc=True)
    )
    index.add(frame)
    assert [(index.get(id_)["mixed"], bool(index.get(id_)["on"])) for id_ in ids] == [
        (1, True),
        ("two", False),
        (None, False),
    ]
    frame[["id", "text"]].to_parquet(tmp_path / "a.parquet")
    assert list(indexed(tmp_path)) == list(map(str, ids))
