"""Symbols, compounds, numbers and the other things that people type."""

import itertools
import random
import re
import shutil
from pathlib import Path

import msgspec
import pytest

from eliteness import Index
from eliteness.analysis import config
from eliteness.analysis.analyzer import Analyzer
from eliteness.analysis.config import Functions
from eliteness.analysis.spellings import key_and_word, spellings_of_words
from eliteness.index import searcher_of
from eliteness.kernels.text.forms import MAX_PARTS, WORDS_PER_BYTE
from eliteness.strings import Strings

HIRING = ["Hiring C developers", "Hiring C# developers", "Hiring C++ developers"]
PIECES = [*"aAsStvxXI019", "IT", "it", "the", "Of", "ll", "wi", "Fi", "000", *"-._,:'&@/+#$()", *" " * 12, "\n"]


def index_of(texts, **options):
    index = Index(**options)
    index.add(texts)
    return index


def found(texts, query, language="english", **options):
    return list(map(int, index_of(texts, language=language).search(query, **options).ids))


def random_texts(seed, count, pieces=PIECES):
    rng = random.Random(seed)
    return ["".join(rng.choices(pieces, k=rng.randrange(12))) for _ in range(count)]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("C++ C#, g++11 a+b 5+", "c++ c c# c g++ g 11 a b 5"),
        (".NET (#tag) @me end).Next", ".net net #tag tag @me me end next"),
        ("self.__init__ _private", "self __init__ init private"),
        ("Node.js-based", "nodejsbased nodejs node js based"),
        ("os.getCwd parse_qsl", "osgetcwd os getcwd get cwd parseqsl parse qsl"),
        ("HTTPServer URLs IPv6 H2O ЯндексДиск", "httpserver http server urls ipv6 h2o яндексдиск яндекс диск"),
        ("AT&T TCP/IP and/or me@x.org", "att at t tcpip tcp ip and or mexorg me xorg x org"),
        ("v1.2.3 3.14,2.7", "1.2.3 v1 1 2 3 3.14,2.7 3.14 3 14 2.7 2 7"),
        ("10,000 10\u202f000 1,00,000", "10000 10 000 10000 10 000 100000 1 00 000"),
        ("10-20 555-1234 x86_64 9:30", "10-20 10 20 5551234 555 1234 x86-64 x86 64 9:30 9 30"),
        ("Sam's we’ll O'Brien's", "sam well we obrien o brien"),
        ("glacier² H₂O", "glacier2 glacier 2 h2o"),
        ("A plan A, the IT desk", "a plan A a the IT it desk"),
        ("TERMS OF USE", "terms of use"),
        ("cats AND dogs", "cats and dogs"),
        ("hi👍🏽 🇫🇷", "hi 👍 🇫🇷"),
        ("\x1b[1;31mred\x1b(B\x1b[mplain \x1bword", "red plain word"),
    ],
)
def test_the_terms_of_a_text(text, expected):
    assert [token.term for token in Index(stem=False).analyze(text)] == expected.split()


@pytest.mark.parametrize(
    ("texts", "query", "expected"),
    [
        (HIRING, "C++", [2, 0, 1]),
        (HIRING, "c#", [1, 0, 2]),
        (HIRING, "C", [0, 1, 2]),
        *((["Vitamin C sources", "Vitamin A sources in winter food"], f"vitamin {a}", [1, 0]) for a in "Aa"),
        (["Child support", "IT support desk hours", "its support"], "IT support", [1, 0, 2]),
        (["make it so", "the IT desk"], "IT", [1, 0]),
        (["it's Sam's", "the baker sells warm bread"], "baker's", [1]),
        (["can't", "don't"], "don't", [1]),
        *(([f"Don{mark}t ask O{mark}Brien"], query, [0]) for mark in "'’ʼ" for query in ("dont", "obrien", "Brien")),
        (["Fixed in 2.3.1", "Fixed in v1.2.3"], "1.2.3", [1, 0]),
        (["314", "3.14"], "3.14", [1]),
        (["an ordered dict", "class OrderedDict", "dict"], "OrderedDict", [1, 0, 2]),
        (["parse the qsl", "def parse_qsl(query)"], "parse_qsl", [1, 0]),
        (["getUser", "get_user", "name"], "user", [0, 1]),
        (["Friday lunch 🍕", "🍔"], "🍕", [0]),
        (["🇷🇺", "🇫🇷"], "🇫🇷", [1]),
        (["ℹ️Note"], "note", [0]),
        (["glacier²"], "glacier", [0]),
        (["\x1b[31mERROR\x1b[0m disk full"], "error", [0]),
    ],
)
def test_the_exact_form_ranks_first_and_the_parts_match(texts, query, expected):
    assert found(texts, query) == found(texts, query, syntax=True) == found(texts, {query: 1}) == expected


