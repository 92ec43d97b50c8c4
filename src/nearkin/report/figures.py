"""The figures of an evaluation, as Matplotlib objects."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from nearkin.report.style import (
    BLUE,
    COLOURS,
    GUIDE,
    INK,
    ORANGE,
    as_amounts,
    as_counts,
    as_percent,
    label,
    legend,
    new_figure,
    plain,
)
from nearkin.runtime.words import percent
from nearkin.study.results import Calibration, Evaluation, Importance, Lift, RareEvent, Residuals, Roc
from nearkin.train.comparison import KCurve

_SIZE = (4.3, 3.3)
_MOST_BARS, _MOST_NAMED_CURVES = 15, 6  # more would be hard to tell apart


def figures(evaluation: Evaluation) -> dict[str, Figure]:
    """Those that apply to the task, by name."""
    made = curves(evaluation)
    if len(evaluation.roc) > 1:
        made["roc"].set_figheight(_SIZE[1] + 0.2 * len(named_curves(evaluation.roc)))
        legend(made["roc"].axes[0], columns=1)
    if evaluation.importance:
        made["importance"] = _importance(evaluation.importance[:_MOST_BARS])
    return made


def curves(evaluation: Evaluation) -> dict[str, Figure]:
    """The figures that the page embeds. They hold no names: as text, those can wrap and be in any script."""
    made = {}
    if evaluation.k_curve:
        made["k"] = _k_curve(evaluation.k_curve, evaluation.k)
    if evaluation.roc:
        made["roc"] = _roc(evaluation.roc)
    if evaluation.calibration:
        made["calibration"] = _calibration(evaluation.calibration, len(evaluation.contract.classes) == 2)
    if evaluation.lift:
        made["lift"] = _lift(evaluation.lift)
    if evaluation.rare_event:
        made["precision_recall"] = _precision_recall(evaluation.rare_event)
    if evaluation.residuals:
        made["predictions"] = _predictions(evaluation.residuals)
        made["residuals"] = _residuals(evaluation.residuals)
    return made


def _panel(x: str, y: str, size: tuple[float, float] = _SIZE) -> tuple[Figure, Axes]:
    figure, [axes] = new_figure(size=size)
    label(axes, x, y)
    return figure, axes


def _share_panel(x: str, y: str) -> tuple[Figure, Axes]:
    figure, axes = _panel(x, y)
    axes.set(xlim=(-0.01, 1.02), ylim=(-0.01, 1.02))
    as_percent(axes.xaxis, axes.yaxis)
    return figure, axes


def _k_curve(curve: KCurve, k: int) -> Figure:
    figure, axes = _panel("Neighbours, k", curve.loss[:1].upper() + curve.loss[1:])
    axes.plot(curve.ks, curve.validation, ".-", color=BLUE, markersize=5, label="Validation")
    axes.plot(curve.ks, curve.training, ".--", color=ORANGE, markersize=5, linewidth=1.2, label="Training")
    axes.axvline(k, color=INK, linewidth=1, linestyle=":", label=f"k = {k:,}")
    as_counts(axes)
    (as_percent if curve.loss == "error" else as_amounts)(axes.yaxis)
    legend(axes)
    return figure


def named_curves(rocs: list[Roc]) -> list[tuple[Roc, str]]:
    """The curves that get a colour and a name: of many classes, those that rank worst."""
    return list(zip(sorted(rocs, key=lambda roc: roc.auc), COLOURS[:_MOST_NAMED_CURVES], strict=False))


def _roc(rocs: list[Roc]) -> Figure:
    figure, axes = _share_panel("False positive rate", "True positive rate")
    named = named_curves(rocs)
    for roc, colour in named:
        name = f"{roc.auc:.3f} {plain(roc.label, 20)}" if len(rocs) > 1 else f"Model (AUC {roc.auc:.3f})"
        axes.plot(roc.false_positive_rate, roc.true_positive_rate, color=colour, label=name, zorder=3)
    for roc in sorted(rocs, key=lambda roc: roc.auc)[len(named) :]:
        axes.plot(roc.false_positive_rate, roc.true_positive_rate, color=INK, linewidth=0.6, alpha=0.25)
    axes.plot([0, 1], [0, 1], label="Chance", **GUIDE)
    if len(rocs) == 1:
        legend(axes)
    return figure


def _calibration(bins: Calibration, binary: bool) -> Figure:
    names = ("Predicted probability", "Share positive") if binary else ("Stated confidence", "Share right")
    figure, axes = _share_panel(*names)
    top = min(1.02, 1.08 * max(*bins.predicted, *bins.upper, 0.05))
    axes.set(xlim=(-0.02 * top, top), ylim=(-0.02 * top, top))
    axes.plot(bins.predicted, bins.observed, "o", color=BLUE, markersize=4.5, label="Rows, with 95% interval")
    axes.vlines(bins.predicted, bins.lower, bins.upper, color=BLUE, linewidth=1.2, alpha=0.6)
    axes.plot([0, 1], [0, 1], label="Perfect", zorder=1, **GUIDE)
    legend(axes)
    return figure


def _lift(lift: Lift) -> Figure:
    figure, axes = _share_panel("Rows taken, most probable first", "Positive rows found")
    axes.plot([0, *lift.share], [0, *lift.captured], color=BLUE, label="Model")
    axes.fill_between([0, *lift.share], [0, *lift.share], [0, *lift.captured], color=BLUE, alpha=0.08, lw=0)
    axes.plot([0, 1], [0, 1], label="Rows taken at random", **GUIDE)
    legend(axes)
    return figure


def _precision_recall(event: RareEvent) -> Figure:
    figure, axes = _share_panel("Recall: events caught", "Precision: alarms that are true")
    name = f"Model (average {percent(event.average_precision)})"
    axes.plot(
        [0, *event.recall],
        [event.precision[0], *event.precision],
        color=BLUE,
        drawstyle="steps-pre",
        label=name,
    )
    if event.in_use.precision is not None:
        axes.plot(event.in_use.recall, event.in_use.precision, "o", color=ORANGE, label="In use")
    axes.plot([0, 1], [event.share] * 2, label="Chance", **GUIDE)
    legend(axes)
    return figure


def _scatter(sample: Residuals, heights: list[float], name: str) -> tuple[Figure, Axes]:
    figure, axes = _panel("Predicted", name)
    actual, predicted = np.array(sample.actual), np.array(sample.predicted)
    inside = (sample.lower <= actual) & (actual <= sample.upper)
    style = {"s": np.clip(5000 / len(actual), 5, 20), "alpha": 0.55, "linewidths": 0, "rasterized": True}
    for rows, colour, marker, key in (
        (inside, BLUE, "o", "Inside its 90% interval"),
        (~inside, ORANGE, "^", "Outside"),
    ):
        axes.scatter(
            predicted[rows], np.array(heights)[rows], color=colour, marker=marker, label=key, **style
        )
    as_amounts(axes.xaxis, axes.yaxis)
    legend(axes)
    return figure, axes


def _predictions(sample: Residuals) -> Figure:
    figure, axes = _scatter(sample, sample.actual, "Actual")
    ends = [min(sample.predicted), max(sample.predicted)]
    axes.plot(ends, ends, color=INK, linewidth=1)
    return figure


def _residuals(sample: Residuals) -> Figure:
    figure, axes = _scatter(
        sample, np.subtract(sample.actual, sample.predicted).tolist(), "Actual \N{MINUS SIGN} predicted"
    )
    axes.axhline(0, color=INK, linewidth=1)
    return figure


def _importance(inputs: list[Importance]) -> Figure:
    figure, axes = _panel("Share of the loss added by shuffling", "", (5.6, 0.8 + 0.27 * len(inputs)))
    shares = [each.share for each in inputs]
    bars = axes.barh(range(len(inputs)), shares, height=0.65, color=BLUE)
    axes.bar_label(bars, [percent(share) for share in shares], padding=3, color=INK, fontsize=8.5)
    axes.set_yticks(range(len(inputs)), [plain(each.column, 32) for each in inputs])
    axes.set(xlim=(0, 1.18 * max(*shares, 0.01)), ylim=(len(inputs) - 0.5, -0.5))
    axes.yaxis.grid(False)
    as_percent(axes.xaxis)
    return figure
