"""The neighbour estimators beside scikit-learn's, each given every core."""

from copy import deepcopy
from functools import partial

import numpy as np
from scipy.sparse import csr_array
from sklearn import neighbors
from sklearn.datasets import load_iris
from sklearn.model_selection import GridSearchCV

import nearkin
from benchmarks.harness import race

ROWS = 50_000
COLUMNS = 20


def close(ours, theirs):
    return np.allclose(ours, theirs, atol=1e-6)


def mostly_equal(ours, theirs):
    """Split votes and tied distances are settled differently."""
    return np.mean(np.asarray(ours) == np.asarray(theirs)) > 0.9


def same_graph(ours, theirs):
    return abs(ours - theirs).max() < 1e-6


def contest(job, name, use, *, agree=close, at_least=3.0, jobs=(-1,), **settings):
    """Race `use(estimator)`. scikit-learn's threads help on large jobs and hurt on small ones."""
    # scikit-learn writes into metric_params, so it gets a copy.
    peers = {
        f"scikit-learn (n_jobs={n})": lambda n=n: use(
            getattr(neighbors, name)(n_jobs=n, **deepcopy(settings))
        )
        for n in jobs
    }
    ours = getattr(nearkin, name)
    return race(job, lambda: use(ours(**settings)), peers, agree=agree, at_least=at_least, repeats=2)


def predicting(X, y, Q):
    return lambda estimator: estimator.fit(X, y).predict(Q)


def metrics(rng):
    X = rng.normal(size=(ROWS + 2000, COLUMNS))
    y = (X[:, 0] + X[:, 1] > 0).astype(int)
    mixed = X @ rng.normal(size=(COLUMNS, COLUMNS))
    # scikit-learn's slowest metrics get fewer queries, which counts against nearkin: building takes as long.
    for metric, rows, queries, settings in [
        ("euclidean", X, 2000, {}),
        ("sqeuclidean", X, 2000, {}),
        ("manhattan", X, 2000, {}),
        ("chebyshev", X, 2000, {}),
        ("minkowski", X, 200, {"p": 3}),
        ("minkowski", X, 200, {"metric_params": {"w": rng.uniform(0.5, 2, COLUMNS)}}),
        ("cosine", X, 2000, {}),
        ("correlation", X, 2000, {}),
        ("hamming", np.sign(X) * (y[:, None] + 1), 1000, {}),
        ("haversine", rng.uniform(-1.5, 1.5, (len(X), 2)), 2000, {}),
        ("seuclidean", mixed, 1000, {"metric_params": {"V": mixed.var(axis=0)}}),
        ("mahalanobis", mixed, 100, {"metric_params": {"VI": np.linalg.inv(np.cov(mixed.T))}}),
    ]:
        detail = ", ".join(["", *settings.get("metric_params", settings)])
        job = f"Classify, {metric}{detail}: 50k x {rows.shape[1]}, {queries} queries"
        use = predicting(rows[:ROWS], y[:ROWS], rows[ROWS:][:queries])
        yield contest(job, "KNeighborsClassifier", use, agree=mostly_equal, metric=metric, **settings)


def tasks(rng):
    for columns, queries in [(3, 20_000), (50, 5000)]:
        X, Q = rng.normal(size=(ROWS, columns)), rng.normal(size=(queries, columns))
        shape, y = f"50k x {columns}, {queries} queries", X[:, 0]
        words = np.array(["no", "yes"], dtype=object)[(y > 0).astype(int)]
        many, radius = rng.integers(1000, size=ROWS), {3: 0.25, 50: 7.0}[columns]
        yield contest(f"Regress: {shape}", "KNeighborsRegressor", predicting(X, y, Q))
        yield contest(
            f"Regress, k=100 by distance: {shape}",
            "KNeighborsRegressor",
            predicting(X, y, Q),
            n_neighbors=100,
            weights="distance",
        )
        yield contest(
            f"Text labels: {shape}", "KNeighborsClassifier", predicting(X, words, Q), agree=np.array_equal
        )
        yield contest(
            f"1,000 classes: {shape}",
            "KNeighborsClassifier",
            predicting(X, many, Q),
            agree=np.array_equal,
            weights="distance",
        )
        yield contest(
            f"Radius classifier: {shape}",
            "RadiusNeighborsClassifier",
            predicting(X, y > 0, Q),
            agree=mostly_equal,
            radius=radius,
            outlier_label=False,
        )
        yield contest(
            f"Radius regressor: {shape}",
            "RadiusNeighborsRegressor",
            predicting(X, y, X[:queries]),
            radius=radius,
        )
        yield contest(
            f"Neighbour graph: {shape}",
            "KNeighborsTransformer",
            lambda estimator, X=X, Q=Q: estimator.fit(X).transform(Q),
            agree=same_graph,
            n_neighbors=15,
        )
        yield contest(
            f"Radius lists: {shape}",
            "NearestNeighbors",
            lambda estimator, X=X, Q=Q: estimator.fit(X).radius_neighbors(Q)[1],
            agree=lambda ours, theirs: all(map(np.array_equal, ours, map(np.sort, theirs))),
            radius=radius,
        )
        yield contest(
            f"Radius graph: {shape}",
            "NearestNeighbors",
            lambda estimator, X=X, Q=Q: estimator.fit(X).radius_neighbors_graph(Q, mode="distance"),
            agree=same_graph,
            radius=radius,
        )


