"""Finding the spellings that are within a few edits of a word.

An edit adds, drops or changes a character, or swaps two neighbours. So it adds at most one bit to a *signature*, which
has a bit for each character of a key, and takes at most one away. That rules out nearly all spellings, and most of
them by whole buckets. The rest are read by a Levenshtein automaton, whose states are bits: bit i of level n says that
the text so far is within n edits of the word's first i characters.
"""

from typing import NamedTuple

from eliteness.kernels.jit.decorators import inline, kernel
from eliteness.kernels.jit.packed import unpack
from eliteness.kernels.jit.simd import count_ones, prefetch
from eliteness.kernels.jit.types import I64, U16, U32, U64, Address, Array, Mut, Number, int64, uint64
from eliteness.kernels.text.strings import PackedStrings, append
from eliteness.kernels.text.tokenize import read_character
from eliteness.kernels.topk.keys import sort

MAX_EDITS = 2
# A level has a bit for each character and one more, and is shifted by two.
MAX_CHARACTERS = 60
LENGTH_COUNT = MAX_CHARACTERS + MAX_EDITS + 2
"""All the keys that are too long to be near any word count as having the last length."""
_DISTANCES = MAX_EDITS + 2
# A spelling's key ends at the first byte that is no higher than this.
_KEY_END = 2
_ASCII = 128
SLOTS = 2 * _ASCII
# The scratch buffer has a table of masks, then the word, and then some spellings that have not been ruled out.
_CANDIDATES = 64
SCRATCH_WORDS, SCRATCH_PER_MATCH = SLOTS + MAX_CHARACTERS + _CANDIDATES, 3


class Signing(NamedTuple):
    """A key's bucket is its length, above the lowest `bucket_bits` of its signature."""

    bits: U32
    """By slot: a signature with the one bit that stands for it."""
    bucket_bits: int


class SignedSpellings(NamedTuple):
    strings: PackedStrings
    term_ids: U32
    terms: PackedStrings
    signing: Signing
    bucket_offsets: U32
    signatures: U32
    """In the order of their buckets, like `ids`."""
    ids: U32


class _Automaton(NamedTuple):
    word: U64
    masks: U64
    """By slot: bit i + 1 is set if the word's character i has that slot."""
    edits: Number


@inline
def _slot(character: Number) -> Number:
    """Each ASCII character has a slot of its own, and all the others share as many."""
    return character & uint64(_ASCII - 1) | uint64(_ASCII) * uint64(character >= _ASCII)


@kernel
def count_characters(strings: PackedStrings, step: int, counts: Mut[I64]) -> None:
    """Count by slot the characters in the key of every `step`-th string. All the strings must be valid UTF-8."""
    for index in range(0, len(strings.offsets) - 1, step):
        character, at = read_character(strings.data, int64(strings.offsets[index]))
        while character > _KEY_END:
            counts[_slot(character)] += 1
            character, at = read_character(strings.data, at)


@kernel
def sign(strings: PackedStrings, signing: Signing, signatures: Mut[U32], buckets: Mut[U16]) -> None:
    for index in range(len(signatures)):
        signature, length = int64(0), int64(0)
        character, at = read_character(strings.data, int64(strings.offsets[index]))
        while character > _KEY_END:
            signature, length = signature | signing.bits[_slot(character)], length + 1
            character, at = read_character(strings.data, at)
        low_bits = signature & (1 << signing.bucket_bits) - 1
        signatures[index], buckets[index] = signature, min(length, LENGTH_COUNT - 1) << signing.bucket_bits | low_bits


@inline
def _mask_of(automaton: _Automaton, character: Number) -> Number:
    mask = automaton.masks[_slot(character)]
    if character >= _ASCII and mask:
        mask = uint64(0)
        for position in range(len(automaton.word)):
            mask |= uint64(automaton.word[position] == character) << uint64(position + 1)
    return mask


@inline
def _distance(automaton: _Automaton, data: Array, start: Number) -> Number:
    """Return a key's distance from the word, or one more than the edits. With fewer than two, low levels stay empty."""
    one, two, whole = uint64(1), uint64(2), uint64(len(automaton.word))
    level_2 = (two << uint64(automaton.edits)) - one
    # The upper two levels also have states that are halfway through a swap.
    level_0, level_1, swapping_1, swapping_2 = level_2 >> two, level_2 >> one, uint64(0), uint64(0)
    character, at = read_character(data, int64(start))
    while character > _KEY_END and level_2:
        mask, old_0, old_1 = _mask_of(automaton, character), level_0, level_1
        level_0 = old_0 << one & mask
        # In turn: a match, an added character, a changed or a dropped one, and the second half of a swap.
        level_1 = (old_1 << one & mask) | old_0 | (old_0 | level_0) << one | (swapping_1 & mask << one)
        level_2 = (level_2 << one & mask) | old_1 | (old_1 | level_1) << one | (swapping_2 & mask << one)
        swapping_1, swapping_2 = old_0 << two & mask, old_1 << two & mask
        character, at = read_character(data, at)
    reached = (level_0 >> whole & one) + (level_1 >> whole & one) + (level_2 >> whole & one)
    return automaton.edits + 1 - int64(reached)


