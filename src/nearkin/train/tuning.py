"""One metric on the validation rows: a single search scores every k, weighting and shrinkage."""

from collections.abc import Callable, Sequence
from math import ceil
from typing import NamedTuple, TypeVar

import numpy as np

from nearkin.model.rule import Rule
from nearkin.numerics.uncertainty import Design
from nearkin.predict.averages import vote
from nearkin.predict.planes import RIDGES, plane_cost
from nearkin.predict.settings import Settings
from nearkin.predict.weights import Weighting
from nearkin.runtime.arrays import Floats, Ints
from nearkin.runtime.threads import map_chunks
from nearkin.search.neighbours import Neighbours

T = TypeVar("T")

# Classes always shrink a little, so that no probability is exactly 0.
_CLASS_SHRINKAGES = (0.01, 0.05, 0.2, 0.5, 1.0, 2.0, 5.0)
_VALUE_SHRINKAGES = (0.0, 0.05, 0.2, 0.5, 1.0, 2.0, 5.0)
_FALLS = (0.7, 2.0, 4.0, 8.0, 16.0, 32.0)  # of the log weight, from the nearest neighbour to the furthest
# A small, nearly separable table may show no doubtful case, and then a lone neighbour looks perfect. So the
# loss counts this many even-odds rows besides: a vote of k on one costs 0.5 / k more than it must.
_DOUBTFUL_ROWS = 4
_AS_GOOD = 1.001
_PLANE_QUERIES = 1_200  # or fewer, where a plane is dear
_FEWEST_PLANES = 250
_PLANE_FALLS = (1.5, 4.0, 10.0)
_PLANE_CLEARLY = 1.5  # standard errors


class Batch(NamedTuple):
    """Validation rows with their neighbours among the rows of `rule`."""

    rule: Rule
    rows: Ints
    points: Floats
    neighbours: Neighbours
    outcomes: Ints | Floats
    weights: Floats

    @property
    def truth(self) -> Floats:
        """(queries, columns): each class's indicator, or the value."""
        if not self.rule.n_classes:
            return self.outcomes[:, None].astype(np.float64)
        return np.equal.outer(self.outcomes, np.arange(self.rule.n_classes)).astype(np.float64)

    def predict(self, settings: Settings, ks: Sequence[int] | Ints) -> Floats:
        """(ks, queries, columns) under `settings`, whose own k is ignored."""
        weighting = Weighting(settings.weighting, settings.sharpness)
        averages, supports = self.rule.sweep(self.neighbours, ks, weighting)
        if settings.ridge is not None:
            ridges = [settings.ridge]
            averages = np.vstack(
                [self.rule.planes(self.points, self.neighbours, k, weighting, ridges) for k in ks]
            )
        pull = settings.shrinkage / (supports + settings.shrinkage)
        return np.asarray(averages + pull[..., None] * (self.rule.base - averages))

    def losses(self, predictions: Floats) -> Floats:
        """Each query's Brier score or squared error. With two classes the Brier score is (p - y)^2."""
        misses = predictions - self.truth
        return _dot(misses, misses) / (2 if self.rule.n_classes == 2 else 1)

    def errors(self, predictions: Floats) -> Floats:
        """1 for each wrong class, or each squared error."""
        if not self.rule.n_classes:
            return self.losses(predictions)
        return np.where(vote(self.neighbours, predictions, self.rule.outcomes) == self.outcomes, 0.0, 1.0)


