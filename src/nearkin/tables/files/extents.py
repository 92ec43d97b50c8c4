"""What must be known of a workbook before it is loaded.

A sheet is held as a full rectangle, so one far-off cell in a tiny file could exhaust memory.
"""

import io
import re
import zipfile
from xml.etree.ElementTree import fromstring

from nearkin.runtime.errors import InputError
from nearkin.tables.files import limits

Merge = tuple[tuple[int, int], tuple[int, int]]
"""The first and the last (row, column), from 0."""

_FILLED = re.compile(rb""" r=["']([A-Z]+)(\d+)["'][^>/]*>""")
_ODS_TAG = re.compile(rb"<table:(table|table-row|table-cell|covered-table-cell)(?=[\s/>])([^>]*)>")
_ODS_COUNT = re.compile(rb"""number-((?:rows|columns)-(?:repeated|spanned))=["'](\d+)""")
_LETTERS = 26


def check_xlsx(data: bytes, name: str, title: str) -> None:
    """Refuse a sheet that reaches too far. Any other format passes."""
    if not (book := _member(data, "xl/workbook.xml")):
        return
    sheets = (each for each in fromstring(book).iterfind(".//{*}sheet") if each.get("name") == title)
    link_ids = {value for sheet in sheets for key, value in sheet.items() if key.endswith("}id")}
    for link in fromstring(_member(data, "xl/_rels/workbook.xml.rels")):
        path = link.get("Target", "").lstrip("/").removeprefix("xl/")
        if link.get("Id") in link_ids and (cells := _FILLED.findall(_member(data, f"xl/{path}"))):
            letters = max({column for column, _ in cells}, key=lambda column: (len(column), column))
            width = sum((letter - ord("A") + 1) * _LETTERS**i for i, letter in enumerate(reversed(letters)))
            check_size(name, max(map(int, {row for _, row in cells})), width, len(cells))


def ods_merges(data: bytes, name: str) -> list[list[Merge]]:
    """Of each sheet of an OpenDocument file, as the library offers none. It loads all sheets at once."""
    content, merges = _member(data, "content.xml"), list[list[Merge]]()
    row = next_row = column = width = 0
    for match in _ODS_TAG.finditer(content):
        counts = {key: int(count) for key, count in _ODS_COUNT.findall(match[2])}
        if match[1] == b"table":
            merges.append([])
            next_row = width = 0
        elif match[1] == b"table-row":
            row, next_row, column = next_row, next_row + counts.get(b"rows-repeated", 1), 0
        else:
            first, column = column, column + counts.get(b"columns-repeated", 1)
            if b"value" in match[2] and merges:
                check_size(name, next_row, width := max(width, column), len(content) // len(match[0]))
                down, across = counts.get(b"rows-spanned", 1), counts.get(b"columns-spanned", 1)
                if down * across > 1:
                    merges[-1].append(((row, first), (row + down - 1, first + across - 1)))
    return merges


def check_size(name: str, height: int, width: int, filled: int) -> None:
    most = min(limits.SHEET_CELLS, max(limits.FREELY_EMPTY_CELLS, limits.SHEET_EXPANSION * filled))
    if height * width > most:
        raise InputError(
            f"{name} has a sheet that reaches cell {_letters(width)}{height}: {height * width:,} cells with "
            "the empty ones, which is past the limit. Delete far-off cells, or save the table as CSV."
        )


def _member(data: bytes, path: str) -> bytes:
    found = data.startswith(b"PK") and zipfile.Path(io.BytesIO(data), path)
    return found.read_bytes() if found and found.exists() else b""


def _letters(column: int) -> str:
    before, last = divmod(column - 1, _LETTERS)
    return (_letters(before) if before > 0 else "") + chr(ord("A") + last)