@pytest.mark.parametrize("options", [{}, {"match": "all"}, {"syntax": True, "match": "all"}], ids=str)
@pytest.mark.parametrize(
    ("language", "one", "other"),
    [
        ("en", "Node.js", "nodejs"),
        ("en", "Wi-Fi", "wifi"),
        ("en", "U.S.A.", "USA"),
        ("en", "10,000", "10000"),
        ("de", "10.000", "10000"),
        ("en", "COVID-19", "covid19"),
        ("en", "getUser", "get_user"),
        ("en", "۱۴۰۲", "1402"),
        ("hi", "१२.५", "12.5"),
        *((language, *pair) for language in ("en", "ar", "fa") for pair in [("كتاب", "کتاب"), ("مستشفى", "مستشفي")]),
        ("tr", "İstanbul", "Istanbul"),
        ("tr", "LINUX", "linux"),
    ],
)
def test_each_spelling_finds_the_other(language, one, other, options):
    for query in one, other:
        assert sorted(found([one, other, "else"], query, language, **options)) == [0, 1]


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ('"node js"', [0, 2]),
        ('"install Node.js today"', [0, 1, 2]),
        ('"install nodejs today"', [0, 1]),
        ('"today nodejs"', []),
        ('"nodejs install"~2', [0, 1]),
        ("+node.js", [0, 1, 2]),
        ("+nodejs", [0, 1]),
        ("text:node.js", [0, 1, 2]),
        ("install -node.js", [3]),
        ("node.js AND today", [0, 1, 2]),
        ("+C++", [5]),
        ('"C++ developers"', [5]),
        ('"C developers"', [4, 5]),
        ("developers -C++", [4]),
        ("node.j*", [0, 1]),
    ],
)
def test_operators(query, expected):
    texts = ["install Node.js today", "install nodejs today", "install node js today", "js install node"]
    assert sorted(found([*texts, "C developers", "C++ developers"], query, syntax=True)) == expected


def test_all_words_are_a_compound_whole_or_its_parts():
    texts = ["Node.js guide", "nodejs guide", "a js guide to node", "node guide", "Node.js"]
    assert found(texts, "Node.js guide", match="all")[0] == 0
    assert sorted(found(texts, "Node.js guide", match="all")) == [0, 1, 2]
    assert found(["it support", "IT support"], "IT support", match="all") == [1, 0]


def test_a_symbol_belongs_to_its_synonym():
    assert found(["cpp", "java"], "C++", synonyms=[["C++", "cpp"]]) == [0]
    assert found(["cpp", "java"], "C", synonyms=[["C++", "cpp"]]) == []
    assert found(["a Node.js server"], "backend", synonyms={"backend": "nodejs server"}) == [0]


def test_a_stop_list_may_have_apostrophes():
    tokens = Index(stopwords=["we'll"]).analyze("we’ll well")
    assert [token.is_stop_word for token in tokens] == [True, False, False]


