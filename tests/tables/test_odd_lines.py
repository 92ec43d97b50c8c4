"""Comments, titles, short rows and stray quotation marks in text files."""

import io

import numpy as np
import pytest

from nearkin import InputError
from nearkin.tables.columns import Column
from nearkin.tables.options import ReadOptions
from nearkin.tables.reading import read_batches

ROWS = [[f"{i * 7 % 23}.5", str(i * 5 % 17), f"{i * 3 % 11}.25"] for i in range(30)]


def text(rows, separator=","):
    return "".join((row if isinstance(row, str) else separator.join(row)) + "\n" for row in rows)


def cells(table):
    return [list(row) for row in zip(*(table.written(name) for name in table.names), strict=True)]


@pytest.mark.parametrize("separator", ",;\t| ")
@pytest.mark.parametrize(
    "comment",
    [
        "# a note",
        "# made by logger, version 2, rev b",
        '# 5" wide, "open',
        "#note",
        "% x; y; z",
        "// run 2 of 3",
    ],
)
@pytest.mark.parametrize("place", [0, 1, 12, 31])
def test_a_comment_is_skipped_wherever_it_stands(read, separator, comment, place):
    rows = [[*"aby"], *ROWS]
    table = read(text([*rows[:place], comment, *rows[place:]], separator))
    assert (table.names, cells(table)) == ([*"aby"], ROWS)
    assert table.rows.tolist() == [line for line in range(2 + (place == 0), 33) if line != place + 1]


def test_comments_may_outnumber_the_rows(read):
    comments = [f"# setting {i}; on; always; really" for i in range(1500)] + ["#x;y"] * 300
    assert cells(read(text([*comments, "a,b,y", *ROWS]))) == ROWS


@pytest.mark.parametrize("separator", " ,\t")
@pytest.mark.parametrize("mark", ["# ", "#"])
def test_the_header_that_numpy_writes_names_the_columns(read, separator, mark):
    file, header = io.StringIO(), "Readings of a logger\n" + separator.join("aby")
    np.savetxt(file, np.array(ROWS, float), "%g", separator, header=header, footer="end", comments=mark)
    for options in ({}, {"header": 2}, {"expect": [Column("a", "number"), Column("b", "number")]}):
        table = read(file.getvalue(), **options)
        assert (table.names, cells(table)) == ([*"aby"], ROWS)


@pytest.mark.parametrize("name", ["#", "# of rooms", "% fat", "%"])
@pytest.mark.parametrize("separator", ",\t")
def test_a_mark_may_be_part_of_a_name(read, name, separator):
    assert read(text([[name, "b", "y"], *ROWS], separator)).names == [name, "b", "y"]


def test_a_name_is_found_with_or_without_its_mark(read):
    assert read(text(["#id,b,y", *ROWS])).find("#id") == "id"


@pytest.mark.parametrize("separator", ",\t ")
@pytest.mark.parametrize("marked", [range(30), [0], [17], [29]])
@pytest.mark.parametrize("first", ["#1", "#FF0000", "#N/A", "#", "# 7", "%x"])
def test_a_row_that_starts_with_a_mark_is_kept(read, separator, marked, first):
    first = first.replace(" ", "_") if separator == " " else first
    rows = [[first if i in marked else "red", *row] for i, row in enumerate(ROWS)]
    assert cells(read(text([[*"caby"], *rows[:9], "# a note", *rows[9:]], separator))) == rows


def test_a_faulty_row_with_a_mark_is_no_comment(read):
    with pytest.raises(InputError, match="line 32 has 2 cells"):
        read(text(["a,b,y", *ROWS, "#7,3", *ROWS]))
    assert len(read(text([[*"caby"], *(["red", *row] for row in ROWS), "% fat,1,about 2,3"]))) == 31


