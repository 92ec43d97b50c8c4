import os
import signal
import subprocess
import sys
import time

import polars as pl
import pytest

from nearkin.model.model_file import save
from tests.cli.running import run
from tests.model.building import build, customers, predict


@pytest.fixture(scope="module")
def predictor():
    return build(customers(), "bought", id="key", shrinkage=1)


@pytest.fixture(autouse=True)
def files(predictor, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save(predictor, "model")
    customers(50, seed=1).write_csv("new.csv")


@pytest.mark.parametrize(
    ("name", "read"),
    [("out.csv", pl.read_csv), ("out.parquet", pl.read_parquet), ("out.jsonl", pl.read_ndjson)],
)
def test_each_format_holds_the_predictions(predictor, name, read):
    status, out, err = run("predict", "model", "new.csv", "-o", name)
    assert (status, out) == (0, "")
    assert f"Wrote 50 predictions to {name}." in err
    assert read(name).rows() == predict(predictor, customers(50, seed=1)).rows()


def test_standard_input_to_standard_output(tmp_path):
    run("predict", "model", "new.csv", "-o", "out.csv")
    piped = run("predict", "model", "-", stdin=(tmp_path / "new.csv").read_bytes())
    assert piped.out == (tmp_path / "out.csv").read_text()


def test_a_file_of_many_batches_gives_the_rows_and_warning_of_one_table(predictor):
    new = customers(150_000, seed=1).with_columns(pl.col("balance") * 100)
    new.write_csv("large.csv")
    _, _, err = run("predict", "model", "large.csv", "-o", "out.parquet")
    new = pl.read_csv("large.csv")
    assert pl.read_parquet("out.parquet").equals(predict(predictor, new))
    assert err.count("Warning: Column 'balance' has shifted") == 1


@pytest.mark.parametrize("name", ["model", "new.csv"])
def test_an_input_is_never_overwritten(tmp_path, name):
    before = (tmp_path / name).read_bytes()
    status, _, err = run("predict", "model", "new.csv", "-o", f"./{name}")
    assert (status, (tmp_path / name).read_bytes()) == (1, before)
    assert "also an input" in err


def test_a_bad_row_leaves_the_old_output(tmp_path):
    (tmp_path / "out.csv").write_text("old")
    with (tmp_path / "new.csv").open("a") as file:
        file.write("x,forty,1,cook,2020-01-01,no,top,1\n")
    status, _, err = run("predict", "model", "new.csv", "-o", "out.csv")
    assert (status, (tmp_path / "out.csv").read_text()) == (1, "old")
    assert "line 52" in err


def test_swapped_arguments_are_explained():
    assert "new.csv is not a nearkin model file" in run("predict", "new.csv", "model").err


def test_an_id_that_looks_like_a_formula_stays_text():
    customers(1).with_columns(key=pl.lit("=1+1")).write_csv("new.csv")
    assert run("predict", "model", "new.csv").out.splitlines()[1].startswith("'=1+1,")


def test_an_absent_id_is_mentioned():
    customers(2).drop("key").write_csv("new.csv")
    status, out, err = run("predict", "model", "new.csv")
    assert (status, out.splitlines()[0]) == (0, "prediction,probability,note")
    assert "'key'" in err


def test_predict_and_explain_load_no_library_that_they_do_not_need():
    script = (
        "import sys; from nearkin.cli import app;"
        "assert not any(app.run([name, 'model', 'new.csv']) for name in ('predict', 'explain'));"
        "sys.exit(sorted({'sklearn', 'scipy.linalg', 'matplotlib', 'pandas'} & set(sys.modules)) or 0)"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals")
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_leaves_the_old_output_and_nothing_else(tmp_path, number):
    (tmp_path / "out.csv").write_text("old")
    before = set(tmp_path.iterdir())
    with subprocess.Popen(
        [sys.executable, "-m", "nearkin", "predict", "model", "-", "-o", "out.csv"],
        stdin=subprocess.PIPE,
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background job ignores it
    ) as process:
        while set(tmp_path.iterdir()) == before and process.poll() is None:
            time.sleep(0.05)
        time.sleep(0.2)
        process.send_signal(number)
        assert process.wait(60) == 128 + number
        assert b"Traceback" not in process.stderr.read()
    assert (set(tmp_path.iterdir()), (tmp_path / "out.csv").read_text()) == (before, "old")


def test_bank_balances_in_cents_are_named_and_capitals_change_nothing(data):
    bank = pl.read_csv(data / "bank.csv", separator=";")
    save(build(bank[::2], "y", bank.drop("y", "duration").columns, k=31), "model")
    capitals = pl.col(pl.String).str.to_uppercase()
    outcomes = []
    for change in (pl.col("balance"), capitals, pl.col("balance") * 100):
        bank[1::2].with_columns(change).write_csv("new.csv")
        outcomes.append(run("predict", "model", "new.csv"))
    clean, shouted, cents = outcomes
    assert shouted == clean
    assert ("Warning" in clean.err, cents.err.count("Warning")) == (False, 1)
    assert "'balance'" in cents.err


def test_a_call_list_of_stored_customers():
    customers().with_columns(phone=pl.format("0{}", pl.int_range(300) + 1000)).write_csv("past.csv")
    inputs = ["--inputs", "age", "--inputs", "balance", "--metric", "standard"]
    run("fit", "past.csv", "--target", "bought", "--id", "key", *inputs, "--model", "own")
    everyone = pl.read_csv(
        run("predict", "own", "past.csv", "--keep", "phone").out.encode(), infer_schema=False
    )
    status, _, err = run("predict", "own", "past.csv", "--keep", "phone", "--top", 20, "-o", "calls.csv")
    best = everyone.sort(pl.col("probability").cast(float), descending=True, maintain_order=True)[:20]
    assert (status, pl.read_csv("calls.csv", infer_schema=False).rows()) == (0, best.rows())
    assert best["phone"].str.starts_with("01").all()
    assert "Wrote 20 predictions" in err and "stores 300 of the rows" in err and "doubt" not in err
