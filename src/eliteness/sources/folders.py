"""The files of a folder, less those that its owner would not want searched."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

from eliteness.errors import InputError
from eliteness.storage.manifest import is_manifest

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

IGNORED = "in .gitignore"
_Rules: TypeAlias = tuple[tuple[str, "GitIgnoreSpec"], ...]
"""Each with the absolute path of its folder, outermost first."""
_BEIR_CORPUS, _BEIR_QUERIES = re.compile(r"corpus\.jsonl(\.gz)?"), re.compile(r"queries\.jsonl(\.gz)?")
_OF_A_COLLECTION = re.compile(r".*\.(qry|que|rel|qrels)|[^.]*qrels?|qrels?\.(?!py|md).*", re.IGNORECASE)


def walk(folder: Path) -> Iterator[tuple[Path, str | None]]:
    """In order of name, each file or unopened folder with the reason to skip it, if there is one."""
    root, absolute = str(folder), folder.resolve()
    names = os.listdir(folder)  # noqa: PTH208
    if _is_index(folder, names):
        raise InputError(f"{folder} is an index, not a source")
    is_beir = all(any(map(pattern.fullmatch, names)) for pattern in (_BEIR_CORPUS, _BEIR_QUERIES))
    pending: list[tuple[Path, _Rules]] = _entries(folder, absolute, _rules_above(absolute))
    while pending:
        path, rules = pending.pop()
        is_folder, whole = path.is_dir(), absolute / os.path.relpath(path, root)
        if path.name.startswith("."):
            yield path, "hidden"
        elif path.is_symlink():
            # What lies inside the folder is read under its own name, and what lies outside was not asked for.
            yield path, "a link"
        elif _is_ignored(whole, is_folder, rules):
            yield path, IGNORED
        elif (is_beir and not _BEIR_CORPUS.fullmatch(path.name)) or _OF_A_COLLECTION.fullmatch(path.name):
            yield path, "not the collection's documents"
        elif not is_folder:
            yield path, None if path.is_file() else "not a file"
        elif _is_index(path, os.listdir(path)):  # noqa: PTH208
            yield path, "an index"
        else:
            pending += _entries(path, whole, rules)


def _entries(folder: Path, absolute: Path, rules: _Rules) -> list[tuple[Path, _Rules]]:
    rules += _rules_in(absolute / ".gitignore", absolute)
    return [(folder / name, rules) for name in sorted(os.listdir(folder), reverse=True)]  # noqa: PTH208


def _is_index(folder: Path, names: list[str]) -> bool:
    return any(is_manifest(folder / name) for name in names if name.startswith("manifest-"))


def _rules_in(file: Path, folder: Path) -> _Rules:
    if file.is_symlink() or not file.is_file():
        return ()
    from pathspec import GitIgnoreSpec

    lines = file.read_text("utf-8-sig", "surrogateescape").splitlines()
    try:
        return ((folder.as_posix().rstrip("/") + "/", GitIgnoreSpec.from_lines(lines)),)
    except (ValueError, re.error) as error:
        raise InputError(f"{file}: {error}") from None


def _rules_above(folder: Path) -> _Rules:
    """Those of the repository that it is in. If they ignore the folder itself, naming it overrules them."""
    top = next((parent for parent in (folder, *folder.parents) if (parent / ".git").exists()), None)
    if top is None:
        return ()
    rules = _rules_in(top / ".git/info/exclude", top)
    for parent in reversed(folder.parents):
        rules += _rules_in(parent / ".gitignore", parent) if parent.is_relative_to(top) else ()
    return () if top != folder and _is_ignored(folder, True, rules) else rules


def _is_ignored(path: Path, is_folder: bool, rules: _Rules) -> bool:
    name = path.as_posix() + "/" * is_folder
    verdicts = (spec.check_file(name.removeprefix(folder)).include for folder, spec in reversed(rules))
    return next((verdict for verdict in verdicts if verdict is not None), False)
