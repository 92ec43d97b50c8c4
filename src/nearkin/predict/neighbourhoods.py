"""Some queries with their neighbours, and every answer that can be read from them."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from nearkin.predict import spread
from nearkin.predict.averages import average, sweep, vote
from nearkin.predict.outcomes import SiteOutcomes
from nearkin.predict.planes import linear_weights, plane_slope
from nearkin.predict.settings import Settings
from nearkin.predict.weights import weigh
from nearkin.runtime.arrays import Floats, Ints
from nearkin.runtime.errors import InputError
from nearkin.search.neighbours import Neighbours


class RowWeights(NamedTuple):
    """The stored rows behind one answer, nearest first. Their weights and `base_weight` sum to 1."""

    rows: Ints
    distances: Floats
    weights: Floats
    base_weight: float
    plain_weights: Floats
    """What they would be without a plane."""
    slope: Floats | None
    """Of the plane, along each coordinate."""


def base_weight(shrinkage: float, supports: Floats, doubt: float = 0.0) -> Floats:
    """The base rate's part of an answer, where the neighbours' weights sum to `supports`."""
    return (shrinkage + doubt * supports) / (supports + shrinkage)


class Neighbourhoods(NamedTuple):
    """One search serves every smaller k and every weighting. `queries` are needed only for planes."""

    neighbours: Neighbours
    stored: SiteOutcomes
    index: Any
    queries: Floats | None
    radii: Floats | None
    first: int = 0
    """The place of its first query among all that were asked."""

    @property
    def nearest(self) -> Floats:
        """Each query's distance to its nearest row. Every query must have one."""
        return self.neighbours.distances[self.neighbours.starts[:-1]]

    def part(self, first: int, last: int) -> "Neighbourhoods":
        queries, radii = (None if each is None else each[first:last] for each in (self.queries, self.radii))
        return Neighbourhoods(
            self.neighbours.part(first, last), self.stored, self.index, queries, radii, self.first + first
        )

    def averages(self, settings: Settings, ks: Sequence[int] | Ints | None = None) -> Floats:
        """The (ks, queries, columns) class probabilities or means; NaN for a query with no neighbour.

        Ascending `ks` stand in for the k of `settings`.
        """
        ks = [settings.k] if ks is None else ks
        averages, supports = self.sweep(settings, ks)
        if settings.ridge is not None:
            averages = np.vstack([self.planes(settings, k, [settings.ridge]) for k in ks])
        if settings.shrinkage or settings.doubt:
            pulls = base_weight(settings.shrinkage, supports, settings.doubt)
            averages += pulls[..., None] * (self.stored.base - averages)
        return averages

    def sweep(self, settings: Settings, ks: Sequence[int] | Ints) -> tuple[Floats, Floats]:
        """The plain weighted averages for each k, and the (ks, queries) sums of their weights."""
        swept = [sweep(self.neighbours, ks, totals, settings, self.radii) for totals in self.stored.totals]
        averages, supports = swept[0]
        if callable(settings.weighting) and settings.k and not supports.all():
            raise InputError("The weights function gives zero to all the neighbours of some query.")
        return np.dstack([each for each, _ in swept]) if swept[1:] else averages, supports

    def planes(self, settings: Settings, k: int, ridges: Sequence[float]) -> Floats:
        """The (ridges, queries, columns) values of a plane through each query's k neighbours."""
        tilted = self._plane_weights(weigh(self.neighbours, k, settings), ridges)
        values = [average(self.neighbours, weights, self.stored.totals[0]) for weights in tilted]
        return np.clip(values, settings.lowest, settings.highest)

    def classes(self, averages: Floats, threshold: float) -> Ints:
        """The winning class of each output, along the last axis in place of the columns."""
        winners = np.empty((*averages.shape[:-1], len(self.stored.outcomes.n_classes)), np.int64)
        for output, columns in enumerate(self.stored.outcomes.columns):
            winners[..., output] = vote(
                self.neighbours, averages[..., columns], self.stored.totals[output], threshold
            )
        return winners

    def spreads(self, settings: Settings) -> Floats:
        """The (queries, outputs) weighted standard deviations of the neighbours' outcomes."""
        weights = weigh(self.neighbours, settings.k, settings, self.radii)
        return np.stack([spread.spread(self.neighbours, weights, each) for each in self.stored.ranked], -1)

    def quantiles(self, settings: Settings, levels: Floats) -> Floats:
        """The (queries, levels, outputs) weighted quantiles of the neighbours' outcomes."""
        weights, ranked = weigh(self.neighbours, settings.k, settings, self.radii), self.stored.ranked
        return np.stack([spread.quantiles(self.neighbours, weights, each, levels) for each in ranked], -1)

    def row_weights(self, settings: Settings) -> RowWeights:
        """Of the only query: the weights with which `averages` sums the stored outcomes and the base rate."""
        plain = weigh(self.neighbours, settings.k, settings)
        copies, sites, left_out = self.index.copies, self.neighbours.sites, self.neighbours.left_out[0]
        sizes = np.where(plain == 0, 0, copies.starts[sites + 1] - copies.starts[sites])
        entries = np.arange(len(sites)).repeat(sizes)
        rows = copies.rows[np.arange(len(entries)) + (copies.starts[sites] - sizes.cumsum() + sizes)[entries]]
        entries, rows = entries[rows != left_out], rows[rows != left_out]
        shares = plain[entries] * self.stored.masses[rows]
        to_base = float(base_weight(settings.shrinkage, shares.sum(), settings.doubt))
        weights = shares = shares / shares.sum()
        slope = None
        if settings.ridge is not None:
            outcomes = self.stored.outcomes.values[rows, 0]
            tilts = (
                self._plane_weights(plain, [settings.ridge])[0][entries] * self.stored.masses[rows] - shares
            )
            mean, rise = shares @ outcomes, tilts @ outcomes
            # A plane that would pass a bound is tilted only as far as that.
            within = settings.lowest <= mean + rise <= settings.highest
            part = 1 if within else (np.clip(mean + rise, settings.lowest, settings.highest) - mean) / rise
            offsets = self.index.points[sites[entries]] - self._points()[0]
            weights, slope = (
                shares + part * tilts,
                part * plane_slope(offsets, shares, outcomes, settings.ridge),
            )
        rest, distances = 1 - to_base, self.neighbours.distances[entries]
        return RowWeights(
            rows, distances, weights * rest, to_base, shares * rest, None if slope is None else slope * rest
        )

    def _points(self) -> Floats:
        return self.index.points_of(self.neighbours.left_out) if self.queries is None else self.queries

    def _plane_weights(self, weights: Floats, ridges: Sequence[float]) -> Floats:
        """For each ridge, what the entries' `weights` become under a plane. Some turn negative."""
        index, masses, (starts, sites, *_) = self.index, self._masses(), self.neighbours
        queries = self._points()
        return (
            linear_weights(index.points, queries, starts, sites, weights * masses, ridges, index.n_jobs)
            / masses
        )

    def _masses(self) -> Floats:
        """The total weight of each entry's rows, less the row that its query leaves out."""
        totals = self.stored.totals[0]
        masses = totals.masses[self.neighbours.sites]
        if len(totals.remainders.sites):
            entries, rows = self.stored.left_out_entries(self.neighbours)
            masses[entries] = totals.remainders.masses[rows]
        return masses
