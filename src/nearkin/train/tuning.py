"""One metric on the validation rows: a single search scores every k, weighting and shrinkage."""

from collections.abc import Callable
from dataclasses import replace
from math import ceil
from typing import NamedTuple, TypeVar

import numpy as np

from nearkin.numerics.sampling import at_most
from nearkin.numerics.uncertainty import Design
from nearkin.predict.neighbour_model import NeighbourModel
from nearkin.predict.neighbourhoods import Neighbourhoods, base_weight
from nearkin.predict.outcomes import squared_errors
from nearkin.predict.planes import RIDGES, plane_cost
from nearkin.predict.settings import Settings
from nearkin.runtime.arrays import Floats, Ints
from nearkin.runtime.threads import map_chunks

T = TypeVar("T")

CANDIDATE_KS = (1, 2, 3, 5, 7, 11, 15, 21, 31, 45, 63, 91, 127, 181, 255)
"""Each doubling takes two steps, and odd numbers spare two classes a split vote."""

_MOST_LEFT_OUT = 10_000  # rows are enough to tell the ks apart
_ROOTS, _EXTRA_K = 4, 10  # the best k grows about as the root of the rows, so far larger ones are not tried
_CLASS_SHRINKAGES = (0.01, 0.05, 0.2, 0.5, 1.0, 2.0, 5.0)
_VALUE_SHRINKAGES = (0.0, 0.05, 0.2, 0.5, 1.0, 2.0, 5.0)
_FALLS = (0.7, 2.0, 4.0, 8.0, 16.0, 32.0)  # of the log weight, from the nearest neighbour to the furthest
# A small, nearly separable table may show no doubtful case, and then a lone neighbour looks perfect. So the
# loss counts this many even-odds rows besides: a vote of k on one costs 0.5 / k more than it must.
_DOUBTFUL_ROWS = 4
_MOST_DOUBT, _DOUBTS_TRIED = 0.5, 60  # beyond a half the base rate would outvote the neighbours
_AS_GOOD = 1.001  # losses this close differ by luck
_PLANE_QUERIES, _FEWEST_PLANES = 1_200, 250  # the second where a plane is dear
_PLANE_FALLS = (1.5, 4.0, 10.0)
_PLANE_CLEARLY = 1.5  # standard errors


def least_doubt(probabilities: Floats, truth: Ints, base: Floats, weights: Floats) -> float:
    """The base rate's part of every answer that makes these honest predictions likeliest.

    One imaginary row that only the base rate explains is counted too, so that n rows without a surprise
    never support a probability much below 1 / n.
    """
    given, blind = probabilities[np.arange(len(truth)), truth], base[truth]
    doubts = np.geomspace(0.5 / len(truth), _MOST_DOUBT, _DOUBTS_TRIED)
    mixed = given + doubts[:, None] * (blind - given)
    rows = Design.of(len(truth), weights).units
    return float(doubts[np.argmax(np.log(mixed) @ weights / weights.sum() * rows + np.log(doubts))])


def least_error_k(model: NeighbourModel, settings: Settings) -> int:
    """The k whose leave-one-out answers have the least squared error, under these other `settings`."""
    most, outcomes = model.most_k_left_out, model.outcomes
    if most < 1:
        return 1
    ks = [k for k in CANDIDATE_KS if k <= min(most, _ROOTS * most**0.5 + _EXTRA_K)]
    rows = at_most(len(outcomes.values), _MOST_LEFT_OUT)
    unit = float(np.ptp(outcomes.values[rows])) or 1.0  # in which any outcome is safe to square

    def losses(near: Neighbourhoods) -> Floats:
        averages, own = near.averages(settings, ks), outcomes.take(rows[near.first :][: len(near.nearest)])
        if not own.n_classes:
            return np.asarray(np.square((averages - own.values) / unit).sum(axis=2) @ own.masses)
        outputs = zip(own.columns, own.values.T, own.n_classes, strict=True)
        # Each class counts, so the one difference of two classes counts twice.
        each = [squared_errors(averages[..., at], codes, True) * (1 + (n == 2)) for at, codes, n in outputs]
        return np.asarray(np.sum(each, axis=0) @ own.masses)

    return ks[np.argmin(sum(model.map(losses, None, replace(settings, k=ks[-1]), rows, len(ks))))]


class ValidationBatch(NamedTuple):
    near: Neighbourhoods
    outcomes: Ints | Floats
    weights: Floats


