"""RM3 and the second pass of `elite`, word by word, on top of the brute-force scorer."""

import math
from collections import Counter
from itertools import combinations


def rm3(oracle, query, best, marked=()):
    """The new query. `best` has the first pass's hits."""
    likelihoods = Counter(dict.fromkeys(query, 0.0))
    for id_, trust in [(hit.id, hit.score * (not marked)) for hit in best[:10]] + [(id_, 1) for id_ in marked]:
        place = oracle.ids.index(id_)
        for word, tf in oracle.counts[place].items():
            likelihoods[word] += trust * tf / oracle.lengths[place] * (word not in oracle.stop_words)
    chosen = {word: value for word, value in likelihoods.most_common(10) if value}
    if not chosen:
        return query
    added = {word: 0.5 * sum(query.values()) * value / sum(chosen.values()) for word, value in chosen.items()}
    return {word: 0.5 * query.get(word, 0) + added.get(word, 0) for word in query | added}


def elite(oracle, documents, query, best):
    """The new query, and what each document that was read gains beyond it."""
    (k1, b), ids = oracle.elite_curve(), best.ids[:50]
    weights = {word: amount * oracle.elite_weight(word) for word, amount in query.items()}
    words = {id_: [word for word in documents[id_] if word in query or word not in oracle.stop_words] for id_ in ids}
    norms = {id_: 1 - b + b * oracle.length(documents[id_]) * oracle.size / oracle.total for id_ in ids}
    counts = {id_: Counter({word: tf / norms[id_] for word, tf in Counter(words[id_]).items()}) for id_ in ids}
    vectors = {id_: unit_vector(oracle, documents[id_]) for id_ in ids}

    def saturate(count):
        return count * (k1 + 1) / (count + k1)

    gains = {}
    for id_ in ids:
        nearness = Counter()
        for (at, word), (later, other) in combinations([pair for pair in enumerate(words[id_]) if pair[1] in query], 2):
            if word != other and later - at <= 8:
                for one in word, other:
                    nearness[one] += min(weights[word], weights[other]) / weights[one] / (later - at) / norms[id_]
        alike = {other: dot(vectors[id_], vectors[other]) ** 3 for other in ids if other != id_}
        gains[id_] = 0
        for word, weight in weights.items():
            own = counts[id_][word]
            lent = sum(share * counts[other][word] for other, share in alike.items()) / (sum(alike.values()) or 1)
            early = 1 / (1 + words[id_].index(word) / 10) if own else 0
            near = 0.4 * nearness[word] / (nearness[word] + 1)
            gains[id_] += weight * (early + near + saturate(own + 0.25 * lent) - saturate(own))

    scores = Counter({hit.id: hit.score + gains[hit.id] for hit in best[:50]})
    read, top = dict(scores.most_common(20)), max(scores.values(), default=0)
    amounts = {}
    for word in dict.fromkeys([*query, *(word for id_ in ids for word in words[id_])]):
        if word not in oracle.stop_words and sum(word in counts[id_] for id_ in read) >= 3:
            amounts[word] = math.fsum((score / top) ** 6 * saturate(counts[id_][word]) for id_, score in read.items())
    merits = dict(Counter({word: amounts[word] * oracle.elite_weight(word) for word in amounts}).most_common(20))
    most = max((sum(merit * saturate(counts[id_][word]) for word, merit in merits.items()) for id_ in read), default=0)
    added = {word: amounts[word] * 0.5 * min(10 / len(query), 1) * top / most for word in merits}
    return {word: query.get(word, 0) + added.get(word, 0) for word in query | added}, gains


def unit_vector(oracle, words):
    counts = Counter(word for word in words if word not in oracle.stop_words)
    vector = {word: (1 + math.log(tf)) * oracle.elite_weight(word) for word, tf in counts.items()}
    norm = math.hypot(*vector.values())
    return {word: value / norm for word, value in vector.items()}


def dot(first, second):
    return sum(value * second.get(word, 0) for word, value in first.items())
