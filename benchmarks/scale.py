"""The time and memory of `eliteness index`, for files of different sizes."""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.report import print_table
from eliteness import Index

SECONDS_BETWEEN_READINGS = 0.02


def anonymous_megabytes(process):
    """Its memory, not counting mapped files."""
    rows = dict(line.split(":") for line in Path(f"/proc/{process.pid}/status").read_text().splitlines())
    return int(rows.get("RssAnon", "0").split()[0]) * 1024 / 1e6


def build(corpus):
    with tempfile.TemporaryDirectory() as path:
        start, peak = time.perf_counter(), 0
        with subprocess.Popen([sys.executable, "-m", "eliteness", "index", path, corpus]) as process:
            while process.poll() is None:
                peak = max(peak, anonymous_megabytes(process))
                time.sleep(SECONDS_BETWEEN_READINGS)
        seconds, info = time.perf_counter() - start, Index.open(path).info()
    return [corpus.name, f"{info['documents']:,}", f"{seconds:.1f}", f"{peak:,.0f}", f"{info['bytes'] / 1e6:,.0f}"]


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.scale", description=__doc__)
    parser.add_argument("corpora", type=Path, nargs="+")
    rows = list(map(build, parser.parse_args().corpora))
    print_table(["File", "Documents", "Seconds", "Memory, MB", "Disk, MB"], rows)


if __name__ == "__main__":
    main()
