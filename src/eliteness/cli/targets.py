"""Turning a command's paths and options into an index, models and a query."""

from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from eliteness.analysis.scan import split
from eliteness.cli.options import given
from eliteness.cli.terminal import announce_compilation, is_watched, say
from eliteness.errors import ArgumentError, ElitenessError
from eliteness.index import Index, folder_store, searcher_of
from eliteness.models import Model, TwoPoisson, resolve
from eliteness.search.queries import Query
from eliteness.sources import Source, read
from eliteness.sources.judged import JudgedQueries
from eliteness.sources.sync import Synced
from eliteness.text import counted

_SKIPPED_SHOWN = 3


def open_target(target: str, options: dict[str, Any]) -> Index:
    """An index on disk, or one in memory of the documents at the path."""
    announce_compilation()
    options = given(options)
    if folder_store(target).holds_index():
        return _open_agreeing(target, options)
    index = Index(**options)
    index.add(_read([target]))
    return index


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
        judged = JudgedQueries.load(*train, subset)
        models = [learn_two_poisson(index, *judged, own) if isinstance(own, TwoPoisson) else own for own in models]
    return index, models


def weighted_query(index: Index, text: str, weights: Iterable[tuple[str, float]]) -> Query:
    """A weight takes the place of the word's count in the text."""
    if not (weighted := dict(weights)):
        return text
    analyzer, words = searcher_of(index).catalog.analyzer, split(text)
    replaced = set(analyzer.terms(split(" ".join(weighted))))
    kept = [word for word, term in zip(words, analyzer.terms(words), strict=True) if term not in replaced]
    return {**Counter(kept), **weighted}


def check_plot(path: str | None) -> None:
    """So that a picture that cannot be made is known of before the work."""
    if path is not None:
        from eliteness.plots.canvas import check_destination

        check_destination(path)


def sync_sources(path: str, sources: list[str], options: dict[str, Any], **how: Any) -> tuple[Index, Synced]:
    """Bring the index at the path up to date, creating it if there is none."""
    documents = _read(sources)
    store, is_new_folder = folder_store(path), not Path(path).exists()
    if store.holds_index():
        index = _open_agreeing(path, options)
        return index, index.sync(documents, **how)
    index = Index.create(path, **options)
    try:
        return index, index.sync(documents, **how)
    except BaseException:
        # An empty index would keep the options, which may be what the user now has to change.
        with suppress(OSError, ElitenessError):
            store.remove_if_unused()
            if is_new_folder:
                Path(path).rmdir()
        raise


def _read(sources: list[str]) -> Source:
    source = read(*sources, progress=is_watched())
    if skipped := source.skipped:
        names = ", ".join(skipped[:_SKIPPED_SHOWN]) + ", ..." * (len(skipped) > _SKIPPED_SHOWN)
        say(f"Skipped {counted(len(skipped), 'file')} (links, or kinds that are not read): {names}")
    return source


def _open_agreeing(path: str, options: dict[str, Any]) -> Index:
    index = Index.open(path)
    held, asked = index.info(), Index(**options).info()
    for name in options:
        if held[name] != asked[name]:
            raise ArgumentError(f"{path} was created with {name}={held[name]}, and cannot change to {asked[name]}")
    return index
