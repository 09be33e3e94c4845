"""Tokenizing from within a kernel, by either version of the word rules."""

from eliteness.kernels.jit.decorators import inline
from eliteness.kernels.jit.types import Array
from eliteness.kernels.text.forms import FormBuffers, FormRules, add_forms
from eliteness.kernels.text.tokenize import Words, find_words, split_identifiers


@inline
def scan(
    data: Array, offsets: Array, rules: FormRules, lowers: bool, has_forms: bool, words: Words, forms: FormBuffers
) -> bool:
    """Find the words of some texts, and return whether the rules have the class of every character.

    Their spans are those of `forms` if the rules have forms or are for code, and otherwise those of `words`.
    """
    if find_words(data, offsets, rules.classes, lowers, words):
        return False
    if has_forms:
        add_forms(data, offsets, rules, words, forms)
    elif rules.is_code:
        split_identifiers(data, offsets, words, forms.spans)
    return True
