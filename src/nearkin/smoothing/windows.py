"""Kernel-weighted sums over all the sites in a window, without ever listing them."""

from collections.abc import Callable
from math import factorial
from operator import add
from typing import NamedTuple, cast

import numpy as np
from numba import types

from nearkin.predict.weights import KERNELS
from nearkin.runtime.arrays import Floats
from nearkin.runtime.kernels import lean_kernel, step, subroutine
from nearkin.runtime.vectors import Memory, Value, Variable, floats, loop, primitive
from nearkin.search.boxes import aligned_zeros
from nearkin.search.neighbours import TIE
from nearkin.smoothing.blocks import BLOCK, Blocks

_NAMES = tuple(KERNELS)
_CURVED = ("triangular", "epanechnikov", "tricube")
_TRIANGULAR, _EPANECHNIKOV, _TRICUBE, _GAUSSIAN = map(_NAMES.index, (*_CURVED, "gaussian"))
_triangular, _epanechnikov, _tricube = (
    cast(Callable[[float], float], step(KERNELS[name])) for name in _CURVED
)

_INSIDE, _ON_EDGE = (1 - TIE) ** 2, (1 + TIE) ** 2
_TAIL = 100.0  # a Gaussian weight below exp(-_TAIL / 2) of the nearest site's is lost in rounding
_SMOOTH = 6.0  # up to this distance times width, a Gaussian is a polynomial of degree 31 to within rounding
_LEAST_RADIUS = 1e-308  # keeps its inverse finite
_BOXED_COLUMNS = 12  # testing more sides of a box costs more than it saves
_BATCH = 12 * BLOCK  # sites gathered before they are weighed and summed
_SQUARES, _WEIGHTS, _OUTCOMES, _SCRATCH, _TERMS = range(5)  # rows of the buffer


class Windows(NamedTuple):
    """For each query: its radius, its nearest site, and the weight of sites that tie with the radius.

    An edge weight of NaN means that there is no edge: the kernel is a Gaussian that goes on for ever, and its
    weights are relative to the nearest site's.
    """

    queries: Floats
    radii: Floats
    origins: Floats
    edges: Floats

    def part(self, start: int, stop: int) -> "Windows":
        return Windows(*(column[start:stop] for column in self))


def window_moments(
    blocks: Blocks, amounts: Floats, windows: Windows, kernel: str, units: Floats, terms: int, power: int = 1
) -> Floats:
    """The (queries, terms, terms + 1) sums of weight * z * [z, outcome], with weight = kernel ** power.

    z holds the first `terms` of the `monomials` of (site - origin) / units.
    """
    moments = np.zeros((len(windows.queries), terms, terms + 1))
    buffer = aligned_zeros((_TERMS + terms, _BATCH + 3 * BLOCK), np.float64)
    buffer[_TERMS] = 1
    _sum_windows(blocks, amounts, windows, _NAMES.index(kernel), power, 1 / units, buffer, moments)
    return moments


@lean_kernel
def _sum_windows(
    blocks: Blocks,
    amounts: Floats,
    windows: Windows,
    kernel: int,
    power: int,
    scales: Floats,
    buffer: Floats,
    moments: Floats,
) -> None:
    leaves, columns = len(blocks.lower) // 2, len(scales)
    for q in range(len(moments)):
        query, origin, edge = windows.queries[q], windows.origins[q], windows.edges[q]
        zoom = 1 / max(windows.radii[q], _LEAST_RADIUS)
        nearest, limit = 0.0, _ON_EDGE
        if np.isnan(edge):
            for j in range(columns):
                nearest += ((origin[j] - query[j]) * zoom) ** 2
            limit = nearest + _TAIL
        node, size = 1, 0
        while node:
            gap = 0.0
            for j in range(min(columns, _BOXED_COLUMNS)):
                beyond = max(blocks.lower[node, j] - query[j], query[j] - blocks.upper[node, j], 0.0)
                gap += (beyond * zoom) ** 2
            if gap <= limit:
                anchor = 0.0
                if node < leaves:
                    anchor = blocks.lower[node, 0]
                    low, high = (anchor - query[0]) * zoom, (blocks.upper[node, 0] - query[0]) * zoom
                    if columns > 1 or not _is_polynomial(kernel, low, high, edge):
                        node *= 2
                        continue
                _measure(blocks.coordinates[node], columns, anchor, query, zoom, buffer[_SQUARES, size:])
                _copy(amounts[0, node], buffer[_WEIGHTS, size:], 0.0, 1.0)
                _copy(amounts[1, node], buffer[_OUTCOMES, size:], 0.0, 1.0)
                for j in range(min(columns, moments.shape[1] - 1)):
                    term = buffer[_TERMS + 1 + j, size:]
                    _copy(blocks.coordinates[node, j], term, anchor - origin[j], scales[j])
                size += BLOCK if node < leaves else blocks.leaf_size
            while node & 1:  # on to the next right sibling, or to 0 after the last leaf
                node >>= 1
            node += node > 0
            if size >= _BATCH or not node:
                while size % BLOCK:
                    buffer[_WEIGHTS, size] = buffer[_OUTCOMES, size] = 0.0
                    buffer[_SQUARES, size] = np.inf
                    size += 1
                _weigh(buffer, size, kernel, power, nearest, edge)
                _add_products(buffer, size, columns, moments[q])
                size = 0


