"""Who is told of each alert, and when: rules five and six. It changes no alert.

News goes at once. Only if news of the same kind has just gone does it wait for the rest of that
window, and low oxygen never waits. An alarm is then repeated, and goes up the chain of channels,
until a person answers for its pond.
"""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum, auto
from typing import NamedTuple

from limnos.watch.facts import Alert, Change, Estimate, Kind, Reason, Stage
from limnos.watch.farm import Farm
from limnos.watch.rules import WATER
from limnos.water.moments import HOUR, MINUTE

_ANSWERS_HOLD = {True: HOUR, False: 6 * HOUR}
"""By whether the pond's oxygen is critical."""


class Event(StrEnum):
    """Why a line is sent. The database holds these values."""

    OPENED = auto()
    WORSE = auto()
    REMINDER = auto()
    ESCALATED = auto()
    CLOSED = auto()
    EVENING = auto()
    MORNING = auto()
    WEEKLY = auto()


ASKING = (Event.OPENED, Event.WORSE, Event.REMINDER, Event.ESCALATED)
"""The lines that ask for an answer."""


class AnswerKind(StrEnum):
    SEEN = auto()
    AERATOR_ON = auto()
    SNOOZE = auto()
    UNDONE = auto()
    HAND = auto()
    """Release 0.2 took a good hand reading for an answer."""


class Answer(NamedTuple):
    kind: AnswerKind
    by: str | None
    time: int
    until: int | None = None
    """The end of a snooze."""


class News(NamedTuple):
    event: Event
    alert: Alert
    due: int


class Notice(NamedTuple):
    """That one channel is to be told of one alert, with what else bears on it."""

    channel: str
    event: Event
    alert: Alert
    estimate: Estimate | None = None
    aerator: bool | None = None


@dataclass
class Thread:
    """The messages about one pond. It is stored as JSON, so a new field needs a default."""

    news: dict[Kind, News] = field(default_factory=dict)
    """What waits to be sent."""
    asked: int | None = None
    """Since when it has asked for an answer."""
    sent: int = 0
    escalated: list[str] = field(default_factory=list)
    """The channels that were told because nobody answered."""
    answer: Answer | None = None
    """The last one. It holds for the alerts that it `covers`, and `until` then."""
    covers: list[int] = field(default_factory=list)
    until: int = 0


class Settings(NamedTuple):
    channels: Callable[[str], Sequence[tuple[str, int]]]
    """A pond's channels, each with how long an alarm must go unanswered to reach it."""
    remind: int = 15 * MINUTE
    share: int = 0
    morning: bool = True
    """Whether there is a morning's summary to leave things to."""


