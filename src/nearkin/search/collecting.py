"""The loop that feeds queries to a backend's kernel, and gathers its answers."""

from collections.abc import Callable

import numpy as np

from nearkin.runtime.arrays import Floats, Ints
from nearkin.runtime.kernels import lean_kernel
from nearkin.runtime.threads import map_chunks, thread_count
from nearkin.search.backend import Found, Sink, Wanted
from nearkin.search.copies import find_copies
from nearkin.search.sorting import working_lists

_ENTRIES_PER_CHUNK = 1 << 20  # bounds the memory of a chunk's lists
_SPARE_ROOM, _RADIUS_ROOM, _GROWTH = 256, 2048, 8  # the first room suits most queries, and the rest soon fit
_SHORTEST, _LONGEST = 3e-4, 0.2  # a chunk's seconds: less is not worth a thread, and more delays Ctrl-C
_FEWEST_QUERIES = 12  # to share the cost of reading the rows


def chunk_size(queries: int, seconds_each: float, largest: int, n_jobs: int | None) -> int:
    """The number of queries in a chunk, such that all threads get equally many chunks."""
    if queries * seconds_each < _SHORTEST:
        return largest
    threads = thread_count(n_jobs)
    size = min(largest, max(_FEWEST_QUERIES, int(_LONGEST / seconds_each)))
    return -(-queries // (threads * -(-queries // (size * threads))))


def collect(
    answer: Callable[[Ints, Sink], None],
    order: Ints,
    wanted: Wanted,
    most: int,
    chunk: int,
    n_jobs: int | None,
    queries: Floats | None = None,
) -> Found:
    """Call `answer` on chunks of the query numbers in `order`; no query has over `most` candidates.

    Queries that run out of room are asked again with more, so memory follows the size of the answer.
    Those tend to be copies of each other, such as rows of zeros: given `queries`, one copy answers for all.
    """
    total, k = len(order), wanted.k
    lengths, sites, distances = np.full(total, -1), np.empty(total * k, np.int64), np.empty(total * k)
    room = min(most, 4 * k + _SPARE_ROOM if k else _RADIUS_ROOM)
    spills: list[tuple[Ints, Ints, Floats]] = []
    twins: list[list[int]] = []  # [copy, original]

    def answer_chunk(start: int, stop: int) -> int:
        asked, tally = order[start:stop], np.zeros(2, np.int64)
        spill = (stop - start) * room * wanted.ties
        spill_sites, spill_distances = np.empty(spill, np.int64), np.empty(spill)
        lists = working_lists(room)
        answer(asked, Sink(room, lengths, sites, distances, tally, spill_sites, spill_distances, *lists))
        answered, used = tally.tolist()
        if used:
            spills.append(
                (asked[lengths[asked] > k], spill_sites[:used].copy(), spill_distances[:used].copy())
            )
        return int(answered)

    while len(order):
        answered = map_chunks(answer_chunk, len(order), min(chunk, 1 + _ENTRIES_PER_CHUNK // room), n_jobs)
        if sum(answered) == len(order):
            break
        order, room = order[lengths[order] < 0], min(most, room * _GROWTH)
        if k and queries is not None and not twins:
            copies = find_copies(queries[order], n_jobs)
            originals = order[copies.leading_rows(copies.site_of_row)]
            twins = np.column_stack([order, originals])[order != originals].tolist()
            order = order[order == originals]
    for copy, original in twins:
        lengths[copy] = lengths[original]
    if spills:
        found = _with_spills(k, lengths, sites, distances, spills)
    else:
        found = Found(
            np.arange(0, total * k + 1, k) if k else np.zeros(total + 1, np.int64), sites, distances
        )
    for copy, original in twins:
        target, source = (slice(*found.starts[query : query + 2]) for query in (copy, original))
        found.sites[target], found.distances[target] = found.sites[source], found.distances[source]
    return found


def _with_spills(
    k: int, lengths: Ints, sites: Ints, distances: Floats, spills: list[tuple[Ints, Ints, Floats]]
) -> Found:
    starts = np.concatenate([[0], np.cumsum(lengths)])
    found = Found(starts, np.empty(starts[-1], np.int64), np.empty(starts[-1]))
    _place(found, starts[:-1], np.full(len(lengths), k), sites, distances)
    while spills:
        owners, spill_sites, spill_distances = spills.pop()
        _place(found, starts[owners] + k, lengths[owners] - k, spill_sites, spill_distances)
    return found


@lean_kernel
def _place(found: Found, places: Ints, lengths: Ints, sites: Ints, distances: Floats) -> None:
    source = 0
    for run in range(len(places)):
        for target in range(places[run], places[run] + lengths[run]):
            found.sites[target], found.distances[target] = sites[source], distances[source]
            source += 1
