from typing import NamedTuple

import numpy as np

from nearkin.runtime.threads import limited_to
from nearkin.space.fitters import fit_metric
from nearkin.space.training_rows import TrainingRows
from nearkin.train.folds import make_folds


class Column(NamedTuple):
    name: str
    kind: str = "number"
    width: int = 1


def columns_of(kinds):
    """Columns named a, b, c, ... from letters: n for a number, c for a category, d for a date."""
    names = {"n": "number", "c": "category", "d": "date"}
    return [Column(chr(ord("a") + at), names[kind]) for at, kind in enumerate(kinds)]


def training_rows(matrix, columns, y=None, n_classes=0, seed=0, **options):
    y = np.zeros(len(matrix)) if y is None else y
    return TrainingRows(
        matrix, columns, y, n_classes, folds=make_folds(y, None, None, seed).validation, seed=seed, **options
    )


def fit_space(matrix, columns, metric="standard", y=None, n_jobs=None, **options):
    with limited_to(n_jobs):
        return fit_metric(training_rows(matrix, columns, y, **options), metric).space


def importance(space):
    return dict(zip(space.columns, space.shares.tolist(), strict=True))


def fitted(matrix, metric="standard", y=None, kinds=None, **options):
    matrix = np.asarray(matrix, float)
    return fit_space(matrix, columns_of(kinds or "n" * matrix.shape[1]), metric, y, **options)


def mixed_table(rng, rows=300):
    """Numbers, a category and a date, with gaps and a constant. Only the first two bear on the class."""
    matrix = np.c_[
        rng.normal(size=rows),
        rng.integers(4, size=rows),
        rng.lognormal(size=rows),
        rng.uniform(1.5e9, 1.7e9, rows),
        np.full(rows, 7.0),
    ]
    y = (matrix[:, 0] + (matrix[:, 1] == 2) * 2 + rng.normal(size=rows) * 0.3 > 0.5).astype(np.int64)
    matrix[:, 1:4][rng.random((rows, 3)) < 0.05] = np.nan
    return matrix, "ncndn", y
