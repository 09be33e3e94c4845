"""The cache of kernels that are compiled on demand."""

import os
import subprocess
import sys

import pytest

from eliteness.kernels.jit import prebuilt

pytestmark = [pytest.mark.slow, pytest.mark.skipif(bool(prebuilt.best_target()), reason="a wheel compiles nothing")]

PROGRAM = """
import sys
from eliteness.strings import Strings
print(Strings.pack(["a", "bc"]).offsets.tolist(), "numba" in sys.modules)
"""


def compiles(folder, **environment):
    environment = os.environ | {"NUMBA_CACHE_DIR": str(folder)} | environment
    output = subprocess.run([sys.executable, "-c", PROGRAM], env=environment, capture_output=True, text=True)
    offsets, _, imported_numba = output.stdout.strip().rpartition(" ")
    assert offsets == "[0, 2, 5]", output.stderr
    return imported_numba == "True"


def test_a_warm_cache_is_only_read_and_needs_no_compiler(tmp_path):
    assert compiles(tmp_path)
    written = {path: path.stat().st_mtime_ns for path in [tmp_path, *tmp_path.iterdir()]}
    tmp_path.chmod(0o555)
    assert not compiles(tmp_path)
    assert {path: path.stat().st_mtime_ns for path in [tmp_path, *tmp_path.iterdir()]} == written


@pytest.mark.parametrize(
    "damage", [lambda code: b"", lambda code: code[:-9], lambda code: code[:500] + b"x" + code[501:]]
)
def test_a_damaged_file_is_compiled_again(tmp_path, damage):
    assert compiles(tmp_path)
    for path in tmp_path.iterdir():
        path.write_bytes(damage(path.read_bytes()))
    assert [compiles(tmp_path), compiles(tmp_path)] == [True, False]


def test_different_processors_share_a_folder(tmp_path):
    other = {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": ""}
    runs = [compiles(tmp_path, **environment) for environment in ({}, other, {}, other)]
    assert runs == [True, True, False, False]


def test_no_folder_need_be_writable():
    assert compiles(os.devnull)
