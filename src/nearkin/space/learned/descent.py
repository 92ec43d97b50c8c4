"""The compiled parts of learning a metric. They work in float32, on arrays that the caller allocates."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from nearkin.runtime.kernels import lean_kernel
from nearkin.space.learned.shapes import CHANNELS

Singles = NDArray[np.float32]
Codes = NDArray[np.int32]

_0, _1, _HALF = np.float32(0), np.float32(1), np.float32(0.5)
_CLOSEST = np.float32(1e-2)  # squared; smooths the distance where its slope is undefined
_APART = np.float32(1e6)  # the distance within a group, whose rows must not predict each other
_SIXTY_FOURTH = np.float32(1 / 64)


class Side(NamedTuple):
    """Queries or candidates."""

    squares: Singles
    outcomes: Singles
    groups: Codes


@lean_kernel
def soft_neighbours(
    dots: Singles, queries: Side, candidates: Side, classes: bool, pulls: Singles, sums: Singles
) -> None:
    """Predict each query from candidates of other groups, weighted by exp(-distance).

    `dots` is (candidates, queries), so that every inner loop runs along the queries and vectorises. It
    becomes the distances. `sums[2]` gets the predictions: the chance of the query's own class, or the mean.
    `pulls` gets each prediction's derivative by each distance, over that distance.
    """
    nearest, totals, predictions = sums[0], sums[1], sums[2]
    n_candidates, n_queries = dots.shape
    for q in range(n_queries):
        nearest[q], totals[q], predictions[q] = _APART, _0, _0
    for c in range(n_candidates):
        square, group = candidates.squares[c], candidates.groups[c]
        for q in range(n_queries):
            distance = np.sqrt(max(square + queries.squares[q] - dots[c, q] - dots[c, q], _0) + _CLOSEST)
            distance = _APART if queries.groups[q] == group else distance
            dots[c, q] = distance
            nearest[q] = min(nearest[q], distance)
    for c in range(n_candidates):
        for q in range(n_queries):
            # (1 - x / 64) ** 64 is close to exp(-x), and the floor keeps it clear of slow subnormals.
            weight = max(_1 - (dots[c, q] - nearest[q]) * _SIXTY_FOURTH, _HALF)
            for _ in range(6):
                weight *= weight
            pulls[c, q] = weight
            totals[q] += weight
        outcome = candidates.outcomes[c]
        for q in range(n_queries):
            vote = (_1 if queries.outcomes[q] == outcome else _0) if classes else outcome
            predictions[q] += pulls[c, q] * vote
    for q in range(n_queries):
        predictions[q] /= totals[q]
    for c in range(n_candidates):
        outcome = candidates.outcomes[c]
        for q in range(n_queries):
            vote = (_1 if queries.outcomes[q] == outcome else _0) if classes else outcome
            pulls[c, q] *= (predictions[q] - vote) / (totals[q] * dots[c, q])


@lean_kernel
def add_shapes(table: Singles, places: Singles, shapes: Singles) -> None:
    """The transpose of `read_shapes`: add each shape to the two rows beside its place."""
    for i in range(len(places)):
        row = np.uint32(places[i])
        fraction = places[i] - np.float32(row)
        for channel in range(CHANNELS):
            part = fraction * shapes[i, channel]
            table[row, channel] += shapes[i, channel] - part
            table[row + 1, channel] += part
