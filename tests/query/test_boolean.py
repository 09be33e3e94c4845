"""Boolean queries, against SQLite's FTS5 and against reading every document."""

import random
import sqlite3
from collections import Counter
from itertools import product

import pytest
from corpora import EVERYTHING, ONE_PASS, RandomCorpus

from eliteness import ArgumentError, Index
from eliteness.query.parser import MAX_DEPTH

FIELDS = "title", "text", "body"


def random_phrase(rng, corpus):
    words = rng.choice(list(corpus.live.values())) or ["unknown"]
    start = rng.randrange(len(words))
    return words[start : start + rng.choice([1, 1, 1, 2, 3])] if rng.random() < 0.9 else corpus.query()[:2]


def random_expression(rng, corpus, depth):
    """Return text that means the same in both syntaxes. It leaves most of the grouping to their precedence."""
    operands = []
    for _ in range(rng.choice([1, 2, 2, 3, 5])):
        field, words = rng.choice(["", "", "", "title:", "text:"]), random_phrase(rng, corpus)
        if depth and rng.random() < 0.3:
            operands.append(f"({random_expression(rng, corpus, depth - 1)})")
        else:
            operands.append(
                field + (f'"{" ".join(words)}"' if len(words) > 1 else words[0] + rng.choice(["", "", "*"]))
            )
    return operands[0] + "".join(f" {rng.choice(['AND', 'OR', 'OR', 'NOT'])} {operand}" for operand in operands[1:])


@pytest.mark.parametrize("seed", range(12))
def test_matches_are_those_of_fts5(seed, shrink):
    rng = random.Random(seed)
    corpus, database = RandomCorpus(rng, rng.choice([7, 150, 600]), shrink, store=True), sqlite3.connect(":memory:")
    database.execute(f"CREATE VIRTUAL TABLE documents USING fts5(id UNINDEXED, {', '.join(FIELDS)})")
    rows = [(id_, *(" ".join(fields.get(name, ())) for name in FIELDS)) for id_, fields in corpus.fields.items()]
    database.executemany("INSERT INTO documents VALUES (?, ?, ?, ?)", rows)
    for _ in range(25):
        # The first operator keeps a lone prefix from being optional, which would leave out stop words.
        query = f"unknown OR {random_expression(rng, corpus, 4)}"
        expected = {id_ for (id_,) in database.execute("SELECT id FROM documents WHERE documents MATCH ?", [query])}
        hits = corpus.pieced.search(query, EVERYTHING, syntax=True)
        assert (set(hits.ids), hits.total) == (expected, len(expected)), query
        assert hits == corpus.whole.search(query, EVERYTHING, syntax=True)
    database.close()


def is_near(text, phrase, slop):
    positions = [[at for at, word in enumerate(text) if word == term] for term in phrase]
    for chosen in product(*positions):
        moves = [at - place for place, at in enumerate(chosen)]
        if len(set(chosen)) == len(chosen) and max(moves) - min(moves) <= slop:
            return True
    return False


def random_query(rng, corpus, depth):
    """Return a query's text, the ids that it matches, and the weights of its words."""
    everything, kind = set(corpus.live), rng.choice(["phrase", "phrase", "range", *["AND", "OR", "NOT"] * depth])
    if kind == "phrase":
        words, slop, boost = random_phrase(rng, corpus), rng.choice([0, 1, 2, 5]), rng.choice([1, 1, 2])
        words = rng.sample(words, len(words))
        found = {id_ for id_ in everything for text in corpus.fields[id_].values() if is_near(text, words, slop)}
        return f'"{" ".join(words)}"~{slop}^{boost}', found, Counter(words * boost)
    if kind == "range":
        low, high = sorted(rng.choices(sorted(everything), k=2))
        return f"id:[{low} TO {high}}}", {id_ for id_ in everything if low <= id_ < high}, Counter()
    text, found, weights = random_query(rng, corpus, depth - 1)
    if kind == "NOT":
        return f"(NOT {text})", everything - found, Counter()
    other, also, more = random_query(rng, corpus, depth - 1)
    return f"({text} {kind} {other})", found & also if kind == "AND" else found | also, weights + more


