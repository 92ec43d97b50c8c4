"""The comments and titles above the rows of a text file."""

import re
from itertools import dropwhile, filterfalse, islice

from nearkin.tables.files.layout import TOP_ROWS, Record, is_value
from nearkin.tables.files.likeness import MARK, SPACED_MARK, Likeness
from nearkin.tables.files.separators import rows_of

_MARKED, _SPACED = re.compile(MARK), re.compile(SPACED_MARK)
_NOT_A_NAME = re.compile(r"[(\[].*|[-=+_]+")  # a unit, or an underline


def without_plain_comments(lines: list[str]) -> list[str]:
    """The first lines that may be rows. If all below the header have a mark, it is part of a cell."""
    lines = [line for line in lines if line.strip()]
    kept = list(islice(dropwhile(_MARKED.match, filterfalse(_SPACED.match, lines)), TOP_ROWS))
    if len(kept) != 1:
        return kept or lines[:TOP_ROWS]
    start = lines.index(kept[0])
    if 0 < start == len(lines) - 1 and len(_MARKED.sub("", lines[start - 1]).split()) > 1:
        return [_MARKED.sub("", lines[start - 1]), *kept]  # one row alone shows no separator
    return lines[start : start + TOP_ROWS]


def names_in_comment(line: str, usual: Likeness, separator: str) -> list[str] | None:
    """A name for each column, as numpy.savetxt writes them. "# of rooms" and "% fat" keep their marks."""
    bare = _MARKED.sub("", line).strip()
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
