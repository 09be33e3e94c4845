"""A file's name, title, headings and front matter; source code; and tables whose columns have other names."""

import json
import random
import sysconfig
import warnings

import pandas
import pytest
from command import eliteness
from files import parquet, pdf, saved, tree, workbook, write

from eliteness import Index, InputError, read
from eliteness.documents import TEXT_KEYS
from eliteness.sources import parallel
from eliteness.sources.formats import passages
from eliteness.sources.io import isolation

PARAGRAPH = "water " * 300 + "\n\n"


def index_of(path, content, **options):
    (index := Index(**options)).add(read(write(path, content)))
    return index


def test_every_passage_is_found_by_its_name_title_and_headings(tmp_path):
    text = f"# Ponds\n\n## Pumps\n\n### Filters\n\n{PARAGRAPH * 3}## Fish\n\n{PARAGRAPH}"
    index = index_of(tmp_path / "Garden.md", text)
    assert [index.count(word) for word in ("garden", "ponds", "pumps", "filters", "fish")] == [4, 4, 3, 3, 1]
    third = index.get("Garden.md#3")
    assert (third["title"], third["breadcrumbs"], third["section"]) == ("Ponds", ["Pumps"], "Filters")
    assert {str(hit.snippet)[:11] for hit in index.search("garden filters") if hit.id[-1] in "23"} == {"water water"}
    assert index.search("section:fish", syntax=True).ids == ["Garden.md#4"]
    light, heavy = (index.search("fish", model=f"bm25f:section={weight}")[0].score for weight in (1, 9))
    assert heavy > light


def test_the_folders_in_a_name_do_not_count(tmp_path):
    (index := Index()).add(read(tree(tmp_path, {"shed/garden.md": "tea", "shed/garden.csv": "a,b,c\nx,y,z"})))
    assert (index.count("file:garden", syntax=True), index.count("shed")) == (2, 0)
    assert {str(hit.snippet) for hit in index.search("garden")} == {"tea", "x | y | z"}


def test_a_record_is_not_searched_by_the_keys_of_passages():
    (index := Index()).add({"title": "Tea", "text": "pot", "file": "secret", "tags": "secret", "other": "secret"})
    assert (index.count("secret"), str(index.search("pot")[0].snippet)) == (0, "Tea | pot")


@pytest.mark.parametrize(
    "block",
    [
        "---\ntitle: Pond care\ntags: [garden]\nid: own\nby: Ann\nversion: 3.10\ndraft: true\non: 2020-01-02\n---",
        '+++\ntitle="Pond care"\ntags=["garden"]\nid="own"\nby="Ann"\nversion="3.10"\ndraft=true\non=2020-01-02\n+++',
    ],
)
def test_front_matter_becomes_fields(tmp_path, block):
    index = index_of(tmp_path / "a.md", f"{block}\n\n# Pumps\n\nClean the filter.")
    fields = {"title": "Pond care", "tags": ["garden"], "meta_id": "own", "by": "Ann", "version": "3.10", "draft": True}
    text = "# Pumps\n\nClean the filter."
    assert index.get("a.md") == {"file": "a.md", "text": text, "line": 11, "on": "2020-01-02", **fields}
    for query in "pond", "tags:garden", "ann":
        assert [str(hit.snippet) for hit in index.search(query, syntax=True)] == ["# Pumps Clean the filter."]


@pytest.mark.parametrize(
    "block", ["A rule", "a: [", "a: &x [1]\nb: *x", "a: " + "[" * 99 + "]" * 99, "a: " + "b" * 9000]
)
def test_what_is_not_plain_front_matter_stays_text(tmp_path, block):
    content = f"---\n{block}\n---\ntea"
    assert [one["text"] for one in read(write(tmp_path / "a.md", content), split="files")] == [content]


