"""Why a column is a poor input: it is empty, constant, an identifier or free text."""

import re
from collections.abc import Sequence

import numpy as np
import polars as pl

from nearkin.numerics.sampling import at_most
from nearkin.runtime.arrays import Floats

_MANY = 20  # fewer different values than this never make an identifier
_SAMPLE = 20_000
_TEXTS = 1000  # are enough to tell free text from codes
_ID_NAME = re.compile(r"(?i:(?:^|[\W_])(?:id|uuid)$|^id[\W_])|[a-z]I[dD]$")
# What pandas and R call the row labels that they save with a table. "column 1" has a blank name.
_INDEX_NAME = re.compile(r"column 1|Unnamed: 0[.\d]*|__index_level_0__|level_0|\.\.\.1|row\.?names")
_REMARK_NAME = re.compile(r"(?:^|[\W_])(?:comment|note|remark|memo)s?$", re.IGNORECASE)
_AXIS_NAME = re.compile(r"^[xt]\d*$|year|month|week|day|hour|time|age$", re.IGNORECASE)


def no_variety(distinct: int, missing: int) -> str | None:
    return "empty" if distinct == 0 else "constant" if distinct == 1 and missing == 0 else None


def is_numeric_identifier(name: str, different: Floats, values: Floats, missing: int) -> bool:
    all_differ = len(different) + missing == len(values)
    if _ID_NAME.search(name) or _INDEX_NAME.fullmatch(name) or (name == "index" and all_differ):
        return len(different) >= _MANY or (all_differ and len(different) > 1)
    if not all_differ or len(different) < _MANY or _AXIS_NAME.search(name):
        return False
    counts_rows = different[-1] - different[0] < 1.1 * len(different)
    sorted_by_id = name.lower().endswith("id") and np.array_equal(different, values)
    return bool(counts_rows or sorted_by_id or different[0] >= 2.0**53)


def never_repeats(cells: pl.Series) -> bool:
    """If the values of a million rows came in pairs, this sample would hold about 200 of the pairs."""
    if cells.count() <= 5 * _SAMPLE:
        return False
    sample = cells[at_most(len(cells), _SAMPLE)]
    return sample.drop_nulls().n_unique() == sample.count() > _SAMPLE / 2


def too_varied(name: str, levels: tuple[str, ...], values: Floats) -> str | None:
    """Levels that hardly repeat say nothing about new rows. Remarks are free text even if some repeat."""
    kind, filled = text_kind(levels[:_TEXTS]), ~np.isnan(values)
    count = np.count_nonzero(filled)
    if len(levels) > max(_MANY, count / 2) or len(levels) == count >= _MANY / 2:
        return kind
    if kind == "free text":
        single = np.count_nonzero(np.bincount(values[filled].astype(np.int64)) == 1)
        if single > max(_MANY, 0.8 * len(levels)) or (single and _REMARK_NAME.search(name)):
            return kind
    return None


def text_kind(texts: Sequence[str]) -> str:
    return "free text" if np.mean([text.count(" ") for text in texts] or [0]) >= 2 else "identifier"
