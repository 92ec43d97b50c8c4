"""The inner loop of the Euclidean screen: a few queries against a panel of rows, all in registers.

A 32-bit *word* holds the codes of two columns. A panel has one line of `ROWS` words for each of: the rows'
first scores, their biases, and their codes. A query is its limit, its shift, and then its codes.

Where a CPU adds faster than it multiplies, two words of every three are *folded* into one product, after
Winograd: (x1 + q2)(x2 + q1) is x1 q1 + x2 q2, plus x1 x2 and q1 q2, which `crossed` gives beforehand.
"""

from functools import reduce
from operator import or_

import numpy as np
from numba import types
from numpy.typing import NDArray

from nearkin.runtime.kernels import step
from nearkin.runtime.vectors import (
    CPU_FEATURES,
    HAS_AVX512,
    INT16,
    INT32,
    INT64,
    Memory,
    Value,
    Variable,
    loop,
    primitive,
    rarely,
    until,
)

HEAD = 2
"""Lines of a panel, and words of a query, before the codes."""

KEPT = 4
"""Promising tiles that are set aside before anyone looks at them, which spares mispredicted branches."""

_FOLDED = HAS_AVX512 and "+sse4a" in CPU_FEATURES  # only AMD's CPUs have sse4a
# As many sums as the CPU's registers hold.
QUERIES, _LANES = (8, 16) if HAS_AVX512 else (4, 8)
_VECTORS = 2
ROWS = _VECTORS * _LANES


@step
def crossed(code: NDArray[np.int16]) -> int:
    """What folding adds to every score of this row or query."""
    total = 0
    for at in range(0, len(code) - 5 if _FOLDED else 0, 6):
        total += code[at] * code[at + 2] + code[at + 1] * code[at + 3]
    return total


def _line(start: Memory) -> list[Value]:
    return [(start + vector * _LANES).load(_LANES) for vector in range(_VECTORS)]


def _halves(words: Value) -> Value:
    return words.spread(_LANES).recast(INT16, 2 * _LANES)


def _pair_products(a: Value, b: Value) -> Value:
    """LLVM makes one instruction of this on x86."""
    products = a.convert("sext", INT32) * b.convert("sext", INT32)
    return products.pick(range(0, 2 * _LANES, 2)) + products.pick(range(1, 2 * _LANES, 2))


def _scores(panel: Memory, words: Value, queries: list[Memory]) -> list[list[Variable]]:
    sums = [[Variable(first) for first in _line(panel)] for _ in queries]

    def add_products(word: Value, folded: bool) -> None:
        lines = [[_halves(row) for row in _line(panel + (word + at) * ROWS)] for at in range(1 + folded)]
        for query, own in zip(queries, sums, strict=True):
            codes = [_halves((query + word + at).load()) for at in range(1 + folded)]
            for total, *rows in zip(own, *lines, strict=True):
                factors = (rows[0] + codes[1], rows[1] + codes[0]) if folded else (rows[0], codes[0])
                total.value += _pair_products(*factors)

    in_threes = words / 3 * 3 if _FOLDED else words.constant(0)
    if _FOLDED:
        with loop(in_threes, 3) as word:
            add_products(word + HEAD, folded=True)
            add_products(word + (HEAD + 2), folded=False)
    with loop(words - in_threes) as word:
        add_products(word + in_threes + HEAD, folded=False)
    return sums


@primitive(types.UniTuple(types.int64, 2))
def run_tiles(
    panels: Memory,
    span: tuple[Value, Value],
    words: Value,
    slots: Memory,
    coded: Memory,
    scores: Memory,
    kept: Memory,
) -> tuple[Value, Value]:
    """Score the panels in `span` against the queries in `slots`, until `KEPT` reach some query's limit.

    Returns the next panel and the count of such tiles; their scores and panel numbers are written.
    """
    queries = [coded + (slots + member).load() * (words + HEAD) for member in range(QUERIES)]
    any_shift = reduce(or_, [(query + 1).load() for query in queries]) > 0
    number, count = Variable(span[0]), Variable(words.constant(0))
    with until(lambda: (number.value >= span[1]) | (count.value >= KEPT), words):
        panel = panels + number.value * (words + HEAD) * ROWS
        sums = _scores(panel, words, queries)
        with rarely(any_shift):
            for query, own in zip(queries, sums, strict=True):
                for bias, total in zip(_line(panel + ROWS), own, strict=True):
                    total.value += (bias >> (query + 1).load()) - bias
        reached, place = [], scores + count.value * (QUERIES * ROWS)
        for member, (query, own) in enumerate(zip(queries, sums, strict=True)):
            for vector, total in enumerate(own):
                (place + (member * ROWS + vector * _LANES)).store(total.value)
            reached.append(reduce(Value.max, [total.value for total in own]) >= query.load())
        (kept + count.value).store(number.value)
        count.value += (reduce(or_, reached).bits() > 0).convert("zext", INT64)
        number.value += 1
    return number.value, count.value


@primitive(types.int64)
def suited_rows(scores: Memory, limit: Value) -> Value:
    """A bit for each row of a panel whose score reaches the limit."""
    return (scores.load(ROWS) >= limit).bits()
