import numpy as np
import pytest

from nearkin.model import rule as rule_module
from nearkin.model.rule import Rule
from nearkin.predict.settings import Settings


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
    answers = Rule(points, outcomes, n_classes, settings, weights).answer(None if leaving_out else queries)
    expected = [
        naive_answer(points, columns, weights, query, settings, row if leaving_out else -1)
        for row, query in enumerate(queries)
    ]
    found = answers.probabilities if n_classes else answers.prediction[:, None]
    np.testing.assert_allclose(found, expected, atol=1e-12)


def test_batches_change_no_bit(rng, monkeypatch):
    points, queries = rng.normal(size=(200, 3)), rng.normal(size=(50, 3))
    rule = Rule(points, points[:, 0], 0, Settings(20, "exponential", shrinkage=1, ridge=0.1, margin=1))
    whole = rule.answer(queries)
    monkeypatch.setattr(rule_module, "_BATCH_ENTRIES", 60)
    np.testing.assert_equal(rule.answer(queries), whole)


@pytest.mark.parametrize(("threshold", "expected"), [(0.1, 1), (0.3, 1), (0.31, 0), (0.5, 0)])
def test_a_probability_at_the_threshold_predicts_the_positive_class(threshold, expected):
    rule = Rule(np.arange(10.0)[:, None], np.arange(10) // 7, 2, Settings(10, threshold=threshold))
    assert rule.answer(np.zeros((1, 1))).prediction.tolist() == [expected]


def test_a_split_vote_goes_to_the_closest_class():
    rule = Rule(np.array([[3.0], [1], [2]]), np.array([0, 2, 1]), 3, Settings(3, shrinkage=1))
    assert rule.answer(np.zeros((1, 1))).prediction.tolist() == [2]


def test_a_linear_correction_follows_a_trend_past_the_last_row():
    points = np.arange(11.0)[:, None]
    rule = Rule(points, 100 + 2 * points[:, 0], 0, Settings(5, ridge=1e-9, margin=3))
    answers = rule.answer(np.array([[12.0]]))
    assert [*answers.lower, *answers.prediction, *answers.upper] == pytest.approx([121, 124, 127])


def test_long_ties_shorten_the_batches(monkeypatch):
    rule, sizes = Rule(np.eye(200), np.arange(200.0), 0, Settings(1)), []
    search = rule.index.neighbours
    monkeypatch.setattr(rule_module, "_BATCH_ENTRIES", 2000)
    monkeypatch.setattr(rule_module, "_FIRST_BATCH", 5)
    monkeypatch.setattr(
        rule.index, "neighbours", lambda Q, *a, **o: sizes.append(len(Q)) or search(Q, *a, **o)
    )
    assert rule.answer(np.zeros((100, 200))).prediction == pytest.approx(99.5)
    assert max(sizes) == 11
