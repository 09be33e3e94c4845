"""Most of a short process's time is its imports, so a search must import only what it needs."""

import subprocess
import sys
from importlib import metadata

import pytest
import Stemmer

from eliteness import Index
from eliteness.kernels.jit import prebuilt

SLOW = {"scipy", "numba", "numpy.ma", "filelock", "tqdm", "subprocess", "eliteness.sources.source", "eliteness.words"}
# Kernels that are compiled on demand are loaded with these.
SLOW |= {"llvmlite", "importlib.metadata", "zipfile"} if prebuilt.best_target() else set()
PROGRAM = "from eliteness import Index; index = Index(); index.add(['Green tea', 'Coffee']); index.search('tea').ids"


@pytest.mark.parametrize("arguments", [["-c", PROGRAM], ["-m", "eliteness", "search", "index", "tea"]])
def test_a_search_imports_nothing_slow(tmp_path, arguments):
    Index.create(tmp_path / "index").add(["Green tea", "Coffee"])
    for _ in range(2):  # The first run may have to compile.
        command = [sys.executable, "-X", "importtime", *arguments]
        result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "eliteness.search.searcher" in imported
    assert imported & SLOW <= (set() if prebuilt.best_target() else {"subprocess"})


def test_the_stemmer_knows_its_own_release():
    """An index's signature has it, and reading a package's metadata takes longer than a search."""
    assert Stemmer.version().split(".")[:2] == metadata.version("PyStemmer").split(".")[:2]
