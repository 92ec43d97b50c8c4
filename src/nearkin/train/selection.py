"""Choose the metric and the settings on training rows alone.

Every metric is scored on the same validation rows. A metric that is fitted to outcomes is fitted afresh
without them, since a row that shaped the metric would find its own kind too easily.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from math import ceil, isqrt
from typing import NamedTuple

import numpy as np

from nearkin.model.rule import Rule
from nearkin.numerics.uncertainty import Design
from nearkin.predict.averages import CANDIDATE_KS
from nearkin.predict.settings import Settings
from nearkin.runtime.arrays import Floats, Ints
from nearkin.runtime.errors import InputError
from nearkin.runtime.progress import stage
from nearkin.search.rows import HandedOver
from nearkin.space.features import TypedColumn
from nearkin.space.fitters import fit_metric
from nearkin.space.space import METRICS, Space
from nearkin.space.training import Training
from nearkin.study.results import Candidate, KCurve
from nearkin.train.folds import Structure
from nearkin.train.tuning import Batch, Trial

COVERAGE = 0.9
_BATCH_QUERIES = 250
_BATCH_CELLS = 2**21
_MOST_ENTRIES = 2**22
_TRAINING_QUERIES = 1_000
_MOST_ENCODED_CELLS = 2**26
_MOST_WHITENED = 256  # in more dimensions whitening is slow, and mostly magnifies noise
_CLEARLY = 0.75  # standard errors
# A gain below the first share of the loss is not worth a more elaborate metric. One above the second is
# taken even if uncertain: on small tables hardly any gain is certain, and passing them up costs dearly.
_WORTH = (0.01, 0.03)


@dataclass(frozen=True)
class Validation:
    """Training rows predicted from other rows. `nearest` is the distance to the nearest of those."""

    rows: Ints
    predictions: Floats
    nearest: Floats


@dataclass(frozen=True)
class Choice:
    space: Space
    settings: Settings
    candidates: list[Candidate]
    curve: KCurve
    validation: Validation


class _Entry(NamedTuple):
    space: Space
    settings: Settings
    losses: Floats
    curve: KCurve
    validation: Validation


def choose(
    matrix: Floats,
    columns: Sequence[TypedColumn],
    y: Ints | Floats,
    *,
    n_classes: int,
    weights: Floats | None = None,
    structure: Structure = Structure(),  # noqa: B008 (a tuple)
    metric: str = "auto",
    k: int | str = "auto",
    column_weights: Mapping[str, float] | None = None,
    seed: int = 0,
    backend: str = "auto",
    n_jobs: int | None = None,
) -> Choice:
    """`y` holds class codes, or values if `n_classes` is 0. A given `k` means the plain vote or mean."""
    fixed_k = _fixed_k(k, len(matrix))
    training = Training(matrix, columns, y, n_classes, weights, column_weights, structure, seed, n_jobs)
    metrics = _worth_trying(training) if metric == "auto" else [metric]
    entries = [_enter(training, name, fixed_k, backend) for name in metrics]
    rows = entries[0].validation.rows
    design = Design.of(
        len(rows), training.row_weights[rows], None if structure.groups is None else structure.groups[rows]
    )
    best = min(entries, key=lambda entry: design.average(entry.losses))

    def clearly_worse(entry: _Entry) -> bool:
        gap = design.mean(entry.losses - best.losses)
        return bool(
            gap.value
            > np.clip(_CLEARLY * gap.standard_error, *np.multiply(_WORTH, design.average(best.losses)))
        )

    chosen = next(entry for entry in entries if not clearly_worse(entry))
    loss_name = "Brier score" if n_classes else "mean squared error"
    candidates = [
        Candidate(each.space.metric, each.settings.k, loss_name, design.average(each.losses), each is chosen)
        for each in entries
    ]
    settings = replace(chosen.settings, far=_far(chosen.validation.nearest))
    if not n_classes:
        settings = replace(settings, margin=_margin(np.sqrt(chosen.losses), design.shares))
    return Choice(chosen.space, settings, candidates, chosen.curve, chosen.validation)


def _worth_trying(training: Training) -> list[str]:
    if training.column_weights:  # the user has said what is similar
        return ["standard"]
    width = training.encoding.width
    if len(training.rows) * width > _MOST_ENCODED_CELLS:  # the other metrics would crowd the memory
        return ["learned"]
    return [metric for metric in METRICS if metric != "mahalanobis" or width <= _MOST_WHITENED]


def _fixed_k(k: int | str, rows: int) -> int | None:
    if k in ("auto", "sqrt"):
        return None if k == "auto" else isqrt(rows)
    if int(k) > rows:
        raise InputError(f"k is {k}, but there are only {rows} training rows. Choose a k of at most {rows}.")
    return int(k)


def _enter(training: Training, metric: str, fixed_k: int | None, backend: str) -> _Entry:
    space, fold_space = fit_metric(training, metric)
    independent, folds = training.structure.independent, training.folds
    others = len(training.rows) - 1 if independent else min(len(fold.known) for fold in folds)
    ks = np.unique(np.minimum([*CANDIDATE_KS, fixed_k or 1], others))
    with stage(f"Validating the {metric} metric"):
        batches, shared = [], None
        for number, fold in enumerate(folds):
            judged = fold_space(number)
            known = training.rows if independent else fold.known
            rule = shared or _rule(training, judged, known, backend)
            shared = rule if independent and judged is space else None
            queries = training.sample(fold.queries, _MOST_ENTRIES // int(ks[-1] * len(folds)) + 1)
            points = judged.coordinates(training.matrix[queries], training.n_jobs)
            batches += _search(training, rule, queries, points, int(ks[-1]), leave_out=independent)
        trial = Trial(batches, ks, training.n_jobs)
        # The learned metric was trained for exponential weights; offering it others only adds noise.
        settings = Settings(fixed_k) if fixed_k else trial.best_settings(exponential_only=metric == "learned")

        stored = training.sample(np.arange(len(known)), _TRAINING_QUERIES)
        seeing = _search(
            training, rule, known[stored], rule.index.points_of(stored), int(ks[-1]), leave_out=False
        )
        training_errors = Trial(seeing, ks, training.n_jobs).errors(Settings(1))
        curve = KCurve(
            "error" if training.n_classes else "RMSE", ks.tolist(), training_errors, trial.errors(settings)
        )

        predictions = trial.each(lambda batch: batch.predict(settings, [settings.k])[0])
    validation = Validation(
        np.concatenate([batch.rows for batch in batches]),
        np.vstack(predictions) if training.n_classes else np.concatenate(predictions)[:, 0],
        np.concatenate([batch.neighbours.distances[batch.neighbours.starts[:-1]] for batch in batches]),
    )
    losses = np.concatenate([batch.losses(part) for batch, part in zip(batches, predictions, strict=True)])
    return _Entry(space, settings, losses, curve, validation)


def _rule(training: Training, space: Space, known: Ints, backend: str) -> Rule:
    points = HandedOver(space.coordinates(training.matrix[known], training.n_jobs))
    outcomes, weights = training.outcomes[known], training.row_weights[known]
    return Rule(
        points, outcomes, training.n_classes, Settings(1), weights, backend=backend, n_jobs=training.n_jobs
    )


def _search(
    training: Training, rule: Rule, rows: Ints, points: Floats, k: int, *, leave_out: bool
) -> list[Batch]:
    """With `leave_out`, the rule stores every training row, and each query is kept from its own."""
    found = rule.index.neighbours(points, k, leave_out=rows if leave_out else None)
    size = min(_BATCH_QUERIES, _BATCH_CELLS // (len(CANDIDATE_KS) * max(1, training.n_classes)) + 1)
    batches = []
    for first in range(0, len(rows), size):
        at = slice(first, first + size)
        outcomes, weights = training.outcomes[rows[at]], training.row_weights[rows[at]]
        batches.append(Batch(rule, rows[at], points[at], found.part(first, first + size), outcomes, weights))
    return batches


def _margin(misses: Floats, shares: Floats) -> float:
    """The split-conformal half width: the miss that a new row stays within, `COVERAGE` of the time."""
    rank = min(len(misses), ceil(COVERAGE * (len(misses) + 1)))
    return float(np.quantile(misses, (rank - 0.5) / len(misses), method="inverted_cdf", weights=shares))


def _far(nearest: Floats) -> float | None:
    """Well beyond where nearly every row has a neighbour. None where nearly every row has an exact match."""
    return 1.5 * float(np.quantile(nearest, 0.995)) or None
