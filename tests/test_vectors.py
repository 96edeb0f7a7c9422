"""The vector instructions and the kernels' sort, against NumPy and SciPy."""

import math

import numba
import numpy as np
import pytest
from scipy.special import gammaln

from smallbn.data.rising import log_rise
from smallbn.sorting import sort_places
from smallbn.vectors import largest, load, masked, store, summed

WIDTH = 7  # Leaves the last register partly idle.


def row_by_row(function, values):
    compiled = numba.njit(function)

    @numba.njit
    def run(values, results):
        for row in range(len(values)):
            store(results, row, compiled(load(values, row, WIDTH), row))

    results = np.empty(values.shape)
    run(values, results)
    return results


def test_logs_and_exponentials_are_right_over_their_whole_range():
    powers = np.random.default_rng(0).uniform(-600, 700, (500, WIDTH))
    powers[:100] /= 1000
    np.testing.assert_allclose(row_by_row(lambda v, _: math.exp(v), powers), np.exp(powers), 1e-12)
    logs = row_by_row(lambda v, _: math.log(v), np.exp(powers))
    np.testing.assert_allclose(logs, powers, rtol=1e-14, atol=1e-15)


def test_arithmetic_masks_and_reductions_ignore_the_idle_places():
    values = np.random.default_rng(1).uniform(-9, -1, (2**WIDTH, WIDTH))
    found = row_by_row(
        lambda v, row: max(2.0 / v, -1.0) * largest(v) - summed(masked(v, row)), values
    )
    bits = np.arange(2**WIDTH)[:, None] >> np.arange(WIDTH) & 1
    expected = np.maximum(2 / values, -1).T * values.max(axis=1) - (bits * values).sum(axis=1)
    np.testing.assert_allclose(found, expected.T, atol=1e-12)


def test_rising_factorials_of_whole_and_fractional_counts():
    pseudo = np.tile(np.geomspace(1e-4, 200, WIDTH), (400, 1))
    counts = np.arange(400)[:, None] ** 2 / 4
    found = row_by_row(lambda v, row: log_rise(v, row**2 / 4), pseudo)
    np.testing.assert_allclose(found, gammaln(pseudo + counts) - gammaln(pseudo), 1e-12, 1e-10)


def test_other_peoples_compiled_code_keeps_its_operators():
    def theirs(x, values):
        values += 1
        return max(1, x, 3) + max((1, 5)) + max(values) + math.log(x) + (values / 2).sum()

    assert numba.njit(theirs)(7.0, np.ones(3)) == pytest.approx(theirs(7.0, np.ones(3)))


def test_sorting_is_stable():
    sort, random = numba.njit(lambda k, p: sort_places(k, p)), np.random.default_rng(2)
    for length in (0, 1, 9, 10, 37, 500):
        keys, places = random.integers(20, size=length) * 1.0, random.permutation(length)
        sort(keys, places)
        assert places.tolist() == keys.argsort(kind="stable").tolist()
