"""The kernels for strings against lists and dicts, and those for words against regular expressions."""

import random
import re
from itertools import pairwise

import numpy as np
import pytest
from tiny_segment import flatten, hash_table, offsets_for, pack

from eliteness.kernels.text.strings import PADDING, Interner, find, find_offsets, gather, hash_all, intern
from eliteness.kernels.text.tokenize import (
    LETTER,
    MARK,
    SEPARATOR,
    UNSPACED,
    Words,
    find_words,
    split_identifiers,
)


def random_strings(rng, count):
    """Return strings that often differ in only one byte, with lengths on both sides of the multiples of eight."""
    strings = [bytearray(b"a" * rng.choice([0, 1, 2, 7, 8, 9, 12, 13, 15, 16, 17, 30])) for _ in range(count)]
    for string in filter(None, strings):
        string[rng.randrange(len(string))] = rng.choice(b"ab\0\xff")
    return list(map(bytes, strings))


def interner(string_count, byte_count):
    data, offsets = np.zeros(byte_count, np.uint8), np.zeros(string_count + 1, np.uint32)
    return Interner(data, offsets, np.zeros(string_count + 1, np.uint32), 7, np.zeros(8, np.uint64))


def intern_all(table, size, strings):
    """Return the ids of the strings that were done, and the table's new size. Nothing separates the strings."""
    text, offsets = flatten([*strings, bytes(PADDING)], np.uint8), offsets_for(strings)
    ids = np.empty(len(strings), np.uint32)
    done, size = intern(table, size, text, np.column_stack([offsets[:-1], offsets[1:]]), ids)
    return ids[:done].tolist(), size


@pytest.mark.parametrize("seed", range(5))
def test_intern_gives_ids_in_order_of_first_occurrence(seed):
    rng, table, size, expected = random.Random(seed), interner(300, 10_000), 0, {}
    for _ in range(3):
        ids, size = intern_all(table, size, strings := random_strings(rng, 200))
        assert ids == [expected.setdefault(string, len(expected)) for string in strings]
    assert [bytes(table.data[start : end - 1]) for start, end in pairwise(table.offsets[: size + 1])] == list(expected)


@pytest.mark.parametrize(("string_count", "byte_count"), [(2, 100), (100, 11 + PADDING)])
def test_intern_stops_at_the_first_new_string_that_does_not_fit(string_count, byte_count):
    strings = [b"one", b"two", b"one", b"six", b"two"]
    assert intern_all(interner(string_count, byte_count), 0, strings) == ([0, 1, 0], 2)
    assert intern_all(interner(3, 12 + PADDING), 0, strings) == ([0, 1, 0, 2, 1], 3)


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("free_slots", [1, 200])
def test_find_gives_the_last_equal_string(seed, free_slots):
    rng = random.Random(seed)
    stored, wanted = list(dict.fromkeys(random_strings(rng, 100))), random_strings(rng, 300)
    stored.append(stored[3])
    find(hash_table(stored, free_slots, seed), pack(wanted), ids := np.empty(len(wanted), np.int32))
    expected = {string: index for index, string in enumerate(stored)}
    assert ids.tolist() == [expected.get(string, -1) for string in wanted]


def test_hashes_are_equal_for_equal_strings_and_seeds_alone():
    strings, hashes = random_strings(random.Random(0), 300), np.empty((2, 300), np.uint64)
    hash_all(pack(strings), 1000, hashes[0])
    hash_all(pack(strings), 2000, hashes[1])
    assert len(set(zip(strings, hashes[0], strict=True))) == len(set(strings))
    assert len(set(hashes.flat)) == 2 * len(set(strings))


def test_gather_copies_all_the_strings_or_none():
    rng = random.Random(0)
    strings, indexes = random_strings(rng, 50), np.array(rng.choices(range(50), k=80), np.uint32)
    expected = b"".join(strings[index] + b"\0" for index in indexes)
    assert gather(pack(strings), indexes, joined := np.ones(len(expected), np.uint8)) == len(expected)
    assert bytes(joined) == expected
    assert gather(pack(strings), indexes, joined := np.ones(len(expected) - 1, np.uint8)) == len(expected)
    assert (joined == 1).all()


