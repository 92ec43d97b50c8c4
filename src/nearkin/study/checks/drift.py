"""Are the latest rows like the earlier ones?"""

import re
from dataclasses import replace
from math import isqrt

import numpy as np
from numpy.random import Generator

from nearkin.model.cross_fit import NO_PART
from nearkin.model.predictor import Predictor
from nearkin.numerics.sampling import at_most
from nearkin.numerics.uncertainty import Design
from nearkin.predict.settings import Settings
from nearkin.runtime.arrays import Bools, Floats
from nearkin.runtime.words import number, percent, quoted
from nearkin.space.fitters import fit_metric
from nearkin.space.training_rows import TrainingRows
from nearkin.study.results import Finding
from nearkin.study.scoring.scores import Scored, constant_answer, tried_on
from nearkin.study.splits import at_random, latest
from nearkin.tables.columns import Column
from nearkin.train.counters import sorted_by_outcome
from nearkin.train.sample import Sample
from nearkin.train.training import with_rows

_LATEST = 0.2  # of the rows, as in the default holdout
_FEWEST_ROWS, _MOST_ROWS = 100, 50_000  # fewer show no change, and more add only time
_MOST_QUERIES, _STALE_QUERIES = 3000, 1000  # the second are paired, so fewer will do
_ENOUGH_TO_QUOTE = 500  # rows give a score to about a tenth
_MOST_DATES = 2  # each order that is tried costs four searches
_LEVEL, _STALE_LEVEL = 0.001, 0.0001  # strict, since every table gets several tests
_STAND_IN_ROWS, _STAND_IN_K = 10_000, 50  # a quick, steady predictor: it need only compare two sets of rows
_NEXT_TO_NOTHING = 0.2  # of the loss of answering blindly
_TAIL = 0.02  # of the values at each end, which could move a mean by themselves
# A change must also be large: two relative rises of the loss, and two gaps in standard deviations.
_WORSE, _STALE, _OUTCOME_GAP, _INPUT_GAP = 0.15, 0.25, 0.2, 0.8

_TIME_NAME = re.compile(r"time|date|day|week|month|quarter|year|period|step|epoch|seq|^t$", re.IGNORECASE)
_BIRTH_NAME = re.compile(r"birth|born|dob", re.IGNORECASE)


def drift(
    predictor: Predictor, sample: Sample, time: str | None, scored: Scored, rng: Generator
) -> list[Finding]:
    """Along the declared `time`; without one, along the first date inputs and then along the file.

    `scored` holds the answers behind the headline.
    """
    inputs = predictor.stored.inputs
    orders: list[tuple[str | None, Floats]] = []
    if sample.times is not None:
        orders.append((time, sample.times))
    else:
        dates = [
            at for at, one in enumerate(inputs) if one.kind == "date" and not _BIRTH_NAME.search(one.name)
        ]
        orders += [(inputs[at].name, sample.values[:, at]) for at in dates[:_MOST_DATES]]
        by_outcome = sorted_by_outcome(sample.outcomes, bool(predictor.classes))
        if not by_outcome and not _sorted_by_an_input(sample, inputs):
            orders.append((None, sample.positions.astype(np.float64)))
    for name, moments in orders:
        rows = at_most(np.flatnonzero(~np.isnan(moments)), _MOST_ROWS, rng)
        if len(rows) < _FEWEST_ROWS or np.ptp(moments[rows]) == 0:
            continue
        if finding := _compare(
            predictor, sample.take(rows), moments[rows], name, time is not None, scored, rng
        ):
            return [finding]
    return []


def _sorted_by_an_input(sample: Sample, inputs: tuple[Column, ...]) -> bool:
    """Such an order shows that input's effect, and nothing about time."""
    for column, values in zip(inputs, sample.values.T, strict=True):
        if column.kind == "date" or (_TIME_NAME.search(column.name) and len(inputs) > 1):
            continue
        steps = np.sign(np.diff(values[~np.isnan(values)]))
        changes = np.count_nonzero(steps)
        if changes and (changes < len(column.levels) or abs(steps.sum()) == changes):
            return True
    return False


