import gzip
import io
import sys
import zipfile
from contextlib import suppress
from datetime import date, datetime

import numpy as np
import pandas as pd
import polars as pl
import pytest
import xlsxwriter
from hypothesis import given
from hypothesis import strategies as st

from nearkin import InputError
from nearkin.tables.files import limits
from nearkin.tables.options import ReadOptions
from nearkin.tables.reading import read_batches, read_table
from nearkin.tables.writing import write_table
from tests.tables.shown import shown

FRAME = pl.DataFrame(
    {
        "count": [1, None, 3],
        "size": [1.234, 0.1, None],
        "job": ["cook", None, "007"],
        "owner": [True, False, None],
        "day": [date(2024, 1, 2), None, date(1960, 3, 4)],
        "moment": [datetime(2024, 1, 2, 3, 4, 5), datetime(2024, 1, 3), None],
    }
)


def workbook(**sheets):
    file = io.BytesIO()
    with xlsxwriter.Workbook(file, {"default_date_format": "dd/mm/yy hh:mm"}) as book:
        for title, rows in sheets.items():
            sheet = book.add_worksheet(title)
            for number, row in enumerate(rows):
                sheet.write_row(number, 0, row)
    return file.getvalue()


def parquet(frame):
    frame.write_parquet(file := io.BytesIO())
    return file.getvalue()


FILES = {
    "a.csv": FRAME.write_csv().encode(),
    "a.csv.gz": gzip.compress(FRAME.write_csv().encode(), mtime=0),
    "a.jsonl": FRAME.write_ndjson().encode(),
    "a.json": FRAME.write_json().replace("},", "},\n").encode(),
    "a.parquet": parquet(FRAME),
    "a.xlsx": workbook(data=[["Title"], [], [None, *FRAME.columns], *([None, *row] for row in FRAME.rows())]),
}
PANDAS = FRAME.to_pandas()
FRAMES = {
    "Polars": FRAME,
    "lazy": FRAME.lazy(),
    "narrow types": FRAME.cast({"count": pl.UInt8, "size": pl.Float32, "job": pl.Categorical}),
    "decimal": FRAME.cast({"size": pl.Decimal(9, 3)}),
    "zoned": FRAME.with_columns(
        pl.col("moment").dt.replace_time_zone("UTC").dt.convert_time_zone("Asia/Tokyo")
    ),
    "Arrow": FRAME.to_arrow(),
    "pandas": PANDAS,
    "pandas nullable": PANDAS.convert_dtypes(),
    "pandas on Arrow": FRAME.to_pandas(use_pyarrow_extension_array=True),
    "pandas objects": PANDAS.astype(object),
    "pandas categories": PANDAS.astype({"job": "category", "size": "Float32"}),
    "pandas zoned": PANDAS.assign(moment=PANDAS.moment.dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo")),
    "columns": FRAME.to_dict(as_series=False),
    "rows": FRAME.to_dicts(),
}
TYPED = {
    "count": ("number", ["1", "", "3"]),
    "size": ("number", ["1.234", "0.1", ""]),
    "job": ("category", ["cook", "", "007"]),
    "owner": ("category", ["true", "false", ""]),
    "day": ("date", ["2024-01-02", "", "1960-03-04"]),
    "moment": ("date", ["2024-01-02 03:04:05", "2024-01-03", ""]),
}


def folded(table):
    return {name: (kind, [cell.lower() for cell in cells]) for name, (kind, cells) in shown(table).items()}


@pytest.mark.parametrize("name", FILES)
def test_every_format_gives_the_same_table_from_a_path_or_standard_input(saved, monkeypatch, name):
    assert folded(read_table(saved(FILES[name], "[*]" + name.upper()))) == TYPED
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(FILES[name])))
    assert folded(read_table("-")) == TYPED


@pytest.mark.parametrize("kind", FRAMES)
def test_every_data_frame_gives_the_same_table(kind):
    assert folded(read_table(FRAMES[kind])) == TYPED


def test_odd_columns_in_a_frame_block_nothing():
    frame = pd.DataFrame({0: [1, 2], "lists": [[1], {"a": 2}], "mixed": ["x", 2**70], "z": [1j, 2j]})
    assert shown(read_table(frame))["0"] == ("number", ["1", "2"])
    assert read_table(np.eye(2)).names == ["1", "2"]


def test_sheets_are_chosen_by_name(saved):
    path = saved(workbook(blank=[], first=[["a"], [1]], Second=[["b"], [2], ["two"], [3]]), "a.xlsx")
    assert read_table(path).names == ["a"]
    with pytest.raises(InputError, match=r"a.xlsx, row 3, column 'b'"):
        read_table(path, ReadOptions(sheet="second")).infer("b")
    assert read_table(saved(workbook(notes=[["Read me"]], data=[["a", "b"], [1, 2]]))).names == ["a", "b"]
    with pytest.raises(InputError, match="no sheet 'third'"):
        read_table(path, ReadOptions(sheet="third"))


