"""The screen for norms other than the Euclidean: float64 totals, a panel of rows at a time."""

from math import inf

import numpy as np

from nearkin.runtime.arrays import Floats
from nearkin.runtime.kernels import lean_kernel, step
from nearkin.runtime.vectors import lowest_bit
from nearkin.search.boxes import aligned_zeros, fill_panels, first_bits
from nearkin.search.norms import HUGE, PANEL, TINY, Norm, panel_totals, root
from nearkin.search.scan.candidates import Candidates, tighten
from nearkin.search.scan.partitioning import Cells, Splits, over_cells


@lean_kernel
def _fill_cells(points: Floats, cells: Cells, panels: Floats, first: int, last: int) -> None:
    for cell in range(first, last):
        start = cells.starts[cell]
        fill_panels(points, cells.sites[start : start + cells.sizes[cell]], panels[start // PANEL :])


def panel_rows(points: Floats, cells: Cells, splits: Splits, n_jobs: int | None) -> Floats:
    panels = aligned_zeros((len(cells.sites) // PANEL, points.shape[1], PANEL), np.float64)
    over_cells(lambda first, last: _fill_cells(points, cells, panels, first, last), cells, n_jobs)
    return panels


def new_totals(panels: Floats, slots: int) -> Floats:
    return np.empty(PANEL)


@step
def screen_panels(
    norm: Norm, cells: Cells, panels: Floats, cell: int, totals: Floats, lists: Candidates, active: int
) -> None:
    start, size = cells.starts[cell], cells.sizes[cell]
    for first in range(start, start + size, PANEL):
        real = first_bits(start + size - first)
        for slot in lists.active[:active]:
            query = lists.queries[slot]
            lanes = real & panel_totals(
                norm, panels, first // PANEL, query, len(query), lists.bounds[slot], totals
            )
            while lanes:
                lane, count = lowest_bit(lanes), lists.counts[slot]
                lanes &= lanes - 1
                total = totals[lane]
                lists.lows[slot, count] = (
                    root(norm, min(total, HUGE) / (1 + norm.slack)) if total > TINY else 0.0
                )
                lists.highs[slot, count] = (
                    root(norm, total * (1 + norm.slack) + TINY) if total < HUGE else inf
                )
                lists.sites[slot, count] = first + lane
                lists.counts[slot] += 1
            if lists.counts[slot] >= lists.due[slot]:
                tighten(norm, lists, slot)
