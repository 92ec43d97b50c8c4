"""Which columns are inputs, and why the others are not."""

from collections.abc import Collection
from enum import StrEnum
from typing import NamedTuple

from nearkin.runtime.errors import InputError, option
from nearkin.tables.columns import Column
from nearkin.tables.parsing.unfit import is_named_as_identifier
from nearkin.tables.table import Table
from nearkin.train.request import Request

_MOST_NAMED = 8


class Role(StrEnum):
    """Why a column is no input. The values are the reasons that the contract gives."""

    EXCLUDED = "excluded"
    ID = "names the rows"
    WEIGHT = "weighs the rows"
    GROUP = "groups the rows"
    TIME = "orders the rows"
    UNASKED = "not in --inputs"
    IDENTIFIER = "identifier"
    FREE_TEXT = "free text"
    CONSTANT = "constant"
    EMPTY = "empty"


class Roles(NamedTuple):
    inputs: tuple[Column, ...]
    left_out: dict[str, Role]
    counters: list[Column]
    """Left out as identifiers, but only until they prove to predict."""


def assign_roles(table: Table, request: Request, proven: Collection[str] | None = None) -> Roles:
    """`proven` names the counters that predict, once that is known."""
    wanted, categorical = (set(map(table.find, names)) for names in (request.inputs, request.categorical))
    target = table.find(request.target)
    left_out = _requested(table, request, target, wanted)
    names = [name for name in table.names if name != target and name not in left_out]
    left_out |= {name: Role.UNASKED for name in names if wanted and name not in wanted}
    names = [name for name in names if name not in left_out]
    inferred = iter(table.infer_all([name for name in names if name not in categorical]))
    inputs, counters, asked_for = [], [], {*wanted, *categorical, *(proven or ())}
    for name in names:
        column = table.infer(name, "category") if name in categorical else next(inferred)
        if not column.unfit:
            inputs.append(column)
        elif name in asked_for and column.unfit in (Role.IDENTIFIER, Role.FREE_TEXT):
            inputs.append(table.infer(name, "category") if column.kind == "category" else column)
        else:
            left_out[name] = Role(column.unfit)
            if (
                column.unfit == Role.IDENTIFIER
                and column.kind == "number"
                and not is_named_as_identifier(name)
            ):
                counters.append(column)
    left_out = {name: left_out[name] for name in table.names if name in left_out}
    if not inputs and (proven is not None or not counters):
        why = (
            "; ".join(f"{name!r}: {role}" for name, role in list(left_out.items())[:_MOST_NAMED])
            or "it has no other"
        )
        raise InputError(
            f"No column of {table.name} is left to predict from ({why}). Add a column that varies, or ask"
            f" for an identifier or free text with {option('inputs')}."
        )
    return Roles(tuple(inputs), left_out, counters)


def _requested(table: Table, request: Request, target: str, wanted: set[str]) -> dict[str, Role]:
    """The columns that an option gives another role. Only excluding one forbids its being an input too."""
    if target in wanted:
        raise InputError(f"{target!r} is the target, so it cannot be in {option('inputs')} too.")
    singles = {"id": request.id, "weight": request.weight, "group": request.group, "time": request.time}
    named = [("exclude", name, Role.EXCLUDED) for name in map(table.find, request.exclude)]
    named += [(key, name, Role[key.upper()]) for key, name in singles.items() if name is not None]
    roles: dict[str, Role] = {}
    for key, name, role in named:
        if name == target:
            raise InputError(f"{name!r} is the target, so it cannot be named by {option(key)} too.")
        if role is Role.EXCLUDED and name in wanted:
            raise InputError(
                f"{name!r} is in both {option('inputs')} and {option(key)}. Name it in one of them."
            )
        if role in (Role.ID, Role.WEIGHT) and roles.get(name) is Role.EXCLUDED:
            raise InputError(
                "An excluded column is not used at all."
                f" Take {name!r} out of {option('exclude')} or {option(key)}."
            )
        if name not in wanted:
            roles[name] = role
    return roles
