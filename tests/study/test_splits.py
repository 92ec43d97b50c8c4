import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nearkin.study.splits import at_random, in_folds, latest, latest_by_group

seeds = st.integers(0, 10_000)


@given(seeds, st.integers(2, 40), st.floats(0.1, 0.5))
def test_each_class_gives_its_share_and_keeps_a_training_row(seed, classes, share):
    rng = np.random.default_rng(seed)
    y = np.append(rng.integers(classes, size=500), classes)
    held = at_random(rng.random(len(y)), share, y, None)
    assert set(y[~held]) == set(y)
    assert np.abs(np.bincount(y, held) - share * np.bincount(y)).max() <= 1
    assert held.sum() == pytest.approx(share * len(y), abs=2)


@given(seeds, st.integers(2, 100))
def test_no_group_is_on_both_sides(seed, count):
    rng = np.random.default_rng(seed)
    groups = rng.integers(count, size=300) * 7
    held = at_random(rng.random(300), 0.2, None, groups)
    assert 0 < held.sum() < 300
    assert not set(groups[held]) & set(groups[~held])


def test_a_huge_group_does_not_starve_the_holdout(rng):
    groups = np.append(np.arange(1, 501), np.zeros(500, int))
    assert {int(at_random(rng.random(1000), 0.2, None, groups).sum()) for _ in range(20)} == {200}


@given(seeds, st.integers(2, 50))
def test_held_rows_are_later_than_every_training_row(seed, moments):
    rng = np.random.default_rng(seed)
    times, groups = rng.integers(moments, size=300).astype(float), rng.integers(30, size=300)
    late = latest(times, 0.2)
    assert times[late].min() > times[~late].max()
    kept, held = latest_by_group(times, groups, 0.2, rng.random(300))
    assert times[held].min() > times[kept].max()
    assert not set(groups[held]) & set(groups[kept])


@given(seeds, st.integers(2, 10), st.integers(1, 100))
def test_folds_are_equal_and_share_each_class_out(seed, count, classes):
    rng = np.random.default_rng(seed)
    y = rng.integers(classes, size=300)
    folds = in_folds(rng.random(300), count, y, None)
    assert np.ptp(np.bincount(folds, minlength=count)) <= 1
    assert all(np.ptp(np.bincount(folds[y == label], minlength=count)) <= 3 for label in set(y))
