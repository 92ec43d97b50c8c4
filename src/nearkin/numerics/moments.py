"""Summaries of a matrix's columns. NaN is missing, and values may be of any size."""

from collections.abc import Callable
from math import inf
from typing import NamedTuple

import numpy as np

from nearkin.runtime.arrays import Floats, for_kernels
from nearkin.runtime.kernels import lean_kernel
from nearkin.runtime.threads import map_chunks

LEAST = float(np.finfo(np.float64).tiny)
"""The least divisor whose inverse is finite."""

_LIGHTEST = 1e-290  # leaves room for a product with a tie's share, and for an inverse
_CHUNK_CELLS = 1 << 17  # fixed, so that no sum depends on the number of threads
_LINE = 128  # short rows are laid end to end in lines of about this length, which vector code takes well


class Extremes(NamedTuple):
    """A column with no values has the lowest value inf, and the highest -inf."""

    lowest: Floats
    highest: Floats
    missing: Floats
    rough_means: Floats


class Moments(NamedTuple):
    """Of each column, once missing values stand at the mean. A constant column deviates by exactly 0."""

    means: Floats
    deviations: Floats

    @property
    def scales(self) -> Floats:
        """What brings each column to variance 1. It is finite."""
        return 1 / np.maximum(self.deviations, LEAST)


def relative_weights(weights: Floats) -> Floats:
    """Positive weights, scaled to a mean of 1. None falls to 0, however widely they range."""
    relative: Floats = weights / weights.mean()
    return relative.clip(_LIGHTEST)


def extremes(matrix: Floats, n_jobs: int | None = None) -> Extremes:
    """Each column's range, count of missing values and rough mean, in one pass.

    >>> extremes(np.array([[1, np.nan], [3, 5]]))[:3]
    (array([1., 5.]), array([3., 5.]), array([0., 1.]))
    """
    rows = max(len(matrix), 1)
    lowest, highest, missing, shares = _in_lines(matrix, 4, _find_extremes, 0.5 / rows, n_jobs)
    lowest, highest, missing = np.minimum.reduce(lowest), np.maximum.reduce(highest), np.add.reduce(missing)
    halves = np.add.reduce(shares) * (rows / np.maximum(rows - missing, 1))
    return Extremes(lowest, highest, missing, 2 * np.maximum(np.minimum(halves, highest / 2), lowest / 2))


def moments(matrix: Floats, found: Extremes | None = None, n_jobs: int | None = None) -> Moments:
    """Each column must have a value. `found`, the matrix's `extremes`, spares a pass over it.

    >>> moments(np.array([[1e200, 7], [3e200, 7]]))
    Moments(means=array([2.e+200, 7.e+000]), deviations=array([1.e+200, 0.e+000]))
    """
    lowest, highest, missing, pivots = found or extremes(matrix, n_jobs)
    # Scaling by a power of two is exact, and keeps the squares of 1e200 and 1e-200 in range.
    units = np.ldexp(0.5, np.frexp(np.maximum(np.maximum(highest, -lowest), LEAST))[1])
    pivots = np.where(lowest == highest, lowest, pivots) / units
    frame = np.array([1 / units, pivots]).repeat(_rows_in_line(matrix), axis=0).reshape(2, -1)
    gaps, squares = np.add.reduce(_in_lines(matrix, 2, _sum_gaps, frame, n_jobs), axis=1)
    shifts = gaps / (len(matrix) - missing)
    return Moments((pivots + shifts) * units, np.sqrt(np.abs(squares - gaps * shifts) / len(matrix)) * units)


def _rows_in_line(matrix: Floats) -> int:
    return 1 + _LINE // max(matrix.shape[1], 1)


def _in_lines(
    matrix: Floats, count: int, kernel: Callable[..., None], setting: object, n_jobs: int | None
) -> Floats:
    """The kernel's `count` summaries of several parts of the rows, as (count, parts, columns)."""
    rows, columns = matrix.shape

    def of_chunk(start: int, stop: int) -> Floats:
        summaries = np.zeros((count, _rows_in_line(matrix), columns))
        if columns:
            kernel(for_kernels(matrix[start:stop]).ravel(), setting, summaries.reshape(count, -1))
        return summaries

    return np.concatenate(map_chunks(of_chunk, rows, 1 + _CHUNK_CELLS // max(columns, 1), n_jobs), axis=1)


@lean_kernel
def _find_extremes(values: Floats, share: float, summaries: Floats) -> None:
    lowest, highest, missing, shares = summaries[0], summaries[1], summaries[2], summaries[3]
    for place in range(len(lowest)):
        lowest[place], highest[place] = inf, -inf
    for start in range(0, len(values), len(lowest)):
        line = values[start : start + len(lowest)]
        for place in range(len(line)):
            value = line[place]
            lowest[place] = value if value < lowest[place] else lowest[place]
            highest[place] = value if value > highest[place] else highest[place]
            missing[place] += 0.0 if value == value else 1.0
            shares[place] += value * share if value == value else 0.0


@lean_kernel
def _sum_gaps(values: Floats, frame: Floats, summaries: Floats) -> None:
    zooms, pivots, gaps, squares = frame[0], frame[1], summaries[0], summaries[1]
    for start in range(0, len(values), len(gaps)):
        line = values[start : start + len(gaps)]
        for place in range(len(line)):
            gap = line[place] * zooms[place] - pivots[place]
            gap = gap if gap == gap else 0.0
            gaps[place] += gap
            squares[place] += gap * gap
