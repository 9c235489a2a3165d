"""What ``limnos check`` finds: how files were read, and which readings to distrust."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

import numpy as np
import polars as pl

from limnos.errors import LimnosError
from limnos.files.block import Account, Taken
from limnos.files.options import Options
from limnos.files.reader import read_accounted, remarks
from limnos.results import counted, text_table, with_counts
from limnos.water import quality
from limnos.water.clock import instant
from limnos.water.quantities import QUANTITIES
from limnos.water.timeline import Timeline

_MOST_SHOWN = 12
_GAP = 1.5
"""A step over this many of the site's usual intervals has lost a reading."""


@dataclass(frozen=True)
class QuantityCheck:
    name: str
    unit: str
    passed: int
    suspect: int
    failed: int
    missing: int
    low: float | None
    """Of the values that did not fail, as is `high`."""
    high: float | None
    causes: dict[str, int]


@dataclass(frozen=True)
class SiteCheck:
    site: str
    rows: int
    first: datetime | None = None
    last: datetime | None = None
    interval_s: float | None = None
    gaps: int = 0
    longest_gap_s: float | None = None
    repeated_times: int = 0


@dataclass(frozen=True)
class CheckResult:
    rows: int
    files: list[str]
    columns: list[Taken]
    ignored: list[str]
    skipped: dict[str, int]
    """Lines that did not become a reading, by cause."""
    notes: list[str]
    warnings: list[str]
    sites: list[SiteCheck]
    quantities: list[QuantityCheck]
    table: pl.DataFrame = field(repr=False)
    """The readings table, with a ``<name>_flag`` beside each quantity."""

    @property
    def verdict(self) -> str:
        failed = sum(check.failed for check in self.quantities)
        suspect = sum(check.suspect for check in self.quantities)
        read = f"{counted(self.rows, 'reading')} from {counted(len(self.sites), 'site')}."
        if not failed and not suspect:
            return f"{read} No value is failed or suspect."
        return f"{read} Failed values, which fits leave out: {failed:,}. Suspect: {suspect:,}."

    def summary(self) -> str:
        return "\n\n".join(self._parts())

    def _parts(self) -> Iterator[str]:
        yield self.verdict
        taken = [(column.name, column.header, column.unit) for column in self.columns]
        yield text_table(("taken for", "column", "unit in the file"), taken, left=3)
        if self.ignored:
            yield f"Kept, but not interpreted: {', '.join(self.ignored)}"
        sites = [site_cells(site) for site in self.sites[:_MOST_SHOWN]]
        more = len(self.sites) - len(sites)
        yield text_table(SITE_HEADER, sites) + f"\nand {more:,} more (see --json)" * bool(more)
        yield text_table(
            ("quantity", "pass", "suspect", "fail", "missing", "lowest", "highest"),
            [
                (
                    f"{q.name} ({q.unit})" if q.unit else q.name,
                    *(f"{count:,}" for count in (q.passed, q.suspect, q.failed, q.missing)),
                    *("" if value is None else f"{value:.6g}" for value in (q.low, q.high)),
                )
                for q in self.quantities
            ],
        )
        lines = [f"{q.name}: {with_counts(q.causes)}" for q in self.quantities if q.causes]
        if self.skipped:
            lines.append(f"Lines that are not readings: {with_counts(self.skipped)}")
        lines += [f"Note: {note}" for note in self.notes]
        lines += [f"Warning: {warning}" for warning in self.warnings]
        if lines:
            yield "\n".join(lines)


SITE_HEADER = ("site", "readings", "from", "to", "every", "gaps", "longest", "repeats")


def site_cells(site: SiteCheck) -> list[str]:
    """A site's row under `SITE_HEADER`."""
    span = [f"{time:%Y-%m-%d %H:%M}" if time else "" for time in (site.first, site.last)]
    gaps = [f"{site.gaps:,}", _duration(site.longest_gap_s), f"{site.repeated_times:,}"]
    timed = gaps if site.first else ["", "", ""]
    return [site.site, f"{site.rows:,}", *span, _duration(site.interval_s), *timed]


def _duration(seconds: float | None) -> str:
    if seconds is None:
        return ""
    sizes = (("d", 86_400), ("h", 3600), ("min", 60))
    unit, size = next(((u, s) for u, s in sizes if seconds >= s), ("s", 1))
    return f"{seconds / size:.3g} {unit}"


def check(source: Any, **options: Any) -> CheckResult:
    """Read as `limnos.read` does, with the same options, and flag every value."""
    given = {name: value for name, value in options.items() if value is not None}
    table, accounts = read_accounted(source, Options(**given))
    ignored = list(dict.fromkeys(name for account in accounts for name in account.ignored))
    if not QUANTITIES.keys() & set(table.columns):
        raise LimnosError(
            f"No column is a quantity that Limnos knows: {', '.join(ignored)[:400]}. "
            'Say which is which, as in: --column do="HEADER"'
        )
    assessed = quality.assess(table)
    return CheckResult(
        table.height,
        [account.file for account in accounts if account.file],
        list(dict.fromkeys(column for account in accounts for column in account.columns)),
        ignored,
        _skipped(accounts),
        *remarks(accounts),
        _sites(table),
        [_quantity(assessed.table, name, causes) for name, causes in assessed.causes.items()],
        assessed.table,
    )


def _skipped(accounts: list[Account]) -> dict[str, int]:
    return dict(sum((account.skipped for account in accounts), Counter[str]()))


def _quantity(table: pl.DataFrame, name: str, causes: dict[str, int]) -> QuantityCheck:
    flags = table[f"{name}_flag"].to_numpy()
    suspect, failed, missing = (
        int(np.count_nonzero(flags == flag))
        for flag in (quality.SUSPECT, quality.FAIL, quality.MISSING)
    )
    usable = table[name].filter(pl.Series(flags != quality.FAIL)) if failed else table[name]
    low, high = (v if isinstance(v, float) else None for v in (usable.min(), usable.max()))
    passed = len(flags) - suspect - failed - missing
    unit = QUANTITIES[name].unit
    return QuantityCheck(name, unit, passed, suspect, failed, missing, low, high, causes)


def _sites(table: pl.DataFrame) -> list[SiteCheck]:
    if "time" not in table.columns:
        counts = table.group_by("site", maintain_order=True).len()
        return [SiteCheck(*row) for row in counts.iter_rows()]
    timed = table.select("site", "time", at=instant(table).to_physical())
    if (order := Timeline.of(table).order) is not None:
        timed = timed[order]
    runs = timed["site"].rle().struct.unnest()
    walls, moments = timed["time"], timed["at"].fill_null(0).to_numpy()
    untimed, found, end = walls.is_null().to_numpy(), [], 0
    for rows, site in runs.iter_rows():
        start, end = end + int(untimed[end : end + rows].sum()), end + rows
        steps = np.diff(moments[start:end])
        some = steps[:: len(steps) // 5000 + 1]
        usual = float(np.median(some[some > 0])) if some.any() else None
        lost = steps[steps > _GAP * (usual or np.inf)]
        first, last = (walls[start], walls[end - 1]) if start < end else (None, None)
        longest = float(lost.max()) / 1e6 if len(lost) else None
        repeats = len(steps) - int(np.count_nonzero(steps))
        found.append(
            SiteCheck(site, rows, first, last, usual and usual / 1e6, len(lost), longest, repeats)
        )
    return found
