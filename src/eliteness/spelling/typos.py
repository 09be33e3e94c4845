"""How many edits a typo may have, and how likely each is."""

import re

# A shorter word has so many neighbours that any choice among them would be a guess.
MIN_CHARACTERS_FOR_ONE_EDIT, MIN_CHARACTERS_FOR_TWO_EDITS = 4, 9
MAX_VARIANTS = 8
# There is one way to drop or double a given letter, or to swap two, and there are many letters to add or put instead.
_LIKELIHOOD_OF_WRONG_LETTER = 0.05
_MIN_SHARE = 0.05
# The word may have been right after all, so even the best guess counts for less than the query's other words.
_BEST_WEIGHT = 0.7
_REPEATED = re.compile(r"(.)(?=\1)", re.DOTALL)


def max_edits(key: str) -> int:
    """Return how far a word may be corrected. A number or a code that is nearly right is another one."""
    if not key.isalpha() and 2 * sum(map(str.isdigit, key)) >= len(key):
        return 0
    return (len(key) >= MIN_CHARACTERS_FOR_ONE_EDIT) + (len(key) >= MIN_CHARACTERS_FOR_TWO_EDITS)


def likelihood(typed: str, meant: str) -> float:
    """Return how likely one key is as a slip for another that is near it, relative to the likeliest kinds of slip."""
    if len(typed) < len(meant) or sorted(typed) == sorted(meant) or _undoubled(typed) == _undoubled(meant):
        return 1.0
    return _LIKELIHOOD_OF_WRONG_LETTER


def _undoubled(key: str) -> str:
    return _REPEATED.sub("", key)


def weights(chances: dict[str, float]) -> dict[str, float]:
    """Return the likeliest terms, each with a weight in proportion to its chance.

    They come in the order of their names, in which their tfs are summed.
    """
    if len(chances) < 2:
        return dict.fromkeys(chances, _BEST_WEIGHT)
    likeliest = sorted(chances, key=lambda term: (-chances[term], term))[:MAX_VARIANTS]
    shares = {term: chances[term] / chances[likeliest[0]] for term in sorted(likeliest)}
    return {term: _BEST_WEIGHT * share for term, share in shares.items() if share >= _MIN_SHARE}
