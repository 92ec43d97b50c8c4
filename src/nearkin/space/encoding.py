"""The standard encoding: an indicator for each level, and every coordinate scaled to variance one."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from nearkin.numerics.moments import Extremes, moments
from nearkin.numerics.product import product
from nearkin.runtime.arrays import Floats, Ints, for_kernels
from nearkin.runtime.kernels import lean_kernel, step, unsigned
from nearkin.space.encoders import Part
from nearkin.space.features import Features

SIGNATURE = 32
"""The rarer levels of a very large category share this many coordinates, each level with its own signs."""

_MOST_INDICATORS = 512  # for one category; more would slow every search for the sake of rare levels
_FEWEST_INDICATORS = 32  # are kept beside the signatures
_INDICATOR_CELLS = 2**26  # 512 MB for all the indicators of the training rows
_MIXERS = (0x9E3779B1, 0x85EBCA6B, 0xC2B2AE35)  # odd, so products are one-to-one; saved models rely on them
_FURTHEST = 1e150  # in standard deviations; keeps squares finite


@dataclass(frozen=True)
class Encoding:
    """Coordinates are `(spread features - centres) * scales`, times `mixing` if that is not empty."""

    indicators: Ints
    """How many of each feature's commonest levels have an indicator: 0 for a number."""
    signed: Ints
    """1 where a feature's other levels have signatures."""
    centres: Floats
    scales: Floats
    mixing: Floats

    def __post_init__(self) -> None:
        if not (
            self.indicators.shape == self.signed.shape == (len(self),)
            and (self.indicators >= self.signed).all()
            and set(self.signed.tolist()) <= {0, 1}
            and self.centres.shape == self.scales.shape == (_widths(self.indicators, self.signed).sum(),)
            and self.mixing.ndim == 2
            and len(self.mixing) in (0, len(self.scales))
        ):
            raise ValueError("the encoding does not match its features")

    def __len__(self) -> int:
        """The number of features."""
        return len(self.indicators)

    def fits(self, levels: Ints) -> bool:
        """Whether it reads features with these numbers of levels."""
        return len(self) == len(levels) and np.array_equal(self.indicators > 0, levels > 0)

    @cached_property
    def owners(self) -> Ints:
        """The feature behind each coordinate, before mixing."""
        return np.repeat(np.arange(len(self)), _widths(self.indicators, self.signed))

    @property
    def dimensions(self) -> int:
        return self.mixing.shape[1] or len(self.scales)

    @property
    def width(self) -> int:
        """How many numbers a row needs on its way."""
        return len(self.scales)

    def apply(self, features: Floats, out: Floats | None = None) -> Floats:
        if self.mixing.size:
            return product(self._unmixed(features), self.mixing, out)
        return self._unmixed(features, out)

    @cached_property
    def _starts(self) -> Ints:
        """Each feature's first coordinate."""
        return self.owners.searchsorted(np.arange(len(self)))

    def _unmixed(self, features: Floats, out: Floats | None = None) -> Floats:
        points = np.empty((len(features), self.width)) if out is None else out
        _encode(for_kernels(features), self._starts, self.indicators, self.centres, self.scales, points)
        for feature in self.signed.nonzero()[0]:
            shown = self.indicators[feature]
            rare, first = features[:, feature] >= shown, self._starts[feature] + shown
            at = slice(first, first + SIGNATURE)
            signs = _signs(features[rare, feature].astype(np.int64))
            points[rare, at] = (signs - self.centres[at]) * self.scales[at]
        return points

    def moves_along(self, directions: Floats, a: Floats, b: Floats) -> Floats:
        """Each feature's part of `(apply(a) - apply(b)) . directions`, for paired rows."""
        slopes = directions @ self.mixing.T if self.mixing.size else directions
        return np.add.reduceat((self._unmixed(a) - self._unmixed(b)) * slopes, self._starts, axis=1)

    def stretched(self, factors: Floats) -> "Encoding":
        """With each feature's differences multiplied by its factor."""
        return replace(self, scales=self.scales * factors[self.owners])

    def influence(self, standard: "Encoding") -> Floats:
        """The variance that each feature gives the coordinates, where `standard` gives each variance 1."""
        variances = np.square(self.scales / standard.scales)
        if self.mixing.size:
            variances *= np.square(self.mixing).sum(axis=1)
        return np.bincount(self.owners, variances, len(self)).astype(np.float64)


