import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

pytest.importorskip("distributed")
from nearkin.cluster.merge import RowLists, merge

DISTANCES = st.sampled_from([0.0, 1.0, 1 + 6e-10, 1 + 12e-10, 2.0, np.inf])
SHARDS = st.lists(st.lists(st.tuples(DISTANCES, st.integers(1, 3)), max_size=5), min_size=2, max_size=5)


def as_lists(entries):
    """Two queries: one with no entries, and one with these (distance, row, count)."""
    distances, rows, counts = np.array(sorted(entries)).reshape(-1, 3).T
    return RowLists(np.array([0, 0, len(rows)]), rows.astype(int), distances.copy(), counts.astype(int))


@given(SHARDS, st.integers(0, 9), st.booleans())
def test_a_merge_in_one_step_or_two_gives_the_naive_list(shards, k, ties):
    numbered = [
        [(distance, 100 * shard + 10 * at, count if ties else 1) for at, (distance, count) in enumerate(own)]
        for shard, own in enumerate(shards)
    ]
    everything = sorted(entry for own in numbered for entry in own)
    each_row = [distance for distance, _, count in everything for _ in range(count)]
    if 0 < k <= len(each_row):
        tied = [entry for entry in everything if entry[0] <= each_row[k - 1] * (1 + 1e-9)]
        everything = tied if ties else everything[:k]
    parts = [as_lists(own) for own in numbered]
    for merged in (merge(k, ties, *parts), merge(k, ties, merge(k, ties, *parts[:-1]), parts[-1])):
        assert [field.tolist() for field in merged] == [field.tolist() for field in as_lists(everything)]
