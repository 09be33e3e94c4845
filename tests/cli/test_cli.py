import json
import os
import signal
import subprocess
import sys
from contextlib import suppress

import pytest
from command import COMMAND, eliteness
from conftest import ROOT
from files import workbook

from eliteness import Index, read
from eliteness.kernels.jit.prebuilt import best_target

SAMPLE = ROOT / "examples" / "flight.jsonl"


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path = tmp_path_factory.mktemp("cli") / "flight.idx"
    result = eliteness("index", path, SAMPLE)
    assert (result.stdout, result.stderr) == ("", f"Searching title, text.\nIndexed 10 documents; {path} holds 10.\n")
    return path


def on_terminal(*arguments, env=None):
    controller, terminal = os.openpty()
    os.set_blocking(controller, True)
    process = subprocess.Popen([*COMMAND, *map(str, arguments)], stdout=terminal, stderr=terminal, env=env)
    os.close(terminal)
    shown = b""
    with suppress(OSError):  # The end of a terminal's output is an error.
        while chunk := os.read(controller, 4096):
            shown += chunk
    os.close(controller)
    assert process.wait() == 0
    return shown.decode()


def test_search_gives_what_the_library_gives(saved):
    expected = Index.open(saved).search("wing flutter", k=3, model="bm25:k1=0.9")
    for target in (saved, SAMPLE):
        output = eliteness("search", target, "wing flutter", "-k", 3, "--model", "bm25:k1=0.9", "--json").stdout
        rows = [json.loads(line) for line in output.splitlines()]
        assert [(row["id"], row["score"], row["document"]) for row in rows] == [
            (hit.id, hit.score, hit.document) for hit in expected
        ]


def test_colour_only_on_a_terminal(saved):
    piped = eliteness("search", saved, "flutters").stdout
    assert piped.startswith(" 1. flutter  ")
    assert "\x1b" not in piped
    assert "\x1b[1mFlutter\x1b[0m" in on_terminal("search", saved, "flutters")
    assert "\x1b" not in on_terminal("search", saved, "flutters", env=os.environ | {"NO_COLOR": "1"})


def test_no_hits_is_no_failure(saved):
    assert eliteness("search", saved, "zebra").stdout == ""


def test_documents_cannot_drive_the_terminal(tmp_path):
    row = {"id": "a\x1b[2J\nb c", "text": "tea \x1b]0;title\x07 \x9b31m \u202e \ud800", "x": float("nan")}
    (tmp_path / "rows.jsonl").write_text(json.dumps(row))
    (tmp_path / "q.txt").write_text("q 1\ttea")
    text, as_json = (eliteness("search", tmp_path / "rows.jsonl", "tea", *flags).stdout for flags in ([], ["--json"]))
    run = eliteness("run", tmp_path / "rows.jsonl", tmp_path / "q.txt").stdout
    assert (text + as_json + run).replace("\n", "").isprintable()
    assert json.loads(as_json)["document"] == row | {"x": None}
    assert run.split()[:4] == ["q%201", "Q0", "a%1B[2J%0Ab%20c", "1"]


def test_output_is_utf8_in_any_locale(tmp_path):
    (tmp_path / "a.txt").write_text("café", encoding="utf-8")
    result = eliteness("search", tmp_path, "cafe", "--json", env=os.environ | {"PYTHONIOENCODING": "ascii"})
    assert json.loads(result.stdout)["snippet"] == "café"


def test_run(saved, tmp_path):
    (tmp_path / "q.tsv").write_text("flutter\twing flutter\nnone\tzebra\n")
    hits = Index.open(saved).search("wing flutter")
    for flags, expected in [([], hits[:2]), (["--drop-self"], hits[1:3])]:
        rows = [
            line.split() for line in eliteness("run", saved, tmp_path / "q.tsv", "-k", 2, *flags).stdout.splitlines()
        ]
        assert [row[:4] + row[5:] for row in rows] == [
            ["flutter", "Q0", id_, str(rank), "eliteness"] for rank, id_ in enumerate(expected.ids, 1)
        ]
        assert [float(row[4]) for row in rows] == pytest.approx(expected.scores.tolist(), rel=1e-8)


def test_info(saved):
    assert eliteness("info", saved).stdout.split()[:2] == ["Documents", "10"]
    assert json.loads(eliteness("info", saved, "--json").stdout) == Index.open(saved).info()


def test_options_are_kept_and_cannot_change(tmp_path):
    path = tmp_path / "i"
    eliteness("index", path, SAMPLE, "--language", "German", "--no-store", "--no-stem", "--text", "title")
    eliteness("index", path, SAMPLE, "--language", "german")
    assert [line.split()[:2] for line in eliteness("search", path, "wings").stdout.splitlines()] == [["1.", "sweep"]]
    assert "created with language=german" in eliteness("index", path, SAMPLE, "--language", "french", status=1).stderr


