import multiprocessing
import warnings

import numpy as np
import pandas as pd
import polars as pl
import pytest

import nearkin

pytestmark = [
    pytest.mark.skipif(
        "fork" not in multiprocessing.get_all_start_methods(), reason="this system cannot fork"
    ),
    pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning"),
]
inherited = {}


def everything(folder):
    model, table, polars = inherited["model"], inherited["table"], inherited["polars"]
    with warnings.catch_warnings(record=True, action="always") as caught:
        model.predict(table.assign(a=100 * table.a + 500))
    try:
        model.predict({"a": [1.0]})
    except nearkin.InputError as error:
        refusal = str(error)
    refitted = nearkin.fit(data=folder / "table.csv", target="y", metric="standard", k=3)
    refitted.save(folder / "m.nearkin")
    return [
        model.predict(table).probability.tolist(),
        model.predict(polars)["prediction"].to_list(),
        model.predict(inherited["arrow"]).to_pydict(),
        nearkin.load(folder / "m.nearkin").predict(folder / "table.csv")["probability"].to_list(),
        str(model.explain(table[:1])[0]),
        model.evaluate(table).holdout.brier,
        nearkin.TableEncoder().fit(table).transform(polars).tolist(),
        [str(each.message) for each in caught],
        refusal,
    ]


def test_a_forked_worker_gives_the_parents_answers(rng, tmp_path):
    a = rng.normal(size=3000)
    table = pd.DataFrame({"a": np.where(a > 2, np.nan, a), "b": rng.choice(["x", "z"], 3000), "y": a > 0})
    table.to_csv(tmp_path / "table.csv", index=False)
    polars = pl.concat([pl.from_pandas(table)[:999], pl.from_pandas(table)[999:]])
    polars = polars.with_columns(pl.col("b").cast(pl.Categorical))
    model = nearkin.fit(table, "y", metric="standard", k=5)
    inherited.update(model=model, table=table, polars=polars, arrow=polars.to_arrow())
    expected = everything(tmp_path)
    assert "shifted" in expected[-2][0]
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(everything, [tmp_path]).get(120) == expected
        parts = pool.map_async(model.predict, [table[:1000], table[1000:]]).get(120)
    assert pd.concat(parts).equals(model.predict(table))
