"""A row that the model stores is predicted as if it were new."""

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import nearkin
from nearkin.space.space import METRICS
from tests.study import simulated
from tests.study.simulated import coin, columns, take


def is_noted(predictions):
    return predictions["note"].str.starts_with("stored case").fill_null(False).to_numpy()


def brier(model, table):
    return np.mean((model.predict(table)["probability"].to_numpy() - table["y"]) ** 2)


def noisy(rng, rows, width=12):
    X = rng.normal(size=(rows, width))
    return columns(X, coin(rng, X[:, 0] + X[:, 1] * X[:, 2]))


def test_the_answer_is_that_of_the_nearest_others(rng):
    X, y = rng.normal(size=(150, 1)), rng.normal(size=150)
    predictions = nearkin.fit(columns(X, y), "y", metric="standard", k=3).predict(columns(X, y))
    others = np.abs(X - X.T).argsort()[:, 1:4]
    np.testing.assert_allclose(predictions["prediction"], y[others].mean(axis=1))
    assert is_noted(predictions).all()


@pytest.mark.parametrize("metric", METRICS)
def test_stored_rows_do_no_better_than_new_ones(rng, metric):
    past, new = noisy(rng, 1000), noisy(rng, 3000)
    model = nearkin.fit(past, "y", metric=metric)
    assert 0.88 < brier(model, past) / brier(model, new) < 1.15
    assert not is_noted(model.predict(new)).any()


@pytest.mark.parametrize("options", [{}, {"time": "when"}, {"large": True}])
def test_a_learned_metric_has_not_learned_the_row(rng, monkeypatch, options):
    if options.get("large"):
        monkeypatch.setattr("nearkin.train.folds._LARGE", 100)
    X, y = rng.normal(size=(400, 30)), rng.integers(2, size=400)
    table = columns(X, y, when=np.arange(400))
    predictor = nearkin.fit(table, "y", metric="learned", time=options.get("time")).predictor
    seen = {}
    member = nearkin.space.learned.learning._member

    def watched(training, fold, *rest):
        seen[len(seen)] = {tuple(row) for row in training.matrix[fold.known]}
        return member(training, fold, *rest)

    monkeypatch.setattr("nearkin.space.learned.learning._member", watched)
    nearkin.fit(table, "y", metric="learned", time=options.get("time"))
    for values, part in zip(predictor.stored.values, predictor.cross_fit.parts, strict=True):
        assert all(tuple(values) not in seen[each] for each in (seen if part < 0 else [part]))


@pytest.mark.parametrize("noise", [0, 0.01])
def test_copies_do_not_speak_for_a_row(rng, noise):
    X, y = rng.normal(size=(300, 4)).repeat(3, axis=0), rng.integers(2, size=300).repeat(3)
    table = columns(X + noise * rng.normal(size=X.shape), y)
    assert brier(nearkin.fit(table, "y", metric="standard", k=1), table) > 0.4


def test_a_lone_pair_of_twins_and_a_group_do_not_either(rng):
    table = take(simulated.smooth(rng, 300), np.r_[:300, 0])
    [explained] = nearkin.fit(table, "y", metric="standard", k=3).explain(take(table, [0]))
    assert min(each.distance for each in explained.neighbours) > 0
    table = simulated.visits(rng)
    assert brier(nearkin.fit(table, "y", metric="standard", k=1, group="who"), table) > 0.35


def test_where_inputs_repeat_by_chance_only_the_id_tells(rng):
    table = simulated.xor(rng, 200) | {"key": np.char.add("c", np.arange(200).astype(str))}
    model = nearkin.fit(table, "y", id="key", metric="standard", k=1)
    same = (
        np.column_stack([table[f"x{j}"] for j in range(3)])[:, None]
        == np.column_stack([table[f"x{j}"] for j in range(3)])
    ).all(axis=2)
    known, strangers = model.predict(table), model.predict(table | {"key": np.char.add("n", table["key"])})
    np.testing.assert_allclose(strangers["probability"], same @ table["y"] / same.sum(axis=1))
    np.testing.assert_allclose(
        known["probability"], (same @ table["y"] - table["y"]) / (same.sum(axis=1) - 1)
    )
    assert is_noted(known).all()
    assert not is_noted(strangers).any()
    assert not is_noted(model.predict(table | {"x0": np.where(table["x0"] == "no", "yes", "no")})).any()