def _compare(
    predictor: Predictor,
    sample: Sample,
    moments: Floats,
    order: str | None,
    declared: bool,
    scored: Scored,
    rng: Generator,
) -> Finding | None:
    late = latest(moments, _LATEST)
    control = at_random(rng.permutation(len(sample)), float(late.mean()), None, sample.groups)
    if min(late.sum(), (~late).sum(), control.sum()) < _FEWEST_ROWS * _LATEST / 2:
        return None
    plain = _unflattered(predictor, sample, rng)
    splits = [
        (sample.take(~held), sample.take(at_most(np.flatnonzero(held), _MOST_QUERIES, rng)))
        for held in (late, control)
    ]
    on_latest, on_random = (_trial(plain, *split) for split in splits)
    loss_late, loss_random = (each.design.mean(_losses(each)) for each in (on_latest, on_random))
    rise = loss_late.minus(loss_random)
    worse = rise.value > _WORSE * _yardstick(on_random) and rise.p_above_zero() < _LEVEL
    stale = not worse and _goes_stale(plain, sample, moments, late, rng)
    outcome = _outcome_change(predictor, sample, late)
    moved = _moved_inputs(predictor.stored.inputs, sample, late, order, rng)
    if not (worse or stale or outcome or moved):
        return None
    # The headline is one of the two scores, and the other must be the same model's.
    other = (
        (on_random if declared else on_latest)
        if plain is predictor
        else _honest_trial(predictor, *splits[declared])
    )
    latest_rows, random_split = (
        each.headline() for each in ((scored, other) if declared else (other, scored))
    )
    loss, show = ("error", percent) if predictor.classes else ("RMSE", number)
    where = "along the file" if order is None else f"with '{order}'"
    changes = [outcome] * bool(outcome) + [f"{quoted(moved, 3)} moved"] * bool(moved and not outcome)
    changes += ["older rows predict them worse than recent ones"] * stale
    or_more = " or more" * (not declared and plain is not predictor)  # its metric has learned from such rows
    message = (
        f"The rows change {where}: the {loss} is {show(latest_rows)}{or_more} on the"
        f" {'latest rows' if declared else f'last {late.mean():.0%}'} and {show(random_split)} on"
        f" {'a random split' if declared else 'the holdout'}{''.join(f'; {change}' for change in changes)}."
    )
    if declared:
        advice = "The scores above are for the latest rows. Fit again as new rows arrive."
    elif order is None and (worse or stale):
        advice = (
            "If the file is in time order, expect worse than the scores above on future rows."
            " To score on the latest, number the rows in a new column and name it with --time."
        )
    elif order is None:
        advice = "This does no clear harm yet. If the file is in time order, watch the scores on new rows."
    else:
        advice = f"To score on future rows, pass --time '{order}'."
    evidence = {"latest_rows": latest_rows, "random_split": random_split}
    columns = moved if order is None else [order, *moved]
    return Finding("drift", columns, message, advice, evidence, "warning" if worse or stale else "note")


