"""Every model straight from its formula, sharing no code with the engine."""

import math
from collections import Counter
from math import log

import numpy as np
from scipy.optimize import brentq


def poisson_mixture(p, k, elite_rate, other_rate):
    """ln of the chance of a count, less ln k!"""
    parts = [(p, elite_rate), (1 - p, other_rate)]
    return np.logaddexp(*(log(share) + k * log(rate) - rate for share, rate in parts))


class BruteForce:
    def __init__(self, documents, stop_words=(), fit=None, fields=None):
        """`documents` maps ids to lists of words, in the order in which they were added.

        `fit` gives a word's 2-Poisson fit, which is tested on its own. `fields` has the same words by id and field.
        """
        self.stop_words, self.fit = set(stop_words), fit
        self.fields = fields or {id_: {"text": words} for id_, words in documents.items()}
        self.ids = list(documents)
        self.counts = [Counter(words) for words in documents.values()]
        self.lengths = list(map(self.length, documents.values()))
        self.df = Counter(word for counts in self.counts for word in counts)
        self.cf = Counter(word for words in documents.values() for word in words)
        self.size, self.total = len(self.ids), sum(self.lengths)

    def length(self, words):
        return max(sum(word not in self.stop_words for word in words), min(len(words), 1))

    def fielded_tfs(self, settings):
        """BM25F's weighted and normalised counts, by id and word."""
        totals, tfs = Counter(), {id_: Counter() for id_ in self.ids}
        for fields in self.fields.values():
            totals.update({field: self.length(words) for field, words in fields.items()})
        for id_, fields in self.fields.items():
            for field, words in fields.items():
                b, length = settings.get(f"{field}.b", settings.get("b", 0.75)), self.length(words)
                for word, tf in Counter(words).items():
                    tfs[id_][word] += settings.get(field, 1) * tf / (1 - b + b * length * self.size / totals[field])
        return tfs

    def scores(self, query, spec="bm25", relevant=(), keeps_stop_words=False):
        """By id, for every document: its score, the sum of the sizes of its parts, and the counts that match."""
        name, _, settings = spec.partition(":")
        given = {key: float(value) for key, value in (pair.split("=") for pair in settings.split(",") if pair)}
        amounts = query if isinstance(query, dict) else Counter(query)
        asked = {word: amounts[word] for word in amounts if keeps_stop_words or word not in self.stop_words} or amounts
        asked = {word: amount for word, amount in asked.items() if word in self.df}
        relevant = [self.counts[self.ids.index(id_)] for id_ in set(relevant)]
        fielded = self.fielded_tfs(given) if name == "bm25f" else None
        if fielded:
            name, given = "bm25", {"k1": given.get("k1", 1.5), "b": 0}
        if name == "elite-fast" and not isinstance(query, dict):
            asked = {
                word: count * (given.get("k3", 8) + 1) / (count + given.get("k3", 8)) for word, count in asked.items()
            }
        formulas = {word: self.formula(name, word, relevant, **given) for word in asked}
        if name == "tfidf-cosine":
            asked = asked if isinstance(query, dict) else {word: 1 + log(count) for word, count in asked.items()}
            norm = math.hypot(*(amount * log(self.size / self.df[word]) for word, amount in asked.items())) or 1
            asked = {word: amount / norm for word, amount in asked.items()}
        rows = {}
        for id_, counts, length in zip(self.ids, self.counts, self.lengths, strict=True):
            matched = tuple((word, counts[word]) for word in asked if word in counts)
            tfs = fielded[id_] if fielded else counts
            parts = [asked[word] * formulas[word](tfs[word], length) for word, _ in matched if tfs[word]]
            if name == "tfidf-cosine":
                norm = math.hypot(*(1 + log(tf) for word, tf in counts.items() if word not in self.stop_words))
                parts = [part / max(norm, 1) for part in parts]
            if name == "dirichlet":
                mu = given.get("mu", 1000)
                parts += [amount * log(mu / (length + mu)) for amount in asked.values()]
            rows[id_] = math.fsum(parts), math.fsum(map(abs, parts)), matched
        return rows

    def formula(self, name, word, relevant, **given):
        if name == "negative-binomial":
            return self.negative_binomial(word, **given)
        if name != "elite-fast":
            return self.classic_formula(name, word, relevant, **given)
        weight, (k1, b) = self.elite_weight(word, **given), self.elite_curve(**given)
        return lambda tf, dl: weight * tf * (k1 + 1) / (tf + k1 * (1 - b + b * dl * self.size / self.total))

    def negative_binomial(self, word, b=0.75, prior=0.5):
        """The likelihood ratio of two distributions of counts. Drawing in proportion to the rate adds 1 to a shape."""
        n, cf = self.size, self.cf[word]
        spread = min((min(n * log(n / max(n - self.df[word], 0.5)), cf) + 1) / (cf + 2), 0.999)
        scale = brentq(lambda x: math.log1p(x) / x - spread, 1e-6, 1e15, xtol=1e-15, maxiter=500)
        shape = cf / n / scale

        def log_chance(count, r):
            """This leaves out the factors that do not depend on the shape."""
            return math.lgamma(count + r) - math.lgamma(r) - r * math.log1p(scale)

        def log_ratio(count):
            return log(1 - prior + prior * math.exp(log_chance(count, shape + 1) - log_chance(count, shape)))

        return lambda tf, dl: log_ratio(tf / (1 - b + b * dl * n / self.total)) - log_ratio(0)

    def elite_weight(self, word, burst=0.5, **_):
        n, df = self.size, self.df[word]
        burstiness = (n * (1 - math.exp(-self.cf[word] / n)) + 10) / (df + 10)
        return log((n + 1) / (df + 0.5)) ** 1.2 * burstiness**burst

    def elite_curve(self, k1=1.2, b=0.75, **_):
        length = self.total / self.size / 100
        odds = b / (1 - b) * length**0.6
        return k1 * length**0.2, odds / (1 + odds)

    def classic_formula(self, name, word, relevant, k1=1.5, b=None, delta=0.5, mu=1000, c=1, prior=0.6, smoothing=1):
        n, df, average = self.size, self.df[word], self.total / self.size
        b = (0 if name == "two-poisson" else 0.75) if b is None else b
        known, r = len(relevant), sum(word in counts for counts in relevant)
        rsj = log((r + 0.5) * (n - df - known + r + 0.5) / ((known - r + 0.5) * (df - r + 0.5)))
        idfs = {"robertson": max(rsj, 0), "atire": log(n / df), "bm25+": log((n + 1) / df)}
        idf = rsj if relevant else idfs.get(name, log(1 + (n - df + 0.5) / (df + 0.5)))

        def norm(dl):
            return 1 - b + b * dl / average

        def okapi(tf, dl):
            return tf * (k1 + 1) / (tf + k1 * norm(dl))

        def inl2(tf, dl):
            tfn = tf * math.log2(1 + c * average / dl)
            return tfn / (tfn + 1) * math.log2((n + 1) / (df + 0.5))

        def pl2(tf, dl):
            """Stirling's approximation of -log2 Poisson(tfn; cf / N), times Laplace's after-effect."""
            tfn, rate = tf * math.log2(1 + c * average / dl), self.cf[word] / n
            log_factorial = tfn * log(tfn) - tfn + log(2 * math.pi * tfn) / 2
            return (rate - tfn * log(rate) + log_factorial) / log(2) / (tfn + 1)

        def dph(tf, dl):
            if tf >= dl:
                return 0
            divergence = tf * math.log2(tf * average / dl * n / self.cf[word])
            return (1 - tf / dl) ** 2 / (tf + 1) * (divergence + 0.5 * math.log2(2 * math.pi * tf * (1 - tf / dl)))

        if name == "two-poisson":
            weight = self.two_poisson(word, relevant, prior, smoothing if relevant else 1)
            return lambda tf, dl: weight(tf, norm(dl))
        return {
            **dict.fromkeys(["bm25", "atire"], lambda tf, dl: idf * okapi(tf, dl)),
            **dict.fromkeys(["lucene", "robertson"], lambda tf, dl: idf * tf / (tf + k1 * norm(dl))),
            "bm25l": lambda tf, dl: idf * (k1 + 1) * (tf / norm(dl) + delta) / (k1 + tf / norm(dl) + delta),
            "bm25+": lambda tf, dl: idf * (okapi(tf, dl) + delta),
            "tfidf": lambda tf, dl: tf * log(n / df),
            **dict.fromkeys(["tfidf-log", "tfidf-cosine"], lambda tf, dl: (1 + log(tf)) * log(n / df)),
            "bim": lambda tf, dl: rsj,
            "dirichlet": lambda tf, dl: log(1 + tf / (mu * self.cf[word] / self.total)),
            "inl2": inl2,
            "pl2": pl2,
            "dph": dph,
        }[name]

    def two_poisson(self, word, relevant, prior, smoothing):
        fit, g = self.fit(word), poisson_mixture
        has_two, rates = fit.note is None, (fit.elite_rate, fit.non_elite_rate)

        def within(chance):
            return min(max(chance, 1e-9), 1 - 1e-9)

        pi = within(fit.pi if has_two else self.df[word] / self.size)

        def elite(k):
            return math.exp(log(pi) + k * log(rates[0]) - rates[0] - g(pi, k, *rates)) if has_two else float(k > 0)

        found = sum(elite(counts[word]) for counts in relevant)
        others = self.size - len(relevant) if relevant else 0
        p1 = within((found + smoothing * (pi + prior * (1 - pi))) / (len(relevant) + smoothing))
        p0 = within(((self.size * pi - found if relevant else 0) + smoothing * pi) / (others + smoothing))

        def weight(tf, scale):
            if not has_two:
                return log(p1 * (1 - p0) / ((1 - p1) * p0))
            own = [rate * scale for rate in rates]
            return g(p1, tf, *own) + g(p0, 0, *own) - g(p1, 0, *own) - g(p0, tf, *own)

        return weight

    def check(self, hits, query, spec="bm25", relevant=()):
        """`hits` must be all the matches. Scores closer than float32 can tell may come in either order."""
        expected = {id_: row for id_, row in self.scores(query, spec, relevant).items() if row[2]}
        assert sorted(hits.ids) == sorted(expected)
        scores, lengths = (
            dict(zip(hits.ids, hits.scores.tolist(), strict=True)),
            dict(zip(self.ids, self.lengths, strict=True)),
        )
        ignores_tf = "k1=0," in spec + "," or spec == "bim"
        ignores_length = ignores_tf or "b=0," in spec + "," or spec in ("tfidf", "tfidf-log", "two-poisson")
        tied = {}
        for id_, (score, size, matched) in expected.items():
            assert abs(scores[id_] - score) <= 1e-5 * size + 1e-9
            makeup = tuple((word, ignores_tf or tf) for word, tf in matched), ignores_length or lengths[id_]
            if spec.startswith("bm25f"):
                own = self.fields[id_].items()
                makeup = (
                    frozenset((field, self.length(words), *map(words.count, dict(matched))) for field, words in own),
                    matched,
                )
            if spec != "tfidf-cosine":
                assert tied.setdefault(makeup, scores[id_]) == scores[id_], "documents that are alike must tie exactly"
        added = {id_: position for position, id_ in enumerate(self.ids)}
        assert hits.ids == sorted(scores, key=lambda id_: (-scores[id_], added[id_]))
