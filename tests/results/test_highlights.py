"""Where a query matches in a stored document, and hits as plain JSON."""

import json
import pickle
import random
import re
from datetime import UTC, datetime

import pytest

from eliteness import ArgumentError, Index, NotStoredError


def marked(hit):
    def text_at(path):
        value = hit.document
        for key in path.split("."):
            value = value[int(key) if isinstance(value, list) else key]
        return str(value)

    return {path: [text_at(path)[start:end] for start, end in spans] for path, spans in hit.highlights.items()}


def test_offsets_are_those_that_a_regular_expression_finds():
    rng, words = random.Random(2), ["tea", "TEA", "café", "Straße", "чай", "𝔞𝔟", "İx", "pot"]
    texts = [
        "".join(rng.choice(words) + rng.choice([" ", ",\r\n", " 😀 ", " \ud800 "]) for _ in range(9)) for _ in range(50)
    ]
    (index := Index()).add(texts)
    hits = index.search("teas cafe чай", k=50)
    assert len(hits) > 40
    for hit in hits:
        assert hit.highlights == {
            "text": [match.span() for match in re.finditer("tea|TEA|café|чай", texts[int(hit.id)])]
        }


@pytest.mark.parametrize(
    ("query", "options", "expected"),
    [
        ("the wings", {}, {"Title": ["Wing"], "text": ["wing", "wing"], "notes.en.1": ["wings"]}),
        ("title:wing", {"syntax": True}, {"Title": ["Wing"]}),
        ('"wing flutter"', {"syntax": True}, {"text": ["wing", "flutter"]}),
        ('"flutter long"~9', {"syntax": True}, {"text": ["flutter", "long"]}),
        ("long OR (tests NOT flutter)", {"syntax": True}, {"Title": ["tests"], "text": ["long"]}),
        ({"long": 1, "flutter": -1}, {}, {"text": ["long"]}),
        ("flutetr", {"typos": True}, {"text": ["flutter"]}),
        ("flut", {"prefix": True}, {"text": ["flutter"]}),
        ("glider", {"synonyms": {"glider": "long wing"}}, {"text": ["long", "wing"]}),
        ("1961 7", {}, {"body.0": ["1961"]}),
        ("東京の天気", {}, {"body.1": ["東京の天気"]}),
        (None, {}, {}),
    ],
    ids=str,
)
def test_what_is_marked(query, options, expected):
    (index := Index()).add(
        {
            "Title": "Wing tests",
            "text": "The wing flutter of a long wing",
            "body": [1961, "今 東京の天気"],
            "notes": {"en": [7, "No wings"]},
            "other": "wing",
        }
    )
    assert marked(index.search(query, **options)[0]) == expected


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ('"the wi fi router"', ["the", "wi", "fi", "router"]),
        ('"the wifi router"', ["the", "wi-fi", "router"]),
        ('"the wi-fi router"', ["the", "wi-fi", "router"]),
        ('"in c code"', ["in", "C", "code"]),
        ('"in C++ code"', ["in", "C++", "code"]),
    ],
)
def test_a_phrase_is_marked_however_its_compounds_are_written(query, expected):
    (index := Index()).add("Set the wi-fi router in C++ code, in the morning")
    assert marked(index.search(query, syntax=True)[0]) == {"text": expected}


def test_names_in_code_and_a_users_tokens():
    (code := Index(code=True)).add("x = getUserName(user)")
    assert marked(code.search("user")[0]) == {"text": ["User", "user"]}
    (own := Index(tokenizer=lambda text: [*text.split(), "added"])).add("é C++ and C#")
    assert marked(own.search("C++")[0]) == {"text": ["C++"]}


def test_hits_are_plain_json():
    (index := Index()).add(["pot", {"text": "tea", "on": datetime(2020, 1, 2, tzinfo=UTC), "x": [float("nan")]}])
    hits = index.search("tea")
    row = {"id": "1", "score": hits[0].score, "normalized_score": hits[0].normalized_score, "snippet": "tea"}
    row |= {
        "highlights": {"text": [[0, 3]]},
        "document": {"text": "tea", "on": "2020-01-02 00:00:00+00:00", "x": [None]},
    }
    assert json.loads(json.dumps(hits.as_dict(), allow_nan=False)) == hits.as_dict() == {"hits": [row], "total": 1}
    assert pickle.loads(pickle.dumps(hits)).as_dict() == {"hits": [hits[0].as_dict([])]}
    with pytest.raises(ArgumentError, match="any of normalized_score"):
        hits[0].as_dict(["title"])


def test_without_stored_documents():
    (index := Index(store=False)).add("tea")
    assert list(index.search("tea")[0].as_dict()) == ["id", "score", "normalized_score"]
    with pytest.raises(NotStoredError):
        _ = index.search("tea")[0].highlights
