import numpy as np
import pytest

import nearkin
from nearkin.tables.columns import Column
from nearkin.train.near_copies import near_copies
from tests.study import simulated
from tests.study.simulated import columns, evaluation_of, take


def jittered(rng, rows=700, width=5, times=4, noise=0.01):
    """The best possible error is 25%."""
    X = rng.normal(size=(rows, width))
    y, family = (X[:, 0] > 0) ^ (rng.random(rows) < 0.25), rng.permutation(np.arange(rows).repeat(times))
    return X[family] + noise * rng.normal(size=(len(family), width)), y[family] * 1, family


def found(X, y, categories=0):
    kinds = ["number"] * (X.shape[1] - categories) + ["category"] * categories
    return near_copies(X, [Column(str(at), kind) for at, kind in enumerate(kinds)], y)


@pytest.mark.parametrize(
    "options",
    [{}, {"width": 3}, {"width": 40, "noise": 0.1}, {"noise": 1e-9}, {"times": 2}, {"rows": 60, "times": 30}],
)
def test_each_family_is_found_whole(rng, options):
    X, y, family = jittered(rng, **options)
    copies = found(X, y)
    assert len({*zip(family, copies, strict=True)}) == len(set(family))
    assert len(set(copies)) > 0.95 * len(set(family))


def test_so_are_a_few_among_categories_gaps_and_amounts(rng):
    X = np.column_stack([rng.lognormal(size=(1000, 3)) * [1, 1e6, 1e-6], rng.integers(5, size=1000)])
    X[rng.random(1000) < 0.2, 0] = np.nan
    rows = np.r_[:1000, :100]
    noisy = X[rows] * (1 + 0.001 * rng.normal(size=(1100, 4)) * [1, 1, 1, 0])
    copies = found(noisy, rng.normal(size=1000)[rows], categories=1)
    assert np.mean(copies[1000:] == copies[:100]) > 0.97
    assert len(set(copies)) > 980


@pytest.mark.parametrize("width", [1, 2, 3, 8])
@pytest.mark.parametrize("draw", ["uniform", "normal", "lognormal", "standard_cauchy"])
def test_dense_smooth_data_has_none(rng, width, draw):
    X = getattr(rng, draw)(size=(5000, width))
    assert found(X, np.sin(3 * X).sum(axis=1)) is None
    assert found(X.round(2), (X[:, 0] > 0.5) * 1) is None
    assert found(np.column_stack([X, rng.integers(900, size=5000)]), X[:, 0], categories=1) is None


def test_nor_have_a_trajectory_tight_classes_or_true_replicates(rng):
    t = np.linspace(0, 30, 3000)
    assert found(np.column_stack([t * np.sin(t), t * np.cos(t)]), t) is None
    X, _, family = jittered(rng, rows=100, times=10)
    assert found(X, family) is None
    assert found(X, rng.normal(size=1000)) is None


@pytest.mark.parametrize("width", [2, 5])
def test_they_do_not_flatter_the_score(rng, width):
    evaluation = evaluation_of(columns(*jittered(rng, width=width)[:2]))
    assert evaluation.holdout.error > 0.18
    assert "near-copies" in next(each.message for each in evaluation.findings if each.code == "copies")


def test_nor_from_a_separate_file(rng):
    table = columns(*jittered(rng, times=2)[:2])
    model = nearkin.fit(take(table, np.r_[:700]), "y", metric="standard", k=1)
    evaluation = model.evaluate(take(table, np.r_[700:1400]))
    assert evaluation.holdout.error > 0.28
    assert 300 < evaluation.rows.holdout < 400
    assert "copies" not in [
        each.code for each in model.evaluate(simulated.logistic(rng) | {"x4": rng.normal(size=600)}).findings
    ]


@pytest.mark.parametrize(("width", "noise"), [(5, 0.1), (3, 0.05), (10, 0.2), (30, 0.2)])
def test_nor_does_larger_noise_flatter(rng, width, noise):
    assert evaluation_of(columns(*jittered(rng, width=width, noise=noise)[:2])).holdout.error > 0.18


@pytest.mark.parametrize("classes", [False, True])
def test_towns_and_the_settings_of_an_experiment_are_no_copies(rng, classes):
    town = rng.integers(40, size=1000)
    X = 5 * rng.normal(size=(40, 2))[town] + 0.03 * rng.normal(size=(1000, 2))
    assert found(X, town % 2 if classes else rng.normal(size=40)[town] + 0.3 * rng.normal(size=1000)) is None
    settings = np.mgrid[:8, :8].reshape(2, -1).T.repeat(30, axis=0)
    y = np.sin(settings).sum(axis=1) + 0.1 * rng.normal(size=len(settings))
    assert found(settings + 0.01 * rng.normal(size=settings.shape), (y > 0) * 1 if classes else y) is None


def test_nor_are_rows_that_share_their_categories_and_differ_in_a_year(rng):
    series = rng.integers(700, size=3000)
    years = rng.integers(1980, 2020, 700)[series] + rng.integers(4, size=3000)
    assert found(np.column_stack([years * 1.0, series]), series % 12, categories=1) is None
