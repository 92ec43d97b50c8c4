"""Training rows, with the features, encoding and folds that all metrics share."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from numbers import Real
from typing import NamedTuple

import numpy as np

from nearkin.numerics.moments import Extremes, extremes, relative_weights
from nearkin.numerics.sampling import at_most
from nearkin.runtime.arguments import check_choice
from nearkin.runtime.arrays import Floats, Ints
from nearkin.runtime.errors import InputError
from nearkin.space.encoding import Encoding, fit_encoding
from nearkin.space.features import Features, TypedColumn, fit_features

_HEAVIEST = 1e100  # a column weight whose products with squared differences stay finite


class Fold(NamedTuple):
    queries: Ints
    known: Ints
    """The rows that a metric validated on `queries` may learn from."""


@dataclass(frozen=True)
class TrainingRows:
    matrix: Floats
    columns: Sequence[TypedColumn]
    outcomes: Ints | Floats = field(default_factory=lambda: np.empty(0))
    """Class codes, or values. The standard and Mahalanobis metrics need none."""
    n_classes: int = 0
    """0 for a regression."""
    weights: Floats | None = None
    column_weights: Mapping[str, float] | None = None
    groups: Ints | None = None
    """Rows of one group never speak for each other."""
    folds: Sequence[Fold] = ()
    seed: int = 0
    parts: Ints | None = None
    """Each row's part, where a metric that learns from outcomes must have a version without each part."""

    @cached_property
    def _factors(self) -> Floats:
        """What the user's weights multiply each column's differences by."""
        weights = {column.name: 1.0 for column in self.columns}
        for name, weight in (self.column_weights or {}).items():
            check_choice("input column", name, weights)
            if not (isinstance(weight, Real) and 0 <= float(weight) <= _HEAVIEST):
                raise InputError(f"The weight of column {name!r} must be 0 or more, not {weight!r}.")
            weights[name] = weight
        return np.sqrt(list(weights.values()))

    @cached_property
    def _extremes(self) -> Extremes:
        return extremes(self.matrix)

    @cached_property
    def features(self) -> Features:
        features = fit_features(
            self.matrix, self._extremes, self.columns, np.flatnonzero(self._factors).tolist()
        )
        if not len(features):
            raise InputError(
                "No input with a weight above 0 varies between the training rows, so no row is nearer "
                "than another. Add an input that varies."
            )
        return features

    @property
    def stretches(self) -> Floats:
        """The factor on each feature's differences."""
        return self._factors[self.features.columns]

    @cached_property
    def values(self) -> Floats:
        return self.features.of(self.matrix)

    @cached_property
    def encoding(self) -> Encoding:
        found = self._extremes if self.values is self.matrix else extremes(self.values)
        return fit_encoding(self.values, self.features, found)

    def sample(self, rows: Ints, most: int) -> Ints:
        return at_most(rows, most, self.seed)

    def outside(self, part: int, rows: Ints) -> Ints:
        """Those of `rows` that are not in the part, unless that leaves none."""
        kept = rows if self.parts is None else rows[self.parts[rows] != part]
        return kept if len(kept) else rows

    @cached_property
    def rows(self) -> Ints:
        return np.arange(len(self.matrix))

    @cached_property
    def row_weights(self) -> Floats:
        return np.ones(len(self.matrix)) if self.weights is None else relative_weights(self.weights)
