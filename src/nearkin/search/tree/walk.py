"""Searching the tree. One walk serves k-nearest and radius queries."""

from typing import NamedTuple

import numpy as np

from nearkin.runtime.arrays import Floats, Ints
from nearkin.runtime.kernels import lean_kernel, step, unsigned
from nearkin.runtime.threads import map_chunks
from nearkin.runtime.vectors import lowest_bit
from nearkin.search.backend import Chunk, Found, Sink, Wanted
from nearkin.search.boxes import corners, first_bits
from nearkin.search.collecting import chunk_size, collect
from nearkin.search.copies import grouped
from nearkin.search.norms import FAN, PANEL, Norm, box_totals, panel_totals
from nearkin.search.ranking import first_bound, measure, narrow, settle
from nearkin.search.tree.build import Nodes, build, span

SPLITS = ("widest", "cycle")

_CHUNK, _IN_STEP = 4096, 64  # queries that a thread takes, and that descend together to hide memory's delay
_CACHED_BYTES = 1 << 19  # in a smaller tree, going leaf by leaf gains nothing
_SHORT_LIST = 4  # neighbours: several such answers share a cache line
_SECONDS_PER_PRODUCT, _SECONDS_PER_NEIGHBOUR = 4e-10, 3e-8  # roughly; they only size the chunks
_QUERY_COST = 3  # the fixed part, counted in neighbours
_LEVEL_1, _LEVEL_2 = 0b1100, 0b11110000  # nodes 2-3 and 4-7, as lanes of group 0
_STACK = 16 * FAN  # a level of the walk adds under FAN nodes, and is three levels of the tree


class WalkState(NamedTuple):
    """The nodes still to see, the totals to their boxes, and a count of the leaves seen."""

    stack: Ints
    gaps: Floats
    visits: Ints


@lean_kernel
def _descend(nodes: Nodes, queries: Floats, leaves: Ints) -> None:
    for first in range(0, len(queries), _IN_STEP):
        last = min(first + _IN_STEP, len(queries))
        for query in range(first, last):
            leaves[query] = 1
        for _ in range(nodes.depth):
            for query in range(first, last):
                node = unsigned(leaves[query])
                leaves[query] += leaves[query] + (
                    queries[query, unsigned(nodes.axes[node])] >= nodes.cuts[node]
                )


@step
def _push(stack: Ints, gaps: Floats, top: int, group: int, lanes: int) -> int:
    """Stack these lanes of a group, the nearest on top. Their totals stand at the end of `gaps`."""
    bottom = top
    while lanes:
        lane, place = lowest_bit(lanes), top
        lanes &= lanes - 1
        gap = gaps[_STACK + lane]
        while place > bottom and gaps[place - 1] < gap:
            stack[place], gaps[place] = stack[place - 1], gaps[place - 1]
            place -= 1
        stack[place], gaps[place] = group * FAN + lane, gap
        top += 1
    return top


