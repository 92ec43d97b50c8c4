"""One explanation on a terminal."""

from collections.abc import Iterator
from itertools import accumulate
from shutil import get_terminal_size
from textwrap import fill

from rich.cells import cell_len

from nearkin.model.explanation import Explanation, Value
from nearkin.runtime.text import printable
from nearkin.runtime.words import counted, number, percent, shorten

_WIDTH, _CELL, _GAP = 110, 18, 2  # characters: a line where there is no terminal, a cell, and between cells
_MOST_NAMED, _LEAST_SHARE = 4, 0.05  # a sentence names only the few inputs that matter


def explanation_text(explanation: Explanation) -> str:
    """Plain text with as many inputs as the terminal's width allows."""
    width = get_terminal_size((_WIDTH, 24)).columns
    table, hidden = _table(explanation, width)
    above = [headline(explanation), *([f"Note: {explanation.note}."] if explanation.note else [])]
    below = [arithmetic(explanation), *reasons(explanation)]
    if hidden:
        below.append(f"No room for {counted(hidden, 'more input')}; the JSON form has them all.")
    above, below = ([fill(printable(sentence), width) for sentence in part] for part in (above, below))
    return "\n".join([*above, "", *table, "", *below])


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
    if explanation.probabilities is None:
        parts.append("It is the sum of weight times outcome")
    else:
        pull = ", plus its part of the base rate's" if explanation.base.weight else ""
        parts.append(f"A class's probability is the sum of its neighbours' weights{pull}")
    weights = [each.weight for each in explanation.neighbours] + [each.weight for each in explanation.others]
    if any(weight < 0 for weight in weights):
        parts.append("Weights below 0 follow the local trend")
    return ". ".join(parts) + "."


def _most_telling(explanation: Explanation) -> list[str]:
    """The inputs, taking turns between those that make the neighbours near and those that keep them apart."""
    apart = sorted(explanation.influences, key=lambda each: -each.to_neighbours)
    pairs = zip(explanation.influences, apart, strict=True)
    return list(dict.fromkeys(each.column for pair in pairs for each in pair))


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
        lines.append([name, _value(each.outcome), _weight(each.weight), number(each.distance), *values])
    return lines + [line + [""] * len(inputs) for line in _totals(explanation)]


def _table(explanation: Explanation, width: int) -> tuple[list[str], int]:
    """The table's lines, and how many inputs it has no room for."""
    columns = list(zip(*table_lines(explanation), strict=True))
    widths = [max(map(cell_len, column)) for column in columns]
    shown = max(4, sum(end - _GAP <= width for end in accumulate(each + _GAP for each in widths)))
    samples = ["row", explanation.prediction, 0, 0, *map(explanation.inputs.get, _most_telling(explanation))]
    padded = [
        [_padded(cell, room, isinstance(sample, str)) for cell in column]
        for column, room, sample in zip(columns[:shown], widths, samples, strict=False)
    ]
    return [(" " * _GAP).join(line).rstrip() for line in zip(*padded, strict=True)], len(columns) - shown


def _padded(cell: str, room: int, is_text: bool) -> str:
    spaces = " " * (room - cell_len(cell))
    return cell + spaces if is_text else spaces + cell


def _totals(explanation: Explanation) -> Iterator[list[str]]:
    """A line for each group of neighbours that is not listed, and for the pull towards all rows."""
    for group in explanation.others:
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


def _outcome(outcome: float | str, most: int) -> str:
    return shorten(outcome, most) if isinstance(outcome, str) else f"{outcome:.7g}"


def _value(value: Value) -> str:
    if value is None:
        return "missing"
    return shorten(value, _CELL) if isinstance(value, str) else f"{value:.10g}"


def _weight(weight: float) -> str:
    return f"{weight:.4f}" if abs(weight) >= 1e-4 else f"{weight:.1e}"
