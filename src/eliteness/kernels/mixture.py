"""Maximum likelihood for mixtures of Poissons: EM, finished by Newton's method.

The data are rows of (count, scale, documents): that many documents have that count, and their rates are
multiplied by that scale. A mixture of m classes is a vector of m log shares and then m log rates. The shares are
left free, and the likelihood is charged for their sum instead, which puts that sum at 1 in any maximum.
"""

import numpy as np

from eliteness.kernels.jit.decorators import inline, kernel
from eliteness.kernels.jit.types import F64, I64, Array, Matrix, Mut, Number

COUNT, SCALE, DOCUMENTS = range(3)
# Shares and rates stay above this, so that their logarithms stay finite.
LEAST = 1e-15
# Rows of scratch vectors. The curvature is the Hessian's negative, and the information what it would be if each
# document's class were known.
NEXT_STEP, _GRADIENT, _INFORMATION, _VALUES, _ROW, _TOTALS, _RETREAT = range(7)
VECTORS = 7
_CURVATURE, _FACTOR = range(2)
MATRICES = 2

# EM goes first, so that where there are several maxima it is the one that chooses.
_PLAIN_STEPS = 2
_TOLERANCE = 1e-9
# Past these, the exponential and the logarithm can be skipped without changing a float64.
_NEGLIGIBLE, _NEARLY_ONE = -37.0, 1 + 1e-8
_FIRST_DAMPING, _LEAST_DAMPING, _DAMPING_CHANGE = 0.05, 1e-12, 4.0
_LONGEST_MOVE, _STEEPEST_FALL = 0.5, 0.03


@inline
def _add_rows(rows: Array, mixture: Array, classes: Number, vectors: Array, curvature: Array) -> Number:
    """Do the E-step: each class's documents and occurrences go to the totals, its mean counts to the information."""
    rates, row_gradient, totals = vectors[_VALUES, classes:], vectors[_ROW], vectors[_TOTALS]
    log_likelihood = 0.0
    for row in range(len(rows)):
        count, scale, documents = rows[row, COUNT], rows[row, SCALE], rows[row, DOCUMENTS]
        highest, total = -np.inf, 0.0
        for j in range(classes):
            row_gradient[j] = mixture[j] + count * mixture[classes + j] - scale * rates[j]
            highest = max(highest, row_gradient[j])
        for j in range(classes):
            below = row_gradient[j] - highest
            row_gradient[j] = 1.0 if not below else np.exp(below) if below > _NEGLIGIBLE else 0.0
            total += row_gradient[j]
        log_likelihood += documents * (highest + (np.log(total) if total > _NEARLY_ONE else total - 1))
        for j in range(classes):
            chance, surprise = row_gradient[j] / total, count - scale * rates[j]
            row_gradient[j], row_gradient[classes + j] = chance, chance * surprise
            totals[j] += documents * chance
            totals[classes + j] += documents * chance * count
            vectors[_INFORMATION, classes + j] += documents * chance * scale * rates[j]
            curvature[classes + j, classes + j] -= documents * chance * surprise**2
        for i in range(2 * classes):
            for j in range(i + 1):
                curvature[i, j] += documents * row_gradient[i] * row_gradient[j]
    return log_likelihood


@inline
def _evaluate(rows: Array, documents: Number, mixture: Array, vectors: Array, curvature: Array) -> Number:
    """Return the log-likelihood less its constant terms, and write its derivatives and the next step of EM."""
    classes, values, totals = len(mixture) // 2, vectors[_VALUES], vectors[_TOTALS]
    for i in range(len(mixture)):
        values[i], totals[i], vectors[_INFORMATION, i] = np.exp(mixture[i]), 0.0, 0.0
        for j in range(i + 1):
            curvature[i, j] = 0.0
    log_likelihood = _add_rows(rows, mixture, classes, vectors, curvature) + documents
    for i in range(len(mixture)):
        if i < classes:
            vectors[_INFORMATION, i] = documents * values[i]
            log_likelihood -= vectors[_INFORMATION, i]
        information = vectors[_INFORMATION, i] = max(vectors[_INFORMATION, i], LEAST**3)
        gradient = vectors[_GRADIENT, i] = totals[i] - information
        vectors[NEXT_STEP, i] = np.log(max(values[i] * totals[i] / information, LEAST))
        curvature[i, i] += -gradient if i < classes else information
        if i >= classes:
            curvature[i, i - classes] -= gradient
    return log_likelihood


@inline
def _has_settled(mixture: Array, vectors: Array) -> Number:
    """A rate on its way to zero never stops falling, so its change is weighed by its part of the occurrences."""
    classes, occurrences, largest = len(mixture) // 2, LEAST, 0.0
    for i in range(classes, len(mixture)):
        occurrences += vectors[_TOTALS, i]
    for i in range(len(mixture)):
        change = vectors[NEXT_STEP, i] - mixture[i]
        largest = max(largest, abs(change) * (vectors[_TOTALS, i] / occurrences if i >= classes and change < 0 else 1))
    return largest < _TOLERANCE


