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
from nearkin.smoothing.lines import LONGEST_WINDOW, NOBODY
from nearkin.smoothing.polynomial import monomials, solve, term_counts
from nearkin.smoothing.sites import Load
from nearkin.smoothing.windows import window_moments

_FAINT = 1e-4  # a neighbourhood's sums are not accurate if subtracting a row leaves less weight than this
_WIDER = 1.5


class Shape(NamedTuple):
    """A neighbourhood that reaches the k-th row or, with k=None, one bandwidth."""

    k: int | None
    bandwidth: float | None
    degree: int
    kernel: str

    def short_window(self, columns: int) -> int | None:
        """k, where a `Line` can make the fits."""
        k, _, degree, kernel = self
        return k if columns == degree == 1 and kernel == "tricube" and k and k <= LONGEST_WINDOW else None


class Fits(NamedTuple):
    """A fit is a weighted sum of outcomes.

    `own_weights` is the weight of a row at the query itself, and `variances` the sum of all squared weights.
    Both may be NaN unless variances were asked for.
    """

    values: Floats
    own_weights: Floats
    variances: Floats


def local_fits(
    load: Load, queries: Floats, shape: Shape, *, variances: bool = False, left_out: Floats | None = None
) -> Fits:
    """The fit at each query, or NaN where no row has weight.

    With `left_out`, each query is a stored row of weight 1 with that outcome, which its fit does not see.
    """
    fits = np.empty((3, len(queries)))
    fits.fill(np.nan)
    if not variances and (k := shape.short_window(queries.shape[1])):
        own = NOBODY if left_out is None else left_out
        fits[0], undecided = load.line.fits(queries.ravel(), k, load.sites.n_jobs, own)
        if not undecided:
            return Fits(fits[0], fits[1], fits[2])
    for attempt in _attempts(shape):
        if not len(empty := np.isnan(fits[0]).nonzero()[0]):
            break
        fits[:, empty] = _fits(
            load, queries[empty], attempt, variances, None if left_out is None else left_out[empty]
        )
    return Fits(*fits)


def _attempts(shape: Shape) -> Iterator[Shape]:
    """The neighbourhood, and then those that stand in for it where it gives no fit."""
    yield shape
    if shape.bandwidth is None:
        # Every neighbour lies on the edge, where the kernel is 0: they all count alike.
        yield shape._replace(kernel="uniform")
    elif shape.kernel == "gaussian":
        # A slope needs a second site, whose weight was lost in rounding.
        bandwidth = shape.bandwidth
        while (bandwidth := bandwidth * _WIDER) < np.inf:
            yield shape._replace(bandwidth=bandwidth)


def _fits(load: Load, queries: Floats, shape: Shape, variances: bool, left_out: Floats | None) -> Floats:
    sites, terms = load.sites, sum(term_counts(queries.shape[1], shape.degree))
    loads = [load, load.squared] if variances else [load]
    fits = np.full((3, len(queries)), np.nan)
    can_widen = shape.k is None and shape.kernel == "gaussian" and np.count_nonzero(load.masses) > 1

    def finish(part: slice, origins: Floats, moments: list[Floats]) -> None:
        gram, outcomes = moments[0][..., :-1], moments[0][..., -1]
        if left_out is not None:
            gram[:, 0, 0] -= 1
            outcomes[:, 0] -= left_out[part]
            gram[gram[:, 0, 0] < _FAINT] = 0
        if can_widen and shape.degree:  # one site alone gives no slope, so it answers only for itself
            alone = ~gram[:, 1:].any(axis=(1, 2))
            gram[alone & (queries[part] != origins).any(axis=1)] = 0
        at_query = monomials((queries[part] - origins) / sites.units, shape.degree)
        solved = solve(gram, at_query[..., None], origins / sites.units, shape.degree)[..., 0]
        fits[0, part], fits[1, part] = np.einsum("qi,qi->q", solved, outcomes), solved[:, 0]
        if variances:
            fits[2, part] = np.einsum("qi,qij,qj->q", solved, moments[1][..., :-1], solved)

    if shape.k is not None and (index := sites.index) is not None:

        def task(start: int, stop: int) -> None:
            finish(slice(start, stop), *_listed_moments(index, loads, queries[start:stop], shape))

        most = 1 + 200_000 // shape.k
    else:
        windows = sites.windows(queries, shape.k, shape.bandwidth, shape.kernel)
        laid_out = [each.in_blocks for each in loads]

        def task(start: int, stop: int) -> None:
            part = windows.part(start, stop)
            moments = [
                window_moments(sites.blocks, weights, part, shape.kernel, sites.units, terms, power)
                for power, weights in enumerate(laid_out, 1)
            ]
            finish(slice(start, stop), part.origins, moments)

        most = sites.windows_per_chunk(terms)
    with one_blas_thread():
        map_chunks(task, len(queries), min(most, 4096, 1 + 1_000_000 // terms**2), sites.n_jobs)
    return fits


def _listed_moments(
    index: Index, loads: list[Load], queries: Floats, shape: Shape
) -> tuple[Floats, list[Floats]]:
    """The origins and the `window_moments` of each query's k nearest rows, from a search."""
    assert shape.k is not None
    sites, terms = loads[0].sites, sum(term_counts(queries.shape[1], shape.degree))
    found = index.neighbours(queries, shape.k)
    radii = reach(found, shape.k).repeat(np.diff(found.starts))
    inside = found.distances < radii * (1 - TIE)
    closeness = KERNELS[shape.kernel](
        np.divide(found.distances, radii, out=np.ones(len(radii)), where=inside)
    )
    weights = np.where(radii > 0, closeness * shares(found, shape.k), 1.0)
    origins = sites.points[found.sites[found.starts[:-1]]]
    moments = [np.empty((len(queries), terms, terms + 1)) for _ in loads]
    for stack, entries in equal_lengths(found.starts, terms):
        members = found.sites[entries]
        z = monomials((sites.points.take(members, axis=0) - origins[stack, None]) / sites.units, shape.degree)
        for power, (load, sums) in enumerate(zip(loads, moments, strict=True), 1):
            weight = weights[entries] ** power
            sums[stack, :, :-1] = z.mT * (weight * load.masses[members])[:, None] @ z
            sums[stack, :, -1:] = z.mT @ (weight * load.totals[members])[..., None]
    return origins, moments
