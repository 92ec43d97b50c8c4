"""Which character separates the cells of a text file."""

import csv
import re
from collections import Counter
from contextlib import suppress

from nearkin.tables.files.layout import TOP_ROWS, is_value

_SEPARATORS = "\t;|,"  # in order of preference: a comma may also be a decimal mark
_FRACTION = re.compile(r"[-+]?\d*\.\d+(?:[eE][-+]?\d+)?")


def find_separator(lines: list[str]) -> str:
    """The separator that gives the largest share of rows one width."""
    lines = [line for line in lines if line.strip()][:TOP_ROWS]
    if (
        len(lines) > 1
        and "," not in lines[0]
        and all(re.fullmatch(r"-?\d+(,\d+)?\n?", line) for line in lines[1:])
    ):
        return ";"  # one column, with decimal commas
    scores = {separator: _agreement(lines, separator) for separator in _SEPARATORS}
    best = max(scores, key=scores.__getitem__)
    if not any(best in line for line in lines[len(lines) // 2 :]) and _is_spaced_below_titles(lines):
        return " "
    if scores[best]:
        return best
    return " " if len(lines) > 1 and _agreement(lines, " ") == 1 else ","


def rows_of(lines: list[str], separator: str) -> list[list[str]]:
    """As many as can be read."""
    rows: list[list[str]] = []
    with suppress(csv.Error):
        stripped = (line.strip(" \n") for line in lines)
        rows.extend(csv.reader(stripped, delimiter=separator, skipinitialspace=True))
    return rows


def _agreement(lines: list[str], separator: str) -> float:
    widths = Counter(map(len, rows_of(lines, separator)))
    return max((count / widths.total() for width, count in widths.items() if width > 1), default=0)


def _is_spaced_below_titles(lines: list[str]) -> bool:
    """One column of cells such as "70 kg" has spaces too, but no line with a name for each piece."""
    rows = rows_of(lines, " ")
    body = rows[len(rows) // 2 :]
    width = max(map(len, body), default=0)
    full = [cells for cells in body if len(cells) == width]
    if width < 2 or 2 * len(full) < len(body) or not all(any(map(is_value, cells)) for cells in full):
        return False
    has_header = any(len(cells) == width and not any(map(is_value, cells)) for cells in rows)
    return has_header or all(all(map(is_value, row)) and any(map(_FRACTION.fullmatch, row)) for row in full)
