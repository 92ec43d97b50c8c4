"""The region that the stored rows cover. A prediction outside it is an extrapolation."""

from functools import cached_property

import numpy as np

from nearkin.numerics.moments import Extremes, extremes, moments
from nearkin.numerics.whitening import whitener
from nearkin.runtime.arrays import Bools, Floats
from nearkin.runtime.blas import one_blas_thread

_THINNEST = 1e-12  # a flat direction gets this variance, so that only a step off the rows' plane is outside
_MARGIN = 1 + 1e-6  # keeps the furthest row inside, however it is rounded


class Extent:
    """The rows' bounding box, less what lies outside their covariance ellipsoid.

    Both hold the rows' convex hull, so a query between rows is never excluded. The ellipsoid catches what the
    box misses: values that are each in range, but never occur together. It keeps `X`, which must not change.
    """

    def __init__(self, X: Floats, n_jobs: int | None = None) -> None:
        self._X, self._n_jobs = X, n_jobs

    def standardized(self, rows: Floats) -> Floats:
        """`rows` in standard deviations from the mean. A constant column is 0."""
        means, deviations = self._moments
        return (rows - means) / deviations

    def excludes(self, queries: Floats) -> Bools:
        lowest, highest, _, _ = self._extremes
        outside: Bools = np.asarray(((queries < lowest) | (queries > highest)).any(axis=1))
        if queries.shape[1] > 1:
            with one_blas_thread():
                whitening, furthest = self._ellipsoid
                outside |= np.linalg.norm(self.standardized(queries) @ whitening, axis=1) > furthest
        return outside

    @cached_property
    def _extremes(self) -> Extremes:
        return extremes(self._X, self._n_jobs)

    @cached_property
    def _moments(self) -> tuple[Floats, Floats]:
        means, deviations = moments(self._X, self._extremes, self._n_jobs)
        return means, np.where(deviations > 0, deviations, np.inf)

    @cached_property
    def _ellipsoid(self) -> tuple[Floats, float]:
        rows = self.standardized(self._X)
        whitening, _ = whitener(rows.T @ rows / len(rows), _THINNEST)
        return whitening, float(np.linalg.norm(rows @ whitening, axis=1).max() * _MARGIN)
