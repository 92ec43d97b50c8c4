"""From a table to a model, in one call."""

from collections.abc import Iterable, Mapping, Sequence
from os import PathLike
from typing import Any

import numpy as np

from nearkin.api.model import Model
from nearkin.runtime.arguments import Name, Names, as_names
from nearkin.runtime.blas import one_blas_thread
from nearkin.runtime.errors import InputError
from nearkin.runtime.forking import fork_safe
from nearkin.runtime.progress import stage
from nearkin.runtime.threads import limited_to
from nearkin.storage.atomic import FilePath
from nearkin.study.steps import study
from nearkin.tables.options import ReadOptions
from nearkin.tables.output import check_outputs
from nearkin.tables.reading import read_table
from nearkin.tables.totals import check_totals
from nearkin.train.request import Request, as_column_weights, as_costs, as_k, as_share


@fork_safe
def fit(
    data: Any,
    target: Name,
    *,
    positive: Any = None,
    exclude: Names = None,
    inputs: Names = None,
    id: Name | None = None,
    categorical: Names = None,
    weight: Name | None = None,
    group: Name | None = None,
    time: Name | None = None,
    holdout: Any = 0.2,
    folds: int | None = None,
    k: int | str = "auto",
    metric: str = "auto",
    column_weights: Mapping[str, float] | Iterable[str] | None = None,
    task: str | None = None,
    costs: str | Sequence[float] | None = None,
    seed: int = 0,
    model: FilePath | None = None,
    report: FilePath | None = None,
    backend: str = "auto",
    jobs: int | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    separator: str | None = None,
    header: int | None = None,
    decimal: str | None = None,
    dates: str | None = None,
    case: str | None = None,
    missing: Names = None,
    real: Names = None,
) -> Model:
    """Build a predictor of `target`, and score it on rows that took no part in building it.

    Each keyword is the option of `nearkin fit` of the same name.

    Parameters
    ----------
    data : path, or a pandas, Polars or Arrow table
    target : name
        The column to predict.
    positive : label or list of labels, optional
        The positive label, several to merge, or a comparison such as ">=7".
    exclude : name or list of names, optional
        Columns not to use, such as those unknown at the moment of prediction.
    inputs : name or list of names, optional
        Use only these columns. By default, all but identifiers and free text.
    id : name, optional
        A column that names the rows in predictions and explanations.
    categorical : name or list of names, optional
        Columns of numbers that are really categories.
    weight : name, optional
        A column of row weights.
    group : name, optional
        A column whose rows belong together. No group is on both sides of a split.
    time : name, optional
        A column of dates or numbers. The latest rows are held out.
    holdout : float, path or table
        The share of rows to score on, or rows of its own.
    folds : int, optional
        In place of a holdout, score every row once, by so many models built without it.
    k : int, "sqrt" or "auto"
        The number of neighbours.
    metric : "auto", "standard", "mutual-information", "mahalanobis" or "learned"
    column_weights : dict, optional
        Factors on the squared differences of some inputs, by name.
    task : "classification" or "regression", optional
        By default it is judged from the target.
    costs : pair of floats, optional
        The cost of a false positive and of a false negative. They set the threshold.
    seed : int
        Of every random choice.
    model, report : path, optional
        Where to save the model, and to write the HTML report.
    backend : "auto", "scan", "tree" or "gpu"
        It never changes a result.
    jobs : int, optional
        Threads; by default every core that the process may use.
    sheet, encoding, separator, header, decimal, dates, case, missing, real : optional
        How to read a file, where the file does not say.

    Returns
    -------
    Model

    Examples
    --------
    >>> table = {"size": range(0, 300, 3), "kind": ["small"] * 50 + ["large"] * 50}
    >>> model = fit(table, "kind", inputs="size", k=3)
    >>> model.predict({"size": [10, 280]})["prediction"].to_list()
    ['small', 'large']
    """
    if not isinstance(target, tuple) and np.ndim(target):  # pandas names some columns by tuples
        raise InputError(
            "target is the name of one column of the table, not its values. Add them to the table as a"
            " column, or use an estimator such as KNeighborsClassifier, which takes X and y."
        )
    request = Request(
        target=str(target),
        positive=as_names(positive),
        exclude=as_names(exclude),
        inputs=as_names(inputs),
        id=_name(id),
        categorical=as_names(categorical),
        weight=_name(weight),
        group=_name(group),
        time=_name(time),
        holdout=as_share(holdout),
        folds=folds,
        k=as_k(k),
        metric=metric,
        task=task,
        costs=as_costs(costs),
        column_weights=as_column_weights(column_weights),
        seed=seed,
        backend=backend,
        jobs=jobs,
    )
    reading = ReadOptions(
        sheet, encoding, separator, header, decimal, dates, case, as_names(missing), as_names(real)
    )
    check_outputs([model, report], [data, holdout])
    with limited_to(jobs), one_blas_thread():
        with stage("Reading the table"):
            table = read_table(data, reading)
            holdout_table = read_table(holdout, reading) if request.holdout is None else None
            for each, source in ((table, data), (holdout_table, holdout)):
                if each is not None and not isinstance(
                    source, str | PathLike
                ):  # a file is checked as it is read
                    check_totals(each)
        fitted = Model(study(table, request, holdout_table), (data, holdout))
    if model is not None:
        with stage("Saving the model"):
            fitted.save(model)
    if report is not None:
        with stage("Writing the report"):
            fitted.report(report)
    return fitted


def _name(column: Name | None) -> str | None:
    return None if column is None else str(column)
