"""Each named distance as a map of the rows, a norm between mapped rows, and a form for the result."""

import inspect
from collections.abc import Callable
from functools import partial
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from nearkin.numerics.moments import LEAST, moments
from nearkin.numerics.product import product
from nearkin.numerics.whitening import whitener
from nearkin.runtime.arrays import Floats
from nearkin.runtime.blas import one_blas_thread
from nearkin.runtime.errors import InputError
from nearkin.search.backend import Form
from nearkin.search.norms import EUCLIDEAN, Mismatches, Norm, minkowski
from nearkin.search.rows import centre_of, on_host

_NEGATIVE, _SINGULAR = 1e-8, 1e-14  # of the top eigenvalue: how far rounding may take a 0 down, and up
_SQUARABLE = 1e140  # sums of squares of values between this and its inverse stay in range


class Metric(NamedTuple):
    norm: Norm
    form: Form = Form.NORM
    mapped: Callable[[Floats], Floats] | None = None  # a row's image never depends on the other rows


def _scaled(centre: Floats, factors: Floats, rows: Floats) -> Floats:
    return (rows - centre) * factors


def _projected(centre: Floats, matrix: Floats, rows: Floats) -> Floats:
    return product(rows - centre, matrix)


def _directions(rows: Floats) -> Floats:
    """Unit vectors. Rows of zeros point along an added axis, at distance 1 from all other rows."""
    largest = np.abs(rows).max(axis=1, keepdims=True)
    units = np.concatenate([rows / np.where(largest > 0, largest, 1), largest == 0], axis=1)
    units /= np.sqrt(np.square(units).sum(axis=1, keepdims=True))
    return units


def _centred_directions(rows: Floats) -> Floats:
    shifted = rows - rows[:, :1]  # a constant row becomes exactly zero
    return _directions(shifted - shifted.mean(axis=1, keepdims=True))


def _on_sphere(rows: Floats) -> Floats:
    if (widest := np.abs(rows).max(initial=0)) > 4 * np.pi:
        raise InputError(
            f"haversine takes radians, but an angle of {widest:g} suggests degrees. Use numpy.radians."
        )
    latitude, longitude = rows.T
    ring = np.cos(latitude)
    return np.column_stack([ring * np.cos(longitude), ring * np.sin(longitude), np.sin(latitude)])


def _parameter(name: str, given: ArrayLike, shape: tuple[int, ...]) -> Floats:
    values = np.array(on_host(given), np.float64)
    if values.shape != shape or not np.isfinite(values).all():
        raise InputError(
            f"{name} must hold finite numbers in the shape {shape}; its shape is {values.shape}."
        )
    if values.ndim == 1 and np.any(values < 0):
        raise InputError(f"{name} cannot hold negative numbers.")
    return values


def _minkowski(rows: Floats, p: float = 2, w: ArrayLike | None = None) -> Metric:
    if not isinstance(p, Real) or not p > 0:
        raise InputError(f"p must be a number above 0, not {p!r}.")
    if w is None:
        return Metric(minkowski(p))
    weights = _parameter("w", w, rows.shape[1:])
    factors = np.where(weights > 0, weights ** (1 / p), 0)
    return Metric(minkowski(p), mapped=partial(_scaled, centre_of(rows), factors))


def _with_power(p: float) -> Callable[..., Metric]:
    return lambda rows, w=None: _minkowski(rows, p, w)


def _squared(rows: Floats, w: ArrayLike | None = None) -> Metric:
    if (size := max(rows.max(), -rows.min())) and not 1 / _SQUARABLE < size < _SQUARABLE:
        raise InputError(
            f"The squares of values near {size:.0e} do not fit in float64. Use metric='euclidean'."
        )
    return _minkowski(rows, 2, w)._replace(form=Form.SQUARE)


def _standardised(rows: Floats, V: ArrayLike | None = None) -> Metric:
    if V is None:
        deviations = moments(rows).deviations * np.sqrt(len(rows) / max(1, len(rows) - 1))
    elif not np.all(deviations := np.sqrt(_parameter("V", V, rows.shape[1:]))):
        raise InputError(f"V is 0 for column {deviations.argmin()}. Drop that column, or leave V out.")
    factors = 1 / np.where(deviations > 0, deviations, np.inf)
    return Metric(EUCLIDEAN, mapped=partial(_scaled, centre_of(rows), factors))


@one_blas_thread()
def _mahalanobis(rows: Floats, V: ArrayLike | None = None, VI: ArrayLike | None = None) -> Metric:
    name, given = ("V", V) if VI is None else ("VI", VI)
    own_units = np.ones(rows.shape[1])
    if given is None:
        means, deviations = moments(rows)
        own_units = np.where(deviations > 0, deviations, 1)  # in these, no square leaves the range
        scaled = (rows / 2 - means / 2) / own_units * 2
        given = np.atleast_2d(np.cov(scaled, rowvar=False, ddof=min(1, len(rows) - 1)))
    matrix = _parameter(name, given, rows.shape[1:] * 2)
    # A unit diagonal keeps columns in small units from being mistaken for a singular direction.
    units = np.sqrt(np.where(np.diag(matrix) > 0, np.diag(matrix), 1))
    factor, values = whitener((matrix + matrix.T) / 2 / np.outer(units, units), LEAST, VI is not None)
    if values[0] < -_NEGATIVE * max(values[-1], 1):
        raise InputError(
            f"{name} is not positive semi-definite, so it defines no distance. Give the covariance as V."
        )
    factor *= values > len(values) * _SINGULAR * values[-1]
    factor *= (units * own_units)[:, None] ** (-1 if VI is None else 1)
    return Metric(EUCLIDEAN, mapped=partial(_projected, centre_of(rows), np.ascontiguousarray(factor)))


def _haversine(rows: Floats) -> Metric:
    if rows.shape[1] != 2:
        raise InputError(f"haversine needs 2 columns (latitude, longitude in radians), not {rows.shape[1]}.")
    return Metric(EUCLIDEAN, Form.ARC, _on_sphere)


_NAMED: dict[str, Callable[..., Metric]] = {
    **dict.fromkeys(["euclidean", "l2"], _with_power(2)),
    **dict.fromkeys(["manhattan", "cityblock", "l1"], _with_power(1)),
    **dict.fromkeys(["chebyshev", "infinity"], _with_power(np.inf)),
    **dict.fromkeys(["minkowski", "p"], _minkowski),
    "sqeuclidean": _squared,
    "cosine": lambda rows: Metric(EUCLIDEAN, Form.HALF_SQUARE, _directions),
    "correlation": lambda rows: Metric(EUCLIDEAN, Form.HALF_SQUARE, _centred_directions),
    "hamming": lambda rows: Metric(Mismatches(), Form.SHARE),
    "haversine": _haversine,
    "seuclidean": _standardised,
    "mahalanobis": _mahalanobis,
}
NAMES = tuple(_NAMED)


def named_metric(name: str, rows: Floats, parameters: dict[str, Any]) -> Metric:
    """The metric for these stored rows, from which a missing variance or covariance is estimated."""
    if parameters and (extra := set(parameters) - set(list(inspect.signature(_NAMED[name]).parameters)[1:])):
        raise InputError(f"The metric {name!r} takes no parameter {min(extra)!r}.")
    return _NAMED[name](rows, **parameters)