def test_forms_add_nothing_to_a_length():
    index = index_of([{"title": "Wi-Fi for C++", "text": "the IT desk"}, {"title": "wi fi for c", "text": "it desk"}])
    assert index.info()["average_length"] == 4
    for model in "bm25", "bm25f":
        assert len(set(index.search("fi desk", model=model).scores)) == 1


def test_snippets_and_tokens_show_the_words_as_written():
    index = index_of(["Ask IT about Node.js, or it fails"])
    assert [text for text, is_match in index.search("IT nodejs")[0].snippet.parts if is_match] == ["IT", "Node.js"]
    assert [token.word for token in index.analyze("IT Wi-Fi")] == ["IT", "IT", "Wi-Fi", "Wi", "Fi"]
    assert index.term("Node.js").df == 1


@pytest.mark.parametrize("code", [False, True])
def test_a_text_has_the_same_words_alone_and_among_others(code):
    """Alone, most of these take the shortcut for ASCII."""
    scanner, texts = searcher_of(Index(code=code)).reader.analyzer.scanner, random_texts(0, 20_000)
    scanned = scanner.scan([text.encode() for text in texts])
    content = scanned.text.tobytes()
    words = [content[start:end].decode() for start, end in scanned.spans.tolist()]
    for text, (first, end) in zip(texts, itertools.pairwise(scanned.offsets.tolist()), strict=True):
        assert scanner.split(text) == words[first:end], text
        assert end - first <= WORDS_PER_BYTE * len(text)
        if text.islower() and not re.search("['v]", text):
            parts = itertools.compress(words[first:end], scanned.extents[first:end] == 0)
            assert list(parts) == re.findall("[a-z0-9]+", text)


@pytest.mark.parametrize("joint", ["-", "_", ".", "X", "²"])
def test_a_compound_with_too_many_parts_still_finds_itself(joint):
    text = joint.join(["ab"] * 5 * MAX_PARTS)
    for code in False, True:
        assert index_of([text, "other"], code=code).search(f'"{text}"', syntax=True).ids == ["0"]


@pytest.mark.parametrize("language", ["english", "russian"])
def test_the_fast_paths_agree_with_the_general_path(language):
    pieces = [*PIECES, "é", "в", "В", "НЕ", "’", "²", "🍕", "京"]
    index = index_of(random_texts(1, 500, pieces), language=language)
    for query in random_texts(2, 400, pieces):
        assert index.search(query) == index.search({query: 1}), query
    words = ["a", "A", "x", "IT", "wi", "в", "В", "НЕ", "x+", "wi-fi"]
    for shape in '"{} {}" x', "{} {} -v", "+{} +{}", "({} {}) AND x":
        queries = list(itertools.starmap(shape.format, itertools.product(words, words)))
        assert [index.search(query, syntax=True) for query in queries] == index.search_many(queries, syntax=True)


@pytest.mark.parametrize("language", ["english", "porter", "french", "german", "turkish", "chinese"])
@pytest.mark.parametrize("word_rules", [1, 2])
def test_words_have_the_same_terms_and_keys_in_bulk(language, word_rules):
    index = Index(language=language, code=word_rules == 1, stopwords=["it", "of", "a", "x'll"])
    config = msgspec.structs.replace(searcher_of(index).snapshot.settings.analysis, word_rules=word_rules)
    analyzer = Analyzer(config, Functions())
    texts = random_texts(3, 3000, [*PIECES, "é", "ee", "ing", "’"])
    numbers = ["1.000", "1.2.3-rc.1", "12:30", "1/2", "1,000.5", "a_1.5", "1-2.3"]
    words = list(dict.fromkeys(analyzer.split(" ".join([*texts, *numbers, "x'll", "i.t", "ing" * 100, "foo_bar"]))))
    order, terms = analyzer.packed_terms(Strings.pack(words))
    assert terms.take(order.argsort().astype(order.dtype)) == analyzer.terms(words)
    spellings = spellings_of_words(analyzer, Strings.pack(words))
    keys = [key_and_word(spellings.get(index))[0] for index, word in enumerate(words) if len(word) < 100]
    assert keys == [analyzer.fold(word) for word in words if len(word) < 100]


