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


def elite(oracle, documents, query, best, neighbours=0):
    """The new query, and what each document that was read gains beyond it."""
    (k1, b), ids = oracle.elite_curve(), best.ids[:50]
    weights = {word: amount * oracle.elite_weight(word) for word, amount in query.items()}
    in_passages = {word: weight * passage_factor(oracle, word) for word, weight in weights.items()}
    words = {id_: [word for word in documents[id_] if word in query or word not in oracle.stop_words] for id_ in ids}
    lengths = {id_: max(oracle.length(documents[id_]), 1) for id_ in ids}
    norms = {id_: 1 - b + b * lengths[id_] * oracle.size / oracle.total for id_ in ids}
    counts = {id_: Counter({word: tf / norms[id_] for word, tf in Counter(words[id_]).items()}) for id_ in ids}
    vectors = {id_: unit_vector(oracle, documents[id_]) for id_ in ids}

    def saturate(count):
        return count * (k1 + 1) / (count + k1)

    def log_likelihood(id_):
        return sum(
            amount * math.log((words[id_].count(word) + 1000 * oracle.cf[word] / oracle.total) / (lengths[id_] + 1000))
            for word, amount in query.items()
        )

    gains, least_likely = {}, min(map(log_likelihood, ids))
    for id_ in ids:
        nearness = Counter()
        for (at, word), (later, other) in combinations([pair for pair in enumerate(words[id_]) if pair[1] in query], 2):
            if word != other and later - at <= 8:
                shared = min(in_passages[word], in_passages[other]) / (later - at) / norms[id_]
                nearness.update({one: shared / in_passages[one] for one in (word, other)})
        alike = {other: dot(vectors[id_], vectors[other]) ** 3 for other in ids if other != id_ and neighbours}
        gains[id_] = 0.5 * best_passage(oracle, words[id_], lengths[id_], in_passages)
        gains[id_] += log_likelihood(id_) - least_likely
        for word, weight in weights.items():
            own = counts[id_][word]
            lent = sum(share * counts[other][word] for other, share in alike.items()) / (sum(alike.values()) or 1)
            early = 1.5 / (1 + words[id_].index(word) / 10) if own else 0
            gains[id_] += weight * (early + saturate(own + neighbours * lent) - saturate(own))
            gains[id_] += in_passages[word] * nearness[word] / (nearness[word] + 1)

    scores = Counter({hit.id: hit.score + gains[hit.id] for hit in best[:50]})
    top = max(scores.values())
    trust = {id_: (score / top) ** 6 for id_, score in scores.items()}
    focus = sum(share * min(200 / lengths[id_], 1) for id_, share in trust.items()) / sum(trust.values())
    amounts = {}
    for word in dict.fromkeys([*query, *(word for id_ in ids for word in words[id_])]):
        if focus >= 0.1 and word not in oracle.stop_words and sum(word in counts[id_] for id_ in trust) >= 3:
            amounts[word] = math.fsum(share * saturate(counts[id_][word]) for id_, share in trust.items())
    merits = dict(Counter({word: amounts[word] * oracle.elite_weight(word) for word in amounts}).most_common(30))
    if not merits:
        return query, gains
    by_merits = {id_: sum(merit * saturate(counts[id_][word]) for word, merit in merits.items()) for id_ in ids}
    scale = focus * min(10 / len(query), 1) * top / max(by_merits[id_] for id_ in trust)

    ceiling = (best[49].score if len(best) >= 50 else 0) + scale * sum(merits.values()) * (k1 + 1)
    ceiling += 2e-4 * (ceiling + sum(weights.values()) * (k1 + 1))
    head_start = max(0, *(ceiling - scores[id_] - scale * by_merits[id_] for id_ in ids))
    expanded = {word: query.get(word, 0) + scale * amounts[word] for word in merits}
    return query | expanded, {id_: gain + head_start for id_, gain in gains.items()}


def passage_factor(oracle, word):
    """A word's weight among passages, over its weight among documents."""
    df, per_document = oracle.df[word], max(oracle.total / oracle.size / 100, 1)
    chance_of_missing = (1 - 1 / per_document) ** (oracle.cf[word] / df - 1)
    passages_with_it = df * (1 + (per_document - 1) * (1 - chance_of_missing))
    idf = math.log((oracle.size * per_document + 1) / (passages_with_it + 0.5))
    return (idf / math.log((oracle.size + 1) / (df + 0.5))) ** 1.2


def best_passage(oracle, words, length, weights):
    norm = 0.25 + 0.75 * min(length, 100) / min(oracle.total / oracle.size, 100)
    passages = (Counter(words[start : start + 100]) for start in range(max(len(words) - 99, 1)))
    return max(sum(weight * tfs[w] * 2.2 / (tfs[w] + 1.2 * norm) for w, weight in weights.items()) for tfs in passages)


def unit_vector(oracle, words):
    counts = Counter(word for word in words if word not in oracle.stop_words)
    vector = {word: (1 + math.log(tf)) * oracle.elite_weight(word) for word, tf in counts.items()}
    norm = math.hypot(*vector.values())
    return {word: value / norm for word, value in vector.items()}


def dot(first, second):
    return sum(value * second.get(word, 0) for word, value in first.items())
