"""Choosing the passage of a document to show for a query."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, chain, pairwise
from operator import add
from typing import NamedTuple, TypeAlias
from weakref import WeakKeyDictionary

import msgspec
import numpy as np

from eliteness._util.arrays import Array
from eliteness._util.cancellation import checkpoint
from eliteness.analysis.analyzer import Analyzer
from eliteness.analysis.scan import Scanned, Tokenizer
from eliteness.errors import ArgumentError
from eliteness.kernels import snippets as kernels
from eliteness.kernels.snippets import BYTES_PER_PART, PASSAGE_BYTES, STRING_HEADER_BYTES, TEXT_COLUMNS
from eliteness.results.highlights import matching_words
from eliteness.results.word_cache import WordCache
from eliteness.strings import decode, encode

SECTION_CHARACTERS = 2**15
_NON_WORD = re.compile(r"\W")
_NO_PHRASES = np.zeros(0, np.bool_)
_decode_parts = msgspec.msgpack.Decoder(list[tuple[tuple[str, bool], ...]]).decode
_decode_raw_parts = msgspec.msgpack.Decoder(list[list[tuple[msgspec.Raw, bool]]]).decode
# The caches that no thread is using. They are kept by analyzer, so that their words outlive commits.
_idle_caches: WeakKeyDictionary[Analyzer, list[WordCache]] = WeakKeyDictionary()


@dataclass(frozen=True)
class Snippet:
    """The passage of a document that shows most of a query, with its matches marked.

    `str(snippet)` is its text. Nothing is escaped, so escape each part before you put it in HTML.

    Attributes:
        parts: The text in order, as `(text, is_match)` pairs. An ellipsis marks where the document goes on.

    Example:
        >>> index = Index()
        >>> index.add("Teas of Japan")
        1
        >>> snippet = index.search("tea")[0].snippet
        >>> snippet.parts
        (('Teas', True), (' of Japan', False))
        >>> "".join(f"*{text}*" if is_match else text for text, is_match in snippet.parts)
        '*Teas* of Japan'
    """

    parts: tuple[tuple[str, bool], ...]

    def __str__(self) -> str:
        return "".join(text for text, _ in self.parts)


class Sought(NamedTuple):
    """What a snippet is to show."""

    terms: list[str]
    """These are marked."""
    typed: list[str]
    """If the text has any of these, they alone choose the passage, and not those from feedback."""
    phrases: set[tuple[str, ...]]
    """If the text has one of these, it is shown."""


Source: TypeAlias = tuple[str, bool, tuple[int, int] | None]
"""A text, whether it is source code, and the range of it in which a model has already found its best passage."""


def best_snippets(sources: Sequence[Source], sought: Sought, analyzer: Analyzer) -> list[Snippet]:
    """Return the best passage of each text. Source code keeps its line breaks and indentation."""
    checkpoint()
    contents, rows = list[bytes](), list[int]()
    for text, is_code, within in sources:
        if within or len(text) > SECTION_CHARACTERS:
            content, *columns = _section(text, None if sought.phrases else within, sought, analyzer)
            rows += len(content), is_code, *columns
        else:
            size = len(content := encode(text))
            rows += size, is_code, False, False, 0, size + 1
        contents.append(content)
    scanned = analyzer.scanner.scan(contents)
    table = np.fromiter(rows, np.int64, len(rows)).reshape(-1, TEXT_COLUMNS)
    texts = kernels.Texts(b"".join(contents), table, _spans_in(contents, scanned, analyzer), scanned.offsets)
    idle = _idle_caches.get(analyzer) or _idle_caches.setdefault(analyzer, [])
    try:
        cache = idle.pop()
    except IndexError:
        cache = WordCache()
    serialized = _serialized_parts(texts, scanned, sought, analyzer, cache)
    if not cache.is_full:
        idle.append(cache)
    try:
        return list(map(Snippet, _decode_parts(serialized)))
    except (UnicodeDecodeError, msgspec.DecodeError):  # A text has a lone surrogate.
        return [
            Snippet(tuple((decode(bytes(text)[STRING_HEADER_BYTES:]), is_match) for text, is_match in parts))
            for parts in _decode_raw_parts(serialized)
        ]


def _spans_in(contents: list[bytes], scanned: Scanned, analyzer: Analyzer) -> Array:
    """Return where the scanned words are in the joined texts. A user's tokenizer does not say."""
    if not isinstance(analyzer.scanner, Tokenizer):
        return scanned.spans
    starts = accumulate(map(len, contents), initial=0)
    spans = np.concatenate(list(map(add, map(analyzer.scanner.word_spans, contents), starts)))
    if len(spans) != len(scanned.spans):
        raise ArgumentError("the tokenizer must give the same tokens whenever it is given the same text")
    return spans


