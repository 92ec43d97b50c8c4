"""Binned regression: each input is cut into h bins, and each cell of that grid gets its own polynomial.

A cell is thin if it has fewer rows than its polynomial has terms, plus the degree: three for a line. A thin
or empty cell takes the fit of a coarser grid, whose bins are joined in pairs as often as needed.
"""

from collections.abc import Iterator
from itertools import combinations_with_replacement
from math import prod
from typing import NamedTuple

import numpy as np

from nearkin.numerics.ordering import count_at_most, middle_value, numbered
from nearkin.runtime.arguments import check_choice, check_count
from nearkin.runtime.arrays import Floats, Ints
from nearkin.runtime.errors import InputError
from nearkin.search.neighbours import TIE
from nearkin.smoothing.polynomial import monomials, solve, term_counts
from nearkin.smoothing.sizes import growing

_STRATEGIES = ("uniform", "quantile")
_MOST_CELLS = 2**62  # a cell's key must fit in 64 bits
_ROUNDING = 1e-12  # of the outcomes' range: a smaller gain in the loss is none
_PATIENCE, _CHEAP = 8, 1_000_000  # the search ends after so many worse counts, once bins x rows exceeds this


class _GridFit(NamedTuple):
    """The cells that hold rows, by ascending key. `inverses` are those of their Gram matrices."""

    keys: Ints
    counts: Ints
    origins: Floats
    coefficients: Floats
    inverses: Floats