@step
def _walk(
    norm: Norm, nodes: Nodes, query: Floats, home: int, k: int, bound: float, state: WalkState, sink: Sink
) -> int:
    """List the positions and totals of the rows that may be wanted; -1 if there is no room for them."""
    totals, positions, leaves = sink.keys[0], sink.sites[0], 1 << nodes.depth
    stack, gaps = state.stack, state.gaps
    stack[0], gaps[0], top, climbed = home, 0.0, 1, home
    count, due = 0, k if k else sink.room + 1
    while top or climbed > 1:
        if top:
            top -= 1
            group, lanes = stack[top], -1
            if gaps[top] > bound:
                continue
        else:
            group, lanes = climbed // FAN, ~(1 << climbed % FAN)
            if group == 0:  # the top three levels share this group, so keep to the one that was reached
                lanes &= _LEVEL_1 if climbed < 4 else _LEVEL_2
            climbed = group
        if group < leaves:
            lanes &= box_totals(norm, nodes.boxes, group, query, len(query), bound, gaps[_STACK:])
            top = _push(stack, gaps, top, group, lanes)
            continue
        start, stop = span(nodes, nodes.depth, group)
        fresh = totals[count:]
        state.visits[0] += 1
        lanes = panel_totals(norm, nodes.panels, group - leaves, query, len(query), bound, fresh)
        lanes &= first_bits(stop - start)
        while lanes:
            lane = lowest_bit(lanes)
            lanes &= lanes - 1
            totals[unsigned(count)], positions[unsigned(count)] = fresh[unsigned(lane)], start + lane
            count += 1
        if count >= due:
            count, bound = narrow(norm, k, count, bound, sink)
            if count > sink.room:
                return -1
            due = min(count + 1 + count // 4, sink.room + 1)
    return count


@lean_kernel
def _answer(
    norm: Norm, points: Floats, nodes: Nodes, chunk: Chunk, wanted: Wanted, state: WalkState, sink: Sink
) -> None:
    for slot in range(len(chunk.numbers)):
        query, number = chunk.queries[slot], chunk.numbers[slot]
        bound = first_bound(norm, wanted, number, len(query))
        count = _walk(norm, nodes, query, chunk.homes[slot], wanted.k, bound, state, sink)
        if count < 0:
            continue
        for entry in range(count):
            sink.sites[0, entry] = nodes.sites[sink.sites[0, entry]]
        if norm.slack:
            measure(norm, points, query, sink.sites[0], count, sink.keys[0])
        settle(norm, points, query, wanted, number, count, sink)


class Tree:
    def __init__(
        self,
        points: Floats,
        norm: Norm,
        n_jobs: int | None = None,
        split: str = "widest",
        leaf_size: int = PANEL,
    ) -> None:
        self._points, self._norm = points, norm
        self._nodes = build(points, split == "cycle", min(leaf_size, PANEL), n_jobs)

    def search(self, queries: Floats, wanted: Wanted, n_jobs: int | None) -> Found:
        homes, leaves, k = self._homes(queries, n_jobs), len(self._nodes.axes), wanted.k
        if len(queries) <= _IN_STEP or self._nodes.panels.nbytes <= _CACHED_BYTES:
            return self._walk_in(np.arange(len(queries)), queries, homes, wanted, n_jobs)[0]
        order = grouped(homes - leaves, leaves)[1]
        if wanted.ties or k > _SHORT_LIST:
            return self._walk_in(order, queries, homes, wanted, n_jobs)[0]
        # Write short answers in the walk's order and reorder them, so that no threads share a cache line.
        turns, turn_of_query = np.arange(len(order)), np.empty_like(order)
        turn_of_query[order] = turns
        found = self._walk_in(turns, queries.take(order, 0), homes[order], wanted, n_jobs)[0]
        sites = found.sites.reshape(-1, k).take(turn_of_query, 0)
        distances = found.distances.reshape(-1, k).take(turn_of_query, 0)
        return Found(found.starts, sites.ravel(), distances.ravel())

    def leaves_visited(self, queries: Floats, k: int) -> float:
        """The leaves that a search for k neighbours measures, on average."""
        order, wanted = np.arange(len(queries)), Wanted(k, False, np.empty(0))
        return self._walk_in(order, queries, self._homes(queries, 1), wanted, 1)[1] / len(queries)

    def _homes(self, queries: Floats, n_jobs: int | None) -> Ints:
        nodes, homes = self._nodes, np.empty(len(queries), np.int64)
        map_chunks(lambda a, b: _descend(nodes, queries[a:b], homes[a:b]), len(queries), 4 * _CHUNK, n_jobs)
        return homes

    def _walk_in(
        self, order: Ints, queries: Floats, homes: Ints, wanted: Wanted, n_jobs: int | None
    ) -> tuple[Found, int]:
        """The answers, and the count of leaves visited."""
        visits = []

        def answer(asked: Ints, sink: Sink) -> None:
            state = WalkState(np.empty(_STACK, np.int64), np.empty(_STACK + FAN), np.zeros(1, np.int64))
            chunk = Chunk.of(asked, queries, homes)
            _answer(self._norm, self._points, self._nodes, chunk, wanted, state, sink)
            visits.append(state.visits.item())

        rows, columns = self._points.shape
        # Each column roughly doubles the leaves that a query visits.
        products = columns * min(rows, PANEL << columns) * self._norm.effort
        seconds = _SECONDS_PER_PRODUCT * products + _SECONDS_PER_NEIGHBOUR * (wanted.k + _QUERY_COST)
        size = chunk_size(len(queries), seconds, _CHUNK, n_jobs)
        return collect(answer, order, wanted, rows, size, n_jobs, queries), sum(visits)

    def cells(self) -> tuple[Ints, Floats, Floats, Ints, Floats]:
        """(depth, lower, upper, axis, cut) of every node, level by level. A leaf's axis is -1."""
        nodes, leaves = self._nodes, len(self._nodes.axes)
        lower, upper = (corner[1 : 2 * leaves] for corner in corners(nodes.boxes))
        levels = np.arange(nodes.depth + 1)
        axes, cuts = np.append(nodes.axes[1:], [-1] * leaves), np.append(nodes.cuts[1:], [np.nan] * leaves)
        return np.repeat(levels, 1 << levels), lower, upper, axes, cuts