def test_find_offsets_cuts_at_zero_bytes():
    data, expected = pack([b"one", b"", b"three"])
    assert find_offsets(data, offsets := np.empty(4, np.uint32))
    assert offsets.tolist() == expected.tolist()
    assert not find_offsets(data, np.empty(3, np.uint32))


# The characters take from one to four bytes, and the separators include the ASCII neighbours of letters and digits.
LETTERS, UNSPACED_LETTERS, MARKS, SEPARATORS = "azAZs09éÉḁ𐐀", "日本𠀀", "\u0301\u200d", " _@[`{/:\0—😀"
CLASSES = np.zeros(0x110000, np.uint8)
CLASSES[:128] = [LETTER if chr(code).isalnum() else SEPARATOR for code in range(128)]
for characters, kind in (LETTERS, LETTER), (UNSPACED_LETTERS, UNSPACED), (MARKS, MARK), (SEPARATORS, SEPARATOR):
    CLASSES[list(map(ord, characters))] = kind


def scan(texts, lowers):
    encoded = [text.encode() for text in texts]
    text, offsets = flatten([*encoded, bytes(PADDING)], np.uint8), offsets_for(encoded)
    words = Words(np.empty_like(text), np.empty((len(text), 2), np.uint32), np.empty_like(offsets))
    return find_words(text, offsets, CLASSES, lowers, words), text, offsets, words


def words_by_text(words):
    found = [bytes(words.text[start:end]).decode() for start, end in words.spans[: words.offsets[-1]]]
    return [found[start:end] for start, end in pairwise(words.offsets)]


def naive_words(text):
    words, previous = [], None
    for match in re.finditer(f"[{LETTERS}][{LETTERS}{MARKS}]*|(?P<unspaced>[{UNSPACED_LETTERS}][{MARKS}]*)", text):
        if match["unspaced"] and previous and previous["unspaced"] and previous.end() == match.start():
            words.append(previous[0] + match[0])
        words.append(match[0])
        previous = match
    return words


@pytest.mark.parametrize("lowers", [False, True])
@pytest.mark.parametrize(
    "alphabet",
    [
        LETTERS + UNSPACED_LETTERS + MARKS + SEPARATORS,
        "azAZ09" * 15 + SEPARATORS,
        "azAZ09 @[`{/:" * 9 + "é",
        "a" * 70 + " ",
    ],
)
def test_find_words_matches_a_regular_expression(alphabet, lowers):
    rng = random.Random(0)
    texts = ["".join(rng.choices(alphabet, k=rng.randrange(rng.choice([40, 200])))) for _ in range(300)]
    unclassified, _, _, words = scan(texts, lowers)
    assert not unclassified
    expected = [[word.encode().lower().decode() if lowers else word for word in naive_words(text)] for text in texts]
    assert words_by_text(words) == expected


@pytest.mark.parametrize("text", ["ж", "az ж", "azж", "日ж"])
def test_find_words_stops_at_a_character_that_has_no_class(text):
    assert scan(["a", text], False)[0] == ord("ж")


def split(texts):
    _, text, offsets, words = scan(texts, False)
    split_identifiers(text, offsets, words, spans := np.empty((2 * len(text), 2), np.uint32))
    return words_by_text(words._replace(spans=spans))


def naive_identifiers(text):
    # A part starts at a capital that follows no capital, or that starts a word which is more than a plural's s.
    boundary = r"_+|(?<![A-Z])(?=[A-Z])|(?=[A-Z](?!s(?:[A-Z_]|$))[a-z])"
    words = []
    for identifier in re.findall(r"\w*[^\W_]\w*", text):
        parts = list(filter(None, re.split(boundary, identifier)))
        words += [identifier] if parts == [identifier] else [identifier, *parts]
    return words


def test_split_identifiers_matches_a_regular_expression():
    rng = random.Random(0)
    texts = ["".join(rng.choices("azsAZ0é__ ", k=rng.randrange(16))) for _ in range(1000)]
    assert split(texts) == list(map(naive_identifiers, texts))


def test_split_identifiers_on_familiar_names():
    assert split(["getUser HTTPServer", "URLs", "__init__ max_k"]) == [
        ["getUser", "get", "User", "HTTPServer", "HTTP", "Server"],
        ["URLs"],
        ["__init__", "init", "max_k", "max", "k"],
    ]