class Bins:
    """The fit for one number of bins. Beyond the outer edges the outer bins carry on."""

    def __init__(self, X: Floats, y: Floats, count: int, degree: int, strategy: str) -> None:
        _check(X, count, strategy)
        self.count, self._degree = int(count), degree
        self._enough = sum(term_counts(X.shape[1], degree)) + int(degree)
        self.edges = [_edges(column, count, strategy) for column in X.T]
        self._units = np.array([edges[-1] - edges[0] or np.inf for edges in self.edges])
        # A value on an edge belongs to the bin above, however the edge was rounded.
        self._cuts = [edges[1:-1] - TIE * (edges[1:-1] - edges[:-2]) for edges in self.edges]
        self._level = middle_value(y)
        self._grids: list[_GridFit] = []
        keys, cells, counts = finest, places, _ = numbered(self._keys(X))
        for joins in range((self.count - 1).bit_length() + 1):
            if joins:
                keys, cells, counts = numbered(self._joined(finest, joins).take(places))
            self._grids.append(self._fit_grid(X, y - self._level, keys, cells, counts))
            possible = prod((len(cuts) >> joins) + 1 for cuts in self._cuts)
            if len(keys) == possible and counts.min() > self._enough:  # no cell needs a coarser grid
                break

    def predict(self, queries: Floats) -> Floats:
        keys, places, _ = numbered(self._keys(queries))
        origins = np.empty((len(keys), queries.shape[1]))
        coefficients = np.full((len(keys), self._grids[0].coefficients.shape[1]), np.nan)
        for grid, served, cells in self._visits(keys, coefficients[:, 0], self._enough):
            origins[served], coefficients[served] = grid.origins[cells], grid.coefficients[cells]
        z = self._terms(queries, origins, places)
        values: Floats = np.einsum("ij,ij->i", z, coefficients.take(places, axis=0))
        return values + self._level

    def left_out_residuals(self, X: Floats, y: Floats) -> Floats:
        """For each of the fitted rows, its residual under a fit without it. NaN if no other row can tell."""
        residuals = np.full(len(X), np.nan)
        for grid, rows, cells in self._visits(self._keys(X), residuals, self._enough + 1):
            z = self._terms(X[rows], grid.origins, cells)
            free = 1 - sum(
                z[:, j] * np.einsum("ij,ij->i", z, grid.inverses[cells, j]) for j in range(z.shape[1])
            )
            plain = y[rows] - self._level - np.einsum("ij,ij->i", z, grid.coefficients[cells])
            residuals[rows] = plain / np.where(free > TIE, free, np.nan)
        return residuals

    def _visits(self, finest: Ints, answers: Floats, enough: int) -> Iterator[tuple[_GridFit, Ints, Ints]]:
        """From fine to coarse: a grid, the unanswered keys whose cell has enough rows, and those cells."""
        for joins, grid in enumerate(self._grids):
            waiting = np.isnan(answers).nonzero()[0]
            keys = self._joined(finest[waiting], joins)
            cells = grid.keys[:-1].searchsorted(keys)
            if grid is not self._grids[-1]:
                usable = (grid.keys[cells] == keys) & (grid.counts[cells] >= enough)
                waiting, cells = waiting[usable], cells[usable]
            yield grid, waiting, cells

    def _keys(self, X: Floats) -> Ints:
        """Each row's cell in the finest grid: its bins are the digits, in base `count`."""
        keys = count_at_most(self._cuts[0], X[:, 0])
        for column in range(1, X.shape[1]):
            keys += count_at_most(self._cuts[column], X[:, column]) * self.count**column
        return keys

    def _joined(self, keys: Ints, joins: int) -> Ints:
        """The cells that those of the finest grid are part of, once bins are joined in pairs so often."""
        if not joins:
            return keys
        digits = self.count ** np.arange(len(self._cuts))
        return (keys[:, None] // digits % self.count >> joins) @ digits

    def _terms(self, X: Floats, origins: Floats, cells: Ints) -> Floats:
        return monomials((X - origins.take(cells, axis=0)) / self._units if self._degree else X, self._degree)

    def _fit_grid(self, X: Floats, y: Floats, keys: Ints, cells: Ints, counts: Ints) -> _GridFit:
        if not self._degree:
            shares = 1 / counts[:, None]
            means = np.bincount(cells, y)[:, None] * shares
            return _GridFit(keys, counts, np.zeros((len(keys), X.shape[1])), means, shares[..., None])
        origins = np.column_stack([np.bincount(cells, column) / counts for column in X.T])
        z = self._terms(X, origins, cells).T.copy()
        gram = np.empty((len(keys), len(z), len(z)))
        for a, b in combinations_with_replacement(range(len(z)), 2):
            gram[:, a, b] = gram[:, b, a] = np.bincount(cells, z[a] * z[b])
        inverses = solve(gram, np.eye(len(z)), origins / self._units, self._degree)
        totals = np.column_stack([np.bincount(cells, term * y) for term in z])
        return _GridFit(keys, counts, origins, np.einsum("cij,cj->ci", inverses, totals), inverses)


def best_bins(X: Floats, y: Floats, degree: int, strategy: str) -> Bins:
    """The fit with the least leave-one-out error. The fewest bins among equals win."""
    best = Bins(X, y, 1, degree, strategy)
    unit = np.ptp(y) or 1.0
    least, worse = np.inf, 0
    most = int((len(X) / sum(term_counts(X.shape[1], degree))) ** (1 / X.shape[1]) + TIE)
    for count in growing(1, max(1, most)):
        bins = best if count == 1 else Bins(X, y, count, degree, strategy)
        # A row that no other row can predict has a residual of NaN, and counts as 0.
        loss = np.sqrt(np.mean(np.nan_to_num(bins.left_out_residuals(X, y) / unit) ** 2))
        if loss < least - _ROUNDING:
            best, least = bins, loss
        worse = 0 if bins is best else worse + 1
        if worse >= _PATIENCE and count * len(X) > _CHEAP:
            break
    return best


def _check(X: Floats, count: int, strategy: str) -> None:
    check_choice("strategy", strategy, _STRATEGIES)
    if check_count("n_bins", count) > len(X):
        raise InputError(f"n_bins={count} bins were asked for, but there are only {len(X)} rows.")
    if int(count) ** X.shape[1] > _MOST_CELLS:
        raise InputError(
            f"{count} bins in each of {X.shape[1]} inputs make too many cells. Use fewer bins or inputs, or "
            "LocalRegression."
        )


def _edges(column: Floats, count: int, strategy: str) -> Floats:
    """Repeated values can make quantiles equal; such bins are one."""
    if strategy == "quantile":
        return np.unique(np.quantile(column, np.linspace(0, 1, count + 1)))
    edges = np.linspace(column.min(), column.max(), count + 1)
    return edges if (edges[1:] > edges[:-1]).all() else np.unique(edges)
