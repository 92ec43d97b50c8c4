"""How neighbours become an answer."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Settings:
    """The field names are keys of the model file: add a field only with a default that changes nothing."""

    k: int
    weighting: str = "uniform"
    sharpness: float = 1.0
    """Exponential weights are exp(-sharpness * (distance - nearest distance))."""
    shrinkage: float = 0.0
    """Pseudo-neighbours at the base rate or mean. Each weighs what a nearest row of average weight does."""
    ridge: float | None = None
    """Regression: the penalty of a local linear correction. None is the plain weighted mean."""
    threshold: float = 0.5
    """Two classes: this probability or more predicts the positive class."""
    margin: float | None = None
    """Regression: half the width of the 90% interval."""
    far: float | None = None
    """A row further than this from every stored row has no close neighbour."""
