"""Reports on sources: what was skipped or is missing, and which keys are searched."""

import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

from eliteness.cli.terminal import print_message
from eliteness.errors import SourceWarning
from eliteness.index import Index, searcher_of
from eliteness.sources.discovery import secrets
from eliteness.sources.discovery.listing import missing_reason
from eliteness.sources.report import MAX_LOSSES_NAMED, Report
from eliteness.sources.source import Source

_PATHS_SHOWN, _KEYS_SHOWN = 5, 20


@contextmanager
def reporting(source: Source, is_verbose: bool) -> Iterator[None]:
    """Report what the block has skipped, in place of its warnings. Files whose documents may be missed come last."""
    with warnings.catch_warnings(action="ignore", category=SourceWarning):
        yield
    report, by_reason = source.report, dict[str, list[str]]()
    for old, new in report.moved.items():
        print_message(f"Followed {old} to {new}.")
    for path, reason in report.skipped.items():
        if path not in report.unreadable and path not in report.unsearched:
            by_reason.setdefault(reason, []).append(path)
    for reason, paths in by_reason.items():
        limit = MAX_LOSSES_NAMED if reason == secrets.REASON else _PATHS_SHOWN
        for group in [[path] for path in paths] if is_verbose else [paths]:
            print_message(f"Skipped {_abridged(group, limit)}: {reason}")
    for encoding in dict.fromkeys(report.encodings.values()):
        paths = [path for path, guessed in report.encodings.items() if guessed == encoding]
        names = _abridged(paths, len(paths) if is_verbose else _PATHS_SHOWN)
        print_message(f"Guessed the encoding {encoding} for {names}. If that is wrong, name it with --encoding.")
    for loss in report.losses(None if is_verbose else MAX_LOSSES_NAMED):
        print_message(f"Skipped {loss}")


def report_missing(index: Index, report: Report) -> None:
    """Name the missing sources that a run for other sources has not come across."""
    for path, entry in searcher_of(index).snapshot.registry.sources.all().items():
        if not os.path.lexists(path) and entry.typed_path not in report.skipped:
            print_message(f"Skipped {entry.typed_path}: {missing_reason(entry.typed_path)}")


def report_keys(index: Index, report: Report, even_if_all_are_searched: bool) -> None:
    reader, keys = searcher_of(index).reader, list(map(str, report.keys))
    searched = [key for key in keys if key in report.searched_keys]
    others = [key for key in keys if key not in report.searched_keys and not reader.fields.is_id(key)]
    if not others and not (searched and even_if_all_are_searched):
        return
    # Beside prose, a bare list of keys would seem to be all that is searched.
    has_other_files = len(reader.snapshot.registry.files.all()) > len(report.record_files)
    message = "In tables and records, searching" if has_other_files else "Searching"
    message += f" {_abridged(searched, _KEYS_SHOWN)}."
    if others:
        treatment = "Only storing" if reader.is_stored else "Leaving out"
        message += f" {treatment} {_abridged(others, _KEYS_SHOWN)}; a new index searches those that --text names."
    print_message(message)


def _abridged(names: list[str], limit: int) -> str:
    return ", ".join(names[:limit]) + f" and {len(names) - limit:,} more" * (len(names) > limit)
