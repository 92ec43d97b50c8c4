import numpy as np
import pytest
from scipy.spatial.distance import pdist

from tests.space.building import fitted


def distances(matrix, kinds=None):
    return pdist(fitted(matrix, "mahalanobis", kinds=kinds).coordinates(matrix))


def mahalanobis(matrix):
    return pdist(matrix, "mahalanobis", VI=np.linalg.inv(np.cov(matrix.T, bias=True)))


def test_it_is_mahalanobis_distance_in_any_units(rng):
    matrix = rng.normal(size=(50, 3)) @ rng.normal(size=(3, 3))
    np.testing.assert_allclose(distances(matrix * [1e-9, 1, 1e12]), mahalanobis(matrix))


def test_a_sum_of_other_columns_changes_nothing(rng):
    matrix = rng.normal(1e4, 1, (50, 2))
    np.testing.assert_allclose(distances(np.c_[matrix, matrix.sum(axis=1)]), mahalanobis(matrix))


def test_all_indicators_of_a_category_are_as_all_but_one(rng):
    x, codes = rng.normal(size=50), rng.integers(3, size=50)
    np.testing.assert_allclose(
        distances(np.c_[x, codes], "nc"), mahalanobis(np.c_[x, codes == 0, codes == 1])
    )


def test_with_more_columns_than_rows_all_rows_are_equally_far(rng):
    np.testing.assert_allclose(distances(rng.normal(size=(8, 20))), 4)


def test_every_row_of_a_long_table_counts(rng):
    matrix = np.c_[rng.normal(size=10_000), np.arange(10_000) == 9_999]
    points = fitted(matrix, "mahalanobis").coordinates(matrix)
    np.testing.assert_allclose(np.cov(points.T, bias=True), np.eye(2), atol=1e-9)


@pytest.mark.parametrize("thinness", [1e-2, 1e-4, 1e-6])
def test_a_thin_direction_keeps_its_digits(thinness, rng):
    matrix = rng.normal(size=(50, 3))
    squeezed = matrix @ [[1, 1, 0], [0, thinness, 0], [0, 0, 1]]
    np.testing.assert_allclose(distances(squeezed), mahalanobis(matrix), rtol=1e-8)
