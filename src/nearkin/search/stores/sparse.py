"""Sparse rows under a norm.

A total is what each row adds on its own, corrected in the columns that both fill. An index of each
column's rows gives that for all rows at once, up to rounding; those that could be wanted are then measured
exactly.
"""

from math import inf
from typing import Any, NamedTuple

import numpy as np

from nearkin.runtime.arrays import Floats, Ints
from nearkin.runtime.kernels import lean_kernel, step, unsigned
from nearkin.search.backend import Form, Found, Sink, Wanted
from nearkin.search.collecting import collect
from nearkin.search.copies import distinct, find_sparse_copies
from nearkin.search.metrics import named_metric
from nearkin.search.norms import TINY, Chebyshev, Norm, add_gap
from nearkin.search.ranking import deliver, first_bound, reported, widened
from nearkin.search.rows import sparse_rows
from nearkin.search.shortlist import reached_by
from nearkin.search.sorting import MARGIN

SPARSE_NAMES = (
    *("euclidean", "l2", "sqeuclidean", "manhattan", "cityblock", "l1", "chebyshev", "infinity"),
    *("minkowski", "p", "hamming", "cosine"),
)

_COMMON = 0.25  # a column filled in this share of the rows is quicker to read with its zeros
_CHUNK_PAIRS = 2_000_000  # enough to be worth a thread
_BLOCK = 1024  # sites whose sums stay in the nearest cache


class Compressed(NamedTuple):
    """The rows of a CSR matrix, or the columns of a CSC one."""

    starts: Ints
    places: Ints
    values: Floats


class Stored(NamedTuple):
    rows: Compressed
    columns: Compressed
    in_full: Floats  # the commonly filled columns again, with their zeros: vector code takes these faster
    place_in_full: Ints  # of each column, or -1
    own_totals: Floats
    largest_total: float
    doubt: float  # bounds the rounding, relative to the two rows' own totals
    width: int


def _lines(matrix: Any) -> Compressed:
    return Compressed(matrix.indptr.astype(np.int64), matrix.indices.astype(np.int64), np.array(matrix.data))


@lean_kernel
def _add_up(norm: Norm, rows: Compressed, totals: Floats) -> None:
    for row in range(len(totals)):
        for value in rows.values[rows.starts[row] : rows.starts[row + 1]]:
            totals[row] = add_gap(norm, totals[row], value)


@step
def _gaps(rows: Compressed, row: int, queries: Compressed, query: int, gaps: Floats) -> int:
    """Write the differences in the columns that either fills, from left to right, and count them."""
    a, a_end = rows.starts[row], rows.starts[row + 1]
    b, b_end = queries.starts[query], queries.starts[query + 1]
    count = 0
    while a < a_end or b < b_end:
        in_row = a < a_end and (b == b_end or rows.places[a] <= queries.places[b])
        in_query = b < b_end and (a == a_end or queries.places[b] <= rows.places[a])
        gaps[count] = (rows.values[a] if in_row else 0.0) - (queries.values[b] if in_query else 0.0)
        a, b, count = a + in_row, b + in_query, count + 1
    return count


@step
def _correction(norm: Norm, at: float, value: float) -> float:
    """What a column adds to a total, less what the query's `at` and the row's `value` each add alone."""
    return float(add_gap(norm, -add_gap(norm, 0.0, at), value - at) - add_gap(norm, 0.0, value))


@step
def _bound_from_above(norm: Norm, stored: Stored, queries: Compressed, query: int, highs: Floats) -> float:
    """Write a bound on the total to each site, and return the query's own total."""
    own, columns, entries = 0.0, stored.columns, range(queries.starts[query], queries.starts[query + 1])
    for site in range(len(highs)):
        highs[site] = 0.0
    for entry in entries:
        column, at = queries.places[entry], queries.values[entry]
        own = add_gap(norm, own, at)
        if stored.place_in_full[column] < 0:
            for shared in range(columns.starts[column], columns.starts[column + 1]):
                value, owner = columns.values[unsigned(shared)], unsigned(columns.places[unsigned(shared)])
                highs[owner] += _correction(norm, at, value)
    for first in range(0, len(highs), _BLOCK):
        some, own_totals = highs[first : first + _BLOCK], stored.own_totals[first:]
        for entry in entries:
            place, at = stored.place_in_full[queries.places[entry]], queries.values[entry]
            if place >= 0:
                values = stored.in_full[place][first:]
                for site in range(len(some)):
                    some[site] += _correction(norm, at, values[site])
        for site in range(len(some)):
            high = some[site] + (own + own_totals[site]) * (1 + stored.doubt)
            some[site] = high if high >= 0.0 else inf
    return own


