import random
from collections import Counter
from contextlib import suppress

import pytest
from corpora import EVERYTHING, ONE_PASS, STOP_WORDS, RandomCorpus

from eliteness import BM25F, ArgumentError, Index, NotStoredError
from eliteness.query import parser


def random_clause(rng, corpus):
    """Its sign, field, words, whether they are a prefix, and boost."""
    words = rng.choice(list(corpus.live.values())) or ["unknown"]
    start = rng.randrange(len(words))
    words = words[start : start + rng.choice([1, 1, 1, 2, 2, 4])] if rng.random() < 0.8 else corpus.query()[:2]
    is_prefix = len(words) == 1 and rng.random() < 0.2 and words[0] not in STOP_WORDS
    return (
        rng.choice(["", "", "+", "-"]),
        rng.choice([None] * 4 + ["title", "text", "body"]),
        words,
        is_prefix,
        rng.choice([1, 1, 2.5, 0]),
    )


def as_text(sign, field, words, is_prefix, boost):
    text = f'"{" ".join(words)}"' if len(words) > 1 else words[0] + "*" * is_prefix
    return sign + f"{field}:" * bool(field) + text + f"^{boost}" * (boost != 1)


def holds(fields, field, phrases):
    texts = [words for name, words in fields.items() if field in (None, name)]
    return any(text[at : at + len(phrase)] == phrase for phrase in phrases for text in texts for at in range(len(text)))


@pytest.mark.parametrize("seed", range(42))
def test_operators_narrow_the_hits_and_change_no_score(seed, shrink):
    rng = random.Random(seed)
    corpus, model = RandomCorpus(rng, rng.choice([7, 150, 600]), shrink, store=True), ONE_PASS[seed % len(ONE_PASS)]
    texts, expected = [], []
    for _ in range(8):
        clauses = [random_clause(rng, corpus) for _ in range(rng.choice([1, 1, 2, 3]))]
        passing, weights, stop_words = set(corpus.live), Counter(), Counter()
        for sign, field, words, is_prefix, boost in clauses:
            completed = [[word] for word in corpus.oracle.df if word.startswith(words[0]) and word not in STOP_WORDS]
            phrases, narrows = completed if is_prefix else [words], sign or field or len(words) > 1
            if narrows:
                passing = {id_ for id_ in passing if holds(corpus.fields[id_], field, phrases) == (sign != "-")}
            for word in (word for phrase in phrases for word in phrase if sign != "-"):
                (stop_words if word in STOP_WORDS and not narrows else weights)[word] += boost
        texts.append(" ".join(as_text(*clause) for clause in clauses))
        scores = corpus.oracle.scores(dict(weights or stop_words), model, keeps_stop_words=True)
        hits = corpus.whole.search(texts[-1], EVERYTHING, model=model, syntax=True)
        assert set(hits.ids) == {id_ for id_ in passing if scores[id_][2]}, texts[-1]
        assert corpus.pieced.count(texts[-1], syntax=True) == len(hits)
        assert corpus.pieced.score(texts[-1], hits.ids, model=model, syntax=True).tolist() == hits.scores.tolist()
        # The first two saturate a word's repeats, and not its boost. The variants of a prefix count as one term.
        if model not in ("tfidf-cosine", "elite-fast") and "*" not in texts[-1]:
            assert all(abs(hit.score - scores[hit.id][0]) <= 1e-5 * scores[hit.id][1] + 1e-9 for hit in hits)
        expected.append(hits)
    for k in 2, EVERYTHING:
        assert corpus.pieced.search_many(texts, k, model=model, syntax=True) == [hits[:k] for hits in expected]


@pytest.fixture(scope="module")
def index():
    index = Index()
    index.add(["to be or not to be", "Red kites run", "a kite, red and aerodynamic", "東京の天気は晴れ", "気天 x86 64"])
    index.add({"id": "split", "Title": "the red", "text": "kite is x86-64"})
    return index


