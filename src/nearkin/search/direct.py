"""The backend that builds nothing, for jobs that would be over before an index had paid for itself.

One pass over the rows finds each query's least total in every panel. The k-th least of those bounds the
k-th neighbour, so only a few panels are measured again.
"""

import numpy as np

from nearkin.runtime.arrays import Floats, Ints
from nearkin.runtime.kernels import lean_kernel
from nearkin.runtime.threads import map_chunks
from nearkin.search.backend import Found, Sink, Wanted
from nearkin.search.collecting import collect
from nearkin.search.norms import FAN, PANEL, Norm, fill_panel, least_totals
from nearkin.search.ranking import first_bound, measure, narrow, settle, widened
from nearkin.search.shortlist import reached_by

PASS = 12
"""Bringing the rows in from memory costs about as much as this many queries."""

_CHUNK_PRODUCTS = 6_000_000  # enough to be worth a thread
_LANES = np.arange(PANEL)


@lean_kernel
def _screen(
    norm: Norm, points: Floats, queries: Floats, first: int, last: int, panel: Floats, least: Floats
) -> None:
    rows, columns = points.shape
    for number in range(first, last):
        fill_panel(points[number * PANEL :], _LANES, rows - number * PANEL, columns, panel)
        for query in range(0, len(queries), 2):
            other = min(query + 1, len(queries) - 1)
            pair = queries[query], queries[other]
            least[query, number], least[other, number] = least_totals(norm, panel, pair, columns)


@lean_kernel
def _answer(
    norm: Norm, points: Floats, queries: Floats, least: Floats, wanted: Wanted, asked: Ints, sink: Sink
) -> None:
    rows, columns = points.shape
    panels, sites = -(-rows // PANEL), sink.sites[0]
    for query in asked:
        bound = first_bound(norm, wanted, query, columns)
        if 0 < wanted.k <= panels:
            bound = widened(norm, reached_by(least[query], panels, wanted.k))
        count = added = 0
        for number in range(panels):
            if least[query, number] <= bound:
                for site in range(number * PANEL, min(rows, number * PANEL + PANEL)):
                    sites[count + added] = site
                    added += 1
            if count + added > sink.room or number == panels - 1:
                measure(norm, points, queries[query], sites[count:], added, sink.keys[0, count:])
                count, bound = narrow(norm, wanted.k, count + added, bound, sink)
                added = 0
                if count > sink.room:
                    break
        if count <= sink.room:
            settle(norm, points, queries[query], wanted, query, count, sink)


class Direct:
    def __init__(self, points: Floats, norm: Norm) -> None:
        self._points, self._norm = points, norm

    def search(self, queries: Floats, wanted: Wanted, n_jobs: int | None) -> Found:
        points, norm, (count, columns) = self._points, self._norm, queries.shape
        panels = -(-len(points) // PANEL)
        least = np.empty((count, panels + FAN))  # with room for a vector read at the end

        def screen(first: int, last: int) -> None:
            _screen(norm, points, queries, first, last, np.empty(columns * PANEL), least)

        def answer(asked: Ints, sink: Sink) -> None:
            _answer(norm, points, queries, least, wanted, asked, sink)

        chunk = _CHUNK_PRODUCTS // (PANEL * columns * norm.effort)
        map_chunks(screen, panels, 1 + chunk // (count + PASS), n_jobs)
        measured = min(wanted.k or panels, panels)
        size = 1 + chunk // (PASS * measured)
        return collect(answer, np.arange(count), wanted, len(points), size, n_jobs, queries)
