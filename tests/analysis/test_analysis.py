import random
import re
import unicodedata

import pytest
import Stemmer

from eliteness import ArgumentError, Index, StemmerChangedError
from eliteness.analysis.analyzer import Analyzer
from eliteness.analysis.config import config_of
from eliteness.analysis.folding import Folding
from eliteness.analysis.languages import LANGUAGES
from eliteness.analysis.scan import Scanner
from eliteness.analysis.vocabulary import Vocabulary
from eliteness.strings import Strings

scan, split = Scanner(True, False).scan, Scanner(True, False).split


def terms(text, **options):
    return [token.term for token in Index(**{"stem": False} | options).analyze(text)]


def analyzer_of(language):
    return Analyzer(*config_of(language, False, None, None, lowercase=None, fold_accents=None, stem=None))


def found(texts, query, **options):
    index = Index(**options)
    index.add(texts)
    return index.search(query).ids


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Snake_case, x86-64 & 3.14", "snakecase snake case x86-64 x86 64 3.14 3 14"),
        ("STRASSE Straße ΟΔΟΣ οδός", "strasse strasse οδοσ οδοσ"),
        ("ﬁnal ＡＢＣ１２ x²", "final abc12 x2 x 2"),
        ("Łódź Ærø İstanbul Việt", "lodz aero istanbul viet"),
        ("мой мои", "мой мои"),
        ("co\u00adoperate zero\u200bwidth", "cooperate zero width"),
        ("كِتَاب", "كتاب"),
        ("東京都", "東 東京 京 京都 都"),
        ("iPhone手机、好", "iphone i phone 手 手机 机 好"),
        ("ｶﾞｽ", "ガ ガス ス"),
        ("𠮷田 𝐛𝐨𝐥𝐝 🙂ok", "𠮷 𠮷田 田 bold 🙂 ok"),
        ("nul\0byte \ud800lone \x1b[0m \u0301", "nul byte lone"),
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
    for position, text in enumerate(texts):
        expected = re.findall("[a-z0-9]+", text.lower())
        assert found[words.offsets[position] : words.offsets[position + 1]] == split(text) == expected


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
    for position, (text, hits) in enumerate(zip(texts, index.search_many(texts, k=500), strict=True)):
        hit = hits[hits.ids.index(str(position))]
        assert hit.document == {"text": text}
        assert any(is_match for _, is_match in hit.snippet.parts)


def test_each_distinct_word_is_stemmed_once(monkeypatch):
    analyzer, stemmed = analyzer_of("english"), []
    monkeypatch.setattr(analyzer._local, "stem", lambda word: stemmed.append(word) or word)
    vocabulary, words = Vocabulary(analyzer), [f"w{n}{'x' * (n % 250)}" for n in range(3000)]
    for _ in range(2):
        word_ids = vocabulary.add(scan([" ".join(words + words).upper().encode()]))
        assert word_ids.tolist() == list(range(3000)) * 2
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


@pytest.mark.parametrize("language", sorted({*Stemmer.algorithms(), *LANGUAGES}))
def test_every_language_indexes_and_searches(language):
    index = Index(language=language)
    index.add(["s", "Kitap كتاب книга"])
    assert [hits.ids for hits in index.search_many(["s", "kitap"])] == [["0"], ["1"]]
    stop_words = index.info()["stopwords"]
    assert 5 < len(stop_words) < 50
    for word in stop_words:
        assert any(token.is_stop_word for token in index.analyze(word)), word


@pytest.mark.parametrize("name", ["pt", "POR", "pt-BR", "pt_PT", " Portuguese"])
def test_a_language_by_its_code(name):
    assert Index(language=name).info()["language"] == "portuguese"


@pytest.mark.parametrize(
    ("language", "alike", "apart"),
    [
        ("fr", "université universite UNIVERSITÉS", "unir"),
        ("fr", "aimé aimée aimees aimer", "ami"),
        ("es", "energía energia energías", "enero"),
        ("pt", "informação informacao informações", "forma"),
        ("it", "città citta", "cittadino"),
        ("de", "Häuser Hauser Haus", "Hase"),
        ("ru", "ёлка елки ЁЛКАМИ", "ель"),
        ("ru", "за́мок замок", "замки́ня"),
        ("pl", "książka książką ksiazka", "ksiądz"),
        ("tr", "ILIK ılık ilik", "ilk"),
        ("tr", "İSTANBUL istanbul Istanbul", "isyan"),
        ("tr", "kitaplığı KİTAPLIĞI", "kitap"),
        ("vi", "má MÁ ma\u0301", "ma mà mã"),
    ],
)
def test_what_a_language_takes_for_one_word(language, alike, apart):
    same = set(terms(alike, language=language, stem=True))
    assert len(same) == 1
    assert same.isdisjoint(terms(apart, language=language, stem=True))


