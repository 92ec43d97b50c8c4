import numpy as np
import pytest
from sklearn import metrics, neighbors
from sklearn.model_selection import LeaveOneOut, cross_val_predict

from nearkin import InputError, KNeighborsClassifier, KNeighborsRegressor, leave_one_out_scores
from nearkin.train.tuning import CANDIDATE_KS

KS = [1, 2, 5, 12]


@pytest.mark.parametrize(
    ("Estimator", "n_classes", "scoring", "method", "score"),
    [
        (KNeighborsClassifier, 3, None, "predict", metrics.accuracy_score),
        (KNeighborsClassifier, 2, "roc_auc", "predict_proba", lambda y, p: metrics.roc_auc_score(y, p[:, 1])),
        (KNeighborsRegressor, 9, None, "predict", metrics.r2_score),
    ],
)
@pytest.mark.parametrize("settings", [{}, {"weights": "tricube"}])
def test_scores_are_those_of_refitting_without_each_row(
    rng, Estimator, n_classes, scoring, method, score, settings
):
    X, y = rng.integers(5, size=(30, 2)), rng.integers(n_classes, size=30)
    result = leave_one_out_scores(Estimator(**settings), X, y, KS[::-1], scoring=scoring)
    refitted = [
        cross_val_predict(Estimator(k, **settings), X, y, cv=LeaveOneOut(), method=method) for k in KS
    ]
    assert result.ks.tolist() == KS
    np.testing.assert_allclose(result.scores, [score(y, predicted) for predicted in refitted])


@pytest.mark.parametrize("ties", ["share", "first"])
def test_weights_and_outputs_match_the_estimators_own_score(rng, ties):
    X, y, weights = rng.integers(5, size=(50, 2)), rng.normal(size=(50, 2)), rng.integers(4, size=50)
    result = leave_one_out_scores(KNeighborsRegressor(ties=ties), X, y, KS, sample_weight=weights)
    expected = [KNeighborsRegressor(k, ties=ties).fit(X, y, weights).score(None, y, weights) for k in KS]
    np.testing.assert_allclose(result.scores, expected)


def test_auto_takes_the_best_brier_score(rng):
    X = rng.normal(size=(400, 2))
    y = X[:, 0] + rng.normal(size=400) > 0
    ks = [k for k in CANDIDATE_KS if k < 90]
    result = leave_one_out_scores(KNeighborsClassifier(), X, y, ks, scoring="neg_brier_score")
    assert KNeighborsClassifier("auto").fit(X, y).n_neighbors_ == result.best_k > 5


def test_auto_does_not_depend_on_the_targets_unit(rng):
    X = rng.normal(size=(200, 2))
    y = X[:, 0] + rng.normal(size=200)
    small, plain, large = (KNeighborsRegressor("auto").fit(X, y * u).n_neighbors_ for u in (1e-200, 1, 1e200))
    assert small == plain == large > 3


def test_default_ks_stop_at_the_rows():
    assert leave_one_out_scores(KNeighborsRegressor(), [[0], [1], [3]], [0, 1, 3]).ks.tolist() == [1, 2]


@pytest.mark.parametrize(
    ("estimator", "ks", "message"),
    [
        (KNeighborsRegressor(), [3], "n_neighbors = 3"),
        (KNeighborsRegressor(), [0], "at least 1"),
        (KNeighborsRegressor(), [], "empty"),
        (KNeighborsRegressor(), 2, "must list"),
        (neighbors.KNeighborsRegressor(), [1], "not sklearn"),
    ],
)
def test_bad_requests_are_refused(estimator, ks, message):
    with pytest.raises(InputError, match=message):
        leave_one_out_scores(estimator, [[0], [1], [3]], [0, 1, 3], ks)
