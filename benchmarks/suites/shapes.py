"""`nearkin.fit` on tables of other shapes, and the transformers, each beside its scikit-learn equivalent."""

import numpy as np
import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.feature_selection import SelectPercentile, mutual_info_classif, mutual_info_regression
from sklearn.model_selection import GridSearchCV, train_test_split
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor, NeighborhoodComponentsAnalysis
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import nearkin
from benchmarks import inputs
from benchmarks.harness import race
from benchmarks.inputs import labelled

TABLES = [  # name, rows, columns, classes (0 for a regression), values, target
    ("small", 150, 4, 3, inputs.gaussian, 1),
    ("tall regression", 20_000, 6, 0, inputs.gaussian, 2),
    ("50 classes", 10_000, 20, 50, inputs.gaussian, 2),
    ("wide", 3000, 300, 2, inputs.gaussian, 2),
    ("heavy-tailed", 10_000, 20, 2, inputs.heavy_tailed, 2),
    ("duplicated", 10_000, 20, 2, inputs.duplicated, 2),
]
TRYING_EVERY_METRIC = [
    ("small", 150, 4, 3, inputs.gaussian, 1),
    ("regression", 10_000, 6, 0, inputs.gaussian, 1),
    ("wide", 3000, 300, 2, inputs.gaussian, 1),
    ("heavy-tailed", 5000, 20, 10, inputs.heavy_tailed, 1),
]


def grid_search(X, y, classes, maps=()):
    """The holdout's error or RMSE, after choosing with 5 folds among 20 values of k, and among the `maps`."""
    X, X_test, y, y_test = train_test_split(X, y, test_size=0.2, random_state=0)
    kind = KNeighborsClassifier if classes else KNeighborsRegressor
    ks = {"n_neighbors": range(1, min(100, len(y) // 2), 5 if len(y) > 200 else 3)}
    fitted = [
        make_pipeline(StandardScaler(), each, GridSearchCV(kind(), ks)).fit(X, y) for each in (None, *maps)
    ]
    predicted = max(fitted, key=lambda pipeline: pipeline[-1].best_score_).predict(X_test)
    return np.mean(predicted != y_test) if classes else np.sqrt(np.mean((predicted - y_test) ** 2))


def other_metrics(classes):
    """scikit-learn's nearest equivalents of the metrics that a default fit tries. NCA needs classes."""
    informed = SelectPercentile(mutual_info_classif if classes else mutual_info_regression, percentile=50)
    return [informed, PCA(whiten=True), *[NeighborhoodComponentsAnalysis()] * bool(classes)]


def fitting(metric, name, rows, columns, classes, kind, target):
    X, y = labelled(kind, rows, columns, classes)
    table, task = inputs.frame(X, y), "classification" if classes else "regression"

    def ours():
        scores = nearkin.fit(table, "y", metric=metric, task=task).evaluation.holdout
        return scores.error if classes else scores.rmse

    return race(
        f"nearkin.fit, {metric} metric, {name}: {rows:,} x {columns}",
        ours,
        {
            "grid search": lambda: grid_search(
                X, y, classes, other_metrics(classes) if metric == "auto" else ()
            )
        },
        agree=lambda ours, theirs: ours <= theirs + 2 / (rows / 5) ** 0.5,  # the holdouts differ
        at_least=target,
        repeats=1,
    )


def same_spacing(ours, theirs):
    return np.allclose(
        *(np.linalg.norm(points[:50] - points[50:100], axis=1) for points in (ours, theirs)), rtol=0.01
    )


def transformers(rows):
    X, y = labelled(inputs.gaussian, rows, 20, 2)
    table = pd.DataFrame(X).add_prefix("x").assign(kind=np.array([*"abcdefgh"])[np.arange(rows) % 8])
    indicators = make_column_transformer(
        (OneHotEncoder(sparse_output=False), ["kind"]), remainder="passthrough"
    )
    yield race(
        f"TableEncoder, {rows:,} rows",
        lambda: nearkin.TableEncoder().fit_transform(table),
        {"scikit-learn": lambda: make_pipeline(indicators, StandardScaler()).fit_transform(table)},
        agree=same_spacing,
    )
    yield race(
        f"Whitener, {rows:,} rows",
        lambda: nearkin.Whitener().fit_transform(X),
        {"PCA": lambda: PCA(whiten=True).fit_transform(X)},
        agree=same_spacing,
    )
    yield race(
        f"MutualInformationScaler, {rows:,} rows",
        lambda: nearkin.MutualInformationScaler().fit(X, y).feature_importances_,
        {"mutual_info_classif": lambda: mutual_info_classif(X, y, random_state=0)},
        agree=lambda *both: all(set(np.argsort(weights)[-2:]) == {0, 1} for weights in both),
    )


def learning():
    X, y = labelled(inputs.gaussian, 5000, 20, 2)

    def accuracy(points):
        return KNeighborsClassifier(25).fit(points[:4000], y[:4000]).score(points[4000:], y[4000:])

    return race(
        "LearnedMetric, 4,000 rows",
        lambda: nearkin.LearnedMetric().fit(X[:4000], y[:4000]).transform(X),
        {"NCA": lambda: NeighborhoodComponentsAnalysis().fit(X[:4000], y[:4000]).transform(X)},
        agree=lambda ours, theirs: accuracy(ours) >= accuracy(theirs) - 0.02,
        repeats=1,
    )


def run():
    yield from (fitting("standard", *table) for table in TABLES)
    yield from (fitting("auto", *table) for table in TRYING_EVERY_METRIC)
    for rows in (500, 100_000):
        yield from transformers(rows)
    yield learning()
