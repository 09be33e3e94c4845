"""Seeded random corpora, built both whole and in many pieces."""

from functools import cache
from itertools import pairwise, starmap

from brute_force import BruteForce

from eliteness import Index
from eliteness.models import MODELS

STOP_WORDS = ["w0", "w3"]
EVERYTHING = 10**9
ONE_PASS = [name for name, model in MODELS.items() if not model.first_pass_depth]


def rows(pairs):
    return [{"id": id_, "text": " ".join(words)} for id_, words in pairs]


def in_fields(rng, words):
    """Any field may be the longest, be empty or be missing."""
    if rng.random() < 0.2:
        return {rng.choice(["title", "text", "body"]): words}
    cut = min(rng.choice([0, 1, 2, 5]), len(words))
    return (
        {"title": words[:cut], "text": words[cut:]}
        if rng.random() < 0.9
        else {"title": words[:cut], "text": words[cut:][:3], "body": words[cut:][3:]}
    )


def as_document(id_, fields):
    return {"id": id_} | {field: " ".join(words) for field, words in fields.items()}


def random_documents(rng, count):
    vocabulary = [f"w{n}" for n in range(rng.choice([3, 12, 80, 600]))]
    skew, longest = rng.choice([0.3, 1.0, 1.6]), rng.choice([2, 8, 40, 150])
    weights = [1 / (rank + 1) ** skew for rank in range(len(vocabulary))]
    documents = []
    for _ in range(count):
        if rng.random() < 0.01:  # A new topic, so that windows differ in what they hold.
            vocabulary = rng.sample(vocabulary, len(vocabulary))
        if documents and rng.random() < 0.15:
            documents.append(rng.choice(documents))
        else:
            words = rng.choices(vocabulary, weights, k=rng.randint(0, longest))
            documents.append(words + words[:1] * rng.choice([0, 0, 0, 0, 1, 30]))
    return documents, vocabulary, weights


class RandomCorpus:
    """`whole` is one build of the live documents. `pieced` has small segments, and replaced documents in them."""

    def __init__(self, rng, size, shrink, store=False):
        self._rng = rng
        documents, self._vocabulary, self._weights = random_documents(rng, size)
        replacing = rng.choice([0, 0, 0.3])
        has_fields = rng.random() < 0.7
        added = [
            (
                f"d{rng.randint(0, n) if rng.random() < replacing else n}",
                in_fields(rng, words) if has_fields else {"text": words},
            )
            for n, words in enumerate(documents)
        ]
        self.fields = {}
        for id_, fields in added:
            self.fields.pop(id_, None)
            self.fields[id_] = fields
        self.live = {id_: [word for words in fields.values() for word in words] for id_, fields in self.fields.items()}
        self.whole = Index(stem=False, stopwords=STOP_WORDS)
        self.whole.add(starmap(as_document, self.fields.items()))
        self.oracle = BruteForce(self.live, STOP_WORDS, cache(self.whole.term), self.fields)

        shrink(rng.choice([64, 128, 512]), rng.choice([100, 900, 5000]), rng.choice([300, 20_000]))
        self.pieced = Index(stem=False, stopwords=STOP_WORDS, store=store)
        cuts = [0, *sorted(rng.choices(range(len(added) + 1), k=rng.randint(0, 3))), len(added)]
        for first, last in pairwise(cuts):
            self.pieced.add(starmap(as_document, added[first:last]), replace=True, threads=rng.choice([1, 3]))

    def query(self):
        rng, size = self._rng, self._rng.choice([1, 2, 2, 3, 5, 12, 40, 300])
        words = rng.choices(self._vocabulary, rng.choice([self._weights, None]), k=size)
        return words + ["unknown"] * (rng.random() < 0.1)
