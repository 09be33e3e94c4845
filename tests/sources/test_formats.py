"""What is read from each kind of document, and in which encoding."""

import json
import re
from email.message import EmailMessage

import docx
import pptx
import pytest
from command import eliteness
from files import archive, opendocument, saved, tree, write

from eliteness import Index, SourceWarning, read


def documents(path, content):
    return list(read(write(path, content)))


def found(path, query, **options):
    (index := Index()).add(read(path))
    return index.search(query, **options).ids


@pytest.mark.parametrize(
    ("page", "text"),
    [
        ("<p>The glacier<sup>2</sup> on the 1<sup>st</sup>, H<sub>2</sub>O", "The glacier 2 on the 1st, H2O"),
        ('<a href="a">Prices</a><a href="b">Contact</a> <a href="c">duck</a>s', "Prices Contact ducks"),
        ("<a>Prices</a><a>Contact</a>", "Prices Contact"),
        (
            '<div style="display: flex"><span>Tea</span><span>Cake</span></div><b>P</b><span>ot</span>',
            "Tea Cake\n\nPot",
        ),
        ("<p><ruby>京<rp>(</rp><rt>きょう</rt><rp>)</rp>都<rt>と</rt></ruby>へ行く</p>", "京都へ行く きょう と"),
        ("<button>Yes</button><button>No</button><img alt='A duck'><my-tag>x</my-tag>", "Yes No A duck\n\nx"),
        ('<head><title/><script src="a"/></head><p>tea', "tea"),
        ("<pre>\nif a:\n  <b>b</b><br>c</pre>d\n e", "if a:\n  b\nc\n\nd e"),
        ("<textarea><p>\ufdd1raw</p></textarea>", "<p>raw</p>"),
        ("<title>Only a title</title>", "Only a title"),
        ("<div>" * 3000 + "deep", "deep"),
    ],
    ids=lambda value: value[:20],
)
def test_the_text_of_html(tmp_path, page, text):
    assert [document["text"] for document in documents(tmp_path / "a.html", page)] == [text]


def test_the_paragraphs_of_html_know_their_lines(tmp_path):
    page = '<script>\n"<p>"\n</script><!--\n--><p\nid=1>w5</p>\n<table><tr>\n<td>w7</table>\n\nw9<ul><li>\nw10'
    lines = read(write(tmp_path / "a.html", page), split="lines")
    assert {line["text"]: line["line"] for line in lines} == {f"w{number}": number for number in (5, 7, 9, 10)}


@pytest.mark.parametrize(
    ("label", "codec", "text"),
    [
        ("gb2312", "gb18030", "镕𠮷"),
        ("Shift_JIS", "cp932", "①"),
        ("euc-kr", "cp949", "똠"),
        ("windows-874", "cp874", "ชา…"),
        ("iso-8859-1", "cp1252", "“é”"),
        ("iso-8859-2", "iso8859-2", "ż"),
        ("utf-16", "utf-8", "é"),
        ("nonsense", "utf-8", "é"),
    ],
)
def test_html_is_decoded_as_in_browsers(tmp_path, label, codec, text):
    assert documents(tmp_path / "a.html", f'<meta charset="{label}">{text}'.encode(codec))[0]["text"] == text


@pytest.mark.parametrize(
    ("encoding", "text"),
    [("cp1251", "Привет, мир"), ("cp932", "名前と年齢、佐藤太郎"), ("gb18030", "你好，世界"), ("cp1255", "שלום עולם")],
)
def test_a_guessed_encoding_is_named(tmp_path, encoding, text):
    source = read(write(tmp_path / "a.txt", text.encode(encoding)))
    with pytest.warns(SourceWarning, match=f"a.txt is in {encoding}"):
        assert [document["text"] for document in source] == [text]
    assert list(source.encodings.values()) == [encoding]


@pytest.mark.parametrize("text", ["café", "£5", "à 5° und", "×", "Größe", "it’s déjà –"])
def test_short_western_text_stays_western(tmp_path, text):
    assert documents(tmp_path / "a.txt", text.encode("cp1252"))[0]["text"] == text


