"""Runs of rows laid out for vector code: their bounding boxes and their column-major panels."""

from math import inf, prod
from typing import Any

import numpy as np
from numba import types
from numpy.typing import NDArray

from nearkin.runtime.arrays import Floats, Ints
from nearkin.runtime.kernels import step
from nearkin.runtime.vectors import Memory, Value, loop, primitive
from nearkin.search.norms import FAN, PANEL, fill_panel

_LINE = 64  # bytes in a cache line
_AHEAD, _MOST_PREFETCHED = 6, 128  # rows to look ahead, and columns to fetch; the CPU fetches the rest


def aligned_zeros(shape: tuple[int, ...], dtype: type[np.generic]) -> NDArray[Any]:
    """An array that starts on a cache line, so that no vector straddles two."""
    size = prod(shape) * np.dtype(dtype).itemsize
    raw = np.zeros(size + _LINE, np.uint8)
    return np.ndarray(shape, dtype, raw, -raw.__array_interface__["data"][0] % _LINE)


def empty_boxes(count: int, columns: int) -> Floats:
    """Box b is `boxes[b // FAN, :, side, b % FAN]`, where side 0 is the lower corner and 1 the upper."""
    return aligned_zeros((-(-count // FAN), columns, 2, FAN), np.float64)


def corners(boxes: Floats) -> tuple[Floats, Floats]:
    """The lower and the upper corners, one row for each box."""
    lower, upper = boxes.transpose(2, 0, 3, 1).reshape(2, -1, boxes.shape[1])
    return lower, upper


@primitive(types.none)
def _prefetch(row: Memory, columns: Value) -> None:
    with loop(columns.min(_MOST_PREFETCHED) + (_LINE // 8 - 1), _LINE // 8) as column:
        (row + column).prefetch()


@step
def look_ahead(points: Floats, sites: Ints, entry: int) -> None:
    """Start to fetch a row that is needed soon, as a run's rows lie scattered in memory."""
    _prefetch(points[sites[min(entry + _AHEAD, len(sites) - 1)]], points.shape[1])


@step
def enclose(points: Floats, sites: Ints, lower: Floats, upper: Floats) -> None:
    for column in range(len(lower)):
        lower[column], upper[column] = inf, -inf
    for entry in range(len(sites)):
        look_ahead(points, sites, entry)
        point = points[sites[entry]]
        for column in range(len(point)):
            lower[column] = point[column] if point[column] < lower[column] else lower[column]
            upper[column] = point[column] if point[column] > upper[column] else upper[column]


@step
def set_box(boxes: Floats, box: int, lower: Floats, upper: Floats) -> None:
    for column in range(len(lower)):
        boxes[box // FAN, column, 0, box % FAN] = lower[column]
        boxes[box // FAN, column, 1, box % FAN] = upper[column]


@step
def fill_panels(points: Floats, sites: Ints, panels: Floats) -> None:
    for first in range(0, len(sites), PANEL):
        fill_panel(points, sites[first:], len(sites) - first, points.shape[1], panels[first // PANEL])


@step
def first_bits(count: int) -> int:
    """A mask of the lanes that hold real rows."""
    return -1 if count >= 64 else (1 << count) - 1
