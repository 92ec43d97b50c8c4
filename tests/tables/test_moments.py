"""Dates, times of day and zones."""

from datetime import UTC, datetime, timedelta

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from nearkin import InputError
from tests.tables.test_inference import again, typed


def shown(column, values):
    return [column.show(value) for value in values]


@pytest.mark.parametrize(
    "form",
    [
        "%a %b %d %H:%M:%S %Y",
        "%a %b %e %H:%M:%S UTC %Y",
        "%a %b %d %H:%M:%S +0000 %Y",
        "%d%b%Y:%H:%M:%S",
        "[%d/%b/%Y:%H:%M:%S +0000]",
        "%Y%m%dT%H%M%SZ",
        "%Y-%b-%d %H:%M:%S",
        "%b-%d-%Y %I:%M:%S %p",
        "%B %d, %Y at %I:%M:%S %p",
        "%Y-%m-%d %H:%M:%S,000",
        "%a, %d %b %Y %H:%M:%S GMT",
    ],
)
def test_moments_read_back(form):
    moments = [datetime(2001, 1, 3, 9, 30, 5, tzinfo=UTC) + timedelta(hours=751 * n) for n in range(40)]
    column, values = typed([moment.strftime(form) for moment in moments])
    assert column.kind == "date"
    assert_array_equal(values, [moment.timestamp() for moment in moments])


@pytest.mark.parametrize(
    "cell", ["03/2024", "3/2024", "03-2024", "2024/03", "2024M03", "Mar2024", "2024-Mar"]
)
def test_months(cell):
    assert shown(*typed([cell])) == ["2024-03-01"]


@given(st.integers(1900, 2020), st.integers(1, 80))
def test_two_digit_years_keep_their_order(first, span):
    years = np.arange(first, first + span)
    column, values = typed([f"6/15/{year % 100:02}" for year in years])
    read = np.array([int(text[:4]) for text in shown(column, values)])
    assert_array_equal(read - read[0], years - first)
    if 1941 <= first + span // 2 <= 2040:
        assert_array_equal(read, years)


def test_new_two_digit_years_lie_near_the_stored_ones():
    for cells in (["6/15/55", "6/15/65"], ["1955-06-15", "1965-06-15"]):
        column, _ = typed(cells)
        assert shown(column, again(column, ["6/15/66", "6/15/49"])) == ["1966-06-15", "1949-06-15"]
    column, _ = typed(["6/15/2060", "6/15/2070"])
    assert shown(column, again(column, ["6/15/71"])) == ["2071-06-15"]


def test_two_digit_years_follow_those_written_in_full():
    assert shown(*typed(["6/15/1925", "6/15/26"])) == ["1925-06-15", "1926-06-15"]


def test_two_digit_years_all_round_the_century_are_refused():
    with pytest.raises(InputError, match=r"row 1.*century.*four digits"):
        typed([f"6/15/{year:02}" for year in range(100)])


@pytest.mark.parametrize(
    ("zone", "offset"),
    [("PST", "-08:00"), ("EDT", "-0400"), ("CEST", "+02"), ("ACST", "+09:30"), ("GMT+2", "+02:00")],
)
def test_zone_letters_mean_their_offset(zone, offset):
    column, values = typed([f"2024-02-01 12:00:00{offset}"])
    assert again(column, [f"2024-02-01 12:00 {zone}"]) == values == typed([f"2024-02-01 12:00 {zone}"])[1]


def test_central_time_is_known_by_its_summer_time():
    column, values = typed(["2024-01-01 12:00 CST", "2024-07-01 12:00 CDT"])
    assert shown(column, values) == ["2024-01-01 18:00:00", "2024-07-01 17:00:00"]
    assert again(column, ["2024-01-01 12:00 CST"]) == values[0]


def test_a_column_in_one_doubtful_zone_is_read_by_that_clock():
    column, values = typed(["2024-01-01 12:00 IST"])
    assert again(column, ["2024-01-01 12:00 IST"]) == again(column, ["2024-01-01 12:00"]) == values
    for other in ("+05:30", " UTC", " PST"):
        with pytest.raises(InputError, match="time zone"):
            again(column, [f"2024-01-01 12:00{other}"])


@pytest.mark.parametrize("stored", ["2024-01-01 12:00+05:30", "2024-01-01 12:00 PST", "2024-01-01 12:00:00"])
def test_a_doubtful_zone_beside_another_is_refused(stored):
    with pytest.raises(InputError, match=r"IST.*time zone"):
        again(typed([stored])[0], ["2024-01-01 12:00 IST"])


def test_two_doubtful_zones_in_a_column_are_refused():
    with pytest.raises(InputError, match=r"row 2.*IST.*time zone"):
        typed(["2024-01-01 12:00 UTC", "2024-01-01 12:00 IST"])


def test_times_of_day():
    column, values = typed(["0:05", "12:30 AM", "12:30 p.m.", "23:59:30", "7pm", "NA"])
    assert shown(column, values) == ["00:05", "00:30", "12:30", "23:59:30", "19:00", ""]
    with pytest.raises(InputError, match="'noon' is not a time"):
        again(column, ["noon"])
    assert typed(["09:00", "14:00", "closed"] * 9)[0].kind == "category"
