"""The commands that build an index and search it."""

import sys
from typing import Any

import click

from eliteness._util.progress import progress_bar
from eliteness._util.text import table
from eliteness.cli import options as option
from eliteness.cli.terminal import announce_compilation, is_watched

# A run is written in parts, so that its memory does not grow with the number of queries.
_QUERIES_PER_PART = 512

_Weights = tuple[tuple[str, float], ...]


@click.command("index")
@click.argument("path", metavar="INDEX", type=option.PATH)
@click.argument("sources", metavar="[SOURCE]...", nargs=-1, type=option.PATH, callback=option.expand_wildcards)
@click.option("--forget", metavar="SOURCE", type=option.PATH, multiple=True, help="Drop a source and its documents.")
@option.target_options
@click.option("--store/--no-store", default=None, help="Keep the documents, for snippets. Default: store.")
@click.option("--replace", is_flag=True, help="Where two documents claim one id, keep the later.")
@click.option("--shards", metavar="N", type=option.COUNT, help="Build so many, on Ray: a local one, unless --ray.")
@option.threads_option
def index_command(
    path: str, sources: list[str], forget: tuple[str, ...], shards: int | None, replace: bool, threads: int | None,
    **options: Any,
) -> None:  # fmt: skip
    """Create INDEX, or bring it up to date with the sources.

    The index remembers its sources and their options. With no SOURCE, it is brought up to date with all of them.
    """
    from eliteness.cli.indexing import sync_sources

    announce_compilation()
    sync_sources(path, sources, options, shards, forget=forget, replace=replace, threads=threads)


@click.command()
@click.argument("target", type=option.PATH)
@click.argument("words", metavar="QUERY", nargs=-1, required=True)
@click.option("-k", metavar="N", type=option.COUNT, default=10, help="How many hits. Default: 10.")
@click.option("--offset", metavar="N", type=click.IntRange(min=0), default=0, help="Skip this many hits first.")
@click.option("--count", is_flag=True, help="Print only the number of matches.")
@option.where_option
@option.query_options
@option.json_option
@option.target_options
def search(
    target: str, words: tuple[str, ...], k: int, offset: int, count: bool, where: Any, syntax: bool,
    model: str | None, weights: _Weights, relevant: tuple[str, ...], as_json: bool, **options: Any,
) -> None:  # fmt: skip
    """Show the best hits in TARGET, with snippets."""
    from eliteness.cli.output import show_hits
    from eliteness.cli.targets import open_with_models, weighted_query
    from eliteness.index import searcher_of

    index, (ranker,) = open_with_models(target, options, [model])
    query = weighted_query(index, " ".join(words), weights)
    if count:
        print(index.count(query, where=where, syntax=syntax))
        return
    hits = index.search(query, k, model=ranker, where=where, syntax=syntax, offset=offset, relevant=relevant)
    show_hits(hits, offset + 1, searcher_of(index).reader.is_stored, as_json)


@click.command()
@click.argument("target", type=option.PATH)
@click.argument("ids", metavar="ID...", nargs=-1, required=True)
@click.option("-k", metavar="N", type=option.COUNT, default=10, help="How many hits. Default: 10.")
@click.option("--terms", metavar="N", type=option.COUNT, default=25, help="How many words to search for. Default: 25.")
@option.where_option
@option.model_option
@option.json_option
@option.target_options
def similar(
    target: str, ids: tuple[str, ...], k: int, terms: int, where: Any, model: str | None, as_json: bool, **options: Any
) -> None:
    """Show the documents that are most like some others."""
    from eliteness.cli.output import show_hits
    from eliteness.cli.targets import open_with_models

    index, (ranker,) = open_with_models(target, options, [model])
    show_hits(index.similar(ids, k, terms=terms, model=ranker, where=where), 1, True, as_json)


@click.command()
@click.argument("target", type=option.PATH)
@click.argument("query")
@click.argument("ids", metavar="ID...", nargs=-1, required=True)
@option.where_option
@option.query_options
@option.json_option
@option.target_options
def explain(
    target: str, query: str, ids: tuple[str, ...], where: Any, syntax: bool,
    model: str | None, weights: _Weights, relevant: tuple[str, ...], as_json: bool, **options: Any,
) -> None:  # fmt: skip
    """Show a document's score, term by term."""
    from eliteness.cli import output
    from eliteness.cli.targets import open_with_models, weighted_query

    index, (ranker,) = open_with_models(target, options, [model])
    asked = weighted_query(index, query, weights)
    how = {"model": ranker, "where": where, "syntax": syntax, "relevant": relevant}
    explanations = [index.explain(asked, id_, **how) for id_ in ids]
    if as_json:
        output.print_json(one.as_dict() for one in explanations)
    else:
        print(*explanations, sep="\n\n")


@click.command()
@click.argument("target", type=option.PATH)
@click.argument("path", metavar="QUERIES", type=option.PATH)
@click.option("-k", metavar="N", type=option.COUNT, default=1000, help="Hits for each query. Default: 1000.")
@option.model_option
@option.where_option
@option.syntax_option
@option.train_option
@option.subset_option
@option.drop_self_option
@option.target_options
@option.threads_option
def run(
    target: str, path: str, k: int, model: str | None, where: Any, syntax: bool,
    train: tuple[str, str] | None, subset: bool, drop_self: bool, threads: int | None, **options: Any,
) -> None:  # fmt: skip
    """Write a TREC run for a file of queries.

    QUERIES is a table, JSON, a SMART or TREC file, or one query a line.
    """
    from eliteness.cli.targets import open_with_models
    from eliteness.judgments.queries import read_queries
    from eliteness.judgments.runs import run_lines

    queries = list(read_queries(path, encoding=options["encoding"]).items())
    index, (ranker,) = open_with_models(target, options, [model], train, subset)
    with progress_bar(is_watched() and not sys.stdout.isatty(), "Searching", " queries", len(queries)) as advance:
        for first in range(0, len(queries), _QUERIES_PER_PART):
            ids, texts = zip(*queries[first : first + _QUERIES_PER_PART], strict=True)
            runs = index.search_many(texts, k + drop_self, model=ranker, where=where, syntax=syntax, threads=threads)
            for id_, hits in zip(ids, runs, strict=True):
                sys.stdout.write(run_lines(id_, hits.ids, hits.scores, k, drop_self))
            advance(len(ids))


@click.command()
@click.argument("words", metavar="TEXT", nargs=-1, required=True)
@click.option("--index", "path", metavar="INDEX", type=option.PATH, help="Analyse as this index does.")
@option.analysis_options
@option.json_option
def analyze(words: tuple[str, ...], path: str | None, as_json: bool, **options: Any) -> None:
    """Show the words of a text, and the term for each."""
    from eliteness.cli.output import print_json
    from eliteness.cli.targets import index_options, open_agreeing
    from eliteness.index import Index

    announce_compilation()
    index = Index(**index_options(options)) if path is None else open_agreeing(path, options)
    tokens = index.analyze(" ".join(words))
    if as_json:
        print_json(token._asdict() for token in tokens)
    else:
        print(table(["word", "term", ""], [[word, term, "stop word" * is_stop] for word, term, is_stop in tokens], 3))
