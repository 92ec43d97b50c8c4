"""Do rows come in groups, such as the visits of one patient, that a random split would put on both sides?"""

import re
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from nearkin.numerics.hashing import row_hashes
from nearkin.numerics.sampling import at_most
from nearkin.numerics.uncertainty import Design
from nearkin.runtime.arrays import Floats, Ints
from nearkin.runtime.errors import InputError
from nearkin.runtime.words import counted, number, percent
from nearkin.search.index import Index
from nearkin.space.fitters import fit_metric
from nearkin.space.training_rows import TrainingRows
from nearkin.study.results import Finding
from nearkin.tables.columns import UNSEEN, Column
from nearkin.tables.table import Table
from nearkin.train.problem import Problem
from nearkin.train.roles import Role
from nearkin.train.sample import Sample

_FEWEST_ROWS, _MOST_ROWS = 40, 3000  # a test needs the first, and gains little past the second
_FEWEST_GROUPS = 30  # are sampled, however large they are
_MOST_TYPED, _MOST_TRIED = 30, 6  # columns; each try costs five searches
_FOLDS = 4
_FAMILIES_IN_A_GROUP = 3  # near-copies may be found in a few pieces
_MOST_GROUPS = 0.7  # for each row; with more, most groups are a single row
_MOST_CHANCE, _MOST_CHANCE_OF_AN_INPUT = 0.3, 0.125  # that two rows share a group: a few levels are no groups
_NAME_PROMISE, _RUNS_PROMISE = 4, 2  # only order the columns to try
_LEAST_SHARED, _TIMES_CHANCE, _ENOUGH_SHARED = 0.25, 3, 0.7  # of rows have their nearest in their own group
_WORSE, _LEVEL = 1.2, 0.005  # the loss without that group must rise by so much, and so surely
# Without other signs of entities, a warning takes a far larger rise, among ten groups' worth or more.
_FAR_WORSE, _MANY_GROUPS = 1.5, 0.1
_EVEN = 0.8  # groups of equal size have 1; a property has a few common values, and many rare ones
_CLOSE_VALUES = 0.7  # of the gap between the values of two random rows

_ENTITY_NAME = re.compile(
    r"(?i:subject|patient|person|participant|speaker|household|session)"
    r"|(?i:^(user|customer|client|account|device|student|batch|site|group)$|(^|[\W_])id$)|[a-z]I[dD]$"
)


class Suspect(NamedTuple):
    """A column that could name groups. `codes` has an entry for each row of the sample."""

    column: Column
    codes: Ints
    named_so: bool
    like_entities: bool
    """Its name, its even sizes or its being no input suggest people or devices, rather than a property."""
    promise: float


def linked_rows(problem: Problem, sample: Sample, rng: Generator) -> tuple[list[Finding], Sample]:
    """Tries the inputs and the other columns, unless groups are given. The sample gets the groups found."""
    if problem.request.group is not None:
        return [], sample
    table, columns = problem.table, list(problem.roles.inputs)
    others = [name for name, role in problem.roles.left_out.items() if role is not Role.TIME]
    for name in sorted(others, key=lambda name: not _ENTITY_NAME.search(name))[:_MOST_TYPED]:
        with suppress(InputError):  # a column that is not used may be as messy as it likes
            columns.append(table.infer(name))
    suspects = [
        _suspect(table, column, column.name not in problem.roles.left_out, sample) for column in columns
    ]
    found: tuple[list[Finding], Sample] = [], sample
    for suspect in sorted(filter(None, suspects), key=lambda one: -one.promise)[:_MOST_TRIED]:
        if finding := _test(suspect, problem, sample, rng):
            if finding.severity == "warning":
                return [finding], replace(sample, groups=suspect.codes)
            found = found if found[0] else ([finding], replace(sample, groups=suspect.codes))
    return found


def _suspect(table: Table, column: Column, is_input: bool, sample: Sample) -> Suspect | None:
    """Groups are many, none of them is most of the table, and they have more than a row each."""
    if (
        column.kind in ("date", "time")
        or (column.kind == "number" and not column.whole)
        or column.distinct < _FOLDS
    ):
        return None
    values = table.values(column)[sample.positions]
    _, codes, counts = np.unique(values, return_inverse=True, return_counts=True)
    named_so = bool(_ENTITY_NAME.search(column.name))
    chance = float(((counts / len(values)) ** 2).sum())
    if len(counts) > _MOST_GROUPS * len(values) or chance > (
        _MOST_CHANCE if named_so or not is_input else _MOST_CHANCE_OF_AN_INPUT
    ):
        return None
    in_runs = float((np.diff(codes) == 0).mean()) - chance
    evenness = 1 / (chance * len(counts))
    promise = (
        _NAME_PROMISE * named_so
        + _RUNS_PROMISE * in_runs
        + (column.kind == "category")
        + (not is_input)
        + evenness
    )
    return Suspect(column, codes, named_so, named_so or not is_input or evenness >= _EVEN, promise)


