"""Every site's readings end to end on one clock, so that one pass checks all the sites."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from limnos.water.clock import instant

Rows = NDArray[np.intp]
Clock = NDArray[np.int64]

HOUR = 3_600_000_000
"""In the clock's microseconds."""

_APART = 48 * HOUR  # further than any check looks


@dataclass(frozen=True)
class Timeline:
    """A table's rows by site and then time, ties in file order."""

    order: Rows | None
    """The table's row at each place, or None if the table is in this order already."""
    clock: Clock
    """It never runs backward. Sites, and rows with no time, lie days apart on it."""
    repeats: bool
    """Whether any site has a time twice."""

    @classmethod
    def of(cls, table: pl.DataFrame) -> "Timeline":
        if "time" not in table.columns or table.height < 2:
            return cls(None, np.arange(table.height) * _APART, False)
        moments = table.select(instant(table)).to_series().dt.cast_time_unit("us").to_physical()
        times = (moments.fill_null(-(2**61)) if moments.has_nulls() else moments).to_numpy()
        sites = _site_numbers(table)
        order = None
        if (sites[1:] < sites[:-1]).any():
            order = np.argsort(sites, kind="stable")
            sites, times = sites[order], times[order]
        new_site = np.flatnonzero(sites[1:] != sites[:-1]) + 1
        steps = _steps(times, new_site)
        if steps.min() < 0:
            by_time = np.lexsort((times, sites))
            order = by_time if order is None else order[by_time]
            times = times[by_time]
            steps = _steps(times, new_site)
        if moments.has_nulls():
            steps[times == -(2**61)] = _APART
        repeats = not steps.all()
        return cls(order, np.minimum(steps, _APART, out=steps).cumsum(out=steps), repeats)

    def arrange(self, column: pl.Series) -> NDArray[np.float64]:
        """A column's values in this order, NaN where missing."""
        values = column.cast(pl.Float64).to_numpy()
        return values if self.order is None else values.take(self.order)

    def restore(self, values: NDArray[np.uint8]) -> NDArray[np.uint8]:
        """The inverse of `arrange`."""
        if self.order is None:
            return values
        restored = np.empty_like(values)
        restored[self.order] = values
        return restored

    def near(self, rows: Rows, others: Rows, span: int, *, live: bool) -> NDArray[np.bool_]:
        """For each of `rows`, whether one of `others` is within `span`; if `live`, before it."""
        now, then = self.clock[rows], self.clock[others]
        first = np.searchsorted(then, now - span)
        if live:
            return np.searchsorted(others, rows, side="right") > first
        return np.searchsorted(then, now + span, side="right") > first


def _site_numbers(table: pl.DataFrame) -> NDArray[np.unsignedinteger]:
    """A number for each row's site, by first appearance, in the narrowest type that sorts fast."""
    if "site" not in table.columns:
        return np.zeros(table.height, np.uint8)
    site = table["site"].cast(pl.String).fill_null("")
    starts = site.ne_missing(site.shift()).arg_true()
    at_starts = site.gather(starts) if len(starts) < len(site) else site
    names = at_starts.unique(maintain_order=True)
    numbers = at_starts.cast(pl.Enum(names)).to_physical().to_numpy()
    if len(starts) == len(site):
        return numbers
    edges: Rows = np.append(starts.to_numpy(), len(site)).astype(np.intp)
    return np.repeat(numbers, edges[1:] - edges[:-1])


def _steps(times: Clock, new_site: Rows) -> Clock:
    steps = np.empty_like(times)
    np.subtract(times[1:], times[:-1], out=steps[1:])
    steps[0] = steps[new_site] = _APART
    return steps
