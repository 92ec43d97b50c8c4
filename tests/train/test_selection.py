from dataclasses import replace

import numpy as np
import pytest

from nearkin import InputError
from nearkin.predict.intervals import Signs
from nearkin.predict.settings import Settings
from nearkin.train.request import Request
from nearkin.train.sample import Sample
from nearkin.train.selection import choose
from tests.predict.test_neighbour_model import model_of
from tests.space.building import columns_of, importance


def chosen(matrix, y, n_classes=2, weights=None, groups=None, times=None, **options):
    rows = Sample(matrix, y, np.arange(len(y)), weights, groups, times)
    return choose(
        rows, columns_of("n" * matrix.shape[1]), n_classes, Request("y", **{"metric": "standard"} | options)
    )


def noisy_classes(rng, rows, columns=2):
    matrix = rng.normal(size=(rows, columns))
    return matrix, (matrix[:, 0] + rng.normal(size=rows) > 0).astype(np.int64)


@pytest.mark.parametrize("n_classes", [0, 2, 3])
def test_validation_is_what_the_model_answers_with_each_row_left_out(rng, n_classes):
    matrix, weights = rng.normal(size=(300, 2)).round(1), rng.uniform(0.5, 2, 300)
    signal = matrix @ [2, 1] + rng.normal(size=300) * 0.3
    y = np.digitize(signal, [0, 2][: n_classes - 1]) if n_classes else signal
    choice = chosen(matrix, y, n_classes, weights=weights)
    rows, predictions = choice.validated, choice.validation.averages
    answers = model_of(choice.space.coordinates(matrix), y, n_classes, weights).predict(
        None, choice.settings, rows
    )
    np.testing.assert_allclose(predictions, answers.averages, atol=1e-9)
    assert np.array_equal(choice.validation.nearest, answers.nearest)
    misses = (
        np.square(predictions - np.eye(n_classes)[y[rows]]).sum(axis=1)
        if n_classes
        else (predictions[:, 0] - y[rows]) ** 2
    )
    loss = np.average(misses, weights=weights[rows]) / (2 if n_classes == 2 else 1)
    assert choice.candidates[0].loss == pytest.approx(loss, rel=0.05 if choice.settings.doubt else 1e-9)


def test_a_given_k_is_the_plain_vote(rng):
    matrix, y = noisy_classes(rng, 120)
    assert chosen(matrix, y, k="sqrt").settings.k == 10
    assert chosen(matrix, y, k=120).settings.k == 120
    choice = chosen(matrix, y, k=4)
    assert replace(choice.settings, far=None) == Settings(4)
    distances = np.square((matrix[:, None] - matrix) / matrix.std(axis=0)).sum(axis=2)
    wrong = (y[distances.argsort()[:, 1:5]].mean(axis=1) >= 0.5) != y
    assert choice.curve.validation[choice.curve.ks.index(4)] == pytest.approx(wrong.mean())
    assert choice.curve.training[0] == 0


def test_a_k_beyond_the_training_rows_is_refused():
    with pytest.raises(InputError, match=r"5.*3 training"):
        chosen(np.eye(3), np.array([0, 1, 1]), k=5)


def test_copies_in_groups_do_not_flatter(rng):
    matrix, y = (np.repeat(part, 2, axis=0) for part in noisy_classes(rng, 300))
    assert chosen(matrix, y).candidates[0].loss < 0.01
    honest = chosen(matrix, y, groups=np.arange(600) // 2)
    assert honest.candidates[0].loss > 0.14
    assert honest.settings.k > 10


def test_a_small_separable_table_does_not_rest_on_one_neighbour(rng):
    y = np.arange(60) % 2
    assert chosen(rng.normal(size=(60, 2)) + 10 * y[:, None], y).settings.k > 10


def test_only_the_past_speaks_for_a_row(rng):
    times = rng.permutation(200) * 1.0
    choice = chosen(times[:, None], times, 0, k=1, times=times)
    assert (choice.validation.averages[:, 0] < times[choice.validated]).all()


def test_on_coin_flips_no_metric_looks_good(rng):
    choice = chosen(rng.normal(size=(200, 20)), rng.integers(2, size=200), metric="auto")
    assert min(candidate.loss for candidate in choice.candidates) > 0.235


def test_the_simplest_metric_stays_where_it_does_as_well(rng):
    matrix = rng.normal(size=(300, 3))
    choice = chosen(matrix, matrix.sum(axis=1) + rng.normal(size=300), 0, metric="auto")
    assert [candidate.chosen for candidate in choice.candidates] == [True, False, False, False]


def test_a_clearly_better_metric_is_chosen(rng):
    matrix = rng.normal(size=(800, 15))
    choice = chosen(matrix, (matrix[:, 3] * matrix[:, 7] > 0).astype(np.int64), metric="auto")
    assert choice.space.metric == "learned"
    assert importance(choice.space)["d"] + importance(choice.space)["h"] > 0.9


def test_a_table_too_large_to_encode_gets_the_learned_metric(rng, monkeypatch):
    monkeypatch.setattr("nearkin.train.selection._MOST_ENCODED_CELLS", 79)
    choice = chosen(*noisy_classes(rng, 40), metric="auto")
    assert [candidate.metric for candidate in choice.candidates] == ["learned"]


def test_column_weights_settle_the_metric(rng):
    choice = chosen(*noisy_classes(rng, 100), metric="auto", column_weights={"b": 3})
    assert importance(choice.space) == pytest.approx({"a": 0.25, "b": 0.75})


@pytest.mark.parametrize("metric", ["standard", "learned"])
def test_a_trend_is_followed_to_its_ends_and_intervals_cover(rng, metric):
    matrix = rng.uniform(-1, 1, (5_000, 3))
    trend = matrix @ [3, 2, 1]
    y = trend + rng.normal(size=5_000) * 0.2
    choice = chosen(matrix[:1_000], y[:1_000], 0, metric=metric)
    points = choice.space.coordinates(matrix)
    answers = model_of(points[:1_000], y[:1_000]).predict(points[1_000:], choice.settings, spreads=True)
    means = answers.averages[:, 0]
    lower, upper = choice.intervals.ends(Signs(means, answers.nearest, answers.spreads[:, 0]), 0.9).T
    assert np.abs(means - trend[1_000:])[np.abs(trend[1_000:]) > 4.5].mean() < 0.1
    assert 0.87 < np.mean((lower <= y[1_000:]) & (y[1_000:] <= upper)) < 0.93


@pytest.mark.parametrize("n_classes", [0, 2])
@pytest.mark.parametrize("rows", [2, 5])
def test_a_few_rows_are_enough_for_every_metric(rows, n_classes):
    y = np.arange(rows) % 2
    choice = chosen(np.arange(rows)[:, None] * 1.0, y if n_classes else y * 1.0, n_classes, metric="auto")
    assert np.isfinite([candidate.loss for candidate in choice.candidates]).all()
    assert choice.settings.k < rows
