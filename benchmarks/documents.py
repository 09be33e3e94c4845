"""Indexing a folder of mixed documents beside converting it with markitdown, and indexing HTML."""

import argparse
import os
import re
import time
import unicodedata
import warnings
from contextlib import suppress
from functools import partial
from pathlib import Path

from benchmarks.report import print_table
from eliteness import Index, InputError, read
from eliteness.documents import DEFAULT_FIELDS, Fields
from eliteness.sources.io.isolation import IDLE_WORKERS

# The address of a link or a picture is not text that a reader sees.
ADDRESS = re.compile(r"\]\((?:[^()\s]|\([^()]*\))*(?: \"(?:[^\"\\]|\\.)*\")?\)")


def best_seconds(work, rounds):
    """The least elapsed time, and the least processor time of all processes. Each round starts its own workers."""
    times = []
    for _ in range(rounds):
        start, used = time.perf_counter(), sum(os.times()[:4])
        work()
        IDLE_WORKERS.close(keep=0)
        times.append((time.perf_counter() - start, max(sum(os.times()[:4]) - used, 0.01)))
    return list(map(min, zip(*times, strict=True)))


def build(folder, include=None):
    Index().add(read(folder, include=include))


def only_read(folder):
    for _ in read(folder, include="*.html"):
        pass


def convert(converter, paths, texts):
    for path in paths:
        with suppress(Exception):
            texts[path] = converter.convert(path).markdown


def words_of(text):
    return set(re.findall(r"[^\W_]+", unicodedata.normalize("NFKC", text).casefold()))


def searched_words(path):
    with suppress(InputError):
        fields = Fields(DEFAULT_FIELDS)
        return words_of(" ".join(text for document in read(path) for text in fields.read_fields(document)[1]))
    return set()


def mixed(folder, rounds):
    from markitdown import MarkItDown

    paths, texts = sorted(path for path in folder.rglob("*") if path.is_file()), {}
    peer = best_seconds(partial(convert, MarkItDown(), paths, texts), rounds)
    ours = best_seconds(partial(build, folder), rounds)
    rows = [
        [name, f"{theirs:.1f}", f"{took:.2f} ({theirs / took:.1f}x)"]
        for name, theirs, took in zip(("Elapsed", "Processor"), peer, ours, strict=True)
    ]
    print_table([f"Seconds, {len(paths)} files", "Converting with markitdown", "Indexing"], rows)
    rows = []
    for path, text in texts.items():
        theirs = words_of(ADDRESS.sub("] ", text))
        if len(missed := sorted(theirs - searched_words(path))) > len(theirs) / 100:
            rows.append([path.name, f"{len(missed)} of {len(theirs)}", " ".join(word[:20] for word in missed[:12])])
    print_table(["Under 99% of markitdown's words", "Missed", "Such as"], rows)


def html(folder, rounds):
    megabytes = sum(path.stat().st_size for path in folder.rglob("*.html")) / 1e6
    works = partial(only_read, folder), partial(build, folder, "*.html")
    speeds = [f"{megabytes / took:.0f}" for work in works for took in best_seconds(work, rounds)]
    return [folder.name, f"{megabytes:.0f}", *speeds]


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.documents", description=__doc__)
    parser.add_argument("folder", type=Path, nargs="?")
    parser.add_argument("--html", type=Path, action="append", default=[], metavar="FOLDER")
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    Index().add("So that no timing includes compiling.")
    if arguments.folder:
        mixed(arguments.folder, arguments.rounds)
    if arguments.html:
        rows = [html(folder, arguments.rounds) for folder in arguments.html]
        print_table(["HTML, MB a second", "MB", "Read", "For each core", "Indexed", "For each core"], rows)


if __name__ == "__main__":
    main()
