"""Classification by a vote of the neighbours."""

import warnings
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.validation import column_or_1d

from nearkin.estimators.supervised import NearestSupervised, RadiusSupervised, Supervised
from nearkin.predict.outcomes import Outcomes
from nearkin.runtime.arguments import check_choice
from nearkin.runtime.arrays import Floats, Ints
from nearkin.runtime.errors import InputError
from nearkin.train.task import classes_and_codes


@dataclass(eq=False, repr=False, kw_only=True)
class Classifier(ClassifierMixin, Supervised):  # type: ignore[misc]
    """Labels in, labels and probabilities out. Each output of a 2-D `y` has a vote of its own."""

    class_weight: Any = None

    def predict(self, X: Any) -> NDArray[Any]:
        """The class of each query. With `X=None`, of each stored row without itself.

        Of two classes, `classes_[1]` wins a split vote. Of more, the tied class with the closest neighbour.
        """
        return self._labels(self._predict(X, averages=False).classes)

    def predict_proba(self, X: Any) -> Any:
        """Each class's part of the vote, in the order of `classes_`; a list of such arrays for a 2-D `y`.

        In a split vote a losing class may be lower in its last digit, so that the largest is `predict`'s.
        """
        answers = self._predict(X)
        return self._probabilities(answers.averages, answers.classes)

    @property
    def _classes(self) -> list[NDArray[Any]]:
        return self.classes_ if self.outputs_2d_ else [self.classes_]

    def _probabilities(self, averages: Floats, winners: Ints) -> Any:
        outputs = zip(self._model.outcomes.columns, winners.T, strict=True)
        probabilities = [put_ahead(averages[:, columns], codes) for columns, codes in outputs]
        return probabilities if self.outputs_2d_ else probabilities[0]

    def _labels(self, winners: Ints) -> NDArray[Any]:
        labels = [classes[codes] for classes, codes in zip(self._classes, winners.T, strict=True)]
        return np.stack(labels, axis=1) if self.outputs_2d_ else labels[0]

    def _outcomes(self, y: NDArray[Any], weights: Floats | None) -> Outcomes:
        if y.shape[1:] == (1,):
            y = column_or_1d(y, warn=True)
        self.outputs_2d_ = y.ndim == 2
        columns = y.reshape(len(y), -1).T
        classes, codes = zip(*map(classes_and_codes, columns), strict=True)
        self.classes_: Any = list(classes) if self.outputs_2d_ else classes[0]
        if len(self.classes_) == 1:
            message = f"y holds one class only, so every prediction will be {classes[0].tolist()[0]!r}."
            warnings.warn(message, stacklevel=3)
        outcomes = Outcomes(np.array(codes).T, tuple(map(len, classes)), weights)
        return (
            outcomes
            if self.class_weight is None
            else outcomes._replace(class_weights=self._class_weights(outcomes))
        )

    def _class_weights(self, outcomes: Outcomes) -> Floats:
        settings = self.class_weight
        if isinstance(settings, dict):
            settings = [settings]
        elif not isinstance(settings, list):
            check_choice("class_weight setting", settings, ["balanced"])
            settings = [settings] * len(self._classes)
        if len(settings) != len(self._classes):
            raise InputError(f"class_weight needs a list of {len(self._classes)} dicts, one for each output.")
        given, factors = outcomes.masses, np.ones(len(outcomes.values))
        for setting, classes, codes in zip(settings, self._classes, outcomes.values.T, strict=True):
            with np.errstate(divide="ignore", invalid="ignore"):  # a class whose rows all have weight 0
                weights = compute_class_weight(
                    setting, classes=classes, y=classes[codes], sample_weight=given
                )
            np.multiply(factors, weights[codes], out=factors, where=given > 0)
        if not np.all(np.isfinite(factors) & (factors >= 0)):
            raise InputError(f"Class weights must be finite and at least 0, not {self.class_weight!r}.")
        return factors

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags


@dataclass(eq=False, repr=False)
class KNeighborsClassifier(Classifier, NearestSupervised):
    """Classify by a vote of the k nearest rows.

    Parameters
    ----------
    n_neighbors : int, "sqrt" or "auto"
        "sqrt" is the floor of the root of the row count. "auto" takes the k with the least leave-one-out
        squared error.
    weights : str or callable
        "uniform"; "distance" (1 / d, and exact matches alone vote); "exponential" (exp(-d), which suits
        `LearnedMetric`); the kernels "triangular", "epanechnikov", "tricube" and "gaussian", whose bandwidth
        is (1 + 1/k) times the k-th distance; or a function from an array of distances to their weights.
    algorithm, leaf_size
        Checked, but without effect: every search gives the same answer, and `backend` chooses one.
    p, metric, metric_params
        The distance, as in scikit-learn. `Index` lists the names.
    n_jobs : int, optional
        Threads; by default every core that the process may use.
    ties : "share" or "first"
        Rows that tie with the k-th share the remaining places, or the first-stored take them.
    class_weight : "balanced", dict or list of dicts, optional
        Multiplies a row's vote by the weight of its class, or with several outputs, of each of them.
    backend : "auto", "scan", "tree" or "gpu"
        As for `Index`.

    Attributes
    ----------
    n_neighbors_ : int
        The k in use.
    classes_ : array, or a list of them for several outputs
    outputs_2d_ : bool
    effective_metric_, effective_metric_params_, n_features_in_, feature_names_in_, n_samples_fit_
        As in scikit-learn.

    Examples
    --------
    >>> model = KNeighborsClassifier(n_neighbors=2).fit([[0], [1], [-1], [1]], [1, 0, 1, 0])
    >>> model.predict_proba([[0]]).round(3)  # three rows tie for the second place, and share it
    array([[0.333, 0.667]])
    """


