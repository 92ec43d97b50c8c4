"""The candidates of one query. There is no heap: append, and now and then find a tighter bound."""

from math import inf

from numba import types

from nearkin.runtime.arrays import Floats, Ints
from nearkin.runtime.kernels import step, subroutine
from nearkin.runtime.vectors import INT64, Memory, Value, Variable, floats, loop, primitive

_LANES = 8
_MOST_PASSES = 48  # a loose bound is still a bound


@primitive(types.Tuple([types.int64, types.float64, types.float64]))
def _split_at(values: Memory, count: Value, cut: Value) -> tuple[Value, Value, Value]:
    """How many values are <= cut, the largest of those, and the smallest of the rest."""
    below = Variable(count.constant(0).spread(_LANES))
    largest, smallest = Variable(floats(cut, -inf, _LANES)), Variable(floats(cut, inf, _LANES))
    with loop(count, _LANES) as start:
        value = (values + start).load(_LANES)
        real = value.lane_numbers() < count - start
        under = real & (value <= cut)
        below.value += under.convert("zext", INT64)
        largest.value = under.choose(value.max(largest.value), largest.value)
        smallest.value = (real & (value > cut)).choose(value.min(smallest.value), smallest.value)
    return below.value.fold(Value.__add__), largest.value.fold(Value.max), smallest.value.fold(Value.min)


@subroutine
def reached_by(values: Floats, count: int, k: int) -> float:
    """A value that at least k of the first `count` values are <= to, and few more than k."""
    low: float = _split_at(values, count, -1.0)[2]
    if k == 1:
        return low
    high: float = _split_at(values, count, inf)[1]
    under_low, up_to_high = 0, count
    for attempt in range(_MOST_PASSES):
        if low >= high or up_to_high <= k + (k >> 3):
            break
        # Interpolation is quick on smooth values; halving is safe on the others.
        share = (k - under_low) / (up_to_high - under_low) if attempt < 2 else 0.5
        below, largest, smallest = _split_at(values, count, low + (min(high, 1e308) - low) * share)
        if below >= k:
            high, up_to_high = largest, below
        else:
            low, under_low = smallest, below
    return high


@step
def drop_beyond(keys: Floats, sites: Ints, count: int, bound: float) -> int:
    kept = 0
    for entry in range(count):
        key = keys[entry]
        keys[kept], sites[kept] = key, sites[entry]
        kept += key <= bound
    return kept
