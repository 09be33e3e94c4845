import shutil

import numpy as np
import pytest
from conftest import ROOT

from eliteness import ArgumentError, DamagedIndexError, Index
from eliteness._util.cancellation import Deadline, DeadlineError
from eliteness.storage.arrays import ArrayFile, Arrays
from eliteness.storage.segment import Segment
from eliteness.storage.spellings import Spellings, sort_distinct
from eliteness.strings import Strings

TEXTS = [
    "LibreOffice Writer is a word processor",
    *["Written in C"] * 3,
    "A text editor with an edition of plain text",
    *["Second edition"] * 3,
    "Le Café de l'École",
    "Aerodynamics of running",
    "東京都の天気",
    "Красивая книга",
]


def index_of(texts=TEXTS, **options):
    index = Index(**options)
    index.add(texts)
    return index


@pytest.mark.parametrize(
    ("text", "first"),
    [
        ("edi", ["edition", "editor"]),
        ("text edi", ["text editor", "text edition"]),
        ("Plain, TEXT Edi", ["Plain, TEXT editor", "Plain, TEXT edition"]),
        ("zzz edi", ["zzz edition", "zzz editor"]),
        ("CAFE", ["café"]),
        ("éc", ["école"]),
        ("aerodynami", ["aerodynamics"]),
        ("Кни", ["книга"]),
        ("東京", ["東京", "東京都"]),
        ("text ", []),
        ("", []),
        ("zz", []),
        ("\ud800", []),
    ],
)
def test_suggestions(text, first):
    assert index_of().suggest(text) == first


@pytest.mark.parametrize(
    ("text", "corrected"),
    [
        ("libreofice writter", "libreoffice writer"),
        ("writen", "written"),
        ("libreofice writen", "libreoffice writer"),
        ("Libreofice, WRITTER!", "Libreoffice, WRITER!"),
        ("caffe — ecolle", "café — école"),
        ("кинга", "книга"),
        ("aerodinamycs", "aerodynamics"),
        ('+edtior AND NOT -"plian text"~2^3 (secnod)', '+editor AND NOT -"plain text"~2^3 (second)'),
        ("txet:txet edtio* edtior~1 year:[wrod TO wrod]", "txet:text edtio* edtior~1 year:[wrod TO wrod]"),
    ],
)
def test_corrections(text, corrected):
    assert index_of().correct(text) == corrected


@pytest.mark.parametrize("text", ["", " Editors  RUN ", "wrd", "with that", "1962 w1234", "東亰都", "zzzzzz \ud800 \0"])
def test_a_text_with_nothing_to_correct_is_returned(text):
    assert index_of([*TEXTS, "1961 w1235"]).correct(text) == text


def test_typos_find_the_nearest_spellings_only_for_a_word_that_the_index_lacks():
    index = index_of(["colour", "colour", "color", "dolor", "running"])
    assert index.search("color", typos=True).ids == ["2"]
    assert index.search("colur", typos=True).ids == ["0", "1"]
    assert index.search("runnign", typos=True).ids == ["4"]
    assert index.search("color~1", syntax=True).ids == ["2", "0", "1", "3"]


def test_a_prefix_finds_the_stems_of_the_live_words_that_complete_it():
    index = index_of(["running", "run", "runner"])
    assert sorted(index.search("runn*", syntax=True).ids) == ["0", "1", "2"]
    index.delete("0")
    assert index.search("runn", prefix=True).ids == ["2"]


@pytest.mark.parametrize("store", [True, False])
def test_compact_erases_the_spellings_of_deleted_documents(store):
    index = index_of(["secret"] * 30 + ["secrets"], store=store)
    assert index.suggest("secre") == ["secret", "secrets"]
    index.delete("30")
    assert index.suggest("secre") == ["secret"]
    assert not index.search("secretsx~1", syntax=True)
    index.compact()
    (segment,) = index._speller(None).segments
    assert bytes(segment.spellings.strings.data).rstrip(b"\0") == b"secret"


def test_case_matters_only_if_it_does_to_the_analyzer():
    assert index_of(["Wing wind"], lowercase=False).suggest("W") == ["Wing"]
    assert index_of(["Irmak İzmir Ankara"], language="turkish").suggest("ırm") == ["Irmak"]
    assert index_of(["Irmak İzmir Ankara"], language="turkish").suggest("iz") == ["İzmir"]


def test_a_name_in_code_is_completed_before_its_last_part():
    assert index_of(["get_user usage"], code=True).suggest("get_us") == ["get_user", "get_usage"]


def test_compounds_and_symbols_are_shown_as_they_were_written():
    index = index_of(["Wi-Fi drivers in C++", "Vitamin A and IT", "javascript lava", "LibreOffice"])
    assert (index.suggest("wif"), index.suggest("c+"), index.suggest("it")) == (["wi-fi"], ["c++"], ["it"])
    assert index.correct("java-script wi-fi-drivres LibreOfice") == "java-script wi-fi-drivers LibreOffice"


