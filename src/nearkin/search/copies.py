"""Finding the rows that are copies of each other."""

from typing import Any, NamedTuple

import numpy as np

from nearkin.numerics.hashing import Hashes, row_hashes
from nearkin.runtime.arrays import Floats, Ints
from nearkin.runtime.kernels import lean_kernel

_HALF, _LOW_HALF = np.uint64(32), 0xFFFFFFFF  # of a 64-bit slot
_FEW_COLUMNS, _MANY_COLUMNS = 4, 32  # a wide table's first few columns often show that all its rows differ
_CHUNK_CELLS = 1 << 15  # stays in the cache
_WORTH_FREEING = 0.75  # with a smaller share of distinct rows, they move to an array of their own size


class Copies(NamedTuple):
    """The stored rows grouped into sites, which are numbered in order of their first row.

    Site `s` holds `rows[starts[s]:starts[s + 1]]`, in ascending order.
    """

    site_of_row: Ints
    starts: Ints
    rows: Ints

    @property
    def n_sites(self) -> int:
        return len(self.starts) - 1

    @property
    def all_distinct(self) -> bool:
        """Whether each row is its own site."""
        return len(self.starts) > len(self.rows)

    def leading_rows(self, sites: Ints | None = None) -> Ints:
        """The first row of each of these sites, or of all."""
        return self.rows[self.starts[:-1] if sites is None else self.starts[sites]]


@lean_kernel
def _number_sites(points: Floats, columns: int, hashes: Hashes, slots: Ints, site_of_row: Ints) -> int:
    """An open hash table, whose slots hold the top half of a hash above a row number plus one."""
    sites = 0
    for row in range(len(points)):
        mark = np.int64(hashes[row] >> _HALF)
        slot = mark & (len(slots) - 1)
        while slots[slot]:
            first = (slots[slot] & _LOW_HALF) - 1
            same = (slots[slot] >> 32) & _LOW_HALF == mark
            for column in range(columns * same):
                same &= points[row, column] == points[first, column]
            if same:
                site_of_row[row] = site_of_row[first]
                break
            slot = (slot + 1) & (len(slots) - 1)
        else:
            slots[slot] = (mark << 32) | (row + 1)
            site_of_row[row] = sites
            sites += 1
    return sites


@lean_kernel
def _counting_sort(labels: Ints, starts: Ints, members: Ints) -> None:
    for label in labels:
        starts[label + 2] += 1
    for label in range(2, len(starts)):
        starts[label] += starts[label - 1]
    for member in range(len(labels)):
        members[starts[labels[member] + 1]] = member
        starts[labels[member] + 1] += 1


def grouped(labels: Ints, groups: int) -> tuple[Ints, Ints]:
    """(starts, members): `members[starts[g]:starts[g + 1]]` are the positions labelled g, in order."""
    starts, members = np.zeros(groups + 2, np.int64), np.empty(len(labels), np.int64)
    _counting_sort(labels, starts, members)
    return starts[:-1], members


def no_copies(rows: int) -> Copies:
    numbers = np.arange(rows + 1)
    return Copies(numbers[:-1], numbers, numbers[:-1])


def find_copies(points: Floats, n_jobs: int | None = None) -> Copies:
    rows, columns = points.shape
    if columns >= _MANY_COLUMNS and _sites_by(points, _FEW_COLUMNS, n_jobs)[0] == rows:
        return no_copies(rows)
    sites, site_of_row = _sites_by(points, columns, n_jobs)
    return no_copies(rows) if sites == rows else Copies(site_of_row, *grouped(site_of_row, sites))


def _sites_by(points: Floats, columns: int, n_jobs: int | None) -> tuple[int, Ints]:
    """The count of sites, and each row's site, going by the first `columns` alone."""
    rows = len(points)
    hashes, site_of_row = row_hashes(points, columns, n_jobs), np.empty(rows, np.int64)
    slots = np.zeros(2 << rows.bit_length(), np.int64)
    return _number_sites(points, columns, hashes, slots, site_of_row), site_of_row


def find_sparse_copies(matrix: Any) -> Copies:
    """`matrix` is CSR, with its columns in order."""
    prints = matrix @ np.random.default_rng(0).random(matrix.shape[1])  # equal rows get equal bits
    _, places, counts = np.unique(prints, return_inverse=True, return_counts=True)
    firsts, starts = np.arange(len(prints)), matrix.indptr.tolist()
    seen: dict[tuple[bytes, bytes], int] = {}
    for row in np.flatnonzero(counts[places] > 1).tolist():
        span = slice(starts[row], starts[row + 1])
        firsts[row] = seen.setdefault((matrix.indices[span].tobytes(), matrix.data[span].tobytes()), row)
    leaders, site_of_row = np.unique(firsts, return_inverse=True)
    return Copies(site_of_row, *grouped(site_of_row, len(leaders)))


def distinct(rows: Any, copies: Copies) -> Any:
    """One row for each site. Dense `rows` may be overwritten."""
    if copies.all_distinct:
        return rows
    firsts = copies.leading_rows()
    if not isinstance(rows, np.ndarray) or len(firsts) < _WORTH_FREEING * len(rows):
        return rows[firsts]
    kept, size = rows[: len(firsts)], 1 + _CHUNK_CELLS // rows.shape[1]
    for start in range(0, len(kept), size):  # rows only move up, so none is overwritten before it is read
        kept[start : start + size] = rows.take(firsts[start : start + size], axis=0)
    return kept
