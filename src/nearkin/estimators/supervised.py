"""What the classifiers and regressors share: weights, and which rows to consult for a query."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from typing import Any, Self, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import issparse
from sklearn.utils.validation import check_array

from nearkin.estimators.base import NeighboursBase
from nearkin.estimators.queries import NearestQueries, RadiusQueries, check_enough_rows
from nearkin.estimators.voters import Question, SomeVoters, Table, Targets, Voters, places_for
from nearkin.numerics.sampling import at_most
from nearkin.predict.averages import CANDIDATE_KS, average, sweep
from nearkin.predict.weights import KERNELS, Weighting, weigh
from nearkin.runtime.arguments import check_choice
from nearkin.runtime.arrays import Floats, Ints
from nearkin.runtime.errors import InputError
from nearkin.search.index import checked_radii
from nearkin.search.neighbours import Neighbours
from nearkin.search.rows import on_host

T = TypeVar("T")

_WEIGHTS = (*KERNELS, "distance")
_MOST_VALIDATION_ROWS = 10_000


class Supervised(NeighboursBase, ABC):
    """An estimator that predicts from its neighbours' targets."""

    weights: Any

    def fit(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Store the rows and their targets. `X` may also be an `Index` or a `ShardedIndex`.

        A row of `sample_weight` 3 acts as three copies of it, and a row of weight 0 as none. Other weights
        multiply the row's vote, and it fills the nearest whole number of places, but at least one.
        """
        self._weighting()
        if y is None:
            raise InputError(f"{type(self).__name__} requires y to be passed, but the target y is None.")
        self.__dict__.pop("_voters", None)  # a fit that fails must not pair new rows with old targets
        rows = self._fit_index(X)
        weights = None if sample_weight is None else _checked_weights(sample_weight, self.n_samples_fit_)
        targets = self._fit_targets(self._checked_y(y), weights)
        if weights is not None:
            targets = targets._replace(places=places_for(weights))
        if targets.masses is None or targets.masses.all():
            self._voters = Voters(self._index, targets)
        elif not targets.masses.any():
            raise InputError("Every row has a weight of zero. Give some a positive weight.")
        elif rows is None:
            raise InputError("Some rows have a weight of zero. Leave them out when you build the index.")
        else:
            kept, precomputed = np.flatnonzero(targets.masses), self.metric == "precomputed"
            self._voters = SomeVoters(rows, kept, targets, self._new_index, precomputed)
        self._fit_neighbourhood(targets)
        return self

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_voters")

    @abstractmethod
    def _fit_targets(self, y: NDArray[Any], sample_weight: Floats | None) -> Targets: ...

    @abstractmethod
    def _fit_neighbourhood(self, targets: Targets) -> None: ...

    @abstractmethod
    def _size(self, leaving_out: bool) -> tuple[int | None, Any]:
        """(k, None) or (None, radius)."""

    @abstractmethod
    def _averages(self, neighbours: Neighbours, table: Table, radii: Any) -> list[Floats]:
        """The average of each of the table's outcomes; NaN for a query with nothing near."""

    @abstractmethod
    def _weigh(self, neighbours: Neighbours, radii: Any) -> Floats: ...

    def _checked_y(self, given: Any) -> NDArray[Any]:
        y = np.asarray(given.toarray() if issparse(given) else on_host(given))
        if y.ndim not in (1, 2) or 0 in y.shape[1:] or y.dtype.kind == "c":
            raise InputError(
                f"y must be a column or a table of labels or real numbers, not {y.dtype} {y.shape}."
            )
        if len(y) != self.n_samples_fit_:
            raise InputError(
                f"X and y have inconsistent numbers of samples: {self.n_samples_fit_} and {len(y)}."
            )
        return y

    def _weighting(self) -> Weighting:
        name = "uniform" if self.weights is None else self.weights
        if not callable(name):
            check_choice("weights setting", name, _WEIGHTS)
        return Weighting(name)

    def _question(self, k: int | None, radius: Any, answers: int = 1) -> Question:
        targets = self._voters.targets
        width = answers * (sum(targets.n_classes) or targets.values.shape[1])
        n_jobs = 1 if callable(self.weights) else self.n_jobs  # a user's function may not be thread-safe
        return Question(k, radius, self._weighting().share_ties, n_jobs, width)

    def _ask(
        self, answer: Callable[[Neighbours, Table, Any], list[NDArray[Any]]], X: Any
    ) -> list[NDArray[Any]]:
        """Each of the arrays that `answer` gives for a piece of the queries, over all of them."""
        queries = self._queries(X)
        question = self._question(*self._size(X is None))
        total, start = self.n_samples_fit_ if X is None else queries.shape[0], 0
        wholes: list[NDArray[Any]] = []
        for parts in self._voters.answers(answer, question, queries):
            if len(parts[0]) == total:
                return parts
            wholes = wholes or [np.empty((total, *part.shape[1:]), part.dtype) for part in parts]
            for whole, part in zip(wholes, parts, strict=True):
                whole[start : start + len(part)] = part
            start += len(parts[0])
        return wholes


class NearestSupervised(Supervised, NearestQueries):
    """Consults the k nearest rows."""

    ties: str

    def _weighting(self) -> Weighting:
        check_choice("ties setting", self.ties, ("share", "first"))
        return super()._weighting()._replace(share_ties=self.ties == "share")

    def _fit_neighbourhood(self, targets: Targets) -> None:
        if self.n_neighbors == "auto":
            self.n_neighbors_ = self._best_k(targets)
        else:
            self._fit_k(self._voters.n_places)
            check_enough_rows(self.n_neighbors_, self._voters.n_places)

    def _size(self, leaving_out: bool) -> tuple[int | None, Any]:
        check_enough_rows(self._k, self._most_k() if leaving_out else self._voters.n_places)
        return self._k, None

    def _most_k(self) -> int:
        """The largest k that every row can be given without itself."""
        return self._voters.n_places - self._voters.most_places

    def _weigh(self, neighbours: Neighbours, radii: Any) -> Floats:
        return weigh(neighbours, self._k, self._weighting())

    def _averages(self, neighbours: Neighbours, table: Table, radii: Any) -> list[Floats]:
        return [averages[0] for averages in self._sweep(neighbours, table, [self._k])]

    def _sweep(self, neighbours: Neighbours, table: Table, ks: list[int]) -> list[Floats]:
        swept = [sweep(neighbours, ks, outcomes, self._weighting()) for outcomes in table.outcomes]
        if callable(self.weights) and np.isnan(swept[0][..., 0]).any():
            raise InputError("The weights function gives zero to all the neighbours of some query.")
        return swept

    def _left_out(
        self, answer: Callable[[Neighbours, Table, list[Floats]], T], ks: list[int], rows: Ints | None = None
    ) -> Iterator[T]:
        """`answer` of the averages for every k, for pieces of the stored rows that do not see themselves."""
        check_enough_rows(ks[-1], self._most_k())
        question = self._question(ks[-1], None, len(ks))

        def piece(neighbours: Neighbours, table: Table, radii: Any) -> T:
            return answer(neighbours, table, self._sweep(neighbours, table, ks))

        return self._voters.answers(piece, question, None, rows)

    def _best_k(self, targets: Targets) -> int:
        """The k with the least leave-one-out squared error; for classes, that is the Brier score."""
        if (most := self._most_k()) < 1:
            return 1
        ks = [k for k in CANDIDATE_KS if k <= min(most, 4 * most**0.5 + 10)]
        rows = np.arange(self.n_samples_fit_) if targets.masses is None else np.flatnonzero(targets.masses)
        rows = at_most(rows, _MOST_VALIDATION_ROWS)
        start, losses, unit = 0, np.zeros(len(ks)), float(np.ptp(targets.values[rows])) or 1.0
        for swept in self._left_out(lambda neighbours, table, swept: swept, ks, rows):
            truth = targets.of_rows(rows[start : start + swept[0].shape[1]])
            start += len(truth.values)
            errors = _squared_errors(swept, truth, unit)
            losses += errors.sum(axis=1) if truth.masses is None else errors @ truth.masses
        return ks[np.argmin(losses)]


class RadiusSupervised(Supervised, RadiusQueries):
    """Consults the rows within a radius."""

    def _fit_neighbourhood(self, targets: Targets) -> None:
        checked_radii(self.radius, np.size(self.radius))

    def _size(self, leaving_out: bool) -> tuple[int | None, Any]:
        return None, self.radius

    def _weigh(self, neighbours: Neighbours, radii: Any) -> Floats:
        return weigh(neighbours, None, self._weighting(), radius=radii)

    def _averages(self, neighbours: Neighbours, table: Table, radii: Any) -> list[Floats]:
        weights = self._weigh(neighbours, radii)
        return [average(neighbours, weights, outcomes) for outcomes in table.outcomes]


def _checked_weights(sample_weight: Any, n_rows: int) -> Floats:
    weights = np.full(n_rows, sample_weight) if np.isscalar(sample_weight) else sample_weight
    checked: Floats = check_array(
        on_host(weights), ensure_2d=False, dtype=np.float64, input_name="sample_weight"
    )
    if checked.shape != (n_rows,):
        raise InputError(
            f"sample_weight has shape {checked.shape}. Give one weight for each of {n_rows} rows."
        )
    if checked.min() < 0:
        raise InputError("Negative values in sample_weight have no meaning. Use 0 to leave a row out.")
    return checked.copy()


def _squared_errors(swept: list[Floats], truth: Targets, unit: float) -> Floats:
    """(ks, queries), summed over classes, or over outputs in a `unit` that is safe to square.

    Overwrites `swept`.
    """
    if truth.n_classes:
        for probabilities, codes in zip(swept, truth.values.T, strict=True):
            probabilities[:, np.arange(len(codes)), codes] -= 1
    else:
        swept[0] = (swept[0] - truth.values) / unit
    squares: Floats = np.sum([np.einsum("kqc,kqc->kq", errors, errors) for errors in swept], axis=0)
    return squares