def _whole_groups(codes: Ints, sample: Sample, rng: Generator) -> Ints:
    """A few thousand rows in random order, from as few groups as will do, and without copies."""
    rows = np.arange(len(codes)) if sample.groups is None else np.unique(sample.groups, return_index=True)[1]
    if len(rows) < min(
        len(codes), _FAMILIES_IN_A_GROUP * (codes.max() + 1)
    ):  # its groups are the near-copies
        rows = np.unique(row_hashes(sample.values), return_index=True)[1]
    place = rng.permutation(codes.max() + 1)[codes[rows]]
    enough = max(_FEWEST_GROUPS, int(np.searchsorted(np.cumsum(np.bincount(place)), _MOST_ROWS)))
    return rng.permutation(at_most(rows[place <= enough], _MOST_ROWS, rng))


def _test(suspect: Suspect, problem: Problem, sample: Sample, rng: Generator) -> Finding | None:
    name = suspect.column.name
    # An ordinary input draws its own rows together, so only the other inputs may testify.
    used = [at for at, column in enumerate(problem.roles.inputs) if column.name != name or suspect.named_so]
    rows = _whole_groups(suspect.codes, sample, rng)
    values, codes, outcomes = sample.values[rows][:, used], suspect.codes[rows], sample.outcomes[rows]
    folds = np.unique(codes, return_inverse=True)[1] % _FOLDS
    if not used or len(rows) < _FEWEST_ROWS or folds.max() < _FOLDS - 1:
        return None
    try:
        points = fit_metric(
            TrainingRows(values, [problem.roles.inputs[at] for at in used]), "standard"
        ).space.coordinates(values)
    except InputError:  # nothing varies among these rows
        return None
    nearest = Index(points).nearest(None, 1)[1][:, 0]
    shared, chance = (
        float((codes[nearest] == codes).mean()),
        float(((np.bincount(codes) / len(rows)) ** 2).sum()),
    )
    if shared < max(_LEAST_SHARED, min(_TIMES_CHANCE * chance, _ENOUGH_SHARED)):
        return None
    if suspect.column.kind == "number" and not suspect.named_so and _is_amount(codes, nearest, shared):
        return None
    stranger = _nearest_in_other_folds(points, folds)
    with_kin, without = (
        (outcomes[found] != outcomes) * 1.0 if problem.target.classes else np.abs(outcomes[found] - outcomes)
        for found in (nearest, stranger)
    )
    rise = Design.of(len(rows)).mean(without - with_kin)
    if without.mean() <= _WORSE * with_kin.mean() or rise.p_above_zero() > _LEVEL:
        return None
    loss, show = ("error", percent) if problem.target.classes else ("MAE", number)
    message = (
        f"Rows are linked by '{name}': {shared:.0%} have their nearest row in their own group"
        f" ({chance:.0%} by chance). With k = 1 the {loss} is {show(with_kin.mean())},"
        f" but {show(without.mean())} when the neighbour must come from another group."
    )
    evidence = {"same_group": shared, "by_chance": chance}
    evidence |= {"loss_within": float(with_kin.mean()), "loss_across": float(without.mean())}
    if suspect.like_entities or (chance <= _MANY_GROUPS and without.mean() >= _FAR_WORSE * with_kin.mean()):
        advice = f"If new rows will come from new groups, these scores flatter: pass --group '{name}'."
        return Finding("linked-rows", [name], message, advice, evidence)
    advice = (
        f"That does no harm if new rows will have the same values of '{name}', as with districts or brands."
    )
    return Finding("linked-rows", [name], message, advice, evidence, "note")


def _is_amount(codes: Ints, nearest: Ints, shared: float) -> bool:
    """Rows that are alike have close amounts where they have not the same. Close ids mean nothing."""
    apart = codes[nearest] != codes
    if (np.abs(codes[nearest] - codes) == 1).mean() > shared / 2:
        return True
    if apart.sum() < _FEWEST_ROWS or len(np.unique(codes)) < _FEWEST_GROUPS:
        return False
    return bool(
        np.abs(codes[nearest] - codes)[apart].mean() < _CLOSE_VALUES * np.abs(codes[::-1] - codes).mean()
    )


def _nearest_in_other_folds(points: Floats, folds: Ints) -> Ints:
    found = np.empty(len(points), dtype=np.int64)
    for fold in range(_FOLDS):
        others = np.flatnonzero(folds != fold)
        found[folds == fold] = others[Index(points[others]).nearest(points[folds == fold], 1)[1][:, 0]]
    return found


def shared_groups(table: Table, holdout_table: Table, group: str | None) -> list[Finding]:
    if group is None or not holdout_table.has(group):
        return []
    codes = holdout_table.values(table.infer(group, "category"))
    if not (shared := int((codes > UNSEEN).sum())):
        return []
    message = (
        f"{counted(shared, 'row')} of {holdout_table.name} have a value of '{group}' that training has too."
    )
    advice = "If new rows will come from new groups, these scores flatter: keep each group in one table."
    return [Finding("linked-rows", [group], message, advice, {"rows": float(shared)})]


def lone_group(holdout: Sample, group: str | None) -> list[Finding]:
    if group is None or holdout.groups is None or np.ptp(holdout.groups) > 0:
        return []
    message = f"Every scored row has the same '{group}', so the intervals cannot show how groups differ."
    advice = "Another group may score quite differently: hold out more of them, with a larger --holdout."
    return [Finding("one-group", [group], message, advice)]
