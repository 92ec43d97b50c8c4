"""Sorting by (distance, site): a quick pass leaves each entry near its place, and insertion finishes."""

import numpy as np
from numba import types

from nearkin.runtime.arrays import Floats, Ints
from nearkin.runtime.kernels import step, unsigned
from nearkin.runtime.vectors import INT32, INT64, Memory, Value, Variable, floats, loop, on_stack, primitive

MARGIN = 64
"""Places past a list's room: for one more panel of candidates, and for vector reads."""

_ENTRY_BITS = 8  # a short list's 32-bit keys hold a rounded distance above the entry's number
_SHORT = 1 << _ENTRY_BITS
_LEVELS = 2.0 ** (31 - _ENTRY_BITS) - 1
_LANES = 16
_BUCKET = 16  # insertion sorts a run of this length faster than another pass


def working_lists(room: int) -> tuple[Floats, Ints]:
    """(distances, sites) for `sort_list`. The list is line 0 of each, and the other lines are scratch."""
    return np.empty((2, room + MARGIN)), np.empty((4, room + MARGIN), np.int64)


@primitive(types.none)
def _nearly_sort(
    distances: Memory, sites: Memory, count: Value, new_distances: Memory, new_sites: Memory
) -> None:
    """Copy a short list in order of rounded distance: an entry's place is the count of keys below its own."""
    keys, places = on_stack(count, INT32, _SHORT), on_stack(count, INT32, _SHORT)
    largest = Variable(floats(count, 0.0, _LANES))
    with loop(count, _LANES) as first:
        distance = (distances + first).load(_LANES)
        largest.value = (distance.lane_numbers() < count - first).choose(
            distance.max(largest.value), largest.value
        )
    scale = floats(count, _LEVELS, 0) / largest.value.fold(Value.max)
    with loop(count, _LANES) as first:
        level = ((distances + first).load(_LANES) * scale).min(_LEVELS).max(0.0).convert("fptosi", INT32)
        (keys + first).store(level << _ENTRY_BITS | (level.lane_numbers() + first).convert("trunc", INT32))
    with loop(count, _LANES) as first:
        key = (keys + first).load(_LANES)
        place = Variable(key.constant(0))
        with loop(count) as other:
            place.value += (key > (keys + other).load()).convert("zext", INT32)
        (places + first).store(place.value)
    with loop(count) as entry:
        target = (places + entry).load().convert("zext", INT64)
        (new_distances + target).store((distances + entry).load())
        (new_sites + target).store((sites + entry).load())


@step
def _bucket_sort(distances: Floats, sites: Ints, start: int, stop: int) -> None:
    """Order a run by bucket of distance, or of site if all tie. Set `sites[3, s]` to where bucket s stops."""
    keys, places, stops = sites[1], sites[2], sites[3]
    tied = True
    for entry in range(start, stop):
        tied &= distances[0, entry] == distances[0, start]
    least, largest = 2**63 - 1, -(2**63)
    for entry in range(start, stop):
        # A float's bits are in its order, and spread any range of sizes evenly. The sum makes -0.0 into 0.0.
        key = sites[0, entry] if tied else int(np.float64(distances[0, entry] + 0.0).view(np.int64))
        keys[entry], least, largest = key, min(least, key), max(largest, key)
    shift = 0
    while (largest - least) >> shift >= stop - start:
        shift += 1
    buckets = ((largest - least) >> shift) + 1
    for bucket in range(buckets):
        places[bucket] = 0
    for entry in range(start, stop):
        places[unsigned((keys[entry] - least) >> shift)] += 1
    place = start
    for bucket in range(buckets):
        size, places[bucket] = places[bucket], place
        stops[unsigned(place)] = place + size
        place += size
    for entry in range(start, stop):
        bucket = unsigned((keys[entry] - least) >> shift)
        keys[entry] = places[bucket]
        places[bucket] += 1
    for entry in range(start, stop):
        target = unsigned(keys[entry])
        distances[1, target], places[target] = distances[0, entry], sites[0, entry]
    for entry in range(start, stop):
        distances[0, entry], sites[0, entry] = distances[1, entry], places[entry]


@step
def _insertion_sort(distances: Floats, sites: Ints, count: int) -> None:
    for entry in range(1, count):
        distance, site, place = distances[entry], sites[entry], entry
        while place > 0 and (distance < distances[place - 1]) | (
            (distance == distances[place - 1]) & (site < sites[place - 1])
        ):
            distances[place], sites[place] = distances[place - 1], sites[place - 1]
            distances[place - 1], sites[place - 1] = distance, site
            place -= 1


@step
def sort_list(distances: Floats, sites: Ints, count: int) -> int:
    """Sort the first `count` entries of `working_lists`, of which no two are equal. Returns their line."""
    line = int(3 < count <= _SHORT)
    if line:
        _nearly_sort(distances[0], sites[0], count, distances[1], sites[1])
    elif count > _SHORT:
        start, sites[3, 0] = 0, count
        while start < count:
            if sites[3, start] - start > _BUCKET:
                _bucket_sort(distances, sites, start, sites[3, start])
            else:
                start = sites[3, start]
    _insertion_sort(distances[line], sites[line], count)
    return line
