"""The candidates of a chunk of queries, each with bounds on its distance."""

from typing import NamedTuple

import numpy as np

from nearkin.runtime.arrays import Floats, Ints
from nearkin.runtime.kernels import step, unsigned
from nearkin.search.norms import FAN, Norm, total_at
from nearkin.search.ranking import SAFETY, widened
from nearkin.search.shortlist import reached_by
from nearkin.search.sorting import MARGIN

SPARE_SLOTS = 8
"""Slots past the chunk's queries; they fill up the last tile."""

_LEAST_WAIT = 8  # fewer new candidates would not repay tightening the reach


class Candidates(NamedTuple):
    """One *slot* for each query of the chunk."""

    queries: Floats
    k: int
    room: int
    counts: Ints
    due: Ints  # the count at which to tighten next
    active: Ints  # the slots that look into the current cell
    reaches: Floats  # no farther row is wanted; negative once the slot has run out of room
    bounds: Floats  # the reach as a total
    gaps: Floats  # totals to the current group of boxes
    lows: Floats
    highs: Floats
    sites: Ints


def new_candidates(queries: Floats, k: int, room: int) -> Candidates:
    slots = len(queries)
    counts, due, active = np.zeros((3, slots + SPARE_SLOTS), np.int64)
    # One block, which the allocator then keeps for the next chunk; three would be paged in anew each time.
    lows, highs, sites = np.empty((3, slots, room + MARGIN))
    reaches, bounds, gaps = np.empty(slots), np.empty(slots), np.empty((slots, FAN))
    return Candidates(
        queries, k, room, counts, due, active, reaches, bounds, gaps, lows, highs, sites.view(np.int64)
    )


@step
def set_reach(norm: Norm, lists: Candidates, slot: int, distance: float) -> None:
    lists.reaches[slot] = distance * SAFETY
    lists.bounds[slot] = widened(norm, total_at(norm, distance))
    count = lists.counts[slot]
    wait = (
        max(_LEAST_WAIT, count // 2, lists.k - count) if lists.k else lists.room + 1
    )  # a radius never tightens
    lists.due[slot] = min(lists.room + 1, count + wait)


@step
def tighten(norm: Norm, lists: Candidates, slot: int) -> None:
    """Shorten the reach to one that k upper bounds meet, and drop the rows whose lower bound is past it."""
    lows, highs, sites, count = lists.lows[slot], lists.highs[slot], lists.sites[slot], lists.counts[slot]
    if 0 < lists.k <= count:
        distance = min(reached_by(highs, count, lists.k), lists.reaches[slot])
        kept = 0
        for entry in range(count):
            low, place = lows[entry], unsigned(kept)
            lows[place], highs[place], sites[place] = low, highs[entry], sites[entry]
            kept += low <= distance * SAFETY
        lists.counts[slot] = count = kept
        set_reach(norm, lists, slot, distance)
    if count > lists.room:
        lists.counts[slot], lists.reaches[slot], lists.bounds[slot] = 0, -1.0, -1.0
