"""The distinct rows that a smoother or a density stands on, and each query's window among them."""

from functools import cached_property

import numpy as np

from nearkin.predict.weights import KERNELS
from nearkin.runtime.arrays import Floats
from nearkin.runtime.threads import map_chunks
from nearkin.search.index import Index
from nearkin.search.neighbours import TIE
from nearkin.smoothing.blocks import Blocks, load_blocks, make_blocks
from nearkin.smoothing.lines import Line
from nearkin.smoothing.windows import Windows

_CHUNK_WORK = 50_000_000  # multiplications: a few hundredths of a second


class Sites:
    """The distinct rows of `X`. One column needs no index, only its rows in order: the `line`."""

    def __init__(self, X: Floats, n_jobs: int | None) -> None:
        self.n_jobs = n_jobs
        # Searches run inside chunks that have a thread each.
        self.index = Index(X, n_jobs=1) if X.shape[1] > 1 else None
        if self.index is None:
            values, self.of_row, counts = np.unique(X[:, 0], return_inverse=True, return_counts=True)
            self.points, self.line = values.reshape(-1, 1), values.repeat(counts)
        else:
            self.of_row, self.points = self.index.copies.site_of_row, self.index.points
        ranges = self.points[-1] - self.points[0] if self.index is None else np.ptp(self.points, axis=0)
        self.units: Floats = np.where(ranges > 0, ranges, np.inf)

    @cached_property
    def blocks(self) -> Blocks:
        return make_blocks(self.points, self.n_jobs)

    def windows(self, queries: Floats, k: int | None, bandwidth: float | None, kernel: str) -> Windows:
        """Windows of one bandwidth or, for one column, out to the k-th row."""
        edges = KERNELS[kernel](np.ones(len(queries)))
        if k is None:
            radii = np.full(len(queries), bandwidth, np.float64)
            return Windows(
                queries, radii, self._nearest(queries), edges * (np.nan if kernel == "gaussian" else 1)
            )
        line, x = self.line, queries[:, 0]
        # A run of k rows moves on by one as x passes the middle of its first row and the next one to join.
        first = np.searchsorted(line[:-k] / 2 + line[k:] / 2, x)
        radii = np.maximum(x - line[first], line[first + k - 1] - x)
        if edges.any():  # rows that tie with the k-th share the remaining places
            near, far = radii * (1 - TIE), radii * (1 + TIE)
            inner = np.maximum(line.searchsorted(x + near) - line.searchsorted(x - near, "right"), 0)
            outer = line.searchsorted(x + far, "right") - line.searchsorted(x - far)
            edges *= np.clip((k - inner) / np.maximum(outer - inner, 1), 0, 1)
        return Windows(queries, radii, self._nearest(queries), edges)

    def windows_per_chunk(self, terms: int) -> int:
        count, columns = self.points.shape
        visited = count if columns > 1 else min(count, 1000)
        return 1 + _CHUNK_WORK // (visited * (columns + terms**2))

    def _nearest(self, queries: Floats) -> Floats:
        if (index := self.index) is not None:
            rows = map_chunks(lambda a, b: index.nearest(queries[a:b], 1)[1], len(queries), 2048, self.n_jobs)
            return self.points.take(self.of_row[np.concatenate(rows)[:, 0]], axis=0)
        values, x = self.points[:, 0], queries[:, 0]
        above = values.searchsorted(x)
        left, right = values.take(above - 1, mode="clip"), values.take(above, mode="clip")
        return np.where(x - left <= right - x, left, right).reshape(-1, 1)


class Load:
    """The total weight and weighted outcome at each site."""

    def __init__(self, sites: Sites, weights: Floats, y: Floats) -> None:
        self.sites, self.weights, self._y = sites, weights, y

    @cached_property
    def masses(self) -> Floats:
        return np.asarray(np.bincount(self.sites.of_row, self.weights), np.float64)

    @cached_property
    def totals(self) -> Floats:
        return np.asarray(np.bincount(self.sites.of_row, self.weights * self._y), np.float64)

    @cached_property
    def line(self) -> Line:
        """For one column."""
        return Line(self.sites.points.ravel().take(self.sites.of_row), self._y, self.weights)

    @cached_property
    def in_blocks(self) -> Floats:
        return load_blocks(self.sites.blocks, self.masses, self.totals)

    @cached_property
    def squared(self) -> "Load":
        return Load(self.sites, self.weights**2, self.weights)
