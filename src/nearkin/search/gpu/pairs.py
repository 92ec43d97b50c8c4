"""Lists of neighbours on the card, as flat (query, site, distance) entries."""

import math
from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor

from nearkin.search.norms import HUGE, TINY
from nearkin.search.ranking import SAFETY

_LEAST, _MOST = 2 * math.sqrt(TINY), math.sqrt(HUGE) / 2  # distances whose squares are safely in range


class CardQueries(NamedTuple):
    """The k nearest sites to each of a batch of queries; with k=0, those within `radii`."""

    queries: Tensor
    k: int
    radii: Tensor
    squared: bool  # the user's distance is a square, so rows tie wherever it underflows or overflows


def widened(distances: Tensor) -> Tensor:
    """A bound on the measured distance of any row that ties with, or is nearer than, these."""
    bounds = distances * SAFETY + _LEAST
    return bounds.masked_fill_(bounds >= _MOST, math.inf)


class Pairs(NamedTuple):
    asked: Tensor
    sites: Tensor
    distances: Tensor

    def at(self, entries: Tensor) -> "Pairs":
        return Pairs(*(field[entries] for field in self))

    def ordered(self) -> "Pairs":
        """By (query, distance, site)."""
        order = self.sites.argsort()
        for key in (self.distances, self.asked.int()):
            order = order[key[order].argsort(stable=True)]
        return self.at(order)

    def starts(self, queries: int) -> Tensor:
        return torch.searchsorted(self.asked, torch.arange(queries + 1, device=self.asked.device))

    def up_to(self, bounds: Tensor) -> "Pairs":
        return self.at((self.distances <= bounds).nonzero().ravel())

    def up_to_kth(self, k: int, queries: int, margin: Callable[[Tensor], Tensor]) -> "Pairs":
        """Of ordered lists, the entries within `margin` of the k-th distance, or of the last."""
        starts = self.starts(queries)
        last = torch.minimum(starts[:-1] + k, starts[1:]) - 1
        return self.up_to(margin(self.distances[last[self.asked]]))

    def first(self, k: int, queries: int) -> "Pairs":
        """Of ordered lists that are long enough, the first k entries."""
        return self.at((self.starts(queries)[:-1, None] + torch.arange(k, device=self.asked.device)).ravel())

    def shortlist(self, request: CardQueries) -> "Pairs":
        """Ordered lists of the entries that could be wanted."""
        if request.k:
            return self.ordered().up_to_kth(request.k, len(request.queries), widened)
        return self.up_to(widened(request.radii)[self.asked]).ordered()

    def in_range(self) -> bool:
        """Whether no sum of squares underflowed or overflowed."""
        distances = self.distances
        return bool((((distances > _LEAST) | (distances == 0)) & (distances < _MOST)).all())


def merged(shortlists: list[Pairs], request: CardQueries) -> Pairs:
    if not shortlists:
        nobody = request.queries.new_empty(0, dtype=torch.int64)
        return Pairs(nobody, nobody, request.queries.new_empty(0))
    if len(shortlists) == 1:
        return shortlists[0]
    return Pairs(*map(torch.cat, zip(*shortlists, strict=True))).shortlist(request)
