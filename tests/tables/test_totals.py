import numpy as np
import polars as pl
import pytest

from nearkin import InputError
from nearkin.tables.reading import read_batches, read_table
from nearkin.tables.totals import check_totals
from tests.tables.test_formats import parquet, workbook


def shops(rng, count):
    towns = rng.choice(["Ash", "Elm", "Oak"], count)
    return pl.DataFrame({"town": towns, "units": rng.integers(1, 90, count), "pay": rng.gamma(4, 90, count)})


def total(rows, label):
    return rows.sum().with_columns(town=pl.lit(label, pl.String))


def with_totals(rows, label, place):
    """The table, and the row of its first total, from 1."""
    if place == "first":
        return pl.concat([total(rows, label), rows]), 1
    if place in ("middle", "last"):
        count = len(rows) // 2 if place == "middle" else len(rows)
        return pl.concat([rows[:count], total(rows[:count], label), rows[count:]]), count + 1
    groups = [[group, total(group, label)] for group in rows.iter_slices(4)]
    if place == "below groups":
        return pl.concat([part for group in groups for part in group]), 5
    groups = [[total(group, label), group] for group in rows.iter_slices(20)]
    return pl.concat([part for group in groups for part in group]), 1


PLACES = ["first", "middle", "last", "below groups", "above groups"]


@pytest.mark.parametrize("label", ["Total", "Grand total", "Yhteensä", None])
@pytest.mark.parametrize("place", PLACES)
def test_a_totals_row_is_refused_wherever_it_stands_and_whatever_it_is_called(read, rng, label, place):
    table, row = with_totals(shops(rng, 120), label, place)
    if place == "above groups" and label in ("Yhteensä", None):
        row = len(table) - 20  # the last subtotal is the sum of all below it
    with pytest.raises(InputError, match=f"line {row + 1} looks like a totals row"):
        read(table.write_csv(float_precision=2))
    with pytest.raises(InputError, match=f"row {row} looks like a totals row"):
        check_totals(read_table(table))


def test_totals_in_other_formats(read, rng):
    table, row = with_totals(shops(rng, 60), "All", "middle")
    money = table.with_columns(pl.col("pay").map_elements("${:,.0f}".format, pl.String)).drop("units")
    for content, place in (
        (workbook(data=[table.columns, *table.rows()]), f"row {row + 1}"),
        (parquet(table), f"row {row}"),
        (table.write_ndjson(), f"line {row}"),
        (table.write_csv(separator=";", decimal_comma=True, float_precision=2), f"line {row + 1}"),
        (money.write_csv(), f"line {row + 1}"),
    ):
        with pytest.raises(InputError, match=f"{place} looks like a totals row"):
            read(content)


@pytest.mark.parametrize("place", PLACES[:3])
def test_a_total_of_many_blocks(saved, rng, place):
    for label, reader in (("All", read_table), ("Total", lambda path: list(read_batches(path)))):
        table, row = with_totals(shops(rng, 200_000), label, place)
        with pytest.raises(InputError, match=f"line {row + 1} looks like a totals row"):
            reader(saved(table.write_csv(float_precision=2)))


def test_a_label_settles_a_mean_and_a_total_of_rows_since_removed(read, rng):
    rows = shops(rng, 50).cast({"units": pl.Float64})
    for last in (rows.mean().with_columns(town=pl.lit("Average")), total(rows, "Total")):
        with pytest.raises(InputError, match="looks like a totals row"):
            read(pl.concat([rows[last["town"][0] == "Total" :], last]).write_csv(float_precision=1))


def test_a_mean_leaves_out_the_gaps(read, rng):
    rows = shops(rng, 50).cast({"units": pl.Float64}).with_columns(pl.col("pay").shift(9))
    table = pl.concat([rows, rows.mean().with_columns(town=pl.lit("Average"))])
    with pytest.raises(InputError, match="line 52 looks like a totals row"):
        read(table.write_csv(float_precision=2))


REAL = {
    "small integers": lambda rng, n: rng.integers(0, 4, n),
    "rare counts": lambda rng, n: rng.poisson(0.2, n),
    "long-tailed counts": lambda rng, n: rng.zipf(2, n),
    "cumulative": lambda rng, n: rng.integers(0, 9, n).cumsum(),
    "row numbers": lambda rng, n: np.arange(n),
    "doubling": lambda rng, n: 2.0 ** np.arange(n),
    "centred": lambda rng, n: rng.normal(size=n).round(1),
    "periodic": lambda rng, n: np.sin(np.arange(n) * np.pi / 3),
    "falling": lambda rng, n: np.sort(rng.lognormal(5, 2, n).round())[::-1],
}


@pytest.mark.parametrize("kind", REAL)
def test_real_columns_raise_no_alarm(rng, kind):
    refused = []
    for count in [6, 15, 60, 400] * 10:
        columns = {f"x{i}": REAL[kind](rng, count) for i in range(rng.integers(1, 6))}
        labels = rng.choice(["Total", "Partial", "Average"], count) if count > 15 else ["a"] * count
        try:
            check_totals(read_table({"loss": labels, **columns}))
        except InputError as error:
            refused.append(str(error))
    assert refused == []
