"""How a replay's messages would have served the farm."""

from bisect import bisect_left
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from statistics import median

import polars as pl

from limnos.monitor.config import Config
from limnos.results import Result
from limnos.watch import spells
from limnos.water.moments import SECOND
from limnos.words import (
    Page,
    Remark,
    Table,
    Tone,
    date_time,
    duration,
    sentences,
    shown,
    tr,
    tr_noop,
    trn,
)

AT_NIGHT = ~pl.col("time").dt.hour().is_between(6, 22, "left")

_AT_ONCE = timedelta(minutes=1)
_NIGHT, _ALREADY = timedelta(hours=14), timedelta(hours=3)
_KINDS = {
    "critical": tr_noop("Oxygen under the critical limit"),
    "low": tr_noop("Oxygen under the threshold"),
    "soon": tr_noop("Low soon"),
    "fault": tr_noop("Silence and other alerts"),
    "reminder": tr_noop("Reminders"),
    "cleared": tr_noop("Alerts that cleared"),
    "summary": tr_noop("Evening and morning messages"),
}
"""A message counts under the first of these that it holds."""


@dataclass(frozen=True)
class Spell:
    """One stretch of a pond under a limit."""

    site: str
    start: datetime
    lowest: float
    told: datetime | None
    """When a message first said that it was under the limit."""
    warned: datetime | None
    """When the evening's list or a "low soon" first gave notice of it beforehand."""


@dataclass(frozen=True)
class ReplayResult(Result):
    table: pl.DataFrame = field(repr=False)
    start: datetime
    end: datetime
    ponds: int
    days: int
    pond_days: int
    """The days on which each pond has a reading, summed."""
    acknowledge_seconds: float | None
    messages: int
    per_day: float
    per_night: float
    """From 22:00 to 06:00."""
    per_pond_day: float
    by_kind: dict[str, int]
    by_channel: dict[str, int]
    spells: int
    spells_told: int
    spells_warned: int
    """Those with notice beforehand."""
    spells_missed: int
    """Those with no notice beforehand and no message while they lasted."""
    critical_spells: int
    critical_told_at_once: int
    lead_minutes: float | None
    """The median notice of a spell that had any."""
    critical_lead_minutes: float | None
    """The median time from the first word of a spell to its fall under the critical limit."""
    missed: list[Spell]

    @property
    def verdict(self) -> str:
        return sentences(
            tr(
                "The service would have sent {day:.1f} messages a day, {night:.1f} of them at "
                "night. That is {pond:.2f} a day for each pond.",
                day=self.per_day,
                night=self.per_night,
                pond=self.per_pond_day,
            ),
            tr(
                "Falls under the critical limit that were told at once: {told:,} of {all:,}.",
                told=self.critical_told_at_once,
                all=self.critical_spells,
            )
            if self.critical_spells
            else tr("Oxygen never went under the critical limit."),
        )

    def page(self) -> Page:
        late = self.critical_spells - self.critical_told_at_once
        if self.acknowledge_seconds is None:
            answers = tr(
                "Nobody answers in this replay, so every alert is repeated until it clears."
            )
        else:
            span = duration(self.acknowledge_seconds)
            answers = tr("Each message is acknowledged after {span} in this replay.", span=span)
        remarks = [
            Remark(Tone.NOTE, "", answers),
            Remark(
                Tone.BAD,
                trn(
                    "{n:,} fall under the critical limit was not told at once.",
                    "{n:,} falls under the critical limit were not told at once.",
                    late,
                ),
                tr("Check that every pond has a channel with no after_minutes."),
            )
            if late
            else None,
        ]
        return Page(
            tr("What the service would have sent"),
            self.verdict,
            remarks,
            [self._spell_table(), self._kind_table(), self._channel_table(), self._missed_table()],
            facts={
                tr("Messages a day"): f"{self.per_day:.1f}",
                tr("Messages a night"): f"{self.per_night:.1f}",
                tr("Spells missed"): f"{self.spells_missed:,}",
            },
            about=tr("From {start} to {end}", start=date_time(self.start), end=date_time(self.end)),
        )

    def _spell_table(self) -> Table:
        def span(minutes: float | None) -> str:
            return "–" if minutes is None else duration(minutes * 60)

        rows = [
            (tr("Spells under the threshold"), f"{self.spells:,}"),
            (tr("Told while they lasted"), f"{self.spells_told:,}"),
            (tr("Warned of beforehand"), f"{self.spells_warned:,}"),
            (tr("Missed: neither told nor warned of"), f"{self.spells_missed:,}"),
            (tr("Median warning before the threshold"), span(self.lead_minutes)),
            (tr("Median warning before the critical limit"), span(self.critical_lead_minutes)),
        ]
        return Table(tr("Spells of low oxygen"), (), rows, answer=1)

    def _kind_table(self) -> Table:
        rows = [
            (tr(_KINDS[kind]), f"{count:,}", f"{count / self.days:.1f}")
            for kind, count in self.by_kind.items()
        ]
        header = (tr("The most urgent thing in it"), tr("Messages"), tr("Each day"))
        return Table(tr("Why messages were sent"), header, rows, answer=2)

    def _channel_table(self) -> Table | None:
        rows = [(name, f"{n:,}", f"{n / self.days:.1f}") for name, n in self.by_channel.items()]
        header = (tr("Channel"), tr("Messages"), tr("Each day"))
        return Table("", header, rows, answer=2) if len(rows) > 1 else None

    def _missed_table(self) -> Table | None:
        rows = [
            (each.site, date_time(each.start), shown(each.lowest, ".2f")) for each in self.missed
        ]
        header = (tr("Pond"), tr("Time"), tr("Lowest"))
        return Table(tr("Missed spells"), header, rows, left=2, answer=2, most=5) if rows else None


