"""Each row's lot: a random number drawn from its values and the seed, which a small edit seldom changes."""

from zlib import crc32

import numpy as np

from nearkin.numerics.hashing import Hashes, cell_hashes, row_hashes
from nearkin.runtime.arrays import Floats, frequencies
from nearkin.tables.columns import Column
from nearkin.train.problem import Problem
from nearkin.train.rowwise import AnyArray

_NONE = np.uint64(2**64 - 1)
_FEW_ROWS = 100_000  # with more, another holdout gives the same scores, and sorting each input takes seconds


def draw_lots(problem: Problem) -> Hashes:
    """The rows of a group, or of a set of copies, share a lot. Columns' names and order play no part."""
    sample, group = problem.sample, problem.request.group
    if group is not None and sample.groups is not None:
        lots = cell_hashes(_settled(problem.table.infer(group, "category"), sample.groups), 0)
    else:
        lots = _of_rows(problem)
        if problem.copies is not None:
            np.minimum.at(lots, problem.copies, lots)
            lots = lots[problem.copies]
    salt = np.random.default_rng(problem.request.seed).integers(2**64, dtype=np.uint64)
    return row_hashes((lots ^ salt).view(np.uint32).reshape(-1, 2).astype(np.float64))


def _of_rows(problem: Problem) -> Hashes:
    """By one value that no other row has, so that leaving an input out moves few rows; or else by all."""
    sample, weights = problem.sample, problem.request.column_weights or {}
    silenced = {problem.table.find(name) for name, weight in weights.items() if not weight}
    columns = [column for column in problem.roles.inputs for _ in range(column.width)]
    inputs = [pair for pair in zip(columns, sample.values.T, strict=True) if pair[0].name not in silenced]
    totals, least = np.zeros(len(sample), np.uint64), np.full(len(sample), _NONE)
    for column, values in inputs:
        cells = cell_hashes(_settled(column, values), 0)
        totals += cells
        if len(sample) <= _FEW_ROWS:
            np.minimum(least, cells, out=least, where=frequencies(cells) == 1)
    lots = np.where(least == _NONE, totals, least)
    # Rows with the same values must still fall on both sides. They go by their outcomes, and then take turns.
    if len(alike := np.flatnonzero(frequencies(lots) > 1)):
        settled = [
            _settled(column, values[alike])
            for column, values in [*inputs, (problem.target.predicted, sample.outcomes)]
        ]
        hashes = row_hashes(np.column_stack(settled))
        order = hashes.argsort(kind="stable")
        turns = np.arange(len(alike)) - hashes[order].searchsorted(hashes[order])
        lots[alike[order]] = hashes[order] + turns.astype(np.uint64)
    return lots


def _settled(column: Column, values: AnyArray) -> Floats:
    """Values that depend neither on which levels other rows have, nor on a file's last digits."""
    if column.kind != "category":
        with np.errstate(over="ignore"):
            return values.astype(np.float32).astype(np.float64)
    names = np.array([*(crc32(level.casefold().encode(errors="replace")) for level in column.levels), np.nan])
    return np.asarray(names[np.nan_to_num(values, nan=-1).astype(np.int64)])
