"""The stored rows' outcomes, totalled by site so that a million copies cost what one row costs."""

from typing import NamedTuple, Self

import numpy as np

from nearkin.runtime.arrays import Floats, Ints
from nearkin.runtime.kernels import lean_kernel
from nearkin.search.copies import Copies


class Remainders(NamedTuple):
    """What each row's site amounts to without that row. Empty where no row has a copy.

    Leaving out row `r` turns its site's mass into `masses[r]`, and the totals from `cells[r]` on into
    `totals[r]`.
    """

    sites: Ints
    masses: Floats
    cells: Ints
    totals: Floats


_NO_REMAINDERS = Remainders(np.empty(0, np.int64), np.empty(0), np.empty(0, np.int64), np.empty((0, 1)))


class Totals(NamedTuple):
    """A sparse table with a row for each site and a column for each class or output.

    Site `s` owns cells `starts[s]:starts[s + 1]` of `columns` and `totals`; `masses[s]` is its rows' weight.
    A class's probability is the mean of its indicator, so classes and numbers need only one kind of average.
    """

    starts: Ints
    columns: Ints
    totals: Floats
    masses: Floats
    n_columns: int
    remainders: Remainders
    most: float
    """That an average can be. Masses and totals are summed apart, so a probability could round to above 1."""

    @classmethod
    def of_classes(cls, copies: Copies, codes: Ints, n_classes: int, weights: Floats) -> Self:
        """Each site's weight in each class."""
        codes, n_classes = np.array(codes, dtype=np.int64), int(n_classes)
        if copies.all_distinct:
            return cls(np.arange(len(codes) + 1), codes, weights, weights, n_classes, _NO_REMAINDERS, 1.0)
        sites, n_sites = copies.site_of_row, copies.n_sites
        starts, (cells, columns) = np.empty(n_sites + 1, np.int64), np.empty((2, len(codes)), np.int64)
        _number_cells(copies, codes, np.full(n_classes, -1), starts, cells, columns)
        totals, other_totals = sum_groups(cells, starts[-1], weights)
        masses, other_masses = sum_groups(sites, n_sites, weights)
        remainders = Remainders(sites, other_masses, cells, other_totals.reshape(-1, 1))
        return cls(starts, columns[: starts[-1]], totals, masses, n_classes, remainders, 1.0)

    @classmethod
    def of_values(cls, copies: Copies, values: Floats, masses: Floats) -> Self:
        """Each site's weighted total of each output."""
        totals = np.ascontiguousarray(values * masses[:, None])
        n_outputs, remainders = totals.shape[1], _NO_REMAINDERS
        if not copies.all_distinct:
            sites, n_sites = copies.site_of_row, copies.n_sites
            totals, other_totals = sum_groups(sites, n_sites, totals)
            masses, other_masses = sum_groups(sites, n_sites, masses)
            remainders = Remainders(sites, other_masses, sites * n_outputs, other_totals)
        starts = np.arange(0, totals.size + 1, n_outputs)
        columns = np.arange(totals.size) % n_outputs
        return cls(starts, columns, totals.ravel(), masses, n_outputs, remainders, np.inf)


@lean_kernel
def _number_cells(
    copies: Copies, codes: Ints, latest_cells: Ints, starts: Ints, cells: Ints, columns: Ints
) -> None:
    """Give each site a cell for every class among its rows."""
    count = starts[0] = 0
    for site in range(len(starts) - 1):
        for place in range(copies.starts[site], copies.starts[site + 1]):
            row = copies.rows[place]
            if latest_cells[codes[row]] < starts[site]:
                latest_cells[codes[row]], columns[count] = count, codes[row]
                count += 1
            cells[row] = latest_cells[codes[row]]
        starts[site + 1] = count


def sum_groups(groups: Ints, n_groups: int, values: Floats) -> tuple[Floats, Floats]:
    """The total of each group, and for each row the total of the others in its group.

    The second is summed afresh: subtracting a huge value from its group's total would lose the small ones.
    """
    table = values.reshape(len(values), -1)
    totals, later = np.zeros((2, n_groups, table.shape[1]))
    others = np.empty(table.shape)
    _sum_from_both_ends(groups, table, totals, later, others)
    return totals.reshape(n_groups, *values.shape[1:]), others.reshape(values.shape)


@lean_kernel
def _sum_from_both_ends(groups: Ints, values: Floats, totals: Floats, later: Floats, others: Floats) -> None:
    for row in range(len(groups)):
        for column in range(values.shape[1]):
            others[row, column] = totals[groups[row], column]
            totals[groups[row], column] += values[row, column]
    for row in range(len(groups) - 1, -1, -1):
        for column in range(values.shape[1]):
            others[row, column] += later[groups[row], column]
            later[groups[row], column] += values[row, column]
