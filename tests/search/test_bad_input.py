import numpy as np
import pytest
from scipy import sparse

from nearkin import Index, InputError

X = np.arange(6.0).reshape(3, 2)


@pytest.mark.parametrize(("value", "word"), [(np.nan, "NaN"), (np.inf, "infinity"), (-np.inf, "infinity")])
@pytest.mark.parametrize("row", [0, 50_000, 100_000])
def test_one_bad_value_is_found(value, word, row):
    rows = np.full((100_001, 2), 1e308)
    assert len(Index(rows)) == len(rows)
    rows[row, 1] = value
    for metric in ["euclidean"] if word == "NaN" else ["euclidean", "nan_euclidean"]:
        with pytest.raises(InputError, match=f"{word} at row {row}, column 1"):
            Index(rows, metric)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Index([[0, 1], [2, np.nan]]), "NaN at row 1, column 1"),
        (lambda: Index(sparse.csr_array([[0, 1], [np.inf, 0]])), "infinity at row 1, column 0"),
        (lambda: Index(np.ma.masked_equal(X, 3)), "NaN at row 1, column 1"),
        (lambda: Index(X).nearest([[np.inf, 0]], 1), "Q holds infinity at row 0"),
        (lambda: Index(np.empty((0, 2))), "empty"),
        (lambda: Index([1, 2, 3]), "two dimensions"),
        (lambda: Index([["a", "b"]]), "real numbers"),
        (lambda: Index(X * 1j), "real numbers"),
        (lambda: Index([[1, 2], [3]]), "real numbers"),
        (lambda: Index(X).nearest([[1, 2, 3]], 1), "3 columns, but the stored rows have 2"),
        (lambda: Index(X).nearest(X, 5), "k=5 .* only 3 rows"),
        (lambda: Index(X).nearest(None, 3), "k=3 .* only 2 rows"),
        (lambda: Index(X).nearest(X, 0), "at least 1"),
        (lambda: Index(X).nearest(X, 1.5), "whole number"),
        (lambda: Index(X).within(X, -1), "at least 0"),
        (lambda: Index(X).within(X, np.nan), "at least 0"),
        (lambda: Index(X).within(X, [1, 2]), "2 radii for 3 queries"),
        (lambda: Index(X).neighbours(None, 1, leave_out=[3]), "from 0 to 2"),
        (lambda: Index(X, "euclidian"), "Did you mean 'euclidean'"),
        (lambda: Index(X, backend="trees"), "Did you mean 'tree'"),
        (lambda: Index(X, "canberra", "tree"), "cannot search"),
        (lambda: Index(X, "cosine", p=3), "takes no parameter 'p'"),
        (lambda: Index(X, "minkowski", p=0), "above 0"),
        (lambda: Index(X, "minkowski", w=[1, -1]), "negative"),
        (lambda: Index(X, "mahalanobis", VI=-np.eye(2)), "positive semi-definite"),
        (lambda: Index(X * 1e200, "sqeuclidean"), "do not fit in float64"),
        (lambda: Index(np.eye(3), "haversine"), "2 columns"),
        (lambda: Index([[48.9, 2.4]], "haversine"), "48.9 suggests degrees"),
        (lambda: Index([[0.85, 0.04]], "haversine").nearest([[48.9, 2.4]]), "48.9 suggests degrees"),
        (lambda: Index(X, "precomputed"), "square"),
        (lambda: Index(X, lambda a, b: np.nan).nearest(X, 1), "returned nan"),
        (lambda: Index(X, n_jobs=0), "n_jobs"),
    ],
)
def test_the_message_names_the_cause(call, message):
    with pytest.raises(InputError, match=message):
        call()


@pytest.mark.parametrize("options", [{"backend": "scan"}, {"backend": "tree"}, {}, {"metric": "canberra"}])
def test_no_queries_give_no_answers(options):
    index = Index(X, **options)
    assert [part.shape for part in index.nearest(X[:0], 2)] == [(0, 2), (0, 2)]
    assert [len(part) for part in index.within(X[:0], 1)] == [0, 0]


@pytest.mark.parametrize("kind", [np.int8, np.uint8, np.int16, np.int32])
def test_a_narrow_numpy_k_cannot_overflow(kind, rng):
    X = rng.normal(size=(500, 3))
    index = Index(X)
    np.testing.assert_array_equal(index.nearest(X[:80], kind(40)), index.nearest(X[:80], 40))
    np.testing.assert_array_equal(index.nearest(None, kind(127)), index.nearest(None, 127))