@pytest.mark.parametrize(
    ("query", "ids"),
    [
        ('"red kite"', ["1"]),
        ("“RED KITES” aerodynamic", ["1"]),
        ('"not to be"', ["0"]),
        ('"be to"', []),
        ('red -"red kite"', ["2", "split"]),
        ("+天気", ["3"]),
        ("TITLE:red", ["split"]),
        ('text:"is x86-64"', ["split"]),
        ("abstract:red", []),
        ("red -title:re*", ["1", "2"]),
        ("aerodynami* ru*", ["1", "2"]),
        ("runn*", []),  # No document has a word that starts so.
        ("+zz* red", []),
        ("+an* red", ["2"]),
        ("-red", []),
        ("kite - red + 10:30 http://x", ["1", "2", "split"]),
        ('""', []),
    ],
)
def test_examples(index, query, ids):
    assert sorted(index.search(query, syntax=True).ids) == ids


def test_without_syntax_all_is_text(index):
    assert index.search('-red "kite^ title:run*') == index.search("red kite title run")


def test_a_phrase_of_terms_with_long_numbers():
    words = [f"w{number}" for number in range(20_000)]
    index = Index(stem=False)
    index.add([" ".join(words), " ".join(reversed(words)), " ".join(words[::2])])
    for start in 0, 120, 16_380, 19_950:
        for length in 2, 40:
            assert index.search(f'"{" ".join(words[start : start + length])}"', syntax=True).ids == ["0"]
        for slop, ids in (0, ["2"]), (1, ["2", "0"]), (3, ["2", "0", "1"]):
            assert index.search(f'"w{start} w{start + 2}"~{slop}', syntax=True).ids == ids


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ('"red kite', "no closing quote"),
        ("year:1961", "no document has the field 'year'.* The searched fields are title"),
        ("red^high", "a boost is"),
        ("red ^2", "a boost is"),
        ("*", "a prefix must be"),
        ("x86=6*", "a prefix must be"),
        ("+a " * 1001, "at most 1,000 operators"),
        ({"red": 1}, "must be a string"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_mistake_is_named(index, query, message):
    with pytest.raises(ArgumentError, match=message):
        index.search(query, syntax=True)


def test_expansions_are_limited(index, monkeypatch):
    monkeypatch.setattr(parser, "MAX_EXPANSIONS", 1)
    with pytest.raises(ArgumentError, match="prefixes match more than 1 words"):
        index.search("r*", syntax=True)


def test_any_text_is_parsed_or_refused(index):
    rng, pieces, parsed = (
        random.Random(0),
        [*'+-"*^: “”\0\ud800天.2()~[]', " AND ", " NOT ", " OR ", "id:[0 TO 2]", "red", "kite", "title:", "the"],
        0,
    )
    for _ in range(3000):
        query = "".join(rng.choices(pieces, k=rng.randint(0, 8)))
        with suppress(ArgumentError):
            assert len(index.search(query, syntax=True)) == index.count(query, syntax=True)
            parsed += 1
    assert parsed > 700


def test_phrases_need_the_word_order():
    index = Index(store=False)
    index.add(["red kite", "red jay"])
    assert index.search("+re* -kite", syntax=True).ids == ["1"]
    with pytest.raises(NotStoredError, match="phrases"):
        index.search('"red kite"', syntax=True)


def test_bm25f_saturates_a_word_once_over_all_fields():
    index = Index()
    index.add(
        [
            {"id": "A", "title": "ox", "body": "ox"},
            {"id": "B", "title": "ox", "body": "elk"},
            {"title": "elk", "body": "x"},
        ]
    )
    assert index.search("ox elk", model=BM25F()).ids[0] == "B"
    index.set_default_model(BM25F({"Title": 2}, field_b={"body": 0.5}))
    assert str(index.default_model) == "bm25f:k1=1.5,b=0.75,title=2,body.b=0.5"
    for call in index.set_default_model, lambda model: index.search("ox", model=model):
        with pytest.raises(ArgumentError, match="no parameter or searched field 'titel'"):
            call("bm25f:titel=2")


def test_operators_in_quotes_are_words():
    (index := Index()).add(["ox and elk", "f(x)"])
    assert index.search('"ox AND elk" and', syntax=True).ids == ["0"]
    assert index.search('"f(x)"', syntax=True).ids == ["1"]


@pytest.mark.parametrize("model", ["bm25", "elite"])
def test_a_snippet_and_highlights_show_the_phrase(model):
    (index := Index()).add(["kite or red jay, " * 3 + "filler " * 300 + "a red kite", "jay"])
    hit = index.search('"red kite"', syntax=True, model=model)[0]
    assert str(hit.snippet).endswith("a red kite")
    assert hit.highlights == {"text": [(2153, 2156), (2157, 2161)]}
