"""What the k nearest rows say: everywhere, and at one query."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Ellipse
from numpy.typing import ArrayLike

from nearkin.estimators.classifiers import KNeighborsClassifier
from nearkin.plots.scatter import draw_rows, finish, open_panel, scatter_of, tints
from nearkin.report.style import INK
from nearkin.runtime.errors import InputError
from nearkin.search.index import Index, check_k
from nearkin.search.neighbours import all_rows

_PIXELS = 360  # along each side; every one is a query
_MOST_SPOKES = 40  # more lines to the neighbours would hide them


def decision_regions(
    X: Any, y: ArrayLike, k: int = 5, *, weights: str = "uniform", scale: bool = False, ax: Axes | None = None
) -> Figure:
    """The class that the `k` nearest rows vote for at each place.

    >>> figure = decision_regions([[0, 0], [1, 0], [0, 1], [1, 1]], ["no", "no", "yes", "yes"], k=1)

    Parameters
    ----------
    weights : str
        As for `KNeighborsClassifier`. The other parameters are those of `voronoi`.
    """
    scatter = scatter_of(X, y, scale)
    if not scatter.classes:
        raise InputError("Decision regions need a label for each row. Give them as y.")
    check_k(k, len(scatter.points), leaving_out=False)
    classifier = KNeighborsClassifier(k, weights=weights).fit(scatter.coordinates, scatter.codes)
    frame = scatter.frame()
    (left, bottom), (right, top) = frame
    across, up = np.linspace(frame[0], frame[1], 2 * _PIXELS + 1)[1::2].T  # the middle of each pixel
    places = np.stack(np.meshgrid(across, up), axis=-1).reshape(-1, 2)
    winners = classifier.predict(places / scatter.units).reshape(_PIXELS, _PIXELS)

    axes = open_panel(scatter, frame, f"Decision regions, k = {k}", ax)
    axes.imshow(tints(winners), extent=(left, right, bottom, top), origin="lower", aspect=axes.get_aspect())
    for code in np.unique(winners)[1:]:
        outline = axes.contour(across, up, winners == code, levels=[0.5], colors=INK, linewidths=0.7)
        outline.set_rasterized(True)  # a staircase of pixels is large as a vector drawing, and no sharper
    draw_rows(axes, scatter)
    return finish(axes, scatter, ax)


def neighbourhood(
    X: Any, y: ArrayLike | None, query: ArrayLike, k: int = 5, *, scale: bool = False, ax: Axes | None = None
) -> Figure:
    """A query, its `k` nearest rows with any that tie for the last place, and the circle that holds them.

    >>> figure = neighbourhood([[41, 5], [49, 2]], ["A", "B"], query=[40, 2], k=1)

    Parameters
    ----------
    query : array of shape (2,)
        In the columns' own units. The other parameters are those of `voronoi`.
    """
    scatter = scatter_of(X, y, scale)
    try:
        centre = np.asarray_chkfinite(query, dtype=np.float64).reshape(1, 2)
    except (TypeError, ValueError) as error:
        raise InputError(f"The query must be one pair of finite numbers ({error}).") from error
    index = Index(scatter.coordinates)
    _, distances, rows = all_rows(index.neighbours(centre / scatter.units, k), index.copies)
    near, reach = scatter.points[rows], distances[-1] * scatter.units

    tied = f" ({len(rows):,} rows with ties)" if len(rows) > k else ""
    axes = open_panel(scatter, scatter.frame(centre), f"Neighbourhood, k = {k}{tied}", ax)
    draw_rows(axes, scatter)
    axes.add_patch(Ellipse(tuple(centre[0]), *2 * reach, facecolor=(INK, 0.06), edgecolor=INK, zorder=4))
    if len(rows) <= _MOST_SPOKES:
        for point in near:
            axes.plot(*np.vstack([centre, point]).T, color=INK, linewidth=0.5, zorder=2)
    axes.plot(*centre.T, "*", color=INK, markersize=13, markeredgecolor="white", label="Query", zorder=5)
    return finish(axes, scatter, ax)
