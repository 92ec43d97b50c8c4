"""The metrics as scikit-learn transformers: Euclidean distance on their output is the metric."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache
from itertools import count
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import (
    ClassNamePrefixFeaturesOutMixin,
    OneToOneFeatureMixin,
    TransformerMixin,
)
from sklearn.utils import check_random_state

from nearkin.estimators.table_input import as_table, is_frame, needs_parsing, typed_values
from nearkin.estimators.validation import Estimator, as_amounts, checked_rows, checked_y, group_codes
from nearkin.runtime.arguments import check_choice
from nearkin.runtime.arrays import Floats, Ints
from nearkin.runtime.errors import InputError
from nearkin.runtime.threads import limited_to
from nearkin.space.encoders import Part
from nearkin.space.encoding import Encoding
from nearkin.space.fitters import fit_metric
from nearkin.space.training_rows import TrainingRows
from nearkin.tables.columns import Column
from nearkin.train.folds import make_folds
from nearkin.train.task import TASKS, classes_and_codes, numbers_are_classes

_input_names = OneToOneFeatureMixin.get_feature_names_out


class _MetricTransformer(TransformerMixin, Estimator):  # type: ignore[misc]
    """Takes a numeric array, or a table whose columns are typed as `nearkin.fit` types them."""

    _metric: ClassVar[str]
    _product = "space_"

    def transform(self, X: Any) -> Floats:
        """The coordinates of the rows of `X`. A data frame's columns are matched by name."""
        self._check_fitted()
        if not self._typed:
            return self._coordinates(checked_rows(self, X, reset=False, allow_nan=True))
        table = as_table(self, X, [column.name for column in self.columns_], reset=False)
        return self._coordinates(typed_values(table, self.columns_)[1])

    def _coordinates(self, matrix: Floats) -> Floats:
        return self.space_.coordinates(matrix, getattr(self, "n_jobs", None))

    def _read(self, X: Any) -> Floats:
        self._forget()
        self._typed = is_frame(X) or needs_parsing(X)
        if not self._typed:
            matrix = checked_rows(self, X, reset=True, least=2, allow_nan=True)
            self.columns_: Sequence[Column] = list(map(_numbered_column, range(matrix.shape[1])))
            return matrix
        self.columns_, matrix = typed_values(as_table(self, X, map("x{}".format, count()), reset=True))
        return matrix

    def _fit(self, training: TrainingRows) -> Self:
        self.space_ = fit_metric(training, self._metric).space
        self.feature_importances_ = self.space_.shares
        self._n_features_out = self.space_.dimensions
        return self

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.target_tags.required = hasattr(self, "task")
        return tags


class _Encoder(_MetricTransformer):
    def get_feature_names_out(self, input_features: Sequence[str] | None = None) -> NDArray[np.object_]:
        """Such as "age", "age: is missing", "job=student" and "sold: year sine"."""
        return np.array([name for _, name in self._outputs(input_features)], dtype=object)

    def _outputs(self, input_features: Sequence[str] | None = None) -> list[tuple[int, str]]:
        """The column behind each coordinate, and the coordinate's name."""
        self._check_fitted()
        inputs = _input_names(self, input_features)
        features, encoding = self.space_.features, self.space_.mapping
        assert isinstance(encoding, Encoding)
        outputs = []
        for feature, (column, part) in enumerate(zip(features.columns, features.parts, strict=True)):
            codes = features.codes_of(feature)[: encoding.indicators[feature]]
            endings = [
                f"={self.columns_[column].levels[code]}" if code >= 0 else ": is missing" for code in codes
            ]
            if part == Part.LEVEL:
                endings += [f": rare {n}" for n in range(np.sum(encoding.owners == feature) - len(codes))]
            else:
                endings = ["" if part == Part.VALUE else ": " + Part(part).name.lower().replace("_", " ")]
            outputs += [(column, f"{inputs[column]}{ending}") for ending in endings]
        return outputs


class _Unsupervised(_MetricTransformer):
    def fit(self, X: Any, y: Any = None) -> Self:
        """Fit the metric to a table or an array. `y` is ignored."""
        return self._fit_matrix(self._read(X))

    def fit_transform(self, X: Any, y: Any = None) -> Floats:
        """Fit the metric and return the coordinates of `X`, which is read only once."""
        matrix = self._read(X)
        return self._fit_matrix(matrix)._coordinates(matrix)

    def _fit_matrix(self, matrix: Floats) -> Self:
        return self._fit(
            TrainingRows(matrix, self.columns_, column_weights=getattr(self, "column_weights", None))
        )


class TableEncoder(_Unsupervised, _Encoder):
    """The standard metric: an indicator for each category, and every column scaled to variance one.

    Constant columns are dropped. A missing number stands at the mean, beside an indicator that it is
    missing. A date gives its trend and its place in the year, week and day.

    Parameters
    ----------
    column_weights : dict, optional
        Factors on the squared differences of some columns, by name ("x0", ... in an array).

    Attributes
    ----------
    feature_importances_ : array
        Each input's share of the typical squared distance.
    n_features_in_, feature_names_in_
        As in scikit-learn.

    Examples
    --------
    >>> encoder = TableEncoder().fit([[20, "clerk"], [40, "baker"]])
    >>> encoder.transform([[50, "baker"]])
    array([[ 2.,  1., -1.]])
    >>> encoder.get_feature_names_out().tolist()
    ['x0', 'x1=baker', 'x1=clerk']
    """

    _metric = "standard"

    def __init__(self, column_weights: Mapping[str, float] | None = None) -> None:
        self.column_weights = column_weights