@pytest.mark.parametrize("seed", range(2 * len(ONE_PASS)))
def test_a_match_scores_as_the_words_that_are_not_excluded(seed, shrink):
    rng = random.Random(seed)
    corpus, model = RandomCorpus(rng, rng.choice([7, 90]), shrink, store=True), ONE_PASS[seed % len(ONE_PASS)]
    texts, expected, where = [], [], rng.choice([None, {"id": {"gte": "d3"}}])
    for _ in range(6):
        text, found, weights = random_query(rng, corpus, 3)
        hits = corpus.whole.search(text, EVERYTHING, model=model, syntax=True, where=where)
        assert set(hits.ids) == {id_ for id_ in found if not where or id_ >= "d3"}, text
        assert corpus.pieced.score(text, hits.ids, model=model, syntax=True).tolist() == hits.scores.tolist()
        assert hits.ids == sorted(hits.ids, key=dict(zip(hits.ids, -hits.scores, strict=True)).get)
        if model not in ("tfidf-cosine", "elite-fast"):  # These saturate a word's repeats, and not its boost.
            scores = corpus.oracle.scores(dict(weights), model, keeps_stop_words=True)
            assert all(abs(hit.score - scores[hit.id][0]) <= 1e-5 * scores[hit.id][1] + 1e-9 for hit in hits), text
        texts.append(text)
        expected.append(hits)
    for k in 2, EVERYTHING:
        found = corpus.pieced.search_many(texts, k, model=model, syntax=True, where=where)
        assert found == [hits[:k] for hits in expected]


@pytest.fixture(scope="module")
def index():
    index = Index()
    index.add(
        [
            {"id": "vim", "title": "vim", "text": "the text editor", "section": "editors", "year": 1991},
            {"id": "gvim", "title": "gvim", "text": "vim editor with gtk", "section": "editors", "year": 1998},
            {"id": "emacs", "title": "emacs", "text": "editor of text, and more", "section": "editors", "year": 1985},
            {"id": "wifi", "title": "wi-fi tools", "text": "networks", "section": "net", "day": "2020-02-29"},
            {"id": "hifi", "title": "hi-fi tools", "text": "sound", "section": "sound", "year": 2005},
        ]
    )
    return index


@pytest.mark.parametrize(
    ("query", "ids"),
    [
        ("editor AND (emacs OR vim) NOT gtk", "emacs vim"),
        ("editor && (emacs || gtk)", "emacs gvim"),
        ("editor AND NOT vim", "emacs"),
        ("editor AND -vim", "emacs"),
        ("vim emacs NOT gtk", "emacs vim"),
        ("vim emacs AND text", "emacs vim"),
        ("NOT editor", "hifi wifi"),
        ("NOT NOT gtk", "gvim"),
        ("sound OR NOT tools", "emacs gvim hifi vim"),
        ("gtk (sound)", "gvim hifi"),
        ("+(gtk sound) editor", "gvim hifi"),
        ("editor -(gtk emacs)", "vim"),
        ("title:(vim OR emacs)", "emacs vim"),
        ("title:(vim sound)", "vim"),
        ("wi-fi AND tools", "wifi"),
        ("the AND editor", "vim"),
        ("gtk and sound or not", "gvim hifi"),
        ('"text editor"~2', "vim"),
        ('"text editor"~3', "emacs vim"),
        ('"vim gtk"~1', ""),
        ('"vim gtk"~2', "gvim"),
        ("year:[1991 TO 1998]", "gvim vim"),
        ("year:{1991 TO *]", "gvim hifi"),
        ("year:[* TO *] tools", "emacs gvim hifi vim"),
        ("tools -year:*", "wifi"),
        ("+editor year:<1991", "emacs"),
        ("day:[2020-02-01 to 2020-02-29]", "wifi"),
        ("section:net OR gtk", "gvim wifi"),
        ('section:(net OR "sound")', "hifi wifi"),
        ("emacz~1", "emacs"),
        ("emazz~1", ""),
        ("title:emazz~ NOT gtk", "emacs"),
    ],
)
def test_examples(index, query, ids):
    assert sorted(index.search(query, syntax=True).ids) == ids.split()


