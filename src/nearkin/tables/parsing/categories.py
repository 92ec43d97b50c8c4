"""Cells to categories: which spellings are one level, and which mean that the value is missing."""

import re
from collections.abc import Mapping, Sequence
from functools import cached_property

import numpy as np
import polars as pl

from nearkin.runtime.arrays import Floats, Ints
from nearkin.runtime.errors import option
from nearkin.tables.parsing.cells import EXACT_UP_TO, MISSING, CellError, is_missing, normalised, trimmed
from nearkin.tables.parsing.negation import denies

UNSEEN = -1.0

_FLOAT = r"^[+-]?(?:0|[1-9][0-9]*)(?:\.[0-9]+(?:[eE][+-]?[0-9]+)?|[eE][+-][0-9]+)$"
_PLAIN = r"^(?:[0-9]*|[A-Za-z][!-~]*(?: [!-~]+)*)$"  # text that only letter case can vary
_CODE = r"^[A-Z][A-Z&/]{1,4}$"
_FEW_LEVELS = 20  # among more, a full stop is as likely to mark an abbreviation
_TYPO_SHARE = 0.1  # a rarer spelling is a slip of the hand
_SHORT_WORDS = {"no", "ok", "on", "y", "n", "t", "f", "m"}
# One true-or-false column, as databases and spreadsheets in several languages save it again.
_TRUTHS = (
    ("false", "true"),
    ("f", "t"),
    ("falsch", "wahr"),
    ("faux", "vrai"),
    ("falso", "verdadero"),
    ("falso", "verdadeiro"),
    ("falso", "vero"),
    ("onwaar", "waar"),
)


class Levels:
    """Finds cells among a column's stored levels."""

    def __init__(self, spellings: Sequence[str], keep_case: bool) -> None:
        self.spellings = pl.Series(spellings, dtype=pl.String)
        self._keep_case = keep_case
        self._by_spelling: dict[str | None, float] = {None: np.nan, "": np.nan}
        self._by_spelling |= {text: code for code, text in enumerate(spellings)}

    def codes(self, text: pl.Series) -> Floats:
        """Each text's level, UNSEEN, or NaN where it spells a missing value."""
        codes = np.array([self._by_spelling.get(cell, UNSEEN) for cell in text.to_list()], np.float64)
        if len(others := np.flatnonzero(codes == UNSEEN)):
            keys = _keys(text.gather(others), self._keep_case)
            unknown = np.where(is_missing(keys).to_numpy(), np.nan, UNSEEN).tolist()
            codes[others] = list(map(self._by_key.get, keys.to_list(), unknown))
        return codes

    @cached_property
    def _by_key(self) -> Mapping[str, float]:
        codes = {key: code for code, key in enumerate(_keys(self.spellings, self._keep_case).to_list())}
        if (own := tuple(sorted(codes))) in _TRUTHS:
            for pair in (*_TRUTHS, ("0", "1")):
                codes.update(zip(pair, map(codes.__getitem__, own), strict=True))
        unpadded = {key.lstrip("0") or "0": code for key, code in codes.items() if key.isdecimal()}
        if len(unpadded) == sum(map(str.isdecimal, codes)):  # a spreadsheet saves the code 02139 as 2139
            return unpadded | codes
        return codes


def find_levels(text: pl.Series, places: Ints, keep_case: bool) -> tuple[tuple[str, ...], Floats]:
    """The sorted levels of the cells `text[places]`, as most often spelled, and each text's level."""
    spellings = _spellings(text, places, keep_case)
    order = pl.col("key").cast(pl.Float64, strict=False), "key", -pl.col("count"), "text"
    spellings = spellings.sort(order, nulls_last=True)
    commonest = spellings["key"].ne_missing(spellings["key"].shift())
    codes = np.full(len(text), np.nan)
    codes[spellings["place"].to_numpy()] = np.cumsum(commonest.to_numpy()) - 1
    return tuple(spellings["text"].filter(commonest).to_list()), codes