def test_the_command_names_guessed_encodings_and_kinds_that_it_does_not_read(tmp_path):
    folder = tree(tmp_path / "d", {"a.txt": "café".encode("cp1252"), "b.msg": b"\xd0\xcf\0", "c.ps": "%!PS"})
    stderr = eliteness("index", tmp_path / "index", folder).stderr
    assert re.search(r"Guessed the encoding cp1252 for \S*a.txt", stderr)
    assert "b.msg: an Outlook file, which is not read" in stderr
    assert "c.ps: PostScript, which is not read" in stderr


def pdf_of(operators, characters=""):
    """Make a page in which the codes from A on stand for some characters, given as UTF-16 in hexadecimal."""
    pairs = "".join(f"<{0x41 + code:x}><{text}>" for code, text in enumerate(characters.split()))
    cmap = f"begincmap 1 begincodespacerange <00><ff> endcodespacerange 3 beginbfchar {pairs} endbfchar endcmap"
    font = "<</Type/Font/Subtype/Type1/BaseFont/Helvetica" + "/ToUnicode 5 0 R" * bool(characters) + ">>"
    objects = [
        "<</Type/Catalog/Pages 2 0 R>>",
        "<</Type/Pages/Count 1/Kids[3 0 R]>>",
        f"<</Type/Page/Parent 2 0 R/MediaBox[0 0 500 500]/Contents 4 0 R/Resources<</Font<</F{font}>>>>>>",
        *(f"<</Length {len(s)}>>stream\n{s}\nendstream" for s in (f"BT /F 12 Tf 14 TL 9 400 Td {operators} ET", cmap)),
    ]
    body = "".join(f"{number} 0 obj\n{text}\nendobj\n" for number, text in enumerate(objects, 1))
    return f"%PDF-1.4\n{body}trailer<</Root 1 0 R>>"


def test_words_that_a_line_of_a_pdf_breaks(tmp_path):
    path = write(tmp_path / "a.pdf", pdf_of("(A solar-) Tj (powered lamp for a green-) ' (house.) '"))
    for query in "solar", "solar-powered", "powered", "greenhouse":
        assert found(path, query) == ["a.pdf"], query
    (document,) = documents(path, pdf_of("(A well-known teapot is well-) Tj (known as a tea-) ' (pot.) '"))
    assert document["text"] == "A well-known teapot is well-known as a teapot."


def test_a_raised_number_in_a_pdf_is_not_part_of_its_word(tmp_path):
    operators = "(The glacier) Tj 4 Ts (12) Tj 0 Ts ( has md5 and H) Tj -3 Ts (2) Tj 0 Ts (O) Tj"
    words = documents(tmp_path / "a.pdf", pdf_of(operators))[0]["text"].split()
    assert words[:5] == ["The", "glacier", "12", "has", "md5"]


def test_the_letters_of_an_arabic_ligature_keep_their_order(tmp_path):
    assert documents(tmp_path / "a.pdf", pdf_of("(ABC) Tj", "0645 06440627 0633"))[0]["text"] == "سلام"


def test_the_title_and_headings_of_a_word_file(tmp_path):
    document = docx.Document()
    document.core_properties.title = "Pond care"
    for level, heading in enumerate(["Pumps", "Filters"], 1):
        document.add_heading(heading, level)
        document.add_paragraph("water " * 300)
    last = documents(tmp_path / "a.docx", saved(document.save))[-1]
    assert (last["title"], last["breadcrumbs"], last["section"]) == ("Pond care", ["Pumps"], "Filters")


