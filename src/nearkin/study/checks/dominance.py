"""Does one input carry the signal alone? It may then be a result of the outcome, unknown in advance."""

from functools import partial
from math import isqrt, log

import numpy as np
from numpy.random import Generator

from nearkin.model.predictor import Predictor
from nearkin.numerics.sampling import at_most
from nearkin.numerics.uncertainty import Design, Estimate
from nearkin.runtime.arrays import Floats, Ints
from nearkin.study.results import Finding, Importance
from nearkin.study.scoring.scores import Scored, area_under_roc, auc, unexplained_share
from nearkin.tables.columns import UNSEEN, Column
from nearkin.train.sample import Sample

_FEWEST_ROWS, _MOST_ROWS, _MOST_CELLS = 1000, 20_000, 2_000_000  # a wide table is judged on fewer rows
_FEWEST_SCORED = 10  # rows say anything of the whole model's strength
_MOST_CLASSES = 10  # the commonest, each against the rest
_MOST_NAMED = 3  # with more inputs that are nearly perfect, the task is just easy
_FEWEST_BINS, _MOST_BINS = 16, 100
_PRIOR_ROWS = 0.1  # at the overall mean, so that an empty bin has an answer
# Strength runs from 0 (no use) to 1 (perfect): it is 2 AUC - 1, or the R2 of ranks,
# which a long tail cannot hide.
_STRONG, _NEARLY_PERFECT = 0.5, 0.9
_MOST_OF_IT = 0.62  # of the strength of all inputs together
_SURE, _CLEARLY = 4, 0.01  # standard errors above 0, and the p-value of a lead over the runner-up
_FAR_NEARER, _ROUNDING = 10, 1e-9  # times nearer to perfect than other nearly perfect inputs
_RELIED_ON, _FAR_MORE = 0.2, 2.0  # a share of all importance, and a multiple of the next input's
_LEAD_IF_RELIED_ON, _LEAD = 1.1, 1.5  # times the runner-up's strength
_PERFECT, _UNRIVALLED = 0.98, 8  # a strength, or times nearer to perfect than the inputs that are not named
_BY_CHANCE = 2  # times the mean of what chance explains is seldom passed
_ENTANGLED = 0.04  # of an input's variance among rows of one outcome, if another input explains more


