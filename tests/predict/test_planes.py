import numpy as np
import pytest

import nearkin
from nearkin.predict.planes import RIDGES, linear_weights


def naive(points, query, weights, y, ridge):
    shares = weights / weights.sum()
    offsets = points - query
    penalty = ridge * shares @ (offsets**2).mean(axis=1)
    design = np.column_stack([np.ones(len(points)), offsets])
    normal = design.T * shares @ design + penalty * np.diag([0.0] + [1.0] * len(query))
    return np.linalg.solve(normal, design.T * shares @ y)[0]


def ragged(rng, columns):
    points, queries = rng.normal(size=(200, columns)), rng.normal(size=(30, columns))
    starts = np.concatenate([[0], np.cumsum(rng.integers(2, 15, 30))])
    weights = rng.random(starts[-1]) * (rng.random(starts[-1]) > 0.2)
    weights[starts[:-1]] = 1
    return points, queries, starts, rng.integers(0, 200, starts[-1]), weights


@pytest.mark.parametrize("columns", [1, 4, 30])
def test_weights_reproduce_a_ridge_fit(rng, columns):
    points, queries, starts, members, weights = lists = ragged(rng, columns)
    y = rng.normal(size=len(points))
    for ridge, equivalent in zip(RIDGES, linear_weights(*lists, RIDGES), strict=True):
        for query, own in zip(queries, map(slice, starts, starts[1:]), strict=True):
            rows = members[own]
            assert equivalent[own].sum() == pytest.approx(1)
            assert equivalent[own] @ y[rows] == pytest.approx(
                naive(points[rows], query, weights[own], y[rows], ridge)
            )


@pytest.mark.parametrize("unit", [1e-100, 1e100])
def test_the_unit_does_not_matter(rng, unit):
    points, queries, *lists = ragged(rng, 3)
    expected = linear_weights(points, queries, *lists, RIDGES)
    np.testing.assert_allclose(linear_weights(points * unit, queries * unit, *lists, RIDGES), expected)


def test_a_query_gets_the_same_bits_alone(rng):
    points, queries, starts, members, weights = lists = ragged(rng, 5)
    own = slice(starts[7], starts[8])
    alone = linear_weights(points, queries[7:8], starts[7:9] - starts[7], members[own], weights[own], [0.2])
    np.testing.assert_array_equal(alone, linear_weights(*lists, [0.2])[:, own])


@pytest.mark.parametrize("query", [0.0, 5.0])
def test_copies_of_one_row_give_their_mean(query):
    lists = np.array([0, 4]), np.arange(4), np.ones(4)
    np.testing.assert_allclose(linear_weights(np.zeros((4, 2)), np.full((1, 2), query), *lists, RIDGES), 0.25)


@pytest.mark.parametrize(("slope", "chosen"), [(1, True), (0, False)])
def test_fit_takes_a_plane_only_where_it_validates_better(rng, slope, chosen):
    X = rng.normal(size=(600, 3))
    columns = {
        "a": X[:, 0],
        "b": X[:, 1],
        "c": X[:, 2],
        "y": slope * X.sum(axis=1) + 0.1 * rng.normal(size=600),
    }
    settings = nearkin.fit(columns, target="y", metric="standard").predictor.settings
    assert (settings.ridge is not None) == chosen
