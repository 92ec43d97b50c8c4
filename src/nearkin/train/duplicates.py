"""Tell copied rows from inputs that repeat naturally.

Where inputs repeat by chance, rows that differ in a single input are common too, and they say how many
exact repeats to expect. Copies are repeats far beyond that number, whose outcomes agree. Where
chance would give next to none, the outcomes need not agree: those rows are one case, labelled again.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from hashlib import sha1

import numpy as np

from nearkin.numerics.hashing import Hashes, cell_hashes, row_hashes
from nearkin.numerics.sampling import at_most
from nearkin.runtime.arrays import Bools, Floats, Ints, frequencies
from nearkin.tables.columns import Column
from nearkin.train.near_copies import near_copies
from nearkin.train.rowwise import AnyArray
from nearkin.train.sample import Sample

_FEWEST_SETS = 3  # one or two repeats may be anything
_LEAST_SHARE = 0.002  # fewer copies than this cannot move a score
_FEWEST_PATTERNS = 20  # a handful of patterns is a designed experiment, or a lookup table
_LARGEST_MEAN_SET = 5  # beyond it, new rows will mostly repeat old ones too
_NEXT_TO_NONE = 0.02  # of what was found
_ROWS_SEARCHED_FOR_A_TAG = 30_000  # each input costs a sort of them
_TIMES_CHANCE, _DEVIATIONS = 2, 3  # how far the repeats must pass what chance would give
_MIXED = 1 / 3  # outcomes agree if sets are mixed at most this share as often as by chance


def _inputs(patterns: Floats) -> Iterator[Hashes]:
    """The hashes of each input's cells. Adjacent indicators that exclude each other are one input."""
    block, taken = np.zeros(len(patterns), dtype=np.uint64), np.zeros(len(patterns), dtype=np.bool_)
    for position, column in enumerate(patterns.T):
        cells, on = cell_hashes(column, position), column == 1
        on |= not (on | (column == 0)).all()
        if (on & taken).any():
            yield block
            block, taken = cells, on
        else:
            block, taken = block + cells, taken | on
    yield block


def _without_recodings(patterns: Floats) -> Floats:
    """One of each set of inputs that say the same, such as a code and its name: those never differ singly."""
    kept: dict[int | bytes, int] = {}
    for position, column in enumerate(patterns.T):
        _, first_rows, places = np.unique(column, return_index=True, return_inverse=True)
        repeats = 2 * len(first_rows) <= len(column)
        kept.setdefault(sha1(first_rows[places].data).digest() if repeats else position, position)
    return patterns[:, list(kept.values())]


def chance_repeats(patterns: Floats, asked: Bools | slice = slice(None)) -> tuple[Floats, float]:
    """How many more rows chance would give each pattern, and how many of those `asked` it would repeat."""
    patterns = _without_recodings(patterns)
    hashes = row_hashes(patterns)
    further_rows, repeated = np.zeros(len(patterns)), 0.0
    for cells in _inputs(patterns):
        near = frequencies(hashes - cells) - 1
        if near.any():
            alike = frequencies(cells)
            expected = near * alike / np.maximum(len(patterns) - alike, 1)
            further_rows = np.maximum(further_rows, expected)
            repeated = max(repeated, float(-np.expm1(-expected[asked]).sum()))
    return further_rows, repeated


def _outcomes_agree(outcomes: AnyArray, pattern_of_row: Ints, first_rows: Ints, suspects: Bools) -> bool:
    mixed = np.bincount(pattern_of_row, outcomes != outcomes[first_rows][pattern_of_row]) > 0
    rates = np.unique(outcomes, return_counts=True)[1] / len(outcomes)
    return bool(mixed[suspects].mean() <= (1 - (rates**2).sum()) * _MIXED)


def sets_of_copies(
    values: Floats, columns: Sequence[Column], outcomes: AnyArray, start: int = 0
) -> Ints | None:
    """For each row, the first row of which it is a copy (or itself). None where repeats are natural.

    Only the rows from `start` on are asked whether they are copies. Copies may differ in one input that
    tags them, such as a record number or the name of their source, or by a little noise in their numbers.
    """
    if (tag := _tag(values)) is not None:
        copies = _sets(np.delete(values, tag, axis=1), outcomes, start, tagged=True)
        if copies is not None:
            return copies
    near = near_copies(values, columns, outcomes, start)
    return _sets(values, outcomes, start, tagged=False) if near is None else near


def _tag(values: Floats) -> int | None:
    """The one input, if there is one, that alone keeps many pairs of rows apart."""
    if values.shape[1] < 3:  # one input alone is too little to know a row by
        return None
    values = values[at_most(len(values), _ROWS_SEARCHED_FOR_A_TAG)]
    hashes, first_rows = np.unique(row_hashes(values), return_index=True)
    # Rows that differ in one input agree in one half of the inputs.
    half = row_hashes(values, values.shape[1] // 2)[first_rows]
    if all(np.diff(np.sort(each)).all() for each in (half, hashes - half)):
        return None
    merged = np.array(
        [
            np.count_nonzero(np.diff(np.sort(hashes - cell_hashes(column, position))) == 0)
            for position, column in enumerate(values[first_rows].T)
        ]
    )
    return int(merged.argmax()) if merged.sum() - merged.max() < _NEXT_TO_NONE * merged.max() else None


def _sets(values: Floats, outcomes: AnyArray, start: int, *, tagged: bool) -> Ints | None:
    """Where a tag was taken out, rows did differ, so it takes more to call them copies."""
    hashes, first_rows, pattern_of_row, counts = np.unique(
        row_hashes(values), return_index=True, return_inverse=True, return_counts=True
    )
    rows = np.arange(len(values))
    repeats = (first_rows[pattern_of_row] != rows)[start:]
    if len(hashes) < _FEWEST_PATTERNS or repeats.sum() < max(_FEWEST_SETS, _LEAST_SHARE * len(repeats)):
        return None
    asked = np.bincount(pattern_of_row[start:], minlength=len(hashes)) > 0
    further_rows, repeated = chance_repeats(values[first_rows], asked)
    if (counts[asked] > 1).sum() < _TIMES_CHANCE * repeated + _DEVIATIONS * np.sqrt(repeated) + _FEWEST_SETS:
        return None
    suspects = asked & (counts - 1 > further_rows + np.sqrt(further_rows))
    if not suspects.any():
        return None
    unmistakable = repeated < _NEXT_TO_NONE * suspects.sum() and len(rows) <= _LARGEST_MEAN_SET * len(hashes)
    agree = _outcomes_agree(outcomes, pattern_of_row, first_rows, suspects)
    if not ((unmistakable and agree) if tagged else (unmistakable or agree)):
        return None
    return np.where(suspects[pattern_of_row], first_rows[pattern_of_row], rows)


def with_copies_grouped(sample: Sample, copies: Ints | None) -> Sample:
    """Copies become groups. Where there are groups already, a copy in another group than its first row goes.

    A lone group cannot be validated against another, so its rows count as independent.
    """
    if sample.groups is not None and np.ptp(sample.groups) == 0:
        sample = replace(sample, groups=None)
    if copies is None:
        return sample
    if sample.groups is None:
        return replace(sample, groups=copies)
    return sample.take(sample.groups[copies] == sample.groups)
