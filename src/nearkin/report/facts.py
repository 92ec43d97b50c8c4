"""The tables that the terminal and the page both show, as text."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from nearkin.runtime.words import counted, number, percent, shorten
from nearkin.study.results import Alarms, Contract, Evaluation, RareEvent


class ScoreLine(NamedTuple):
    name: str
    value: str
    interval: str
    baseline: str
    meaning: str


def _fraction(value: float) -> str:
    return f"{value:z.3f}"


_SCORES: dict[str, tuple[str, Callable[[float], str], str]] = {
    "cost": ("Cost per row", number, "Mean cost of the mistakes"),
    "error": ("Error", percent, "Share of rows predicted wrongly"),
    "auc": ("AUC", _fraction, "How well it ranks: 0.5 is chance, 1 is perfect"),
    "brier": ("Brier score", number, "Squared error of the probabilities; lower is better"),
    "log_loss": ("Log loss", number, "Punishes confident mistakes; lower is better"),
    "rmse": ("RMSE", number, "Root of the mean squared miss"),
    "mae": ("MAE", number, "Mean size of a miss"),
    "percentage_error": (
        "Typical % error",
        percent,
        "Half of the misses are a smaller share of their outcome",
    ),
    "r2": ("R2", _fraction, "Share of the variance explained"),
    "coverage": ("Coverage", percent, "Share of outcomes inside their 90% interval"),
}


def score_lines(evaluation: Evaluation) -> list[ScoreLine]:
    """The scores that apply to the task, and first the one that decided the verdict."""
    lines = []
    for key in sorted(_SCORES, key=lambda key: key != evaluation.verdict.measure):
        name, show, meaning = _SCORES[key]
        if (value := getattr(evaluation.holdout, key)) is not None:
            interval = " to ".join(map(show, getattr(evaluation.holdout, f"{key}_interval") or ()))
            baseline = getattr(evaluation.baseline, key)
            beside = "" if baseline is None else show(baseline)
            lines.append(ScoreLine(name, show(value), interval, beside, meaning))
    return lines


def catch(event: RareEvent) -> str:
    """What the model's own threshold makes of a rare event."""
    caught, false_alarms = event.in_use.caught, event.in_use.false_alarms
    start = f"It caught {caught:,} of the {event.events:,} '{shorten(event.label, 40)}' rows"
    if not caught + false_alarms:
        return f"{start}, and raised no alarm."
    alarms, were = counted(caught + false_alarms, "alarm"), "was" if false_alarms == 1 else "were"
    return f"{start}; {false_alarms:,} of its {alarms} {were} false."


def threshold_lines(event: RareEvent, thresholds: list[Alarms]) -> list[list[str]]:
    """Cells of the headings, and of each threshold."""
    rates = ["Weighted recall", "Weighted precision"] if event.weighted else ["Recall", "Precision"]
    return [["Alarm from", "Caught", "False alarms", *rates]] + [
        [
            f"{100 * each.threshold:.3g}%" + " (in use)" * (each == event.in_use),
            f"{each.caught:,}",
            f"{each.false_alarms:,}",
            percent(each.recall),
            "" if each.precision is None else percent(each.precision),
        ]
        for each in thresholds
    ]


def listed(names: Sequence[str], room: int) -> str:
    """As many names as fit in about `room` characters, and a count of the rest.

    >>> listed(["age", "job", "balance", "housing", "loan"], 12)
    'age, job and 3 more'
    """
    shown: list[str] = []
    for name in names:
        shown.append(shorten(name, max(room // 2, 30)))
        if len(", ".join(shown)) > room and 1 < len(shown) < len(names):
            return f"{', '.join(shown[:-1])} and {len(names) - len(shown) + 1:,} more"
    return ", ".join(shown)


def outcomes(contract: Contract, room: int) -> str:
    """What the target can be."""
    labels = [f"'{label}'" for label in contract.classes]
    if not labels:
        return "a number"
    if len(labels) == 2:
        return f"{shorten(labels[1], room)} (positive) or {shorten(labels[0], room)}"
    return f"one of {len(labels):,} classes: {listed(labels, room)}"


def inputs_by_kind(contract: Contract) -> dict[str, list[str]]:
    """The names of the inputs under "Numbers", "Categories" and "Dates"."""
    kinds: dict[str, list[str]] = {}
    for column in contract.inputs:
        plural = "Categories" if column.kind == "category" else f"{column.kind.capitalize()}s"
        kinds.setdefault(plural, []).append(column.name)
    return dict(sorted(kinds.items(), reverse=True))


def left_out_by_reason(contract: Contract) -> dict[str, list[str]]:
    reasons: dict[str, list[str]] = {}
    for column in contract.left_out:
        reasons.setdefault(column.reason, []).append(column.name)
    return reasons
