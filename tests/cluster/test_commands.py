import json
import os
import socket
import subprocess
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import nearkin
from tests.cli.running import run

pytest.importorskip("distributed")
from nearkin.cluster.connection import local_cluster


def customers(rows, seed):
    rng = np.random.default_rng(seed)
    age, balance = rng.normal(40, 9, rows), rng.normal(900, 300, rows)
    bought = np.where(age + rng.normal(0, 6, rows) > 45, "yes", "no")
    return pl.DataFrame({"key": np.arange(rows), "age": age, "balance": balance, "bought": bought})


@pytest.fixture(scope="module")
def model():
    return nearkin.fit(customers(400, 0), "bought", id="key", k=9, metric="standard")


@pytest.fixture(autouse=True)
def files(model, tmp_path, monkeypatch):
    """Rows sorted by age, so that each part alone looks shifted, and a few copies of stored rows."""
    monkeypatch.chdir(tmp_path)
    model.save("model")
    rows = pl.concat([customers(570, 1), customers(400, 0)[:30]]).sort("age")
    rows.write_parquet("whole")
    Path("parts/late").mkdir(parents=True)
    for name, part in {"1": rows[:200], "2": rows[:0], "10": rows[200:400], "late/0": rows[400:]}.items():
        part.write_parquet(f"parts/{name}.parquet")


def predictions():
    return pl.concat(pl.read_parquet(f"out/{name}.parquet") for name in ("1", "2", "10", "late/0"))


def test_a_local_cluster_predicts_each_part_as_one_file_would(model):
    status, out, err = run("predict", "model", "parts", "-o", "out", "--scheduler", "local", "--jobs", 1)
    assert (status, out) == (0, "")
    assert "Wrote 600 predictions to out." in err
    assert "shifted" not in err
    assert predictions().equals(model.predict("whole"))


def test_shifts_are_counted_over_all_parts(client):
    for part in Path("parts").rglob("*.parquet"):
        pl.read_parquet(part).with_columns(pl.col("balance") * 100).drop("key").write_parquet(part)
    err = run("predict", "model", "parts", "-o", "out", "--scheduler", client.scheduler.address).err
    assert "Column 'balance' has shifted" in err
    assert "1.parquet has no column 'key'" in err


def test_evaluating_parts_gives_the_result_of_one_file(client):
    status, out, _ = run("evaluate", "model", "parts", "--json", "--scheduler", client.scheduler.address)
    assert status == 0
    assert json.loads(out) == json.loads(
        run("evaluate", "model", "whole", "--json").out.replace("whole", "parts")
    )
    assert [finding["code"] for finding in json.loads(out)["findings"]] == ["copies"]


def test_a_bad_part_is_named_and_nothing_is_written(client):
    customers(5, 2).drop("age").write_parquet("parts/11.parquet")
    status, _, err = run("predict", "model", "parts", "-o", "out", "--scheduler", client.scheduler.address)
    assert status == 1
    assert "11.parquet" in err and "'age'" in err
    assert sorted(path.name for path in Path().iterdir()) == ["model", "parts", "whole"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["parts"], "Name a new folder with -o"),
        (["parts", "-o", "parts"], "already exists"),
        (["parts", "-o", "model"], "already exists"),
        (["parts", "-o", "parts/out"], "inside the folder to read"),
        (["whole", "-o", "out"], "whole is not a folder"),
    ],
)
def test_bad_paths_are_refused(arguments, message):
    status, _, err = run("predict", "model", *arguments, "--scheduler", "local")
    assert status == 1
    assert message in err


@pytest.mark.parametrize("listening", [False, True])
def test_an_unreachable_or_silent_scheduler_is_a_clear_error(monkeypatch, listening):
    monkeypatch.setattr("nearkin.cluster.connection.PATIENCE", 0.5)
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        if listening:
            held.listen()
        address = f"tcp://127.0.0.1:{held.getsockname()[1]}"
        status, _, err = run("evaluate", "model", "parts", "--scheduler", address)
    assert status == 1
    assert err.startswith(f"Error: No Dask scheduler answers at '{address}'")


def test_a_local_cluster_leaves_this_process_its_threads(monkeypatch):
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    monkeypatch.setenv("MKL_NUM_THREADS", "3")
    with local_cluster(1, 1):
        assert "OMP_NUM_THREADS" not in os.environ
    assert (os.environ.get("OMP_NUM_THREADS"), os.environ["MKL_NUM_THREADS"]) == (None, "3")


def test_a_scheduler_without_workers_is_a_clear_error(monkeypatch):
    monkeypatch.setattr("nearkin.cluster.connection.PATIENCE", 2)
    with local_cluster(0, 1) as cluster:
        assert (
            "has no workers"
            in run("evaluate", "model", "parts", "--scheduler", cluster.scheduler_address).err
        )


def test_without_the_extra_the_error_names_it():
    code = "import sys; sys.modules['distributed'] = None; import nearkin; nearkin.cluster"
    assert (
        "'cluster' extra"
        in subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stderr
    )


@pytest.mark.filterwarnings("ignore:Column .age. has shifted")
def test_workers_see_partition_columns_and_linked_folders(model, client):
    rows = customers(40, 3).with_columns(age=pl.Series([30] * 20 + [60] * 20))
    Path("hive").mkdir()
    for age, folder in ((30, "hive/age=30"), (60, "elsewhere")):
        Path(folder).mkdir()
        rows.filter(age=age).drop("age").write_parquet(f"{folder}/0.parquet")
    Path("hive/age=60").symlink_to(Path("elsewhere").absolute())
    assert run("predict", "model", "hive", "-o", "out", "--scheduler", client.scheduler.address).status == 0
    assert pl.read_parquet("out/*/0.parquet").equals(model.predict(rows))
    index = nearkin.cluster.ShardedIndex("hive", client, columns=["age", "balance"])
    assert index.nearest(rows, 1)[1].ravel().tolist() == list(range(40))


def test_a_damaged_part_is_named_by_the_index(client):
    Path("parts/10.parquet").write_bytes(Path("parts/10.parquet").read_bytes()[:-30])
    with pytest.raises(nearkin.InputError, match=r"parts/10\.parquet is not a readable Parquet file"):
        nearkin.cluster.ShardedIndex("parts", client, columns=["age"])
