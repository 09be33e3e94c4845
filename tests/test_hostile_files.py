"""Random and oversized input: the readers give documents or an InputError, and lose nothing."""

import csv
import gzip
import io
import random
import resource
import zipfile
from contextlib import suppress

import pyarrow.parquet
import pytest
from command import eliteness
from files import saved, write

from eliteness import Index, InputError, read, read_qrels, read_queries, read_run
from eliteness.sources import decoding, inputs, passages

PIECES = [
    *"\n\n\n\r\t\t,,;| \"\"'#{}[]:<>/&\0\x1e\x1fé猫\ufeff", "\r\n", "id", "text", "1", "007", "tea", "sep=",
    '{"text": ', ".I 1\n", ".W\n", "<DOC>", "</DOC>", "<DOCNO>", "<top>", "<p>", "<h1>", "<![", "<!--", "&#99999999;",
    "```", "===", "1 0 a 1\n", "1 Q0 a 1 2 x\n", "id,text\n", "id\ttext\n",
]  # fmt: skip


@pytest.fixture
def small_blocks(monkeypatch):
    for module in inputs, decoding:
        monkeypatch.setattr(module, "BLOCK_BYTES", 64)


@pytest.mark.parametrize("suffix", ["", ".csv", ".tsv", ".json", ".jsonl", ".md", ".html", ".txt"])
def test_any_text_is_read_or_refused(tmp_path, small_blocks, suffix):
    rng, read_well = random.Random(suffix), 0
    for _ in range(400):
        text = "".join(rng.choices(rng.sample(PIECES, 12), k=rng.randrange(60)))
        path = write(tmp_path / f"a{suffix}", text.encode(rng.choice(["utf-8", "utf-8", "utf-16", "cp1252"]), "ignore"))
        for reader in read_queries, read_qrels, read_run, lambda path: list(read(path)):
            with suppress(InputError):
                reader(path)
                read_well += 1
    assert read_well


@pytest.mark.parametrize("separator", ",;\t")
def test_what_the_csv_module_writes_comes_back(tmp_path, small_blocks, separator):
    rng = random.Random(separator)
    for _ in range(300):
        alphabet = rng.sample(['"', '""', "\n", ",", ";", "\t", " ", "é", "\x1e", "#", "ab", "c"], 5)
        rows = [[f"d{n}", *("".join(rng.choices(alphabet, k=rng.randrange(9))) for _ in "ab")] for n in range(12)]
        writer = csv.writer(content := io.StringIO(), delimiter=separator, quoting=rng.choice([0, csv.QUOTE_ALL]))
        writer.writerows([["id", "text", "note"], *rows])
        records = list(read(write(tmp_path / "a.csv", content.getvalue())))
        assert [[cell or "" for cell in record.values()] for record in records] == rows
        lines = [2 + n + sum("".join(row).count("\n") for row in rows[:n]) for n in range(12)]
        assert [record.run.places[record.at] for record in records] == lines


def test_passages_hold_every_word_once_and_know_their_lines(tmp_path, monkeypatch):
    monkeypatch.setattr(passages, "PASSAGE_CHARACTERS", 40)
    rng, gaps = random.Random(0), [" "] * 9 + [". ", "\n", "\n\n", "\n# ", "\n---\n", "\n```\n"]
    for _ in range(200):
        text = "".join(
            f"w{n}{'x' * rng.choice([0] * 30 + [50])}{rng.choice(gaps)}" for n in range(rng.randrange(1, 99))
        )
        cut = list(read(write(tmp_path / "a.md", text)))
        assert "".join("".join(one["text"].split()) for one in cut) == "".join(text.split())
        words = [word.strip(".") for one in cut for word in one["text"].split()]
        assert [word for word in words if word] == text.replace(".", "").split()
        assert all(one["text"].split()[0] in text.split("\n")[one["line"] - 1] for one in cut)


def gzip_bomb(unit):
    return gzip.compress(unit * (2**24 // len(unit))) * 256


def zip_bomb():
    with zipfile.ZipFile(content := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("word/document.xml", b" " * 2**27)
    return content.getvalue()


def parquet_bomb():
    texts = pyarrow.DictionaryArray.from_arrays([0] * 10**4, ["tea " * 2**18])
    return saved(lambda file: pyarrow.parquet.write_table(pyarrow.table({"text": texts}), file, compression="zstd"))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "make", "message"),
    [
        ("a.txt.gz", lambda: gzip_bomb(b"a"), "200 times its size"),
        ("a.jsonl.gz", lambda: gzip_bomb(b"\n"), "200 times its size"),
        ("a.csv.gz", lambda: gzip.compress(b"id,text\n") + gzip_bomb(b"\n"), "200 times its size"),
        ("a.docx", zip_bomb, "200 times its size"),
        ("a.xlsx", zip_bomb, "200 times its size"),
        ("a.parquet", parquet_bomb, "200 times its size"),
        ("a.json", lambda: "[" * 10**7, "nested too deeply"),
        ("a.jsonl", lambda: '{"text": "' + "a" * 2**27, "at most 134,217,728"),
        ("a.csv", lambda: 'id,text\n1,"' + ("a" * 999 + "\n") * 140_000, "line 2: field larger"),
    ],
    ids=lambda value: value if isinstance(value, str) and value.startswith("a.") else "",
)
def test_what_is_past_a_limit_is_refused_under_a_cap(tmp_path, name, make, message):
    Index().add("So that the kernels are compiled.")

    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (2**31, 2**31))
        resource.setrlimit(resource.RLIMIT_CPU, (60, 60))

    result = eliteness("index", tmp_path / "index", write(tmp_path / name, make()), status=1, preexec_fn=cap)
    assert message in result.stderr
