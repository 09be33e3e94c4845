"""Making the spellings of a segment: from its tokens, from the segments that it merges, or for an earlier format."""

from collections.abc import Sequence
from contextlib import suppress
from weakref import WeakKeyDictionary

import numpy as np

from eliteness._util.arrays import Array, offsets_of
from eliteness._util.cancellation import off_the_clock
from eliteness.analysis.analyzer import Analyzer
from eliteness.analysis.spellings import spelling_of_stem, spellings_of_words
from eliteness.analysis.vocabulary import Vocabulary
from eliteness.errors import DamagedIndexError, StemmerChangedError
from eliteness.indexing.batcher import stored_batches
from eliteness.kernels.postings.counts import list_postings
from eliteness.kernels.spelling.documents import DOC_FREQ, ROW_COLUMNS, USUAL, list_unusual
from eliteness.storage.segment import Segment, SegmentReader
from eliteness.storage.snapshot import Snapshot
from eliteness.storage.spellings import USUAL_SPELLINGS, DocSet, Spelled, Spellings, sort_distinct, spelling_arrays
from eliteness.strings import Strings

# Any spelling of a term can serve as its usual one, and a common one saves space. So a sample of tokens will do.
_SAMPLED_TOKENS = 2**20
_OPENED: WeakKeyDictionary[Segment, Spellings] = WeakKeyDictionary()


def spellings_of(segment: Segment, snapshot: Snapshot) -> Spellings:
    """Return the spellings of one of a snapshot's segments, whatever its format."""
    if (spellings := _OPENED.get(segment)) is None:
        arrays = segment.arrays_with(USUAL_SPELLINGS, lambda: derive_spellings(segment, snapshot))
        spellings = _OPENED.setdefault(segment, Spellings(segment, arrays))
    return spellings


