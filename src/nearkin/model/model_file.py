"""Saving and loading a predictor. Loading runs no code from the file, and trusts nothing in it."""

from pathlib import Path
from typing import Any

import numpy as np
from polars.exceptions import PolarsError

from nearkin.model.cases import Cases, Schema
from nearkin.model.predictor import Predictor
from nearkin.predict.settings import Settings
from nearkin.predict.weights import WEIGHTINGS
from nearkin.space.features import Features
from nearkin.space.space import Space
from nearkin.storage import container
from nearkin.storage.container import Arrays
from nearkin.storage.plain import from_plain, to_plain
from nearkin.tables.columns import RANGES, UNSEEN, Column

MOST_VALUES = 1 << 32
"""Of stored rows times inputs, or times coordinates: 32 GiB in memory."""

_ID_TYPES = {str, type(None)}


class _Unsound(Exception):
    """The parts of a file contradict each other."""


def save(predictor: Predictor, path: str | Path) -> None:
    schema, cases = predictor.schema, predictor.cases
    space, space_arrays = predictor.space.to_plain()
    content = {
        "schema": to_plain(schema),
        "ids": cases.ids,
        "settings": to_plain(predictor.settings),
        "space": space,
        "about": predictor.about,
    }
    columns = {f"inputs/{place}": values for place, values in enumerate(cases.inputs.T)}
    columns |= {"outcomes": cases.outcomes, "source_rows": cases.source_rows}
    if cases.weights is not None:
        columns["weights"] = cases.weights
    arrays = {name: _narrowed(values) for name, values in columns.items()}
    container.write(path, content, arrays | {f"space/{name}": array for name, array in space_arrays.items()})


def load(path: str | Path, *, backend: str = "auto", n_jobs: int | None = None) -> Predictor:
    content, arrays = container.read(path)
    try:
        schema = _schema(content["schema"])
        space_arrays = {name[6:]: array.copy() for name, array in arrays.items() if name.startswith("space/")}
        space = Space.from_plain(content["space"], space_arrays)
        _require(list(space.columns) == [column.name for column in schema.inputs], "its map has other inputs")
        _require(_ranks_fit(space.features, schema), "its map has other categories")
        width = max(len(schema.inputs), space.dimensions)
        _require(
            len(arrays["outcomes"]) * width <= MOST_VALUES, f"it passes the limit of {MOST_VALUES:,} values"
        )
        cases = _cases(schema, content["ids"], arrays)
        settings = _settings(content["settings"], schema, len(cases))
        _require(isinstance(content["about"], dict), "its evaluation is malformed")
    except _Unsound as fault:
        raise container.damaged(path, str(fault)) from None
    except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError, PolarsError):
        raise container.damaged(path, "a part is missing or malformed") from None
    return Predictor(schema, space, cases, settings, content["about"], backend, n_jobs)


def _narrowed(values: np.ndarray) -> np.ndarray:
    """The values in the smallest type that loses nothing."""
    values = np.ascontiguousarray(values)
    head = values[:256]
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


def _schema(plain: Any) -> Schema:
    schema = from_plain(Schema, plain)
    _require(len(set(schema.classes)) == len(schema.classes) != 1, "its classes are malformed")
    _require(not schema.target.typed_levels.has_nulls(), "its labels are not of their stated type")
    return schema


def _ranks_fit(features: Features, schema: Schema) -> bool:
    counts = np.array([len(column.levels) for column in schema.inputs])
    return bool((features.codes < counts[features.columns].repeat(features.levels)).all())


def _cases(schema: Schema, ids: Any, arrays: Arrays) -> Cases:
    outcomes, weights, source_rows = arrays["outcomes"], arrays.get("weights"), arrays["source_rows"]
    columns = [arrays[f"inputs/{place}"] for place in range(len(schema.inputs))]
    shapes = {array.shape for array in (*columns, outcomes, source_rows, weights) if array is not None}
    _require(shapes == {(len(outcomes),)}, "its columns differ in length")
    for column, values in (*zip(schema.inputs, columns, strict=True), (schema.target, outcomes)):
        _require(_fits(column, values), f"column {column.name!r} holds impossible values")
    _require((outcomes >= (0 if schema.classes else -np.inf)).all(), "an outcome is missing")
    _require(np.abs(source_rows).max() < 2**62, "a row number is impossible")
    _require(weights is None or ((weights > 0) & np.isfinite(weights)).all(), "a weight is not positive")
    _require(
        ids is None
        or (isinstance(ids, list) and len(ids) == len(outcomes) and {*map(type, ids)} <= _ID_TYPES),
        "its ids are malformed",
    )
    return Cases(
        np.array(columns, np.float64).T,
        outcomes.astype(np.int64) if schema.classes else outcomes.astype(np.float64),
        None if weights is None else weights.astype(np.float64),
        source_rows.astype(np.int64),
        ids,
    )


def _fits(column: Column, values: np.ndarray) -> bool:
    if column.kind == "number":
        return not np.isinf(values).any()
    lowest, highest = RANGES.get(column.kind, (UNSEEN, len(column.levels) - 1))
    return not (np.fmin.reduce(values) < lowest or np.fmax.reduce(values) > highest)


def _settings(plain: dict[str, Any], schema: Schema, rows: int) -> Settings:
    settings = from_plain(Settings, plain)
    _require(1 <= settings.k <= rows, "its k does not suit its rows")
    _require(settings.weighting in WEIGHTINGS, "its weighting is unknown")
    finite = (settings.sharpness, settings.shrinkage, settings.threshold)
    optional = (settings.ridge, settings.margin, settings.far)
    _require(
        all(0 <= value < np.inf for value in finite)
        and all(value is None or value >= 0 for value in optional)
        and settings.shrinkage < 2**32
        and (settings.ridge is None or not schema.classes),
        "a setting is out of range",
    )
    return settings
