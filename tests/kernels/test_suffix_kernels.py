"""Spellings as cuts and suffixes, against a search for the longest common prefix."""

import random

import numpy as np
from tiny_segment import pack

from eliteness.kernels.spelling.suffixes import join_terms, strip_terms
from eliteness.kernels.text.strings import StringBuffer


def test_a_spelling_is_stripped_of_what_it_shares_with_its_term_and_joined_again():
    rng = random.Random(0)
    terms, spellings = ([bytes(rng.choices(b"ab", k=rng.randrange(6))) for _ in range(size)] for size in (20, 300))
    term_ids, packed = np.array(rng.choices(range(20), k=300), np.uint32), pack(spellings)
    cuts, suffixes = np.empty(300, np.uint32), np.empty(packed.offsets[-1], np.uint8)
    suffixes = suffixes[: strip_terms(packed, pack(terms), term_ids, cuts, suffixes)]
    for spelling, term, cut, suffix in zip(spellings, term_ids, cuts, bytes(suffixes).split(b"\0")[:-1], strict=True):
        shared = max(size for size in range(len(spelling) + 1) if terms[term].startswith(spelling[:size]))
        assert (cut, suffix) == (len(terms[term]) - shared, spelling[shared:])

    joined = StringBuffer(np.empty(packed.offsets[-1], np.uint8), np.empty(301, np.uint32))
    join_terms(pack(terms), term_ids, cuts, suffixes, joined)
    assert bytes(joined.data).split(b"\0")[:-1] == spellings
    assert joined.offsets.tolist() == packed.offsets.tolist()
