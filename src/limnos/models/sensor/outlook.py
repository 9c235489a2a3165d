"""A soft sensor's estimates for a table, and where each site stands at its last reading."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Self

import polars as pl

from limnos.models.sensor.inputs import label_of
from limnos.models.status import MISSING_INPUT, OK, OUT_OF_RANGE, SHORT_HISTORY, tally
from limnos.results import text_table
from limnos.water.clock import instant

_SHOWN_SITES = 15
_MEANINGS = {
    SHORT_HISTORY: "no time, or under a day of readings before it; the interval is wider",
    MISSING_INPUT: "an input is missing or failed; the interval is wider, or there is no estimate",
    OUT_OF_RANGE: "unlike anything the model learned from; measure, do not rely on the estimate",
}


@dataclass(frozen=True)
class Latest:
    """A site's last row. The numbers are None where it had no usable input."""

    site: str
    time: datetime | None
    estimate: float | None
    lower: float | None
    upper: float | None
    status: str


@dataclass(frozen=True)
class SensorOutlook:
    """`sites` has the lowest estimate first, after any site that has none."""

    target: str
    unit: str
    rows: int
    statuses: dict[str, int]
    sites: list[Latest]
    notes: list[str]
    table: pl.DataFrame = field(repr=False)
    """What `SoftSensor.predict` returns."""

    @classmethod
    def of(cls, table: pl.DataFrame, target: str, unit: str, notes: list[str]) -> Self:
        numbers = [f"{target}_{part}" for part in ("estimate", "lower", "upper")]
        latest = (
            table.sort(instant(table), maintain_order=True)
            .unique("site", keep="last")
            .sort(numbers[0], "site")
            .select("site", "time", pl.selectors.by_name(numbers), "status")
        )
        sites = [Latest(*row) for row in latest.iter_rows()]
        return cls(target, unit, table.height, tally(table["status"]), sites, notes, table)

    @property
    def verdict(self) -> str:
        estimated = self.table[f"{self.target}_estimate"].count()
        count = f"{estimated:,}" if estimated == self.rows else f"{estimated:,} of {self.rows:,}"
        verdict = f"Estimated {label_of(self.target)} for {count} row{'s' * (self.rows != 1)}."
        known = [site for site in self.sites if site.estimate is not None]
        if not known:
            return verdict
        worst = known[0]
        which = "The lowest last reading" if len(self.sites) > 1 else "The last reading"
        caveat = "" if worst.status == OK else f"; {worst.status}"
        amount = f"{_number(worst.estimate)} {self.unit}".rstrip()
        return f"{verdict} {which}, at {worst.site}: {amount} ({_interval(worst)}{caveat})."

    def summary(self) -> str:
        header = ["site", "last reading", "status", "estimate", "90% interval"]
        rows = [
            [
                site.site,
                f"{site.time:%Y-%m-%d %H:%M}" if site.time else "–",
                site.status,
                _number(site.estimate),
                _interval(site),
            ]
            for site in self.sites[:_SHOWN_SITES]
        ]
        lines = [self.verdict, "", text_table(header, rows, left=3)]
        if len(self.sites) > _SHOWN_SITES:
            lines.append(f"… and {len(self.sites) - _SHOWN_SITES:,} more sites.")
        lines.append("")
        lines += [
            f"{status}: {count:,}" + (f" ({_MEANINGS[status]})" if status != OK else "")
            for status, count in self.statuses.items()
        ]
        return "\n".join(lines + self.notes)


def _number(value: float | None) -> str:
    if value is None:
        return "–"
    return f"{value:.2g}" if 0 < abs(value) < 0.1 else f"{value:.2f}"


def _interval(site: Latest) -> str:
    return "–" if site.lower is None else f"{_number(site.lower)} to {_number(site.upper)}"