def test_an_index_with_other_fields_keeps_them_and_loses_no_front_matter(tmp_path):
    index = index_of(tmp_path / "garden.md", "---\nby: Ann\n---\ntea", fields=TEXT_KEYS)
    assert (index.count("garden"), index.count("ann")) == (0, 1)
    for options in {"fields": ["text"]}, {"fields": ["title"]}, {"id_field": "title"}:
        index = index_of(tmp_path / "a.html", f"<title>Ponds</title><p>{PARAGRAPH}<p>{PARAGRAPH}", **options)
        assert (index.count("water"), index.count("ponds")) == (2, 1)


def test_front_matter_cannot_multiply_a_file(tmp_path):
    with pytest.raises(InputError, match="200 times its size"):
        list(read(write(tmp_path / "a.md", f"---\na: {'b' * 8000}\n---\n" + "# a\nb\n" * 9000)))


@pytest.mark.parametrize("suffix", [".md", ".txt", ".py", ".c"])
def test_a_line_inside_a_passage_can_be_counted(tmp_path, monkeypatch, suffix):
    monkeypatch.setattr(passages, "PASSAGE_CHARACTERS", 60)
    rng, gaps = random.Random(suffix), [" "] * 9 + ["\n", "\n\n\n", "\n \n", "\n# ", "\ndef f():\n  ", "\n" * 99]
    for _ in range(50):
        text = "".join(f"{rng.choice(gaps)}w{number}" for number in range(80))
        expected = [(number, word) for number, line in enumerate(text.split("\n"), 1) for word in line.split()]
        assert expected == [
            (number, word)
            for passage in read(write(tmp_path / f"a{suffix}", text))
            for number, line in enumerate(passage["text"].split("\n"), passage["line"])
            for word in line.split()
        ]


@pytest.mark.parametrize(
    ("suffix", "start", "name"),
    [
        (".py", "# Why.\n@cache\nasync def brew(\n    x,\n):", "brew"),
        (".py", "class Pot(Base):", "Pot"),
        (".rs", "/// Why.\n#[inline]\npub(crate) async fn brew<T>(x: T) {", "brew"),
        (".go", "func (p *Pot) Brew(x int) {", "Brew"),
        (".go", "type Pot struct {", "Pot"),
        (".ts", "export const brew = async (x: number) => {", "brew"),
        (".js", "export default function brew(x) {", "brew"),
        (".java", "/**\n * Why.\n */\npublic static List<String> brew(int x) throws E {", "brew"),
        (".c", "static const char *brew(int x)\n{", "brew"),
        (".cpp", "void Pot::brew(int x) const {", "Pot::brew"),
        (".rb", "def brew", "brew"),
        (".sh", "brew() {", "brew"),
    ],
)
def test_code_is_cut_between_definitions(tmp_path, suffix, start, name):
    definition = f"{start}\n    if (x) {{\n\n        call(x);\n    }}"
    definition += "" if name == "Pot" else "\n    def inner():\n        pass"
    _, passage, after = read(write(tmp_path / f"a{suffix}", f"x = '{'-' * 1990}'\n{definition}\ny = 2"))
    assert (passage["text"], passage["defines"], passage["line"]) == (definition, [name], 2)
    assert (after["text"], "section" in after) == ("y = 2", False)


def test_code_keeps_its_lines_in_snippets(tmp_path):
    code = "def brew(x):\n\tif x:\n\t\treturn '\x1b'"
    index = index_of(tmp_path / "a.py", code)
    assert str(index.search("return")[0].snippet) == code
    stdout = eliteness("search", tmp_path / "a.py", "return").stdout
    assert stdout.endswith("\n    def brew(x):\n        if x:\n            return '\\u001b'\n")
    (hit,) = index_of(tmp_path / "b.py", "".join(f"    a{n} = b{n}\n" for n in range(99))).search("b50")
    assert str(hit.snippet).startswith("…\n    a4")


@pytest.mark.slow
def test_definitions_in_the_standard_library():
    with warnings.catch_warnings(action="ignore"):
        source = read(sysconfig.get_path("stdlib"), include="*.py", exclude="site-packages")
        (index := Index(code=True)).add(source)
    for query, file in ("class OrderedDict", "collections/__init__.py"), ("def parse_qsl", "urllib/parse.py"):
        assert any(one["file"] == file and query in one["text"] for one in index.search(query, 3).documents)
    assert index.search("colorsys")[0].document["file"] == "colorsys.py"


