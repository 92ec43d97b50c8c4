"""Reserve the holdout in the way that suits the data."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from nearkin.model.cases import Schema
from nearkin.numerics.hashing import row_hashes
from nearkin.numerics.sampling import at_most
from nearkin.runtime.arrays import Bools, Floats, Ints
from nearkin.runtime.errors import InputError
from nearkin.runtime.words import counted, quoted
from nearkin.study.results import Finding
from nearkin.study.splitting.splits import at_random, latest, latest_by_group
from nearkin.train.duplicates import sets_of_copies
from nearkin.train.request import Request
from nearkin.train.sample import Sample
from nearkin.train.target import Target

_WIDEST = 1e60
_ENOUGH_ROWS, _ENOUGH_UNCOMMON = 50_000, 2000


class Division(NamedTuple):
    """`holdout` is None where it is a table of its own. `copies` is as `sets_of_copies` gives it."""

    kind: str
    training: Sample
    holdout: Sample | None
    copies: Ints | None

    @property
    def at_random(self) -> bool:
        return self.kind in ("stratified", "random")

    def with_values(self, values: Floats) -> "Division":
        """The same rows with other inputs. `values` has every row of their table."""
        training = replace(self.training, values=values[self.training.positions])
        holdout = self.holdout and replace(self.holdout, values=values[self.holdout.positions])
        return self._replace(training=training, holdout=holdout)


def divide(sample: Sample, request: Request, target: Target, rng: Generator) -> Division:
    """Copied rows share a group in each part, so that none vouches for another."""
    _require_variety(sample, target, "the table")
    if not 1 / _WIDEST < np.ptp(sample.outcomes) < _WIDEST:
        raise InputError(
            f"The values of {target.column.name!r} span {np.ptp(sample.outcomes):.3g}, too extreme to square"
            " and score. Change its unit."
        )
    copies = sets_of_copies(sample.values, sample.outcomes)
    if request.holdout is None:
        return Division("file", grouped(sample, copies), None, copies)
    if request.time is None and request.group is None:
        sample = grouped(sample, copies)
        held = at_random(
            len(sample), request.holdout, rng, sample.outcomes if target.classes else None, copies
        )
        kind, training = "stratified" if target.classes else "random", sample.take(~held)
        if copies is not None:  # a row is scored once, however often it was copied
            held &= _originals(sample, copies)
    else:
        kept, held = _by_structure(sample, request, request.holdout, target, rng)
        kind, training = "group" if request.time is None else "time", sample.take(kept)
        training = grouped(training, sets_of_copies(training.values, training.outcomes))
    if not held.any() or len(training) < 2:
        raise InputError(
            f"{counted(len(sample), 'row')} cannot be split into rows to learn from and rows to score on."
            " Add rows, or pass --holdout FILE."
        )
    _require_variety(training, target, "the training rows")
    rows = at_most(np.flatnonzero(held), _enough_to_score(training, target), rng)
    return Division(kind, training, sample.take(rows), copies)


def _enough_to_score(training: Sample, target: Target) -> int:
    """Scoring a fixed share of the rows takes quadratic time, and past this many adds little precision."""
    uncommon = 1 - np.bincount(training.outcomes).max() / len(training) if target.classes else 1
    return max(_ENOUGH_ROWS, int(_ENOUGH_UNCOMMON / uncommon))


def grouped(sample: Sample, copies: Ints | None) -> Sample:
    """Copies become groups. Where there are groups already, which copies may span, one of each is kept.

    A lone group cannot be validated against another, so its rows count as independent.
    """
    if sample.groups is not None and np.ptp(sample.groups) == 0:
        sample = replace(sample, groups=None)
    if copies is None:
        return sample
    if sample.groups is None:
        return replace(sample, groups=copies)
    return sample.take(copies == np.arange(len(sample)))


def _originals(sample: Sample, copies: Ints) -> Bools:
    """The first row of each set of copies, and of each further outcome that the set has."""
    first_rows = np.unique(row_hashes(np.column_stack([copies, sample.outcomes])), return_index=True)[1]
    return np.bincount(first_rows, minlength=len(sample)) > 0


def _by_structure(
    sample: Sample, request: Request, share: float, target: Target, rng: Generator
) -> tuple[Bools, Bools]:
    groups, times = sample.groups, sample.times
    for option, name, values in (("--group", request.group, groups), ("--time", request.time, times)):
        if values is not None and np.ptp(values) == 0:
            raise InputError(
                f"Every row has the same {name!r}, so {option} cannot split them. Drop {option}."
            )
    if times is not None and groups is not None:
        return latest_by_group(times, groups, share, rng)
    if times is not None:
        late = latest(times, share)
        return ~late, late
    assert groups is not None
    _, first_rows, group_of_row = np.unique(groups, return_index=True, return_inverse=True)
    one_class_each = target.classes and np.array_equal(
        sample.outcomes[first_rows][group_of_row], sample.outcomes
    )
    held = at_random(len(sample), share, rng, sample.outcomes if one_class_each else None, groups)
    if not held.any():
        raise InputError(
            f"Each class has one value of {request.group!r}, so none can be held out. Name another --group."
        )
    return ~held, held


def _require_variety(sample: Sample, target: Target, where: str) -> None:
    if np.ptp(sample.outcomes) == 0:
        only = f"one class, {target.classes[sample.outcomes[0]]!r}" if target.classes else "one value"
        remedy = "Change --positive" if target.positive else "Add rows with other outcomes"
        raise InputError(
            f"In {where}, {target.column.name!r} has only {only}, so there is nothing to learn. {remedy},"
            " or name another --target."
        )


def describe(division: Division, request: Request, held: int, stored: int, source: str) -> str:
    training = f"{len(division.training):,} rows chose the settings"
    if division.kind == "file":
        return f"{training}; {held:,} in {source} were scored once, and are not kept in the model."
    hows = ["drawn at random"] if division.at_random else []
    if request.time is not None:
        hows.append(f"the latest by '{request.time}'")
    if request.group is not None and division.holdout is not None and division.holdout.groups is not None:
        hows.append(f"from {counted(len(set(division.holdout.groups)), 'other value')} of '{request.group}'")
    scored = f"{held:,} more, {', '.join(hows)}, {'was' if held == 1 else 'were'} scored once"
    return f"{training}; {scored}. The model keeps all {stored:,}."


def division_findings(division: Division, sample: Sample, schema: Schema) -> list[Finding]:
    """`sample` holds the rows that were divided."""
    findings = [] if division.copies is None else [_copies_found(division.copies, sample, schema)]
    if schema.classes and division.holdout is not None:
        absent = ~np.isin(division.holdout.outcomes, division.training.outcomes)
        if absent.any():
            labels = [schema.classes[code] for code in np.unique(division.holdout.outcomes[absent])]
            message = (
                f"No training row has the label of {counted(int(absent.sum()), 'holdout row')}:"
                f" {quoted(labels)}. They count as mistakes."
            )
            advice = "Expect the same of any new class, or merge rare classes."
            findings.append(
                Finding("unseen-label", [schema.target.name], message, advice, {"rows": float(absent.sum())})
            )
    return findings


def _copies_found(copies: Ints, sample: Sample, schema: Schema) -> Finding:
    rows = np.flatnonzero(copies != np.arange(len(copies)))
    tags = [
        column.name
        for column, values in zip(schema.inputs, sample.values.T, strict=True)
        if not np.array_equal(values[rows], values[copies[rows]], equal_nan=True)
    ]
    apart = tags + [schema.target.name] * bool((sample.outcomes[rows] != sample.outcomes[copies[rows]]).any())
    but = f" (apart from {quoted(apart)})" if apart else ""
    message = (
        f"{len(rows):,} of {len(copies):,} rows are copies of another row{but}, far more than chance would"
        " give. None was predicted from its own copy."
    )
    advice = "Remove them if they are there by mistake: each one votes."
    return Finding("copies", tags, message, advice, {"rows": float(len(rows))})
