"""What the user asked for, checked before any work."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

from nearkin.runtime.arguments import as_names, check_choice, check_count
from nearkin.runtime.errors import InputError, option
from nearkin.space.space import METRICS
from nearkin.train.task import TASKS

HOLDOUT = 0.2


@dataclass(frozen=True)
class Request:
    """The options of `nearkin.fit`. `holdout` is a share of the rows, or None for a table of its own."""

    target: str
    positive: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    inputs: tuple[str, ...] = ()
    id: str | None = None
    categorical: tuple[str, ...] = ()
    weight: str | None = None
    group: str | None = None
    time: str | None = None
    holdout: float | None = None
    folds: int | None = None
    k: int | str = "auto"
    metric: str = "auto"
    task: str | None = None
    costs: tuple[float, float] | None = None
    column_weights: Mapping[str, float] | None = None
    seed: int = 0
    backend: str = "auto"
    jobs: int | None = None

    def __post_init__(self) -> None:
        check_choice("metric", self.metric, ("auto", *METRICS))
        if self.task is not None:
            check_choice("task", self.task, TASKS)
        if not isinstance(self.seed, Integral) or self.seed < 0:
            raise InputError(f"{option('seed')} must be a whole number from 0 up, not {self.seed!r}.")
        if self.folds is not None:
            check_count(option("folds"), self.folds, least=2)
            if self.time is not None or self.holdout != HOLDOUT:
                rival = "holdout" if self.time is None else "time"
                raise InputError(
                    f"{option('folds')} scores every row, and {option(rival)} only some. Give one of them."
                )
        if self.task == "regression" and self.positive:
            raise InputError(
                f"{option('positive')} makes two classes, so it cannot go with {option('task', self.task)}."
            )


def as_k(given: Any) -> int | str:
    if given in ("auto", "sqrt"):
        return str(given)
    if isinstance(given, str | Integral) and str(given).isdecimal() and int(given) > 0:
        return int(given)
    raise InputError(f"{option('k')} must be a whole number from 1 up, 'sqrt' or 'auto', not {given!r}.")


def as_share(holdout: Any) -> float | None:
    """The share of rows to hold out, or None where `holdout` is a table or names one."""
    try:
        share = float(holdout) if isinstance(holdout, str | Real) else None
    except ValueError:
        share = math.nan if holdout.endswith("%") else None
    if holdout is None or (share is not None and not 0 < share < 1):
        raise InputError(
            f"{option('holdout')} must be a file, or a share between 0 and 1 such as 0.2, not {holdout!r}."
        )
    return share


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
        f"{option('costs')} must be two numbers above 0,"
        " the cost of a false positive and of a false negative,"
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
