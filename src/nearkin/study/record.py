"""What a study leaves in the model, so that a loaded model can show its evaluation and be scored again."""

from dataclasses import dataclass, replace
from weakref import WeakKeyDictionary

from nearkin.model.plain import from_plain, to_plain
from nearkin.model.predictor import Predictor
from nearkin.runtime.errors import InputError
from nearkin.study.problem.target import Target
from nearkin.study.results import Evaluation


@dataclass(frozen=True)
class Scoring:
    """How to read the truth from a labelled table, and what a mistake costs."""

    target: Target
    weight: str | None = None
    group: str | None = None
    costs: tuple[float, float] | None = None


@dataclass(frozen=True)
class Record:
    scoring: Scoring
    evaluation: Evaluation


def with_record(predictor: Predictor, record: Record) -> Predictor:
    return replace(predictor, about=to_plain(record))


_read: WeakKeyDictionary[Predictor, Record] = WeakKeyDictionary()  # reading one takes milliseconds


def record_of(predictor: Predictor) -> Record:
    if predictor not in _read:
        try:
            _read[predictor] = from_plain(Record, predictor.about)
        except TypeError:
            raise InputError("This model holds no readable evaluation. Fit it again.") from None
    return _read[predictor]
