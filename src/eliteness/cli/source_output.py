"""What the commands say of their sources: what was passed over or is missing, and which keys are searched."""

import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

from eliteness.cli.terminal import say
from eliteness.errors import SourceWarning
from eliteness.index import Index, searcher_of
from eliteness.sources.discovery import secrets
from eliteness.sources.discovery.listing import missing_reason
from eliteness.sources.report import MOST_LOSSES_NAMED, Report
from eliteness.sources.source import Source

_PATHS_SHOWN, _KEYS_SHOWN = 5, 20


@contextmanager
def reporting(source: Source, is_verbose: bool) -> Iterator[None]:
    """Say what the block has passed over, in place of its warnings. What may be missed comes last."""
    with warnings.catch_warnings(action="ignore", category=SourceWarning):
        yield
    report, by_reason = source.report, dict[str, list[str]]()
    for old, new in report.moved.items():
        say(f"Followed {old} to {new}.")
    for path, reason in report.skipped.items():
        if path not in report.unreadable and path not in report.unsearched:
            by_reason.setdefault(reason, []).append(path)
    for reason, paths in by_reason.items():
        most = MOST_LOSSES_NAMED if reason == secrets.REASON else _PATHS_SHOWN
        for some in [[path] for path in paths] if is_verbose else [paths]:
            say(f"Skipped {_some(some, most)}: {reason}")
    for loss in report.losses(None if is_verbose else MOST_LOSSES_NAMED):
        say(f"Skipped {loss}")


def say_missing(index: Index, report: Report) -> None:
    """Name the missing sources that a run for other sources has not come across."""
    for path, entry in searcher_of(index).snapshot.registry.sources.all().items():
        if not os.path.lexists(path) and entry.typed_path not in report.skipped:
            say(f"Skipped {entry.typed_path}: {missing_reason(entry.typed_path)}")


def say_keys(index: Index, report: Report, even_if_all_are_searched: bool) -> None:
    reader, keys = searcher_of(index).reader, list(map(str, report.keys))
    searched = list(filter(reader.fields.is_text, keys))
    others = [key for key in keys if not reader.fields.is_text(key) and not reader.fields.is_id(key)]
    if others:
        fate = "Only storing" if reader.is_stored else "Leaving out"
        advice = "a new index searches those that --text names"
        say(f"Searching {_some(searched, _KEYS_SHOWN)}. {fate} {_some(others, _KEYS_SHOWN)}; {advice}.")
    elif searched and even_if_all_are_searched:
        say(f"Searching {_some(searched, _KEYS_SHOWN)}.")


def _some(names: list[str], most: int) -> str:
    return ", ".join(names[:most]) + f" and {len(names) - most:,} more" * (len(names) > most)
