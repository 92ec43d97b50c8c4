"""Reserve the holdout in the way that suits the data."""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from nearkin.numerics.hashing import row_hashes
from nearkin.numerics.sampling import at_most
from nearkin.runtime.arrays import Bools, Ints, frequencies
from nearkin.runtime.errors import InputError, option
from nearkin.runtime.words import counted
from nearkin.study.evaluating import read_labelled
from nearkin.study.lots import draw_lots
from nearkin.study.record import scoring_for
from nearkin.study.results import Rows
from nearkin.study.scoring.scores import Scored
from nearkin.study.splits import at_random, in_folds, latest, latest_by_group
from nearkin.tables.table import Table
from nearkin.train.duplicates import with_copies_grouped
from nearkin.train.problem import Problem
from nearkin.train.sample import Sample, require_rows
from nearkin.train.training import Trained

# Scoring a fixed share takes quadratic time, and adds little precision past so many rows, and so many
# outside the commonest class.
_ENOUGH_ROWS, _ENOUGH_UNCOMMON = 50_000, 2000
_AT_RANDOM = ("stratified", "random")


class Split(NamedTuple):
    """Rows of the problem's sample, or None where the holdout is all of another `table`."""

    kind: str
    table: Table
    training: Bools | None = None
    held: Ints | None = None

    @property
    def at_random(self) -> bool:
        return self.kind in _AT_RANDOM


def reserve(problem: Problem, holdout_table: Table | None, rng: Generator) -> list[Split]:
    """One split, or one for each fold."""
    request = problem.request
    if holdout_table is not None:  # read now, so that a fault in it does not wait for the training
        rows, skipped = read_labelled(problem.roles.inputs, scoring_for(problem), holdout_table)
        require_rows(skipped, len(rows), problem.target, holdout_table.name)
        return [Split("file", holdout_table)]
    sample, share = problem.sample, request.holdout
    assert share is not None
    for key, name, values in (("group", request.group, sample.groups), ("time", request.time, sample.times)):
        if values is not None and np.ptp(values) == 0:
            raise InputError(f"Every row has the same {name!r}, so {option(key)} cannot split them. Drop it.")
    if sample.times is not None and sample.groups is not None:
        kept, held = latest_by_group(sample.times, sample.groups, share, draw_lots(problem))
        return [_split(problem, "time", kept, held, rng)]
    if sample.times is not None:
        late = latest(sample.times, share)
        return [_split(problem, "time", ~late, late, rng)]
    lots = draw_lots(problem)
    strata, groups = _strata(problem), problem.copies if sample.groups is None else sample.groups
    kind = "group" if sample.groups is not None else "random" if strata is None else "stratified"
    if request.folds is None:
        sides = [at_random(lots, share, strata, groups)]
    else:
        folds = in_folds(lots, request.folds, strata, groups)
        if strata is not None:  # as with a holdout, a class that cannot be on both sides stays in training
            folds[frequencies(strata) == frequencies(strata * (folds.max() + 1) + folds)] = -1
        sides = [folds == fold for fold in range(min(request.folds, len(sample) + 1))]
    return [_split(problem, kind, ~held, held, rng) for held in sides]


def _strata(problem: Problem) -> Ints | None:
    """The classes, unless a group holds several."""
    outcomes, groups = problem.sample.outcomes, problem.sample.groups
    if not problem.target.classes or groups is None:
        return outcomes if problem.target.classes else None
    _, first_rows, group_of_row = np.unique(groups, return_index=True, return_inverse=True)
    if not np.array_equal(outcomes[first_rows][group_of_row], outcomes):
        return None
    if len(first_rows) == len(np.unique(outcomes)):
        raise InputError(
            f"Each class has one value of {problem.request.group!r}, so none can be held out."
            f" Name another {option('group')}."
        )
    return outcomes


def _split(problem: Problem, kind: str, kept: Bools, held: Bools, rng: Generator) -> Split:
    sample, request = problem.sample, problem.request
    if kind in _AT_RANDOM and problem.copies is not None:  # a row is scored once, however often it was copied
        held = held & _originals(sample, problem.copies)
    if not held.any() or kept.sum() < 2:
        rows = counted(len(sample), "row")
        if request.folds is not None:
            rows += "" if sample.groups is None else f" in {counted(len(np.unique(sample.groups)), 'group')}"
            raise InputError(
                f"{rows} do not make {request.folds:,} folds, with groups and copies kept whole."
                f" Ask for fewer {option('folds')}."
            )
        raise InputError(
            f"{rows} cannot be split into rows to learn from and rows to score on."
            f" Add rows, or give {option('holdout')} a file."
        )
    uncommon = 1 - np.bincount(sample.outcomes[kept]).max() / kept.sum() if problem.target.classes else 1
    enough = len(sample) if request.folds else max(_ENOUGH_ROWS, int(_ENOUGH_UNCOMMON / (uncommon or 1)))
    return Split(kind, problem.table, kept, at_most(np.flatnonzero(held), enough, rng))


def held_rows(problem: Problem, split: Split) -> Sample:
    assert split.held is not None
    return (with_copies_grouped(problem.sample, problem.copies) if split.at_random else problem.sample).take(
        split.held
    )


def _originals(sample: Sample, copies: Ints) -> Bools:
    """The first row of each set of copies, and of each further outcome that the set has."""
    first_rows = np.unique(row_hashes(np.column_stack([copies, sample.outcomes])), return_index=True)[1]
    return np.bincount(first_rows, minlength=len(sample)) > 0


def count_rows(trained: Trained, split: Split, scored: Scored) -> Rows:
    problem, description = trained.problem, _how_used(trained, split, scored)
    counts = len(trained.rows), len(scored), len(problem.sample), problem.skipped.no_target
    return Rows(*counts, split.kind, description, problem.request.folds)


def _how_used(trained: Trained, split: Split, scored: Scored) -> str:
    request, stored, held = trained.problem.request, len(trained.problem.sample), len(scored)
    if request.folds is not None:
        return (
            f"{held:,} rows were scored once each, in {request.folds} folds,"
            " by a model built without their fold."
            f" Then all {stored:,} chose the settings, and the model keeps them."
        )
    if split.held is None:
        rest = f"{held:,} in {split.table.name} were scored once, and are not kept in the model."
    else:
        hows = ["drawn at random"] if split.at_random else []
        if request.time is not None:
            hows.append(f"the latest by '{request.time}'")
        if request.group is not None and scored.groups is not None:
            hows.append(f"from {counted(len(set(scored.groups)), 'other value')} of '{request.group}'")
        rest = f"{held:,} more, {', '.join(hows)}, {'was' if held == 1 else 'were'} scored once."
        rest += f" The model keeps all {stored:,}."
    return f"{len(trained.rows):,} rows chose the settings; {rest}"
