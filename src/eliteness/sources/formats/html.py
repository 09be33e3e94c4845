"""Reading the visible text of an HTML page, through Lexbor, which builds the same tree as a browser."""

import re
from collections.abc import Iterator
from itertools import accumulate, repeat
from typing import Any

from eliteness.sources.formats.passages import Line, Prose, titled
from eliteness.sources.io.decoding import web_encoding

_INLINE = {
    "a", "abbr", "acronym", "b", "bdi", "bdo", "big", "cite", "code", "data", "del", "dfn", "em", "font", "i", "ins",
    "kbd", "mark", "nobr", "q", "rb", "ruby", "s", "samp", "small", "span", "strike", "strong", "sub", "time", "tt",
    "u", "var", "wbr", "-comment",
}  # fmt: skip
_INVISIBLE = {"script", "style", "template", "iframe", "rp", "rt", "annotation"}
_IN_PARAGRAPH = {"br", "td", "th", "button", "label", "option", "sup"}
_LEVELS = {f"h{level}": level for level in range(1, 7)}
_FLEX_ITEMS = "[style*=flex] > *, [style*=grid] > *, [style*=block]"
_CHARSET = re.compile(rb"""<(?:meta|\?xml)[^<>]{0,200}(?:charset|encoding)\s*=\s*["']?([\w:.-]+)""", re.IGNORECASE)
# XHTML closes these in their start tags. To HTML, the rest of the page would be their content.
_SELF_CLOSED = re.compile(r"<(title|script|style|textarea|iframe)\b[^<>]*/>")
_ADJACENT_LINKS = re.compile(r"</a>(?=<a\b)")
# The parser keeps no positions, so the number of the line is written into the page after each of these tags.
_NUMBERED_TAG = re.compile(r"(<(?=[phldtbPHLDTB])(?i:p|h[1-6]|li|div|td|pre|d[dt]|body)\b[^<>]*+>)")
# These are noncharacters, which Unicode sets aside for use inside programs.
_BREAK, _NUMBER, _KIND = "\ufdd0", "\ufdd1", "\ufdd2"
_NUMBER_MARK = re.compile(rf"{_NUMBER}(\d+){_NUMBER}")
# This finds the marks and white space before a paragraph, the last kind and number among them, and its text.
_PARAGRAPH = re.compile(rf"((?:[\s{_BREAK}]+|{_KIND}(.)|{_NUMBER_MARK.pattern})*)([^{_BREAK}]*)")
_PREFORMATTED = "p"


def declared_encoding(html: bytes) -> str | None:
    """Return the encoding that a browser would take from a page's declaration, unless that names Unicode."""
    return web_encoding(charset[1].decode()) if (charset := _CHARSET.search(html[:4096])) else None


def read_html(page: str) -> Iterator[Prose]:
    lines, title = page_of(page)
    yield titled(lines, "line", title)


def page_of(page: str) -> tuple[list[Line], str]:
    """Return the paragraphs of a page, numbered by their lines, and its title."""
    from selectolax.lexbor import LexborHTMLParser

    for mark in _BREAK, _NUMBER, _KIND:
        page = page.replace(mark, "")
    tree = LexborHTMLParser(_with_line_numbers(_ADJACENT_LINKS.sub("</a> ", _SELF_CLOSED.sub("", page))))
    title = ""
    if node := tree.css_first("title:not(svg title)"):
        title = _NUMBER_MARK.sub("", node.text())
        node.decompose()
    for node in tree.css(_FLEX_ITEMS) if "display:" in page else ():
        node.insert_before(" ")
    for node in tree.css("rt:not(rt rt)") if "<rt" in page else ():
        block = node.parent  # A reading would part the characters that it is written over, so it goes after the text.
        while block and block.tag in _INLINE:
            block = block.parent
        (block or node).insert_child(f" {node.text()}")
    root: Any = tree.root
    _mark_paragraphs([node for node in root.traverse() if node.tag not in _INLINE][1:])
    return list(_paragraphs(root.text())), title


def _with_line_numbers(page: str) -> str:
    parts = _NUMBERED_TAG.split(page)
    numbers = list(accumulate(map(str.count, parts, repeat("\n")), initial=1))[2::2]
    parts[1::2] = [f"{tag}{_NUMBER}{number}{_NUMBER}" for tag, number in zip(parts[1::2], numbers, strict=True)]
    return "".join(parts)


def _mark_paragraphs(elements: list[Any]) -> None:
    """Put marks around the elements that are not inline, so that the tree's text has its paragraphs."""
    for node in reversed(elements):  # An element is then removed only after those inside it have been visited.
        if (tag := node.tag) in _IN_PARAGRAPH:
            if tag != "sup" or node.text() not in ("st", "nd", "rd", "th"):
                node.insert_before("\n" if tag == "br" else " ")
                node.insert_after(" " if tag != "br" else "")
        elif tag in _INVISIBLE:
            node.decompose()
        elif tag == "img":
            node.insert_before(f" {node.attrs.get('alt') or ''} ")
        else:
            kind = _PREFORMATTED if tag == "pre" else _LEVELS.get(tag)
            node.insert_before(f"{_BREAK}{_KIND}{kind}" if kind else _BREAK)
            node.insert_after(f"{_BREAK}{_KIND}0" if kind else _BREAK)


def _paragraphs(marked: str) -> Iterator[Line]:
    line, kind = 1, "0"
    for before, new_kind, number, text in _PARAGRAPH.findall(marked):
        start = line = (int(number) if number else line) + before.count("\n", before.rfind(_NUMBER) + 1)
        kind = new_kind or kind
        if _NUMBER in text:  # The cells of a row each have a number.
            parts = text.split(_NUMBER)
            line, text = int(parts[-2]) + parts[-1].count("\n"), "".join(parts[::2])
        else:
            line += text.count("\n")
        if not text:
            continue
        if kind == _PREFORMATTED:
            yield Line(start, before[len(before.rstrip(" \t")) :] + text.rstrip("\n"))
            continue
        text = text.replace("\n", " ").rstrip()
        if "  " in text or not text.isprintable():
            text = " ".join(text.split())
        yield Line(start, text) if kind == "0" else Line(start, text, True, text, int(kind))
