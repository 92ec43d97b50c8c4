"""One network in training, by Adam on the loss of a soft nearest-neighbour rule within each minibatch.

A gate on each feature and the curves' slopes carry L1 penalties, so that idle inputs vanish and curves
can have steps. Penalties and dropout start strong and then fade: the important inputs enter first, and
stopping early chooses how much detail follows them.
"""

from math import prod, sqrt
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from nearkin.runtime.arrays import Floats, Ints
from nearkin.space.learned.descent import Codes, Side, Singles, add_shapes, soft_neighbours
from nearkin.space.learned.network import Network
from nearkin.space.learned.shapes import CHANNELS, ShapeLayout, read_shapes

_HIDDEN, _DIMENSIONS = 128, 32  # a network's hidden units and outputs
_CANDIDATES, _QUERIES = 512, 256  # a minibatch, and how many of its rows are predicted from the others
_JUDGES = 2_048  # the candidates that predict the validation rows

_FEW_AND_MANY = (2.4, 3.6)  # log10 of the rows; between them the next two settings move from first to last
_RATES = (0.008, 0.02)
_RAMP_HEIGHTS = (0.7, 2.0)
_GATE_PENALTY, _SQUARE_PENALTY, _SLOPE_PENALTY = 17.0, 10.0, 4.0  # each is divided by the number of rows
_EXTRA_ROWS = 1_500  # added to that number, so that the penalties do not swamp a small table
_RISEN, _FADING = 0.1, 0.3  # the shares of the steps at which penalties are full, and start to fade
_FADED = 0.05  # the share of the penalties that is left at the end
_DROPOUT = 0.07  # the share of values hidden while the penalties are full
_MOMENTUM_RATE, _ENERGY_RATE = 0.1, 0.02  # Adam's 1 - beta1 and 1 - beta2
_LEAST_ENERGY, _LEAST_ERROR = 1e-18, 1e-4  # keep Adam's divisor, and that of the squared error, above 0
_AVERAGED = 10  # the average of the weights follows about the last tenth of the steps
_JITTER = 0.7  # the length of the noise added to each point
_FLOOR = 0.01  # under the log loss, so that a hopeless row does not take over its batch


class Examples(NamedTuple):
    places: Singles
    outcomes: Singles
    """Class codes, or standardised values."""
    groups: Codes
    classes: bool


class _Weights(NamedTuple):
    slopes: Singles
    levels: Singles
    gates: Singles
    direct: Singles
    inner: Singles
    bias: Singles
    outer: Singles

    def gated(self, *layers: Singles) -> list[Singles]:
        """Scaling a layer's rows by the gates costs less than scaling a batch's shapes."""
        gates = self.gates.repeat(CHANNELS)[:, None]
        return [layer * gates for layer in layers]


class _Activations(NamedTuple):
    shapes: Singles
    direct: Singles
    inner: Singles
    hidden: Singles
    points: Singles


