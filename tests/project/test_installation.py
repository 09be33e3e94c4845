"""The package as users install it: away from the checkout, in a folder that cannot be written."""

import json
import os
import shutil
import subprocess
import sys

import pytest
from conftest import ROOT

pytestmark = pytest.mark.slow


def run(*command, **options):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, **options).stdout


@pytest.fixture(scope="module")
def environment(tmp_path_factory):
    folder = tmp_path_factory.mktemp("installed")
    run(sys.executable, "-m", "build", "--outdir", folder, ROOT)
    run(sys.executable, "-m", "venv", folder / "venv")
    run(folder / "venv/bin/pip", "install", "-q", "--only-binary", ":all:", next(folder.glob("*.whl")))
    shutil.copy(ROOT / "examples/flight.jsonl", folder)
    return folder


def lock_package(environment):
    """Permissions do not stop root, but a file where the cache folder would go stops anyone."""
    (kernels,) = environment.glob("venv/lib/*/site-packages/eliteness/kernels")
    for package in list(kernels.rglob("__init__.py")):
        shutil.rmtree(package.parent / "__pycache__", ignore_errors=True)
        (package.parent / "__pycache__").touch()


def first_hit(environment, home):
    command = environment / "venv/bin/eliteness", "search", "flight.jsonl", "wing flutter", "--json", "-k", "1"
    return json.loads(run(*command, cwd=environment, env={"HOME": str(home)}))["id"]


def test_the_wheel_has_the_page_and_names_a_missing_extra(environment):
    assert list(environment.glob("venv/lib/*/site-packages/eliteness/web/page/index.html"))
    result = subprocess.run([environment / "venv/bin/eliteness", "serve", "."], capture_output=True, text=True)
    assert "the extra 'serve': pip install fastapi" in result.stderr


def test_the_wheel_caches_in_the_home_folder(environment, tmp_path):
    lock_package(environment)
    assert first_hit(environment, tmp_path) == first_hit(environment, tmp_path) == "flutter"
    assert list(tmp_path.rglob("*search_segments*"))


@pytest.mark.skipif(not (ROOT / ".git").exists(), reason="needs a git checkout")
def test_a_git_install_needs_no_writable_folder_at_all(environment):
    run(environment / "venv/bin/pip", "install", "-q", "--force-reinstall", "--no-deps", f"git+{ROOT.as_uri()}")
    lock_package(environment)
    assert first_hit(environment, os.devnull) == "flutter"
