"""Reading and typing a table beside a bare Polars read, and the memory of a streamed `predict`."""

import tempfile
from pathlib import Path

import numpy as np
import polars as pl

import nearkin
from benchmarks.harness import NEARKIN, Result, best_times, duration, run_process
from nearkin.tables.reading import read_table

JOBS = pl.Series(["admin.", "blue-collar", "self-employed", "retired", "student", "technician"])


def mixed(rng, rows):
    """Five decimal columns, four of whole numbers and four of categories."""
    return pl.DataFrame(
        {f"size{i}": rng.normal(size=rows).round(4) for i in range(5)}
        | {f"count{i}": rng.integers(1000, size=rows) for i in range(4)}
        | {f"job{i}": JOBS.gather(rng.integers(len(JOBS), size=rows)) for i in range(4)}
    )


def tables(rng, rows):
    yield "numbers and categories", mixed(rng, rows)
    yield "16 columns of long decimals", pl.DataFrame(rng.normal(size=(rows, 16)))
    days = pl.Series(rng.integers(15_000, 20_000, size=rows)).cast(pl.Date)
    yield "with row numbers and dates", mixed(rng, rows).with_row_index("id").with_columns(day=days)
    ids = pl.format("C-{}", pl.int_range(rows))
    yield "with a million text identifiers", mixed(rng, rows).with_columns(customer=ids)


def reading(name, path):
    def typed():
        table = read_table(path)
        return len(table), len(table.infer_all(table.names))

    times, shapes = best_times({"nearkin": typed, "polars": lambda: pl.read_csv(path).shape})
    assert shapes["nearkin"] == shapes["polars"]
    detail = ", ".join(f"{reader} {duration(seconds)}" for reader, seconds in times.items())
    job = f"Read and type 1M rows of CSV, {name}: time over polars.read_csv"
    return Result(job, times["nearkin"] / times["polars"], detail, at_most=3)


def predicting(rng, folder):
    rows = mixed(rng, 500_000).select("size0", "size1", "count0", "job0")
    labelled = rows.head(2000).with_columns(y=pl.col("size0") + rng.normal(size=2000) > 0)
    nearkin.fit(labelled, target="y", metric="standard", k=5, model=folder / "model.nearkin")
    for source, output in (("csv", "csv"), ("parquet", "parquet")):
        peaks = []
        for copies in (1, 10):
            data = folder / f"new.{source}"
            getattr(pl.concat([rows] * copies), f"write_{source}")(data)
            command = [*NEARKIN, "predict", folder / "model.nearkin", data, "-o", folder / f"out.{output}"]
            peaks.append(run_process(command)[1])
        job = f"Peak memory of predict, {source} to {output}: 5M rows over 500k rows"
        yield Result(job, peaks[1] / peaks[0], f"{peaks[1]:.0f} MB, {peaks[0]:.0f} MB", at_most=1.3)


def many_classes(rng, folder):
    """Each row gets 2,000 probabilities, so the whole output would take 1.9 GB."""
    model, data = folder / "classes.nearkin", folder / "new.csv"
    classes = np.arange(20_000) % 2000
    points = rng.normal(size=(2000, 4))[classes] + 0.05 * rng.normal(size=(len(classes), 4))
    labelled = pl.DataFrame(points).with_columns(y=pl.Series([f"class {number}" for number in classes]))
    nearkin.fit(labelled, target="y", metric="standard", k=5, model=model)
    pl.DataFrame(rng.normal(size=(120_000, 4))).write_csv(data)
    for suffix in ("csv", "jsonl", "parquet"):
        output = folder / f"classes.{suffix}"
        seconds, megabytes = run_process([*NEARKIN, "predict", model, data, "-o", output])
        output.unlink()
        job = f"Peak memory of predict, 120,000 rows and 2,000 classes to {suffix}"
        yield Result(job, megabytes, duration(seconds), at_most=1000, unit=" MB")


def run():
    rng = np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as folder:
        for name, table in tables(rng, 1_000_000):
            table.write_csv(path := Path(folder, "table.csv"))
            yield reading(name, path)
        yield from predicting(rng, Path(folder))
        yield from many_classes(rng, Path(folder))
