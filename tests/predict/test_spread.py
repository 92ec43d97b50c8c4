import numpy as np
import pytest

from nearkin import Index
from nearkin.predict.settings import Settings
from nearkin.predict.spread import Ranked, quantiles, spread
from nearkin.predict.weights import weigh
from tests.predict import oracle

LEVELS = np.array([0.7, 0, 0.1, 0.25, 0.5, 0.5, 1])


def summaries(X, queries, values, k, weighting="uniform", masses=None):
    index, masses = Index(X), np.ones(len(X)) if masses is None else masses
    neighbours, ranked = index.neighbours(queries, k), Ranked.of(index.copies, values, masses)
    weights = weigh(neighbours, k, Settings(k, weighting))
    return spread(neighbours, weights, ranked), quantiles(neighbours, weights, ranked, LEVELS)


@pytest.mark.parametrize("k", [1, 4, 10, 15])
def test_spread_and_quantiles_match_numpy(rng, k):
    X, values = rng.normal(size=(50, 2)), 1e9 + rng.normal(size=50)
    spreads, found = summaries(X, None, values, k)
    near = values[Index(X).nearest(None, k)[1]]
    np.testing.assert_allclose(spreads, near.std(axis=1), atol=1e-6)
    expected = np.quantile(near, LEVELS, axis=1, method="averaged_inverted_cdf").T
    np.testing.assert_allclose(found, expected, rtol=0, atol=1e-6)


@pytest.mark.parametrize("weighting", ["uniform", "distance", "tricube"])
@pytest.mark.parametrize("digits", [0, 9])
def test_weighted_copies_that_leave_themselves_out(rng, weighting, digits):
    X, masses = rng.integers(5, size=(90, 2)) * 1.0, rng.uniform(0.1, 1, 90)
    values = rng.normal(0, 2, 90).round(digits)
    for row, answers in enumerate(zip(*summaries(X, None, values, 7, weighting, masses), strict=True)):
        shares = masses * oracle.weights_of(oracle.distances_to(X, X[row], row), 7, weighting)
        near, shares = values[shares > 0], shares[shares > 0]
        assert answers[0] == pytest.approx(np.sqrt(np.cov(near, aweights=shares, ddof=0)))
        assert np.array_equal(answers[1], np.quantile(near, LEVELS, weights=shares, method="inverted_cdf"))


@pytest.mark.parametrize("unit", [1e-200, 1e200])
def test_outcomes_of_any_size(unit):
    spreads, found = summaries([[0], [0], [1], [1]], [[0]], np.array([1, 3, 3, 1]) * unit, 4)
    np.testing.assert_allclose([spreads[0], found[0, 4]], [unit, 2 * unit])


def test_a_left_out_copy_leaves_no_trace():
    values, masses = np.array([1.0, -1e30, 3.0]), np.array([1, 1e30, 1])
    spreads, found = summaries(np.zeros((3, 1)), None, values, 1, masses=masses)
    assert spreads[1] == pytest.approx(1)
    assert found[1].tolist() == [3, 1, 1, 1, 2, 2, 3]


def test_copies_are_not_listed():
    """Listing them for every query would take 40 billion entries."""
    values = np.arange(200_001.0)
    spreads, found = summaries(np.zeros((len(values), 1)), None, values, 5)
    assert spreads[0] == pytest.approx(values[1:].std())
    assert (found[0, 4], found[-1, 4]) == (100_000.5, 99_999.5)
