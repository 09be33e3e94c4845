"""The dependencies: that each platform has wheels of them all, and that their lower bounds are the ones tested."""

import subprocess
import sys
import tomllib

import pytest
from conftest import ROOT
from packaging.requirements import Requirement
from packaging.version import Version

SETTINGS = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))
BASE, JIT = SETTINGS["project"]["dependencies"], SETTINGS["project"]["optional-dependencies"]["jit"]
NEEDS = {"base": BASE, "jit": [*BASE, *JIT], "build": SETTINGS["build-system"]["requires"]}
PLATFORMS = [
    "x86_64-manylinux_2_28",
    "aarch64-manylinux_2_28",
    "x86_64-apple-darwin",
    "aarch64-apple-darwin",
    "x86_64-pc-windows-msvc",
]


def resolve(requirements, platform, python, *options):
    command = [sys.executable, "-m", "uv", "pip", "compile", "-", "--quiet", "--no-header", "--no-annotate"]
    command += ["--prerelease", "disallow", "--python-platform", platform, "--python-version", python, *options]
    return subprocess.run(command, input="\n".join(requirements), stdout=subprocess.PIPE, text=True, check=True).stdout


@pytest.mark.slow
@pytest.mark.parametrize("python", ["3.11", "3.12", "3.13"])
@pytest.mark.parametrize("platform", PLATFORMS)
@pytest.mark.parametrize("need", NEEDS)
def test_dependencies_resolve_from_wheels_alone(need, platform, python):
    assert "numpy==" in resolve(NEEDS[need], platform, python, "--only-binary", ":all:")


def test_the_lowest_requirements_are_the_lower_bounds():
    lines = (ROOT / "requirements-lowest.txt").read_text(encoding="utf-8").split()
    pins = {name: Version(version) for name, version in (line.split("==") for line in lines)}
    bounds = {
        requirement.name: Version(specifier.version)
        for requirement in map(Requirement, NEEDS["jit"])
        for specifier in requirement.specifier
        if specifier.operator == ">="
    }
    assert pins == bounds
    assert pins.keys() == {Requirement(line).name for line in NEEDS["jit"]}


def test_a_wheel_is_built_with_a_numba_that_the_tests_allow():
    assert [line for line in NEEDS["build"] if "numba" in line] == [line for line in JIT if "numba" in line]
