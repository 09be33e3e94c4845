"""The examples in the manual run, and print what they say. Anchors are checked when the site is built."""

import re
import shlex
import shutil

import pytest
from command import eliteness
from conftest import ROOT

from eliteness import __all__ as exported_names

README, FLUTTER = ROOT / "README.md", ROOT / "docs/explanations/flutter.md"
MANUAL = sorted((ROOT / "docs").rglob("*.md"))
PAGES = [*sorted(ROOT.glob("*.md")), *MANUAL]
SLOW_PAGES = [ROOT / "docs/guides/integrations.md", ROOT / "docs/guides/hybrid.md"]


def text_of(page):
    return page.read_text(encoding="utf-8")


def name_of(page):
    return page.relative_to(ROOT).as_posix()


def blocks(page, languages):
    """Return the language and the text of each fenced block in one of some languages."""
    return re.findall(rf"^```({languages})\n(.*?)^```", text_of(page), re.DOTALL | re.MULTILINE)


def check_commands(block, shows_messages=True):
    for command in block.split("$ eliteness ")[1:]:
        arguments, _, output = command.partition("\n")
        result = eliteness(*shlex.split(arguments))
        assert result.stdout + (result.stderr if shows_messages else "") == output


@pytest.fixture
def sandbox(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "100")


@pytest.mark.parametrize(
    "page",
    [
        pytest.param(page, marks=[pytest.mark.slow] if page in SLOW_PAGES else [])
        for page in PAGES
        if page != FLUTTER and blocks(page, "python|console")
    ],
    ids=name_of,
)
def test_examples_print_what_they_say(page, sandbox, capsys):
    namespace = {}
    for language, block in blocks(page, "python|console"):
        if language == "console":
            check_commands(block)
        else:
            exec(block, namespace)
            assert capsys.readouterr().out.splitlines() == re.findall(r"print\(.*\)  # (.*)", block)


def test_the_cranfield_page_shows_what_its_commands_print(shared, sandbox, tmp_path):
    shutil.copytree(shared / "data/original/cranfield", tmp_path, dirs_exist_ok=True, copy_function=shutil.copyfile)
    for _, block in blocks(FLUTTER, "console"):
        check_commands(block, shows_messages=False)
    assert {path.name for path in tmp_path.glob("*.png")} == {path.name for path in FLUTTER.parent.glob("images/*")}


def test_the_commands_for_a_fresh_machine(sandbox):
    search, test = (block for _, block in blocks(README, "sh") if block.startswith("python3 -m venv"))
    assert eliteness(*shlex.split(search.split("bin/eliteness")[1])).stdout.startswith(" 1. flutter  2.0849\n")
    assert test.strip() in text_of(ROOT / ".ci/run")


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links_lead_to_files(page):
    """Sphinx also accepts a page's name without its suffix, which a code host does not."""
    targets = re.findall(r"\]\(([^)#:]+)[)#]", text_of(page))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_readme_lists_every_page():
    pages = [name_of(page) for page in MANUAL if page.parent.name != "python" and page.name != "index.md"]
    assert [page for page in pages if f"]({page})" not in text_of(README)] == []


def test_the_reference_has_every_exported_name():
    reference = "".join(text_of(page) for page in MANUAL if page.parent.name == "python")
    documented = re.findall(r"^\.\. auto\w+:: eliteness\.(?:models\.)?(\w+)(?:\(\))?$", reference, re.MULTILINE)
    assert set(exported_names) - set(documented) == set()
