"""Every site's oxygen on one clock, so that any moment of any site is one look-up.

Lags are spans of time, never counts of rows, so gaps and the logging interval do not shift them.
"""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from limnos.errors import LimnosError
from limnos.files import read
from limnos.models.clocks import shifts
from limnos.models.intervals import Array
from limnos.models.splits import Rows
from limnos.water.clock import instant
from limnos.water.quality import FAIL, flag, trusted

Seconds = NDArray[np.int64]
Mask = NDArray[np.bool_]

HOUR = 3600
DAY = 24 * HOUR
FRESH = 90 * 60
"""The oldest reading that a forecast starts from."""

_BRIDGED = 135 * 60  # an hourly logger may miss one reading
_LONGEST_REPLAYED_GAP = 30 * DAY
_BETWEEN_SITES = 2 * _LONGEST_REPLAYED_GAP
_MOST_ORIGINS = 50_000_000
_WATCHED = 0.8


@dataclass(frozen=True)
class Moments:
    """Points in time at sites, by site and then time."""

    site: Rows
    clock: Seconds
    """Runs evenly through daylight saving. Sites lie end to end on it, far apart."""
    wall: Seconds
    """The site's wall clock, since 1970."""
    row: Rows
    """The latest row of `Series.table` at that point."""

    def __len__(self) -> int:
        return len(self.clock)

    def __getitem__(self, which: Rows | Mask | slice) -> "Moments":
        return Moments(self.site[which], self.clock[which], self.wall[which], self.row[which])

    @property
    def hours(self) -> Array:
        """The time of day."""
        return self.wall % DAY / HOUR


@dataclass(frozen=True)
class _Line:
    """Straight lines between readings, broken at gaps."""

    clock: Array
    values: Array

    @classmethod
    def through(cls, clock: Seconds, values: Array) -> Self:
        before = np.append(np.flatnonzero(np.diff(clock, prepend=clock[:1]) > _BRIDGED), len(clock))
        breaks = np.append(clock[before[:-1]] - 0.5, np.inf)
        return cls(np.insert(clock * 1.0, before, breaks), np.insert(values, before, np.nan))

    def __call__(self, clock: Seconds) -> Array:
        return np.interp(clock, self.clock, self.values, left=np.nan)


