"""Classification by a vote of the neighbours."""

import warnings
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.validation import column_or_1d

from nearkin.estimators.labels import classes_and_codes
from nearkin.estimators.supervised import NearestSupervised, RadiusSupervised, Supervised
from nearkin.estimators.voters import Table, Targets
from nearkin.predict.averages import vote
from nearkin.runtime.arguments import check_choice
from nearkin.runtime.arrays import Floats, Ints
from nearkin.runtime.errors import InputError
from nearkin.search.neighbours import Neighbours

_NO_VOTES = -1


class Classifier(ClassifierMixin, Supervised):  # type: ignore[misc]
    """Labels in, labels and probabilities out. Each output of a 2-D `y` has a vote of its own."""

    class_weight: Any

    def predict(self, X: Any) -> NDArray[Any]:
        """The class of each query. With `X=None`, of each stored row without itself.

        Of two classes, `classes_[1]` wins a split vote. Of more, the tied class with the closest neighbour.
        """

        def answer(neighbours: Neighbours, table: Table, radii: Any) -> list[Ints]:
            return self._winners(neighbours, table, self._averages(neighbours, table, radii))

        return self._labels(self._ask(answer, X))

    def predict_proba(self, X: Any) -> Any:
        """Each class's part of the vote, in the order of `classes_`; a list of such arrays for a 2-D `y`.

        In a split vote a losing class may be lower in its last digit, so that the largest is `predict`'s.
        """

        def answer(neighbours: Neighbours, table: Table, radii: Any) -> list[Floats]:
            probabilities = self._averages(neighbours, table, radii)
            for output, outcomes in zip(probabilities, table.outcomes, strict=True):
                _put_ahead(output, vote(neighbours, output, outcomes))
            return probabilities

        probabilities = self._with_outliers(self._ask(answer, X))
        return probabilities if self.outputs_2d_ else probabilities[0]

    def _with_outliers(self, probabilities: list[Floats]) -> list[Floats]:
        return probabilities

    @property
    def _classes(self) -> list[NDArray[Any]]:
        return self.classes_ if self.outputs_2d_ else [self.classes_]

    def _winners(self, neighbours: Neighbours, table: Table, probabilities: list[Floats]) -> list[Ints]:
        return [vote(neighbours, *pair) for pair in zip(probabilities, table.outcomes, strict=True)]

    def _labels(self, winners: list[Ints]) -> NDArray[Any]:
        labels = [classes[codes] for classes, codes in zip(self._classes, winners, strict=True)]
        return np.stack(labels, axis=1) if self.outputs_2d_ else labels[0]

    def _fit_targets(self, y: NDArray[Any], sample_weight: Floats | None) -> Targets:
        if y.shape[1:] == (1,):
            y = column_or_1d(y, warn=True)
        self.outputs_2d_ = y.ndim == 2
        columns = y.reshape(len(y), -1).T
        classes, codes = zip(*map(classes_and_codes, columns), strict=True)
        self.classes_: Any = list(classes) if self.outputs_2d_ else classes[0]
        if len(self.classes_) == 1:
            message = f"y holds one class only, so every prediction will be {classes[0].tolist()[0]!r}."
            warnings.warn(message, stacklevel=3)
        targets = Targets(np.array(codes).T, tuple(map(len, classes)), sample_weight)
        return targets if self.class_weight is None else self._with_class_weights(targets)

    def _with_class_weights(self, targets: Targets) -> Targets:
        settings = self.class_weight
        if isinstance(settings, dict):
            settings = [settings]
        elif not isinstance(settings, list):
            check_choice("class_weight setting", settings, ["balanced"])
            settings = [settings] * len(self._classes)
        if len(settings) != len(self._classes):
            raise InputError(f"class_weight needs a list of {len(self._classes)} dicts, one for each output.")
        given = np.ones(len(targets.values)) if targets.masses is None else targets.masses
        masses = given.copy()
        for setting, classes, codes in zip(settings, self._classes, targets.values.T, strict=True):
            with np.errstate(divide="ignore", invalid="ignore"):  # a class whose rows all have weight 0
                weights = compute_class_weight(
                    setting, classes=classes, y=classes[codes], sample_weight=given
                )
            np.multiply(masses, weights[codes], out=masses, where=given > 0)
        if not np.all(np.isfinite(masses) & (masses >= 0)):
            raise InputError(f"Class weights must be finite and at least 0, not {self.class_weight!r}.")
        return targets._replace(masses=masses)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags


