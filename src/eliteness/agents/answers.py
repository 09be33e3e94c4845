"""What the tools answer: plain text, which costs an agent fewer tokens than JSON does."""

import json
from collections.abc import Iterable
from itertools import islice
from typing import Any

from eliteness._util.text import counted, first_few, jsonable, printable, printable_lines
from eliteness.errors import ArgumentError
from eliteness.index import Index, searcher_of
from eliteness.results.hits import Hit, Hits
from eliteness.results.passages import Place, around, bookkeeping_keys, path_of, place_of, shortest_path
from eliteness.results.samples import sample
from eliteness.storage.reader import IndexReader

MAX_CHARACTERS = 20_000
"""No answer is longer."""
_NOTE_CHARACTERS, _LINE_CHARACTERS, _BEFORE_MATCH, _FIELDS_CHARACTERS = 400, 200, 60, 1000
_MAX_NAMES = 50


def clipped(text: str, limit: int = MAX_CHARACTERS) -> str:
    return text if len(text) <= limit else text[: limit - 1] + "…"


def hit_list(reader: IndexReader, hits: Hits, offset: int) -> str:
    """Return where each hit is, and its best line or its snippet. Hits that do not fit are left for the next page."""
    entries, size = [], _NOTE_CHARACTERS
    for hit in hits:
        entry = clipped(_hit_entry(reader, hit), MAX_CHARACTERS - _NOTE_CHARACTERS - 1)
        if (size := size + len(entry) + 1) > MAX_CHARACTERS:
            break
        entries.append(entry)
    end, total = offset + len(entries), hits.total
    more = f" For more, use offset={end}." if end < total else ""
    return "\n".join([f"Hits {offset + 1}-{end} of {total:,}.{more}", *entries])


def _hit_entry(reader: IndexReader, hit: Hit) -> str:
    document = hit.document if reader.is_stored else {}
    heading = _heading(hit.id, hit.path, document, place_of(document, reader.fields.plain_key))
    if not reader.is_stored:
        return heading
    if not (line := hit.line):
        return f"{heading}\n  {printable(str(hit.snippet))}"
    start = max(min(line.column - _BEFORE_MATCH, len(line.text) - _LINE_CHARACTERS), 0)
    shown = "…" * bool(start) + clipped(line.text[start:].strip(), _LINE_CHARACTERS)
    return f"{heading}\n  {line.number}: {printable_lines(shown)}"


def _heading(id_: str, path: str | None, document: dict[str, Any], place: Place | None) -> str:
    location = shortest_path(path) if path else str(document["file"]) if place else ""
    if place:
        location += f":{place.first}-{place.last}" if place.last else f", {place.unit} {place.first}"
    title = (document.get("section") or document.get("title")) if place else None
    words = [location, f"id={json.dumps(id_, ensure_ascii=False)}"]
    words += [f"({clipped(title, _LINE_CHARACTERS)})"] if isinstance(title, str) else []
    return printable(" ".join(filter(None, words)))


def passage_list(reader: IndexReader, id_: str, before: int, after: int, start: int) -> str:
    """Return a passage, from the character `start` on, and as many of its nearest neighbours as fit."""
    doc_ids, room = around(reader, id_, before, after), MAX_CHARACTERS - _NOTE_CHARACTERS
    ids, own = list(doc_ids), _passage(reader, id_, doc_ids[id_])
    if start >= len(own):
        raise ArgumentError(f"start is {start:,}, and the passage has only {len(own):,} characters")
    if len(own) - start > room:
        return f"{own[start : start + room]}\n[It goes on. For the rest, use start={start + room}.]"
    shown, room = {id_: own[start:]}, room - (len(own) - start)
    for _, other in sorted((abs(position - ids.index(id_)), other) for position, other in enumerate(ids))[1:]:
        text = _passage(reader, other, doc_ids[other])
        if (room := room - len(text) - 2) < 0:
            break
        shown[other] = text
    left_out = [f"[{counted(len(ids) - len(shown), 'further passage')} did not fit.]"] * (len(shown) < len(ids))
    return "\n\n".join([*(shown[other] for other in ids if other in shown), *left_out])


def _passage(reader: IndexReader, id_: str, doc_id: int) -> str:
    document, key = reader.document(doc_id), reader.fields.plain_key
    place = place_of(document, key)
    heading = _heading(id_, path_of(reader, doc_id), document, place)
    if not place or not isinstance(text := document.get(key), str):
        return f"{heading}\n{_as_json(document)}"
    hidden = {key, *bookkeeping_keys(document)}
    fields = {name: value for name, value in document.items() if name not in hidden}
    if place.last:
        text = "\n".join(f"{number}: {line}" for number, line in enumerate(text.split("\n"), place.first))
    return "\n".join([heading, *[clipped(_as_json(fields), _FIELDS_CHARACTERS)] * bool(fields), printable_lines(text)])


def _as_json(value: object) -> str:
    return printable(json.dumps(jsonable(value), ensure_ascii=False))


def description(index: Index) -> str:
    info, reader = index.info(), searcher_of(index).reader
    lines = [
        f"{counted(info['documents'], 'document')}, ranked by {info['model']}. A long file is split into passages.",
        f"Language: {info['language']}.",
        f"Sources: {_listed(map(shortest_path, info['sources'])) or 'none'}",
    ]
    if names := [entry.name for entry in reader.snapshot.registry.files.all().values() if entry.name]:
        tops = sorted({"".join(name.partition("/")[:2]) for name in names}, key=lambda top: (top[-1] != "/", top))
        lines.append(f"{counted(len(names), 'file')}, whose paths start with: {_listed(tops)}")
    if reader.is_stored:
        keys = dict.fromkeys(str(key) for document in sample(reader) for key in document)
        lines.append(f"Fields in a sample of the documents: {_listed(keys)}")
    else:
        lines.append("The documents are not stored, so only their ids can be given.")
    return clipped("\n".join(map(printable, lines)))


def _listed(names: Iterable[str]) -> str:
    return first_few([clipped(name, _LINE_CHARACTERS) for name in islice(names, _MAX_NAMES + 1)], _MAX_NAMES)
