"""Turns the weights behind an answer into an `Explanation` in the user's own terms."""

from collections.abc import Iterator, Sequence
from dataclasses import astuple, dataclass, replace
from typing import NamedTuple

import numpy as np

from nearkin.model.cases import Cases, Schema
from nearkin.model.explanation import Base, Explanation, Influence, Neighbour, Others, Value
from nearkin.model.rule import Answers, Rule, Say
from nearkin.numerics.sampling import at_most
from nearkin.runtime.arrays import Floats, Ints
from nearkin.space.space import Space
from nearkin.tables.columns import UNSEEN
from nearkin.tables.table import Table

_ROWS_AT_LARGE = 128
_MOST_COMPARED = 1000


class Queries(NamedTuple):
    """The rows to explain, and all that is already known of them."""

    table: Table
    first_row: int
    inputs: Floats
    points: Floats
    answers: Answers
    notes: list[str | None]


@dataclass(frozen=True)
class Explainer:
    """Lists the nearest `most` neighbours singly, and totals the rest."""

    schema: Schema
    space: Space
    cases: Cases
    rule: Rule
    most: int

    def explain(self, queries: Queries) -> Iterator[Explanation]:
        schema, answers, table = self.schema, queries.answers, queries.table
        ids = table.written(schema.id).cast(str) if schema.id and table.has(schema.id) else None
        at_large = self.cases.inputs[at_most(len(self.cases), _ROWS_AT_LARGE)]
        for at, values in enumerate(self._own_values(queries)):
            say = self.rule.say(queries.points[at])
            compared = self.cases.inputs[say.rows[: max(self.most, _MOST_COMPARED)]]
            parts = self.space.contributions(queries.inputs[[at]], np.concatenate([compared, at_large]))
            near, far = np.split(parts, [len(compared)])
            yield Explanation(
                row=queries.first_row + at,
                id=None if ids is None else ids[at],
                target=schema.target.name,
                prediction=self._outcome(answers.prediction[at]),
                probabilities=None
                if answers.probabilities is None
                else self._by_class(answers.probabilities[at]),
                threshold=self.rule.settings.threshold if len(schema.classes) == 2 else None,
                lower=None if answers.lower is None else float(answers.lower[at]),
                upper=None if answers.upper is None else float(answers.upper[at]),
                note=queries.notes[at],
                k=self.rule.settings.k,
                inputs=values,
                neighbours=list(self._listed(say, near)),
                others=self._others(say),
                base=self._base(say.base_weight),
                influences=self._influences(np.abs(say.weights[: len(near)]), near, far),
            )

    def _listed(self, say: Say, differences: Floats) -> Iterator[Neighbour]:
        cases, rows = self.cases, say.rows[: self.most]
        return map(
            Neighbour,
            cases.source_rows[rows].tolist(),
            [cases.ids[row] if cases.ids else None for row in rows],
            map(self._outcome, cases.outcomes[rows].tolist()),
            say.distances[: self.most].tolist(),
            say.weights[: self.most].tolist(),
            self._values(cases.inputs[rows]),
            [
                dict(zip(self.space.columns, parts, strict=True))
                for parts in differences[: self.most].tolist()
            ],
        )

    def _others(self, say: Say) -> list[Others]:
        rest = slice(self.most, None)
        distances, outcomes = say.distances[rest], self.cases.outcomes[say.rows[rest]]
        return _totalled(
            self.schema.classes, np.ones(len(outcomes)), outcomes, distances, distances, say.weights[rest]
        )

    def _base(self, weight: float) -> Base:
        if self.schema.classes:
            return Base(weight, self._by_class(self.rule.base), None)
        return Base(weight, None, float(self.rule.base[0]))

    def _influences(self, weights: Floats, near: Floats, far: Floats) -> list[Influence]:
        """Sorted so that the input which does most to single out the neighbours comes first."""
        to_neighbours = weights @ near / (weights.sum() or 1)  # the base rate may outweigh them all
        influences = map(Influence, self.space.columns, to_neighbours.tolist(), far.mean(axis=0).tolist())
        return sorted(influences, key=lambda influence: influence.to_neighbours - influence.to_all)

    def _outcome(self, outcome: float) -> float | str:
        return self.schema.classes[int(outcome)] if self.schema.classes else float(outcome)

    def _by_class(self, shares: Floats) -> dict[str, float]:
        return dict(zip(self.schema.classes, shares.tolist(), strict=True))

    def _values(self, inputs: Floats) -> list[dict[str, Value]]:
        columns = inputs.T.tolist()
        for place, column in enumerate(self.schema.inputs):
            if column.kind != "number":
                shown = {value: column.show(value) for value in set(columns[place])}
                columns[place] = [shown[value] for value in columns[place]]
        for row, place in np.argwhere(np.isnan(inputs)).tolist():
            columns[place][row] = None
        return [dict(zip(self.space.columns, row, strict=True)) for row in zip(*columns, strict=True)]

    def _own_values(self, queries: Queries) -> list[dict[str, Value]]:
        """As `_values`, with unseen categories as the user wrote them."""
        values = self._values(queries.inputs)
        for place, column in enumerate(self.schema.inputs):
            unseen = np.flatnonzero(queries.inputs[:, place] == UNSEEN)
            if column.kind == "category" and len(unseen):
                for row, text in zip(unseen, queries.table.written(column.name)[unseen], strict=True):
                    values[row][column.name] = str(text)
        return values


def shortened(explanation: Explanation, most: int) -> Explanation:
    """With the neighbours past the nearest `most` among the totals."""
    rest = [
        Others(1, each.outcome, each.distance, each.distance, each.weight)
        for each in explanation.neighbours[most:]
    ]
    if not rest:
        return explanation
    classes = list(explanation.probabilities or ())
    rows, outcomes, *amounts = zip(*map(astuple, rest + explanation.others), strict=True)
    codes = [classes.index(outcome) for outcome in outcomes] if classes else outcomes
    others = _totalled(classes, *map(np.array, (rows, codes, *amounts)))
    return replace(explanation, neighbours=explanation.neighbours[:most], others=others)


def _totalled(
    classes: Sequence[str],
    rows: Floats,
    outcomes: Floats | Ints,
    nearest: Floats,
    furthest: Floats,
    weights: Floats,
) -> list[Others]:
    # Weights of both signs could cancel, and leave their mean outcome undefined.
    groups, totals = outcomes if classes else weights < 0, []
    for group in np.unique(groups).tolist():
        members = np.flatnonzero(groups == group)
        weight = float(weights[members].sum())
        outcome = (
            classes[group]
            if classes
            else float(np.average(outcomes[members], weights=weights[members] if weight else None))
        )
        span = float(nearest[members].min()), float(furthest[members].max())
        totals.append(Others(int(rows[members].sum()), outcome, *span, weight))
    return totals
