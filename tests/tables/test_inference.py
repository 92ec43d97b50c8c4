from datetime import UTC, datetime

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy import nan
from numpy.testing import assert_array_equal

from nearkin import InputError
from nearkin.tables.columns import UNSEEN, Column
from nearkin.tables.options import ReadOptions
from nearkin.tables.reading import read_table


def typed(cells, kind=None, name="v", **options):
    table = read_table({name: cells}, ReadOptions(**options))
    column = table.infer(table.names[0], kind)
    return column, table.values(column)


def again(column, cells, **options):
    return read_table({column.name: cells}, ReadOptions(**options)).values(column)


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["NA", " 12", "1,5"], [nan, 12, 1.5]),
        ([""] * 150 + ["7"], [nan] * 150 + [7]),
        (["NA"] * 5000 + ["7", "8"], [nan] * 5000 + [7, 8]),
        (["n/a", "?", "-", "NULL", "#DIV/0!", "None", "NaN", ".", "3"], [nan] * 8 + [3]),
        (["1,234.5", "2,000", "1,234,567"], [1234.5, 2000, 1234567]),
        (["1.234,5", "2.000", "0,125"], [1234.5, 2000, 0.125]),
        (["1 234,5", "1\xa0000", "1\u202f000"], [1234.5, 1000, 1000]),
        (["1'234.5", "12,34,567"], [1234.5, 1234567]),
        (["$1,200.50", "-$5", "$-6", "($7.00)", "8"], [1200.5, -5, -6, -7, 8]),
        (["12,5 €", "3 €", "- €"], [12.5, 3, 0]),
        ([" $1,200.50 ", " $-   ", " $(7.00)"], [1200.5, 0, -7]),
        (["CHF 1\u2019787.50", "CHF -3", "4"], [1787.5, -3, 4]),
        (["1 787,5 kr.", "3 kr.", "4"], [1787.5, 3, 4]),
        (["12.5%", "50 %"], [0.125, 0.5]),
        (["70 kg", "81.5 kg", "64kg"], [70, 81.5, 64]),
        (["\u22125", "5-", "+5", "5.", "\uff11\uff12"], [-5, -5, 5, 5, 12]),
        (["1e3", "1,5E-03", "2,5"], [1000, 0.0015, 2.5]),
        (["1 year old", "2 years old", "30 years old"], [1, 2, 30]),
        (["\N{EN DASH}5", "'6", '="7"', "8,-", "9\u200e", ".."], [-5, 6, 7, 8, 9, nan]),
        ([f"{month:02}" for month in range(1, 13)], range(1, 13)),
    ],
)
def test_numbers_as_people_write_them(cells, numbers):
    column, values = typed(cells)
    assert column.kind == "number"
    assert_array_equal(values, numbers)
    assert_array_equal(again(column, cells), numbers)


@given(st.lists(st.integers(-(10**11), 10**11), min_size=1), st.sampled_from([",.", ".,", " ,", "'."]))
def test_amounts_read_back_in_any_convention(cents, marks):
    cells = [f"{amount / 100:,.2f}".translate(str.maketrans(",.", marks)) for amount in cents]
    assert_array_equal(typed(cells)[1], np.array(cents) / 100)


def test_a_mark_before_three_digits_is_settled_by_the_rest_of_the_file_or_asked_about(read):
    def first(text, **options):
        table = read(text, **options)
        return table.values(table.infer("a"))[0]

    assert first("a;b\n4.857;1.1\n") == 4.857
    assert first("a;b\n4.857;1,1\n") == 4857
    assert first("a;b\n4,857;1,1\n") == 4.857
    assert first('a,b\n"4,857",1\n') == 4857
    assert first("a\tb\n4.857\t0.125\n") == 4.857
    assert first("a;b\n4.857;1\n307;1\n1.350;1\n") == 4857
    assert first("a;b\n4.857;1\n", decimal=",") == 4857
    for text in ("a;b\n4.857;1\n", "a;b\n4,857;1\n", "a\tb\n4,857\t1\n"):
        with pytest.raises(InputError, match=r"line 2, column 'a'.*decimal=.*4857"):
            first(text)
    assert read("a;b\n4.857;1\n").values(typed([1.5, 2.25], name="a")[0])[0] == 4.857


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (
            ["1", "2", "about 3", "4"],
            r"row 3, column 'v': 'about 3' is not a number.*missing=.*categorical=",
        ),
        (["unknown"] * 3000 + ["1", "2", "3"], "row 1.*'unknown' is not a number"),
        ([*map(str, range(5000)), "x"], "row 5001"),
        (["$1", "$2", "€3", "$4"], "'€3' is not a number"),
        (["10", "12%", "15"], "row 2.*% sign that other cells lack"),
        (["1", "2", "inf"], "row 3.*infinite"),
        (["1", "2", "1e200"], "row 3.*too large"),
        (["2024-01-30", "2024-01-31", "2024-02-30"], "row 3.*not a date"),
        (["01/02/2024", "03/04/2024"], "row 1.*'01/02/2024'.*dates='day-first'"),
        (["13/02/2024", "14/02/2024", "02/15/2024"], "row 3.*not a date written day-first"),
        (["AA", "Aa", "aa"] * 3, "row 2.*'Aa'.*'AA'.*case='keep'"),
        (["yes", "no", "yes."], "row 3.*only by a full stop"),
        ([f"<{i}" for i in range(9)] + [f"{i}.5" for i in range(12)], "row 1.*one of 9 such cells"),
        (["a", "A", "b"] * 3, "case='keep'"),
    ],
)
def test_doubtful_cells_are_refused_with_the_place_and_the_remedy(cells, message):
    with pytest.raises(InputError, match=message):
        typed(cells)