def has_phrase(text, phrase, slop):
    """Try every choice of occurrences. A text's words are letters, which hyphens may join."""
    spans, position = [], 0
    for word in text.split():
        parts = word.split("-")
        spans += [(part, at, at + 1) for at, part in enumerate(parts, position)]
        spans += [("".join(parts), position, position + len(parts))] * (len(parts) > 1)
        position += len(parts)
    for chosen in itertools.product(*([span for span in spans if span[0] == word] for word in phrase)):
        shifts = [start - place for place, (_, start, _) in enumerate(chosen)]
        if all(one[2] == other[1] for one, other in itertools.pairwise(chosen)):
            return True
        if slop and len(set(chosen)) == len(chosen) and max(shifts) - min(shifts) <= slop:
            return True
    return False


def test_phrases_agree_with_brute_force_before_and_after_a_merge(shrink):
    shrink(segment=40)
    rng, words = random.Random(0), ["x", "z", "xz", "x-z", "z-x", "x-z-x", "q"]
    # Rare words give some terms long ids, and some forms long links.
    filler = " ".join(f"w{n}" for n in range(200))
    texts = [" ".join([filler] * (n % 5 == 0) + rng.choices(words, k=rng.randrange(7))) for n in range(120)]
    index = index_of(texts, stem=False)
    for _ in range(2):
        for _ in range(100):
            phrase, slop = rng.choices(["x", "z", "xz", "zx", "xzx", "q"], k=rng.randint(2, 3)), rng.choice([0, 0, 2])
            hits = index.search(f'"{" ".join(phrase)}"~{slop}', len(texts), syntax=True)
            expected = [n for n, text in enumerate(texts) if has_phrase(text, phrase, slop)]
            assert sorted(map(int, hits.ids)) == expected, (phrase, slop)
        shrink(segment=1000)
        index.compact()
    assert index.info()["segments"] == 1


def test_feedback_reads_forms_and_no_links():
    index = index_of(["Node.js server", "Node.js client", "tea"], stem=False)
    assert set(index.search("nodejs", model="rm3").added_terms) == {"node", "js", "server", "client"}


def test_an_existing_index_keeps_its_rules(tmp_path):
    index = Index.open(shutil.copytree(Path(__file__).parents[1] / "fixtures/format-1", tmp_path / "old"))
    index.add({"id": "new", "text": "Node.js"})
    index.compact()
    index = Index.open(tmp_path / "old")
    assert (index.info()["word_rules"], Index().info()["word_rules"]) == (1, 2)
    assert (index.search("nodejs").ids, index.search("node").ids) == ([], ["new"])
    terms = [token.term for token in index.analyze("C++ getUser Sam's IT x² ۱ 🍕 \x1b[0m OʼB کی")]
    assert terms == ["c", "getus", "sam", "s", "it", "x2", "۱", "0m", "oʼb", "کی"]


def test_the_first_rules_for_code_and_for_turkish(monkeypatch):
    monkeypatch.setattr(config, "WORD_RULES", 1)
    tokens = Index(code=True, stem=False).analyze("get_user.__init__ MAX_fileSize")
    assert " ".join(token.term for token in tokens) == "get_user get user __init__ init max_filesize max file size"
    assert found(["ILIK", "ilik"], "ılık", "tr") == [0]
    assert found(["İSTANBUL", "ıstanbul"], "istanbul", "tr") == [0]


@pytest.mark.parametrize(
    ("gap", "is_meant"), [(" ", True), ("  ", True), ("\r\n", True), ("\n\n", False), (". ", False)]
)
@pytest.mark.parametrize("rest", ["A in food", "a"])
def test_a_letter_is_meant_however_the_line_is_wrapped(gap, is_meant, rest):
    assert ("A" in [token.term for token in Index().analyze(f"vitamin{gap}{rest}")]) == is_meant
