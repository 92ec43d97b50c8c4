"""How the gaps between two rows, column by column, add up to a *total*, whose root is their distance.

Kernels compile once for each class. A total that is ranked adds from left to right with no fused
multiply-add, in scalar and vector code alike, so it is the same on every CPU.
"""

from collections.abc import Callable
from math import factorial, log, sqrt
from sys import float_info
from typing import Any, NamedTuple

from numba import types

from nearkin.runtime.kernels import step
from nearkin.runtime.vectors import FLOAT, INT64, Memory, Value, Variable, floats, loop, primitive

TINY, HUGE = 1e-290, 1e300
"""Outside this range a total may have underflowed or overflowed."""

PANEL = 32
"""Rows that `panel_totals` takes at once."""

FAN = 8
"""Boxes that `box_totals` takes at once, and rows that `row_totals` does."""


class Norm(NamedTuple):
    power: Any = 1.0
    slack: Any = 0.0  # the relative error of a total from `add_quickly`

    @property
    def effort(self) -> int:
        """Roughly what a column costs, against a plain sum."""
        return 8 if self.slack else 1

    def add(self, total: Value, gap: Value) -> Value:
        raise NotImplementedError

    def add_quickly(self, total: Value, gap: Value) -> Value:
        return self.add(total, gap)

    def add_fused(self, total: Value, gap: Value) -> Value:
        """As `add_quickly`, but the last bits may depend on the CPU: only for nominating rows."""
        return self.add_quickly(total, gap)


class Euclidean(Norm):
    def add(self, total: Value, gap: Value) -> Value:
        return total + gap * gap

    def add_fused(self, total: Value, gap: Value) -> Value:
        return gap.call("fmuladd", gap, total)


class Manhattan(Norm):
    def add(self, total: Value, gap: Value) -> Value:
        return total + abs(gap)


class Chebyshev(Norm):
    def add(self, total: Value, gap: Value) -> Value:
        return abs(gap).max(total)


class Mismatches(Norm):
    def add(self, total: Value, gap: Value) -> Value:
        return (abs(gap) > 0.0).choose(total + 1.0, total)


class Minkowski(Norm):
    def add(self, total: Value, gap: Value) -> Value:
        return total + abs(gap).call("pow", self.power.spread(gap.lanes))

    def add_quickly(self, total: Value, gap: Value) -> Value:
        return total + _rough_power(abs(gap), self.power)


EUCLIDEAN = Euclidean(2.0)


def minkowski(p: float) -> Norm:
    named = {1.0: Manhattan(), 2.0: EUCLIDEAN, float("inf"): Chebyshev()}
    return named.get(p) or Minkowski(float(p), 1e-7 * (1 + p))


def _rough_power(base: Value, power: Value) -> Value:
    """`base ** power` to a relative 3e-8 * (1 + power), by two short series: CPUs have no vector `pow`."""
    subnormal = base < float_info.min
    bits = subnormal.choose(base * 2.0**64, base).convert("bitcast", INT64)
    exponent = (bits - base.constant(sqrt(0.5)).convert("bitcast", INT64)) >> 52
    mantissa = (bits - (exponent << 52)).convert("bitcast", FLOAT)
    ratio = (mantissa - 1.0) / (mantissa + 1.0)
    log2 = ratio * _polynomial(ratio * ratio, [2 / log(2) / n for n in (1, 3, 5, 7)])
    log2 = subnormal.choose(log2 - 64.0, log2)
    scaled = ((exponent.convert("sitofp", FLOAT) + log2) * power).max(-1020.0).min(1020.0)
    whole = scaled.call("rint")
    fraction = _polynomial(scaled - whole, [log(2) ** n / factorial(n) for n in range(8)])
    result = fraction * ((whole.convert("fptosi", INT64) + 1023) << 52).convert("bitcast", FLOAT)
    return (base > 0.0).choose(result, 0.0)


def _polynomial(x: Value, coefficients: list[float]) -> Value:
    result = x.constant(coefficients[-1])
    for coefficient in reversed(coefficients[:-1]):
        result = result * x + coefficient
    return result


@primitive(types.float64)
def add_gap(norm: Norm, total: Value, gap: Value) -> Value:
    return norm.add(total, gap)


