"""nearkin evaluate"""

from dataclasses import asdict
from pathlib import Path

from nearkin.cli.fit import present
from nearkin.cli.parameters import AsJson, Backend, DataPath, Jobs, ModelPath, Report, Scheduler
from nearkin.tables.options import ReadOptions
from nearkin.tables.output import check_outputs


def evaluate(
    model: ModelPath,
    data: DataPath,
    report: Report = None,
    as_json: AsJson = False,
    backend: Backend = "auto",
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    *,
    reading: ReadOptions,
) -> None:
    """Score a saved model on DATA, which has the target column. Copies of stored rows are not scored."""
    from nearkin.api.model import Evaluation, load

    check_outputs([report], [model, data])
    loaded = load(model, backend=backend, jobs=jobs)
    if scheduler:
        from nearkin.cluster.scoring import Job, evaluate_parts

        job = Job(model, Path(data), reading, backend, scheduler, jobs)
        evaluation = Evaluation.of(evaluate_parts(job, loaded.predictor))
        if report is not None:
            evaluation.report(report)
    else:
        evaluation = loaded.evaluate(data, report, **asdict(reading))
    present(evaluation, as_json, report)
