"""`X` as a table, for the estimators that take a raw one."""

from collections.abc import Iterable, Sequence
from datetime import date, time
from typing import Any

import numpy as np
from sklearn.utils.validation import validate_data

from nearkin.runtime.arrays import Floats
from nearkin.runtime.forking import fork_safe
from nearkin.tables.columns import Column
from nearkin.tables.reading import read_table


def is_frame(X: Any) -> bool:
    return hasattr(type(X), "columns")


def needs_parsing(X: Any) -> bool:
    """Whether an array holds text, dates or pandas' missing value, which no float stands for."""
    cells = np.asarray(X)
    kinds = set(map(type, cells.flat)) if cells.dtype == object else {cells.dtype.type}
    return any(issubclass(kind, str | date | time) or kind.__name__ == "NAType" for kind in kinds)


def as_table(estimator: Any, X: Any, names: Iterable[Any], *, reset: bool, by_name: bool = True) -> Any:
    """A data frame as it is, if its columns count `by_name`. Otherwise the columns take these `names`."""
    if by_name and is_frame(X):
        return validate_data(estimator, X, skip_check_array=True) if reset else X
    dtype, finite = (object, False) if needs_parsing(X) else ("numeric", "allow-nan")
    cells = validate_data(estimator, X, dtype=dtype, ensure_all_finite=finite, reset=reset)
    return dict(zip(names, cells.T, strict=False))


@fork_safe
def typed_values(source: Any, columns: Sequence[Column] | None = None) -> tuple[Sequence[Column], Floats]:
    """A table's values by these `columns`, or by the types that all of its own prove to have."""
    table = read_table(source)
    columns = columns or table.infer_all(table.names)
    return columns, table.matrix(columns)
