import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

from nearkin import (
    InputError,
    KNeighborsClassifier,
    LearnedMetric,
    MutualInformationScaler,
    TableEncoder,
    Whitener,
)
from nearkin.space.learned import learning


@pytest.mark.filterwarnings("ignore:No single input")
@parametrize_with_checks([TableEncoder(), Whitener(), MutualInformationScaler(), LearnedMetric()])
def test_scikit_learn_accepts_it(estimator, check, monkeypatch):
    monkeypatch.setattr(learning, "_step_count", lambda rows, features: 1)  # the protocol needs no accuracy
    check(estimator)


def test_a_mixed_table_is_encoded_by_name():
    table = {"age": [20.0, None, 40, 30], "job": ["b", "a", None, "b"], "same": [1, 1, 1, 1]}
    encoder = TableEncoder().set_output(transform="pandas")
    points = encoder.fit_transform(pd.DataFrame(table))
    assert list(points) == ["age", "age: is missing", "job=b", "job: is missing", "job=a"]
    np.testing.assert_allclose(points.std(ddof=0), 1)
    reordered = encoder.transform(pl.DataFrame(table).select("same", "job", "age"))
    assert np.array_equal(reordered, points)
    with pytest.raises(InputError, match="'job'"):
        encoder.transform(pd.DataFrame(table).drop(columns="job"))


def test_a_frame_of_numbers_gives_what_its_array_gives(rng):
    X = rng.integers(9, size=(30, 3))
    assert np.array_equal(Whitener().fit_transform(pd.DataFrame(X)), Whitener().fit_transform(X))


def test_the_scaler_keeps_the_columns_of_an_array_in_place(rng):
    x = rng.normal(size=200)
    scaler = MutualInformationScaler()
    points = scaler.fit_transform(np.c_[np.ones(200), x, np.ones(200)], np.where(x > 0, "yes", "no"))
    assert points.any(axis=0).tolist() == [False, True, False]
    assert scaler.get_feature_names_out().tolist() == ["x0", "x1", "x2"]
    assert scaler.feature_importances_ == pytest.approx([0, 1, 0])


def test_the_scaler_says_when_no_single_input_is_informative(rng):
    bits = rng.integers(2, size=(400, 2))
    with pytest.warns(UserWarning, match="equal weights"):
        points = MutualInformationScaler().fit_transform(bits, bits[:, 0] ^ bits[:, 1])
    np.testing.assert_allclose(points.std(axis=0), 1)


def test_a_learned_pipeline_sees_past_noise(rng):
    X = rng.normal(size=(1_000, 20))
    y = X[:, 0] * X[:, 1] > 0
    learned = make_pipeline(LearnedMetric(), KNeighborsClassifier()).fit(X[:700], y[:700])
    plain = KNeighborsClassifier().fit(X[:700], y[:700])
    assert plain.score(X[700:], y[700:]) < 0.75 < 0.9 < learned.score(X[700:], y[700:])


@pytest.mark.parametrize(
    ("task", "y", "message"), [("auto", [1, 1, 1], "one class"), ("regresion", [1, 2, 3], "regression")]
)
def test_bad_outcomes_are_refused(task, y, message):
    with pytest.raises(InputError, match=message):
        LearnedMetric(task).fit([[1], [2], [3]], y)


def test_a_failed_refit_leaves_nothing_to_transform_with(rng):
    encoder = TableEncoder().fit(rng.normal(size=(9, 6)))
    with pytest.raises(ValueError, match="varies"):
        encoder.fit(np.ones((4, 1)))
    with pytest.raises(NotFittedError):
        encoder.transform(np.ones((2, 1)))
