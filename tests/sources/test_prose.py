"""Prose files, their passages, and the folders that hold them."""

import os
import re

import docx
import pytest
from command import eliteness
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from files import indexed, pdf, saved, write

from eliteness import Index, InputError, SourceWarning, read

PARAGRAPH = "tea " * 300
GUIDE = f"# Guide\n\n## Green\n{PARAGRAPH}\n\n```\n# tea\n```\n\n{PARAGRAPH}\n\nBlack\n-----\n\nlapsang tea\n"


def test_long_prose_is_cut_at_headings_and_paragraphs(tmp_path):
    path = write(tmp_path / "guide.md", GUIDE)
    locations = {id_: (one["file"], one["line"], one["section"]) for id_, one in indexed(path).items()}
    assert locations == {
        "guide.md#1": ("guide.md", 1, "Green"),
        "guide.md#2": ("guide.md", 10, "Green"),
        "guide.md#3": ("guide.md", 12, "Black"),
    }
    assert re.match(r" 1. guide.md#3  \S+  line 15  Black\n", eliteness("search", path, "lapsang").stdout)
    assert indexed(path, split="files")["guide.md"]["text"] == GUIDE.rstrip()
    assert [one["line"] for one in indexed(path, split="lines").values()] == [4, 7, 10, 15]


def test_short_prose_is_one_document(tmp_path):
    assert list(indexed(write(tmp_path / "a.md", "# A\ntea\n# B\ntea"))) == ["a.md"]


def test_a_file_that_shrinks_leaves_no_passages_behind(tmp_path):
    for change in Index.sync, lambda index, path: index.add(read(path)):
        index = Index()
        change(index, write(tmp_path / "guide.md", GUIDE))
        change(index, write(tmp_path / "guide.md", "tea"))
        assert index.search("tea").ids == ["guide.md"]


def test_html(tmp_path):
    page = (
        '<!DOCTYPE html><meta charset="windows-1251"><title>Чай</title><style>p {}</style>\n'
        "<script>var secret = '<p>';</script><!-- hidden --><![if x]><![odd]>\n<p>te<b>a</b> &amp;\n cake<br>now"
        "<table><tr><td>a<td>b</table>3 < 4"
    )
    (document,) = indexed(write(tmp_path / "a.html", page.encode("cp1251"))).values()
    assert document == {"file": "a.html", "title": "Чай", "text": "tea & cake now\n\na b\n\n3 < 4", "line": 3}
    long = indexed(write(tmp_path / "b.htm", f"<h1>A</h1>\n<p>{PARAGRAPH * 2}\n\n<h2><a>B</a></h2>\n<p>tea"))
    assert [(one["line"], one["section"]) for one in long.values()] == [(1, "A"), (2, "A"), (4, "B")]


def test_pdf(tmp_path):
    path = write(tmp_path / "a.pdf", pdf("green tea", "", "black tea"))
    assert {id_: (one["page"], one["text"]) for id_, one in indexed(path).items()} == {
        "a.pdf#1": (1, "green tea"),
        "a.pdf#2": (3, "black tea"),
    }
    result = eliteness("search", path, "black")
    assert re.match(r" 1. a.pdf#2  \S+  page 3\n", result.stdout)
    assert "a.pdf, page 2: no text" in result.stderr
    with pytest.raises(InputError, match="OCR"):
        indexed(write(path, pdf("")))


def test_word(tmp_path):
    document = docx.Document()
    document.add_paragraph(PARAGRAPH)
    document.add_paragraph(PARAGRAPH)
    document.add_heading("Prices")
    document.add_table(1, 1).cell(0, 0).text = "tea\tcheap"
    changes = "<w:ins><w:r><w:t>new</w:t></w:r></w:ins><w:del><w:r><w:delText>old</w:delText></w:r></w:del>"
    document.element.body.append(parse_xml(f"<w:p {nsdecls('w')}>{changes}</w:p>"))
    document.sections[0].footer.paragraphs[0].text = "footer"
    last = indexed(write(tmp_path / "a.docx", saved(document.save)))["a.docx#3"]
    assert last == {
        "file": "a.docx",
        "text": "Prices\n\ntea cheap\n\nnew\n\nfooter",
        "paragraph": 3,
        "section": "Prices",
    }


def test_a_folder(tmp_path):
    folder = tmp_path / "repository/notes"
    kept = ["README", "a/c.MD", "a/keep.log", "b.txt", "code.py"]
    for name in (*kept, ".env", ".git/d.txt", "picture.png", "a/x.log", "build/e.txt", "secret.txt", "../../out.txt"):
        write(folder / name, "tea")
    (folder / ".git").rename(folder.parent / ".git")
    write(folder / "../.gitignore", "*.log\n/notes/secret.txt\n")
    write(folder / ".gitignore", "build/\r\n")
    write(folder / "a/.gitignore", "!keep.log")
    write(folder / "rows.jsonl", '{"text": "tea"}\n\n{"id": "007", "text": "tea"}\n{"text": "tea"}')
    write(folder / "package.json", '{"version": "tea"}')
    write(folder / "program", b"tea\0\1")
    (folder / "link.txt").symlink_to(tmp_path / "out.txt")
    (folder / "loop").symlink_to(folder)
    os.mkfifo(folder / "pipe.txt")
    index = Index.create(folder / "own.idx")
    with pytest.warns(SourceWarning, match="package.json: line 1: no text found"):
        index.sync(source := read(folder))
    (folder / "package.json").unlink()
    assert index.search("tea", 99, model="bim").ids == [*kept, "rows.jsonl#1", "007", "rows.jsonl#3"]
    assert {os.path.relpath(path, folder): reason[:13] for path, reason in source.skipped.items()} == {
        **dict.fromkeys([".env", ".gitignore", "a/.gitignore"], "hidden"),
        **dict.fromkeys(["a/x.log", "build", "secret.txt"], "ignored by gi"),
        **dict.fromkeys(["link.txt", "loop"], "a link"),
        "picture.png": "an image, whi",
        "program": "binary",
        "own.idx": "an index",
        "pipe.txt": "not a file",
        "package.json": "line 1: no te",
    }
    assert list(indexed(folder / "build")) == ["e.txt"]

    write(folder / ".gitignore", "build/\na/\nb.txt")
    index.sync(folder / "b.txt")
    assert index.sync(folder).removed == 2
    assert "b.txt" in index
    write(folder / "rows.jsonl", '{"prose": "tea"}')
    with pytest.warns(SourceWarning, match="no text found.*earlier documents are kept"):
        index.sync(folder)
    assert "007" in index


def test_other_options_read_a_file_again(tmp_path):
    index, path = Index(), write(tmp_path / "a.txt", "tea\ntea")
    assert [index.sync(read(path, split=split)).added for split in ("passages", "lines", "lines")] == [1, 2, 0]


def test_a_missing_or_empty_source_is_an_error(tmp_path):
    with pytest.raises(InputError, match=r"cannot read .*absent: No such file"):
        read(tmp_path / "absent")
    with pytest.raises(InputError, match="holds no documents"):
        list(read(tmp_path))
    write(tmp_path / "a.csv", "item,price\ntea,1")
    with pytest.raises(InputError, match=r"holds no documents.*a.csv.*'price'.*--text"):
        indexed(tmp_path, options={"fields": ["text"]})
