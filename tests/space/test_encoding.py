import numpy as np
import pytest
from scipy.spatial.distance import cdist, pdist

from nearkin import InputError
from tests.space.building import Column, fit_space, fitted

DAY = 86_400.0


def test_distances_are_those_of_standardised_indicators(rng):
    numbers, codes = rng.normal(5, 3, (60, 2)), rng.integers(4, size=60)
    naive = np.c_[numbers, codes[:, None] == np.arange(4)]
    matrix = np.c_[numbers, codes, np.ones(60)]
    points = fitted(matrix[:40], kinds="nncn").coordinates(matrix)
    assert points.shape == (60, 6)
    np.testing.assert_allclose(pdist(points), pdist(naive / naive[:40].std(axis=0)))


def test_rescaling_changes_who_is_nearest():
    query, rows = np.array([[40.0, 2]]), np.array([[41.0, 5], [49, 2]])
    space = fitted([[28, 1], [52, 3]])  # deviations of 12 and 1
    assert cdist(query, rows).argmin() == 0
    assert cdist(space.coordinates(query), space.coordinates(rows)).argmin() == 1


def test_a_missing_number_stands_at_the_mean_beside_an_indicator():
    matrix = np.array([[1.0], [3], [np.nan], [np.nan]])
    expected = [[-(2**0.5), -1], [2**0.5, -1], [0, 1], [0, 1]]
    np.testing.assert_allclose(fitted(matrix).coordinates(matrix), expected)
    assert fitted(matrix[:2]).coordinates(matrix[2:]).tolist() == [[0], [0]]


def test_a_missing_category_is_a_level_and_an_unseen_one_sets_no_indicator():
    space = fitted([[0], [5], [np.nan]] * 2, kinds="c")
    points = space.coordinates(np.array([[0.0], [5], [np.nan], [-1], [3], [9]]))
    assert (points > 0).sum(axis=1).tolist() == [1, 1, 1, 0, 0, 0]
    assert len(np.unique(points, axis=0)) == 4


@pytest.mark.parametrize(("scale", "offset"), [(1e200, 0), (1e-200, 0), (1, 1.7e9)])
def test_units_change_nothing(rng, scale, offset):
    matrix = rng.integers(100, size=(30, 2)).astype(float)
    moved = matrix * scale + offset
    np.testing.assert_allclose(
        fitted(moved).coordinates(moved), fitted(matrix).coordinates(matrix), atol=1e-7
    )


def test_a_date_gives_its_trend_and_the_cycles_that_it_spans():
    days = np.arange(1_000.0)[:, None] * DAY
    assert fitted(days[:5], kinds="d").dimensions == 1
    assert fitted(days[:100], kinds="d").dimensions == 3
    assert fitted(days * 1.01, kinds="d").dimensions == 7
    points = fitted(days, kinds="d").coordinates(days)
    np.testing.assert_allclose(points[0, 1:3], points[366, 1:3], atol=0.03)
    assert points[3, 3:].tolist() == points[3 + 7 * 90, 3:].tolist() != points[4, 3:].tolist()


def test_a_hundred_thousand_levels_stay_narrow_and_apart():
    codes = np.arange(100_000.0)[:, None]
    space = fitted(codes, kinds="c")
    points = space.coordinates(codes)
    assert points.shape == (100_000, 64)
    np.testing.assert_allclose(points.std(axis=0), 1)
    assert len(np.unique(np.packbits(points > 0, axis=1).view(np.uint64))) == 100_000
    assert "'a'" in space.notes[0]


def test_column_weights_multiply_squared_differences(rng):
    matrix = np.c_[rng.normal(size=(20, 2)), rng.integers(3, size=20)]
    plain = fitted(matrix, kinds="nnc").contributions(matrix[:1], matrix)
    weighted = fitted(matrix, kinds="nnc", column_weights={"a": 0, "c": 4}).contributions(matrix[:1], matrix)
    np.testing.assert_allclose(weighted, plain * [0, 1, 4])


@pytest.mark.parametrize(
    ("weights", "message"),
    [
        ({"A": 1}, "Did you mean 'a'"),
        ({"a": -1}, "0 or more"),
        ({"a": np.nan}, "0 or more"),
        ({"a": 0}, "varies"),
    ],
)
def test_bad_column_weights_are_refused(weights, message):
    with pytest.raises(InputError, match=message):
        fitted([[1, 5], [2, 5]], column_weights=weights)


def test_a_wide_column_is_one_input_whose_block_keeps_its_geometry(rng):
    vectors = rng.normal(size=(200, 3)) * [1, 10, 100]
    matrix = np.c_[rng.integers(2, size=200), vectors, rng.normal(size=200) * 5]
    space = fit_space(matrix, [Column("kind", "category"), Column("vector", width=3), Column("size")])
    points, spread = space.coordinates(matrix), np.sqrt(vectors.var(axis=0).sum())
    np.testing.assert_allclose(points[:, 2:5], (vectors - vectors.mean(axis=0)) / spread, atol=1e-12)
    assert points[:, 5].std() == pytest.approx(1)
    parts = space.contributions(matrix[:1], matrix)
    np.testing.assert_allclose(parts[:, 1], np.square((vectors - vectors[0]) / spread).sum(axis=1))
