"""The spelling of a form's term, which is the same however the form is punctuated."""

import re
from string import ascii_lowercase, digits

import numpy as np

from eliteness._util.arrays import Array
from eliteness.kernels.text.forms import MEANT_MARK
from eliteness.kernels.text.strings import PADDING
from eliteness.strings import Strings

APOSTROPHES, HYPHENS = "'’‘ʼʻ＇", "-\u2010\u2011"
POINTS, GROUPING_MARKS = ".\u066b", ",\u066c\u00a0\u2009\u202f"
_PLAIN_MARKS = str.maketrans(
    {mark: marks[0] for marks in (APOSTROPHES, HYPHENS, POINTS, GROUPING_MARKS) for mark in marks[1:]}
)
_JOINERS = "-_.,:'&@/"
_JOINER_BYTES = _JOINERS.encode()
_JOINER_IN_NUMBER = re.compile(rf"\d[{_JOINERS}]\d")
_NEEDLESS = re.compile(
    rf"""(?<!\d)[{_JOINERS}] | [{_JOINERS}](?!\d)  # A joiner says something only between digits.
    | [,'_](?=(?:\d\d,)?(?:\d\d,)?\d\d\d(?!\d))  # 10,000, and India's 1,00,000""",
    re.VERBOSE,
)
_GROUPED_BY_POINTS = re.compile(r"\d{1,3}(?:\.\d{3})+(?:,\d+)?")
# A telephone number or an ISBN is the same without its hyphens, but the range 10-20 is not 1020.
_LONG_NUMBER = re.compile(r"(?:\d-?){7}")
# Between digits, `joined` always keeps a lasting joiner. Whether it keeps another depends on the whole number.
_END, _LETTER, _DIGIT, _LASTING_JOINER, _JOINER, _OTHER = range(6)
_BYTES_OF_KIND = {
    _END: b"\0",
    _LETTER: ascii_lowercase.encode(),
    _DIGIT: digits.encode(),
    _LASTING_JOINER: b".:/",
    _JOINER: _JOINER_BYTES,
}
_KIND_OF_BYTE = bytes(
    next((kind for kind, members in _BYTES_OF_KIND.items() if byte in members), _OTHER) for byte in range(256)
)


def with_plain_marks(word: str) -> str:
    """Return a word with ASCII's apostrophe, hyphen, point and comma in place of the others."""
    return word if word.isascii() else word.translate(_PLAIN_MARKS)


def joined(word: str, has_decimal_comma: bool) -> str:
    """Return a word that has plain marks without those that join its parts: Node.js gives Nodejs, but C++ stays."""
    word = word.removesuffix(MEANT_MARK)
    if not word or word[0] in ".#@$_":
        return word
    if not _JOINER_IN_NUMBER.search(word):
        return word.encode("utf-8", "surrogatepass").translate(None, _JOINER_BYTES).decode("utf-8", "surrogatepass")
    if has_decimal_comma and _GROUPED_BY_POINTS.fullmatch(word):
        return word.replace(".", "")
    word = _NEEDLESS.sub("", word).replace("_", "-")
    return word.replace("-", "") if "-" in word and _LONG_NUMBER.search(word) else word


def joined_simple(words: Strings, has_forms: bool, has_decimal_comma: bool) -> tuple[Array, Strings]:
    """Return a mask of the simple words, and strings that for those words are what `joined` would return.

    A simple word is a to z and digits, with joiners whose fate their two neighbours decide.
    """
    start, end = int(words.offsets[0]), int(words.offsets[-1])
    kinds = np.frombuffer((b"\0" + words.data[start : end + 1].tobytes()).translate(_KIND_OF_BYTE), np.uint8)
    (at,) = (kinds[:-1] > _DIGIT).nonzero()
    before, kind, after = kinds[at - 1], kinds[at], kinds[at + 1]
    is_in_number = (before == _DIGIT) & (after == _DIGIT)
    is_inside = (before != _END) & (after != _END) & (after <= _DIGIT) & (kind != _OTHER) & has_forms
    is_decided = is_inside & (~is_in_number | (kind == _LASTING_JOINER) & (not has_decimal_comma))
    offsets, is_simple = words.offsets - np.uint32(start), np.ones(words.size, np.bool_)
    is_simple[offsets.searchsorted(at[~is_decided] - 1, "right") - 1] = False
    removed = at[is_decided & ~is_in_number] - 1
    data = np.delete(words.data[start : end + PADDING], removed)
    return is_simple, Strings(data, offsets - removed.astype(np.uint32).searchsorted(offsets).astype(np.uint32))
