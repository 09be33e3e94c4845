"""SMART, TREC and BEIR files, as they are distributed and as people save them."""

import os
import threading
from collections import Counter

import numpy as np
import pytest

from eliteness import InputError, read, read_qrels, read_queries, read_run
from eliteness.judgments.runs import run_lines


@pytest.fixture
def saved(tmp_path):
    def save(content, name="file"):
        (tmp_path / name).write_bytes(content.encode())
        return tmp_path / name

    return save


def test_the_traps_of_cranfield(shared):
    folder = shared / "data/original/cranfield"
    documents = {row["id"]: row for row in read(folder)}
    assert list(documents) == [str(number) for number in range(1, 1401)]
    assert documents["471"]["text"] == documents["995"]["text"] == ""
    assert "turbulent separations" in documents["240"]["author"]
    assert list(read_queries(folder / "cran.qry")) == [str(number) for number in range(1, 226)]
    qrels, copy = read_qrels(folder / "cranqrel"), read_qrels(shared / "data/collections/cranfield/qrels/test.tsv")
    assert Counter(grade > 0 for grades in qrels.values() for grade in grades.values()) == {True: 1612, False: 225}
    assert all(qrels[query][id_] == grade for query, grades in copy.items() for id_, grade in grades.items())


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("name", ["cran.all.1400", "docs.txt"])
def test_smart_documents(saved, name, end):
    lines = [
        "\ufeff",
        ".I 007",
        ".T ",
        "Tea",
        ".X",
        "1\t5\t1",
        ".W",
        "one",
        ".5 inch",
        ".A",
        "Ann",
        ".w",
        "two",
        ".I 8",
    ]
    assert list(read(saved(end.join(lines), name))) == [
        {"id": "007", "title": "Tea", "citations": "1\t5\t1", "text": "one\n.5 inch\ntwo", "author": "Ann"},
        {"id": "8", "text": ""},
    ]


def test_trec_documents(saved):
    content = (
        "\n<DOC>\n<DOCNO> FT-1 </DOCNO>\n<HEADLINE>\n<P>Tea &amp; cake</P>\n</HEADLINE>\n<DOCHDR>http://x</DOCHDR>"
        "<TEXT>\n<!-- page 3 -->a < b<F P=1>R&D&notes</F>\n</TEXT>\n</DOC>\n\n<doc><docno>2</docno>bare</doc><doc>"
        "<docno>3</docno></doc>"
    )
    assert list(read(saved(content))) == [
        {"id": "FT-1", "title": "Tea & cake", "header": "http://x", "text": "a < b\nR&D&notes"},
        {"id": "2", "text": "bare"},
        {"id": "3", "text": ""},
    ]


@pytest.mark.parametrize(
    "content",
    [
        "<top>\n<num> Number: 051\n<title> Topic: red kite\n<desc> Description:\nNot this.\n</top>\n"
        "<top>\n<num> Number: 52\n<title> jay\n</top>",
        "<TOP><NUM>51</NUM><TITLE>\r\nred kite\r\n</TITLE></TOP>\r\n<TOP><NUM>52</NUM><TITLE>jay</TITLE></TOP>",
        ".I 051\n.W\nred kite\n.A\nAnn\n.I 52\n.W\njay\n",
    ],
)
def test_tagged_queries(saved, content):
    assert read_queries(saved(content, "topics.51-100")) == {"51": "red kite", "52": "jay"}


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_queries_from_a_pipe(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    threading.Thread(target=pipe.write_text, args=["7\tkite\n"], daemon=True).start()
    assert read_queries(pipe) == {"7": "kite"}


@pytest.mark.parametrize(
    "content",
    [
        "1 0 007 2\n1 0 b 0\nq2 0 c 1\n",
        "1\tQ0\t007\t2\n\n1\tQ0\tb\t0.0\nq2\tQ0\tc\t1\t\n",
        "query-id\tcorpus-id\tscore\n1\t007\t2\n1\tb\t0\nq2\tc\t1",
        "\ufeffMy judgments\r\n\r\nScore;Query ID;Doc_ID\r\n2;1;007\r\n;;\r\n0;1;b\r\n1;q2;c\r\n",
        '"qid", "docno", "label", "note"\n"1", "007", 2, "a, b"\n1,b,0,\nq2,c,1,x\n',
        "# made today\n  1   007  2\n  1     b  0\n q2     c  1\n 1 b 0",
        "1, 007, 2\n1, b, 0\nq2, c, 1\n",
    ],
)
def test_judgments_as_people_save_them(saved, content):
    assert read_qrels(saved(content)) == {"1": {"007": 2, "b": 0}, "q2": {"c": 1}}


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("CISI.REL", "   1    28\t0\t0.000000\r\n1000    35\t0\t0.000000\r\n", {"1": {"28": 1}, "1000": {"35": 1}}),
        ("pairs", "1 28\n1 35\n", {"1": {"28": 1, "35": 1}}),
        ("cacm", "01 1410  0 0\n", {"01": {"1410": 1}}),
        ("spaces.tsv", "1\tmy notes.md\t1\n", {"1": {"my notes.md": 1}}),
        ("graded", "1 a 4\n1 b 1\n1 c -1\n", {"1": {"a": 4, "b": 1, "c": -1}}),
        ("q.jsonl", '{"query-id": 1, "corpus-id": "a", "score": 2}', {"1": {"a": 2}}),
    ],
)
def test_other_layouts_of_judgments(saved, name, content, expected):
    assert read_qrels(saved(content, name)) == expected


