"""Turns the weights behind an answer into an `Explanation` in the user's own terms."""

from collections.abc import Iterator, Sequence
from dataclasses import astuple, replace
from itertools import repeat

import numpy as np

from nearkin.model.explanation import (
    MOST_LISTED,
    Adjustment,
    Base,
    Explanation,
    Influence,
    Neighbour,
    Others,
    Value,
)
from nearkin.model.predictor import Predictor
from nearkin.numerics.sampling import at_most
from nearkin.predict.intervals import LEVEL
from nearkin.predict.neighbourhoods import RowWeights
from nearkin.runtime.arrays import Floats, Ints
from nearkin.runtime.blas import one_blas_thread
from nearkin.runtime.errors import InputError, option, unknown_name
from nearkin.tables.columns import UNSEEN, Column
from nearkin.tables.parsing.cells import name_key
from nearkin.tables.table import Table

_ROWS_AT_LARGE = 128  # stand for all the stored rows, when inputs are compared
_MOST_COMPARED = 1000  # neighbours; only a long tie has more


def explain(
    predictor: Predictor,
    table: Table,
    *,
    most: int = MOST_LISTED,
    first_row: int = 1,
    only: int | None = None,
    show: Sequence[str] = (),
) -> list[Explanation]:
    """An explanation for each row of `table`, numbered from `first_row`, or `only` for that number.

    The nearest `most` neighbours are listed singly, and the rest in total.
    """
    if most < 0:
        raise InputError(f"The number of neighbours to list must be 0 or more, not {most}.")
    values = table.matrix(predictor.stored.inputs)
    if only is not None:  # cut out after reading: other rows may show what "1,234" means
        values, table, first_row = values[[only - first_row]], table.take([only - first_row]), only
    ids = predictor.stored.ids_in(table)
    shown, own = _inputs_named(predictor, show), predictor.recognise(values, ids)
    explained: dict[int, Explanation] = {}
    with one_blas_thread():
        for route in predictor.routes(own):
            queries = route.queries.tolist()
            each = _Explainer(route.predictor, most).explain(
                table.take(queries), values[queries], route.leave_out
            )
            explained |= dict(zip(queries, each, strict=True))
    names = [None] * len(values) if ids is None else ids.cast(str).to_list()
    return [replace(explained[at], row=first_row + at, id=name, shown=shown) for at, name in enumerate(names)]


def _inputs_named(predictor: Predictor, names: Sequence[str]) -> list[str]:
    """In the model's spelling. Its id and its target are always shown."""
    inputs = {column.key: column.name for column in predictor.stored.inputs}
    always = {name_key(name) for name in (predictor.stored.id, predictor.target.name) if name}
    for name in names:
        if name_key(name) not in inputs.keys() | always:
            raise InputError(
                f"{unknown_name('input', name, inputs.values())} A model stores only its inputs,"
                f" so {option('show')} can name no other column."
            )
    return list(dict.fromkeys(inputs[key] for key in map(name_key, names) if key in inputs))