@dataclass(eq=False, repr=False)
class RadiusNeighborsClassifier(Classifier, RadiusSupervised):
    """Classify by a vote of the rows within a radius.

    Parameters
    ----------
    radius : float
        Also the bandwidth of kernel `weights`.
    outlier_label : label, list of labels or "most_frequent", optional
        For a query with no votes, which is otherwise refused.
    weights, algorithm, leaf_size, p, metric, metric_params, n_jobs, class_weight, backend
        As for `KNeighborsClassifier`.

    Attributes
    ----------
    classes_ : array, or a list of them for several outputs
    outputs_2d_ : bool
    outlier_label_ : list of labels, or None
    effective_metric_, effective_metric_params_, n_features_in_, feature_names_in_, n_samples_fit_
        As in scikit-learn.

    Examples
    --------
    >>> model = RadiusNeighborsClassifier(1.5, outlier_label="none").fit([[0], [1], [5]], ["a", "a", "b"])
    >>> model.predict([[0.5], [4], [20]]).tolist()
    ['a', 'b', 'none']
    """

    _: KW_ONLY
    outlier_label: Any = None

    def _probabilities(self, averages: Floats, winners: Ints) -> Any:
        if len(outliers := self._outliers(winners)):
            averages[outliers] = np.hstack(list(map(np.equal, self._classes, self.outlier_label_)))
        return super()._probabilities(averages, winners)

    def _labels(self, winners: Ints) -> NDArray[Any]:
        labels = super()._labels(winners)
        if len(outliers := self._outliers(winners)):
            labels = labels.astype(np.result_type(labels, np.asarray(self.outlier_label_)))  # longer text
            labels[outliers] = self.outlier_label_ if self.outputs_2d_ else self.outlier_label_[0]
        return labels

    def _outliers(self, winners: Ints) -> Ints:
        outliers = np.flatnonzero(winners[:, 0] < 0)
        if not len(outliers):
            return outliers
        if self.outlier_label_ is None:
            raise InputError(
                f"No neighbors found for {len(outliers)} of the queries, first for query {outliers[0]}. "
                "Use a larger radius, or set outlier_label to the class that they should get."
            )
        for classes, label in zip(self._classes, self.outlier_label_, strict=True):
            if label not in classes:
                message = f"Outlier label {label} is not in training classes, so its probabilities are all 0."
                warnings.warn(message, stacklevel=3)
        return outliers

    def _fit_neighbourhood(self) -> None:
        super()._fit_neighbourhood()
        label, outcomes = self.outlier_label, self._model.outcomes
        self.outlier_label_: Any = None
        if isinstance(label, str) and label == "most_frequent":
            totals = (np.bincount(codes, outcomes.masses) for codes in outcomes.values.T)
            self.outlier_label_ = [c[total.argmax()] for c, total in zip(self._classes, totals, strict=True)]
        elif label is not None:
            labels = [label] * len(self._classes) if np.isscalar(label) else list(label)
            if len(labels) != len(self._classes):
                raise InputError(f"outlier_label has {len(labels)} labels for {len(self._classes)} outputs.")
            for classes, label in zip(self._classes, labels, strict=True):
                if not np.isscalar(label) or not _is_like(label, classes):
                    raise TypeError(f"outlier_label must be one label like those in y, not {label!r}.")
            self.outlier_label_ = labels


def put_ahead(probabilities: Floats, winners: Ints) -> Floats:
    """Lower the losers of a split vote by their last digit, in place, so that `argmax` finds the winner."""
    split = np.flatnonzero((probabilities.argmax(axis=1) != winners) & (winners >= 0))
    if len(split):
        winning = probabilities[split, winners[split]]
        probabilities[split] = np.minimum(probabilities[split], np.nextafter(winning, 0)[:, None])
        probabilities[split, winners[split]] = winning
    return probabilities


def _is_like(label: Any, classes: NDArray[Any]) -> bool:
    """Whether predictions can hold the label without turning numbers into text, or the reverse."""
    kind = np.asarray(label).dtype.kind
    return (
        classes.dtype == object or kind == classes.dtype.kind or (kind == "i" and classes.dtype.kind in "uf")
    )
