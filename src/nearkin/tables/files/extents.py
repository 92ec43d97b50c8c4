"""What must be known of a workbook before it is loaded.

A sheet is held as a full rectangle, so one far-off cell in a tiny file could exhaust memory.
"""

import io
import re
import struct
import zipfile
from pathlib import PurePosixPath
from xml.etree import ElementTree

from nearkin.runtime.errors import InputError
from nearkin.tables.files import limits

Merge = tuple[tuple[int, int], tuple[int, int]]
"""The first and the last (row, column), from 0."""

_FILLED_CELL = re.compile(rb""" r=["']([A-Z]+)(\d+)["'][^>/]*>""")
# The records in which .xls and .xlsb declare a sheet's last row and column.
_XLS_SIZE = re.compile(rb"(?s)\x00\x02\x0e\x00..\0\0(..[\0\1]\0).\0(.[\0\1])\0\0")
_XLSB_SIZE = re.compile(rb"(?s)\x94\x01\x10.{4}(.{4}).{4}(.{4})")
_BINARY_CELL_BYTES = 6  # the least that a value takes in either
_ODS_TAG = re.compile(rb"<table:(table|table-row|table-cell|covered-table-cell)(?=[\s/>])([^>]*)>")
_ODS_COUNT = re.compile(rb"""number-((?:rows|columns)-(?:repeated|spanned))=["'](\d+)""")
_LETTERS = 26


class Extents:
    """Refuses at once if the format loads all its sheets together, and otherwise in `check`."""

    def __init__(self, data: bytes, name: str) -> None:
        self._name = name
        self._members: dict[str, str] = {}
        self.ods_merges: list[list[Merge]] | None = None  # of each sheet, as the library offers none
        if not data.startswith(b"PK"):
            for rows, columns in _XLS_SIZE.findall(data):
                size = struct.unpack("<IH", rows + columns)
                self._check(size[0], size[1], len(data) // _BINARY_CELL_BYTES)
            return
        self._archive = archive = zipfile.ZipFile(io.BytesIO(data))
        limits.check_held(name, sum(member.file_size for member in archive.infolist()))
        if "content.xml" in archive.namelist():
            self.ods_merges = self._survey_ods(archive.read("content.xml"))
        elif {"xl/workbook.xml", "xl/_rels/workbook.xml.rels"} <= set(archive.namelist()):
            links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
            targets = {link.get("Id"): PurePosixPath(link.get("Target", "")).name for link in links}
            for sheet in ElementTree.fromstring(archive.read("xl/workbook.xml")).iterfind(".//{*}sheet"):
                link = next((value for key, value in sheet.items() if key.endswith("}id")), None)
                self._members[sheet.get("name", "")] = targets.get(link, "")

    def check(self, title: str) -> None:
        """If it is not known which member holds the sheet, all are checked."""
        if self.ods_merges is not None or not hasattr(self, "_archive"):
            return
        for member in self._archive.namelist():
            if member.endswith(self._members.get(title) or ".xml"):
                self._check_xml(self._archive.read(member))
            elif member.endswith(".bin") and "worksheets/" in member:
                sheet = self._archive.read(member)
                if size := _XLSB_SIZE.search(sheet):
                    row, column = struct.unpack("<II", size[1] + size[2])
                    self._check(row + 1, column + 1, len(sheet) // _BINARY_CELL_BYTES)

    def _check_xml(self, sheet: bytes) -> None:
        if cells := _FILLED_CELL.findall(sheet):
            letters = max({column for column, _ in cells}, key=lambda column: (len(column), column))
            width = sum((letter - ord("A") + 1) * _LETTERS**i for i, letter in enumerate(reversed(letters)))
            height = max(map(int, {row for _, row in cells}))
            lowest = next(cell for cell in reversed(cells) if int(cell[1]) == height)
            rightmost = next(cell for cell in cells if cell[0] == letters)
            far = dict.fromkeys(b"".join(cell).decode() for cell in (lowest, rightmost))
            self._check(height, width, len(cells), " and cell ".join(far))

    def _survey_ods(self, content: bytes) -> list[list[Merge]]:
        merges: list[list[Merge]] = []
        row = next_row = column = height = width = filled = 0
        for match in _ODS_TAG.finditer(content):
            tag, attributes = match.groups()
            counts = {key: int(count) for key, count in _ODS_COUNT.findall(attributes)}
            if tag == b"table":
                merges.append([])
                next_row = height = width = 0
            elif tag == b"table-row":
                row, next_row, column = next_row, next_row + counts.get(b"rows-repeated", 1), 0
            else:
                first, column = column, column + counts.get(b"columns-repeated", 1)
                if b"value" in attributes and merges:
                    height, width, filled = next_row, max(width, column), filled + 1
                    down, across = counts.get(b"rows-spanned", 1), counts.get(b"columns-spanned", 1)
                    if down * across > 1:
                        merges[-1].append(((row, first), (row + down - 1, first + across - 1)))
                    self._check(height, width, max(filled, len(content) // len(match[0])))
        return merges

    def _check(self, height: int, width: int, filled: int, far: str = "") -> None:
        cells = height * width
        if cells > limits.SHEET_CELLS or limits.is_too_sparse(cells, filled, limits.SHEET_EXPANSION):
            raise InputError(
                f"{self._name} has a sheet that reaches cell {far or _letters(width) + str(height)}: "
                f"{cells:,} cells with the empty ones, which is past the limit. "
                "Delete far-off cells, or save the table as CSV."
            )


def _letters(column: int) -> str:
    before, last = divmod(column - 1, _LETTERS)
    return (_letters(before) if before > 0 else "") + chr(ord("A") + last)
