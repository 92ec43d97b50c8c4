"""Neighbour averages and binned lines, refitted to many noisy samples of one curve."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from numpy.random import Generator

from nearkin.estimators.regressors import KNeighborsRegressor
from nearkin.estimators.smoothers import BinnedRegression
from nearkin.lessons.course import Lesson
from nearkin.report.style import BLUE, INK, ORANGE, as_counts, label, legend, new_figure
from nearkin.runtime.arrays import Floats

_ROWS, _SAMPLES, _SHOWN, _NOISE = 240, 30, 6, 0.5
_X = ((np.arange(_ROWS) + 0.5) / _ROWS)[:, None]
_QUERIES = np.linspace(0.004, 0.996, 331)[:, None]


class _Method(NamedTuple):
    symbol: str
    meaning: str
    make: Callable[[int], Any]
    sizes: tuple[int, ...]
    rough: int
    stiff: int


_METHODS = (
    _Method("k", "Neighbours", KNeighborsRegressor, (1, 2, 3, 5, 8, 12, 18, 27, 40, 60, 90), 2, 90),
    _Method("h", "Bins", BinnedRegression, (1, 2, 3, 4, 6, 8, 12, 16, 24, 40, 60), 40, 2),
)


def _curve(X: Floats) -> Floats:
    return np.sin(3 * np.pi * X[:, 0] ** 1.4)


def experiment(rng: Generator) -> Lesson:
    samples = _curve(_X) + _NOISE * rng.standard_normal((_SAMPLES, _ROWS))
    figure, panels = new_figure(3, 2, size=(3.2, 3), width_ratios=(1, 1, 1.25))
    results: dict[str, float] = {}
    for smoother, row in zip(_METHODS, (panels[:3], panels[3:]), strict=True):
        results |= _study(smoother, samples, row)

    text = (
        f"Each fit is made to a fresh sample of {_ROWS} noisy points from one curve. With k = 2 the fits "
        f"chase the noise: their variance is {results['k, rough variance']:.3f} and their squared bias "
        f"{results['k, rough bias']:.3f}. With k = 90 they agree with each other and miss the curve: "
        f"{results['k, stiff variance']:.3f} and {results['k, stiff bias']:.3f}. The sum is least in "
        f"between, at k = {results['k, best']:.0f}. Fitting a line in each of h bins makes the same trade, "
        f"with narrow bins in the place of few neighbours, and does best at h = {results['h, best']:.0f}."
    )
    return Lesson(text, figure, results)


def _study(smoother: _Method, samples: Floats, panels: list[Axes]) -> dict[str, float]:
    symbol, sizes, truth = smoother.symbol, smoother.sizes, _curve(_QUERIES)
    # Both smoothers are linear in y, so the fit to the noiseless curve is the mean of all possible fits.
    fits = np.array(
        [[smoother.make(size).fit(_X, y).predict(_QUERIES) for y in (_curve(_X), *samples)] for size in sizes]
    )
    bias = np.mean((fits[:, 0] - truth) ** 2, axis=1)
    variance = np.mean((fits[:, 1:] - fits[:, :1]) ** 2, axis=(1, 2))
    best = int(np.argmin(bias + variance))

    results = {f"{symbol}, best": float(sizes[best])}
    ends = (("rough", smoother.rough, "high variance"), ("stiff", smoother.stiff, "high bias"))
    for axes, (name, size, fault) in zip(panels, ends, strict=False):
        at = sizes.index(size)
        results |= {
            f"{symbol}, {name} bias": float(bias[at]),
            f"{symbol}, {name} variance": float(variance[at]),
        }
        lines = axes.plot(_QUERIES, fits[at, 1 : _SHOWN + 1].T, color=BLUE, linewidth=0.6, alpha=0.6)
        lines[0].set_label(f"{_SHOWN} of the fits")
        axes.plot(_QUERIES, truth, color=INK, linewidth=1.6, label="Truth")
        axes.set(xlim=(0, 1), ylim=(-2.1, 2.1), xticks=[0, 0.5, 1])
        label(axes, "Input", "Outcome", f"{symbol} = {size}: {fault}")
        legend(axes)

    trade = panels[-1]
    trade.plot(sizes, bias, "--", color=ORANGE, label="Bias²")
    trade.plot(sizes, variance, ":", color=BLUE, linewidth=2, label="Variance")
    trade.plot(sizes, bias + variance, "o-", color=INK, linewidth=1.2, markevery=[best], label="Sum")
    as_counts(trade)
    label(
        trade,
        f"{smoother.meaning}, {symbol}",
        "Mean squared error",
        f"Least error at {symbol} = {sizes[best]}",
    )
    legend(trade)
    return results
