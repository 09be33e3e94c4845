"""Turning a command's paths and options into an index, models and a query."""

import re
from collections import Counter
from collections.abc import Iterable
from typing import Any

from eliteness._util.arguments import path_text
from eliteness.cli.output.sources import report_keys, reporting
from eliteness.cli.params import READ_OPTIONS, specified
from eliteness.cli.terminal import announce_compilation, is_interactive
from eliteness.errors import ArgumentError
from eliteness.index import Index, searcher_of
from eliteness.judgments.judged_queries import JudgedQueries
from eliteness.judgments.qrels import Qrels, read_qrels
from eliteness.judgments.queries import read_queries
from eliteness.models import Model, resolve
from eliteness.query.plain import Query
from eliteness.sources.io.decoding import Text, encoding_named
from eliteness.sources.io.inputs import STANDARD_INPUT, Input
from eliteness.sources.source import Source, checked_options
from eliteness.storage.store import FolderStore


def open_target(target: str, options: dict[str, Any]) -> Index:
    """Open the index at the path or, if there is none, index the documents there in memory."""
    announce_compilation()
    if target != STANDARD_INPUT and FolderStore(target).holds_index():
        return open_index(target, options)
    if options["ray"]:
        raise ArgumentError(f"--ray is for an index with shards, and {target} is not an index")
    index = Index(**index_options(options))
    with reporting(source := source_for([target], options), bool(options["verbose"])):
        index.add(source)
    report_keys(index, source.report, even_if_all_are_searched=False)
    return index


def index_options(options: dict[str, Any]) -> dict[str, Any]:
    """Return the arguments of `Index()` that a command's options set."""
    arguments = {
        name: value
        for name, value in specified(options).items()
        if name not in (*READ_OPTIONS, "strict", "verbose", "ray")
    }
    if arguments.get("stopwords", "").lower() == "none":
        arguments["stopwords"] = []
    elif "stopwords" in arguments:
        with Input(arguments["stopwords"], encoding_named(options.get("encoding"))) as source:
            lines = (line for _, line in Text(source).lines() if not line.lstrip().startswith("#"))
            arguments["stopwords"] = [word for line in lines for word in re.findall(r"[^\s,;]+", line)]
    return arguments


def judged_files(queries: str, qrels: str, options: dict[str, Any]) -> tuple[dict[str, str], Qrels]:
    return read_queries(queries, encoding=options["encoding"]), read_qrels(qrels, encoding=options["encoding"])


def open_with_models(
    target: str,
    options: dict[str, Any],
    specs: Iterable[str | None],
    train: tuple[str, str] | None = None,
    subset: bool = False,
) -> tuple[Index, list[Model]]:
    """Open a target and resolve the models' specs, of which None stands for the index's default."""
    named = [None if spec is None else resolve(spec) for spec in specs]  # A mistake shows before a long build.
    index = open_target(target, options)
    models = [model or index.default_model for model in named]
    if train:
        from eliteness.evaluation import learn_two_poisson

        if not any(model.can_learn for model in models):
            raise ArgumentError("--train is for --model two-poisson, and no other model learns")
        judged = JudgedQueries.load(*judged_files(*train, options), subset)
        models = [learn_two_poisson(index, *judged, model) if model.can_learn else model for model in models]
    return index, models


def weighted_query(index: Index, text: str, weights: Iterable[tuple[str, float]]) -> Query:
    """Return the query with `--weight` applied. A weight takes the place of the word's count in the text."""
    if not (weighted := dict(weights)):
        return text
    analyzer = searcher_of(index).reader.analyzer
    words, replaced = analyzer.split(text), set(analyzer.terms(analyzer.split(" ".join(weighted))))
    kept = [word for word, term in zip(words, analyzer.terms(words), strict=True) if term not in replaced]
    return {**Counter(kept), **weighted}


def check_plot(path: str | None) -> None:
    """Fail before the work begins if the picture could not be saved."""
    if path is not None:
        from eliteness.plots.canvas import check_destination

        check_destination(path)


def source_for(paths: list[str], options: dict[str, Any]) -> Source:
    reading = checked_options(**specified({name: options[name] for name in READ_OPTIONS}))
    return Source([path_text("a source", path) for path in paths], reading, bool(options["strict"]), is_interactive())


def open_index(path: str, options: dict[str, Any]) -> Index:
    """Open an index, and refuse options that differ from those that it was created with."""
    index, options = Index.open(path, ray=options.get("ray")), index_options(options)
    if not options:
        return index
    existing = index.info()
    requested = Index(**{"language": existing["language"], **options}).info()
    for name in options:
        if existing[name] != requested[name]:
            raise ArgumentError(
                f"{path} was created with {name}={existing[name]}, and cannot change to {requested[name]}"
            )
    return index
