"""A workbook's sheet to cells of text, so that it is read as its CSV export would be."""

import io
import re
import zipfile
import zlib
from datetime import timedelta
from typing import Any

import numpy as np
import polars as pl
from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from nearkin.runtime.errors import InputError, unknown_name
from nearkin.tables.files import limits
from nearkin.tables.files.layout import TOP_ROWS, Block, Layout, Record
from nearkin.tables.parsing.cells import log, name_key

_FILLED_CELL = re.compile(rb""" r=["']([A-Z]+)(\d+)["'][^>/]*>""")


class Sheet:
    def __init__(self, data: bytes, name: str, sheet: str | None, header: int | None) -> None:
        try:
            if data.startswith(b"PK"):
                _check_size(data, name)
            self._rows = _rows(CalamineWorkbook.from_filelike(io.BytesIO(data)), name, sheet)
        except InputError:
            raise
        except (CalamineError, zipfile.BadZipFile, zlib.error, EOFError, ValueError, RuntimeError) as error:
            raise InputError(
                f"{name} is not a readable workbook ({error}). "
                "Save it again as .xlsx without a password, or unpack it if it is a zip archive."
            ) from error
        top = self._rows[: TOP_ROWS + (header or 0)]
        self.top = [Record(line, [_text(cell) or "" for cell in row]) for line, row in enumerate(top, 1)]

    def blocks(self, layout: Layout) -> list[Block]:
        rows = self._rows[layout.start - 1 :]
        columns = zip(*rows, strict=True) if rows else [()] * len(self._rows[0])
        cells = [pl.Series(list(map(_text, column)), dtype=pl.String) for column in columns]
        return [Block(cells, np.arange(len(rows)) + layout.start)]


def _rows(book: CalamineWorkbook, name: str, wanted: str | None) -> list[list[Any]]:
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
    chosen: tuple[str, list[list[Any]]] = "", []
    for title in titles:  # a cover sheet with a few lines of text gives way to a later table
        rows = book.get_sheet_by_name(title, load_merged_cells=False).to_python(skip_empty_area=False)
        is_table = sum(len(row) - row.count("") > 1 for row in rows[:TOP_ROWS]) > 1
        if is_table or not chosen[1]:
            chosen = title, rows
        if is_table:
            break
    if len(titles) > 1:
        others = ", ".join(repr(title) for title in titles if title != chosen[0])
        log.info("Reading sheet %r of %s. Pass --sheet for another: %s.", chosen[0], name, others)
    return chosen[1]


def _text(cell: object) -> str | None:
    if isinstance(cell, timedelta):
        cell = cell.total_seconds()
    if not isinstance(cell, float):
        return str(cell) or None
    text = repr(cell).removesuffix(".0")
    return text + "0" if text[-4:-3] == "." and "e" not in text else text  # 1.234 could be thousands


def _check_size(data: bytes, name: str) -> None:
    """A sheet is held as a full rectangle, so one far-off cell in a tiny file could exhaust memory."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        unpacked = sum(member.file_size for member in archive.infolist())
        limits.check_expansion(name, len(data), unpacked)
        limits.check_held(name, unpacked)
        for member in archive.namelist():
            if member.endswith(".xml") and (cells := _FILLED_CELL.findall(archive.read(member))):
                letters = max({column for column, _ in cells}, key=lambda column: (len(column), column))
                width = sum((letter - 64) * 26**i for i, letter in enumerate(reversed(letters)))
                height = max(map(int, {row for _, row in cells}))
                if width * height > limits.SHEET_CELLS:
                    raise InputError(
                        f"{name} has a sheet that reaches cell {letters.decode()}{height}, past the limit "
                        f"of {limits.SHEET_CELLS:,} cells. Delete far-off cells, or save the table as CSV."
                    )
