"""What the user asked for, checked before any work."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

from nearkin.runtime.arguments import as_names, check_choice
from nearkin.runtime.errors import InputError, unknown_name
from nearkin.space.space import METRICS

TASKS = ("classification", "regression")
_HOLDOUTS = "--holdout must be a file, or a share between 0 and 1 such as 0.2"


@dataclass(frozen=True)
class Request:
    """The options of `nearkin.fit`. `holdout` is a share of the rows, or None for a table of its own."""

    target: str
    positive: tuple[str, ...]
    exclude: tuple[str, ...]
    inputs: tuple[str, ...]
    id: str | None
    categorical: tuple[str, ...]
    weight: str | None
    group: str | None
    time: str | None
    holdout: float | None
    k: int | str
    metric: str
    task: str | None
    costs: tuple[float, float] | None
    column_weights: Mapping[str, float] | None
    seed: int
    backend: str
    jobs: int | None

    def __post_init__(self) -> None:
        check_choice("metric", self.metric, ("auto", *METRICS))
        if self.task not in (None, *TASKS):
            raise unknown_name("task", self.task, TASKS)
        if self.holdout is not None and not 0 < self.holdout < 1:
            raise InputError(f"{_HOLDOUTS}, not {self.holdout:g}.")
        if not isinstance(self.seed, Integral) or self.seed < 0:
            raise InputError(f"--seed must be a whole number from 0 up, not {self.seed!r}.")
        if self.task == "regression" and self.positive:
            raise InputError("--positive makes two classes, so it cannot go with --task regression.")


def as_k(given: Any) -> int | str:
    if given in ("auto", "sqrt"):
        return str(given)
    if isinstance(given, str | Integral) and str(given).isdecimal() and int(given) > 0:
        return int(given)
    raise InputError(f"--k must be a whole number from 1 up, 'sqrt' or 'auto', not {given!r}.")


def as_share(holdout: Any) -> float | None:
    """The share of rows to hold out, or None where `holdout` is a table or names one."""
    if holdout is None or (isinstance(holdout, str) and holdout.endswith("%")):
        raise InputError(f"{_HOLDOUTS}, not {holdout!r}.")
    try:
        return float(holdout) if isinstance(holdout, str | Real) else None
    except ValueError:
        return None


def as_costs(given: Any) -> tuple[float, float] | None:
    if given is None:
        return None
    try:
        false_positive, false_negative = map(float, given.split(",") if isinstance(given, str) else given)
        if 0 < false_positive < math.inf and 0 < false_negative < math.inf:
            return false_positive, false_negative
    except (TypeError, ValueError):
        pass
    raise InputError(
        "--costs must be two numbers above 0, the cost of a false positive and of a false negative,"
        f" as in 1,5; not {given!r}."
    )


def as_column_weights(given: Mapping[Any, Any] | Iterable[str] | None) -> dict[str, float] | None:
    """Weights by column name, from a mapping or from texts such as 'age=2'."""
    if not given:
        return None
    pairs = given.items() if isinstance(given, Mapping) else [t.rpartition("=")[::2] for t in as_names(given)]
    try:
        weights = {str(name): float(weight) for name, weight in pairs}
        if all(name and 0 <= weight < math.inf for name, weight in weights.items()):
            return weights
    except (TypeError, ValueError):
        pass
    raise InputError(f"A column weight is a name and a number from 0 up, as in age=2; not {given!r}.")