@pytest.mark.parametrize("options", [{}, {"language": "ko"}])
def test_a_korean_word_is_found_whatever_its_particle(options):
    assert sorted(found(["학교에서 공부", "학교를 봤다", "바다가 좋다"], "학교는", **options)) == ["0", "1"]


@pytest.mark.parametrize("folding", [Folding(True, True), Folding(False, True), Folding(True, False)])
def test_the_fast_path_of_folding_changes_nothing(folding):
    words = [f"{chr(code)}a{chr(code)}" for code in range(0x30, 0xD800) if chr(code).isalnum()]
    assert list(map(folding.word, words)) == list(map(folding.normalize, words))


@pytest.mark.parametrize("language", LANGUAGES)
def test_words_that_skip_python_are_their_own_terms(language):
    analyzer, rng = analyzer_of(language), random.Random(0)
    characters = [chr(code) for code in (*range(0x4DF0, 0xD7B0, 17), 0x4E00, 0x9FFF, 0xAC00, 0xD77F)] + list(
        "的는aé1"
    ) * 50
    words = ["".join(rng.choices(characters, k=rng.randint(1, 3))) for _ in range(1000)]
    is_term = analyzer.unchanged_mask(Strings.pack(words))
    skipping = [word for word, skips in zip(words, is_term, strict=True) if skips]
    assert len(skipping) > 300
    assert analyzer.terms(skipping) == skipping


def test_a_very_long_word_is_found_only_by_itself():
    long = "é" * 100_000
    assert found([long + "a", long + "b", long], long.upper() + "B") == ["1"]
    assert len(terms(long)[0]) == 256


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("getUserName(x)", "getusername get user name x"),
        ("get_user.__init__ _", "getuser get user __init__ init"),
        ("HTTPServer parseURLs utf8Decode", "httpserver http server parseurls parse urls utf8decode utf8 decode"),
        ("MAX_fileSize if Name", "maxfilesize max filesize file size if name"),
    ],
)
def test_names_in_code(text, expected):
    assert terms(text, code=True) == expected.split()


def test_names_in_code_agree_with_a_regular_expression():
    rng = random.Random(0)
    texts = ["".join(rng.choices("aBC1_ ", k=rng.randrange(12))) for _ in range(3000)]
    words = Scanner(False, True).scan([text.encode() for text in texts])
    spellings = [words.text[start:end].tobytes().decode() for start, end in words.spans]
    for position, text in enumerate(texts):
        expected = []
        for name in text.split():
            parts = list(filter(None, re.split("_|(?<=[a1])(?=[BC])|(?=[BC]a)", name)))
            expected += [name] * (parts not in ([], [name])) + parts
        assert spellings[words.offsets[position] : words.offsets[position + 1]] == expected


def test_the_whole_name_ranks_first():
    assert found(["user.get(name)", "getUserName() + other", "username"], "getUserName", code=True) == ["1", "0"]


def test_each_stage_can_be_turned_off_or_replaced():
    assert terms("The Cafés", lowercase=False) == ["The", "Cafes"]
    assert terms("The Cafés", fold_accents=False) == ["the", "cafés"]
    assert terms("The Cafés", lowercase=str.upper, stem=lambda word: word[:2]) == ["THE", "CA"]
    assert terms("Größe", fold_accents=lambda word: word.replace("ö", "oe")) == ["groesse"]
    assert found(["Apple", "apple"], "Apple", lowercase=False) == ["0"]


def test_a_tokenizers_tokens_are_taken_as_they_are():
    texts = ["C++|The| the", "c++|\x010:a|nul\0|\ud800|", "Running"]
    index = Index(tokenizer=lambda text: text.split("|"))
    index.add(texts)
    for position, text in enumerate(texts):
        for token in filter(None, text.split("|")):
            assert index.search(token).ids == [str(position)]
    assert index.search("run|running|the").ids == []
    assert index.info()["average_length"] == 8 / 3
    assert index.search("The")[0].snippet.parts == (("C++|", False), ("The", True), ("| the", False))
    assert found(texts, "RUNS", tokenizer=str.split, lowercase=True, stem=True) == ["2"]


def test_an_index_needs_its_functions_again(tmp_path):
    Index.create(tmp_path / "custom", tokenizer=str.split).add(["C++ rocks"])
    with pytest.raises(ArgumentError, match=r"Index.open\(path, tokenizer="):
        Index.open(tmp_path / "custom")
    with pytest.raises(StemmerChangedError):
        Index.open(tmp_path / "custom", tokenizer=list).search("C++")
    index = Index.open(tmp_path / "custom", tokenizer=lambda text: text.split())
    index.add("C++ again")
    index.check()
    assert index.search("C++").ids == ["0", "1"]
    with pytest.raises(ArgumentError, match="without a function as stem"):
        Index.open(tmp_path / "custom", tokenizer=str.split, stem=str.lower)
    with pytest.raises(ArgumentError, match="must be a list of strings"):
        Index(tokenizer=str.lower).add("text")
