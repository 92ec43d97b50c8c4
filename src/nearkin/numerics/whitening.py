"""Mahalanobis distance as a map into Euclidean space."""

from collections.abc import Callable

import numpy as np

from nearkin.runtime.arrays import Floats
from nearkin.runtime.blas import one_blas_thread
from nearkin.runtime.threads import map_chunks

_FLAT = 1e-7  # a direction whose deviation is below this share of the largest is rounding noise
_WELL_KNOWN = 1e-5  # a covariance gives ten digits of a variance that is this share of the largest
_CHUNK_ROWS, _CHUNKS_HELD = 4_096, 8

Points = Callable[[slice], Floats]


def whitening(points: Points, rows: int, n_jobs: int | None) -> Floats:
    """The matrix that gives standardised points the identity covariance.

    Directions without variance are dropped, so a column that is a sum of others changes no distance.
    """
    with one_blas_thread():
        variances, axes = np.linalg.eigh(_covariance(points, rows, n_jobs))
        if variances[0] >= _WELL_KNOWN * variances[-1]:
            return np.ascontiguousarray((axes / np.sqrt(variances))[:, ::-1])
        # A covariance loses half the digits of a thin direction; that of roughly whitened points does not.
        lengths = np.sqrt(np.maximum(variances, _FLAT**2 * variances[-1]))
        rough = axes / lengths
        variances, turn = np.linalg.eigh(_covariance(lambda part: points(part) @ rough, rows, n_jobs))
        root = (turn * np.sqrt(np.maximum(variances, 0))).T * lengths @ axes.T
        _, deviations, directions = np.linalg.svd(root)
    kept = deviations > _FLAT * deviations[0]
    return np.ascontiguousarray(directions[kept].T / deviations[kept])


def _covariance(points: Points, rows: int, n_jobs: int | None) -> Floats:
    """Summed in a fixed order, whatever the threads."""

    def of_run(first: int, count: int) -> list[tuple[Floats, Floats]]:
        def of_chunk(start: int, stop: int) -> tuple[Floats, Floats]:
            part = points(slice(first + start, first + stop))
            return part.T @ part, np.ones(len(part)) @ part

        return map_chunks(of_chunk, count, _CHUNK_ROWS, n_jobs)

    products, sums, run = np.zeros(()), np.zeros(()), _CHUNK_ROWS * _CHUNKS_HELD
    for first in range(0, rows, run):
        for product, total in of_run(first, min(run, rows - first)):
            products, sums = products + product, sums + total
    covariance: Floats = (products - sums[:, None] * (sums / rows)) / rows
    return covariance
