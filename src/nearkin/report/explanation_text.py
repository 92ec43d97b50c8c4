"""One explanation on a terminal."""

from collections.abc import Iterator
from itertools import accumulate
from math import floor, log10
from shutil import get_terminal_size
from textwrap import fill

from rich.cells import cell_len

from nearkin.model.explanation import Explanation, Others, Value
from nearkin.runtime.text import printable
from nearkin.runtime.words import counted, number, percent, shorten

_WIDTH, _CELL, _GAP = 110, 18, 2  # characters: a line where there is no terminal, a cell, and between cells
_MOST_NAMED, _LEAST_SHARE = 4, 0.05  # a sentence names only the few inputs that matter
_MOST_ADJUSTED, _LEAST_ADJUSTED = (
    8,
    0.01,
)  # inputs get a line each, if they make this share of all adjustments
_LEADING, _DIGITS = 4, 5  # columns before the inputs; significant digits of an adjusted amount
_MILLION = 1e6  # from here on, all of the whole part is digits enough
_NO_WEIGHT = 1e-9  # what rounding can leave of a sum of weights


def explanation_text(explanation: Explanation) -> str:
    """Plain text with as many inputs as the terminal's width allows."""
    width = get_terminal_size((_WIDTH, 24)).columns
    table, hidden = _table(explanation, width)
    above = [headline(explanation), *([f"Note: {explanation.note}."] if explanation.note else [])]
    below = [arithmetic(explanation), *reasons(explanation)]
    if hidden:
        below.append(f"No room for {counted(hidden, 'more input')}; the JSON form has them all.")
    above, below = ([fill(printable(sentence), width) for sentence in part] for part in (above, below))
    steps = _aligned(adjustment_lines(explanation), [True, False, False, False])
    return "\n".join([*above, "", *table, "", *steps, *[""] * bool(steps), *below])


def headline(explanation: Explanation) -> str:
    """The row, its prediction, and how sure that is."""
    row = f"Row {explanation.row:,}" + (f" ({shorten(explanation.id, 40)})" if explanation.id else "")
    start = f"{row}: predicted {shorten(explanation.target, 40)} = {_outcome(explanation.prediction, 40)}"
    if explanation.probabilities is None:
        if explanation.lower is None or explanation.upper is None:
            return start
        return f"{start}, with 90% interval {number(explanation.lower)} to {number(explanation.upper)}"
    label = _leading_class(explanation)
    sureness = f"{start}; the probability of {shorten(label, 40)} is {explanation.probabilities[label]:.4f}"
    if explanation.threshold in (None, 0.5):
        return sureness
    return f"{sureness}, against a threshold of {explanation.threshold:.3g}"


def reasons(explanation: Explanation) -> Iterator[str]:
    """Sentences on the inputs that make the neighbours near, and on those that keep them apart."""
    influences = explanation.influences
    if gains := _leaders({each.column: each.to_all - each.to_neighbours for each in influences}):
        yield f"They are nearer than other rows above all in {gains}."
    if gaps := _leaders({each.column: each.to_neighbours for each in influences}):
        yield f"The distance that remains is largest in {gaps}."
    else:
        yield "They are at distance 0: no input that counts tells them from this row."


def _leaders(amounts: dict[str, float]) -> str:
    total = sum(amount for amount in amounts.values() if amount > 0)
    names = sorted((name for name in amounts if amounts[name] > 0), key=lambda name: -amounts[name])
    return ", ".join(
        f"{'column ' * name.isdecimal()}{shorten(name, 30)} ({amounts[name] / total:.0%})"
        for place, name in enumerate(names[:_MOST_NAMED])
        if place == 0 or amounts[name] >= _LEAST_SHARE * total
    )


def _leading_class(explanation: Explanation) -> str:
    """The positive class of two, or else the predicted one."""
    classes = list(explanation.probabilities or ())
    return classes[-1] if len(classes) == 2 else str(explanation.prediction)


def arithmetic(explanation: Explanation) -> str:
    """How the weights make the answer."""
    rows = len(explanation.neighbours) + sum(group.rows for group in explanation.others)
    parts = [f"The answer rests on {counted(rows, 'neighbour')}"]
    if rows > explanation.k:
        parts = [f"{parts[0]}, as ties share the k = {explanation.k} places"]
    if explanation.average is not None:
        parts.append("It is their weighted average, adjusted for how this row differs from them")
    elif explanation.probabilities is None:
        parts.append("It is the sum of weight times outcome")
    else:
        pull = ", plus its part of the base rate's" if explanation.base.weight else ""
        parts.append(f"A class's probability is the sum of its neighbours' weights{pull}")
    return ". ".join(parts) + "."


