"""Density estimates. All is done in logarithms, which stay finite in far tails and in many dimensions."""

from functools import cache, cached_property
from math import lgamma, log, pi

import numpy as np

from nearkin.numerics.moments import moments
from nearkin.predict.ties import reach
from nearkin.predict.weights import KERNELS
from nearkin.runtime.arguments import check_choice
from nearkin.runtime.arrays import Floats
from nearkin.runtime.errors import InputError
from nearkin.runtime.threads import map_chunks
from nearkin.search.index import Index, check_k
from nearkin.smoothing.sites import MOST_QUERIES, Sites, WeightedSites
from nearkin.smoothing.sizes import checked_bandwidth
from nearkin.smoothing.windows import window_moments

_RULES = ("auto", "scott", "silverman")
_BATCH_ENTRIES = 2_000_000  # neighbours listed at a time, to bound the memory
_VALIDATED_ROWS, _NARROWER = 1_000, 0.7  # the rows that judge a bandwidth, and the step to the next one
_NORMAL_IQR = 1.349  # a normal distribution's interquartile range, in standard deviations
_GRID_POINTS = (200, 5_000)  # enough to look smooth, and few enough to read
_STEPS_IN_MARGIN = 10  # are enough to draw a lone row's bump
_QUADRATURE_POINTS = 100  # far more than a smooth kernel's integral needs
_STRAY = 0.1  # a tenth of a row beside every row, so that a lone outlier does not decide the bandwidth


def log_ball_volume(columns: int) -> float:
    """The log volume of the unit ball.

    >>> round(log_ball_volume(400), 1)
    -634.3
    """
    return columns / 2 * log(pi) - lgamma(columns / 2 + 1)


class CountDensity:
    """k rows over n times the volume of the ball that reaches the k-th.

    Where all k are copies of one row, that ball could have no volume. It then grows to the next distinct row,
    and holds all the copies and half of the rows on its surface.
    """

    def __init__(self, X: Floats, k: int, n_jobs: int | None = None) -> None:
        self._k, self._index = check_k(k, len(X), leaving_out=False), Index(X, n_jobs=n_jobs)
        self._counts = np.diff(self._index.copies.starts)
        if len(self._counts) == 1:
            raise InputError("All the rows are the same, so they have no density. At least two must differ.")

    def log_density(self, queries: Floats) -> Floats:
        batch = 1 + _BATCH_ENTRIES // self._k
        return np.concatenate(map_chunks(lambda a, b: self._of_batch(queries[a:b]), len(queries), batch, 1))

    @cached_property
    def _distinct(self) -> Index:
        return Index(self._index.points, n_jobs=self._index.n_jobs)

    def _of_batch(self, queries: Floats) -> Floats:
        found = self._index.neighbours(queries, self._k)
        radii, held = reach(found, self._k), np.full(len(queries), float(self._k))
        only_copies = (np.diff(found.starts) == 1) & ((found.counts[found.starts[:-1]] > 1) | (radii == 0))
        if only_copies.any():
            wider = self._distinct.neighbours(queries[only_copies], 2)
            radii[only_copies], counts = reach(wider, 2), self._counts[wider.sites]
            held[only_copies] = (np.add.reduceat(counts, wider.starts[:-1]) + counts[wider.starts[:-1]]) / 2
        rows, columns = self._index.shape
        logs: Floats = np.log(held / rows) - log_ball_volume(columns) - columns * np.log(radii)
        return logs


