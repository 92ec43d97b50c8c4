import numpy as np
import pytest
from numpy.testing import assert_array_equal

from nearkin.numerics.product import product


def in_fours(rows, matrix):
    terms = rows.T[:, :, None] * matrix[:, None]
    total, whole = np.zeros(terms.shape[1:]), len(terms) // 4 * 4
    for a, b, c, d in terms[:whole].reshape(-1, 4, *total.shape):
        total += (a + b) + (c + d)
    for term in terms[whole:]:
        total += term
    return total


@pytest.mark.parametrize("rows", [1, 8, 21])
@pytest.mark.parametrize("terms", [1, 4, 11])
@pytest.mark.parametrize("width", [1, 3, 8, 21])
def test_the_order_of_the_sum_is_the_one_that_saved_models_had(rows, terms, width, rng):
    left, right = rng.normal(size=(rows, terms)), rng.normal(size=(width, terms)).T
    assert_array_equal(product(left, right), in_fours(left, right))


def test_nothing_is_written_past_the_result(rng):
    out = np.full((12, 9), 7.0)
    product(rng.normal(size=(11, 5)), rng.normal(size=(5, 9)), out[:11])
    assert (out[11] == 7).all()
