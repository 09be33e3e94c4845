"""The commands that search, and the one that serves searches."""

from __future__ import annotations

import sys
from collections import Counter
from typing import TYPE_CHECKING, Any

import click

import eliteness
from eliteness._util.progress import progress_bar
from eliteness.cli import output, params
from eliteness.cli.terminal import is_interactive, print_message

if TYPE_CHECKING:
    from eliteness.cli.targets import TargetOptions
    from eliteness.query.plain import Query

# A run is written in chunks, so that its memory does not grow with the number of queries.
_CHUNK_QUERIES = 512
_PORT = click.IntRange(0, 65535)

_Weights = tuple[tuple[str, float], ...]


@click.command()
@params.target_argument
@click.argument("words", metavar="[QUERY]", nargs=-1)
@params.hits_option
@click.option("--count", is_flag=True, help="Print the number of matches in place of the hits.")
@click.option("--vimgrep", is_flag=True, help="Print path:line:column:text for each hit's best line, for editors.")
@params.query_options
@params.arrangement_options
@params.json_option
@params.target_options
def search(
    options: TargetOptions, target: str, words: tuple[str, ...], k: int, count: bool, spec: str | None,
    weights: _Weights, as_json: bool, vimgrep: bool, **arguments: Any,
) -> None:  # fmt: skip
    """Show the best hits in TARGET, with snippets.

    Without a QUERY, list the documents that pass --where.
    """
    from eliteness import no_hits
    from eliteness.index import searcher_of
    from eliteness.search.options import QueryArguments

    if vimgrep and (as_json or count or arguments["facets"]):
        raise click.UsageError("--vimgrep prints only hits, so it cannot go with --json, --count or --facet.")
    arguments = options.with_synonyms(arguments)
    index, (model,) = options.open_with_models(target, [spec])
    query = _weighted_query(index, " ".join(words), weights) if words or weights else None
    if count:
        matching = {name: arguments[name] for name in QueryArguments.__annotations__}
        print(index.count(query, **matching))
        if arguments["facets"]:
            output.print_facets(index.search(query, 0, model="bm25", facets=arguments["facets"], **matching), as_json)
        return
    hits = index.search(query, k, model=model, **arguments)
    if hits and vimgrep:
        output.print_vimgrep(hits)
    elif hits:
        is_stored = searcher_of(index).reader.is_stored
        output.print_hits(hits, arguments["offset"] + 1, is_stored, as_json, arguments["sort"])
    else:
        print_message(no_hits.explanation(index, query, arguments, hits.total))
    output.print_facets(hits, as_json)


def _weighted_query(index: eliteness.Index, text: str, weights: _Weights) -> Query:
    """Return the query with `--weight` applied. A weight takes the place of the word's count in the text."""
    from eliteness.index import searcher_of

    if not (weighted := dict(weights)):
        return text
    analyzer = searcher_of(index).reader.analyzer
    words = analyzer.read(text).outermost()
    replaced = set(analyzer.terms(analyzer.read(" ".join(weighted)).outermost()))
    return {**Counter(word for word in words if analyzer.term(word) not in replaced), **weighted}


@click.command()
@params.target_argument
@params.ids_argument
@params.hits_option
@params.count_option("--terms", "How many words to search for.", 25)
@params.where_option
@params.model_option
@params.json_option
@params.target_options
def similar(options: TargetOptions, target: str, spec: str | None, as_json: bool, **arguments: Any) -> None:
    """Show the documents that are most like those with the given ids."""
    index, (model,) = options.open_with_models(target, [spec])
    output.print_hits(index.similar(model=model, **arguments), 1, True, as_json)


@click.command()
@params.target_argument
@click.argument("query")
@params.ids_argument
@params.query_options
@params.json_option
@params.target_options
def explain(
    options: TargetOptions, target: str, query: str, ids: tuple[str, ...], spec: str | None,
    weights: _Weights, as_json: bool, **arguments: Any,
) -> None:  # fmt: skip
    """Show a document's score, term by term."""
    arguments = options.with_synonyms(arguments)
    index, (model,) = options.open_with_models(target, [spec])
    weighted = _weighted_query(index, query, weights)
    explanations = [index.explain(weighted, id_, model=model, **arguments) for id_ in ids]
    if as_json:
        output.print_json(explanation.as_dict() for explanation in explanations)
    else:
        print(*explanations, sep="\n\n")


