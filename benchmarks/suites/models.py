"""A model in the library: predict, explain, evaluate, save and load, beside a pipeline kept with joblib."""

import tempfile
import warnings
from pathlib import Path

import joblib
import numpy as np
from sklearn import metrics

import nearkin
from benchmarks import pairs
from benchmarks.harness import race
from benchmarks.pairs import close


def keeping(pair, folder):
    ours, theirs, row = folder / "model.nearkin", folder / "model.joblib", pair.new_rows(1).drop(columns="y")
    kept = pair.to_keep()
    yield race(
        f"Model.save, {pair.name}",
        lambda: pair.model.save(ours),
        {"joblib": lambda: joblib.dump(kept, theirs)},
        agree=lambda *_: nearkin.load(ours).predict(row).equals(pair.model.predict(row)),
    )
    yield race(
        f"load and a first prediction, {pair.name}",
        lambda: pair.ours(nearkin.load(ours).predict(row)),
        {"joblib": lambda: pair.theirs(joblib.load(theirs)[0], row)},
        agree=lambda ours, theirs: abs(ours - theirs) < 0.2,
    )


def predicting(pair, count, target):
    rows = pair.new_rows(count).drop(columns="y")
    return race(
        f"Model.predict, {pair.name}, {count:,} rows",
        lambda: pair.ours(pair.model.predict(rows)),
        {"scikit-learn": lambda: pair.theirs(pair.pipeline, rows)},
        agree=close if count > 1 else lambda ours, theirs: abs(ours - theirs) < 0.2,
        at_least=target,
        repeats=2,
    )


def explaining(pair, count):
    rows = pair.new_rows(count).drop(columns="y")

    def nearest():
        distances, found = pair.pipeline[-1].kneighbors(pair.pipeline[:-1].transform(rows))
        lists = zip(distances, found, strict=True)
        return [
            pair.table.iloc[at].assign(distance=gaps).to_dict("records")[0]["distance"] for gaps, at in lists
        ]

    return race(
        f"Model.explain, {pair.name}, {count} rows",
        lambda: [each.neighbours[0].distance for each in pair.model.explain(rows)],
        {"scikit-learn": nearest},
        agree=lambda a, b: np.mean(np.isclose(a, b, rtol=0.1, atol=1e-6)) > 0.9,
        repeats=2,
    )


def scores_of(pipeline, rows):
    """The scores that `evaluate` gives, without its intervals, checks and curves."""
    X, y = rows.drop(columns="y"), rows["y"]
    if not hasattr(pipeline, "classes_"):
        predicted = pipeline.predict(X)
        scorers = (metrics.root_mean_squared_error, metrics.mean_absolute_error, metrics.r2_score)
        return [scorer(y, predicted) for scorer in scorers]
    shares, labels = pipeline.predict_proba(X), pipeline.classes_
    ranked = shares[:, 1] if len(labels) == 2 else shares
    with warnings.catch_warnings(action="ignore"):  # a few rows lack some classes
        return [
            metrics.brier_score_loss(y, shares, labels=labels),
            metrics.accuracy_score(y, labels[shares.argmax(axis=1)]),
            metrics.roc_auc_score(y, ranked, multi_class="ovr", labels=labels),
            metrics.log_loss(y, shares, labels=labels),
        ]


def evaluating(pair, count, target):
    rows = pair.new_rows(count)

    def ours():
        scores = pair.model.evaluate(rows).holdout
        return scores.rmse or scores.brier

    return race(
        f"Model.evaluate, {pair.name}, {count:,} rows",
        ours,
        {"scikit-learn": lambda: scores_of(pair.pipeline, rows)[0]},
        agree=lambda ours, theirs: abs(ours - theirs) < 0.05,
        at_least=target,
        repeats=2,
    )


def jobs(pair):
    large = 2 if len(pair.table) >= 10_000 else 1
    with tempfile.TemporaryDirectory() as folder:
        yield from keeping(pair, Path(folder))
    yield from (predicting(pair, count, target) for count, target in ((1, 1), (100, 1), (20_000, large)))
    yield from (explaining(pair, count) for count in (1, 200))
    yield from (evaluating(pair, count, target) for count, target in ((500, 1), (20_000, large)))


def run():
    yield from jobs(pairs.simulated("300 x 5", 300, 4, 2))
    yield from jobs(pairs.simulated("a regression on 50,000 x 9", 50_000, 8, 0))
    yield from jobs(pairs.simulated("50 classes on 10,000 x 101", 10_000, 100, 50))
    yield from jobs(pairs.bank())
