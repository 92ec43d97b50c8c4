"""Do the default fit's intervals, probabilities and warnings hold on real tables?"""

import numpy as np
import polars as pl

import nearkin
from benchmarks.harness import Result, data_file
from nearkin.space.space import METRICS

AMOUNTS = {
    "ames": "Sale_Price",
    "diamonds": "price",
    "flights": "arr_delay",
    "hotel_rates": "avg_price_per_room",
    "sacramento": "price",
    "salaries": "current_annual_salary",
    "saratoga": "price",
}
CLASSES = {
    "attrition": "Attrition",
    "leaves": "species",
    "lending_club": "Class",
    "mlc_churn": "churn",
    "satimage": "y",
    "spambase": "y",
}
ENOUGH_SCORED = 2_500  # rows tell 87% from 90%, so a smaller table is scored in several folds
FOLDS = 4


def splits(name):
    """(past, new) for each fold that it takes. Copied rows are dropped first."""
    table = pl.read_csv(data_file(f"raw/{name}.csv.gz"), infer_schema_length=None).unique(maintain_order=True)
    folds = np.random.default_rng(0).permutation(len(table)) % FOLDS
    for fold in range(min(FOLDS, -(-ENOUGH_SCORED * FOLDS // len(table)))):
        yield table.filter(folds != fold), table.filter(folds == fold)


def interval_score(lower, upper, y):
    """Gneiting and Raftery's, at 90%."""
    return np.mean(upper - lower + 20 * (np.maximum(lower - y, 0) + np.maximum(y - upper, 0)))


def intervals(warned):
    ratios = []
    for name, target in AMOUNTS.items():
        parts = []
        for past, new in splits(name):
            model = nearkin.fit(past, target)
            parts.append(model.predict(new).select("lower", "prediction", "upper", y=new[target]))
        warned[name] = cries_wolf(model)
        lower, prediction, upper, y = pl.concat(parts).sort("prediction").to_numpy().T
        inside, margin = (lower <= y) & (y <= upper), np.quantile(np.abs(y - prediction), 0.9)
        ratios.append(
            interval_score(lower, upper, y) / interval_score(prediction - margin, prediction + margin, y)
        )
        detail = f"{len(y):,} rows; interval score {ratios[-1]:.2f} of one width's"
        yield Result(f"coverage, {name}", 100 * inside.mean(), detail, at_least=87, at_most=93, unit="%")
        worst = min(fifth.mean() for fifth in np.array_split(inside, 5))
        yield Result("in its worst fifth of the predictions", 100 * worst, at_least=82, unit="%")
        if y.min() > 0:
            yield Result("its lower ends of 0 or less", (lower <= 0).sum(), at_most=0, unit="")
    yield Result(
        "interval score over one width's, geometric mean", np.exp(np.log(ratios).mean()), at_most=0.85
    )


def brier(model, rows, target):
    truth = rows[target] == model.evaluation.contract.classes[1]
    return ((model.predict(rows)["probability"] - truth.cast(float)) ** 2).mean()


def stored_rows():
    for metric in METRICS:
        losses = np.zeros(2)
        for past, new in splits("mlc_churn"):
            model = nearkin.fit(past, "churn", metric=metric)
            losses += [brier(model, rows, "churn") for rows in (past, new)]
        yield Result(
            f"loss on stored rows over new ones, mlc_churn, {metric}", losses[0] / losses[1], at_least=0.85
        )


def least_risk():
    past, new = next(splits("lending_club"))
    risks = nearkin.fit(past, "Class", positive="bad", metric="mutual-information").predict(new)[
        "probability"
    ]
    detail = f"the least is {risks.min():.2g}"
    yield Result("least risk on lending_club, times the rows", risks.min() * len(past), detail, at_least=0.5)


def cries_wolf(model):
    findings = model.evaluation.findings
    return any(
        each.code in ("dominant-input", "linked-rows") and each.severity == "warning" for each in findings
    )


def run():
    warned = {}
    yield from intervals(warned)
    yield from stored_rows()
    yield from least_risk()
    warned |= {
        name: cries_wolf(nearkin.fit(next(splits(name))[0], target)) for name, target in CLASSES.items()
    }
    names = ", ".join(name for name in warned if warned[name])
    detail = f"of {len(warned)}: {names or 'none'}"
    yield Result(
        "tables warned of a leak or of links", 100 * np.mean([*warned.values()]), detail, at_most=10, unit="%"
    )