def _serialized_parts(
    texts: kernels.Texts, scanned: Scanned, sought: Sought, analyzer: Analyzer, cache: WordCache
) -> memoryview:
    terms, size = sought.typed if sought.typed is sought.terms else sought.typed + sought.terms, len(scanned.spans)
    initials = encode("\0".join(chain(terms, *sought.phrases, [""]))) if analyzer.keeps_initials else b""
    words, spans = np.empty(size, np.uint32), np.empty((size, 2), np.uint32)
    count = kernels.list_candidates.native(scanned.text, scanned.spans, initials, words, spans)
    candidates = kernels.Candidates(words[:count], cache.word_ids(analyzer, scanned.text, spans[:count]), _NO_PHRASES)
    if sought.phrases:
        candidates = candidates._replace(in_phrase=_phrase_mask(scanned, candidates, sought.phrases, cache))
    term_ids, scratch = np.array(cache.term_ids(terms), np.uint32), np.empty(2 * count + 2, np.uint32)
    # A text has a header, two ellipses and a part, and each match makes two more parts.
    output = np.empty(len(texts.data) + BYTES_PER_PART * (1 + 4 * len(texts.rows) + 2 * count), np.uint8)
    end = kernels.write_snippets.native(texts, candidates, cache.terms, term_ids, len(sought.typed), scratch, output)
    return output.data[:end]


def _phrase_mask(
    scanned: Scanned, candidates: kernels.Candidates, phrases: set[tuple[str, ...]], cache: WordCache
) -> Array:
    """Return for each word whether it is one of those that form a phrase."""
    wanted = {tuple(cache.term_ids(phrase)) for phrase in phrases}
    terms, mask = np.full(len(scanned.spans), -1), np.zeros(len(scanned.spans), np.bool_)
    terms[candidates.words] = cache.terms.word_terms[candidates.word_ids]
    for start, end in pairwise(scanned.offsets.tolist()):
        matching = matching_words(terms[start:end].tolist(), scanned.extents[start:end].tolist(), wanted)
        mask[start:end][list(matching)] = True
    return mask


def _section(
    text: str, within: tuple[int, int] | None, sought: Sought, analyzer: Analyzer
) -> tuple[bytes, bool, bool, int, int]:
    """Return the part of a text that has its best passage, and the columns that place it in the whole."""
    if within:
        low, high = _edge_near(text, within[0] - PASSAGE_BYTES), _edge_near(text, within[1] + PASSAGE_BYTES)
    else:
        low, high = _best_section(text, sought, analyzer) if len(text) > SECTION_CHARACTERS else (0, len(text))
    content = encode(text[low:high])
    first, last = (len(encode(text[low:edge])) for edge in within) if within else (0, len(content) + 1)
    return content, low > 0, high < len(text), first, last


def _best_section(text: str, sought: Sought, analyzer: Analyzer) -> tuple[int, int]:
    """Return the range of a very long text that has most of the query, so that only it becomes a list of words."""
    typed, terms = set(sought.typed), {*sought.typed, *sought.terms}

    def coverage(section: tuple[int, int]) -> tuple[int, int]:
        checkpoint()
        found = terms.intersection(analyzer.cached_terms(list(set(analyzer.split(text[slice(*section)])))))
        return len(found & typed), len(found)

    return max(sections_of(text), key=coverage)


def sections_of(text: str) -> list[tuple[int, int]]:
    """Cut a text, between words if possible, into ranges that are short enough to become lists of words."""
    edges = [_edge_near(text, offset) for offset in range(0, len(text), SECTION_CHARACTERS)]
    return list(pairwise([*edges, len(text)]))


def _edge_near(text: str, offset: int) -> int:
    """Return the start of a word shortly after an offset, or else the offset."""
    if not 0 < offset < len(text):
        return max(min(offset, len(text)), 0)
    gap = _NON_WORD.search(text, offset, offset + PASSAGE_BYTES)
    return gap.end() if gap else offset
