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
        "--engines",
        "eliteness",
        "bm25s",
    ]
    tables = subprocess.run([sys.executable, "-m", "benchmarks", *arguments], cwd=ROOT, capture_output=True, text=True)
    assert tables.returncode == 0, tables.stderr
    for expected in ("| bm25s, postings |", "| mine, k=10 |", "over the fastest peer", "`eliteness --help`"):
        assert expected in tables.stdout
