"""Predicting a file a batch at a time."""

from collections.abc import Iterator
from pathlib import Path

import polars as pl

from nearkin.model.listing import Listing, Tally
from nearkin.model.predictor import Predictor
from nearkin.runtime.progress import stage
from nearkin.tables.files.parquet import ParquetPart
from nearkin.tables.options import ReadOptions
from nearkin.tables.reading import read_batches
from nearkin.tables.writing import write_table


def predict_file(
    predictor: Predictor,
    data: str | Path | ParquetPart,
    output: Path | None,
    reading: ReadOptions,
    listing: Listing,
) -> Tally:
    tally = Tally(predictor.stored.watch_shifts())

    def predictions() -> Iterator[pl.DataFrame]:
        for batch in read_batches(data, reading, expect=predictor.stored.inputs):
            with stage(f"rows {tally.rows + 1:,} to {tally.rows + len(batch):,}"):
                yield from listing.frames(predictor, batch, tally)

    write_table(
        predictions() if listing.top is None else [listing.highest(predictor, predictions())[0]], output
    )
    return tally
