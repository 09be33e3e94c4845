"""The table that gives the tokenizer each character's class: letter, mark, separator, or unspaced letter."""

import unicodedata

import numpy as np

from eliteness._util.arrays import Array
from eliteness.kernels.text.tokenize import LETTER, MARK, SEPARATOR, UNSPACED

# Digits run together in every script, so they have this class until the unspaced ranges have been applied.
_DIGIT = 255
_CLASS_OF_CATEGORY = {"L": LETTER, "N": LETTER, "M": MARK}
_UNSPACED_RANGES = (
    (0x0E00, 0x0EFF),  # Thai, Lao
    (0x1000, 0x109F),  # Myanmar
    (0x1100, 0x115F),  # Hangul leading consonants
    (0x1780, 0x17FF),  # Khmer
    (0x3005, 0x31FF),  # kana, bopomofo, Hangul letters
    (0x3400, 0x9FFF),  # Han
    (0xAC00, 0xD7AF),  # Hangul syllables: particles are written onto their words
    (0xF900, 0xFAFF),  # Han compatibility forms
    (0xFF66, 0xFFDC),  # half-width kana and Hangul
    (0x20000, 0x3FFFF),  # Han extensions
)
# These are not marks by category, but they belong to the character before them.
_MARK_RANGES = (
    (0x00AD, 0x00AD),  # soft hyphen
    (0x1160, 0x11FF),  # Hangul vowels and final consonants, in decomposed text
    (0x200C, 0x200D),  # joiners
    (0x2060, 0x2060),
    (0xFF9E, 0xFF9F),  # half-width voicing marks
)

# Characters are classified when text first needs them: all of Unicode would cost every process a third of a second.
CLASSES = np.zeros(0x110000, np.uint8)
CLASSES[:128] = [LETTER if chr(code).isalnum() else SEPARATOR for code in range(128)]


def classify_block(code_point: int, block_size: int) -> None:
    """Fill in `CLASSES` for the aligned block of code points that holds one of them."""
    start = code_point // block_size * block_size
    categories = list(map(unicodedata.category, map(chr, range(start, start + block_size))))
    class_of = {name: _CLASS_OF_CATEGORY.get(name[0], SEPARATOR) for name in set(categories)} | {"Nd": _DIGIT}
    classes = np.frombuffer(bytearray(map(class_of.__getitem__, categories)), np.uint8)

    def within(low: int, high: int) -> Array:
        return classes[max(low - start, 0) : max(high + 1 - start, 0)]

    for low, high in _UNSPACED_RANGES:
        within(low, high)[within(low, high) == LETTER] = UNSPACED
    for low, high in _MARK_RANGES:
        within(low, high)[:] = MARK
    CLASSES[start : start + block_size] = np.where(classes == _DIGIT, LETTER, classes)