@inline
def _solve(vectors: Array, matrices: Array, damping: Number, move: Array, lowest_rate: Number) -> Number:
    """Solve (curvature + damping * information) move = gradient by Cholesky. Returns whether that leads uphill."""
    factor, is_definite = matrices[_FACTOR], True
    for i in range(len(move)):
        move[i] = vectors[_GRADIENT, i]
        for j in range(i + 1):
            rest = matrices[_CURVATURE, i, j]
            for earlier in range(j):
                rest -= factor[i, earlier] * factor[j, earlier]
            if j < i:
                factor[i, j] = rest / factor[j, j]
                move[i] -= factor[i, j] * move[j]
            else:
                rest += damping * vectors[_INFORMATION, i] + (vectors[_GRADIENT, i] / 2 if i == lowest_rate else 0.0)
                is_definite &= rest > 0
                factor[i, i] = np.sqrt(abs(rest))
        move[i] /= factor[i, i]
    for i in range(len(move) - 1, -1, -1):
        for later in range(i + 1, len(move)):
            move[i] -= factor[later, i] * move[later]
        move[i] /= factor[i, i]
    return is_definite


@inline
def _take_move(mixture: Array, values: Array, move: Array, lowest_rate: Number) -> None:
    """The lowest rate often belongs at zero, so it moves as its square root, which can get there.

    Good mixtures lie on a narrow, curved ridge: their shares add up to 1 and their mean is the data's. So both sums
    are put where the move would take them if they were linear.
    """
    classes, longest = len(move) // 2, _LONGEST_MOVE
    for i in range(len(move)):
        longest = max(longest, abs(move[i]) if i != lowest_rate else 0.0)
    shares = mean = linear_shares = linear_mean = 0.0
    for j in range(classes):
        of_share, of_rate = move[j] * _LONGEST_MOVE / longest, move[classes + j] * _LONGEST_MOVE / longest
        linear_shares += values[j] * (1 + of_share)
        linear_mean += values[j] * values[classes + j] * (1 + of_share + of_rate)
        rate_growth = max(1 + of_rate / 2, _STEEPEST_FALL) ** 2 if classes + j == lowest_rate else np.exp(of_rate)
        values[j] *= np.exp(of_share)
        values[classes + j] *= rate_growth
        shares += values[j]
        mean += values[j] * values[classes + j]
    for j in range(classes):
        mixture[j] = np.log(max(values[j] * linear_shares / shares, LEAST))
        mixture[classes + j] = np.log(max(values[classes + j] * linear_mean / mean * shares / linear_shares, LEAST))


@inline
def _converge(rows: Array, mixture: Array, max_steps: Number, vectors: Array, matrices: Array) -> Number:
    """A move of Newton's that lowers the likelihood is taken back for a step of EM, which never does."""
    documents, damping, reached, has_moved = 0.0, _FIRST_DAMPING, -np.inf, False
    for row in range(len(rows)):
        documents += rows[row, DOCUMENTS]
    step, move = 0, vectors[_ROW]
    while True:
        log_likelihood = _evaluate(rows, documents, mixture, vectors, matrices[_CURVATURE])
        step += 1
        following, lowest_rate = NEXT_STEP, len(mixture) // 2
        for i in range(lowest_rate, len(mixture)):
            lowest_rate = i if mixture[i] < mixture[lowest_rate] else lowest_rate
        if has_moved and not log_likelihood >= reached - 1e-14 * (abs(reached) + documents):
            following, damping, has_moved = _RETREAT, damping * _DAMPING_CHANGE**2, False
        elif step > max_steps or _has_settled(mixture, vectors):
            return log_likelihood
        elif step > _PLAIN_STEPS:
            has_moved = False
            while not has_moved and damping < 1:
                has_moved = _solve(vectors, matrices, damping, move, lowest_rate)
                damping = max(damping / _DAMPING_CHANGE, _LEAST_DAMPING) if has_moved else damping * _DAMPING_CHANGE
            damping = min(damping, _FIRST_DAMPING)
        reached = log_likelihood
        for i in range(len(mixture)):
            vectors[_RETREAT, i] = vectors[following, i]
            if not has_moved:
                mixture[i] = vectors[following, i]
        if has_moved:
            _take_move(mixture, vectors[_VALUES], move, lowest_rate)


@kernel
def fit_mixtures(
    rows: Matrix[F64], offsets: I64, max_steps: int, vectors: Mut[Matrix[F64]], matrices: Mut[Matrix[Matrix[F64]]],
    mixtures: Mut[Matrix[F64]], log_likelihoods: Mut[F64],
) -> None:  # fmt: skip
    """Take each mixture from its start to a maximum of the likelihood of its own rows.

    With no steps, it stays where it is, and `vectors[NEXT_STEP]` is left with the last one's step of plain EM.
    """
    for word in range(len(mixtures)):
        word_rows = rows[offsets[word] : offsets[word + 1]]
        if mixtures.shape[1] == 4 and vectors.shape[1] == 4 and matrices.shape[1] == 4 and matrices.shape[2] == 4:
            # The compiler knows the sizes in this copy, so it unrolls the loops for two classes.
            log_likelihoods[word] = _converge(word_rows, mixtures[word], max_steps, vectors, matrices)
        else:
            log_likelihoods[word] = _converge(word_rows, mixtures[word], max_steps, vectors, matrices)
