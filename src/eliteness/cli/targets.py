"""Turning a command's paths and options into an index, models and a query."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path
from typing import Any, cast

from eliteness.cli.options import READING, given
from eliteness.cli.terminal import announce_compilation, is_watched, say
from eliteness.errors import ArgumentError, ElitenessError
from eliteness.index import Index, Options, begin, searcher_of
from eliteness.models import Model, TwoPoisson, resolve
from eliteness.search.queries import Query
from eliteness.sources import Source, read, read_qrels, read_queries
from eliteness.sources.decoding import Text, encoding_named
from eliteness.sources.inputs import STANDARD_INPUT, Input
from eliteness.sources.judged import JudgedQueries
from eliteness.sources.qrels import Qrels
from eliteness.sources.sync import Synced
from eliteness.storage.store import FolderStore
from eliteness.text import counted

_SKIPPED_SHOWN, _REASONS_SHOWN = 5, 12


def open_target(target: str, options: dict[str, Any]) -> Index:
    """An index on disk, or one in memory of the documents at the path."""
    announce_compilation()
    if target != STANDARD_INPUT and FolderStore(target).holds_index():
        return open_agreeing(target, options)
    if options["ray"]:
        raise ArgumentError(f"--ray is for an index with shards, and {target} is not an index")
    index = Index(**index_options(options))
    with _reading([target], options) as source:
        index.add(source)
    return index


def index_options(options: dict[str, Any]) -> dict[str, Any]:
    own = {name: value for name, value in given(options).items() if name not in (*READING, "ray")}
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

        if not any(isinstance(model, TwoPoisson) for model in models):
            raise ArgumentError("--train is for --model two-poisson, and no other model learns")
        judged = JudgedQueries.load(*judged_files(*train, options), subset)
        models = [learn_two_poisson(index, *judged, own) if isinstance(own, TwoPoisson) else own for own in models]
    return index, models


def weighted_query(index: Index, text: str, weights: Iterable[tuple[str, float]]) -> Query:
    """A weight takes the place of the word's count in the text."""
    if not (weighted := dict(weights)):
        return text
    analyzer = searcher_of(index).catalog.analyzer
    words, replaced = analyzer.split(text), set(analyzer.terms(analyzer.split(" ".join(weighted))))
    kept = [word for word, term in zip(words, analyzer.terms(words), strict=True) if term not in replaced]
    return {**Counter(kept), **weighted}


def check_plot(path: str | None) -> None:
    """So that a picture that cannot be made is known of before the work."""
    if path is not None:
        from eliteness.plots.canvas import check_destination

        check_destination(path)


def sync_sources(
    path: str, sources: list[str], options: dict[str, Any], shards: int | None, **how: Any
) -> tuple[Index, Synced]:
    """Bring the index at the path up to date, creating it if there is none."""
    options = options | {"ray": options["ray"] or ("local" if shards else None)}
    with _reading(sources, options) as source:
        if not FolderStore(path).holds_index():
            return _create_from(path, source, shards, options, how)
        if shards and shards != (held := Index.open(path).info()["shards"]):
            raise ArgumentError(f"{path} was created with {held or 'no'} shards, and cannot change to {shards}")
        index = open_agreeing(path, options)
        return index, index.sync(source, **how)


def _create_from(
    path: str, source: Source, shards: int | None, options: dict[str, Any], how: dict[str, Any]
) -> tuple[Index, Synced]:
    store, is_new_folder, own = FolderStore(path), not Path(path).exists(), cast(Options, index_options(options))
    # A sharded build is not to be mistaken for an empty index while it runs, or after it has failed.
    index = begin(path, shards, options["ray"], own) if shards else Index.create(path, ray=options["ray"], **own)
    try:
        return index, index.sync(source, **how)
    except BaseException:
        # An empty index would keep the options, which may be what the user now has to change.
        with suppress(OSError, ElitenessError):
            store.abandon()
            if is_new_folder:
                Path(path).rmdir()
        raise


@contextmanager
def _reading(sources: list[str], options: dict[str, Any]) -> Iterator[Source]:
    """Afterwards, says what was skipped."""
    yield (source := read(*sources, progress=is_watched(), **given({name: options[name] for name in READING})))
    by_reason: dict[str, list[str]] = {}
    for path, reason in source.skipped.items():
        by_reason.setdefault(reason, []).append(path)
    for reason, paths in islice(by_reason.items(), _REASONS_SHOWN):
        more = f" and {len(paths) - _SKIPPED_SHOWN:,} more" * (len(paths) > _SKIPPED_SHOWN)
        say(f"Skipped {', '.join(paths[:_SKIPPED_SHOWN])}{more}: {reason}")
    if others := sum(map(len, islice(by_reason.values(), _REASONS_SHOWN, None))):
        say(f"Skipped {counted(others, 'other file')}.")


def open_agreeing(path: str, options: dict[str, Any]) -> Index:
    index, options = Index.open(path, ray=options.get("ray")), index_options(options)
    held = index.info()
    asked = Index(**{"language": held["language"], **options}).info()
    for name in options:
        if held[name] != asked[name]:
            raise ArgumentError(f"{path} was created with {name}={held[name]}, and cannot change to {asked[name]}")
    return index
