"""Plain LOWESS on short windows, which are quicker to sum row by row than in blocks.

It fits only what is well determined, and leaves NaN for the general route in `fits` to fill.
"""

from math import inf
from operator import add

import numpy as np
from numba import types

from nearkin.numerics.ordering import count_at_most
from nearkin.runtime.arrays import Floats, Ints
from nearkin.runtime.kernels import lean_kernel, unsigned
from nearkin.runtime.threads import map_chunks
from nearkin.runtime.vectors import Memory, Value, Variable, floats, loop, primitive

LONGEST_WINDOW = 2_500  # rows; beyond this, blocks are quicker
_LANES = 8
_CHUNK_WORK, _QUERY_WORK = 250_000, 50  # in rows summed: what is worth a thread, and a query's fixed cost
_LEAST_MASS, _LEAST_VARIANCE, _LEAST_RADIUS = 1e-2, 1e-4, 1e-12  # in rows, squared radii and the query's size


def line_table(line: Floats, weights: Floats, y: Floats) -> Floats:
    """The input, weight and weighted outcome of rows that are in order of their input."""
    table = np.zeros((3, len(line) + _LANES))  # the last vector of a window may reach beyond the rows
    table[:, :-_LANES] = line, weights, weights * y
    return table


def line_fits(table: Floats, x: Floats, k: int, left_out: Floats | None, n_jobs: int | None) -> Floats:
    """At each `x`, the tricube-weighted line through its k nearest rows. `left_out` is as in `local_fits`."""
    fits, own = np.empty(len(x)), np.empty(0) if left_out is None else left_out
    firsts, chunk = first_rows_near(table[0, :-_LANES], k, x), _CHUNK_WORK // (k + _QUERY_WORK)
    map_chunks(
        lambda a, b: _fit_lines(table, k, x[a:b], firsts[a:b], own[a:b], fits[a:b]), len(x), chunk, n_jobs
    )
    return fits


def first_rows_near(line: Floats, k: int, x: Floats) -> Ints:
    """Where the k rows nearest to each `x` begin: at row i, until x passes the midpoint of i and i + k."""
    return count_at_most(line[:-k] / 2 + line[k:] / 2, x)


@lean_kernel
def _fit_lines(table: Floats, k: int, queries: Floats, firsts: Ints, left_out: Floats, fits: Floats) -> None:
    line = table[0, :-_LANES]
    for q in range(len(queries)):
        x, first = queries[q], unsigned(firsts[q])
        radius = max(x - line[first], line[first + unsigned(k - 1)] - x)
        mass, u, uu, y, uy = _sums(line, table[1], table[2], first, k, x, 1 / radius)
        if len(left_out):
            mass, y = mass - 1, y - left_out[q]
        determinant = mass * uu - u * u
        fit = (uu * y - u * uy) / determinant
        determined = mass > _LEAST_MASS and determinant > _LEAST_VARIANCE * mass**2
        fits[q] = fit if determined and radius > _LEAST_RADIUS * abs(x) and abs(fit) < inf else np.nan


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