def test_slides_are_pages(tmp_path):
    deck = pptx.Presentation()
    slides = [deck.slides.add_slide(deck.slide_layouts[layout]) for layout in (1, 6, 1, 6)]
    slides[0].shapes.title.text, slides[2].shapes.title.text = "Teas", "Cakes"
    slides[2].notes_slide.notes_text_frame.text = "Speak up"
    slides[3].shapes.add_textbox(0, 0, 99, 99).text = "Thanks"
    titles = {1: "Teas", 3: "Cakes"}
    frame = '<draw:frame presentation:class="{}"><draw:text-box><text:p>{}</text:p></draw:text-box></draw:frame>'
    pages = [frame.format("title", "Teas"), "", frame.format("title", "Cakes") + frame.format("notes", "Speak up")]
    body = "".join(f"<draw:page>{page}</draw:page>" for page in (*pages, frame.format("", "Thanks")))
    for name, content in ("a.pptx", saved(deck.save)), ("a.odp", opendocument(body, "presentation")):
        assert [(one["page"], one["text"], one.get("section")) for one in documents(tmp_path / name, content)] == [
            (page, text, titles.get(page)) for page, text in {1: "Teas", 3: "Cakes\n\nSpeak up", 4: "Thanks"}.items()
        ]


@pytest.mark.parametrize("name", ["a.odt", "no_suffix"])
def test_opendocument_text(tmp_path, name):
    body = (
        "<text:tracked-changes><text:p>deleted</text:p></text:tracked-changes><text:h>Ice</text:h>"
        "<text:p>gla<text:span>cier</text:span><text:note><text:note-citation>1</text:note-citation>"
        "<text:note-body><text:p>note</text:p></text:note-body></text:note><text:s/>melts</text:p>"
    )
    assert documents(tmp_path / name, opendocument(body))[0]["text"] == "Ice\n\nglacier melts\n\nnote"


def test_an_opendocument_spreadsheet(tmp_path):
    cell = '<table:table-cell office:value-type="string"><text:p>{}</text:p></table:table-cell>'
    rows = "".join(f"<table:table-row>{cell.format(a)}{cell.format(b)}</table:table-row>" for a, b in ("AB", "xy"))
    content = opendocument(f'<table:table table:name="S">{rows}</table:table>', "spreadsheet")
    (row,) = documents(tmp_path / "a.ods", content)
    assert (row["A"], row["B"], row["sheet"], row["row"]) == ("x", "y", "S", 2)


@pytest.mark.parametrize("name", ["a.rtf", "a.doc"])
def test_rtf(tmp_path, name):
    content = r"{\rtf1\ansi\ansicpg1251{\header top}\'f7\'e0\'e9{\footnote {\b note}} \u-10180?\u-8363?\par end}"
    assert documents(tmp_path / name, content)[0]["text"].split() == ["чай", "🍕", "end", "top", "note"]


def test_text_that_is_exported_under_the_suffixes_of_office(tmp_path):
    assert documents(tmp_path / "a.xls", "id\ttext\n1\ttea") == [{"id": "1", "text": "tea"}]
    for name, content in ("b.xls", "<table><tr><td>tea"), ("a.doc", "tea"), ("a.msg", "tea"):
        assert documents(tmp_path / name, content)[0]["text"] == "tea"


def test_epub(tmp_path):
    package = (
        '<package xmlns:dc="d"><dc:title>Teas</dc:title><item id="a" href="a%20a.html"/><item id="b" href="../b.html"/>'
        '<itemref idref="b"/><itemref idref="a"/></package>'
    )
    members = {"META-INF/container.xml": '<c><rootfile full-path="x/p.opf"/></c>', "x/p.opf": package}
    (book,) = documents(tmp_path / "a.epub", archive(members | {"x/a a.html": "<p>two é", "b.html": "<p>one"}))
    assert (book["title"], book["text"]) == ("Teas", "one\n\ntwo é")


def message(subject, text, **options):
    mail = EmailMessage()
    mail["Subject"], mail["From"], mail["Date"] = subject, "Zoë <z@example.org>", "Mon, 3 May 2021 10:00 +0200"
    mail.set_content(text, **options)
    return mail


