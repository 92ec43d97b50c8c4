"""What a user should know of the columns and rows that were taken in, or left out."""

from collections import Counter

import numpy as np

from nearkin.runtime.words import counted, quoted
from nearkin.study.results import Finding
from nearkin.tables.screening import both_readings, fillers_of
from nearkin.train.problem import Problem
from nearkin.train.roles import Role
from nearkin.train.sample import Sample, Skipped
from nearkin.train.target import Target
from nearkin.train.task import MOST_NUMBERED_CLASSES

_MOST_FILLERS_NAMED = 3
_COULD_BE_CLASSES = 3 * MOST_NUMBERED_CLASSES  # whole numbers, such as the days of a month
_UNFIT = {
    Role.IDENTIFIER: ("identifier", "a value that names a row says nothing of other rows"),
    Role.FREE_TEXT: ("free-text", "free text hardly ever repeats"),
}


def column_findings(problem: Problem) -> list[Finding]:
    findings = []
    for role, (code, why) in _UNFIT.items():
        if names := [name for name, own in problem.roles.left_out.items() if own is role]:
            message = f"Left out {quoted(names)}: {why}."
            findings.append(Finding(code, names, message, "Overrule this with --inputs.", severity="note"))
    if "NA" in problem.target.classes:
        name, advice = problem.target.column.name, "If it means 'not known', pass --missing NA."
        message = f"'NA' was taken as a label, since the other labels of '{name}' are short codes too."
        findings.append(Finding("na-label", [name], message, advice, severity="note"))
    return findings + _guessed_task(problem) + filler_findings(problem)


def _guessed_task(problem: Problem) -> list[Finding]:
    """A few whole numbers may be classes or amounts."""
    column, classes = problem.target.column, problem.target.classes
    if problem.request.task or problem.request.positive:
        return []
    if len(classes) > 2 and all(label.lstrip("-").isdecimal() for label in classes):
        message = f"The {len(classes)} whole numbers of '{column.name}' were taken as classes."
        advice = "Use --task regression if they are amounts, or --positive '>=N' to make two classes."
    elif not classes and column.whole and column.distinct <= _COULD_BE_CLASSES:
        message = f"The {column.distinct} whole numbers of '{column.name}' were taken as amounts."
        advice = "Use --task classification if they are classes."
    else:
        return []
    return [Finding("task-guessed", [column.name], message, advice, severity="note")]


def filler_findings(problem: Problem) -> list[Finding]:
    found = {
        column.name: fillers
        for column in problem.roles.inputs
        if (fillers := fillers_of(problem.table, column))
    }
    if not found:
        return []
    cells = sum(map(Counter, found.values()), Counter[str]())
    named = [value for value, _ in cells.most_common(_MOST_FILLERS_NAMED)]
    message = (
        f"{counted(cells.total(), 'cell')} of {quoted(list(found))} hold {' or '.join(named)}, far from"
        " all the other values. That was taken as a measurement."
    )
    advice = both_readings(named, in_shell=True)  # like all advice, since it is saved with the model
    return [Finding("filler-value", list(found), message, advice, {"cells": cells.total()})]


def row_findings(skipped: Skipped, target: Target, source: str) -> list[Finding]:
    name, findings = target.column.name, []
    if skipped.labels:
        message = (
            f"In {counted(len(skipped.labels), 'row')} of {source},"
            f" '{name}' has a label never seen in training:"
            f" {quoted(list(dict.fromkeys(skipped.labels)))}. They are not scored."
        )
        advice = "Correct the spelling, or fit on rows that have these labels."
        findings.append(
            Finding("unseen-label", [name], message, advice, {"rows": float(len(skipped.labels))})
        )
    for code, count, cause, advice in (
        (
            "no-target",
            skipped.no_target,
            f"no value of '{name}'",
            "Check that these are not unlike the rest.",
        ),
        ("no-weight", skipped.no_weight, "a weight of 0", "Give them a weight if they should count."),
    ):
        if count:
            message = f"Left out {counted(count, 'row')} of {source} with {cause}."
            findings.append(Finding(code, [name], message, advice, {"rows": float(count)}, "note"))
    return findings


def new_label_findings(target: Target, training: Sample, holdout: Sample) -> list[Finding]:
    absent = holdout.outcomes[~np.isin(holdout.outcomes, training.outcomes)] if target.classes else ()
    if not len(absent):
        return []
    labels = quoted([target.classes[code] for code in np.unique(absent)])
    message = (
        f"No training row has the label of {counted(len(absent), 'holdout row')}: {labels}."
        " They count as mistakes."
    )
    advice = "Expect the same of any new class, or merge rare classes."
    return [Finding("unseen-label", [target.column.name], message, advice, {"rows": float(len(absent))})]


def copy_findings(problem: Problem) -> list[Finding]:
    if (copies := problem.copies) is None:
        return []
    sample, rows = problem.sample, np.flatnonzero(copies != np.arange(len(copies)))
    tags = [
        column.name
        for column, values in zip(problem.roles.inputs, sample.values.T, strict=True)
        if not np.array_equal(values[rows], values[copies[rows]], equal_nan=True)
    ]
    relabelled = bool((sample.outcomes[rows] != sample.outcomes[copies[rows]]).any())
    noisy = len(tags) > 1  # a tag is one column, so these differ by noise
    apart = ([] if noisy else tags) + [problem.target.column.name] * relabelled
    but = f" (apart from {quoted(apart)})" if apart else ""
    message = (
        f"{len(rows):,} of {len(copies):,} rows are {'near-' * noisy}copies of another row{but},"
        " far more than chance would give. None was predicted from its own copy."
    )
    advice = "Remove them if they are there by mistake: each one votes."
    return [Finding("copies", [] if noisy else tags, message, advice, {"rows": float(len(rows))})]
