import pickle

import numpy as np
import pytest

from nearkin import Index, InputError, KNeighborsClassifier
from tests.cli.running import run
from tests.search import oracle
from tests.search.shapes import SHAPES, rows_and_queries

torch = pytest.importorskip("torch")
pytest.importorskip("triton")

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
pytestmark = pytest.mark.filterwarnings("ignore:overflow:RuntimeWarning:triton")


def assert_exact(X, Q, k, unit=1.0):
    """The oracle works in multiples of `unit`, a power of two, where no square leaves the range."""
    distances, rows = Index(X * unit, backend="gpu").nearest(Q * unit, k)
    true_distances, true_rows = oracle.nearest(oracle.euclidean(X, Q), k)
    np.testing.assert_array_equal(rows, true_rows)
    np.testing.assert_array_equal(distances, true_distances * unit)


def assert_same(ours, theirs):
    for mine, other in zip(ours, theirs, strict=True):
        np.testing.assert_array_equal(mine, other)


@pytest.fixture
def measured(monkeypatch):
    """The number of candidates in each lot that reaches the float64 step."""
    from nearkin.search.gpu.card_rows import CardRows

    sizes, measure = [], CardRows._measure
    monkeypatch.setattr(CardRows, "_measure", lambda *given: sizes.append(len(given[-1])) or measure(*given))
    return sizes


@pytest.mark.parametrize(
    ("rows", "columns", "queries", "k"),
    [
        (1, 1, 1, 1),
        (5, 3, 4, 5),
        (129, 17, 3, 128),
        (700, 2, 130, 2),
        (2049, 32, 9, 8),
        (2049, 32, 9, 9),
        (4500, 128, 5, 1),
        (900, 129, 5, 3),
        (300, 200, 5, 10),
        (1500, 4, 2, 700),
    ],
)
def test_any_shape_matches_the_oracle_bit_for_bit(rng, rows, columns, queries, k):
    assert_exact(rng.normal(size=(rows, columns)), rng.normal(size=(queries, columns)), k)


@pytest.mark.parametrize("k", [3, 40])
@pytest.mark.parametrize("shape", SHAPES)
def test_awkward_values(rng, shape, k):
    assert_exact(*rows_and_queries(shape, rng, 800, 3, queries=5), k)


def test_rows_on_both_sides_of_the_clamp(rng):
    X = rng.normal(size=(1300, 3))
    X[::3, 0] = rng.choice([2.0**15, 2.0**16, 2.0**17], 434) + 40 * X[::3, 1]
    assert_exact(X, X[:30:3] + 0.5, 3)


@pytest.mark.parametrize("unit", [2.0**-1000, 2.0**-665, 2.0**-520, 2.0**510, 2.0**665, 2.0**990])
def test_huge_and_tiny_values(rng, unit, measured):
    X = rng.normal(size=(1300, 4))
    assert_exact(X, np.vstack([X[:2], rng.normal(size=(4, 4))]), 3, unit)
    assert sum(measured) < 100


def test_distances_that_overflow_tie_in_row_order():
    X = np.array([[1.7e308], [-1.7e308], [1.5e308], [1.6e308], [-1e308]])
    assert_same(
        Index(X, backend="gpu").nearest(X[1:2], 4), ([[0, 1.7e308 - 1e308, np.inf, np.inf]], [[1, 4, 0, 2]])
    )


@pytest.mark.parametrize("shape", ["gaussian", "offset", "outliers", "sentinels"])
def test_the_screen_rules_out_nearly_every_row_even_of_sorted_data(rng, shape, measured):
    X = SHAPES[shape](rng, 12_000, 4)
    ordinary = X[np.ptp(X, axis=1) < 10]
    assert_exact(X[np.argsort(X[:, 1])], ordinary[:20] + 0.01, 5)
    assert sum(measured) < 2 * 5 * 20


@pytest.mark.parametrize("k", [1, 4, 30])
def test_ties_and_leaving_out_match_the_cpu(rng, k):
    X = np.round(rng.normal(size=(2500, 3)), 1)
    gpu, cpu = Index(X, backend="gpu"), Index(X, backend="scan")
    ours = gpu.neighbours(X[:20] + 0.05, k)
    assert_same(ours, cpu.neighbours(X[:20] + 0.05, k))
    assert ours.counts.sum() > 20 * k
    assert_same(gpu.neighbours(None, k, leave_out=range(20)), cpu.neighbours(None, k, leave_out=range(20)))


@pytest.mark.parametrize("radius", [0, 0.01, 1, 2**0.5, np.inf])
def test_radius(rng, radius):
    X = rng.integers(12, size=(800, 3)).astype(float)
    for Q in (X[:4], X[:4] + 0.5):
        _, rows = Index(X, backend="gpu").within(Q, radius)
        assert_same(rows, oracle.within(oracle.euclidean(X, Q), radius))


def test_squared_distances_that_underflow_tie_in_row_order(rng):
    X = np.vstack([rng.normal(size=(900, 3)) * 1e-200, np.ones((1, 3))])
    assert Index(X, "sqeuclidean", "gpu").nearest(-X[:1], 3)[1].tolist() == [[0, 1, 2]]


@pytest.mark.parametrize("metric", ["sqeuclidean", "cosine", "correlation", "mahalanobis", "haversine"])
def test_metrics_that_reduce_to_euclidean(rng, metric):
    X, Q = (rng.normal(size=(rows, 2 if metric == "haversine" else 5)) / 2 for rows in (900, 4))
    gpu, cpu = Index(X, metric, "gpu"), Index(X, metric, "scan")
    assert_same(gpu.nearest(Q, 3), cpu.nearest(Q, 3))
    radii = cpu.nearest(Q, 6)[0][:, -1]
    assert_same(gpu.neighbours_within(Q, radii), cpu.neighbours_within(Q, radii))


