import numpy as np
import pytest
from numpy.testing import assert_array_equal

from nearkin import Index
from nearkin.search.backend import Found, Wanted
from nearkin.search.norms import EUCLIDEAN
from nearkin.search.ranking import rank


@pytest.mark.parametrize("k", [0, 1, 7])
def test_nominees_in_any_order_and_number_give_the_answer(k, rng):
    X, Q = np.unique(rng.integers(20, size=(4000, 3)), axis=0) * 1.0, rng.integers(20, size=(9, 3)) * 1.0
    index = Index(X)
    expected = index.neighbours(Q, k) if k else index.neighbours_within(Q, 3)
    lists = [
        rng.permutation(rows[: 200 if q % 2 else None]) for q, rows in enumerate(index.nearest(Q, len(X))[1])
    ]
    nominees = Found(np.cumsum([0, *map(len, lists)]), np.concatenate(lists), np.empty(0))
    found = rank(EUCLIDEAN, X, Q, nominees, Wanted(k, True, np.full(len(Q), 3.0)), 1)
    for ours, theirs in zip(found, expected[:3], strict=True):
        assert_array_equal(ours, theirs)