class KNeighborsClassifier(Classifier, NearestSupervised):
    """Classify by a vote of the k nearest rows.

    >>> model = KNeighborsClassifier(n_neighbors=2).fit([[0], [1], [-1], [1]], [1, 0, 1, 0])
    >>> model.predict_proba([[0]]).round(3)  # three rows tie for the second place, and share it
    array([[0.333, 0.667]])

    Parameters
    ----------
    n_neighbors : int, "sqrt" or "auto"
        "sqrt" is the floor of the root of the row count. "auto" takes the k with the least leave-one-out
        squared error. The number in use is `n_neighbors_`.
    weights : str or callable
        "uniform"; "distance" (1 / d, and exact matches alone vote); the kernels "triangular", "epanechnikov",
        "tricube" and "gaussian", whose bandwidth is (1 + 1/k) times the k-th distance; or a function from an
        array of distances to their weights.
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
    """

    def __init__(
        self,
        n_neighbors: int | str = 5,
        *,
        weights: Any = "uniform",
        algorithm: str = "auto",
        leaf_size: int = 30,
        p: float | None = 2,
        metric: Any = "minkowski",
        metric_params: dict[str, Any] | None = None,
        n_jobs: int | None = None,
        ties: str = "share",
        class_weight: Any = None,
        backend: str = "auto",
    ) -> None:
        self.n_neighbors = n_neighbors
        self.weights = weights
        self.algorithm = algorithm
        self.leaf_size = leaf_size
        self.p = p
        self.metric = metric
        self.metric_params = metric_params
        self.n_jobs = n_jobs
        self.ties = ties
        self.class_weight = class_weight
        self.backend = backend


class RadiusNeighborsClassifier(Classifier, RadiusSupervised):
    """Classify by a vote of the rows within `radius`, which is also the bandwidth of kernel `weights`.

    A query with no votes gets `outlier_label` (a label, one for each output, or "most_frequent"); without
    one it is refused. The other parameters are those of `KNeighborsClassifier`.

    >>> model = RadiusNeighborsClassifier(1.5, outlier_label="none").fit([[0], [1], [5]], ["a", "a", "b"])
    >>> model.predict([[0.5], [4], [20]]).tolist()
    ['a', 'b', 'none']
    """

    def __init__(
        self,
        radius: float = 1.0,
        *,
        weights: Any = "uniform",
        algorithm: str = "auto",
        leaf_size: int = 30,
        p: float | None = 2,
        metric: Any = "minkowski",
        outlier_label: Any = None,
        metric_params: dict[str, Any] | None = None,
        n_jobs: int | None = None,
        class_weight: Any = None,
        backend: str = "auto",
    ) -> None:
        self.radius = radius
        self.weights = weights
        self.algorithm = algorithm
        self.leaf_size = leaf_size
        self.p = p
        self.metric = metric
        self.outlier_label = outlier_label
        self.metric_params = metric_params
        self.n_jobs = n_jobs
        self.class_weight = class_weight
        self.backend = backend

    def _with_outliers(self, probabilities: list[Floats]) -> list[Floats]:
        if len(outliers := self._outliers(np.isnan(probabilities[0][:, 0]))):
            for output, label in enumerate(self.outlier_label_):
                probabilities[output][outliers] = self._classes[output] == label
        return probabilities

    def _winners(self, neighbours: Neighbours, table: Table, probabilities: list[Floats]) -> list[Ints]:
        unanswered = np.isnan(probabilities[0][:, 0])
        return [
            np.where(unanswered, _NO_VOTES, codes)
            for codes in super()._winners(neighbours, table, probabilities)
        ]

    def _labels(self, winners: list[Ints]) -> NDArray[Any]:
        labels = super()._labels(winners)
        if len(outliers := self._outliers(winners[0] == _NO_VOTES)):
            labels = labels.astype(np.result_type(labels, np.asarray(self.outlier_label_)))  # longer text
            labels[outliers] = self.outlier_label_ if self.outputs_2d_ else self.outlier_label_[0]
        return labels

    def _outliers(self, unanswered: NDArray[np.bool_]) -> Ints:
        outliers = np.flatnonzero(unanswered)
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

    def _fit_neighbourhood(self, targets: Targets) -> None:
        super()._fit_neighbourhood(targets)
        label = self.outlier_label
        self.outlier_label_: Any = None
        if isinstance(label, str) and label == "most_frequent":
            totals = (np.bincount(codes, targets.masses) for codes in targets.values.T)
            self.outlier_label_ = [c[total.argmax()] for c, total in zip(self._classes, totals, strict=True)]
        elif label is not None:
            labels = [label] * len(self._classes) if np.isscalar(label) else list(label)
            if len(labels) != len(self._classes):
                raise InputError(f"outlier_label has {len(labels)} labels for {len(self._classes)} outputs.")
            for classes, label in zip(self._classes, labels, strict=True):
                if not np.isscalar(label) or not _is_like(label, classes):
                    raise TypeError(f"outlier_label must be one label like those in y, not {label!r}.")
            self.outlier_label_ = labels


def _put_ahead(probabilities: Floats, winners: Ints) -> None:
    split = np.flatnonzero(probabilities.argmax(axis=1) != winners)
    if len(split):
        winning = probabilities[split, winners[split]]
        probabilities[split] = np.minimum(probabilities[split], np.nextafter(winning, 0)[:, None])
        probabilities[split, winners[split]] = winning


def _is_like(label: Any, classes: NDArray[Any]) -> bool:
    """Whether predictions can hold the label without turning numbers into text, or the reverse."""
    kind = np.asarray(label).dtype.kind
    return (
        classes.dtype == object or kind == classes.dtype.kind or (kind == "i" and classes.dtype.kind in "uf")
    )
