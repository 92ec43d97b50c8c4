"""Dataclasses to and from plain JSON data. Reading checks every value against its annotation."""

from dataclasses import fields, is_dataclass
from functools import cache
from types import NoneType, UnionType
from typing import Any, Literal, TypeVar, Union, cast, get_args, get_origin, get_type_hints

import numpy as np

T = TypeVar("T")

_hints = cache(get_type_hints)


def to_plain(value: Any) -> Any:
    """The value as dicts, lists, text, numbers and None."""
    if value is None or type(value) in (str, float, int):
        return value
    if is_dataclass(value):
        return {field.name: to_plain(getattr(value, field.name)) for field in fields(value)}
    if isinstance(value, dict):
        return {key: to_plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [to_plain(item) for item in value]
    return value.tolist() if isinstance(value, np.generic | np.ndarray) else value


def from_plain(kind: type[T], plain: Any) -> T:
    """The inverse of `to_plain`. Data that does not fit `kind` raises TypeError.

    >>> from nearkin.predict.settings import Settings
    >>> from_plain(Settings, {"k": "five"})
    Traceback (most recent call last):
    TypeError: str where <class 'int'> belongs
    """
    return cast(T, _read(kind, plain))


@cache
def _structure(kind: Any) -> tuple[Any, tuple[Any, ...]]:
    return get_origin(kind), get_args(kind)


def _read(kind: Any, plain: Any) -> Any:
    if kind is Any or (type(plain) is kind and kind in (str, float, int, bool, NoneType)):
        return plain
    if kind is float and type(plain) is int:
        return float(plain)
    origin, parts = _structure(kind)
    if origin is Literal and plain in parts:
        return plain
    if origin in (list, tuple) and isinstance(plain, list):
        return origin(_read(parts[0], item) for item in plain)
    if origin is dict and isinstance(plain, dict):
        return {key: _read(parts[1], item) for key, item in plain.items()}
    if origin in (Union, UnionType):
        if plain is None and NoneType in parts:
            return None
        for part in parts:
            try:
                return _read(part, plain)
            except TypeError:
                continue
    if isinstance(kind, type) and is_dataclass(kind) and isinstance(plain, dict):
        hints = _hints(kind)
        return kind(**{name: _read(hints.get(name, Any), item) for name, item in plain.items()})
    raise TypeError(f"{type(plain).__name__} where {kind} belongs")
