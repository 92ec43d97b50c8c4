import numpy as np
import polars as pl
import pytest

from nearkin.tables.reading import read_table
from tests.model.building import build, customers


@pytest.fixture(scope="module")
def predictor():
    return build(customers(2000), "bought")


def warnings(predictor, *batches):
    watch = predictor.stored.watch_shifts()
    for batch in batches:
        watch.see(read_table(batch).matrix(predictor.stored.inputs))
    return watch.warnings()


@pytest.mark.parametrize("rows", [20, 1000])
@pytest.mark.parametrize(
    ("column", "change", "words"),
    [
        ("balance", pl.col("balance") * 100, "above"),
        ("balance", pl.col("balance") / 100, "below"),
        ("balance", pl.lit(0), "are 0"),
        ("age", pl.lit(None, pl.Int64), "missing"),
        ("job", pl.col("job") + "s", "unseen categories"),
        ("job", pl.lit("cook"), "'cook'"),
    ],
)
def test_a_shifted_column_is_named(predictor, rows, column, change, words):
    [warning] = warnings(predictor, customers(rows, seed=1).with_columns(change.alias(column)))
    assert repr(column) in warning
    assert words in warning


def test_cents_are_noticed_in_a_column_that_is_mostly_zero():
    def sparse(frame):
        return frame.with_columns(pl.col("balance") * (pl.int_range(pl.len()) % 20 == 0))

    new = sparse(customers(500, seed=1)).with_columns(pl.col("balance") * 100)
    [warning] = warnings(build(sparse(customers(2000)), "bought"), new)
    assert "'balance'" in warning


def test_batches_give_the_warnings_of_one_table(predictor):
    new = customers(600, seed=1).with_columns(pl.col("balance") * 5).sort("balance")
    assert warnings(predictor, *new.iter_slices(7), new.head(0)) == warnings(predictor, new) != []


@pytest.mark.parametrize("stored", [15, 2000])
def test_rows_from_the_same_population_raise_nothing(stored):
    predictor = build(customers(stored), "bought")
    for seed, rows in enumerate([0, 1, 2, 5, 10, 30, 1000] * 5, 1):
        assert warnings(predictor, customers(rows, seed)) == []


def test_later_dates_and_the_usual_share_of_new_levels_raise_nothing():
    def with_rare_jobs(seed):
        jobs = np.random.default_rng(seed).integers(0, 1500, 1000)
        return customers(1000, seed).with_columns(job=pl.Series([f"job {job}" for job in jobs]))

    new = with_rare_jobs(1).with_columns(pl.col("joined") + pl.duration(days=1000))
    assert warnings(build(with_rare_jobs(0), "bought"), new) == []


def test_many_shifts_take_few_lines_and_all_are_named(rng):
    frame = pl.DataFrame(rng.normal(size=(200, 10)), list("abcdefghiy"))
    found = warnings(build(frame, "y", list("abcdefghi")), frame + 100)
    assert len(found) == 6
    assert all(repr(name) in "".join(found) for name in "abcdefghi")
