"""The dependencies: that each platform has wheels of them all, and that their lower bounds are the ones tested."""

import subprocess
import sys
import tomllib
from concurrent.futures import ThreadPoolExecutor
from itertools import product

import pytest
from conftest import ROOT
from packaging.requirements import Requirement
from packaging.version import Version

SETTINGS = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))
BASE, JIT = SETTINGS["project"]["dependencies"], SETTINGS["project"]["optional-dependencies"]["jit"]
BUILD = SETTINGS["build-system"]["requires"]
PLATFORMS = [
    "x86_64-manylinux_2_28",
    "aarch64-manylinux_2_28",
    "x86_64-apple-darwin",
    "aarch64-apple-darwin",
    "x86_64-pc-windows-msvc",
]


def resolve_from_wheels(platform, python):
    command = [sys.executable, "-m", "uv", "pip", "compile", "-", "--quiet", "--only-binary", ":all:"]
    command += ["--prerelease", "disallow", "--python-platform", platform, "--python-version", python]
    return subprocess.run(command, input="\n".join([*BASE, *JIT, *BUILD]), capture_output=True, text=True)


@pytest.mark.slow
def test_dependencies_and_build_requirements_resolve_from_wheels_alone():
    systems = list(product(PLATFORMS, ["3.11", "3.12", "3.13"]))
    with ThreadPoolExecutor(len(PLATFORMS)) as pool:  # Most of the time is spent waiting for the registry.
        results = pool.map(lambda system: resolve_from_wheels(*system), systems)
    for system, result in zip(systems, results, strict=True):
        assert "numba==" in result.stdout, (system, result.stderr)


def test_the_lowest_requirements_are_the_lower_bounds():
    lines = (ROOT / "requirements-lowest.txt").read_text(encoding="utf-8").split()
    pins = {name: Version(version) for name, version in (line.split("==") for line in lines)}
    bounds = {
        requirement.name: Version(specifier.version)
        for requirement in map(Requirement, [*BASE, *JIT])
        for specifier in requirement.specifier
        if specifier.operator == ">="
    }
    assert pins == bounds
    assert pins.keys() == {Requirement(line).name for line in [*BASE, *JIT]}


def test_a_wheel_is_built_with_a_numba_that_the_tests_allow():
    assert [line for line in BUILD if "numba" in line] == [line for line in JIT if "numba" in line]
