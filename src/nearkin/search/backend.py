"""What a backend is asked and what it answers."""

from enum import IntEnum
from typing import NamedTuple, Protocol

import numpy as np

from nearkin.runtime.arrays import Floats, Ints

ANSWERED, SPILLED = range(2)
"""What a sink's `tally` counts: queries, and entries of the spill."""


class Form(IntEnum):
    """How a norm becomes the distance that the user asked for."""

    NORM = 0
    SQUARE = 1
    HALF_SQUARE = 2  # cosine, of unit vectors
    ARC = 3  # haversine, of points on the unit sphere
    SHARE = 4  # Hamming: mismatches over columns


class Wanted(NamedTuple):
    """The k nearest sites, with those that tie with the k-th if `ties`; or with k=0, all within `radii`."""

    k: int
    ties: bool
    radii: Floats
    form: int = int(Form.NORM)
    enough: int = 1 << 62  # a backend may end a tie once the list has this many sites


class Found(NamedTuple):
    """Query `q` owns entries `starts[q]:starts[q + 1]`, ordered by (distance, site)."""

    starts: Ints
    sites: Ints
    distances: Floats


class Backend(Protocol):
    def search(self, queries: Floats, wanted: Wanted, n_jobs: int | None) -> Found: ...


class Chunk(NamedTuple):
    """Some queries, with their numbers and the cell or leaf that each falls in."""

    numbers: Ints
    queries: Floats
    homes: Ints

    @classmethod
    def of(cls, numbers: Ints, queries: Floats, homes: Ints) -> "Chunk":
        return cls(numbers, queries.take(numbers, axis=0), homes[numbers])


class Sink(NamedTuple):
    """Where a kernel puts answers: the first k of each list in place, and the rest in the chunk's spill.

    A length stays -1 where the query had more than `room` candidates. `keys` and `sites` are working lists.
    """

    room: int
    lengths: Ints
    first_sites: Ints
    first_distances: Floats
    tally: Ints
    spill_sites: Ints
    spill_distances: Floats
    keys: Floats
    sites: Ints


def joined(parts: list[Found]) -> Found:
    """The answers to consecutive batches of queries, as one."""
    lengths = np.concatenate([[0], *(np.diff(part.starts) for part in parts)])
    sites = np.concatenate([np.empty(0, np.int64), *(part.sites for part in parts)])
    return Found(np.cumsum(lengths), sites, np.concatenate([[], *(part.distances for part in parts)]))
