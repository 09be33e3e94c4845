"""Results as data frames, and as HTML for a notebook, where users' text must stay text."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

from eliteness._util.extras import needing
from eliteness._util.text import printable

if TYPE_CHECKING:
    from pandas import DataFrame


class Markup(str):
    """A string that is already HTML, and so is not escaped."""


def data_frame(data: Any, columns: Sequence[str] | None = None) -> "DataFrame":
    with needing("a data frame", "frames", "pandas"):
        from pandas import DataFrame

    return DataFrame(data, columns=columns)


def escaped(text: str) -> Markup:
    import html  # Its table of entities is slow to load.

    return text if isinstance(text, Markup) else Markup(html.escape(printable(text)))


def marked(parts: Iterable[tuple[str, bool]]) -> Markup:
    """Join (text, is_match) pairs, highlighting the matches."""
    return Markup("".join(f"<mark>{escaped(text)}</mark>" if is_match else escaped(text) for text, is_match in parts))


def bar(share: float) -> Markup:
    colour = "#4c8fdd" if share >= 0 else "#d9584c"
    return Markup(f'<div style="width:{abs(share) * 10:.2f}em;height:.8em;background:{colour}"></div>')


def html_table(header: Sequence[str], rows: Iterable[Sequence[str]], left: Sequence[int] = (0,)) -> Markup:
    """Return a table whose columns are aligned right, except those in `left`."""

    def row(tag: str, cells: Sequence[str]) -> str:
        content = ""
        for column, cell in enumerate(cells):
            side = "left" if column in left else "right"
            content += f'<{tag} style="text-align:{side};padding:.2em .5em">{escaped(cell)}</{tag}>'
        return f"<tr>{content}</tr>"

    body = "".join(row("td", cells) for cells in rows)
    return Markup(f"<table><thead>{row('th', header)}</thead><tbody>{body}</tbody></table>")


def page(*parts: str | None) -> str:
    """Join HTML, and plain texts as paragraphs, into one notebook output."""
    # The classes keep dollar signs from being read as mathematics.
    blocks = (part if isinstance(part, Markup) else f"<p>{escaped(part)}</p>" for part in parts if part)
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(blocks)}</div>'
