"""The cases behind one prediction, as plain data. The field names are the keys of `explain --json`."""

from dataclasses import asdict, dataclass, field
from typing import Any

MOST_LISTED, LISTED_ON_SCREEN = 1000, 10
"""How many neighbours an explanation holds singly, and how many it prints, unless asked otherwise."""

Value = float | str | None
"""An input in its original unit: a number, a category or a date as text, or None if missing."""


@dataclass(frozen=True)
class Neighbour:
    """A stored row. `differences` splits its squared distance among the inputs.

    `plain_weight` is its `weight` before a local plane tilts it.
    """

    row: int
    id: str | None
    outcome: float | str
    distance: float
    weight: float
    inputs: dict[str, Value]
    differences: dict[str, float]
    plain_weight: float | None = None


@dataclass(frozen=True)
class Others:
    """Neighbours that are not listed singly: those of one class, or those on one side of weight 0.

    `weight` is their total, and a numeric `outcome` is their weighted mean.
    """

    rows: int
    outcome: float | str
    nearest: float
    furthest: float
    weight: float


@dataclass(frozen=True)
class Base:
    """The pull towards all stored rows: towards each class's share of them, or else their mean."""

    weight: float
    shares: dict[str, float] | None
    mean: float | None


@dataclass(frozen=True)
class Influence:
    """One input's part of the mean squared distance to the neighbours, and to stored rows at large.

    A large `to_neighbours` keeps even the neighbours far. A much larger `to_all` is what makes them near.
    """

    column: str
    to_neighbours: float
    to_all: float


@dataclass(frozen=True)
class Adjustment:
    """What a local plane adds to the neighbours' average, for this row's difference in one input."""

    column: str
    amount: float
    typical: Value
    """The neighbours' mean number, middle date or commonest level."""
    share: float | None
    """Of their weight that has that level."""


@dataclass(frozen=True)
class Explanation:
    """One prediction and all that went into it.

    The weights of `neighbours`, `others` and `base` sum to 1. Weighting their outcomes by them gives
    `probabilities`, or the `prediction` of a regression. Rows are counted from 1.

    Under a local plane, the prediction is also the `average` under the plain weights plus the `adjustments`.
    `shown` names the inputs to print first.
    """

    row: int
    id: str | None
    target: str
    prediction: float | str
    probabilities: dict[str, float] | None
    threshold: float | None
    lower: float | None
    upper: float | None
    note: str | None
    k: int
    inputs: dict[str, Value]
    neighbours: list[Neighbour]
    others: list[Others]
    base: Base
    influences: list[Influence]
    average: float | None = None
    adjustments: list[Adjustment] = field(default_factory=list)
    shown: list[str] = field(default_factory=list)

    def as_json(self) -> dict[str, Any]:
        return asdict(self)
