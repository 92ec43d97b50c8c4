"""nearkin predict"""

import sys
from pathlib import Path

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
    backend: Backend = "auto",
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    *,
    reading: ReadOptions,
) -> None:
    """Predict every row of DATA, in order. The file may be larger than memory.

    The columns are the id, the prediction, its probabilities or 90% interval, and a note of any reason
    to doubt it.
    """
    from nearkin.model.model_file import load
    from nearkin.model.streaming import Tally, predict_file

    check_outputs([None if scheduler else output], [model, data])
    predictor = load(model, backend=backend, n_jobs=jobs)
    if scheduler:
        from nearkin.cluster.scoring import Job, predict_parts

        tally = Tally(predictor.stored.watch_shifts())
        predict_parts(Job(model, Path(data), reading, backend, scheduler, jobs), output, tally)
    else:
        with progress_hidden() if output is None and sys.stdout.isatty() else stage("Predicting"):
            tally = predict_file(predictor, data, output, reading)
    if tally.without_id:
        name = predictor.stored.id
        say(f"Warning: {tally.without_id} has no column {name!r}, so the predictions carry no id.")
    for warning in tally.shifts.warnings():
        say(f"Warning: {warning}")
    if output is not None:
        say(f"Wrote {counted(tally.rows, 'prediction')} to {output}.")
    if tally.noted:
        say(f"See the note column for a reason to doubt {counted(tally.noted, 'prediction')}.")
