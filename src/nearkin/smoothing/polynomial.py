"""Many small weighted polynomial fits at once, including those that the rows do not determine."""

import numpy as np

from nearkin.runtime.arrays import Floats
from nearkin.runtime.errors import InputError

_FLAT = 1e-10  # a direction with less than this part of a term's variance has no slope
_ROUNDING = float(np.finfo(np.float64).eps / np.sqrt(_FLAT))
_MOST_TERMS = 1000  # each query solves a system of this size


def term_counts(columns: int, degree: int) -> list[int]:
    """How many terms a polynomial has of each degree."""
    if isinstance(degree, bool) or degree not in (0, 1, 2):
        raise InputError(f"degree must be 0 (a mean), 1 (a line) or 2 (a parabola), not {degree!r}.")
    counts = [1, columns, columns * (columns + 1) // 2][: int(degree) + 1]
    if sum(counts) > _MOST_TERMS:
        raise InputError(
            f"A fit of degree {degree} in {columns} inputs has {sum(counts):,} terms, and the limit is "
            f"{_MOST_TERMS:,}. Use a lower degree or fewer inputs."
        )
    return counts


def monomials(offsets: Floats, degree: int) -> Floats:
    """1, the last axis of `offsets`, then its products, as far as `degree` goes.

    >>> monomials(np.array([2.0, 3.0]), 2)
    array([1., 2., 3., 4., 6., 9.])
    """
    ones = np.ones((*offsets.shape[:-1], 1))
    if degree == 0:
        return ones
    terms = [ones, offsets]
    if degree == 2:
        terms += [offsets[..., j, None] * offsets[..., j:] for j in range(offsets.shape[-1])]
    return np.concatenate(terms, axis=-1)


def solve(gram: Floats, right: Floats, origins: Floats, degree: int) -> Floats:
    """Solve each `gram[i] @ x = right[i]`, where gram sums weight * z * z' over z = monomials(row - origin).

    Lower degrees explain what they can first, and directions in which the rows do not vary get no slope: one
    distinct row gives a mean, two give a line, and collinear rows a fit along their line. A fit with no
    weight gives NaN. `right[i]` is a matrix.
    """
    columns = origins.shape[1]
    mass = np.where(gram[:, :1, :1] > 0, gram[:, :1, :1], np.inf)
    scales = np.sqrt(np.abs(np.einsum("qii->qi", gram) / mass[:, 0]))
    if degree:
        # Variation no larger than the rounding of the coordinates is none.
        linear = scales[:, 1 : 1 + columns]
        scales += monomials(linear + _ROUNDING * np.abs(origins), degree) - monomials(linear, degree)
    scales = np.where(scales > 0, scales, np.inf)[..., None]
    solution = _by_degree(gram / mass / scales / scales.mT, right / scales, term_counts(columns, degree))
    return np.where(mass < np.inf, solution / scales / mass, np.nan)


def _by_degree(gram: Floats, right: Floats, counts: list[int]) -> Floats:
    low, high = slice(counts[0]), slice(counts[0], None)
    inverse = _pseudo_inverse(gram[:, low, low])
    alone = inverse @ right[:, low]
    if len(counts) == 1:
        return alone
    explained = inverse @ gram[:, low, high]
    rest = _by_degree(
        gram[:, high, high] - gram[:, high, low] @ explained,
        right[:, high] - gram[:, high, low] @ alone,
        counts[1:],
    )
    return np.concatenate([alone - explained @ rest, rest], axis=1)


def _pseudo_inverse(gram: Floats) -> Floats:
    if gram.shape[1] == 1:
        return 1 / np.where(gram > _FLAT, gram, np.inf)
    variances, axes = np.linalg.eigh(gram)
    inverse: Floats = axes / np.where(variances > _FLAT, variances, np.inf)[:, None] @ axes.mT
    return inverse
