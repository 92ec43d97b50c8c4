import json
import pickle
from itertools import combinations_with_replacement

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.exceptions import NotFittedError
from sklearn.utils.estimator_checks import parametrize_with_checks

from nearkin import InputError, LocalRegression
from nearkin.smoothing.sizes import growing

KERNELS = {
    "tricube": lambda u: (1 - u**3) ** 3,
    "epanechnikov": lambda u: 1 - u**2,
    "triangular": lambda u: 1 - u,
    "uniform": lambda u: 1 + 0 * u,
    "gaussian": lambda u: np.exp(-(u**2) / 2),
}


def column(values):
    return np.array(values, float).reshape(-1, 1)


def naive_weights(X, query, n_neighbors=None, bandwidth=None, degree=1, kernel="tricube"):
    """The weight of each row's outcome in the fit at the query."""
    distances = np.linalg.norm(X - query, axis=1)
    radius = bandwidth or np.sort(distances)[n_neighbors - 1]
    tied = np.isclose(distances, radius, rtol=1e-9, atol=0)
    shares = 1.0 * (distances < radius) * ~tied
    shares[tied] = 1 if bandwidth else (n_neighbors - shares.sum()) / tied.sum()
    weights = KERNELS[kernel](distances / radius) * (1 if bandwidth and kernel == "gaussian" else shares)
    terms = [c for d in range(degree + 1) for c in combinations_with_replacement(range(X.shape[1]), d)]
    design = np.column_stack([((X - query) / radius)[:, term].prod(axis=1) for term in map(list, terms)])
    roots = np.sqrt(np.maximum(weights, 0))
    return np.linalg.pinv(design * roots[:, None])[0] * roots


def naive(X, y, queries, **settings):
    return np.array([naive_weights(X, query, **settings) @ y for query in queries])


def wavy(rng, rows, columns, noise=0.3):
    X = rng.random((rows, columns))
    return X, np.sin(6 * X).sum(axis=1) + noise * rng.normal(size=rows)


@parametrize_with_checks([LocalRegression()])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("degree", [0, 1, 2])
@pytest.mark.parametrize("columns", [1, 3])
@pytest.mark.parametrize("size", [{"n_neighbors": 60}, {"n_neighbors": 900}, {"bandwidth": 0.45}])
def test_against_weighted_least_squares(rng, kernel, degree, columns, size):
    X, y = wavy(rng, 1500, columns)
    queries = np.vstack([X[:5], rng.random((10, columns))])
    settings = {"kernel": kernel, "degree": degree, **size}
    fitted = LocalRegression(**settings).fit(X, y).predict(queries)
    np.testing.assert_allclose(fitted, naive(X, y, queries, **settings), atol=1e-10)


@given(st.integers(0, 10_000), st.integers(1, 2), st.sampled_from(list(KERNELS)))
def test_ties_and_copies_in_any_order(seed, columns, kernel):
    rng = np.random.default_rng(seed)
    X, y = rng.integers(0, 12, (150, columns)) / 10, rng.normal(size=150)
    queries = rng.integers(0, 24, (8, columns)) / 20
    settings = {"n_neighbors": int(rng.integers(90, 151)), "kernel": kernel}
    order = rng.permutation(150)
    fitted = LocalRegression(**settings).fit(X[order, ::-1], y[order]).predict(queries[:, ::-1])
    np.testing.assert_allclose(fitted, naive(X, y, queries, **settings), atol=1e-9)


def test_wide_windows_on_skewed_inputs_with_an_outlier(rng):
    X = np.append(rng.lognormal(0, 2, 4999), 1e7).reshape(-1, 1)
    y = np.log(X[:, 0]) + rng.normal(size=5000)
    queries = np.sort(X, axis=0)[:-1:250]
    fitted = LocalRegression(n_neighbors=3000, degree=2).fit(X, y).predict(queries)
    np.testing.assert_allclose(fitted, naive(X, y, queries, n_neighbors=3000, degree=2), atol=1e-9)


