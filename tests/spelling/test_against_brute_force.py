"""Spellings of indexes with a random history, against answers that are worked out from the live documents' texts."""

import random
from collections import Counter
from functools import cache
from itertools import pairwise

import numpy as np
import pytest

from eliteness import Index
from eliteness.spelling import suggest, typos

STEMS = [
    "wing",
    "wine",
    "win",
    "café",
    "cafe",
    "Café",
    "École",
    "ecole",
    "straß",
    "книг",
    "Книг",
    "th",
    "an",
    "abcabcab",
]
ENDINGS = ["", "", "", "s", "s", "ed", "ing", "e", "er", "и", "а", "𐐨", "ß"]
FILTERS = [None, {"tenant": 0}, {"tenant": {"ne": 0}}, {"id": "d1"}]


@cache
def distance(first, second):
    """The fewest edits, where no character is edited twice."""
    if not first or not second:
        return len(first) + len(second)
    options = [distance(first[1:], second) + 1, distance(first, second[1:]) + 1]
    options.append(distance(first[1:], second[1:]) + (first[0] != second[0]))
    if len(first) > 1 and first[:2] == second[1::-1]:
        options.append(distance(first[2:], second[2:]) + 1)
    return min(options)


class History:
    """An index that has had adds, replacements, deletes and merges. Each add prefers other endings."""

    def __init__(self, seed, shrink, path):
        shrink(segment=40 if seed % 2 else 200, batch_bytes=500)
        self.rng = rng = random.Random(seed)
        self.options = {"store": seed % 4 != 3, "language": rng.choice(["english", "english", "russian", "french"])}
        self.index = Index.create(path, shards=2, **self.options) if seed % 5 == 0 else Index(**self.options)
        self.analyzer, self.live = self.index._searcher.reader.analyzer, {}
        for size in rng.choices([1, 3, 20, 90], k=6):
            endings = ENDINGS + rng.choices(ENDINGS, k=1) * 20
            added = [self._document(number, endings) for number in rng.sample(range(150), size)]
            self.index.add(added)
            for document in added:
                self.live.pop(document["id"], None)
                self.live[document["id"]] = document
            deleted = rng.sample(sorted(self.live), len(self.live) // rng.choice([2, 5, 50]))
            self.index.delete(deleted)
            self.live = {id_: document for id_, document in self.live.items() if id_ not in deleted}
        if seed % 7 == 0:
            self.index.compact()

    def word(self, endings=ENDINGS):
        return self.rng.choice(STEMS) + self.rng.choice(endings)

    def typo(self):
        letters = list(self.word())
        for _ in range(self.rng.randrange(3)):
            at = self.rng.randrange(len(letters))
            other = self.rng.choice("aeinsкé")
            letters[at : at + 2] = self.rng.choice(
                [letters[at : at + 2][::-1], [other], [other, *letters[at : at + 2]]]
            )
        return "".join(letters)

    def _document(self, number, endings):
        title, text = (" ".join(self.word(endings) for _ in range(self.rng.randrange(size))) for size in (2, 9))
        return {"id": f"d{number}", "title": title, "text": text, "tenant": self.rng.randrange(5)}

    def filters(self):
        return FILTERS if self.options["store"] else [None, {"id": {"in": sorted(self.live)[::3]}}]

    def passing(self, where):
        ids = set(self.index.search(None, 999, where=where).ids)
        return [document for id_, document in self.live.items() if id_ in ids]

    def texts(self, where=None):
        return [f"{document['title']} {document['text']}".lower().split() for document in self.passing(where)]


@pytest.fixture(params=range(12))
def history(request, shrink, tmp_path):
    return History(request.param, shrink, tmp_path / "index")


def test_completions_and_near_words_are_those_of_the_visible_documents(history):
    fold, term = history.analyzer.fold, history.analyzer.term
    history.index.check()
    for where in history.filters():
        speller, words = history.index._speller(where), {word for text in history.texts(where) for word in text}
        for typed in (history.typo() for _ in range(8)):
            prefix = typed[: history.rng.randint(1, 6)]
            completed = {term(word) for word in words if fold(word).startswith(fold(prefix))}
            assert set(speller.completions(prefix, term(prefix))) == completed | (
                {term(prefix)} & set(map(term, words))
            )
            by_distance = sorted(((distance(fold(typed), fold(word)), term(word)) for word in words), reverse=True)
            for edits in range(3):
                assert speller.near(typed, edits) == {name: apart for apart, name in by_distance if apart <= edits}


def expected_suggestions(history, texts, earlier, prefix):
    fold, term = history.analyzer.fold, history.analyzer.term
    earlier, context = list(map(term, earlier)), None
    for name in (name for name in reversed(earlier) if name[0] != " "):
        context = [text for text in context or texts if name in map(term, text)] or context
    context = context or []
    sample = context[:: -(-len(context) // suggest.SAMPLE_SIZE) or 1]
    doc_freqs = Counter(word for text in texts for word in set(text) if fold(word).startswith(fold(prefix)))

    def count(word, texts):
        return sum(word in text for text in texts)

    def follows(word, text):
        terms = list(map(term, text))
        return history.options["store"] and (earlier[-1], term(word)) in pairwise(terms)

    def ranked(texts, uses_order):
        def weight(word):
            followers = count(word, [text for text in texts if uses_order and follows(word, text)])
            return -followers, -count(word, texts), -doc_freqs[word], fold(word).encode(), word != fold(word), word

        def tier(word):
            return not count(word, texts) or term(word) in earlier, term(word) in earlier or term(word)[0] == " "

        words = one_for_each_key(sorted(doc_freqs, key=weight))
        return sorted(words, key=tier), [word for word in words if tier(word) == (False, False)]

    def one_for_each_key(words):
        return [word for at, word in enumerate(words) if fold(word) not in map(fold, words[:at])]

    words, best = ranked(sample, True)
    return words if len(sample) == len(context) else one_for_each_key(best + ranked(context, False)[0])


def test_suggestions_follow_their_stated_order(history, monkeypatch):
    monkeypatch.setattr(suggest, "SAMPLE_SIZE", history.rng.choice([3, 256]))
    for where in history.filters():
        texts = history.texts(where)
        for _ in range(8):
            earlier = [history.word() for _ in range(history.rng.randrange(3))]
            prefix, k = history.word()[: history.rng.randint(1, 5)], history.rng.choice([1, 2, 5, 99])
            expected = [" ".join([*earlier, word]) for word in expected_suggestions(history, texts, earlier, prefix)]
            assert history.index.suggest(" ".join([*earlier, prefix]), k, where=where) == expected[:k]


def test_a_correction_is_a_nearest_visible_spelling_and_that_of_a_fresh_build(history):
    fold, term = history.analyzer.fold, history.analyzer.term
    for where in history.filters():
        words, fresh = {word for text in history.texts(where) for word in text}, Index(**history.options)
        fresh.add(history.passing(where))
        for _ in range(5):
            typed = [history.typo().lower() for _ in range(3)]
            corrected = history.index.correct(" ".join(typed), where=where)
            assert corrected == fresh.correct(" ".join(typed))
            for before, after in zip(typed, corrected.split(), strict=True):
                least = min((distance(fold(before), fold(word)) for word in words), default=9)
                if term(before) in map(term, words) or term(before)[0] == " " or least > typos.max_edits(fold(before)):
                    assert after == before
                else:
                    assert after in words
                    assert distance(fold(before), fold(after)) == least


MODELS = ["bm25", "bm25f:title=3", "tfidf-cosine", "dirichlet", "two-poisson", "robertson"]


def test_variants_rank_as_in_a_fresh_build_and_as_if_every_match_were_scored(history):
    index, fresh, rng = history.index, Index(**history.options), history.rng
    fresh.add(history.live.values())
    for model in MODELS:
        plain = " ".join(history.word() for _ in range(rng.randrange(3)))
        text, options = rng.choice(
            [
                (f"{plain} {history.typo()}", {"typos": True}),
                (f"{plain} {history.word()[:2]}", {"prefix": True}),
                (f"{history.word()[:3]}*", {"syntax": True}),
                (f"{plain} {history.typo()}~2 {history.word()[:3]}*^0.5", {"syntax": True}),
            ]
        )
        where, k = rng.choice(history.filters()), rng.choice([1, 3, 999])
        hits, again = (each.search(text, k, model=model, where=where, **options) for each in (index, fresh))
        assert (hits.ids, hits.scores.tolist()) == (again.ids, again.scores.tolist())
        passing = [document["id"] for document in history.passing(where)]
        matches = [id_ for id_ in passing if index.count(text, where={"id": id_}, **options)] if k < 9 else hits.ids
        scores = index.score(text, matches, model=model, **options)
        best = np.argsort(-scores, kind="stable")[:k]
        assert (hits.ids, hits.scores.tolist()) == ([matches[at] for at in best], scores[best].tolist())
        assert k < 9 or len(hits) == hits.total


@pytest.mark.parametrize("letters", ["abcd", "etaoinshrdlucmfwypvbgkqjxz0123456789", "abжзαβ", "a\0b"])
def test_near_words_and_completions_among_many_spellings(letters):
    rng, index = random.Random(letters), Index(tokenizer=str.split, stem=False, stopwords=[])
    words = {"".join(rng.choices(letters, k=rng.randint(1, 8))) for _ in range(5000)} | {"a" * 61, "a" * 62, "a" * 70}
    words |= {f"a{first}{second}" for first in letters for second in letters}
    index.add(" ".join(words))
    speller = index._speller(None)
    terms = {word: speller.analyzer.term(word) for word in words}
    for typed in ["a", "aa", "a" * 60, *rng.sample(sorted(words), 4)]:
        distances = {terms[word]: distance(typed, word) for word in words if abs(len(word) - len(typed)) <= 2}
        for edits in range(3):
            assert speller.near(typed, edits) == {term: apart for term, apart in distances.items() if apart <= edits}
        completions = speller.completions(typed, speller.analyzer.term(typed))
        assert sorted(completions) == sorted(terms[word] for word in words if word.startswith(typed))
