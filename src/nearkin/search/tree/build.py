"""Building the tree."""

from typing import NamedTuple

import numpy as np

from nearkin.runtime.arrays import Floats, Ints
from nearkin.runtime.kernels import lean_kernel, step
from nearkin.runtime.threads import map_chunks
from nearkin.search.boxes import aligned_zeros, empty_boxes, enclose, fill_panels, set_box
from nearkin.search.norms import FAN, PANEL
from nearkin.search.quickselect import gather, select

_SAMPLE = 16  # rows that choose a node's axis
_LEVELS_IN_CACHE = 9  # a subtree this deep fits a core's cache, so one thread finishes it


class Nodes(NamedTuple):
    """The leaves are the nodes from 2 ** depth on. Box t is that of node t."""

    depth: int
    axes: Ints
    cuts: Floats
    sites: Ints
    boxes: Floats
    panels: Floats


@step
def span(nodes: Nodes, level: int, node: int) -> tuple[int, int]:
    """Where the rows of a node at this level stand in `nodes.sites`."""
    position, rows = node - (1 << level), len(nodes.sites)
    return position * rows >> level, (position + 1) * rows >> level


@step
def _widest_axis(points: Floats, sites: Ints, lower: Floats, upper: Floats) -> int:
    enclose(points, sites[:: 1 + len(sites) // _SAMPLE], lower, upper)
    axis = 0
    for column in range(len(lower)):
        axis = column if upper[column] - lower[column] > upper[axis] - lower[axis] else axis
    return axis


@lean_kernel
def _grow(
    points: Floats,
    nodes: Nodes,
    keys: Floats,
    top: int,
    levels: tuple[int, int],
    cycle: bool,
    corners: Floats,
) -> None:
    """Split node `top` and its descendants, on the levels from the first up to the second."""
    lower, upper = corners[0], corners[1]
    for level in range(levels[0], levels[1]):
        for node in range(top << (level - levels[0]), (top + 1) << (level - levels[0])):
            start, stop = span(nodes, level, node)
            sites = nodes.sites[start:stop]
            if level == nodes.depth:
                fill_panels(points, sites, nodes.panels[node - (1 << level) :])
                enclose(points, sites, lower, upper)
                set_box(nodes.boxes, node, lower, upper)
                continue
            axis = level % len(lower) if cycle else _widest_axis(points, sites, lower, upper)
            gather(points, axis, sites, keys[start:stop])
            middle = span(nodes, level + 1, 2 * node)[1]
            nodes.axes[node], nodes.cuts[node] = axis, select(keys[start:stop], sites, middle - start)


@lean_kernel
def _join_boxes(boxes: Floats, leaves: int) -> None:
    for node in range(leaves - 1, 0, -1):
        children, lane = boxes[2 * node // FAN], 2 * node % FAN
        for column in range(boxes.shape[1]):
            box = boxes[node // FAN, column]
            box[0, node % FAN] = min(children[column, 0, lane], children[column, 0, lane + 1])
            box[1, node % FAN] = max(children[column, 1, lane], children[column, 1, lane + 1])


def build(points: Floats, cycle: bool, leaf_size: int, n_jobs: int | None) -> Nodes:
    rows, columns = points.shape
    depth = min(((rows - 1) // leaf_size).bit_length(), rows.bit_length() - 1)
    leaves, keys = 1 << depth, np.empty(rows)
    boxes, panels = empty_boxes(2 * leaves, columns), aligned_zeros((leaves, columns, PANEL), np.float64)
    nodes = Nodes(depth, np.zeros(leaves, np.int64), np.zeros(leaves), np.arange(rows), boxes, panels)

    def grow_levels(first: int, last: int) -> None:
        def grow(position: int, _: int) -> None:
            _grow(points, nodes, keys, (1 << first) + position, (first, last), cycle, np.empty((2, columns)))

        map_chunks(grow, 1 << first, 1, n_jobs)

    shared = max(0, depth - _LEVELS_IN_CACHE)
    for level in range(shared):
        grow_levels(level, level + 1)
    grow_levels(shared, depth + 1)
    _join_boxes(boxes, leaves)
    return nodes
