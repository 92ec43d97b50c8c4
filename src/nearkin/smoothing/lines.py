"""A short cut for plain LOWESS on short windows, where laying out blocks costs more than summing them.

It fits only what is well determined, and leaves NaN for the general route in `fits` to fill.
"""

from math import inf
from operator import add

import numpy as np
from numba import types

from nearkin.runtime.arrays import Floats, Ints
from nearkin.runtime.kernels import lean_kernel, step, unsigned
from nearkin.runtime.threads import map_chunks
from nearkin.runtime.vectors import Memory, Value, Variable, floats, loop, primitive

LONGEST_WINDOW = 2_500
_LANES = 8
_CHUNK_WORK = 250_000  # sites summed: enough to be worth a thread
_LEAST_MASS, _LEAST_VARIANCE, _LEAST_RADIUS = 1e-2, 1e-4, 1e-12  # in rows, squared radii and the query's size
NOBODY = np.empty(0)


class Line:
    """Weighted rows in order of their one input. `unevenness` is their range over their least gap."""

    def __init__(self, x: Floats, y: Floats, weights: Floats = NOBODY) -> None:
        self._table = np.zeros((3, len(x) + _LANES))  # the last vector of a window may reach beyond the rows
        self._level, self.unevenness = _lay_out(x, y, weights, x.argsort(), self._table)

    def fits(self, x: Floats, k: int, n_jobs: int | None, left_out: Floats = NOBODY) -> tuple[Floats, int]:
        """At each `x`, the tricube-weighted line through its k nearest rows; and how many are left NaN.

        `left_out` is as in `local_fits`.
        """
        table, fits, chunk = self._table, np.empty(len(x)), _CHUNK_WORK // (k + 50)
        if len(x) <= chunk:
            return fits, _fit_lines(table, self._level, k, x, left_out, fits)
        undecided = map_chunks(
            lambda a, b: _fit_lines(table, self._level, k, x[a:b], left_out[a:b], fits[a:b]),
            len(x),
            chunk,
            n_jobs,
        )
        return fits, sum(undecided)


@lean_kernel
def _lay_out(x: Floats, y: Floats, weights: Floats, order: Ints, table: Floats) -> tuple[float, float]:
    line, level, least_gap = table[0], inf, inf
    for outcome in y:  # taking the smallest off spares the digits of a large offset, and costs none
        level = outcome if abs(outcome) < abs(level) else level
    for place in range(len(order)):
        row = order[place]
        weight = weights[row] if len(weights) else 1.0
        line[place], table[1, place], table[2, place] = x[row], weight, weight * (y[row] - level)
        if place and line[place] > line[place - 1]:
            least_gap = min(least_gap, line[place] - line[place - 1])
    return level, (line[len(order) - 1] - line[0]) / least_gap


@step
def _first_row(line: Floats, k: int, x: float) -> int:
    """Where the run of k rows nearest to `x` begins, by a bisection that has no branch to mispredict."""
    first, choices = 0, len(line) - k + 1
    while choices > 1:
        half = choices // 2
        row = first + half - 1
        first += half * (x - line[unsigned(row)] > line[unsigned(row + k)] - x)
        choices -= half
    return first


@lean_kernel
def _fit_lines(table: Floats, level: float, k: int, queries: Floats, left_out: Floats, fits: Floats) -> int:
    line, undecided = table[0, :-_LANES], 0
    for q in range(len(queries)):  # on their own, so that the CPU follows several searches at once
        fits[q] = _first_row(line, k, queries[q])
    for q in range(len(queries)):
        x, first = queries[q], unsigned(int(fits[q]))
        radius = max(x - line[first], line[first + unsigned(k - 1)] - x)
        mass, u, uu, y, uy = _sums(line, table[1], table[2], first, k, x, 1 / radius)
        if len(left_out):
            mass, y = mass - 1, y - (left_out[q] - level)
        determinant = mass * uu - u * u
        rise = (uu * y - u * uy) / determinant
        sure = (
            mass > _LEAST_MASS and determinant > _LEAST_VARIANCE * mass**2 and radius > _LEAST_RADIUS * abs(x)
        )
        sure &= abs(level + rise) < inf
        fits[q] = level + rise if sure else np.nan
        undecided += not sure
    return undecided


@primitive(types.UniTuple(types.float64, 5))
def _sums(
    line: Memory, masses: Memory, totals: Memory, first: Value, count: Value, x: Value, zoom: Value
) -> tuple[Value, ...]:
    """The weighted sums of 1, u, u * u, y and u * y, where u = (point - x) * zoom."""
    sums = [Variable(floats(x, 0.0, _LANES)) for _ in range(5)]
    with loop(count, _LANES) as i:
        u = (((line + first + i).load(_LANES) - x) * zoom).min(1.0).max(-1.0)
        rest = u.constant(1.0) - abs(u * u * u)
        closeness = rest * rest * rest
        mass, total = (closeness * (column + first + i).load(_LANES) for column in (masses, totals))
        for sum_, term in zip(sums, (mass, mass * u, mass * u * u, total, total * u), strict=True):
            sum_.value += term
    return tuple(sum_.value.fold(add) for sum_ in sums)
