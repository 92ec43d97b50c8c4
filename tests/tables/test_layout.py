import csv
import gzip
import io
from unittest.mock import patch

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nearkin import InputError
from nearkin.tables.columns import Column
from nearkin.tables.files import delimited, opening
from nearkin.tables.files.layout import Layout
from nearkin.tables.files.quick import parse_quickly
from nearkin.tables.options import ReadOptions
from nearkin.tables.reading import read_batches
from tests.tables.shown import shown

CLEAN = "job,age,pay\nnurse,41,1200.5\ncook,29,900\nnurse,35,\n"
TYPED = {
    "job": ("category", ["nurse", "cook", "nurse"]),
    "age": ("number", ["41", "29", "35"]),
    "pay": ("number", ["1200.5", "900", ""]),
}
SAVED_AGAIN = {
    "clean": CLEAN,
    "byte-order mark": "\ufeff" + CLEAN,
    "Windows line ends": CLEAN.replace("\n", "\r\n"),
    "doubled line ends": CLEAN.replace("\n", "\r\r\n"),
    "old Mac line ends": CLEAN.replace("\n", "\r"),
    "DOS end of file": CLEAN + "\x1a",
    "no last line end": CLEAN[:-1],
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "aligned with spaces": "job    age  pay\nnurse   41  1200.5 \ncook    29  900\nnurse   35  NA\n",
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "thousands points": CLEAN.replace(",", ";").replace("1200.5", "1.200,5"),
    "thousands commas": CLEAN.replace("1200.5", '"1,200.5"'),
    "spaces around cells": CLEAN.replace(",", " , "),
    "spaces before quotes": 'job, "age", pay\n "nurse", "41", "1,200.5"\ncook, 29, 900\nnurse, 35, ""\n',
    "title": "Staff\n\n" + CLEAN,
    "padded title": "Staff,,\n,,\n" + CLEAN,
    "export details": "Exported by,Ann\nRows,3\nDate,2024-01-31\n\n" + CLEAN,
    "comments": "# staff\n# all of them\n" + CLEAN,
    "group names": "who,,money\n" + CLEAN,
    "separator line": "sep=;\n" + CLEAN.replace(",", ";"),
    "empty rows": "\n" + CLEAN.replace("cook", ",,\n  \n\n , ,\ncook") + ",,\n\n",
    "empty last column": CLEAN.replace("\n", ",\n"),
    "empty first column": "".join(f",{line}\n" for line in CLEAN.splitlines()),
    "separator ends the header": CLEAN.replace("pay", "pay,"),
    "separator ends the rows": CLEAN.replace("\n", ",\n").replace("pay,", "pay"),
    "aligned by a database": CLEAN.replace("pay\n", "pay\n---+---+---\n").replace(",", " | ") + "(3 rows)\n",
    "database output": CLEAN.replace("pay\n", "pay\n---,---,---\n") + "\n(3 rows affected)\n",
    "gzip": gzip.compress(CLEAN.encode()),
}


@pytest.mark.parametrize("way", SAVED_AGAIN)
def test_a_file_saved_another_way_reads_as_the_clean_one(read, way):
    table = read(SAVED_AGAIN[way])
    assert shown(table) == TYPED
    columns = read(CLEAN).infer_all(list(TYPED))
    assert shown(read(SAVED_AGAIN[way], expect=columns[1:]), columns) == TYPED


