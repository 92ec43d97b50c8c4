"""nearkin density"""

from typing import Annotated

import typer

from nearkin.cli import curves
from nearkin.cli.parameters import DataPath, Jobs, Output
from nearkin.cli.terminal import say
from nearkin.runtime.errors import InputError
from nearkin.runtime.progress import stage
from nearkin.runtime.words import counted, number, quoted
from nearkin.tables.options import ReadOptions

_GAUSSIAN_MARGIN, _MARGIN = 4, 1.1  # bandwidths beyond the rows, where a kernel has faded or ended


def density(
    data: DataPath,
    x: curves.Along,
    bandwidth: Annotated[
        float | None,
        typer.Option(metavar="WIDTH", help="The kernel's width; days for dates. Default: by leave-one-out."),
    ] = None,
    k: Annotated[
        int | None,
        typer.Option("--k", metavar="N", help="Use the distance to the N-th nearest row, not a kernel."),
    ] = None,
    kernel: curves.Kernel = "gaussian",
    at: curves.At = None,
    points: curves.Points = None,
    output: Output = None,
    figure: curves.FigurePath = None,
    jobs: Jobs = None,
    *,
    reading: ReadOptions,
) -> None:
    """Estimate the density of a column, and give it at values across the column's range.

    The columns are x, the density, and its logarithm, which keeps its digits in the far tails.
    """
    import numpy as np

    from nearkin.smoothing.kernel_density import CountDensity, KernelSum, grid_near
    from nearkin.tables.reading import read_table
    from nearkin.tables.writing import write_table

    curves.check_one_of(k=k, bandwidth=bandwidth)
    curves.check_one_of(k=k, kernel=None if kernel == "gaussian" else kernel)
    curves.check_one_of(at=at, points=points)
    curves.check_destinations(data, output, figure)
    table = read_table(data, reading)
    axis = curves.Axis(table, x)
    values = axis.values[~np.isnan(axis.values)]
    if len(values) == 0:
        raise InputError(f"The column {quoted([axis.name])} is empty. Choose another.")
    with stage("Estimating the density"):
        by_kernel = KernelSum(values[:, None], "auto" if bandwidth is None else bandwidth, kernel, jobs)
        estimate = by_kernel if k is None else CountDensity(values[:, None], k, jobs)
        width = float(by_kernel.bandwidths[0])
        grid = grid_near(values, width * (_GAUSSIAN_MARGIN if kernel == "gaussian" else _MARGIN), points)
        places = axis.parse(at) if at else grid
        logs = estimate.log_density(places[:, None])
    if figure is not None:
        from nearkin.report.smooth_figures import density_figure
        from nearkin.report.style import save_figure

        heights = np.exp(estimate.log_density(grid[:, None]) if at else logs)
        save_figure(density_figure(axis.series(values), axis.series(grid), heights), figure)
    write_table(curves.frame([axis.series(places)], density=np.exp(logs), log_density=logs), output)
    method = f"the {kernel} kernel with a bandwidth of {number(width)}{axis.unit}" if k is None else f"k={k}"
    say(f"Estimated the density of {counted(len(values), 'value')}, using {method}.")
    if len(values) < len(table):
        say(f"Left out for a missing value: {counted(len(table) - len(values), 'row')}.")