def test_json_lines_may_leave_out_keys_and_mix_types(read):
    table = read('{"a": 1, "b": [1]}\n\n{"a": "2.5", "c": true}\n')
    assert shown(table)["a"] == ("number", ["1", "2.5"])
    assert (table.names, table.rows.tolist()) == (["a", "b", "c"], [1, 3])
    assert shown(read('{"a": 1}\n{"a": "2.5"}\n{"a": NaN}\n'))["a"] == ("number", ["1", "2.5", ""])
    with pytest.raises(InputError, match="line 2 is not a JSON object"):
        read('{"a": 1}\n{"a": \n')


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('[{"a": 1}, 2]', "row 2 is not a JSON object"),
        ('[{"a": 1},', "not a readable JSON array"),
        (FRAME.write_ipc(None).getvalue(), "Export it as CSV or Parquet"),
    ],
    ids=["number", "cut short", "Feather"],
)
def test_what_is_no_readable_table_is_named(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content)


def test_batches_of_json_lines_join_into_one_type(saved):
    path = saved(f'{{"a": 1, "pad": "{"x" * 1000}"}}\n' * 5000 + '{"a": 1.5, "late": "x"}\n')
    assert len(list(read_batches(path))) > 1
    table = read_table(path)
    assert table.written("a").sum() == 5001.5
    assert table.written("late").count() == 1


@pytest.mark.parametrize("path", ["missing.csv", "*.csv", "s3://bucket/a.parquet"])
def test_a_path_is_one_local_file(saved, monkeypatch, path):
    monkeypatch.chdir(saved("a\n1\n").parent)
    with pytest.raises(InputError, match=r"no file.*local file"):
        read_table(path)


WORDS = st.text("abcXYZé中 ,;\t\"'\n=@", min_size=1).map(lambda text: f"w{text}w")
ROWS = st.tuples(st.integers(-(2**40), 2**40), st.none() | st.floats(-1e100, 1e100), WORDS, st.dates())


@pytest.mark.parametrize("suffix", ["csv", "tsv", "parquet", "jsonl"])
@given(rows=st.lists(ROWS, min_size=1, max_size=6))
def test_a_written_table_reads_back(tmp_path_factory, suffix, rows):
    frame = pl.DataFrame(rows, {"n": pl.Int64, "x": pl.Float64, "w": pl.String, "d": pl.Date}, orient="row")
    path = tmp_path_factory.getbasetemp() / f"back.{suffix}"
    write_table([frame[:1], frame[1:]], path)
    table = read_table(path)
    columns = [table.infer("n"), table.infer("x", "number"), table.infer("d")]
    np.testing.assert_array_equal(table.matrix(columns), frame.select("n", "x", pl.col("d").dt.epoch("s")))
    assert table.written("w").to_list() == frame["w"].to_list()


@pytest.mark.parametrize("name", FILES)
def test_damaged_bytes_are_read_or_refused_but_never_crash(saved, rng, name):
    refused = 0
    for attempt in range(60):
        data = np.frombuffer(FILES[name], np.uint8).copy()
        if attempt % 3:
            data[rng.integers(len(data), size=attempt % 3)] = rng.integers(256 if attempt % 2 else 128)
        else:
            data = data[: rng.integers(len(data))]
        refused += 1
        with suppress(InputError):
            shown(read_table(saved(data.tobytes(), name)))
            refused -= 1
    assert refused >= 10


def test_input_past_a_limit_is_refused(read, monkeypatch):
    with pytest.raises(InputError, match="limit is 100,000"):
        read("a," * limits.COLUMNS + "a\n")
    for cell in (
        "x" * (limits.CELL_CHARACTERS + 1),
        '"' + ("x" * 999 + "\n") * (limits.CELL_CHARACTERS // 900),
    ):
        with pytest.raises(InputError, match="line 2: a cell is longer"):
            read(f"a,b\n1,{cell}\n")
    monkeypatch.setattr(limits, "FREELY_EXPANDED_BYTES", 1 << 20)
    with pytest.raises(InputError, match="250 times"):
        read(gzip.compress(b"a,b\n" + b"1,2\n" * 4_000_000))
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/workbook.xml", " " * (2 << 20))
    with pytest.raises(InputError, match="250 times"):
        read(file.getvalue())
    with pytest.raises(InputError, match="cell XFD1048576"):
        read(workbook(far=[["a"], *[[]] * 1_048_574, [*[None] * 16_383, 1]]))
    monkeypatch.setattr(limits, "HELD_BYTES", 100)
    for data in (FILES["a.csv"], FILES["a.parquet"]):
        with pytest.raises(InputError, match="once read"):
            read(data)


def test_a_wide_pandas_frame_is_read_as_a_narrow_one_is(rng):
    frame = pd.DataFrame(rng.normal(size=(30, 40))).mask(rng.random((30, 40)) < 0.02).add_prefix("x")
    frame.insert(7, "kind", [*"abc"] * 10)
    frame.insert(20, "count", range(30))
    table = read_table(frame)
    assert table.names == list(frame)
    for name in frame:
        assert table.cells[name].equals(read_table(frame[[name]]).cells[name], check_dtypes=True)


def test_a_sparse_pandas_column_is_read_as_its_values():
    frame = pd.DataFrame(
        {"x": pd.arrays.SparseArray([1.5, np.nan, 0]), "n": pd.arrays.SparseArray([0, 0, 2])}
    )
    assert pl.DataFrame(read_table(frame).cells).rows() == [(1.5, 0), (None, 0), (0.0, 2)]
