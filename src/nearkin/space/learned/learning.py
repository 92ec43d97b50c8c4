"""Learn a metric: train a few networks side by side, stop them together, and join them into one map."""

from collections.abc import Callable
from functools import cache
from itertools import cycle
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.random import Generator

from nearkin.numerics.moments import moments
from nearkin.runtime.arrays import Floats, Ints
from nearkin.runtime.blas import one_blas_thread
from nearkin.runtime.progress import reporter
from nearkin.runtime.threads import map_chunks
from nearkin.space.information import mutual_information
from nearkin.space.learned.learner import Examples, Learner
from nearkin.space.learned.network import Ensemble, Network
from nearkin.space.learned.shapes import CHANNELS, ShapeLayout, fit_curves
from nearkin.space.training_rows import Fold, TrainingRows

T = TypeVar("T")

_KNOTS = 80  # let a curve take a step nearly anywhere
_MOST_FEATURES = 600  # a network reads only the most informative of a wider table
_MOST_LEVELS = 20_000  # rarer ones are met too seldom in the batches to be learned
_MOST_CELLS = 2**24  # of one network's examples: 64 MB
_LOCATED_AT_ONCE = 10_000  # rows, so that no float64 copy of all the examples is made
_SCREENING_ROWS, _WATCHED_ROWS, _PRINCIPAL_ROWS = 5_000, 1_000, 3_000  # samples that are precise enough
_MOST_DIMENSIONS, _KEPT_VARIANCE = 40, 0.999  # further axes slow the search and add next to nothing
_NETWORKS, _NETWORKS_IF_ONE_FOLD = 6, 4  # averaging them steadies the map; a large table needs less of that
_STEPS_AT = ([2, 3.5, 4.5, 5.5], [250, 500, 1_200, 3_000])  # log10 of the rows, and the steps that they repay
_USUAL_FEATURES, _FEWER_STEPS = 60, 0.3  # past so many features, the steps fall with this power of them
_DRAWS = 4  # of a row of mean weight in the pool, so that lighter rows are still met
_ROUND = 20  # steps between chances to see Ctrl-C
_NEXT_LOOK = 1.4  # times the steps so far: the validation loss changes ever more slowly


class _Member(NamedTuple):
    learner: Learner
    watched: Ints
    """Its validation examples."""
    weights: Floats


class Learnt(NamedTuple):
    whole: Ensemble
    for_fold: Callable[[int], Ensemble]
    """The networks that did not learn from a fold's queries."""
    for_part: Callable[[int], Ensemble]
    """The network that did not learn from a part's rows."""


def learn(training: TrainingRows) -> Learnt:
    """Each network does without one fold's queries, and without the part that has its number."""
    folds, levels = training.folds, training.features.levels
    curves = {at: fit_curves(training.values[:, at], _KNOTS) for at in np.flatnonzero(levels == 0).tolist()}
    steps = _step_count(len(training.rows), min(len(levels), _MOST_FEATURES))
    count = _NETWORKS_IF_ONE_FOLD if len(folds) == 1 else _NETWORKS
    count = count if training.parts is None else max(count, int(training.parts.max()) + 1)
    generators = np.random.default_rng(training.seed).spawn(count)
    members = [
        _member(training, Fold(queries, training.outside(part, known)), curves, steps, generators[part])
        for part, (queries, known) in zip(range(count), cycle(folds))
    ]
    sample = training.values[training.sample(training.rows, _PRINCIPAL_ROWS)]
    with one_blas_thread():
        networks = _train(members, steps)

    @cache
    def joined(numbers: range) -> Ensemble:
        with one_blas_thread():
            return _joined([networks[number] for number in numbers], sample)

    return Learnt(
        joined(range(count)),
        lambda fold: joined(range(fold, count, len(folds))),
        lambda part: joined(range(part, part + 1)),
    )


def _step_count(rows: int, features: int) -> int:
    """More for more rows, up to a limit; fewer where many features make each step slow."""
    steps = np.interp(np.log10(rows), *_STEPS_AT)
    return int(steps * min(1, (_USUAL_FEATURES / features) ** _FEWER_STEPS))


