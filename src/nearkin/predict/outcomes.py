"""The stored rows' outcomes and weights, row by row and totalled by site."""

from functools import cached_property
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from nearkin.predict.site_totals import Totals
from nearkin.predict.spread import Ranked
from nearkin.runtime.arrays import Floats, Ints
from nearkin.search.copies import Copies
from nearkin.search.neighbours import Neighbours


class Outcomes(NamedTuple):
    """(rows, outputs) numbers, or class codes if there are `n_classes` for each output.

    A row's vote is multiplied by its `weights` and its `class_weights`, which are all above 0.
    """

    values: NDArray[Any]
    n_classes: tuple[int, ...] = ()
    weights: Floats | None = None
    class_weights: Floats | None = None

    @classmethod
    def of_column(cls, values: NDArray[Any], n_classes: int, weights: Floats | None = None) -> "Outcomes":
        """One output, which holds numbers if `n_classes` is 0."""
        return cls(values[:, None], (n_classes,) if n_classes else (), weights)

    @property
    def masses(self) -> Floats:
        masses = np.ones(len(self.values)) if self.weights is None else self.weights
        return masses if self.class_weights is None else masses * self.class_weights

    @property
    def width(self) -> int:
        """The columns of an average: one for each class, or for each output of numbers."""
        return sum(self.n_classes) or self.values.shape[1]

    @property
    def columns(self) -> list[slice]:
        """Those of each output of classes."""
        return [slice(*ends) for ends in pairwise([0, *accumulate(self.n_classes)])]

    def take(self, rows: Ints) -> "Outcomes":
        weights = (None if each is None else each[rows] for each in (self.weights, self.class_weights))
        return Outcomes(self.values[rows], self.n_classes, *weights)


class SiteOutcomes:
    """The outcomes as a search's sites hold them. Each row fills as many of the k places as `places` says."""

    def __init__(self, copies: Copies, outcomes: Outcomes, places: Ints | None) -> None:
        self.copies, self.outcomes, self.masses, self._places = copies, outcomes, outcomes.masses, places
        self.totals = [
            Totals.of_classes(copies, codes, n_classes, self.masses)
            for codes, n_classes in zip(outcomes.values.T, outcomes.n_classes, strict=False)
        ] or [Totals.of_values(copies, outcomes.values, self.masses)]
        if places is not None:
            self._site_places = np.add.reduceat(places[copies.rows], copies.starts[:-1])

    @cached_property
    def base(self) -> Floats:
        """The base rate: each class's share of the stored rows, or their mean."""
        sums = [np.bincount(each.columns, each.totals, each.n_columns) for each in self.totals]
        return np.concatenate(sums) / float(self.masses.sum())

    @cached_property
    def ranked(self) -> list[Ranked]:
        return [Ranked.of(self.copies, values, self.masses) for values in self.outcomes.values.T]

    def left_out_entries(self, neighbours: Neighbours) -> tuple[Ints, Ints]:
        """The entries whose site holds the row that their query leaves out, and those rows."""
        left_out = neighbours.left_out.repeat(np.diff(neighbours.starts))
        entries = np.flatnonzero((left_out >= 0) & (self.copies.site_of_row[left_out] == neighbours.sites))
        return entries, left_out[entries]

    def counting_places(self, neighbours: Neighbours) -> Neighbours:
        """The same lists, whose counts are places instead of rows."""
        if self._places is None:
            return neighbours
        counts, (entries, rows) = self._site_places[neighbours.sites], self.left_out_entries(neighbours)
        counts[entries] -= self._places[rows]
        return neighbours._replace(counts=counts)


def squared_errors(averages: Floats, truth: NDArray[Any], classes: bool) -> Floats:
    """Each query's Brier score or squared error, from the (..., queries, columns) averages of one output.

    With two classes the Brier score is (p - y)^2, and with more it is summed over the classes.
    """
    if averages.shape[-1] == 1 + classes:
        return np.asarray(np.square(averages[..., -1] - truth))
    given_to_truth = averages[..., np.arange(len(truth)), truth]
    return np.asarray(np.maximum(np.vecdot(averages, averages) - 2 * given_to_truth + 1, 0))
