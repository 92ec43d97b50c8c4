"""Two columns of data, and the frame and points that every picture of them has."""

from typing import Any, NamedTuple, cast

import narwhals as nw
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba_array
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from nearkin.numerics.moments import moments
from nearkin.report.style import COLOURS, GREY, label, new_figure, plain, shared_legend
from nearkin.runtime.arrays import Floats, Ints
from nearkin.runtime.errors import InputError
from nearkin.search.rows import dense_rows
from nearkin.train.task import classes_and_codes

_MARKERS = "o^sDv"  # five shapes and seven colours give 35 pairs
_MOST_CLASSES = len(_MARKERS) * len(COLOURS)
_SIZE = (5.4, 5.0)
_LONGEST_LABEL, _KEY_ROWS = 22, 20
_MARGIN = 0.04
_LONGEST_TRUE_SHAPE = 3  # a frame more oblong than this is stretched to fill the panel


class Scatter(NamedTuple):
    """Rows in the user's units. Distance is measured on `points / units`."""

    points: Floats
    names: list[str]
    units: Floats
    codes: Ints
    classes: list[str]

    @property
    def coordinates(self) -> Floats:
        return self.points / self.units

    def frame(self, *others: Floats) -> Floats:
        """The lower and the upper corner of a view of every row, and of `others`."""
        seen = np.vstack([self.points, *others])
        low, high = seen.min(axis=0), seen.max(axis=0)
        margin = _MARGIN * (high - low)
        margin[margin == 0] = 5 * margin.max() or 1
        return np.array([low - margin, high + margin])


def scatter_of(X: Any, y: ArrayLike | None, scale: bool) -> Scatter:
    table = nw.from_native(X, pass_through=True, eager_only=True)
    named = isinstance(table, nw.DataFrame)
    points = dense_rows(table.to_numpy() if named else X, "X")
    if points.shape[1] != 2:
        raise InputError(f"X must have two columns, not {points.shape[1]}.")
    names = [str(name) for name in table.columns] if named else ["First input", "Second input"]
    deviations = moments(points).deviations
    units = np.where(scale & (deviations > 0), deviations, 1.0)
    return Scatter(points, names, units, *_classes(y, len(points)))


def _classes(y: ArrayLike | None, rows: int) -> tuple[Ints, list[str]]:
    if y is None:
        return np.zeros(rows, dtype=np.int64), []
    labels = np.asarray(y)
    if labels.shape != (rows,):
        raise InputError(
            f"y must hold one label for each of the {rows:,} rows, not the shape {labels.shape}."
        )
    classes, codes = classes_and_codes(labels, allow_fractions=True)
    if len(classes) > _MOST_CLASSES:
        raise InputError(
            f"y has {len(classes):,} labels, and a picture can tell {_MOST_CLASSES} apart. Group them first."
        )
    return codes, [str(name) for name in classes]


def tints(codes: Ints) -> Floats:
    """A pale version of each class's colour, for the area that it wins."""
    pale: Floats = 1 - 0.17 * (1 - to_rgba_array(COLOURS))
    return pale[codes % len(COLOURS)]


def open_panel(scatter: Scatter, frame: Floats, title: str, ax: Axes | None) -> Axes:
    """The user's axes or new ones, on which equal distances look equal if the shape of the data allows."""
    if (axes := ax) is None:
        figure, [axes] = new_figure(size=_SIZE)
        figure.set_layout_engine("compressed", w_pad=0.1, h_pad=0.1)  # the layout for panels of fixed shape
    width, height = (frame[1] - frame[0]) / scatter.units
    true_shape = 1 / _LONGEST_TRUE_SHAPE <= width / height <= _LONGEST_TRUE_SHAPE
    axes.set(xlim=frame[:, 0], ylim=frame[:, 1])
    axes.set_aspect(scatter.units[0] / scatter.units[1] if true_shape else "auto")
    axes.grid(False)
    label(axes, scatter.names[0], scatter.names[1], title)
    return axes


def draw_rows(axes: Axes, scatter: Scatter) -> None:
    """Each class in its own colour and shape."""
    rows = len(scatter.points)
    for code, name in enumerate(scatter.classes or ["Rows"]):
        across, up = scatter.points[scatter.codes == code].T
        axes.scatter(
            across,
            up,
            s=np.clip(4000 / rows, 1.5, 30),
            color=COLOURS[code % len(COLOURS)] if scatter.classes else GREY,
            marker=_MARKERS[code % len(_MARKERS)],
            linewidths=0,
            label=" " * name.startswith("_") + plain(name, _LONGEST_LABEL),  # a key skips "_name"
            rasterized=rows > 1000,
            zorder=3,
        )


def finish(axes: Axes, scatter: Scatter, ax: Axes | None) -> Figure:
    """Add a key to a figure of our own. On the user's axes the artists carry labels for a key of theirs."""
    figure = cast(Figure, axes.get_figure(root=True))
    if ax is None and scatter.classes:
        shared_legend(figure, 1 + len(scatter.classes) // _KEY_ROWS, beside=True)
        figure.set_figwidth(_SIZE[0] + figure.legends[0].get_window_extent().width / figure.dpi)
    return figure
