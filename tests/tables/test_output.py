import csv
import io
import os
import subprocess
import sys

import pandas as pd
import polars as pl
import pytest

from nearkin import InputError
from nearkin.storage.atomic import whole_file
from nearkin.tables.output import check_outputs
from nearkin.tables.writing import like, write_table

FRAME = pl.DataFrame({"label": ["a", None], "p": [-0.5, 0.25]})
FORMATS = ["out.csv", "out.parquet", "out.jsonl"]


@pytest.mark.parametrize("name", FORMATS)
@pytest.mark.parametrize("failure", [KeyboardInterrupt, InputError])
def test_a_failure_halfway_leaves_the_old_file_and_nothing_else(saved, name, failure):
    def batches():
        yield FRAME
        raise failure

    path = saved("old", name)
    with pytest.raises(failure):
        write_table(batches(), path)
    assert path.read_text() == "old"
    assert list(path.parent.iterdir()) == [path]


def test_a_kill_leaves_the_old_file(saved):
    path = saved("old")
    script = f"""
import os
from nearkin.storage.atomic import whole_file
with whole_file({str(path)!r}) as file:
    file.write(b"new" * 100_000)
    os._exit(9)
"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == 9
    assert path.read_text() == "old"


@pytest.mark.parametrize("name", FORMATS)
def test_a_full_disk_gives_a_message_and_leaves_the_old_file(saved, rng, name):
    resource = pytest.importorskip("resource")
    path, before = saved("old", name), resource.getrlimit(resource.RLIMIT_FSIZE)
    batches = [pl.DataFrame({"x": rng.random(50_000)}) for _ in range(20)]
    resource.setrlimit(resource.RLIMIT_FSIZE, (4 << 20, before[1]))
    try:
        with pytest.raises(InputError, match=r"Cannot write.*Nothing was changed"):
            write_table(batches, path)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)
    assert path.read_text() == "old"
    assert list(path.parent.iterdir()) == [path]


def test_replacing_a_file_keeps_its_permissions_and_its_links(saved, tmp_path):
    path, link = saved("old"), tmp_path / "link.csv"
    path.chmod(0o600)
    link.symlink_to(path)
    with whole_file(link) as file:
        file.write(b"new")
    assert (path.read_text(), path.stat().st_mode & 0o777, link.is_symlink()) == ("new", 0o600, True)


def test_an_output_that_is_an_input_is_refused_under_any_name(saved, tmp_path, monkeypatch):
    path = saved("a\n1\n")
    (tmp_path / "soft.csv").symlink_to(path)
    os.link(path, tmp_path / "hard.csv")
    monkeypatch.chdir(tmp_path)
    for name in ("data.csv", "./data.csv", "soft.csv", "hard.csv"):
        with pytest.raises(InputError, match="also an input"):
            check_outputs([None, name], [FRAME, 0.2, path])
    with path.open() as redirected, pytest.raises(InputError, match="also an input"):
        monkeypatch.setattr(sys, "stdin", redirected)
        check_outputs([path], ["-"])


@pytest.mark.parametrize(
    ("outputs", "message"), [(["a", "./a"], "two outputs"), (["."], "a folder"), (["no/a"], "does not exist")]
)
def test_outputs_that_cannot_be_written_are_refused_early(tmp_path, monkeypatch, outputs, message):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError, match=message):
        check_outputs(outputs, [])


def test_an_unknown_format_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"\.parquet"):
        write_table(FRAME, tmp_path / "out.xlsx")


def test_text_never_becomes_a_formula_and_numbers_are_untouched(tmp_path):
    formulas = ["=1+1", "+A1", "-1+2", "@SUM(A1)", "\t=1", " =1", "-cmd|x"]
    harmless = ["-1", "+1.5e3", "-", "a=b", "<=50K"]
    frame = pl.DataFrame({"=name": formulas + harmless}).with_columns(n=-1.5)
    write_table(frame, tmp_path / "out.csv")
    with (tmp_path / "out.csv").open() as file:
        header, *rows = csv.reader(file)
    assert header == ["'=name", "n"]
    assert rows == [[text, "-1.5"] for text in ["'" + formula for formula in formulas] + harmless]
    write_table(frame, tmp_path / "out.jsonl")
    assert pl.read_ndjson(tmp_path / "out.jsonl").equals(frame)


def test_parquet_batches_take_a_common_type_under_any_names(tmp_path):
    first = pl.DataFrame({"id": [1], "p": [None], "^a.*$": [3], "*": pl.Series(["x"], dtype=pl.Categorical)})
    second = pl.DataFrame(
        {"id": ["B2"], "p": [0.5], "^a.*$": [4], "*": pl.Series(["y"], dtype=pl.Categorical)}
    )
    write_table([first, first.clear(), second], tmp_path / "out.parquet")
    written = pl.read_parquet(tmp_path / "out.parquet")
    assert (written.columns, written.rows()) == (first.columns, [("1", None, 3, "x"), ("B2", 0.5, 4, "y")])


def test_standard_output_gets_one_header(capsys):
    write_table([FRAME, FRAME], None)
    assert capsys.readouterr().out == "label,p\n" + "a,-0.5\n,0.25\n" * 2


def test_a_result_is_the_kind_of_table_that_the_caller_gave():
    result = like(FRAME, pd.DataFrame({"x": [1, 2]}, index=["p", "q"]))
    assert result["p"].to_dict() == {"p": -0.5, "q": 0.25}
    assert like(FRAME, FRAME.to_arrow()).equals(FRAME.to_arrow())
    assert like(FRAME, "data.csv") is FRAME


def test_pandas_needs_no_pyarrow():
    script = """
import sys
sys.modules["pyarrow"] = None
import pandas as pd
import polars as pl
from nearkin.tables.reading import read_table
from nearkin.tables.writing import like
frame = pd.DataFrame({"a": ["x", None], "b": pd.array([1, None]), "c": pd.Categorical(["u", "v"])})
table = read_table(frame)
print(like(pl.DataFrame(table.cells), frame).iloc[0].tolist())
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.stdout.replace("np.float64(1.0)", "1.0") == "['x', np.int64(1), 'u']\n", done.stderr


def test_a_terminal_gets_escape_codes_spelt_out_and_a_file_gets_the_bytes(tmp_path, monkeypatch):
    frame = pl.DataFrame({"id\x1b[1m": ["\x1b[2J", "\x9b31m\r", None]})
    write_table(frame, tmp_path / "out.csv")
    assert pl.read_csv(tmp_path / "out.csv").equals(frame)
    screen = type("Screen", (io.BytesIO,), {"isatty": lambda self: True})()
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(screen))
    write_table(frame, None)
    assert screen.getvalue().decode().splitlines() == [r"id\x1b[1m", r"\x1b[2J", r"\x9b31m\r", ""]


@pytest.mark.parametrize(
    ("cell", "name", "times"), [("=A1", "out.csv", 1), ("-1", "out.csv", 0), ("=A1", "out.jsonl", 0)]
)
def test_added_apostrophes_are_mentioned_once(tmp_path, caplog, cell, name, times):
    write_table([pl.DataFrame({"id": [cell], "label": [cell]})] * 3, tmp_path / name)
    assert caplog.text.count("Write .parquet or .jsonl") == times
