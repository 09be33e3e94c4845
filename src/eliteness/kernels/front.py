"""From the texts of queries to their terms, by a table of the words that earlier queries had."""

from typing import Any

import numpy as np

from eliteness.kernels import strings, words
from eliteness.kernels.compiler import NOTHING, Array, Number, helper, int64, scalar, section, together, uint64, writes
from eliteness.kernels.held import caller_of
from eliteness.kernels.plan import END_OF_QUERY
from eliteness.kernels.strings import PADDING, append

# In place of a count. The second leaves the new words, each with a zero byte, for Python to give their terms.
NOT_ANSWERED, NEEDS_TERMS, TABLE_FULL = -1, -2, -3
STOP_BYTE = ord(" ")
# What the table holds: words, those of them that have terms, and terms.
WORDS, KNOWN, TERMS = range(3)
# Places among the addresses of the kernels that are called.
FIND_BOUNDS, FIND_WORDS, SPLIT_NAMES, INTERN, LOOK_UP, PLAN, RANK, RANK_AMONG = range(8)

_INTEGER = scalar(np.int64)
# The words and their terms, each as `intern` takes them; each word's term; and the counts.
TABLE = together(together(*strings.NUMBERING), together(*strings.NUMBERING), writes(np.uint32), writes(np.int64))
# A copy of the text and its bounds; what `find_words` writes; room to split names; and each word's number.
SCAN = together(
    writes(np.uint8), writes(np.uint32), writes(np.uint8), writes(np.uint32, 2), writes(np.uint32),
    writes(np.uint32, 2), writes(np.uint32),
)  # fmt: skip
# The distinct terms as strings, and their numbers; by number, a term's place among those plus one; and the tokens.
DISTINCT = together(writes(np.uint8), writes(np.uint32), writes(np.uint32), writes(np.uint32), writes(np.int64))

_find_words, _split_names = caller_of(words.find_words, scalar(np.uint64)), caller_of(words.split_names, NOTHING)
_find_bounds = caller_of(strings.find_bounds, scalar(np.bool_))
_intern = caller_of(strings.intern, together(_INTEGER, _INTEGER))


@helper
def _take_in(address: Number, given: bytes, data: Array, bounds: Array) -> Number:
    """Copy strings that are joined by zero bytes. Returns whether they fit, and are as many as `bounds` is for."""
    if len(given) + PADDING >= len(data):
        return False
    for at in range(len(given)):
        data[at] = given[at]
    data[len(given)] = 0
    return _find_bounds(address, ((data[: len(given) + 1 + PADDING], bounds),))


@section
def number_words(addresses: Any, how: Any, text: bytes, queries: Number, table: Any, scan: Any) -> Number:
    """`how` is the characters' classes, how many capitals to lower, and whether to split names."""
    (classes, capitals, is_code), (word_table, _, _, counts) = how, table
    data, bounds, lowered, spans, word_bounds, names, numbers = scan
    if queries >= len(bounds) or not _take_in(addresses[FIND_BOUNDS], text, data, bounds[: queries + 1]):
        return NOT_ANSWERED
    texts = data[: len(text) + 1 + PADDING], bounds[: queries + 1]
    if _find_words(addresses[FIND_WORDS], (texts, (classes, capitals, lowered, spans, word_bounds))):
        return NOT_ANSWERED
    if is_code:
        _split_names(addresses[SPLIT_NAMES], (texts, (spans, word_bounds, names)))
        spans = names
    spans = spans[: word_bounds[queries]]
    done, counts[WORDS] = _intern(addresses[INTERN], (word_table, (counts[WORDS], lowered, spans, numbers)))
    if done < len(spans):
        return TABLE_FULL
    return NEEDS_TERMS if counts[WORDS] > counts[KNOWN] else 0


@section
def learn_terms(addresses: Any, new_terms: bytes, table: Any, scan: Any) -> Number:
    """Of the words that have none. Of the scan, it keeps only the words' bounds and numbers."""
    (_, term_table, word_terms, counts), (data, _, _, spans, _, names, _) = table, scan
    count = counts[WORDS] - counts[KNOWN]
    bounds = names.reshape(-1)[: count + 1]
    if not _take_in(addresses[FIND_BOUNDS], new_terms, data, bounds):
        return TABLE_FULL
    for term in range(count):
        spans[term, 0], spans[term, 1] = bounds[term], bounds[term + 1] - 1
    new = counts[TERMS], data, spans[:count], word_terms[counts[KNOWN] :]
    done, counts[TERMS] = _intern(addresses[INTERN], (term_table, new))
    counts[KNOWN] = counts[WORDS]
    return TABLE_FULL if done < count else 0


@section
def list_terms(queries: Number, table: Any, scan: Any, distinct: Any) -> tuple[Number, Number, Number]:
    """Returns how many tokens and distinct terms there are, and the most tokens of one query."""
    (_, term_table, word_terms, _), (_, _, _, _, word_bounds, _, numbers) = table, scan
    (data, bounds, terms, places, tokens), term_data, term_bounds = distinct, term_table[0], term_table[1]
    size = count = longest = int64(0)
    for query in range(queries):
        first = size
        for keeps_stop_words in range(2):  # Only if it has nothing else.
            for word in numbers[word_bounds[query] : word_bounds[query + 1] if size == first else 0]:
                term = uint64(word_terms[word])
                start, end = term_bounds[term], term_bounds[term + uint64(1)] - 1
                if term_data[start] == STOP_BYTE and not keeps_stop_words:
                    continue
                if not places[term]:
                    bounds[uint64(count + 1)] = append(data, int64(bounds[uint64(count)]), term_data[start:end])
                    terms[uint64(count)], places[term], count = term, count + 1, count + 1
                tokens[uint64(size)], size = places[term] - 1, size + 1
        tokens[uint64(size)], longest, size = END_OF_QUERY, max(longest, size - first), size + 1
    for term in terms[:count]:
        places[term] = 0
    return size, count, longest
