"""The tables that give the tokenizer each character's class, such as letter, mark or separator."""

import unicodedata

import numpy as np

from eliteness._util.arrays import Array
from eliteness.analysis.forms import APOSTROPHES, GROUPING_MARKS, HYPHENS, POINTS
from eliteness.kernels.text import tokenize
from eliteness.kernels.text.tokenize import CAPITAL, DIGIT, LETTER, LOWER_CASE, MARK, SEPARATOR, UNSPACED

# A category is looked up whole, and then by its first letter.
_CLASS_OF_CATEGORY = {"Ll": LOWER_CASE, "Lu": CAPITAL, "Nd": DIGIT, "L": LETTER, "N": LETTER, "M": MARK}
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

# The rest of the classes came with version 2 of the word rules. Emoji are words, and are written without spaces.
_EMOJI_RANGES = (
    (0x203C, 0x203C),
    (0x2049, 0x2049),
    (0x2139, 0x2139),
    (0x231A, 0x231B),
    (0x23E9, 0x23FA),
    (0x2600, 0x2767),
    (0x2795, 0x27BF),
    (0x2B05, 0x2B07),
    (0x2B1B, 0x2B1C),
    (0x2B50, 0x2B55),
    (0x1F000, 0x1F0FF),
    (0x1F170, 0x1F19A),
    (0x1F1E6, 0x1FAFF),
)
_SKIN_TONES = 0x1F3FB, 0x1F3FF
_CHARACTERS_OF_CLASS = {
    tokenize.ESCAPE: "\x1b",
    tokenize.SYMBOL: "+#$",
    tokenize.UNDERSCORE: "_",
    tokenize.GROUPING: GROUPING_MARKS + ":",
    tokenize.DOT: POINTS + "&",
    tokenize.APOSTROPHE: APOSTROPHES,
    tokenize.SLASH: "/",
    tokenize.HYPHEN: HYPHENS + "@",
    tokenize.SUPERSCRIPT: "⁰¹²³⁴⁵⁶⁷⁸⁹",
}


class CharacterClasses:
    """Characters are classified when text first needs them: all of Unicode would take a third of a second."""

    def __init__(self, has_forms: bool) -> None:
        self.table, self._has_forms = np.zeros(0x110000, np.uint8), has_forms
        self.classify_block(0, 128)

    def classify_block(self, code_point: int, block_size: int) -> None:
        """Fill in the table for the aligned block of code points that holds one of them."""
        start = code_point // block_size * block_size
        categories = list(map(unicodedata.category, map(chr, range(start, start + block_size))))
        class_of = {name: _CLASS_OF_CATEGORY.get(name) or _CLASS_OF_CATEGORY.get(name[0]) for name in set(categories)}
        classes = np.frombuffer(bytearray(class_of[name] or SEPARATOR for name in categories), np.uint8)

        def within(low: int, high: int) -> Array:
            return classes[max(low - start, 0) : max(high + 1 - start, 0)]

        for low, high in _UNSPACED_RANGES:  # Digits run together in every script.
            within(low, high)[(within(low, high) >= LETTER) & (within(low, high) < DIGIT)] = UNSPACED
        for low, high in _MARK_RANGES:
            within(low, high)[:] = MARK
        if self._has_forms:
            for low, high in _EMOJI_RANGES:
                within(low, high)[:] = UNSPACED
            within(*_SKIN_TONES)[:] = MARK
            for kind, characters in _CHARACTERS_OF_CLASS.items():
                for code in map(ord, characters):
                    within(code, code)[:] = kind
        self.table[start : start + block_size] = classes


CLASSES = {has_forms: CharacterClasses(has_forms) for has_forms in (False, True)}
