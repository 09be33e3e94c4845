"""explain, term, topics, keywords, evaluate, tune and plot, as a shell runs them."""

import json
import subprocess
import sys
from xml.etree import ElementTree

import pytest
from command import eliteness

from eliteness import Index, evaluate, fit_counts, plots


def objects(*arguments):
    return [json.loads(line) for line in eliteness(*arguments, "--json").stdout.splitlines()]


@pytest.fixture(scope="module")
def files(shared):
    return [shared / "data/original/cranfield" / name for name in ("cran.all.1400", "cran.qry", "cranqrel")]


def test_term(files, tmp_path):
    judged = "--queries", files[1], "--qrels", files[2]
    flutter, freon = objects("term", files[0], "flutter", "freon", *judged, "--trace", "--plot", tmp_path / "a.PNG")
    figures = [flutter[key] for key in ("df", "pi", "elite_rate", "p1", "p0", "limit", "exact_limit", "log_likelihood")]
    assert figures == pytest.approx([56, 0.036, 5.48, 0.791, 0.032, 4.73, 4.72, -367.6], abs=0.01)
    assert (flutter["posterior"][1], flutter["weight"][:2]) == (
        pytest.approx(0.164, abs=1e-3),
        pytest.approx([0, 2.86], abs=0.01),
    )
    assert (freon["term"], "p1" in freon, freon["trace"][0]["pi"]) == ("freon", False, pytest.approx(0.1))
    assert (tmp_path / "a.PNG").read_bytes().startswith(b"\x89PNG")
    assert "3 Poissons" in eliteness("term", files[0], "boundary", "--scaled", "--classes", "auto").stdout


def test_topics_and_keywords(files):
    assert "flutter" in [row["word"] for row in objects("topics", files[0], "-k", 10)]
    assert eliteness("keywords", files[0], 202, "-k", 1).stdout.splitlines()[1].split()[:2] == ["flutter", "14"]


def test_explain_adds_up_to_the_score_of_search(files, cranfield):
    arguments = "wing flutter", "--model", "two-poisson", "--weight", "wings", "0.5", "--relevant", "202"
    (hit,) = objects("search", files[0], *arguments, "-k", 1)
    (explained,) = objects("explain", files[0], *arguments, hit["id"])
    assert explained["score"] == hit["score"] == pytest.approx(sum(term["score"] for term in explained["terms"]))
    assert (
        hit["score"] == cranfield[0].search({"flutter": 1, "wing": 0.5}, model="two-poisson", relevant=[202]).scores[0]
    )


def test_evaluate_takes_models_and_runs(files, cranfield, tmp_path):
    (run := tmp_path / "run.txt").write_text(eliteness("run", *files[:2], "--model", "tfidf").stdout)
    first, second, third = objects("evaluate", *files, "--model", "bm25", "--model", "tfidf", run)
    means = evaluate(*cranfield).means[first["system"]]
    assert first == {"system": "bm25:k1=1.5,b=0.75", "p": None, "corrected_p": None} | means
    assert second | {"system": str(run)} == third
    lines = eliteness("evaluate", run, run, files[2], "-m", "AP", "--per-query").stdout.splitlines()
    assert len(lines) == 1 + 2 * 225 + 7
    assert lines[-5].split() == [str(run), f"{third['AP']:.4f}"]
    (taught,) = objects("evaluate", *files, "--model", "two-poisson", "--train", *files[1:])
    assert taught["AP"] > first["AP"], "it has seen the answers"


def test_tune_saves_the_default(files, tmp_path):
    eliteness("index", path := tmp_path / "index", files[0])
    grid = "--grid", "k1=1,3", "--grid", "b=0.2:0.8:0.3"
    (tuned,) = objects("tune", path, *files[1:], *grid, "--save", "--plot", tmp_path / "surface.svg")
    assert tuned["grid"] == {"k1": [1, 3], "b": [0.2, 0.5, 0.8]}
    assert str(Index.open(path).default_model) == tuned["model"] != tuned["baseline"]
    assert objects("evaluate", path, *files[1:])[0]["nDCG@10"] == pytest.approx(max(map(max, tuned["surface"])))
    assert ElementTree.parse(tmp_path / "surface.svg").getroot().tag.endswith("svg")


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ("term DOCS zeppelins", 1, "no document has the word 'zeppelins'"),
        ("term DOCS wing --queries QUERIES", 2, "go together"),
        ("term DOCS wing --plot wing.gif", 1, ".png or .svg"),
        ("explain DOCS wing 9999", 1, "no document has the id '9999'"),
        ("evaluate DOCS QRELS QUERIES", 1, "unknown kind|line 1"),
        ("evaluate QRELS", 2, "Give TARGET QUERIES QRELS"),
        ("evaluate QUERIES QRELS", 1, "expected a line of a TREC run"),
        ("tune DOCS QUERIES QRELS --save", 2, "--save needs an index"),
        ("tune DOCS QUERIES QRELS --grid b=1:0:0", 2, "first:last:step"),
    ],
)
def test_mistakes_are_named(files, arguments, status, message):
    paths = dict(zip(["DOCS", "QUERIES", "QRELS"], files, strict=True))
    result = eliteness(*(paths.get(word, word) for word in arguments.split()), status=status)
    assert any(part in result.stderr for part in message.split("|"))
    assert (result.stdout, len(result.stderr.splitlines()) <= 2) == ("", True)


def test_ids_cannot_drive_the_terminal():
    index = Index()
    index.add([{"id": "\x1b[2J", "text": "tea " * 9}, *["pot"] * 20])
    judged = {"\x1b": "tea"}, {"\x1b": {"\x1b[2J": 1}}
    shown = index.explain("tea", "\x1b[2J"), index.term("tea"), evaluate(index, *judged, runs={"\x1b": {"\x1b": {}}})
    assert all("\\u001b" in str(item) and "\x1b" not in str(item) for item in shown)


def test_the_curves_that_are_drawn():
    line, *_ = lines = plots.plot_saturation().axes[0].lines
    assert (line.get_xdata()[[0, -1]].tolist(), line.get_ydata()[-1]) == ([0, 30], 30)
    assert [item.get_ydata()[-1] for item in lines[1:]] == pytest.approx([30 * 3 / 32, 3, 30 * 2.2 / 31.2, 2.2])
    flat, *_, steep = plots.plot_length().axes[0].lines
    assert (flat.get_ydata()[-1], steep.get_ydata()[-1]) == pytest.approx((7.5 / 4.5, 7.5 / 9))


def test_any_fit_can_be_drawn(tmp_path):
    index = Index()
    index.add(["天 tea", "tea"])
    fits = [
        fit_counts([0]),
        fit_counts([0, 0, 1, 9000], [1, 2, 3, 4]),
        index.term("$天$", queries={1: "天"}, qrels={1: {0: 1}}),
    ]
    figure = plots.plot_term(fits, tmp_path / "hard.png")
    assert [bar.get_height() for bar in figure.axes[3].patches[:3]] == [2, 1, 0]


def test_a_missing_extra_is_named(tmp_path):
    program = "import sys; sys.modules['matplotlib'] = None; from eliteness.cli import main; main()"
    command = [sys.executable, "-c", program, "plot", "length", tmp_path / "b.png"]
    assert "pip install matplotlib" in subprocess.run(command, capture_output=True, text=True).stderr
    eliteness(*command[3:])
    assert (tmp_path / "b.png").exists()
