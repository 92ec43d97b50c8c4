"""On the same coordinates and settings, the estimators, a `Model` and validation give the same numbers."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import nearkin
from nearkin.predict.weights import WEIGHTINGS
from tests.predict import oracle


def table_of(rng, n_classes, rows=240):
    """On a grid, so that copies and ties abound."""
    X = rng.integers(9, size=(rows, 2))
    signal = X @ [1, 0.5] + rng.normal(size=rows)
    y = np.digitize(signal, [5, 8][: n_classes - 1]) if n_classes else signal
    return pl.DataFrame({"a": X[:, 0] / 2, "b": X[:, 1] / 2, "y": y, "w": rng.uniform(0.1, 1, rows)})


def fitted(table, **options):
    model = nearkin.fit(table, "y", inputs=["a", "b"], metric="standard", holdout=table, **options)
    return model, lambda rows: model.predictor.stored.coordinates(rows["a", "b"].to_numpy())


def numbers_of(model, rows):
    predictions = model.predict(rows)
    if "lower" in predictions.columns:
        return predictions["prediction"].to_numpy()[:, None]
    shares = predictions.select("^probability.*$").to_numpy()
    return np.hstack([1 - shares, shares]) if shares.shape[1] == 1 else shares


def estimator_numbers(estimator, queries):
    return (
        estimator.predict_proba(queries)
        if hasattr(estimator, "classes_")
        else estimator.predict(queries)[:, None]
    )


@pytest.mark.parametrize("n_classes", [0, 2, 3])
@pytest.mark.parametrize("weighted", [False, True])
def test_a_model_and_an_estimator_agree_under_every_weighting(rng, n_classes, weighted):
    table, new = table_of(rng, n_classes), table_of(rng, n_classes, 40)
    model, coordinates = fitted(table, k=9, weight="w" if weighted else None)
    kind = nearkin.KNeighborsClassifier if n_classes else nearkin.KNeighborsRegressor
    for weighting in WEIGHTINGS:
        settings = replace(model.predictor.settings, weighting=weighting)
        reweighted = nearkin.Model(replace(model.predictor, settings=settings))
        estimator = kind(9, weights=weighting).fit(
            coordinates(table), table["y"], table["w"] if weighted else None
        )
        assert_allclose(
            numbers_of(reweighted, new), estimator_numbers(estimator, coordinates(new)), atol=1e-12
        )
        assert_allclose(
            reweighted.predict(new)["prediction"], estimator.predict(coordinates(new)), atol=1e-12
        )


@pytest.mark.parametrize("n_classes", [0, 2, 3])
def test_validation_and_an_estimator_agree_on_every_k(rng, n_classes):
    table = table_of(rng, n_classes)
    model, coordinates = fitted(table, k=9, weight="w")
    curve = model.evaluation.k_curve
    kind = nearkin.KNeighborsClassifier if n_classes else nearkin.KNeighborsRegressor
    scoring = "accuracy" if n_classes else "neg_root_mean_squared_error"
    found = nearkin.leave_one_out_scores(
        kind(),
        coordinates(table),
        table["y"].to_numpy(),
        curve.ks,
        scoring=scoring,
        sample_weight=table["w"].to_numpy(),
    )
    assert_allclose(curve.validation, bool(n_classes) - found.scores)


def test_row_weights_scale_votes_in_a_model_and_fill_places_in_an_estimator(rng):
    table, new = table_of(rng, 0).with_columns(w=rng.integers(1, 5, 240)), table_of(rng, 0, 40)
    model, coordinates = fitted(table, k=9, weight="w")
    X, y, weights, queries = (
        coordinates(table),
        table["y"].to_numpy(),
        table["w"].to_numpy(),
        coordinates(new),
    )

    def naive(X, y, weights):
        return [
            np.average(y, weights=weights * oracle.weights_of(oracle.distances_to(X, q), 9)) for q in queries
        ]

    assert_allclose(model.predict(new)["prediction"], naive(X, y, weights))
    repeated = naive(X.repeat(weights, axis=0), y.repeat(weights), 1)
    assert_allclose(nearkin.KNeighborsRegressor(9).fit(X, y, weights).predict(queries), repeated)


@pytest.mark.parametrize("values", [2, 10, 11, 15])
def test_the_task_is_guessed_alike(rng, values):
    X, y = rng.normal(size=(300, 2)), np.arange(300) % values
    X[:, 0] += y
    task = nearkin.fit({"a": X[:, 0], "y": y}, "y", metric="standard", k=3).evaluation.task
    guessed, told = (nearkin.MutualInformationScaler(each).fit_transform(X, y) for each in ("auto", task))
    assert task == ("classification" if values <= 10 else "regression")
    assert_array_equal(guessed, told)