def test_a_users_tokens_may_hold_anything_and_be_of_any_length():
    long = "ab" * 999
    index = index_of(["C++ a\0b a\1c a\ud800", long, long + "c"], tokenizer=str.split)
    assert index.suggest("C") == ["C++"]
    assert index.suggest("a") == ["a\ud800"]
    assert index.search("abab", prefix=True).ids == ["1", "2"]
    assert index.search(long, prefix=True, typos=True).ids == ["1"]
    assert index.correct(long + "d") == long + "d"


def test_an_index_without_words_has_no_spellings():
    for index in Index(), index_of(["", "..."]):
        assert (index.suggest("a b"), index.correct("wing"), index.search("wing~2", syntax=True).ids) == (
            [],
            "wing",
            [],
        )


def test_limits_are_enforced():
    index = index_of()
    for call, message in [
        (lambda: index.suggest("a" * 10_001), "the limit is 10,000"),
        (lambda: index.correct("a" * 10_001), "the limit is 10,000"),
        (lambda: index.search("a" * 10_001, typos=True), "the limit is 10,000"),
        (lambda: index.search({"a" * 10_001: 1}, typos=True), "the limit is 10,000"),
        (lambda: index.suggest(None), "must be a string"),
        (lambda: index.suggest("a", 1001), "at most 1,000"),
        (lambda: index.suggest("a", 0), "k must be"),
        (lambda: index.correct("a", where={"tenant": 1}), "no document has the field"),
    ]:
        with pytest.raises(ArgumentError, match=message):
            call()
    index = index_of(["x" * 60, "y" * 61])
    assert index.correct(f"{'x' * 59}z {'y' * 60}z") == f"{'x' * 60} {'y' * 60}z"


@pytest.mark.parametrize("method", ["suggest", "correct"])
def test_a_cancelled_call_stops(method):
    index, deadline = index_of(), Deadline()
    with deadline.running():
        deadline.cancel()
        with pytest.raises(DeadlineError):
            getattr(index, method)("txet edi")


def test_format_1_gets_its_spellings_from_its_documents(tmp_path):
    index = Index.open(shutil.copytree(ROOT / "tests/fixtures/format-1", tmp_path / "index"))
    assert (index.suggest("wi"), index.correct("fluter")) == (["wing", "wings"], "flutter")
    index.add("winged")
    assert Index.open(tmp_path / "index").suggest("wi") == ["wing", "winged", "wings"]


def test_terms_stand_in_for_the_spellings_of_format_1_without_documents(tmp_path):
    Index.create(path := tmp_path / "index", store=False).add(TEXTS)
    (file,) = path.glob("*.segment")
    whole = ArrayFile(file, file.read_bytes())
    old = {name: array for name, array in whole._arrays.items() if not name.startswith("spelling")}
    file.write_bytes(b"".join(Arrays(old, whole._numbers).file_chunks(file.name)))
    index = Index.open(path)
    for _ in range(2):
        assert index.suggest("aero") == ["aerodynam"]
        assert [index.search(query, syntax=True).ids for query in ("aerodynami*", "runn*", "+wit*")] == [
            ["9"],
            ["9"],
            ["4"],
        ]
        index.add("edifice")
        index.compact()
    assert index.suggest("edi") == ["edit", "edifice", "editor"]


@pytest.mark.parametrize("name", ["cuts", "suffixes", "terms", "doc_freqs", "is_usual", "codes", "lists", "list_sizes"])
def test_arrays_that_do_not_fit_are_refused(name):
    arrays = index_of([*TEXTS, "run runs editors"])._searcher.reader.leaves[0].segment.arrays
    forged = arrays.with_replaced({f"spelling_{name}": arrays.get(f"spelling_{name}")[:0]})
    with pytest.raises(DamagedIndexError):
        Spellings(Segment(forged), forged).verify()


@pytest.mark.parametrize(("cut", "suffixes"), [(4, b"\0"), (0, b"s"), (0, b"\0\0"), (0, b"\0s"), (0, b"\xff\0")])
def test_a_cut_or_a_suffix_that_gives_no_spelling_is_refused(cut, suffixes):
    def spellings(cut, suffixes):
        changed = {"spelling_cuts": np.array([cut], np.uint32), "spelling_suffixes": np.frombuffer(suffixes, np.uint8)}
        forged = index_of(["tea"])._searcher.reader.leaves[0].segment.arrays.with_replaced(changed)
        return Spellings(Segment(forged), forged).strings

    assert spellings(3, b"pot\0").get(0) == "pot"
    with pytest.raises(DamagedIndexError):
        spellings(cut, suffixes)


def test_strings_are_sorted_by_their_bytes_and_then_by_tag():
    rng = np.random.default_rng(0)
    strings = ["abcdefg"[: rng.integers(8)] + "".join(rng.choice([*"aé天"], rng.integers(5))) for _ in range(2000)]
    pairs = list(
        zip(map(str.encode, strings), (tags := rng.integers(2, size=2000, dtype=np.uint32)).tolist(), strict=True)
    )
    chosen, places = sort_distinct(Strings.pack(strings), tags)
    assert [pairs[index] for index in chosen] == sorted(set(pairs))
    assert [pairs[index] for index in chosen[places]] == pairs
