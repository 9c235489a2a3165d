"""What is known of one pond: its sources, its aerator, and what the models make of it.

A `Pond` is stored as JSON by field name, so a new field of it or of a part needs a default.
"""

from collections.abc import Container
from dataclasses import dataclass, field
from typing import NamedTuple

from limnos.watch.facts import Estimate, Facts, Forecast, Reason, Stage
from limnos.watch.feed import Feed
from limnos.watch.limits import MARGIN, Limits
from limnos.watch.probe import RECOVERY, Probe
from limnos.watch.readings import REACH, Reading
from limnos.watch.water import Water

TOLERANCE = 1.0
"""A probe agrees with a hand meter if they are within this, in mg/L."""

_HAND_READINGS = 20


@dataclass
class HandReading:
    reading: Reading
    do: float
    probes: dict[str, float] = field(default_factory=dict)
    """What each probe read at the time."""
    ended: bool = False
    """Whether a probe that agreed has recovered since, or a person has called it wrong."""

    def agrees(self, probe: str) -> bool:
        return probe in self.probes and round(abs(self.probes[probe] - self.do), 6) <= TOLERANCE


class Aerator(NamedTuple):
    since: int
    on: bool
    said: bool = False
    """Whether this is a person's answer, and not a reading."""


@dataclass
class Pond:
    expected: int | None = None
    """Since when oxygen is expected from a probe, if it is."""
    probes: dict[str, Probe] = field(default_factory=dict)
    """By name. That of a pond's only probe is empty."""
    hands: list[HandReading] = field(default_factory=list)
    """The last few, in order of time. They are kept so that one can be removed again."""
    by_hand: bool = False
    """Whether it may be without a probe."""
    water: Water = field(default_factory=Water)
    heard: int | None = None
    """The time of the newest live reading of any kind."""
    logged: int | None = None
    """When a logger's reading of the water last arrived."""
    aerator: Aerator | None = None
    switchings: Feed | None = None
    estimate: Estimate | None = None
    forecast: Forecast | None = None
    vouched: tuple[int, int] | None = None
    """When a hand reading upheld the probe, and when the estimate last differed from it."""

    def observe(self, reading: Reading, limits: Limits) -> None:
        """Take a live reading, in order of arrival."""
        self.heard = max(reading.time, min(self.heard or 0, reading.received))
        self.water.observe(reading, limits)
        if reading.aerator is not None:
            self.switchings = self.switchings or Feed(reading.received)
            latest = self.switchings.take(reading._replace(do=None), limits)
            if latest and not (self.aerator and self.aerator[1:] == (reading.aerator, False)):
                self.aerator = Aerator(reading.time, reading.aerator)
        if reading.again:
            return
        if reading.hand:
            self.by_hand = True
            if reading.usable:
                self._observe_hand(reading)
        elif reading.do is not None or reading.temperature is not None or reading.aerator is None:
            self._observe_logger(reading, limits)

    def stage(self, limits: Limits) -> Stage:
        """That of the worst low that a source holds."""
        held = (probe.stage for probe in self.probes.values() if not probe.wrong)
        return max((*held, self.hand_stage(limits)))

    def hand_stage(self, limits: Limits) -> Stage:
        stage = Stage.NONE
        for hand in self.hands:
            stage = Stage.NONE if hand.ended else limits.stage(hand.do, stage)
        return stage

    def difference(self, probe: Probe) -> Facts | None:
        """How a probe differed from the hand meter, if it did when they were last compared."""
        name = probe.name or ""
        hand = next((hand for hand in reversed(self.hands) if name in hand.probes), None)
        if hand is None or hand.agrees(name):
            return None
        value, time = hand.probes[name], hand.reading.time
        return Facts(Reason.HAND_DIFFERS, value, time, other=hand.do, probe=probe.name)

    def keep_hands(self, stored: Container[tuple[int, float]]) -> None:
        """Forget the hand readings that are no longer stored, as if they had never been made."""
        kept = [hand for hand in self.hands if (hand.reading.stated, hand.do) in stored]
        gone = {hand.reading.time for hand in self.hands if hand not in kept}
        if self.vouched and self.vouched[0] in gone:
            self.vouched = None
        self.hands = kept

    def absorb(self, other: "Pond", site: str) -> None:
        """Take over the sources of the pond `site`, each still a source of its own."""
        own = [probe.latest[2:4] for probe in self.probes.values() if probe.latest]
        for probe in other.probes.values():
            # One that has sent the same reading under both names is here already.
            if not (probe.latest and probe.latest[2:4] in own):
                probe.name = merged_probe(site, probe.name)
                self.probes[probe.name] = probe
        for hand in other.hands:
            hand.probes = {merged_probe(site, name): do for name, do in hand.probes.items()}
            self._add_hand(hand)
        self.by_hand |= other.by_hand
        self.expected = self.expected or other.expected
        self.heard = max(self.heard or 0, other.heard or 0) or None
        self.logged = max(self.logged or 0, other.logged or 0) or None
        self.aerator = self.aerator or other.aerator
        self.water.absorb(other.water)

    def _observe_hand(self, reading: Reading) -> None:
        hand = HandReading(reading, reading.do or 0)
        self._add_hand(hand)
        for name, probe in self.probes.items():
            if (do := probe.beside(reading)) is not None:
                hand.probes[name] = do

    def _add_hand(self, hand: HandReading) -> None:
        """Of two for one moment the lower is last, and counts."""
        hands = sorted([*self.hands, hand], key=lambda each: (each.reading.time, -each.do))
        self.hands = hands[-_HAND_READINGS:]

    def _observe_logger(self, reading: Reading, limits: Limits) -> None:
        name = reading.probe or ""
        self.logged, self.expected = reading.received, self.expected or reading.received
        if name not in self.probes:
            if reading.do is None:
                return
            self.probes[name] = Probe(reading.received, name=reading.probe)
        probe = self.probes[name]
        before = probe.sound
        probe.observe(reading, limits)
        if probe.sound is not reading:
            return
        for hand in self.hands:
            first_since = before is None or before.time <= hand.reading.time
            if first_since and (do := probe.beside(hand.reading)) is not None:
                hand.probes[name] = do
        if self.hands and (hand := self.hands[-1]).agrees(name) and probe.recovered:
            do = (reading.do or 0) - max(hand.probes[name] - hand.do, 0)
            if do >= limits.threshold + MARGIN and reading.time - hand.reading.time >= RECOVERY:
                hand.ended = True
        if len(self.probes) > 1:  # One may have been replaced, or renamed.
            self.probes = {
                name: each
                for name, each in self.probes.items()
                if reading.received - each.arrived <= REACH or (each.low and not each.wrong)
            }


def merged_probe(site: str, probe: str | None) -> str:
    """What a probe of the pond `site` is called once that pond is part of another."""
    return f"{site} {probe}" if probe else site