@pytest.mark.parametrize(
    ("text", "names", "rows"),
    [
        ("M,0.45,15\nF,0.35,7\nM,0.5,9\n", "123", 3),
        ("1.5;2\n2.5;3\n", "12", 2),
        ("1,5;2,5\n2,5;3,5\n", "12", 2),
        ("39, State-gov, ?\n50, Private, 13\n", "123", 2),
        ("M,NA,NA\nF,0.35,7\nM,0.5,9\n", "123", 3),
        (",,4\n1,0.35,7\n1,0.5,9\n", "123", 3),
        ("A note\n1,2,7\n3,4,8\n5,6,9\n", "123", 3),
        ("M,about 3,0.5,0.2\nF,0.35,7,1\nM,0.5,9,1\n", "1234", 3),
        ("id,2019,2020\n1,35,7\n2,5,9\n", ["id", "2019", "2020"], 2),
        ("2019,2020,2021\n1,35,7\n2,5,9\n", ["2019", "2020", "2021"], 2),
        ('"a" "b"\n"1" "x, y" 5\n"2" "z" NA\n', ["column 1", "a", "b"], 2),
        ('"a"\t"b"\n"Fiat"\t4\t5\n"Ford"\t6\t7\n', ["column 1", "a", "b"], 2),
        ('"a" "b"\n"x, y" 5\n"z" NA\n', "ab", 2),
        ("p,x,s\ne,x,y\np,b,s\n", "123", 3),
        ("a,b,c\np,x,s\ne,x,y\n", "abc", 2),
        ("0,1,2\n0.5,0.25,1\n0.7,0.1,0\n", "012", 2),
        ("0,1,2,y\n0.5,0.25,1,no\n0.7,0.1,0,yes\n", "012y", 2),
        ("x\n1,5\n2\n2,25\n", "x", 3),
        ("x\nNew York\nSan Jose\n", "x", 2),
        ("a,b\n", "ab", 0),
        (",a\n0,5\n1,6\n", ["column 1", "a"], 2),
        ('"first\nname",b\nx,1\ny,2\n', ["first\nname", "b"], 2),
        ("x^2,x\n4,2\n9,3\n", ["x^2", "x"], 2),
    ],
)
def test_the_header_is_found_or_its_absence_is(read, text, names, rows):
    table = read(text)
    assert (table.names, len(table)) == (list(names), rows)


def test_a_header_of_years_is_named_by_option_or_known_from_the_model(read):
    text = "name,2019,2020\nAnn,5,6\nBo,7,8\n"
    with pytest.raises(InputError, match=r"no header.*header="):
        read(text).find("2020")
    assert read(text, header=1).names == ["name", "2019", "2020"]
    assert len(read(text, expect=[Column("2019", "number"), Column("2020", "number")])) == 2
    assert len(read("a,b\nc,d\n", header=0)) == 2


@pytest.mark.parametrize("row", ["p,x", "1,2,3", "M,0.4"])
def test_one_new_row_without_a_header_is_data(read, row):
    assert len(read(row, expect=[Column("1", "category", numbered=True)])) == 1


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        (",,\n \n", "is empty"),
        (CLEAN + "Total,105,2100.5\n", "line 5 looks like a totals row.*'Total' in column 1.*Delete"),
        ("x,y\n" + "a,2\nb,3\n" * 5 + ",25\n", "line 12 looks like a totals row.*column 2"),
        (CLEAN + "Total (3),105,\n", "line 5 looks like a totals row"),
        (CLEAN + "Subtotal,105,\n" + "cook,3,4\n" * 4, "line 5 looks like a totals row.*'Subtotal'"),
        (CLEAN + CLEAN, "line 5 repeats the header"),
        (CLEAN.replace("pay", "age"), "line 1: column 3 repeats the name 'age'. Rename"),
        (CLEAN.replace("cook", "cook, head"), "line 3 has 4 cells but the table has 3 columns.*quotes"),
        (CLEAN.replace("29,", ""), "line 3 has 2 cells but the table has 3"),
        (CLEAN + "Source: payroll\n", "line 5 has 1 cell .*delete it"),
        (CLEAN.replace("cook", '"cook'), "line 3: a quotation mark is never closed"),
        (CLEAN.replace("pay\n", "pay\n,years,EUR\n"), "line 2, column 'age': 'years'.*units"),
        (CLEAN.replace("pay\n", "pay\n,-,-\n"), "line 2 holds only dashes"),
        ("0,1,2\n0,1,1\n1,2,2\n", "line 1 may be column names or data.*header=0"),
        (CLEAN.replace("cook", "caf\xe9").encode("cp1252"), "not UTF-8.*encoding="),
        (CLEAN.encode("utf-16"), "not UTF-8.*encoding="),
        (CLEAN.encode("utf-16-le"), "not UTF-8.*encoding="),
    ],
)
def test_an_ambiguous_file_is_refused_with_the_place_and_the_remedy(read, text, message):
    with pytest.raises(InputError, match=message):
        shown(read(text))


def test_a_category_called_total_is_not_a_totals_row(read):
    assert len(read("loss,cost\nTotal,5\npartial,1\nTotal,9\n")) == 3
    assert len(read("loss,cost\npartial,1\nTotal,9\n", expect=[Column("loss", "category", ("total",))])) == 2


