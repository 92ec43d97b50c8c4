"""What the first lines of a text file show: its comments, its titles and its separator."""

import csv
import re
from collections import Counter
from contextlib import suppress
from itertools import dropwhile, filterfalse, islice

from nearkin.tables.files.layout import TOP_ROWS, Record, is_value
from nearkin.tables.files.likeness import MARK, SPACED_MARK, Likeness

MARKED, _SPACED = re.compile(MARK), re.compile(SPACED_MARK)
_NOT_A_NAME = re.compile(r"[(\[].*|[-=+_]+")  # a unit, or an underline
_SEPARATORS = "\t;|,"  # in order of preference: a comma may also be a decimal mark
_FRACTION = re.compile(r"[-+]?\d*\.\d+(?:[eE][-+]?\d+)?")


def find_separator(lines: list[str]) -> str:
    """The separator that gives the largest share of rows one width."""
    if lines[1:] and "," not in lines[0] and all(re.fullmatch(r"-?\d+(,\d+)?\n?", n) for n in lines[1:]):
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


def without_plain_comments(lines: list[str]) -> list[str]:
    """The first lines that may be rows. If all below the header have a mark, it is part of a cell."""
    lines = [line for line in lines if line.strip()]
    kept = list(islice(dropwhile(MARKED.match, filterfalse(_SPACED.match, lines)), TOP_ROWS))
    if len(kept) != 1:
        return kept or lines[:TOP_ROWS]
    start = lines.index(kept[0])
    if 0 < start == len(lines) - 1 and len(MARKED.sub("", lines[start - 1]).split()) > 1:
        return [MARKED.sub("", lines[start - 1]), *kept]  # one row alone shows no separator
    return lines[start : start + TOP_ROWS]


def names_in_comment(line: str, usual: Likeness, separator: str) -> list[str] | None:
    """A name for each column, as numpy.savetxt writes them. "# of rooms" and "% fat" keep their marks."""
    bare = MARKED.sub("", line).strip()
    for names in (*rows_of([bare], separator), bare.split()):
        if _are_names(names, usual) and names[0]:
            is_part_of_name = (
                separator != " " and separator in bare and (" " in names[0].strip() or "%" in line[0])
            )
            return rows_of([line], separator)[0] if is_part_of_name else [name.strip() for name in names]
    written = rows_of([line], separator)[0]
    return written if _are_names(written, usual) else None


def with_whole_titles(top: list[Record], usual: Likeness) -> list[Record]:
    """Each line above the header as one cell, since spaces separate the words of a title too."""
    if not usual.numeric:
        return top
    start = next((i for i, row in enumerate(top) if usual.is_row(row.cells)), 0)
    headers = [i for i in range(start) if _are_names(top[i].cells, usual)]
    full = (i for i in range(start) if len(top[i].cells) == usual.width)
    count = headers[-1] if headers else next(full, start)
    return [Record(line, [" ".join(cells)]) for line, cells in top[:count]] + top[count:]


def _are_names(cells: list[str], usual: Likeness) -> bool:
    odd = sum(is_value(cell) or bool(_NOT_A_NAME.fullmatch(cell)) for cell in cells)
    return len(cells) == usual.width and any(cells) and 2 * odd < len(cells)
