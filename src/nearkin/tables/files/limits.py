"""The most that is read. Each is far above what a real table needs."""

from nearkin.runtime.errors import InputError

COLUMNS = 100_000  # more are most likely rows, in a file that lost its line ends
CELL_CHARACTERS = 10_000_000  # more are most likely behind an open quotation mark
LINE_BYTES = 64 << 20  # leaves room for the most columns
HELD_BYTES = 16 << 30  # of a table that is read whole, once decompressed
SHEET_CELLS = 100_000_000  # rows times columns, the empty cells too
# Real tables shrink 3 to 30 times. Small files may expand by any factor.
EXPANSION = 250
FREELY_EXPANDED_BYTES = 64 << 20
FREELY_EMPTY_CELLS = 5_000_000  # take a few hundred megabytes at most
SHEET_EXPANSION = 20  # cells for each that holds a value: an empty cell of a sheet takes 60 bytes


def check_columns(name: str, count: int) -> None:
    if count > COLUMNS:
        raise InputError(
            f"{name} has {count:,} columns, and the limit is {COLUMNS:,}. "
            "Keep the columns you need, with one row for each case."
        )


def check_expansion(name: str, packed: int, unpacked: int) -> None:
    if unpacked > max(FREELY_EXPANDED_BYTES, EXPANSION * packed):
        raise InputError(
            f"{name} decompresses to more than {EXPANSION} times its size, which is the limit. "
            "If it really is a table, save it as an uncompressed CSV file."
        )


def check_held(name: str, size: float) -> None:
    if size > HELD_BYTES:
        raise InputError(
            f"{name} takes more than {HELD_BYTES >> 30} GB once read, which is the limit. "
            "Use a sample of its rows, or fewer columns."
        )


def check_sparse(name: str, rows: int, columns: int, filled: int, remedy: str) -> None:
    if rows * columns > max(FREELY_EMPTY_CELLS, EXPANSION * filled):
        raise InputError(
            f"{name} would take {rows:,} rows by {columns:,} columns, nearly all empty. Past "
            f"{FREELY_EMPTY_CELLS:,} cells, the limit is {EXPANSION} for each value. {remedy}"
        )