def test_rows_that_all_leave_out_their_last_empty_cells_are_read(read, caplog):
    table = read("a,b,c\n1,2,3\n4,5\n6,7\n")
    assert shown(table)["c"] == ("number", ["3", "", ""])
    assert "from line 3" in caplog.text


def test_skipped_lines_are_mentioned(read, caplog):
    caplog.set_level("INFO")
    read("Staff\n" + CLEAN + ",,\n")
    assert "line 2 starts the table" in caplog.text
    assert "line 6 is empty" in caplog.text


def test_a_query_with_every_input_missing_keeps_its_place(read):
    inputs = [Column("a", "number"), Column("b", "number")]
    assert read("a,b\n1,2\n,\n\n3,4\n", expect=inputs).rows.tolist() == [2, 3, 5]
    assert read("a,b,y\n1,2,0\n,,\n3,4,1\n", expect=inputs).rows.tolist() == [2, 4]
    assert read('a\n1\n\n3\n""\n\n', expect=inputs[:1]).rows.tolist() == [2, 3, 4, 5]


def test_rows_know_their_lines(read):
    table = read('Title\n\na,b\n"two\nlines",1\n\n5" nail,2\n')
    assert table.rows.tolist() == [4, 7]
    assert table.written("a").to_list() == ["two\nlines", '5" nail']
    assert table.take([1]).place(0) == "line 7"


def test_options_name_the_encoding_and_the_separator(read):
    table = read("a:b\ncaf\xe9:1\n".encode("utf-16"), encoding="utf-16", separator=":")
    assert table.written("a").to_list() == ["caf\xe9"]
    with pytest.raises(InputError, match="no encoding 'klingon'"):
        read(CLEAN, encoding="klingon")


def test_batches_cover_a_long_file_once(saved):
    count = 60_000
    rows = (f'{i},"{"x" * 90}\n{i}"\n' if i > count / 2 else f"{i},{'y' * 150}\n" for i in range(count))
    batches = list(read_batches(saved("n,text\n" + "".join(rows)), ReadOptions()))
    assert len(batches) > 1
    assert [int(n) for batch in batches for n in batch.written("n")] == list(range(count))
    assert batches[-1].rows[-1] == 1.5 * count - 1


@given(st.text('xa",\n ', max_size=14))
def test_the_quick_reader_agrees_with_the_careful_one_or_declines(text):
    if quick := parse_quickly(f"{text}\n".encode(), ",", 2):
        careful = list(csv.reader(io.StringIO(text + "\n"), skipinitialspace=True))
        assert quick.filled.tolist() == [line for line, row in enumerate(careful) if row]
        assert [[(cell or "").strip(' "') for cell in row] for row in quick.frame.rows()] == [
            [cell.strip(' "') for cell in row] for row in careful if row
        ]


def test_blank_lines_do_not_send_a_file_to_the_slow_reader(read):
    with patch.object(delimited.Delimited, "_squared", side_effect=AssertionError):
        table = read("a,b\n1,2\n\n3,4" + "\n" * 10_000_000 + "5,6\n")
    assert table.rows.tolist() == [2, 4, 10_000_004]


CELLS = st.text('xa",\n;é', min_size=1, max_size=6)


@given(
    st.lists(st.tuples(CELLS, CELLS), min_size=1), st.integers(1, 9), st.sampled_from(["\n", "\r\n", "\r"])
)
def test_cells_and_lines_survive_any_cut_into_blocks(rows, size, line_end):
    file, lines = io.StringIO(), []
    for row in rows:
        lines.append(file.getvalue().count("\n") + 1)
        csv.writer(file, lineterminator="\n").writerow(row)
    stream = io.BufferedReader(io.BytesIO(file.getvalue().replace("\n", line_end).encode()))
    # Some of these cells hold what looks like the table's own rows.
    with (
        opening.decoded(stream, "file", None, size) as texts,
        patch.object(delimited.Delimited, "_check_quotes"),
    ):
        grid = delimited.Delimited(next(texts).decode(), texts, "file", ",", None)
        blocks = list(grid.blocks(Layout(["a", "b"], 1)))
    assert [row for block in blocks for row in zip(*block.columns, strict=True)] == rows
    assert [line for block in blocks for line in block.lines] == lines
