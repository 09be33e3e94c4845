"""Prints the commands' results, as text or as JSON."""

from __future__ import annotations

import json
import os
import shlex
import shutil
import sys
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import groupby
from typing import TYPE_CHECKING, Any

import click

from eliteness._util.text import counted, jsonable, printable, printable_lines, table
from eliteness.cli.terminal import is_interactive, print_message
from eliteness.documents import ID_KEYS, field_name
from eliteness.nesting import values_at

if TYPE_CHECKING:
    from eliteness import Hit, Hits
    from eliteness.evaluation import Evaluation
    from eliteness.words.term import TermFit
    from eliteness.words.vocabulary import Topic

_INDENT = "    "
_WIDEST, _HEADING_WIDTH = 110, 60
_VALUE_WIDTH, _FACET_VALUES_ON_TERMINAL = 60, 20
# Lists that are indexed by tf run to the word's highest count, clipped to this range.
_FEWEST_COUNTS, _MOST_COUNTS = 10, 100_000
_FIT_KEYS = ("term", "stem", "documents", "df", "cf", "pi", "elite_rate", "non_elite_rate", "log_likelihood", "bic")
_WEIGHT_KEYS = ("queries", "pairs", "p1", "p0", "limit", "exact_limit", "nearest_k1")
_COLUMNS = {
    "word": ("word", ""),
    "tf": ("tf", ","),
    "p_elite": ("P(elite)", ".3f"),
    "df": ("df", ","),
    "pi": ("pi", ".3g"),
    "elite_rate": ("elite rate", ".2f"),
    "non_elite_rate": ("non-elite rate", ".4f"),
    "separation": ("separation", ".2f"),
}


def print_hits(hits: Hits, first_rank: int, is_stored: bool, as_json: bool, sort: Sequence[str] = ()) -> None:
    if added := hits.added_terms:
        print_message("Added terms: " + ", ".join(f"{term} {weight:.2f}" for term, weight in added.items()))
    if as_json:
        print_json({"rank": rank, **hit.as_dict(), **_path_key(hit)} for rank, hit in enumerate(hits, first_rank))
    else:
        _print_hit_list(hits, first_rank, is_stored, sort)
    if not hits and is_interactive():
        print_message("No hits.")


def _path_key(hit: Hit) -> dict[str, str]:
    return {"path": hit.path} if hit.path else {}


def _print_hit_list(hits: Hits, first_rank: int, is_stored: bool, sort: Sequence[str]) -> None:
    echo = partial(click.echo, color=False if os.environ.get("NO_COLOR") else None)
    width = min(shutil.get_terminal_size().columns, _WIDEST)
    for rank, hit in enumerate(hits, first_rank):
        name, score = click.style(printable(hit.id), fg="cyan"), click.style(f"{hit.score:.4f}", dim=True)
        heading = f"{rank:>2}. {name}  {score}"
        if not is_stored:
            echo(heading)
            continue
        echo(heading + click.style(printable(_location(hit)), dim=True) + printable(_sort_values(hit.document, sort)))
        parts, is_code = hit.snippet.parts, hit.document.get("is_code") is True
        echo(_highlighted_code(parts) if is_code else "\n".join(_highlighted_lines(parts, width)))


def _location(hit: Hit) -> str:
    """Return the text that says where a hit's match is in its file, and under which heading."""
    from eliteness.results.passages import place_of

    # The passages of standard input are numbered, and have a line but no file.
    document = {"file": "", **hit.document} if hit.id.isdecimal() else hit.document
    if not (place := place_of(document, "")):
        return ""
    file = document["file"]
    parts = [] if hit.id.startswith(file) else [file]
    parts += [f"sheet {document['sheet']}"] if place.unit == "row" and document.get("sheet") else []
    parts.append(f"{place.unit} {line.number if (line := hit.line) else place.first}")
    # A snippet leaves out the headings, though they may be what matched.
    heading = document.get("section") or document.get("title") if file else None
    shown = f"  {textwrap.shorten(heading, _HEADING_WIDTH, placeholder='…')}" if isinstance(heading, str) else ""
    return "  " + ", ".join(parts) + shown


def print_vimgrep(hits: Hits) -> None:
    """Print `path:line:column:text` for each hit. As in Vim and ripgrep, the column counts bytes."""
    from eliteness.results.passages import place_of, shortest_path

    for hit in hits:
        if line := hit.line:
            number, text = line.number, printable_lines(line.text)
            column = len(line.text[: line.column - 1].encode(errors="replace")) + 1
        else:
            place = place_of(hit.document, "")
            number, column = place.first if place and place.unit == "line" else 1, 1
            text = printable(f"{hit.id}: {hit.snippet}")
        print(f"{printable(shortest_path(hit.path) if hit.path else hit.id)}:{number}:{column}:{text}")


def _highlighted_code(parts: Iterable[tuple[str, bool]]) -> str:
    """Colour the matches of a snippet that keeps its lines."""
    safe = (("\n".join(map(printable, text.replace("\t", _INDENT).split("\n"))), is_match) for text, is_match in parts)
    styled = (click.style(text, fg="yellow", bold=True) if is_match else text for text, is_match in safe)
    return textwrap.indent("".join(styled), _INDENT)


def _highlighted_lines(parts: Iterable[tuple[str, bool]], width: int) -> Iterator[str]:
    """Wrap a snippet and then colour its matches. Before 8.4, click's own wrapping counts colour codes as text."""
    characters = [(character, is_match) for text, is_match in parts for character in printable(text)]
    plain, end = "".join(character for character, _ in characters), 0
    for line in textwrap.wrap(plain, max(width - len(_INDENT), 1), expand_tabs=False, replace_whitespace=False):
        start = plain.index(line, end)
        end, styled = start + len(line), _INDENT
        for is_match, run in groupby(characters[start:end], key=lambda pair: pair[1]):
            text = "".join(character for character, _ in run)
            styled += click.style(text, fg="yellow", bold=True) if is_match else text
        yield styled