def test_codes_that_mix_numbers_and_text_are_categories_with_a_warning(caplog):
    assert typed([*"123456789", *"ABCDEF"] * 4)[0].kind == "category"
    assert "mixes numbers and text" in caplog.text


def test_a_few_bands_with_a_unit_are_categories_with_a_warning(caplog):
    assert (
        typed(["< 1 year", "1 year", *(f"{n} years" for n in range(2, 10)), "10+ years"] * 3)[0].distinct
        == 11
    )
    assert "mixes numbers and text" in caplog.text


def test_each_remedy_works():
    assert_array_equal(typed(["1", "Lost", "-999.0", "2"], missing=["lost", "-999"])[1], [1, nan, nan, 2])
    assert_array_equal(typed([1, -999], missing=[-999])[1], [1, nan])
    assert typed(["1", "2", "5+"], "category")[0].levels == ("1", "2", "5+")
    assert typed(["AA", "Aa", "aa"], case="ignore")[0].levels == ("AA",)
    genotype, _ = typed(["AA", "Aa", "aa"], case="keep")
    assert_array_equal(again(genotype, ["aa", "AA", "aA"]), [2, 0, UNSEEN])
    column, values = typed(["01/02/2024"], dates="month-first")
    assert column.show(values[0]) == "2024-01-02"


@pytest.mark.parametrize(
    ("cell", "moment"),
    [
        *(
            (cell, "2024-01-31")
            for cell in ["2024-01-31", "2024/1/31", "31/01/2024", "1/31/24", "31.01.2024"]
        ),
        *((cell, "2024-01-31") for cell in ["31 Jan 2024", "31-JAN-24", "Wednesday, January 31st, 2024"]),
        *((cell, "2024-01-01") for cell in ["2024-01", "Jan 2024", "01/01/2024"]),
        *((cell, "2024-01-31") for cell in ["31. 1. 2024", "2024. 01. 31."]),
        ("31-JAN-24 02.05.09.000000 PM", "2024-01-31 14:05:09"),
        ("2024-01-31 09:30:00 CEST", "2024-01-31 07:30:00"),
        ("2024-01-31 09:30:00 +0100 CET", "2024-01-31 08:30:00"),
        ("2024-01-31T09:30:15", "2024-01-31 09:30:15"),
        ("2024-01-31 09:30:15.25Z", "2024-01-31 09:30:15.250000"),
        ("2024-01-31T09:30:00-05:30", "2024-01-31 15:00:00"),
        ("1/31/2024 12:05 AM", "2024-01-31 00:05:00"),
        ("1/31/1924 2:05 pm", "1924-01-31 14:05:00"),
    ],
)
def test_dates_as_people_write_them(cell, moment):
    column, values = typed([cell, "NA"])
    assert column.kind == "date"
    assert_array_equal(values, [datetime.fromisoformat(moment).replace(tzinfo=UTC).timestamp(), nan])
    assert column.show(values[0]) == moment


@pytest.mark.parametrize("kind", [str, int, float])
def test_eight_digits_are_dates_if_all_of_them_can_be(kind):
    column, values = typed([kind(20240131), kind(19991201), None])
    assert list(map(column.show, values)) == ["2024-01-31", "1999-12-01", ""]
    assert_array_equal(again(column, ["2024-01-31", "19991201", ""]), values)
    assert typed([kind(20240131), kind(20240132)])[0].kind == "number"


def test_new_dates_follow_their_own_order_or_else_the_stored_one():
    column, _ = typed(["31/01/2024"])
    assert column.show(again(column, ["01/02/2024"])[0]) == "2024-02-01"
    assert column.show(again(column, ["01/02/2024", "01/31/2024"])[0]) == "2024-01-02"
    with pytest.raises(InputError, match="dates="):
        again(typed(["2024-01-31"])[0], ["01/02/2024"])