def adjustment_lines(explanation: Explanation) -> list[list[str]]:
    """Under a local plane: the steps from the neighbours' average to the prediction, as in an appraisal."""
    if explanation.average is None:
        return []
    amounts = [abs(each.amount) for each in explanation.adjustments]
    large = [
        each
        for each in explanation.adjustments[:_MOST_ADJUSTED]
        if abs(each.amount) > _LEAST_ADJUSTED * sum(amounts)
    ]
    listed = [each for each in explanation.adjustments if each in large or each.column in explanation.shown]
    rest = [each.amount for each in explanation.adjustments if each not in listed]
    # To the same place as the prediction's leading digits, so that the column adds up.
    scale = max(abs(explanation.average), *amounts) or 1
    places = max(0, _DIGITS - 1 - floor(log10(scale)))
    lines = [
        ["", "This row", "Neighbours", shorten(explanation.target, _CELL)],
        ["Neighbours' average", "", "", f"{explanation.average:,.{places}f}"],
    ]
    for each in listed:
        typical = _value(
            float(f"{each.typical:.{_DIGITS}g}") if isinstance(each.typical, float) else each.typical
        )
        typical += "" if each.share is None else f" ({each.share:.0%})"
        own = _value(explanation.inputs[each.column])
        lines.append(
            [f"Adjust for {shorten(each.column, _CELL)}", own, typical, f"{each.amount:+z,.{places}f}"]
        )
    if any(rest):
        lines.append(
            [f"Adjust for {counted(len(rest), 'other input')}", "", "", f"{sum(rest):+z,.{places}f}"]
        )
    return [*lines, ["Prediction", "", "", f"{explanation.prediction:,.{places}f}"]]


def _most_telling(explanation: Explanation) -> list[str]:
    """The inputs asked for; then by turns those that make the neighbours near and that keep them apart."""
    apart = sorted(explanation.influences, key=lambda each: -each.to_neighbours)
    pairs = zip(explanation.influences, apart, strict=True)
    return list(dict.fromkeys([*explanation.shown, *(each.column for pair in pairs for each in pair)]))


def table_lines(explanation: Explanation) -> list[list[str]]:
    """Cells of the headings, the row itself, its neighbours and the totals. Telling inputs come first."""
    neighbours, inputs = explanation.neighbours, _most_telling(explanation)
    lines = [
        ["Stored row", shorten(explanation.target, _CELL), "Weight", "Distance"],
        ["this row", "", "", ""],
    ]
    lines[0] += [shorten(name, _CELL) for name in inputs]
    lines[1] += [_value(explanation.inputs[name]) for name in inputs]
    for each in neighbours:
        name = f"{each.row:,}" + (f" ({shorten(each.id, _CELL)})" if each.id else "")
        values = [_value(each.inputs[name]) for name in inputs]
        weight = each.weight if explanation.average is None else each.plain_weight or 0
        lines.append([name, _value(each.outcome), _weight(weight), number(each.distance), *values])
    return lines + [line + [""] * len(inputs) for line in _totals(explanation)]


def _table(explanation: Explanation, width: int) -> tuple[list[str], int]:
    """The table's lines, and how many inputs it has no room for."""
    lines = table_lines(explanation)
    ends = accumulate(max(map(cell_len, column)) + _GAP for column in zip(*lines, strict=True))
    shown = max(_LEADING + len(explanation.shown), sum(end - _GAP <= width for end in ends))
    samples = ["row", explanation.prediction, 0, 0, *map(explanation.inputs.get, _most_telling(explanation))]
    return _aligned(lines, [isinstance(sample, str) for sample in samples[:shown]]), len(samples) - shown


def _aligned(lines: list[list[str]], is_text: list[bool]) -> list[str]:
    """As many columns as `is_text` describes."""
    padded = [
        [_padded(cell, max(map(cell_len, column)), text) for cell in column]
        for column, text in zip(zip(*lines, strict=True), is_text, strict=False)
    ]
    return [(" " * _GAP).join(line).rstrip() for line in zip(*padded, strict=True)]


def _padded(cell: str, room: int, is_text: bool) -> str:
    spaces = " " * (room - cell_len(cell))
    return cell + spaces if is_text else spaces + cell


def _totals(explanation: Explanation) -> Iterator[list[str]]:
    """A line for each group of neighbours that is not listed, and for the pull towards all rows."""
    for group in (
        explanation.others if explanation.average is None else _untilted(explanation, explanation.average)
    ):
        outcome = _outcome(group.outcome, _CELL)
        span = "-".join(dict.fromkeys(map(number, (group.nearest, group.furthest))))
        mean = "" if isinstance(group.outcome, str) else "mean "
        yield [f"{group.rows:,} more", mean + outcome, _weight(group.weight), span]
    base = explanation.base
    if base.weight and base.shares:
        label = _leading_class(explanation)
        yield [
            "base rate",
            f"{percent(base.shares[label])} {shorten(label, _CELL)}",
            _weight(base.weight),
            "",
        ]
    elif base.weight and base.mean is not None:
        yield ["all rows", f"mean {number(base.mean)}", _weight(base.weight), ""]


def _untilted(explanation: Explanation, average: float) -> list[Others]:
    """The neighbours that are not listed, as one group under their plain weights."""
    others, base = explanation.others, explanation.base
    listed = [(each.plain_weight or 0, float(each.outcome)) for each in explanation.neighbours]
    listed.append((base.weight, base.mean or 0))
    weight = 1 - sum(weight for weight, _ in listed)
    if not others or weight < _NO_WEIGHT:
        return []
    mean = (average - sum(weight * outcome for weight, outcome in listed)) / weight
    span = min(group.nearest for group in others), max(group.furthest for group in others)
    return [Others(sum(group.rows for group in others), mean, *span, weight)]


def _outcome(outcome: float | str, most: int) -> str:
    if isinstance(outcome, str):
        return shorten(outcome, most)
    return number(outcome) if abs(outcome) >= _MILLION else f"{outcome:.7g}"


def _value(value: Value) -> str:
    if value is None:
        return "missing"
    return shorten(value, _CELL) if isinstance(value, str) else f"{value:.10g}"


def _weight(weight: float) -> str:
    return f"{weight:.4f}" if abs(weight) >= 1e-4 else f"{weight:.1e}"
