"""What training compared, as plain data. The field names are keys of `--json`."""

from dataclasses import dataclass


@dataclass(frozen=True)
class KCurve:
    """A loss against k, on the rows that the model stores and on rows that it may not see."""

    loss: str
    ks: list[int]
    training: list[float]
    validation: list[float]


@dataclass(frozen=True)
class Candidate:
    """A metric that was tried, with its best k and its validation loss."""

    metric: str
    k: int
    loss_name: str
    loss: float
    chosen: bool