def awkward_data(rng):
    for kind, X in [
        ("Copies of 1,000 rows", rng.normal(size=(1000, 8))[rng.integers(1000, size=ROWS + 5000)]),
        ("Heavy tails", rng.standard_t(1.5, size=(ROWS + 5000, COLUMNS))),
        ("float32", rng.normal(size=(ROWS + 5000, COLUMNS)).astype(np.float32)),
    ]:
        use = predicting(X[:ROWS], X[:ROWS, 0] > 0, X[ROWS:])
        yield contest(
            f"{kind}: 50k x {X.shape[1]}, 5000 queries", "KNeighborsClassifier", use, agree=mostly_equal
        )
    X = rng.normal(size=(ROWS, COLUMNS))
    yield contest(
        "Every row ties: 50k x 20, cosine, 200 queries of zeros",
        "NearestNeighbors",
        lambda estimator: estimator.fit(X).kneighbors(np.zeros((200, COLUMNS)))[0],
        at_least=1,
        metric="cosine",
    )
    flat = np.column_stack([X, np.zeros((ROWS, 2))])
    across = np.column_stack([np.zeros((200, COLUMNS)), rng.normal(size=(200, 2))])
    yield contest(
        "Every row ties: 50k x 22, cosine, 200 queries at right angles to all rows",
        "NearestNeighbors",
        lambda estimator: estimator.fit(flat).kneighbors(across)[0],
        at_least=1,
        metric="cosine",
    )
    words = rng.zipf(1.3, (ROWS + 1000, 40)) % 30_000
    texts = csr_array(
        (
            rng.random(words.size),
            (np.arange(words.size, dtype=np.int32) // 40, words.ravel().astype(np.int32)),
        )
    )

    def distances(estimator):
        return estimator.fit(texts[:ROWS]).kneighbors(texts[ROWS:])[0]

    for metric in ("cosine", "euclidean", "manhattan"):
        job = f"Sparse, {metric}: 50k x 30,000 with up to 40 filled, 1000 queries"
        yield contest(job, "NearestNeighbors", distances, at_least=2, metric=metric)


def small_jobs(rng):
    X, y = load_iris(return_X_y=True)
    X = X + rng.normal(0, 0.01, X.shape)
    small = {"at_least": 1.0, "jobs": (None,)}
    for name in ("KNeighborsClassifier", "KNeighborsRegressor", "RadiusNeighborsClassifier"):
        yield contest(f"{name}: 150 rows", name, predicting(X, y, X), agree=mostly_equal, **small)
    yield contest(
        "NearestNeighbors: 150 rows", "NearestNeighbors", lambda e: e.fit(X).kneighbors()[0], **small
    )
    for columns in (3, COLUMNS, 128):
        X, singles = rng.normal(size=(ROWS, columns)), rng.normal(size=(100, 1, columns))
        y, shape = X[:, 0] > 0, f"50k x {columns}"

        def fresh(estimator, X=X, y=y, singles=singles):
            return [estimator.fit(X, y).predict(query) for query in singles[:10]]

        def fitted(estimator, singles=singles):
            return [estimator.predict(query) for query in singles]

        # Many in a row, so that waking a peer's threads is not what gets timed.
        yield contest(f"Fit and one query, 10 times: {shape}", "KNeighborsClassifier", fresh, **small)
        ours, theirs = (partial(fitted, m.KNeighborsClassifier().fit(X, y)) for m in (nearkin, neighbors))
        yield race(f"100 single queries: {shape}", ours, {"scikit-learn": theirs}, agree=close)


def choosing_k(rng):
    X = rng.normal(size=(10_000, COLUMNS))
    y, ks = X[:, 0] + rng.normal(size=len(X)) > 0, range(1, 40, 2)
    grid = GridSearchCV(neighbors.KNeighborsClassifier(), {"n_neighbors": ks})
    yield race(
        "Score 20 values of k: 10k x 20, leave-one-out against 5 folds",
        lambda: nearkin.leave_one_out_scores(nearkin.KNeighborsClassifier(), X, y, ks).scores,
        {"GridSearchCV": lambda: grid.fit(X, y).cv_results_["mean_test_score"]},
        agree=lambda ours, theirs: np.allclose(ours, theirs, atol=0.02),
        at_least=3.0,
    )


def run():
    for part in (metrics, tasks, awkward_data, small_jobs, choosing_k):
        yield from part(np.random.default_rng(0))
