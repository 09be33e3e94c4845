"""Snippets, whose kernel is held to the same rules in plain Python."""

import random
import sys
from concurrent.futures import ThreadPoolExecutor
from itertools import count, product
from string import ascii_lowercase

import pytest
from msgspec.structs import replace
from naive_snippets import snippet_parts

from eliteness import ArgumentError, Index
from eliteness.analysis.analyzer import Analyzer
from eliteness.analysis.config import Functions
from eliteness.index import searcher_of
from eliteness.results import word_cache
from eliteness.results.snippets import Sought, best_snippets

WORDS = [
    *(
        "wing",
        "Wings",
        "flutter",
        "fluttered",
        "the",
        "of",
        "IT",
        "it",
        "vitamin A",
        "dying",
        "Yes",
        "don't",
        "l'homme",
    ),
    *("Node.js", "getUserName", "snake_case", "__init__", "C++", ".NET", "#tag-line", "v1.2", "10,000", "x²", "ʼem"),
    *("Café", "e\u0301clair", "Éclair", "ﬁn", "Straße", "книгами", "الكتاب", "東京の天気", "🙂🙂", "\x1b[1mbold"),
    *("w" * 320, "é" * 310, "a\0b", "filler", "filler", "more", "text"),
]
GAPS = [*[" "] * 30, ", ", ". ", "  ", "\n", "\n    ", "\t", "\u00a0", " \u3000", "-", "", "." * 330, " " * 250]
ANALYSES = [
    {},
    {"code": True},
    {"language": "arabic"},
    {"lowercase": False, "fold_accents": False, "stem": False},
    {"tokenizer": lambda text: [word.replace("of", "absent") for word in text.split(" ")]},
    {"stem": lambda word: word[::-1]},
]


def analyzer_of(**options):
    return searcher_of(Index(**options)).reader.analyzer


def random_source(rng, words):
    text = "".join(rng.choice(GAPS) + rng.choice(words) for _ in range(rng.choice([0, 1, 5, 30, 120])))
    text += rng.choice(["", *GAPS])
    within = tuple(sorted(rng.randint(0, len(text)) for _ in range(2))) if rng.random() < 0.2 else None
    return text, rng.random() < 0.3, within


@pytest.mark.parametrize("options", ANALYSES)
def test_the_kernel_agrees_with_plain_python(options):
    rng, analyzer = random.Random(0), analyzer_of(**options)
    for _ in range(150):
        words = [*rng.sample(WORDS, rng.randint(2, 20)), *["half\ud800pair"] * (rng.random() < 0.1)]
        terms = analyzer.terms(analyzer.split(" ".join(rng.sample(words, 2)) + " wing"))
        phrases = {tuple(rng.choices(terms, k=2)) for _ in range(rng.choice([0, 0, 2]))}
        sought = Sought(rng.sample(terms, rng.randint(0, len(terms))), terms[: rng.randint(0, 2)], phrases)
        sources = [random_source(rng, words) for _ in range(rng.randint(1, 5))]
        for source, snippet in zip(sources, best_snippets(sources, sought, analyzer), strict=True):
            assert snippet.parts == snippet_parts(*source, sought, analyzer), (source, sought)


def test_the_first_word_rules_have_snippets_too():
    rng = random.Random(1)
    for is_code in False, True:
        config = searcher_of(Index(code=is_code)).snapshot.settings.analysis
        analyzer = Analyzer(replace(config, word_rules=1), Functions())
        sought = Sought(terms := analyzer.terms(["user", "wing", "case"]), terms, set())
        sources = [random_source(rng, WORDS) for _ in range(50)]
        expected = [snippet_parts(*source, sought, analyzer) for source in sources]
        assert [snippet.parts for snippet in best_snippets(sources, sought, analyzer)] == expected


def test_all_white_space_is_collapsed_and_nothing_else():
    characters = [chr(code) for code in range(sys.maxunicode + 1) if code < 0x3100 or chr(code).isspace()]
    sources = [(f"{each}a{each}{each}b{each}", False, None) for each in characters]
    snippets = best_snippets(sources, Sought([], [], set()), analyzer_of())
    assert list(map(str, snippets)) == [" ".join(text.split()) for text, _, _ in sources]


def test_no_word_is_skipped_for_starting_otherwise_than_its_term():
    endings = ["", "s", "ed", "ing", "ies", "ied", "ying", "ly", "ingly", "ation", "e", "-x", "'s", "\u0301", "2"]
    starts = map("".join, product(ascii_lowercase, ["", *ascii_lowercase]))
    analyzer = analyzer_of(fold_accents=False)
    for text in map("".join, product(starts, endings)):
        terms = analyzer.terms(analyzer.split(text))[:1]
        assert best_snippets([(text, False, None)], Sought(terms, terms, set()), analyzer)[0].parts[0][1], text


@pytest.mark.parametrize("text", ["", "é", "x é", "x " * 100 + "é" * 30000], ids=len)
def test_texts_that_fill_the_buffers(text):
    analyzer, sought = analyzer_of(), Sought(["x"], ["x"], set())
    sources = [(text, False, None)] * (150_000 // (len(text) + 2))
    expected = {source: snippet_parts(*source, sought, analyzer) for source in set(sources)}
    assert [snippet.parts for snippet in best_snippets(sources, sought, analyzer)] == list(map(expected.get, sources))


def test_snippets_can_be_read_in_any_order_and_from_any_thread(monkeypatch):
    monkeypatch.setattr(word_cache, "_MAX_ENTRIES", 10)
    index = Index()
    index.add({"id": n, "text": f"t{n} tea" + " filler" * 6000 * (n % 7 == 0)} for n in range(35))
    hits = list(index.search("teas", 100))
    random.Random(0).shuffle(hits)
    with ThreadPoolExecutor(3) as threads:
        found = list(threads.map(lambda hit: hit.snippet.parts[:2], hits))
    assert found == [((f"t{hit.id} ", False), ("tea", True)) for hit in hits]


def test_a_tokenizer_that_changes_its_mind_is_refused():
    sizes = count(1)
    analyzer = analyzer_of(tokenizer=lambda text: ["tea"] * (next(sizes) if text == "tea" else 1))
    with pytest.raises(ArgumentError, match="the same tokens"):
        best_snippets([("tea", False, None)], Sought(["tea"], ["tea"], set()), analyzer)