@click.command()
@params.target_argument
@click.argument("words", metavar="TEXT", nargs=-1, required=True)
@params.count_option("-k", "How many suggestions.", 10)
@params.where_option
@params.json_option
@params.target_options
def suggest(options: TargetOptions, target: str, words: tuple[str, ...], as_json: bool, **arguments: Any) -> None:
    """Complete the last word of TEXT with words that TARGET has."""
    output.print_texts(options.open(target).suggest(" ".join(words), **arguments), as_json)


@click.command()
@params.target_argument
@click.argument("words", metavar="TEXT", nargs=-1, required=True)
@params.where_option
@params.json_option
@params.target_options
def correct(options: TargetOptions, target: str, words: tuple[str, ...], as_json: bool, **arguments: Any) -> None:
    """Print TEXT with its typos replaced by words that TARGET has."""
    output.print_texts([options.open(target).correct(" ".join(words), **arguments)], as_json)


@click.command()
@params.target_argument
@click.argument("path", metavar="QUERIES", type=params.PATH)
@params.depth_option
@params.model_option
@params.where_option
@params.word_options
@params.boost_option
@params.collapse_option
@params.train_option
@params.subset_option
@params.drop_self_option
@params.target_options
@params.threads_option
def run(
    options: TargetOptions, target: str, path: str, k: int, spec: str | None,
    train: tuple[str, str] | None, subset: bool, drop_self: bool, **arguments: Any,
) -> None:  # fmt: skip
    """Write a TREC run for a file of queries.

    QUERIES is a table, JSON, a SMART or TREC file, or one query a line.
    """
    from eliteness.judgments.runs import run_lines

    arguments = options.with_synonyms(arguments)
    queries = list(eliteness.read_queries(path, encoding=options.get("encoding")).items())
    index, (model,) = options.open_with_models(target, [spec], train, subset)
    with progress_bar(is_interactive() and not sys.stdout.isatty(), "Searching", " queries", len(queries)) as advance:
        for first in range(0, len(queries), _CHUNK_QUERIES):
            ids, texts = zip(*queries[first : first + _CHUNK_QUERIES], strict=True)
            results = index.search_many(texts, k + drop_self, model=model, **arguments)
            for id_, hits in zip(ids, results, strict=True):
                sys.stdout.write(run_lines(id_, hits.ids, hits.scores, k, drop_self))
            advance(len(ids))


@click.command()
@params.target_argument
@click.option("--port", metavar="N", type=_PORT, default=8000, help="The port, or 0 for a free one. Default: 8000.")
@click.option(
    "--host", metavar="ADDRESS", default="127.0.0.1", help="Default: 127.0.0.1. Any but loopback needs a token."
)
@click.option(
    "--token",
    metavar="SECRET",
    envvar="ELITENESS_TOKEN",
    help="What requests must send. Prefer ELITENESS_TOKEN, which other users cannot see.",
)
@click.option("--write", is_flag=True, help="Let requests change the documents. Needs a token.")
@click.option(
    "--allow-origin", "origins", metavar="URL", multiple=True, help="Let this site's pages call the API. Repeat it."
)
@params.target_options
def serve(
    options: TargetOptions, target: str, port: int, host: str, token: str | None, write: bool, origins: tuple[str, ...]
) -> None:
    """Serve a search page and a JSON API.

    A folder is followed as it changes, and an index as others commit to it.
    """
    from eliteness.cli.watching import following
    from eliteness.web import server

    server.check_address(host, token)
    if write:
        options.require_index(target, "--write")

    def announce(address: str) -> None:
        print_message(f"Serving {target} at {address} (API: {address}openapi.json). Ctrl-C stops it.")

    with following(options, target) as index:
        server.serve(index, host, port, token=token, write=write, origins=origins, on_listening=announce)
