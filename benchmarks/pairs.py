"""A nearkin model and the equivalent scikit-learn pipeline, fitted to one table."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.compose import ColumnTransformer
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import nearkin
from benchmarks import inputs
from benchmarks.harness import data_file


class Pair(NamedTuple):
    name: str
    table: pd.DataFrame
    model: Any
    pipeline: Any

    def to_keep(self):
        """The pipeline, and the rows that it would explain with, in the form that joblib is quickest with."""
        text = [name for name in self.table if not pd.api.types.is_numeric_dtype(self.table[name])]
        return self.pipeline, self.table.astype(dict.fromkeys(text, "category"))

    def new_rows(self, count):
        """Stored rows with their first two numbers drawn afresh, so that few are copies."""
        rng, rows = np.random.default_rng(0), self.table.sample(count, replace=True, random_state=0)
        numbers = self.table.drop(columns="y").select_dtypes("number").columns[:2]
        return rows.assign(**{name: rng.choice(self.table[name], count) for name in numbers})

    def ours(self, predictions):
        """A regression's values, or the probability of the last class."""
        shares = [name for name in predictions.columns if name.startswith("probability")]
        return np.asarray(predictions[shares[-1] if shares else "prediction"])

    def theirs(self, pipeline, rows):
        return (
            pipeline.predict_proba(rows)[:, -1] if hasattr(pipeline, "classes_") else pipeline.predict(rows)
        )


def close(ours, theirs):
    """The scales differ a little, since nearkin's come from the rows outside its holdout."""
    return len(ours) == len(theirs) and np.mean(np.abs(ours - theirs)) < 0.05


def _fitted(name, table, task, k):
    X = table.drop(columns="y")
    categories = [name for name in X if not pd.api.types.is_numeric_dtype(X[name])]
    indicators = [("categories", OneHotEncoder(sparse_output=False), categories)]
    steps = [ColumnTransformer(indicators, remainder="passthrough")] if categories else []
    kind = KNeighborsClassifier if task == "classification" else KNeighborsRegressor
    pipeline = make_pipeline(*steps, StandardScaler(), kind(k)).fit(X, table["y"])
    return Pair(name, table, nearkin.fit(table, "y", metric="standard", k=k, task=task), pipeline)


def bank():
    table = pd.read_csv(data_file("bank-full.csv.gz"), sep=";").drop(columns="duration")
    return _fitted("bank", table, "classification", 45)


def simulated(name, rows, columns, classes):
    table = inputs.frame(*inputs.labelled(inputs.gaussian, rows, columns, classes))
    table["kind"] = np.array([*"abcd"])[np.arange(rows) % 4]
    return _fitted(name, table, "classification" if classes else "regression", 15)