def _unflattered(predictor: Predictor, sample: Sample, rng: Generator) -> Predictor:
    """A learned metric remembers the rows it learned from, so a plainer one stands in for it."""
    if predictor.stored.space.metric != "learned":
        return predictor
    part, stored = sample.take(at_most(len(sample), _STAND_IN_ROWS, rng)), predictor.stored
    rows = TrainingRows(part.values, stored.inputs, part.outcomes, len(predictor.classes))
    stored = replace(stored, space=fit_metric(rows, "mutual-information").space)
    return replace(predictor, stored=stored, settings=Settings(k=min(_STAND_IN_K, isqrt(len(sample)) // 2)))


def _trial(predictor: Predictor, stored: Sample, queries: Sample) -> Scored:
    """The same metric and settings on other stored rows."""
    settings = replace(predictor.settings, k=min(predictor.settings.k, len(stored)))
    return tried_on(with_rows(replace(predictor, settings=settings), stored), queries, intervals=False)


def _honest_trial(predictor: Predictor, stored: Sample, queries: Sample) -> Scored:
    """As `_trial`, with each query in a space that did not learn from it. Each space costs an index."""
    cross_fit, done = predictor.cross_fit, list[Scored]()
    if cross_fit is None:
        return _trial(predictor, stored, queries)
    parts = cross_fit.parts[predictor.stored.source_rows.searchsorted(queries.positions + 1)]
    for part in np.unique(parts).tolist():
        space = predictor.stored.space if part == NO_PART else cross_fit.spaces[part]
        version = replace(predictor, stored=replace(predictor.stored, space=space))
        done.append(_trial(version, stored, queries.take(parts == part)))
        if sum(map(len, done)) >= _ENOUGH_TO_QUOTE:
            break
    return Scored.joined(done)


def _losses(scored: Scored) -> Floats:
    """Squared errors of a number are too heavy-tailed to test."""
    return scored.mistakes() if scored.probabilities is None else scored.squared_errors()


def _yardstick(scored: Scored) -> float:
    """The loss that a rise is measured against. Twice next to nothing is still no change."""
    blind = constant_answer(scored, scored.truth, scored.weights)
    return max(
        scored.design.average(_losses(scored)), scored.design.average(_losses(blind)) * _NEXT_TO_NOTHING
    )


def _goes_stale(predictor: Predictor, sample: Sample, moments: Floats, late: Bools, rng: Generator) -> bool:
    """Do the older half of the earlier rows predict the late ones worse than the newer half?"""
    earlier = rng.permutation(np.flatnonzero(~late))
    halves = np.array_split(earlier[np.argsort(moments[earlier], kind="stable")], 2)
    queries = sample.take(at_most(np.flatnonzero(late), _STALE_QUERIES, rng))
    older, newer = (_trial(predictor, sample.take(half), queries) for half in halves)
    rise = newer.design.mean(_losses(older) - _losses(newer))
    return rise.value > _STALE * _yardstick(newer) and rise.p_above_zero() < _STALE_LEVEL


def _differs(values: Floats, late: Bools, sample: Sample, least: float, tests: int) -> bool:
    """Is the mean of the late rows at least `least` standard deviations from that of the rest, and surely?"""
    contrast = np.where(late, 1 / late.sum(), -1 / (~late).sum())
    gap = abs(float((contrast * values).sum()))
    if gap <= least * values.std() or np.ptp(values) == 0:
        return False
    # The spread is pooled, so that a rare class that is absent from the late rows is no surprise.
    influences = contrast * (values - np.where(late, values[late].mean(), values[~late].mean()))
    estimate = Design.of(len(values), None, sample.groups).estimate(gap, influences)
    pooled = values.std() * np.sqrt((contrast**2).sum())
    estimate = estimate._replace(standard_error=max(estimate.standard_error, pooled))
    return estimate.p_above_zero() < _LEVEL / (2 * tests)


def _tamed(values: Floats) -> Floats:
    """Without gaps, and with the extremes pulled in."""
    missing = np.isnan(values)
    known = np.sort(values[~missing]) if not missing.all() else np.zeros(1)
    low, middle, high = (known[round(share * (len(known) - 1))] for share in (_TAIL, 0.5, 1 - _TAIL))
    return np.asarray(np.where(missing, middle, values).clip(low, high) / (max(-low, high) or 1))


def _outcome_change(predictor: Predictor, sample: Sample, late: Bools) -> str:
    outcomes, classes = sample.outcomes, predictor.classes
    if not classes:
        if not _differs(_tamed(outcomes), late, sample, _OUTCOME_GAP, 1):
            return ""
        return f"the mean goes from {number(outcomes[~late].mean())} to {number(outcomes[late].mean())}"
    before, after = (
        np.bincount(outcomes[rows], minlength=len(classes)) / rows.sum() for rows in (~late, late)
    )
    label = 1 if len(classes) == 2 else int(np.argmax(np.abs(after - before)))
    if not _differs((outcomes == label).astype(np.float64), late, sample, _OUTCOME_GAP, len(classes) - 1):
        return ""
    return f"'{classes[label]}' goes from {percent(before[label])} to {percent(after[label])} of rows"


def _moved_inputs(
    inputs: tuple[Column, ...], sample: Sample, late: Bools, order: str | None, rng: Generator
) -> list[str]:
    rows = at_most(len(sample), 2 * _MOST_QUERIES, rng)
    sample, late = sample.take(rows), late[rows]
    moved = []
    for column, values in zip(inputs, sample.values.T, strict=True):
        if column.kind == "date" or column.name == order or not 0 < late.sum() < len(late):
            continue
        if column.kind == "category":
            levels, counts = np.unique(values, return_counts=True)
            values = (values == levels[counts.argmax()]).astype(np.float64)
        if _differs(_tamed(values), late, sample, _INPUT_GAP, len(inputs)):
            moved.append(column.name)
    return moved
