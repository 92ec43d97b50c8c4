import json

import numpy as np
import pytest

from nearkin import InputError
from nearkin.space.space import METRICS, Space
from tests.space.building import fitted, importance, mixed_table

MATRIX, KINDS, Y = mixed_table(np.random.default_rng(0))


@pytest.fixture(scope="module", params=METRICS)
def space(request):
    return fitted(MATRIX, request.param, Y, KINDS, n_classes=2)


def test_a_row_gets_the_same_bits_in_any_batch(space):
    whole = space.coordinates(MATRIX, n_jobs=1)
    singly = np.vstack([space.coordinates(row[None]) for row in MATRIX[:40]])
    many = space.coordinates(np.asfortranarray(np.tile(MATRIX, (70, 1))), n_jobs=3)
    assert np.array_equal(singly, whole[:40])
    assert np.array_equal(many, np.tile(whole, (70, 1)))
    assert space.coordinates(MATRIX[:0]).shape == (0, space.dimensions)


def test_any_query_has_finite_coordinates(space):
    queries = np.array([[np.nan] * 5, [1e308, -1, -1e308, 2e11, 0], [-1e308, 99, 1e-308, -6e10, np.nan]])
    assert np.isfinite(np.square(space.coordinates(queries)).sum())


def test_contributions_sum_to_the_squared_distance(space):
    points = space.coordinates(MATRIX)
    parts = space.contributions(MATRIX[:1], MATRIX)
    np.testing.assert_allclose(parts.sum(axis=1), np.square(points - points[0]).sum(axis=1), atol=1e-9)
    assert not parts[MATRIX[0] == MATRIX].any()
    np.testing.assert_allclose(space.contributions(MATRIX, MATRIX[:1]), parts, atol=1e-9)


def test_importance_is_shared_among_the_columns_that_vary(space):
    shares = importance(space)
    assert list(shares) == list("abcde")
    assert sum(shares.values()) == pytest.approx(1)
    assert min(shares.values()) == shares["e"] == 0
    if space.metric in ("mutual-information", "learned"):
        assert shares["a"] + shares["b"] > 0.8


def test_plain_data_gives_the_same_map(space):
    settings, arrays = space.to_plain()
    again = Space.from_plain(json.loads(json.dumps(settings)), arrays)
    assert np.array_equal(again.coordinates(MATRIX), space.coordinates(MATRIX))
    assert importance(again) == importance(space)


def test_damaged_plain_data_is_refused(space):
    settings, arrays = space.to_plain()
    for name, array in arrays.items():
        longer = np.concatenate([array, array[:1]])
        for damaged in [array.astype(np.float32), array[None], *([longer] if len(array) else [])]:
            with pytest.raises(InputError, match="damaged"):
                Space.from_plain(settings, arrays | {name: damaged})
    for change in [{"metric": "other"}, {"columns": ["a"]}, {"notes": None}]:
        with pytest.raises(InputError, match="damaged"):
            Space.from_plain(settings | change, arrays)
