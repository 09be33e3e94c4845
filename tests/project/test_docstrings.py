"""The examples in docstrings run and print what they say, and the public names are fully documented."""

import ast
import doctest
import importlib
import inspect
import re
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


# Results and the types in their attributes, which users meet without importing them.
RESULTS = {
    "eliteness.analysis.analyzer": ["Token"],
    "eliteness.mixture.fit": ["CountTable", "Fit", "Step"],
    "eliteness.mixture.goodness": ["Goodness"],
    "eliteness.mixture.negative_binomial": ["NegativeBinomialFit"],
    "eliteness.results.explanation": ["Explanation", "TermScore"],
    "eliteness.results.lines": ["MatchingLine"],
    "eliteness.results.snippets": ["Snippet"],
    "eliteness.sources.sync.update": ["Synced"],
    "eliteness.sparse": ["DocumentVectors", "Vector"],
    "eliteness.words.judged_weight": ["JudgedWeight"],
    "eliteness.words.term": ["EliteDocument", "TermFit"],
    "eliteness.words.vocabulary": ["Keyword", "Topic"],
}
INTEGRATIONS = {
    "eliteness.integrations.haystack": ["ElitenessBM25Retriever", "ElitenessDocumentStore"],
    "eliteness.integrations.langchain": ["ElitenessRetriever"],
    "eliteness.integrations.llama_index": ["ElitenessRetriever"],
    "eliteness.integrations.pyterrier": ["Reranker", "Retriever", "TextLoader"],
    "eliteness.integrations.sklearn": ["BM25Transformer", "BM25Vectorizer"],
}
PACKAGES = ["eliteness", "eliteness.evaluation", "eliteness.models", "eliteness.plots", "eliteness.web"]
# Users get these from a search, and never call their constructors.
NOT_CONSTRUCTED = {"Hit", "Hits", "Terms"}


def public_names():
    for package in PACKAGES:
        for name in (module := importlib.import_module(package)).__all__:
            if callable(getattr(module, name)):
                yield pytest.param(package, name, id=f"{package}.{name}")
    for table, marks in (RESULTS, []), (INTEGRATIONS, [pytest.mark.slow]):
        for module, names in table.items():
            yield from (pytest.param(module, name, id=f"{module}.{name}", marks=marks) for name in names)


def described(docstring, *sections):
    """Return the names that have an entry in some sections of a Google-style docstring."""
    bodies = re.findall(rf"^(?:{'|'.join(sections)}):\n((?: .*\n?)+)", inspect.cleandoc(docstring), re.MULTILINE)
    return set(re.findall(r"^    \**(\w+):", "\n".join(bodies), re.MULTILINE))


def parameters(function):
    return {name for name in inspect.signature(function).parameters if name not in ("self", "cls") and name[0] != "_"}


def constructor_parameters(cls):
    if hasattr(cls, "model_fields"):  # The other fields of a Pydantic model are the framework's to document.
        return set(inspect.get_annotations(cls))
    # The metaclass of a Haystack component hides the signature of its constructor.
    return parameters(cls.__init__ if type(cls).__name__ == "ComponentMeta" else cls)


@pytest.mark.parametrize(("module", "name"), list(public_names()))
def test_a_public_name_has_an_example_and_describes_its_parameters(module, name):
    public = getattr(importlib.import_module(module), name)
    docstring = public.__doc__
    if inspect.isclass(public) and issubclass(public, Exception):
        assert docstring
        assert any("Example:" in (base.__doc__ or "") for base in public.__mro__)
        return
    assert ">>>" in docstring.partition("Example:")[2]
    if inspect.isfunction(public):
        assert described(docstring, "Args") == parameters(public)
        return
    if name not in NOT_CONSTRUCTED:
        attributes = set().union(*(described(base.__doc__ or "", "Attributes") for base in public.__mro__))
        assert constructor_parameters(public) <= described(docstring, "Args") | attributes
    for member_name, member in vars(public).items():
        member = getattr(member, "__func__", member)
        if member_name[0] == "_" or not (inspect.isfunction(member) or isinstance(member, property)):
            continue
        if inspect.isfunction(member) and not member.__module__.startswith("eliteness"):
            continue  # Pydantic adds methods of its own to a class.
        if not member.__doc__:
            inherited = (getattr(base, member_name, None) for base in public.__mro__[1:])
            assert any(base and base.__doc__ for base in inherited), f"{member_name} has no docstring"
        elif inspect.isfunction(member):
            assert described(member.__doc__, "Args") == parameters(member), member_name
