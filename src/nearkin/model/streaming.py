"""Predicting a file a batch at a time, and what there is to say about it afterwards."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from nearkin.model.predictor import Predictor
from nearkin.model.shifts import ShiftWatch
from nearkin.runtime.progress import stage
from nearkin.tables.files.parquet import ParquetPart
from nearkin.tables.options import ReadOptions
from nearkin.tables.reading import read_batches
from nearkin.tables.writing import write_table


@dataclass
class Tally:
    """`without_id` names the first file that lacks the model's id column."""

    shifts: ShiftWatch
    rows: int = 0
    noted: int = 0
    without_id: str | None = None

    def add(self, other: "Tally") -> None:
        self.shifts.add(other.shifts)
        self.rows, self.noted = self.rows + other.rows, self.noted + other.noted
        self.without_id = self.without_id or other.without_id


def predict_file(
    predictor: Predictor, data: str | Path | ParquetPart, output: Path | None, reading: ReadOptions
) -> Tally:
    tally = Tally(predictor.stored.watch_shifts())

    def predictions() -> Iterator[pl.DataFrame]:
        for batch in read_batches(data, reading, expect=predictor.stored.inputs):
            if predictor.stored.id and not batch.has(predictor.stored.id):
                tally.without_id = batch.name
            with stage(f"rows {tally.rows + 1:,} to {tally.rows + len(batch):,}"):
                for frame in predictor.predict(batch, tally.shifts):
                    tally.rows, tally.noted = tally.rows + len(frame), tally.noted + frame["note"].count()
                    yield frame

    write_table(predictions(), output)
    return tally
