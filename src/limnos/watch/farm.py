"""Ponds with their alerts, from opening to closing. `policy` decides who is told of them."""

from collections.abc import Callable, Container, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import count

from limnos.watch.facts import Alert, Change, Estimate, Facts, Forecast, Kind, Reason, Stage
from limnos.watch.feed import LEAST_PATIENCE
from limnos.watch.limits import Limits
from limnos.watch.pond import Aerator, Pond
from limnos.watch.readings import Reading
from limnos.watch.rules import RULES, WATER, Over, Situation, Trouble, low_facts
from limnos.watch.state import PondState, state_of
from limnos.water.moments import HOUR, WEEK

_VOUCHES = 6 * HOUR
"""A hand reading speaks for a probe that the estimate doubts within this long."""
_ABSENT = {Reason.SILENT, Reason.NO_READING, Reason.PROBE_SILENT, Reason.MISSING}
_ABSENT |= {Reason(f"{kind}_stopped") for kind in WATER}


class Watch:
    """One pond with its open alerts."""

    def __init__(self, site: str, limits: Limits, ids: Iterator[int]) -> None:
        self.site, self.limits, self._ids = site, limits, ids
        self.pond = Pond()
        self.alerts: dict[Kind, Alert] = {}
        self.history: Reading | None = None
        """The newest oxygen that came as history. It raises nothing, and clears nothing."""
        self.filed: int | None = None
        """The time of the newest history of any kind."""
        self.unsaved = False
        """Whether `pond` has changed. Whoever stores it sets this back."""
        # What has happened since it was last judged. A batch of readings may fall and rise again.
        self._lowest: Reading | None = None
        self._fell = Stage.NONE
        self._ending: Facts | None = None
        self._aerator_stopped = self._taken_out = False

    @property
    def heard(self) -> int | None:
        """The time of the newest reading of any kind."""
        return max(filter(None, (self.pond.heard, self.filed)), default=None)

    @property
    def by_hand(self) -> bool:
        """Whether all that is known of its oxygen comes from a hand meter."""
        return not self.pond.probes and bool(
            self.pond.hands or (self.history and self.history.hand)
        )

    def situation(self, now: int) -> Situation:
        return Situation(self.pond, self.limits, self.alerts, now)

    def state(self, now: int, utc_offset: int | None = 0) -> PondState:
        return state_of(self.site, self.situation(now), self.history, self.heard, utc_offset)

    def observe(self, reading: Reading) -> None:
        """Take the next reading, in order of arrival."""
        if reading.history:
            self.filed = max(self.filed or 0, reading.time)
            if reading.usable and not (self.history and self.history.time > reading.time):
                self.history = reading
            return
        pond, limits = self.pond, self.limits
        before, aerator = pond.stage(limits), pond.aerator
        probe = None if reading.hand else pond.probes.get(reading.probe or "")
        # A low that comes when the probe's last is no longer current is a new fall.
        anew = probe and probe.low and reading.after(probe.low) > probe.patience(limits)
        pond.observe(reading, limits)
        self.unsaved = True
        if aerator and aerator.on and pond.aerator and not pond.aerator.on:
            self._aerator_stopped = True
        if reading.is_under(limits.threshold) and not (reading.again or (probe and probe.wrong)):
            do = reading.do or 0
            if self._lowest is None or do < (self._lowest.do or 0):
                self._lowest = reading
            if (stage := limits.stage(do)) > before or anew:
                self._fell, before = max(self._fell, stage), max(before, stage)
        if before and not pond.stage(limits):
            last = pond.hands[-1].reading if reading.hand else reading
            self._ending = Facts(Reason.RECOVERED, last.do, last.time)

    def recall(self, readings: Iterable[Reading]) -> None:
        """Work out what is known from readings that were judged before. None of them is news."""
        for reading in readings:
            self.observe(reading)
        self._lowest, self._fell, self._aerator_stopped = None, Stage.NONE, False

    def expect(self, now: int) -> None:
        """Wait for a probe from `now` on, if none has been heard."""
        if self.pond.expected is None:
            self.pond.expected, self.unsaved = now, True

    def foresee(self, estimate: Estimate | None, forecast: Forecast | None) -> None:
        """Take what the models make of the newest readings."""
        self.pond.estimate, self.pond.forecast = estimate, forecast or self.pond.forecast
        self.unsaved = True

    def aerate(self, moment: int | None) -> None:
        """Take a person's word that the aerator is on from `moment`. None takes it back."""
        aerator = self.pond.aerator
        if moment is not None and not (aerator and aerator.on and not aerator.said):
            self.pond.aerator = Aerator(moment, True, said=True)
        elif aerator and aerator.said:
            self.pond.aerator = None
        self.unsaved = True

    def keep_hands(self, stored: Container[tuple[int, float]]) -> None:
        """Forget the hand readings that a person has removed or corrected."""
        with self._revised(Reason.WITHDRAWN):
            self.pond.keep_hands(stored)

    def call_wrong(self, probe: str | None, *, hand: bool = False) -> bool:
        """Take a person's word that a source's low is wrong. False if it holds none."""
        pond, source = self.pond, self.pond.probes.get(probe or "")
        with self._revised(Reason.CALLED_WRONG):
            if hand and pond.hand_stage(self.limits):
                pond.hands[-1].ended, pond.hands[-1].probes = True, {}
            elif not hand and source and source.low:
                source.wrong = True
            else:
                return False
        return True

    def take_out(self, probe: str | None, quantity: Kind | None = None) -> bool:
        """Take a person's word that a probe is no longer in use. False if there is none such."""
        pond = self.pond
        with self._revised(Reason.TAKEN_OUT):
            gone = (
                pond.water.feeds.pop(quantity, None)
                if quantity
                else pond.probes.pop(probe or "", None)
            )
        if gone is None:
            return False
        for hand in () if quantity else pond.hands:
            hand.probes.pop(probe or "", None)
        pond.by_hand, self._taken_out = pond.by_hand or not pond.probes, True
        return True

    def give_up(self, now: int, lowest: float | None = None) -> None:
        """Its readings could not be judged, so it is blind. Their `lowest` still raises."""
        self.pond = Pond()
        if lowest is not None and 0 <= lowest < self.limits.threshold:
            self.observe(Reading(now, now, now, lowest, Reason.SUSPECT))
        self.observe(Reading(now, now, now, -1, Reason.FAILED))

    def next_check(self, now: int) -> int | None:
        """When the passing of time alone may next make it blind."""
        pond, limits = self.pond, self.limits
        times = [probe.fails_at(limits) for probe in pond.probes.values()]
        times += filter(None, (pond.water.stops_at(kind, limits) for kind in WATER))
        if pond.expected is not None and not pond.probes:
            times.append(pond.expected + (limits.silence or LEAST_PATIENCE) + 1)
        return min((time for time in times if time > now), default=None)

    def judge(self, now: int, *, starting: bool = False) -> list[Change]:
        """Open, update and close alerts. While `starting`, readings may yet be on their way."""
        self._weigh_estimate(now)
        changes: dict[Kind, Change] = {}
        at = self.situation(now)
        for kind, rule in RULES.items():
            ruling, change = rule(at), None
            if kind is Kind.LOW:
                change = self._low(ruling, now)
            elif type(ruling) is Trouble:
                if not (starting and ruling.facts.reason in _ABSENT):
                    change = self._raise(kind, ruling, now)
            elif ruling and kind in self.alerts:
                ending = Facts(Reason.TAKEN_OUT) if self._taken_out else ruling.facts
                change = self.close(kind, ending, now)
            if change:
                changes[kind] = change
        if self._aerator_stopped and (alarm := self._worst_alarm()):
            change = changes.get(alarm.kind, Change(alarm))
            changes[alarm.kind] = change._replace(news=max(change.news, alarm.stage))
        self._lowest, self._fell, self._ending = None, Stage.NONE, None
        self._aerator_stopped = self._taken_out = False
        return list(changes.values())

    def close(self, kind: Kind, ending: Facts, now: int) -> Change:
        alert = replace(self.alerts.pop(kind), closed=now, ending=ending)
        if alert.lowest is not None:
            alert = replace(alert, stage=max(self.limits.stage(alert.lowest), Stage.LOW))
        return Change(alert)

    def _raise(self, kind: Kind, trouble: Trouble, now: int) -> Change | None:
        facts, stage = trouble
        was = self.alerts.get(kind)
        if was is None:
            alert = Alert(next(self._ids), self.site, kind, stage, facts, now)
        else:
            # An alert that release 0.1 worded keeps its sentence until there is a newer reading.
            worded = was.facts.reason is Reason.RECORDED and was.facts.at in (None, facts.at)
            if stage is was.stage and (worded or facts == was.facts):
                return None
            alert = replace(was, stage=stage, facts=facts)
        self.alerts[kind] = alert
        return Change(alert, stage if was is None or stage > was.stage else Stage.NONE)

    def _low(self, ruling: Trouble | Over | None, now: int) -> Change | None:
        """As for any alert, but with the lowest value, and with a fall that is over already."""
        lows = [low_facts(self._lowest, self.limits.threshold)] if self._lowest else []
        held = type(ruling) is Trouble and (
            self.pond.stage(self.limits) or ruling.facts.reason is Reason.LOW_ESTIMATE
        )
        if self._ending and not held:
            ruling = Over(self._ending)
        change = None
        if type(ruling) is Trouble:
            change = self._raise(Kind.LOW, ruling, now)
            lows += [ruling.facts] if ruling.facts.reason is not Reason.RECOVERING else []
        elif lows and self._fell:
            change = self._raise(Kind.LOW, Trouble(lows[0], self._fell), now)
        if (alert := self.alerts.get(Kind.LOW)) is None:
            return None
        news = max(self._fell, change.news if change else Stage.NONE)
        for facts in lows:
            if alert.lowest is None or (facts.value or 0) < alert.lowest:
                alert = self.alerts[Kind.LOW] = replace(
                    alert, lowest=facts.value, lowest_at=facts.at
                )
                change = Change(alert)
        if type(ruling) is Over:
            return Change(self.close(Kind.LOW, ruling.facts, now).alert, news)
        return Change(alert, news) if change or news else None

    def _worst_alarm(self) -> Alert | None:
        """Of those that an aerator can help with."""
        alarms = (a for a in self.alerts.values() if a.is_alarm and a.kind not in WATER)
        return min(alarms, key=lambda alert: alert.kind.rank, default=None)

    def _weigh_estimate(self, now: int) -> None:
        """A hand reading that agrees with a probe outvotes the estimate, until that catches up."""
        pond, doubt = self.pond, self.alerts.get(Kind.DISAGREE)
        before, estimate = pond.vouched, pond.estimate
        differs = estimate.time if estimate and estimate.disagrees else None
        if pond.vouched:
            hand_time, last = pond.vouched[0], max(pond.vouched[1], differs or 0)
            pond.vouched = (hand_time, last) if now - last <= WEEK else None
        elif pond.hands and (differs or (doubt and doubt.facts.reason is Reason.SENSOR_DIFFERS)):
            hand = pond.hands[-1]
            recent = hand.reading.time >= (doubt.opened if doubt else now) - _VOUCHES
            if recent and any(map(hand.agrees, pond.probes)):
                pond.vouched = hand.reading.time, now
        self.unsaved |= pond.vouched != before

    @contextmanager
    def _revised(self, reason: Reason) -> Iterator[None]:
        """A person changes what is known. If that ends the low, `reason` is how it ended."""
        before = self.pond.stage(self.limits)
        yield
        self.unsaved = True
        if before and not self.pond.stage(self.limits):
            self._ending = Facts(reason)


class Farm:
    """Every pond's `Watch`. `limits_of` gives a pond's limits, or None if it is not watched."""

    def __init__(self, limits_of: Callable[[str], Limits | None], last_id: int = 0) -> None:
        self.watches: dict[str, Watch] = {}
        self._limits_of, self._ids = limits_of, count(last_id + 1)

    def watch(self, site: str) -> Watch | None:
        """A pond's watch, which is begun if the pond is new."""
        if site not in self.watches and (limits := self._limits_of(site)):
            self.watches[site] = Watch(site, limits, self._ids)
        return self.watches.get(site)
