"""Means, class probabilities and votes of weighted neighbourhoods."""

from collections.abc import Sequence

import numpy as np

from nearkin.predict.settings import Settings
from nearkin.predict.site_totals import Totals
from nearkin.predict.ties import Cuts, cut
from nearkin.predict.weights import ALIKE_FOR_ANY_K, closeness
from nearkin.runtime.arrays import Floats, Ints, for_kernels
from nearkin.runtime.kernels import lean_kernel, step
from nearkin.search.neighbours import TIE, Neighbours


def sweep(
    neighbours: Neighbours,
    ks: Sequence[int] | Ints,
    table: Totals,
    settings: Settings,
    radii: Floats | None = None,
) -> tuple[Floats, Floats]:
    """For ascending `ks`: the (ks, queries, columns) averages, and the sums of their weights."""
    if settings.weighting not in ALIKE_FOR_ANY_K and len(ks) > 1:
        averages, supports = zip(*(sweep(neighbours, [k], table, settings) for k in ks), strict=True)
        return np.vstack(averages), np.vstack(supports)
    weights = closeness(neighbours, ks[-1], settings, radii)
    return _averages(neighbours, weights, cut(neighbours, ks, settings.share_ties), table)


def average(neighbours: Neighbours, weights: Floats, table: Totals) -> Floats:
    """The (queries, columns) averages, given a weight for each entry."""
    return _averages(neighbours, for_kernels(weights), cut(neighbours, [0]), table)[0][0, :]


def vote(neighbours: Neighbours, probabilities: Floats, table: Totals, threshold: float) -> Ints:
    """The winning class for each row of `probabilities`, or -1 where they are NaN.

    Of two classes, the second wins from the `threshold` up. Of more, the tied class with the closest
    neighbour wins, and then the first.
    """
    if table.n_columns == 2:
        winners = (probabilities[..., 1] >= threshold * (1 - TIE)).astype(np.int64)
    else:
        winners = np.empty(probabilities.shape[:-1], np.int64)
        _vote(neighbours, table, np.ascontiguousarray(probabilities).ravel(), winners.ravel())
    winners[np.isnan(probabilities[..., 0])] = -1
    return winners


def _averages(neighbours: Neighbours, weights: Floats, cuts: Cuts, table: Totals) -> tuple[Floats, Floats]:
    supports = np.empty(cuts.inner.shape[::-1])
    averages = np.empty((*supports.shape, table.n_columns))
    _accumulate(neighbours, weights, cuts, table, np.empty((2, table.n_columns)), averages, supports)
    return averages, supports


@step
def _leaves_from(table: Totals, site: int, left_out: int) -> bool:
    """Whether the left-out row is one of the site's copies."""
    return bool(0 <= left_out < len(table.remainders.sites) and table.remainders.sites[left_out] == site)


@step
def _total_without(table: Totals, cell: int, row: int) -> float:
    offset = cell - table.remainders.cells[row]
    if 0 <= offset < table.remainders.totals.shape[1]:
        return float(table.remainders.totals[row, offset])
    return float(table.totals[cell])


@step
def _add_site(table: Totals, site: int, left_out: int, weight: float, sums: Floats) -> float:
    """Add the site's weighted totals to `sums`, and return its weighted mass."""
    leaves = _leaves_from(table, site, left_out)
    for cell in range(table.starts[site], table.starts[site + 1]):
        total = _total_without(table, cell, left_out) if leaves else table.totals[cell]
        sums[table.columns[cell]] += weight * total
    return float(weight * (table.remainders.masses[left_out] if leaves else table.masses[site]))


@lean_kernel
def _accumulate(
    neighbours: Neighbours,
    weights: Floats,
    cuts: Cuts,
    table: Totals,
    scratch: Floats,
    averages: Floats,
    supports: Floats,
) -> None:
    inner_sums, tied_sums = scratch[0], scratch[1]
    for query in range(averages.shape[1]):
        left_out = neighbours.left_out[query]
        inner = outer = neighbours.starts[query]
        inner_mass = tied_mass = 0.0
        for column in range(table.n_columns):
            inner_sums[column] = tied_sums[column] = 0.0
        for j in range(averages.shape[0]):
            if inner < cuts.inner[query, j]:
                # This k ends in a later tie than the last k did. Within one tie, the sums are reused.
                while inner < cuts.inner[query, j]:
                    site = neighbours.sites[inner]
                    inner_mass += _add_site(table, site, left_out, weights[inner], inner_sums)
                    inner += 1
                outer, tied_mass = inner, 0.0
                for column in range(table.n_columns):
                    tied_sums[column] = 0.0
            while outer < cuts.outer[query, j]:
                tied_mass += _add_site(table, neighbours.sites[outer], left_out, weights[outer], tied_sums)
                outer += 1
            share = cuts.share[query, j]
            supports[j, query] = mass = inner_mass + share * tied_mass
            for column in range(table.n_columns):
                mean = (inner_sums[column] + share * tied_sums[column]) / mass
                averages[j, query, column] = table.most if mean > table.most else mean


@lean_kernel
def _vote(neighbours: Neighbours, table: Totals, probabilities: Floats, winners: Ints) -> None:
    n_classes = table.n_columns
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
                leaves = _leaves_from(table, site, left_out)
                for cell in range(table.starts[site], table.starts[site + 1]):
                    code = table.columns[cell]
                    present = not leaves or _total_without(table, cell, left_out) > 0
                    if present and probabilities[first + code] >= best * (1 - TIE):
                        winner = code if limit == np.inf else min(winner, code)
                        limit = min(limit, neighbours.distances[entry] * (1 + TIE))
                entry += 1
        winners[place] = winner
