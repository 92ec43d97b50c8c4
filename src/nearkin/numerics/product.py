"""A matrix product that gives a row the same bits in any batch and on any CPU. BLAS does not."""

from typing import Any

import numpy as np
from numba import types

from nearkin.runtime.arrays import Floats, for_kernels
from nearkin.runtime.kernels import lean_kernel
from nearkin.runtime.vectors import HAS_AVX512, Memory, Value, Variable, floats, loop, primitive

_ROWS, _LANES = 8, 8 if HAS_AVX512 else 4  # a tile whose sums fit the CPU's registers


def product(rows: Floats, matrix: Floats, out: Floats | None = None) -> Floats:
    """`rows @ matrix`. Terms are added in fours, from left to right; saved models rely on that order."""
    out = np.empty((len(rows), matrix.shape[1])) if out is None else out
    _multiply(for_kernels(rows), for_kernels(matrix), out)
    return out


def _tile_of(lanes: int) -> Any:
    @primitive(types.none)
    def tile(rows: Memory, count: Value, terms: Value, matrix: Memory, width: Value, out: Memory) -> None:
        """Fill `lanes` columns of the first `_ROWS` of these `count` rows."""
        numbers = [(count - 1).min(row) for row in range(_ROWS)]
        sums = [Variable(floats(count, 0.0, lanes)) for _ in numbers]

        def add(first: Value, together: int) -> None:
            lines = [(matrix + (first + at) * width).load(lanes) for at in range(together)]
            for number, total in zip(numbers, sums, strict=True):
                a, *more = (
                    line * (rows + number * terms + first + at).load() for at, line in enumerate(lines)
                )
                total.value += (a + more[0]) + (more[1] + more[2]) if more else a

        with loop(terms & -4, 4) as first:
            add(first, 4)
        with loop(terms & 3) as extra:
            add((terms & -4) + extra, 1)
        for number, total in zip(numbers, sums, strict=True):
            (out + number * width).store(total.value)

    return tile


_wide_tile, _narrow_tile = _tile_of(_LANES), _tile_of(1)


@lean_kernel
def _multiply(rows: Floats, matrix: Floats, out: Floats) -> None:
    terms, width = matrix.shape
    for first in range(0, len(rows), _ROWS):
        count = len(rows) - first
        for start in range(0, width, _LANES if width >= _LANES else 1):
            if width >= _LANES:
                column = min(start, width - _LANES)  # the last tile overlaps the one before
                _wide_tile(rows[first:], count, terms, matrix[:, column:], width, out[first, column:])
            else:
                _narrow_tile(rows[first:], count, terms, matrix[:, start:], width, out[first, start:])
