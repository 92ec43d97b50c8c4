"""Local regression, densities and editing. Every job includes fitting."""

import warnings

import numpy as np

import nearkin
from benchmarks.harness import Result, best_times, duration, race

SPAN = 0.1


def close(ours, theirs):
    return np.allclose(ours, theirs, rtol=0, atol=1e-6)


def wavy(rows, columns):
    rng = np.random.default_rng(0)
    X = rng.random((rows, columns))
    return X, np.sin(6 * X).sum(axis=1) + 0.3 * rng.normal(size=rows)


def lowess(rows, sampled, targets=(2, 5)):
    from fastlowess import Lowess
    from statsmodels.nonparametric.smoothers_lowess import lowess as statsmodels_lowess

    X, y = wavy(rows, 1)
    x = X[:, 0]

    def ours(queries):
        return nearkin.LocalRegression(span=SPAN).fit(X, y).predict(queries)

    def fastlowess():
        found = Lowess(SPAN, iterations=0, delta=0.0, boundary_policy="noboundary").fit(x, y)
        return np.asarray(found.y)

    job = f"LOWESS, {rows:,} points, span {SPAN}"
    yield race(
        f"{job}, against fastlowess",
        lambda: ours(X),
        {"fastlowess": fastlowess},
        agree=close,
        at_least=targets[0],
    )
    peer = {"statsmodels": lambda: statsmodels_lowess(y, x, SPAN, it=0, delta=0, xvals=x[:sampled])}
    result = race(
        f"{job}, against statsmodels", lambda: ours(X[:sampled]), peer, agree=close, at_least=targets[1]
    )
    if sampled < rows:
        result.detail += f"; both sides evaluate the same {sampled:,} points"
    yield result


def kernel_regression(rows, columns, queries):
    from statsmodels.nonparametric.kernel_regression import KernelReg

    X, y = wavy(rows, columns)
    estimator = nearkin.LocalRegression(bandwidth=0.15, kernel="gaussian")

    def theirs():
        with warnings.catch_warnings(action="ignore", category=FutureWarning):
            return KernelReg(y, X, "c" * columns, bw=[0.15] * columns).fit(X[:queries])[0]

    job = f"Local linear fit, {rows:,} x {columns}, {queries:,} queries"
    return race(
        job,
        lambda: estimator.fit(X, y).predict(X[:queries]),
        {"KernelReg": theirs},
        agree=close,
        at_least=20,
        repeats=1,
    )


def density(rows, columns, queries, bandwidth, kernel="gaussian"):
    from sklearn.neighbors import KernelDensity

    X = np.random.default_rng(0).normal(size=(rows, columns))

    def job(estimator):
        return lambda: estimator(bandwidth=bandwidth, kernel=kernel).fit(X).score_samples(X[:queries])

    name = f"Density, {kernel} kernel, {rows:,} x {columns}, {queries:,} queries"
    return race(
        name,
        job(nearkin.KernelDensity),
        {"scikit-learn": job(KernelDensity)},
        agree=close,
        at_least=3,
        repeats=1,
    )


def editing(columns):
    X, y = wavy(100_000, columns)
    labels = y > np.median(y)
    jobs = {
        "nearkin": lambda: nearkin.wilson_edit(X, labels),
        "search": lambda: nearkin.Index(X).nearest(None, 3),
    }
    times, answers = best_times(jobs)
    if not np.array_equal(answers["nearkin"], (labels[answers["search"][1]].mean(axis=1) > 0.5) == labels):
        raise AssertionError("Editing differs from the neighbours' vote")
    detail = f"editing {duration(times['nearkin'])}, our search {duration(times['search'])}"
    return Result(
        f"Editing 100,000 x {columns}, over one search",
        times["nearkin"] / times["search"],
        detail,
        at_most=1.5,
    )


def small_and_large(rows, target):
    from imblearn.under_sampling import CondensedNearestNeighbour, EditedNearestNeighbours
    from scipy.spatial import cKDTree
    from scipy.stats import binned_statistic, gaussian_kde

    X, y = wavy(rows, 3)
    line, x, labels, queries = X[:, :1].copy(), X[:, 0].copy(), (y > np.median(y)) * 1, X[:20_000]

    def means():
        found = binned_statistic(x, y, bins=20)
        return found.statistic[found.binnumber - 1]

    def lines():
        bins, fits = np.digitize(x, np.linspace(x.min(), x.max(), 21)[1:-1]), np.empty(rows)
        for members in (np.flatnonzero(bins == each) for each in range(20)):
            fits[members] = np.polyval(np.polyfit(x[members], y[members], 1), x[members])
        return fits

    for degree, peer in enumerate(({"SciPy": means}, {"NumPy": lines})):
        estimator = nearkin.BinnedRegression(20, degree)
        job = f"20 bins of degree {degree}, {rows:,} points"
        yield race(job, lambda each=estimator: each.fit(line, y).predict(line), peer, agree=close)

    def by_count():
        radii = cKDTree(X).query(queries, 10, workers=-1 if rows > 1000 else 1)[0][:, -1]
        return np.log(10 / rows / (4 / 3 * np.pi * radii**3))

    yield race(
        f"Density from 10 neighbours, {rows:,} x 3",
        lambda: nearkin.KNeighborsDensity(10).fit(X).score_samples(queries),
        {"cKDTree": by_count},
        agree=close,
        at_least=target,
    )
    yield race(
        f"Density, gaussian kernel, {rows:,} x 1, 300 queries",
        lambda: nearkin.KernelDensity(0.1).fit(line).score_samples(line[:300]),
        {"SciPy": lambda: gaussian_kde(x, 0.1 / x.std(ddof=1)).logpdf(x[:300])},
        agree=close,
        at_least=target,
    )

    def kept_by(sampler, count):
        sampler.fit_resample(X[:count], labels[:count])
        return np.isin(np.arange(len(X[:count])), sampler.sample_indices_)

    yield race(
        f"Editing {rows:,} x 3",
        lambda: nearkin.wilson_edit(X, labels),
        {
            "imbalanced-learn": lambda: kept_by(
                EditedNearestNeighbours(sampling_strategy="all", kind_sel="mode"), rows
            )
        },
        agree=np.array_equal,
        at_least=target,
    )
    yield race(
        f"Condensing {min(rows, 3000):,} x 3",
        lambda: nearkin.condense(X[:3000], labels[:3000]),
        {"imbalanced-learn": lambda: kept_by(CondensedNearestNeighbour(), 3000)},
        agree=lambda ours, theirs: ours.sum() <= theirs.sum(),  # the peer keeps one class whole
        at_least=target,
        repeats=1,
    )


def run():
    yield from lowess(100, 100, targets=(1, 1))
    yield from lowess(2_000, 2_000, targets=(1, 1))
    yield from lowess(20_000, 20_000)
    yield from lowess(200_000, 5_000)
    yield kernel_regression(2_000, 2, 2_000)
    yield kernel_regression(10_000, 5, 1_000)
    yield density(20_000, 1, 2_000, 0.1)
    yield density(20_000, 3, 2_000, 0.3)
    yield density(20_000, 3, 5_000, 0.5, "epanechnikov")
    yield density(5_000, 100, 1_000, 3.0)
    yield editing(2)
    yield editing(16)
    yield from small_and_large(300, 1)
    yield from small_and_large(200_000, 2)
