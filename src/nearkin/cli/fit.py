"""nearkin fit"""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from nearkin.cli.parameters import AsJson, Backend, DataPath, Jobs, Report, Seed
from nearkin.cli.terminal import print_json, say, show
from nearkin.tables.options import ReadOptions

if TYPE_CHECKING:
    from nearkin.api.model import Evaluation


def _option(name: str, value: str, text: str) -> Any:
    return typer.Option(f"--{name}", metavar=value, help=text)


def fit(
    data: DataPath,
    target: Annotated[str, _option("target", "COL", "The column to predict.")],
    positive: Annotated[
        list[str] | None,
        _option("positive", "VALUE", "The positive label, or a comparison such as '>=7'. Repeat to merge."),
    ] = None,
    exclude: Annotated[
        list[str] | None,
        _option("exclude", "COL", "Leave out a column, such as one known only later. Repeatable."),
    ] = None,
    inputs: Annotated[
        list[str] | None, _option("inputs", "COL", "Use only these columns. Repeatable.")
    ] = None,
    id: Annotated[str | None, _option("id", "COL", "A column that names the rows in the output.")] = None,
    categorical: Annotated[
        list[str] | None, _option("categorical", "COL", "Numbers that are really categories. Repeatable.")
    ] = None,
    weight: Annotated[str | None, _option("weight", "COL", "A column of row weights.")] = None,
    group: Annotated[
        str | None,
        _option("group", "COL", "Rows that belong together, such as one person's. Score on unseen groups."),
    ] = None,
    time: Annotated[str | None, _option("time", "COL", "Score on the latest rows by this column.")] = None,
    holdout: Annotated[
        str, _option("holdout", "FRACTION|FILE", "The share of rows to score on, or a file of them.")
    ] = "0.2",
    folds: Annotated[
        int | None,
        _option("folds", "N", "Score every row once, in N folds. Slower, and surer on a small table."),
    ] = None,
    k: Annotated[
        str, _option("k", "N|sqrt|auto", "How many of the nearest rows a prediction rests on.")
    ] = "auto",
    metric: Annotated[
        str,
        _option(
            "metric",
            "NAME",
            "What counts as near: standard, mutual-information, mahalanobis, learned, or auto to try each.",
        ),
    ] = "auto",
    column_weights: Annotated[
        list[str] | None,
        _option("column-weights", "COL=W", "Multiply a column's squared differences. Repeatable."),
    ] = None,
    task: Annotated[
        str | None, _option("task", "NAME", "classification or regression. Default: judged from the target.")
    ] = None,
    costs: Annotated[
        str | None,
        _option("costs", "FP,FN", "The cost of a false positive and of a false negative, as in 1,5."),
    ] = None,
    seed: Seed = 0,
    model: Annotated[Path | None, _option("model", "OUT", "Save the model here.")] = None,
    report: Report = None,
    as_json: AsJson = False,
    backend: Backend = "auto",
    jobs: Jobs = None,
    *,
    reading: ReadOptions,
) -> None:
    """Build a predictor from DATA and score it on rows that took no part in building it.

    The result is a verdict against a baseline, scores with intervals, and findings on what could make
    them misleading.
    """
    from nearkin.api.entry import fit as fit_model

    fitted = fit_model(
        data,
        target,
        positive=positive,
        exclude=exclude,
        inputs=inputs,
        id=id,
        categorical=categorical,
        weight=weight,
        group=group,
        time=time,
        holdout=holdout,
        folds=folds,
        k=k,
        metric=metric,
        column_weights=column_weights,
        task=task,
        costs=costs,
        seed=seed,
        model=model,
        report=report,
        backend=backend,
        jobs=jobs,
        **asdict(reading),
    )
    present(fitted.evaluation, as_json, model, report)


def present(evaluation: "Evaluation", as_json: bool, *written: Path | None) -> None:
    """Show an evaluation, and name the files that were written."""
    if as_json:
        print_json(evaluation.as_json())
    else:
        show(str(evaluation))
    if paths := [str(path) for path in written if path is not None]:
        say(f"Wrote {' and '.join(paths)}.")
