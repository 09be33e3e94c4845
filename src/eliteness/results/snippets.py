"""Choosing the passage of a document to show for a query."""

import re
import struct
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, pairwise
from typing import NamedTuple, TypeAlias
from weakref import WeakKeyDictionary

import numpy as np

from eliteness._util.cancellation import checkpoint
from eliteness.analysis.analyzer import Analyzer
from eliteness.analysis.scan import Tokenizer
from eliteness.kernels.snippets.candidates import UNCLASSIFIED, find_candidates
from eliteness.kernels.snippets.passages import PASSAGE_BYTES, write_snippets
from eliteness.kernels.snippets.structs import TEXT_COLUMNS, Texts
from eliteness.kernels.text.strings import PADDING
from eliteness.results.snippet_buffers import SnippetBuffers
from eliteness.results.word_cache import WordCache
from eliteness.strings import encode

SECTION_CHARACTERS = 2**15
_USUAL_CAPACITY, _PADDING = 2**16, bytes(PADDING)
_NON_WORD = re.compile(r"\W")
# Those that no thread is using. They are kept by analyzer, so that their words outlive commits.
_idle: WeakKeyDictionary[Analyzer, list[tuple[WordCache, SnippetBuffers]]] = WeakKeyDictionary()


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
            size = len(content := text.encode("utf-8", "surrogatepass"))
            rows += size, is_code, False, False, 0, size + 1
        contents.append(content)
    table = np.ndarray((len(contents), TEXT_COLUMNS), np.int64, struct.pack(f"{len(rows)}q", *rows))
    texts = Texts(np.frombuffer(b"".join([*contents, _PADDING]), np.uint8), table)
    idle = _idle.get(analyzer) or _idle.setdefault(analyzer, [])
    try:
        cache, buffers = idle.pop()
    except IndexError:
        cache, buffers = WordCache(), SnippetBuffers(analyzer.scanner, _USUAL_CAPACITY)
    snippets = _choose(contents, texts, sought, analyzer, cache, buffers)
    if not cache.is_full:
        idle.append((cache, buffers))
    return snippets


def _choose(
    contents: list[bytes], texts: Texts, sought: Sought, analyzer: Analyzer, cache: WordCache, buffers: SnippetBuffers
) -> list[Snippet]:
    scanner, (terms, typed, phrases) = analyzer.scanner, sought
    tokens = scanner.scan(contents) if isinstance(scanner, Tokenizer) else None
    if (size := len(texts.data) + len(contents) + (len(tokens.text) if tokens else 0)) > buffers.capacity:
        buffers = SnippetBuffers(scanner, size)
    if tokens:
        buffers.fill(tokens, scanner, contents)
    terms = typed if typed is terms else typed + terms
    initials = encode("\0".join(chain(terms, *phrases, [""]))) if analyzer.keeps_initials else b""
    while (count := find_candidates.native(buffers.address, texts, initials)) == UNCLASSIFIED:
        scanner.scan(contents)  # This classifies the characters.
    word_ids = cache.word_ids(analyzer, buffers.text, buffers.candidate_spans[:count])
    if phrases:
        wanted = {tuple(cache.term_ids(phrase)) for phrase in phrases}
        buffers.mark_phrases(len(contents), cache.terms.word_terms[word_ids], wanted)
    term_ids = np.array(cache.term_ids(terms), np.uint32)
    size = write_snippets.native(buffers.address, texts, word_ids, cache.terms, term_ids, len(typed), bool(phrases))
    return list(map(Snippet, buffers.parts(size)))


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
