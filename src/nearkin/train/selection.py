"""Choose the metric and the settings on training rows alone.

Every metric is scored on the same validation rows. A metric that is fitted to outcomes is fitted afresh
without them, since a row that shaped the metric would find its own kind too easily.
"""

from collections.abc import Sequence
from dataclasses import replace
from math import ceil, isqrt
from typing import NamedTuple

import numpy as np

from nearkin.numerics.uncertainty import Design
from nearkin.predict.neighbour_model import NeighbourModel
from nearkin.predict.outcomes import Outcomes, squared_errors
from nearkin.predict.settings import Settings
from nearkin.runtime.arrays import Floats, Ints
from nearkin.runtime.errors import InputError
from nearkin.runtime.progress import stage
from nearkin.search.index import Index
from nearkin.search.rows import HandedOver
from nearkin.space.features import TypedColumn
from nearkin.space.fitters import fit_metric
from nearkin.space.space import METRICS, Space
from nearkin.space.training_rows import TrainingRows
from nearkin.train.comparison import Candidate, KCurve
from nearkin.train.folds import make_folds
from nearkin.train.request import Request
from nearkin.train.sample import Sample
from nearkin.train.tuning import CANDIDATE_KS, Trial, ValidationBatch

COVERAGE = 0.9
_BATCH_QUERIES, _BATCH_CELLS = 250, 2**21  # one thread's work on every k stays in the cache
_MOST_ENTRIES = 2**22  # of all validation lists, which are held at once
_CURVE_QUERIES = 1_000  # are enough to draw the training error
_MOST_ENCODED_CELLS = 2**26  # 512 MB; beyond it, only the learned metric's few coordinates are tried
_MOST_WHITENED = 256  # in more dimensions whitening is slow, and mostly magnifies noise
_CLEARLY = 0.75  # standard errors
# A gain below the first share of the loss is not worth a more elaborate metric. One above the second is
# taken even if uncertain: on small tables hardly any gain is certain, and passing them up costs dearly.
_WORTH = (0.01, 0.03)
_NEARLY_ALL, _WELL_BEYOND = 0.995, 1.5  # a row is far if it lies well beyond the reach of nearly all


class Validation(NamedTuple):
    """Training rows predicted from other rows. `nearest` is the distance to the nearest of those."""

    rows: Ints
    averages: Floats
    nearest: Floats
    losses: Floats
    weights: Floats

    def margin(self, level: float) -> float:
        """The split-conformal half width: the miss that a new row stays within, `level` of the time."""
        middle_of_rank = (min(len(self.rows), ceil(level * (len(self.rows) + 1))) - 0.5) / len(self.rows)
        return float(
            np.quantile(np.sqrt(self.losses), middle_of_rank, method="inverted_cdf", weights=self.weights)
        )


class Choice(NamedTuple):
    space: Space
    settings: Settings
    curve: KCurve
    validation: Validation
    candidates: Sequence[Candidate] = ()


def choose(rows: Sample, columns: Sequence[TypedColumn], n_classes: int, request: Request) -> Choice:
    """`n_classes` is 0 for a regression. A k that the `request` gives means the plain vote or mean."""
    fixed_k = _fixed_k(request.k, len(rows))
    folds = make_folds(rows.outcomes, rows.groups, rows.times, request.seed)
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
    )
    independent = rows.groups is None and rows.times is None
    metrics = _worth_trying(training) if request.metric == "auto" else [request.metric]
    tried = [_validated(training, metric, fixed_k, independent, request.backend) for metric in metrics]
    queries, weights = tried[0].validation.rows, tried[0].validation.weights
    design = Design.of(len(queries), weights, None if rows.groups is None else rows.groups[queries])
    losses = [design.average(each.validation.losses) for each in tried]
    best = tried[np.argmin(losses)]

    def clearly_worse(choice: Choice) -> bool:
        gap = design.mean(choice.validation.losses - best.validation.losses)
        return bool(gap.value > np.clip(_CLEARLY * gap.standard_error, *np.multiply(_WORTH, min(losses))))

    chosen = next(each for each in tried if not clearly_worse(each))
    loss_name = "Brier score" if n_classes else "mean squared error"
    candidates = [
        Candidate(each.space.metric, each.settings.k, loss_name, loss, each is chosen)
        for each, loss in zip(tried, losses, strict=True)
    ]
    # Where nearly every row has an exact match, no distance can be called far.
    far = _WELL_BEYOND * float(np.quantile(chosen.validation.nearest, _NEARLY_ALL)) or None
    margin = None if n_classes else chosen.validation.margin(COVERAGE)
    return chosen._replace(settings=replace(chosen.settings, far=far, margin=margin), candidates=candidates)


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


