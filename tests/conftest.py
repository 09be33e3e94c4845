import os
import signal
from pathlib import Path

import pytest

from eliteness import Index, read
from eliteness.indexing import batcher, builder, merge_policy

ROOT = Path(__file__).parent.parent
# Haystack would otherwise report its use to its makers. It reads this when it is imported.
os.environ["HAYSTACK_TELEMETRY_ENABLED"] = "False"
# A shell's background jobs ignore Ctrl-C, and the commands that tests interrupt would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_ignore_collect(collection_path, config):
    """Frameworks are slow to import, and the quick tests do not install them."""
    return (collection_path.name in ("cluster", "integrations") and config.option.markexpr == "not slow") or None


@pytest.fixture(scope="session")
def shared():
    folder = Path(os.environ.get("ELITENESS_SHARED", ROOT.parent / "shared"))
    if not (folder / "data" / "collections").is_dir():
        reason = f"the judged collections are not in {folder}: set ELITENESS_SHARED"
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(reason)
    return folder


@pytest.fixture(scope="session")
def cranfield(shared):
    """An index of the original documents, and the files of their queries and judgments."""
    folder, index = shared / "data/original/cranfield", Index()
    index.add(read(folder / "cran.all.1400"))
    return index, folder / "cran.qry", folder / "cranqrel"


@pytest.fixture
def shrink(monkeypatch):
    """Make windows, batches and segments small, so that a small corpus crosses their edges, and keep deletions."""

    def apply(window=64, segment=200, batch_bytes=1000):
        monkeypatch.setattr(builder, "WINDOW", window)
        monkeypatch.setattr(builder, "SEGMENT_DOCUMENTS", segment)
        monkeypatch.setattr(merge_policy, "MAX_DELETED_SHARE", 0.6)
        monkeypatch.setattr(batcher, "BATCH_BYTES", batch_bytes)

    return apply
