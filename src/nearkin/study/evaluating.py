"""Score a predictor on labelled rows. `observe` takes one part of them, and `evaluate` sums the parts up."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple
from zlib import crc32

import numpy as np

from nearkin.model.predictor import Predictor
from nearkin.predict.settings import Settings
from nearkin.runtime.arrays import Bools
from nearkin.runtime.errors import InputError
from nearkin.runtime.progress import stage
from nearkin.runtime.words import counted, percent, quoted
from nearkin.study.checks.intake import row_findings
from nearkin.study.checks.precision import low_coverage
from nearkin.study.record import Scoring, Terms, terms_of
from nearkin.study.results import Evaluation, Finding, Rows
from nearkin.study.scoring import figure_data
from nearkin.study.scoring.rare_events import rare_event
from nearkin.study.scoring.scores import Scored, constant_answer, is_positive_amount, score, tried_on
from nearkin.study.scoring.verdict import judge
from nearkin.tables.columns import Column
from nearkin.tables.table import Table
from nearkin.train.duplicates import sets_of_copies
from nearkin.train.sample import Sample, Skipped, read_sample, require_rows

_FEWEST_FRESH = 0.05  # of the rows to score; with fewer, they are plainly the training rows again
_NOTABLE_SHRINKAGE = 0.1  # less only keeps probabilities off 0 and 1
_GRAVEST_FIRST = (
    "unseen-label",
    "dominant-input",
    "linked-rows",
    "drift",
    "low-coverage",
    "copies",
    "shifted-input",
)


class Tested(NamedTuple):
    """Labelled rows and the answers for them. Those that are `copied` repeat a row that the model stores."""

    sample: Sample
    scored: Scored
    copied: Bools

    def unseen(self) -> "Tested":
        fresh = to_score(self.copied)
        return (
            self
            if fresh.all()
            else Tested(self.sample.take(fresh), self.scored.take(fresh), self.copied[fresh])
        )


def to_score(copied: Bools) -> Bools:
    """The rows that copy no stored row; or all, if hardly any is left."""
    return ~copied | bool((~copied).sum() <= _FEWEST_FRESH * len(copied))


class Observed(NamedTuple):
    """One table's labelled rows, and the answers for them."""

    sample: Sample
    skipped: Skipped
    scored: Scored


def read_labelled(inputs: Sequence[Column], scoring: Scoring, table: Table) -> tuple[Sample, Skipped]:
    """A new table's rows, by the model's types. Weights and groups count if the table has them."""
    if not table.has(name := scoring.target.column.name):
        raise InputError(f"{table.name} lacks the target, {name!r}. Add that column to score its rows.")
    weight, group = (name if name and table.has(name) else None for name in (scoring.weight, scoring.group))
    sample, skipped = read_sample(table, inputs, scoring.target, weight, group)
    if group is not None and sample.groups is not None:
        # Numbered by name, so that a group is the same in every part.
        names = np.array([crc32(level.encode()) for level in table.infer(group, "category").levels], np.int64)
        sample = replace(sample, groups=names[sample.groups])
    return sample, skipped


def observe(predictor: Predictor, table: Table) -> Observed:
    sample, skipped = read_labelled(predictor.stored.inputs, terms_of(predictor).scoring, table)
    with stage("Scoring"):
        return Observed(sample, skipped, tried_on(predictor, sample))


def with_copies(predictor: Predictor, sample: Sample, scored: Scored) -> Tested:
    stored = len(predictor.stored)
    values = np.concatenate([predictor.stored.values, sample.values])
    copies = sets_of_copies(
        values, predictor.stored.inputs, np.concatenate([predictor.outcomes, sample.outcomes]), stored
    )
    if copies is None:
        return Tested(sample, scored, np.zeros(len(sample), dtype=np.bool_))
    if sample.groups is None:
        scored = replace(scored, groups=copies[stored:])
    return Tested(sample, scored, copies[stored:] < stored)


def shifts(predictor: Predictor, sample: Sample) -> list[Finding]:
    watch = predictor.stored.watch_shifts()
    watch.see(sample.values)
    if not (found := watch.shifts()):
        return []
    names = [shift.column for shift in found]
    others = f" So has {quoted(names[1:], 3)}." if names[1:] else ""
    message = f"'{names[0]}' has shifted since training: {found[0].evidence}.{others}"
    return [
        Finding("shifted-input", names, message, "Check its unit and meaning, or fit on rows like these.")
    ]


