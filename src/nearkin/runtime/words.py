"""Numbers and names as a reader wants them."""

from collections.abc import Sequence

from nearkin.runtime.text import printable

_LONGEST_NAME = 40  # characters, so that a few names still make a readable sentence


def number(value: float) -> str:
    """Three significant figures, or all of the whole part.

    >>> [number(value) for value in (0.11834, 0.09999, 12345.6, 2.5e-7, 0)]
    ['0.118', '0.100', '12,346', '2.5e-07', '0']
    """
    if not 1e-4 <= abs(value) < 1e12:
        return f"{value:.3g}"
    exponent = int(f"{value:.2e}".partition("e")[2])
    return f"{value:,.{max(0, 2 - exponent)}f}"


def percent(share: float) -> str:
    """
    >>> percent(0.1183), percent(0.0002), percent(0)
    ('11.8%', '0.02%', '0.0%')
    """
    return f"{100 * share:.1g}%" if 0 < share < 0.001 else f"{share:.1%}"


def counted(count: int, noun: str) -> str:
    """
    >>> counted(1, "row"), counted(1200, "row")
    ('1 row', '1,200 rows')
    """
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def shorten(text: str, most: int) -> str:
    """A user's text on one line, cut in the middle: long names often differ only at their ends.

    >>> shorten("body acceleration mean, x axis", 20)
    'body accel…n, x axis'
    """
    text = printable(text)
    if len(text) <= most:
        return text
    return f"{text[: most // 2]}…{text[len(text) - (most - 1) // 2 :]}"


def quoted(names: Sequence[str], most: int = 5) -> str:
    """
    >>> quoted(["age", "job", "loan"], 2)
    "'age', 'job' and 1 more"
    """
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(f"'{shorten(name, _LONGEST_NAME)}'" for name in names[:most]) + rest
