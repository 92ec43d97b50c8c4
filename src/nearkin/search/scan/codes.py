"""The Euclidean screen: rows rounded to 16-bit integers, with a proven bound on what rounding hides.

A *frame* (centre c, scale s) takes a row to u = (row - c) s and rounds it to the code x. Each of d columns
moves by at most 1/2, so |x - u| <= e = sqrt(d) / 2. A code *fits* if |x| <= R = 32000 and no column exceeds
R / 2; then every score below stays inside 32 bits, and the sum of two codes inside 16. The cells of a shell
share a frame; one that does not fit it, or is too small for it (a tight cluster, a sentinel), gets its own.

A query at v gets the code z = round(v / m), where m = 2 ** shift is 1 if that fits, and else just large
enough. The tile computes the integer

    score = z.x + floor(-|x|^2 / 2m),  so that  -2m z.x + |x|^2 = -2m score - r,  with 0 <= r < 2m.

If m = 1, then |z - x|^2 = |z|^2 - 2 score - r, and by the triangle inequality |v - u| is within 2e of
|z - x|.

If m > 1, then |v - x|^2 = |v|^2 - 2m score - r + 2 (mz - v).x, where by Cauchy-Schwarz the last term is at
most 2meR in size, and |v - u| is within e of |v - x|.

Either way, with E = base - 2m score, s times the true distance lies in

    [sqrt(E - doubt) - 2e, sqrt(E + doubt) + 2e],

where (base, doubt) is (|z|^2, 2) or (|v|^2, 2m (1 + eR)). Floating-point rounding is covered by taking e a
millionth larger and by `ranking.SAFETY`. A query too far for any shift has infinite doubt: all rows pass.
"""

from math import floor, inf, sqrt
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from nearkin.runtime.arrays import Floats, Ints
from nearkin.runtime.kernels import lean_kernel, step, unsigned
from nearkin.runtime.vectors import lowest_bit
from nearkin.search.boxes import aligned_zeros, corners, first_bits, look_ahead
from nearkin.search.norms import Norm
from nearkin.search.scan.candidates import Candidates, tighten
from nearkin.search.scan.partitioning import Cells, Splits, over_cells
from nearkin.search.scan.tile import HEAD, KEPT, QUERIES, ROWS, crossed, run_tiles, suited_rows

Words = NDArray[np.int32]
Halves = NDArray[np.int16]

_RADIUS = 32000  # R above
_WIDEST = _RADIUS // 2
_BLOCK_WORDS = 1 << 15  # stay in the cache while every query passes
_LARGEST_SHIFT = 30  # 2m must fit in 32 bits
_FINER = 250  # a cell gets its own frame if that is this many times finer than the shared frame's error
_NEVER, _ALWAYS = 2**31 - 1, -(2**31)  # limits that no score, and every score, reaches
_LEAST = 1e-280  # keeps every scale finite


class Codes(NamedTuple):
    """Frame c is cell c's own; the frames of the shells follow."""

    error: float
    frame_of_cell: Ints
    centres: Floats
    scales: Floats
    panels: Words


class QueryCodes(NamedTuple):
    """A chunk of queries, each in the frame of the last cell that it looked into."""

    frames: Ints
    terms: Floats  # base, doubt, 2m, scale
    words: Words  # as the tile reads them
    halves: Halves  # the same memory
    scores: Words
    kept: Ints


@step
def _code(row: Floats, centre: Floats, scale: float, code: Halves) -> int:
    """Round a row into `code`, and return its squared length. That exceeds R^2 unless the code fits."""
    length = 0
    for column in range(len(row)):
        scaled = (row[column] - centre[column]) * scale
        rounded = np.int32(np.rint(scaled if abs(scaled) <= _WIDEST else _RADIUS + 1.0))
        code[column] = rounded
        length += int(np.int32(rounded * rounded))
    return length


