"""Judging files: what "now" means, and past spells."""

import time
from datetime import UTC, datetime, timedelta

import polars as pl
import pytest

from limnos.watch import Limits, Reason, spells, states

AT = datetime(2026, 6, 20, 3)


def pond(site, values, end=AT, **more):
    times = [end - timedelta(minutes=15 * k) for k in range(len(values))][::-1]
    return pl.DataFrame({"site": site, "time": times, "do": values, **more}, strict=False)


def risks(*tables, **options):
    return [(site, s.risk) for site, s in states(pl.concat(tables), **options).items()]


def test_an_old_file_is_not_current():
    (state,) = states(pond("a", [7, 7.2], datetime.now() - timedelta(hours=30))).values()
    assert (state.risk, state.do, state.last_do) == ("unknown", None, 7.2)


def test_a_fast_clock_hides_no_other_pond():
    now = datetime.now()
    fast = pond("fast", [7, 7.2], now + timedelta(hours=8))
    assert risks(fast, pond("b", [0.8, 0.65], now)) == [("b", "critical"), ("fast", "watch")]


def test_at_is_on_each_sites_clock_and_leaves_later_rows_out():
    table = pond("a", [2.5, 5, 5.2], AT + timedelta(minutes=30), utc_offset=19800)
    assert risks(table, at=AT) == [("a", "low")]
    assert risks(table, at=AT.replace(tzinfo=UTC)) == [("a", "unknown")]
    assert risks(table, at=AT - timedelta(days=1)) == [("a", "unknown")]
    assert states(table, at=AT)["a"].wall(states(table, at=AT)["a"].time) == AT


@pytest.mark.skipif(not hasattr(time, "tzset"), reason="needs tzset")
def test_a_file_with_no_zone_keeps_this_computers_time(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "CST-8")
        time.tzset()
        found = risks(pond("a", [7, 7.2], datetime.now()))
    time.tzset()
    assert found == [("a", "ok")]


def test_limits_may_differ_by_pond():
    tables = pond("carp", [4.6, 4.5]), pond("trout", [4.6, 4.5])
    found = risks(*tables, at=AT, limits=lambda site: Limits(6 if site == "trout" else 3))
    assert found == [("trout", "low"), ("carp", "ok")]


def test_a_stuck_probe_is_not_ok():
    state = states(pond("a", [6.4] * 16), at=AT)["a"]
    assert (state.risk, state.facts.reason) == ("unknown", Reason.STILL)


def test_tables_with_nothing_to_judge():
    assert states(pond("a", [7]).clear()) == {}
    assert risks(pond("a", [7]).drop("do"), at=AT) == [("a", "unknown")]
    assert risks(pond("a", [7]).with_columns(time=pl.lit(None, pl.Datetime))) == [("a", "unknown")]
    assert spells(pond("a", [7]).clear()).is_empty()


def test_a_spell_lasts_until_oxygen_has_stayed_clear():
    found = spells(pond("a", [5, 2.9, 3.1, 3.6, 1.2, 4, 4.1, 4.2, -9999, 4.3, 2.5]))
    quarter = timedelta(minutes=15)
    assert found.rows() == [
        ("a", AT - 9 * quarter, AT - 5 * quarter, 1.2, AT - 6 * quarter, 0.5),
        ("a", AT, None, 2.5, AT, 0),
    ]
