"""Lists of neighbours in the order of their rows, as scikit-learn's radius searches give them."""

import numpy as np

from nearkin.runtime.arrays import Floats, Ints
from nearkin.runtime.kernels import lean_kernel
from nearkin.search.sorting import sort_list, working_lists


def sort_by_row(starts: Ints, distances: Floats, rows: Ints) -> None:
    """Put each of the lists that `starts` marks in order of row, in place."""
    # The search's sort takes float keys with whole numbers beside them, so the two change roles.
    _sort_lists(starts, rows, distances.view(np.int64), *working_lists(int(np.diff(starts).max(initial=0))))


@lean_kernel
def _sort_lists(starts: Ints, keys: Ints, loads: Ints, spare_keys: Floats, spare_loads: Ints) -> None:
    for query in range(len(starts) - 1):
        first, count = starts[query], starts[query + 1] - starts[query]
        for i in range(count):
            spare_keys[0, i], spare_loads[0, i] = keys[first + i], loads[first + i]
        side = sort_list(spare_keys, spare_loads, count)
        for i in range(count):
            keys[first + i], loads[first + i] = spare_keys[side, i], spare_loads[side, i]
