"""Reserve the holdout in the way that suits the data."""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from nearkin.numerics.hashing import row_hashes
from nearkin.numerics.sampling import at_most
from nearkin.runtime.arrays import Bools, Ints
from nearkin.runtime.errors import InputError, option
from nearkin.runtime.words import counted
from nearkin.study.evaluating import read_labelled
from nearkin.study.record import scoring_for
from nearkin.study.results import Rows
from nearkin.study.splits import at_random, latest, latest_by_group
from nearkin.tables.table import Table
from nearkin.train.duplicates import with_copies_grouped
from nearkin.train.problem import Problem
from nearkin.train.sample import Sample, require_rows
from nearkin.train.training import Trained

# Scoring a fixed share takes quadratic time, and adds little precision past so many rows, and so many
# outside the commonest class.
_ENOUGH_ROWS, _ENOUGH_UNCOMMON = 50_000, 2000


class Split(NamedTuple):
    """Rows of the problem's sample, or None where the holdout is all of another `table`."""

    kind: str
    table: Table
    training: Bools | None = None
    held: Ints | None = None

    @property
    def at_random(self) -> bool:
        return self.kind in ("stratified", "random")


def reserve(problem: Problem, holdout_table: Table | None, rng: Generator) -> Split:
    sample, request, classes = problem.sample, problem.request, problem.target.classes
    if holdout_table is not None:  # read now, so that a fault in it does not wait for the training
        rows, skipped = read_labelled(problem.roles.inputs, scoring_for(problem), holdout_table)
        require_rows(skipped, len(rows), problem.target, holdout_table.name)
        return Split("file", holdout_table)
    assert request.holdout is not None
    if request.time is None and request.group is None:
        held = at_random(
            len(sample), request.holdout, rng, sample.outcomes if classes else None, problem.copies
        )
        kind, kept = "stratified" if classes else "random", ~held
        if problem.copies is not None:  # a row is scored once, however often it was copied
            held &= _originals(sample, problem.copies)
    else:
        kind, (kept, held) = (
            "group" if request.time is None else "time",
            _by_structure(problem, request.holdout, rng),
        )
    if not held.any() or kept.sum() < 2:
        raise InputError(
            f"{counted(len(sample), 'row')} cannot be split into rows to learn from and rows to score on."
            f" Add rows, or give {option('holdout')} a file."
        )
    uncommon = 1 - np.bincount(sample.outcomes[kept]).max() / kept.sum() if classes else 1
    enough = max(_ENOUGH_ROWS, int(_ENOUGH_UNCOMMON / (uncommon or 1)))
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


def _by_structure(problem: Problem, share: float, rng: Generator) -> tuple[Bools, Bools]:
    request, outcomes, groups, times = (
        problem.request,
        problem.sample.outcomes,
        problem.sample.groups,
        problem.sample.times,
    )
    for key, name, values in (("group", request.group, groups), ("time", request.time, times)):
        if values is not None and np.ptp(values) == 0:
            raise InputError(f"Every row has the same {name!r}, so {option(key)} cannot split them. Drop it.")
    if times is not None and groups is not None:
        return latest_by_group(times, groups, share, rng)
    if times is not None:
        late = latest(times, share)
        return ~late, late
    assert groups is not None
    _, first_rows, group_of_row = np.unique(groups, return_index=True, return_inverse=True)
    one_class_each = problem.target.classes and np.array_equal(outcomes[first_rows][group_of_row], outcomes)
    held = at_random(len(outcomes), share, rng, outcomes if one_class_each else None, groups)
    if not held.any():
        raise InputError(
            f"Each class has one value of {request.group!r}, so none can be held out."
            f" Name another {option('group')}."
        )
    return ~held, held


def count_rows(trained: Trained, split: Split, scored: Sample) -> Rows:
    problem, request, held = trained.problem, trained.problem.request, len(scored)
    if split.held is None:
        rest = f"{held:,} in {split.table.name} were scored once, and are not kept in the model."
    else:
        hows = ["drawn at random"] if split.at_random else []
        if request.time is not None:
            hows.append(f"the latest by '{request.time}'")
        if request.group is not None and scored.groups is not None:
            hows.append(f"from {counted(len(set(scored.groups)), 'other value')} of '{request.group}'")
        rest = f"{held:,} more, {', '.join(hows)}, {'was' if held == 1 else 'were'} scored once."
        rest += f" The model keeps all {len(problem.sample):,}."
    description = f"{len(trained.rows):,} rows chose the settings; {rest}"
    return Rows(
        len(trained.rows), held, len(problem.sample), problem.skipped.no_target, split.kind, description
    )
