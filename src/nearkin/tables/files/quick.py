"""Polars' reading of a block that is strict CSV with one full row on each line."""

import re
from typing import NamedTuple

import numpy as np
import polars as pl

from nearkin.runtime.arrays import Ints
from nearkin.tables.files import limits


class FullRows(NamedTuple):
    frame: pl.DataFrame
    lines: int
    filled: Ints  # the lines that hold the rows, from 0


def parse_quickly(text: bytes, separator: str, width: int) -> FullRows | None:
    """None unless each line is blank or plainly one full row."""
    characters = np.frombuffer(text, np.uint8)
    ends = characters == ord("\n")
    lines = int(np.count_nonzero(ends))
    filled = np.arange(lines)
    if width > 1 and (ends[:1].any() or (ends[1:] & ends[:-1]).any()):
        blank = ends & np.append(True, ends[:-1])
        text, filled = characters[~blank].tobytes(), np.flatnonzero(~blank[ends])
    rows, schema = len(filled), dict.fromkeys(map(str, range(width)), pl.String)
    if not text:
        return FullRows(pl.DataFrame(schema=schema), lines, filled)
    if separator == " " or not separator.isascii() or len(text) < rows * width:
        return None
    if len(text) > limits.CELL_CHARACTERS and max(map(len, text.split(b"\n"))) > limits.CELL_CHARACTERS:
        return None
    quoted = b'"' in text
    spaced = quoted and pl.Series([text]).bin.contains(b' "')[0]  # spares most blocks the slow pattern
    if spaced and re.search(rf'(?m)(?:^|{re.escape(separator)}) +"'.encode(), text):
        return None  # Polars would keep such a cell's quotation marks
    # Polars would take a leading x for a sign of compression, and would drop a leading byte-order mark.
    skipped = int(text[:1] in b"x\xef")
    try:
        padded = b"\n" * skipped + text
        frame = pl.read_csv(padded, skip_lines=skipped, has_header=False, separator=separator, schema=schema)
    except (pl.exceptions.PolarsError, OSError):
        return None
    if len(frame) != rows:
        return None
    if frame[:, -1].has_nulls():  # Polars fills up a short row in silence
        surplus = np.count_nonzero(np.frombuffer(text, np.uint8) == ord(separator)) - rows * (width - 1)
        if quoted:
            surplus -= sum(frame.select(pl.all().str.count_matches(separator, literal=True).sum()).row(0))
        if surplus:
            return None
    return FullRows(frame, lines, filled)