def fit_encoding(features: Floats, layout: Features, extremes: Extremes) -> Encoding:
    levels = layout.levels
    indicators = _indicator_counts(levels, len(features))
    signed = (indicators < levels).astype(np.int64)
    widths, as_numbers = _widths(indicators, signed), moments(features, extremes)
    # The numbers of a vector share one scale, which keeps its geometry and gives all of it variance one.
    numbers = np.flatnonzero(layout.parts == Part.VALUE)
    _, firsts, sizes = np.unique(layout.columns[numbers], return_index=True, return_counts=True)
    as_numbers.deviations[numbers] = np.hypot.reduceat(as_numbers.deviations[numbers], firsts).repeat(sizes)
    centres, scales, stops = (
        as_numbers.means.repeat(widths),
        as_numbers.scales.repeat(widths),
        widths.cumsum(),
    )
    for feature in levels.nonzero()[0].tolist():
        count, shown = levels[feature], indicators[feature]
        frequencies = np.bincount(features[:, feature].astype(np.int64), minlength=count) / len(features)
        means = squares = frequencies[:shown]
        if signed[feature]:
            means = np.append(means, frequencies[shown:] @ _signs(np.arange(shown, count)))
            squares = np.append(squares, np.full(SIGNATURE, frequencies[shown:].sum()))
        own = slice(stops[feature] - widths[feature], stops[feature])
        centres[own], scales[own] = means, (squares - means**2) ** -0.5
    return Encoding(indicators, signed, centres, scales, np.empty((0, 0)))


@step
def _standardise(values: Floats, centres: Floats, scales: Floats, point: Floats) -> None:
    """Always finite: a missing value gives 0."""
    for place in range(len(point)):
        scaled = (values[place] - centres[place]) * scales[place]
        point[place] = min(max(scaled, -_FURTHEST), _FURTHEST) if scaled == scaled else 0.0


@lean_kernel
def _encode(
    features: Floats, starts: Ints, indicators: Ints, centres: Floats, scales: Floats, points: Floats
) -> None:
    for row in range(len(features)):
        values, point = features[row], points[row]
        if len(values) == len(point):  # numbers alone
            _standardise(values, centres, scales, point)
            continue
        for place in range(len(point)):
            point[place] = 0.0
        for feature in range(len(values)):
            if not indicators[feature]:
                point[unsigned(starts[feature])] = values[feature]
            elif 0 <= values[feature] < indicators[feature]:
                point[unsigned(starts[feature] + int(values[feature]))] = 1.0
        _standardise(point, centres, scales, point)


def _widths(indicators: Ints, signed: Ints) -> Ints:
    return np.maximum(indicators, 1) + SIGNATURE * signed


def _indicator_counts(levels: Ints, rows: int) -> Ints:
    """Every level gets an indicator, but for the largest categories when memory would not bear it."""
    most = _MOST_INDICATORS
    while most > 2 * _FEWEST_INDICATORS and rows * levels[levels <= most].sum() > _INDICATOR_CELLS:
        most //= 2
    return np.where(levels <= most, levels, _FEWEST_INDICATORS)


def _signs(ranks: Ints) -> Floats:
    """The bits of a one-to-one hash, so two levels differ in about half of their signs and never in none."""
    bits = ranks.astype(np.uint32)
    for multiplier in _MIXERS:
        bits *= np.uint32(multiplier)
        bits ^= bits >> 15
    return (bits[:, None] >> np.arange(SIGNATURE, dtype=np.uint32) & 1) * 2.0 - 1
