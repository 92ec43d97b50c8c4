"""Checking the arrays that users pass."""

import sys
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from nearkin.runtime.arrays import Floats
from nearkin.runtime.errors import InputError
from nearkin.runtime.threads import map_chunks

_CHUNK_CELLS = 1 << 16  # a copied chunk is still in the cache when it is checked
_CENTRE_SAMPLE = 128  # rows: any value near the middle will do


class HandedOver(NamedTuple):
    """Rows that an index may keep and overwrite, which spares it a copy."""

    rows: Floats


def is_sparse(rows: Any) -> bool:
    # Whoever holds a sparse matrix has imported SciPy; nobody else should wait for it.
    sparse = sys.modules.get("scipy.sparse")
    return sparse is not None and bool(sparse.issparse(rows))


def is_tensor(rows: Any) -> bool:
    torch = sys.modules.get("torch")
    return torch is not None and isinstance(rows, torch.Tensor)


def on_host(values: Any) -> Any:
    """A PyTorch tensor as a NumPy array, which has no bfloat16; anything else as it is."""
    if not is_tensor(values):
        return values
    narrow = values.is_floating_point() and values.element_size() < 4
    return (values.float() if narrow else values).numpy(force=True)


def like(given: Any, values: Any) -> Any:
    """The values as a tensor beside `given`, if that is a tensor."""
    return sys.modules["torch"].as_tensor(values, device=given.device) if is_tensor(given) else values


def centre_of(rows: Floats) -> Floats:
    """A stored value near each column's middle: taking it off first keeps large offsets from rounding."""
    sample = rows[:: 1 + len(rows) // _CENTRE_SAMPLE]
    centre: Floats = np.sort(sample, axis=0)[len(sample) // 2]
    return centre


def check_shape(shape: tuple[int, ...], name: str, columns: int | None) -> None:
    """`columns` is that of the stored rows; None when these are the rows to store."""
    if len(shape) != 2:
        raise InputError(
            f"{name} must have two dimensions (rows, columns), but its shape is {shape}. "
            "Use reshape(-1, 1) for one column, or reshape(1, -1) for one row."
        )
    if columns is None and 0 in shape:
        raise InputError(f"{name} is empty: it has {shape[0]} rows and {shape[1]} columns.")
    if columns is not None and shape[1] != columns:
        raise InputError(f"{name} has {shape[1]} columns, but the stored rows have {columns}.")


def not_finite(name: str, value: float, row: int, column: int) -> InputError:
    what = "NaN" if np.isnan(value) else "infinity"
    return InputError(f"{name} holds {what} at row {row}, column {column}. Fill in or drop such values.")


def _not_numbers(name: str, cause: object) -> InputError:
    return InputError(f"{name} must be a table of real numbers, but {cause}.")


def _as_numbers(rows: Any, name: str) -> NDArray[Any]:
    try:
        given = np.asarray(rows.toarray() if is_sparse(rows) else on_host(rows))
        given = given.astype(np.float64) if given.dtype == object else given
    except (TypeError, ValueError) as cause:
        raise _not_numbers(name, cause) from cause
    if given.dtype.kind not in "biuf":
        raise _not_numbers(name, f"its type is {given.dtype}")
    masked = isinstance(rows, np.ndarray) and hasattr(rows, "mask")
    return np.where(rows.mask, np.nan, given) if masked else given


def dense_rows(
    rows: Any, name: str, columns: int | None = None, allow_nan: bool = False, n_jobs: int | None = 1
) -> Floats:
    """Finite float64 rows in the one layout that kernels compile for. Rows to store are copied."""
    copy = columns is None
    if type(rows) is HandedOver:
        rows, copy = rows.rows, False
    given = rows if type(rows) is np.ndarray and rows.dtype.kind in "biuf" else _as_numbers(rows, name)
    check_shape(given.shape, name, columns)
    array = np.empty(given.shape) if copy or given.dtype != np.float64 or not given.flags.carray else given

    def take_in(start: int, stop: int) -> None:
        part = array[start:stop]
        if array is not given:
            part[:] = given[start:stop]
        if not (usable := ~np.isinf(part) if allow_nan else np.isfinite(part)).all():
            row, column = np.argwhere(~usable)[0]
            raise not_finite(name, part[row, column], start + row, column)

    map_chunks(take_in, len(array), 1 + _CHUNK_CELLS // array.shape[1], n_jobs)
    return array


def sparse_rows(rows: Any, name: str, columns: int | None = None) -> Any:
    """A finite float64 CSR copy, with each row's columns in order."""
    from scipy.sparse import csr_array

    if not is_sparse(rows):
        rows = dense_rows(rows, name, columns)
    check_shape(rows.shape, name, columns)
    if rows.dtype.kind not in "biuf":
        raise _not_numbers(name, f"its type is {rows.dtype}")
    matrix = csr_array(rows, dtype=np.float64, copy=True)
    matrix.sum_duplicates()
    for entry in np.flatnonzero(~np.isfinite(matrix.data))[:1]:
        row = int(np.searchsorted(matrix.indptr, entry, side="right")) - 1
        raise not_finite(name, matrix.data[entry], row, matrix.indices[entry])
    return matrix
