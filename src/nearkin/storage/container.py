"""The bytes of a model file: JSON and raw arrays under a version and a checksum. See docs/model-format.md."""

import json
import math
import os
import struct
from hashlib import sha256
from pathlib import Path
from typing import Any

import numpy as np

from nearkin.runtime.errors import InputError
from nearkin.storage.atomic import whole_file

VERSION = 2
MOST_BYTES = 32 << 30
MOST_HEADER_BYTES = 1 << 30

_SIGNATURE = b"\x89NEARKIN\r\n\x1a\n"
_OPENING = struct.Struct("<12sIQQ")  # signature, version, bytes of the header, bytes of the arrays
_CHECKSUM_BYTES = 32
_ALIGNMENT = 8
_TYPES = {
    name: np.dtype(name).newbyteorder("<")
    for name in ("bool", "int8", "int16", "int32", "int64", "float32", "float64")
}
_REMEDY = "Restore it from a copy, or fit the model again."

Arrays = dict[str, np.ndarray]


def write(path: str | Path, content: dict[str, Any], arrays: Arrays) -> None:
    """Write the file whole, or not at all."""
    layout = {name: {"type": array.dtype.name, "shape": array.shape} for name, array in arrays.items()}
    header = json.dumps({"content": content, "arrays": layout}, separators=(",", ":")).encode()
    header += b" " * (-len(header) % _ALIGNMENT)
    parts: list[Any] = []
    for array in arrays.values():
        raw = np.ascontiguousarray(array, _TYPES[array.dtype.name]).reshape(-1).view(np.uint8)
        parts += [raw, bytes(-len(raw) % _ALIGNMENT)]
    sizes = len(header), sum(map(len, parts))
    _check_limits(path, *sizes)
    checksum = sha256()
    with whole_file(path) as file:
        for part in (_OPENING.pack(_SIGNATURE, VERSION, *sizes), header, *parts):
            checksum.update(part)
            file.write(part)
        file.write(checksum.digest())


def read(path: str | Path) -> tuple[dict[str, Any], Arrays]:
    """The content and the read-only arrays of a file whose frame and checksum are sound."""
    try:
        with Path(path).expanduser().open("rb") as file:
            opening = file.read(_OPENING.size)
            header_bytes, array_bytes = _sizes(path, opening, os.fstat(file.fileno()).st_size)
            header, body, stated = file.read(header_bytes), file.read(array_bytes), file.read()
    except OSError as error:
        raise InputError(
            f"The model file {path} cannot be read: {error.strerror}. Name a file that 'nearkin fit' saved."
        ) from None
    checksum = sha256(opening + header)
    checksum.update(body)
    if checksum.digest() != stated:
        raise damaged(path, "its checksum does not match")
    try:
        described = json.loads(header)
        return described["content"], _arrays(described["arrays"], body)
    except (ArithmeticError, AttributeError, LookupError, RecursionError, TypeError, ValueError):
        raise damaged(path, "its header is malformed") from None


def damaged(path: str | Path, sign: str) -> InputError:
    return InputError(f"The model file {path} is damaged or was altered: {sign}. {_REMEDY}")


def _sizes(path: str | Path, opening: bytes, file_bytes: int) -> tuple[int, int]:
    if not opening or not _SIGNATURE.startswith(opening[: len(_SIGNATURE)]):
        raise InputError(f"{path} is not a nearkin model file. Name a file that nearkin saved.")
    if len(opening) < _OPENING.size:
        raise InputError(f"The model file {path} is truncated after {len(opening)} bytes. {_REMEDY}")
    _, version, header_bytes, array_bytes = _OPENING.unpack(opening)
    if version > VERSION:
        raise InputError(
            f"The model file {path} has the newer format version {version}, and this release reads up to "
            f"version {VERSION}. Upgrade nearkin, or fit the model again."
        )
    if version == 0:
        raise damaged(path, "it has no format version")
    _check_limits(path, header_bytes, array_bytes)
    expected = _OPENING.size + header_bytes + array_bytes + _CHECKSUM_BYTES
    if file_bytes < expected:
        raise InputError(
            f"The model file {path} is truncated: it has {file_bytes:,} of {expected:,} bytes. {_REMEDY}"
        )
    if file_bytes > expected:
        raise damaged(path, f"it has {file_bytes:,} bytes instead of {expected:,}")
    return header_bytes, array_bytes


def _check_limits(path: str | Path, header_bytes: int, array_bytes: int) -> None:
    if header_bytes > MOST_HEADER_BYTES or array_bytes > MOST_BYTES:
        raise InputError(
            f"The model file {path} is too large: the limits are {MOST_BYTES >> 30} GiB of stored values and "
            f"{MOST_HEADER_BYTES >> 30} GiB of text. Fit the model on fewer rows or columns."
        )


def _arrays(layout: dict[str, Any], body: bytes) -> Arrays:
    arrays, offset = {}, 0
    for name, entry in layout.items():
        shape = entry["shape"]
        if not all(isinstance(length, int) and length >= 0 for length in shape):
            raise ValueError(shape)
        arrays[name] = np.frombuffer(body, _TYPES[entry["type"]], math.prod(shape), offset).reshape(shape)
        offset += arrays[name].nbytes + -arrays[name].nbytes % _ALIGNMENT
    return arrays
