"""A workbook's sheet to cells of text, so that it is read as its CSV export would be."""

import io
from datetime import timedelta
from typing import Any

import numpy as np
import polars as pl
from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from nearkin.runtime.errors import option, unknown_name
from nearkin.tables.files.archives import readable
from nearkin.tables.files.extents import Merge, check_size, check_xlsx, ods_merges
from nearkin.tables.files.layout import TOP_ROWS, Block, Layout, Record
from nearkin.tables.parsing.cells import log, name_key


class Sheet:
    """A merged cell holds its value in each row that it covers, and below the header in each column too."""

    commented_header: Record | None = None

    def __init__(self, data: bytes, name: str, sheet: str | None, header: int | None) -> None:
        with readable(name, CalamineError, ValueError, RuntimeError):
            self._rows, self._merges = _chosen_sheet(data, name, sheet)
        self._fill_down()
        top = self._rows[: TOP_ROWS + (header or 0)]
        self.top = [Record(line, [_text(cell) or "" for cell in row]) for line, row in enumerate(top, 1)]

    def blocks(self, layout: Layout) -> list[Block]:
        self._fill_across(layout)
        rows = self._rows[layout.start - 1 :]
        columns = zip(*rows, strict=True) if rows else [()] * len(self._rows[0])
        cells = [pl.Series(list(map(_text, column)), dtype=pl.String) for column in columns]
        return [Block(cells, np.arange(len(rows)) + layout.start)]

    def _fill_down(self) -> None:
        """A row without a cell of its own stays empty: the merge is there to make the row above taller."""
        for (top, left), (bottom, _) in self._merges:
            for row in self._rows[top + 1 : bottom + 1]:
                if row.count("") < len(row):
                    row[left] = self._rows[top][left]

    def _fill_across(self, layout: Layout) -> None:
        """Into named columns. Text that is alone in its row is a note, and stays one cell."""
        names = layout.names or ["any"] * len(self._rows[0])
        for (top, left), (bottom, right) in self._merges:
            covered = [column for column in range(left + 1, min(right + 1, len(names))) if names[column]]
            for row in self._rows[max(top, layout.start - 1) : bottom + 1]:
                if row.count("") < len(row) - 1 or not isinstance(row[left], str):
                    for column in covered:
                        row[column] = row[left]


def _chosen_sheet(data: bytes, name: str, wanted: str | None) -> tuple[list[list[Any]], list[Merge]]:
    in_ods = ods_merges(data, name)
    book = CalamineWorkbook.from_filelike(io.BytesIO(data))
    if wanted is None:
        titles = [
            sheet.name
            for sheet in book.sheets_metadata
            if sheet.visible == SheetVisibleEnum.Visible and sheet.typ == SheetTypeEnum.WorkSheet
        ]
    else:
        titles = [title for title in book.sheet_names if name_key(title) == name_key(str(wanted))]
        if not titles:
            raise unknown_name("sheet", wanted, book.sheet_names)
    chosen: tuple[str, list[list[Any]], list[Merge]] = "", [], []
    for title in titles:  # a cover sheet with a few lines of text gives way to a later table
        check_xlsx(data, name, title)
        sheet = book.get_sheet_by_name(title, load_merged_cells=not in_ods)
        last_row, last_column = sheet.end or (0, 0)
        check_size(name, last_row + 1, last_column + 1, len(data))
        rows = sheet.to_python(skip_empty_area=False)
        merges = in_ods[book.sheet_names.index(title)] if in_ods else sheet.merged_cell_ranges
        is_table = sum(len(row) - row.count("") > 1 for row in rows[:TOP_ROWS]) > 1
        if is_table or not chosen[1]:
            chosen = title, rows, [m for m in merges if m[0][0] < len(rows) and m[0][1] < len(rows[0])]
        if is_table:
            break
    if len(titles) > 1:
        others = ", ".join(repr(title) for title in titles if title != chosen[0])
        log.info("Reading sheet %r of %s. Pass %s for another: %s.", chosen[0], name, option("sheet"), others)
    return chosen[1:]


def _text(cell: object) -> str | None:
    if isinstance(cell, timedelta):
        cell = cell.total_seconds()
    if not isinstance(cell, float):
        return str(cell) or None
    text = repr(cell).removesuffix(".0")
    return text + "0" if text[-4:-3] == "." and "e" not in text else text  # 1.234 could be thousands
