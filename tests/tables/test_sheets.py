import io
import zipfile

import pytest
import xlsxwriter

from nearkin import InputError
from tests.tables.peak import peak_megabytes


def sheet(rows, merges=(), far=None, far_sheet=False):
    with xlsxwriter.Workbook(file := io.BytesIO()) as book:
        page = book.add_worksheet()
        for span in merges:
            page.merge_range(span, "")
        for number, row in enumerate(rows):
            page.write_row(number, 0, row)
        if far:
            (book.add_worksheet() if far_sheet else page).write(far, "x")
    return file.getvalue()


def ods(*rows):
    body = "".join(row if row.startswith("<table:table-row") else ods_row(row) for row in rows)
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr(
            "content.xml", f'<document><table:table table:name="s">{body}</table:table></document>'
        )
    return file.getvalue()


def ods_row(cells, times=1):
    return f'<table:table-row table:number-rows-repeated="{times}">{cells}</table:table-row>'


def ods_cell(text, down=1):
    spans = f'table:number-rows-spanned="{down}"'
    return f'<table:table-cell office:value-type="string" {spans}><text:p>{text}</text:p></table:table-cell>'


def columns(table):
    return {name: table.written(name).to_list() for name in table.names}


BODY = [["north", 1, 5], [None, 4, 2], ["south", 2, 9], [None, 7, 3]]
FILLED = {"region": ["north", "north", "south", "south"], "b": [*"1427"], "y": [*"5293"]}


@pytest.mark.parametrize(
    ("above", "merges"),
    [
        ([["region", "b", "y"]], []),
        ([["Sales"], [], ["region", "b", "y"]], ["A1:C2"]),
        ([["region", "money"], [None, "b", "y"]], ["A1:A2", "B1:C1"]),
        ([["region", "b", "y"], []], ["A1:A2", "B1:B2", "C1:C2"]),
    ],
    ids=["plain", "title", "grouped header", "tall header"],
)
def test_merged_cells_hold_their_value_in_each_row(read, above, merges):
    first = len(above) + 1
    down = [f"A{first}:A{first + 1}", f"A{first + 2}:A{first + 3}"]
    assert columns(read(sheet(above + BODY, merges + down))) == FILLED


def test_cells_merged_across_fill_named_columns_but_a_note_stays_one_cell(read):
    rows = [["who", None, "b", "y"], ["Ann", None, 1], ["Bo", None, 2, 3], ["Source: us"]]
    table = read(sheet(rows, ["A1:B1", "A2:B2", "A3:B3", "C2:D2", "A4:D4"]))
    assert columns(table) == {
        "who": ["Ann", "Bo", "Source: us"],
        "b": ["1", "2", None],
        "y": ["1", "3", None],
    }


def test_merged_cells_in_open_document(read):
    rows = (ods_cell("a") + ods_cell("b"), ods_cell("north", 2) + ods_cell(1))
    table = read(ods(*rows, "<table:covered-table-cell/>" + ods_cell(2)))
    assert columns(table) == {"a": ["north", "north"], "b": ["1", "2"]}


def test_a_far_cell_is_named(read):
    with pytest.raises(InputError, match="cell CM400001"):
        read(sheet(BODY, far="CM400001"))
    gap = '<table:table-cell table:number-columns-repeated="90"/>'
    with pytest.raises(InputError, match="cell CM400001"):
        read(ods(ods_cell("a"), ods_row("<table:table-cell/>", 399_999), gap + ods_cell("x")))


def test_a_far_cell_on_another_sheet_does_no_harm(read):
    assert len(read(sheet([[*"aby"], *BODY], far="XFD1048576", far_sheet=True))) == 4


@pytest.mark.parametrize("far", ["D1048576", "XFD300"])
def test_a_far_cell_within_the_limit_is_cheap(saved, far):
    path = saved(sheet([[*"aby"], *BODY], far=far))
    assert peak_megabytes(f"assert len(read_table({str(path)!r})) == 5") < 600
