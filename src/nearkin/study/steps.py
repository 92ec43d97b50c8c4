"""The main job: from a table to a predictor, with an honest account of how it will do."""

from dataclasses import replace

import numpy as np
from numpy.random import Generator

from nearkin.model.predictor import Predictor
from nearkin.runtime.progress import stage
from nearkin.study.checks.dominance import dominant_inputs, strengths_alone
from nearkin.study.checks.drift import drift
from nearkin.study.checks.geometry import distance_findings
from nearkin.study.checks.intake import column_findings, copy_findings, new_label_findings, row_findings
from nearkin.study.checks.links import linked_rows, lone_group, shared_groups
from nearkin.study.evaluating import Tested, assess, read_labelled, shifts, with_copies
from nearkin.study.holdout import Split, count_rows, held_rows, reserve
from nearkin.study.record import scoring_for, terms_for, with_record
from nearkin.study.results import Finding, Importance
from nearkin.study.scoring.examples import contradictions, examples
from nearkin.study.scoring.importance import importance
from nearkin.study.scoring.scores import tried_on
from nearkin.tables.table import Table
from nearkin.train.duplicates import with_copies_grouped
from nearkin.train.problem import pose
from nearkin.train.request import Request
from nearkin.train.training import Trained, train


def study(table: Table, request: Request, holdout_table: Table | None = None) -> Predictor:
    """The predictor stores every labelled row of `table`, and holds its evaluation."""
    rng = np.random.default_rng(request.seed)
    with stage("Reading the columns"):
        problem = pose(table, request)
    with stage("Reserving the holdout"):
        split = reserve(problem, holdout_table, rng)
    trained = train(problem, split.training)
    with stage("Scoring"):
        tested, findings = _test(trained, split)
    with stage("Checking the assumptions"):
        importances, doubts = _check(trained, tested, rng)
    findings += doubts + (shifts(trained.predictor, tested.sample) if holdout_table is not None else [])
    unseen = tested.unseen()
    evaluation = replace(
        assess(
            trained.predictor,
            terms_for(trained.problem),
            tested,
            count_rows(trained, split, unseen.sample),
            findings,
            table.name,
        ),
        k_curve=trained.choice.curve,
        candidates=list(trained.choice.candidates),
        importance=importances,
        contradictions=contradictions(trained),
        examples=examples(trained.predictor, split.table, unseen.sample, unseen.scored),
    )
    return with_record(trained, evaluation)


def _test(trained: Trained, split: Split) -> tuple[Tested, list[Finding]]:
    """The answers for the holdout, and what there is to say of the rows on either side."""
    problem = trained.problem
    findings = column_findings(problem) + row_findings(problem.skipped, problem.target, problem.table.name)
    findings += copy_findings(problem)
    if split.held is None:
        holdout, skipped = read_labelled(problem.roles.inputs, scoring_for(problem), split.table)
        findings += row_findings(skipped, problem.target, split.table.name)
        findings += shared_groups(problem.table, split.table, problem.request.group)
    else:
        holdout = held_rows(problem, split)
        findings += new_label_findings(problem.target, trained.rows, holdout)
    findings += lone_group(holdout, problem.request.group)
    scored = tried_on(trained.predictor, holdout)
    if split.at_random:  # copies are already on one side
        return Tested(holdout, scored, np.zeros(len(holdout), np.bool_)), findings
    return with_copies(trained.predictor, holdout, scored), findings


def _check(trained: Trained, tested: Tested, rng: Generator) -> tuple[list[Importance], list[Finding]]:
    problem, predictor, (unseen, scored, _) = trained.problem, trained.predictor, tested.unseen()
    alone = strengths_alone(predictor, trained.rows, rng)
    promise = predictor.stored.space.shares + [strength.value for strength in alone]
    importances = importance(predictor, unseen, scored, promise, rng)
    findings = distance_findings(predictor, trained.choice.validation.nearest, rng)
    links, sample = linked_rows(problem, with_copies_grouped(problem.sample, problem.copies), rng)
    findings += links + drift(predictor, sample, problem.request.time, rng)
    dominant = dominant_inputs(predictor, alone, importances, scored)
    return importances, findings + [
        each for each in dominant if all(each.columns != link.columns for link in links)
    ]
