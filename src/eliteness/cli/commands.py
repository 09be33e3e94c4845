"""The commands and their options."""

import sys
from collections.abc import Callable
from typing import Any, TypeVar

import click

from eliteness import __version__
from eliteness.cli.terminal import announce_compilation, is_watched, say
from eliteness.progress import progress_bar
from eliteness.text import counted

_Command = TypeVar("_Command", bound=Callable[..., None])
_COUNT = click.IntRange(min=1)
# A run is written in parts, so that its memory does not grow with the number of queries.
_QUERIES_PER_PART = 512

_model_option = click.option("--model", metavar="SPEC", default="bm25", help="Such as bm25:k1=0.9,b=0.4.")
_threads_option = click.option("--threads", metavar="N", type=_COUNT, help="Default: all cores.")


def _analysis_options(command: _Command) -> _Command:
    language = click.option("--language", metavar="NAME", help="For stems and stop words. Default: english.")
    stem = click.option("--stem/--no-stem", default=None, help="Default: stem.")
    fields = click.option("--text", "fields", metavar="KEY", multiple=True, help="A key to search; repeat for more.")
    return language(stem(fields(command)))


def _given(options: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value not in (None, ())}


@click.group(context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, message="%(prog)s %(version)s")
def eliteness() -> None:
    """Exact, fast BM25 search.

    A SOURCE is a JSON Lines, text or Markdown file, or a folder of them. A TARGET is an index, or a
    SOURCE, which is then indexed in memory.
    """


@eliteness.command("index")
@click.argument("path", metavar="INDEX")
@click.argument("sources", metavar="SOURCE...", nargs=-1, required=True)
@_analysis_options
@click.option("--store/--no-store", default=None, help="Keep the documents, for snippets. Default: store.")
@click.option("--replace", is_flag=True, help="Where two documents claim one id, keep the later.")
@_threads_option
def index_command(path: str, sources: tuple[str, ...], replace: bool, threads: int | None, **options: Any) -> None:
    """Create INDEX, or add to it, from the sources."""
    from eliteness.cli.targets import add_sources

    announce_compilation()
    index, added = add_sources(path, list(sources), _given(options), replace=replace, threads=threads)
    say(f"Indexed {counted(added, 'document')}; {path} holds {len(index):,}.")


@eliteness.command()
@click.argument("target")
@click.argument("words", metavar="QUERY", nargs=-1, required=True)
@click.option("-k", metavar="N", type=_COUNT, default=10, help="How many hits. Default: 10.")
@_model_option
@click.option("--json", "as_json", is_flag=True, help="One JSON object a line.")
@_analysis_options
def search(target: str, words: tuple[str, ...], k: int, model: str, as_json: bool, **options: Any) -> None:
    """Show the best hits in TARGET, with snippets."""
    from eliteness.cli.output import hit_as_json, print_hits
    from eliteness.cli.targets import open_target
    from eliteness.models import resolve

    announce_compilation()
    ranker = resolve(model)
    index = open_target(target, _given(options))
    hits, is_stored = index.search(" ".join(words), k, model=ranker), index.info()["store"]
    if as_json:
        for rank, hit in enumerate(hits, 1):
            print(hit_as_json(rank, hit, is_stored))
    else:
        print_hits(hits, is_stored)
    if not hits and is_watched():
        say("No hits.")


@eliteness.command()
@click.argument("target")
@click.argument("path", metavar="QUERIES")
@click.option("-k", metavar="N", type=_COUNT, default=1000, help="Hits for each query. Default: 1000.")
@_model_option
@click.option("--drop-self", is_flag=True, help="Leave out the document that has the query's own id.")
@_analysis_options
@_threads_option
def run(target: str, path: str, k: int, model: str, drop_self: bool, threads: int | None, **options: Any) -> None:
    """Write a TREC run for a file of queries.

    QUERIES is JSON Lines, lines of an id, a tab and a query, or one query a line.
    """
    from eliteness.cli.output import run_lines
    from eliteness.cli.targets import open_target
    from eliteness.models import resolve
    from eliteness.sources import read_queries

    announce_compilation()
    ranker, queries = resolve(model), list(read_queries(path).items())
    index = open_target(target, _given(options))
    with progress_bar(is_watched() and not sys.stdout.isatty(), "Searching", " queries", len(queries)) as advance:
        for first in range(0, len(queries), _QUERIES_PER_PART):
            ids, texts = zip(*queries[first : first + _QUERIES_PER_PART], strict=True)
            for id_, hits in zip(
                ids, index.search_many(texts, k + drop_self, model=ranker, threads=threads), strict=True
            ):
                sys.stdout.write("".join(run_lines(id_, hits, k, drop_self)))
            advance(len(ids))


@eliteness.command()
@click.argument("path", metavar="INDEX")
@click.option("--json", "as_json", is_flag=True, help="One JSON object.")
def info(path: str, as_json: bool) -> None:
    """Show the size and the options of INDEX."""
    from eliteness.cli import output
    from eliteness.index import Index

    facts = Index.open(path).info()
    if as_json:
        print(output.as_json(facts))
    else:
        output.print_info(facts)
