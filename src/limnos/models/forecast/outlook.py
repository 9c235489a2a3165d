"""The farmer's answer, worst pond first: how low, when, and how sure."""

from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl

from limnos.models import status
from limnos.models.forecast.issuing import Forecasts
from limnos.models.forecast.results import WARN
from limnos.models.forecast.series import DAY, Series
from limnos.results import text_table

_MOST_SHOWN = 50
_MOST_NAMED = 3
_FURTHEST_ZONE = timedelta(hours=12)
_NOTES = {
    status.STALE: "the readings have stopped; check the logger",
    status.MISSING_INPUT: "the latest rows have no usable oxygen; check the probe",
    status.SHORT_HISTORY: "too few readings in the last five days; two days' worth is enough",
    status.OUT_OF_RANGE: "oxygen is outside what the model learned from, so this is a guess",
}


@dataclass(frozen=True)
class SiteOutlook:
    """A site's latest forecast, over the whole horizon. Oxygen is in mg/L; None is unknown."""

    site: str
    time: datetime
    status: str
    do: float | None
    lowest: float | None
    lowest_at: datetime | None
    under_from: datetime | None
    """The first hour by which the chance of having gone under the threshold is `WARN` or more."""
    p_low: float | None

    @property
    def at_risk(self) -> bool:
        return self.under_from is not None and self.status != status.STALE


@dataclass(frozen=True)
class Outlook:
    """`sites` has those at risk first, then those that are unknown or unsure, then the rest."""

    threshold: float
    horizon: int
    origins: int
    expired: bool
    """Whether, by this computer's clock, all the hours that were forecast have passed."""
    sites: list[SiteOutlook]
    table: pl.DataFrame = field(repr=False)
    recent: pl.DataFrame = field(repr=False)
    """``site``, ``time`` and ``do`` over each site's last two days."""

    @property
    def verdict(self) -> str:
        limit = f"{self.threshold:g} mg/L within {self.horizon} h"
        risky = [site for site in self.sites if site.at_risk]
        unsure = [site for site in self.sites if not site.at_risk and site.status != status.OK]
        sentences = []
        if risky:
            worst = risky[0]
            if len(self.sites) > 1:
                sentences.append(f"{len(risky)} of {len(self.sites)} sites may go under {limit}.")
            subject = f"Worst is {worst.site}" if len(self.sites) > 1 else worst.site
            sentences.append(
                f"{subject}: down to about {worst.lowest:.1f} mg/L around "
                f"{_when(worst.lowest_at)}; the chance of going under {self.threshold:g} mg/L is "
                f"{_chance(worst.p_low)}."
            )
        elif len(unsure) < len(self.sites):
            which = "No site with a sound forecast" if unsure else "No site"
            sentences.append(f"{which} is likely to go under {limit}.")
        if unsure:
            names = ", ".join(site.site for site in unsure[:_MOST_NAMED])
            more = f" and {len(unsure) - _MOST_NAMED} more" if len(unsure) > _MOST_NAMED else ""
            sentences.append(f"There is no sound forecast for {names}{more}.")
        return " ".join(sentences)

    def summary(self) -> str:
        shown, newest = self.sites[:_MOST_SHOWN], max(site.time for site in self.sites)
        header = ["site", "now", "lowest", "around", f"under {self.threshold:g}", "risk from", ""]
        lines = [self.verdict, "", text_table(header, map(self._cells, shown))]
        if len(self.sites) > len(shown):
            lines.append(f"{len(self.sites) - len(shown):,} more sites are in -o and --json.")
        lines += ["", f"Oxygen is in mg/L. Forecast from {newest:%a %Y-%m-%d %H:%M}."]
        if self.expired:
            lines.append("These readings are stale: the hours forecast have already passed.")
        if self.origins > len(self.sites):
            lines.append(f"This is the last of each site's forecasts; there are {self.origins:,}.")
        noted = {site.status for site in shown}
        return "\n".join(lines + [f"{k}: {note}." for k, note in _NOTES.items() if k in noted])

    def _cells(self, site: SiteOutlook) -> list[str]:
        if site.status == status.STALE:
            return [site.site, *"-----", f"stale ({site.time:%Y-%m-%d %H:%M})"]
        already = site.do is not None and site.do < self.threshold
        return [
            site.site,
            *("-" if value is None else f"{value:.1f}" for value in (site.do, site.lowest)),
            _when(site.lowest_at),
            _chance(site.p_low),
            "now" if already else _when(site.under_from),
            "" if site.status == status.OK else site.status,
        ]


def outlook(series: Series, forecasts: Forecasts, threshold: float) -> Outlook:
    """Sum up each site's last forecast."""
    last = np.flatnonzero(np.diff(forecasts.origins.site, append=-1) != 0)
    origins, table = forecasts.origins[last], forecasts.table(series)
    path, lowest, chance = (forecasts.columns[c][last] for c in ("do_forecast", "do_min", "p_low"))
    horizon = path.shape[1]
    now = np.append(series.do, np.nan)[series.latest(origins.clock)]
    already, known = now < threshold, np.isfinite(path[:, 0])
    lowest_in = np.column_stack([now, path]).argmin(axis=1)
    under_in = np.where(already, 0, (chance >= WARN).argmax(axis=1) + 1)
    heads = table[last * horizon].select("site", "time", "status").iter_rows()
    sites = []
    for i, (site, time, state) in enumerate(heads):
        under = already[i] or chance[i, -1] >= WARN
        # A low reading is news even where there is too little history to forecast from it.
        told = known[i] or already[i]
        sites.append(
            SiteOutlook(
                site,
                time,
                state,
                do=float(now[i]) if np.isfinite(now[i]) else None,
                lowest=float(np.fmin(lowest[i, -1], now[i])) if told else None,
                lowest_at=time + timedelta(hours=int(lowest_in[i] * known[i])) if told else None,
                under_from=time + timedelta(hours=int(under_in[i])) if under else None,
                p_low=(1.0 if already[i] else float(chance[i, -1])) if told else None,
            )
        )
    sites.sort(key=_gravity)
    ends = series.last_rows().clock[series.rows.site]
    latest = series.table["time"].max()
    assert isinstance(latest, datetime)
    today = datetime.now(UTC).replace(tzinfo=None)
    return Outlook(
        threshold=threshold,
        horizon=horizon,
        origins=len(forecasts.origins),
        expired=today - latest > timedelta(hours=horizon) + _FURTHEST_ZONE,
        sites=sites,
        table=table,
        recent=series.table.filter(ends - series.rows.clock <= 2 * DAY),
    )


def _gravity(site: SiteOutlook) -> tuple[bool, bool, float]:
    return not site.at_risk, not site.at_risk and site.status == status.OK, site.lowest or 0.0


def _when(time: datetime | None) -> str:
    return "-" if time is None else f"{time:%a %H:%M}"


def _chance(chance: float | None) -> str:
    if chance is None:
        return "-"
    if chance < 0.01:
        return "<1%"
    return ">99%" if 0.99 < chance < 1 else f"{chance:.0%}"