class _Explainer:
    def __init__(self, predictor: Predictor, most: int) -> None:
        self.predictor, self.stored, self.most = predictor, predictor.stored, most

    def explain(self, table: Table, values: Floats, leave_out: Ints | None) -> Iterator[Explanation]:
        """Rows that are stored cases have a `leave_out`."""
        predictor, stored, settings = self.predictor, self.stored, self.predictor.settings
        points, answers = stored.coordinates(values), predictor.answer_without(values, leave_out, LEVEL)
        predictions, lower, upper = predictor.outcomes_of(answers)
        notes = stored.notes(
            values, answers.nearest, settings.far, np.full(len(values), leave_out is not None)
        )
        at_large = stored.values[at_most(len(stored), _ROWS_AT_LARGE)]
        for at, inputs in enumerate(self._own_values(table, values)):
            without = None if leave_out is None else leave_out[[at]]
            behind = predictor.neighbour_model.search(settings, points[[at]], without).row_weights(settings)
            compared = stored.values[behind.rows[: max(self.most, _MOST_COMPARED)]]
            parts = stored.space.contributions(values[[at]], np.concatenate([compared, at_large]))
            near, far = np.split(parts, [len(compared)])
            adjustments = self._adjustments(values[[at]], behind)
            yield Explanation(
                row=at + 1,
                id=None,
                target=predictor.target.name,
                prediction=self._outcome(predictions[at]),
                probabilities=self._by_class(answers.averages[at]) if predictor.classes else None,
                threshold=settings.threshold if len(predictor.classes) == 2 else None,
                lower=None if lower is None else float(lower[at]),
                upper=None if upper is None else float(upper[at]),
                note=notes[at],
                k=settings.k,
                inputs=inputs,
                neighbours=list(self._listed(behind, near)),
                others=self._others(behind),
                base=self._base(behind.base_weight),
                influences=self._influences(np.abs(behind.weights[: len(near)]), near, far),
                average=self._average(behind) if adjustments else None,
                adjustments=adjustments,
            )

    def _average(self, behind: RowWeights) -> float:
        base = behind.base_weight * self.predictor.neighbour_model.stored.base[0]
        return float(behind.plain_weights @ self.predictor.outcomes[behind.rows] + base)

    def _adjustments(self, query: Floats, behind: RowWeights) -> list[Adjustment]:
        """The largest first. Each is the mean rise along the plane, from the neighbours to the query."""
        if behind.slope is None:
            return []
        values, shares = self.stored.values[behind.rows], behind.plain_weights / behind.plain_weights.sum()
        slopes = np.broadcast_to(behind.slope, (len(values), len(behind.slope)))
        amounts = shares @ self.stored.space.moves_along(slopes, query, values)
        typical, common = zip(*map(_typical, self.stored.inputs, values.T, repeat(shares)), strict=False)
        [shown] = self._values(np.array([typical]))
        adjustments = map(Adjustment, shown, amounts.tolist(), shown.values(), common)
        return sorted(adjustments, key=lambda adjustment: -abs(adjustment.amount))

    def _listed(self, behind: RowWeights, differences: Floats) -> Iterator[Neighbour]:
        stored, rows = self.stored, behind.rows[: self.most]
        return map(
            Neighbour,
            stored.source_rows[rows].tolist(),
            [stored.ids[row] if stored.ids else None for row in rows],
            map(self._outcome, self.predictor.outcomes[rows].tolist()),
            behind.distances[: self.most].tolist(),
            behind.weights[: self.most].tolist(),
            self._values(stored.values[rows]),
            [
                dict(zip(self.stored.space.columns, parts, strict=True))
                for parts in differences[: self.most].tolist()
            ],
            behind.plain_weights[: self.most].tolist(),
        )

    def _others(self, behind: RowWeights) -> list[Others]:
        rest = slice(self.most, None)
        distances, outcomes = behind.distances[rest], self.predictor.outcomes[behind.rows[rest]]
        return _totalled(
            self.predictor.classes,
            np.ones(len(outcomes)),
            outcomes,
            distances,
            distances,
            behind.weights[rest],
        )

    def _base(self, weight: float) -> Base:
        if self.predictor.classes:
            return Base(weight, self._by_class(self.predictor.neighbour_model.stored.base), None)
        return Base(weight, None, float(self.predictor.neighbour_model.stored.base[0]))

    def _influences(self, weights: Floats, near: Floats, far: Floats) -> list[Influence]:
        """Sorted so that the input which does most to single out the neighbours comes first."""
        to_neighbours = weights @ near / (weights.sum() or 1)  # the base rate may outweigh them all
        influences = map(
            Influence, self.stored.space.columns, to_neighbours.tolist(), far.mean(axis=0).tolist()
        )
        return sorted(influences, key=lambda influence: influence.to_neighbours - influence.to_all)

    def _outcome(self, outcome: float) -> float | str:
        return self.predictor.classes[int(outcome)] if self.predictor.classes else float(outcome)

    def _by_class(self, shares: Floats) -> dict[str, float]:
        return dict(zip(self.predictor.classes, shares.tolist(), strict=True))

    def _values(self, inputs: Floats) -> list[dict[str, Value]]:
        columns = inputs.T.tolist()
        for place, column in enumerate(self.stored.inputs):
            if column.kind != "number":
                shown = {value: column.show(value) for value in set(columns[place])}
                columns[place] = [shown[value] for value in columns[place]]
        for row, place in np.argwhere(np.isnan(inputs)).tolist():
            columns[place][row] = None
        return [dict(zip(self.stored.space.columns, row, strict=True)) for row in zip(*columns, strict=True)]

    def _own_values(self, table: Table, inputs: Floats) -> list[dict[str, Value]]:
        """As `_values`, with unseen categories as the user wrote them."""
        values = self._values(inputs)
        for place, column in enumerate(self.stored.inputs):
            unseen = np.flatnonzero(inputs[:, place] == UNSEEN)
            if column.kind == "category" and len(unseen):
                for row, text in zip(unseen, table.written(column.name)[unseen], strict=True):
                    values[row][column.name] = str(text)
        return values


def _typical(column: Column, values: Floats, shares: Floats) -> tuple[float, float | None]:
    known = ~np.isnan(values)
    if column.kind == "number" and shares[known].sum() > 0:
        return float(np.average(values[known], weights=shares[known])), None
    if column.kind != "category" and known.all():
        return float(np.quantile(values, 0.5, weights=shares, method="inverted_cdf")), None
    distinct, places = np.unique(values, return_inverse=True)
    totals = np.bincount(places, shares)
    return float(distinct[totals.argmax()]), float(totals.max())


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
