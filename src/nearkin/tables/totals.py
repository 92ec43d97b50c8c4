"""Totals rows, which would pass for cases, are found by their values and refused.

A total is the sum of all rows above it, or of all rows below it. So is the first or the last of a table's
subtotals. A real row may be that by chance, so each match is weighed, and a label only settles a doubt.
"""

from collections.abc import Iterable, Iterator, Sequence
from math import prod

import numpy as np
import polars as pl

from nearkin.runtime.arrays import Bools, Floats, Ints
from nearkin.runtime.errors import InputError
from nearkin.tables.columns import RANGES, Column
from nearkin.tables.parsing.cells import TEXT_TYPES, trimmed
from nearkin.tables.parsing.numbers import parse_numbers
from nearkin.tables.table import Table

_WORDS = r"(?:grand |sub-? ?)?totals?|sum|average|mean|summe|gesamt|totaal|totale|合計|合计|итого"
_LABEL = rf"(?i)(?:^|\s)(?:{_WORDS})(?:$|[\s:])"
_BARE_LABEL = rf"(?i)^(?:{_WORDS})(?: \(.*\))?:?$"
_NO_AMOUNT = r"^\D*$|\d[-/:]\d"  # words and dates, which are slow to try as numbers
_END_COLUMNS = 12  # at each end of a wide table: labels come first, and amounts often last
_NEARBY_ROWS = 2000  # around a row, or at each end, are a sufficient sample of a long table
_GLANCED_ROWS = 200  # show whether a column holds numbers, and their decimals
_MOST_CELLS = 50_000  # are added up, or else one column, so that the check is a small part of reading
_MOST_SUSPECTS = 20  # of a column, which may cross its own running sum often
_MOST_WITNESSES = 3  # columns move together, so more of them are no more evidence
_FEWEST_ADDENDS = 4  # a real row is too easily the sum of two or three others
_SUMMARY_ROWS = 3  # a total, a mean and a count
_DECIMALS = 7  # about as many digits as float32 keeps
_LOOSEST = 0.02  # share of a sum that rounding may explain
_TOWERING = 2  # times every other value, as a total still is once some of its rows are deleted
# How many such matches real rows may be expected to show, if: nothing else speaks for a total; most of
# the row's numbers match; and it also has a blank or a label that no other row has.
_CERTAIN, _SURE, _LIKELY = 1e-7, 1e-4, 0.05


