"""Reading plain text and Markdown, with their headings and front matter, and Jupyter notebooks."""

import json
import re
import tomllib
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import accumulate, islice
from typing import Any

import msgspec

from eliteness.documents import Fields
from eliteness.sources.formats import html
from eliteness.sources.formats.passages import HEADING_CHARACTERS, UNDERLINE, Line, Prose, renumbered
from eliteness.sources.io.decoding import Text

# Each passage has a copy of the front matter. A block that is larger or deeper than this stays text.
_MAX_FRONT_MATTER_CHARACTERS, _MAX_FRONT_MATTER_DEPTH = 2**13, 16
_FRONT_MATTER = re.compile(r"\s*?^(---|\+\+\+)[ \t]*\n(.*?)^(?:\1|\.\.\.)[ \t]*$", re.DOTALL | re.MULTILINE)
_LIKE_A_HEADING = re.compile(r" {0,3}(#{1,6})\s+(.*\S)")
_FIRST_HEADING = re.compile(r"\s*(?:# +(.*\S)|(.*\S) *\n={3,} *$)", re.MULTILINE)
_FENCE = re.compile(r"\s*(```|~~~)")
_EMBEDDED_FILE = re.compile(r"(?<=;base64,)[A-Za-z0-9+/=]{100,}")
_TERMINAL_STYLE = re.compile(r"\x1b\[[0-9;]*m")


def read_text(text: Text, keys: Fields, is_markdown: bool) -> Prose:
    """Return the lines of a file. In Markdown, the front matter and a heading at the very top become fields."""
    lines, fields, end = text.lines(), dict[str, Any](), 0
    if is_markdown:
        block = _FRONT_MATTER.match(text.start, 0, _MAX_FRONT_MATTER_CHARACTERS)
        if block and (fields := _front_matter(block[2], block[1] == "+++", keys)):
            end = block.end()
            # It stays in the text if the index would not search its fields, or if there is no other text.
            if keys.searches_files_whole and text.start[end:].strip():
                lines = islice(lines, block[0].count("\n") + 1, None)
        if heading := _FIRST_HEADING.match(text.start, end, end + 2 * HEADING_CHARACTERS):
            fields = fields if any(key.casefold() == "title" for key in fields) else fields | _title(heading)
    return Prose(lines_of_text(lines, is_markdown), "line", fields, is_verbatim=True)


def _title(heading: re.Match[str]) -> dict[str, str]:
    return {"title": (heading[1] or heading[2]).rstrip("# ")[:HEADING_CHARACTERS]}


def _front_matter(block: str, is_toml: bool, keys: Fields) -> dict[str, Any]:
    """Return the fields of a block of YAML or TOML, or none if it is not a plain mapping."""
    import yaml

    with suppress(yaml.YAMLError, ValueError, TypeError, RecursionError):
        if isinstance(values := msgspec.to_builtins(tomllib.loads(block)) if is_toml else _load_yaml(block), dict):
            return {f"meta_{key}" if keys.is_reserved(key, value) else key: value for key, value in values.items()}
    return {}


def _load_yaml(block: str) -> object:
    """Return the value of some YAML. As in CSV, numbers stay text, so that version 3.10 does not become 3.1."""
    import yaml

    loader = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
    events = list(yaml.parse(block, loader))
    steps = (isinstance(e, yaml.CollectionStartEvent) - isinstance(e, yaml.CollectionEndEvent) for e in events)
    # A few aliases can stand for any amount of text.
    if max(accumulate(steps)) > _MAX_FRONT_MATTER_DEPTH or any(isinstance(e, yaml.AliasEvent) for e in events):
        return None
    if not isinstance(values := yaml.load(block, loader), dict):
        return None
    return {key: value == "true" if value in ("true", "false") else value for key, value in values.items()}


def lines_of_text(lines: Iterable[tuple[int, str]], is_markdown: bool) -> Iterator[Line]:
    """Yield the lines that are not blank, with their headings and paragraphs marked.

    A line that starts with # is a heading only in Markdown. Elsewhere it is more likely a comment.
    """
    previous, fence, after_blank = None, "", True
    for number, text in lines:
        if not text.strip():
            after_blank = True
            continue
        line = Line(number, _EMBEDDED_FILE.sub("…", text) if is_markdown and ";base64," in text else text, after_blank)
        if is_markdown and (mark := _FENCE.match(text)):
            fence = "" if mark[1] == fence else fence or mark[1]
        elif is_markdown and not fence and (heading := _LIKE_A_HEADING.match(line.text)):
            line = Line(number, line.text, True, heading[2].rstrip("# "), len(heading[1]))
        elif (underline := UNDERLINE.fullmatch(text)) and previous and not (after_blank or fence or previous.level):
            heading_above = previous._replace(heading=previous.text.strip(), level="=-~".index(underline[1]) + 1)
            previous = heading_above if previous.starts_paragraph else previous
        if previous:
            yield previous
        previous, after_blank = line, False
    if previous:
        yield previous


def lines_of(content: str, is_markdown: bool = False) -> Iterator[Line]:
    return lines_of_text(enumerate(content.splitlines(), 1), is_markdown)


def read_notebook(content: str) -> Iterator[Prose]:
    """Yield the Markdown, the code and the printed output of a notebook's cells."""
    notebook, lines = json.loads(content, strict=False), []
    # Before version 4, the cells were in worksheets, and code was their input.
    cells = [cell for sheet in notebook.get("worksheets", [notebook]) for cell in sheet["cells"]]
    for number, cell in enumerate(cells, 1):
        source = "".join(cell.get("source") or cell.get("input") or ())
        lines += renumbered(lines_of(source, cell["cell_type"] == "markdown"), number)
        for output in cell.get("outputs", ()):
            lines += renumbered(_output_lines(output), number)
    title = notebook.get("metadata", {}).get("title") or (lines and lines[0].level == 1 and lines[0].heading)
    yield Prose(lines, "cell", {"title": str(title)[:HEADING_CHARACTERS]} if title else {})


def _output_lines(output: dict[str, Any]) -> Iterable[Line]:
    data = output.get("data", {})
    plain = "".join(output.get("text") or data.get("text/markdown") or data.get("text/plain") or ())
    # What a notebook shows as HTML may have only a placeholder, such as <IPython.core.display.HTML>, as its text.
    if "text/html" in data and plain[:1] in "<":
        return html.page_of("".join(data["text/html"]))[0]
    error = f"{output['ename']}: {output.get('evalue', '')}" if "ename" in output else ""
    return lines_of(_TERMINAL_STYLE.sub("", plain or error))
