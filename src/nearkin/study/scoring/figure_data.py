"""The data behind the report's figures."""

import numpy as np

from nearkin.numerics.uncertainty import wilson
from nearkin.runtime.arrays import Floats, Ints
from nearkin.study.results import Calibration, Lift, Residuals, Roc
from nearkin.study.scoring.scores import Scored, area_under_roc, totals_by_score

# All that a figure can show; the rest would only swell the model file.
_MOST_POINTS, _MOST_CURVES, _MOST_RESIDUALS, _MOST_CONFUSED_CLASSES = 150, 10, 1000, 200
_DIGITS, _LIFT_STEPS = 5, 20
_ROWS_IN_A_BIN, _MOST_BINS = 30, 10  # a rate among fewer rows is mostly noise


def rounded(values: Floats) -> list[float]:
    return [round(value, _DIGITS) for value in values.tolist()]


def _evenly(count: int, most: int) -> np.ndarray:
    return np.linspace(0, count - 1, min(count, most)).round().astype(np.int64)


def along_curve(lengths: Floats) -> Ints:
    """Points evenly spaced by the `lengths` that lead up to them, so that a steep start keeps its shape."""
    return np.unique(np.searchsorted(lengths, np.linspace(0, lengths[-1], _MOST_POINTS)))


def confusion(scored: Scored, n_classes: int) -> list[list[int]] | None:
    """Counts of rows by actual class, then by predicted class."""
    if n_classes > _MOST_CONFUSED_CLASSES:
        return None
    counts = np.bincount(scored.truth * n_classes + scored.prediction, minlength=n_classes**2)
    return [row.tolist() for row in counts.reshape(n_classes, n_classes)]


def from_the_top(scored: Scored, label: int) -> tuple[Floats, Floats]:
    """The weight of positive and negative rows passed, as the threshold falls through every probability."""
    assert scored.probabilities is not None
    totals = totals_by_score(scored.probabilities[:, label], scored.truth == label, scored.design.shares)
    positives, negatives = (np.concatenate([[0], np.cumsum(total[::-1])]) for total in totals[:2])
    return positives, negatives


def roc_curves(scored: Scored, classes: list[str]) -> list[Roc]:
    assert scored.probabilities is not None
    present, counts = np.unique(scored.truth, return_counts=True)
    if len(present) < 2:
        return []
    commonest = np.sort(present[np.argsort(-counts, kind="stable")[:_MOST_CURVES]])
    curves = []
    for label in [1] if len(classes) == 2 else commonest:
        positives, negatives = from_the_top(scored, label)
        hits, alarms = positives / positives[-1], negatives / negatives[-1]
        kept = along_curve(hits + alarms)
        area, _ = area_under_roc(scored.probabilities[:, label], scored.truth == label, scored.design.shares)
        curves.append(Roc(classes[label], rounded(alarms[kept]), rounded(hits[kept]), area))
    return curves


def lift(scored: Scored) -> Lift | None:
    """For two classes. Rows with equal probability are taken in equal parts."""
    if not scored.truth.any():
        return None
    positives, negatives = from_the_top(scored, 1)
    share = np.arange(1, _LIFT_STEPS + 1) / _LIFT_STEPS
    captured = np.interp(share, positives + negatives, positives / positives[-1])
    return Lift(rounded(share), rounded(captured), rounded(captured / share))


def calibration(scored: Scored) -> Calibration:
    assert scored.probabilities is not None
    if scored.probabilities.shape[1] == 2:
        stated, happened = scored.probabilities[:, 1], scored.truth == 1
    else:
        stated, happened = scored.probabilities.max(axis=1), scored.truth == scored.prediction
    cuts = np.linspace(0, 1, int(np.clip(len(scored) // _ROWS_IN_A_BIN, 2, _MOST_BINS)) + 1)[1:-1]
    edges = np.quantile(stated, cuts, method="lower")
    bins = np.unique(np.searchsorted(edges, stated), return_inverse=True)[1]
    shares = scored.design.shares
    totals = np.bincount(bins, shares)
    observed = np.bincount(bins, shares * happened) / totals
    effective_rows = totals**2 / np.bincount(bins, shares**2)
    lower, upper = np.array([wilson(*pair) for pair in zip(observed, effective_rows, strict=True)]).T
    predicted = np.bincount(bins, shares * stated) / totals
    return Calibration(
        rounded(predicted), rounded(observed), rounded(lower), rounded(upper), np.bincount(bins).tolist()
    )


def residuals(scored: Scored) -> Residuals:
    sample = scored.take(_evenly(len(scored), _MOST_RESIDUALS))
    lower, upper = (sample.prediction if end is None else end for end in (sample.lower, sample.upper))
    return Residuals(sample.truth.tolist(), sample.prediction.tolist(), lower.tolist(), upper.tolist())
