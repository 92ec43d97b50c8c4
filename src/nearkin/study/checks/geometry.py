"""Does the distance still say which rows are alike?"""

import numpy as np
from numpy.random import Generator

from nearkin.model.predictor import Predictor
from nearkin.runtime.arrays import Floats
from nearkin.runtime.words import counted, quoted, shorten
from nearkin.study.results import Finding

_PAIRS = 500  # of random rows, which give the typical distance to within a few percent
_FEWEST_ROWS = 50  # among fewer, the nearest is far in any number of dimensions
_RARE = 0.01  # of the rows
_DOMINATES, _CONCENTRATED = 3.0, 0.65  # times the typical distance: one level's step, and the nearest row's


def distance_findings(predictor: Predictor, nearest: Floats, rng: Generator) -> list[Finding]:
    """`nearest` holds the distances from some rows to their closest stored rows."""
    values = predictor.stored.values
    first, second = (values[rng.integers(len(values), size=_PAIRS)] for _ in range(2))
    distances = _distances(predictor, first, second)
    if not distances.any():
        return []
    typical = float(np.median(distances[distances > 0]))
    return _concentration(predictor, float(np.median(nearest)) / typical) + _rare_levels(predictor, typical)


def _distances(predictor: Predictor, first: Floats, second: Floats) -> Floats:
    gaps = predictor.stored.space.coordinates(first) - predictor.stored.space.coordinates(second)
    return np.asarray(np.linalg.norm(gaps, axis=1))


def _concentration(predictor: Predictor, ratio: float) -> list[Finding]:
    if ratio < _CONCENTRATED or len(predictor.stored) < _FEWEST_ROWS:
        return []
    message = (
        f"With {counted(len(predictor.stored.inputs), 'input')}, the nearest row is {ratio:.0%} as far away"
        " as a random one, so it is hardly more alike."
    )
    learn = "" if predictor.stored.space.metric == "learned" else ", or try --metric learned"
    return [
        Finding("high-dimension", [], message, f"Keep fewer inputs{learn}.", {"nearest_over_typical": ratio})
    ]


def _rare_levels(predictor: Predictor, typical: float) -> list[Finding]:
    """How far does a row move when only its category changes, from the commonest level to the rarest?"""
    values, found = predictor.stored.values, []
    for position, column in enumerate(predictor.stored.inputs):
        if column.kind != "category":
            continue
        cells = values[:, position]
        counts = np.bincount(cells[cells >= 0].astype(np.int64), minlength=1)
        rarest = int(np.argmin(np.where(counts > 0, counts, len(values))))
        if 0 < counts[rarest] <= _RARE * len(values):
            rows = values[[0, 0]]
            rows[:, position] = rarest, counts.argmax()
            ratio = float(_distances(predictor, rows[:1], rows[1:])[0]) / typical
            if ratio > _DOMINATES:
                found.append((ratio, column.name, column.levels[rarest], int(counts[rarest])))
    if not found:
        return []
    found.sort(reverse=True)
    ratio, name, level, count = found[0]
    names = [each[1] for each in found]
    message = (
        f"Rare categories of {quoted(names, 3)} dominate the distance: '{shorten(level, 40)}' in '{name}'"
        f" ({counted(count, 'row')}) alone puts a row {ratio:.0f} times the typical distance away."
    )
    advice = "Merge rare categories, or try --metric learned."
    return [Finding("rare-category", names, message, advice, {"times_typical": ratio, "rows": count}, "note")]
