"""Random and oversized input: the readers give documents or an InputError, and lose nothing."""

import csv
import gzip
import io
import random
import re
import warnings
import zipfile
import zlib
from contextlib import suppress

import docx
import pyarrow.parquet
import pytest
from command import eliteness
from files import opendocument, pdf, saved, tree, workbook, write

from eliteness import Index, InputError, SourceWarning, read, read_qrels, read_queries, read_run
from eliteness.sources.formats import passages
from eliteness.sources.io import decoding, inputs, isolation

FRAGMENTS = [
    *"\n\n\n\r\t\t,,;| \"\"'#{}[]:<>/&\0\x1e\x1fé猫\ufeff", "\r\n", "id", "text", "1", "007", "tea", "sep=",
    '{"text": ', ".I 1\n", ".W\n", "<DOC>", "</DOC>", "<DOCNO>", "<top>", "<p>", "<h1>", "<![", "<!--", "&#99999999;",
    "```", "===", "1 0 a 1\n", "1 Q0 a 1 2 x\n", "id,text\n", "id\ttext\n",
]  # fmt: skip


@pytest.fixture
def small_blocks(monkeypatch):
    for module in inputs, decoding:
        monkeypatch.setattr(module, "BLOCK_BYTES", 64)


@pytest.mark.parametrize("suffix", ["", ".csv", ".tsv", ".json", ".jsonl", ".md", ".html", ".txt", ".c", ".eml"])
def test_any_text_is_read_or_refused(tmp_path, small_blocks, suffix):
    rng, read_well = random.Random(suffix), 0
    for _ in range(400):
        text = "".join(rng.choices(rng.sample(FRAGMENTS, 12), k=rng.randrange(60)))
        path = write(tmp_path / f"a{suffix}", text.encode(rng.choice(["utf-8", "utf-8", "utf-16", "cp1252"]), "ignore"))
        for reader in read_queries, read_qrels, read_run, lambda path: list(read(path)):
            with suppress(InputError), warnings.catch_warnings(action="ignore", category=SourceWarning):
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
        assert [record.batch.locations[record.index] for record in records] == lines


@pytest.mark.parametrize("end", ["", "\n"])
@pytest.mark.parametrize("count", [1, 3, 5, 9])
def test_sampled_lines_are_whole_wherever_the_blocks_end(tmp_path, small_blocks, count, end):
    for width in range(1, 150):
        content = "\n".join(letter * width for letter in "abcde") + end
        with inputs.Input(str(write(tmp_path / "a.txt", content))) as source:
            text = decoding.Text(source)
            assert text.first_lines(count) == content.split("\n")[:count]
            assert list(text.lines()) == list(enumerate(content.splitlines(), 1))


def test_passages_hold_every_word_once_and_know_their_lines(tmp_path, monkeypatch):
    monkeypatch.setattr(passages, "PASSAGE_CHARACTERS", 40)
    rng, gaps = random.Random(0), [" "] * 9 + [". ", "\n", "\n\n", "\n# ", "\n---\n", "\n```\n"]
    for _ in range(200):
        text = "".join(
            f"w{n}{'x' * rng.choice([0] * 30 + [50])}{rng.choice(gaps)}" for n in range(rng.randrange(1, 99))
        )
        documents = list(read(write(tmp_path / "a.md", text)))
        assert "".join("".join(document["text"].split()) for document in documents) == "".join(text.split())
        words = [word.strip(".") for document in documents for word in document["text"].split()]
        assert [word for word in words if word] == text.replace(".", "").split()
        assert all(document["text"].split()[0] in text.split("\n")[document["line"] - 1] for document in documents)


