import json

import polars as pl
import pytest

from nearkin.model.model_file import save
from nearkin.report.explanation_text import explanation_text
from tests.cli.running import run
from tests.model.building import build, customers, explain


@pytest.fixture
def explained(tmp_path, monkeypatch):
    monkeypatch.setenv("COLUMNS", "110")

    def explained(predictor, frame, *options):
        save(predictor, tmp_path / "model")
        frame.write_csv(tmp_path / "new.csv")
        return run("explain", tmp_path / "model", tmp_path / "new.csv", *options)

    return explained


@pytest.mark.parametrize("row", [1, 150_000])
def test_json_is_the_explanation_of_that_row(explained, row):
    predictor, new = build(customers(), "plan", id="key", k=30, shrinkage=1), customers(row + 1, seed=1)
    [expected] = explain(predictor, new.slice(row - 1, 1), first_row=row)
    assert json.loads(explained(predictor, new, "--row", row, "--json").out) == expected.as_json()


@pytest.mark.parametrize(("row", "words"), [(0, "counted from 1"), (4, "has 3 rows")])
def test_a_row_that_is_not_there(explained, row, words):
    status, out, err = explained(build(customers(), "bought"), customers(3), "--row", row)
    assert (status, out) == (1, "")
    assert words in err


def test_the_screen_shows_weights_that_make_the_probability(explained):
    frame = pl.DataFrame({"x": [0] * 1000 + [1] * 1000, "y": ["no"] * 100 + ["yes"] * 900 + ["no"] * 1000})
    out = explained(build(frame, "y", ["x"], k=6, shrinkage=2), frame.head(1), "--neighbours", 2).out
    lines = [" ".join(line.split()) for line in out.splitlines()]
    assert lines[0] == "Row 1: predicted y = yes; the probability of yes is 0.7875"  # 0.675 + 0.25 * 0.45
    assert lines[6:9] == ["98 more no 0.0735 0", "900 more yes 0.6750 0", "base rate 45.0% yes 0.2500"]


def test_a_regression_shows_its_interval_and_its_reasons(explained):
    predictor = build(customers(), "spend", k=40, ridge=0.001, margin=5, shrinkage=1)
    out = explained(predictor, customers(1, seed=1).with_columns(age=95, job=pl.lit("diver"))).out
    for words in (
        "90% interval",
        "unseen category: job",
        "all rows",
        "Adjust for age",
        "remains is largest in job",
    ):
        assert words in " ".join(out.split())


def test_a_wide_table_fits_the_screen(explained, rng):
    frame = pl.DataFrame(rng.normal(size=(50, 41)), [*(f"input {n}" for n in range(40)), "y"])
    lines = explained(build(frame, "y", frame.columns[:-1], k=30), frame.head(1)).out.splitlines()
    assert len(lines) <= 24
    assert max(map(len, lines)) <= 110
    assert "more inputs" in lines[-1]


def test_users_text_stays_text(explained):
    labels = ["[red]a[/red]", "\x1b[2J:smile:"]
    frame = pl.DataFrame({"[/b]": labels * 5, "<i>y": labels * 5})
    out = explained(build(frame, "<i>y", ["[/b]"], k=10), frame.head(1)).out
    assert "\x1b" not in out
    assert all(text in out for text in ("[/b]", "<i>y", "[red]a[/red]", "\\x1b[2J:smile:"))


def test_the_library_prints_what_the_command_does(explained):
    predictor, new = build(customers(), "plan"), customers(1, seed=1)
    assert explanation_text(explain(predictor, new)[0]) + "\n" == explained(predictor, new).out


def test_a_row_is_found_by_its_id(explained):
    predictor, new = build(customers(), "bought", id="key"), customers(150_000, seed=1)
    by_id = explained(predictor, new, "--id", "c1-140000", "--show", "job")
    assert by_id == explained(predictor, new, "--row", 140_001, "--show", "job")
    assert by_id.out.split("Distance")[1].split()[0] == "job"


@pytest.mark.parametrize(
    ("id", "options", "words"),
    [
        ("key", ["--id", "c0-9"], "No row of new.csv has 'c0-9'"),
        ("key", ["--id", "c0-1"], "Rows 2 and 5"),
        ("key", ["--id", "c0-1", "--row", 1], "Give one of them"),
        (None, ["--id", "c0-1"], "fitted without --id"),
    ],
)
def test_an_id_that_names_no_single_row(explained, id, options, words):
    status, out, err = explained(build(customers(), "bought", id=id), pl.concat([customers(3)] * 2), *options)
    assert (status, out) == (1, "")
    assert words in " ".join(err.split())
