"""The main job: from a table to a predictor, with an honest account of how it will do."""

from dataclasses import replace

import numpy as np
from numpy.random import Generator

from nearkin.model.predictor import Predictor
from nearkin.runtime.arrays import Bools
from nearkin.runtime.progress import stage
from nearkin.study.checks.dominance import dominant_inputs, strengths_alone
from nearkin.study.checks.drift import drift
from nearkin.study.checks.geometry import distance_findings
from nearkin.study.checks.intake import column_findings, copy_findings, new_label_findings, row_findings
from nearkin.study.checks.links import linked_rows, lone_group, shared_groups
from nearkin.study.checks.precision import small_holdout
from nearkin.study.evaluating import Tested, assess, read_labelled, shifts, to_score, with_copies
from nearkin.study.holdout import Split, count_rows, held_rows, reserve
from nearkin.study.record import scoring_for, terms_for, with_record
from nearkin.study.results import Finding, Importance
from nearkin.study.scoring.examples import contradictions, examples
from nearkin.study.scoring.importance import importance
from nearkin.study.scoring.scores import Scored, tried_on
from nearkin.tables.table import Table
from nearkin.train.duplicates import with_copies_grouped
from nearkin.train.problem import Problem, pose
from nearkin.train.request import Request
from nearkin.train.training import Trained, train


def study(table: Table, request: Request, holdout_table: Table | None = None) -> Predictor:
    """The predictor stores every labelled row of `table`, and holds its evaluation."""
    rng = np.random.default_rng(request.seed)
    with stage("Reading the columns"):
        problem = pose(table, request)
    with stage("Reserving the holdout"):
        split, *other_folds = reserve(problem, holdout_table, rng)
    trained = train(problem, split.training)
    with stage("Scoring"):
        tested, findings = _test(trained, split)
    final, scored, copied = trained, tested.scored, tested.copied
    if other_folds:
        scored, copied, findings = _with_other_folds(problem, other_folds, tested, findings)
        final = train(problem)
    predictor, fresh = final.on_all_rows(), scored.take(to_score(copied))
    with stage("Checking the assumptions"):
        unseen = tested.unseen()
        importances, doubts = _check(trained, unseen, predictor, fresh, rng)
    findings = _intake(final.problem) + findings + doubts + small_holdout(problem, fresh)
    findings += shifts(trained.predictor, tested.sample) if holdout_table is not None else []
    rows = count_rows(final, split, fresh)
    evaluation = replace(
        assess(final.predictor, terms_for(final.problem), scored, copied, rows, findings, table.name),
        k_curve=final.choice.curve,
        candidates=final.choice.candidates,
        importance=importances,
        contradictions=contradictions(final),
        examples=examples(trained.predictor, split.table, unseen.sample, unseen.scored),
    )
    return with_record(predictor, final.problem, evaluation)


def _with_other_folds(
    problem: Problem, splits: list[Split], first: Tested, findings: list[Finding]
) -> tuple[Scored, Bools, list[Finding]]:
    """The answers for all folds, which of their rows copy a training row, and the first findings."""
    folds = [first]
    for number, split in enumerate(splits, 2):
        with stage(f"Fold {number} of {len(splits) + 1}"):
            tested, found = _test(train(problem, split.training), split)
        folds.append(tested)
        findings = findings or found
    return (
        Scored.joined([fold.scored for fold in folds]),
        np.concatenate([fold.copied for fold in folds]),
        findings,
    )


def _intake(problem: Problem) -> list[Finding]:
    findings = column_findings(problem) + row_findings(problem.skipped, problem.target, problem.table.name)
    return findings + copy_findings(problem)


def _test(trained: Trained, split: Split) -> tuple[Tested, list[Finding]]:
    """The answers for the holdout, and what there is to say of its rows."""
    problem = trained.problem
    if split.held is None:
        holdout, skipped = read_labelled(problem.roles.inputs, scoring_for(problem), split.table)
        findings = row_findings(skipped, problem.target, split.table.name)
        findings += shared_groups(problem.table, split.table, problem.request.group)
    else:
        holdout = held_rows(problem, split)
        findings = new_label_findings(problem.target, trained.rows, holdout)
    findings += [] if problem.request.folds else lone_group(holdout, problem.request.group)
    scored = tried_on(trained.predictor, holdout)
    if split.at_random:  # copies are already on one side
        return Tested(holdout, scored, np.zeros(len(holdout), np.bool_)), findings
    return with_copies(trained.predictor, holdout, scored), findings


def _check(
    trained: Trained, unseen: Tested, final: Predictor, scored: Scored, rng: Generator
) -> tuple[list[Importance], list[Finding]]:
    """`trained` has not seen the rows of `unseen`. `scored` holds the answers behind the headline."""
    problem, predictor = trained.problem, trained.predictor
    alone = strengths_alone(predictor, trained.rows, rng)
    promise = predictor.stored.space.shares + [strength.value for strength in alone]
    importances = importance(predictor, unseen.sample, unseen.scored, promise, rng)
    findings = distance_findings(predictor, trained.choice.validation.nearest, rng)
    links, sample = linked_rows(problem, with_copies_grouped(problem.sample, problem.copies), rng)
    same_inputs = final.stored.inputs == predictor.stored.inputs
    findings += links + drift(final if same_inputs else predictor, sample, problem.request.time, scored, rng)
    dominant = dominant_inputs(predictor, trained.rows, alone, importances, scored, rng)
    if any(link.severity == "warning" for link in links):  # a few groups can make any input look strong
        dominant = [each for each in dominant if each.severity == "warning"]
    return importances, findings + [
        each for each in dominant if all(each.columns != link.columns for link in links)
    ]
