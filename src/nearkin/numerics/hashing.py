"""Hashes of rows. A row's hash is the sum of its cells' hashes, so a cell can be taken out again."""

import numpy as np
from numpy.typing import NDArray

from nearkin.runtime.arrays import Floats, for_kernels
from nearkin.runtime.kernels import lean_kernel
from nearkin.runtime.threads import map_chunks

Hashes = NDArray[np.uint64]

_CHUNK_CELLS, _ROW_COST = 250_000, 8  # enough to be worth a thread, and a row's fixed cost in cells
# SplitMix64's constants.
_STRIDE, _FIRST, _SECOND = map(np.uint64, (0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9, 0x94D049BB133111EB))
_30, _27, _31 = map(np.uint64, (30, 27, 31))


def row_hashes(matrix: Floats, columns: int | None = None, n_jobs: int | None = None) -> Hashes:
    """Of the first `columns`, or of all. Equal rows get equal hashes; there is one zero, and one NaN."""
    width, hashes = matrix.shape[1] if columns is None else columns, np.empty(len(matrix), np.uint64)

    def hash_some(start: int, stop: int) -> None:
        _hash_rows(for_kernels(matrix[start:stop]), width, 0, hashes[start:stop])

    map_chunks(hash_some, len(matrix), 1 + _CHUNK_CELLS // (width + _ROW_COST), n_jobs)
    return hashes


def cell_hashes(column: Floats, position: int) -> Hashes:
    """What the column at this position adds to each row's hash.

    >>> rows = np.array([[1.0, 5], [1, 7]])
    >>> len(set(row_hashes(rows))), len(set(row_hashes(rows) - cell_hashes(rows[:, 1], 1)))
    (2, 1)
    """
    hashes = np.empty(len(column), np.uint64)
    _hash_rows(for_kernels(column).reshape(-1, 1), 1, position, hashes)
    return hashes


@lean_kernel
def _hash_rows(matrix: Floats, columns: int, first_position: int, hashes: Hashes) -> None:
    for row in range(len(matrix)):
        total, salt = np.uint64(0), np.uint64(first_position) * _STRIDE
        for column in range(columns):
            value = matrix[row, column] + 0.0  # the sum makes -0.0 into 0.0
            salt += _STRIDE
            bits = np.float64(value if value == value else np.nan).view(np.uint64) + salt
            bits = (bits ^ (bits >> _30)) * _FIRST
            bits = (bits ^ (bits >> _27)) * _SECOND
            total += bits ^ (bits >> _31)
        hashes[row] = total
