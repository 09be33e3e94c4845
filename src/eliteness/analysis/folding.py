"""Folding, which gives one spelling to all of a word's widths, compositions, cases and accents."""

import re
import unicodedata
from typing import NamedTuple

# Writers often leave out these marks. Others, such as the breve of Russian й or Hindi's vowels, make the word.
_ACCENTS = re.compile(
    "(?<=[a-zA-Z\u00c0-\u024f\u0391-\u03c9])[\u0300-\u036f]+"  # on Latin and Greek letters
    "|(?<=[еЕ])\u0308|(?<=[аеиоуыэюяАЕИОУЫЭЮЯ])\u0301"  # ё, and marks of stress
    "|[\u0591-\u05c7\u064b-\u065f\u0670]"  # Hebrew and Arabic vowel points
)
# These are soft hyphens, joiners, variation selectors, and the stroke that stretches an Arabic word.
_INVISIBLE = re.compile("[\u00ad\u0640\u200c\u200d\u2060\ufe00-\ufe0f\U000e0100-\U000e01ef]")
_STROKED = dict(zip("æœøđħłÆŒØĐĦŁ", ["ae", "oe", *"odhl", "AE", "OE", *"ODHL"], strict=True))
_PLAIN_LETTERS = {True: str.maketrans(_STROKED), False: str.maketrans(_STROKED | {"ı": "i"})}
# Nothing but case changes these, and most words of Russian, Chinese, Japanese and Korean have no others.
_ALREADY_NORMAL = re.compile("[\0-\x7fА-яぁ-ゖァ-ヺー\u4e00-\u9fff가-힣]+")
_BARE_I = re.compile("I(?![\u0300-\u036f])")
_CHUNK_CHARACTERS = 256
_OTHER_DIGIT = re.compile(r"[^\D0-9]")
_SKIN_TONE = re.compile("[\U0001f3fb-\U0001f3ff]")
# Arabic and Persian keyboards have different characters for kaf and for yeh.
_PLAIN_LETTERS_AND_KEYS = _PLAIN_LETTERS[False] | str.maketrans({"ک": "ك", "ی": "ي"})


class Folding(NamedTuple):
    case: bool
    accents: bool
    has_dotless_i: bool = False
    word_rules: int = 1
    """From version 2, it also folds digits, skin tones, Persian letters and the Turkish ı."""

    def word(self, word: str) -> str:
        """Return what `normalize` does, with a fast path for words in which only case can change."""
        if (word.isascii() or _ALREADY_NORMAL.fullmatch(word)) and not self.has_dotless_i:
            return word.lower() if self.case else word
        return self.normalize(word)

    def normalize(self, word: str) -> str:
        if len(word) > _CHUNK_CHARACTERS:  # Ordering a run of marks takes quadratic time.
            chunks = (word[start : start + _CHUNK_CHARACTERS] for start in range(0, len(word), _CHUNK_CHARACTERS))
            return "".join(map(self.normalize, chunks))
        folded = unicodedata.normalize("NFKD", word)
        if self.case:
            folded = _BARE_I.sub("ı", folded.replace("I\u0307", "i")) if self.has_dotless_i else folded
            folded = unicodedata.normalize("NFKD", folded.casefold())
        folded = _INVISIBLE.sub("", folded)
        if self.word_rules > 1:
            folded = _OTHER_DIGIT.sub(lambda digit: str(int(digit[0])), _SKIN_TONE.sub("", folded))
        if self.accents:
            letters = _PLAIN_LETTERS[self.has_dotless_i] if self.word_rules == 1 else _PLAIN_LETTERS_AND_KEYS
            folded = _ACCENTS.sub("", folded).translate(letters)
        return unicodedata.normalize("NFC", folded).strip() or word
