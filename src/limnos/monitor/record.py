"""Looking back through what the service has stored, on the farm's clock."""

from typing import TYPE_CHECKING

import polars as pl

from limnos.monitor.farm_clock import FarmClock
from limnos.monitor.review import WEEK, WeeklyReview, weekly_review
from limnos.monitor.store import forecasts, readings, series
from limnos.monitor.store.packing import LAYOUT
from limnos.monitor.window import Window
from limnos.watch import REACH, Reading
from limnos.water.moments import DAY, length

if TYPE_CHECKING:
    from limnos.monitor.service import Service

_ALWAYS = ("do", "probe", "hand", "aerator", "unit_unknown")


def farm_clock(service: "Service") -> FarmClock:
    return FarmClock.of(service.config.timezone, service.clock())


def history(
    service: "Service", clock: FarmClock, site: str, since: int, until: int
) -> pl.DataFrame:
    """One pond's readings table, with ``instant``. A number in an unknown unit is not oxygen."""
    with service.database.reading() as connection:
        rows = series.between(connection, service.recorder.ids[site], since, until)
    rows = rows.with_columns(pl.lit(None, LAYOUT[n]).alias(n) for n in _ALWAYS if n not in rows)
    return clock.timed(rows).with_columns(
        site=pl.lit(site),
        do=pl.when(pl.col("unit_unknown").ne_missing(True)).then("do"),
        hand=pl.col("hand").fill_null(False),
    )


def arrivals(service: "Service", clock: FarmClock, since: int) -> dict[str, list[Reading]]:
    """Each watched pond's checked readings, from some hours before `since`."""
    start, ids = since - REACH // 4, service.recorder.ids
    sites = {ids[site]: site for site in list(service.watcher.watches) if site in ids}
    with service.database.reading() as connection:
        rows = readings.arrived(connection, dict.fromkeys(sites, start - readings.LATE), start)
    return {sites[pond]: own for pond, own in Window().admit(rows, clock.offset()).items()}


def review(service: "Service", end: int) -> WeeklyReview:
    """The weekly review of the ponds that are being watched, for the week up to `end`."""
    clock, since = farm_clock(service), end - 2 * length(WEEK) - DAY
    sites = list(service.watcher.watches)
    tables = [history(service, clock, site, since, end) for site in sites]
    empty = pl.DataFrame(schema={"site": pl.String, "time": pl.Datetime("us")})
    with service.database.reading() as connection:
        evenings = clock.timed(
            forecasts.between(connection, since, end).rename({"issued": "instant"})
        )
    table = pl.concat([empty, *tables], how="diagonal")
    return weekly_review(
        table, lambda site: service.config.pond(site).limits, clock.wall(end), evenings, sites
    )
