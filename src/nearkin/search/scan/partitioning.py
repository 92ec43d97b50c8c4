"""Cutting the rows into compact cells, so that a query can skip most of a real table."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from nearkin.runtime.arrays import Floats, Ints
from nearkin.runtime.kernels import lean_kernel
from nearkin.runtime.threads import map_chunks
from nearkin.search.boxes import empty_boxes, enclose, set_box
from nearkin.search.quickselect import gather, partition, select
from nearkin.search.scan.shells import Shells, find_shells

STRIDE = 32
"""Each cell is padded to a multiple of this many rows."""

_SAMPLE = 64  # rows that choose a cut
_LARGEST, _LARGEST_WITH_GAP = 1024, 256  # rows in a cell; one with a gap in it gains more from a cut
_GAP = 1 / 4  # of the mean deviation: with no row that near the mean, the rows fall into two groups
_LEAST_PART, _LEAST_PART_AT_GAP = 8, 32  # a cut takes off one row in so many, to keep the way down short
_CHUNK_SIDES = 256  # cells x columns that are worth a thread


class Cells(NamedTuple):
    """Cell c holds `sites[starts[c]:starts[c] + sizes[c]]`."""

    starts: Ints
    sizes: Ints
    sites: Ints
    boxes: Floats


class Splits(NamedTuple):
    """The way to a query's own cell. Node n leads to `children[n, 0 or 1]`; ~c stands for cell c.

    The way starts at `children[s, 0]` for shell s.
    """

    shells: Shells
    shell_of_cell: Ints
    axes: Ints
    cuts: Floats
    children: Ints


@lean_kernel
def _split(points: Floats, sites: Ints, keys: Floats, moments: Floats) -> tuple[int, float, int]:
    """(axis, cut, rows moved to the front); no rows if these should stay one cell."""
    size, means, spreads = len(sites), moments[0], moments[1]
    if size <= _LARGEST_WITH_GAP:
        return 0, 0.0, 0
    for column in range(len(means)):
        means[column] = spreads[column] = 0.0
    for drawn in range(_SAMPLE):
        point = points[sites[drawn * size // _SAMPLE]]
        for column in range(len(means)):
            means[column] += point[column] / _SAMPLE
    for drawn in range(_SAMPLE):
        point = points[sites[drawn * size // _SAMPLE]]
        for column in range(len(means)):
            spreads[column] += abs(point[column] - means[column]) / _SAMPLE
    axis = 0
    for column in range(len(means)):
        axis = column if spreads[column] > spreads[axis] else axis
    cut, gap = means[axis], True
    for drawn in range(_SAMPLE):
        gap &= abs(points[sites[drawn * size // _SAMPLE], axis] - cut) > spreads[axis] * _GAP
    if size <= _LARGEST and not gap:
        return axis, cut, 0
    gather(points, axis, sites, keys)
    front = partition(keys, sites, cut, False)
    # Cut at a gap, as between categories, even if that needs padding. Otherwise cut at a whole stride.
    if gap and min(front, size - front) >= max(STRIDE, size // _LEAST_PART_AT_GAP):
        return axis, cut, front
    rank = min(max(front, size // _LEAST_PART), size - size // _LEAST_PART)
    rank = max(1, rank // STRIDE) * STRIDE
    side = slice(0, front) if rank < front else slice(front, size)
    if rank != front:
        cut = select(keys[side], sites[side], rank - side.start)
    return axis, cut, rank


@lean_kernel
def _enclose_cells(points: Floats, cells: Cells, first: int, last: int, corners: Floats) -> None:
    for cell in range(first, last):
        start = cells.starts[cell]
        enclose(points, cells.sites[start : start + cells.sizes[cell]], corners[0], corners[1])
        set_box(cells.boxes, cell, corners[0], corners[1])


@lean_kernel
def _descend(axes: Ints, cuts: Floats, children: Ints, queries: Floats, homes: Ints) -> None:
    for query in range(len(queries)):
        node = children[homes[query], 0]
        while node >= 0:
            node = children[node, int(queries[query, axes[node]] >= cuts[node])]
        homes[query] = ~node


def home_cells(splits: Splits, queries: Floats) -> Ints:
    homes = splits.shells.of(queries)
    _descend(splits.axes, splits.cuts, splits.children, queries, homes)
    return homes


def over_cells(task: Callable[[int, int], None], cells: Cells, n_jobs: int | None) -> None:
    map_chunks(task, len(cells.sizes), 1 + _CHUNK_SIDES // cells.boxes.shape[1], n_jobs)


def _laid_out(points: Floats, runs: list[Ints], n_jobs: int | None) -> Cells:
    padded = [part for run in runs for part in (run, np.zeros(-len(run) % STRIDE, np.int64))]
    sizes, columns = np.array([len(run) for run in runs]), points.shape[1]
    strides = -(-sizes // STRIDE) * STRIDE
    cells = Cells(
        np.cumsum(strides) - strides, sizes, np.concatenate(padded), empty_boxes(len(runs), columns)
    )
    over_cells(lambda a, b: _enclose_cells(points, cells, a, b, np.empty((2, columns))), cells, n_jobs)
    return cells


def cut_into_cells(points: Floats, n_jobs: int | None) -> tuple[Cells, Splits]:
    shells, members = find_shells(points, n_jobs)
    keys, moments = np.empty(len(points)), np.empty((2, points.shape[1]))
    axes, cuts, children = [0] * len(members), [0.0] * len(members), [[0, 0] for _ in members]
    runs, shell_of_cell = list[Ints](), []
    for shell, rows in enumerate(members):
        pending = [(rows, shell, 0)]
        while pending:
            sites, parent, side = pending.pop()
            axis, cut, front = _split(points, sites, keys[: len(sites)], moments)
            if front:
                children[parent][side] = node = len(axes)
                axes.append(axis)
                cuts.append(cut)
                children.append([0, 0])
                pending += [(sites[front:], node, 1), (sites[:front], node, 0)]
            else:
                children[parent][side] = ~len(runs)
                runs.append(sites)
                shell_of_cell.append(shell)
    splits = Splits(shells, np.array(shell_of_cell), np.array(axes), np.array(cuts), np.array(children))
    return _laid_out(points, runs, n_jobs), splits
