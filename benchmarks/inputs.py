"""Simulated and public rows for the benchmarks."""

import numpy as np

from benchmarks.harness import data_file


def gaussian(rng, rows, columns):
    return rng.standard_normal((rows, columns))


def clustered(rng, rows, columns):
    members = rng.integers(0, 50, rows)
    spreads = 10 ** rng.uniform(-2, 0, (50, 1))
    return 10 * gaussian(rng, 50, columns)[members] + spreads[members] * gaussian(rng, rows, columns)


def duplicated(rng, rows, columns):
    """Each row about 100 times."""
    return gaussian(rng, 1 + rows // 100, columns)[rng.integers(0, 1 + rows // 100, rows)]


def heavy_tailed(rng, rows, columns):
    return rng.standard_t(1.5, (rows, columns))


def with_sentinels(rng, rows, columns):
    X = gaussian(rng, rows, columns)
    X[rng.random(rows) < 0.05, 0] = -999_999
    return X


def flat(rng, rows, columns):
    """Three real dimensions, turned into all the columns."""
    return gaussian(rng, rows, 3) @ gaussian(rng, 3, columns)


def simulated(kind, rows, columns, queries):
    X = kind(np.random.default_rng(0), rows + queries, columns)
    return X[:rows], X[rows:]


def encoded(name, drop, queries, **reading):
    """A public table under the standard encoding, in random order."""
    import pandas as pd

    table = pd.read_csv(data_file(name), **reading).drop(columns=drop).dropna()
    X = pd.get_dummies(table).to_numpy(float)
    X = np.random.default_rng(0).permutation((X - X.mean(axis=0)) / X.std(axis=0))
    return X[queries:], X[:queries]


def same_distances(tolerance):
    """Compares two (distances, rows) answers. Peers break ties in their own ways, so rows may differ."""

    def agree(ours, theirs):
        return np.allclose(ours[0].ravel(), theirs[0].ravel(), rtol=tolerance, atol=tolerance)

    return agree


def labelled(kind, rows, columns, classes):
    """Rows, and an outcome that depends on their first two columns: a number if `classes` is 0."""
    rng = np.random.default_rng(7)
    X = kind(rng, rows, columns)
    score = np.tanh(X[:, 0]) + np.tanh(X[:, 1]) + 0.3 * rng.standard_normal(rows)
    return X, score.argsort().argsort() * classes // rows if classes else score


def frame(X, y):
    import pandas as pd

    return pd.DataFrame(X).add_prefix("x").assign(y=y)
