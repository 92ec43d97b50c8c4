"""nearkin smooth"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from nearkin.cli import curves
from nearkin.cli.parameters import DataPath, Jobs, Output
from nearkin.cli.terminal import say
from nearkin.runtime.errors import InputError
from nearkin.runtime.progress import stage
from nearkin.runtime.words import counted, number, percent, quoted
from nearkin.tables.options import ReadOptions

if TYPE_CHECKING:
    import polars as pl

    from nearkin.runtime.arrays import Floats
    from nearkin.smoothing.smoother import Smoother

_DRAWN = 600  # points across the figure: more than its curve needs to look smooth


def smooth(
    data: DataPath,
    x: curves.Along,
    y: Annotated[str, typer.Option("--y", metavar="COL", help="The numbers to smooth.")],
    span: Annotated[
        float | None, typer.Option(metavar="SHARE", help="Fit each point to this share of the rows.")
    ] = None,
    k: Annotated[
        int | None, typer.Option("--k", metavar="N", help="Fit each point to its N nearest rows.")
    ] = None,
    bandwidth: Annotated[
        float | None,
        typer.Option(metavar="WIDTH", help="Fit each point to the rows this near; days for dates."),
    ] = None,
    degree: Annotated[int, typer.Option(metavar="0|1|2", help="Fit a mean, a line or a parabola.")] = 1,
    kernel: curves.Kernel = "tricube",
    robust: Annotated[int, typer.Option(metavar="N", help="Passes that weigh outliers down.")] = 0,
    at: curves.At = None,
    points: curves.Points = None,
    output: Output = None,
    figure: curves.FigurePath = None,
    jobs: Jobs = None,
    *,
    reading: ReadOptions,
) -> None:
    """Fit a smooth curve through two columns (LOWESS), and give it at every row of DATA, in order.

    The columns are x, y, the fit, its standard error, and a note of any reason to doubt it. Without --span,
    --k or --bandwidth, leave-one-out chooses how smooth the curve is.
    """
    import numpy as np

    from nearkin.smoothing.smoother import Smoother, checked_settings
    from nearkin.tables.reading import read_table
    from nearkin.tables.screening import refuse_fillers
    from nearkin.tables.writing import write_table

    curves.check_one_of(span=span, k=k, bandwidth=bandwidth)
    curves.check_one_of(at=at, points=points)
    curves.check_destinations(data, output, figure)
    table = read_table(data, reading)
    axis, outcome = curves.Axis(table, x), curves.Axis(table, y, "number")
    if outcome.name == axis.name:
        raise InputError(f"--x and --y are both {quoted([outcome.name])}. Name two different columns.")
    refuse_fillers(table, outcome.column)
    known = ~np.isnan(axis.values) & ~np.isnan(outcome.values)
    xs, ys = axis.values[known], outcome.values[known]
    if len(xs) == 0 or xs.min() == xs.max():
        raise InputError(
            f"A curve needs two different values of {quoted([axis.name])} among the rows that have "
            f"{quoted([outcome.name])} too. Choose other columns."
        )
    places = axis.parse(at) if at else np.linspace(xs.min(), xs.max(), points) if points else axis.values
    given = [axis.series(places)] if at or points else [axis.series(places), outcome.series(outcome.values)]
    with stage("Smoothing"):
        settings = checked_settings(len(xs), span, k, bandwidth, degree, kernel)
        smoother = Smoother(xs[:, None], ys, settings, robust, standardize=False, n_jobs=jobs)
        result = _table(smoother, places, given)
    if figure is not None:
        _draw(figure, smoother, axis, xs, outcome.series(ys), places if at else xs)
    write_table(result, output)
    if (rows := smoother.settings.k) is None:
        reach = f"the rows within {number(bandwidth or 0)}{axis.unit}"
    else:
        reach = f"its nearest {counted(rows, 'row')} ({percent(rows / len(xs))})"
    chosen = ", as leave-one-out chose" if span is None and k is None and bandwidth is None else ""
    say(f"Smoothed {counted(len(xs), 'row')}, fitting each point to {reach}{chosen}.")
    if len(xs) < len(table):
        say(f"Left out of the fit for a missing value: {counted(len(table) - len(xs), 'row')}.")


def _table(smoother: "Smoother", places: "Floats", given: list["pl.Series"]) -> "pl.DataFrame":
    import numpy as np
    import polars as pl

    missing = np.isnan(places)
    fits, errors = np.full((2, len(places)), np.nan)
    fits[~missing], errors[~missing] = smoother.predict(places[~missing, None], errors=True)
    notes = pl.Series([None, f"missing {given[0].name}", "no row within the bandwidth", "extrapolation"])
    reasons = np.select([missing, np.isnan(fits), smoother.extent.excludes(places[:, None])], [1, 2, 3])
    return curves.frame(given, fit=fits, standard_error=errors, note=notes.gather(reasons))


def _draw(
    path: Path, smoother: "Smoother", axis: curves.Axis, xs: "Floats", ys: "pl.Series", asked: "Floats"
) -> None:
    import numpy as np

    from nearkin.report.smooth_figures import smooth_figure
    from nearkin.report.style import save_figure

    # Quantiles keep the curve detailed where a skewed column's rows crowd together.
    across = np.linspace(min(xs.min(), asked.min()), max(xs.max(), asked.max()), _DRAWN)
    grid = np.union1d(across, np.quantile(xs, np.linspace(0, 1, _DRAWN)))[:, None]
    fits, errors = smoother.predict(grid, errors=True)
    drawing = smooth_figure(
        axis.series(xs), ys, axis.series(grid[:, 0]), fits, errors, smoother.extent.excludes(grid)
    )
    save_figure(drawing, path)
