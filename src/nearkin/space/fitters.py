"""Fit a metric to training rows."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from nearkin.numerics.whitening import whitening
from nearkin.runtime.arrays import Ints
from nearkin.runtime.errors import InputError
from nearkin.runtime.progress import stage
from nearkin.space.encoding import Encoding
from nearkin.space.information import mutual_information
from nearkin.space.learned.learning import learn
from nearkin.space.learned.network import Ensemble
from nearkin.space.space import METRICS, Space
from nearkin.space.training_rows import TrainingRows

_INFORMATION_ROWS = 50_000  # more would hardly change a histogram
_IMPORTANCE_ROWS = 2_000  # give each input's share to about two digits
_MOST_WHITENED = 4_096  # coordinates; the time grows with their cube


class Fitted(NamedTuple):
    space: Space
    for_fold: Callable[[int], Space]
    """The same kind of map, made without the outcomes of that fold's queries."""
    for_part: Callable[[int], Space] | None = None
    """Likewise without a part's rows. None for a metric that reads no outcomes."""


def fit_metric(training: TrainingRows, metric: str) -> Fitted:
    return _FITTERS[metric](training)


def _standard(training: TrainingRows) -> Fitted:
    notes = [
        f"{training.columns[column].name!r} has too many levels for an indicator each, "
        "so the rarer ones share a few coordinates."
        for column in training.features.columns[training.encoding.signed == 1]
    ]
    space = _space(training, "standard", training.encoding, *notes)
    return Fitted(space, lambda _: space)


def _informed(training: TrainingRows) -> Fitted:
    def fit(rows: Ints) -> Space:
        encoding, rows = training.encoding, training.sample(rows, _INFORMATION_ROWS)
        points = encoding.apply(training.values[rows])
        found = mutual_information(points, training.outcomes[rows], classes=training.n_classes > 0)
        if found.significant:
            weighted = replace(encoding, scales=encoding.scales * np.sqrt(found.nats))
            return _space(training, "mutual-information", weighted)
        note = "No single input is informative about the outcome, so all have equal weights."
        return _space(training, "mutual-information", encoding, note)

    return Fitted(
        fit(training.rows),
        lambda fold: fit(training.folds[fold].known),
        lambda part: fit(training.outside(part, training.rows)),
    )


def _whitened(training: TrainingRows) -> Fitted:
    encoding = training.encoding
    if encoding.width > _MOST_WHITENED:
        raise InputError(
            f"The inputs make {encoding.width:,} coordinates, and the mahalanobis metric takes at most "
            f"{_MOST_WHITENED:,}. Use fewer inputs or another metric."
        )
    mixing = whitening(lambda rows: encoding.apply(training.values[rows]), len(training.values), None)
    space = _space(training, "mahalanobis", replace(encoding, mixing=mixing))
    return Fitted(space, lambda _: space)


def _learned(training: TrainingRows) -> Fitted:
    with stage("Learning the metric"):
        learnt = learn(training)
    space = _space(training, "learned", learnt.whole)

    def version(networks: Ensemble) -> Space:
        return replace(space, mapping=networks.stretched(training.stretches))

    return Fitted(
        space, lambda fold: version(learnt.for_fold(fold)), lambda part: version(learnt.for_part(part))
    )


_FITTERS = dict(zip(METRICS, (_standard, _informed, _whitened, _learned), strict=True))


def _space(training: TrainingRows, metric: str, mapping: Encoding | Ensemble, *notes: str) -> Space:
    stretched = mapping.stretched(training.stretches) if training.column_weights else mapping
    if isinstance(stretched, Ensemble):
        influence = stretched.influence(training.values[training.sample(training.rows, _IMPORTANCE_ROWS)])
    else:
        assert isinstance(mapping, Encoding)
        influence = mapping.influence(training.encoding) * training.stretches**2
    shares = np.bincount(training.features.columns, influence + np.finfo(float).tiny, len(training.columns))
    names = [column.name for column in training.columns]
    return Space(metric, names, training.features, stretched, shares / shares.sum(), list(notes))
