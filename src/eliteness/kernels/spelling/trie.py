"""A trie over sorted spellings, and the search of it for those within a few edits of a word.

An edit adds, drops or changes a character, or swaps two neighbours. The search runs a Levenshtein automaton, whose
states are bits: bit i of level n says that the text so far is within n edits of the word's first i characters.
"""

from typing import NamedTuple

from eliteness.kernels.jit.decorators import inline, kernel
from eliteness.kernels.jit.packed import unpack
from eliteness.kernels.jit.simd import trailing_zeros
from eliteness.kernels.jit.types import I64, U32, U64, Address, Array, Matrix, Mut, Number, int64, uint64
from eliteness.kernels.text.strings import PackedStrings
from eliteness.kernels.text.tokenize import read_character

MAX_EDITS = 2
# A level has a bit for each character and one more, and is shifted by two.
MAX_CHARACTERS = 60
# A spelling's key ends at the first byte that is no higher than this.
KEY_END = 2
# The columns of a node: its range of spellings, how many bytes they share, and its range of children.
_FIRST, _END, _DEPTH, _FIRST_CHILD, _END_CHILD = range(5)
NODE_COLUMNS = 5
# A node with no more spellings than this has no children, and the search reads the spellings themselves.
_BUCKET_SIZE = 6
_ASCII = 128
# The scratch buffer has a table of masks, then a frame for each node on the search's path, and then the word.
_MASKS, _FRAME_WORDS = 2 * _ASCII, 7
SCRATCH_WORDS = _MASKS + _FRAME_WORDS * (MAX_CHARACTERS + MAX_EDITS + 1) + MAX_CHARACTERS


class Trie(NamedTuple):
    """The nodes are in breadth-first order, so that a node's children are neighbours."""

    strings: PackedStrings
    labels: Mut[U32]
    """The character that leads to each node, or 0 for the node of the keys that end at its parent."""
    next_labels: Mut[U64]
    """For each node, the `_label_bit` of every character that can come next."""
    nodes: Mut[Matrix[U32]]


class _Automaton(NamedTuple):
    word: U64
    masks: U64
    """By slot: bit i + 1 is set if the word's character i has that slot."""
    all_states: Number


class _State(NamedTuple):
    """The three levels, and for the upper two the states that are halfway through a swap."""

    level_0: Number
    level_1: Number
    level_2: Number
    swapping_1: Number
    swapping_2: Number


@inline
def _label_at(strings: PackedStrings, index: Number, depth: Number) -> tuple[Number, Number]:
    """Return the character of a key at a depth in bytes, or 0 at its end, and the depth after it."""
    start = int64(strings.offsets[uint64(index)])
    character, after = read_character(strings.data, start + depth)
    return character * uint64(character > KEY_END), after - start


@inline
def _label_bit(label: Number) -> Number:
    return uint64(1) << (uint64(label) & uint64(31) | uint64(32) * uint64(label >= _ASCII))


@kernel
def build_trie(trie: Trie) -> None:
    """Write the nodes of some strings of valid UTF-8. If room runs out, some buckets are larger."""
    (strings, labels, next_labels, nodes), node, count = trie, 0, 1
    nodes[0, _FIRST], nodes[0, _END], nodes[0, _DEPTH], labels[0] = 0, len(strings.offsets) - 1, 0, 1
    while node < count:
        first, end, depth = int64(nodes[node, _FIRST]), int64(nodes[node, _END]), int64(nodes[node, _DEPTH])
        nodes[node, _FIRST_CHILD], next_labels[node] = count, 0
        has_children = node == 0 or _BUCKET_SIZE < end - first <= len(labels) - count
        for index in range(first, end if labels[node] else first):
            label, after = _label_at(strings, index, depth)
            next_labels[node] |= _label_bit(label)
            if has_children:
                if index == first or label != labels[count - 1]:
                    labels[count], nodes[count, _FIRST], nodes[count, _DEPTH] = label, index, after
                    count += 1
                nodes[count - 1, _END] = index + 1
        nodes[node, _END_CHILD] = count
        node += 1


@inline
def _slot(character: Number) -> Number:
    """Each ASCII character has a slot of its own, and all the others share as many."""
    return character & uint64(_ASCII - 1) | uint64(_ASCII) * uint64(character >= _ASCII)


@inline
def _step(automaton: _Automaton, state: _State, character: Number) -> _State:
    one, two, mask = uint64(1), uint64(2), automaton.masks[_slot(character)]
    if character >= _ASCII and mask:
        mask = uint64(0)
        for position in range(len(automaton.word)):
            mask |= uint64(automaton.word[position] == character) << uint64(position + 1)
    old_0, old_1, old_2, swapping_1, swapping_2 = state
    new_0 = old_0 << one & mask
    # In turn: a match, an added character, a changed or a dropped one, and the second half of a swap.
    new_1 = (old_1 << one & mask) | old_0 | (old_0 | new_0) << one | (swapping_1 & mask << one)
    new_2 = (old_2 << one & mask) | old_1 | (old_1 | new_1) << one | (swapping_2 & mask << one)
    return _State(new_0, new_1, new_2 & automaton.all_states, old_0 << two & mask, old_1 << two & mask)