@pytest.mark.parametrize(("k", "queries"), [(2, 140), (4, 140), (800, 9)])
def test_data_larger_than_the_card(rng, monkeypatch, k, queries):
    monkeypatch.setattr("nearkin.search.gpu.card.free_bytes", lambda device: 200_000)
    monkeypatch.setattr("nearkin.search.gpu.card._BYTES_PER_CELL", 8)
    X = np.round(rng.normal(size=(3000, 3)) * 8)
    gpu, cpu = Index(X, backend="gpu"), Index(X, backend="scan")
    card = gpu._store._card
    assert 0 < len(card._resident) < len(card._firsts)
    assert_same(gpu.neighbours(X[:queries], k), cpu.neighbours(X[:queries], k))
    assert_same(gpu.neighbours_within(X[:9], k / 100), cpu.neighbours_within(X[:9], k / 100))


@pytest.mark.parametrize("dtype", [torch.float64, torch.float32, torch.bfloat16, torch.int32])
def test_tensors_in_and_out(rng, dtype):
    X, Q = (torch.tensor(rng.normal(size=(3, rows)) * 4).to(DEVICE, dtype).T for rows in (900, 6))
    expected = oracle.nearest(oracle.euclidean(X.double().cpu().numpy(), Q.double().cpu().numpy()), 3)
    index = Index(X, backend="gpu")
    X.zero_()
    answers = index.nearest(Q, 3)
    assert [answer.device for answer in answers] == [Q.device] * 2
    assert_same([answer.cpu() for answer in answers], expected)
    assert_same(pickle.loads(pickle.dumps(index)).nearest(Q.double().cpu().numpy(), 3), expected)


def test_every_kind_of_search_takes_tensors(rng):
    X = rng.normal(size=(60, 3))
    tensor = torch.tensor(X, device=DEVICE, requires_grad=True)
    for metric in ("euclidean", "cosine"):
        gpu, cpu = Index(tensor, metric, "gpu"), Index(X, metric, "scan")
        assert_same(gpu.nearest(None, 2), cpu.nearest(None, 2))
        assert_same(gpu.neighbours(tensor[:5], 2), cpu.neighbours(tensor[:5], 2))
        assert_same(gpu.neighbours_within(tensor[:5], 1), cpu.neighbours_within(X[:5], 1))
        assert gpu.nearest(tensor[:0], 2)[1].shape == (0, 2)
        assert len(gpu.within(X[:0], 1)[1]) == 0


def test_radii_rows_and_weights_may_be_on_the_card_too(rng, monkeypatch):
    monkeypatch.setattr(torch.Tensor, "__array__", lambda *_, **__: pytest.fail("This fails on a card."))
    X, w, radii, left_out = given = rng.normal(size=(60, 3)), np.arange(3.0), np.ones(5), np.arange(5)
    expected = Index(X, w=w).neighbours_within(None, radii, leave_out=left_out)
    X, w, radii, left_out = (torch.tensor(values, device=DEVICE) for values in given)
    assert_same(Index(X, backend="gpu", w=w).neighbours_within(None, radii, leave_out=left_out), expected)


def test_estimators_take_the_backend_and_tensors(rng, measured):
    X, y = rng.integers(9, size=(300, 2)), rng.integers(3, size=300)
    rows, labels = torch.tensor(X, device=DEVICE).bfloat16(), torch.tensor(y, device=DEVICE)
    ours = KNeighborsClassifier(7, backend="gpu").fit(rows, labels).predict_proba(rows[:9])
    assert measured
    assert_same(ours, KNeighborsClassifier(7).fit(X, y).predict_proba(X[:9]))


def test_commands_take_the_backend(rng, tmp_path, measured):
    data, model = tmp_path / "rows.csv", tmp_path / "model"
    np.savetxt(data, rng.normal(size=(60, 3)), delimiter=",", header="a,b,y", comments="")
    fit = ("fit", data, "--target", "y", "--metric", "standard", "--model", model, "--json")
    for command in (fit, ("predict", model, data), ("evaluate", model, data, "--json")):
        measured.clear()
        assert run(*command, "--backend", "gpu")[:2] == (0, run(*command).out)
        assert measured


def test_bad_requests(rng):
    X = torch.tensor(rng.normal(size=(9, 3)), device=DEVICE)
    with pytest.raises(InputError, match="cannot search with the metric 'manhattan'"):
        Index(X, "manhattan", "gpu")
    index = Index(X, backend="gpu")
    with pytest.raises(InputError, match="Q has 2 columns"):
        index.nearest(X[:, :2], 1)
    X[4, 1] = torch.nan
    with pytest.raises(InputError, match="Q holds NaN at row 4, column 1"):
        index.nearest(X, 1)
    with pytest.raises(InputError, match="X holds NaN at row 4, column 1"):
        Index(X, backend="gpu")


@pytest.mark.skipif(DEVICE == "cpu", reason="too slow under the interpreter")
@pytest.mark.parametrize(("columns", "k"), [(3, 10), (32, 100), (64, 2000), (128, 10), (576, 10)])
def test_a_large_job_on_a_real_card(rng, columns, k):
    X, Q = rng.normal(size=(200_000, columns)), rng.normal(size=(1000, columns))
    assert_same(Index(X, backend="gpu").nearest(Q, k), Index(X, backend="scan").nearest(Q, k))
