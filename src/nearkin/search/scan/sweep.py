"""Taking chunks of queries through the cells."""

from collections.abc import Callable
from typing import Any, NamedTuple

from nearkin.runtime.arrays import Floats, Ints
from nearkin.runtime.kernels import lean_kernel
from nearkin.search.backend import Chunk, Found, Sink, Wanted
from nearkin.search.collecting import chunk_size, collect
from nearkin.search.copies import grouped
from nearkin.search.norms import FAN, Euclidean, Norm, box_totals
from nearkin.search.ranking import measure, reach_of, settle
from nearkin.search.scan.candidates import Candidates, new_candidates, set_reach, tighten
from nearkin.search.scan.codes import code_rows, new_query_codes, screen_codes
from nearkin.search.scan.panels import new_totals, panel_rows, screen_panels
from nearkin.search.scan.partitioning import Cells, Splits, cut_into_cells, home_cells

_CHUNK = 384  # queries that share one pass over the rows
_SECONDS_PER_NEIGHBOUR, _QUERY_COST = 1e-7, 10  # roughly; a query's fixed cost is counted in neighbours


def _sweep_with(screen: Callable[..., None]) -> Callable[..., None]:
    @lean_kernel
    def sweep(
        norm: Norm, cells: Cells, layout: Any, chunk: Chunk, scratch: Any, lists: Candidates, wanted: Wanted
    ) -> None:
        queries, homes, groups = chunk.queries, chunk.homes, len(cells.boxes)
        slots, columns = queries.shape
        for slot in range(slots):
            set_reach(norm, lists, slot, reach_of(wanted, chunk.numbers[slot], columns))
        # Negative turns search each query's own cell, which shortens its reach early. The rest go outwards.
        first, last = homes[0] // FAN, homes[slots - 1] // FAN
        for turn in range(first - last - 1, groups):
            at_home = turn < 0
            outwards = (first + last) // 2 + (turn + 1) // 2 * (1 if turn % 2 else -1)
            group = last + 1 + turn if at_home else outwards % groups
            for slot in range(0 if at_home else slots):
                box_totals(norm, cells.boxes, group, queries[slot], columns, 0.0, lists.gaps[slot])
            for cell in range(group * FAN, min(group * FAN + FAN, len(cells.sizes))):
                active = 0
                for slot in range(slots):
                    lists.active[active] = slot
                    near = lists.gaps[slot, cell % FAN] <= lists.bounds[slot]
                    active += homes[slot] == cell if at_home else near & (homes[slot] != cell)
                if active:
                    screen(norm, cells, layout, cell, scratch, lists, active)

    return sweep


@lean_kernel
def _rank_lists(
    norm: Norm, points: Floats, cells: Cells, chunk: Chunk, lists: Candidates, wanted: Wanted, sink: Sink
) -> None:
    for slot in range(len(chunk.numbers)):
        tighten(norm, lists, slot)
        if lists.reaches[slot] >= 0:
            count = lists.counts[slot]
            for entry in range(count):
                sink.sites[0, entry] = cells.sites[lists.sites[slot, entry]]
            measure(norm, points, chunk.queries[slot], sink.sites[0], count, sink.keys[0])
            settle(norm, points, chunk.queries[slot], wanted, chunk.numbers[slot], count, sink)


class _Screen(NamedTuple):
    lay_out: Callable[[Floats, Cells, Splits, int | None], Any]
    new_scratch: Callable[[Any, int], Any]
    sweep: Callable[..., None]
    products_per_second: float


_IN_INTEGERS = _Screen(code_rows, new_query_codes, _sweep_with(screen_codes), 1e11)
_IN_FLOATS = _Screen(panel_rows, new_totals, _sweep_with(screen_panels), 1e10)


class Scan:
    def __init__(self, points: Floats, norm: Norm, n_jobs: int | None) -> None:
        self._points, self._norm = points, norm
        self._screen = _IN_INTEGERS if isinstance(norm, Euclidean) else _IN_FLOATS
        self._cells, self._splits = cut_into_cells(points, n_jobs)
        self._layout = self._screen.lay_out(points, self._cells, self._splits, n_jobs)

    def search(self, queries: Floats, wanted: Wanted, n_jobs: int | None) -> Found:
        homes = home_cells(self._splits, queries)

        def answer(asked: Ints, sink: Sink) -> None:
            chunk = Chunk.of(asked, queries, homes)
            lists = new_candidates(chunk.queries, wanted.k, sink.room)
            scratch = self._screen.new_scratch(self._layout, len(asked))
            self._screen.sweep(self._norm, self._cells, self._layout, chunk, scratch, lists, wanted)
            _rank_lists(self._norm, self._points, self._cells, chunk, lists, wanted, sink)

        products = self._points.size * self._norm.effort
        seconds = products / self._screen.products_per_second + _SECONDS_PER_NEIGHBOUR * (
            wanted.k + _QUERY_COST
        )
        size = chunk_size(len(queries), seconds, _CHUNK, n_jobs)
        order = grouped(homes, len(self._cells.sizes))[1]
        return collect(answer, order, wanted, len(self._points), size, n_jobs, queries)