@inline
def _wanted_next(state: _State) -> Number:
    """If no edit is left, return the mask of which the next character must have a bit."""
    return state.level_2 << uint64(1) | state.swapping_2 >> uint64(1)


@inline
def _can_go_on(word: Array, state: _State, next_labels: Number) -> Number:
    """Return False if a state is sure to lead nowhere below a node, which spares reading what is there."""
    if state.level_1:
        return True
    wanted, wanted_labels = _wanted_next(state), uint64(0)
    while wanted:
        position = trailing_zeros(wanted) - 1
        wanted_labels |= _label_bit(word[uint64(position)] if position < len(word) else 0)
        wanted &= wanted - uint64(1)
    return wanted_labels & next_labels != 0


@inline
def _report(state: _State, length: Number, edits: Number, index: Number, found: Matrix[I64], count: Number) -> Number:
    """Write a spelling and its distance if its key is a match, and return the new count."""
    whole = uint64(length)
    if not state.level_2 >> whole:
        return count
    if count < found.shape[1]:
        spare_edits = int64(state.level_0 >> whole & uint64(1)) + int64(state.level_1 >> whole & uint64(1))
        found[0, count], found[1, count] = index, edits - spare_edits
    return count + 1


@kernel
def find_near(trie: Address, utf32: bytes, edits: int, scratch: Mut[U64], found: Mut[Matrix[I64]]) -> int:
    """Write a row of the spellings whose keys are near a word, and a row of their distances, while they fit.

    Returns how many there are. With fewer than two edits, the lower levels stay empty.
    """
    (strings, labels, next_labels, nodes), count, top = unpack(Trie, trie, 0), int64(0), _MASKS
    word = scratch[-MAX_CHARACTERS:][: len(utf32) // 4]
    for slot in range(_MASKS):
        scratch[slot] = 0
    for position in range(len(word)):
        at = 4 * position
        word[position] = int64(utf32[at]) | int64(utf32[at + 1]) << 8 | int64(utf32[at + 2]) << 16
        scratch[_slot(uint64(word[position]))] |= uint64(2) << uint64(position)
    automaton = _Automaton(word, scratch, (uint64(2) << uint64(len(word))) - uint64(1))
    starts = (uint64(2) << uint64(edits)) - uint64(1)
    parent = _State(starts >> uint64(2), starts >> uint64(1), starts, uint64(0), uint64(0))
    following, end = uint64(nodes[0, _FIRST_CHILD]), uint64(nodes[0, _END_CHILD])
    while following < end or top > _MASKS:
        if following == end:
            top -= _FRAME_WORDS
            following, end = scratch[top], scratch[top + 1]
            parent = _State(scratch[top + 2], scratch[top + 3], scratch[top + 4], scratch[top + 5], scratch[top + 6])
            continue
        node, following = following, following + uint64(1)
        if not parent.level_1:  # No edit is left, so most children can be passed over by their labels alone.
            wanted = _wanted_next(parent)
            while following < end and labels[node] and not scratch[_slot(uint64(labels[node]))] & wanted:
                node, following = following, following + uint64(1)
        if not labels[node]:
            if parent.level_2 >> uint64(len(word)):
                for index in range(int64(nodes[node, _FIRST]), int64(nodes[node, _END])):
                    count = _report(parent, len(word), edits, index, found, count)
            continue
        state = _step(automaton, parent, uint64(labels[node]))
        if not _can_go_on(word, state, next_labels[node]):
            continue
        if nodes[node, _FIRST_CHILD] < nodes[node, _END_CHILD]:
            scratch[top], scratch[top + 1] = following, end
            scratch[top + 2], scratch[top + 3], scratch[top + 4], scratch[top + 5], scratch[top + 6] = parent
            top, parent = top + _FRAME_WORDS, state
            following, end = uint64(nodes[node, _FIRST_CHILD]), uint64(nodes[node, _END_CHILD])
            continue
        for index in range(int64(nodes[node, _FIRST]), int64(nodes[node, _END])):
            rest = state
            character, depth = _label_at(strings, index, int64(nodes[node, _DEPTH]))
            while character and rest.level_2:
                rest = _step(automaton, rest, character)
                character, depth = _label_at(strings, index, depth)
            count = _report(rest, len(word), edits, index, found, count)
    return count  # type: ignore[no-any-return]