def gzip_bomb(unit):
    return gzip.compress(unit * (2**24 // len(unit))) * 256


def zip_bomb():
    with zipfile.ZipFile(content := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("word/document.xml", b" " * 2**27)
    return content.getvalue()


def parquet_bomb():
    return parquet_of(pyarrow.DictionaryArray.from_arrays([0] * 10**4, ["tea " * 2**18]))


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
    resource = pytest.importorskip("resource")
    Index().add("So that the kernels are compiled.")

    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (2**31, 2**31))
        resource.setrlimit(resource.RLIMIT_CPU, (60, 60))

    result = eliteness("index", tmp_path / "index", write(tmp_path / name, make()), status=1, preexec_fn=cap)
    assert message in result.stderr


def pdf_bomb(lines=12_000_000, pages=1):
    stream = zlib.compress(b"BT /F 9 Tf\n" + b"(tea) Tj\n" * lines + b"ET")
    font = b"/Resources<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>"
    objects = [
        b"<</Type/Catalog/Pages 2 0 R>>",
        b"<</Type/Pages/Count %d/Kids[%s]>>" % (pages, b"3 0 R " * pages),
        b"<</Type/Page/Parent 2 0 R/MediaBox[0 0 99 99]/Contents 4 0 R%s>>" % font,
        b"<</Length %d/Filter/FlateDecode>>stream\n%s\nendstream" % (len(stream), stream),
    ]
    body = b"".join(b"%d 0 obj\n%s\nendobj\n" % numbered for numbered in enumerate(objects, 1))
    return b"%PDF-1.4\n" + body + b"trailer<</Root 1 0 R>>"


def with_part_changed(content, part, old, new):
    with zipfile.ZipFile(io.BytesIO(content)) as source, zipfile.ZipFile(changed := io.BytesIO(), "w") as archive:
        assert old in source.read(part)
        for name in source.namelist():
            data = source.read(name)
            archive.writestr(name, data.replace(old, new, 1) if name == part else data, zipfile.ZIP_DEFLATED)
    return changed.getvalue()


def word_bomb():
    return with_part_changed(
        saved(docx.Document().save), "word/document.xml", b"<w:body>", b"<w:body>" + b"<w:p/>" * 10**7
    )


def test_a_word_file_is_never_read_in_part_unremarked(tmp_path):
    def with_body(xml):
        content = with_part_changed(saved(docx.Document().save), "word/document.xml", b"<w:body>", b"<w:body>" + xml)
        return read(write(tmp_path / "a.docx", content))

    text = b"<w:p><w:r><w:t>tea</w:t></w:r></w:p>"
    with pytest.raises(InputError, match="mismatched tag"):
        list(with_body(text + b"<w:p><w:r></w:p>" + text))
    with pytest.warns(SourceWarning, match="nested too deeply"):
        list(with_body(b"<w:tbl><w:tr><w:tc>" * 200 + text + b"</w:tc></w:tr></w:tbl>" * 200))


def workbook_bomb(rows):
    content = saved(workbook(A=[["text"], ["tea"]]).save)
    return with_part_changed(content, "xl/worksheets/sheet1.xml", b"</sheetData>", rows + b"</sheetData>")


def repeated_string_workbook():
    content = workbook_bomb(b'<row><c t="s"><v>0</v></c></row>' * 10**6)
    kind = b"application/vnd.openxmlformats-officedocument.spreadsheetml.sharedStrings+xml"
    override = b'<Override PartName="/xl/strings.xml" ContentType="%s"/>' % kind
    content = io.BytesIO(with_part_changed(content, "[Content_Types].xml", b"<Override", override + b"<Override"))
    with zipfile.ZipFile(content, "a", zipfile.ZIP_DEFLATED) as archive:
        space = "http://schemas.openxmlformats.org/spreadsheetml/2006/main"
        archive.writestr("xl/strings.xml", f'<sst xmlns="{space}"><si><t>{"tea " * 8000}</t></si></sst>')
    return content.getvalue()


def parquet_of(column):
    return saved(lambda file: pyarrow.parquet.write_table(pyarrow.table({"text": column}), file, compression="zstd"))


REPEATED_CELLS = (
    '<table:table table:name="A"><table:table-row table:number-rows-repeated="5000">'
    '<table:table-cell table:number-columns-repeated="16000" office:value-type="string"><text:p>tea</text:p>'
    "</table:table-cell></table:table-row></table:table>"
)
BOMBS = {
    "stream.pdf": pdf_bomb,
    "pages.pdf": lambda: pdf_bomb(3000, 20_000),
    "paragraphs.docx": word_bomb,
    "nested.html": lambda: ("".join(f"<p><b id={number}></p>" for number in range(20_000)) + "x").encode(),
    "paragraphs.odt": lambda: opendocument("<text:p/>" * 6_000_000),
    "repeated.ods": lambda: opendocument(REPEATED_CELLS, "spreadsheet"),
    "string.xlsx": repeated_string_workbook,
    "gap.xlsx": lambda: workbook_bomb(b'<row r="2000000000"><c r="A2000000000"><v>1</v></c></row>'),
    "dictionary.parquet": lambda: parquet_of(pyarrow.DictionaryArray.from_arrays([0] * 10**4, ["tea " * 2**14])),
    "rows.parquet": lambda: parquet_of(pyarrow.repeat("a", 5 * 10**7)),
    "list.parquet": lambda: parquet_of(pyarrow.ListArray.from_arrays([0, 2 * 10**8], pyarrow.nulls(2 * 10**8))),
}


@pytest.mark.slow
@pytest.mark.parametrize("name", BOMBS)
def test_a_small_file_that_expands_hugely_is_refused_and_the_rest_is_indexed(tmp_path, name):
    resource = pytest.importorskip("resource")
    Index().add("So that the kernels are compiled.")

    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (10**9, 10**9))
        resource.setrlimit(resource.RLIMIT_CPU, (20, 20))

    content = BOMBS[name]()
    assert len(content) < 2**19
    folder = tree(tmp_path / "d", {name: content, "z.pdf": pdf("tea")})
    stderr = eliteness("index", tmp_path / "index", folder, preexec_fn=cap).stderr
    assert re.search(f"{name}: .*(which is the limit|ran out of memory)", stderr), stderr
    assert Index.open(tmp_path / "index").search("tea").ids == ["z.pdf"]


def test_a_parser_is_stopped_at_its_limits_and_the_next_file_gets_another(tmp_path, monkeypatch):
    path, good = write(tmp_path / "a.pdf", pdf_bomb(3000, 20_000)), write(tmp_path / "b.pdf", pdf("tea"))
    for limit, unit in ("BASE_BYTES", "MiB of memory"), ("BASE_SECONDS", "s"):
        with monkeypatch.context() as patch:
            for name in limit, "MAX_EXPANSION", "SECONDS_FOR_FIRST_MIB":
                patch.setattr(isolation, name, 0)
            with pytest.raises(InputError, match=f"a.pdf: it takes more than 0 {unit} to read"):
                list(read(path))
        assert [document["text"] for document in read(good)] == ["tea"]
