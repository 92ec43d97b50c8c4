"""Dropping noisy or needless rows before a classifier stores them."""

import warnings
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.utils.validation import check_X_y

from nearkin.predict.prototypes import agreed_with, condensed
from nearkin.runtime.arrays import Bools, Floats, Ints
from nearkin.train.task import classes_and_codes


def wilson_edit(X: Any, y: Any, n_neighbors: int = 3, *, n_jobs: int | None = None) -> Bools:
    """Which rows to keep: those whose label wins the vote of their nearest other rows.

    A warning names any class that would lose all its rows.

    Parameters
    ----------
    X, y : arrays of shape (rows, columns) and (rows,)
    n_neighbors : int
        The other rows that vote.
    n_jobs : int, optional
        Threads; by default every core that the process may use.

    Examples
    --------
    >>> wilson_edit([[0], [1], [2], [3], [7], [8], [9]], list("aababbb"))
    array([ True,  True, False,  True,  True,  True,  True])
    """
    rows, labels, codes = _coded(X, y)
    keep = agreed_with(rows, codes, n_neighbors, n_jobs)
    if lost := labels[np.bincount(codes, keep) == 0].tolist():
        warnings.warn(
            f"Editing drops every row of these classes: {lost}. Use fewer neighbours, or keep their rows.",
            stacklevel=2,
        )
    return keep


def condense(X: Any, y: Any, *, n_jobs: int | None = None) -> Bools:
    """Which rows to keep, so that one nearest neighbour among them still gets every row right.

    Copies that disagree get their commonest label. Noisy rows are all kept, so edit first.
    The parameters are those of `wilson_edit`.

    >>> condense([[0], [1], [2], [7], [8], [9]], list("aaabbb")).nonzero()[0]
    array([1, 4])
    """
    rows, _, codes = _coded(X, y)
    return condensed(rows, codes, n_jobs)


def _coded(X: Any, y: Any) -> tuple[Floats, NDArray[Any], Ints]:
    rows, y = check_X_y(X, y, dtype=np.float64)
    return rows, *classes_and_codes(y)
