"""The buffers in which the kernels read a batch of texts and write their snippets."""

from itertools import accumulate, pairwise
from operator import add

import msgspec
import numpy as np

from eliteness._util.arrays import Array
from eliteness.analysis.scan import Scanned, Scanner, Tokenizer, form_buffers
from eliteness.errors import ArgumentError
from eliteness.kernels.jit.packed import Packed
from eliteness.kernels.snippets.parts import OUTPUT_PER_BYTE, STRING_HEADER_BYTES
from eliteness.kernels.snippets.structs import Buffers
from eliteness.kernels.text.forms import TEXT_PER_BYTE, WORDS_PER_BYTE
from eliteness.kernels.text.tokenize import Words
from eliteness.results.highlights import matching_words
from eliteness.strings import decode

_decode_parts = msgspec.msgpack.Decoder(list[tuple[tuple[str, bool], ...]]).decode
_decode_raw_parts = msgspec.msgpack.Decoder(list[list[tuple[msgspec.Raw, bool]]]).decode


class SnippetBuffers:
    """Its `capacity` bounds the number of bytes plus the number of texts. Pages that are never written cost nothing."""

    def __init__(self, scanner: Scanner, capacity: int) -> None:
        words = WORDS_PER_BYTE * capacity
        self._buffers = buffers = Buffers(
            rules=scanner.rules,
            lowers=scanner.lowers,
            has_forms=scanner.has_forms,
            has_tokenizer=isinstance(scanner, Tokenizer),
            text_offsets=_integers(capacity),
            words=Words(np.empty(TEXT_PER_BYTE * capacity, np.uint8), _integers(capacity, 2), _integers(capacity)),
            forms=form_buffers(words),
            candidates=_integers(words),
            candidate_spans=_integers(words, 2),
            in_phrase=np.empty(words, np.bool_),
            scratch=_integers(2 * words + 2),
            output=np.empty(OUTPUT_PER_BYTE * capacity, np.uint8),
        )
        self._packed, self._output = Packed(Buffers, [buffers]), buffers.output.data
        self.capacity, self.address = capacity, self._packed.address
        self.text, self.candidate_spans = buffers.words.text, buffers.candidate_spans

    def fill(self, scanned: Scanned, scanner: Scanner, contents: list[bytes]) -> None:
        """Take the words that a user's tokenizer found, and find where they are in the joined texts."""
        starts = accumulate(map(len, contents), initial=0)
        places = np.concatenate(list(map(add, map(scanner.word_spans, contents), starts)))
        if len(places) != len(scanned.spans):
            raise ArgumentError("the tokenizer must give the same tokens whenever it is given the same text")
        targets = *self._buffers.words, self._buffers.forms.spans
        for target, source in zip(targets, (scanned.text, scanned.spans, scanned.offsets, places), strict=True):
            target[: len(source)] = source

    def mark_phrases(self, text_count: int, candidate_terms: Array, phrases: set[tuple[int, ...]]) -> None:
        """Note which words form one of some phrases of term ids."""
        buffers, offsets = self._buffers, self._buffers.words.offsets[: text_count + 1].tolist()
        terms = np.full(offsets[-1], -1)
        terms[buffers.candidates[: len(candidate_terms)]], buffers.in_phrase[: len(terms)] = candidate_terms, False
        for start, end in pairwise(offsets):
            matching = matching_words(terms[start:end].tolist(), buffers.forms.extents[start:end].tolist(), phrases)
            buffers.in_phrase[start:end][list(matching)] = True

    def parts(self, size: int) -> list[tuple[tuple[str, bool], ...]]:
        """Decode the parts of each snippet that the kernel has written."""
        try:
            return _decode_parts(self._output[:size])
        except (UnicodeDecodeError, msgspec.DecodeError):  # A text has a lone surrogate.
            return [
                tuple((decode(bytes(text)[STRING_HEADER_BYTES:]), is_match) for text, is_match in parts)
                for parts in _decode_raw_parts(self._output[:size])
            ]


def _integers(*shape: int) -> Array:
    return np.empty(shape, np.uint32)
