import numpy as np
import pytest

from nearkin import Index, InputError
from nearkin.predict.averages import average, sweep, vote
from nearkin.predict.neighbour_model import NeighbourModel
from nearkin.predict.outcomes import Outcomes
from nearkin.predict.settings import Settings
from nearkin.predict.site_totals import Totals
from nearkin.predict.spread import Ranked, quantiles, spread
from nearkin.predict.weights import WEIGHTINGS, weigh
from tests.predict import oracle

KS = [1, 2, 3, 7, 8, 20, 59]


def totals_of(index, values):
    return Totals.of_values(index.copies, np.array(values, float)[:, None], np.ones(len(values)))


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
    outcomes, weighting = Totals.of_values(index.copies, values, masses), Settings(1, name, 0.01)
    for k, swept in zip(KS, sweep(neighbours, KS, outcomes, weighting)[0], strict=True):
        expected = np.array([oracle.weights_of(row, k, name, 0.01) for row in distances]) * masses
        expected /= expected.sum(axis=1, keepdims=True)
        weights = weigh(neighbours, k, weighting)
        np.testing.assert_allclose(swept, expected @ values, atol=1e-12)
        np.testing.assert_allclose(average(neighbours, weights, outcomes), swept, atol=1e-12)


@pytest.mark.parametrize("name", WEIGHTINGS)
def test_row_weights_agree_with_the_oracle(rng, name):
    X, masses = rng.integers(6, size=(60, 2)) / 10, rng.uniform(0.1, 3, 60)
    model = NeighbourModel(Index(X), Outcomes.of_column(np.zeros(60), 0, masses))
    for k, query in zip(KS, rng.integers(12, size=(len(KS), 2)) / 20, strict=True):
        listed = model.search(Settings(k, name), query[None]).row_weights(Settings(k, name))
        expected = oracle.weights_of(oracle.distances_to(X, query), k, name) * masses
        np.testing.assert_allclose(
            np.bincount(listed.rows, listed.weights, 60), expected / expected.sum(), atol=1e-12
        )


@pytest.mark.parametrize("n_classes", [2, 3, 40])
@pytest.mark.parametrize("levels", [2, 6, 10_000])
@pytest.mark.parametrize("leave_out", [False, True])
def test_votes_agree_with_the_oracle(rng, n_classes, levels, leave_out):
    index, neighbours, distances = search(rng, levels, leave_out)
    codes = rng.integers(n_classes, size=60)
    outcomes = Totals.of_classes(index.copies, codes, n_classes, np.ones(60))
    swept = sweep(neighbours, KS, outcomes, Settings(1))[0]
    for k, probabilities, winners in zip(KS, swept, vote(neighbours, swept, outcomes, 0.5), strict=True):
        expected = [np.bincount(codes, oracle.weights_of(row, k), n_classes) for row in distances]
        np.testing.assert_allclose(probabilities, expected, atol=1e-12)
        assert list(winners) == [
            oracle.winner(*pair, codes) for pair in zip(expected, distances, strict=True)
        ]


def test_leaving_out_a_huge_value_keeps_its_small_copies():
    index = Index(np.zeros((3, 1)))
    outcomes = totals_of(index, [1.0, 1e20, 3.0])
    assert sweep(index.neighbours(None, 1), [1], outcomes, Settings(1))[0][0, 1, 0] == 2


@pytest.mark.parametrize(("name", "scale"), [("exponential", 1e6), ("distance", 1e-310), ("distance", 1e300)])
def test_weights_neither_vanish_nor_overflow(name, scale):
    index = Index(np.array([[1.0], [-1.0], [9.0]]) * scale)
    outcomes = totals_of(index, [0, 1, 5])
    assert sweep(index.neighbours([[0.0]], 2), [2], outcomes, Settings(1, name))[0][0, 0, 0] == 0.5


def test_a_function_sees_k_distances_for_each_query_and_ties_still_share(rng):
    index, neighbours, _ = search(rng, 6, leave_out=True)
    outcomes = totals_of(index, rng.normal(size=60))

    def inverse(distances):
        np.testing.assert_array_equal(distances, index.nearest(None, 7)[0])
        with np.errstate(divide="ignore"):
            return 1 / distances

    np.testing.assert_allclose(
        *(sweep(neighbours, [7], outcomes, Settings(1, w))[0] for w in (inverse, "distance"))
    )


@pytest.mark.parametrize("name", [np.negative, np.sum, lambda d: d * np.nan])
def test_bad_weightings_are_refused(name):
    with pytest.raises(InputError, match="weights function"):
        weigh(Index([[1.0], [2.0]]).neighbours([[0.0]], 2), 2, Settings(1, name))


@pytest.mark.parametrize(("name", "mean"), [("uniform", 15), ("distance", 40 / 3), ("triangular", 14)])
def test_radius_answers_are_nan_where_nothing_is_near(name, mean):
    index = Index([[1.0], [2.0], [7.0]])
    neighbours = index.neighbours_within([[-50.0], [0.0], [50.0]], 4)
    weights = weigh(neighbours, 0, Settings(0, name), np.full(3, 4.0))
    means = average(neighbours, weights, totals_of(index, [10, 20, 99]))
    np.testing.assert_allclose(means[:, 0], [np.nan, mean, np.nan])
    ranked = Ranked.of(index.copies, np.ones(3), np.ones(3))
    assert list(np.isnan(spread(neighbours, weights, ranked))) == [True, False, True]
    assert list(np.isnan(quantiles(neighbours, weights, ranked, [0.5])[:, 0])) == [True, False, True]
