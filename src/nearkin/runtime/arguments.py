"""Checks of the settings that many functions take."""

from collections.abc import Collection, Iterable
from numbers import Integral

from nearkin.runtime.errors import InputError, unknown_name

Name = str | int
Names = Name | Iterable[Name] | None

_WHOLE = (int, Integral)  # the plain type is far quicker to test for


def check_count(name: str, count: object, alternatives: str = "", least: int = 1) -> int:
    if isinstance(count, bool) or not isinstance(count, _WHOLE) or int(count) < least:
        raise InputError(f"{name} must be a whole number of at least {least}{alternatives}, not {count!r}.")
    return int(count)


def check_choice(name: str, value: object, choices: Collection[str]) -> str:
    if not isinstance(value, str) or value not in choices:
        raise unknown_name(name, value, choices)
    return value


def as_names(given: object) -> tuple[str, ...]:
    """A repeatable option, given as nothing, one value or several.

    >>> as_names(None), as_names("age"), as_names([1, "job"])
    ((), ('age',), ('1', 'job'))
    """
    if given is None:
        return ()
    return tuple(map(str, given if isinstance(given, Iterable) and not isinstance(given, str) else [given]))
