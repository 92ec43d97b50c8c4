"""What a user can say about a file that the file does not say itself."""

from collections.abc import Sequence
from dataclasses import dataclass

from nearkin.runtime.arguments import as_names
from nearkin.runtime.errors import InputError, option, unknown_name

HELP = {
    "sheet": "The workbook's sheet. Default: the first that holds a table.",
    "encoding": "The text encoding, such as cp1252 or utf-16. Default: UTF-8.",
    "separator": "The character between cells, or 'tab'. Default: detected.",
    "header": "The line that holds the column names, or 0 if none does. Default: detected.",
    "decimal": "The decimal mark, '.' or ',', where a number such as 1,234 is ambiguous.",
    "dates": "'day-first' or 'month-first', where a date such as 01/02/2024 is ambiguous.",
    "case": "'keep' or 'ignore' letter case, where values such as AA, Aa and aa are ambiguous.",
    "missing": "One more spelling of a missing value. May be repeated.",
    "real": "A number such as -200 that looks like a filler but is a measurement. May be repeated.",
}
_CHOICES = {"decimal": (".", ","), "dates": ("day-first", "month-first"), "case": ("keep", "ignore")}


@dataclass(frozen=True)
class ReadOptions:
    """How to read a table. `HELP` describes each field; None leaves it to the reader."""

    sheet: str | None = None
    encoding: str | None = None
    separator: str | None = None
    header: int | None = None
    decimal: str | None = None
    dates: str | None = None
    case: str | None = None
    missing: Sequence[str] = ()
    real: Sequence[str] = ()

    def __post_init__(self) -> None:
        for name, choices in _CHOICES.items():
            if getattr(self, name) not in (None, *choices):
                raise unknown_name(f"{option(name)} choice", getattr(self, name), choices)
        if self.separator in ("tab", r"\t"):
            object.__setattr__(self, "separator", "\t")
        if self.separator is not None and (len(self.separator) != 1 or self.separator in '"\r\n\0'):
            raise InputError(f"{option('separator')} takes one character or 'tab', not {self.separator!r}.")
        if self.header is not None and (type(self.header) is not int or self.header < 0):
            raise InputError(
                f"{option('header')} takes a line number, or 0 for no header, not {self.header!r}."
            )
        object.__setattr__(self, "missing", as_names(self.missing))
        object.__setattr__(self, "real", as_names(self.real))


DEFAULTS = ReadOptions()
