"""Rearranging a curve's traced formula, so that a new term repeats less work. Every value keeps its bits."""

import numpy as np

from eliteness._util.arrays import Array
from eliteness.kernels import formulas
from eliteness.kernels.formulas import FIRST, KIND, LOOP, MAX_STEPS, VARIES, Formula, evaluate
from eliteness.kernels.search.weigher import LENGTH, TF, SharedSteps
from eliteness.scoring.tracing import loop_of

NO_SHARED_STEPS = SharedSteps(np.zeros(0, np.int64), np.zeros((0, 0)))
_COSTLY = np.exp, np.expm1, np.log, np.log1p, np.log2
_BINS_AT_ONCE, _ROW_GAP = 1024, 8


def _depends_on(formula: Formula, inputs: range) -> Array:
    """Return a flag for each step."""
    flags: list[bool] = []
    for row, operands in enumerate(formula.steps[:, FIRST:].tolist()):
        flags.append(row in inputs or any(flags[operand] for operand in operands if operand >= 0))
    return np.array(flags)


def _without(formula: Formula, skipped: Array) -> Formula:
    steps = formula.steps.copy()
    steps[skipped, KIND] = formulas.INPUT
    return formula._replace(steps=steps)


def rearrange(formula: Formula, tfs: Array, lengths: Array) -> tuple[Formula, SharedSteps]:
    """Work out for all bins the steps that are the same for every term, and return those with the rest."""
    is_by_term, steps = _depends_on(formula, range(TF)), formula.steps
    is_shared = ~is_by_term & (steps[:, VARIES] != 0)
    read = {*steps[is_by_term, FIRST:].ravel().tolist(), *formula.results.tolist()}
    rows = np.array([row for row in np.flatnonzero(is_shared).tolist() if row in read], np.int64)
    shared, values = _without(formula, is_by_term), np.empty((len(tfs), len(rows)))
    registers = np.empty((MAX_STEPS + 1, min(len(tfs), _BINS_AT_ONCE) + _ROW_GAP))
    for first in range(0, len(tfs), _BINS_AT_ONCE):
        some, size = slice(first, first + _BINS_AT_ONCE), min(len(tfs) - first, _BINS_AT_ONCE)
        registers[TF, :size], registers[LENGTH, :size] = tfs[some], lengths[some]
        evaluate(shared, registers, size, False)
        values[some] = registers[rows, :size].T

    # Bins are in order of tf, so a step that does not depend on the length meets long runs of one value.
    rest, costly = _without(formula, is_shared), [loop_of(function)[1] for function in _COSTLY]
    is_by_tf = is_by_term & (steps[:, VARIES] != 0) & ~_depends_on(formula, range(LENGTH, LENGTH + 1))
    rest.steps[is_by_tf & (steps[:, LOOP, None] == costly).any(axis=1), KIND] = formulas.BY_RUNS
    return rest, SharedSteps(rows, values)