@lean_kernel
def _answer(
    norm: Norm, stored: Stored, queries: Compressed, wanted: Wanted, asked: Ints, work: Floats, sink: Sink
) -> None:
    highs, gaps, zeros, sites = work[0], work[1], work[2], len(stored.own_totals)
    for query in asked:
        own = _bound_from_above(norm, stored, queries, query, highs[:sites])
        bound = first_bound(norm, wanted, query, stored.width)
        if wanted.k:
            bound = widened(norm, reached_by(highs, sites, wanted.k))
        count, hopeless = 0, bound + 3 * (own + stored.largest_total) * stored.doubt + 2 * TINY
        for site in range(sites):
            if hopeless < highs[site] < inf:
                continue
            low = highs[site] - 2 * (own + stored.own_totals[site]) * stored.doubt - TINY
            if not bound < low < inf and count <= sink.room:
                total, filled = 0.0, _gaps(stored.rows, site, queries, query, gaps)
                for gap in gaps[:filled]:
                    total = add_gap(norm, total, gap)
                sink.keys[0, count] = reported(norm, wanted.form, total, gaps, zeros[:filled], stored.width)
                sink.sites[0, count] = site
                count += 1
        if count <= sink.room:
            deliver(wanted, query, count, sink)


def _directions(rows: Any) -> Any:
    """Unit vectors; rows of zeros point along an added axis, as dense ones do."""
    from scipy.sparse import csr_array, hstack

    largest = abs(rows).max(axis=1).toarray().ravel()
    units = hstack([rows, csr_array((largest == 0)[:, None] * 1.0)], format="csr")
    filled = np.diff(units.indptr)
    units.data /= np.repeat(np.where(largest > 0, largest, 1), filled)
    units.data /= np.repeat(np.sqrt(units.power(2).sum(axis=1)), filled)
    return units


class SparseStore:
    def __init__(self, X: Any, metric: str, parameters: dict[str, Any]) -> None:
        rows = sparse_rows(X, "X")
        self.shape = rows.shape
        self._metric = named_metric(metric, np.zeros((1, rows.shape[1])), parameters)
        points = self._mapped(rows)
        self.copies = find_sparse_copies(points)
        self.points = points = distinct(points, self.copies)
        self._most_filled = int(np.diff(points.indptr).max())
        lines, totals = _lines(points), np.zeros(points.shape[0])
        _add_up(self._metric.norm, lines, totals)
        columns = points.tocsc()
        common = (np.diff(columns.indptr) > _COMMON * points.shape[0]) & (self._metric.norm.effort == 1)
        in_full, places = columns[:, common].T.toarray("C"), np.where(common, common.cumsum() - 1, -1)
        self._stored = Stored(
            lines, _lines(columns), in_full, places, totals, float(totals.max()), 0.0, rows.shape[1]
        )

    def _mapped(self, rows: Any) -> Any:
        if self._metric.form == Form.HALF_SQUARE:
            return _directions(rows)
        if self._metric.mapped is not None:  # column weights
            rows.data *= self._metric.mapped(np.ones((1, rows.shape[1])))[0, rows.indices]
        return rows

    def take(self, Q: Any) -> Any:
        return self._mapped(sparse_rows(Q, "Q", self.shape[1]))

    def search(self, queries: Any, wanted: Wanted, n_jobs: int | None) -> Found:
        norm, lines, sites = self._metric.norm, _lines(queries), self.points.shape[0]
        terms = self._most_filled + int(np.diff(lines.starts).max(initial=0))
        # A term is at most 2 ** power times the rows' own. Chebyshev is no sum, so it measures every row.
        doubt = inf if isinstance(norm, Chebyshev) else (terms + 8) * 2.0 ** (min(norm.power, 1000) - 50)
        stored, wanted = self._stored._replace(doubt=doubt), wanted._replace(form=int(self._metric.form))

        def answer(asked: Ints, sink: Sink) -> None:
            _answer(norm, stored, lines, wanted, asked, np.zeros((3, max(sites, terms) + MARGIN)), sink)

        return collect(answer, np.arange(queries.shape[0]), wanted, sites, 1 + _CHUNK_PAIRS // sites, n_jobs)
