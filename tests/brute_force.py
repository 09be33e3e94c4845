"""BM25 straight from its formula, sharing no code with the engine."""

import math
from collections import Counter

import numpy as np


class BruteForce:
    def __init__(self, documents, stop_words=()):
        """`documents` maps ids to lists of words, in the order in which they were added."""
        self.stop_words = set(stop_words)
        self.ids = list(documents)
        self.counts = [Counter(words) for words in documents.values()]
        self.lengths = [
            max(sum(word not in self.stop_words for word in words), min(len(words), 1)) for words in documents.values()
        ]
        self.df = Counter(word for counts in self.counts for word in counts)

    def rank(self, query, k1=1.5, b=0.75):
        """Every match, best first, as (id, score, what the score is made of)."""
        asked = Counter([word for word in query if word not in self.stop_words] or query)
        average = sum(self.lengths) / max(len(self.ids), 1)
        ranking = []
        for id_, counts, length in zip(self.ids, self.counts, self.lengths, strict=True):
            matched = [(word, counts[word]) for word in asked if word in counts]
            if not matched:
                continue
            norm = 1 - b + b * length / average
            parts = [asked[word] * self.idf(word) * (tf * (k1 + 1) / (tf + k1 * norm)) for word, tf in matched]
            makeup = (tuple((word, tf if k1 else 1) for word, tf in matched), length if k1 and b else None)
            ranking.append((id_, math.fsum(parts), makeup))
        return sorted(ranking, key=lambda row: -row[1])

    def idf(self, word):
        return math.log(1 + (len(self.ids) - self.df[word] + 0.5) / (self.df[word] + 0.5))

    def check(self, hits, query, k1=1.5, b=0.75):
        """`hits` must be all the matches. Scores closer than float32 can tell may come in either order."""
        expected = self.rank(query, k1, b)
        assert sorted(hits.ids) == sorted(id_ for id_, _, _ in expected)
        scores = dict(zip(hits.ids, hits.scores.tolist(), strict=True))
        np.testing.assert_allclose([scores[id_] for id_, _, _ in expected], [row[1] for row in expected], rtol=1e-5)
        tied = {}
        for id_, _, makeup in expected:
            assert tied.setdefault(makeup, scores[id_]) == scores[id_], "documents that are alike must tie exactly"
        added = {id_: position for position, id_ in enumerate(self.ids)}
        assert hits.ids == sorted(scores, key=lambda id_: (-scores[id_], added[id_]))
