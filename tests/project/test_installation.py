"""The package as users install it: away from the checkout, with no home folder, and with or without a C compiler."""

import json
import os
import platform
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from conftest import ROOT
from docx import Document

pytestmark = pytest.mark.slow

# It prints which kernels it loaded, and then the bits of many kinds of result.
PROGRAM = """
import hashlib, random, sys
from eliteness import Index
from eliteness.kernels.jit.prebuilt import best_target
rng, index = random.Random(0), Index()
words = lambda count: " ".join(f"w{int(rng.paretovariate(0.7))}" for _ in range(count))
for _ in range(2):
    index.add({"title": words(3), "text": words(rng.randrange(60))} for _ in range(1500))
index.delete(map(str, range(0, 3000, 7)))
index.compact()
models = "bm25", "bm25f:title=3", "tfidf-cosine", "dirichlet", "two-poisson:b=0.75", "elite"
results = [index.search(words(size), 30, model=model) for model in models for size in (1, 3, 40)]
results.append(index.search('"w1 w2" -w9 title:w1', syntax=True))
bits = [(hits.ids, hits.scores.tobytes()) for hits in results]
print(best_target(), "numba" in sys.modules, all(results), hashlib.sha256(repr(bits).encode()).hexdigest())
"""


def run(*command, **options):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, **options).stdout


def install(folder, requirement, **environment):
    run(sys.executable, "-m", "venv", folder / "venv")
    run(folder / "venv/bin/pip", "install", "-q", "--no-cache-dir", requirement, env=os.environ | environment)
    shutil.copy(ROOT / "examples/flight.jsonl", folder)
    return folder


def first_hit(folder, home=os.devnull):
    command = folder / "venv/bin/eliteness", "search", "flight.jsonl", "wing flutter", "--json", "-k", "1"
    return json.loads(run(*command, cwd=folder, env={"HOME": str(home)}))["id"]


def results_in(folder, *emulator, **environment):
    return run(*emulator, folder / "venv/bin/python", "-c", PROGRAM, env={"HOME": os.devnull} | environment).split()


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """A wheel that was built from a source archive. ELITENESS_WHEEL may name one that is built already."""
    folder = tmp_path_factory.mktemp("installed")
    if not (wheel := os.environ.get("ELITENESS_WHEEL")):
        run(sys.executable, "-m", "build", "--outdir", folder, ROOT)
        (wheel,) = folder.glob("*.whl")
    return install(folder, Path(wheel).absolute(), PIP_ONLY_BINARY=":all:")


@pytest.fixture(scope="module")
def expected():
    """What kernels that are compiled for this very processor give."""
    return run(sys.executable, "-c", PROGRAM).split()[-1]


def test_the_wheel_has_the_page_and_names_a_missing_extra(installed):
    assert list(installed.glob("venv/lib/*/site-packages/eliteness/web/page/index.html"))
    result = subprocess.run([installed / "venv/bin/eliteness", "serve", "."], capture_output=True, text=True)
    assert "the extra 'serve': pip install fastapi" in result.stderr


def test_a_word_file_names_its_missing_extra(installed, tmp_path):
    Document().save(path := tmp_path / "a.docx")
    command = installed / "venv/bin/eliteness", "search", path, "tea"
    assert (
        "the extra 'word': pip install office-oxide" in subprocess.run(command, capture_output=True, text=True).stderr
    )


def test_the_wheel_needs_no_compiler_and_writes_nothing(installed):
    before = set(installed.rglob("*"))
    assert not {path.name for path in installed.glob("venv/lib/*/site-packages/*")} & {"numba", "llvmlite"}
    assert first_hit(installed) == "flutter"
    assert set(installed.rglob("*")) == before


def test_every_build_gives_the_same_bits(installed, expected):
    targets = [path.stem for path in installed.glob("venv/lib/*/site-packages/eliteness/kernels/jit/native/*")]
    assert targets
    for target in targets:
        assert results_in(installed, ELITENESS_CPU=target)[1:] == ["False", "True", expected]


@pytest.mark.skipif((sys.platform, platform.machine()) != ("linux", "x86_64"), reason="needs Linux on x86-64")
@pytest.mark.parametrize(
    ("processor", "target"),
    [("Nehalem", "x86-64"), ("IvyBridge", "x86-64"), ("Haswell", "x86-64-v3"), ("Haswell,-bmi2", "x86-64")],
)
def test_an_older_processor_gets_a_build_that_it_can_run(installed, expected, processor, target):
    emulator = shutil.which("qemu-x86_64") or (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(
        "needs qemu-user"
    )
    # QEMU 7.2 gives wrong answers in NumPy's AVX2 argsort, so NumPy is kept from using it.
    found = results_in(installed, emulator, "-cpu", processor, NPY_DISABLE_CPU_FEATURES="X86_V3")
    assert found == [target, "False", "True", expected]


@pytest.mark.skipif(not (ROOT / ".git").exists(), reason="needs a git checkout")
def test_without_a_c_compiler_kernels_are_compiled_on_demand_and_cached_at_home(tmp_path):
    install(tmp_path, f"git+{ROOT.as_uri()}", CC=os.devnull)
    # Permissions do not stop root, but a file where the cache folder would go stops anyone.
    (cache,) = tmp_path.glob("venv/lib/*/site-packages/eliteness/kernels/__pycache__")
    shutil.rmtree(cache)
    cache.touch()
    assert first_hit(tmp_path, tmp_path / "home") == "flutter"
    assert list((tmp_path / "home").rglob("*search_segments*"))
