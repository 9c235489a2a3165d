"""Judging the ponds of a readings table, as the service would."""

from collections.abc import Callable, Mapping
from datetime import datetime

import polars as pl

from limnos.watch.facts import Estimate, Forecast
from limnos.watch.farm import Farm
from limnos.watch.limits import MARGIN, Limits
from limnos.watch.probe import RECOVERY
from limnos.watch.readings import REACH, USABLE, as_readings, checked, latest, placed, rows_of
from limnos.watch.state import PondState
from limnos.water import moments
from limnos.water.moments import HOUR, SECOND, dated, moment_of

_LULL = 3 * HOUR
"""A spell ends where the readings break off for this long."""


def present(table: pl.DataFrame, at: datetime | None = None) -> dict[str, int]:
    """Each site's "now": this computer's clock, or `at`, which with no zone is on the site's own.

    A site with no ``utc_offset`` is taken to keep this computer's time, and its moments are its
    wall times read as UTC.
    """
    return _present(rows_of(table), at)


def _present(rows: pl.DataFrame, at: datetime | None) -> dict[str, int]:
    time = at or dated(moments.now())
    wall = moment_of((time.astimezone() if time.tzinfo else time).replace(tzinfo=None))
    if "utc_offset" not in rows.columns:
        return dict.fromkeys(rows["site"].unique(maintain_order=True), wall)
    # Across a change to summer time, the clock is that of the reading nearest to `at`.
    offset = pl.col("utc_offset")
    distance = (pl.col("instant") + offset.cast(pl.Int64) * SECOND - wall).abs()
    offsets = rows.group_by("site", maintain_order=True).agg(
        offset.sort_by(distance, nulls_last=True).first()
    )
    return {
        site: wall if lead is None else moment_of(time) if time.tzinfo else wall - lead * SECOND
        for site, lead in offsets.iter_rows()
    }


def states(
    table: pl.DataFrame,
    limits: Limits | Callable[[str], Limits] | None = None,
    *,
    at: datetime | None = None,
    forecasts: Mapping[str, Forecast] | None = None,
    estimates: Mapping[str, Estimate] | None = None,
) -> dict[str, PondState]:
    """Each site's state at its `present`, worst first. Rows after a given `at` are left out."""
    rows = rows_of(table)
    nows = _present(rows, at)
    now = pl.col("site").replace_strict(nows, return_dtype=pl.Int64) if nows else pl.lit(0)
    rows = rows.filter(pl.col("instant") <= now) if at else rows
    # A file that ends more than a day ago says nothing of now, so it is only history.
    over = pl.col("instant").max().over("site") < now - REACH
    rows = rows.with_columns(received=pl.min_horizontal("instant", now), history=over)
    rows = checked(latest(placed(rows)))
    offsets = dict(rows.select("site", "utc_offset").iter_rows())
    farm = Farm(limits if callable(limits) else lambda _: limits or Limits())
    watches = {site: watch for site in nows if (watch := farm.watch(site))}
    for site, reading in as_readings(rows):
        watches[site].pond.observe(reading)
    found = []
    for site, watch in watches.items():
        watch.pond.foresee((estimates or {}).get(site), (forecasts or {}).get(site))
        watch.judge(nows[site])
        found.append(watch.state(nows[site], offsets.get(site, 0)))
    return {state.site: state for state in sorted(found, key=lambda state: state.gravity)}


def spells(table: pl.DataFrame, threshold: float = 3.0) -> pl.DataFrame:
    """A row for each spell of low oxygen: ``site, start, end, lowest, lowest_at, hours``.

    A spell lasts as its alert would: until oxygen has stayed clear of the threshold, or the
    readings break off. ``end`` is its first clear reading, or null if there was none, and
    ``hours`` is the time under the threshold. Times are on the site's clock.
    """
    rows = checked(placed(rows_of(table))).filter(USABLE).sort("site", maintain_order=True)
    moment, low = pl.col("moment"), pl.col("low")
    clear = (pl.col("do") >= threshold + MARGIN) & pl.col("doubt").is_null()
    rows = rows.group_by("site", "moment", maintain_order=True).agg(
        pl.min("do"), pl.first("utc_offset"), clear=clear.all(), hand=pl.col("hand").any()
    )
    step = moment.diff().over("site")
    rows = rows.with_columns(
        time=(moment + pl.col("utc_offset").fill_null(0).cast(pl.Int64) * SECOND).cast(
            pl.Datetime("us")
        ),
        low=pl.col("do") < threshold,
        broken=(step > _LULL).fill_null(True),
        run=pl.struct("site", "clear").rle_id(),
        held=moment.diff().shift(-1).over("site"),
    ).with_columns(
        recovered=pl.col("clear")
        & ((moment.max() - moment.min() >= RECOVERY) | pl.col("hand").any()).over("run")
    )
    starts = pl.col("broken") | pl.col("recovered").shift(fill_value=False)
    return (
        rows.group_by("site", starts.cum_sum().alias("spell"), maintain_order=True)
        .agg(
            start=pl.col("time").filter(low).first(),
            end=pl.col("time").filter("recovered").first(),
            lowest=pl.min("do"),
            lowest_at=pl.col("time").get(pl.col("do").arg_min()),
            hours=pl.col("held").filter(low, pl.col("held") <= _LULL).sum() / HOUR,
        )
        .drop("spell")
        .drop_nulls("start")
    )
