"""Local polynomial fits at given queries, for one size of neighbourhood."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from nearkin.predict.planes import equal_lengths
from nearkin.predict.ties import reach, shares
from nearkin.predict.weights import KERNELS
from nearkin.runtime.arrays import Floats
from nearkin.runtime.blas import one_blas_thread
from nearkin.runtime.threads import map_chunks
from nearkin.search.index import Index
from nearkin.search.neighbours import TIE
from nearkin.smoothing.lines import LONGEST_WINDOW, line_fits
from nearkin.smoothing.polynomial import monomials, solve, term_counts
from nearkin.smoothing.sites import WeightedSites
from nearkin.smoothing.windows import window_moments

_FAINT = 1e-4  # a neighbourhood's sums are not accurate if subtracting a row leaves less weight than this
_WIDER = 1.5  # each step by which a Gaussian grows until it gives a fit
_MOST_QUERIES, _MOST_NEIGHBOURS, _MOST_MOMENTS = 4_096, 200_000, 1_000_000  # in a chunk, to bound its memory


class CurveSettings(NamedTuple):
    """How each fit is made. Its kernel reaches the k-th row or, with k=None, one bandwidth."""

    k: int | None
    bandwidth: float | None
    degree: int
    kernel: str


class Fits(NamedTuple):
    """A fit is a weighted sum of outcomes.

    `own_weights` is the weight of a row at the query itself, and `variances` the sum of all squared weights.
    Both may be NaN unless variances were asked for.
    """

    values: Floats
    own_weights: Floats
    variances: Floats


def local_fits(
    stored: WeightedSites,
    queries: Floats,
    settings: CurveSettings,
    *,
    variances: bool = False,
    left_out: Floats | None = None,
) -> Fits:
    """The fit at each query, or NaN where no row has weight.

    With `left_out`, each query is a stored row of weight 1 with that outcome, which its fit does not see.
    """
    fits, k = np.full((3, len(queries)), np.nan), settings.k
    plain_lowess = queries.shape[1] == settings.degree == 1 and settings.kernel == "tricube"
    if plain_lowess and not variances and k and k <= LONGEST_WINDOW:
        fits[0] = line_fits(stored.in_line, queries.ravel(), k, left_out, stored.sites.n_jobs)
    for attempt in _attempts(settings):
        if not len(empty := np.isnan(fits[0]).nonzero()[0]):
            break
        fits[:, empty] = _fits(
            stored, queries[empty], attempt, variances, None if left_out is None else left_out[empty]
        )
    return Fits(*fits)


def _attempts(settings: CurveSettings) -> Iterator[CurveSettings]:
    """The neighbourhood, and then those that stand in for it where it gives no fit."""
    yield settings
    if settings.bandwidth is None:
        # Every neighbour lies on the edge, where the kernel is 0: they all count alike.
        yield settings._replace(kernel="uniform")
    elif settings.kernel == "gaussian":
        # A slope needs a second site, whose weight was lost in rounding.
        bandwidth = settings.bandwidth
        while (bandwidth := bandwidth * _WIDER) < np.inf:
            yield settings._replace(bandwidth=bandwidth)


def _fits(
    stored: WeightedSites, queries: Floats, settings: CurveSettings, variances: bool, left_out: Floats | None
) -> Floats:
    sites, terms = stored.sites, sum(term_counts(queries.shape[1], settings.degree))
    powers = [stored, stored.squared] if variances else [stored]
    fits = np.full((3, len(queries)), np.nan)
    can_widen = settings.k is None and settings.kernel == "gaussian" and np.count_nonzero(stored.masses) > 1

    def finish(part: slice, origins: Floats, moments: list[Floats]) -> None:
        gram, outcomes = moments[0][..., :-1], moments[0][..., -1]
        if left_out is not None:
            gram[:, 0, 0] -= 1
            outcomes[:, 0] -= left_out[part]
            gram[gram[:, 0, 0] < _FAINT] = 0
        if can_widen and settings.degree:  # one site alone gives no slope, so it answers only for itself
            alone = ~gram[:, 1:].any(axis=(1, 2))
            gram[alone & (queries[part] != origins).any(axis=1)] = 0
        at_query = monomials((queries[part] - origins) / sites.units, settings.degree)
        solved = solve(gram, at_query[..., None], origins / sites.units, settings.degree)[..., 0]
        fits[0, part], fits[1, part] = np.einsum("qi,qi->q", solved, outcomes), solved[:, 0]
        if variances:
            fits[2, part] = np.einsum("qi,qij,qj->q", solved, moments[1][..., :-1], solved)

    if settings.k is not None and (index := sites.index) is not None:

        def task(start: int, stop: int) -> None:
            finish(slice(start, stop), *_listed_moments(index, powers, queries[start:stop], settings))

        most = 1 + _MOST_NEIGHBOURS // settings.k
    else:
        windows = sites.windows(queries, settings.k, settings.bandwidth, settings.kernel)
        laid_out = [each.in_blocks for each in powers]

        def task(start: int, stop: int) -> None:
            part = windows.part(start, stop)
            moments = [
                window_moments(sites.blocks, weights, part, settings.kernel, sites.units, terms, power)
                for power, weights in enumerate(laid_out, 1)
            ]
            finish(slice(start, stop), part.origins, moments)

        most = sites.windows_per_chunk(terms)
    with one_blas_thread():
        map_chunks(task, len(queries), min(most, _MOST_QUERIES, 1 + _MOST_MOMENTS // terms**2), sites.n_jobs)
    return fits


def _listed_moments(
    index: Index, powers: list[WeightedSites], queries: Floats, settings: CurveSettings
) -> tuple[Floats, list[Floats]]:
    """The origins and the `window_moments` of each query's k nearest rows, from a search."""
    assert settings.k is not None
    sites, terms = powers[0].sites, sum(term_counts(queries.shape[1], settings.degree))
    found = index.neighbours(queries, settings.k)
    radii = reach(found, settings.k).repeat(np.diff(found.starts))
    inside = found.distances < radii * (1 - TIE)
    closeness = KERNELS[settings.kernel](
        np.divide(found.distances, radii, out=np.ones(len(radii)), where=inside)
    )
    weights = np.where(radii > 0, closeness * shares(found, settings.k), 1.0)
    origins = sites.points[found.sites[found.starts[:-1]]]
    moments = [np.empty((len(queries), terms, terms + 1)) for _ in powers]
    for stack, entries in equal_lengths(found.starts, terms):
        members = found.sites[entries]
        z = monomials(
            (sites.points.take(members, axis=0) - origins[stack, None]) / sites.units, settings.degree
        )
        for power, (stored, sums) in enumerate(zip(powers, moments, strict=True), 1):
            weight = weights[entries] ** power
            sums[stack, :, :-1] = z.mT * (weight * stored.masses[members])[:, None] @ z
            sums[stack, :, -1:] = z.mT @ (weight * stored.totals[members])[..., None]
    return origins, moments
