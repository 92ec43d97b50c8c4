"""One look for every figure, set on the figure itself: neither pyplot nor rcParams is touched."""

import base64
import re
from io import BytesIO
from os import PathLike
from pathlib import Path
from typing import Any

from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.collections import PathCollection
from matplotlib.figure import Figure
from matplotlib.legend import Legend
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator

from nearkin.runtime.errors import InputError
from nearkin.runtime.words import shorten
from nearkin.storage.atomic import whole_file

# Okabe and Ito's colours, which stay distinct in the common kinds of colour blindness.
BLUE, ORANGE, GREEN, PURPLE = "#0072b2", "#d55e00", "#009e73", "#cc79a7"
COLOURS = (BLUE, ORANGE, GREEN, PURPLE, "#e69f00", "#56b4e9", "#333333")
INK, GREY, PALE = "#1f2933", "#8793a0", "#e6eaee"
GUIDE: dict[str, Any] = {"color": GREY, "linewidth": 1.1, "linestyle": (0, (4, 3))}  # a line to compare with
TEXT_SIZE = 9.5

_FORMATS = ("png", "svg", "pdf")
_DOTS_PER_INCH = 160
_TITLE_GAP, _LEGEND_ROW = 8, 14  # points
_KEY_STYLE: dict[str, Any] = {
    "frameon": False,
    "fontsize": TEXT_SIZE - 0.5,
    "labelcolor": INK,
    "borderpad": 0.1,
    "handlelength": 1.6,
    "handletextpad": 0.5,
    "columnspacing": 1.3,
}


class _NotebookFigure(Figure):
    """A notebook shows a plain figure only once pyplot has been set up."""

    def _repr_png_(self) -> bytes:
        image = BytesIO()
        self.savefig(image, format="png")
        return image.getvalue()


def new_figure(
    columns: int = 1, rows: int = 1, *, size: tuple[float, float] = (4.6, 3.4), **options: Any
) -> tuple[Figure, list[Axes]]:
    """A figure and its panels, row by row. `size` is one panel's, in inches; `options` go to `subplots`."""
    figure = _NotebookFigure((columns * size[0], rows * size[1]), facecolor="white")
    figure.set_layout_engine("constrained", w_pad=0.07, h_pad=0.06, hspace=0.06)
    panels = list(figure.subplots(rows, columns, squeeze=False, **options).flat)
    for axes in panels:
        axes.set(facecolor="white", axisbelow=True)
        axes.set_prop_cycle(color=COLOURS)
        axes.grid(color=PALE, linewidth=0.7)
        axes.spines[["top", "right"]].set_visible(False)
        axes.spines[["left", "bottom"]].set_color(GREY)
        axes.tick_params(which="both", length=0, pad=4, labelcolor=INK, labelsize=TEXT_SIZE - 0.5)
    return figure, panels


def plain(text: object, most: int = 40) -> str:
    """A user's text for Matplotlib, which would read `$...$` as a formula."""
    return shorten(str(text), most).replace("$", r"\$")


def label(axes: Axes, x: str = "", y: str = "", title: str = "") -> None:
    """Name the axes and the panel. Users' text is safe here."""
    axes.set_xlabel(plain(x, 56), color=INK, fontsize=TEXT_SIZE)
    axes.set_ylabel(plain(y, 40), color=INK, fontsize=TEXT_SIZE)
    _set_title(axes, plain(title, 56))


def as_percent(*axis_list: Axis) -> None:
    for axis in axis_list:
        axis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
        axis.set_major_formatter(FuncFormatter(lambda share, _: f"{round(100 * share, 6):zg}%"))


def as_amounts(*axis_list: Axis) -> None:
    """Few ticks that each give their value, in place of a factor or an offset in the corner."""
    for axis in axis_list:
        axis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
        axis.set_major_formatter(FuncFormatter(lambda value, _: _amount(value)))


def _amount(value: float) -> str:
    text = f"{value / 1e6:,.10g}M" if 1e6 <= abs(value) < 1e15 else f"{value:z,.10g}"
    return text.replace("-", "\N{MINUS SIGN}")


def as_counts(axes: Axes) -> None:
    """Make the horizontal axis logarithmic, marked with whole numbers. Call it after plotting."""
    axes.set_xscale("log")
    axes.xaxis.set_major_locator(LogLocator(subs=(1, 3) if axes.dataLim.x1 < 2000 else (1,)))
    axes.xaxis.set_minor_locator(NullLocator())
    axes.xaxis.set_major_formatter(FuncFormatter(lambda count, _: f"{count:,.0f}" if count >= 1 else ""))


def legend(axes: Axes, columns: int = 3) -> None:
    """A key to the labelled artists, between the title and the plot, where it covers nothing."""
    key = axes.legend(loc="lower left", bbox_to_anchor=(0, 1), borderaxespad=0.3, ncols=columns, **_KEY_STYLE)
    _enlarge_dots(key)
    _set_title(axes, axes.get_title("left"), -(-len(key.texts) // columns))


def shared_legend(figure: Figure, columns: int = 5, beside: bool = False) -> None:
    """One key above or beside all the panels, to the labelled artists of the first."""
    handles, labels = figure.axes[0].get_legend_handles_labels()
    key = figure.legend(
        handles,
        labels,
        loc="outside right center" if beside else "outside upper right",
        ncols=columns,
        **_KEY_STYLE,
    )
    _enlarge_dots(key)


def _enlarge_dots(key: Legend) -> None:
    for handle in key.legend_handles:
        if isinstance(handle, PathCollection):
            handle.set(sizes=[max(28, handle.get_sizes()[0])], alpha=1, rasterized=False)


def _set_title(axes: Axes, text: str, legend_rows: int = 0) -> None:
    gap = _TITLE_GAP + _LEGEND_ROW * legend_rows
    axes.set_title(text, loc="left", pad=gap, color=INK, fontsize=TEXT_SIZE + 0.5, fontweight="bold")


def figure_format(path: str | PathLike[str]) -> str:
    """The image format that a file's extension asks for."""
    extension = Path(path).suffix.lower().removeprefix(".")
    if extension not in _FORMATS:
        raise InputError(f"A figure cannot be saved as {str(path)!r}. End its name in .png, .svg or .pdf.")
    return extension


def save_figure(figure: Figure, path: str | PathLike[str]) -> None:
    """Write a figure, whole or not at all, in the format of the file's extension."""
    extension = figure_format(path)
    with whole_file(path) as file:
        figure.savefig(file, format=extension, dpi=_DOTS_PER_INCH)


def image_address(figure: Figure) -> str:
    """The figure as a `data:` address for an `<img>`, the same from run to run."""
    image = BytesIO()
    figure.savefig(image, format="svg", dpi=_DOTS_PER_INCH, metadata={"Date": None, "Creator": None})
    numbers: dict[bytes, int] = {}  # Matplotlib names clip paths, markers and images at random
    svg = re.sub(
        rb'(?:(?<=#)|(?<=id="))(?:[mph]|image|C\w+_)[0-9a-f]{10}\b',
        lambda name: b"n%d" % numbers.setdefault(name[0], len(numbers)),
        image.getvalue(),
    )
    return f"data:image/svg+xml;base64,{base64.b64encode(svg).decode()}"
