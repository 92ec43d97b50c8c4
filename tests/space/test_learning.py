import numpy as np
import pytest
from scipy.spatial.distance import cdist

from nearkin.space.learned import learner as learner_module
from nearkin.space.learned import learning
from nearkin.space.learned.descent import Side, soft_neighbours
from nearkin.space.learned.learner import Examples, Learner
from nearkin.space.learned.shapes import ShapeLayout, fit_curves
from tests.space.building import Column, columns_of, fitted, importance, training_rows


def neighbour_means(space, matrix, y, stored, k=15):
    points = space.coordinates(matrix)
    return y[cdist(points[stored:], points[:stored]).argsort()[:, :k]].mean(axis=1)


@pytest.mark.parametrize("classes", [True, False])
def test_soft_neighbours_weigh_other_groups_by_distance(rng, classes):
    points = rng.normal(size=(40, 3)).astype(np.float32)
    y, groups = rng.integers(3, size=40).astype(np.float32), np.arange(40, dtype=np.int32) // 4
    side = Side(np.square(points).sum(axis=1), y, groups)
    sums = np.empty((3, 40), np.float32)
    soft_neighbours(points @ points.T, side, side, classes, np.empty((40, 40), np.float32), sums)
    weights = np.exp(-cdist(points, points)) * (groups[:, None] != groups)
    expected = (weights * (y[:, None] == y if classes else y)).sum(axis=1) / weights.sum(axis=1)
    np.testing.assert_allclose(sums[2], expected, atol=0.02)


def test_the_gradient_is_the_slope_of_the_loss(rng, monkeypatch):
    monkeypatch.setattr(learner_module, "_JITTER", 0)
    features = np.c_[rng.normal(size=60), rng.integers(3, size=60)]
    knots, curve = fit_curves(features[:, 0], 8)
    layout, rows = ShapeLayout(np.arange(2), knots[None], np.array([3])), np.arange(60)
    y = np.sin(features.sum(axis=1)).astype(np.float32)
    examples = Examples(layout.locate(features).astype(np.float32), y, rows.astype(np.int32), False)
    learner = Learner(layout, curve[None], examples, rows, 100, rng)
    learner.advance(5)
    learner._find_gradient(strength=0)

    def loss(weights):
        learner._average[:] = weights
        return np.log(learner.losses(rows).sum())

    for part, gradient in enumerate(learner._gradients):
        step = np.zeros_like(learner._flat)
        learner._views(step)[part][:] = 0.003 * gradient / np.linalg.norm(gradient)
        slope = (loss(learner._flat + step) - loss(learner._flat - step)) / 0.006
        assert slope == pytest.approx(np.linalg.norm(gradient), rel=0.1)


def test_the_seed_alone_settles_the_map(rng):
    matrix = rng.normal(size=(60, 3))
    one, two, other = (
        fitted(matrix, "learned", matrix[:, 0], seed=seed, n_jobs=n_jobs).coordinates(matrix)
        for seed, n_jobs in [(1, 1), (1, 3), (2, 1)]
    )
    assert np.array_equal(one, two)
    assert not np.array_equal(one, other)


def test_a_fold_is_judged_by_networks_that_never_saw_its_outcomes(rng, monkeypatch):
    monkeypatch.setattr(learning, "_step_count", lambda rows, features: 1)  # one look, so no stop to choose
    matrix, y = rng.normal(size=(80, 3)), rng.integers(2, size=80)
    training = training_rows(matrix, columns_of("nnn"), y, 2)
    queries = training.folds[0].queries
    before = learning.learn(training).for_fold
    y[queries] = 1 - y[queries]
    after = learning.learn(training).for_fold
    assert np.array_equal(before(0).apply(matrix), after(0).apply(matrix))
    assert not np.array_equal(before(1).apply(matrix), after(1).apply(matrix))


def test_skew_gaps_and_sentinels_do_not_hide_an_input(rng):
    matrix = np.exp(rng.normal(size=(1_000, 6)) * 4)
    matrix[rng.random(matrix.shape) < 0.1] = np.nan
    matrix[:5] = 1e200
    y = ((matrix[:, 0] > 1) ^ np.isnan(matrix[:, 1])).astype(np.int64)
    space = fitted(matrix[:700], "learned", y[:700], n_classes=2)
    assert np.mean((neighbour_means(space, matrix, y, 700) > 0.5) == y[700:]) > 0.93


def test_the_effects_of_thousands_of_levels_are_learned(rng):
    codes, effects = rng.integers(2_000, size=11_000), rng.normal(size=2_000)
    matrix = np.c_[codes, rng.normal(size=11_000)]
    y = effects[codes] + matrix[:, 1] + rng.normal(size=11_000) * 0.3
    space = fitted(matrix[:10_800], "learned", y[:10_800], "cn")
    assert np.mean((neighbour_means(space, matrix, y, 10_800) - y[10_800:]) ** 2) < 0.3


def test_a_very_wide_table_is_screened(rng, monkeypatch):
    monkeypatch.setattr(learning, "_MOST_FEATURES", 10)
    matrix = rng.normal(size=(150, 60))
    columns = [Column(str(number)) for number in range(60)]
    whole = learning.learn(training_rows(matrix, columns, (matrix[:, 59] > 0).astype(np.int64), 2)).whole
    assert whole.influence(matrix).argmax() == 59


def test_row_weights_decide_whose_pattern_is_learned(rng):
    matrix, heavy = rng.normal(size=(600, 2)), np.arange(600) < 200
    y = (np.where(heavy, matrix[:, 0], matrix[:, 1]) > 0).astype(np.int64)
    space = fitted(matrix, "learned", y, n_classes=2, weights=np.where(heavy, 50.0, 1))
    assert importance(space)["a"] > 0.7
