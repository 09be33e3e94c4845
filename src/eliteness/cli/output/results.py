"""Prints hits and an index's details, as text or as JSON."""

import json
import os
import shlex
import shutil
from collections.abc import Iterable, Iterator
from typing import Any

import click

from eliteness._util.text import jsonable, printable
from eliteness.cli.terminal import is_interactive, print_message
from eliteness.documents import ID_KEYS
from eliteness.results.hits import Hit, Hits
from eliteness.results.snippets import Snippet

_INDENT = "    "
_WIDEST = 110


def show_hits(hits: Hits, first_rank: int, is_stored: bool, as_json: bool) -> None:
    if added := hits.added_terms:
        print_message("Added terms: " + ", ".join(f"{term} {weight:.2f}" for term, weight in added.items()))
    if as_json:
        print_json(hit_as_row(rank, hit, is_stored) for rank, hit in enumerate(hits, first_rank))
    else:
        _print_hits(hits, first_rank, is_stored)
    if not hits and is_interactive():
        print_message("No hits.")


def _print_hits(hits: Hits, first_rank: int, is_stored: bool) -> None:
    color = False if os.environ.get("NO_COLOR") else None
    for rank, hit in enumerate(hits, first_rank):
        name, score = click.style(printable(hit.id), fg="cyan"), click.style(f"{hit.score:.4f}", dim=True)
        location = click.style(printable(_location(hit.id, hit.document)), dim=True) if is_stored else ""
        click.echo(f"{rank:>2}. {name}  {score}{location}", color=color)
        if is_stored:
            width = min(shutil.get_terminal_size().columns, _WIDEST)
            click.echo(click.wrap_text(_highlighted(hit.snippet), width, _INDENT, _INDENT), color=color)


def _location(id_: str, document: dict[str, Any]) -> str:
    """Return where a passage is in its file. A record that has the same keys is treated alike."""
    unit = next((unit for unit in ("line", "page", "paragraph") if type(document.get(unit)) is int), None)
    file = document.get("file")
    if not unit or not (isinstance(file, str) or id_.isdecimal()):
        return ""
    return f"  {file}, {unit} {document[unit]}" if file and not id_.startswith(file) else f"  {unit} {document[unit]}"


def _highlighted(snippet: Snippet) -> str:
    return "".join(
        click.style(printable(text), fg="yellow", bold=True) if is_match else printable(text)
        for text, is_match in snippet.parts
    )


def hit_as_row(rank: int, hit: Hit, is_stored: bool) -> dict[str, Any]:
    row: dict[str, Any] = {"rank": rank, "id": hit.id, "score": hit.score, "normalized_score": hit.normalized_score}
    if is_stored:
        row |= {"snippet": str(hit.snippet), "document": jsonable(hit.document)}
    return row


def as_json(value: object) -> str:
    return printable(json.dumps(value, ensure_ascii=False))


def print_json(rows: Iterable[object]) -> None:
    for row in rows:
        print(as_json(row))


def print_info(info: dict[str, Any]) -> None:
    rows = {
        "Documents": f"{info['documents']:,}",
        "Deleted, still kept": f"{info['deleted']:,}",
        "Average length": f"{info['average_length']:,.1f} words, less stop words",
        "Size": f"{info['bytes'] / 1e6:,.2f} MB",
        "Segments": f"{info['segments']:,}" + f", in {info['shards']:,} shards" * bool(info["shards"]),
        "Language": info["language"] + (", stemmed" if info["stem"] else ", not stemmed"),
        "Folded": ", ".join(["case"] * info["lowercase"] + ["accents"] * info["fold_accents"]) or "nothing",
        "Names in code": "split" if info["code"] else "not split",
        "Stop words": f"{len(info['stopwords']):,}",
        "Searched fields": ", ".join(info["fields"]),
        "Ids from": info["id_field"] or ", ".join(ID_KEYS),
        "Documents stored": "yes" if info["store"] else "no",
        "Default model": info["model"],
        "Format": str(info["format"]),
    }
    for name, value in rows.items():
        print(f"{name:<21}{printable(value)}")
    for position, (path, options) in enumerate(info["sources"].items()):
        print(f"{'Sources' * (not position):<21}{printable(shlex.join([path, *_as_typed(options)]))}")


def _as_typed(options: dict[str, Any]) -> Iterator[str]:
    """Yield a source's options as the words of a command line."""
    for name, value in options.items():
        if isinstance(value, bool):
            yield from [f"--{name}"] * value
        else:
            yield from (
                word for item in (value if isinstance(value, list) else [value]) for word in (f"--{name}", item)
            )