class KernelSum:
    """The mean of one kernel around each row."""

    def __init__(self, X: Floats, bandwidth: float | str, kernel: str, n_jobs: int | None = None) -> None:
        rows, columns = X.shape
        self._kernel = check_choice("kernel", kernel, KERNELS)
        if isinstance(bandwidth, str):
            self._centre, self._radius = np.median(X, axis=0), 1.0
            self._units = _rule_of_thumb(X, bandwidth, n_jobs) / _deviation(kernel, columns)
        else:
            self._centre, self._radius = np.zeros(columns), checked_bandwidth(bandwidth)
            self._units = np.ones(columns)
        self._stored = WeightedSites(Sites(self._coordinates(X), n_jobs), np.ones(rows), np.zeros(rows))
        if bandwidth == "auto" and columns == 1:
            self._radius = self._likeliest_radius()
        self.bandwidths: Floats = self._radius * self._units
        self._log_total = log(rows) + float(np.log(self.bandwidths).sum()) + _log_integral(kernel, columns)

    def log_density(self, queries: Floats) -> Floats:
        return self._log_sums(self._coordinates(queries), self._radius) - self._log_total

    def _log_sums(self, queries: Floats, radius: float) -> Floats:
        sites, amounts = self._stored.sites, self._stored.in_blocks
        windows = sites.windows(queries, None, radius, self._kernel)

        def total(start: int, stop: int) -> Floats:
            part = windows.part(start, stop)
            return window_moments(sites.blocks, amounts, part, self._kernel, sites.units, 1)[:, 0, 0]

        chunk = min(MOST_QUERIES, sites.windows_per_chunk(1))
        with np.errstate(divide="ignore", over="ignore"):
            logs: Floats = np.log(np.concatenate(map_chunks(total, len(queries), chunk, sites.n_jobs)))
            if self._kernel == "gaussian":  # whose weights were relative to the nearest row's
                logs -= np.square((windows.origins - queries) / radius).sum(axis=1) / 2
        return logs

    def _likeliest_radius(self) -> float:
        """Narrow the rule of thumb, which blurs separate clusters, while left-out rows grow clearly likelier.

        A row's copies leave with it, or rounded values would shrink the bandwidth to nothing.
        """
        sites = self._stored.sites
        sample = np.sort(sites.of_row)[:: 1 + len(sites.of_row) // _VALIDATED_ROWS]
        own = self._stored.masses[sample]

        def likelihoods(radius: float) -> Floats:
            others = np.maximum(np.exp(self._log_sums(sites.points[sample], radius)) - own, 0)
            return np.log(others / radius + _STRAY)

        radius, best = 1.0, likelihoods(1.0)
        while (gains := likelihoods(radius * _NARROWER) - best).mean() > gains.std() / np.sqrt(len(gains)):
            radius, best = radius * _NARROWER, best + gains
        return radius

    def _coordinates(self, rows: Floats) -> Floats:
        return np.ascontiguousarray((rows - self._centre) / self._units)


def grid_near(values: Floats, margin: float, points: int | None = None) -> Floats:
    """Even steps over all that lies within `margin` of a value, so that an outlier cannot use them up.

    >>> grid_near(np.array([0.0, 1.0, 999.0]), 1, 5).tolist()
    [-1.0, 0.25, 1.5, 998.75, 1000.0]
    """
    values = np.unique(values)
    packed = np.append(0, np.minimum(np.diff(values), 2 * margin).cumsum())
    points = points or int(np.clip(_STEPS_IN_MARGIN * packed[-1] / margin, *_GRID_POINTS))
    steps = np.linspace(-margin, packed[-1] + margin, points)
    nearest = np.searchsorted((packed[:-1] + packed[1:]) / 2, steps)
    grid: Floats = values[nearest] + (steps - packed[nearest])
    return grid


def _rule_of_thumb(X: Floats, rule: str, n_jobs: int | None) -> Floats:
    """Each column's Gaussian bandwidth. Its spread is taken from the quartiles where outliers inflate it."""
    check_choice("bandwidth rule", rule, _RULES)
    rows, columns = X.shape
    spreads = moments(X, n_jobs=n_jobs).deviations
    if not spreads.any():
        raise InputError("All the rows are the same, so no bandwidth can be chosen. Give one as a number.")
    from_quartiles = np.ptp(np.quantile(X, [0.25, 0.75], axis=0), axis=0) / _NORMAL_IQR
    spreads = np.where(from_quartiles > 0, np.minimum(spreads, from_quartiles), spreads)
    spreads[spreads == 0] = np.exp(np.log(spreads[spreads > 0]).mean())
    effective_rows = rows * (columns + 2) / 4 if rule == "silverman" else rows
    return spreads * float(effective_rows ** (-1 / (columns + 4)))


@cache
def _mean_in_ball(kernel: str, columns: int) -> float:
    """A kernel's mean over the unit ball, in which -columns * log(radius) is exponentially distributed."""
    points, weights = np.polynomial.laguerre.laggauss(_QUADRATURE_POINTS)
    return float(weights @ KERNELS[kernel](np.exp(-points / columns)) / weights.sum())


def _log_integral(kernel: str, columns: int) -> float:
    if kernel == "gaussian":
        return columns / 2 * log(2 * pi)
    return log_ball_volume(columns) + log(_mean_in_ball(kernel, columns))


def _deviation(kernel: str, columns: int) -> float:
    """The standard deviation along one axis of a kernel of bandwidth 1."""
    if kernel == "gaussian":
        return 1.0
    return float(np.sqrt(_mean_in_ball(kernel, columns + 2) / _mean_in_ball(kernel, columns) / (columns + 2)))
