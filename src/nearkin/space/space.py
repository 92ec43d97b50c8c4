"""A fitted map from typed columns to coordinates, whose Euclidean distance is the metric."""

from dataclasses import dataclass, fields
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nearkin.runtime.arrays import Floats
from nearkin.runtime.errors import InputError
from nearkin.runtime.threads import map_chunks
from nearkin.space.encoding import Encoding
from nearkin.space.features import Features
from nearkin.space.learned.network import Ensemble, Network

METRICS = ("standard", "mutual-information", "mahalanobis", "learned")
"""From the simplest to the most elaborate."""

_CHUNK_CELLS, _FEWEST_ROWS = 2**17, 256  # a chunk stays in the cache, yet is worth its calls


@dataclass(frozen=True)
class Space:
    """A map is plain data. Its matrices hold one column for each of `columns`, as `TypedColumn` describes."""

    metric: str
    columns: list[str]
    features: Features
    mapping: Encoding | Ensemble
    shares: Floats
    notes: list[str]

    def __post_init__(self) -> None:
        if not (
            self.metric in METRICS
            and self.mapping.fits(self.features.levels)
            and self.shares.shape == (len(self.columns),)
            and 0 <= self.features.columns.min() <= self.features.columns.max() < len(self.columns)
        ):
            raise ValueError("the map does not match its columns")

    @property
    def dimensions(self) -> int:
        return self.mapping.dimensions

    def coordinates(self, matrix: Floats, n_jobs: int | None = None) -> Floats:
        """Finite coordinates. Equal rows get the same bits, whatever the batch and the threads."""
        points = np.empty((len(matrix), self.mapping.dimensions))

        def fill(start: int, stop: int) -> None:
            self.mapping.apply(self.features.of(matrix[start:stop]), points[start:stop])

        map_chunks(fill, len(matrix), max(_FEWEST_ROWS, _CHUNK_CELLS // self.mapping.width), n_jobs)
        return points

    def contributions(self, a: Floats, b: Floats) -> Floats:
        """Each column's part of the squared distance between the rows of `a` (or its one row) and of `b`.

        A row of parts sums to the squared distance, and a column in which the rows agree has none. Where
        a metric mixes columns, a part is negative if that column's difference offsets another's.
        """
        return self.moves_along(self.coordinates(a) - self.coordinates(b), a, b)

    def moves_along(self, directions: Floats, a: Floats, b: Floats) -> Floats:
        """Each column's part of the move from the rows of `b` to those of `a`, times `directions`."""
        by_feature = self.mapping.moves_along(directions, self.features.of(a), self.features.of(b))
        parts = np.zeros((len(by_feature), len(self.columns)))
        np.add.at(parts.T, self.features.columns, by_feature.T)
        return parts

    def to_plain(self) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
        """Settings fit for JSON, and named arrays."""
        parts: dict[str, Any] = {"features": self.features}
        if isinstance(self.mapping, Ensemble):
            parts |= {f"network{number}": network for number, network in enumerate(self.mapping.networks)}
        else:
            parts["encoding"] = self.mapping
        arrays = {"shares": self.shares}
        for name, part in parts.items():
            arrays |= {f"{name}.{field.name}": getattr(part, field.name) for field in fields(part)}
        return {"metric": self.metric, "columns": self.columns, "notes": self.notes}, arrays

    @classmethod
    def from_plain(cls, settings: dict[str, Any], arrays: dict[str, NDArray[Any]]) -> "Space":
        """The inverse of `to_plain`."""

        def checked(name: str, annotation: Any) -> NDArray[Any]:
            dtype = np.float64 if annotation == Floats else np.int64
            if arrays[name].dtype != dtype or not np.isfinite(arrays[name]).all():
                raise ValueError(f"{name} holds the wrong kind of values")
            return np.array(arrays[name], order="C")

        def part(name: str, kind: type[Any]) -> Any:
            return kind(*(checked(f"{name}.{field.name}", field.type) for field in fields(kind)))

        try:
            metric = settings["metric"]
            columns, notes = ([str(text) for text in settings[key]] for key in ("columns", "notes"))
            networks = (part(f"network{n}", Network) for n in range(sum(".outer" in name for name in arrays)))
            mapping = Ensemble(tuple(networks)) if metric == "learned" else part("encoding", Encoding)
            return cls(metric, columns, part("features", Features), mapping, checked("shares", Floats), notes)
        except (LookupError, TypeError, ValueError) as error:
            raise InputError(f"The stored metric is damaged ({error}). Fit the model again.") from error
