"""Tables as Markdown on standard output, and notes on standard error."""

import sys


def note(message):
    print(message, file=sys.stderr, flush=True)


def print_table(header, rows):
    for row in (header, ["---"] + ["---:"] * (len(header) - 1), *rows):
        print("| " + " | ".join(row) + " |")
    print()
