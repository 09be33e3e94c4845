"""The examples in docstrings run, and print what they say."""

import ast
import doctest
import importlib
import shutil

import pytest
from conftest import ROOT

import eliteness

SOURCE = ROOT / "src"
# These import a framework or Ray, which the quick tests do not install.
SLOW_PACKAGES = ("eliteness.cluster", "eliteness.integrations")


def docstrings(node, name):
    """Yield the name, line and text of each docstring in a syntax tree."""
    if text := ast.get_docstring(node):
        yield name, node.body[0].lineno, text
    for child in node.body:
        if isinstance(child, ast.ClassDef | ast.FunctionDef | ast.AsyncFunctionDef):
            yield from docstrings(child, f"{name}.{child.name}")


def examples():
    """Yield a test case for each docstring with an example. The source is parsed, so that nothing is imported yet."""
    for path in sorted(SOURCE.rglob("*.py")):
        module = ".".join(path.relative_to(SOURCE).with_suffix("").parts).removesuffix(".__init__")
        marks = [pytest.mark.slow] if module.startswith(SLOW_PACKAGES) else []
        for name, line, text in docstrings(ast.parse(path.read_bytes()), module):
            if ">>>" in text:
                example = doctest.DocTestParser().get_doctest(text, {}, name, str(path), line - 1)
                yield pytest.param(module, example, id=name.removeprefix("eliteness."), marks=marks)


@pytest.mark.parametrize(("module", "example"), list(examples()))
def test_example(module, example, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    exported = {name: getattr(eliteness, name) for name in eliteness.__all__}
    example.globs = {"eliteness": eliteness, **exported, **vars(importlib.import_module(module))}
    report = []
    failed, _ = doctest.DocTestRunner(verbose=False).run(example, out=report.append)
    if failed:
        pytest.fail("".join(report), pytrace=False)
