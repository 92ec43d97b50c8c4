"""What the estimators that take a raw table share: `X` as a table, and `y` as one column."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.utils.validation import check_array, column_or_1d, validate_data

from nearkin.runtime.arrays import Floats
from nearkin.runtime.errors import InputError
from nearkin.runtime.forking import fork_safe
from nearkin.tables.columns import Column
from nearkin.tables.reading import read_table


def holds_text(X: Any) -> bool:
    cells = np.asarray(X)
    return cells.dtype.kind == "U" or (cells.dtype == object and any(isinstance(c, str) for c in cells.flat))


def array_columns(estimator: Any, X: Any, *, reset: bool) -> list[Any]:
    """The columns of an array of numbers, or of text and numbers."""
    if holds_text(X):
        return list(validate_data(estimator, X, dtype=object, ensure_all_finite=False, reset=reset).T)
    return list(validate_data(estimator, X, ensure_all_finite="allow-nan", reset=reset).T)


@fork_safe
def typed_values(source: Any, columns: Sequence[Column] | None = None) -> tuple[Sequence[Column], Floats]:
    """A table's values by these `columns`, or by the types that all of its own prove to have."""
    table = read_table(source)
    columns = columns or table.infer_all(table.names)
    return columns, table.matrix(columns)


def checked_target(estimator: Any, y: Any, dtype: Any = None) -> NDArray[Any]:
    if y is None:
        raise InputError(f"{type(estimator).__name__} requires y to be passed, but the target y is None.")
    return np.asarray(column_or_1d(check_array(y, dtype=dtype, ensure_2d=False, input_name="y"), warn=True))
