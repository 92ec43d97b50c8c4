"""The backend: rows in blocks and queries in batches, all sized to the card's free memory."""

from collections.abc import Iterator
from contextlib import nullcontext
from functools import cached_property
from typing import Any

import numpy as np
import torch
import triton
from torch import Tensor

from nearkin.runtime.arrays import Floats
from nearkin.runtime.errors import InputError
from nearkin.runtime.kernels import lean_kernel
from nearkin.runtime.threads import map_chunks
from nearkin.search.backend import Form, Found, Wanted, joined
from nearkin.search.gpu.card_rows import CardRows
from nearkin.search.gpu.pairs import CardQueries, Pairs, merged
from nearkin.search.gpu.triton_kernels import GROUP, padded_width
from nearkin.search.neighbours import TIE
from nearkin.search.norms import EUCLIDEAN
from nearkin.search.ranking import rank, reach_of
from nearkin.search.rows import on_host

_AMPERE = (8, 0)  # the oldest compute capability that Triton supports
_INTERPRETER_BYTES = 1 << 30  # the memory assumed where Triton's interpreter stands in for a card
_BYTES_PER_CELL = 512  # a score that becomes a candidate takes about 100 bytes while it is sorted
_MOST_CELLS = 1 << 28  # keeps the kernels' counts within int32


def device_for(rows: Any) -> torch.device:
    """The card that holds `rows`, or else the current one."""
    if triton.knobs.runtime.interpret:
        return torch.device("cpu")
    if not torch.cuda.is_available():
        build = "" if torch.version.cuda else " This build of PyTorch has no CUDA support."
        raise InputError(f"The gpu backend found no CUDA device.{build} Choose the backend 'auto'.")
    on_card = isinstance(rows, Tensor) and rows.is_cuda
    device = rows.device if on_card else torch.device("cuda", torch.cuda.current_device())
    if torch.cuda.get_device_capability(device) < _AMPERE:
        raise InputError(
            f"The gpu backend needs an Ampere card or later, not a {torch.cuda.get_device_name(device)}. "
            "Choose the backend 'scan'."
        )
    return device


def free_bytes(device: torch.device) -> int:
    if device.type != "cuda":
        return _INTERPRETER_BYTES
    cached = torch.cuda.memory_reserved(device) - torch.cuda.memory_allocated(device)
    return int(torch.cuda.mem_get_info(device)[0] + cached)


@lean_kernel
def _reaches(wanted: Wanted, reaches: Floats) -> None:
    for query in range(len(reaches)):
        reaches[query] = reach_of(wanted, query, 1)


class Card:
    """Blocks stay on the card until they fill half of its free memory; the rest are sent for each search."""

    def __init__(self, points: Floats | Tensor, device: torch.device) -> None:
        self._points, self._device = points, device
        memory, (count, columns) = free_bytes(device), points.shape
        self._cells = min(max(memory // _BYTES_PER_CELL, GROUP), _MOST_CELLS)
        self._width = padded_width(columns)
        size = max(1, 4 * self._cells // max(self._width, GROUP))
        self._firsts = range(0, count, -(-count // -(-count // size)))
        staying = memory // 2 // (self._firsts.step * (8 * columns + 2 * self._width + 12))
        self._resident = [self._block(first) for first in self._firsts[:staying]]

    def _upload(self, values: Floats | Tensor) -> Tensor:
        if not isinstance(values, Tensor):
            values = torch.from_numpy(np.require(values, requirements=["C", "W"]))
        return values.to(self._device)

    def _block(self, first: int) -> CardRows:
        return CardRows(self._upload(self._points[first : first + self._firsts.step]), first)

    def _blocks(self) -> Iterator[CardRows]:
        yield from self._resident
        yield from map(self._block, self._firsts[len(self._resident) :])

    @cached_property
    def host_points(self) -> Floats:
        return np.asarray(on_host(self._points))

    def search(self, queries: Floats | Tensor, wanted: Wanted, n_jobs: int | None) -> Found:
        """The first k sites of a tensor's rows may come back as tensors; any other answer is on the host."""

        def answer(start: int, stop: int) -> Found:
            return self._answer(queries[start:stop], wanted._replace(radii=wanted.radii[start:stop]), n_jobs)

        size = max(1, self._cells // max(4 * wanted.k, self._width))
        with torch.cuda.device(self._device) if self._device.type == "cuda" else nullcontext():
            if len(queries) <= size and isinstance(queries, Tensor) and not wanted.ties:
                return answer(0, size)
            parts = map_chunks(lambda *span: Found(*map(on_host, answer(*span))), len(queries), size, 1)
        return parts[0] if len(parts) == 1 else joined(parts)

    def _answer(self, queries: Floats | Tensor, wanted: Wanted, n_jobs: int | None) -> Found:
        k, count, reaches = wanted.k, len(queries), np.empty(len(wanted.radii))
        if not k:
            _reaches(wanted, reaches)
        request = CardQueries(self._upload(queries), k, self._upload(reaches), wanted.form != Form.NORM)
        pairs = self._shortlist(request)
        if k and not request.squared and pairs.in_range():
            if wanted.ties:
                pairs = pairs.up_to_kth(k, count, lambda distances: distances * (1 + TIE))
            else:
                pairs = pairs.first(k, count)
            return Found(pairs.starts(count), pairs.sites, pairs.distances)
        # What is left of the ranking rule (radii, other forms, rescaled sums) the CPU applies to these few.
        lists = Found(*map(on_host, (pairs.starts(count), pairs.sites, pairs.distances)))
        return rank(EUCLIDEAN, self.host_points, on_host(queries), lists, wanted, n_jobs)

    def _shortlist(self, request: CardQueries) -> Pairs:
        parts: list[Pairs] = []
        for block in self._blocks():
            for lot in block.candidates(request, self._cells):
                parts.append(lot.shortlist(request))
                if sum(len(part.sites) for part in parts[1:]) > max(self._cells // 2, len(parts[0].sites)):
                    parts = [merged(parts, request)]
        return merged(parts, request)
