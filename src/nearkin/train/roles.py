"""Which columns are inputs, and why the others are not."""

from collections import Counter
from collections.abc import Collection
from typing import NamedTuple

from nearkin.runtime.errors import InputError
from nearkin.runtime.words import counted, quoted
from nearkin.study.results import Contract, Finding, Input, LeftOut
from nearkin.tables.columns import Column
from nearkin.tables.parsing.unfit import is_named_as_identifier
from nearkin.tables.screening import both_readings, fillers_of
from nearkin.tables.table import Table
from nearkin.train.request import Request
from nearkin.train.target import MOST_NUMBERED_CLASSES, Target

_MOST_FILLERS_NAMED = 3
_UNFIT_FINDINGS = {
    "identifier": ("identifier", "a value that names a row says nothing of other rows"),
    "free text": ("free-text", "free text hardly ever repeats"),
}


class Declared(NamedTuple):
    inputs: list[Column]
    contract: Contract
    findings: list[Finding]
    counters: list[Column]
    """Left out as identifiers, but only until they prove to predict."""


def declare(
    table: Table, request: Request, target: Target, proven: Collection[str] | None = None
) -> Declared:
    """`proven` names the counters that predict, once that is known."""
    wanted = set(map(table.find, request.inputs))
    categorical = set(map(table.find, request.categorical))
    reasons = _declared_reasons(table, request, target.column.name, wanted)
    names = [name for name in table.names if name != target.column.name and name not in reasons]
    reasons |= {name: "not in --inputs" for name in names if wanted and name not in wanted}
    names = [name for name in names if name not in reasons]
    inferred = iter(table.infer_all([name for name in names if name not in categorical]))
    inputs, counters = [], []
    for name in names:
        column = table.infer(name, "category") if name in categorical else next(inferred)
        overruled = (name in wanted or name in categorical) and column.unfit in _UNFIT_FINDINGS
        if column.unfit and not overruled and name not in (proven or ()):
            reasons[name] = column.unfit
            if column.unfit == "identifier" and column.kind == "number" and not is_named_as_identifier(name):
                counters.append(column)
        else:
            inputs.append(
                table.infer(name, "category") if overruled and column.kind == "category" else column
            )
    left_out = [LeftOut(name, reasons[name]) for name in table.names if name in reasons]
    if not inputs and (proven is not None or not counters):
        why = "; ".join(f"{column.name!r}: {column.reason}" for column in left_out[:8]) or "it has no other"
        raise InputError(
            f"No column of {table.name} is left to predict from ({why}). Add a column that varies, or ask"
            " for an identifier or free text with --inputs."
        )
    contract = Contract(
        target.column.name,
        list(target.classes),
        [
            Input(column.name, "number" if column.kind == "time" else column.kind, _detail(column))
            for column in inputs
        ],
        left_out,
        list(target.positive or target.classes[1:]) if len(target.classes) == 2 else [],
    )
    findings = _unfit_findings(left_out) + _guessed_task(request, target) + _filler_findings(table, inputs)
    return Declared(inputs, contract, findings, counters)


def _declared_reasons(table: Table, request: Request, target: str, wanted: set[str]) -> dict[str, str]:
    """The columns that an option gives another role. Only --exclude forbids also being an input."""
    roles = [("--exclude", name, "excluded") for name in request.exclude] + [
        (option, name, reason)
        for option, name, reason in (
            ("--id", request.id, "names the rows"),
            ("--weight", request.weight, "weighs the rows"),
            ("--group", request.group, "groups the rows"),
            ("--time", request.time, "orders the rows"),
        )
        if name is not None
    ]
    if target in wanted:
        raise InputError(f"{target!r} is the target, so it cannot be in --inputs too.")
    reasons: dict[str, str] = {}
    for option, given, reason in roles:
        name = table.find(given)
        if name == target:
            raise InputError(f"{name!r} is the target, so it cannot be named by {option} too.")
        if option == "--exclude" and name in wanted:
            raise InputError(f"{name!r} is in both --inputs and --exclude. Name it in one of them.")
        if option in ("--id", "--weight") and reasons.get(name) == "excluded":
            raise InputError(
                f"An excluded column is not used at all. Take {name!r} out of --exclude or {option}."
            )
        if name not in wanted:
            reasons[name] = reason
    return reasons


def _detail(column: Column) -> str:
    levels = [counted(len(column.levels), "level")] if column.kind == "category" else []
    levels += ["time of day"] * (column.kind == "time")
    return ", ".join(levels + [f"{column.missing:,} missing"] * bool(column.missing))


def _unfit_findings(left_out: list[LeftOut]) -> list[Finding]:
    findings = []
    for reason, (code, why) in _UNFIT_FINDINGS.items():
        if names := [column.name for column in left_out if column.reason == reason]:
            message = f"Left out {quoted(names)}: {why}."
            findings.append(Finding(code, names, message, "Overrule this with --inputs.", severity="note"))
    return findings


def _filler_findings(table: Table, inputs: list[Column]) -> list[Finding]:
    found = {column.name: fillers for column in inputs if (fillers := fillers_of(table, column))}
    if not found:
        return []
    cells = sum(map(Counter, found.values()), Counter[str]())
    named = dict(cells.most_common(_MOST_FILLERS_NAMED))
    message = (
        f"{counted(cells.total(), 'cell')} of {quoted(list(found))} hold {' or '.join(named)}, far from"
        " all the other values. That was taken as a measurement."
    )
    return [Finding("filler-value", list(found), message, both_readings(named), {"cells": cells.total()})]


def _guessed_task(request: Request, target: Target) -> list[Finding]:
    """A few whole numbers may be classes or amounts."""
    column = target.column
    if request.task or request.positive:
        return []
    if len(target.classes) > 2 and all(label.lstrip("-").isdecimal() for label in target.classes):
        message = f"The {len(target.classes)} whole numbers of '{column.name}' were taken as classes."
        advice = "Use --task regression if they are amounts, or --positive '>=N' to make two classes."
    elif not target.classes and column.whole and column.distinct <= 3 * MOST_NUMBERED_CLASSES:
        message = f"The {column.distinct} whole numbers of '{column.name}' were taken as amounts."
        advice = "Use --task classification if they are classes."
    else:
        return []
    return [Finding("task-guessed", [column.name], message, advice, severity="note")]
