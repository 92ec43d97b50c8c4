"""The Triton kernels. Rows and queries arrive padded to whole tiles, so the screens need no masks."""

import triton
import triton.language as tl

GROUP = 128
"""Rows in a group, and queries in a tile."""
RUN = 16
"""Groups that one program of `screen` visits."""
PAIRS = 32
"""Queries that `refine` scores against a group at a time."""
THREADS = 256
"""Candidates that one program of `measure` takes, one to a thread."""


def padded_width(columns: int) -> int:
    """Tensor cores take at least 16 columns, and Triton's tiles are powers of two."""
    return max(16, 1 << (columns - 1).bit_length()) if columns <= 128 else -(-columns // 64) * 64


def _launch(warps: int, stages: int) -> dict[str, int]:
    # A fused multiply-add rounds once where the CPU rounds twice.
    return {"num_warps": warps, "num_stages": stages, "enable_fp_fusion": False}


def screen_settings(width: int, *, each_row: bool) -> dict[str, int]:
    shape = {"WIDTH": width, "GROUP": GROUP, "RUN": RUN, "EACH_ROW": each_row}
    if each_row:  # its tile of scores passes through shared memory, which leaves less for the rows
        return _launch(8, 2) | shape | {"STEP": min(width, 32)}
    return _launch(4, 3) | shape | {"STEP": width} if width <= 128 else _launch(8, 3) | shape | {"STEP": 64}


def refine_settings(width: int) -> dict[str, int]:
    return _launch(4, 2) | {"WIDTH": width, "STEP": min(width, 64), "GROUP": GROUP, "PAIRS": PAIRS}


def measure_settings(columns: int) -> dict[str, int]:
    return _launch(THREADS // 32, 1) | {"COLUMNS": columns, "THREADS": THREADS}


@triton.jit
def _tile(matrix, numbers, first, WIDTH: tl.constexpr, STEP: tl.constexpr):
    return tl.load(matrix + numbers[:, None].to(tl.int64) * WIDTH + first + tl.arange(0, STEP)[None, :])


@triton.jit
def _products(queries, asked, points, rows, WIDTH: tl.constexpr, STEP: tl.constexpr):
    total = tl.zeros((asked.shape[0], rows.shape[0]), tl.float32)
    for first in range(0, WIDTH, STEP):
        stored = tl.trans(_tile(points, rows, first, WIDTH, STEP))
        total = tl.dot(_tile(queries, asked, first, WIDTH, STEP), stored, total)
    return total


@triton.jit
def screen(
    queries, points, half_norms, best, query_count,
    WIDTH: tl.constexpr, STEP: tl.constexpr, GROUP: tl.constexpr, RUN: tl.constexpr, EACH_ROW: tl.constexpr,
):  # fmt: skip
    """Set `best[group, query]` to the group's best score; with EACH_ROW, `best[row, query]` to the row's."""
    asked = tl.program_id(0) * GROUP + tl.arange(0, GROUP)
    if WIDTH == STEP:
        held = _tile(queries, asked, 0, WIDTH, STEP)
    for turn in range(RUN):
        group = tl.program_id(1) * RUN + turn
        rows = group * GROUP + tl.arange(0, GROUP)
        if WIDTH == STEP:
            products = tl.dot(held, tl.trans(_tile(points, rows, 0, WIDTH, STEP)))
        else:
            products = _products(queries, asked, points, rows, WIDTH, STEP)
        scores = products - tl.load(half_norms + rows)[None, :]
        if EACH_ROW:
            tl.store(best + rows[None, :].to(tl.int64) * query_count + asked[:, None], scores)
        else:
            tl.store(best + group.to(tl.int64) * query_count + asked, tl.max(scores, 1))


@triton.jit
def refine(
    queries, points, half_norms, floors, starts, query_of_pair, passed,
    WIDTH: tl.constexpr, STEP: tl.constexpr, GROUP: tl.constexpr, PAIRS: tl.constexpr,
):  # fmt: skip
    """Set `passed[pair, place]` to whether that row of the pair's group reaches its query's floor.

    Group `g` is paired with the queries `query_of_pair[starts[g]:starts[g + 1]]`.
    """
    group = tl.program_id(0)
    places = tl.arange(0, GROUP)
    rows = group * GROUP + places
    stop = tl.load(starts + group + 1)
    for first in range(tl.load(starts + group), stop, PAIRS):
        pairs = first + tl.arange(0, PAIRS)
        asked = tl.load(query_of_pair + pairs, mask=pairs < stop, other=0)
        scores = _products(queries, asked, points, rows, WIDTH, STEP) - tl.load(half_norms + rows)[None, :]
        reached = (scores >= tl.load(floors + asked)[:, None]).to(tl.int8)
        tl.store(passed + pairs[:, None] * GROUP + places[None, :], reached, mask=(pairs < stop)[:, None])


@triton.jit(do_not_specialize=["count"])
def measure(queries, points, asked, rows, distances, count, COLUMNS: tl.constexpr, THREADS: tl.constexpr):
    """The float64 distance of each (asked, row) pair, by the very operations of the CPU's ranking.

    Only equal rows get 0: where every square underflows, the widest gap stands in.
    """
    pairs = tl.program_id(0) * THREADS + tl.arange(0, THREADS)
    real = pairs < count
    query = queries + tl.load(asked + pairs, mask=real, other=0) * COLUMNS
    point = points + tl.load(rows + pairs, mask=real, other=0) * COLUMNS
    total = tl.zeros((THREADS,), tl.float64)
    widest = tl.zeros((THREADS,), tl.float64)
    for column in tl.range(COLUMNS, loop_unroll_factor=8):
        gap = tl.load(point + column) - tl.load(query + column)
        total += gap * gap
        widest = tl.maximum(widest, tl.abs(gap))
    tl.store(distances + pairs, tl.where(total > 0, tl.sqrt(total), widest), mask=real)
