"""The commands fit, evaluate and demo."""

import html
import inspect
import json
import re
import subprocess
import sys
from dataclasses import asdict

import numpy as np
import polars as pl
import pytest

import nearkin
from nearkin.cli.fit import fit
from nearkin.tables.options import ReadOptions
from tests.cli.running import run
from tests.study.simulated import logistic


@pytest.fixture
def past(rng, tmp_path):
    pl.DataFrame(logistic(rng)).write_csv(tmp_path / "past.csv")
    return tmp_path / "past.csv"


def test_each_option_is_a_keyword_with_the_same_default():
    options = {name: each.default for name, each in inspect.signature(fit).parameters.items()}
    del options["as_json"], options["reading"]
    options |= asdict(ReadOptions()) | {"holdout": float(options["holdout"]), "missing": None, "real": None}
    assert options == {name: each.default for name, each in inspect.signature(nearkin.fit).parameters.items()}


def test_json_is_the_librarys_evaluation(past):
    outcome = run("fit", past, "--target", "y", "--k", "5", "--costs", "1,3", "--holdout", "0.25", "--json")
    result = json.loads(outcome.out)
    assert result == nearkin.fit(past, "y", k=5, costs=(1, 3), holdout=0.25).evaluation.as_json()
    assert (result["task"], result["k"], result["rows"]["holdout"]) == ("classification", 5, 150)
    assert None not in [result["holdout"][key] for key in ("error_interval", "auc", "brier", "log_loss")]


def test_evaluate_scores_a_saved_model(past, rng, tmp_path):
    model, report, new = tmp_path / "model", tmp_path / "report.html", pl.DataFrame(logistic(rng, 200))
    fitted = run("fit", past, "--target", "y", "--metric", "standard", "--model", model)
    assert (fitted.status, len(fitted.out.splitlines()) <= 24) == (0, True)
    outcome = run("evaluate", model, "-", "--json", "--report", report, stdin=new.write_csv().encode())
    wrong = nearkin.load(model).predict(new)["prediction"].cast(int) != new["y"]
    assert json.loads(outcome.out)["holdout"]["error"] == pytest.approx(wrong.mean())
    assert "Better than the baseline" in report.read_text()
    assert "also an input" in run("evaluate", model, past, "--report", model).err


def test_a_mistake_is_one_message(past):
    outcome = run("fit", past, "--target", "y", "--exclude", "x11")
    assert (outcome.status, outcome.out) == (1, "")
    assert outcome.err.endswith("There is no column 'x11'. Did you mean 'x1'?\n")


def test_users_text_stays_text(rng, tmp_path):
    name, label, table = "<b>$x^$</b>[red]", "<i>$y_$", logistic(rng, 200)
    table |= {name: rng.normal(5 * table["y"]), "y": np.array(["\x1b[2Jno", label])[table["y"]]}
    pl.DataFrame(table).write_csv(tmp_path / "odd.csv")
    outcome = run("fit", tmp_path / "odd.csv", "--target", "y", "--k", "5", "--report", tmp_path / "odd.html")
    page = (tmp_path / "odd.html").read_text()
    for text in (name, label):
        assert (text in outcome.out, text in page, html.escape(text) in page) == (True, False, True)
    assert "\x1b" not in outcome.out


@pytest.mark.parametrize(
    ("script", "heavy"),
    [
        ("nearkin.fit(path, 'y')", "sklearn matplotlib scipy.stats"),
        ("m = nearkin.load(path + '.m'); m.predict(path); m.evaluation", "sklearn matplotlib scipy.special"),
    ],
)
def test_slow_libraries_stay_out(past, script, heavy):
    nearkin.fit(past, "y", model=f"{past}.m")
    code = f"import sys, nearkin; path = sys.argv[1]; {script}; print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", code, past], capture_output=True, text=True, check=True)
    assert not set(heavy.split()) & set(modules.stdout.split())


def test_the_demo_catches_its_planted_column_and_nears_the_best_error(tmp_path):
    outcome = run("demo", "--folder", tmp_path)
    assert outcome.status == 0
    assert outcome.out.count("dominant-input: 'call_seconds'") == 1
    best = float(re.search(r"error below\s([\d.]+)%", outcome.out)[1])
    flattered, honest, real = map(float, re.findall(r"it is wrong ([\d.]+)%", outcome.out))
    assert flattered < best - 5 < honest < best + 5
    assert real < 8
    assert (tmp_path / "campaign.html").exists()
