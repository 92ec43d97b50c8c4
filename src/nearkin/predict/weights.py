"""How much each neighbour counts, given its distance."""

from collections.abc import Callable
from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike

from nearkin.predict.settings import Settings
from nearkin.predict.ties import reach, shares
from nearkin.runtime.arrays import Floats
from nearkin.runtime.errors import InputError
from nearkin.search.neighbours import Neighbours


def _tricube(u: Floats) -> Floats:
    rest = np.maximum(1 - u * u * u, 0)
    cube: Floats = rest * rest * rest
    return cube


KERNELS: dict[str, Callable[[Floats], Floats]] = {
    "uniform": lambda u: (u <= 1).astype(np.float64),
    "triangular": lambda u: np.maximum(1 - u, 0),
    "epanechnikov": lambda u: np.maximum(1 - u * u, 0),
    "tricube": _tricube,
    "gaussian": lambda u: np.exp(-0.5 * u * u),
}
"""Functions of distance / bandwidth, each 1 at 0."""

ALIKE_FOR_ANY_K = ("uniform", "distance", "exponential")
WEIGHTINGS = (*KERNELS, *ALIKE_FOR_ANY_K[1:])


def weigh(neighbours: Neighbours, k: int, settings: Settings, radii: Floats | None = None) -> Floats:
    """The weight of each row of each entry: its share of a place times its closeness."""
    weights = closeness(neighbours, k, settings, radii)
    return weights * shares(neighbours, k, settings.share_ties) if k else weights


def closeness(neighbours: Neighbours, k: int, settings: Settings, radii: Floats | None) -> Floats:
    """The weight of each entry, before ties are shared. Only the ratios within a query's list matter.

    "distance" is 1 / d, where exact matches alone vote. A kernel's bandwidth is the query's radius, or
    (1 + 1/k) times the k-th distance so that the k-th row always counts.
    """
    name, distances = settings.weighting, neighbours.distances
    if name == "uniform" or not len(distances):
        return np.ones(len(distances))
    lengths = neighbours.starts[1:] - neighbours.starts[:-1]
    if callable(name):
        return _call_on_places(name, neighbours, k) if k else _call_on_each_list(name, neighbours)
    if name in KERNELS:
        bandwidths = reach(neighbours, k) * (1 + 1 / k) if radii is None else radii
        bandwidths = np.where(bandwidths > 0, bandwidths, np.inf)
        with np.errstate(over="ignore"):  # only beyond the k-th place
            return KERNELS[name](distances / bandwidths.repeat(lengths))
    # Relative to the nearest neighbour, weights neither overflow nor all vanish.
    nearest = distances.take(neighbours.starts[:-1], mode="clip").repeat(lengths)
    if name == "distance":
        return np.divide(nearest, distances, out=np.ones(len(distances)), where=distances > nearest)
    nearest -= distances
    nearest *= settings.sharpness
    return np.exp(nearest, out=nearest)


def _call_on_places(function: Callable[[Floats], ArrayLike], neighbours: Neighbours, k: int) -> Floats:
    """Give `function` the distances of the k places; an entry takes the weight of its first place."""
    starts, counts = neighbours.starts, neighbours.counts
    queries = np.arange(len(starts) - 1).repeat(np.diff(starts))
    rows_before = counts.cumsum() - counts
    rows_before -= rows_before[starts[queries]]
    places = neighbours.distances.repeat(np.clip(k - rows_before, 0, counts)).reshape(-1, k)
    weights: Floats = _call(function, places)[queries, np.minimum(rows_before, k - 1)]
    return weights


def _call_on_each_list(function: Callable[[Floats], ArrayLike], neighbours: Neighbours) -> Floats:
    lists = (neighbours.distances[None, start:stop] for start, stop in pairwise(neighbours.starts))
    return np.concatenate([_call(function, distances.copy())[0] for distances in lists if distances.size])


def _call(function: Callable[[Floats], ArrayLike], distances: Floats) -> Floats:
    weights = np.asarray(function(distances), dtype=np.float64)
    if weights.shape != distances.shape or not (weights >= 0).all():
        raise InputError(
            "The weights function must return one weight for each distance, none of them negative or NaN."
        )
    infinite = np.isinf(weights)
    return np.where(infinite.any(axis=1, keepdims=True), infinite, weights)