# The tables of the NIST/SEMATECH e-Handbook (4.1.4.4), of W. S. Cleveland's lowess and of R's lowess(cars).
@pytest.mark.parametrize(
    ("table", "values", "settings", "digits"),
    [
        ("nist_handbook", "fit", {"n_neighbors": 7}, 8),
        ("cleveland", "fit", {"span": 0.25}, 3),
        ("cleveland", "fit_after_2_robust_passes", {"span": 0.25, "robust_iterations": 2}, 3),
        ("r_cars", "fit", {"span": 2 / 3, "robust_iterations": 3}, 6),
    ],
)
@pytest.mark.parametrize(("unit", "offset"), [(1, 0), (1e-200, 0), (1e200, 0), (0.1, 100)])
def test_published_tables_in_any_unit(data, table, values, settings, digits, unit, offset):
    reference = json.loads((data / "smoother-references.json").read_text())[table]
    x = column(reference["x"]) * unit + offset
    fitted = LocalRegression(**settings).fit(x, np.array(reference["y"]) * unit).predict(x) / unit
    np.testing.assert_allclose(fitted, reference[values], rtol=0, atol=0.6 * 10.0**-digits)


@pytest.mark.parametrize("columns", [1, 2])
@pytest.mark.parametrize("degree", [0, 1, 2])
def test_repeated_x(columns, degree):
    x = np.tile(column([0, 1, 2]), columns)
    fit = LocalRegression(span=1 / 3, degree=degree).fit(x.repeat(10, axis=0), np.arange(30))
    np.testing.assert_allclose(fit.predict(x), [4.5, 14.5, 24.5])
    np.testing.assert_allclose(fit.predict(np.tile(column([0.2, 0.5]), columns)), [4.5, 9.5])


@pytest.mark.parametrize("size", [{}, {"span": 0.5}, {"n_neighbors": 3}, {"bandwidth": 25}])
@pytest.mark.parametrize("offset", [0, 1.7e9])
def test_a_line_is_extended_and_marked(size, offset):
    x, queries = column(range(11)), column([30, 10, 0, -0.5]) + offset
    fit = LocalRegression(**size).fit(x + offset, 100 + 2 * x.ravel())
    np.testing.assert_allclose(fit.predict(queries), [160, 120, 100, 99])
    assert fit.extrapolates(queries).tolist() == [True, False, False, True]


@pytest.mark.parametrize("degree", [1, 2])
@pytest.mark.parametrize("size", [{"n_neighbors": 40}, {"bandwidth": 0.5}])
def test_collinear_and_constant_inputs_change_nothing(rng, degree, size):
    x, y = wavy(rng, 200, 1)
    X = np.column_stack([0.6 * x, 1e4 - 0.8 * x, np.full(200, 0.1)])
    fit = LocalRegression(degree=degree, **size)
    np.testing.assert_allclose(fit.fit(X, y).predict(X), fit.fit(x, y).predict(x), atol=1e-8)


def test_an_unseen_combination_of_seen_values_is_extrapolation(rng):
    x = rng.random(200)
    X = np.column_stack([x, x + 0.02 * rng.normal(size=200)])
    fit = LocalRegression(span=0.3).fit(X, x)
    assert fit.extrapolates([[0.2, 0.8], [0.5, 0.5]]).tolist() == [True, False]
    assert not fit.extrapolates(X).any()


def test_a_plane_is_exact_whatever_its_inputs_units(rng):
    X, units = rng.random((300, 2)), np.array([1e-9, 1e9])
    y = X @ [2, -3]
    np.testing.assert_allclose(LocalRegression(span=0.2).fit(X * units, y).predict(X * units), y, atol=1e-9)


def test_by_default_no_input_s_unit_matters(rng):
    X, y = wavy(rng, 200, 2)
    converted = X * [1e-6, 1000] + [0, 273]
    expected = LocalRegression().fit(X, y).predict(X)
    np.testing.assert_allclose(LocalRegression().fit(converted, y).predict(converted), expected, atol=1e-8)


