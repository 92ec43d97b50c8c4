"""Put a predictor to rows whose outcomes are known."""

from nearkin.model.cases import Cases
from nearkin.model.predictor import Predictor
from nearkin.study.scoring.scores import Scored
from nearkin.train.sample import Sample


def as_cases(sample: Sample, ids: list[str] | None = None) -> Cases:
    """`ids` has an entry for every row of the sample's table."""
    named = None if ids is None else [ids[position] for position in sample.positions.tolist()]
    return Cases(sample.values, sample.outcomes, sample.weights, sample.positions + 1, named)


def tried_on(predictor: Predictor, sample: Sample) -> Scored:
    answers = predictor.answer(sample.values)
    return Scored(
        sample.outcomes,
        answers.prediction,
        answers.probabilities,
        answers.lower,
        answers.upper,
        sample.weights,
        sample.groups,
    )