def scored(
    lines: pl.DataFrame, readings: pl.DataFrame, config: Config, acknowledge: int | None
) -> ReplayResult:
    """`lines` has a row for each pond in each line of each message, the most urgent line first."""
    low, critical = (_spells(lines, readings, config, limit) for limit in ("threshold", "critical"))
    # A row is named for its news, and not for a reminder that went along with that.
    news = (pl.col("event") == "reminder").arg_min()
    messages = lines.group_by("message", "time", "site", maintain_order=True).agg(
        pl.col("kind").get(news), pl.col("text").str.join(" "), pl.col("channel", "event").get(news)
    )
    sent = messages.unique("message")
    pond_days = readings.select("site", pl.col("time").dt.date()).unique()
    missed = sorted((s for s in low if not (s.told or s.warned)), key=lambda spell: spell.lowest)
    start, end = readings.select(a=pl.min("time"), b=pl.max("time")).row(0)
    days = (end.date() - start.date()).days + 1
    return ReplayResult(
        table=messages,
        start=start,
        end=end,
        ponds=readings["site"].n_unique(),
        days=days,
        pond_days=pond_days.height,
        acknowledge_seconds=None if acknowledge is None else acknowledge / SECOND,
        messages=sent.height,
        per_day=sent.height / days,
        per_night=sent.filter(AT_NIGHT).height / days,
        per_pond_day=sent.height / pond_days.height,
        by_kind=_by_kind(lines),
        by_channel={name: sent.filter(channel=name).height for name in config.channels},
        spells=len(low),
        spells_told=sum(spell.told is not None for spell in low),
        spells_warned=sum(spell.warned is not None for spell in low),
        spells_missed=len(missed),
        critical_spells=len(critical),
        critical_told_at_once=sum(bool(s.told and s.told - s.start <= _AT_ONCE) for s in critical),
        lead_minutes=_lead(low),
        critical_lead_minutes=_lead(critical),
        missed=missed,
    )


def _by_kind(messages: pl.DataFrame) -> dict[str, int]:
    kind, event = pl.col("kind"), pl.col("event")
    why = (
        pl.when(event.is_in(["reminder", "escalated"]))
        .then(pl.lit("reminder"))
        .when(event.is_in(["evening", "morning", "weekly"]))
        .then(pl.lit("summary"))
        .when(kind.is_in(list(_KINDS)))
        .then(kind)
        .otherwise(pl.lit("fault"))
        .cast(pl.Enum(list(_KINDS)))
    )
    firsts = messages.group_by("message").agg(why=why.min())["why"].sort()
    return dict(firsts.to_frame().group_by("why", maintain_order=True).len().iter_rows())


def _lead(found: list[Spell]) -> float | None:
    leads = [(spell.start - spell.warned).total_seconds() / 60 for spell in found if spell.warned]
    return median(leads) if leads else None


def _spells(lines: pl.DataFrame, readings: pl.DataFrame, config: Config, limit: str) -> list[Spell]:
    """Each pond's spells under its ``threshold`` or ``critical``, with what was said of them."""
    kind = pl.col("kind")
    tells = kind.is_in(["critical", "low"] if limit == "threshold" else ["critical"])
    warns = pl.col("warns") | (kind.is_in(["soon", "low"]) & ~tells)
    told, warned = (
        dict(lines.filter(which).group_by("site").agg("time").iter_rows())
        for which in (tells, warns)
    )
    levels = {site: getattr(config.pond(site).limits, limit) for site in readings["site"].unique()}
    found = []
    for level in sorted(set(levels.values())):
        own = readings.filter(pl.col("site").is_in([s for s in levels if levels[s] == level]))
        over: dict[str, datetime] = {}
        for site, start, end, lowest, lowest_at, _ in spells(own, level).iter_rows():
            # An estimate or a suspect reading may have had it told a little before it began.
            since = max(start - _ALREADY, over.get(site, datetime.min))
            over[site] = end or lowest_at + _ALREADY
            first_told = _first(told.get(site, []), min(since, start), over[site])
            first_warned = _first(warned.get(site, []), start - _NIGHT, start)
            found.append(Spell(site, start, lowest, first_told, first_warned))
    return found


def _first(times: list[datetime], since: datetime, before: datetime) -> datetime | None:
    place = bisect_left(times, since)
    return times[place] if place < len(times) and times[place] < before else None