@dataclass(frozen=True)
class Series:
    """The readings of all sites that pass the live quality checks."""

    table: pl.DataFrame
    """``site``, ``time``, ``utc_offset`` if known, and ``do``, by site and then time."""
    rows: Moments
    readings: Moments
    """The rows that have an oxygen value. Of those that share a time, the lowest."""
    do: Array
    do_at: _Line
    """Up to the time of a reading, this draws on no later one. Likewise `temperature_at`."""
    temperature_at: _Line
    utc: Seconds
    """Each row's time, comparable between sites."""
    left_out: int
    shift: Seconds
    """From each row's wall clock to the one that a model learned by."""

    @classmethod
    def of(cls, source: Any, offset: int | None = None, *, learning: bool = False) -> Self:
        """`offset` is the model's. For `learning`, a dead probe's values are known in hindsight."""
        table, left_out = _checked(read(source), learning)
        # Rounding up keeps a reading at 21:00:00.5 out of the forecast made at 21:00.
        utc, wall = (
            -(-table.select(time.dt.epoch("us")).to_series().to_numpy() // 10**6)
            for time in (instant(table), pl.col("time"))
        )
        site = table["site"].rle_id().to_numpy().astype(np.intp)
        clock = utc - utc.min() + site * (np.ptp(utc) + _BETWEEN_SITES)
        rows = Moments(site, clock, wall, np.arange(len(site)))
        do, temperature = table["do"].to_numpy(), table["temperature"].to_numpy()
        kept = np.flatnonzero(np.isfinite(do))
        kept = kept[np.diff(clock[kept], prepend=-1) > 0]
        do = np.maximum(do[kept], 0)
        return cls(
            table.drop("temperature"),
            rows,
            rows[kept],
            do,
            _Line.through(clock[kept], do),
            _Line.through(clock[kept], temperature[kept]),
            utc,
            left_out,
            shifts(table, offset),
        )

    def last_rows(self) -> Moments:
        """Each site's last row."""
        return self.rows[np.diff(self.rows.site, append=-1) != 0]

    def present(self) -> int:
        """The newest time of any site, unless that row stands alone: its date may be mistyped."""
        followed = np.flatnonzero(np.diff(self.rows.clock) <= _BRIDGED) + 1
        return int((self.utc[followed] if len(followed) else self.utc).max())

    def ticks(self, step: int) -> Moments:
        """Every multiple of `step` seconds on each site's wall clock, from first row to last."""
        rows = self.rows
        lasts = np.minimum(np.diff(rows.clock, append=0), _LONGEST_REPLAYED_GAP)
        lasts[self.last_rows().row] = 1
        wait = -rows.wall % step
        counts = -((wait - lasts) // step)
        if counts.sum() > _MOST_ORIGINS:
            raise LimnosError(
                f"These readings span {counts.sum():,} forecast times; the most is "
                f"{_MOST_ORIGINS:,}. Use fewer sites or days."
            )
        row = np.repeat(rows.row, counts)
        delay = wait[row] + step * (np.arange(len(row)) - (counts.cumsum() - counts)[row])
        return Moments(rows.site[row], rows.clock[row] + delay, rows.wall[row] + delay, row)

    def latest(self, clock: Seconds) -> Rows:
        """The reading at or just before each moment, or -1 where none is `FRESH`."""
        if not len(self.readings):
            return np.full(clock.shape, -1)
        found = np.searchsorted(self.readings.clock, clock, side="right") - 1
        return np.where(clock - self.readings.clock[found] <= FRESH, found, -1)

    def times(self, moments: Moments) -> pl.DataFrame:
        """The ``site``, ``time`` and ``utc_offset`` of `moments`."""
        time = pl.Series("time", moments.wall * 10**6).cast(pl.Datetime("us"))
        return self.table.drop("do")[moments.row].with_columns(time)

    def path(self, start: Seconds, hours: int) -> Array:
        """The oxygen 1 to `hours` hours after each start, NaN in a gap."""
        return self.do_at(start[:, None] + HOUR * np.arange(1, hours + 1))

    def lowest(self, start: Seconds, hours: int) -> Array:
        """The least oxygen from each start until 1 to `hours` hours on, NaN if much was unseen."""
        edges = start[:, None] + HOUR * np.arange(hours + 1)
        ends = self.do_at(edges)
        after = np.searchsorted(self.readings.clock, edges, side="right")
        within = np.minimum.reduceat(np.append(self.do, np.inf), after.ravel()).reshape(edges.shape)
        within = np.where(np.diff(after) > 0, within[:, :-1], np.nan)
        lowest = np.fmin.accumulate(np.fmin(within, np.fmin(ends[:, :-1], ends[:, 1:])), axis=1)
        watched = np.isfinite(within).cumsum(axis=1)
        watched = np.maximum(watched, np.isfinite(ends[:, 1:]).cumsum(axis=1))
        return np.where(watched >= _WATCHED * np.arange(1, hours + 1), lowest, np.nan)


def _checked(table: pl.DataFrame, learning: bool) -> tuple[pl.DataFrame, int]:
    """The rows that have a time, in order and without failed values; and how many those were."""
    if "time" not in table.columns or table["time"].null_count() == table.height:
        raise LimnosError(
            "A forecast needs the time of each reading, and these have none. If a column holds "
            "the times, name it: --column time=HEADER."
        )
    if "do" not in table.columns:
        raise LimnosError(
            "A forecast starts from measured oxygen in mg/L, and these readings have none. If a "
            "column holds it, name it: --column do=HEADER."
        )
    table = table.filter(pl.col("time").is_not_null())
    missing = table["do"].null_count()
    table = trusted(table, live=True) if not learning else _without_dead_runs(table)
    if "temperature" not in table.columns:
        table = table.with_columns(temperature=pl.lit(None, pl.Float64))
    names = [n for n in ("site", "time", "utc_offset", "do", "temperature") if n in table.columns]
    by = ("site", instant(table), "do")
    ordered = table.select(names).sort(by, nulls_last=True, maintain_order=True)
    return ordered, table["do"].null_count() - missing


def _without_dead_runs(table: pl.DataFrame) -> pl.DataFrame:
    """As the live checks leave it, and without any value that hindsight fails and that repeats.

    Spikes stay, since a forecast must learn to start from them.
    """
    ordered = table.sort("site", instant(table), maintain_order=True)
    dead = (flag(ordered)["do_flag"] == FAIL) & (ordered["do"] == ordered["do"].shift())
    return trusted(ordered, live=True).with_columns(pl.when(~dead.fill_null(False)).then("do"))