@pytest.mark.parametrize(
    ("cells", "kind", "levels"),
    [
        (["007", "07", "7", "7"], None, ("007", "07", "7")),
        (["10", "9", "9.0", "9"], "category", ("9", "10")),
        (["Yes", "yes", "Yes", " NO", "no", "NO"], None, ("NO", "Yes")),
        (["M", "m", "F", "f", "I", "i"], None, ("F", "I", "M")),
        (["caf\xe9", "cafe\u0301", "caf\xe9", "Stra\xdfe", "STRASSE"], None, ("caf\xe9", "STRASSE")),
        (["none", "some", "NA", "?", ""], None, ("none", "some")),
        (["NA", "EU", "AS", "AF"], None, ("AF", "AS", "EU", "NA")),
        (["+", "-"], None, ("+", "-")),
        (["1", "A", "B"], None, ("1", "A", "B")),
        (["PAL0708", "PAL0809"], None, ("PAL0708", "PAL0809")),
        (["9th", "10th"], None, ("10th", "9th")),
        (["1.2.10", "1.3.11"], None, ("1.2.10", "1.3.11")),
    ],
)
def test_levels(cells, kind, levels):
    column, values = typed(cells, kind)
    assert (column.kind, column.levels) == ("category", levels)
    assert_array_equal(again(column, cells), values)
    assert typed(cells[::-1], kind)[0] == column


def test_new_cells_match_levels_in_any_case():
    column, _ = typed(["admin.", "Student", "=x"])
    table = read_table({"V": ["STUDENT ", "Admin.", "admin", "n/a", None, "'=x"]})
    assert_array_equal(table.values(column), [2, 1, UNSEEN, nan, nan, 0])


@pytest.mark.parametrize("cells", [["t", "f"], ["1", "0"], [1.0, 0.0], ["WAHR", "FALSCH"], ["TRUE", "False"]])
def test_a_true_or_false_column_is_known_as_other_programs_save_it(cells):
    assert_array_equal(again(typed([False, True])[0], cells), [1, 0])
    assert_array_equal(again(typed(["f", "t"])[0], cells), [1, 0])
    assert again(typed(["f", "m"])[0], cells)[0] == UNSEEN


def test_true_and_false_fill_a_column_of_ones_and_zeros_from_a_file_as_from_a_frame():
    for cells in (["True", " FALSE"], [True, False]):
        assert_array_equal(again(typed([0, 1])[0], cells), [1, 0])


@pytest.mark.parametrize("labels", [["007", "7"], [3, 10], [0.5, 2.0], [False, True]])
def test_labels_come_back_as_written(labels):
    column, values = typed([*labels, None], "category")
    back = column.labels(values).to_list()
    assert back == [*labels, None]
    assert type(back[0]) is type(labels[0])


@pytest.mark.parametrize(
    ("name", "cells", "unfit"),
    [
        ("row", list(range(50)), "identifier"),
        ("customer_id", [7 * (i % 30) for i in range(90)], "identifier"),
        *(
            (name, [i * 37 % 1001 for i in range(50)], "identifier")
            for name in ["PassengerId", "", "Unnamed: 0.1", "__index_level_0__", "index"]
        ),
        ("index", [i % 30 for i in range(50)], None),
        ("code", [f"A-{i}" for i in range(50)], "identifier"),
        ("note", [f"called back {i} times" for i in range(50)], "free text"),
        ("said", ["no answer"] * 200 + [f"called back {i} times" for i in range(50)], "free text"),
        ("Comments", ["No blood was taken."] * 30 + ["The nest was never seen."], "free text"),
        ("answer", ["I do not agree"] * 30 + ["I agree in part"], None),
        ("year", list(range(1970, 2020)) * 2, None),
        ("amount_paid", [i * 37 % 1001 for i in range(50)], None),
        ("site", ["a", "A "] * 5 + ["a"] * 90, "constant"),
        ("flag", ["x", ""], None),
        ("blank", ["", "NA"], "empty"),
    ],
)
def test_poor_inputs_are_flagged(name, cells, unfit):
    assert typed(cells, name=name)[0].unfit == unfit


def test_a_long_column_of_identifiers_has_levels_only_on_request():
    cells = [f"C-{i}" for i in range(110_000)]
    column, _ = typed(cells)
    assert (column.unfit, column.distinct, column.levels) == ("identifier", 110_000, ())
    assert len(typed(cells, "category")[0].levels) == 110_000
    assert len(typed(sorted(cells * 2))[0].levels) == 110_000


def test_a_category_may_have_100000_levels():
    column, values = typed([f"shop-{i % 100_000:05}" for i in range(300_000)])
    assert (column.distinct, column.unfit) == (100_000, None)
    assert_array_equal(values, np.arange(300_000) % 100_000)


def test_columns_are_matched_by_name_and_only_those_needed_are_held_to_a_type(read):
    columns = [Column("body_mass", "number"), Column("sex", "category", ("f", "m"))]
    table = read("SEX,junk,junk,Body Mass\nM,1,x,3\nf,oops,2,4\n", expect=columns)
    assert_array_equal(table.matrix(columns), [[3, 1], [4, 0]])
    with pytest.raises(InputError, match="lacks the model's columns 'body_mass', 'sex'"):
        read("a,b\n1,2\n", expect=columns).matrix(columns)
    with pytest.raises(InputError, match="Is 'bodymas' meant as 'body_mass'"):
        read("bodymas,sex\n1,f\n").matrix(columns)
    with pytest.raises(InputError, match="lacks the model's column 'X'"):
        read("x,b\n1,2\n").matrix([Column("x", "number"), Column("X", "number")])
