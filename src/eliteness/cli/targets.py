"""Turning a command's paths and options into an index, sources and models."""

from __future__ import annotations

import re
from collections.abc import Iterable
from functools import partial
from typing import TYPE_CHECKING, Any

import click

import eliteness
from eliteness._util.arguments import STANDARD_INPUT, path_text
from eliteness.cli.terminal import announce_compilation, is_interactive
from eliteness.errors import ArgumentError
from eliteness.index import Index
from eliteness.models import Model, resolve
from eliteness.storage.store import FolderStore

if TYPE_CHECKING:  # A search of an index need not wait for the readers to be imported.
    from eliteness.judgments.qrels import Qrels
    from eliteness.sources.source import Source

_READ_OPTIONS = ("format", "encoding", "split", "include", "exclude", "hidden")


class TargetOptions(dict[str, Any]):
    """The options of analysis and of sources that the user has set, and the ways to open a target with them."""

    def open(self, target: str, will_sync: bool = False) -> Index:
        """Open the index at the path or, if there is none, index the documents there in memory.

        With `will_sync`, the files are also hashed, so that a later sync reads only those that have changed.
        """
        announce_compilation()
        if self.is_index(target):
            return self.open_index(target)
        if self.get("ray"):
            raise ArgumentError(f"--ray is for an index with shards, and {target} is not an index")
        from eliteness.cli.reports import report_keys, reporting

        index = Index(**self.index_arguments())
        with reporting(source := self.source([target]), "verbose" in self):
            (index.sync if will_sync else index.add)(source)
        report_keys(index, source.report, even_if_all_are_searched=False)
        return index

    def open_index(self, path: str) -> Index:
        """Open an index, and refuse options that differ from those that it was created with."""
        index = Index.open(path, ray=self.get("ray"))
        if arguments := self.index_arguments():
            existing = index.info()
            requested = Index(**{"language": existing["language"], **arguments}).info()
            for name in arguments:
                if (old := existing[name]) != (new := requested[name]):
                    raise ArgumentError(f"{path} was created with {name}={old}, and cannot change to {new}")
        return index

    def open_with_models(
        self, target: str, specs: Iterable[str | None], train: tuple[str, str] | None = None, subset: bool = False
    ) -> tuple[Index, list[Model]]:
        """Open a target and resolve the models' specs, of which None stands for the index's default."""
        named = [None if spec is None else resolve(spec) for spec in specs]  # A mistake shows before a long build.
        index = self.open(target)
        models = [model or index.default_model for model in named]
        if train:
            if not any(model.can_learn for model in models):
                raise ArgumentError("--train is for --model two-poisson, and no other model learns")
            from eliteness.judgments.judged_queries import JudgedQueries

            judged = JudgedQueries.load(*self.read_judged(*train), subset)
            learn = partial(eliteness.learn_two_poisson, index, *judged)
            models = [learn(model) if model.can_learn else model for model in models]
        return index, models

    def index_arguments(self) -> dict[str, Any]:
        """Return the options that are arguments of `Index()`."""
        others = *_READ_OPTIONS, "strict", "verbose", "ray"
        arguments = {name: value for name, value in self.items() if name not in others}
        if self.get("stopwords", "").lower() == "none":
            arguments["stopwords"] = []
        elif "stopwords" in self:
            from eliteness.sources.io.decoding import Text, encoding_named
            from eliteness.sources.io.inputs import Input

            with Input(self["stopwords"], encoding_named(self.get("encoding"))) as file:
                lines = (line for _, line in Text(file).lines() if not line.lstrip().startswith("#"))
                arguments["stopwords"] = [word for line in lines for word in re.findall(r"[^\s,;]+", line)]
        return arguments

    def source(self, paths: list[str]) -> Source:
        from eliteness.sources.source import Source, checked_options

        reading = checked_options(**{name: self[name] for name in _READ_OPTIONS if name in self})
        return Source([path_text("a source", path) for path in paths], reading, "strict" in self, is_interactive())

    def with_synonyms(self, arguments: dict[str, Any]) -> dict[str, Any]:
        """Return the arguments of a search, with the synonyms in place of their file."""
        if (path := arguments["synonyms"]) is None:
            return arguments
        return arguments | {"synonyms": eliteness.read_synonyms(path, encoding=self.get("encoding"))}

    def read_judged(self, queries: str, qrels: str) -> tuple[dict[str, str], Qrels]:
        encoding = self.get("encoding")
        return eliteness.read_queries(queries, encoding=encoding), eliteness.read_qrels(qrels, encoding=encoding)

    @staticmethod
    def is_index(target: str) -> bool:
        return target != STANDARD_INPUT and FolderStore(target).holds_index()

    @staticmethod
    def require_index(target: str, option: str) -> None:
        if not FolderStore(target).holds_index():
            raise click.UsageError(
                f"{option} needs an index, and {target} is not one: make one with 'eliteness index'."
            )