ROWS = [{"Item": "Rake", "Shop": "Oslo", "Cost": 12}, {"Item": "Hoe", "Shop": "Bergen", "Cost": 7}]
CELLS = [list(ROWS[0]), *(list(row.values()) for row in ROWS)]
TABLES = {
    "a.csv": lambda: "Item,Shop,Cost\nRake,Oslo,12\nHoe,Bergen,7",
    "titled.csv": lambda: "Garden budget\nMade:;May\nBy:;Ann\n\nItem;Shop;Cost\nRake;Oslo;12\nHoe;Bergen;7\nThe end",
    "a.tsv": lambda: "Item\tShop\tCost\nRake\tOslo\t12\nHoe\tBergen\t7\textra",
    "a.xlsx": lambda: saved(workbook(A=[["text"], ["x"]], B=[["Budget"], [], *([None, *row] for row in CELLS)]).save),
    "a.parquet": lambda: parquet(ROWS),
    "a.json": lambda: json.dumps(ROWS),
    "a.jsonl": lambda: "\n".join(map(json.dumps, ROWS)),
}


@pytest.mark.parametrize("name", TABLES)
def test_a_table_with_no_known_column_is_searched_in_all(tmp_path, name):
    index = index_of(tmp_path / name, TABLES[name]())
    for query in "rake", "oslo", "12", "shop":
        assert [str(hit.snippet) for hit in index.search(query)] == ["Rake | Oslo | 12"], query
    assert index.search("rake hoe", where={"Cost": {"lt": 10}}).documents[0]["Item"] == "Hoe"
    assert index.count("3") == 0  # The number of a row is not searched.


def test_a_row_says_where_it_is(tmp_path):
    path = write(tmp_path / "a.xlsx", TABLES["a.xlsx"]())
    assert "  sheet B, row 4\n" in eliteness("search", path, "budget").stdout
    stderr = eliteness("index", tmp_path / "index", write(tmp_path / "a.csv", TABLES["a.csv"]())).stderr
    assert "Searching Item, Shop, Cost.\n" in stderr


def test_columns_named_like_our_keys_are_kept_and_searched(tmp_path):
    index = index_of(tmp_path / "a.csv", "Name,file,row,page,city\nAnn,alpha,beta,gamma,Oslo")
    assert [index.count(word) for word in ("ann", "alpha", "beta", "gamma", "oslo")] == [1] * 5
    assert (index.get("a.csv#1")["row"], index.get("a.csv#1")["line"]) == ("beta", 2)


def test_a_frame_with_no_known_column():
    (index := Index()).add(pandas.DataFrame(ROWS))
    assert [str(hit.snippet) for hit in index.search("bergen")] == ["Hoe | Bergen | 7"]


def test_workers_give_what_one_thread_does(tmp_path, monkeypatch):
    files = {name: make() for name, make in TABLES.items()} | {f"{number}.pdf": pdf("tea") for number in range(4)}
    files |= {"bad.pdf": "%PDF-", "b.html": "<p>tea", "c.md": PARAGRAPH * 3, "d.txt": b"caf\xe9", "e": b"\0\1"}
    folder, results, asked = tree(tmp_path, files), [], []
    isolated = isolation.isolated
    monkeypatch.setattr(isolation, "isolated", lambda *a, **k: asked.append(a[0]) or isolated(*a, **k))
    for threads in 1, 3:
        with pytest.warns(UserWarning, match="bad.pdf"):
            (index := Index()).add(source := read(folder), threads=threads)
        hits = index.search("tea water rake hoe cafe", 99)
        results.append((hits, hits.documents, source.skipped, source.encodings, source.report.record_files))
        assert (parallel._read_group in asked) == (threads > 1)
    assert results[0] == results[1]
    with pytest.raises(InputError, match=r"bad\.pdf: it cannot be read as PDF"):
        Index().add(read(folder, strict=True), threads=3)
