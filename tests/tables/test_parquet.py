import decimal
from datetime import UTC, date, datetime, timedelta
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import nearkin
from nearkin import InputError
from nearkin.tables.output import check_outputs
from nearkin.tables.reading import read_batches, read_table
from tests.cli.running import run
from tests.tables.shown import shown


@pytest.fixture(autouse=True)
def in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def part(path, **columns):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    pl.DataFrame(columns).write_parquet(path)


def test_partition_columns_have_the_types_of_one_file():
    keys = {
        "year": [2023, 2024, None],
        "rate": [0.5, 1.0, 2.25],
        "code": ["007", "7", "07"],
        "town": ["a/b c", "é=1", "x"],
        "open": [True, False, True],
        "day": [date(2024, 1, 2), date(2024, 1, 3), date(2024, 1, 4)],
    }
    whole = pa.table({"x": [1.5, 2.5, 3.5], **keys})
    pq.write_to_dataset(whole, "parts", list(keys))
    table = read_table("parts")
    assert shown(table) == shown(read_table(whole))
    assert [table.cells[name].dtype for name in ("year", "code", "open")] == [pl.Int64, pl.String, pl.Boolean]


def test_parts_may_differ_in_order_and_type():
    part("parts/2.parquet", id=pl.Series([1], dtype=pl.Int32), x=[1], day=[date(2024, 1, 2)], note=[None])
    part("parts/10", note=["a"], day=[datetime(2024, 1, 3, 4)], x=[2.5], id=[2**60 + 1])
    table = read_table("parts")
    assert table.rows.tolist() == [1, 2]
    assert pl.DataFrame(dict(table.cells)).rows() == [
        (1, 1.0, datetime(2024, 1, 2), None),
        (2**60 + 1, 2.5, datetime(2024, 1, 3, 4), "a"),
    ]


def test_a_column_that_a_part_lacks_is_an_error_only_if_needed():
    part("parts/1.parquet", x=[1], z=[5])
    part("parts/2.parquet", x=[2])
    assert read_table("parts").written("x").to_list() == [1, 2]
    with pytest.raises(InputError, match=r"parts/2\.parquet lacks the column 'z'"):
        [batch.written("z") for batch in read_batches("parts")]


def test_every_command_reads_a_folder(rng):
    frame = pd.DataFrame({"a": rng.normal(size=80), "region": ["north"] * 40 + ["south"] * 40})
    frame = frame.assign(y=frame.a + (frame.region == "north"))
    frame.to_parquet("parts", partition_cols=["region"])
    model = nearkin.fit("parts", "y", metric="standard", k=3, model="model")
    assert [column.name for column in model.predictor.stored.inputs] == ["a", "region"]
    np.testing.assert_array_equal(model.predict("parts")["prediction"], model.predict(frame).prediction)
    assert len(run("predict", "model", "parts").out.splitlines()) == 81
    assert "south" in run("explain", "model", "parts", "--row", 80).out


def test_links_are_followed_and_loops_end():
    for number, path in enumerate(["real/0.parquet", "other/1.parquet", "2.parquet"]):
        part(path, x=[number])
    links = {
        "parts": "real",
        "real/a": "other",
        "real/b.parquet": "2.parquet",
        "other/up": "real",
        "real/z": ".",
    }
    for link, target in links.items():
        Path(link).symlink_to(Path(target).absolute())
    assert read_table("parts").written("x").to_list() == [0, 1, 2]
    for output in ("parts/new.csv", "real/0.parquet", "other/new.csv", "2.parquet"):
        with pytest.raises(InputError, match="inside the folder to read"):
            check_outputs([output], ["parts"])


@pytest.mark.parametrize(
    ("target", "message"), [("gone", "leads nowhere"), ("a", "count twice"), ("a/0.parquet", "count twice")]
)
def test_a_link_to_nothing_or_to_another_part_is_refused(target, message):
    part("parts/a/0.parquet", x=[1])
    Path("parts/b").symlink_to(target)
    with pytest.raises(InputError, match=f"parts/b.*{message}"):
        read_table("parts")


@pytest.mark.parametrize(
    "odd",
    [
        pa.array([decimal.Decimal(1)] * 2, pa.decimal256(60, 2)),
        pa.array([b"\xff", b"a"]).view(pa.string()),
        pa.array([[2**62], [1]], pa.list_(pa.timestamp("ms"))),
    ],
)
def test_an_unreadable_column_fails_only_when_it_is_needed(capfd, odd):
    pq.write_table(pa.table({"odd": odd, "a": [1, 2]}), "table")
    table = read_table("table")
    assert table.take([1]).written("a").to_list() == [2]
    with pytest.raises(InputError, match=r"column 'odd'.*exclude="):
        table.infer("odd")
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize("zone", ["+05:30", "Mars/Base"])
def test_a_zone_that_polars_lacks_keeps_its_moments(capfd, zone):
    columns = {"at": pa.array([0], pa.timestamp("us", zone)), "took": [timedelta(seconds=2)]}
    pq.write_table(pa.table(columns), "table")
    assert pl.DataFrame(dict(read_table("table").cells)).rows() == [(datetime(1970, 1, 1, tzinfo=UTC), 2.0)]
    assert capfd.readouterr().err == ""


def test_an_arrow_type_that_polars_lacks_blocks_nothing(capfd):
    pq.write_table(pa.table({"a": [1], "odd": pa.array([[1]], pa.list_view(pa.int8()))}), "table")
    assert read_table("table").written("a").to_list() == [1]
    assert capfd.readouterr().err == ""


def test_damage_gives_one_message_and_no_panic_text(capfd, rng, monkeypatch):
    monkeypatch.setattr("nearkin.tables.files.panics._SETTLING_SECONDS", 0.02)
    pd.DataFrame({"a": rng.normal(size=9), "s": [*"xyz"] * 3}).to_parquet("table", compression=None)
    data, refused = Path("table").read_bytes(), 0
    for place in range(4, 420, 3):
        Path("table").write_bytes(data[:place] + bytes([data[place] ^ 0xFF]) + data[place + 1 :])
        try:
            dict(read_table("table").cells)
        except InputError as error:
            assert "not a readable Parquet file" in str(error)
            refused += 1
    assert refused > 20
    assert capfd.readouterr().err == ""
