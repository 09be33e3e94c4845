"""Following sources from a command, with messages about what changes."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

from eliteness._util.text import counted
from eliteness.cli.targets import TargetOptions
from eliteness.cli.terminal import is_interactive, print_message
from eliteness.errors import ArgumentError, SourceWarning
from eliteness.index import Index, searcher_of
from eliteness.sources.report import Report
from eliteness.sources.sync.update import Synced
from eliteness.watching import Watcher


def watcher_of(index: Index, options: TargetOptions, threads: int | None = None) -> Watcher:
    """Return a watcher that reports on standard error."""
    # A log may itself be in a watched folder, where each message would cause the next.
    tells_changes = is_interactive() or "verbose" in options
    reported: set[str] | None = None

    def report_sync(synced: Synced, report: Report) -> None:
        nonlocal reported
        if reported is None:  # The command has already reported on the sources as they were at its start.
            reported = set(report.losses())
        for loss in report.losses():
            if loss not in reported:
                reported.add(loss)
                print_message(f"Skipped {loss}")
        if tells_changes and (synced.added or synced.removed):
            added = counted(synced.added, "document")
            print_message(f"Indexed {added} and removed {synced.removed:,}; the index holds {len(index):,}.")

    warnings.filterwarnings("ignore", category=SourceWarning)
    return Watcher(index, report_sync, lambda problem: print_message(f"eliteness: {problem}."), threads)


def watch_sources(path: str, index: Index, options: TargetOptions, threads: int | None) -> None:
    """Follow the sources of an index until the process is interrupted."""
    if not (sources := searcher_of(index).snapshot.registry.sources.all()):
        raise ArgumentError(f"{path} has no file or folder to watch: name one after it")
    print_message(f"Watching {counted(len(sources), 'source')}. Ctrl-C stops it.")
    watcher_of(index, options, threads).run()


@contextmanager
def following(options: TargetOptions, target: str) -> Iterator[Index]:
    """Open a target. If it is a folder or a file, its index in memory follows it for the length of the block."""
    index = options.open(target, will_sync=True)
    has_sources = not options.is_index(target) and searcher_of(index).snapshot.registry.sources.all()
    with watcher_of(index, options).in_background() if has_sources else nullcontext():
        yield index