def strengths_alone(predictor: Predictor, training: Sample, rng: Generator) -> list[Estimate]:
    """Each input's strength, when half of the rows are answered by the other half's means in its bins."""
    size = min(
        _MOST_ROWS,
        max(_FEWEST_ROWS, _MOST_CELLS // len(predictor.stored.inputs) // max(1, len(predictor.classes))),
    )
    sample = training.take(at_most(len(training), size, rng))
    units = sample.positions if sample.groups is None else sample.groups
    half = rng.permutation(len(sample))[np.unique(units, return_inverse=True)[1]] % 2
    design = Design.of(len(sample), sample.weights)
    if not predictor.classes:
        truths, telling = [_ranks(sample.outcomes)], len(sample)
    else:
        labels, counts = np.unique(sample.outcomes, return_counts=True)
        labels = labels[np.argsort(counts)][-_MOST_CLASSES if len(labels) > 2 else 1 :]
        truths = [sample.outcomes == label for label in labels]
        telling = len(sample) - counts.max()
    steps = min(_MOST_BINS, isqrt(len(sample)), max(_FEWEST_BINS, isqrt(telling)))
    strengths = []
    for column, values in zip(predictor.stored.inputs, sample.values.T, strict=True):
        bins = _bins(column, values, steps)
        strengths.append(_strength([(truth, _crossed_means(bins, half, truth)) for truth in truths], design))
    return strengths


def _ranks(values: Floats) -> Floats:
    """Equal values share their mean rank. `scipy.stats` is slow to import."""
    ordered = np.sort(values)
    return np.asarray(np.searchsorted(ordered, values) + np.searchsorted(ordered, values, "right")) / 2


def _bins(column: Column, values: Floats, steps: int) -> Ints:
    """Bin 0 is for missing values, which can give an outcome away too."""
    if column.kind == "category":
        return np.where(values >= 0, values + 1, 0).astype(np.int64)
    known = np.sort(values[~np.isnan(values)])
    edges = np.unique(known[:: max(1, len(known) // steps)])
    places = np.where(np.isnan(values), 0, edges.searchsorted(values, "right"))
    # A value that fills a whole step, such as 0 among amounts, has a bin of its own.
    repeats = known.searchsorted(edges, "right") - known.searchsorted(edges)
    common = np.append(np.nan, np.where(repeats > isqrt(len(values)), edges, np.nan))
    return np.asarray(2 * places + (values == common[places]))


def _crossed_means(bins: Ints, half: Ints, truth: Floats) -> Floats:
    size = 2 * bins.max() + 2
    totals, counts = np.bincount(2 * bins + half, truth, size), np.bincount(2 * bins + half, minlength=size)
    return np.asarray(((totals + truth.mean() * _PRIOR_ROWS) / (counts + _PRIOR_ROWS))[2 * bins + 1 - half])


def _strength(pairs: list[tuple[np.ndarray, Floats]], design: Design) -> Estimate:
    if not pairs or np.ptp(pairs[0][0] * 1.0) == 0:
        return Estimate(0.0, 0.0, 1)
    if pairs[0][0].dtype != np.bool_:
        unexplained = unexplained_share(Scored(*pairs[0]))
        return unexplained._replace(value=1 - unexplained.value)
    areas, influences = zip(
        *(area_under_roc(means, truth, design.shares) for truth, means in pairs), strict=True
    )
    return design.estimate(2 * float(np.mean(areas)) - 1, 2 * np.mean(influences, axis=0))


def dominant_inputs(
    predictor: Predictor,
    training: Sample,
    alone: list[Estimate],
    importance: list[Importance],
    scored: Scored,
    rng: Generator,
) -> list[Finding]:
    """`scored` holds the answers from all inputs together."""
    if len(alone) < 2 or len(scored) < _FEWEST_SCORED or np.ptp(scored.truth) == 0:
        return []
    together = _strength_together(scored)
    some = training.take(
        at_most(len(training), min(_MOST_ROWS, _MOST_CELLS // len(alone) + _FEWEST_ROWS), rng)
    )
    entangled = partial(_entangled, predictor, some)
    ranked = sorted(range(len(alone)), key=lambda at: -alone[at].value)
    # An input with a few values can rank each of many classes well, yet tell none from the rest.
    telling = [not 0 < 2 * column.distinct < len(predictor.classes) for column in predictor.stored.inputs]
    sure = [at for at in ranked if telling[at] and alone[at].value > _SURE * alone[at].standard_error]
    accused = [at for at in sure if alone[at].value >= _NEARLY_PERFECT]
    if len(accused) > _MOST_NAMED:  # an easy task: only an input that is far nearer perfect stands out
        typical_gap = 1 - alone[accused[_MOST_NAMED]].value
        accused = [
            at for at in accused[:_MOST_NAMED] if 1 - alone[at].value <= typical_gap / _FAR_NEARER + _ROUNDING
        ]
    elif not accused and ranked[0] in sure and alone[ranked[0]].value >= max(_STRONG, _MOST_OF_IT * together):
        shares = {each.column: each.share for each in importance}
        share = shares.pop(predictor.stored.inputs[ranked[0]].name, 0.0)
        best, second = ranked[:2]
        # Rivals that repeat each other may together outweigh it, yet it alone looks like a result.
        if _stands_out(alone[best], alone[second], share, max(shares.values())) or (
            alone[best].value >= alone[second].value + alone[best].standard_error
            and not entangled(best, ranked[1:])
            and entangled(second, ranked[2:])
        ):
            accused = [best]
    others = [at for at in ranked if at not in accused]
    rival = alone[others[0]].value if others else 1.0
    findings = []
    for at in accused:
        strength = alone[at].value
        too_good = strength >= _PERFECT or (
            strength >= _NEARLY_PERFECT and 1 - rival >= _UNRIVALLED * (1 - strength)
        )
        findings.append(_question(predictor, at, strength, together, too_good or not entangled(at, others)))
    return findings


def _entangled(predictor: Predictor, sample: Sample, at: int, others: list[int]) -> bool:
    """Is the input tied to any of the others, other than through the outcome?

    Among houses of one price, the larger still have more rooms. Among calls with one answer, the longer
    are like the rest.
    """
    outcomes = _bins(
        predictor.target, sample.outcomes.astype(np.float64), min(_MOST_BINS, isqrt(len(sample)))
    )

    def beyond_outcome(place: int) -> Floats:
        values = np.nan_to_num(sample.values[:, place], nan=UNSEEN)
        if predictor.stored.inputs[place].kind == "category":  # its levels in the order of their outcomes
            values = _means_by(np.unique(values, return_inverse=True)[1], _ranks(sample.outcomes))
        ranks = _ranks(values)
        rest = ranks - _means_by(outcomes, ranks)
        return np.asarray(rest / (np.linalg.norm(rest) or 1))

    own = beyond_outcome(at)

    def explained(place: int) -> float:
        """By steps or by a line, less what chance would give."""
        bins = _bins(predictor.stored.inputs[place], sample.values[:, place], _FEWEST_BINS)
        by_steps = float(own @ _means_by(bins, own)) - _BY_CHANCE * len(np.unique(bins)) / len(own)
        by_line = float(own @ beyond_outcome(place)) ** 2 - _BY_CHANCE * log(2 * len(others)) / len(own)
        return max(by_steps, by_line)

    return any(explained(place) >= _ENTANGLED for place in others)


def _means_by(bins: Ints, values: Floats) -> Floats:
    return np.asarray(np.bincount(bins, values)[bins] / np.bincount(bins)[bins])


def _strength_together(scored: Scored) -> float:
    if scored.probabilities is not None and (area := auc(scored)) is not None:
        return 2 * area.value - 1
    if np.ptp(scored.prediction) == 0:
        return 0.0
    return max(0.0, float(np.corrcoef(_ranks(scored.truth), _ranks(scored.prediction))[0, 1])) ** 2


def _stands_out(best: Estimate, second: Estimate, share: float, next_share: float) -> bool:
    """Is it clearly stronger than the runner-up? If not, the shares of importance may still tell."""
    if best.minus(second).p_above_zero() < _CLEARLY:
        return best.value >= second.value * (_LEAD_IF_RELIED_ON if share >= _RELIED_ON else _LEAD)
    return (
        share >= max(_RELIED_ON, _FAR_MORE * next_share) and best.value >= second.value + best.standard_error
    )


def _question(predictor: Predictor, at: int, alone: float, together: float, suspicious: bool) -> Finding:
    name, score = predictor.stored.inputs[at].name, "AUC" if predictor.classes else "rank R2"
    if predictor.classes:
        alone, together = (1 + alone) / 2, (1 + together) / 2
    message = (
        f"'{name}' carries most of the signal: {score} {alone:.2f} alone, {together:.2f} with every input."
        " Is it known at the moment of prediction?"
    )
    evidence = {"alone": alone, "all_inputs": together}
    if suspicious:
        return Finding("dominant-input", [name], message, f"If not, pass --exclude '{name}'.", evidence)
    advice = "It goes with the other inputs as an ordinary one does, so keep it if it is known then."
    return Finding("dominant-input", [name], message, advice, evidence, "note")
