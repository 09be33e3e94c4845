"""The commands that search."""

import sys
from typing import Any

import click

from eliteness._util.progress import progress_bar
from eliteness.cli import params
from eliteness.cli.terminal import is_interactive

# A run is written in chunks, so that its memory does not grow with the number of queries.
_CHUNK_QUERIES = 512

_Weights = tuple[tuple[str, float], ...]


@click.command()
@click.argument("target", type=params.PATH)
@click.argument("words", metavar="QUERY", nargs=-1, required=True)
@click.option("-k", metavar="N", type=params.COUNT, default=10, help="How many hits. Default: 10.")
@click.option("--offset", metavar="N", type=click.IntRange(min=0), default=0, help="Skip this many hits first.")
@click.option("--count", is_flag=True, help="Print only the number of matches.")
@params.where_option
@params.query_options
@params.json_option
@params.target_options
def search(
    target: str, words: tuple[str, ...], k: int, offset: int, count: bool,
    spec: str | None, weights: _Weights, relevant: tuple[str, ...], as_json: bool, **options: Any,
) -> None:  # fmt: skip
    """Show the best hits in TARGET, with snippets."""
    from eliteness.cli.output.results import show_hits
    from eliteness.cli.targets import open_with_models, weighted_query
    from eliteness.index import searcher_of

    matching = params.take(options, "where", "syntax")
    index, (model,) = open_with_models(target, options, [spec])
    query = weighted_query(index, " ".join(words), weights)
    if count:
        print(index.count(query, **matching))
        return
    hits = index.search(query, k, model=model, offset=offset, relevant=relevant, **matching)
    show_hits(hits, offset + 1, searcher_of(index).reader.is_stored, as_json)


@click.command()
@click.argument("target", type=params.PATH)
@click.argument("ids", metavar="ID...", nargs=-1, required=True)
@click.option("-k", metavar="N", type=params.COUNT, default=10, help="How many hits. Default: 10.")
@click.option("--terms", metavar="N", type=params.COUNT, default=25, help="How many words to search for. Default: 25.")
@params.where_option
@params.model_option
@params.json_option
@params.target_options
def similar(
    target: str, ids: tuple[str, ...], k: int, terms: int, where: Any, spec: str | None, as_json: bool, **options: Any
) -> None:
    """Show the documents that are most like those with the given ids."""
    from eliteness.cli.output.results import show_hits
    from eliteness.cli.targets import open_with_models

    index, (model,) = open_with_models(target, options, [spec])
    show_hits(index.similar(ids, k, terms=terms, model=model, where=where), 1, True, as_json)


@click.command()
@click.argument("target", type=params.PATH)
@click.argument("query")
@click.argument("ids", metavar="ID...", nargs=-1, required=True)
@params.where_option
@params.query_options
@params.json_option
@params.target_options
def explain(
    target: str, query: str, ids: tuple[str, ...], spec: str | None, weights: _Weights, as_json: bool, **options: Any
) -> None:
    """Show a document's score, term by term."""
    from eliteness.cli.output.results import print_json
    from eliteness.cli.targets import open_with_models, weighted_query

    search_options = params.take(options, "where", "syntax", "relevant")
    index, (model,) = open_with_models(target, options, [spec])
    weighted = weighted_query(index, query, weights)
    explanations = [index.explain(weighted, id_, model=model, **search_options) for id_ in ids]
    if as_json:
        print_json(explanation.as_dict() for explanation in explanations)
    else:
        print(*explanations, sep="\n\n")


@click.command()
@click.argument("target", type=params.PATH)
@click.argument("path", metavar="QUERIES", type=params.PATH)
@click.option("-k", metavar="N", type=params.COUNT, default=1000, help="Hits for each query. Default: 1000.")
@params.model_option
@params.where_option
@params.syntax_option
@params.train_option
@params.subset_option
@params.drop_self_option
@params.target_options
@params.threads_option
def run(
    target: str, path: str, k: int, spec: str | None,
    train: tuple[str, str] | None, subset: bool, drop_self: bool, **options: Any,
) -> None:  # fmt: skip
    """Write a TREC run for a file of queries.

    QUERIES is a table, JSON, a SMART or TREC file, or one query a line.
    """
    from eliteness.cli.targets import open_with_models
    from eliteness.judgments.queries import read_queries
    from eliteness.judgments.runs import run_lines

    search_options = params.take(options, "where", "syntax", "threads")
    queries = list(read_queries(path, encoding=options["encoding"]).items())
    index, (model,) = open_with_models(target, options, [spec], train, subset)
    with progress_bar(is_interactive() and not sys.stdout.isatty(), "Searching", " queries", len(queries)) as advance:
        for first in range(0, len(queries), _CHUNK_QUERIES):
            ids, texts = zip(*queries[first : first + _CHUNK_QUERIES], strict=True)
            results = index.search_many(texts, k + drop_self, model=model, **search_options)
            for id_, hits in zip(ids, results, strict=True):
                sys.stdout.write(run_lines(id_, hits.ids, hits.scores, k, drop_self))
            advance(len(ids))
