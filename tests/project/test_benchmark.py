import os
import subprocess
import sys

import pytest
from conftest import ROOT


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="the benchmark reads /proc")
def test_the_benchmark_prints_its_tables(tmp_path):
    (tmp_path / "mine.txt").write_text("wing flutter\nshock\nboundary layer\n")
    arguments = [
        ROOT / "examples/flight.jsonl",
        tmp_path / "mine.txt",
        "--rounds",
        "1",
        "--peers",
        "bm25s",
        "sqlite",
    ]
    tables = subprocess.run([sys.executable, "-m", "benchmarks", *arguments], cwd=ROOT, capture_output=True, text=True)
    assert tables.returncode == 0, tables.stderr
    for expected in ("| bm25s, postings |", "| sqlite, postings |", "| mine, k=10 |", "x bm25s)", "`eliteness --help`"):
        assert expected in tables.stdout


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="the benchmark holds itself to one core")
@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("models corpus.jsonl queries.jsonl --rounds 1", "| two-poisson:b=0.75 |"),
        ("tuning . --rounds 1", "| bm25s, numba |"),
        ("living corpus.jsonl queries.jsonl --rounds 1 -k 10 --parts fields ageing", "| fields: batch |"),
        ("columns corpus.jsonl queries.jsonl --rounds 1", "| sort |"),
        ("calls corpus.jsonl queries.jsonl", "| Ten snippets |"),
        ("results corpus.jsonl queries.jsonl --rounds 1", "| Search and ten snippets |"),
        ("operators corpus.jsonl queries.jsonl --rounds 1", "| OR of phrases |"),
        ("building corpus.jsonl --rounds 1", "| Numbered |"),
        ("scale corpus.jsonl", "| corpus.jsonl |"),
        ("sources corpus.jsonl --rounds 1 --language en=corpus.jsonl", "| Parquet |"),
        (f"documents --html {ROOT / 'src/eliteness/web/page'} --rounds 1", "| page |"),
        (f"agents {ROOT}/benchmarks --saves 1 --idle 0.1 --calls 2", "| From a save to a hit |"),
        ("folders 500", "| 500 files; 10 calls |"),
        ("elite .", "| elite, left out |"),
        ("integrations corpus.jsonl queries.jsonl --rounds 1 --only scikit", "TfidfTransformer |"),
        (f"versions {ROOT} corpus.jsonl --rounds 1 --long 4 --calls offset explain", "All results are identical."),
        ("fits . --least 20", "| Negative binomial |"),
        ("spelling quality .", "| aila2019-statutes |"),
        ("spelling speed corpus.jsonl queries.jsonl --rounds 1", "| `suggest`, one letter |"),
        ("quality .", "| bm25, tuned |"),
    ],
)
def test_the_other_benchmarks_print_their_tables(shared, command, expected):
    name, *arguments = command.split()
    how = {"cwd": shared / "data/collections/aila2019-statutes", "env": os.environ | {"PYTHONPATH": str(ROOT)}}
    tables = subprocess.run([sys.executable, "-m", f"benchmarks.{name}", *arguments], capture_output=True, **how)
    assert expected in tables.stdout.decode(), tables.stderr
