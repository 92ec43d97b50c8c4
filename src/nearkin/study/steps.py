"""The main job: from a table to a predictor, with an honest account of how it will do."""

from dataclasses import replace

import numpy as np
from numpy.random import Generator

from nearkin.model.cases import Schema
from nearkin.model.predictor import Predictor
from nearkin.runtime.errors import InputError, unknown_name
from nearkin.runtime.progress import stage
from nearkin.runtime.words import counted
from nearkin.study.checks.dominance import dominant_inputs, strengths_alone
from nearkin.study.checks.drift import drift
from nearkin.study.checks.geometry import distance_findings
from nearkin.study.checks.links import linked_rows, lone_group, shared_groups
from nearkin.study.evaluating import Observed, assess, read_labelled, shifts, with_copies
from nearkin.study.record import Scoring, with_record
from nearkin.study.results import Finding, Rows
from nearkin.study.scoring import examples
from nearkin.study.scoring.importance import importance
from nearkin.study.scoring.trying import as_cases, tried_on
from nearkin.study.splitting.holdout import describe, divide, division_findings, grouped
from nearkin.tables.table import Table
from nearkin.train.counters import predicts
from nearkin.train.folds import Structure
from nearkin.train.request import Request
from nearkin.train.roles import Declared, declare
from nearkin.train.sample import Sample, account_for, read_sample
from nearkin.train.selection import Choice, choose
from nearkin.train.target import Target, read_target


def study(table: Table, request: Request, holdout_table: Table | None = None) -> Predictor:
    """The predictor stores every labelled row of `table`, and holds its evaluation."""
    rng = np.random.default_rng(request.seed)
    with stage("Reading the columns"):
        target = read_target(table, request)
        declared = declare(table, request, target)
        weight, group, time, id_name = (
            None if name is None else table.find(name)
            for name in (request.weight, request.group, request.time, request.id)
        )
        scoring = Scoring(target, weight, group, request.costs)
        schema = Schema(tuple(declared.inputs), target.predicted, id_name)
        ids = None if id_name is None else table.written(id_name).cast(str).to_list()
        sample, skipped = read_sample(table, schema.inputs, target, weight, group, time)
        findings = account_for(skipped, len(sample), target, table.name)
    if isinstance(request.k, int) and request.k > len(sample):
        raise InputError(
            f"k is {request.k}, but there are only {counted(len(sample), 'row')}. Choose a smaller k."
        )
    with stage("Reserving the holdout"):
        division = divide(sample, request, target, rng)
        if declared.counters:
            proven = _proven(table, declared, division.training, target)
            declared = declare(table, request, target, proven)
            schema, values = replace(schema, inputs=tuple(declared.inputs)), table.matrix(declared.inputs)
            sample = replace(sample, values=values[sample.positions])
            division = division.with_values(values)
        findings = declared.findings + findings + division_findings(division, sample, schema)
        holdout = division.holdout
        if holdout_table is not None:
            holdout, unused = read_labelled(schema, scoring, holdout_table)
            findings += account_for(unused, len(holdout), target, holdout_table.name)
            findings += shared_groups(table, holdout_table, group)
        assert holdout is not None
        findings += lone_group(holdout, group)

    choice = _choose(table, schema, division.training, request)
    threshold = request.costs[0] / sum(request.costs) if request.costs else choice.settings.threshold
    settings = replace(choice.settings, threshold=threshold)
    cases = as_cases(division.training, ids)
    trained = Predictor(schema, choice.space, cases, settings, backend=request.backend, n_jobs=request.jobs)

    with stage("Scoring"):
        scored = tried_on(trained, holdout)
    if division.at_random:  # copies are already on one side
        observed = Observed(scored, np.zeros(len(holdout), dtype=np.bool_))
    else:
        observed = with_copies(trained, holdout, scored)
    with stage("Checking the assumptions"):
        fresh = ~observed.copied | observed.copied.all()
        unseen, scored = holdout.take(fresh), observed.scored.take(fresh)
        alone = strengths_alone(schema, division.training, rng)
        promise = choice.space.shares + [strength.value for strength in alone]
        importances = importance(trained, unseen, scored, promise, rng)
        findings += distance_findings(trained, choice.validation.nearest, rng)
        findings += _independence(table, declared, trained, grouped(sample, division.copies), request, rng)
        linked = [each.columns for each in findings if each.code == "linked-rows"]
        dominant = dominant_inputs(schema, alone, importances, scored)
        findings += [each for each in dominant if each.columns not in linked]
        findings += shifts(trained, holdout) if holdout_table is not None else ()

    scored_table = table if holdout_table is None else holdout_table
    description = describe(division, request, len(unseen), len(sample), scored_table.name)
    rows = Rows(len(cases), len(holdout), len(sample), skipped.no_target, division.kind, description)
    evaluation = replace(
        assess(trained, scoring, observed, declared.contract, rows, findings, table.name),
        k_curve=choice.curve,
        candidates=choice.candidates,
        importance=importances,
        contradictions=examples.contradictions(trained, choice),
        examples=examples.examples(trained, scored_table, unseen, scored),
    )
    return with_record(replace(trained, cases=as_cases(sample, ids)), scoring, evaluation)


def _proven(table: Table, declared: Declared, training: Sample, target: Target) -> list[str]:
    numbers = [place for place, column in enumerate(declared.inputs) if column.kind != "category"]
    return [
        column.name
        for column in declared.counters
        if predicts(table.values(column)[training.positions], training, numbers, bool(target.classes))
    ]


def _choose(table: Table, schema: Schema, training: Sample, request: Request) -> Choice:
    column_weights = {table.find(name): weight for name, weight in (request.column_weights or {}).items()}
    names = [column.name for column in schema.inputs]
    if stray := [name for name in column_weights if name not in names]:
        raise unknown_name("input", stray[0], names)
    return choose(
        training.values,
        schema.inputs,
        training.outcomes,
        n_classes=len(schema.classes),
        weights=training.weights,
        structure=Structure(training.groups, training.times),
        metric=request.metric,
        k=request.k,
        column_weights=column_weights or None,
        seed=request.seed,
        backend=request.backend,
        n_jobs=request.jobs,
    )


def _independence(
    table: Table, declared: Declared, trained: Predictor, sample: Sample, request: Request, rng: Generator
) -> list[Finding]:
    findings: list[Finding] = []
    if request.group is None:
        others = [column.name for column in declared.contract.left_out if column.reason != "orders the rows"]
        findings, groups = linked_rows(table, others, trained.schema, sample, rng)
        sample = sample if groups is None else replace(sample, groups=groups)
    return findings + drift(trained, sample, request.time and table.find(request.time), rng)
