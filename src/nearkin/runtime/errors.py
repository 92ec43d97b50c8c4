"""The one error for a user's mistake."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches

_MOST_LISTED = 12  # names, which fit a line or two
_in_shell = False  # for the whole process, since any thread may raise an error


class InputError(ValueError):
    """A request that cannot be answered. The message names the cause and the remedy."""


@contextmanager
def shell_terms(in_shell: bool = True) -> Iterator[None]:
    """Inside, `option` names the flags of a command."""
    global _in_shell
    before, _in_shell = _in_shell, in_shell
    try:
        yield
    finally:
        _in_shell = before


def option(name: str, *values: object, flag: str = "", in_shell: bool = False) -> str:
    """An option as the caller would write it. `flag` is the command's name for it, if that differs.

    >>> option("k"), option("missing", "?", "-"), shell_terms()(option)("missing", "?", "-")
    ('k=', "missing=['?', '-']", "--missing '?' --missing '-'")
    """
    if not (in_shell or _in_shell):
        return f"{name}={list(values) if values[1:] else repr(values[0]) if values else ''}"
    flag = f"--{flag or name}".replace("_", "-")
    plain = (str(value) if re.fullmatch(r"[a-z][a-z-]*", str(value)) else repr(value) for value in values)
    return " ".join(f"{flag} {value}" for value in plain) or flag


def unknown_name(kind: str, name: object, known: Iterable[str]) -> InputError:
    """The error for a mistyped name, suggesting the closest known one.

    >>> print(unknown_name("column", "Duraton", ["age", "duration"]))
    There is no column 'Duraton'. Did you mean 'duration'?
    """
    names = list(known)
    by_folded = {known_name.casefold(): known_name for known_name in names}
    if close := get_close_matches(str(name).casefold(), by_folded, n=1):
        return InputError(f"There is no {kind} {name!r}. Did you mean {by_folded[close[0]]!r}?")
    listed = ", ".join(map(repr, names[:_MOST_LISTED]))
    rest = f" and {len(names) - _MOST_LISTED} more" if len(names) > _MOST_LISTED else ""
    return InputError(f"There is no {kind} {name!r}. Choose from {listed}{rest}.")
