"""The spelling of a form's term, which is the same however the form is punctuated."""

import re
from string import ascii_lowercase, digits

import numpy as np

from eliteness._util.arrays import Array
from eliteness.kernels.text.forms import MEANT_MARK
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
_END, _LETTER, _DIGIT, _JOINER, _OTHER = range(5)
_BYTES_OF_KIND = {_END: b"\0", _LETTER: ascii_lowercase.encode(), _DIGIT: digits.encode(), _JOINER: _JOINER_BYTES}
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


def simple_mask(words: Strings) -> Array:
    """Return a mask of the words that are a to z and digits, and whose joiners, if any, `joined` would all remove."""
    start, end = int(words.offsets[0]), int(words.offsets[-1])
    kinds = np.frombuffer((b"\0" + words.data[start : end + 1].tobytes()).translate(_KIND_OF_BYTE), np.uint8)
    before, kinds, after = kinds[:-2], kinds[1:-1], kinds[2:]
    is_kept = (before == _END) | (after == _END) | (before == _DIGIT) & (after == _DIGIT) | (after == _JOINER)
    is_simple = np.ones(words.size, np.bool_)
    others = np.flatnonzero((kinds == _OTHER) | (kinds == _JOINER) & is_kept)
    is_simple[words.offsets.searchsorted(others + start, "right") - 1] = False
    return is_simple


def joined_simple(words: Strings) -> list[str]:
    """Return what `joined` would for each of some simple words."""
    return words.data[: words.offsets[-1]].tobytes().translate(None, _JOINER_BYTES).decode().split("\0")[:-1]
