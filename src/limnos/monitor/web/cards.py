"""What the dashboard shows of the ponds now. It decides nothing: `watch` has done that."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from limnos.models.forecast.wording import basis_text
from limnos.models.status import OK
from limnos.monitor.aeration import Need, Plan, aeration, planned
from limnos.monitor.farm_clock import FarmClock
from limnos.monitor.learning.predictions import PondOutlook
from limnos.monitor.notify.wording import answer_text
from limnos.watch import (
    Alert,
    Kind,
    PondState,
    Risk,
    describe,
    describe_alert,
    kind_word,
    oxygen_text,
    risk_word,
)
from limnos.watch.policy import Answer
from limnos.water.moments import SECOND
from limnos.words import clock_time, listed, sentences, tenths, tr, trn

Answers = Mapping[int, Sequence[Answer]]
"""Each alert's answers, oldest first, by its id."""

ORDER = (Risk.CRITICAL, Risk.LOW, Risk.SOON, Risk.UNKNOWN, Risk.WATCH, Risk.OK)
"""A pond that is going low comes before one that is unknown, which may have been so for weeks."""

_OF_OXYGEN = (Kind.LOW, Kind.AERATOR, Kind.SOON)


class OpenAlert(NamedTuple):
    id: int
    text: str
    answered: str
    of_oxygen: bool


class PastAlert(NamedTuple):
    id: int
    site: str
    day: str
    span: str
    level: str
    kind: str
    text: str
    ending: str
    answers: list[str]


class Headline(NamedTuple):
    level: str
    title: str
    why: str = ""
    tally: str = ""
    site: str | None = None


class TonightList(NamedTuple):
    rows: list[tuple[str, str, str]]
    unknown: str
    rest: str


def _answers(alert: Alert, answers: Answers, clock: FarmClock) -> list[str]:
    given = answers.get(alert.id, ())
    return [answer_text(each, clock.offset(each.time), each.time) for each in given]


def past_alert(alert: Alert, answers: Answers, clock: FarmClock) -> PastAlert:
    opened, offset = clock.wall(alert.opened), clock.offset(alert.opened)
    span = tr("since {time}", time=clock_time(opened))
    if alert.closed is not None:
        closed = clock.wall(alert.closed)
        end = f"{closed:%H:%M}" if closed.date() == opened.date() else f"{closed:%m-%d %H:%M}"
        span = f"{opened:%H:%M}" if alert.past else f"{opened:%H:%M} – {end}"
    level = {Kind.LOW: Risk.LOW, Kind.AERATOR: Risk.LOW, Kind.SOON: Risk.SOON}.get(alert.kind)
    critical = alert.kind is Kind.LOW and alert.critical
    ending = (
        describe(alert.ending, offset, alert.opened) if alert.ending and not alert.past else None
    )
    return PastAlert(
        alert.id,
        alert.site,
        opened.date().isoformat(),
        span,
        Risk.CRITICAL if critical else level or Risk.UNKNOWN,
        risk_word(Risk.CRITICAL) if critical else kind_word(alert),
        describe_alert(alert, offset, alert.opened),
        tr("How it ended: {text}", text=ending) if ending else "",
        _answers(alert, answers, clock),
    )