def _transposed(rows: list[Value]) -> list[Value]:
    half = len(rows) // 2
    woven = [lane // 2 + lane % 2 * len(rows) for lane in range(len(rows))]
    for _ in range(half.bit_length()):
        pairs = zip(rows[:half], rows[half:], strict=True)
        rows = [a.pick([lane + skip for lane in woven], b) for a, b in pairs for skip in (0, half)]
    return rows


def _each_column(
    points: Memory, sites: Memory, count: Value, columns: Value, use: Callable[[Value, Value], None]
) -> None:
    """From left to right, `use(column, values)` of FAN of these `count` rows. The last row repeats."""
    rows = [points + (sites + (count - 1).min(lane)).load() * columns for lane in range(FAN)]
    in_blocks = columns & -FAN
    with loop(in_blocks, FAN) as first:
        for offset, values in enumerate(_transposed([(row + first).load(FAN) for row in rows])):
            use(first + offset, values)
    with loop(columns - in_blocks) as extra:
        values, column = floats(count, 0.0, FAN), in_blocks + extra
        for lane, row in enumerate(rows):
            values = values.with_lane(lane, (row + column).load())
        use(column, values)


@primitive(types.none)
def row_totals(
    norm: Norm, points: Memory, sites: Memory, count: Value, query: Memory, columns: Value, totals: Memory
) -> None:
    """Write the totals to the first FAN of these `count` rows."""
    total = Variable(floats(count, 0.0, FAN))

    def add(column: Value, values: Value) -> None:
        total.value = norm.add(total.value, values - (query + column).load())

    _each_column(points, sites, count, columns, add)
    totals.store(total.value)


@primitive(types.none)
def fill_panel(points: Memory, sites: Memory, count: Value, columns: Value, panel: Memory) -> None:
    """Lay the first PANEL of these `count` rows out as (columns, PANEL). The last row repeats."""
    with loop(count.constant(PANEL), FAN) as lane:
        first = (count - 1).min(lane)

        def store(column: Value, values: Value) -> None:
            (panel + column * PANEL + lane).store(values)

        _each_column(points, sites + first, count - first, columns, store)


@primitive(types.UniTuple(types.float64, 2))
def least_totals(
    norm: Norm, panel: Memory, queries: tuple[Memory, Memory], columns: Value
) -> tuple[Value, ...]:
    """Roughly each query's total to a panel's nearest row. Two at once keep the CPU busier than one."""
    totals = [Variable(floats(columns, 0.0, PANEL)) for _ in queries]
    with loop(columns) as column:
        values = (panel + column * PANEL).load(PANEL)
        for total, query in zip(totals, queries, strict=True):
            total.value = norm.add_fused(total.value, values - (query + column).load())
    return tuple(total.value.fold(Value.min) for total in totals)


@primitive(types.int64)
def panel_totals(
    norm: Norm, panels: Memory, panel: Value, query: Memory, columns: Value, bound: Value, totals: Memory
) -> Value:
    """Write the totals to the rows of `panels[panel]`, of shape (columns, PANEL); flag those <= bound."""
    first = panels + panel * columns * PANEL
    total = Variable(floats(bound, 0.0, PANEL))
    with loop(columns) as column:
        gap = (first + column * PANEL).load(PANEL) - (query + column).load()
        total.value = norm.add_quickly(total.value, gap)
    totals.store(total.value)
    return (total.value <= bound).bits()


@primitive(types.int64)
def box_totals(
    norm: Norm, boxes: Memory, group: Value, query: Memory, columns: Value, bound: Value, totals: Memory
) -> Value:
    """As `panel_totals`, to the nearest point of each box in `boxes[group]`, which is (columns, 2, FAN)."""
    first = boxes + group * columns * (2 * FAN)
    total = Variable(floats(bound, 0.0, FAN))
    with loop(columns) as column:
        sides, at = first + column * (2 * FAN), (query + column).load()
        nearest = sides.load(FAN).max((sides + FAN).load(FAN).min(at))
        total.value = norm.add_quickly(total.value, nearest - at)
    totals.store(total.value)
    return (total.value <= bound).bits()


@step
def root(norm: Norm, total: float) -> float:
    if norm.power == 2.0:
        return sqrt(total)
    return total if norm.power == 1.0 else float(total ** (1.0 / norm.power))


@step
def total_at(norm: Norm, distance: float) -> float:
    if norm.power == 2.0:
        return distance * distance
    return distance if norm.power == 1.0 else float(distance**norm.power)
