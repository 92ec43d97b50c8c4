"""Stored points and their outcomes, answering for new points. It knows nothing of tables."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from nearkin.numerics.moments import relative_weights
from nearkin.predict.averages import average, sweep, vote
from nearkin.predict.listing import row_weights
from nearkin.predict.planes import linear_weights
from nearkin.predict.settings import Settings
from nearkin.predict.ties import cut
from nearkin.predict.totals import Outcomes
from nearkin.predict.weights import Weighting, closeness, weigh
from nearkin.runtime.arrays import Floats, Ints
from nearkin.search.index import Index
from nearkin.search.neighbours import TIE, Neighbours
from nearkin.search.rows import HandedOver

_BATCH_ENTRIES = 1 << 19
_FIRST_BATCH, _LARGEST_BATCH = 1 << 10, 1 << 16


class Answers(NamedTuple):
    """One entry for each query. `prediction` holds class codes or values; `nearest` is a distance."""

    prediction: Ints | Floats
    probabilities: Floats | None
    lower: Floats | None
    upper: Floats | None
    nearest: Floats


class Say(NamedTuple):
    """The stored rows behind one answer, nearest first. Their weights and `base_weight` sum to 1."""

    rows: Ints
    distances: Floats
    weights: Floats
    base_weight: float


class Rule:
    """`outcomes` are class codes, or values when `n_classes` is 0 or None. Row `weights` are positive.

    >>> rule = Rule(np.array([[0.0], [1], [-1], [1]]), np.array([1, 0, 1, 0]), 2, Settings(k=2))
    >>> rule.answer(np.array([[0.0]])).probabilities.round(3)
    array([[0.333, 0.667]])
    """

    def __init__(
        self,
        points: Floats | HandedOver,
        outcomes: Ints | Floats,
        n_classes: int | None,
        settings: Settings,
        weights: Floats | None = None,
        *,
        backend: str = "auto",
        n_jobs: int | None = None,
    ) -> None:
        self.n_classes, self.settings = n_classes or 0, settings
        self.index = Index(points, backend=backend, n_jobs=n_jobs)
        self._weights = np.ones(len(outcomes)) if weights is None else relative_weights(weights)
        copies = self.index.copies
        if n_classes:
            self.outcomes = Outcomes.of_classes(copies, outcomes, n_classes, self._weights)
            totals = np.bincount(outcomes, self._weights, n_classes)
        else:
            self.outcomes = Outcomes.of_values(copies, outcomes, self._weights)
            totals = np.sum(outcomes * self._weights, keepdims=True)
        self.base: Floats = totals / self._weights.sum()
        """Each class's share of the stored rows, or their mean."""

    def answer(self, points: Floats | None, *, leave_out: Ints | None = None) -> Answers:
        """Answer for `points`. None means the stored rows `leave_out` (default: all), each without itself."""
        if points is None:
            leave_out = np.arange(len(self.index)) if leave_out is None else leave_out
            points = self.index.points_of(leave_out)
        averages = np.empty((len(points), len(self.base)))
        codes, nearest = np.empty(len(points), np.int64), np.empty(len(points))
        for batch, neighbours in self._searches(points, leave_out):
            averages[batch], codes[batch] = self._decide(points[batch], neighbours)
            nearest[batch] = neighbours.distances[neighbours.starts[:-1]]
        if self.n_classes:
            return Answers(codes, averages, None, None, nearest)
        values, margin = averages[:, 0], self.settings.margin
        if margin is None:
            return Answers(values, None, None, None, nearest)
        return Answers(values, None, values - margin, values + margin, nearest)

    def say(self, point: Floats) -> Say:
        """The weights with which `answer` averages the stored outcomes and `base`, for one point."""
        neighbours = self.index.neighbours(point[None], self.settings.k)
        weights, base_weights = self._weigh(point[None], neighbours)
        # A linear correction makes some weights negative.
        _, rows, distances, sizes = row_weights(neighbours, np.abs(weights), self.index.copies, self._weights)
        by_site = np.argsort(neighbours.sites)
        entries = by_site[
            np.searchsorted(neighbours.sites, self.index.copies.site_of_row[rows], sorter=by_site)
        ]
        signed = np.copysign(sizes, weights[entries])
        return Say(rows, distances, signed / signed.sum() * (1 - base_weights[0]), float(base_weights[0]))

    def sweep(
        self, neighbours: Neighbours, ks: Sequence[int] | Ints, weighting: Weighting
    ) -> tuple[Floats, Floats]:
        """For ascending `ks`: the (ks, queries, columns) averages, and the weight that opposes shrinkage."""
        inner, outer, share, _ = cut(neighbours, ks)
        weights = closeness(neighbours, ks[-1], weighting) * self._masses(neighbours)
        # Each list is summed on its own: a running total over all of them would lose the light ones.
        firsts = np.broadcast_to(neighbours.starts[:-1, None], inner.shape)
        sums = np.add.reduceat(np.append(weights, 0), np.stack([firsts, inner, outer], axis=-1).ravel())
        supports = (inner > firsts) * sums[::3].reshape(inner.shape) + share * sums[1::3].reshape(inner.shape)
        return sweep(neighbours, ks, self.outcomes, weighting), supports.T

    def planes(
        self, points: Floats, neighbours: Neighbours, k: int, weighting: Weighting, ridges: Sequence[float]
    ) -> Floats:
        """The (ridges, queries, columns) averages under the local linear correction."""
        tilted = self._tilted(points, neighbours, weigh(neighbours, k, weighting), ridges)
        return np.stack([average(neighbours, weights, self.outcomes) for weights in tilted])

    def _searches(self, points: Floats, leave_out: Ints | None) -> Iterator[tuple[slice, Neighbours]]:
        """Batches of bounded memory. Ties can make lists far longer than k, so each batch sizes the next."""
        k, start = self.settings.k, 0
        size = min(_FIRST_BATCH, _BATCH_ENTRIES // k + 1)
        while start < len(points):
            batch = slice(start, start + size)
            left_out = None if leave_out is None else leave_out[batch]
            neighbours = self.index.neighbours(points[batch], k, leave_out=left_out)
            yield batch, neighbours
            start += size
            size = min(_LARGEST_BATCH, _BATCH_ENTRIES * size // len(neighbours.sites) + 1)

    def _decide(self, points: Floats, neighbours: Neighbours) -> tuple[Floats, Ints]:
        weights, base_weights = self._weigh(points, neighbours)
        averages = average(neighbours, weights, self.outcomes)
        averages += base_weights[:, None] * (self.base - averages)
        if self.n_classes > 2:
            codes = vote(neighbours, averages, self.outcomes)
        else:
            codes = (averages[:, -1] >= self.settings.threshold * (1 - TIE)).astype(np.int64)
        return averages, codes

    def _weigh(self, points: Floats, neighbours: Neighbours) -> tuple[Floats, Floats]:
        """The relative weight of each entry's rows, and the share of each answer that `base` gets."""
        settings = self.settings
        weights = weigh(neighbours, settings.k, Weighting(settings.weighting, settings.sharpness))
        if not settings.shrinkage and settings.ridge is None:
            return weights, np.zeros(len(points))
        support = np.add.reduceat(weights * self._masses(neighbours), neighbours.starts[:-1])
        if settings.ridge is not None:
            weights = self._tilted(points, neighbours, weights, [settings.ridge])[0]
        return weights, settings.shrinkage / (support + settings.shrinkage)

    def _tilted(
        self, points: Floats, neighbours: Neighbours, weights: Floats, ridges: Sequence[float]
    ) -> Floats:
        """`weights` under the local linear correction, for each ridge."""
        index, masses, (starts, sites, *_) = self.index, self._masses(neighbours), neighbours
        return (
            linear_weights(index.points, points, starts, sites, weights * masses, ridges, index.n_jobs)
            / masses
        )

    def _masses(self, neighbours: Neighbours) -> Floats:
        """The total weight of each entry's rows, less the row that its query leaves out."""
        masses = self.outcomes.masses[neighbours.sites]
        remainders = self.outcomes.remainders
        if len(remainders.sites) and neighbours.left_out.max() >= 0:
            left_out = neighbours.left_out.repeat(np.diff(neighbours.starts))
            own = (left_out >= 0) & (remainders.sites[left_out] == neighbours.sites)
            masses[own] = remainders.masses[left_out[own]]
        return masses