def check_case(text: pl.Series, places: Ints) -> None:
    """Refuse short codes that differ only in letter case, unless the case is plainly an accident."""
    spellings = _spellings(text, places, keep_case=False)
    spellings = spellings.filter(pl.col("key").is_duplicated())
    clashes = (
        spellings.group_by("key", cased=_keys(spellings["text"], keep_case=True))
        .agg(pl.col("count").sum(), pl.col("place").min())
        .sort("count", "cased", descending=[True, False])
        .group_by("key", maintain_order=True)
        .agg("cased", "count", "place")
        .filter(pl.col("cased").list.len() > 1)
        .rows()
    )
    if not all(_is_code(key) for key, *_ in clashes):
        return
    for _, forms, counts, where in clashes:
        if counts[1] >= _TYPO_SHARE * sum(counts) or len(forms) > 2:
            raise CellError(
                np.argmax(places == where[1]),
                f"differs from {forms[0]!r} only in letter case. "
                f"Pass {option('case', 'keep')} if they are different values,"
                f" or {option('case', 'ignore')} if they are the same.",
            )


def check_levels(levels: Sequence[str], values: Floats) -> None:
    """Refuse 'yes.' beside 'yes', which would silently be a value of its own."""
    for code, level in enumerate(levels if len(levels) <= _FEW_LEVELS else ()):
        if level.endswith(".") and level[:-1] in levels:
            problem = f"differs from {level[:-1]!r} only by a full stop. Write them alike, or rename one."
            raise CellError(np.argmax(values == code), problem)


def _is_code(key: str) -> bool:
    """Too short to be a word, or like a genotype or a credit rating: AaBb, Aaa."""
    return key not in _SHORT_WORDS and (len(key) <= 2 or bool(re.fullmatch(r"(?:(\w)\1+\W?)+", key)))


def _spellings(text: pl.Series, places: Ints, keep_case: bool) -> pl.DataFrame:
    """One row for each spelling that is a value."""
    spellings = {
        "text": trimmed(text),
        "key": _keys(text, keep_case),
        "count": np.bincount(places, minlength=len(text)),
    }
    frame = pl.DataFrame(spellings).with_row_index("place")
    missing = is_missing(frame["key"], MISSING)
    if not missing.any():
        return frame
    text = frame["text"]
    others = text.filter(~missing)
    if (others == "+").any():
        missing &= text != "-"
    if (text == "NA").any() and _are_abbreviations(others.unique()):  # Namibia, or North America
        missing &= text != "NA"
    missing &= ~text.is_in(["Na", "Nan", "Nat"])  # sodium, and two names
    return frame.filter(~missing)


def _are_abbreviations(levels: pl.Series) -> bool:
    """Whether most levels are short codes in capitals, such as EU and APAC, and not just YES and NO."""
    if len(levels) == 2:
        return levels.str.contains(_CODE).all() and not (denies(*levels) or denies(*levels.reverse()))
    return len(levels) > 2 and 2 * levels.str.contains(_CODE).sum() > len(levels)


def _keys(text: pl.Series, keep_case: bool) -> pl.Series:
    """What the spellings of one level share. 1 and 1.0 are one level; 007 and 7 are two."""
    if text.str.contains(_PLAIN).all():
        return text if keep_case else text.str.to_lowercase()
    keys = normalised(text).str.replace_all(r"\s\s+|[^\S ]", " ")
    keys = keys.str.replace_all("\N{RIGHT SINGLE QUOTATION MARK}", "'", literal=True)
    keys = keys.str.replace(r"^'([=+\-@])", "$1")  # as written for spreadsheets
    keys = keys.str.replace(r"^(-?[0-9]+),([0-9]{1,2})$", "$1.$2")
    if (floats := keys.str.contains(_FLOAT)).any():
        numbers = keys.cast(pl.Float64, strict=False)
        whole = floats & (numbers == numbers.round()) & (numbers.abs() < EXACT_UP_TO)
        keys = numbers.cast(pl.Int64, strict=False).cast(pl.String).zip_with(whole.fill_null(False), keys)
    # Through capitals, so that the German sharp s and the Greek final sigma match too.
    return keys if keep_case else keys.str.to_uppercase().str.to_lowercase()
