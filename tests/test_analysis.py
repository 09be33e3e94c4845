import random
import re
import unicodedata

import pytest
import Stemmer

from eliteness import Index
from eliteness.analysis.analyzer import Analyzer
from eliteness.analysis.scan import scan, split
from eliteness.analysis.vocabulary import Vocabulary


def terms(text):
    return Analyzer("english", False, []).query_terms([text])[0]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Snake_case, x86-64 & 3.14", "snake case x86 64 3 14"),
        ("STRASSE Straße ΟΔΟΣ οδός", "strasse strasse οδοσ οδοσ"),
        ("ﬁnal ＡＢＣ１２ x²", "final abc12 x2"),
        ("Łódź Ærø İstanbul Việt", "lodz aero istanbul viet"),
        ("мой мои", "мой мои"),
        ("co\u00adoperate zero\u200bwidth", "cooperate zero width"),
        ("كِتَاب", "كتاب"),
        ("東京都", "東 東京 京 京都 都"),
        ("iPhone手机、好", "iphone 手 手机 机 好"),
        ("ｶﾞｽ", "ガ ガス ス"),
        ("𠮷田 𝐛𝐨𝐥𝐝 🙂ok", "𠮷 𠮷田 田 bold ok"),
        ("nul\0byte \ud800lone \x1b[0m \u0301", "nul byte lone 0m"),
    ],
)
def test_words_and_folding(text, expected):
    assert terms(text) == expected.split()


@pytest.mark.parametrize("text", ["학교에서", "がっこう", "Ångström", "йод", "தமிழ்", "ज़रूर", "น้ำ"])
def test_composition_makes_no_difference(text):
    assert terms(unicodedata.normalize("NFD", text)) == terms(unicodedata.normalize("NFC", text)) != []


def test_the_compiled_scan_agrees_with_a_regular_expression():
    rng = random.Random(0)
    alphabet = [chr(code) for code in range(128)] + list("abcXYZ019" * 30)
    texts = ["".join(rng.choices(alphabet, k=rng.randrange(40))) for _ in range(2000)]
    words = scan([text.encode() for text in texts])
    found = [words.text[start:end].tobytes().decode() for start, end in words.spans]
    for number, text in enumerate(texts):
        expected = re.findall("[a-z0-9]+", text.lower())
        assert found[words.bounds[number] : words.bounds[number + 1]] == split(text) == expected


def test_any_text_finds_itself():
    rng = random.Random(1)
    pages = [
        0,
        0x80,
        0x300,
        0x400,
        0x600,
        0x900,
        0xE00,
        0x1100,
        0x3040,
        0x4E00,
        0xD800,
        0xFB00,
        0xFE00,
        0xFF00,
        0x1F600,
    ]
    texts = ["".join(chr(rng.choice(pages) + rng.randrange(256)) for _ in range(12)) for _ in range(500)]
    index = Index()
    index.add(texts)
    for number, (text, hits) in enumerate(zip(texts, index.search_many(texts, k=500), strict=True)):
        hit = hits[hits.ids.index(str(number))]
        assert hit.document == {"text": text}
        assert any(is_match for _, is_match in hit.snippet.parts)


def test_each_distinct_word_is_stemmed_once(monkeypatch):
    analyzer, stemmed = Analyzer("english", True, []), []
    monkeypatch.setattr(analyzer._stemmer, "stems", lambda words: stemmed.extend(words) or words)
    vocabulary, words = Vocabulary(analyzer), [f"w{n}{'x' * (n % 300)}" for n in range(3000)]
    for _ in range(2):
        numbers = vocabulary.add(scan([" ".join(words + words).upper().encode()]))
        assert numbers.tolist() == list(range(3000)) * 2
    assert stemmed == words


def test_stop_words():
    index = Index()
    index.add(["To be or not to be", "a willing horse", "the will", "horse"])
    assert index.search("to be or not to be").ids == ["0"]
    assert index.search("willing").ids == ["1"]
    assert index.search("will").ids == ["2"]
    assert index.search("the horse") == index.search("horse")
    assert index.search("the unknown").ids == []
    assert index.info()["average_length"] == (1 + 2 + 1 + 1) / 4
    assert len(index.info()["stopwords"]) == 33


def test_stop_words_can_be_replaced():
    index = Index(stopwords=["Über"])
    index.add(["uber alles", "the end"])
    assert index.search("ÜBER the").ids == ["1"]


def test_the_language_chooses_the_stemmer():
    for language, expected in [("German", ["0"]), ("english", [])]:
        index = Index(language=language)
        index.add(["Häuser"])
        assert index.search("Haus").ids == expected


@pytest.mark.parametrize("language", [*Stemmer.algorithms(), "chinese"])
def test_every_language_indexes_and_searches(language):
    index = Index(language=language)
    index.add(["s", "Kitap كتاب книга"])
    assert [hits.ids for hits in index.search_many(["s", "kitap"])] == [["0"], ["1"]]
