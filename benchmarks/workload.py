"""The corpus and the queries of a benchmark."""

import json
import random
from pathlib import Path

LONG_QUERY_WORDS = 60
WARM_UP_SHARE = 10


def load_corpus(path: Path) -> tuple[list[str], list[str]]:
    """Ids and texts (title plus text) of a JSON Lines corpus."""
    ids, texts = [], []
    with path.open(encoding="utf-8") as lines:
        for number, line in enumerate(lines):
            row = json.loads(line)
            ids.append(str(row.get("_id", row.get("id", number))))
            texts.append(f"{row['title']} {row['text']}" if row.get("title") else row["text"])
    return ids, texts


def load_queries(path: Path) -> list[str]:
    """One query a line, as plain text or as JSON with a `text` key."""
    lines = [line for line in path.read_text(encoding="utf-8").splitlines() if line.strip()]
    return [json.loads(line)["text"] for line in lines] if path.suffix == ".jsonl" else lines


def long_queries(texts: list[str], count: int) -> list[str]:
    """The first words of random documents."""
    chosen = random.Random(0).sample(texts, min(count, len(texts)))
    return [" ".join(text.split()[:LONG_QUERY_WORDS]) for text in chosen]


def split(queries: list[str], limit: int) -> tuple[list[str], list[str]]:
    """Distinct queries, as a warm-up set and a timed set that share none."""
    distinct = list(dict.fromkeys(queries))
    random.Random(0).shuffle(distinct)
    distinct = distinct[:limit]
    cut = max(1, len(distinct) // WARM_UP_SHARE)
    return distinct[:cut], distinct[cut:]
