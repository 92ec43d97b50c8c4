"""Dataclasses whose fields are arrays with an entry for each row, or None."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from nearkin.runtime.arrays import Bools, Ints

AnyArray = NDArray[Any]
"""Class codes or numbers."""


@dataclass(frozen=True)
class Rowwise:
    def __len__(self) -> int:
        return len(getattr(self, fields(self)[0].name))

    def take(self, rows: Ints | Bools) -> Self:
        return type(self)(**{name: values[rows] for name, values in self._present().items()})

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        """An optional field is kept only if every part has it."""
        if len(parts) == 1:
            return parts[0]
        present = [part._present() for part in parts]
        names = [name for name in present[0] if all(name in each for each in present)]
        return cls(**{name: np.concatenate([each[name] for each in present]) for name in names})

    def _present(self) -> dict[str, Any]:
        arrays = {field.name: getattr(self, field.name) for field in fields(self)}
        return {name: values for name, values in arrays.items() if values is not None}