def _validated(
    training: TrainingRows, metric: str, fixed_k: int | None, independent: bool, backend: str
) -> Choice:
    """`independent` rows are each predicted from all the others; otherwise from their fold's known rows."""
    space, fold_space = fit_metric(training, metric)
    folds = training.folds
    others = len(training.rows) - 1 if independent else min(len(fold.known) for fold in folds)
    ks = np.unique(np.minimum([*CANDIDATE_KS, fixed_k or 1], others))
    with stage(f"Validating the {metric} metric"):
        batches, shared = [], None
        for number, fold in enumerate(folds):
            judged = fold_space(number)
            known = training.rows if independent else fold.known
            model = shared or _neighbour_model(training, judged, known, backend)
            shared = model if independent and judged is space else None
            queries = training.sample(fold.queries, _MOST_ENTRIES // int(ks[-1] * len(folds)) + 1)
            points = judged.coordinates(training.matrix[queries])
            batches += _search(training, model, queries, points, int(ks[-1]), leave_out=independent)
        trial = Trial(batches, ks)
        # The learned metric was trained for exponential weights; offering it others only adds noise.
        settings = Settings(fixed_k) if fixed_k else trial.best_settings(exponential_only=metric == "learned")

        stored = training.sample(np.arange(len(known)), _CURVE_QUERIES)
        seeing = _search(
            training, model, known[stored], model.index.points_of(stored), int(ks[-1]), leave_out=False
        )
        errors = Trial(seeing, ks).errors(Settings(1)), trial.errors(settings)
        averages = np.vstack(trial.each(lambda batch: batch.near.averages(settings)[0]))
    rows = np.concatenate([batch.rows for batch in batches])
    nearest = np.concatenate([batch.near.nearest for batch in batches])
    losses = squared_errors(averages, training.outcomes[rows], training.n_classes > 0)
    curve = KCurve("error" if training.n_classes else "RMSE", ks.tolist(), *errors)
    return Choice(space, settings, curve, Validation(rows, averages, nearest, losses, trial.weights))


def _neighbour_model(training: TrainingRows, space: Space, known: Ints, backend: str) -> NeighbourModel:
    index = Index(HandedOver(space.coordinates(training.matrix[known])), backend=backend)
    outcomes = Outcomes.of_column(training.outcomes[known], training.n_classes, training.row_weights[known])
    return NeighbourModel(index, outcomes, "votes")


def _search(
    training: TrainingRows, model: NeighbourModel, rows: Ints, points: Floats, k: int, *, leave_out: bool
) -> list[ValidationBatch]:
    """With `leave_out`, the model stores every training row, and each query is kept from its own."""
    near = model.search(Settings(k), points, rows if leave_out else None)
    size = min(_BATCH_QUERIES, _BATCH_CELLS // (len(CANDIDATE_KS) * max(1, training.n_classes)) + 1)
    parts = {first: rows[first : first + size] for first in range(0, len(rows), size)}
    return [
        ValidationBatch(
            near.part(first, first + size), part, training.outcomes[part], training.row_weights[part]
        )
        for first, part in parts.items()
    ]
