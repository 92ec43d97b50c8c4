import numpy as np
import pytest
from numpy.testing import assert_array_equal

from nearkin.numerics.ordering import count_at_most, numbered


@pytest.mark.parametrize("edges", [0, 1, 2, 7, 64, 1000])
def test_values_on_and_between_repeated_edges(edges, rng):
    ascending, values = np.sort(rng.integers(20, size=edges)) * 1.0, rng.integers(-2, 44, 700) / 2
    assert_array_equal(count_at_most(ascending, values), (ascending <= values[:, None]).sum(axis=1))
    assert count_at_most(ascending, np.array([np.nan, np.inf])).tolist() == [0, edges]


@pytest.mark.parametrize("span", [(0, 5), (3, 90), (-4, 4), (0, 2**62)])
def test_keys_are_numbered_in_order(span, rng):
    keys = rng.integers(*span, 50)
    distinct, places, counts = numbered(keys)
    assert distinct.tolist() == sorted(set(keys.tolist()))
    assert_array_equal(distinct[places], keys)
    assert counts.tolist() == [keys.tolist().count(key) for key in distinct]