class Trial:
    """`batches` were searched at the last of `ks`."""

    def __init__(self, batches: list[Batch], ks: Ints, n_jobs: int | None) -> None:
        self.batches, self.ks, self._n_jobs = batches, ks, n_jobs
        self._classes = batches[0].rule.n_classes > 0
        self.weights = np.concatenate([batch.weights for batch in batches])

    def each(self, task: Callable[[Batch], T]) -> list[T]:
        return map_chunks(lambda at, _: task(self.batches[at]), len(self.batches), 1, self._n_jobs)

    def errors(self, settings: Settings) -> list[float]:
        """For each k, the error rate or RMSE."""
        trial = self if settings.ridge is None else self._sample()
        totals = trial.each(lambda batch: batch.errors(batch.predict(settings, self.ks)) @ batch.weights)
        means = np.sum(totals, axis=0) / trial.weights.sum()
        return list(map(float, means if self._classes else np.sqrt(means)))

    def best_settings(self, *, exponential_only: bool) -> Settings:
        """The settings of least loss. Of nearly equal ones, the plainer weighting and then the smaller k."""
        gap = float(np.median(np.concatenate(self.each(_gaps))))
        weightings = [] if gap and exponential_only else [Weighting("uniform"), Weighting("distance")]
        weightings += [Weighting("exponential", fall / gap) for fall in _FALLS if gap]
        tried = {weighting: self._best_for(weighting) for weighting in weightings}
        leader = min(tried, key=lambda weighting: tried[weighting][0])
        if leader.name == "exponential":
            between = [leader._replace(rate=leader.rate * step) for step in (2**-0.5, 2**0.5)]
            tried |= {weighting: self._best_for(weighting) for weighting in between}
        least = min(loss for loss, _ in tried.values())
        settings = next(settings for loss, settings in tried.values() if loss <= least * _AS_GOOD)
        return settings if self._classes or not gap else self._sample()._with_plane(settings, gap)

    def _sample(self) -> "Trial":
        """Few enough of the rows to fit many planes to."""
        cost = plane_cost(self.ks[-1], max(batch.points.shape[1] for batch in self.batches))
        stride = ceil(len(self.weights) / _PLANE_QUERIES * cost)
        return Trial(
            self.batches[:: min(stride, ceil(len(self.weights) / _FEWEST_PLANES))], self.ks, self._n_jobs
        )

    def _best_for(self, weighting: Weighting) -> tuple[float, Settings]:
        shrinkages = _CLASS_SHRINKAGES if self._classes else _VALUE_SHRINKAGES

        def totals(batch: Batch) -> Floats:
            averages, supports = batch.rule.sweep(batch.neighbours, self.ks, weighting)
            misses, to_base = averages - batch.truth, batch.rule.base - averages
            # The loss is a quadratic in the pull towards the base rate.
            constant, linear, square = _dot(misses, misses), 2 * _dot(misses, to_base), _dot(to_base, to_base)
            if self._classes:
                constant += _DOUBTFUL_ROWS * 0.5 / (supports * self.weights.sum())
            pulls = (shrinkage / (supports + shrinkage) for shrinkage in shrinkages)
            return np.stack(
                [(constant + pull * (linear + pull * square)) @ batch.weights for pull in pulls], 1
            )

        losses = np.maximum(np.sum(self.each(totals), axis=0), 0)
        if weighting.name == "exponential":
            # Its rate sets the neighbourhood's size, so a dip at some smaller k is mostly luck.
            losses = np.maximum.accumulate(losses[::-1])[::-1]
        k, shrinkage = np.argwhere(losses <= losses.min() * _AS_GOOD)[0]
        settings = Settings(int(self.ks[k]), str(weighting.name), weighting.rate, shrinkages[shrinkage])
        return float(losses[k, shrinkage]), settings

    def _with_plane(self, flat: Settings, gap: float) -> Settings:
        """A local linear correction, if it is clearly better. A plane wants more neighbours than a mean."""
        k = int(self.ks[-1])
        weightings = [Weighting("exponential", fall / gap) for fall in _PLANE_FALLS]

        def tilted(batch: Batch) -> Floats:
            planes = [
                batch.rule.planes(batch.points, batch.neighbours, k, each, RIDGES) for each in weightings
            ]
            return batch.losses(np.vstack(planes))

        losses, design = np.hstack(self.each(tilted)), Design.of(len(self.weights), self.weights)
        best = int(np.argmin(losses @ design.shares))
        flat_losses = np.hstack(self.each(lambda batch: batch.losses(batch.predict(flat, [flat.k])[0])))
        gain = design.mean(flat_losses - losses[best])
        if gain.value <= _PLANE_CLEARLY * gain.standard_error:
            return flat
        weighting, ridge = divmod(best, len(RIDGES))
        return Settings(k, "exponential", weightings[weighting].rate, ridge=RIDGES[ridge])


def _gaps(batch: Batch) -> Floats:
    starts, distances = batch.neighbours.starts, batch.neighbours.distances
    return distances[starts[1:] - 1] - distances[starts[:-1]]


def _dot(a: Floats, b: Floats) -> Floats:
    return np.asarray(np.einsum("...c,...c->...", a, b))