@pytest.mark.parametrize("syntax", [False, True])
def test_match_all_needs_every_word_but_the_stop_words(index, syntax):
    for query, ids in ("an editor for text", ["emacs", "vim"]), ("editor zebra", []), ("of and", ["emacs"]), ("", []):
        hits = index.search(query, match="all", syntax=syntax)
        assert hits == [hit for hit in index.search(query) if hit.id in ids]
        assert hits.total == index.count(query, match="all", syntax=syntax) == len(ids)
    assert index.search({"editor": 1, "gtk": 0}, match="all").ids == ["gvim"]
    assert sorted(index.search("text editor OR hi tools", match="all", syntax=True).ids) == ["emacs", "hifi", "vim"]


def test_a_boost_on_a_bracket_reaches_all_its_words(index):
    assert index.search("(vim^2 OR text)^1.5 gtk", syntax=True) == index.search({"vim": 3, "text": 1.5, "gtk": 1})


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("vim AND", "must come next, but the query ends, at character 8, the end"),
        ("OR vim", "but there is OR, at character 1: OR vim"),
        ("vim AND OR gtk", "at character 9: OR gtk"),
        ("vim (a OR b", r"never closed, at character 5: \(a OR b"),
        ("vim) a", r"never opened, at character 4: \) a"),
        ("vim ()", "at character 6"),
        ("vim ]", "closes no range, at character 5"),
        ("vim ~1", "~ must come right after a word or a phrase, at character 5"),
        ("(vim)~1", "~ must come right after"),
        ("a vim~3", "edits from 0 to 2, at character 3"),
        ("wi-fi+x~1", "one word"),
        ('a "text editor"~x', "slop is ~ and a whole number .* at character 3"),
        ("a [1 TO 2]", r"field:\[low TO high\].* at character 3"),
        ("year:[1 2]", r"field:\[low TO high\]"),
        ("year:[1 TO 2", r"field:\[low TO high\]"),
        ("year:[a TO b]", "holds no texts"),
        ("year:[1 TO 2]^2", "neither ~ nor"),
        ("a titel:vim", "no document has the field 'titel'.* searched fields are title.* at character 3"),
        ("(" * 100_000, f"at most {MAX_DEPTH} deep, at character {MAX_DEPTH + 1}"),
        ("NOT " * 100_000, "at most 1,000 operators"),
    ],
    ids=lambda value: value[:20],
)
def test_a_mistake_is_pointed_at(index, query, message):
    with pytest.raises(ArgumentError, match=message):
        index.search(query, syntax=True)


@pytest.mark.parametrize("model", ["bm25", "elite"])
def test_the_deepest_nesting_is_searched(index, model):
    query = "vim"
    for _ in range(MAX_DEPTH):
        query = f'editor AND NOT ("text editor" sound OR gtk AND {query})'
    assert sorted(index.search(query, syntax=True, model=model).ids) == ["emacs", "gvim"]


def test_none_lists_every_document_in_the_order_of_addition(index):
    hits = index.search(None, 2, offset=1)
    assert (hits.ids, hits.scores.tolist(), hits.total) == (["gvim", "emacs"], [0, 0], 5)
    assert str(hits[0].snippet) == "gvim | vim editor with gtk"
    assert index.search(None, where={"year": {"gt": 1995}}, model="elite").ids == ["gvim", "hifi"]
    assert (index.count(None), index.count(""), index.explain(None, "vim").score) == (5, 0, 0)
    assert [hits.ids for hits in index.search_many([None, "gtk", None], 1)] == [["vim"], ["gvim"], ["vim"]]


def test_documents_without_words_are_listed():
    index = Index()
    assert (index.search(None).ids, index.search(None).total) == ([], 0)
    index.add([{"text": "", "n": 1}, {"text": "", "n": 2}])
    assert [hits.ids for hits in index.search_many([None, "n:2", "NOT x", "x"], syntax=True)] == [
        ["0", "1"],
        ["1"],
        ["0", "1"],
        [],
    ]


def test_total_counts_what_paging_would_list(index):
    for options in {}, {"model": "rm3"}, {"where": {"section": "editors"}}, {"match": "all"}:
        assert index.search("text fi", 1, **options).total == len(index.search("text fi", EVERYTHING, **options))
    assert index.similar("vim", 1).total == len(index.similar("vim", EVERYTHING)) > 1


def test_an_unknown_option_is_named(index):
    with pytest.raises(TypeError, match="no option 'typo'"):
        index.search("vim", typo=True)
    with pytest.raises(ArgumentError, match="match must be 'any' or 'all'"):
        index.search("vim", match="every")
