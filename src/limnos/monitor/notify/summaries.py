"""The evening's list, the morning's summary and the weekly review, as lines for one channel."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from limnos.monitor.aeration import Need, Plan, aeration
from limnos.monitor.farm_clock import FarmClock
from limnos.monitor.notify.wording import after_colon, answer_text
from limnos.monitor.review import WeeklyReview
from limnos.watch import (
    Alert,
    Kind,
    PondState,
    Risk,
    describe,
    describe_alert,
    moment_text,
    oxygen_text,
)
from limnos.watch.nights import Night, Stretch
from limnos.watch.policy import Answer
from limnos.words import clock_time, listed, sentences, tr, tr_noop

MOST = 60
"""The ponds that one summary gives a line of their own."""

_UNKNOWN = tr_noop("Oxygen is unknown, so measure by hand: {sites}.")


class Entry(NamedTuple):
    text: str
    sites: tuple[str, ...] = ()
    warns: bool = False
    reassures: bool = False


class PondMorning(NamedTuple):
    state: PondState
    night: Night
    open: list[Alert]
    answer: Answer | None

    @property
    def was_low(self) -> bool:
        lowest = self.night.lowest
        return lowest is not None and lowest.is_under(self.state.limits.threshold)


def _about(site: str, *parts: str | None, warns: bool = False) -> Entry:
    text = tr("{site}: {text}", site=site, text=after_colon(sentences(*parts)))
    return Entry(text, (site,), warns)


def _naming(message: str, sites: Sequence[str], **tone: bool) -> Iterator[Entry]:
    """Twenty ponds to a line, so that none is cut off."""
    for first in range(0, len(sites), 20):
        some = tuple(sites[first : first + 20])
        yield Entry(tr(message, sites=listed(some)), some, **tone)


def evening(
    states: Sequence[PondState], plans: Mapping[str, Plan], clock: FarmClock
) -> Iterator[Entry]:
    """`states` are worst first."""
    needs = {state.site: aeration(state, plans.get(state.site, {})) for state in states}
    sites = {need: [site for site in needs if needs[site].need is need] for need in Need}
    aerate = [state for state in states if needs[state.site].start]
    aerate.sort(key=lambda state: needs[state.site].start or 0)
    counts = {"aerate": len(aerate), "all": len(states)}
    title = tr("TONIGHT. Ponds to aerate: {aerate:,} of {all:,}.", **counts)
    doubtful = len(sites[Need.UNKNOWN]) + len(sites[Need.NO_FORECAST])
    yield Entry(sentences(title, tr("In doubt: {count:,}.", count=doubtful) if doubtful else None))
    for state in aerate[:MOST]:
        (need, time), plan = needs[state.site], plans.get(state.site, {})
        start = tr("Aerate now.") if need is Need.LOW else tr("Start the aerator now.")
        why = describe(state.facts, state.utc_offset)
        if time and time > state.now:
            start = tr("Start the aerator by {time}.", time=clock_time(clock.wall(time)))
        if need is Need.LATER and plan.get("aerate_from") and state.risk is not Risk.SOON:
            why = tr(
                "The lowest will be about {do} mg/L (chance of going under {limit:g}: "
                "{chance:.0%}).",
                do=oxygen_text(int(plan["do_min"] * 10) / 10),
                limit=state.limits.threshold,
                chance=min(plan["p_low"], 0.99),
            )
        yield _about(state.site, start, why, warns=True)
    more = [state.site for state in aerate[MOST:]]
    yield from _naming(tr_noop("Also to aerate (see the dashboard): {sites}."), more, warns=True)
    yield from _naming(_UNKNOWN, sites[Need.UNKNOWN])
    yield from _naming(
        tr_noop("No reliable forecast, so keep watch: {sites}."), sites[Need.NO_FORECAST]
    )
    yield from _naming(
        tr_noop("Aeration will probably not be needed: {sites}."), sites[Need.NONE], reassures=True
    )


def morning(
    ponds: Sequence[PondMorning], since: int, outages: Sequence[Stretch], clock: FarmClock
) -> Iterator[Entry]:
    """`ponds` are worst first."""
    lows = [pond for pond in ponds if pond.was_low]
    counts = {"low": len(lows), "all": len(ponds), "since": moment_text(since, clock.offset(since))}
    yield Entry(tr("MORNING. Ponds that went low since {since}: {low:,} of {all:,}.", **counts))
    for outage in outages:
        yield Entry(sentences(_unwatched(outage, clock), tr("The service was not running.")))
    lows.sort(key=lambda pond: (pond.night.lowest and pond.night.lowest.do) or 0)
    entries, unknown, quiet = [], [], []
    for pond in [*lows, *(pond for pond in ponds if not pond.was_low)]:
        if told := list(_night(pond, clock)):
            entries.append(_about(pond.state.site, *told))
        elif pond.state.risk is Risk.UNKNOWN or pond.night.lowest is None:
            unknown.append(pond.state.site)
        else:
            quiet.append(pond.state.site)
    yield from entries[:MOST]
    more = [entry.sites[0] for entry in entries[MOST:]]
    yield from _naming(
        tr_noop("Also low, at fault or not watched (see the dashboard): {sites}."), more
    )
    yield from _naming(_UNKNOWN, unknown)
    yield from _naming(tr_noop("No low reading: {sites}."), quiet, reassures=True)


def _night(pond: PondMorning, clock: FarmClock) -> Iterator[str]:
    """What there is to say of a pond, if anything."""
    state, lowest, offset = pond.state, pond.night.lowest, clock.offset()
    if pond.was_low and lowest:
        value = oxygen_text(lowest.do or 0, state.limits.threshold)
        at = moment_text(lowest.date, clock.offset(lowest.date))
        yield tr("Oxygen fell to {value} mg/L at {at}.", value=value, at=at)
        if state.source == "measured" and not any(a.kind is Kind.LOW for a in pond.open):
            value = oxygen_text(state.do or 0, state.limits.threshold)
            yield tr("It is now {value}.", value=value)
    for alert in pond.open:
        yield describe(alert.facts, offset) if pond.was_low else describe_alert(alert, offset)
    still = {alert.facts.reason for alert in pond.open}
    yield from (describe(facts, offset) for facts in pond.night.beyond if facts.reason not in still)
    yield from (_unwatched(stretch, clock) for stretch in pond.night.unwatched)
    if pond.answer:
        yield answer_text(pond.answer, offset)


def _unwatched(stretch: Stretch, clock: FarmClock) -> str:
    since, until = (moment_text(moment, clock.offset(moment)) for moment in stretch)
    return tr("Oxygen was not watched from {since} to {until}.", since=since, until=until)


def weekly(review: WeeklyReview) -> Iterator[Entry]:
    yield Entry(tr("THE WEEK. {verdict}", verdict=review.verdict))
    for pond in review.ponds[:MOST]:
        yield Entry(pond.line, (pond.site,))
