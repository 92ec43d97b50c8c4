"""Which stored case a row is, after it may have been exported and read again."""

from functools import cached_property

import numpy as np
import polars as pl

from nearkin.numerics.hashing import Hashes, row_hashes
from nearkin.runtime.arrays import Bools, Floats, Ints, frequencies, places_in

NEW, UNDECIDED = -1, -2
"""In place of a stored row. The second has a stored row's inputs, as a new row might too, and no id."""

_KEPT_BITS = 33  # ten digits: a spreadsheet keeps fifteen, and a timestamp needs ten
_CLOSE = 1e-6  # the inputs of a row with the same id may differ by so much, as after float32
_ROWS_AT_ONCE = 1 << 16


def input_hashes(values: Floats) -> Hashes:
    """Equal for rows that agree in all but their last digits."""
    dropped, hashes = np.uint64(52 - _KEPT_BITS), np.empty(len(values), np.uint64)
    for start in range(0, len(values), _ROWS_AT_ONCE):
        bits = np.array(values[start : start + _ROWS_AT_ONCE], order="C").view(np.uint64)
        bits += np.uint64(1) << dropped - np.uint64(1)
        bits &= ~np.uint64(0) << dropped
        hashes[start : start + len(bits)] = row_hashes(bits.view(np.float64))
    return hashes


def id_texts(ids: pl.Series) -> pl.Series:
    """Without what a type adds: a blank makes whole numbers floats in pandas, and dates gain a time."""
    return ids.cast(pl.String).str.replace(r"(?:\.0+|[ T]00:00:00(?:\.0+)?)$", "")


class _Lookup:
    def __init__(self, keys: Hashes) -> None:
        self._order = keys.argsort()
        self._ascending = keys[self._order]

    def rows(self, keys: Hashes) -> Ints:
        """A row with each key, or NEW."""
        places = places_in(self._ascending, keys)
        return np.where(places >= 0, self._order[places], NEW)


class Recogniser:
    def __init__(self, values: Floats, ids: list[str | None] | None) -> None:
        self._values, self._ids, self._hashes = values, ids, input_hashes(values)
        self._by_inputs = _Lookup(self._hashes)

    @cached_property
    def chance(self) -> float:
        """The share of stored rows that have another's inputs, and so of new rows that will."""
        return float((frequencies(self._hashes) > 1).mean())

    def find(self, values: Floats, ids: pl.Series | None, distinctive: Bools) -> Ints:
        """For each row, the stored row with its inputs that is `distinctive` or has its id too."""
        hashes = input_hashes(values)
        alike = self._by_inputs.rows(hashes)
        found = np.where((alike < 0) | distinctive[alike], alike, UNDECIDED if ids is None else NEW)
        if ids is None or self._ids is None:
            return found
        (by_both, by_id), names = self._by_ids, _id_hashes(ids)
        named = by_both.rows(hashes + names)
        if len(inexact := np.flatnonzero(named < 0)):
            rows = by_id.rows(names[inexact])
            inexact, rows = inexact[rows >= 0], rows[rows >= 0]
            close = np.isclose(values[inexact], self._values[rows], _CLOSE, 0, equal_nan=True).all(axis=1)
            named[inexact[close]] = rows[close]
        return np.where((named >= 0) & ids.is_not_null().to_numpy(), named, found)

    @cached_property
    def _by_ids(self) -> tuple[_Lookup, _Lookup]:
        """With the inputs, since ids may repeat; and alone."""
        names = _id_hashes(pl.Series(self._ids, dtype=pl.String))
        return _Lookup(self._hashes + names), _Lookup(names)


def _id_hashes(ids: pl.Series) -> Hashes:
    return id_texts(ids).str.strip_chars_start("0").hash().to_numpy()
