import math
from datetime import datetime
from decimal import ROUND_HALF_EVEN, Decimal

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import limnos
from limnos import LimnosError
from limnos.grading import assess
from limnos.grading.rounding import rounded


def month(name, values, site="a", number=1):
    times = [datetime(2026, number, day) for day in range(1, len(values) + 1)]
    return pl.DataFrame({"site": site, "time": times, name: pl.Series(values, dtype=pl.Float64)})


def by_decimal(value, decimals):
    result = value.quantize(Decimal(10) ** -decimals, ROUND_HALF_EVEN)
    return float(result or value.quantize(Decimal(10) ** value.adjusted(), ROUND_HALF_EVEN))


@pytest.mark.parametrize("decimals", range(6))
def test_rounding_agrees_with_decimal_arithmetic(decimals):
    exact = [Decimal(n) / 10 ** (decimals + 2) for n in range(3000)]
    got = pl.select(rounded(pl.lit(pl.Series(map(float, exact))), decimals)).to_series()
    assert got.to_list() == [by_decimal(x, decimals) for x in exact]


@given(st.lists(st.integers(0, 600), min_size=1, max_size=8))
def test_a_mean_is_rounded_as_its_exact_decimal_value(thousandths):
    table = limnos.grade(month("nh3n", [n / 1000 for n in thousandths]), by="month")
    assert table["nh3n"].item() == by_decimal(
        Decimal(sum(thousandths)) / 1000 / len(thousandths), 2
    )


def test_rounding_can_decide_the_class_and_can_be_turned_off():
    table = month("nh3n", [1.0, 1.01])
    assert limnos.grade(table, by="month").select("nh3n", "grade").row(0) == (1.0, 3)
    assert limnos.grade(table, by="month", rounding=False)["grade"].item() == 4
    assert limnos.grade(month("tp", [0.1] * 3), by="month", rounding=False)["grade"].item() == 2


def test_ph_is_averaged_through_hydrogen_ions():
    table = limnos.grade(month("ph", [6.0, 8.0]), by="month", rounding=False)
    assert table["ph"].item() == pytest.approx(-math.log10((1e-6 + 1e-8) / 2))


def test_counts_leave_out_missing_rejected_and_repeated_values():
    table = month("tp", [0.1, None, -1, 0.2]).with_columns(tp_below=pl.col("tp") == 0.2)
    result = assess(pl.concat([table, table.head(1)]), by="month")
    assert result.table.select("period", "samples", "tp_count", "tp").row(0) == (
        "2026-01",
        4,
        2,
        0.1,
    )
    assert "counted once: 1" in result.summary()


def test_a_year_weighs_its_months_equally():
    result = assess(pl.concat([month("do", [8, 8, 8]), month("do", [2], number=7)]), by="year")
    assert result.table.select("period", "samples", "months", "do").row(0) == ("2026", 4, 2, 5.0)
    assert "fewer than 12 months" in result.summary()


@pytest.mark.parametrize(
    ("good", "worst", "condition"),
    [
        (18, 2, "优"),
        (17, 0, "良好"),
        (15, 5, "良好"),
        (14, 3, "轻度污染"),
        (14, 4, "中度污染"),
        (12, 7, "中度污染"),
        (12, 8, "重度污染"),
    ],
)
def test_many_sites_are_labelled_by_their_shares(good, worst, condition):
    values = [0.8] * good + [3] * worst + [1.2] * (20 - good - worst)
    table = pl.concat(month("nh3n", [x], site=f"s{n}") for n, x in enumerate(values))
    (period,) = assess(table, by="month").periods
    assert (period.sites, period.condition, period.pollutants) == (20, condition, ["nh3n"])
    assert (period.shares["Ⅲ"], period.shares["劣Ⅴ"]) == (good / 20, worst / 20)


def test_a_few_sites_are_labelled_by_their_mean():
    table = pl.concat([month("nh3n", [0.1], site="a"), month("nh3n", [1.7], site="b")])
    assert assess(table, by="month").periods[0].condition == "良好"


def test_periods_need_times():
    with pytest.raises(LimnosError, match="needs times"):
        limnos.grade(pl.DataFrame({"do": [5.0]}), by="month")
    with pytest.raises(LimnosError, match="month or year"):
        limnos.grade(month("do", [5]), by="week")
