"""The arguments of the snippets' kernels."""

from typing import NamedTuple

from eliteness.kernels.jit.types import I64, U8, U32, Bools, Matrix, Mut
from eliteness.kernels.text.forms import FormBuffers, FormRules
from eliteness.kernels.text.tokenize import (
    Words,
)

# The columns of a text. Only the matches from FIRST up to LAST, in bytes from its start, may choose its passage.
SIZE, IS_CODE, HAS_TEXT_BEFORE, HAS_TEXT_AFTER, FIRST, LAST, TEXT_COLUMNS = range(7)
# The columns of a term.
RANK, COUNT, TERM_COLUMNS = range(3)


class Texts(NamedTuple):
    data: U8
    """The texts, one after the other, and then PADDING."""
    rows: Matrix[I64]


class Terms(NamedTuple):
    word_terms: U32
    """By word id: its term id."""
    rows: Mut[Matrix[U32]]
    """By term id. It is all zeros between calls."""


class Buffers(NamedTuple):
    """One analyzer's rules, and the buffers in which a batch of texts is read and its snippets are written."""

    rules: FormRules
    lowers: bool
    has_forms: bool
    has_tokenizer: bool
    """Whether Python fills `words`, and gives their places in the texts as the spans of `forms`."""
    text_offsets: Mut[U32]
    words: Words
    forms: FormBuffers
    candidates: Mut[U32]
    """The words that may match, in order."""
    candidate_spans: Mut[Matrix[U32]]
    in_phrase: Mut[Bools]
    """By word. It is read only if the query has a phrase."""
    scratch: Mut[U32]
    """Two numbers for each word, and two more."""
    output: Mut[U8]
