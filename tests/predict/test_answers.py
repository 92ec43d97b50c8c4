import numpy as np
import pytest

from nearkin import Index, InputError
from nearkin.predict.averages import average, sweep, vote
from nearkin.predict.listing import row_weights
from nearkin.predict.spread import Ranked, quantiles, spread
from nearkin.predict.totals import Outcomes
from nearkin.predict.weights import WEIGHTINGS, Weighting, weigh
from tests.predict import oracle

KS = [1, 2, 3, 7, 8, 20, 59]


def search(rng, levels, leave_out):
    """Rows on a coarse grid, so that copies and ties abound: (index, neighbours, true distances)."""
    X = rng.integers(levels, size=(60, 2)) / 10
    Q = X if leave_out else rng.integers(2 * levels, size=(25, 2)) / 20
    index = Index(X)
    distances = [oracle.distances_to(X, query, row if leave_out else -1) for row, query in enumerate(Q)]
    return index, index.neighbours(None if leave_out else Q, KS[-1]), distances


@pytest.mark.parametrize("name", WEIGHTINGS)
@pytest.mark.parametrize("levels", [2, 6, 10_000])
@pytest.mark.parametrize("leave_out", [False, True])
def test_every_route_agrees_with_the_oracle(rng, name, levels, leave_out):
    index, neighbours, distances = search(rng, levels, leave_out)
    values, masses = rng.normal(size=(60, 2)), rng.uniform(0.1, 3, 60)
    outcomes, weighting = Outcomes.of_values(index.copies, values, masses), Weighting(name, 0.01)
    for k, swept in zip(KS, sweep(neighbours, KS, outcomes, weighting), strict=True):
        expected = np.array([oracle.weights_of(row, k, name, 0.01) for row in distances]) * masses
        expected /= expected.sum(axis=1, keepdims=True)
        weights = weigh(neighbours, k, weighting)
        np.testing.assert_allclose(swept, expected @ values, atol=1e-12)
        np.testing.assert_allclose(average(neighbours, weights, outcomes), swept, atol=1e-12)
        listed = row_weights(neighbours, weights, index.copies, masses)
        dense = np.zeros_like(expected)
        dense[np.arange(len(dense)).repeat(np.diff(listed.starts)), listed.rows] = listed.weights
        np.testing.assert_allclose(dense, expected, atol=1e-12)


@pytest.mark.parametrize("n_classes", [2, 3, 40])
@pytest.mark.parametrize("levels", [2, 6, 10_000])
@pytest.mark.parametrize("leave_out", [False, True])
def test_votes_agree_with_the_oracle(rng, n_classes, levels, leave_out):
    index, neighbours, distances = search(rng, levels, leave_out)
    codes = rng.integers(n_classes, size=60)
    outcomes = Outcomes.of_classes(index.copies, codes, n_classes)
    swept = sweep(neighbours, KS, outcomes)
    for k, probabilities, winners in zip(KS, swept, vote(neighbours, swept, outcomes), strict=True):
        expected = [np.bincount(codes, oracle.weights_of(row, k), n_classes) for row in distances]
        np.testing.assert_allclose(probabilities, expected, atol=1e-12)
        assert list(winners) == [
            oracle.winner(*pair, codes) for pair in zip(expected, distances, strict=True)
        ]


def test_leaving_out_a_huge_value_keeps_its_small_copies():
    index = Index(np.zeros((3, 1)))
    outcomes = Outcomes.of_values(index.copies, [1.0, 1e20, 3.0])
    assert sweep(index.neighbours(None, 1), [1], outcomes)[0, 1, 0] == 2


@pytest.mark.parametrize(("name", "scale"), [("exponential", 1e6), ("distance", 1e-310), ("distance", 1e300)])
def test_weights_neither_vanish_nor_overflow(name, scale):
    index = Index(np.array([[1.0], [-1.0], [9.0]]) * scale)
    outcomes = Outcomes.of_values(index.copies, [0, 1, 5])
    assert sweep(index.neighbours([[0.0]], 2), [2], outcomes, Weighting(name))[0, 0, 0] == 0.5


def test_a_function_sees_k_distances_for_each_query_and_ties_still_share(rng):
    index, neighbours, _ = search(rng, 6, leave_out=True)
    outcomes = Outcomes.of_values(index.copies, rng.normal(size=60))

    def inverse(distances):
        np.testing.assert_array_equal(distances, index.nearest(None, 7)[0])
        with np.errstate(divide="ignore"):
            return 1 / distances

    np.testing.assert_allclose(
        *(sweep(neighbours, [7], outcomes, Weighting(w)) for w in (inverse, "distance"))
    )


@pytest.mark.parametrize("name", [np.negative, np.sum, lambda d: d * np.nan, "triangle"])
def test_bad_weightings_are_refused(name):
    with pytest.raises(InputError, match=r"weights function|'triangular'"):
        weigh(Index([[1.0], [2.0]]).neighbours([[0.0]], 2), 2, Weighting(name))


@pytest.mark.parametrize(("name", "mean"), [("uniform", 15), ("distance", 40 / 3), ("triangular", 14)])
def test_radius_answers_are_nan_where_nothing_is_near(name, mean):
    index = Index([[1.0], [2.0], [7.0]])
    neighbours = index.neighbours_within([[-50.0], [0.0], [50.0]], 4)
    weights = weigh(neighbours, None, Weighting(name), radius=4)
    means = average(neighbours, weights, Outcomes.of_values(index.copies, [10, 20, 99]))
    np.testing.assert_allclose(means[:, 0], [np.nan, mean, np.nan])
    ranked = Ranked.of(index.copies, np.ones(3))
    assert list(np.isnan(spread(neighbours, weights, ranked))) == [True, False, True]
    assert list(np.isnan(quantiles(neighbours, weights, ranked, [0.5])[:, 0])) == [True, False, True]