def test_runs_as_people_save_them(saved):
    expected = {"1": {"a": 2.5, "b": -1.0}}
    for content in "1 Q0 a 1 2.5 x\n1 Q0 b 2 -1 x y", "qid,Q0,doc,rank,score\r\n1,Q0,a,1,2.5\r\n\r\n1,Q0,b,2,-1e0":
        assert read_run(saved(content)) == expected


@pytest.mark.parametrize(
    ("reader", "content", "message"),
    [
        (read_qrels, "", "holds no judgments"),
        (read_qrels, "query-id\tcorpus-id\tscore\n", "holds no judgments"),
        (read_qrels, "1 0 a 1\n1 0 b\n", "line 2: expected 4 columns"),
        (read_qrels, "1 0 a 1\n1 0 b 0.5\n", "line 2: .* a whole number"),
        (read_qrels, "1 0 a yes\n1 0 b 1\n", "line 1: expected a query id"),
        (read_qrels, "q1 0 a yes\nq1 0 b 1\n", "line 1: expected a query id"),
        (read_qrels, "1 0 a 1\n1 0 a 2\n", "line 2: the document 'a' has two grades"),
        (read_qrels, "1 Q0 a 1 2.5 run\n", "line 1: expected a query id"),
        (read_qrels, "query-id\tscore\n1\t2\n", "line 1: expected .* a header such as"),
        (read_qrels, "score,doc,who\n1,7,2\n", "line 1: expected a query id"),
        (read_run, "1 Q0 a 1 2.5 x\n1 Q0 a 2 2 x\n", "line 2: the document 'a' is ranked twice"),
        (read_run, "1 Q0 a 1 2.5 x\n1 Q0 b 2 nan x\n", "line 2: expected a line of a TREC run"),
        (read_run, "1 Q0 a 1 2.5 x\n1 Q0 my notes 2 1 x\n", "line 2: expected a line of a TREC run"),
        (read_run, "1 Q0 a 1 2,5 x\n1 Q0 b 2 2 x\n", "line 1: expected a line of a TREC run"),
        (read_run, "\n", "holds no ranking"),
        (read_queries, ".I 1\n.W\na\n.I 01\n.W\nb", "line 4: the query id '1' is used twice"),
        (read_queries, "<top><num>1<desc>tea</top>", "line 1: no text found"),
        (read, ".I 1\n.W\na\n.I\n.W\nb", "line 4: .I must be followed by an id"),
        (read, "<DOC><DOCNO>1</DOCNO>\n<DOC><DOCNO>2</DOCNO></DOC>", "line 1: this <DOC> is never closed"),
        (read, "<DOC>\ntea</DOC>", "line 1: this <DOC> has no <DOCNO>"),
        (read, "<DOC><DOCNO>1</DOCNO></DOC>\n<DOCNO>2</DOCNO></DOC>", "text that is in none"),
    ],
)
def test_what_cannot_be_read_is_located(saved, reader, content, message):
    with pytest.raises(InputError, match=message):
        list(reader(saved(content)))


def test_a_run_gives_every_score_back_to_the_bit():
    scores = np.random.default_rng(0).integers(0, 2**32, 20_000, np.uint32).view(np.float32)
    scores = np.append(scores[np.isfinite(scores)], np.float32([0, 1, 10, 0.1, 1e-45]))
    ids = [f"d{number}" for number in range(len(scores))]
    rows = [line.split(" ") for line in run_lines("q 1", ids, scores, len(ids), False).splitlines()]
    assert np.float32([row.pop(4) for row in rows]).tolist() == scores.tolist()
    assert rows == [["q%201", "Q0", id_, str(rank), "eliteness"] for rank, id_ in enumerate(ids, 1)]