@pytest.mark.parametrize(
    "titles",
    [
        ["Readings"],
        ["Daily station readings", ""],
        ["Readings, 2024; north"],
        ["Site 12 at 3 m", "by Ann", ""],
    ],
)
def test_titles_above_a_table_with_spaces(read, titles):
    table = read(text([*titles, [*"aby"], *ROWS], " "))
    assert (table.names, cells(table)) == ([*"aby"], ROWS)


@pytest.mark.parametrize("cell", ["70 kg", "2024-01-31 10:00", "1 234"])
def test_one_column_with_spaces_stays_one(read, cell):
    assert cells(read(text(["x", *[cell] * 9]))) == [[cell]] * 9


@pytest.mark.parametrize("short", [[4], range(0, 30, 3), range(1, 30)])
def test_rows_may_omit_an_empty_last_cell(read, short):
    rows = [row if i in short else [*row, "" if i == 7 else "late"] for i, row in enumerate(ROWS)]
    expected = [[*row[:3], "late" if row[3:] == ["late"] else None] for row in rows]
    assert cells(read(text(["a,b,y,note", *rows]))) == expected


@pytest.mark.parametrize("others_end_early", [False, True])
def test_a_short_row_whose_cells_moved_is_refused(read, others_end_early):
    rows = [row if others_end_early and i % 2 else [*row, "late"] for i, row in enumerate(ROWS)]
    del rows[10][0]
    with pytest.raises(InputError, match="line 12 has 3 cells"):
        read(text(["a,b,y,note", *rows]))


def test_a_file_cut_short_is_refused(read):
    with pytest.raises(InputError, match=r"line 31 has 3 cells.*cut short"):
        read(text(["a,b,y,note", *([*row, "late"] for row in ROWS)])[:-7])


@pytest.mark.parametrize("separator", ",;\t| ")
@pytest.mark.parametrize("column", range(4))
@pytest.mark.parametrize(("opens", "closes"), [(0, 29), (5, 6), (5, 20)])
def test_stray_quotation_marks_are_refused_with_their_line(read, separator, column, opens, closes):
    items = {opens: '"big', closes: '12"'}
    rows = [[*row[:column], items.get(i, "plain"), *row[column:]] for i, row in enumerate(ROWS)]
    with pytest.raises(InputError, match=f"line {opens + 2}: a quotation mark .* line {closes + 2}"):
        read(text([[*"abcd"], *rows], separator))


def test_stray_quotation_marks_among_words_alone_or_in_the_header(read):
    with pytest.raises(InputError, match="line 3: a quotation mark"):
        read('kind,item\nnut,a\nbolt,"b\nnut,c"\nbolt,d\n')
    with pytest.raises(InputError, match="line 1: a quotation mark"):
        read(text(['"c,a,b,y', *([f"x{i}{chr(34) * (i == 9)}", *row] for i, row in enumerate(ROWS))]))


def test_stray_quotation_marks_blocks_apart(saved):
    items = {30_000: '"big', 150_000: '12"'}
    path = saved(text(["a,item,y", *(f"{i % 7}.5,{items.get(i, 'plain')},{i % 5}" for i in range(160_000))]))
    with pytest.raises(InputError, match="line 30002: a quotation mark"):
        list(read_batches(path, ReadOptions()))


@pytest.mark.parametrize("column", range(4))
@pytest.mark.parametrize(
    "cell", ["two\nlines", "1 High St, Ash\n2, 3", "a, b, c, d\ne, f, g, h\n\ni, j, k, l"]
)
def test_real_cells_of_several_lines_are_read(read, column, cell):
    rows = [[*row[:column], f'"{cell}"', *row[column:]] for row in ROWS]
    assert read(text([[*"abcd"], *rows])).written("abcd"[column]).to_list() == [cell] * 30


@pytest.mark.parametrize("separator", " ,")
def test_one_row_below_a_commented_header(read, separator):
    table = read(text([["# a", "b"], ["1", "2"]], separator))
    assert (table.names, cells(table)) == (["a", "b"], [["1", "2"]])
