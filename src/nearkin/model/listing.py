"""The table that `predict` gives: its columns, and which rows it keeps."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from nearkin.model.notes import STORED_CASE
from nearkin.model.predictor import Predictor
from nearkin.model.shifts import ShiftWatch
from nearkin.predict.intervals import LEVEL, check_level
from nearkin.predict.neighbour_model import Answers
from nearkin.runtime.arguments import check_count
from nearkin.runtime.arrays import Ints
from nearkin.runtime.errors import option
from nearkin.tables.table import Table


@dataclass
class Tally:
    """Counts of the rows so far. `without_id` names the first file that lacks the model's id column."""

    shifts: ShiftWatch | None
    rows: int = 0
    stored: int = 0
    doubted: int = 0
    without_id: str | None = None

    def add(self, other: "Tally") -> None:
        if self.shifts is not None and other.shifts is not None:
            self.shifts.add(other.shifts)
        self.rows, self.stored, self.doubted = (
            self.rows + other.rows,
            self.stored + other.stored,
            self.doubted + other.doubted,
        )
        self.without_id = self.without_id or other.without_id


@dataclass(frozen=True)
class Listing:
    """The options of `predict`."""

    keep: tuple[str, ...] = ()
    top: int | None = None
    level: float = LEVEL

    def __post_init__(self) -> None:
        check_level(self.level)
        if self.top is not None:
            check_count(option("top"), self.top)

    def frames(self, predictor: Predictor, table: Table, tally: Tally) -> Iterator[pl.DataFrame]:
        """In batches, each row's id and kept columns, prediction, probabilities or interval, and note."""
        stored = predictor.stored
        ids, values, first = stored.ids_in(table), table.matrix(stored.inputs), tally.rows + 1
        copied = {} if ids is None else {f"id_{stored.id}": ids.alias(str(stored.id))}
        copied |= {
            f"input_{name}": table.written(name)
            for name in map(table.find, self.keep)
            if ids is None or name != ids.name
        }
        if self.top is not None and not copied:  # nothing else would say which rows are listed
            copied = {"row": pl.Series("row", np.arange(first, first + len(table)))}
        if tally.shifts is not None:
            tally.shifts.see(values)
        if stored.id and ids is None:
            tally.without_id = table.name
        own = predictor.recognise(values, ids)
        tally.stored += int((own >= 0).sum())
        for rows, answers in predictor.batches(values, own, self.level):
            columns = _answer_columns(predictor, answers)
            notes = stored.notes(values[rows], answers.nearest, predictor.settings.far, own[rows] >= 0)
            columns["note"], before = notes, {}
            for other_name, cells in copied.items():
                before[other_name if cells.name in columns else cells.name] = cells[rows]
            tally.rows += len(notes)
            tally.doubted += int((notes != STORED_CASE).sum()) if notes.count() else 0
            yield pl.DataFrame(before | columns)

    def highest(self, predictor: Predictor, frames: Iterable[pl.DataFrame]) -> tuple[pl.DataFrame, Ints]:
        """The `top` rows, highest first, and their places among all. Equal ones stay in their order."""
        assert self.top is not None
        names = _ranked_by(predictor)
        best, places, seen = pl.DataFrame(), np.empty(0, np.int64), 0
        for frame in frames:
            best = pl.concat([best, frame], how="vertical_relaxed") if best.width else frame
            places, seen = np.append(places, seen + np.arange(len(frame))), seen + len(frame)
            order = np.argsort(-best[names].to_numpy().max(axis=1), kind="stable")[: self.top]
            best, places = best[order], places[order]
        return best, places


def _ranked_by(predictor: Predictor) -> list[str]:
    """The columns of the amount, of the positive class's probability, or of every class's."""
    if len(predictor.classes) > 2:
        return [f"probability_{label}" for label in predictor.classes]
    return ["probability" if predictor.classes else "prediction"]


def _answer_columns(predictor: Predictor, answers: Answers) -> dict[str, Any]:
    predictions, *ends = predictor.outcomes_of(answers)
    if not predictor.classes:
        lower, upper = (
            pl.Series(dtype=pl.Float64).clear(len(predictions)) if end is None else end for end in ends
        )
        return {"prediction": predictions, "lower": lower, "upper": upper}
    names = _ranked_by(predictor)
    probabilities = np.ascontiguousarray(answers.averages.T[-len(names) :])
    return {
        "prediction": predictor.target.labels(predictions),
        **dict(zip(names, probabilities, strict=True)),
    }