def check_totals(table: Table, expect: Sequence[Column] = (), *, continued: bool = False) -> None:
    """Refuse a table that has a totals row. A level of `expect` is no label of one.

    A `continued` batch lacks the earlier sums, so it needs a label in its first column or last rows.
    """
    ready = table.cells.ready()
    names = list(dict.fromkeys([*ready][:_END_COLUMNS] + [*ready][-_END_COLUMNS:]))
    texts = [name for name in names if ready[name].dtype.base_type() in TEXT_TYPES]
    ends = [ready[name].tail(len(table) if name == names[0] else _SUMMARY_ROWS) for name in texts]
    if continued and not any(map(_has_label, ends)):
        return
    variety = {name: _variety(ready[name].tail(_GLANCED_ROWS), table) for name in names}
    if not (amounts := sorted(filter(variety.get, names), key=variety.__getitem__, reverse=True)):
        return
    followed = {name: _numbers(ready[name], table) for name in amounts[: max(1, _MOST_CELLS // len(table))]}
    labels = [ready[name].alias(name) for name in texts if name not in amounts or name == names[0]]

    def refusal(row: int, sign: str, name: str) -> InputError:
        return InputError(
            f"{table.name}, {table.place(row)} looks like a totals row: it holds {sign} in column "
            f"{table.names.index(name) + 1} ({name!r}). Delete such rows. "
            "If it is a real case, move or rename it."
        )

    peak = int(followed[amounts[0]].argmax())
    for cells in labels:
        if len(rows := _labelled_rows(cells, peak, expect)):
            columns = (_numbers(ready[name], table, gap=np.nan) for name in amounts)
            for row in _labelled_totals(cells, rows, followed.values(), columns):
                raise refusal(row, repr(cells[row].strip()), cells.name)
    for side, step in (("above", 1), ("below", -1)):
        for place, name, expected, is_most in _sums({key: each[::step] for key, each in followed.items()}):
            row = range(len(table))[::step][place]
            if expected < (_SURE if is_most else _CERTAIN) or (
                is_most and expected < _LIKELY and any(_stands_apart(cells, row) for cells in labels)
            ):
                raise refusal(row, f"the sum of rows {side} it", name)


def _numbers(cells: pl.Series, table: Table, gap: float = 0) -> Floats:
    """With `gap` for each cell that is no usable number."""
    if cells.dtype == pl.String:
        marks, mark = table.habits.marks, table.habits.options.decimal
        values = parse_numbers(cells, marks.of(mark) if mark else marks, forced=bool(mark)).values
    else:
        values = cells.cast(pl.Float64).to_numpy()
    low, high = RANGES["number"]
    return values if (usable := (low <= values) & (values <= high)).all() else np.where(usable, values, gap)


def _variety(cells: pl.Series, table: Table) -> int:
    """0 for a column without numbers. High for amounts, and low for codes, years and row numbers."""
    kind = cells.dtype
    may_count = kind.is_numeric() or (kind == pl.String and not cells.str.contains(_NO_AMOUNT).all())
    return len(np.unique(np.diff(values))) if may_count and (values := _numbers(cells, table)).any() else 0


def _last_place(values: Floats) -> float:
    """The last decimal place that is written, or 0 if the numbers are not rounded."""
    glance = values[:_GLANCED_ROWS]
    return next((10.0**-n for n in range(_DECIMALS) if (glance == glance.round(n)).all()), 0.0)


def _equal(totals: Floats, sums: Floats, counts: Ints | int, unit: float) -> Bools:
    """Each addend may have been rounded to `unit`, and the total to cents or to a whole number."""
    rounding = unit * np.sqrt(counts) + np.where(totals == np.rint(totals), 0.5, 0.005)
    sizes = np.abs(totals)
    return np.asarray(np.abs(totals - sums) < np.minimum(rounding, _LOOSEST * sizes) + sizes / 10**_DECIMALS)


def _sums(columns: dict[str, Floats]) -> Iterator[tuple[int, str, float, bool]]:
    """Each row that adds up all before it, a column in which it does, how many real rows would match as
    closely by then, and whether most of its numbers match."""
    by_row: dict[int, dict[str, tuple[float, float]]] = {}
    for name, values in columns.items():
        with np.errstate(all="ignore"):
            ratios = (sums := np.cumsum(values)) / values  # the running sum doubles at a total
        near = (ratios > 2 - _LOOSEST) & (ratios < 2 + _LOOSEST)
        rows = np.flatnonzero(near[1:] & ~near[:-1])[:_MOST_SUSPECTS] + 1  # in 1, 2, 4, 8 every row is near
        unit = _last_place(values)
        for row in rows[_equal(values[rows], sums[rows - 1], rows, unit)].tolist():
            start, total = max(0, row - _NEARBY_ROWS), values[row]
            addends, nearby = np.abs(values[start:row]), values[start : row + _NEARBY_ROWS]
            if np.count_nonzero(addends) >= _FEWEST_ADDENDS:
                width = max(2 * abs(total - sums[row - 1]), unit, abs(total) / 10**_DECIMALS)
                as_large = np.count_nonzero(np.abs(nearby) >= abs(total) / 2) * width / abs(total)
                alike = np.count_nonzero(np.abs(nearby - total) <= width / 2) - 1
                shape = round(addends.max() / total, _DECIMALS)
                by_row.setdefault(row, {})[name] = shape, max(as_large, alike) / len(nearby)
    for row, found in sorted(by_row.items()):
        chances = sorted(dict(found.values()).values())  # multiples of a column share its shape: one witness
        is_most = 2 * len(found) >= sum(values[row] != 0 for values in columns.values())
        yield row, next(iter(found)), min(row, _NEARBY_ROWS) * prod(chances[:_MOST_WITNESSES]), is_most


def _stands_apart(labels: pl.Series, row: int) -> bool:
    """Whether it alone is blank, or has a label of its own in a column whose values repeat."""
    texts = trimmed(labels.cast(pl.String)).fill_null("")
    alone = texts.is_unique()
    return bool(alone[row] and (not texts[row] or alone.sum() <= _SUMMARY_ROWS))


def _has_label(cells: pl.Series) -> bool:
    return cells.cast(pl.String).str.contains(_LABEL).any()


def _labelled_rows(cells: pl.Series, peak: int, expect: Sequence[Column]) -> Ints:
    """The rows with a label such as Total, if there is one near an end or beside the largest number."""
    glance = pl.concat([cells.head(_NEARBY_ROWS), cells.slice(peak, 1), cells.tail(_NEARBY_ROWS)])
    if not _has_label(glance.unique()):
        return np.arange(0)
    texts = cells.cast(pl.String)
    rows = texts.str.contains(_LABEL).arg_true()
    known = [text for text in texts[rows].unique() if any(c.levels and c.code(text) >= 0 for c in expect)]
    return rows.filter(~texts[rows].is_in(known)).to_numpy().astype(np.int64)


def _labelled_totals(
    cells: pl.Series, rows: Ints, followed: Iterable[Floats], columns: Iterable[Floats]
) -> Iterator[int]:
    """Those of the labelled `rows` that sum up others. A real category called Total does not."""
    fits = np.zeros(len(rows), bool)
    for values in followed:
        cases, unit = values.copy(), _last_place(values)
        cases[rows] = 0
        runs, counts = (np.add.reduceat(each, np.r_[0, rows]) for each in (cases, cases != 0))
        for side in (slice(None, -1), slice(1, None)):  # back to the last label, and on to the next
            fits |= (counts[side] > 1) & _equal(values[rows], runs[side], counts[side], unit)
    if 2 * fits.sum() > len(rows):
        yield int(rows[fits][0])
    texts = trimmed(cells.gather(rows).cast(pl.String))
    if len(lone := (texts.is_unique() & texts.str.contains(_BARE_LABEL)).arg_true()):
        split = [(each[rows], np.delete(each, rows)) for each in columns]
        yield from (int(rows[place]) for place in lone if fits[place] or _summarises(place, split))


def _summarises(place: int, columns: list[tuple[Floats, Floats]]) -> bool:
    """Of each column's labelled and other values: whether those at `place` hold a total, or all are means."""
    are_means = []
    for labelled, others in columns:
        own, others = labelled[place], others[~np.isnan(others)]
        if abs(own) > 0 and np.count_nonzero(others) > 1:
            unit = _last_place(others)
            if abs(own) > _TOWERING * np.abs(others).max() or _equal(own, others.sum(), len(others), unit):
                return True
            are_means.append(_equal(own, others.mean(), 1, unit))
    return bool(are_means) and all(are_means)
