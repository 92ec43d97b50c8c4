"""Two ways to cut up the plane: by the nearest row, and by a k-d tree."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.figure import Figure
from numpy.typing import ArrayLike
from scipy.spatial import Voronoi

from nearkin.estimators.classifiers import KNeighborsClassifier
from nearkin.plots.scatter import draw_rows, finish, open_panel, scatter_of, tints
from nearkin.report.style import INK
from nearkin.runtime.arguments import check_choice, check_count
from nearkin.search.norms import EUCLIDEAN
from nearkin.search.tree.walk import SPLITS, Tree

# Sites far outside the view, which close every cell and let collinear rows through.
_FAR_CORNERS = 4.0 * np.array([[-1, -1], [-1, 1], [1, -1], [1, 1]])


def voronoi(X: Any, y: ArrayLike | None = None, *, scale: bool = False, ax: Axes | None = None) -> Figure:
    """The area nearest to each row and, given labels, the decision boundary of the nearest-neighbour rule.

    >>> figure = voronoi([[0, 0], [1, 0], [0, 1], [1, 1]], ["no", "no", "yes", "yes"])

    Parameters
    ----------
    X : array or data frame of shape (rows, 2)
    y : array of shape (rows,), optional
        The class of each row.
    scale : bool
        Whether distance is measured in standard deviations, in place of the columns' own units.
    ax : Axes, optional
        Where to draw; by default on a new figure. Either way the figure is returned.
    """
    scatter = scatter_of(X, y, scale)
    sites = np.unique(scatter.coordinates, axis=0)
    winners = np.zeros(len(sites), dtype=np.int64)
    if len(scatter.classes) > 1:  # copies of a row may disagree, so they vote
        winners = KNeighborsClassifier(1).fit(scatter.coordinates, scatter.codes).predict(sites)

    frame = scatter.frame()
    view = frame / scatter.units
    middle, size = view.mean(axis=0), np.ptp(view, axis=0).max()
    diagram = Voronoi(np.vstack([(sites - middle) / size, _FAR_CORNERS]))
    corners = (diagram.vertices * size + middle) * scatter.units
    cells = [corners[diagram.regions[region]] for region in diagram.point_region[: len(sites)]]
    inner = (diagram.ridge_points < len(sites)).all(axis=1)
    first, second = winners[diagram.ridge_points[inner].T]
    boundary = corners[np.array(diagram.ridge_vertices)[inner][first != second]]

    axes = open_panel(
        scatter, frame, "Voronoi cells and the decision boundary" if scatter.classes else "Voronoi cells", ax
    )
    width = np.clip(12 / np.sqrt(len(sites)), 0.2, 1)
    axes.add_collection(
        PolyCollection(cells, facecolors=tints(winners), edgecolors="white", linewidths=width)
    )
    axes.add_collection(LineCollection(list(boundary), colors=INK, linewidths=1.4 * width, capstyle="round"))
    draw_rows(axes, scatter)
    return finish(axes, scatter, ax)


def tree_cells(
    X: Any,
    y: ArrayLike | None = None,
    depth: int = 4,
    *,
    split: str = "widest",
    scale: bool = False,
    ax: Axes | None = None,
) -> Figure:
    """The first `depth` levels of a k-d tree's median cuts.

    >>> figure = tree_cells([[0, 0], [1, 3], [2, 1], [3, 2]], depth=2)

    Parameters
    ----------
    split : "widest" or "cycle"
        The axis of each cut. The other parameters are those of `voronoi`.
    """
    scatter = scatter_of(X, y, scale)
    depth = check_count("depth", depth)
    check_choice("split", split, SPLITS)
    sites = np.unique(scatter.coordinates, axis=0)
    leaf_size = max(1, len(sites) >> depth)
    levels, _, _, cut_axes, cuts = Tree(sites, EUCLIDEAN, split=split, leaf_size=leaf_size).cells()

    frame = scatter.frame()
    cells, lines = [frame], []
    for node in np.flatnonzero((levels < depth) & (cut_axes >= 0)):  # level by level, as `cells` grows
        axis = cut_axes[node]
        below, above, line = (cells[node].copy() for _ in range(3))
        below[1, axis] = above[0, axis] = line[:, axis] = cuts[node] * scatter.units[axis]
        cells += [below, above]
        lines.append(line)

    axes = open_panel(scatter, frame, "Cells of the k-d tree; earlier cuts are thicker", ax)
    widths = np.maximum(2.6 * 0.62 ** levels[: len(lines)], 0.35)
    axes.add_collection(LineCollection(lines, colors=INK, linewidths=widths))
    draw_rows(axes, scatter)
    return finish(axes, scatter, ax)