@step
def _is_polynomial(kernel: int, low: float, high: float, edge: float) -> bool:
    """Whether a branch's block can stand for its sites, which lie `low` to `high` radii from the query."""
    far = max(-low, high)
    if far * far >= _INSIDE and not np.isnan(edge):
        return False
    return far * (high - low) <= _SMOOTH if kernel == _GAUSSIAN else low > 0 or high < 0


@subroutine
def _weigh(buffer: Floats, size: int, kernel: int, power: int, nearest: float, edge: float) -> None:
    """Multiply the sites' weights and outcomes by the kernel."""
    squares, closeness = buffer[_SQUARES], buffer[_SCRATCH]
    if kernel == _GAUSSIAN:
        _bell(squares, nearest, closeness, size)
    else:
        for i in range(size):
            u, value = np.sqrt(squares[i]), 1.0
            if kernel == _TRICUBE:
                value = _tricube(u)
            elif kernel == _EPANECHNIKOV:
                value = _epanechnikov(u)
            elif kernel == _TRIANGULAR:
                value = _triangular(u)
            closeness[i] = value
    if not np.isnan(edge):
        for i in range(size):
            closeness[i] = closeness[i] if squares[i] < _INSIDE else edge if squares[i] <= _ON_EDGE else 0.0
    for _ in range(power):
        _multiply(closeness, buffer[_WEIGHTS], buffer[_WEIGHTS], size)
        _multiply(closeness, buffer[_OUTCOMES], buffer[_OUTCOMES], size)


@subroutine
def _add_products(buffer: Floats, size: int, columns: int, moments: Floats) -> None:
    terms, z = len(moments), buffer[_TERMS:]
    term = 1 + columns
    for a in range(1, 1 + columns * (term < terms)):  # a parabola's terms are products of a line's
        for b in range(a, 1 + columns):
            _multiply(z[a], z[b], z[term], size)
            term += 1
    for a in range(terms):
        _multiply(z[a], buffer[_WEIGHTS], buffer[_SCRATCH], size)
        moments[a, terms] += _dot(z[a], buffer[_OUTCOMES], size)
        for b in range(a, terms):
            moments[a, b] = moments[b, a] = moments[a, b] + _dot(z[b], buffer[_SCRATCH], size)


@primitive(types.void)
def _measure(
    block: Memory, columns: Value, anchor: Value, query: Memory, zoom: Value, squares: Memory
) -> None:
    total = Variable(floats(zoom, 0.0, BLOCK))
    with loop(columns) as j:
        offset = ((block + j * BLOCK).load(BLOCK) + (anchor - (query + j).load())) * zoom
        total.value += offset * offset
    squares.store(total.value)


@primitive(types.void)
def _bell(squares: Memory, nearest: Value, closeness: Memory, size: Value) -> None:
    """exp((nearest - square) / 2) to about 1e-13: a short series for its 128th root, squared seven times."""
    with loop(size, BLOCK) as i:
        # A branch's Chebyshev points can be nearer than the nearest site, but by no more than this.
        square = ((squares + i).load(BLOCK) - nearest).max(-2 * _SMOOTH)
        x = square * (-0.5 / 128)
        pairs = [x * (1 / factorial(n + 1)) + 1 / factorial(n) for n in range(0, 12, 2)]
        value = pairs.pop()
        while pairs:  # two terms at a time, so that fewer steps wait for one another
            value = value * (x * x) + pairs.pop()
        for _ in range(7):
            value *= value
        (closeness + i).store((square < _TAIL).choose(value, 0.0))


@primitive(types.void)
def _copy(source: Memory, target: Memory, shift: Value, scale: Value) -> None:
    target.store((source.load(BLOCK) + shift) * scale)


@primitive(types.void)
def _multiply(a: Memory, b: Memory, product: Memory, size: Value) -> None:
    with loop(size, BLOCK) as i:
        (product + i).store((a + i).load(BLOCK) * (b + i).load(BLOCK))


@primitive(types.float64)
def _dot(a: Memory, b: Memory, size: Value) -> Value:
    sums = Variable(floats(size, 0.0, BLOCK))
    with loop(size, BLOCK) as i:
        sums.value += (a + i).load(BLOCK) * (b + i).load(BLOCK)
    return sums.value.fold(add)