class Whitener(ClassNamePrefixFeaturesOutMixin, _Unsupervised):  # type: ignore[misc]
    """Mahalanobis distance. A column that is a combination of others changes no distance.

    Attributes
    ----------
    feature_importances_, n_features_in_, feature_names_in_
        As for `TableEncoder`.

    Examples
    --------
    >>> Whitener().fit_transform([[0, 0, 0], [1, 0, 1], [0, 1, 1], [3, 3, 6]]).shape
    (4, 2)
    """

    _metric = "mahalanobis"


class MutualInformationScaler(_Encoder):
    """The standard metric, with each squared difference weighted by its mutual information with `y`.

    If no column is informative by itself, all weights are equal, and a warning says so.

    Parameters
    ----------
    task : "classification", "regression" or "auto"
        "auto" is as in `nearkin.fit`: labels, two values, and up to 10 whole numbers are classes.

    Attributes
    ----------
    feature_importances_, n_features_in_, feature_names_in_
        As for `TableEncoder`.

    Examples
    --------
    >>> X = np.c_[np.arange(100) // 50, np.arange(100) % 2, np.ones(100)]
    >>> MutualInformationScaler().fit_transform(X, X[:, 0]).var(axis=0).round(2)
    array([0.69, 0.  , 0.  ])
    """

    _metric = "mutual-information"

    def __init__(self, task: str = "auto") -> None:
        self.task = task

    def fit(self, X: Any, y: Any) -> Self:
        """Fit the weights to a table or an array, and its outcomes."""
        matrix = self._read(X)
        self._fit(_with_outcomes(self, matrix, y))
        for note in self.space_.notes:
            warnings.warn(note, stacklevel=2)
        return self

    def _coordinates(self, matrix: Floats) -> Floats:
        """A constant column stays, as zeros, so that an array of numbers keeps its shape."""
        return np.insert(self.space_.coordinates(matrix), self._gaps()[0], 0, axis=1)

    def get_feature_names_out(self, input_features: Sequence[str] | None = None) -> NDArray[np.object_]:
        """As for `TableEncoder`, with a constant column under its own name."""
        names = super().get_feature_names_out(input_features)
        places, constant = self._gaps()
        return np.insert(names, places, _input_names(self, input_features)[constant])

    def _gaps(self) -> tuple[Ints, Ints]:
        """Where the constant columns belong among the coordinates, and which they are."""
        owners = [column for column, _ in self._outputs()]
        constant = np.setdiff1d(np.arange(len(self.columns_)), owners)
        return np.searchsorted(owners, constant), constant


class LearnedMetric(ClassNamePrefixFeaturesOutMixin, _MetricTransformer):  # type: ignore[misc]
    """A map trained so that a row's neighbours predict its outcome. It suits `weights="exponential"`.

    The map has seen the training outcomes, so judge it, and choose k, by cross-validating the whole pipeline.

    Parameters
    ----------
    task : str
        As for `MutualInformationScaler`.
    random_state : int, RandomState or None
    n_jobs : int, optional
        Threads; by default every core that the process may use. The result does not depend on it.

    Attributes
    ----------
    feature_importances_, n_features_in_, feature_names_in_
        As for `TableEncoder`.

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(300, 5))
    >>> int(LearnedMetric().fit(X, np.abs(X[:, 3]) > 1).feature_importances_.argmax())
    3
    """

    _metric = "learned"

    def __init__(self, task: str = "auto", random_state: Any = 0, n_jobs: int | None = None) -> None:
        self.task, self.random_state, self.n_jobs = task, random_state, n_jobs

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Train the map. Rows of one of `groups`, such as one person's, do not predict each other."""
        matrix = self._read(X)
        groups = None if groups is None else group_codes(groups, len(matrix))
        seed = int(check_random_state(self.random_state).randint(np.iinfo(np.int32).max))
        training = _with_outcomes(self, matrix, y)
        folds = make_folds(training.outcomes, groups, None, seed).validation
        with limited_to(self.n_jobs):
            return self._fit(replace(training, groups=groups, folds=folds, seed=seed))


@cache
def _numbered_column(number: int) -> Column:
    return Column(f"x{number}", "number")


def _with_outcomes(
    estimator: MutualInformationScaler | LearnedMetric, matrix: Floats, y: Any
) -> TrainingRows:
    task = check_choice("task setting", estimator.task, ("auto", *TASKS))
    y = checked_y(estimator, y, len(matrix))
    labels, codes = classes_and_codes(y, allow_fractions=True)
    if len(labels) < 2:
        raise InputError("y holds one class or value only, so there is nothing to learn from it.")
    if task == "auto" and not needs_parsing(labels):
        whole = not (labels.astype(np.float64) % 1).any()
        task = "classification" if numbers_are_classes(len(labels), whole, len(y)) else "regression"
    if task == "regression":
        return TrainingRows(matrix, estimator.columns_, as_amounts(y))
    return TrainingRows(matrix, estimator.columns_, codes, len(labels))