def _sort_values(document: dict[str, Any], sort: Sequence[str]) -> str:
    """Return the values that put a hit in its place."""
    found = (pair for field in sort for pair in values_at(document, field_name(field.removeprefix("-"))))
    return "".join(f"  {path}={str(value)[:_VALUE_WIDTH]}" for path, value in found if value is not None)


def print_facets(hits: Hits, as_json: bool) -> None:
    """Print the facets, if the search has any. On a terminal, a long one would push the hits out of sight."""
    if not hits.facets:
        return
    found = hits[:0].as_dict()
    if as_json:
        print_json([{key: found[key] for key in ("total", "facets")}])
        return
    for field, counts in found["facets"].items():
        shown = list(counts.items())[: _FACET_VALUES_ON_TERMINAL if sys.stdout.isatty() else None]
        print("\n" + table([field, "matches"], [[value, f"{count:,}"] for value, count in shown]))
        if len(shown) < len(counts):
            print(f"and {counted(len(counts) - len(shown), 'more value')}, which a pipe or --json gets too")


def print_texts(texts: Iterable[str], as_json: bool) -> None:
    if as_json:
        print_json({"text": text} for text in texts)
    else:
        sys.stdout.writelines(f"{printable(text)}\n" for text in texts)


def print_json(rows: Iterable[object]) -> None:
    for row in rows:
        print(printable(json.dumps(row, ensure_ascii=False)))


def print_info(info: dict[str, Any]) -> None:
    rows = {
        "Documents": f"{info['documents']:,}",
        "Deleted, still kept": f"{info['deleted']:,}",
        "Average length": f"{info['average_length']:,.1f} words, less stop words",
        "Size": f"{info['bytes'] / 1e6:,.2f} MB",
        "Segments": f"{info['segments']:,}" + f", in {info['shards']:,} shards" * bool(info["shards"]),
        "Language": info["language"] + (", stemmed" if info["stem"] else ", not stemmed"),
        "Folded": ", ".join(["case"] * info["lowercase"] + ["accents"] * info["fold_accents"]) or "nothing",
        "Names in code": "split" if info["code"] or info["word_rules"] > 1 else "not split",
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
        if value is True:
            yield f"--{name}"
        elif value is not False:
            for item in value if isinstance(value, list) else [value]:
                yield from (f"--{name}", item)


def fit_as_row(fit: TermFit) -> dict[str, Any]:
    tfs = range(min(max(fit.highest_count, _FEWEST_COUNTS), _MOST_COUNTS) + 1)
    row = {key: getattr(fit, key) for key in _FIT_KEYS} | {
        "scaled": fit.is_scaled,
        "shares": fit.shares.tolist(),
        "rates": fit.rates.tolist(),
        "note": fit.note,
        "caveat": fit.caveat,
        "posterior": fit.posterior(tfs).tolist(),
        "table": {name: column.tolist() for name, column in fit.table()._asdict().items()},
        "goodness": fit.goodness._asdict(),
        "one_poisson_goodness": fit.one_poisson_goodness._asdict(),
        "negative_binomial": _negative_binomial_as_row(fit),
        "elite_documents": [document._asdict() for document in fit.elite_documents()],
    }
    if fit.trace:
        row["trace"] = [step._asdict() for step in fit.trace]
    if fit.judged:
        row |= {key: getattr(fit.judged, key) for key in _WEIGHT_KEYS} | {"weight": fit.judged.weight(tfs).tolist()}
    return row


def _negative_binomial_as_row(fit: TermFit) -> dict[str, Any]:
    """JSON has no infinity, so an infinite shape is null."""
    expected, goodness = fit.negative_binomial_expected(fit.table()), fit.negative_binomial_goodness
    parameters: Any = jsonable(fit.negative_binomial._asdict())
    return {**parameters, "expected": expected.tolist(), "goodness": goodness._asdict()}


def print_words(words: Sequence[Topic], as_json: bool, if_none: str) -> None:
    if not words:
        print_message(if_none)
        return
    keys = [key for key in _COLUMNS if hasattr(words[0], key)]
    if as_json:
        print_json({key: getattr(word, key) for key in (*keys, "stem")} for word in words)
    else:
        rows = [[format(getattr(word, key), _COLUMNS[key][1]) for key in keys] for word in words]
        print(table([_COLUMNS[key][0] for key in keys], rows))


def print_comparison(result: Evaluation, per_query: bool, as_json: bool) -> None:
    by_system = result.per_query if per_query else {}
    scores = [(query, name, values) for name, by_query in by_system.items() for query, values in by_query.items()]
    if as_json:
        p_values, corrected = result.p_values, result.corrected_p_values
        print_json({"system": name, "query": query, **values} for query, name, values in scores)
        print_json(
            {"system": name, **means, "p": p_values.get(name), "corrected_p": corrected.get(name)}
            for name, means in result.means.items()
        )
        return
    if per_query:
        positions = {query: position for position, query in enumerate(result.queries)}
        labels = dict(zip(result.systems, result.labels, strict=True))
        rows = [[query, labels[name], *(f"{value:.4f}" for value in values.values())] for query, name, values in scores]
        rows.sort(key=lambda row: positions[row[0]])
        print(table(["query", "", *result.measures], rows, names=2), end="\n\n")
    print(result)


def check_plot(path: str | None) -> None:
    """Fail before the work begins if the picture could not be saved."""
    if path is not None:
        from eliteness.plots.canvas import check_destination

        check_destination(path)
