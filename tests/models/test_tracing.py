"""A traced formula must give NumPy's own bits, and one that cannot be traced must be refused."""

import math

import numpy as np
import pytest
from scipy import special

from eliteness.kernels.formulas import MAX_STEPS, MAX_VALUES, REGISTERS_SHAPE, VARIES, evaluate
from eliteness.scoring.tracing import reads, trace

SAMPLES = [np.array([3.0, 1, 20]), np.array([0.5, 7, 2]), np.array([True, False, True])]


def in_place(x, y, flag):
    total = alias = x + 1
    total *= y
    return alias


def repeated(x, count):
    for _ in range(count):
        x = np.sqrt(x)
    return x


@pytest.mark.parametrize("count", [1, 3, MAX_VALUES])
@pytest.mark.parametrize(
    "formula",
    [
        lambda x, y, flag: np.log(x) * np.log2(y) - np.log1p(x / y) + np.expm1(-y) / np.exp(y),
        lambda x, y, flag: x**1.2 + x**y + 2**y,
        *(lambda x, y, flag, power=power: x**power for power in (-1, 0, 0.5, 1, 2, 2.0, 3)),
        lambda x, y, flag: np.where((x > y) & ~flag | (y <= 1), np.maximum(x, 2), np.minimum(-y, np.float32(-1.1))),
        lambda x, y, flag: abs(x - 9) // y % 4 * flag,
        lambda x, y, flag: np.asarray(np.tanh(x)) * y,
        lambda x, y, flag: np.log(y - 1) / (x - x),
        lambda x, y, flag: 7,
        lambda x, y, flag: y,
        in_place,
    ],
)
def test_a_kernel_gives_the_same_bits(formula, count):
    traced, rng = trace(lambda *inputs: [formula(*inputs)], SAMPLES, [True] * 3), np.random.default_rng(count)
    registers = np.full(REGISTERS_SHAPE, np.nan)
    for _ in range(20):
        inputs = rng.lognormal(2, 2, count), rng.lognormal(0, 1, count), rng.random(count) < 0.5
        registers[:3, :count] = inputs
        evaluate(traced, registers, count, False)
        (result,) = traced.results
        with np.errstate(all="ignore"):
            np.testing.assert_array_equal(
                registers[result, : count if traced.steps[result, VARIES] else 1], formula(*inputs)
            )


@pytest.mark.parametrize(
    "formula",
    [
        lambda x, y, flag: math.log(x),
        lambda x, y, flag: x if x > 2 else y,
        lambda x, y, flag: x / x.sum(),
        lambda x, y, flag: x / np.asarray(x).max(),
        lambda x, y, flag: np.add.accumulate(x),
        lambda x, y, flag: np.interp(x, [0, 9], [1, 2]),
        lambda x, y, flag: np.add(x, y, dtype=np.float32),
        lambda x, y, flag: x * np.arange(3),
        lambda x, y, flag: x @ y,
        lambda x, y, flag: flag + flag,
        lambda x, y, flag: special.gammaln(x),
        lambda x, y, flag: x if isinstance(x, np.ndarray) else y,
        lambda x, y, flag: repeated(x, MAX_STEPS),
    ],
)
def test_anything_else_is_refused(formula):
    assert trace(lambda *inputs: [formula(*inputs)], SAMPLES, [True] * 3) is None


def test_a_formula_tells_which_inputs_it_reads():
    traced = trace(lambda x, y, flag: [x + 1, flag], SAMPLES, [True] * 3)
    assert [reads(traced, index) for index in range(3)] == [True, False, True]
