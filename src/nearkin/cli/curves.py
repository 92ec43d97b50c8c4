"""What the commands `smooth` and `density` share."""

from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from nearkin.runtime.errors import InputError
from nearkin.runtime.words import quoted
from nearkin.tables.output import check_outputs

if TYPE_CHECKING:
    import polars as pl

    from nearkin.runtime.arrays import Floats
    from nearkin.tables.table import Table

Along = Annotated[str, typer.Option("--x", metavar="COL", help="A column of numbers or dates.")]
At = Annotated[
    list[str] | None,
    typer.Option(metavar="VALUE", help="Give the curve at this value of x. May be repeated."),
]
Points = Annotated[
    int | None, typer.Option(metavar="N", min=2, max=1_000_000, help="Give the curve at N values across x.")
]
Kernel = Annotated[
    str, typer.Option(metavar="NAME", help="gaussian, tricube, epanechnikov, triangular or uniform.")
]
FigurePath = Annotated[
    Path | None, typer.Option(metavar="OUT", help="Draw the curve to a .png, .svg or .pdf.")
]

_DAY = 86_400.0  # seconds


def check_destinations(data: str, output: Path | None, figure: Path | None) -> None:
    from nearkin.tables.writing import check_format

    check_outputs([output, figure], [data])
    check_format(output)
    if figure is not None:
        from nearkin.report.style import figure_format

        figure_format(figure)


def check_one_of(**options: object) -> None:
    given = [f"--{name}" for name, value in options.items() if value is not None]
    if len(given) > 1:
        raise InputError(f"{' and '.join(given)} set the same thing. Give only one of them.")


class Axis:
    """A column of numbers, or of dates counted in days. `values` is NaN where it is missing."""

    def __init__(self, table: "Table", name: str, kind: Literal["number"] | None = None) -> None:
        column = table.infer(name, kind)
        if column.kind in ("category", "time"):
            try:
                column = table.infer(name, "number")
            except InputError as error:
                raise InputError(f"{error} If the column is meant as text, choose one of numbers.") from None
        self.column, self.name, self._kind = column, column.name, column.kind
        self.unit = " days" if column.kind == "date" else ""
        self._step = _DAY if column.kind == "date" else 1.0
        self.values = table.values(column) / self._step

    def parse(self, texts: list[str]) -> "Floats":
        from nearkin.tables.reading import read_table

        table = read_table({"--at": texts})
        with suppress(InputError):
            if not (column := table.infer("--at", self._kind)).missing:
                return table.values(column) / self._step
        example = "2024-03-01" if self.unit else "2.5"
        raise InputError(f"Each --at must be a {self._kind}, such as {example}. Check {quoted(texts)}.")

    def series(self, values: "Floats") -> "pl.Series":
        import polars as pl

        series = pl.Series(self.name, values, nan_to_null=True)
        return (series * _DAY * 1000).round().cast(pl.Int64).cast(pl.Datetime("ms")) if self.unit else series


def frame(given: list["pl.Series"], **computed: "Floats | pl.Series") -> "pl.DataFrame":
    """The user's columns, then ours. Ours give way where a name is taken."""
    import polars as pl

    columns = {series.name: _plainest(series) for series in given}
    for name, values in computed.items():
        while name in columns:
            name += "_"
        columns[name] = pl.Series(name, values, nan_to_null=True)
    return pl.DataFrame(columns)


def _plainest(series: "pl.Series") -> "pl.Series":
    """Whole numbers without ".0" and whole days without a time, so that they match the user's file."""
    import polars as pl

    plain = series.cast(pl.Date if series.dtype.is_temporal() else pl.Int64, strict=False)
    return plain if plain.cast(series.dtype).equals(series) else series
