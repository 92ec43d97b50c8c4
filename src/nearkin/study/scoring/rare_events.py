"""Where one of two classes is rare, the error rate hides what matters: events caught, and false alarms."""

import numpy as np

from nearkin.model.predictor import Predictor
from nearkin.runtime.arrays import Bools
from nearkin.study.results import Alarms, RareEvent
from nearkin.study.scoring.figure_data import along_curve, from_the_top, rounded
from nearkin.study.scoring.scores import Scored

_RARE = 0.25  # of the stored rows, at most
_THRESHOLDS = (0.9, 0.7, 0.5, 0.3, 0.2, 0.1, 0.05, 0.02, 0.01, 0.005, 0.002, 0.001)
_LOWEST = 0.4  # of the event's rate; below that, nearly every row would raise an alarm


def rare_event(predictor: Predictor, scored: Scored) -> RareEvent | None:
    if len(predictor.classes) != 2 or scored.probabilities is None:
        return None
    totals = np.bincount(predictor.outcomes.astype(np.int64), predictor.weights, 2)
    label, rate = int(totals[1] <= totals[0]), totals.min() / totals.sum()
    happened, risks = scored.truth == label, scored.probabilities[:, label]
    if rate > _RARE or not happened.any():
        return None

    def alarms(threshold: float, raised: Bools) -> Alarms:
        hits, events, called = (
            scored.design.average(np.asarray(rows, np.float64))
            for rows in (raised & happened, happened, raised)
        )
        counts = (int(np.count_nonzero(raised & rows)) for rows in (happened, ~happened))
        return Alarms(threshold, next(counts), next(counts), hits / events, hits / called if called else None)

    threshold = predictor.settings.threshold
    in_use = alarms(round(threshold if label else 1 - threshold, 12), scored.prediction == label)
    others = [
        alarms(each, risks >= each)
        for each in _THRESHOLDS
        if each >= _LOWEST * rate and each != in_use.threshold
    ]
    hits, false_alarms = (totals[1:] for totals in from_the_top(scored, label))
    recall, precision = hits / hits[-1], hits / (hits + false_alarms)
    kept = along_curve(recall + np.cumsum(np.abs(np.diff(precision, prepend=precision[0]))))
    return RareEvent(
        predictor.classes[label],
        int(happened.sum()),
        float(hits[-1]),
        in_use,
        sorted(
            [in_use, *(each for each in others if each.precision is not None)],
            key=lambda each: -each.threshold,
        ),
        rounded(recall[kept]),
        rounded(precision[kept]),
        float(np.diff(recall, prepend=0) @ precision),
        scored.weights is not None,
    )
