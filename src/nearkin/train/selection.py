"""Choose the metric and the settings on training rows alone.

Every metric is scored on the same validation rows. A metric that is fitted to outcomes is fitted afresh
without them, since a row that shaped the metric would find its own kind too easily.
"""

from collections.abc import Sequence
from dataclasses import replace
from math import isqrt
from typing import NamedTuple

import numpy as np

from nearkin.numerics.uncertainty import Design
from nearkin.predict.intervals import Intervals
from nearkin.predict.outcomes import squared_errors
from nearkin.predict.settings import Settings
from nearkin.runtime.arrays import Floats, Ints
from nearkin.runtime.errors import InputError
from nearkin.runtime.progress import stage
from nearkin.space.features import TypedColumn
from nearkin.space.fitters import Fitted, fit_metric
from nearkin.space.space import METRICS, Space
from nearkin.space.training_rows import TrainingRows
from nearkin.train.comparison import Candidate, KCurve
from nearkin.train.folds import make_folds
from nearkin.train.request import Request
from nearkin.train.sample import Sample
from nearkin.train.tuning import least_doubt
from nearkin.train.validator import Validation, Validator

_MOST_ENCODED_CELLS = 2**26  # 512 MB; beyond it, only the learned metric's few coordinates are tried
_MOST_WHITENED = 256  # in more dimensions whitening is slow, and mostly magnifies noise
_NETWORKS_COMPARED = 3  # each costs an index
_MOST_GAINED = 0.25  # of the loss; more than that is the noise of a small table
_CLEARLY = 0.75  # standard errors
# A gain below the first share of the loss is not worth a more elaborate metric. One above the second is
# taken even if uncertain: on small tables hardly any gain is certain, and passing them up costs dearly.
_WORTH = (0.01, 0.03)
_NEARLY_ALL, _WELL_BEYOND = 0.995, 1.5  # a row is far if it lies well beyond the reach of nearly all


class Choice(NamedTuple):
    space: Space
    settings: Settings
    intervals: Intervals | None
    curve: KCurve
    candidates: list[Candidate]
    validated: Ints
    """The rows that `validation` has answers for."""
    validation: Validation
    parts: Ints
    spaces: tuple[Space, ...]
    """The metric without each of the rows' `parts`, if it reads outcomes."""
    intervals_of_spaces: Intervals | None


class _Tried(NamedTuple):
    fitted: Fitted
    settings: Settings
    curve: KCurve
    validation: Validation
    errors: Floats
    """Each validation row's squared error, as it is expected to be under the whole metric."""


def choose(rows: Sample, columns: Sequence[TypedColumn], n_classes: int, request: Request) -> Choice:
    """`n_classes` is 0 for a regression. A k that the `request` gives means the plain vote or mean."""
    fixed_k = _fixed_k(request.k, len(rows))
    folds, parts = make_folds(rows.outcomes, rows.groups, rows.times, request.seed)
    training = TrainingRows(
        rows.values,
        columns,
        rows.outcomes,
        n_classes,
        rows.weights,
        request.column_weights,
        rows.groups,
        folds,
        request.seed,
        parts,
    )
    validator = Validator(training, rows.times is not None, fixed_k, request.backend)
    metrics = _worth_trying(training) if request.metric == "auto" else [request.metric]
    chosen, candidates = _simplest_good(validator, [_try(validator, metric, fixed_k) for metric in metrics])
    (space, _, for_part), settings, curve, validation, _ = chosen
    # Where nearly every row has an exact match, no distance can be called far.
    settings = replace(
        settings, far=_WELL_BEYOND * float(np.quantile(validation.nearest, _NEARLY_ALL)) or None
    )
    if n_classes and not fixed_k:
        settings, validation = _with_doubt(validator, settings, validation)
    intervals, of_spaces = (None, None) if n_classes else _intervals(validator, chosen)
    spaces = () if for_part is None else tuple(map(for_part, range(parts.max() + 1)))
    return Choice(
        space, settings, intervals, curve, candidates, validator.rows, validation, parts, spaces, of_spaces
    )