@dataclass(frozen=True)
class Card:
    """One pond. While the service is `blind`, newer readings may be waiting to be judged."""

    state: PondState
    open: list[Alert]
    predicted: PondOutlook | None
    answer: Answer | None
    """The one that holds for all its alarms."""
    clock: FarmClock
    blind: bool

    @property
    def site(self) -> str:
        return self.state.site

    @property
    def level(self) -> Risk:
        risk = self.state.risk
        return Risk.UNKNOWN if self.blind and risk in (Risk.OK, Risk.WATCH) else risk

    @property
    def word(self) -> str:
        return risk_word(self.level)

    @property
    def oxygen(self) -> str:
        state = self.state
        if state.do is None:
            return "?"
        if state.source == "estimated":
            return f"≈{tenths(state.do)}"
        return oxygen_text(state.do, state.limits.threshold, state.limits.critical)

    @property
    def source(self) -> str:
        state = self.state
        if state.time is None:
            last = state.last_time
            return "" if last is None else tr("last measured {time}", time=self.clock.text(last))
        time = self.clock.text(state.time)
        if state.source == "estimated":
            return tr("estimated at {time}", time=time)
        if state.suspect:
            return tr("in doubt, {time}", time=time)
        return tr("by hand at {time}", time=time) if state.hand else tr("at {time}", time=time)

    @property
    def reason(self) -> str:
        if self.level is not self.state.risk:
            return tr("The service cannot judge new readings just now.")
        return describe(self.state.facts, self.clock.offset(), self.clock.now)

    @property
    def why(self) -> str:
        """The reason, unless there is nothing to explain or an alert says it."""
        said = any(alert.facts.reason is self.state.facts.reason for alert in self.open)
        return "" if said or self.level is Risk.OK else self.reason

    @property
    def alerts(self) -> list[OpenAlert]:
        return [
            OpenAlert(
                alert.id,
                describe_alert(alert, self.clock.offset(), self.clock.now),
                answer_text(self.answer, self.clock.offset(), self.clock.now)
                if self.answer
                else "",
                alert.kind in _OF_OXYGEN,
            )
            for alert in self.open
        ]

    @cached_property
    def night(self) -> Plan:
        """Its row of tonight's list, if that still holds."""
        row = self.predicted.tonight if self.predicted else None
        if not row or row["do_min"] is None:
            return {}
        ahead = (planned(row, "min_at") or 0) > self.clock.now
        return row if self.state.forecast or (self.state.hand and ahead) else {}

    @property
    def outlook(self) -> str:
        """The forecast, or why there is none."""
        if night := self.night:
            lowest = tr(
                "Forecast: lowest about {do} mg/L, at {time}.",
                do=tenths(night["do_min"]),
                time=clock_time(self.clock.wall(planned(night, "min_at") or 0)),
            )
            return sentences(lowest, None if night["status"] == OK else basis_text(night["basis"]))
        if self.state.source != "measured":
            return tr("There is no forecast without a current measurement of oxygen.")
        cause = self.predicted.no_forecast() if self.predicted else None
        return cause or tr("The forecast is being worked out.")

    @property
    def revision(self) -> str:
        """It changes when the chart should, though no reading was stored."""
        made = self.predicted.tonight.get("time") if self.predicted and self.night else None
        return f"{made} {self.state.source} {self.clock.now // (900 * SECOND)}"

    @property
    def probes(self) -> list[tuple[str, str, bool]]:
        rows = []
        for probe in self.state.probes:
            if probe.fault:
                text = describe(
                    probe.fault._replace(probe=None), self.clock.offset(), self.clock.now
                )
            elif probe.do is not None and probe.time is not None:
                do = oxygen_text(probe.do, self.state.limits.threshold)
                text = tr("{do} mg/L at {time}", do=do, time=self.clock.text(probe.time))
            else:
                continue
            rows.append((probe.name or tr("Oxygen probe"), text, probe.fault is not None))
        return rows

    @property
    def aerator(self) -> str:
        if self.state.aerator is None:
            return tr("It is not known whether the aerator is running.")
        return (
            tr("The aerator is running.") if self.state.aerator else tr("The aerator is stopped.")
        )


def headline(cards: Sequence[Card]) -> Headline:
    """The pond that most needs someone, why and how soon. `cards` are worst first."""
    if not cards:
        return Headline(Risk.UNKNOWN, tr("No readings yet"))

    def urgency(card: Card) -> tuple[int, int]:
        due = card.state.under_from if card.level in (Risk.SOON, Risk.WATCH) else None
        return ORDER.index(card.level), due or 2**62

    first = min(cards, key=urgency)
    if first.level is Risk.OK:
        title = trn("The pond is OK", "All {n:,} ponds are OK", len(cards))
        return Headline(Risk.OK, title)
    counts = Counter(card.level for card in cards)
    tally = " · ".join(f"{risk_word(level)} {counts[level]:,}" for level in ORDER if counts[level])
    title = tr("{site}: {state}", site=first.site, state=first.word)
    return Headline(first.level, title, first.reason, tally if cards[1:] else "", first.site)


def tonight_list(cards: Sequence[Card], clock: FarmClock) -> TonightList:
    """The ponds to aerate, the earliest first; those that are unknown; and the rest."""
    starts, unknown, rest = [], [], []
    for card in cards:
        night = card.night
        need, start = aeration(card.state, night)
        if start is not None:
            when = tr("now") if start <= clock.now else clock_time(clock.wall(start))
            when = tr("running") if card.state.aerator else when
            starts.append((start, (card.site, when, tenths(night.get("do_min")))))
        elif need is Need.NONE and not card.blind:
            rest.append(card.site)
        else:
            unknown.append(card.site)
    starts.sort(key=lambda pair: pair[0])
    return TonightList(
        [row for _, row in starts],
        tr("Not known, so check by hand: {sites}.", sites=listed(unknown, 8)) if unknown else "",
        tr("No aerator is expected to be needed: {sites}.", sites=listed(rest, 8)) if rest else "",
    )