def test_a_point_of_a_grid_is_no_stored_case():
    grid = np.mgrid[:12, :12].reshape(2, -1).T * 0.5
    model = nearkin.fit(columns(grid, grid.sum(axis=1)), "y", metric="standard", k=1)
    np.testing.assert_allclose(model.predict(columns(grid, 0 * grid[:, 0]))["prediction"], grid.sum(axis=1))


def test_rare_rows_are_known_again_where_common_ones_repeat(rng):
    def draw(rows):
        common = rng.random(rows) < 0.5
        X = np.where(common[:, None], rng.integers(3, size=(rows, 3)), rng.normal(size=(rows, 3)))
        return columns(X, rng.integers(2, size=rows)), common

    (past, common), (new, _) = draw(600), draw(600)
    model = nearkin.fit(past, "y", metric="standard", k=3)
    assert (is_noted(model.predict(past)) == ~common).all()
    assert not is_noted(model.predict(new)).any()


@pytest.mark.parametrize("metric", ["standard", "mutual-information", "learned"])
def test_explain_a_saved_model_and_any_batch_agree(rng, tmp_path, metric):
    table = pl.DataFrame(take(simulated.smooth(rng, 200, noise=0.1), np.r_[:200, :30]))
    model = nearkin.fit(table, "y", metric=metric, model=tmp_path / "m")
    rows = pl.concat([table[20:45], pl.DataFrame(simulated.smooth(rng, 10))]).sample(35, shuffle=True, seed=0)
    predictions = model.predict(rows)
    assert is_noted(predictions).sum() == 25
    assert_frame_equal(nearkin.load(tmp_path / "m").predict(rows), predictions, check_exact=True)
    assert_frame_equal(pl.concat(model.predict(rows[[at]]) for at in range(35)), predictions, rel_tol=1e-12)
    for explained, (prediction, lower, upper, note) in zip(
        model.explain(rows), predictions.rows(), strict=True
    ):
        assert (explained.lower, explained.upper, explained.note) == (
            pytest.approx(lower),
            pytest.approx(upper),
            note,
        )
        behind = sum(each.weight * table["y"][each.row - 1] for each in explained.neighbours)
        assert behind + explained.base.weight * explained.base.mean == pytest.approx(prediction)
        assert min(each.distance for each in explained.neighbours) > 0


@pytest.mark.parametrize("export", ["digits", "float32", "float id", "padded id"])
def test_a_row_is_known_again_after_an_export(rng, export):
    inputs = rng.integers(3, size=(300, 2)) if "id" in export else rng.lognormal(size=(300, 8))
    table = pl.DataFrame(columns(inputs * 1.0, rng.integers(2, size=300), key=np.arange(1, 301)))
    model = nearkin.fit(table, "y", id="key", metric="standard", k=3)
    exported = {
        "digits": lambda: table.drop("key").with_columns(pl.col(pl.Float64).round_sig_figs(15)),
        "float32": lambda: table.cast({pl.Float64: pl.Float32}),
        "float id": lambda: table.cast({"key": pl.Float64}),
        "padded id": lambda: table.with_columns(pl.col("key").cast(str).str.zfill(5)),
    }[export]()
    assert is_noted(model.predict(exported)).all()


def test_a_file_of_rows_that_cannot_be_told_from_new_ones_gets_a_warning(rng, recwarn):
    past, new = (columns(rng.integers(4, size=(800, 6)), rng.integers(2, size=800)) for _ in range(2))
    model = nearkin.fit(past, "y", metric="standard")
    model.predict(new)
    assert not recwarn
    with pytest.warns(UserWarning, match="named by id="):
        model.predict(past)
