"""What is to be predicted, from which columns and rows of a table."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from nearkin.runtime.arrays import Ints
from nearkin.runtime.errors import InputError, option
from nearkin.runtime.words import counted
from nearkin.tables.table import Table
from nearkin.train.duplicates import sets_of_copies
from nearkin.train.request import Request
from nearkin.train.roles import Roles, assign_roles
from nearkin.train.sample import Sample, Skipped, read_sample, require_rows
from nearkin.train.target import Target, read_target

_WIDEST_SPAN = 1e60  # of outcomes: the variance of their squared errors takes its fourth power


@dataclass(frozen=True)
class Problem:
    """`request` spells its single columns as the table does. `copies` is as `sets_of_copies` gives it."""

    table: Table
    request: Request
    target: Target
    roles: Roles
    sample: Sample
    skipped: Skipped
    copies: Ints | None

    @cached_property
    def ids(self) -> list[str | None] | None:
        """One for each row of the table."""
        return None if self.request.id is None else self.table.written(self.request.id).cast(str).to_list()

    def with_counters(self, proven: Collection[str]) -> "Problem":
        """With these of the counters as inputs."""
        roles = assign_roles(self.table, self.request, proven)
        values = self.table.matrix(roles.inputs)[self.sample.positions] if proven else self.sample.values
        return replace(self, roles=roles, sample=replace(self.sample, values=values))


def pose(table: Table, request: Request, target: Target | None = None) -> Problem:
    """Without a `target`, the task is guessed from the target's column."""
    target = target or read_target(table, request)
    id, weight, group, time = (
        None if name is None else table.find(name)
        for name in (request.id, request.weight, request.group, request.time)
    )
    request = replace(request, id=id, weight=weight, group=group, time=time)
    roles = assign_roles(table, request)
    sample, skipped = read_sample(table, roles.inputs, target, weight, group, time)
    require_rows(skipped, len(sample), target, table.name)
    if isinstance(request.k, int) and request.k > len(sample):
        raise InputError(
            f"k is {request.k}, but there are only {counted(len(sample), 'row')}. Choose a smaller k."
        )
    require_variety(sample, target, "the table")
    if not 1 / _WIDEST_SPAN < (span := np.ptp(sample.outcomes)) < _WIDEST_SPAN:
        raise InputError(
            f"The values of {target.column.name!r} span {span:.3g}, too extreme to square and score."
            " Change its unit."
        )
    return Problem(
        table,
        request,
        target,
        roles,
        sample,
        skipped,
        sets_of_copies(sample.values, roles.inputs, sample.outcomes),
    )


def require_variety(sample: Sample, target: Target, where: str) -> None:
    if np.ptp(sample.outcomes) == 0:
        only = f"one class, {target.classes[sample.outcomes[0]]!r}" if target.classes else "one value"
        remedy = f"Change {option('positive')}" if target.positive else "Add rows with other outcomes"
        raise InputError(
            f"In {where}, {target.column.name!r} has only {only}, so there is nothing to learn. {remedy},"
            " or name another target."
        )
