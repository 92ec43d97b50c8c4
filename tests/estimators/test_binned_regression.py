import numpy as np
import pytest
from sklearn.utils.estimator_checks import parametrize_with_checks

from nearkin import BinnedRegression, InputError
from nearkin.smoothing.bins import Bins


def column(values):
    return np.array(values, float).reshape(-1, 1)


@parametrize_with_checks([BinnedRegression(), BinnedRegression(strategy="quantile", degree=2)])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("strategy", ["uniform", "quantile"])
@pytest.mark.parametrize("degree", [0, 1, 2])
@pytest.mark.parametrize(("unit", "offset"), [(1, 0), (1e-200, 0), (1e200, 0), (3600, 1.7e9)])
def test_each_bin_has_its_own_polynomial(rng, strategy, degree, unit, offset):
    x, y = rng.random(300) ** 2, rng.normal(size=300)
    edges = np.linspace(x.min(), x.max(), 7) if strategy == "uniform" else np.quantile(x, np.arange(7) / 6)
    bins = np.digitize(x, edges[1:-1])
    X = column(x * unit + offset)
    fitted = BinnedRegression(6, degree, strategy).fit(X, y).predict(X)
    for own in (bins == number for number in range(6)):
        np.testing.assert_allclose(
            fitted[own], np.polyval(np.polyfit(x[own], y[own], degree), x[own]), atol=1e-8
        )


def test_several_inputs_make_a_grid(rng):
    X = np.vstack([rng.uniform(-1, 1, (200, 2)), [[-1, -1], [1, 1]]])
    y = np.abs(X) @ [1, 2] + np.sign(X).prod(axis=1)
    fit = BinnedRegression().fit(X, y)
    assert fit.n_bins_ == 2
    np.testing.assert_allclose(fit.predict(X), y, atol=1e-12)


def test_thin_and_empty_bins_borrow_from_their_neighbours(rng):
    x, y = np.array([0, 0.2, 0.5, 0.7, 1.5, 3.2, 3.4, 3.9, 4]), rng.normal(size=9)
    lines = [np.polyfit(x[rows], y[rows], 1) for rows in (slice(4), slice(5), slice(5, None))]
    queries = [0.3, 1.2, 2.5]
    fitted = BinnedRegression(4).fit(column(x), y).predict(column(queries))
    np.testing.assert_allclose(fitted, list(map(np.polyval, lines, queries)))


@pytest.mark.parametrize("strategy", ["uniform", "quantile"])
def test_a_line_survives_gaps_and_is_extended(strategy):
    x, queries = column([*range(10), 100]), column([50, 99, 200, -5])
    fit = BinnedRegression(11, strategy=strategy).fit(x, 1 + 2 * x[:, 0])
    np.testing.assert_allclose(fit.predict(queries), 1 + 2 * queries[:, 0])
    assert fit.extrapolates(queries).tolist() == [False, False, True, True]


@pytest.mark.parametrize("unit", [1, 0.1, 0.7])
def test_a_value_on_an_edge_is_in_the_bin_above(unit):
    x = column(range(11)) * unit
    assert BinnedRegression(10, 0).fit(x, range(11)).predict(x).tolist() == [*range(9), 9.5, 9.5]


@pytest.mark.parametrize("strategy", ["uniform", "quantile"])
def test_a_constant_input_gives_the_mean(strategy):
    fit = BinnedRegression(3, strategy=strategy).fit(column([0.1] * 7), range(7))
    np.testing.assert_allclose(fit.predict([[0.1], [5]]), 3)


def test_left_out_residuals_are_those_of_refitting(rng):
    X, y = column([0, 0, 1, 1, *rng.random(36)]), rng.normal(size=40)
    others = [np.arange(40) != row for row in range(40)]
    expected = [y[~o] - Bins(X[o], y[o], 11, 1, "uniform").predict(X[~o]) for o in others]
    np.testing.assert_allclose(Bins(X, y, 11, 1, "uniform").left_out_residuals(X, y), np.ravel(expected))


def test_validation_finds_the_teeth_of_a_saw(rng):
    x = np.linspace(0, 0.9999, 600)
    assert BinnedRegression().fit(column(x), 5 * x % 1 + 0.1 * rng.normal(size=600)).n_bins_ == 5


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"n_bins": 0}, "at least 1"),
        ({"n_bins": 11}, "n_bins=11 .* only 10 rows"),
        ({"n_bins": 10}, "too many cells"),
        ({"degree": -1}, "not -1"),
        ({"strategy": "quantiles"}, "Did you mean 'quantile'"),
    ],
)
def test_bad_settings(rng, settings, message):
    with pytest.raises(InputError, match=message):
        BinnedRegression(**settings).fit(rng.random((10, 30)), range(10))
