"""A seeded index with values of every kind, and a check of all that reads its columns against brute force."""

from collections import Counter
from itertools import pairwise

import numpy as np
import pytest
from column_values import FIELDS, order_of, ordered_values, random_filter, random_values, values_of
from corpora import EVERYTHING

from eliteness.values import as_number, as_time

WORDS = [f"w{n}" for n in range(12)]
# This document is deleted. It keeps a random filter from being refused for a kind of value that its field never had.
EVERY_KIND = {"id": "every kind", "text": "w0"} | {
    field: [1, "a", "2020-01-01"] for field in FIELDS if field != "title"
}
EVERY_KIND["title"] = ["1", "a", "2020-01-01"]


def random_document(rng, number):
    words = rng.choices(WORDS, [1 / rank for rank in range(1, len(WORDS) + 1)], k=rng.randrange(1, 6))
    return {"id": f"d{number}", "title": rng.choice(WORDS), "text": " ".join(words)} | random_values(rng)


def fill(index, rng, size):
    """Add documents in several commits, replace some and delete some. Returns the live ones by id, in order."""
    live = {}
    index.add([EVERY_KIND])
    for first, end in pairwise([0, *sorted(rng.choices(range(size), k=rng.randrange(3))), size]):
        added = [random_document(rng, rng.randrange(n + 1) if rng.random() < 0.1 else n) for n in range(first, end)]
        index.add(added, replace=True, threads=rng.choice([1, 3]))
        for document in added:
            live.pop(document["id"], None)
            live[document["id"]] = document
    deleted = rng.sample(list(live), len(live) // 10)
    index.delete([*deleted, EVERY_KIND["id"]])
    return {id_: document for id_, document in live.items() if id_ not in deleted}


def _greatest(document, field, key_of):
    return max((key for key in map(key_of, values_of(document, field)) if key is not None), default=None)


def _halved_weekly(document):
    moment = _greatest(document, "on", as_time)
    return moment and 0.5 ** (max((as_time("2020-03-01").time - moment.time).total_seconds(), 0) / (7 * 86_400))


def _of_size(function):
    return lambda document: None if (size := _greatest(document, "size", as_number)) is None else function(size)


BOOSTS = [
    ("size", _of_size(float)),
    ("log(size)", _of_size(lambda size: np.log(np.e + size))),
    (("size", lambda sizes: sizes // 500), _of_size(lambda size: size // 500)),
    ("decay(on, 1w, 2020-03-01)", _halved_weekly),
]
RANGES = {"mixed": [-5, "3.1", 7, 2**53 + 1], "tags": [7], "on": ["2020-01-31", "2020-02-15T12:00:00+02:00"]}


def _sorted(hits, live, sort):
    for item in reversed(sort):
        field, is_descending = item.lstrip("-"), item.startswith("-")
        keys = {id_: list(map(order_of, ordered_values(live[id_], field))) or [None] for id_, _ in hits}
        keys = {id_: found[-1 if is_descending else 0] for id_, found in keys.items()}
        present = sorted((hit for hit in hits if keys[hit[0]]), key=lambda hit: keys[hit[0]], reverse=is_descending)
        hits = present + [hit for hit in hits if not keys[hit[0]]]
    return hits


def _collapsed(hits, live, field):
    firsts = {}
    for id_, score in hits:
        values = ordered_values(live[id_], field)
        firsts.setdefault((order_of(values[0])[0], values[0]) if values else id_, (id_, score))
    return list(firsts.values())


def _value_counts(documents, field):
    distinct = ({(order_of(value)[0], value) for value in ordered_values(document, field)} for document in documents)
    return Counter(value for pairs in distinct for _, value in pairs)


def _range_counts(documents, field):
    edges, counts = list(map(order_of, RANGES[field])), Counter()
    for document in documents:
        keys = [key for key in map(order_of, ordered_values(document, field)) if key[0] == edges[0][0]]
        counts.update({sum(edge <= key for edge in edges) for key in keys})
    return [counts[bucket] for bucket in range(len(edges) + 1)]


def check_random_search(index, live, rng, model):
    """Start from the complete plain ranking, which other tests hold to brute force, and arrange that in Python."""
    words = rng.sample([*WORDS, "unknown"], rng.choice([1, 2, 4]))
    query = rng.choice([None, " ".join(words), " ".join(words), dict.fromkeys(words, -1)])
    options = (
        {"model": model, "match": rng.choice(["any", "any", "all"])} if isinstance(query, str) else {"model": model}
    )
    if rng.random() < 0.4:
        options["where"], _ = random_filter(rng)
    plain, position = index.search(query, EVERYTHING, **options), {id_: n for n, id_ in enumerate(live)}
    hits = [(hit.id, hit.score) for hit in plain]
    if rng.random() < 0.4:
        options["boost"], factor_of = rng.choice(BOOSTS)
        factors = [1 if (factor := factor_of(live[id_])) is None else factor for id_ in plain.ids]
        scores = index.score(query, plain.ids, **options).tolist()
        assert scores == pytest.approx((plain.scores * np.array(factors, float)).tolist(), rel=1e-6)
        hits = sorted(zip(plain.ids, scores, strict=True), key=lambda hit: (-hit[1], position[hit[0]]))
        for id_, score in hits[:1]:
            explained = index.explain(query, id_, **options)
            total = sum(term.score for term in explained.terms) + explained.addend
            assert explained.score == score == pytest.approx(total, rel=1e-4, abs=1e-4 * max(explained.boost, 1))
    if rng.random() < 0.7:
        options["sort"] = [rng.choice(["", "-"]) + field for field in rng.sample(FIELDS, rng.choice([1, 1, 2, 3]))]
        hits = _sorted(hits, live, options["sort"])
    if rng.random() < 0.4:
        options["collapse"] = rng.choice(FIELDS)
        hits = _collapsed(hits, live, options["collapse"])
    counted, ranged = rng.sample(FIELDS, 2), rng.choice(list(RANGES))
    counted = [field for field in counted if field != ranged]
    k, offset = rng.choice([1, 3, 10, 100, EVERYTHING]), rng.choice([0, 0, 4])
    found = index.search(query, k, offset=offset, facets=[*counted, {ranged: RANGES[ranged]}], **options)
    assert [(hit.id, hit.score) for hit in found] == hits[offset : offset + k], (query, options)
    assert found.total == len(plain)
    documents = [live[id_] for id_ in plain.ids]
    assert list(found.facets[ranged].values()) == _range_counts(documents, ranged)
    for field in counted:
        assert found.facets[field] == _value_counts(documents, field), field
        assert list(counts := found.facets[field].values()) == sorted(counts, reverse=True)
