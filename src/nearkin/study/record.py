"""What a study leaves in the model, so that a loaded model can show its evaluation and be scored again."""

from dataclasses import dataclass, replace
from functools import reduce
from operator import getitem
from typing import TypeVar

from nearkin.model.predictor import Predictor
from nearkin.runtime.errors import InputError
from nearkin.storage.plain import from_plain, to_plain
from nearkin.study.results import Contract, Evaluation
from nearkin.train.target import Target

T = TypeVar("T")


@dataclass(frozen=True)
class Scoring:
    """How to read the truth from a labelled table, and what a mistake costs."""

    target: Target
    weight: str | None = None
    group: str | None = None
    costs: tuple[float, float] | None = None


def with_record(predictor: Predictor, scoring: Scoring, evaluation: Evaluation) -> Predictor:
    return replace(predictor, about=to_plain({"scoring": scoring, "evaluation": evaluation}))


def evaluation_of(predictor: Predictor) -> Evaluation:
    return _part(predictor, Evaluation, "evaluation")


def contract_of(predictor: Predictor) -> Contract:
    return _part(predictor, Contract, "evaluation", "contract")


def scoring_of(predictor: Predictor) -> Scoring:
    return _part(predictor, Scoring, "scoring")


def _part(predictor: Predictor, kind: type[T], *keys: str) -> T:
    try:
        return from_plain(kind, reduce(getitem, keys, predictor.about))
    except (KeyError, TypeError):
        raise InputError("This model holds no readable evaluation. Fit it again.") from None
