"""EM for mixtures of Poissons.

The data are rows of (count, scale, documents): that many documents have that count, and their rates are
multiplied by that scale. A mixture of m classes is a vector of m log shares and then m log rates.
"""

import numpy as np

from eliteness.kernels.compiler import Array, Number, helper, kernel, reads, routine, scalar, writes

COUNT, SCALE, DOCUMENTS = range(3)
# Shares and rates stay above this, so that their logarithms stay finite.
LEAST = 1e-15
SCRATCH_ROWS, NEXT_STEP = 7, 3
_TOLERANCE = 1e-9
_STRIDE_GROWTH = 4.0


@routine
def _step(rows: Array, old: Array, new: Array, scratch: Array) -> Number:
    """One E-step and M-step. Returns the log-likelihood of `old`, less the terms that no parameter changes.

    `scratch[1]` is left with each class's expected documents, and then its expected occurrences.
    """
    classes = len(old) // 2
    rates, chances = scratch[0, :classes], scratch[0, classes:]
    members, occurrences, exposure = scratch[1, :classes], scratch[1, classes:], scratch[2]
    log_likelihood = documents = shares = 0.0
    for j in range(classes):
        rates[j] = np.exp(old[classes + j])
        shares += np.exp(old[j])
        members[j] = occurrences[j] = exposure[j] = 0.0
    for row in range(len(rows)):
        count, scale, weight = rows[row, COUNT], rows[row, SCALE], rows[row, DOCUMENTS]
        highest, total = -np.inf, 0.0
        for j in range(classes):
            chances[j] = old[j] + count * old[classes + j] - scale * rates[j]
            highest = max(highest, chances[j])
        for j in range(classes):
            chances[j] = 1.0 if chances[j] == highest else np.exp(chances[j] - highest)
            total += chances[j]
        log_likelihood += weight * (highest + np.log(total))
        documents += weight
        weight /= total
        for j in range(classes):
            members[j] += weight * chances[j]
            occurrences[j] += weight * chances[j] * count
            exposure[j] += weight * chances[j] * scale
    for j in range(classes):
        new[j] = np.log(max(members[j] / documents, LEAST))
        new[classes + j] = np.log(max(occurrences[j] / max(exposure[j], LEAST), LEAST))
    # A leap leaves shares that do not add up to 1.
    return log_likelihood - documents * np.log(shares)


@helper
def _has_settled(old: Array, new: Array, expected: Array) -> Number:
    """A rate on its way to zero never stops falling, so its change is weighed by its part of the occurrences."""
    classes, occurrences, change = len(old) // 2, 0.0, 0.0
    for j in range(classes):
        occurrences += expected[classes + j]
    for j in range(classes):
        rate_change = new[classes + j] - old[classes + j]
        part = expected[classes + j] / occurrences if rate_change < 0 else 1.0
        change = max(change, abs(new[j] - old[j]), abs(rate_change) * part)
    return change < _TOLERANCE


@helper
def _converge(rows: Array, mixture: Array, most_leaps: Number, scratch: Array) -> Number:
    """EM, sped up by SQUAREM (Varadhan and Roland, 2008): two steps, a leap along them, and a step from there."""
    once, twice, leap, landed = scratch[NEXT_STEP], scratch[4], scratch[5], scratch[6]
    longest = 1.0
    for _ in range(most_leaps):
        log_likelihood = _step(rows, mixture, once, scratch)
        if _has_settled(mixture, once, scratch[1]):
            return log_likelihood
        log_likelihood = _step(rows, once, twice, scratch)
        speed = bend = 0.0
        for i in range(len(mixture)):
            speed += (once[i] - mixture[i]) ** 2
            bend += (twice[i] - 2 * once[i] + mixture[i]) ** 2
        stride = min(max(np.sqrt(speed / max(bend, LEAST**2)), 1.0), longest)
        for i in range(len(mixture)):
            leap[i] = mixture[i] + stride * (
                2 * (once[i] - mixture[i]) + stride * (twice[i] - 2 * once[i] + mixture[i])
            )
        is_better = _step(rows, leap, landed, scratch) >= log_likelihood - 1e-14 * abs(log_likelihood)
        if stride == longest and is_better:
            longest *= _STRIDE_GROWTH
        elif not is_better:
            longest = max(stride / _STRIDE_GROWTH, 1.0)
        for i in range(len(mixture)):
            mixture[i] = landed[i] if is_better else twice[i]
    return _step(rows, mixture, once, scratch)


@kernel(
    reads(np.float64, 2), reads(np.int64), scalar(np.int64), writes(np.float64, 2),
    writes(np.float64, 2), writes(np.float64),
)  # fmt: skip
def fit_mixtures(
    rows: Array, bounds: Array, most_leaps: Number, scratch: Array, mixtures: Array, log_likelihoods: Array
) -> None:
    """Take each mixture from its start to a maximum of the likelihood of its own rows.

    With no leaps, it stays where it is, and `scratch[NEXT_STEP]` is left with the last one's step of plain EM.
    """
    for word in range(len(mixtures)):
        log_likelihoods[word] = _converge(rows[bounds[word] : bounds[word + 1]], mixtures[word], most_leaps, scratch)
