"""Mahalanobis distance as a map into Euclidean space."""

from collections.abc import Callable
from functools import partial

import numpy as np

from nearkin.runtime.arrays import Floats
from nearkin.runtime.blas import one_blas_thread
from nearkin.runtime.threads import map_chunks

_FLAT = 1e-7  # a direction whose deviation is below this share of the largest is rounding noise
_WELL_KNOWN = 1e-5  # a covariance gives ten digits of a variance that is this share of the largest
_CHUNK_ROWS, _RUN_ROWS = 4_096, 32_768  # only the chunks of one run have their products in memory at once

Points = Callable[[slice], Floats]


def whitener(covariance: Floats, least: float, inverted: bool = False) -> tuple[Floats, Floats]:
    """The map that gives each principal axis variance 1, and those axes' variances in ascending order.

    A variance below `least` counts as `least`. With `inverted`, the matrix given is a covariance's inverse.
    """
    variances, axes = np.linalg.eigh(covariance)
    return axes * np.sqrt(np.maximum(variances, least)) ** (1 if inverted else -1), variances


def whitening(points: Points, rows: int, n_jobs: int | None) -> Floats:
    """The matrix that gives standardised points the identity covariance.

    Directions without variance are dropped, so a column that is a sum of others changes no distance.
    """
    with one_blas_thread():
        covariance = _covariance(points, rows, n_jobs)
        rough, variances = whitener(covariance, _FLAT**2 * covariance.max())
        if variances[0] >= _WELL_KNOWN * variances[-1]:
            return np.ascontiguousarray(rough[:, ::-1])
        # A covariance loses half the digits of a thin direction; that of roughly whitened points does not.
        variances, turn = np.linalg.eigh(_covariance(lambda part: points(part) @ rough, rows, n_jobs))
        inverse = (rough / np.square(rough).sum(axis=0)).T  # as its columns are orthogonal
        root = (turn * np.sqrt(np.maximum(variances, 0))).T @ inverse
        _, deviations, directions = np.linalg.svd(root)
    kept = deviations > _FLAT * deviations[0]
    return np.ascontiguousarray(directions[kept].T / deviations[kept])


def _covariance(points: Points, rows: int, n_jobs: int | None) -> Floats:
    """Summed in a fixed order, whatever the threads."""

    def of_chunk(first: int, start: int, stop: int) -> tuple[Floats, Floats]:
        part = points(slice(first + start, first + stop))
        return part.T @ part, np.ones(len(part)) @ part

    products, sums = np.zeros(()), np.zeros(())
    for first in range(0, rows, _RUN_ROWS):
        run = min(_RUN_ROWS, rows - first)
        for product, total in map_chunks(partial(of_chunk, first), run, _CHUNK_ROWS, n_jobs):
            products, sums = products + product, sums + total
    covariance: Floats = (products - sums[:, None] * (sums / rows)) / rows
    return covariance