class Policy:
    """What a call leaves to be sent or stored gathers in the last four attributes."""

    def __init__(self, settings: Settings, farm: Farm, threads: Mapping[str, Thread]) -> None:
        self.settings, self.farm, self.threads = settings, farm, dict(threads)
        self._windows: dict[Kind | None, int] = {}
        """When news of each kind last went. None stands for the end of an alarm."""
        self.notices: list[Notice] = []
        self.touched: set[str] = set()
        self.answers: list[tuple[int, Answer]] = []
        self.acknowledged: dict[int, int | None] = {}

    def step(self, changes: Sequence[Change], now: int) -> None:
        """Take the alerts that changed, and send what is due."""
        for alert, news in changes:
            if news >= (Stage.CHECK if self.settings.morning else Stage.NOTE):
                self._tell(alert, news, now)
            elif alert.closed is not None:
                self._end(alert, now)
            elif alert.kind in (waiting := self._thread(alert.site).news):
                waiting[alert.kind] = waiting[alert.kind]._replace(alert=alert)
        sites = dict.fromkeys([*(alert.site for alert, _ in changes), *self._troubled()])
        times = {site: self._due(site, now) for site in sites}
        if any(time is not None and time <= now for time in times.values()):
            for site in times:
                self._send(site, now)

    def next_due(self, now: int) -> int | None:
        """When `step` will next have something to do, if no alert changes."""
        times = [self._due(site, now) for site in self._troubled()]
        times += [thread.until for thread in self.threads.values() if thread.covers]
        return min(filter(None, times), default=None)

    def answer(self, site: str, answer: Answer) -> bool:
        """Take a person's answer for all that is wrong with a pond. False if nothing is."""
        watch, thread = self.farm.watches.get(site), self._thread(site)
        if watch is None or not watch.alerts:
            return False
        ids, last = sorted(alert.id for alert in watch.alerts.values()), thread.answer
        if answer.kind is AnswerKind.UNDONE:
            if last and last.kind is AnswerKind.AERATOR_ON and thread.covers:
                watch.aerate(None)
            self.answers += [(id, answer) for id in ids if id in thread.covers]
            if thread.covers:
                self._ask(site, answer.time)
                thread.answer, thread.sent = None, answer.time
            return True
        same = last and (last.kind, last.by) == answer[:2] and thread.covers == ids
        if last and same and answer.time - last.time < MINUTE and last.until == answer.until:
            return True  # A second tap.
        if answer.kind is AnswerKind.AERATOR_ON:
            watch.aerate(answer.time)
        critical = watch.alerts[Kind.LOW].critical if Kind.LOW in watch.alerts else False
        thread.answer, thread.covers = answer, ids
        thread.until = answer.until or answer.time + _ANSWERS_HOLD[critical]
        thread.asked, thread.escalated = None, []
        self.answers += [(id, answer) for id in ids]
        self.acknowledged |= dict.fromkeys(ids, answer.time)
        self.touched.add(site)
        return True

    def answer_to(self, alert: Alert) -> Answer | None:
        """The answer that holds for an open alert."""
        thread = self.threads.get(alert.site)
        return thread.answer if thread and alert.id in thread.covers else None

    def unanswered(self, site: str) -> list[Alert]:
        """A pond's alarms that no answer holds for."""
        covered = self._thread(site).covers
        return [alert for alert in self._open(site) if alert.is_alarm and alert.id not in covered]

    def _repeated(self, site: str) -> list[Alert]:
        """A low whose source reads clear only waits for the next reading, so it wakes nobody."""
        return [
            alert
            for alert in self.unanswered(site)
            if alert.facts.reason is not Reason.RECOVERING
            or (alert.facts.value or 0) < (alert.facts.limit or 0)
        ]

    def _thread(self, site: str) -> Thread:
        return self.threads.get(site) or self.threads.setdefault(site, Thread())

    def _open(self, site: str) -> Collection[Alert]:
        return watch.alerts.values() if (watch := self.farm.watches.get(site)) else ()

    def _troubled(self) -> list[str]:
        waiting = (site for site, thread in self.threads.items() if thread.news)
        return list(
            dict.fromkeys([*(s for s, w in self.farm.watches.items() if w.alerts), *waiting])
        )

    def _tell(self, alert: Alert, stage: Stage, now: int) -> None:
        thread = self._thread(alert.site)
        if stage >= Stage.WARNING:
            thread.sent = now if thread.asked is None else thread.sent
            self._ask(alert.site, now)
            thread.news = {k: n for k, n in thread.news.items() if n.event is not Event.CLOSED}
        # A fall is "worse" only if it goes lower than anyone has been told.
        deeper = (
            alert.kind is Kind.LOW and alert.lowest_at == alert.facts.at and alert.closed is None
        )
        worse = deeper and alert.opened != now
        alert = replace(alert, stage=max(alert.stage, stage))
        self._queue(News(Event.WORSE if worse else Event.OPENED, alert, now), alert.kind)

    def _end(self, alert: Alert, now: int) -> None:
        site, thread = alert.site, self._thread(alert.site)
        untold = thread.news.pop(alert.kind, None)
        self.touched.add(site)
        waited_for = alert.is_alarm and thread.asked is not None and alert.id not in thread.covers
        handed_on = alert.ending and alert.ending.reason in (Reason.NOW_LOW, Reason.MERGED)
        # No good news of a pond goes out while its oxygen is still in doubt.
        troubled = any(each.is_alarm and each.kind not in WATER for each in self._open(site))
        if (waited_for or not self.settings.morning) and not (untold or handed_on or troubled):
            self._queue(News(Event.CLOSED, alert, now), None)

    def _queue(self, news: News, window: Kind | None) -> None:
        thread, now = self._thread(news.alert.site), news.due
        last, urgent = (
            self._windows.get(window),
            news.alert.stage >= Stage.LOW and window is not None,
        )
        if last is not None and 0 <= now - last < self.settings.share and not urgent:
            news = news._replace(due=last + self.settings.share)
        thread.news[news.alert.kind] = news
        self.touched.add(news.alert.site)

    def _ask(self, site: str, now: int) -> None:
        """End the pond's answer, if it has one, and wait for a new one."""
        thread = self._thread(site)
        self.acknowledged |= {a.id: None for a in self._open(site) if a.id in thread.covers}
        thread.covers, thread.asked = [], thread.asked or now
        self.touched.add(site)

    def _due(self, site: str, now: int) -> int | None:
        """When a pond's next line is. A clock that has been set back holds nothing up."""
        thread = self._thread(site)
        if not self._open(site):
            thread.covers = []
        if (
            thread.covers
            and thread.answer
            and not thread.answer.time - MINUTE <= now < thread.until
        ):
            self._ask(site, now)
            thread.sent = 0
        times = [
            news.due if news.due - now <= self.settings.share else now
            for news in thread.news.values()
        ]
        if not self.unanswered(site):
            thread.asked, thread.escalated = None, thread.escalated if thread.news else []
            return min(times, default=None)
        if thread.asked is None or now < max(thread.asked, thread.sent) - MINUTE:
            thread.asked, thread.sent = now, 0
        if not self._repeated(site):
            return min(times, default=None)
        times.append(thread.sent + self.settings.remind)
        higher = (
            after
            for name, after in self.settings.channels(site)
            if after and name not in thread.escalated
        )
        return min([*times, *(thread.asked + after for after in higher)])

    def _send(self, site: str, now: int) -> None:
        """A message is going out. Waiting news goes along, and any reminder that is half due."""
        thread, unanswered = self._thread(site), self._repeated(site)
        lines = {kind: (news.event, news.alert) for kind, news in thread.news.items()}
        for event, alert in lines.values():
            self._windows[None if event is Event.CLOSED else alert.kind] = now
        if now - thread.sent >= self.settings.remind / 2:
            lines = {alert.kind: (Event.REMINDER, alert) for alert in unanswered} | lines
        waited = -1 if thread.asked is None else now - thread.asked
        said: list[tuple[str, Event, Alert]] = []
        for channel, after in self.settings.channels(site):
            if not after or channel in thread.escalated:
                said += [(channel, *line) for line in lines.values()]
            elif waited >= after:
                said += [(channel, Event.ESCALATED, alert) for alert in unanswered]
                thread.escalated.append(channel)
        if not (lines or said):
            return
        at = watch.situation(now) if (watch := self.farm.watches.get(site)) else None
        beside = (at.stand_in, at.aerator) if at else (None, None)
        self.notices += [Notice(*each, *beside) for each in said]
        if unanswered and all(alert.kind in lines for alert in unanswered):
            thread.sent = now
        thread.news, thread.escalated = {}, thread.escalated if thread.asked else []
        self.touched.add(site)
