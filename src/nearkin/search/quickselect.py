"""Splitting a run of rows by one column, for the scan's cells and the tree's nodes."""

from nearkin.runtime.arrays import Floats, Ints
from nearkin.runtime.kernels import step, unsigned

_MULTIPLIER, _INCREMENT = 6364136223846793005, 1442695040888963407  # Knuth's 64-bit random numbers


@step
def gather(points: Floats, axis: int, sites: Ints, keys: Floats) -> None:
    for entry in range(len(sites)):
        keys[entry] = points[sites[entry], axis]


@step
def partition(keys: Floats, sites: Ints, pivot: float, inclusive: bool) -> int:
    """Move the keys below the pivot to the front, with no branch on their values, and count them."""
    front = 0
    for entry in range(len(keys)):
        key, site, place = keys[entry], sites[entry], unsigned(front)
        keys[entry], sites[entry] = keys[place], sites[place]
        keys[place], sites[place] = key, site
        front += key <= pivot if inclusive else key < pivot
    return front


@step
def _pivot(keys: Floats, rank: int, seed: int) -> float:
    """Of three keys, each picked by 16 bits of the seed, the one likeliest to be near `rank`."""
    size = len(keys)
    a = keys[(seed & 0xFFFF) * size >> 16]
    b = keys[(seed >> 16 & 0xFFFF) * size >> 16]
    c = keys[(seed >> 32 & 0xFFFF) * size >> 16]
    low, high = min(a, b), max(a, b)
    chosen: float = min(low, c) if 4 * rank < size else max(low, min(high, c))
    return max(high, c) if 4 * rank > 3 * size else chosen


@step
def select(keys: Floats, sites: Ints, rank: int) -> float:
    """Reorder so that no key before `rank` exceeds one from there on; return a value between the two."""
    start, stop, seed = 0, len(keys), len(keys)
    while True:
        seed = seed * _MULTIPLIER + _INCREMENT
        pivot = _pivot(keys[start:stop], rank - start, seed >> 12)
        below = start + partition(keys[start:stop], sites[start:stop], pivot, False)
        if below == start:  # the pivot is the least key: set all its copies aside
            start += partition(keys[start:stop], sites[start:stop], pivot, True)
        elif below > rank:
            stop = below
        else:
            start = below
        if start >= rank:
            return pivot
