"""An evaluation on one screen."""

import shutil
import textwrap
from collections.abc import Sequence

from nearkin.report.facts import (
    catch,
    inputs_by_kind,
    left_out_by_reason,
    listed,
    outcomes,
    score_lines,
    threshold_lines,
)
from nearkin.runtime.text import printable
from nearkin.runtime.words import counted, shorten
from nearkin.study.results import Evaluation, Finding, RareEvent

_NARROWEST, _WIDEST = 60, 110
_FINDINGS_IN_FULL = 3
_RECALLS = (0.5, 0.85)
_HEADING = 12  # the width of the contract's left column


def summary(evaluation: Evaluation) -> str:
    """The verdict, the scores, the findings and the contract, wrapped to the terminal's width."""
    width = min(max(shutil.get_terminal_size((100, 24)).columns, _NARROWEST), _WIDEST)
    verdict = evaluation.verdict
    blocks = [
        [*_wrap("Verdict: ", verdict.headline, width), *_wrap("", verdict.message, width)],
        _scores(evaluation),
        _rare_event(evaluation.rare_event, width) if evaluation.rare_event else [],
        _findings(evaluation.findings, width),
        _contract(evaluation, width),
    ]
    return "\n\n".join("\n".join(lines) for lines in blocks if lines)


def _wrap(lead: str, text: str, width: int) -> list[str]:
    hanging = " " * len(lead)
    return textwrap.wrap(
        printable(text), width, initial_indent=lead, subsequent_indent=hanging, break_on_hyphens=False
    )


def _scores(evaluation: Evaluation) -> list[str]:
    rows = [(f"On {counted(evaluation.rows.holdout, 'row')}", "Model", "95% interval", "Baseline")]
    rows += [(line.name, line.value, line.interval, line.baseline) for line in score_lines(evaluation)]
    return _aligned(rows)


def _rare_event(event: RareEvent, width: int) -> list[str]:
    """With the threshold in use, and those that catch nearest to a half and to most of the events."""
    picked = [min(event.thresholds, key=lambda each: abs(each.recall - recall)) for recall in _RECALLS]
    shown = [each for each in event.thresholds if each in (event.in_use, *picked)]
    return [*_wrap("", catch(event), width), *_aligned(threshold_lines(event, shown))]


def _aligned(rows: Sequence[Sequence[str]]) -> list[str]:
    first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    return [
        "   ".join([f"  {name:{first}}", *map(str.rjust, cells, widths)]).rstrip() for name, *cells in rows
    ]


def _findings(findings: list[Finding], width: int) -> list[str]:
    lines = []
    for finding in findings[:_FINDINGS_IN_FULL]:
        mark = "! " if finding.severity == "warning" else "- "
        lines += _wrap(mark, f"{finding.code}: {finding.message} {finding.advice}", width)
    if rest := findings[_FINDINGS_IN_FULL:]:
        names = [f"{each.code} ({listed(each.columns, 20)})" if each.columns else each.code for each in rest]
        lines += _wrap("+ ", f"Also {', '.join(names)}: see --report or --json.", width)
    return lines


def _contract(evaluation: Evaluation, width: int) -> list[str]:
    contract = evaluation.contract
    room = width - _HEADING - len(" and 100 more")
    left_out = left_out_by_reason(contract).items()
    entries = {
        "Target": f"{shorten(contract.target, room)} is {outcomes(contract, room)}",
        **{kind: listed(names, room) for kind, names in inputs_by_kind(contract).items()},
        "Left out": "; ".join(f"{listed(names, room)} ({reason})" for reason, names in left_out),
        "Method": evaluation.method,
        "Rows": evaluation.rows.description,
    }
    return [line for name, text in entries.items() for line in _wrap(name.ljust(_HEADING), text, width)]
