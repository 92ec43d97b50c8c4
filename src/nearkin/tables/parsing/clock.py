"""The time of day in a cell, and its zone."""

from collections.abc import Collection

import polars as pl

from nearkin.runtime.arrays import Floats
from nearkin.tables.parsing.cells import normalised

DAY = 86_400
CLOCK = (
    r"(?<hour>[0-9]{1,2})[:.](?<minute>[0-5][0-9])(?:[:.](?<second>[0-5][0-9](?:[.,][0-9]+)?))?"
    r" ?(?:(?<half>[ap])\.?m\.?)?"
)
ZONE = (
    r"(?: ?(?:utc|gmt)?(?<zone_sign>[+-])(?<zone_hour>[0-9]{1,2}?):?(?<zone_minute>[0-9]{2})?)?"
    r"(?: ?\(?(?<zone>[a-z]{1,5})\)?)?"
)
OFFSET = "offset"
"""Among a column's zones, this stands for any that is written as a number."""

# By hours east of UTC. Letters that name several zones, such as IST, AST and CST, are not here.
_REGIONS: tuple[dict[float, str], ...] = (
    {-8: "pst", -7: "mst pdt", -6: "mdt", -5: "est cdt", -4: "edt"},
    {-10: "hst", -9: "akst", -8: "akdt", -3: "brt"},
    {0: "z ut utc gmt wet", 1: "bst west cet mez", 2: "cest mesz eet", 3: "eest msk"},
    {1: "wat", 2: "cat sast", 3: "eat", 5: "pkt", 8: "hkt sgt", 9: "jst kst"},
    {8: "awst", 9.5: "acst", 10: "aest", 10.5: "acdt", 11: "aedt", 12: "nzst", 13: "nzdt"},
)
_ZONES = {zone: east for region in _REGIONS for east, zones in region.items() for zone in zones.split()}
_WITH_SUMMER_TIME = {("cst", "cdt"): -6.0, ("ast", "adt"): -4.0}  # only North America has these pairs


def zone_hours(zones: Collection[str]) -> dict[str, float]:
    """The hours east of UTC of those of a column's `zones` that are beyond doubt.

    A column that never leaves one zone can be read by that zone's clock, wherever it is.

    >>> zone_hours(["pst", "ist"]), zone_hours(["ist"])
    ({'pst': -8}, {'ist': 0.0})
    """
    hours = {zone: _ZONES[zone] for zone in zones if zone in _ZONES}
    for (winter, summer), east in _WITH_SUMMER_TIME.items():
        if winter in zones and summer in zones:
            hours |= {winter: east, summer: east + 1}
    return dict.fromkeys(zones, 0.0) | hours if len(zones) == 1 else hours


def part(name: str, absent: float = 0) -> pl.Expr:
    """A group of a pattern, as a number."""
    return pl.col(name).str.replace(",", ".", literal=True).cast(pl.Float64, strict=False).fill_null(absent)


def minutes_on_clock() -> pl.Expr:
    """Of the groups of `CLOCK`: the whole minutes since midnight."""
    twelve_hour = part("hour") % 12 + 12 * (pl.col("half") == "p")
    return 60 * pl.when(pl.col("half").is_null()).then(part("hour")).otherwise(twelve_hour) + part("minute")


def minutes_east(hours: dict[str, float]) -> pl.Expr:
    """Of the groups of `ZONE`. A number outranks letters, and letters that `hours` lacks count as UTC."""
    written = pl.when(pl.col("zone_sign") == "-").then(-1).otherwise(1) * (
        60 * part("zone_hour") + part("zone_minute")
    )
    lettered = 60 * pl.col("zone").replace_strict(hours, default=0.0, return_dtype=pl.Float64)
    return pl.when(pl.col("zone_sign").is_null()).then(lettered).otherwise(written)


def parse_times(cells: pl.Series) -> Floats:
    """Seconds since midnight, or NaN. A lap time such as 41:07:30 may pass a day.

    >>> parse_times(pl.Series(["00:01:30", "1:00 PM", "7 am", "1.30"])).tolist()
    [90.0, 46800.0, 25200.0, nan]
    """
    text = normalised(cells).str.to_lowercase().str.replace(r"^([0-9]{1,2}) ?([ap]\.?m)", "$1:00$2")
    parts = text.str.extract_groups(f"^{CLOCK}$").struct.unnest()
    is_time = pl.col("hour").is_not_null() & text.str.contains("[:m]")  # a bare 1.30 is a number
    seconds = pl.when(is_time).then(60 * minutes_on_clock() + part("second"))
    return parts.select(seconds).to_series().to_numpy()