def _simplest_good(validator: Validator, tried: list[_Tried]) -> tuple[_Tried, list[Candidate]]:
    """The first that is not clearly worse than the best."""
    training, rows = validator.training, validator.rows
    design = Design.of(
        len(rows), training.row_weights[rows], None if training.groups is None else training.groups[rows]
    )
    errors = [each.errors for each in tried]
    losses = [design.average(each) for each in errors]
    gaps = (design.mean(each - errors[np.argmin(losses)]) for each in errors)
    chosen = next(
        each
        for each, gap in zip(tried, gaps, strict=True)
        if gap.value <= np.clip(_CLEARLY * gap.standard_error, *np.multiply(_WORTH, min(losses)))
    )
    loss_name = "Brier score" if training.n_classes else "mean squared error"
    return chosen, [
        Candidate(each.fitted.space.metric, each.settings.k, loss_name, loss, each is chosen)
        for each, loss in zip(tried, losses, strict=True)
    ]


def _with_doubt(
    validator: Validator, settings: Settings, validation: Validation
) -> tuple[Settings, Validation]:
    training, rows, averages = validator.training, validator.rows, validation.averages
    base = (
        np.bincount(training.outcomes, training.row_weights, training.n_classes) / training.row_weights.sum()
    )
    doubt = least_doubt(averages, training.outcomes[rows].astype(np.int64), base, training.row_weights[rows])
    return replace(settings, doubt=doubt), validation._replace(averages=averages + doubt * (base - averages))


def _intervals(validator: Validator, chosen: _Tried) -> tuple[Intervals, Intervals | None]:
    """For answers in the whole space, and for those in the parts' spaces if it has any."""
    training, (space, _, for_part), signs = validator.training, chosen.fitted, chosen.validation.signs
    outcomes, weights = (
        training.outcomes[validator.rows].astype(np.float64),
        training.row_weights[validator.rows],
    )
    in_folds = Intervals.fit(signs, outcomes, weights)
    if for_part is None or len(training.folds) == 1:
        return in_folds, None if for_part is None else in_folds
    # Neighbours lie further off in a space of several networks than in that of one. The misses stay honest.
    in_whole = Validation.of(validator.search(lambda _: space)[0], replace(chosen.settings, ridge=None)).signs
    return Intervals.fit(in_whole._replace(predictions=signs.predictions), outcomes, weights), in_folds


def _worth_trying(training: TrainingRows) -> list[str]:
    if training.column_weights:  # the user has said what is similar
        return ["standard"]
    width = training.encoding.width
    if len(training.rows) * width > _MOST_ENCODED_CELLS:
        return ["learned"]
    return [metric for metric in METRICS if metric != "mahalanobis" or width <= _MOST_WHITENED]


def _fixed_k(k: int | str, rows: int) -> int | None:
    if k in ("auto", "sqrt"):
        return None if k == "auto" else isqrt(rows)
    if int(k) > rows:
        raise InputError(f"k is {k}, but there are only {rows} training rows. Choose a k of at most {rows}.")
    return int(k)


def _try(validator: Validator, metric: str, fixed_k: int | None) -> _Tried:
    training = validator.training
    fitted = fit_metric(training, metric)
    with stage(f"Validating the {metric} metric"):
        trial, seeing = validator.search(fitted.for_fold)
        # The learned metric was trained for exponential weights; offering it others only adds noise.
        settings = Settings(fixed_k) if fixed_k else trial.best_settings(exponential_only=metric == "learned")
        if not training.n_classes:
            settings = settings.keeping_sign(training.outcomes)
        by_k = seeing.errors(Settings(1)), trial.errors(settings)
        curve = KCurve("error" if training.n_classes else "RMSE", validator.ks.tolist(), *by_k)
        validation, folds = Validation.of(trial, settings), len(training.folds)
        errors = squared_errors(
            validation.averages, training.outcomes[validator.rows], training.n_classes > 0
        )
        loss = np.average(errors, weights=trial.weights)
        if metric == "learned" and folds >= _NETWORKS_COMPARED and loss > 0:
            # Single networks were validated. Joining them takes out most of what they disagree on.
            spaces = list(map(fitted.for_fold, range(_NETWORKS_COMPARED)))
            errors *= 1 - min(_MOST_GAINED, validator.disagreement(spaces, settings) * (1 - 1 / folds) / loss)
        return _Tried(fitted, settings, curve, validation, errors)
