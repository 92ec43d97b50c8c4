"""The table that `predict` gives: its columns, and which rows it keeps."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from nearkin.model.notes import STORED_CASE
from nearkin.model.predictor import Predictor
from nearkin.model.recognising import UNDECIDED
from nearkin.model.shifts import ShiftWatch
from nearkin.predict.intervals import LEVEL, check_level
from nearkin.predict.neighbour_model import Answers
from nearkin.runtime.arguments import check_count
from nearkin.runtime.arrays import Ints
from nearkin.runtime.errors import option
from nearkin.tables.table import Table

_FEWEST_UNDECIDED = 100  # rows; fewer could all match by chance
_NEARLY_ALL = 0.95  # of a file's rows match, where it is the training table again
_MOSTLY = 0.8  # of the rows; where new rows match as often, each has many twins and its own vote is small


@dataclass
class Tally:
    """Counts of the rows so far. `without_id` names the first file that lacks the model's id column."""

    shifts: ShiftWatch | None
    rows: int = 0
    stored: int = 0
    undecided: int = 0
    doubted: int = 0
    without_id: str | None = None

    def add(self, other: "Tally") -> None:
        if self.shifts is not None and other.shifts is not None:
            self.shifts.add(other.shifts)
        for count in ("rows", "stored", "undecided", "doubted"):
            setattr(self, count, getattr(self, count) + getattr(other, count))
        self.without_id = self.without_id or other.without_id

    def warnings(self, predictor: Predictor) -> list[str]:
        found = self.shifts.warnings() if self.shifts else []
        if (
            self.undecided >= max(_FEWEST_UNDECIDED, self.rows / 2)
            and self.stored + self.undecided >= _NEARLY_ALL * self.rows
            and 0 < predictor.stored.recogniser.chance < _MOSTLY
        ):
            found.append(
                f"{self.undecided:,} rows have the inputs of a stored row, far more than chance would give."
                " If they are stored cases, their own outcomes voted. To tell them from new rows, fit and"
                f" predict with a column named by {option('id')}."
            )
        return found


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
        copied = self._copied(predictor, table, ids, first)
        if tally.shifts is not None:
            tally.shifts.see(values)
        if stored.id and ids is None:
            tally.without_id = table.name
        own = predictor.recognise(values, ids)
        tally.stored += int((own >= 0).sum())
        tally.undecided += int((own == UNDECIDED).sum())
        for rows, answers in predictor.batches(values, own, self.level):
            notes = stored.notes(values[rows], answers.nearest, predictor.settings.far, own[rows] >= 0)
            tally.rows += len(notes)
            tally.doubted += int((notes != STORED_CASE).sum()) if notes.count() else 0
            yield pl.DataFrame(
                {name: cells[rows] for name, cells in copied.items()}
                | _answer_columns(predictor, answers)
                | {"note": notes}
            )

    def _copied(
        self, predictor: Predictor, table: Table, ids: pl.Series | None, first: int
    ) -> dict[str, pl.Series]:
        """The columns that come before the answers. One whose name is taken gets a prefix."""
        columns = [] if ids is None else [("id_", ids.alias(str(predictor.stored.id)))]
        kept = [name for name in dict.fromkeys(map(table.find, self.keep)) if ids is None or name != ids.name]
        columns += [("input_", table.written(name)) for name in kept]
        if not columns:  # under `top`, nothing else would say which rows are listed
            return {} if self.top is None else {"row": pl.Series(np.arange(first, first + len(table)))}
        answers = {
            "prediction",
            "note",
            *(_ranked_by(predictor) if predictor.classes else ["lower", "upper"]),
        }
        copied, taken = {}, answers | {cells.name for _, cells in columns}
        for prefix, cells in columns:
            name = cells.name
            while name in taken and cells.name in answers:
                name = prefix + name
            copied[name] = cells
            taken.add(name)
        return copied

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