class Learner:
    """Learns from the examples that `pool` lists in random order, each as often as it should count."""

    def __init__(
        self, layout: ShapeLayout, curves: Floats, examples: Examples, pool: Ints, steps: int, rng: Generator
    ) -> None:
        self._layout, self._examples, self._pool, self._rng = layout, examples, pool, rng
        self._steps, self._done = steps, 0
        rows = len(np.unique(pool))
        rate, height = (np.interp(np.log10(rows), _FEW_AND_MANY, ends) for ends in (_RATES, _RAMP_HEIGHTS))
        self._penalty = 1 / (rows + _EXTRA_ROWS)
        self._start = np.zeros((layout.rows, CHANNELS), np.float32)
        self._start[layout.curves] = curves.reshape(-1, CHANNELS)
        numbers, knots = layout.knots.shape
        # A curve is a sum of centred ramps, one between each two inner knots.
        ramps = np.tri(knots, knots - 3, -2)
        self._ramps = ((ramps - ramps.mean(axis=0)) * height * sqrt(32 / knots)).astype(np.float32)

        inputs = len(layout.used) * CHANNELS
        self._sizes = [
            (numbers, knots - 3, CHANNELS),
            (int(layout.levels.sum()), CHANNELS),
            (len(layout.used),),
            (inputs, _DIMENSIONS),
            (inputs, _HIDDEN),
            (_HIDDEN,),
            (_HIDDEN, _DIMENSIONS),
        ]
        # All weights lie in one flat array, and so does each thing that Adam keeps about them.
        flat = np.zeros((7, sum(map(prod, self._sizes))), np.float32)
        self._flat, self._average, self._gradient = flat[:3]
        self._momentum, self._energy, self._rates, self._ridge = flat[3:]
        self._weights, self._gradients = self._views(self._flat), self._views(self._gradient)
        self._initialise(float(rate))

    def _views(self, flat: Singles) -> _Weights:
        parts = np.split(flat, np.cumsum([prod(size) for size in self._sizes[:-1]]))
        return _Weights(*(part.reshape(size) for part, size in zip(parts, self._sizes, strict=True)))

    def _initialise(self, rate: float) -> None:
        """The starting weights, and each layer's rate and ridge. The factors are empirical."""
        weights, normal, levels = self._weights, self._rng.standard_normal, self._layout.levels
        fan = sqrt(len(self._layout.used))
        weights.levels[:] = normal(weights.levels.shape) * np.minimum(0.5, 4 / levels).repeat(levels)[:, None]
        weights.gates[:] = 1
        weights.direct[:] = normal(weights.direct.shape) * 2 / (fan * sqrt(_DIMENSIONS))
        weights.inner[:] = normal(weights.inner.shape) / fan
        weights.bias[:] = normal(_HIDDEN) * 0.5
        self._rates[:], self._ridge[:] = rate, _SQUARE_PENALTY
        rates, ridges = self._views(self._rates), self._views(self._ridge)
        rates.gates[:] *= 2
        # Adam moves every weight alike, so a layer with many inputs must go slower.
        rates.direct[:] = rates.inner[:] = rate * min(1, 4 / fan)
        rates.outer[:] *= 0.3
        ridges.slopes[:] *= 0.3
        ridges.gates[:] = ridges.bias[:] = 0

    def advance(self, steps: int) -> None:
        for _ in range(steps):
            self._done += 1
            progress = self._done / self._steps
            strength = min(1, 1 / _RISEN * progress) * _FADED ** max(0, (progress - _FADING) / (1 - _FADING))
            self._find_gradient(strength)
            self._descend(strength * self._penalty)

    def losses(self, queries: Ints) -> Singles:
        """The squared miss of each of these examples, under the average of the recent weights."""
        weights, judges, examples = self._views(self._average), self._pool[:_JUDGES], self._examples
        points = self._forward(weights, examples.places[np.append(queries, judges)]).points
        asking, judging = np.split(points, [len(queries)])
        chunks = (slice(start, start + _QUERIES) for start in range(0, len(queries), _QUERIES))
        predictions = np.concatenate(
            [self._predict(asking[at], queries[at], judging, judges)[0] for at in chunks]
        )
        return np.square(predictions - (1 if examples.classes else examples.outcomes[queries]))

    def network(self) -> Network:
        """The average of the recent weights."""
        weights, layout = self._views(self._average), self._layout
        parts = (
            self._table(weights),
            *weights.gated(weights.direct, weights.inner),
            weights.bias,
            weights.outer,
        )
        return Network(layout.used, layout.knots, layout.levels, *(part.astype(np.float64) for part in parts))

    def _table(self, weights: _Weights) -> Singles:
        table, curves = self._start.copy(), self._layout.curves
        table[curves] += (self._ramps @ weights.slopes).reshape(-1, CHANNELS)
        table[curves.stop : -1] = weights.levels
        return table

    def _forward(self, weights: _Weights, places: Singles) -> _Activations:
        shapes = np.empty((len(places), len(weights.direct)), np.float32)
        read_shapes(self._table(weights), places.ravel(), shapes.reshape(-1, CHANNELS))
        direct, inner = weights.gated(weights.direct, weights.inner)
        hidden = shapes @ inner
        hidden += weights.bias
        np.maximum(hidden, 0, out=hidden)
        points = shapes @ direct + hidden @ weights.outer
        # Distances come from dot products, which lose digits far from the origin.
        return _Activations(shapes, direct, inner, hidden, points - points[0])

    def _predict(
        self, asking: Singles, queries: Ints, points: Singles, rows: Ints
    ) -> tuple[Singles, Singles]:
        _, outcomes, groups, classes = self._examples
        dots = points @ asking.T
        pulls, sums = np.empty_like(dots), np.empty((3, len(queries)), np.float32)
        one = Side(np.vecdot(asking, asking), outcomes[queries], groups[queries])
        other = Side(np.vecdot(points, points), outcomes[rows], groups[rows])
        soft_neighbours(dots, one, other, classes, pulls, sums)
        return sums[2], pulls

    def _find_gradient(self, strength: float) -> None:
        weights, gradients, rng = self._weights, self._gradients, self._rng
        batch = self._pool[rng.choice(len(self._pool), min(_CANDIDATES, len(self._pool)), replace=False)]
        places = self._examples.places[batch]
        places *= rng.random(places.shape, np.float32) >= _DROPOUT * (strength - _FADED)
        shapes, direct, inner, hidden, points = self._forward(weights, places)
        points += (rng.random(points.shape, np.float32) - 0.5) * (_JITTER * sqrt(12 / _DIMENSIONS))

        by_points = self._gradient_by_points(points, batch)
        by_hidden = by_points @ weights.outer.T
        by_hidden *= hidden > 0
        np.matmul(hidden.T, by_points, out=gradients.outer)
        np.matmul(np.ones(len(batch), np.float32), by_hidden, out=gradients.bias)
        by_direct, by_inner = shapes.T @ by_points, shapes.T @ by_hidden
        by_gates = np.vecdot(by_direct, weights.direct) + np.vecdot(by_inner, weights.inner)
        by_gates.reshape(-1, CHANNELS).sum(axis=1, out=gradients.gates)
        gradients.direct[:], gradients.inner[:] = weights.gated(by_direct, by_inner)

        by_shapes = by_points @ direct.T + by_hidden @ inner.T
        by_table, layout = np.zeros_like(self._start), self._layout
        add_shapes(by_table, places.ravel(), by_shapes.reshape(-1, CHANNELS))
        by_curves = by_table[layout.curves].reshape(*layout.knots.shape, CHANNELS)
        np.matmul(self._ramps.T, by_curves, out=gradients.slopes)
        gradients.levels[:] = by_table[layout.curves.stop : -1]

    def _gradient_by_points(self, points: Singles, batch: Ints) -> Singles:
        """Of the log loss, or of the log of the squared error: either way, the penalties have one scale."""
        asking, queries = points[:_QUERIES], batch[:_QUERIES]
        predictions, pulls = self._predict(asking, queries, points, batch)
        if self._examples.classes:
            slopes = -1 / ((predictions + _FLOOR) * len(queries))
        else:
            misses = predictions - self._examples.outcomes[queries]
            slopes = misses * (2 / (float(misses @ misses) + _LEAST_ERROR))
        gradient = (pulls @ slopes)[:, None] * points - pulls @ (asking * slopes[:, None])
        totals = np.ones(len(batch), np.float32) @ pulls
        gradient[:_QUERIES] += (totals[:, None] * asking - pulls.T @ points) * slopes[:, None]
        return np.asarray(gradient, np.float32)

    def _descend(self, penalty: float) -> None:
        weights, gradients, done = self._weights, self._gradients, self._done
        gradients.gates[:] += penalty * _GATE_PENALTY
        gradients.slopes[:] += penalty * _SLOPE_PENALTY * np.sign(weights.slopes)
        self._gradient += penalty * self._ridge * self._flat
        self._momentum += _MOMENTUM_RATE * (self._gradient - self._momentum)
        self._energy += _ENERGY_RATE * (np.square(self._gradient) + _LEAST_ENERGY - self._energy)
        unbiased = sqrt(1 - (1 - _ENERGY_RATE) ** done) / (1 - (1 - _MOMENTUM_RATE) ** done)
        self._flat -= self._rates * unbiased * self._momentum / np.sqrt(self._energy)
        np.maximum(weights.gates, 0, out=weights.gates)
        self._average[:] += min(1, _AVERAGED / done) * (self._flat - self._average)
