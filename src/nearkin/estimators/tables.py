"""The whole method of `nearkin.fit`, on a raw table, as scikit-learn estimators."""

import warnings
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import count
from numbers import Integral
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.utils import check_random_state

from nearkin.api.model import Model
from nearkin.estimators.classifiers import put_ahead
from nearkin.estimators.table_input import as_table, is_frame, typed_values
from nearkin.estimators.validation import Estimator, as_amounts, checked_weights, checked_y, group_codes
from nearkin.predict.intervals import LEVEL, check_level
from nearkin.predict.neighbour_model import Answers
from nearkin.runtime.arguments import check_count
from nearkin.runtime.arrays import Floats
from nearkin.runtime.blas import one_blas_thread
from nearkin.runtime.errors import InputError
from nearkin.runtime.forking import fork_safe
from nearkin.runtime.threads import limited_to
from nearkin.study.record import with_record
from nearkin.tables.columns import Column
from nearkin.tables.reading import read_table
from nearkin.tables.screening import fillers_of
from nearkin.tables.table import Table
from nearkin.train.problem import pose
from nearkin.train.request import Request, as_k
from nearkin.train.target import Target, of_classes
from nearkin.train.task import classes_and_codes
from nearkin.train.training import train


class _Learnt(NamedTuple):
    model: Model
    names: list[str]
    left_out: dict[str, str]
    codes: Floats
    """Each row's outcome, as the model codes it."""


@dataclass(eq=False, repr=False)
class _TableEstimator(Estimator):
    _product = "model_"

    metric: str = "auto"
    k: int | str = "auto"
    random_state: Any = 0
    n_jobs: int | None = None

    def _read(self, X: Any, y: Any) -> tuple[Any, NDArray[Any]]:
        """`X` as a table, and `y` as an array."""
        self._forget()
        self._by_name = is_frame(X)
        source = as_table(self, X, count(1), reset=True)  # numbered as `nearkin.fit` numbers them
        rows = len(source if self._by_name else source[1])
        if rows < 2:
            raise InputError(f"There is nothing to learn from n_samples = {rows}. Add rows.")
        return source, checked_y(self, y, rows)

    def _fit(self, source: Any, y: NDArray[Any], name: Any, weights: Any, groups: Any, task: str) -> _Learnt:
        added = {"target": y}
        if weights is not None:
            added["weight"] = checked_weights(weights, len(y))
        if groups is not None:
            added["group"] = _as_group_column(groups, len(y))
        seed = self.random_state
        if not isinstance(seed, Integral):
            seed = check_random_state(seed).randint(np.iinfo(np.int32).max)
        seed, name = check_count("random_state", seed, least=0), "y" if name is None else str(name)
        request = Request(name, k=as_k(self.k), metric=self.metric, task=task, seed=seed, jobs=self.n_jobs)
        trained = _train(source, added, request)
        self.model_, self.left_out_, self._names = trained.model, trained.left_out, trained.names
        return trained

    def _answers(self, X: Any, level: float = LEVEL) -> Answers:
        self._check_fitted()
        X = as_table(self, X, self._names, reset=False, by_name=self._by_name)
        predictor = self.model_.predictor
        with limited_to(self.n_jobs):
            values, shifts = typed_values(X, predictor.stored.inputs)[1], predictor.stored.watch_shifts()
            shifts.see(values)
            doubts = shifts.warnings()
            if (blank := np.isnan(values).all(axis=1)).any():
                doubts.append(f"Row {blank.argmax()} has every input missing, so nothing speaks for it.")
            for doubt in doubts:
                warnings.warn(doubt, stacklevel=3)
            return predictor.answer(values, predictor.recognise(values), level)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


class TableClassifier(ClassifierMixin, _TableEstimator):  # type: ignore[misc]
    """Classify the rows of a raw table, with the metric and the settings that validate best.

    It predicts what `nearkin.fit` does on the same rows and seed, but keeps no holdout and raises no
    findings. A data frame's columns are matched by name, and a warning names any that has shifted.
    A row that it was fitted on is predicted without its own outcome.

    Parameters
    ----------
    metric : "auto", "standard", "mutual-information", "mahalanobis" or "learned"
    k : int, "sqrt" or "auto"
        With a number or "sqrt", the plain vote. "auto" also chooses the weighting and the shrinkage.
    random_state : int, RandomState or None
        A whole number is the `seed` of `nearkin.fit`.
    n_jobs : int, optional
        Threads; by default every core that the process may use.

    Attributes
    ----------
    model_ : Model
        To explain, save or evaluate.
    left_out_ : dict
        The columns that are no inputs, such as identifiers and free text, each with the reason.
    classes_ : array
    n_features_in_ : int
    feature_names_in_ : array
        Only where `X` has names.

    Examples
    --------
    >>> X = [[age, "cook" if age % 2 else "clerk"] for age in range(20, 80, 3)]
    >>> model = TableClassifier(metric="standard", k=3).fit(X, ["young"] * 10 + ["old"] * 10)
    >>> model.predict([[25, "cook"], [70, "clerk"]]).tolist()
    ['young', 'old']
    """

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Choose the metric and the settings, and store the rows.

        Parameters
        ----------
        X : pandas, Polars or Arrow table, or array
            Numbers, categories and dates, with gaps.
        y : array of shape (rows,)
        sample_weight : array of shape (rows,), optional
            Multiplies a row's vote; only the ratios matter, so a weight of 2 is not a second row. Rows
            of weight 0 are left out.
        groups : array of shape (rows,), optional
            While the settings are chosen, no row is predicted from its own group.
        """
        source, labels = self._read(X, y)
        self.classes_, codes = classes_and_codes(labels)
        trained = self._fit(source, labels, getattr(y, "name", None), sample_weight, groups, "classification")
        self._columns = np.empty(len(self.classes_), np.int64)
        self._columns[codes] = trained.codes
        return self

    def predict(self, X: Any) -> NDArray[Any]:
        """The class of each row."""
        codes = self._answers(X).classes[:, 0]
        return np.asarray(self.classes_[self._columns.argsort()[codes]])

    def predict_proba(self, X: Any) -> Floats:
        """Each class's probability, in the order of `classes_`."""
        answers = self._answers(X)
        return put_ahead(answers.averages[:, self._columns], self._columns.argsort()[answers.classes[:, 0]])


