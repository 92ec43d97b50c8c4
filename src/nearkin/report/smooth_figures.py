"""The figures of a smooth curve and of a density. A series lends its name to its axis."""

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure

from nearkin.report.style import BLUE, GREY, INK, ORANGE, as_amounts, label, legend, new_figure
from nearkin.runtime.arrays import Bools, Floats

_SIZE = (7.0, 4.2)
_MOST_DOTS, _MOST_TICKS = 20_000, 2_000  # more would only make the file larger


def smooth_figure(
    x: pl.Series, y: pl.Series, grid: pl.Series, fits: Floats, errors: Floats, beyond: Bools
) -> Figure:
    """The rows, and the curve on an ascending grid with its band. `beyond` marks extrapolation."""
    figure, (axes,) = new_figure(size=_SIZE)
    rows = np.random.default_rng(0).permutation(len(x))[:_MOST_DOTS]
    many = len(rows) > 1_000
    axes.scatter(
        x.to_numpy()[rows],
        y.to_numpy()[rows],
        s=4 if many else 14,
        color=GREY,
        alpha=0.35 if many else 0.8,
        linewidths=0,
        rasterized=many,
        label="Rows" if len(rows) == len(x) else f"{len(rows):,} of the rows",
    )
    along = grid.to_numpy()
    axes.plot(along, np.where(beyond, np.nan, fits), color=BLUE, linewidth=2, label="Fit")
    low, high = fits - 2 * errors, fits + 2 * errors
    axes.fill_between(along, low, high, color=BLUE, alpha=0.18, linewidth=0, label="Two standard errors")
    if beyond.any():
        joined = np.convolve(beyond, [1, 1, 1], "same") > 0
        axes.plot(
            along, np.where(joined, fits, np.nan), "--", color=ORANGE, linewidth=2, label="Extrapolation"
        )
    _finish(axes, x, y.name)
    return figure


def density_figure(values: pl.Series, grid: pl.Series, heights: Floats) -> Figure:
    """The density on an ascending grid, above a tick for each row."""
    figure, (axes,) = new_figure(size=_SIZE)
    axes.plot(grid.to_numpy(), heights, color=BLUE, linewidth=2, label="Density")
    axes.fill_between(grid.to_numpy(), heights, color=BLUE, alpha=0.15, linewidth=0)
    ticks = np.sort(values.to_numpy())[
        np.linspace(0, len(values) - 1, min(len(values), _MOST_TICKS), dtype=int)
    ]
    axes.plot(ticks, np.full(len(ticks), -0.03 * heights.max()), "|", color=INK, alpha=0.35, label="Rows")
    _finish(axes, values, "Density per day" if values.dtype.is_temporal() else "Density")
    return figure


def _finish(axes: Axes, x: pl.Series, height: str) -> None:
    as_amounts(axes.xaxis, axes.yaxis)
    if x.dtype.is_temporal():
        locator = AutoDateLocator(maxticks=8, minticks=3)  # type: ignore[no-untyped-call]
        axes.xaxis.set_major_locator(locator)
        axes.xaxis.set_major_formatter(ConciseDateFormatter(locator))  # type: ignore[no-untyped-call]
    label(axes, x.name, height)
    legend(axes, columns=4)
