"""An evaluation as one self-contained HTML page."""

from itertools import accumulate
from typing import NamedTuple

from nearkin.report import facts
from nearkin.report.explanation_text import adjustment_lines, arithmetic, headline, reasons, table_lines
from nearkin.report.figures import curves, named_curves
from nearkin.report.markup import render
from nearkin.study.results import Evaluation, Example, Lift

_LEAST_COLUMNS, _TABLE_WIDTH = 5, 104  # the characters that fit across a printed page


class _ClassLine(NamedTuple):
    """One row of the confusion table, in brief."""

    label: str
    rows: int
    right: float
    mistaken_for: str
    mistaken: int


class _Worked(NamedTuple):
    title: str
    outcome: str
    lines: list[list[str]]
    adjustments: list[list[str]]
    reasoning: str


def page(evaluation: Evaluation) -> str:
    """The whole report. It needs no script and no other file."""
    return _render("report.html", evaluation)


def fragment(evaluation: Evaluation) -> str:
    """The report for a notebook, folded below its scores. Its styles reach nothing outside it."""
    return _render("notebook.html", evaluation)


def _render(template: str, evaluation: Evaluation) -> str:
    event = evaluation.rare_event
    return render(
        template,
        evaluation=evaluation,
        figures=curves(evaluation),
        roc_key=named_curves(evaluation.roc),
        scores=facts.score_lines(evaluation),
        outcomes=facts.outcomes(evaluation.contract, 200),
        inputs=facts.inputs_by_kind(evaluation.contract),
        details={column.name: column.detail for column in evaluation.contract.inputs},
        left_out=facts.left_out_by_reason(evaluation.contract),
        class_lines=_class_lines(evaluation),
        examples=[_worked(example) for example in evaluation.examples],
        catch=event and facts.catch(event),
        thresholds=event and facts.threshold_lines(event, event.thresholds),
        top_tenth=evaluation.lift and _top_tenth(evaluation.lift),
    )


def _worked(example: Example) -> _Worked:
    explanation = example.explanation
    lines = table_lines(explanation)
    ends = accumulate(max(map(len, column)) + 2 for column in zip(*lines, strict=True))
    shown = max(_LEAST_COLUMNS, sum(end <= _TABLE_WIDTH for end in ends))
    return _Worked(
        example.title,
        f"{headline(explanation)}. The actual outcome was {example.actual}.",
        [line[:shown] for line in lines],
        adjustment_lines(explanation),
        " ".join([arithmetic(explanation), *reasons(explanation)]),
    )


def _top_tenth(lift: Lift) -> tuple[float, float, float]:
    return min(zip(lift.share, lift.captured, lift.lift, strict=True), key=lambda point: abs(point[0] - 0.1))


def _class_lines(evaluation: Evaluation) -> list[_ClassLine]:
    """The classes that were scored, the hardest first."""
    classes, lines = evaluation.contract.classes, []
    for actual, counts in enumerate(evaluation.confusion or []):
        if rows := sum(counts):
            mistaken, other = max((count, code) for code, count in enumerate(counts) if code != actual)
            lines.append(_ClassLine(classes[actual], rows, counts[actual] / rows, classes[other], mistaken))
    return sorted(lines, key=lambda line: line.right)
