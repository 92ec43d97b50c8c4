"""The single rows that the report shows."""

import numpy as np

from nearkin.model.explaining import explain
from nearkin.model.predictor import Predictor
from nearkin.predict.intervals import LEVEL
from nearkin.runtime.words import number
from nearkin.study.results import Contradiction, Example
from nearkin.study.scoring.scores import Scored
from nearkin.tables.table import Table
from nearkin.train.sample import Sample
from nearkin.train.training import Trained

_MOST_CONTRADICTIONS = 10
_NEIGHBOURS_SHOWN = 5
_CLEAR_LEAD, _MARGINS = 0.5, 2  # in probability, or in the way to the interval's end: more is a contradiction


def contradictions(trained: Trained) -> list[Contradiction]:
    """The validation rows that their neighbours contradict most."""
    predictor, rows, validation = trained.predictor, trained.choice.validated, trained.choice.validation
    averages, intervals = validation.averages, trained.choice.intervals_of_spaces or trained.choice.intervals
    stored, target = predictor.stored, predictor.target
    truth, show = predictor.outcomes[rows], target.show if target.levels else number
    if intervals is None:
        said, support = averages.argmax(axis=1), averages.max(axis=1).tolist()
        doubt = averages.max(axis=1) - averages[np.arange(len(rows)), truth.astype(np.int64)] - _CLEAR_LEAD
    else:
        said, support = averages[:, 0], [None] * len(rows)
        reaches = intervals.ends(validation.signs, LEVEL) - averages
        doubt = np.abs(said - truth) - _MARGINS * np.where(truth < said, -reaches[:, 0], reaches[:, 1])
    return [
        Contradiction(
            int(stored.source_rows[rows[at]]),
            None if stored.ids is None else stored.ids[rows[at]],
            show(truth[at]),
            show(said[at]),
            support[at],
        )
        for at in np.argsort(-doubt, kind="stable")[:_MOST_CONTRADICTIONS]
        if doubt[at] > 0
    ]


def examples(predictor: Predictor, table: Table, holdout: Sample, scored: Scored) -> list[Example]:
    """A few rows of `holdout`, which comes from `table`: good predictions, and the worst."""
    misses = scored.squared_errors()
    if scored.probabilities is None:
        picks = {
            int(np.argsort(misses)[len(misses) // 2]): "A typical miss",
            int(misses.argmax()): "The largest miss",
        }
    else:
        right = scored.mistakes() == 0
        rarity = 1 / np.bincount(scored.truth)[scored.truth]
        picks = {int(np.argmin(scored.probabilities.max(axis=1))): "A close call"}
        if right.any():  # of the rarest class that it gets right, since the commonest is no feat
            picks = {int(np.lexsort((misses, -rarity * right))[0]): "A confident, correct prediction"} | picks
        if not right.all():
            picks[int(np.argmax(misses * ~right))] = "The most confident mistake"
    shown = []
    for at, title in picks.items():
        position = int(holdout.positions[at])
        explained = explain(predictor, table.take([position]), most=_NEIGHBOURS_SHOWN, first_row=position + 1)
        shown.append(Example(title, predictor.target.show(holdout.outcomes[at]), explained[0]))
    return shown