@inline
def _verify(
    spellings: SignedSpellings, automaton: _Automaton, candidates: Array, found: Array, count: Number
) -> Number:
    """Write those of some candidates that are near, while they fit, and return the new count."""
    data, offsets = spellings.strings
    for index in range(len(candidates)):  # Each step is a cache miss, so all the candidates take it together.
        candidates[index] = spellings.ids[candidates[index]]
        prefetch(offsets, candidates[index])
    for id_ in candidates:
        prefetch(data, offsets[id_])
    for id_ in candidates:
        distance = _distance(automaton, data, offsets[id_])
        if count < len(found):
            found[count] = int64(id_) * _DISTANCES + distance
        count += distance <= automaton.edits
    return count


@inline
def _is_within(signature: Number, other: Number, most_lost: Number, most_gained: Number) -> Number:
    return (count_ones(signature & ~other) <= most_lost) & (count_ones(other & ~signature) <= most_gained)


@inline
def _list_near(spellings: SignedSpellings, utf32: bytes, edits: Number, scratch: Array, found: Array) -> Number:
    """Write the id and the distance of each near spelling as one number, while they fit. Returns how many there are."""
    word = scratch[SLOTS:][: len(utf32) // 4]
    (bits, bucket_bits), candidates, signature = spellings.signing, scratch[-_CANDIDATES:], uint64(0)
    for slot in range(SLOTS):
        scratch[slot] = 0
    for position in range(len(word)):
        at = 4 * position
        word[position] = int64(utf32[at]) | int64(utf32[at + 1]) << 8 | int64(utf32[at + 2]) << 16
        scratch[_slot(word[position])] |= uint64(2) << uint64(position)
        signature |= uint64(bits[_slot(word[position])])
    automaton, own_bits = _Automaton(word, scratch, edits), signature & uint64((1 << bucket_bits) - 1)
    count = size = int64(0)
    for growth in range(-min(edits, len(word)), edits + 1):
        # An edit that adds a character loses none, and one that drops a character gains none.
        most_lost, most_gained = edits - max(growth, 0), edits + min(growth, 0)
        offsets = spellings.bucket_offsets[len(word) + growth << bucket_bits :]
        for low_bits in range(1 << bucket_bits):
            if not _is_within(own_bits, uint64(low_bits), most_lost, most_gained):
                continue
            for index in range(uint64(offsets[low_bits]), uint64(offsets[low_bits + 1])):
                if _is_within(signature, uint64(spellings.signatures[index]), most_lost, most_gained):
                    candidates[size], size = index, size + 1
                    if size == _CANDIDATES:
                        count, size = _verify(spellings, automaton, candidates, found, count), 0
    return _verify(spellings, automaton, candidates[:size], found, count)


@kernel
def find_near(address: Address, utf32: bytes, edits: int, scratch: Mut[U64], terms: bytearray) -> tuple[int, int]:
    """Find the spellings whose keys are near a word. Returns how many they are, and the bytes that their terms take.

    If those fit, it writes the terms, each with a zero byte, and starts `scratch` with each ascending id and then its
    distance. That needs SCRATCH_WORDS, and SCRATCH_PER_MATCH more for each.
    """
    spellings, capacity = unpack(SignedSpellings, address, 0), (len(scratch) - SCRATCH_WORDS) // SCRATCH_PER_MATCH
    found, size = scratch[-capacity:], int64(0)
    count = _list_near(spellings, utf32, edits, scratch[:SCRATCH_WORDS], found)
    if count > capacity:
        return count, size
    sort(found[:count], scratch)
    for index in range(count):
        id_, distance = divmod(int64(found[count - 1 - index]), _DISTANCES)
        scratch[2 * index], scratch[2 * index + 1], term = id_, distance, spellings.term_ids[id_]
        name = spellings.terms.data[spellings.terms.offsets[term] : spellings.terms.offsets[term + 1] - 1]
        size = append(terms, size, name) if size + len(name) < len(terms) else size + len(name) + 1  # type: ignore[arg-type]
    return count, size
