"""Files that the first release saved, from simulated data. They stay as they are, and must always open."""

from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import nearkin

FOLDER = Path(__file__).with_name("version-1")
NAMES = ["standard", "many-levels", "mutual-information", "mahalanobis", "learned-classes", "learned-values"]


@pytest.mark.parametrize("name", NAMES)
def test_predictions_are_those_recorded(name):
    predictions = nearkin.load(FOLDER / f"{name}.nearkin").predict(FOLDER / "new.csv")
    recorded = pl.read_csv(FOLDER / f"{name}.csv", schema=predictions.schema)
    assert_frame_equal(predictions.drop("note"), recorded.drop("note"), rel_tol=1e-9, abs_tol=1e-12)
    assert predictions["note"].is_null().equals(recorded["note"].is_null())


@pytest.mark.parametrize("name", NAMES)
def test_the_evaluation_still_shows_and_new_rows_are_scored(name):
    model = nearkin.load(FOLDER / f"{name}.nearkin")
    assert model.evaluation.verdict.headline in str(model.evaluation)
    assert model.evaluate(FOLDER / "new.csv").rows.holdout == 24


def test_its_intervals_have_one_level():
    with pytest.raises(nearkin.InputError, match="only a 90% interval"):
        nearkin.load(FOLDER / "learned-values.nearkin").predict(FOLDER / "new.csv", level=0.8)


@pytest.mark.parametrize("name", NAMES)
def test_saved_again_it_predicts_the_same(name, tmp_path):
    model = nearkin.load(FOLDER / f"{name}.nearkin")
    model.save(tmp_path / "again")
    again = nearkin.load(tmp_path / "again")
    assert_frame_equal(again.predict(FOLDER / "new.csv"), model.predict(FOLDER / "new.csv"), check_exact=True)
    assert again.evaluation.as_json() == model.evaluation.as_json()
