"""Why a column looks like a poor input: it is empty, constant, an identifier or free text."""

import re
from collections.abc import Sequence

import numpy as np
import polars as pl

from nearkin.numerics.sampling import at_most
from nearkin.runtime.arrays import Floats
from nearkin.tables.parsing.cells import EXACT_UP_TO

_MANY = 20  # fewer different values than this never make an identifier
_SAMPLE = 20_000  # would hold about 200 pairs, if the values of a million rows came in pairs
_LONG = 100_000  # rows; fewer are quick to sort into levels
_MOSTLY_SINGLE = 0.8  # share of texts that occur once; with fewer, they are choices on a form
_TEXTS = 1000  # are enough to tell free text from codes
_SPACES = 2  # in the average text make it a phrase, and not a name or a code
_DENSE = 1.1  # row numbers fill their range, but for a few deleted rows
_SHORTEST_CODE = 5  # digits; shorter numbers of one width are as often amounts
_CLOCK_FACE = range(12, 61)  # how many months, hours, days or minutes there are
# An id, or what pandas and R call the row labels that they save. "column 1" has a blank name.
_ID_NAME = re.compile(
    r"(?i:(?:^|[\W_])(?:id|uuid)$|^id[\W_])|[a-z]I[dD]$"
    r"|^(?:column 1|Unnamed: 0[.\d]*|__index_level_0__|level_0|\.\.\.1|row\.?names)$"
)
_REMARK_NAME = re.compile(r"(?:^|[\W_])(?:comment|note|remark|memo)s?$", re.IGNORECASE)
_COUNTER_NAME = re.compile(r"(?:^|[\W_])(?:index|idx|row|no|nr|num|number|key)\.?$|^#$", re.IGNORECASE)


def no_variety(distinct: int, missing: int) -> str | None:
    return "empty" if distinct == 0 else "constant" if distinct == 1 and missing == 0 else None


def is_numeric_identifier(name: str, different: Floats, values: Floats, missing: int) -> bool:
    """Whether whole numbers could just name their rows. Such a column may yet prove to predict."""
    all_differ = len(different) + missing == len(values)
    if _ID_NAME.search(name) or (name == "index" and all_differ):  # a key's values look like any counts
        return len(different) >= _MANY or (all_differ and len(different) > 1)
    if not all_differ or len(different) < _MANY:
        return False
    sorted_by_id = name.lower().endswith("id") and np.array_equal(different, values)
    return bool(_fill_their_range(different) or sorted_by_id or different[0] >= EXACT_UP_TO)


def is_named_as_identifier(name: str) -> bool:
    """Breaks the tie for a column that both counts its rows and predicts them."""
    return bool(_ID_NAME.search(name) or _COUNTER_NAME.search(name))


def _fill_their_range(different: Floats) -> bool:
    return bool(different[-1] - different[0] < _DENSE * len(different))


def is_padded(cells: pl.Series, values: Floats) -> bool:
    """Whether whole numbers have leading zeros, as codes do. The months 01 to 12 are no codes."""
    if str(cells.last() or " ").startswith(" "):
        cells = cells.str.strip_chars()
    if cells.str.starts_with("0").sum() <= np.count_nonzero(values == 0):
        return False
    digits = cells.filter(cells.str.contains("^[0-9]+$")).unique()
    numbers = np.unique(digits.cast(pl.Float64).to_numpy())
    on_clock = len(digits) == len(numbers) in _CLOCK_FACE and numbers[-1] in _CLOCK_FACE
    if on_clock and digits.str.len_bytes().max() == 2 and _fill_their_range(numbers):
        return False
    return digits.str.contains("^0[0-9]").any()


def are_lettered_codes(strays: pl.Series, numbers: Floats) -> bool:
    """Whether a few cells such as C536379 or 17b show that a column's numbers are codes, not amounts."""
    different = np.unique(numbers)
    if different[0] < 0 or (different % 1).any():
        return False
    if not strays.str.strip_chars().str.contains(r"^(?:\p{L}+[-_/]?\d[\w/-]*|\d+[-_/]?\p{L}[\w/-]*)$").all():
        return False
    shortest, longest = (len(f"{number:.0f}") for number in different[[0, -1]])
    one_width = _SHORTEST_CODE <= shortest == longest and (strays.str.count_matches(r"\d") >= shortest).all()
    return one_width or (len(different) == len(numbers) >= _MANY and _fill_their_range(different))


def never_repeats(cells: pl.Series) -> bool:
    """Whether a sample of a long column shows no value twice."""
    if cells.count() <= _LONG:
        return False
    sample = cells[at_most(len(cells), _SAMPLE)]
    return sample.drop_nulls().n_unique() == sample.count() > _SAMPLE / 2


def hardly_repeat(distinct: int, rows: int) -> bool:
    """Levels that hardly repeat say nothing about new rows."""
    return distinct > max(_MANY, rows / 2) or distinct == rows >= _MANY / 2


def too_varied(name: str, levels: tuple[str, ...], values: Floats) -> str | None:
    """Remarks are free text even if some repeat. Only their name tells a few of them from set answers."""
    kind, filled = text_kind(levels[:_TEXTS]), ~np.isnan(values)
    if hardly_repeat(len(levels), int(np.count_nonzero(filled))):
        return kind
    if kind == "free text":
        single = np.count_nonzero(np.bincount(values[filled].astype(np.int64)) == 1)
        if single > max(_MANY, _MOSTLY_SINGLE * len(levels)) or (single and _REMARK_NAME.search(name)):
            return kind
    return None


def text_kind(texts: Sequence[str]) -> str:
    return "free text" if np.mean([text.count(" ") for text in texts] or [0]) >= _SPACES else "identifier"
