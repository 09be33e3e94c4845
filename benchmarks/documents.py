"""Indexing a folder of mixed documents beside converting it with markitdown, and indexing HTML."""

import argparse
import re
import unicodedata
import warnings
from contextlib import suppress
from functools import partial
from pathlib import Path

from benchmarks.report import print_table
from benchmarks.sources import best_seconds
from eliteness import Index, InputError, read
from eliteness.documents import DEFAULT_FIELDS, Fields

# The address of a link or a picture is not text that a reader sees.
ADDRESS = re.compile(r"\]\((?:[^()\s]|\([^()]*\))*(?: \"(?:[^\"\\]|\\.)*\")?\)")


def build(folder, include=None, *, threads):
    Index().add(read(folder, include=include), threads=threads)


def only_read(folder, *, threads):
    """`read` always uses every core."""
    for _ in read(folder, include="*.html") if threads > 1 else ():
        pass


def convert(converter, paths, texts, *, threads):
    for path in paths if threads == 1 else ():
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
    builds = {"ours": partial(build, folder), "peer": partial(convert, MarkItDown(), paths, texts)}
    seconds = best_seconds(builds, rounds)
    peer = seconds["peer"][0]
    row = [f"{len(paths)} files", f"{peer:.1f}", *(f"{took:.2f} ({peer / took:.0f}x)" for took in seconds["ours"])]
    print_table(["Seconds", "markitdown", "One thread", "Two threads"], [row])
    rows = []
    for path, text in texts.items():
        theirs = words_of(ADDRESS.sub("] ", text))
        if len(missed := sorted(theirs - searched_words(path))) > len(theirs) / 100:
            rows.append([path.name, f"{len(missed)} of {len(theirs)}", " ".join(word[:20] for word in missed[:12])])
    print_table(["Under 99% of markitdown's words", "Missed", "Such as"], rows)


def html(folder, rounds):
    megabytes = sum(path.stat().st_size for path in folder.rglob("*.html")) / 1e6
    builds = {"read": partial(only_read, folder), "indexed": partial(build, folder, "*.html")}
    seconds = best_seconds(builds, rounds)
    return [
        folder.name,
        f"{megabytes:.0f}",
        *(f"{megabytes / took:.0f}" for took in [seconds["read"][1], *seconds["indexed"]]),
    ]


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.documents", description=__doc__)
    parser.add_argument("folder", type=Path, nargs="?")
    parser.add_argument("--html", type=Path, action="append", default=[], metavar="FOLDER")
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    if arguments.folder:
        mixed(arguments.folder, arguments.rounds)
    if arguments.html:
        rows = [html(folder, arguments.rounds) for folder in arguments.html]
        print_table(["HTML, MB a second", "MB", "Read", "Indexed, one thread", "Indexed, two threads"], rows)


if __name__ == "__main__":
    main()