class Trial:
    """`batches` were searched at the last of `ks`."""

    def __init__(self, batches: list[ValidationBatch], ks: Ints) -> None:
        self.batches, self.ks = batches, ks
        self.classes = bool(batches[0].near.stored.outcomes.n_classes)
        self.weights = np.concatenate([batch.weights for batch in batches])

    def each(self, task: Callable[[ValidationBatch], T]) -> list[T]:
        return map_chunks(lambda at, _: task(self.batches[at]), len(self.batches), 1)

    def errors(self, settings: Settings) -> list[float]:
        """For each k, the error rate or RMSE."""

        def totals(batch: ValidationBatch) -> Floats:
            averages = batch.near.averages(settings, self.ks)
            if not self.classes:
                return squared_errors(averages, batch.outcomes, False) @ batch.weights
            return np.asarray(
                (batch.near.classes(averages, settings.threshold)[..., 0] != batch.outcomes) @ batch.weights
            )

        trial = self if settings.ridge is None else self._few_enough_for_planes()
        means = np.sum(trial.each(totals), axis=0) / trial.weights.sum()
        return list(map(float, means if self.classes else np.sqrt(means)))

    def best_settings(self, *, exponential_only: bool) -> Settings:
        """The settings of least loss. Of nearly equal ones, the plainer weighting and then the smaller k."""
        depth = float(np.median(np.concatenate(self.each(_depths))))
        weightings = [] if depth and exponential_only else [("uniform", 1.0), ("distance", 1.0)]
        weightings += [("exponential", fall / depth) for fall in _FALLS if depth]
        tried = [self._best_for(*weighting) for weighting in weightings]
        leader = min(tried, key=lambda pair: pair[0])[1]
        if leader.weighting == "exponential":  # halfway to the rates on either side
            tried += [self._best_for("exponential", leader.sharpness * step) for step in (2**-0.5, 2**0.5)]
        least = min(loss for loss, _ in tried)
        settings = next(settings for loss, settings in tried if loss <= least * _AS_GOOD)
        return (
            settings
            if self.classes or not depth
            else self._few_enough_for_planes()._with_plane(settings, depth)
        )

    def _few_enough_for_planes(self) -> "Trial":
        cost = plane_cost(self.ks[-1], max(batch.near.index.shape[1] for batch in self.batches))
        stride = min(
            ceil(len(self.weights) / _PLANE_QUERIES * cost), ceil(len(self.weights) / _FEWEST_PLANES)
        )
        return Trial(self.batches[::stride], self.ks)

    def _best_for(self, weighting: str, sharpness: float) -> tuple[float, Settings]:
        shrinkages = _CLASS_SHRINKAGES if self.classes else _VALUE_SHRINKAGES
        settings = Settings(int(self.ks[-1]), weighting, sharpness)

        def totals(batch: ValidationBatch) -> Floats:
            misses, supports = batch.near.sweep(settings, self.ks)
            to_base = batch.near.stored.base - misses
            misses -= (
                batch.outcomes[:, None] == np.arange(misses.shape[2])
                if self.classes
                else batch.outcomes[:, None]
            )
            # The loss is a quadratic in the base rate's weight, so one pass serves every shrinkage.
            constant, linear, square = _dot(misses, misses), 2 * _dot(misses, to_base), _dot(to_base, to_base)
            if self.classes:
                constant += _DOUBTFUL_ROWS * 0.5 / (supports * self.weights.sum())
            pulls = (base_weight(shrinkage, supports) for shrinkage in shrinkages)
            return np.stack(
                [(constant + pull * (linear + pull * square)) @ batch.weights for pull in pulls], 1
            )

        losses = np.maximum(np.sum(self.each(totals), axis=0), 0)
        if weighting == "exponential":
            # Its rate sets the neighbourhood's size, so a dip at some smaller k is mostly luck.
            losses = np.maximum.accumulate(losses[::-1])[::-1]
        k, shrinkage = np.argwhere(losses <= losses.min() * _AS_GOOD)[0]
        return float(losses[k, shrinkage]), replace(
            settings, k=int(self.ks[k]), shrinkage=shrinkages[shrinkage]
        )

    def _with_plane(self, flat: Settings, depth: float) -> Settings:
        """A local plane, if it is clearly better. A plane wants more neighbours than a mean."""
        wide = [Settings(int(self.ks[-1]), "exponential", fall / depth) for fall in _PLANE_FALLS]

        def flat_and_planes(batch: ValidationBatch) -> Floats:
            planes = [batch.near.planes(each, each.k, RIDGES) for each in wide]
            return squared_errors(np.vstack([batch.near.averages(flat), *planes]), batch.outcomes, False)

        losses, design = np.hstack(self.each(flat_and_planes)), Design.of(len(self.weights), self.weights)
        best = int(np.argmin(losses[1:] @ design.shares))
        gain = design.mean(losses[0] - losses[1 + best])
        if gain.value <= _PLANE_CLEARLY * gain.standard_error:
            return flat
        return replace(wide[best // len(RIDGES)], ridge=RIDGES[best % len(RIDGES)])


def _depths(batch: ValidationBatch) -> Floats:
    """How much further each query's furthest neighbour is than its nearest."""
    neighbours = batch.near.neighbours
    return neighbours.distances[neighbours.starts[1:] - 1] - batch.near.nearest


def _dot(a: Floats, b: Floats) -> Floats:
    return np.asarray(np.einsum("...c,...c->...", a, b))
