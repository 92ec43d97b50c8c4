"""Stored rows on the card, and the screen that nominates candidates among them."""

import math
from collections.abc import Iterator

import torch
from torch import Tensor

from nearkin.search.gpu import triton_kernels as kernels
from nearkin.search.gpu.bound import Bound, Frame, norms
from nearkin.search.gpu.pairs import CardQueries, Pairs, widened
from nearkin.search.gpu.triton_kernels import GROUP, RUN, THREADS

_SAMPLE = 1024  # rows that choose the frame; a poor frame costs only time
_POOLS_PER_NEIGHBOUR = 8  # so that two of a query's best groups seldom share a pool


def _round_up(count: int, multiple: int) -> int:
    return -(-count // multiple) * multiple


class CardRows:
    """The sites from `first` on in float64, and their shuffled float16 image.

    The shuffle spreads a query's neighbours over the groups, so that the k-th best group is close to the k-th
    best row even when the rows come sorted.
    """

    def __init__(self, points: Tensor, first: int) -> None:
        count, columns = points.shape
        self._points, self._first = points, first
        self._width = kernels.padded_width(columns)
        shuffler = torch.Generator(points.device).manual_seed(0)
        self._order = torch.randperm(count, generator=shuffler, device=points.device)
        self._frame = Frame.around(points[self._order[:_SAMPLE]])
        self._halves = self._frame.round(points[self._order], _round_up(count, GROUP * RUN), self._width)
        self._half_norms = (norms(self._halves).square() / 2).float()
        self._half_norms[count:] = math.inf

    def candidates(self, request: CardQueries, most: int) -> Iterator[Pairs]:
        """Pairs that include every neighbour among these rows, in lots of at most `most`."""
        # The best scores of groups say little about the k-th row unless the groups outnumber k.
        each_row = 2 * request.k * GROUP > len(self._points)
        scores_per_query = len(self._halves) // (1 if each_row else GROUP)
        size = GROUP * max(1, most // (GROUP * scores_per_query))
        for first in range(0, len(request.queries), size):
            span = slice(first, first + size)
            batch = request._replace(queries=request.queries[span], radii=request.radii[span])
            halves = self._frame.round(batch.queries, _round_up(len(batch.queries), GROUP), self._width)
            floors, reached = self._screen(batch, halves, each_row)
            for lot in reached.split(most if each_row else most // GROUP) if len(reached) else ():
                places, asked = lot.T.contiguous()
                if not each_row:
                    places, asked = self._refine(halves, floors, places, asked)
                if len(asked):
                    yield self._measure(request.queries, asked + first, self._order[places])

    def _screen(self, batch: CardQueries, halves: Tensor, each_row: bool) -> tuple[Tensor, Tensor]:
        """Each query's floor, and the pairs (group, query) or (place, query) that reach it."""
        count, scale = len(batch.queries), self._frame.scale
        best = self._half_norms.new_empty(len(self._halves) // (1 if each_row else GROUP), len(halves))
        kernels.screen[len(halves) // GROUP, len(self._halves) // (GROUP * RUN)](
            halves, self._halves, self._half_norms, best, len(halves),
            **kernels.screen_settings(self._width, each_row=each_row),
        )  # fmt: skip
        bound = Bound(halves[:count])
        reach = bound.reach(self._kth_score(best, batch.k)[:count]) if batch.k else batch.radii * scale
        if batch.squared:
            reach = widened(reach / scale) * scale
        floors = torch.nn.functional.pad(bound.floors(reach), (0, len(halves) - count), value=math.inf)
        return floors, (best >= floors).nonzero()

    def _kth_score(self, best: Tensor, k: int) -> Tensor:
        """For each query, a score that k rows reach, or -inf."""
        if k >= len(self._points):
            return torch.full_like(best[0], -math.inf)
        # Selection costs far more than a maximum, so pool the scores first, keeping many more pools than k.
        filled = len(self._points) * len(best) // len(self._halves)
        pool = RUN
        while pool > 1 and filled < _POOLS_PER_NEIGHBOUR * k * pool:
            pool //= 2
        pooled = best.view(pool, -1, best.shape[1]).amax(dim=0)
        return pooled.T.contiguous().topk(k, sorted=False).values.amin(dim=1)

    def _refine(self, halves: Tensor, floors: Tensor, groups: Tensor, asked: Tensor) -> tuple[Tensor, Tensor]:
        """From (group, query) pairs in order of group, the (place, query) pairs that reach the floor."""
        group_count = -(-len(self._points) // GROUP)
        starts = torch.searchsorted(groups, torch.arange(group_count + 1, device=groups.device))
        passed = groups.new_empty((len(groups), GROUP), dtype=torch.int8)
        kernels.refine[(group_count,)](
            halves, self._halves, self._half_norms, floors, starts, asked, passed,
            **kernels.refine_settings(self._width),
        )  # fmt: skip
        pairs, places = passed.nonzero(as_tuple=True)
        return groups[pairs] * GROUP + places, asked[pairs]

    def _measure(self, queries: Tensor, asked: Tensor, rows: Tensor) -> Pairs:
        distances = queries.new_empty(len(rows))
        kernels.measure[(-(-len(rows) // THREADS),)](
            queries, self._points, asked, rows, distances, len(rows),
            **kernels.measure_settings(queries.shape[1]),
        )  # fmt: skip
        return Pairs(asked, rows + self._first, distances)
