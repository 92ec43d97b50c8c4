"""The learned map: the sum of a few small networks, each of which was trained apart from the others."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from nearkin.numerics.product import product
from nearkin.runtime.arrays import Floats, Ints
from nearkin.space.learned.shapes import CHANNELS, ShapeLayout, read_shapes


@dataclass(frozen=True)
class Network(ShapeLayout):
    """With `x` the features' shapes side by side: `x @ direct + relu(x @ inner + bias) @ outer`."""

    table: Floats
    direct: Floats
    inner: Floats
    bias: Floats
    outer: Floats

    def __post_init__(self) -> None:
        super().__post_init__()
        inputs, (hidden, dimensions) = len(self.used) * CHANNELS, self.outer.shape
        shapes = [part.shape for part in (self.table, self.direct, self.inner, self.bias)]
        if shapes != [(self.rows, CHANNELS), (inputs, dimensions), (inputs, hidden), (hidden,)]:
            raise ValueError("the layers do not fit each other")

    def shapes(self, features: Floats) -> Floats:
        shapes = np.empty((len(features), len(self.direct)))
        read_shapes(self.table, self.locate(features).ravel(), shapes.reshape(-1, CHANNELS))
        return shapes

    def apply(self, features: Floats) -> Floats:
        shapes = self.shapes(features)
        hidden = product(shapes, self.inner)
        hidden += self.bias
        return product(shapes, self.direct) + product(np.maximum(hidden, 0, out=hidden), self.outer)

    def moves_along(self, directions: Floats, a: Floats, b: Floats) -> Floats:
        """Each used feature's part of `(apply(a) - apply(b)) . directions`, as shapes move in a line."""
        first, second = self.shapes(a), self.shapes(b)
        start, end = first @ self.inner + self.bias, second @ self.inner + self.bias
        lit = np.maximum(start, 0) - np.maximum(end, 0)
        active = np.divide(lit, start - end, out=((start > 0) & (end > 0)) * 1.0, where=start != end)
        slopes = directions @ self.direct.T + (directions @ self.outer.T * active) @ self.inner.T
        return np.asarray(((first - second) * slopes).reshape(-1, len(self.used), CHANNELS).sum(axis=2))

    def stretched(self, factors: Floats) -> Self:
        each = factors[self.used].repeat(CHANNELS)[:, None]
        return replace(self, direct=self.direct * each, inner=self.inner * each)

    def turned(self, matrix: Floats) -> Self:
        """With its output multiplied by `matrix`."""
        return replace(self, direct=self.direct @ matrix, outer=self.outer @ matrix)


@dataclass(frozen=True)
class Ensemble:
    """Coordinates are the sum of the networks' outputs."""

    networks: tuple[Network, ...]

    def fits(self, levels: Ints) -> bool:
        """Whether it reads features with these numbers of levels."""
        return self.dimensions > 0 and all(
            network.reads(levels) and network.outer.shape[1] == self.dimensions for network in self.networks
        )

    @property
    def dimensions(self) -> int:
        return int(self.networks[0].outer.shape[1])

    @property
    def width(self) -> int:
        """How many numbers a row needs on its way."""
        return int(max(max(*network.inner.shape, self.dimensions) for network in self.networks))

    def apply(self, features: Floats, out: Floats | None = None) -> Floats:
        out = np.empty((len(features), self.dimensions)) if out is None else out
        out.fill(0)
        for network in self.networks:
            out += network.apply(features)
        return out

    def moves_along(self, directions: Floats, a: Floats, b: Floats) -> Floats:
        """Each feature's part of `(apply(a) - apply(b)) . directions`, for paired rows."""
        parts = np.zeros(np.broadcast_shapes(a.shape, b.shape))
        for network in self.networks:
            parts[:, network.used] += network.moves_along(directions, a, b)
        return parts

    def stretched(self, factors: Floats) -> "Ensemble":
        """With each feature's shape multiplied by its factor."""
        return Ensemble(tuple(network.stretched(factors) for network in self.networks))

    def influence(self, features: Floats) -> Floats:
        """Each feature's mean part of the squared distance between random pairs of these rows."""
        others = np.random.default_rng(0).permutation(features)
        parts = self.moves_along(self.apply(features) - self.apply(others), features, others)
        return np.asarray(np.maximum(parts.mean(axis=0), 0))