def spell_documents(tokens: Array, offsets: Array, words: Strings, word_terms: Array, analyzer: Analyzer) -> Spelled:
    """Return the spellings of documents whose tokens are the ids of some words."""
    strings = spellings_of_words(analyzer, words)
    chosen, spelling_ids = sort_distinct(strings, word_terms)
    sample = spelling_ids.take(tokens[:: len(tokens) // _SAMPLED_TOKENS + 1])
    usual = _usual_of_each(word_terms[chosen], np.bincount(sample, minlength=len(chosen)))
    return Spelled(strings.select(chosen), word_terms[chosen], *_list(tokens, offsets, spelling_ids, usual))


def _usual_of_each(term_ids: Array, counts: Array) -> Array:
    """Return for each spelling the one of the same term that has the highest count."""
    best = np.zeros(len(term_ids), np.uint64)
    np.maximum.at(best, term_ids, counts.astype(np.uint64) << 32 | np.arange(len(term_ids), dtype=np.uint64))
    return best[term_ids].astype(np.uint32)


def _list(tokens: Array, offsets: Array, spelling_ids: Array, usual: Array) -> tuple[Array, Array, Array, Array]:
    """Return the last four members of `Spelled`."""
    rows = np.zeros((len(usual), ROW_COLUMNS), np.uint32)
    rows[:, USUAL] = usual
    listed, listed_offsets = np.empty(len(tokens) + 1, np.uint32), np.empty(len(offsets), np.uint32)
    list_unusual(tokens, offsets, spelling_ids, rows, listed, listed_offsets)
    return rows[:, DOC_FREQ].copy(), usual == np.arange(len(usual)), listed[: listed_offsets[-1]], listed_offsets


class SpellingSource:
    """The live spellings of one of the segments that are being merged. `infos` has the info of each of its terms."""

    def __init__(self, leaf: SegmentReader, infos: Array, snapshot: Snapshot) -> None:
        self._leaf, self._infos, self.spellings = leaf, infos, spellings_of(leaf.segment, snapshot)
        doc_freqs = self.spellings.doc_freqs.astype(np.int64)
        if len(leaf.deleted):
            doc_freqs -= self.spellings.count(np.arange(len(doc_freqs)), DocSet(leaf.deleted_bits, len(leaf.deleted)))
        self.live_ids = np.flatnonzero(doc_freqs > 0).astype(np.uint32)
        self.doc_freqs = doc_freqs[self.live_ids]

    def lists(self, new_ids: Array, new_usual: Array) -> tuple[Array, Array]:
        """Return, under the new ids of `live_ids`, all that the live documents may have to list, and how much each."""
        spellings, live = self.spellings, self._leaf.live_doc_ids().astype(np.int64)
        listed, lengths = spellings.listed(live)
        id_map, is_unusual = np.zeros(spellings.size, np.uint32), np.zeros(spellings.size, np.bool_)
        id_map[self.live_ids], is_unusual[self.live_ids] = new_ids, new_usual[new_ids] != new_ids
        # If a term's usual spelling is not the usual one any more, the documents that implied it must now list it.
        if (is_changed := is_unusual[spellings.usual_ids]).any():
            term_ids, doc_ids = self._postings(np.flatnonzero(is_changed))
            documents, listed_terms = live.searchsorted(doc_ids), spellings.term_ids[listed]
            (positions,), offsets = is_changed[listed_terms].nonzero(), offsets_of(lengths, np.int64)
            explicit = (offsets.searchsorted(positions, "right") - 1) << 32 | listed_terms[positions]
            implied = np.sort(documents << 32 | term_ids)
            implied = implied[np.isin(implied, explicit, invert=True)]
            listed = np.insert(listed, offsets[implied >> 32], spellings.usual_ids[implied & 0xFFFFFFFF])
            lengths = lengths + np.bincount(implied >> 32, minlength=len(live))
        return id_map.take(listed), lengths

    def _postings(self, term_ids: Array) -> tuple[Array, Array]:
        """Return the term id and the doc id of each live posting of some terms."""
        segment, spellings = self._leaf.segment, self.spellings
        _, doc_freqs = spellings.with_terms(term_ids.astype(np.uint32), spellings.all_docs)
        rows = np.empty((doc_freqs.sum(), 3), np.int64)
        windows, buffer = np.ones(segment.window_count, np.bool_), np.empty(segment.window_size, np.uint16)
        rows = rows[: list_postings(self._leaf.lists(self._infos[term_ids]), windows, buffer, rows)]
        return term_ids[rows[:, 0]], rows[:, 1]


def merge_spellings(sources: Sequence[SpellingSource], term_maps: Sequence[Array], term_count: int) -> Spelled:
    """Return the spellings of the sources' live documents. `term_maps` has the new ids of each source's terms."""
    strings = Strings.concatenate([source.spellings.strings.select(source.live_ids) for source in sources])
    by_source = zip(sources, term_maps, strict=True)
    term_ids = np.concatenate([term_map[source.spellings.term_ids[source.live_ids]] for source, term_map in by_source])
    has_spelling = np.bincount(term_ids, minlength=term_count) > 0
    if len(has_spelling) != term_count or not has_spelling.all():
        raise DamagedIndexError("the index is damaged: the spellings and the terms of a segment do not match")
    chosen, new_ids = sort_distinct(strings, term_ids)
    doc_freqs = np.bincount(new_ids, np.concatenate([source.doc_freqs for source in sources])).astype(np.uint32)
    usual = _usual_of_each(term_ids[chosen], doc_freqs)
    ids_by_source = np.split(new_ids, np.cumsum([len(source.live_ids) for source in sources])[:-1])
    lists = [source.lists(ids, usual) for source, ids in zip(sources, ids_by_source, strict=True)]
    tokens, lengths = map(np.concatenate, zip(*lists, strict=True))
    _, *lists_of_merge = _list(tokens, offsets_of(lengths), np.arange(len(chosen), dtype=np.uint32), usual)
    return Spelled(strings.select(chosen), term_ids[chosen], doc_freqs, *lists_of_merge)


def derive_spellings(segment: Segment, snapshot: Snapshot) -> dict[str, Array]:
    """Return the spellings' arrays for a segment of format 1: from its stored documents, or else from its terms."""
    with off_the_clock():
        spelled = None
        if snapshot.settings.store:
            with suppress(StemmerChangedError):
                spelled = _from_stored_documents(segment, snapshot)
        return spelling_arrays(spelled or _from_terms(segment), segment.terms.strings)


def _from_stored_documents(segment: Segment, snapshot: Snapshot) -> Spelled | None:
    """Return None if the documents no longer give the segment's terms, as when a user's function has changed."""
    vocabulary, tokens, lengths = Vocabulary(analyzer := snapshot.analyzer()), [], []
    for batch in stored_batches([SegmentReader(segment)], snapshot.settings.keys()):
        words = analyzer.scanner.scan(batch.texts)
        tokens.append(vocabulary.add(words))
        lengths.append(np.diff(words.offsets[offsets_of(np.fromiter(map(len, batch.fields), np.uint32))]))
    term_ids = segment.terms.find(vocabulary.terms.strings)
    if not np.array_equal(np.sort(term_ids), np.arange(segment.plain_terms)):
        return None
    offsets, word_terms = offsets_of(np.concatenate(lengths)), term_ids[vocabulary.word_terms].astype(np.uint32)
    return spell_documents(np.concatenate(tokens), offsets, vocabulary.words.strings, word_terms, analyzer)


def _from_terms(segment: Segment) -> Spelled:
    strings = Strings.pack(list(map(spelling_of_stem, segment.term_names())))
    term_ids, _ = sort_distinct(strings, np.arange(strings.size, dtype=np.uint32))
    doc_freqs = np.zeros(segment.terms.strings.size)
    SegmentReader(segment).look_up_all(doc_freqs)
    no_lists = np.zeros(0, np.uint32), np.zeros(segment.size + 1, np.uint32)
    is_usual = np.ones(len(term_ids), np.bool_)
    return Spelled(strings.select(term_ids), term_ids, doc_freqs[term_ids].astype(np.uint32), is_usual, *no_lists)
