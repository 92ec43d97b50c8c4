"""nearkin predict"""

import sys
from pathlib import Path
from typing import Annotated

import typer

from nearkin.cli.parameters import Backend, DataPath, Jobs, ModelPath, Output, Scheduler
from nearkin.cli.progress_display import progress_hidden
from nearkin.cli.terminal import say
from nearkin.runtime.progress import stage
from nearkin.runtime.words import counted
from nearkin.tables.options import ReadOptions
from nearkin.tables.output import check_outputs


def predict(
    model: ModelPath,
    data: DataPath,
    output: Output = None,
    keep: Annotated[
        list[str] | None,
        typer.Option(metavar="COL", help="Copy this column of DATA to the output. Repeatable."),
    ] = None,
    top: Annotated[
        int | None,
        typer.Option(metavar="N", help="Only the N rows of highest probability or amount, highest first."),
    ] = None,
    level: Annotated[
        float, typer.Option(metavar="SHARE", help="How often an amount should lie within its interval.")
    ] = 0.9,
    backend: Backend = "auto",
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    *,
    reading: ReadOptions,
) -> None:
    """Predict every row of DATA, in order. The file may be larger than memory.

    The columns are the id, the prediction, its probabilities or interval, and a note of any reason
    to doubt it. A row that the model stores is predicted without its own outcome.
    """
    from nearkin.model.listing import Listing, Tally
    from nearkin.model.model_file import load
    from nearkin.model.streaming import predict_file

    check_outputs([None if scheduler else output], [model, data])
    listing = Listing(tuple(keep or ()), top, level)
    predictor = load(model, backend=backend, n_jobs=jobs)
    if scheduler:
        from nearkin.cluster.scoring import Job, predict_parts

        tally = Tally(predictor.stored.watch_shifts())
        predict_parts(Job(model, Path(data), reading, backend, scheduler, jobs), output, listing, tally)
    else:
        with progress_hidden() if output is None and sys.stdout.isatty() else stage("Predicting"):
            tally = predict_file(predictor, data, output, reading, listing)
    if tally.without_id:
        name = predictor.stored.id
        say(f"Warning: {tally.without_id} has no column {name!r}, so the predictions carry no id.")
    for warning in tally.warnings(predictor):
        say(f"Warning: {warning}")
    if output is not None:
        written = min(tally.rows, top or tally.rows)
        say(f"Wrote {counted(written, 'prediction')} to {output}.")
    if tally.stored:
        say(f"The model stores {tally.stored:,} of the rows, and predicted each without its own outcome.")
    if tally.doubted and top is None:
        say(f"See the note column for a reason to doubt {counted(tally.doubted, 'prediction')}.")
