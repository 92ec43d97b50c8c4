"""Weighted neighbourhoods the slow and obvious way, one row at a time."""

import numpy as np

SHAPES = {
    "triangular": lambda u: 1 - u,
    "epanechnikov": lambda u: 1 - u**2,
    "tricube": lambda u: (1 - u**3) ** 3,
    "gaussian": lambda u: np.exp(-(u**2) / 2),
}


def distances_to(X, query, left_out=-1):
    distances = np.sqrt(((X - query) ** 2).sum(axis=1))
    if left_out >= 0:
        distances[left_out] = np.inf
    return distances


def weights_of(distances, k, weighting="uniform", rate=1.0):
    """The weight of every stored row, summing to 1."""
    kth = np.sort(distances)[k - 1]
    tied = np.abs(distances - kth) <= 1e-9 * kth
    nearer = (distances < kth) & ~tied
    weights = nearer + tied * (k - nearer.sum()) / tied.sum()
    voters = weights > 0
    near = distances[voters]
    if weighting == "distance":
        weights[voters] *= (near == 0) if (near == 0).any() else 1 / near
    elif weighting == "exponential":
        weights[voters] *= np.exp(-rate * near)
    elif weighting != "uniform" and kth > 0:
        weights[voters] *= SHAPES[weighting](near / (kth * (k + 1) / k))
    return weights / weights.sum()


def winner(probabilities, distances, codes):
    if len(probabilities) == 2:
        return int(probabilities[1] >= 0.5 - 1e-12)
    tied = np.flatnonzero(probabilities >= probabilities.max() - 1e-12)
    return min(tied, key=lambda code: (round(distances[codes == code].min(), 10), code))
