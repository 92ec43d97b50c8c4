import numpy as np
import pytest

from nearkin import Index
from nearkin.predict import neighbour_model
from nearkin.predict.neighbour_model import NeighbourModel
from nearkin.predict.outcomes import Outcomes
from nearkin.predict.settings import Settings


def model_of(points, outcomes, n_classes=0, weights=None):
    return NeighbourModel(Index(points), Outcomes.of_column(outcomes, n_classes, weights))


def naive_answer(points, outcomes, weights, query, settings, left_out=-1):
    """The shrunk, weighted mean of `outcomes` (rows, columns), straight from the definitions."""
    weights = weights / weights.mean()
    base = weights @ outcomes / weights.sum()
    distances = np.sqrt(((points - query) ** 2).sum(axis=1))
    distances[np.arange(len(points)) == left_out] = np.inf
    kth = np.sort(distances)[settings.k - 1]
    inside = distances < kth * (1 - 1e-9)
    tied = ~inside & (distances <= kth * (1 + 1e-9))
    say = weights * (inside + tied * (settings.k - inside.sum()) / tied.sum())
    if settings.weighting == "exponential":
        say *= np.exp(-settings.sharpness * (distances - distances.min()))
    return (say @ outcomes + settings.shrinkage * base) / (say.sum() + settings.shrinkage)


@pytest.mark.parametrize("leaving_out", [False, True])
@pytest.mark.parametrize("n_classes", [0, 2, 4])
@pytest.mark.parametrize(
    "settings", [Settings(1), Settings(7, shrinkage=2), Settings(12, "exponential", 0.7, shrinkage=0.5)]
)
def test_answers_match_the_definition_among_ties_and_copies(rng, settings, n_classes, leaving_out):
    points, weights = rng.integers(0, 5, (60, 2)).astype(float), rng.uniform(0.5, 3, 60)
    outcomes = rng.integers(0, n_classes, 60) if n_classes else rng.normal(size=60)
    columns = np.eye(n_classes)[outcomes] if n_classes else outcomes[:, None]
    queries = points if leaving_out else rng.integers(0, 10, (30, 2)) / 2
    model = model_of(points, outcomes, n_classes, weights)
    answers = (
        model.predict(None, settings, np.arange(60)) if leaving_out else model.predict(queries, settings)
    )
    expected = [
        naive_answer(points, columns, weights, query, settings, row if leaving_out else -1)
        for row, query in enumerate(queries)
    ]
    np.testing.assert_allclose(answers.averages, expected, atol=1e-12)


def test_batches_change_no_bit(rng, monkeypatch):
    points, queries = rng.normal(size=(200, 3)), rng.normal(size=(50, 3))
    model, settings = model_of(points, points[:, 0]), Settings(20, "exponential", shrinkage=1, ridge=0.1)
    whole = model.predict(queries, settings)
    for name in ("_FIRST_BATCH_ENTRIES", "_BATCH_ENTRIES", "_PIECE_NUMBERS"):
        monkeypatch.setattr(neighbour_model, name, 60)
    np.testing.assert_equal(model.predict(queries, settings), whole)


@pytest.mark.parametrize(("threshold", "expected"), [(0.1, 1), (0.3, 1), (0.31, 0), (0.5, 0)])
def test_a_probability_at_the_threshold_predicts_the_positive_class(threshold, expected):
    model = model_of(np.arange(10.0)[:, None], np.arange(10) // 7, 2)
    assert model.predict(np.zeros((1, 1)), Settings(10, threshold=threshold)).classes == [[expected]]


def test_a_split_vote_goes_to_the_closest_class():
    model = model_of([[3.0], [1], [2]], np.array([0, 2, 1]), 3)
    assert model.predict(np.zeros((1, 1)), Settings(3, shrinkage=1)).classes == [[2]]


def test_a_plane_follows_a_trend_past_the_last_row():
    points = np.arange(11.0)[:, None]
    answers = model_of(points, 100 + 2 * points[:, 0]).predict(np.array([[12.0]]), Settings(5, ridge=1e-9))
    assert answers.averages[0, 0] == pytest.approx(124)


def test_no_probability_rounds_to_above_one(rng):
    points = rng.normal(size=(900, 3)).round()
    model = model_of(points, (points[:, 0] + rng.normal(size=900) > 0) * 1, 2, rng.integers(1, 4, 900) * 0.7)
    assert model.predict(None, Settings(1), np.arange(900)).averages.max() == 1


def test_long_ties_shorten_the_batches(monkeypatch):
    model, sizes = model_of(np.eye(200), np.arange(200.0)), []
    search = model.index.neighbours
    monkeypatch.setattr(neighbour_model, "_BATCH_ENTRIES", 2000)
    monkeypatch.setattr(neighbour_model, "_FIRST_BATCH_ENTRIES", 4)
    monkeypatch.setattr(
        model.index, "neighbours", lambda Q, *a, **o: sizes.append(len(Q)) or search(Q, *a, **o)
    )
    assert model.predict(np.zeros((100, 200)), Settings(1)).averages == pytest.approx(99.5)
    assert max(sizes) == 10
