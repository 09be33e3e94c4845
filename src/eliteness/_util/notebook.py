"""Results as data frames, and as HTML for a notebook, where users' text must stay text."""

import html
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

from eliteness._util.extras import needing
from eliteness._util.text import printable

if TYPE_CHECKING:
    from pandas import DataFrame


class Markup(str):
    """What is already HTML."""


def data_frame(data: Any, columns: Sequence[str] | None = None) -> "DataFrame":
    with needing("a data frame", "frames", "pandas"):
        from pandas import DataFrame

    return DataFrame(data, columns=columns)


def escaped(text: str) -> Markup:
    return text if isinstance(text, Markup) else Markup(html.escape(printable(text)))


def marked(parts: Iterable[tuple[str, bool]]) -> Markup:
    return Markup("".join(f"<mark>{escaped(text)}</mark>" if is_match else escaped(text) for text, is_match in parts))


def bar(share: float) -> Markup:
    colour = "#4c8fdd" if share >= 0 else "#d9584c"
    return Markup(f'<div style="width:{abs(share) * 10:.2f}em;height:.8em;background:{colour}"></div>')


def html_table(header: Sequence[str], rows: Iterable[Sequence[str]], left: Sequence[int] = (0,)) -> Markup:
    def line(tag: str, cells: Sequence[str]) -> str:
        sides = ("left" if place in left else "right" for place in range(len(cells)))
        pairs = zip(sides, map(escaped, cells), strict=True)
        return (
            "<tr>"
            + "".join(f'<{tag} style="text-align:{side};padding:.2em .5em">{cell}</{tag}>' for side, cell in pairs)
            + "</tr>"
        )

    return Markup(
        f"<table><thead>{line('th', header)}</thead><tbody>{''.join(line('td', row) for row in rows)}</tbody></table>"
    )


def page(*parts: str | None) -> str:
    """The classes keep dollar signs from being read as mathematics."""
    blocks = (part if isinstance(part, Markup) else f"<p>{escaped(part)}</p>" for part in parts if part)
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(blocks)}</div>'
