"""The entry point of the `eliteness` command, and its exit statuses. The commands are in `commands/`."""

import gc
import os
import sys
from typing import Any, NoReturn, cast

import click

from eliteness import __version__
from eliteness.cli.commands import agents, evaluation, maintenance, search, words
from eliteness.cli.terminal import print_message
from eliteness.errors import ElitenessError

_INTERRUPTED, _PIPE_CLOSED = 130, 141
_ALLOCATIONS_BETWEEN_COLLECTIONS = 500_000
_MODULES = search, agents, maintenance, words, evaluation
_COMMANDS = [value for module in _MODULES for value in vars(module).values() if isinstance(value, click.Command)]


@click.group(commands=_COMMANDS, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, message="%(prog)s %(version)s")
def eliteness() -> None:
    """Exact, fast search with BM25 and the probabilistic models behind it.

    A SOURCE is a folder, - for standard input, or a file: JSON Lines, JSON, CSV, TSV, Parquet, text, Markdown,
    source code, a notebook, HTML, mail, PDF, EPUB, an office document, SMART or TREC, also in gzip. A TARGET is an
    index, or a SOURCE, which is then indexed in memory.

    The models are bm25, robertson, lucene, atire, bm25l, bm25+, bm25f, tfidf, tfidf-log, tfidf-cosine, bim,
    two-poisson, negative-binomial, dirichlet, inl2, pl2, dph, rm3, elite-fast and elite, which ranks best.
    """


def main() -> NoReturn:
    cast(Any, sys.stdout).reconfigure(encoding="utf-8")
    # Importing and compiling make a great many objects that will never be garbage.
    gc.set_threshold(_ALLOCATIONS_BETWEEN_COLLECTIONS)
    try:
        status = _run()
        sys.stdout.flush()
    except KeyboardInterrupt:
        status = _INTERRUPTED
    except OSError as error:
        # Otherwise Python would try again to write what is left, as it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        status = _PIPE_CLOSED if isinstance(error, BrokenPipeError) else _fail(f"cannot write the output: {error}")
    gc.freeze()  # Otherwise Python would search them all once more as it exits.
    sys.exit(status)


def _run() -> int:
    try:
        with eliteness.make_context("eliteness", sys.argv[1:] or ["--help"]) as context:
            eliteness.invoke(context)
    except click.exceptions.Exit as exit_:
        return exit_.exit_code
    except click.UsageError as error:
        _fail(error.format_message())
        print_message(f"See '{error.ctx.command_path if error.ctx else 'eliteness'} --help'.")
        return error.exit_code
    except ElitenessError as error:
        return _fail(str(error))
    except MemoryError:
        return _fail("out of memory")
    return 0


def _fail(message: str) -> int:
    print_message(f"eliteness: {message}")
    return 1
