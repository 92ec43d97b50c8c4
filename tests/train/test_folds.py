import numpy as np
import pytest

from nearkin import InputError
from nearkin.train.folds import make_folds


@pytest.mark.parametrize("rows", [2, 3, 50, 9_000, 40_000])
@pytest.mark.parametrize("grouped", [False, True])
@pytest.mark.parametrize("timed", [False, True])
def test_no_query_is_known_from_itself_its_group_or_its_future(rng, rows, grouped, timed):
    times = rng.permutation(rows) // (1 + rows // 25)
    groups = times * 2 + rng.integers(2, size=rows)
    folds, parts = make_folds(np.zeros(rows), groups if grouped else None, times if timed else None, 0)
    queries = np.concatenate([fold.queries for fold in folds])
    assert len(set(queries)) == len(queries)
    assert not grouped or len({*zip(groups, parts, strict=True)}) == len(set(groups))
    for queries, known in folds:
        assert len(queries) and len(known)
        assert not np.isin(queries, known).any()
        assert not (grouped and np.isin(groups[queries], groups[known]).any())
        assert not timed or times[known].max() < times[queries].min()


def test_a_rare_class_is_spread_over_the_folds(rng):
    y = np.arange(400) < 6
    assert [y[fold.queries].sum() for fold in make_folds(y, None, None, 0).validation] == [1] * 6


def test_one_group_is_refused(rng):
    with pytest.raises(InputError, match="one group"):
        make_folds(np.zeros(9), np.zeros(9, int), None, 0)
