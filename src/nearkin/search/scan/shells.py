"""Shells around the middle of the rows, each 8 times as wide as the last.

No cell spans two shells, so outliers and heavy tails never coarsen the codes of ordinary rows.
"""

from typing import NamedTuple

import numpy as np

from nearkin.runtime.arrays import Floats, Ints
from nearkin.runtime.kernels import lean_kernel
from nearkin.runtime.threads import map_chunks
from nearkin.search.norms import EUCLIDEAN, FAN, Norm
from nearkin.search.ranking import measure
from nearkin.search.rows import centre_of

_WIDENING = 8
_SAMPLE, _CHUNK_CELLS = 256, 500_000  # enough rows for a rough median, and enough cells for a thread


class Shells(NamedTuple):
    """`extents[s]` is how far from the centre the farthest row of shell s lies; infinite on overflow."""

    centre: Floats
    extents: Floats

    def of(self, points: Floats) -> Ints:
        """The shell that each point falls in."""
        if len(self.extents) == 1:
            return np.zeros(len(points), np.int64)
        return self.extents[:-1].searchsorted(_radii(points, self.centre, 1))


@lean_kernel
def _measure(norm: Norm, points: Floats, centre: Floats, rows: Ints, totals: Floats) -> None:
    measure(norm, points, centre, rows, len(rows), totals)


def _radii(points: Floats, centre: Floats, n_jobs: int | None) -> Floats:
    def some(start: int, stop: int) -> Floats:
        totals = np.empty(stop - start + FAN)
        _measure(EUCLIDEAN, points, centre, np.arange(start, stop), totals)
        return np.sqrt(totals[:-FAN])

    return np.concatenate(map_chunks(some, len(points), 1 + _CHUNK_CELLS // len(centre), n_jobs))


def find_shells(points: Floats, n_jobs: int | None) -> tuple[Shells, list[Ints]]:
    """The shells, and the rows of each."""
    centre = centre_of(points)
    radii, rest = _radii(points, centre, n_jobs), np.arange(len(points))
    inner = np.sort(radii[:: 1 + len(radii) // _SAMPLE])
    edge, extents, members = inner[len(inner) // 2], [], []
    while len(rest):
        inside = radii <= _WIDENING * edge
        extents.append(radii[inside].max())
        members.append(rest[inside])
        radii, rest = radii[~inside], rest[~inside]
        edge = radii.min(initial=np.inf)
    return Shells(centre, np.array(extents)), members
