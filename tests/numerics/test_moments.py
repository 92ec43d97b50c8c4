import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from nearkin.numerics.moments import extremes, moments


@pytest.mark.parametrize("shape", [(2, 1), (1000, 3), (70_000, 5), (9, 300)])
@pytest.mark.parametrize("order", "CF")
def test_summaries_skip_missing_values(shape, order, rng):
    matrix = np.array(rng.normal(1.7e9, 3, shape), order=order)
    matrix[2:][rng.random(shape)[2:] < 0.2] = np.nan
    lowest, highest, missing, _ = extremes(matrix)
    assert_array_equal([lowest, highest], [np.nanmin(matrix, 0), np.nanmax(matrix, 0)])
    assert_array_equal(missing, np.isnan(matrix).sum(axis=0))
    offsets = matrix - 1.7e9
    means = np.nanmean(offsets, 0)
    found = moments(matrix)
    assert_allclose(found.means, 1.7e9 + means, rtol=1e-15)
    assert_allclose(found.deviations, np.where(np.isnan(offsets), means, offsets).std(axis=0), rtol=1e-12)


@pytest.mark.parametrize("exponent", [-1060, -600, 600, 1020])
def test_any_unit_will_do(exponent):
    found = moments(np.ldexp([[-1.0, 5], [7, 5]], exponent))
    assert_array_equal(found, np.ldexp([[3.0, 5], [4, 0]], exponent))


def test_a_constant_column_deviates_by_exactly_zero():
    assert moments(np.full((100_001, 2), 0.1)).deviations.tolist() == [0, 0]


def test_threads_change_no_bit(rng):
    matrix = rng.standard_cauchy((100_000, 7))
    assert_array_equal(moments(matrix, n_jobs=1), moments(matrix, n_jobs=3))
