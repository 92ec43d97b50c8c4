"""What training leaves in the model, so that a loaded model can show its evaluation and be scored again."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from nearkin.model.predictor import Predictor
from nearkin.runtime.errors import InputError
from nearkin.runtime.words import counted
from nearkin.storage.plain import from_plain, to_plain
from nearkin.study.results import Contract, Evaluation, Input, LeftOut
from nearkin.tables.columns import Column
from nearkin.train.target import Target

if TYPE_CHECKING:  # a loaded model should not wait for all that training imports
    from nearkin.train.problem import Problem

T = TypeVar("T")


@dataclass(frozen=True)
class Scoring:
    """How to read the truth from a labelled table, and what a mistake costs."""

    target: Target
    weight: str | None = None
    group: str | None = None
    costs: tuple[float, float] | None = None


class Terms(NamedTuple):
    """All that it takes to score a predictor."""

    scoring: Scoring
    contract: Contract


def scoring_for(problem: "Problem") -> Scoring:
    return Scoring(problem.target, problem.request.weight, problem.request.group, problem.request.costs)


def terms_for(problem: "Problem") -> Terms:
    target = problem.target
    contract = Contract(
        target.column.name,
        list(target.classes),
        list(map(_described, problem.roles.inputs)),
        [LeftOut(name, role.value) for name, role in problem.roles.left_out.items()],
        list(target.positive or target.classes[1:]) if len(target.classes) == 2 else [],
    )
    return Terms(scoring_for(problem), contract)


def with_record(predictor: Predictor, problem: "Problem", evaluation: Evaluation | None = None) -> Predictor:
    """An evaluation holds the contract too."""
    scoring, contract = terms_for(problem)
    about = {"scoring": scoring, **({"evaluation": evaluation} if evaluation else {"contract": contract})}
    return replace(predictor, about=to_plain(about))


def terms_of(predictor: Predictor) -> Terms:
    about = predictor.about
    return Terms(
        _read(Scoring, about, "scoring"), _read(Contract, about.get("evaluation", about), "contract")
    )


def evaluation_of(predictor: Predictor) -> Evaluation:
    if "contract" in predictor.about:
        raise InputError(
            "This model kept no holdout, so it has no evaluation. Call evaluate on labelled rows."
        )
    return _read(Evaluation, predictor.about, "evaluation")


def _read(kind: type[T], plain: Any, key: str) -> T:
    try:
        return from_plain(kind, plain[key])
    except (KeyError, TypeError):
        raise InputError("This model holds no readable evaluation. Fit it again.") from None


def _described(column: Column) -> Input:
    details = {"category": [counted(len(column.levels), "level")], "time": ["time of day"]}.get(
        column.kind, []
    )
    details += [f"{column.missing:,} missing"] * bool(column.missing)
    return Input(column.name, "number" if column.kind == "time" else column.kind, ", ".join(details))