class TableRegressor(RegressorMixin, _TableEstimator):  # type: ignore[misc]
    """Predict an amount from the rows of a raw table, with the metric and the settings that validate best.

    Parameters
    ----------
    metric, k, random_state, n_jobs
        As for `TableClassifier`.

    Attributes
    ----------
    model_, left_out_, n_features_in_, feature_names_in_
        As for `TableClassifier`.

    Examples
    --------
    >>> sizes = np.linspace(0.5, 9.5, 40)[:, None]
    >>> TableRegressor(metric="standard").fit(sizes, 3 * sizes[:, 0]).predict([[5.0]]).round(1)
    array([15.])
    """

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Choose the metric and the settings, and store the rows. See `TableClassifier.fit`."""
        source, given = self._read(X, y)
        amounts = as_amounts(given)
        if given.dtype.kind == "f":  # the table reads a float32 by its shortest digits, as `nearkin.fit` does
            amounts = given
        self._fit(source, amounts, getattr(y, "name", None), sample_weight, groups, "regression")
        return self

    def predict(self, X: Any) -> Floats:
        """The amount for each row."""
        return np.asarray(self._answers(X).averages[:, 0])

    def predict_interval(self, X: Any, level: float = 0.9) -> Floats:
        """The (rows, 2) lower and upper ends of intervals that hold the outcome `level` of the time."""
        return np.asarray(self._answers(X, check_level(level)).quantiles)


@fork_safe
def _train(source: Any, added: dict[str, NDArray[Any]], request: Request) -> _Learnt:
    """`added` holds the columns that the `request` is to name, by its keys."""
    with limited_to(request.jobs), one_blas_thread():
        inputs, names = read_table(source), {}
        for key in added:
            names[key] = request.target if key == "target" else key
            while inputs.has(names[key]) or list(names.values()).count(names[key]) > 1:
                names[key] += "'"
        table = read_table({**inputs.cells, **{names[key]: cells for key, cells in added.items()}})
        request = replace(request, **names)  # type: ignore[arg-type]
        target = _target(table, request)
        trained = train(pose(table, request, target))
        for column in (*trained.problem.roles.inputs, target.column):
            if fillers := " or ".join(fillers_of(table, replace(column, real=()))):
                message = (
                    f"In {column.name!r}, {fillers} lies far from all other values."
                    " If it means 'not known', make it NaN."
                )
                warnings.warn(message, stacklevel=5)
    left_out = {name: role.value for name, role in trained.problem.roles.left_out.items() if inputs.has(name)}
    return _Learnt(
        Model(with_record(trained.on_all_rows(), trained.problem)),
        inputs.names,
        left_out,
        target.outcomes(table),
    )


def _target(table: Table, request: Request) -> Target:
    """As `nearkin.fit` reads it, except that scikit-learn takes every value of `y` as meant."""
    if request.task == "regression":
        column = table.infer(request.target, "number")
        return Target(replace(column, real=tuple(fillers_of(table, column))))
    written = tuple(table.cells[request.target].cast(str).unique().sort())
    as_written = Column(request.target, "category", written, style="keep")
    return of_classes(_read_intact(table, request.target) or as_written, request)


@fork_safe
def _as_group_column(groups: Any, rows: int) -> NDArray[Any]:
    """The labels themselves if they can be, since their order decides the folds; otherwise codes."""
    codes, labels = group_codes(groups, rows), np.asarray(groups).ravel()
    return labels if _read_intact(read_table({"group": labels}), "group") else codes


def _read_intact(table: Table, name: str) -> Column | None:
    """The column as a category, unless that would merge labels ("a", "A") or lose one ("NA")."""
    with suppress(InputError):
        column = table.infer(name, "category")
        if len(column.levels) == table.cells[name].n_unique() and not column.missing:
            return column
    return None
