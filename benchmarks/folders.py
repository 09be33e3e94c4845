"""Following a folder of many small files: all at once by the command, and one call at a time from Python."""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.report import print_table
from eliteness import Index, read

FILES_PER_FOLDER = 100


def make_files(folder, count):
    paths = [folder / str(number // FILES_PER_FOLDER) / f"{number}.txt" for number in range(count)]
    for number, path in enumerate(paths):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"Note {number} is about tea number {number % 997}.")
    return paths


def seconds_of(function, *arguments):
    start = time.perf_counter()
    function(*arguments)
    return f"{time.perf_counter() - start:.1f}"


def command(*arguments):
    subprocess.run([sys.executable, "-m", "eliteness", "index", *arguments], check=True, capture_output=True)


def one_at_a_time(index, paths):
    for path in paths:
        index.add(read(path))


def measure(count, calls):
    with tempfile.TemporaryDirectory() as scratch:
        folder, index = Path(scratch, "files"), Path(scratch, "index")
        paths = make_files(folder, count)
        seconds = [seconds_of(command, index, folder), seconds_of(command, index)]
        paths[0].write_text("Edited.")
        seconds.append(seconds_of(command, index))
        for target in Index(), Index.create(Path(scratch, "other")):
            seconds.append(seconds_of(one_at_a_time, target, paths[:calls]))
    return [f"{count:,} files; {calls:,} calls", *seconds]


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.folders", description=__doc__)
    parser.add_argument("counts", metavar="FILES", type=int, nargs="+", help="A fiftieth are also added one by one.")
    counts = parser.parse_args().counts
    measure(100, 10)  # So that no timing includes compiling.
    header = ["Seconds", "First build", "Unchanged", "One file changed", "Calls, in memory", "Calls, on disk"]
    print_table(header, [measure(count, count // 50) for count in counts])


if __name__ == "__main__":
    main()
