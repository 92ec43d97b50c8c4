"""Saving and loading a predictor. Loading runs no code from the file, and trusts nothing in it."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from polars.exceptions import PolarsError

from nearkin.model.cross_fit import NO_PART, CrossFit
from nearkin.model.predictor import Predictor
from nearkin.model.stored_rows import StoredRows
from nearkin.predict.intervals import Intervals
from nearkin.predict.settings import Settings
from nearkin.predict.weights import WEIGHTINGS
from nearkin.runtime.arrays import Floats, Ints
from nearkin.space.space import Space
from nearkin.storage import container
from nearkin.storage.container import Arrays
from nearkin.storage.plain import from_plain, to_plain
from nearkin.tables.columns import RANGES, UNSEEN, Column

MOST_VALUES = 1 << 32
"""Of stored rows times inputs, or times coordinates: 32 GiB in memory."""

_SETTINGS = (
    *("k", "weighting", "sharpness", "shrinkage", "ridge", "threshold", "margin", "far"),
    *("doubt", "lowest", "highest"),  # absent from format 1
)
_HEAD = 256  # values that show at a glance that a type is too narrow
_LAST_ROW, _MOST_SHRINKAGE = 2**62, 2**32  # far past any real one, and still safe to compute with
_LARGEST = 1e100  # of an amount, and of what scales it
_ID_TYPES = {str, type(None)}


class _Unsound(Exception):
    """The parts of a file contradict each other."""


@dataclass(frozen=True)
class _Schema:
    inputs: tuple[Column, ...]
    target: Column
    id: str | None = None


def save(predictor: Predictor, path: str | Path) -> None:
    stored = predictor.stored
    space, arrays = stored.space.to_plain()
    arrays = _inside("space", arrays) | _cross_fit_arrays(predictor.cross_fit)
    content = {
        "schema": to_plain(_Schema(stored.inputs, predictor.target, stored.id)),
        "ids": stored.ids,
        "settings": {key: to_plain(getattr(predictor.settings, key)) for key in _SETTINGS},
        "space": space,
        "about": predictor.about,
    }
    columns = {f"inputs/{place}": values for place, values in enumerate(stored.values.T)}
    columns |= {"outcomes": predictor.outcomes, "source_rows": stored.source_rows}
    if predictor.weights is not None:
        columns["weights"] = predictor.weights
    if predictor.intervals is not None:
        arrays |= _inside("intervals", vars(predictor.intervals))
    container.write(path, content, {name: _narrowed(values) for name, values in columns.items()} | arrays)


def load(path: str | Path, *, backend: str = "auto", n_jobs: int | None = None) -> Predictor:
    content, arrays = container.read(path)
    try:
        schema, ids = _schema(content["schema"]), content["ids"]
        space = _space(content["space"], _under("space", arrays), schema, len(arrays["outcomes"]))
        values, outcomes, weights, source_rows = _rows(schema, ids, arrays)
        settings = _settings(content["settings"], schema, len(outcomes))
        cross_fit = _cross_fit(content["space"], _under("cross_fit", arrays), schema, len(outcomes))
        intervals = _intervals(_under("intervals", arrays), schema)
        _require(isinstance(content["about"], dict), "its evaluation is malformed")
    except _Unsound as fault:
        raise container.damaged(path, str(fault)) from None
    except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError, PolarsError):
        raise container.damaged(path, "a part is missing or malformed") from None
    stored = StoredRows(schema.inputs, space, values, source_rows, schema.id, ids, backend, n_jobs)
    return Predictor(
        stored, schema.target, outcomes, weights, settings, content["about"], cross_fit, intervals
    )


def _inside(folder: str, arrays: Arrays) -> Arrays:
    return {f"{folder}/{name}": array for name, array in arrays.items()}


def _under(folder: str, arrays: Arrays) -> Arrays:
    return {name.partition("/")[2]: array for name, array in arrays.items() if name.startswith(f"{folder}/")}


def _cross_fit_arrays(cross_fit: CrossFit | None) -> Arrays:
    if cross_fit is None:
        return {}
    arrays = {
        "parts": cross_fit.parts.astype(np.int8),
        "related": cross_fit.related,
        "distinctive": cross_fit.distinctive,
    }
    for part, space in enumerate(cross_fit.spaces):
        arrays |= _inside(f"space{part}", space.to_plain()[1])
    if cross_fit.intervals is not None:
        arrays |= _inside("intervals", vars(cross_fit.intervals))
    return _inside("cross_fit", arrays)


def _cross_fit(space: Any, arrays: Arrays, schema: _Schema, rows: int) -> CrossFit | None:
    if not arrays:
        return None
    parts, related, distinctive = arrays["parts"], arrays["related"], arrays["distinctive"]
    count = len({name.partition("/")[0] for name in arrays if name.startswith("space")})
    spaces = tuple(_space(space, _under(f"space{part}", arrays), schema, rows) for part in range(count))
    _require(
        parts.shape == related.shape == distinctive.shape == (rows,)
        and parts.dtype == np.int8
        and related.dtype == distinctive.dtype == np.bool_
        and NO_PART <= parts.min() <= parts.max() < (count or np.inf)
        and np.bincount(parts[related]).max(initial=0) <= max(rows - 2, 0),
        "its rows' parts are malformed",
    )
    intervals = _intervals(_under("intervals", arrays), schema)
    _require(not spaces or schema.target.levels or intervals, "its intervals are missing")
    return CrossFit(parts.astype(np.int64), related, distinctive, spaces, intervals)


def _intervals(arrays: Arrays, schema: _Schema) -> Intervals | None:
    sound = not schema.target.levels and all((np.abs(array) < _LARGEST).all() for array in arrays.values())
    _require(sound or not arrays, "its intervals are malformed")
    return Intervals(**{name: array.astype(np.float64) for name, array in arrays.items()}) if arrays else None


def _narrowed(values: np.ndarray) -> np.ndarray:
    """The values in the smallest type that loses nothing."""
    values = np.ascontiguousarray(values)
    head = values[:_HEAD]
    whole = (np.int8, np.int16, np.int32) if (head == np.rint(head)).all() else ()
    with np.errstate(invalid="ignore", over="ignore"):
        for kind in (*whole, np.float32):
            if _same(head.astype(kind), head) and _same(narrow := values.astype(kind), values):
                return narrow
    return values


def _same(narrow: np.ndarray, wide: np.ndarray) -> bool:
    return bool(((narrow == wide) | ((narrow != narrow) & (wide != wide))).all())


def _require(sound: object, fault: str) -> None:
    if not sound:
        raise _Unsound(fault)


def _schema(plain: Any) -> _Schema:
    schema = from_plain(_Schema, plain)
    _require(len(set(schema.target.levels)) == len(schema.target.levels) != 1, "its classes are malformed")
    _require(not schema.target.typed_levels.has_nulls(), "its labels are not of their stated type")
    return schema


def _space(plain: Any, own: Arrays, schema: _Schema, rows: int) -> Space:
    own.setdefault("features.places", own["features.columns"])  # in format 1, each column is one number wide
    space = Space.from_plain(plain, own)
    features, counts = space.features, np.array([len(column.levels) for column in schema.inputs])
    _require(list(space.columns) == [column.name for column in schema.inputs], "its map has other inputs")
    _require(
        (features.codes < counts[features.places].repeat(features.levels)).all(),
        "its map has other categories",
    )
    width = max(len(schema.inputs), space.dimensions)
    _require(rows * width <= MOST_VALUES, f"it passes the limit of {MOST_VALUES:,} values")
    return space


def _rows(schema: _Schema, ids: Any, arrays: Arrays) -> tuple[Floats, Ints | Floats, Floats | None, Ints]:
    outcomes, weights, source_rows = arrays["outcomes"], arrays.get("weights"), arrays["source_rows"]
    columns = [arrays[f"inputs/{place}"] for place in range(len(schema.inputs))]
    shapes = {array.shape for array in (*columns, outcomes, source_rows, weights) if array is not None}
    _require(shapes == {(len(outcomes),)}, "its columns differ in length")
    for column, values in (*zip(schema.inputs, columns, strict=True), (schema.target, outcomes)):
        _require(_fits(column, values), f"column {column.name!r} holds impossible values")
    _require((outcomes >= (0 if schema.target.levels else -np.inf)).all(), "an outcome is missing")
    _require(np.abs(source_rows).max() < _LAST_ROW, "a row number is impossible")
    _require(weights is None or ((weights > 0) & np.isfinite(weights)).all(), "a weight is not positive")
    _require(
        ids is None
        or (isinstance(ids, list) and len(ids) == len(outcomes) and {*map(type, ids)} <= _ID_TYPES),
        "its ids are malformed",
    )
    return (
        np.array(columns, np.float64).T,
        outcomes.astype(np.int64) if schema.target.levels else outcomes.astype(np.float64),
        None if weights is None else weights.astype(np.float64),
        source_rows.astype(np.int64),
    )


def _fits(column: Column, values: np.ndarray) -> bool:
    if column.kind == "number":
        return not np.isinf(values).any()
    lowest, highest = RANGES.get(column.kind, (UNSEEN, len(column.levels) - 1))
    return not (np.fmin.reduce(values) < lowest or np.fmax.reduce(values) > highest)


def _settings(plain: dict[str, Any], schema: _Schema, rows: int) -> Settings:
    settings = from_plain(Settings, {key: plain[key] for key in _SETTINGS if key in plain})
    _require(1 <= settings.k <= rows, "its k does not suit its rows")
    _require(settings.weighting in WEIGHTINGS, "its weighting is unknown")
    finite = (settings.sharpness, settings.shrinkage, settings.threshold)
    optional = (settings.ridge, settings.margin, settings.far)
    _require(
        all(0 <= value < np.inf for value in finite)
        and all(value is None or value >= 0 for value in optional)
        and 0 <= settings.doubt < 1
        and _LARGEST > settings.lowest <= settings.highest > -_LARGEST
        and settings.shrinkage < _MOST_SHRINKAGE
        and (settings.ridge is None or not schema.target.levels),
        "a setting is out of range",
    )
    return settings