@pytest.mark.parametrize("columns", [1, 2])
def test_the_chosen_count_has_the_least_leave_one_out_error(rng, columns):
    X, y = wavy(rng, 60, columns)

    def loss(k):
        others = (np.arange(60) != row for row in range(60))
        return sum((naive(X[o], y[o], X[~o], n_neighbors=k) - y[~o]) ** 2 for o in others)

    chosen = LocalRegression(standardize=False).fit(X, y).n_neighbors_
    assert chosen == min(growing(columns + 3, 59), key=loss)


@pytest.mark.parametrize(("rows", "columns", "degree"), [(400, 1, 2), (100, 2, 1)])
@pytest.mark.parametrize("size", [{"n_neighbors": 90}, {"bandwidth": 0.6}])
def test_standard_errors(rng, rows, columns, degree, size):
    X, y = wavy(rng, rows, columns)
    hat = np.array([naive_weights(X, row, degree=degree, **size) for row in X])
    noise = np.sqrt(np.sum((y - hat @ y) ** 2) / np.sum((np.eye(rows) - hat) ** 2))
    _, errors = LocalRegression(degree=degree, **size).fit(X, y).predict(X, return_std=True)
    np.testing.assert_allclose(errors, noise * np.linalg.norm(hat, axis=1))


@pytest.mark.parametrize("passes", [0, 2])
def test_standard_errors_cover_the_truth(rng, passes):
    x, covered = column(np.linspace(0, 1, 200)), []
    for _ in range(150):
        fit = LocalRegression(span=0.3, robust_iterations=passes).fit(x, 3 * x[:, 0] + rng.normal(size=200))
        values, errors = fit.predict(x, return_std=True)
        covered.append(np.abs(values - 3 * x[:, 0]) < 1.96 * errors)
    assert np.mean(covered) == pytest.approx(0.95, abs=0.02)


@pytest.mark.parametrize("noise", [0, 0.01])
def test_robust_passes_reject_an_outlier(rng, noise):
    x = column(range(200))
    y = 2 * x[:, 0] + noise * rng.normal(size=200)
    y[70] += 500
    fit = LocalRegression(span=0.1, robust_iterations=3).fit(x, y)
    np.testing.assert_allclose(fit.predict(x), 2 * x[:, 0], atol=1e-9 + 3 * noise)
    assert fit.robustness_weights_[70] == 0


@pytest.mark.parametrize("outlier", [30, 1e4, 1e15])
@pytest.mark.parametrize("count", [1, 15])
def test_outliers_do_not_choose_a_robust_fit_s_size(rng, outlier, count):
    x, y = wavy(rng, 300, 1, noise=0.1)
    y[:count] = outlier
    fitted = LocalRegression(robust_iterations=4).fit(x, y).predict(x)
    np.testing.assert_allclose(fitted, np.sin(6 * x[:, 0]), atol=0.12)


def test_a_sentinel_input_is_harmless_or_refused():
    fit, y = LocalRegression(span=0.2, degree=2), np.arange(101) ** 2
    np.testing.assert_allclose(fit.fit(column([*range(100), 3.4e38]), y).predict([[-5]]), 25)
    with pytest.raises(InputError, match=r"holds 1e\+300"):
        fit.fit(column([*range(100), 1e300]), y)


def test_an_empty_window_is_flagged():
    fit = LocalRegression(bandwidth=2).fit(column(range(5)), range(5))
    with pytest.warns(UserWarning, match="1 of 2 rows have no training row"):
        np.testing.assert_allclose(fit.predict([[2], [9]]), [2, np.nan])


@pytest.mark.parametrize("bandwidth", [1e-3, 0.5, 2])
@pytest.mark.parametrize("columns", [1, 2])
def test_a_narrow_gaussian_keeps_its_slope(bandwidth, columns):
    X, queries = (column(values).repeat(columns, axis=1) for values in (range(11), [30, 300, 4.3, 4, -7]))
    fit = LocalRegression(bandwidth=bandwidth, kernel="gaussian").fit(X, 100 + 2 * X[:, 0])
    np.testing.assert_allclose(fit.predict(queries), [160, 700, 108.6, 108, 86])


