"""Damages copies of an index and uses them. It runs as a program, so that a crash or a hang is seen as one."""

import random
import shutil
import sys
from collections import Counter
from pathlib import Path

import numpy as np

from eliteness import ElitenessError, Index
from eliteness.indexing import builder
from eliteness.storage.arrays import ArrayFile, Arrays

QUERIES = [*"pqrstuvw", "p q w", "n1* +p -q", '"v w"', "title:w r"]


def build(path, rng):
    index = Index.create(path)
    (source := path.with_name("source.txt")).write_text("p q")
    index.add(
        {
            "id": n,
            "title": rng.choice("pw"),
            "text": " ".join(rng.choices("pqrstuvw", range(1, 9), k=n % 7)) + f" n{n % 40}",
            "n": n,
            "tags": ["a", str(n % 3)][: n % 4],
        }
        for n in range(200)
    )
    index.add([{"id": 3, "text": "p q"}])
    index.sync(source)


def use(path):
    index = Index.open(path)
    searches = [
        {"k": 3},
        {"k": 300, "model": "bm25f:title=2"},
        {"model": "two-poisson:b=1", "where": {"n": {"lt": 99}}},
        {"sort": ["-tags", "n"], "collapse": "n", "facets": ["tags", "n=50"], "where": {"tags": {"glob": "?"}}},
    ]
    results = [
        hits
        for options in [*searches, {"model": "tfidf-cosine"}]
        for hits in index.search_many(QUERIES, syntax=True, **options)
    ]
    found = [(hits.ids, hits.scores.tolist(), hits.facets, [hit.document for hit in hits[:1]]) for hits in results]
    index.compact()
    return found, index.search("p q", 300).ids


def altered(rng, file, content):
    offset = rng.randrange(len(content))
    flipped = content[:offset] + bytes([content[offset] ^ 1 << rng.randrange(8)]) + content[offset + 1 :]
    other = rng.choice([sibling for sibling in sorted(file.parent.iterdir()) if sibling.stat().st_size]).read_bytes()
    zeroed = content[:offset] + bytes(len(content[offset : offset + 99])) + content[offset + 99 :]
    return rng.choice([flipped, flipped, flipped, zeroed, content[:offset], content + b"x", other])


def forged(rng, file, content):
    """Return altered content with good checksums, as a faulty or hostile writer would leave it."""
    original = ArrayFile(file, content)
    arrays, numbers = dict(original._arrays), dict(original._numbers)
    name = rng.choice([*arrays, *numbers])
    if name in numbers:
        numbers[name] = rng.choice([0, 1, 64, numbers[name] + 1, 2**31, 2**62])
    elif not len(arrays[name]):
        arrays[name] = np.ones(3, arrays[name].dtype)
    elif rng.random() < 0.2:
        arrays[name] = arrays[name][: rng.randrange(len(arrays[name]))]
    else:
        arrays[name] = arrays[name].copy()
        value = np.array(rng.choice([0, 1, 2, 200, 60_000, 2**32 - 1])).astype(arrays[name].dtype)
        arrays[name][rng.choice([slice(None), -1, *rng.choices(range(len(arrays[name])), k=4)])] = value
    return b"".join(Arrays(arrays, numbers).file_chunks(file.name))


def outcome_of(action, path):
    try:
        return action(path)
    except ElitenessError as error:
        return str(error)


def main(folder, kind, trials):
    rng, original, path, outcomes = random.Random(0), folder / "original", folder / "index", Counter()
    builder.WINDOW = 64
    build(original, rng)
    expected = use(shutil.copytree(original, path))
    for _ in range(trials):
        shutil.rmtree(path)
        files = sorted(shutil.copytree(original, path).iterdir(), key=lambda file: file.stat().st_size)
        file = rng.choice(
            [file for file in files + files[-1:] * 6 if file.suffix not in (".lock", kind == "forged" and ".json")]
        )
        content = file.read_bytes()
        file.write_bytes((forged if kind == "forged" else altered)(rng, file, content))
        is_unchanged = file.read_bytes().strip() == content.strip()
        report, outcome = outcome_of(lambda path: Index.open(path).check(), path), outcome_of(use, path)
        if kind == "altered" and not is_unchanged:
            assert file.name in report
            assert outcome == expected or file.name in outcome
        outcomes[isinstance(outcome, str)] += 1
    print(outcomes[True])


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2], int(sys.argv[3]))
