"""Totals rows, which would pass for cases, are found by their values and refused.

A row is suspect if it equals the sum of the rows above it, or, as the first row, of those below. Real rows
do so by chance, so the chance of each match is estimated, and further columns and further subtotals
multiply. Where that leaves doubt, a blank or a label such as "Total" decides.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from math import prod

import numpy as np
import polars as pl

from nearkin.runtime.arrays import Floats, Ints
from nearkin.runtime.errors import InputError
from nearkin.tables.columns import Column
from nearkin.tables.parsing.cells import trimmed
from nearkin.tables.parsing.numbers import parse_numbers
from nearkin.tables.sums import Addends, Match
from nearkin.tables.table import Table

_WORDS = r"(?:grand |sub-? ?)?totals?|sum|average|mean|summe|gesamt|totaal|totale|合計|合计|итого"
_LABEL = rf"(?i)(?:^|\s)(?:{_WORDS})(?:$|[\s:])"
_BARE_LABEL = re.compile(rf"(?i)(?:{_WORDS})(?: \(.*\))?:?")
_PIECE_ROWS = 1 << 13  # at the start of a table, where every column is checked
_LATER_PIECE_ROWS = 1 << 16  # stay in the cache
_GLANCED_ROWS = 40
_MOST_COLUMNS = 12  # of numbers and of labels in the first piece; later pieces follow fewer
_COLUMNS_FOR_EACH_FOLLOWED = 20  # keeps the check a small part of the time to read
_MOST_SUSPECTS = 20
_MOST_WITNESSES = 3  # columns move together, so more of them are no more evidence
_FEWEST_ADDENDS = 5
_LAST_ROWS = 3  # a total, a mean and a count
# How many such matches real rows would show, if: nothing else speaks for a total; most of its numbers
# match; and it also has a blank or a label that no other row has.
_CERTAIN, _SURE, _LIKELY = 1e-7, 1e-4, 0.05


def check_totals(table: Table) -> None:
    """Refuse a table in memory that has a totals row."""
    for _ in without_totals([table]):
        pass


def without_totals(batches: Iterable[Table], expect: Sequence[Column] = ()) -> Iterator[Table]:
    """The same batches, up to one that has a totals row. A level of `expect` is no label of one."""
    watch = _Watch(expect)
    for batch in batches:
        start = 0
        while start < len(batch):
            start += watch.see(batch, start)
        yield batch
    watch.finish()


class _Piece:
    """Some consecutive rows of a batch."""

    def __init__(self, batch: Table, start: int, count: int) -> None:
        self._batch, self._start, self._count = batch, start, min(count, len(batch) - start)
        self.ready = batch.cells.ready()

    def __len__(self) -> int:
        return self._count

    def cells(self, name: str) -> pl.Series:
        if name not in self.ready:
            return pl.Series(dtype=pl.String).clear(self._count)
        return self.ready[name].slice(self._start, self._count)

    def numbers(self, name: str) -> Floats:
        cells = self.cells(name)
        if cells.dtype == pl.String:
            habits = self._batch.habits
            marks = habits.marks.of(mark) if (mark := habits.options.decimal) else habits.marks
            if marks.point_is_decimal:
                plain = cells.cast(pl.Float64, strict=False)
                if plain.null_count() == cells.null_count():  # the usual case, in one pass
                    return plain.to_numpy()
            return parse_numbers(cells, marks, forced=bool(mark)).values
        return cells.cast(pl.Float64).to_numpy() if cells.dtype.is_numeric() else np.full(len(cells), np.nan)

    def last(self, count: int) -> "_Piece":
        return _Piece(self._batch, self._start + max(0, self._count - count), min(count, self._count))

    def column(self, name: str) -> str:
        return f"column {self._batch.names.index(name) + 1} ({name!r})"

    def refusal(self, row: int, sign: str) -> InputError:
        return InputError(
            f"{self._batch.name}, {self._batch.place(self._start + row)} looks like a totals row: "
            f"it holds {sign}. Delete such rows. If it is a real case, move or rename it."
        )


class _Watch:
    def __init__(self, expect: Sequence[Column]) -> None:
        self._levels = [column for column in expect if column.levels]
        self._columns: dict[str, Addends] = {}
        self._numeric: list[str] = []
        self._labels: list[str] = []
        self._first: _Piece | None = None
        self._rows = 0

    def see(self, batch: Table, start: int) -> int:
        """Check some rows from `start`, and say how many."""
        count = _PIECE_ROWS if self._rows < _PIECE_ROWS else _LATER_PIECE_ROWS
        piece = self._latest = _Piece(batch, start, count)
        is_first = self._first is None
        if is_first:
            self._first = piece
            self._choose_columns(piece)
        elif self._rows >= _PIECE_ROWS:
            self._follow_fewer(len(batch.cells))
        is_early = self._rows < _PIECE_ROWS
        self._rows += len(piece)
        numbers = {name: piece.numbers(name) for name in self._columns}
        for name, addends in self._columns.items():
            if not is_early and addends.skip(numbers[name]):
                del numbers[name]
            else:
                addends.advance(numbers[name])
        if is_early:
            self._check_labelled(piece, self._columns)
        matches = {name: self._columns[name].sums_of_all_above() for name in numbers}
        for row in np.unique(np.concatenate([np.arange(0), *(r[:_MOST_SUSPECTS] for r in matches.values())])):
            found = {name: self._columns[name].evidence(row) for name in matches if row in matches[name]}
            self._judge(piece, int(row), found, "above")
        if is_first:
            self._check_group_heads(piece)
        return len(piece)

    def finish(self) -> None:
        if self._first is None:
            return
        found = {name: match for name, each in self._columns.items() if (match := each.first_as_total())}
        self._judge(self._first, 0, found, "below", [each.first for each in self._columns.values()])
        end = self._latest.last(_PIECE_ROWS)
        if self._rows > _PIECE_ROWS and any(self._labelled(end.last(_LAST_ROWS))):
            columns = {name: Addends() for name in self._numeric}
            for name, addends in columns.items():
                addends.advance(end.numbers(name))
            self._check_labelled(end, columns)

    def _choose_columns(self, piece: _Piece) -> None:
        """From both ends of a wide table: labels come first, and amounts often last."""
        names, glance = list(piece.ready), piece.last(_GLANCED_ROWS)
        names = list(dict.fromkeys(names[:_MOST_COLUMNS] + names[-_MOST_COLUMNS:]))
        for name in names:
            cells = glance.cells(name)
            is_text = cells.dtype.base_type() in (pl.String, pl.Categorical, pl.Enum)
            may_count = not is_text or not cells.cast(pl.String).str.contains(r"^\D*$|\d[-/:]\d").all()
            if may_count and 2 * np.count_nonzero(~np.isnan(glance.numbers(name))) >= cells.count() > 0:
                self._numeric.append(name)
            if is_text and (name not in self._numeric or name == names[0]):
                self._labels.append(name)
        self._columns = {name: Addends() for name in self._numeric[-_MOST_COLUMNS:]}

    def _follow_fewer(self, width: int) -> None:
        """The sum of so many rows is plain in any one column that is added up."""
        ranked = sorted(self._columns, key=lambda name: self._columns[name].is_amount)
        kept = ranked[-max(1, width // _COLUMNS_FOR_EACH_FOLLOWED) :]
        self._columns = {name: addends for name, addends in self._columns.items() if name in kept}

    def _check_group_heads(self, piece: _Piece) -> None:
        """Subtotals may stand above their rows, and below a grand total."""
        for row in range(min(2, len(piece))):
            by_end: dict[int, dict[str, Match]] = {}
            for name, addends in self._columns.items():
                if found := addends.sum_of_some_below(row):
                    by_end.setdefault(found[0], {})[name] = found[1]
            for matches in by_end.values():
                self._judge(piece, row, matches, "below")

    def _judge(
        self, piece: _Piece, row: int, found: dict[str, Match], side: str, held: Sequence[float] = ()
    ) -> None:
        if not found or max(match.addends for match in found.values()) < _FEWEST_ADDENDS:
            return
        # A column that is a multiple of another says nothing new.
        chances = sorted({match.shape: match.chance for match in found.values()}.values())
        expected = min(self._rows, _PIECE_ROWS) * prod(chances[:_MOST_WITNESSES])
        numbers = held or [each.values[row] for each in self._columns.values() if len(each.values)]
        is_most = 2 * len(found) >= np.count_nonzero(np.nan_to_num(numbers))
        is_likely = is_most and expected < _LIKELY and self._stands_apart(piece, row)
        if is_likely or expected < (_SURE if is_most else _CERTAIN):
            raise piece.refusal(row, f"the sum of rows {side} it in {piece.column(next(iter(found)))}")

    def _stands_apart(self, piece: _Piece, row: int) -> bool:
        """Whether it alone is blank, or has a label of its own, in a column whose values repeat."""
        for name in self._labels:
            cells = trimmed(piece.cells(name).cast(pl.String)).fill_null("")
            if name not in self._numeric or not re.search(r"\d", cells[row]):
                alone = cells.is_unique()
                if alone[row] and (not cells[row] or alone.sum() <= _LAST_ROWS < len(cells)):
                    return True
        return False

    def _labelled(self, piece: _Piece) -> Iterator[tuple[str, Ints]]:
        """Each column with labels such as Total, and the rows that have one."""
        for name in self._labels:
            cells = piece.cells(name).cast(pl.String)
            if len(rows := cells.str.contains(_LABEL).arg_true()):
                texts = trimmed(cells.gather(rows))
                known = [t for t in texts.unique() if any(c.code(t) >= 0 for c in self._levels)]
                if len(rows := rows.filter(~texts.is_in(known))):
                    yield name, rows.to_numpy().astype(np.int64)

    def _check_labelled(self, piece: _Piece, columns: dict[str, Addends]) -> None:
        """A real category called Total has rows that add nothing up."""
        for name, rows in self._labelled(piece):
            texts = trimmed(piece.cells(name).cast(pl.String).gather(rows))
            bounds = list(pairwise([-1, *rows[: _MOST_SUSPECTS + 1].tolist(), len(piece)]))
            fits = []
            for ((above, row), (_, below)), text, alone in zip(
                pairwise(bounds[: _MOST_SUSPECTS + 1]), texts, texts.is_unique(), strict=False
            ):
                filled = [each for each in columns.values() if not np.isnan(each.values[row])]
                fit = any(each.sums_a_run(row, above, below, rows) for each in filled)
                if not fit and filled and alone and _BARE_LABEL.fullmatch(text):
                    fit = any(each.towers(row, rows) for each in filled) or all(
                        each.is_mean(row, rows) for each in filled
                    )
                fits.append((fit, row, text, alone and bool(_BARE_LABEL.fullmatch(text))))
            is_most = 2 * sum(fit for fit, *_ in fits) > len(fits)
            for fit, row, text, is_bare in fits:
                if fit and (is_most or is_bare):
                    raise piece.refusal(row, f"{text!r} in {piece.column(name)}")