def evaluate(predictor: Predictor, parts: Sequence[Observed], source: str) -> Evaluation:
    terms, skipped = terms_of(predictor), sum((part.skipped for part in parts), Skipped())
    sample = Sample.joined([part.sample for part in parts])
    require_rows(skipped, len(sample), terms.scoring.target, source)
    findings = row_findings(skipped, terms.scoring.target, source) + shifts(predictor, sample)
    tested = with_copies(predictor, sample, Scored.joined([part.scored for part in parts]))
    stored = len(predictor.stored)
    description = f"The model stores {counted(stored, 'row')}, and was scored on {source}."
    rows = Rows(stored, len(sample), stored, skipped.no_target, "file", description)
    return assess(predictor, terms, tested.scored, tested.copied, rows, findings, source)


def assess(
    predictor: Predictor,
    terms: Terms,
    scored: Scored,
    copied: Bools,
    rows: Rows,
    findings: list[Finding],
    source: str,
) -> Evaluation:
    """Scores, verdict and curves. Copies of stored rows are not scored, unless there is little else."""
    (scoring, contract), classes = terms, terms.contract.classes
    space = predictor.stored.space
    all_seen = bool((copied & to_score(copied)).any())
    if copied.any():
        findings = [
            _copies_of_stored(copied, all_seen),
            *(each for each in findings if each.code != "copies"),
        ]
        scored = scored if all_seen else scored.take(~copied)
    constant = constant_answer(scored, predictor.outcomes, predictor.weights, scoring.costs)
    positive = not classes and is_positive_amount(predictor.outcomes) and is_positive_amount(scored.truth)
    scores, baseline = (score(each, scoring.costs, positive) for each in (scored, constant))
    verdict, doubts = judge(scored, constant, scores, baseline, classes, scoring.costs, all_seen)
    return Evaluation(
        task="classification" if classes else "regression",
        k=predictor.settings.k,
        metric=space.metric,
        inputs=[column.name for column in contract.inputs],
        rows=replace(rows, holdout=len(scored)),
        holdout=scores,
        baseline=baseline,
        verdict=verdict,
        findings=sorted(findings + doubts + low_coverage(scores), key=_gravity),
        contract=contract,
        source=source,
        method=" ".join([_method(space.metric, predictor.settings), *space.notes]),
        threshold=predictor.settings.threshold if len(classes) == 2 else None,
        confusion=figure_data.confusion(scored, len(classes)) if classes else None,
        roc=figure_data.roc_curves(scored, classes) if classes else [],
        calibration=figure_data.calibration(scored) if classes else None,
        lift=figure_data.lift(scored) if len(classes) == 2 else None,
        residuals=None if classes else figure_data.residuals(scored),
        rare_event=rare_event(predictor, scored),
    )


def _gravity(finding: Finding) -> tuple[bool, int]:
    return finding.severity != "warning", (*_GRAVEST_FIRST, finding.code).index(finding.code)


def _copies_of_stored(copied: Bools, all_seen: bool) -> Finding:
    count = int(copied.sum())
    start = f"{count:,} of the {counted(len(copied), 'row')} to score are copies of training rows."
    evidence = {"rows": float(count)}
    if all_seen:
        message = f"{start} The model remembers them, so the scores flatter it."
        return Finding("copies", [], message, "Score it on rows that it was not fitted on.", evidence)
    advice = "Remove them from the table if they are there by mistake."
    return Finding(
        "copies", [], f"{start} They would flatter the scores, so they are not scored.", advice, evidence
    )


def _method(metric: str, settings: Settings) -> str:
    equal = settings.weighting == "uniform"
    parts = [
        f"k = {counted(settings.k, 'neighbour')} by the {metric} metric",
        "all counting equally" if equal else f"nearer ones counting more ({settings.weighting} weights)",
    ]
    if settings.ridge is not None:
        parts.append("corrected for the local trend")
    if settings.shrinkage >= _NOTABLE_SHRINKAGE:
        parts.append("pulled towards the average of all rows")
    if settings.threshold != 0.5:
        parts.append(f"positive from a probability of {percent(settings.threshold)}")
    return ", ".join(parts) + "."