def test_a_failed_index_command_changes_nothing(tmp_path):
    (tmp_path / "bad.jsonl").write_text('{"id": "new", "text": "tea"}\n{oops}\n')
    Index.create(tmp_path / "old").add(read(SAMPLE))
    for name in ("old", "new"):
        assert "bad.jsonl, line 2" in eliteness("index", tmp_path / name, tmp_path / "bad.jsonl", status=1).stderr
    assert len(Index.open(tmp_path / "old")) == 10
    assert not (tmp_path / "new").exists()


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["search", "absent", "x"], 1, "cannot read absent"),
        (["search", SAMPLE, "x", "--model", "bm25:b=7"], 1, "b must be a finite number from 0 to 1, not 7"),
        (["search", SAMPLE, "x", "-k", "0"], 2, "'-k': 0"),
        (["search"], 2, "TARGET"),
        (["run", SAMPLE, "absent.tsv"], 1, "cannot read absent.tsv"),
        (["info", "absent"], 1, "no index at"),
        (["serach"], 2, "serach"),
    ],
)
def test_a_failure_is_a_line_or_two(arguments, status, message):
    result = eliteness(*arguments, status=status)
    assert (result.stdout, message in result.stderr, len(result.stderr.splitlines()) <= 2) == ("", True, True)


@pytest.mark.parametrize("ending", ["closed pipe", "ctrl-c"])
def test_an_interrupted_run_ends_quietly(saved, tmp_path, ending):
    (tmp_path / "q.txt").write_text("wing air\n" * 20_000)
    command = [*COMMAND, "run", saved, tmp_path / "q.txt"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert process.stdout.readline().startswith(b"1 Q0 ")
        if ending == "ctrl-c":
            process.send_signal(signal.SIGINT)
            process.stdout.read()
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 130 if ending == "ctrl-c" else 141)


def test_help_does_not_load_the_engine():
    result = subprocess.run([sys.executable, "-X", "importtime", "-m", "eliteness", "--help"], capture_output=True)
    assert b"search" in result.stdout
    assert b"numpy" not in result.stderr


@pytest.mark.slow
@pytest.mark.skipif(bool(best_target()), reason="a wheel compiles nothing")
def test_the_first_search_says_why_it_waits(tmp_path):
    env = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    first, second = (on_terminal("search", SAMPLE, "flutter", env=env) for _ in range(2))
    assert (first.count("Compiling"), second.count("Compiling")) == (1, 0)


def test_analyze_shows_each_word_and_its_term(tmp_path):
    assert eliteness("analyze", "The Cafés").stdout == "word   term\nThe    the   stop word\nCafés  cafe\n"
    (stop_words := tmp_path / "stop.txt").write_text("# mine\nkatzen, und\n")
    Index.create(tmp_path / "index", language="de", code=True)
    for options, terms in [
        (["--index", tmp_path / "index", "--language", "deu"], ["katz", "haus"]),
        (["--stopwords", stop_words, "--language", "de", "--no-fold-accents"], ["katzen", "haus"]),
        (["--no-stem", "--no-lowercase", "--stopwords", "none"], ["Katzen", "Hauser"]),
    ]:
        lines = eliteness("analyze", "Katzen Häuser", "--json", *options).stdout.splitlines()
        assert [json.loads(line)["term"] for line in lines] == terms


@pytest.mark.parametrize("is_old", [False, True])
def test_info_says_whether_names_are_split(saved, is_old):
    path = ROOT / "tests/fixtures/format-1" if is_old else saved
    is_split = "user" in [token.term for token in Index.open(path).analyze("getUser")]
    assert is_split != is_old
    assert f"Names in code        {'split' if is_split else 'not split'}\n" in eliteness("info", path).stdout


def test_a_row_is_not_placed_by_a_column_of_its_own(tmp_path):
    workbook(A=[["Item", "page"], ["Rake", 9]]).save(path := tmp_path / "a.xlsx")
    assert "  sheet A, row 2\n" in eliteness("search", path, "rake").stdout


def test_a_line_of_standard_input_has_its_number():
    assert "  line 2\n" in eliteness("search", "-", "elk", "--split", "lines", input="ox\nelk\n").stdout


def test_the_searched_keys_are_said_to_be_those_of_records_if_there_is_prose_too(tmp_path):
    (prose := tmp_path / "a.md").write_text("Gliders")
    assert eliteness("index", tmp_path / "i", prose, SAMPLE).stderr.startswith("In tables and records, searching title")
