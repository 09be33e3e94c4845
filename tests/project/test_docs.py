import doctest
import re
import shlex
import shutil

import pytest
from command import eliteness
from conftest import ROOT

from eliteness import Index, read

PAGES = [ROOT / "README.md", ROOT / "ARCHITECTURE.md", *sorted((ROOT / "docs").glob("*.md"))]
SLOW = ("integrations",)


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE)


@pytest.fixture
def sandbox(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    "page",
    [pytest.param(page, marks=[pytest.mark.slow] * (page.stem in SLOW)) for page in PAGES if blocks(page, "python")],
    ids=lambda page: page.name,
)
def test_python_examples_print_what_they_say(page, sandbox, capsys):
    program = "".join(blocks(page, "python"))
    exec(program, {})
    assert capsys.readouterr().out.splitlines() == re.findall(r"print\(.*\)  # (.*)", program)


@pytest.mark.parametrize("function", [read, Index.sync], ids=lambda function: function.__name__)
def test_the_examples_in_docstrings(function, sandbox):
    (example,) = doctest.DocTestFinder().find(function, globs={"Index": Index, "read": read})
    failed, attempted = doctest.DocTestRunner().run(example)
    assert (failed, attempted > 0) == (0, True)


def test_the_readme_shows_what_its_first_command_prints(sandbox, monkeypatch):
    monkeypatch.setenv("COLUMNS", "100")
    arguments = shlex.split(blocks(PAGES[0], "sh")[0].split("bin/eliteness")[1])
    assert eliteness(*arguments).stdout == blocks(PAGES[0], "text")[0]


def test_the_guide_shows_what_its_commands_print(shared, tmp_path):
    shutil.copytree(shared / "data/original/cranfield", tmp_path, dirs_exist_ok=True, copy_function=shutil.copyfile)
    for command in "".join(blocks(ROOT / "docs/flutter.md", "console")).split("$ eliteness ")[1:]:
        arguments, _, output = command.partition("\n")
        assert eliteness(*shlex.split(arguments), cwd=tmp_path).stdout == output
    assert {path.name for path in tmp_path.glob("*.png")} == {path.name for path in (ROOT / "docs/images").iterdir()}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\(([^)#:]+)[)#]", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
