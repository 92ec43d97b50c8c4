"""Means, class probabilities and votes of weighted neighbourhoods."""

from collections.abc import Sequence

import numpy as np

from nearkin.predict.ties import Cuts, cut, uncut
from nearkin.predict.totals import Outcomes
from nearkin.predict.weights import UNIFORM, Weighting, closeness
from nearkin.runtime.arrays import Floats, Ints
from nearkin.runtime.kernels import lean_kernel, step
from nearkin.search.neighbours import TIE, Neighbours

CANDIDATE_KS = (1, 2, 3, 5, 7, 11, 15, 21, 31, 45, 63, 91, 127, 181, 255)
"""The ks worth comparing. Each doubling takes two steps, and odd numbers spare two classes a split vote."""


def average(neighbours: Neighbours, weights: Floats, outcomes: Outcomes) -> Floats:
    """The (queries, columns) class probabilities or means, given a weight for each entry.

    A query whose neighbours have no weight gets NaN.
    """
    averages = _averages(neighbours, np.ascontiguousarray(weights, np.float64), uncut(neighbours), outcomes)
    return averages[0, :]


def sweep(
    neighbours: Neighbours, ks: Sequence[int] | Ints, outcomes: Outcomes, weighting: Weighting = UNIFORM
) -> Floats:
    """The (ks, queries, columns) averages for ascending `ks`, from one search at the largest."""
    if weighting.depends_on_k and len(ks) > 1:
        return np.concatenate([sweep(neighbours, [k], outcomes, weighting) for k in ks])
    cuts = cut(neighbours, ks, weighting.share_ties)
    return _averages(neighbours, closeness(neighbours, ks[-1], weighting), cuts, outcomes)


def vote(neighbours: Neighbours, probabilities: Floats, outcomes: Outcomes) -> Ints:
    """The winning class for each row of `probabilities`, which come from `average` or `sweep`.

    Of two classes, the second wins with a half or more. Of more, the tied class with the closest neighbour
    wins, and then the first.
    """
    if outcomes.n_columns == 2:
        return (probabilities[..., 1] >= probabilities[..., 0] * (1 - TIE)).astype(np.int64)
    winners = np.empty(probabilities.shape[:-1], np.int64)
    _vote(neighbours, outcomes, np.ascontiguousarray(probabilities).ravel(), winners.ravel())
    return winners


def _averages(neighbours: Neighbours, weights: Floats, cuts: Cuts, outcomes: Outcomes) -> Floats:
    averages = np.empty((*cuts.inner.shape[::-1], outcomes.n_columns))
    _accumulate(neighbours, weights, cuts, outcomes, np.empty((2, outcomes.n_columns)), averages)
    return averages


@step
def _leaves_from(outcomes: Outcomes, site: int, left_out: int) -> bool:
    """Whether the left-out row is one of the site's copies."""
    return bool(
        0 <= left_out < len(outcomes.remainders.sites) and outcomes.remainders.sites[left_out] == site
    )


@step
def _total_without(outcomes: Outcomes, cell: int, row: int) -> float:
    offset = cell - outcomes.remainders.cells[row]
    if 0 <= offset < outcomes.remainders.totals.shape[1]:
        return float(outcomes.remainders.totals[row, offset])
    return float(outcomes.totals[cell])


@step
def _add_site(outcomes: Outcomes, site: int, left_out: int, weight: float, sums: Floats) -> float:
    """Add the site's weighted totals to `sums`, and return its weighted mass."""
    leaves = _leaves_from(outcomes, site, left_out)
    for cell in range(outcomes.starts[site], outcomes.starts[site + 1]):
        total = _total_without(outcomes, cell, left_out) if leaves else outcomes.totals[cell]
        sums[outcomes.columns[cell]] += weight * total
    return float(weight * (outcomes.remainders.masses[left_out] if leaves else outcomes.masses[site]))


@lean_kernel
def _accumulate(
    neighbours: Neighbours, weights: Floats, cuts: Cuts, outcomes: Outcomes, scratch: Floats, averages: Floats
) -> None:
    inner_sums, tied_sums = scratch[0], scratch[1]
    for query in range(averages.shape[1]):
        left_out = neighbours.left_out[query]
        inner = outer = neighbours.starts[query]
        inner_mass = tied_mass = 0.0
        for column in range(outcomes.n_columns):
            inner_sums[column] = tied_sums[column] = 0.0
        for j in range(averages.shape[0]):
            if inner < cuts.inner[query, j]:
                # The tie has moved on. Otherwise its sums still hold, however large it is.
                while inner < cuts.inner[query, j]:
                    site = neighbours.sites[inner]
                    inner_mass += _add_site(outcomes, site, left_out, weights[inner], inner_sums)
                    inner += 1
                outer, tied_mass = inner, 0.0
                for column in range(outcomes.n_columns):
                    tied_sums[column] = 0.0
            while outer < cuts.outer[query, j]:
                tied_mass += _add_site(outcomes, neighbours.sites[outer], left_out, weights[outer], tied_sums)
                outer += 1
            share = cuts.share[query, j]
            mass = inner_mass + share * tied_mass
            for column in range(outcomes.n_columns):
                averages[j, query, column] = (inner_sums[column] + share * tied_sums[column]) / mass


@lean_kernel
def _vote(neighbours: Neighbours, outcomes: Outcomes, probabilities: Floats, winners: Ints) -> None:
    n_classes = outcomes.n_columns
    for place in range(len(winners)):
        query, first = place % len(neighbours.left_out), place * n_classes
        best = second = 0.0
        winner = 0
        for code in range(n_classes):
            probability = probabilities[first + code]
            if probability > best:
                best, second, winner = probability, best, code
            elif probability > second:
                second = probability
        if best > 0 and second >= best * (1 - TIE):
            limit, left_out = np.inf, neighbours.left_out[query]
            entry = neighbours.starts[query]
            while entry < neighbours.starts[query + 1] and neighbours.distances[entry] <= limit:
                site = neighbours.sites[entry]
                leaves = _leaves_from(outcomes, site, left_out)
                for cell in range(outcomes.starts[site], outcomes.starts[site + 1]):
                    code = outcomes.columns[cell]
                    present = not leaves or _total_without(outcomes, cell, left_out) > 0
                    if present and probabilities[first + code] >= best * (1 - TIE):
                        winner = code if limit == np.inf else min(winner, code)
                        limit = min(limit, neighbours.distances[entry] * (1 + TIE))
                entry += 1
        winners[place] = winner