@lean_kernel
def _code_cells(
    points: Floats, cells: Cells, codes: Codes, first: int, last: int, words: Words, halves: Halves
) -> None:
    for cell in range(first, last):
        entry = start = cells.starts[cell]
        while entry < start + cells.sizes[cell]:
            frame = codes.frame_of_cell[cell]
            look_ahead(points, cells.sites, entry)
            length = _code(points[cells.sites[entry]], codes.centres[frame], codes.scales[frame], halves)
            if length > _RADIUS**2 and frame != cell:
                codes.frame_of_cell[cell], entry = cell, start
                continue
            panel, lane = codes.panels[entry // ROWS], entry % ROWS
            panel[0, lane], panel[1, lane] = (-length >> 1) - crossed(halves), -length >> 1
            for word in range(len(words)):
                panel[HEAD + word, lane] = words[word]
            entry += 1


def _steps_to_fit(vectors: Floats) -> Floats:
    """For each vector, the step (1 / scale) at which it just fits. Nothing here overflows."""
    widest: Floats = np.abs(vectors).max(axis=1).clip(_LEAST, None)
    sizes: Floats = np.linalg.norm(vectors / widest[:, None], axis=1).clip(2, None)
    return sizes * (widest / _RADIUS)


def code_rows(points: Floats, cells: Cells, splits: Splits, n_jobs: int | None) -> Codes:
    count, columns = len(cells.sizes), points.shape[1]
    error = sqrt(columns) / 2 * (1 + 1e-6)
    lower, upper = (corner[:count] for corner in corners(cells.boxes))
    centres = lower / 2 + upper / 2
    steps = _steps_to_fit(np.maximum(upper - centres, centres - lower)) / (1 - (error + 2) / _RADIUS)
    shells, shell_of_cell = splits.shells, splits.shell_of_cell
    shared = shells.extents.clip(_LEAST, 1e308) / (_WIDEST - 1)
    too_small = steps < shared[shell_of_cell] * error / _FINER
    words = -(-columns // 2)
    codes = Codes(
        error,
        np.where(too_small, np.arange(count), count + shell_of_cell),
        np.vstack([centres, *[shells.centre] * len(shared)]),
        1 / np.append(steps, shared),
        aligned_zeros((len(cells.sites) // ROWS, HEAD + words, ROWS), np.int32),
    )
    codes.panels[:, 0] = -(2**30)  # padding should seldom look promising

    def code_some(first: int, last: int) -> None:
        row = np.zeros(words, np.int32)
        _code_cells(points, cells, codes, first, last, row, row.view(np.int16))

    over_cells(code_some, cells, n_jobs)
    return codes


def new_query_codes(codes: Codes, slots: int) -> QueryCodes:
    words = np.zeros((slots + 1, codes.panels.shape[1]), np.int32)
    words[slots, 0] = _NEVER  # the slot that fills up a tile
    scores = aligned_zeros((KEPT, QUERIES, ROWS), np.int32)
    frames, terms = np.full(slots, -1), np.empty((slots, 4))
    return QueryCodes(frames, terms, words, words.view(np.int16), scores, np.empty(KEPT, np.int64))


@step
def _code_query(codes: Codes, frame: int, query: Floats, coded: QueryCodes, slot: int) -> None:
    centre, scale = codes.centres[frame], codes.scales[frame]
    code, terms = coded.halves[slot, 2 * HEAD :], coded.terms[slot]
    shift, factor, base, doubt = 0, 1.0, float(_code(query, centre, scale, code)), 2.0
    if base > _RADIUS**2:
        base = widest = 0.0
        for column in range(len(query)):
            scaled = abs(query[column] - centre[column]) * scale
            base, widest = base + scaled * scaled, max(widest, scaled)
        size = max(sqrt(base), 2 * widest)
        while factor * (_RADIUS - codes.error - 2) < size and shift <= _LARGEST_SHIFT:
            shift, factor = shift + 1, factor * 2
        _code(query, centre, scale / factor, code)
        doubt = 2 * factor * (1 + codes.error * _RADIUS)
        if shift > _LARGEST_SHIFT:
            base, doubt = 0.0, inf
    terms[0], terms[1], terms[2], terms[3] = base + 2 * factor * crossed(code), doubt, 2 * factor, scale
    coded.frames[slot], coded.words[slot, 1] = frame, shift


@step
def _set_limit(codes: Codes, coded: QueryCodes, lists: Candidates, slot: int) -> None:
    """The least score of a row whose lower bound is within reach."""
    terms, reach = coded.terms[slot], lists.reaches[slot]
    limit = (terms[0] - terms[1] - (reach * terms[3] + 2 * codes.error) ** 2) / terms[2]
    coded.words[slot, 0] = _NEVER if reach < 0 else floor(min(max(limit, _ALWAYS), _NEVER))


@step
def _list_rows(
    codes: Codes, coded: QueryCodes, lists: Candidates, slot: int, scores: Words, first: int, lanes: int
) -> None:
    """Add the rows in these lanes of one panel, with their bounds."""
    terms, lows, highs, sites = coded.terms[slot], lists.lows[slot], lists.highs[slot], lists.sites[slot]
    base, doubt, factor, unit, blur = terms[0], terms[1], terms[2], 1 / terms[3], 2 * codes.error
    count = unsigned(lists.counts[slot])
    while lanes:
        lane = lowest_bit(lanes)
        lanes &= lanes - 1
        estimate = base - factor * scores[lane]
        lows[count] = (sqrt(max(estimate - doubt, 0.0)) - blur) * unit
        highs[count] = (sqrt(estimate + doubt) + blur) * unit
        sites[count] = first + lane
        count += unsigned(1)
    lists.counts[slot] = count


@step
def screen_codes(
    norm: Norm, cells: Cells, codes: Codes, cell: int, coded: QueryCodes, lists: Candidates, active: int
) -> None:
    frame, end = codes.frame_of_cell[cell], cells.starts[cell] + cells.sizes[cell]
    for slot in lists.active[:active]:
        if coded.frames[slot] != frame:
            _code_query(codes, frame, lists.queries[slot], coded, slot)
            _set_limit(codes, coded, lists, slot)
    for spare in range(active, active + QUERIES):
        lists.active[spare] = len(lists.queries)
    words, panels = codes.panels.shape[1] - HEAD, -(-end // ROWS)
    block = 1 + _BLOCK_WORDS // (words * ROWS)
    for first in range(cells.starts[cell] // ROWS, panels, block):
        for group in range(0, active, QUERIES):
            panel, last, slots = first, min(first + block, panels), lists.active[group:]
            while panel < last:
                panel, tiles = run_tiles(
                    codes.panels, (panel, last), words, slots, coded.words, coded.scores, coded.kept
                )
                for tile in range(tiles):
                    row = coded.kept[tile] * ROWS
                    real = first_bits(end - row)
                    for member in range(QUERIES):
                        slot, scores = slots[member], coded.scores[tile, member]
                        lanes = suited_rows(scores, coded.words[unsigned(slot), 0])
                        if lanes:
                            _list_rows(codes, coded, lists, unsigned(slot), scores, row, lanes & real)
                            if lists.counts[slot] >= lists.due[slot]:
                                tighten(norm, lists, slot)
                                _set_limit(codes, coded, lists, slot)
