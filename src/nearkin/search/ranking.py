"""The one float64 step that decides every answer. Backends only nominate candidates to it."""

from functools import partial
from math import asin, inf, pi, sin, sqrt

import numpy as np

from nearkin.runtime.arrays import Floats, Ints
from nearkin.runtime.kernels import lean_kernel, step, subroutine
from nearkin.search.backend import ANSWERED, SPILLED, Form, Found, Sink, Wanted
from nearkin.search.collecting import collect
from nearkin.search.neighbours import TIE
from nearkin.search.norms import FAN, HUGE, TINY, Norm, add_gap, root, row_totals, total_at
from nearkin.search.shortlist import drop_beyond, reached_by
from nearkin.search.sorting import sort_list

SAFETY = 1 + 2 * TIE
"""Widens a distance past the tie rule, and past the rounding of a sum over millions of columns."""

_NORM, _SQUARE, _HALF_SQUARE, _ARC, _SHARE = map(int, Form)
_CHUNK_CELLS = 1_000_000  # about a millisecond's work
_RESCALING = 2.0**600  # brings any square that left the range back into it


@step
def widened(norm: Norm, total: float) -> float:
    """A bound on the total of any row that ties with, or is nearer than, a row with this total."""
    bound: float = total * (total_at(norm, SAFETY) + 3 * norm.slack) + TINY
    return bound if bound < HUGE else inf


@step
def reach_of(wanted: Wanted, query: int, columns: int) -> float:
    """The norm beyond which no row is wanted, before any has been seen."""
    if wanted.k:
        return inf
    radius: float = wanted.radii[query]
    if wanted.form == _ARC:
        return 2 * sin(min(radius, pi) / 2) * SAFETY
    if wanted.form in (_SQUARE, _HALF_SQUARE):
        return sqrt(radius if wanted.form == _SQUARE else 2 * radius)
    return radius * columns if wanted.form == _SHARE else radius


@step
def first_bound(norm: Norm, wanted: Wanted, query: int, columns: int) -> float:
    return widened(norm, total_at(norm, reach_of(wanted, query, columns)))


@step
def narrow(norm: Norm, k: int, count: int, bound: float, sink: Sink) -> tuple[int, float]:
    """Tighten the bound from the totals in the sink's first working list, and drop those past it."""
    if 0 < k <= count:
        bound = min(bound, widened(norm, reached_by(sink.keys[0], count, k)))
    return drop_beyond(sink.keys[0], sink.sites[0], count, bound), bound


@step
def measure(norm: Norm, points: Floats, query: Floats, sites: Ints, count: int, totals: Floats) -> None:
    for entry in range(0, count, FAN):
        row_totals(norm, points, sites[entry:], count - entry, query, len(query), totals[entry:])


@step
def _rescaled_norm(norm: Norm, point: Floats, query: Floats) -> float:
    """The distance where the plain total underflows or overflows."""
    widest = 0.0
    for column in range(len(query)):
        widest = max(widest, abs(point[column] - query[column]))
    if widest == 0.0 or widest == inf:
        return widest
    # A power of two changes no rounding, so Euclidean ties stay ties.
    unit = widest if norm.power != 2.0 else _RESCALING if widest > 1.0 else 1 / _RESCALING
    total = 0.0
    for column in range(len(query)):
        total = add_gap(norm, total, (point[column] - query[column]) / unit)
    return root(norm, total) * unit


@step
def reported(norm: Norm, form: int, total: float, point: Floats, query: Floats, columns: int) -> float:
    """The distance that the user sees, from the total between `point` and `query`."""
    if form == _NORM:
        safe = TINY < total < HUGE or norm.power == 1.0
        return root(norm, total) if safe else _rescaled_norm(norm, point, query)
    if form == _ARC:
        return 2 * asin(min(1.0, sqrt(total) / 2))
    return total / (1 if form == _SQUARE else 2 if form == _HALF_SQUARE else columns)


@subroutine
def deliver(wanted: Wanted, query: int, count: int, sink: Sink) -> None:
    """Sort the distances in the sink's first working list, and hand over those that are wanted."""
    line = sort_list(sink.keys, sink.sites, count)
    distances, sites, k = sink.keys[line], sink.sites[line], wanted.k
    for entry in range(k):
        sink.first_sites[query * k + entry] = sites[entry]
        sink.first_distances[query * k + entry] = distances[entry]
    length = k
    if wanted.ties:
        bound = distances[k - 1] * (1 + TIE) if k else wanted.radii[query]
        while length < min(count, wanted.enough) and distances[length] <= bound:
            sink.spill_sites[sink.tally[SPILLED]] = sites[length]
            sink.spill_distances[sink.tally[SPILLED]] = distances[length]
            sink.tally[SPILLED] += 1
            length += 1
    sink.lengths[query] = length
    sink.tally[ANSWERED] += 1


@step
def settle(
    norm: Norm, points: Floats, at: Floats, wanted: Wanted, query: int, count: int, sink: Sink
) -> None:
    """Answer a query from the totals in the sink's first working list."""
    totals, sites = sink.keys[0], sink.sites[0]
    for entry in range(count):
        totals[entry] = reported(norm, wanted.form, totals[entry], points[sites[entry]], at, len(at))
    deliver(wanted, query, count, sink)


@lean_kernel
def _rank(
    norm: Norm, points: Floats, queries: Floats, lists: Found, wanted: Wanted, asked: Ints, sink: Sink
) -> None:
    for query in asked:
        nominees = lists.sites[lists.starts[query] : lists.starts[query + 1]]
        count = len(nominees)
        if count <= sink.room:
            for entry in range(count):
                sink.sites[0, entry] = nominees[entry]
            measure(norm, points, queries[query], nominees, count, sink.keys[0])
            settle(norm, points, queries[query], wanted, query, count, sink)


def rank(
    norm: Norm, points: Floats, queries: Floats, lists: Found, wanted: Wanted, n_jobs: int | None
) -> Found:
    """The answer, given short `lists` that hold all of it. Their distances are measured again."""
    most = int(np.diff(lists.starts).max(initial=1))
    answer, chunk = (
        partial(_rank, norm, points, queries, lists, wanted),
        1 + _CHUNK_CELLS // (most * points.shape[1]),
    )
    return collect(answer, np.arange(len(queries)), wanted, most, chunk, n_jobs)