@pytest.mark.parametrize("name", ["a.eml", "1620028800.M1.host"])
@pytest.mark.parametrize("options", [{"cte": "base64"}, {"cte": "quoted-printable", "charset": "latin-1"}, {}])
def test_a_message(tmp_path, name, options):
    assert documents(tmp_path / name, bytes(message("Réunion", "The café\nFrom here", **options))) == [
        {
            "id": name,
            "file": name,
            "line": 1,
            "title": "Réunion",
            "from": "Zoë <z@example.org>",
            "date": "2021-05-03T10:00:00+02:00",
            "text": "The café\nFrom here",
        }
    ]


def test_mail_with_stray_spaces_and_old_line_ends(tmp_path):
    content = (b"From z Mon May  3 10:00:00 2021\n" + bytes(message("A", "café", cte="base64"))) * 2
    assert [
        one["text"] for one in documents(tmp_path / "a.mbox", content.replace(b"\n", b"\r").replace(b"64", b"64 "))
    ] == ["café"] * 2


def test_a_nul_does_not_make_text_binary(tmp_path):
    assert documents(tmp_path / "a.md", "green\0 tea " + "pot " * 99)[0]["text"].startswith("green\0 tea")


def test_the_parts_of_a_message(tmp_path):
    mail, word = message("Parts", "See HTML"), docx.Document()
    word.add_paragraph("walnut")
    mail.add_alternative("<p>The <b>whole</b> text is here", subtype="html")
    mail.add_attachment(saved(word.save), "application", "octet-stream", filename="order.docx")
    mail.add_attachment(b"%PDF-broken", "application", "pdf", filename="bad.pdf")
    mail.add_attachment("PASSWORD=1", filename="prod.env")
    mail.add_attachment(message("Inner", "forwarded"))
    with pytest.warns(SourceWarning, match="attachment bad.pdf"):
        (document,) = documents(tmp_path / "a.eml", bytes(mail))
    expected = "The whole text is here order.docx walnut bad.pdf prod.env Inner Zoë <z@example.org> forwarded"
    assert document["text"].split() == expected.split()


@pytest.mark.parametrize("name", ["a.mbox", "Inbox"])
def test_a_mailbox(tmp_path, name):
    envelope = b"From z@example.org Mon May  3 10:00:00 2021\n"
    content = b"".join(envelope + bytes(message(title, ">From me\nFrom you")) + b"\n" for title in ("One", "Two"))
    assert [(one["id"], one["title"], one["line"], one["text"]) for one in documents(tmp_path / name, content)] == [
        (f"{name}#1", "One", 1, "From me\nFrom you"),
        (f"{name}#2", "Two", content.count(b"\n") // 2 + 1, "From me\nFrom you"),
    ]


def test_a_notebook(tmp_path):
    outputs = [
        {"text": ["printed\n"]},
        {"data": {"image/png": "AAAA", "text/html": "<b>shown</b>", "text/plain": "<IPython.HTML>"}},
        {"ename": "KeyError", "evalue": "'x'"},
    ]
    cells = [
        {"cell_type": "markdown", "source": f"# Steps\nNormalise ![](data:image/png;base64,{'A' * 200})"},
        {"cell_type": "code", "source": ["a = 1\n", "# b"], "outputs": outputs},
    ]
    (document,) = documents(tmp_path / "a.ipynb", json.dumps({"cells": cells}))
    assert (document["title"], document["cell"]) == ("Steps", 1)
    assert document["text"].endswith("base64,…)\n\na = 1\n# b\n\nprinted\n\nshown\n\nKeyError: 'x'")


@pytest.mark.parametrize(
    ("name", "query"),
    [
        ("inputs/with_strict/strict.docx", "chairs"),
        ("inputs/lam_alef.pdf", "سلام"),
        ("inputs/footnote.pdf", "glacier"),
        ("documents/docling/right_to_left_01.pdf", "المشكلات"),
        ("documents/markitdown/test.xls", "affc7dad"),
    ],
)
def test_files_of_other_programs(shared, name, query):
    assert found(shared / "data" / name, query)
