"""The spread and quantiles of a neighbourhood's outcomes, at a cost that does not grow with copies."""

from math import hypot, inf, nan, sqrt
from typing import NamedTuple, Self

import numpy as np

from nearkin.runtime.arrays import Floats, Ints
from nearkin.runtime.kernels import lean_kernel, step, subroutine
from nearkin.search.copies import Copies
from nearkin.search.neighbours import TIE, Neighbours

_SAFE_SQUARE = 1e280  # has neither overflowed nor lost digits
Summary = tuple[float, float, float]  # the weight, mean and standard deviation of some rows


class Ranked(NamedTuple):
    """Site `s` has the ascending outcomes `values[starts[s]:starts[s + 1]]`; row `r`'s is at `places[r]`.

    `up_to[p]` summarises a site's places as far as `p`, and `onward[p]` those from `p` on. A left-out row
    thus parts its site into two known runs, and nothing is subtracted, which could lose the small values.
    """

    starts: Ints
    places: Ints
    values: Floats
    up_to: Floats
    onward: Floats

    @classmethod
    def of(cls, copies: Copies, values: Floats, masses: Floats) -> Self:
        rows = len(values)
        sites, starts, order = copies
        if len(starts) <= rows:
            order = np.lexsort((values, sites))
        places = np.empty(rows, np.int64)
        places[order] = np.arange(rows)
        ranked = cls(starts, places, values[order], np.empty((rows, 3)), np.empty((rows, 3)))
        _summarise_runs(ranked, masses[order])
        return ranked


def spread(neighbours: Neighbours, weights: Floats, ranked: Ranked) -> Floats:
    """Each query's weighted standard deviation, given a weight for each entry; NaN where it has no rows."""
    found = np.empty(len(neighbours.left_out))
    _spread(neighbours, weights, ranked, found)
    return found


def quantiles(neighbours: Neighbours, weights: Floats, ranked: Ranked, levels: Floats) -> Floats:
    """The (queries, levels) weighted quantiles; NaN where a query has no rows.

    A level that falls exactly between two values gives their midpoint, as the usual median does.
    """
    ascending, back = np.unique(levels, return_inverse=True)
    found = np.full((len(neighbours.left_out), len(ascending)), np.nan)
    _invert(neighbours, weights, ranked, ascending, found)
    return found[:, back]


@step
def _pooled(summary: Summary, weight: float, mean: float, deviation: float) -> Summary:
    """Two sets of rows as one. Outcomes of any size are safe."""
    if weight == 0 or summary[0] == 0:
        return summary if weight == 0 else (weight, mean, deviation)
    total, gap = summary[0] + weight, mean - summary[1]
    old, new = summary[0] / total, weight / total
    variance = old * summary[2] * summary[2] + new * (deviation * deviation + old * gap * gap)
    if 1 / _SAFE_SQUARE < variance < _SAFE_SQUARE:  # several times as fast as `hypot`
        return total, summary[1] + new * gap, sqrt(variance)
    within = hypot(sqrt(old) * summary[2], sqrt(new) * deviation)
    return total, summary[1] + new * gap, hypot(within, sqrt(old * new) * gap)


@lean_kernel
def _summarise_runs(ranked: Ranked, masses: Floats) -> None:
    for site in range(len(ranked.starts) - 1):
        first, last = ranked.starts[site], ranked.starts[site + 1] - 1
        rising = falling = (0.0, 0.0, 0.0)
        for up in range(first, last + 1):
            down = first + last - up
            rising = _pooled(rising, masses[up], ranked.values[up], 0.0)
            falling = _pooled(falling, masses[down], ranked.values[down], 0.0)
            for part in range(3):
                ranked.up_to[up, part], ranked.onward[down, part] = rising[part], falling[part]


@step
def _runs(ranked: Ranked, site: int, left_out: int) -> tuple[int, int, int]:
    """(first, gap, stop): the site's places are `first:gap` and `gap + 1:stop`."""
    first, stop = ranked.starts[site], ranked.starts[site + 1]
    inside = left_out >= 0 and first <= ranked.places[left_out] < stop
    return first, ranked.places[left_out] if inside else stop, stop


@lean_kernel
def _spread(neighbours: Neighbours, weights: Floats, ranked: Ranked, found: Floats) -> None:
    for query in range(len(found)):
        summary = (0.0, nan, nan)
        for entry in range(neighbours.starts[query], neighbours.starts[query + 1]):
            first, gap, stop = _runs(ranked, neighbours.sites[entry], neighbours.left_out[query])
            if first < gap:
                run = ranked.up_to[gap - 1]
                summary = _pooled(summary, weights[entry] * run[0], run[1], run[2])
            if gap + 1 < stop:
                run = ranked.onward[gap + 1]
                summary = _pooled(summary, weights[entry] * run[0], run[1], run[2])
        found[query] = summary[2]


@subroutine
def _divide(
    neighbours: Neighbours, weights: Floats, ranked: Ranked, query: int, pivot: float
) -> tuple[float, float, float]:
    """The weight of the query's outcomes up to `pivot`, the largest of those, and the least of the rest."""
    reached, below, above = 0.0, -inf, inf
    for entry in range(neighbours.starts[query], neighbours.starts[query + 1]):
        if weights[entry] == 0:
            continue
        first, gap, stop = _runs(ranked, neighbours.sites[entry], neighbours.left_out[query])
        end, limit = first, stop
        while end < limit:
            middle = (end + limit) // 2
            end, limit = (middle + 1, limit) if ranked.values[middle] <= pivot else (end, middle)
        last, following = end - 1 - (end - 1 == gap), end + (end == gap)
        if last >= first:
            below = max(below, ranked.values[last])
        if following < stop:
            above = min(above, ranked.values[following])
        mass = ranked.up_to[min(end, gap) - 1, 0] if min(end, gap) > first else 0.0
        if end > gap + 1:
            mass += ranked.onward[gap + 1, 0] - (ranked.onward[end, 0] if end < stop else 0.0)
        reached += weights[entry] * mass
    return reached, below, above


@lean_kernel
def _invert(neighbours: Neighbours, weights: Floats, ranked: Ranked, levels: Floats, found: Floats) -> None:
    """Bisect on the outcomes' values. Each level goes on from the last, so that many cost little more."""
    for query in range(len(found)):
        total, highest, _ = _divide(neighbours, weights, ranked, query, inf)
        reached, value, following = _divide(neighbours, weights, ranked, query, -inf)
        for j in range(len(levels) if total > 0 else 0):
            goal, ceiling, pivot = levels[j] * total * (1 - TIE), highest, following
            while reached < goal or value == -inf:
                weight, below, above = _divide(neighbours, weights, ranked, query, pivot)
                if weight < goal or below == following:
                    reached, value, following = weight, below, above
                else:
                    ceiling = below
                halfway = following / 2 + ceiling / 2
                pivot = halfway if following < halfway < ceiling else following
            between = following < inf and reached <= levels[j] * total * (1 + TIE)
            found[query, j] = highest if levels[j] == 1 else value / 2 + following / 2 if between else value
