"""Turning a command's paths and options into an index, models and a query."""

import re
from collections import Counter
from collections.abc import Iterable
from typing import Any

from eliteness._util.arguments import path_text
from eliteness.cli.options import READING, given
from eliteness.cli.source_output import reporting, say_keys
from eliteness.cli.terminal import announce_compilation, is_watched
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
    """An index on disk, or one in memory of the documents at the path."""
    announce_compilation()
    if target != STANDARD_INPUT and FolderStore(target).holds_index():
        return open_agreeing(target, options)
    if options["ray"]:
        raise ArgumentError(f"--ray is for an index with shards, and {target} is not an index")
    index = Index(**index_options(options))
    with reporting(source := source_for([target], options), bool(options["verbose"])):
        index.add(source)
    say_keys(index, source.report, even_if_all_are_searched=False)
    return index


def index_options(options: dict[str, Any]) -> dict[str, Any]:
    own = {name: value for name, value in given(options).items() if name not in (*READING, "strict", "verbose", "ray")}
    if own.get("stopwords", "").lower() == "none":
        own["stopwords"] = []
    elif "stopwords" in own:
        with Input(own["stopwords"], encoding_named(options.get("encoding"))) as source:
            lines = (line for _, line in Text(source).lines() if not line.lstrip().startswith("#"))
            own["stopwords"] = [word for line in lines for word in re.findall(r"[^\s,;]+", line)]
    return own


def judged_files(queries: str, qrels: str, options: dict[str, Any]) -> tuple[dict[str, str], Qrels]:
    return read_queries(queries, encoding=options["encoding"]), read_qrels(qrels, encoding=options["encoding"])


def open_with_models(
    target: str,
    options: dict[str, Any],
    specs: Iterable[str | None],
    train: tuple[str, str] | None = None,
    subset: bool = False,
) -> tuple[Index, list[Model]]:
    named = [None if spec is None else resolve(spec) for spec in specs]  # A mistake shows before a long build.
    index = open_target(target, options)
    models = [model or index.default_model for model in named]
    if train:
        from eliteness.evaluation import learn_two_poisson

        if not any(model.can_learn for model in models):
            raise ArgumentError("--train is for --model two-poisson, and no other model learns")
        judged = JudgedQueries.load(*judged_files(*train, options), subset)
        models = [learn_two_poisson(index, *judged, own) if own.can_learn else own for own in models]
    return index, models


def weighted_query(index: Index, text: str, weights: Iterable[tuple[str, float]]) -> Query:
    """A weight takes the place of the word's count in the text."""
    if not (weighted := dict(weights)):
        return text
    analyzer = searcher_of(index).reader.analyzer
    words, replaced = analyzer.split(text), set(analyzer.terms(analyzer.split(" ".join(weighted))))
    kept = [word for word, term in zip(words, analyzer.terms(words), strict=True) if term not in replaced]
    return {**Counter(kept), **weighted}


def check_plot(path: str | None) -> None:
    """So that a picture that cannot be made is known of before the work."""
    if path is not None:
        from eliteness.plots.canvas import check_destination

        check_destination(path)


def source_for(paths: list[str], options: dict[str, Any]) -> Source:
    reading = checked_options(**given({name: options[name] for name in READING}))
    return Source([path_text("a source", path) for path in paths], reading, bool(options["strict"]), is_watched())


def open_agreeing(path: str, options: dict[str, Any]) -> Index:
    index, options = Index.open(path, ray=options.get("ray")), index_options(options)
    if not options:
        return index
    held = index.info()
    asked = Index(**{"language": held["language"], **options}).info()
    for name in options:
        if held[name] != asked[name]:
            raise ArgumentError(f"{path} was created with {name}={held[name]}, and cannot change to {asked[name]}")
    return index