@pytest.mark.parametrize("k", [2, 3, 9, 200])
@pytest.mark.parametrize("digits", [0, 2, 12])
@pytest.mark.parametrize("passes", [0, 2])
def test_asking_for_errors_changes_no_fit(rng, k, digits, passes):
    X = rng.standard_t(2, (400, 1)).round(digits) - 5
    fit = LocalRegression(n_neighbors=k, robust_iterations=passes).fit(X, rng.standard_t(2, 400))
    queries = np.vstack([X, rng.normal(-5, 20, (200, 1))])
    np.testing.assert_allclose(fit.predict(queries), fit.predict(queries, True)[0], rtol=1e-8, atol=1e-9)


def test_a_gaussian_far_from_every_row_gives_the_nearest_outcome():
    fit = LocalRegression(bandwidth=0.1, kernel="gaussian", degree=0).fit(column(range(5)), range(5))
    assert fit.predict([[1000], [-1e12]]).tolist() == [4, 0]


@pytest.mark.parametrize("columns", [1, 2])
@pytest.mark.parametrize("size", [{"span": 0.05}, {"bandwidth": 0.1}])
def test_threads_batches_and_pickling_change_no_bit(rng, columns, size):
    X, y = wavy(rng, 5000, columns)
    fit = LocalRegression(n_jobs=1, **size).fit(X, y)
    expected = fit.predict(X)
    np.testing.assert_array_equal(LocalRegression(n_jobs=3, **size).fit(X, y).predict(X), expected)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(fit)).predict(X[7:9]), expected[7:9])


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"span": 0}, "above 0 and at most 1, not 0"),
        ({"span": 30}, "at most 1, not 30"),
        ({"span": float("nan")}, "not nan"),
        ({"n_neighbors": 11}, "k=11 .* only 10 rows"),
        ({"n_neighbors": 2.5}, "whole number"),
        ({"bandwidth": -1}, "above 0.*not -1"),
        ({"span": 0.5, "bandwidth": 1}, "only one of"),
        ({"degree": 3}, "not 3"),
        ({"kernel": "tricubic"}, "Did you mean 'tricube'"),
        ({"robust_iterations": -1}, "at least 0"),
        ({"standardize": "yes"}, "True, False or 'auto'"),
    ],
)
def test_bad_settings(settings, message):
    with pytest.raises(InputError, match=message):
        LocalRegression(**settings).fit(column(range(10)), range(10))


@pytest.mark.parametrize("offset", [0, 1e12])
def test_a_far_outlier_costs_a_small_fit_no_digits(rng, offset):
    X, y = wavy(rng, 200, 1)
    y, queries = (y + offset) - offset, column(np.linspace(0.2, 1, 30))
    wild = np.where(X[:, 0] < 0.03, 1e30, y + offset)
    fitted = LocalRegression(n_neighbors=20).fit(X, wild).predict(queries)
    np.testing.assert_allclose(
        fitted - offset, naive(X, y, queries, n_neighbors=20), atol=1e-9 + offset / 1e15
    )


def test_changing_the_rows_afterwards_changes_no_fit(rng):
    X, y = wavy(rng, 100, 1)
    queries, model = X.copy(), LocalRegression(span=0.3).fit(X, y)
    expected = LocalRegression(span=0.3).fit(X, y).predict(queries, return_std=True)
    X[:], y[:] = 5, 0
    np.testing.assert_array_equal(model.predict(queries, return_std=True), expected)
    assert not model.extrapolates(queries).any()


def test_a_narrow_numpy_count_cannot_overflow(rng):
    X, y = wavy(rng, 500, 1)
    narrow, plain = (LocalRegression(n_neighbors=k).fit(X, y).predict(X) for k in (np.int8(100), 100))
    np.testing.assert_array_equal(narrow, plain)


def test_a_failed_fit_leaves_no_model_for_rows_of_another_width(rng):
    X, y = rng.random((30, 2)), rng.random(30)
    curve = LocalRegression(span=0.5).fit(X[:, :1], y)
    with pytest.raises(InputError, match="span"):
        curve.set_params(span=7).fit(X, y)
    with pytest.raises(NotFittedError):
        curve.predict(X)
