"""The learned map reads each feature through a *shape*: a few curves of a number, or a table of levels."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nearkin.numerics.moments import LEAST, moments
from nearkin.runtime.arrays import Floats, Ints, for_kernels
from nearkin.runtime.kernels import lean_kernel, step, unsigned

CHANNELS = 4
"""The numbers in one feature's shape."""
FIRST = 2
"""The table's rows before this one are zero. They stand for a missing number and an unseen level."""

_WIDEST_STEP = 0.12  # of the rows: a value that repeats more than this needs no more knots beside it
_EVEN_SHARE = 0.15  # the knots' pull towards even steps among the distinct values, and again in the range
_LINEAR_DEVIATIONS = 4  # beyond this the starting shape flattens, so that outliers stay in reach


@dataclass(frozen=True)
class ShapeLayout:
    """Where the `used` features lie in a table of shapes: first the numbers' knots, then the levels."""

    used: Ints
    knots: Floats
    """A row of ascending values for each number. Between two knots a shape is linear."""
    levels: Ints
    """How many of each category's commonest levels have a row."""

    def __post_init__(self) -> None:
        if not (
            self.knots.ndim == 2
            and self.knots.shape[1] > 1
            and self.levels.ndim == 1
            and self.used.shape == (len(self.knots) + len(self.levels),)
            and self.used.min() >= 0
            and (self.levels > 0).all()
        ):
            raise ValueError("the shapes do not match their features")

    def reads(self, levels: Ints) -> bool:
        """Whether features with these numbers of levels are numbers and categories where it expects them."""
        categories = np.arange(len(self.used)) >= len(self.knots)
        return self.used.max() < len(levels) and np.array_equal(levels[self.used] > 0, categories)

    @property
    def curves(self) -> slice:
        """The numbers' rows of the table."""
        return slice(FIRST, FIRST + self.knots.size)

    @property
    def rows(self) -> int:
        """With a spare row at the end, so that every place has a row after it."""
        return FIRST + self.knots.size + sum(self.levels.tolist()) + 1

    @cached_property
    def _starts(self) -> Ints:
        sizes = np.append(np.full(len(self.knots), self.knots.shape[1]), self.levels)
        return np.append(FIRST, sizes[:-1]).cumsum()

    def locate(self, features: Floats) -> Floats:
        """Each value's place in the table. A fraction lies between two rows."""
        places = np.empty((len(features), len(self.used)))
        _locate(for_kernels(features), self.used, self.knots, self.levels, self._starts, places)
        return places


@step
def _among(knots: Floats, value: float) -> float:
    """The value's place among ascending knots. Counting them all takes fewer steps than a bisection."""
    before = 0
    for knot in range(len(knots)):
        before += knots[knot] <= value
    before = min(max(before, 1), len(knots) - 1) - 1
    low, high = knots[unsigned(before)], knots[unsigned(before + 1)]
    if value >= high or value <= low:
        return float(before + (value >= high))
    return float(before + (value / 2 - low / 2) * (1 / max(high / 2 - low / 2, LEAST)))


@lean_kernel
def _locate(features: Floats, used: Ints, knots: Floats, levels: Ints, starts: Ints, places: Floats) -> None:
    for row in range(len(features)):
        for feature in range(len(used)):
            value, start = features[row, unsigned(used[feature])], starts[feature]
            if feature < len(knots):
                places[row, feature] = start + _among(knots[feature], value) if value == value else 0.0
            else:
                places[row, feature] = start + value if value < levels[feature - len(knots)] else 0.0


@lean_kernel
def read_shapes(table: NDArray[Any], places: NDArray[Any], shapes: NDArray[Any]) -> None:
    """Interpolate the table's rows at each place, in the arrays' own precision."""
    for i in range(len(places)):
        row = np.uint32(places[i])
        fraction = places[i] - np.floor(places[i])
        for channel in range(CHANNELS):
            low = table[row, channel]
            shapes[i, channel] = low + fraction * (table[row + 1, channel] - low)


def fit_curves(values: Floats, count: int) -> tuple[Floats, Floats]:
    """A number's `count` knots, and its shape before learning: the standardised value, and the rank.

    Knots follow the rows, but also the distinct values and the range, so a long tail gets its share. The
    outer two lie a whole range beyond the data: a trend runs on that far.
    """
    distinct, repeats = np.unique(values[~np.isnan(values)], return_counts=True)
    half_range = distinct[-1] / 2 - distinct[0] / 2
    steps = np.minimum((repeats[1:] + repeats[:-1]) / (2 * repeats.sum()), _WIDEST_STEP)
    steps += _EVEN_SHARE / len(steps) + _EVEN_SHARE * np.diff(distinct / 2) / max(half_range, LEAST)
    ranks = np.append(0, steps.cumsum())
    inner = np.interp(np.linspace(0, ranks[-1], count - 2), ranks, distinct)
    spread = moments(values[:, None])
    with np.errstate(over="ignore"):
        knots = np.nan_to_num(np.hstack([distinct[0] - 2 * half_range, inner, distinct[-1] + 2 * half_range]))
    deviations = knots * spread.scales - spread.means * spread.scales
    near = deviations.clip(-_LINEAR_DEVIATIONS, _LINEAR_DEVIATIONS)
    shape = np.zeros((count, CHANNELS))
    shape[:, 0] = near + np.arcsinh(deviations - near)
    shape[:, 1] = np.pad(np.linspace(-1, 1, count - 2), 1, mode="edge")
    return knots, shape
