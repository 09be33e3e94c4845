"""Reading the visible text of an HTML page, through Lexbor, which builds the same tree as a browser."""

import re
from collections.abc import Iterator
from itertools import accumulate, repeat
from typing import Any

from eliteness.sources.formats.passages import Line, Prose, titled
from eliteness.sources.io.decoding import web_encoding

_INLINE = (
    "a,abbr,acronym,b,bdi,bdo,big,cite,code,data,del,dfn,em,font,i,ins,kbd,mark,nobr,q,rb,ruby,s,samp,small,span,"
    "strike,strong,sub,time,tt,u,var,wbr"
)
_INVISIBLE = {"script", "style", "template", "iframe", "rp", "rt", "annotation"}
_IN_PARAGRAPH = {"br", "td", "th", "button", "label", "option", "sup"}
_LEVELS = {f"h{level}": level for level in range(1, 7)}
_FLEX_ITEMS = "[style*=flex] > *, [style*=grid] > *, [style*=block]"
_CHARSET = re.compile(rb"""<(?:meta|\?xml)[^<>]{0,200}(?:charset|encoding)\s*=\s*["']?([\w:.-]+)""", re.IGNORECASE)
# XHTML closes these in their start tags. To HTML, the rest of the page would be their content.
_SELF_CLOSED = re.compile(r"<(title|script|style|textarea|iframe)\b[^<>]*/>")
# The parser keeps no positions, so the number of the line is written into the page after each of these tags.
_NUMBERED_TAG = re.compile(r"(<(?:p|h[1-6]|li|div|td|pre|d[dt]|body|P|H[1-6]|LI|DIV|TD|PRE|D[DT]|BODY)\b[^<>]*>)")
# These are noncharacters, which Unicode sets aside for use inside programs.
_BREAK, _NUMBER, _KIND = "\ufdd0", "\ufdd1", "\ufdd2"
_MARKS = re.compile(f"{_NUMBER}\\d*{_NUMBER}|{_KIND}.")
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
    tree = LexborHTMLParser(_with_line_numbers(_SELF_CLOSED.sub("", page).replace("</a><a ", "</a> <a ")))
    title = ""
    if node := tree.css_first("title:not(svg title)"):
        title = _MARKS.sub("", node.text())
        node.decompose()
    for node in tree.css(_FLEX_ITEMS) if "display:" in page else ():
        node.insert_before(" ")
    for node in tree.css("rt:not(rt rt)") if "<rt" in page else ():
        block = node.parent  # A reading would part the characters that it is written over, so it goes after the text.
        while block and block.tag in _INLINE.split(","):
            block = block.parent
        (block or node).insert_child(f" {node.text()}")
    _mark_paragraphs(tree.css(f":not({_INLINE},html)"))
    return list(_paragraphs(tree.root.text() if tree.root else "")), title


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
    number, kind = 1, "0"
    for paragraph in filter(str.strip, marked.split(_BREAK)):
        if paragraph[0] == _KIND:
            kind, paragraph = paragraph[1], paragraph[2:]
        parts = paragraph.split(_NUMBER)  # Text and line numbers take turns.
        first = next((index for index in range(0, len(parts), 2) if parts[index].strip()), None)
        if first is not None:
            text = "".join(parts[first::2])
            start = int(parts[first - 1]) if first else number
            start += text.count("\n", 0, len(text) - len(text.lstrip()))
            if kind == _PREFORMATTED:
                yield Line(start, text.strip("\n"))
            else:
                text = " ".join(text.split())
                yield Line(start, text) if kind == "0" else Line(start, text, True, text, int(kind))
        number = (int(parts[-2]) if len(parts) > 1 else number) + parts[-1].count("\n")
