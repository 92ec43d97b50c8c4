"""How neighbours become an answer."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from math import inf
from typing import Any

from numpy.typing import ArrayLike, NDArray

from nearkin.runtime.arrays import Floats


@dataclass(frozen=True)
class Settings:
    """Those up to `highest` are keys of the model file: a new one's default must change nothing."""

    k: int
    """0 takes every row within the `radius`."""
    weighting: str | Callable[[Floats], ArrayLike] = "uniform"
    """One of `WEIGHTINGS`, or a function from a (queries, k) array of distances to their weights."""
    sharpness: float = 1.0
    """Exponential weights are exp(-sharpness * (distance - nearest distance))."""
    shrinkage: float = 0.0
    """Pseudo-neighbours at the base rate or mean. Each weighs what a nearest row of average weight does."""
    ridge: float | None = None
    """Regression: the penalty on the slope of a local plane. None is the plain weighted mean."""
    threshold: float = 0.5
    """Two classes: this probability or more predicts the positive class."""
    margin: float | None = None
    """Regression in format 1: half the width of every 90% interval."""
    far: float | None = None
    """A row further than this from every stored row has no close neighbour."""
    doubt: float = 0.0
    """The base rate's part of every answer, however many neighbours agree."""
    lowest: float = -inf
    highest: float = inf
    """A plane's value, and an interval, stay between these."""
    radius: ArrayLike = 0.0
    """One for all queries, or one for each."""
    share_ties: bool = True
    """Otherwise the first stored of the rows that tie take the last places."""

    def keeping_sign(self, outcomes: NDArray[Any]) -> "Settings":
        """Where all outcomes have one sign, answers may go only half of the way from them to 0."""
        least, most = float(outcomes.min()), float(outcomes.max())
        return replace(self, lowest=least / 2 if least >= 0 else -inf, highest=most / 2 if most <= 0 else inf)
