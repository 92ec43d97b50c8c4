"""A ridge-regularised local linear fit, expressed as a weight for each neighbour."""

from collections.abc import Iterator, Sequence

import numpy as np

from nearkin.runtime.arrays import Floats, Ints
from nearkin.runtime.blas import one_blas_thread
from nearkin.runtime.kernels import lean_kernel
from nearkin.runtime.threads import map_chunks

RIDGES = (0.001, 0.03, 0.2, 1.0, 5.0)
"""The ridges worth validating."""

_CELLS = 1 << 17  # numbers in one stack of neighbourhoods: small enough to stay in cache
_CHEAP_SIZE = 40  # a system of equations up to this size costs about what finding the neighbours does


def plane_cost(k: int, dimensions: int) -> float:
    """About how many times dearer an answer is with a plane than without."""
    return max(1, min(k, dimensions) / _CHEAP_SIZE) ** 2


def equal_lengths(starts: Ints, width: int) -> Iterator[tuple[Ints, Ints]]:
    """Lists of one length stacked for matrix products: (list numbers, their entries as rows).

    Nothing is padded, so a list's result does not depend on its company. `width` is the numbers per entry.
    """
    lengths = np.diff(starts)
    for length in np.unique(lengths[lengths > 0]):
        lists = np.flatnonzero(lengths == length)
        size = max(1, _CELLS // (max(length, width) * width))
        for first in range(0, len(lists), size):
            stack = lists[first : first + size]
            yield stack, starts[stack, None] + np.arange(length)


def linear_weights(
    points: Floats,
    queries: Floats,
    starts: Ints,
    members: Ints,
    weights: Floats,
    ridges: Sequence[float],
    n_jobs: int | None = None,
) -> Floats:
    """For each ridge, the weights whose sum with the outcomes is the local plane's value at the query.

    Query `q` owns entries `starts[q]:starts[q + 1]` of `members` (rows of `points`) and `weights`. Its
    results sum to 1, and some may be negative. The slope's penalty is the ridge times the neighbours' mean
    squared offset from the query, so it has no unit and a far query cannot run away along a noisy slope.

    >>> points, query = np.array([[0.0], [1.0]]), np.array([[2.0]])
    >>> linear_weights(points, query, np.array([0, 2]), np.arange(2), np.ones(2), [1e-9, np.inf]).round(3)
    array([[-1. ,  2. ],
           [ 0.5,  0.5]])
    """
    equivalent = np.zeros((len(ridges), len(members)))
    used = np.flatnonzero(weights > 0)
    stacks = list(equal_lengths(np.searchsorted(used, starts), max(1, points.shape[1])))

    def fit(first: int, last: int) -> None:
        for stack, places in stacks[first:last]:
            entries = used[places]
            offsets = points.take(members[entries], axis=0)
            offsets -= queries[stack, None]
            equivalent[:, entries] = _stack_weights(offsets, weights[entries], ridges)

    with one_blas_thread():
        map_chunks(fit, len(stacks), 4, n_jobs)
    return equivalent


def plane_slope(offsets: Floats, shares: Floats, outcomes: Floats, ridge: float) -> Floats:
    """The slope of the plane that `linear_weights` fits for one query. The `shares` sum to 1."""
    roots, penalty = np.sqrt(shares), ridge * (shares @ np.square(offsets).mean(axis=1) or 1)
    left, lengths, right = np.linalg.svd((offsets - shares @ offsets) * roots[:, None], full_matrices=False)
    return np.asarray(
        (roots * (outcomes - shares @ outcomes) @ left * lengths / (lengths**2 + penalty)) @ right
    )


def _stack_weights(offsets: Floats, weights: Floats, ridges: Sequence[float]) -> Floats:
    """`offsets` is (queries, neighbours, columns), and is overwritten."""
    shares = weights / weights.sum(axis=1, keepdims=True)
    roots = np.sqrt(shares)
    centre = shares[:, None] @ offsets
    offsets -= centre
    offsets *= roots[..., None]
    neighbours, columns = offsets.shape[1:]
    # With more columns than neighbours, the same answer comes from the smaller system.
    wide = columns > neighbours
    gram = offsets @ offsets.mT if wide else offsets.mT @ offsets
    toward_query = -(offsets @ centre.mT if wide else centre.mT)
    spread = (np.trace(gram, axis1=1, axis2=2) + np.square(centre).sum(axis=(1, 2))) / max(1, columns)
    spread[spread == 0] = 1
    diagonal = np.einsum("qii->qi", gram)
    variances = diagonal.copy()
    equivalent = np.repeat(shares[None], len(ridges), axis=0)
    for result, ridge in zip(equivalent, ridges, strict=True):
        if np.isfinite(ridge):
            diagonal[:] = variances + ridge * spread[:, None]
            solved = toward_query.copy()
            _solve(np.asarray(np.linalg.cholesky(gram), np.float64), solved.reshape(len(gram), -1))
            result += roots * (solved if wide else offsets @ solved)[..., 0]
    return equivalent


@lean_kernel
def _solve(factors: Floats, values: Floats) -> None:
    """In place, by Cholesky factors. NumPy's solver takes twice as long, and SciPy is slow to import."""
    for system in range(len(factors)):
        factor, x = factors[system], values[system]
        for i in range(len(x)):
            known = 0.0
            for j in range(i):
                known += factor[i, j] * x[j]
            x[i] = (x[i] - known) / factor[i, i]
        for i in range(len(x) - 1, -1, -1):
            x[i] = solved = x[i] / factor[i, i]
            for j in range(i):
                x[j] -= factor[i, j] * solved
