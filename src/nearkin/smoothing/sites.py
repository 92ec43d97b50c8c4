"""The distinct rows that a smoother or a density stands on, and each query's window among them."""

from functools import cached_property

import numpy as np

from nearkin.predict.weights import KERNELS
from nearkin.runtime.arrays import Floats, Ints
from nearkin.runtime.threads import map_chunks
from nearkin.search.index import Index
from nearkin.search.neighbours import TIE
from nearkin.smoothing.blocks import Blocks, make_blocks, weigh_blocks
from nearkin.smoothing.lines import first_rows_near, line_table
from nearkin.smoothing.windows import Windows

_CHUNK_WORK = 50_000_000  # multiplications: a few hundredths of a second
_MOST_ON_A_LINE = 1_000  # with one column, blocks cut any window down to about this many points
MOST_QUERIES = 2_048  # in a chunk, so that all threads get a share


class Sites:
    """The distinct rows of `X`. One column needs no index, only its rows' `order` along a `line`."""

    def __init__(self, X: Floats, n_jobs: int | None) -> None:
        self.n_jobs = n_jobs
        # Searches run inside chunks that have a thread each.
        self.index = Index(X, n_jobs=1) if X.shape[1] > 1 else None
        if self.index is None:
            self.order = X[:, 0].argsort()
            self.line: Floats = X.take(self.order)
            is_first = np.concatenate([[True], self.line[1:] > self.line[:-1]])
            self.points: Floats = self.line[is_first].reshape(-1, 1)
            self.of_row: Ints = np.empty_like(self.order)
            self.of_row[self.order] = is_first.cumsum() - 1
        else:
            self.of_row, self.points = self.index.copies.site_of_row, self.index.points
        ranges = self.points[-1] - self.points[0] if self.index is None else np.ptp(self.points, axis=0)
        self.units: Floats = np.where(ranges > 0, ranges, np.inf)

    @cached_property
    def blocks(self) -> Blocks:
        return make_blocks(self.points, self.n_jobs)

    def windows(self, queries: Floats, k: int | None, bandwidth: float | None, kernel: str) -> Windows:
        """Windows of one bandwidth or, for one column, out to the k-th row."""
        edges = KERNELS[kernel](np.full(len(queries), np.nan if k is None and kernel == "gaussian" else 1.0))
        if k is None:
            return Windows(queries, np.full(len(queries), bandwidth, float), self._nearest(queries), edges)
        line, x = self.line, queries[:, 0]
        first = first_rows_near(line, k, x)
        radii = np.maximum(x - line[first], line[first + k - 1] - x)
        if edges.any():  # rows that tie with the k-th share the remaining places
            near, far = radii * (1 - TIE), radii * (1 + TIE)
            inner = np.maximum(line.searchsorted(x + near) - line.searchsorted(x - near, "right"), 0)
            outer = line.searchsorted(x + far, "right") - line.searchsorted(x - far)
            edges *= np.clip((k - inner) / np.maximum(outer - inner, 1), 0, 1)
        return Windows(queries, radii, self._nearest(queries), edges)

    def windows_per_chunk(self, terms: int) -> int:
        count, columns = map(int, self.points.shape)
        visited = count if columns > 1 else min(count, _MOST_ON_A_LINE)
        return 1 + _CHUNK_WORK // (visited * (columns + terms**2))

    def _nearest(self, queries: Floats) -> Floats:
        if (index := self.index) is not None:
            rows = map_chunks(
                lambda a, b: index.nearest(queries[a:b])[1], len(queries), MOST_QUERIES, self.n_jobs
            )
            return self.points.take(self.of_row[np.concatenate(rows)[:, 0]], axis=0)
        values, x = self.points[:, 0], queries[:, 0]
        above = values.searchsorted(x)
        left, right = values.take(above - 1, mode="clip"), values.take(above, mode="clip")
        return np.where(x - left <= right - x, left, right).reshape(-1, 1)


class WeightedSites:
    """Sites with the total weight (`masses`) and weighted outcome (`totals`) of their rows."""

    def __init__(self, sites: Sites, weights: Floats, y: Floats) -> None:
        self.sites, self.weights, self._y = sites, weights, y

    @cached_property
    def masses(self) -> Floats:
        return np.asarray(np.bincount(self.sites.of_row, self.weights), np.float64)

    @cached_property
    def totals(self) -> Floats:
        return np.asarray(np.bincount(self.sites.of_row, self.weights * self._y), np.float64)

    @cached_property
    def in_line(self) -> Floats:
        return line_table(self.sites.line, self.weights[self.sites.order], self._y[self.sites.order])

    @cached_property
    def in_blocks(self) -> Floats:
        return weigh_blocks(self.sites.blocks, self.masses, self.totals)

    @cached_property
    def squared(self) -> "WeightedSites":
        return WeightedSites(self.sites, self.weights**2, self.weights)