def _member(
    training: TrainingRows, fold: Fold, curves: dict[int, tuple[Floats, Floats]], steps: int, rng: Generator
) -> _Member:
    levels, used = training.features.levels, _screened(training, fold.known, rng)
    numbers, categories = used[levels[used] == 0], used[levels[used] > 0]
    knots = np.reshape([curves[at][0] for at in numbers], (len(numbers), _KNOTS))
    shapes = np.reshape([curves[at][1] for at in numbers], (len(numbers), _KNOTS, CHANNELS))
    layout = ShapeLayout(np.append(numbers, categories), knots, np.minimum(levels[categories], _MOST_LEVELS))

    known = rng.permutation(fold.known)[: _MOST_CELLS // len(used)]
    rows = np.append(known, rng.permutation(fold.queries)[:_WATCHED_ROWS])
    outcomes, groups = training.outcomes, training.groups
    if not training.n_classes and np.ptp(outcomes):
        spread = moments(outcomes.astype(np.float64)[:, None])
        outcomes = (outcomes - spread.means) * spread.scales
    chunks = np.array_split(rows, len(rows) // _LOCATED_AT_ONCE + 1)
    examples = Examples(
        np.vstack([layout.locate(training.values[chunk]).astype(np.float32) for chunk in chunks]),
        outcomes[rows].astype(np.float32),
        (rows if groups is None else groups[rows]).astype(np.int32),
        training.n_classes > 0,
    )
    weights = training.row_weights[rows]
    learner = Learner(layout, shapes, examples, _pool(weights[: len(known)], rng), steps, rng)
    return _Member(learner, np.arange(len(known), len(rows)), weights[len(known) :])


def _screened(training: TrainingRows, known: Ints, rng: Generator) -> Ints:
    if len(training.features) <= _MOST_FEATURES:
        return np.arange(len(training.features))
    rows = rng.permutation(known)[:_SCREENING_ROWS]
    values = np.nan_to_num(training.values[rows], nan=-np.inf)
    nats = mutual_information(values, training.outcomes[rows], classes=training.n_classes > 0).nats
    return np.sort(np.lexsort((rng.random(len(nats)), -nats))[:_MOST_FEATURES])


def _pool(weights: Floats, rng: Generator) -> Ints:
    """Each example about in proportion to its weight, in random order."""
    if not np.ptp(weights):
        return np.arange(len(weights))
    repeats = (_DRAWS * weights / weights.mean() + rng.random(len(weights))).astype(np.int64)
    return rng.permutation(np.arange(len(weights)).repeat(repeats))


def _train(members: list[_Member], steps: int) -> list[Network]:
    """The networks at the step where they validate best. Pooling them makes that step hard to overfit."""

    def each(task: Callable[[_Member], T]) -> list[T]:
        return map_chunks(lambda at, _: task(members[at]), len(members), 1)

    report, least, best, next_look = reporter(), np.inf, [], 0.0
    for done in range(_ROUND, steps + _ROUND, _ROUND):
        each(lambda member: member.learner.advance(_ROUND))
        report(done, steps)
        if done >= min(next_look, steps):
            next_look = done * _NEXT_LOOK
            loss = sum(each(lambda member: float(member.learner.losses(member.watched) @ member.weights)))
            if loss < least:
                least, best = loss, [member.learner.network() for member in members]
    return best


def _joined(networks: list[Network], features: Floats) -> Ensemble:
    """The networks' coordinates side by side, turned onto the principal axes that hold their variance."""
    points = np.hstack([network.apply(features) for network in networks])
    points -= points.mean(axis=0)
    variances, axes = np.linalg.eigh(points.T @ points)
    needed = np.searchsorted(variances[::-1].cumsum(), _KEPT_VARIANCE * variances.sum()) + 1
    turns = np.split(axes[:, ::-1][:, : min(needed, _MOST_DIMENSIONS)] / len(networks) ** 0.5, len(networks))
    return Ensemble(tuple(network.turned(turn) for network, turn in zip(networks, turns, strict=True)))
