"""A pond's pH, temperature and un-ionised ammonia, against its limits."""

from dataclasses import dataclass, field

from limnos.watch.facts import Facts, Kind, Reason
from limnos.watch.feed import Feed
from limnos.watch.limits import Limits
from limnos.watch.readings import REACH, Reading
from limnos.water.ammonia import free_ammonia
from limnos.water.moments import HOUR

_TOGETHER = 3 * HOUR
"""The pH and temperature that ammonia is worked out from are at most this far apart."""


@dataclass
class Water:
    latest: dict[Kind, tuple[int, float]] = field(default_factory=dict)
    """Each quantity's newest time and value."""
    beyond: dict[Kind, Facts] = field(default_factory=dict)
    """Those that have passed a limit, and have not come clearly back."""
    feeds: dict[Kind, Feed] = field(default_factory=dict)
    """Those that a logger sends."""
    left_out: dict[Kind, int] = field(default_factory=dict)
    """For how long, by its own clock, a logger has been sending its oxygen without one of them."""
    nh3n: tuple[int, float] | None = None

    def observe(self, reading: Reading, limits: Limits) -> None:
        time = reading.time
        for kind, value in ((Kind.TEMPERATURE, reading.temperature), (Kind.PH, reading.ph)):
            if self._is_newest(kind, value, reading, limits):
                self._measure(kind, time, value or 0, limits)
        if self._is_newest(Kind.AMMONIA, reading.nh3n, reading, limits):
            self.nh3n = time, reading.nh3n or 0
        # Ammonia is tested now and then, and its toxic share follows the pH from hour to hour.
        if self.nh3n and time - self.nh3n[0] <= REACH:
            ph, temperature = self.latest.get(Kind.PH), self.latest.get(Kind.TEMPERATURE)
            if ph and temperature and time - min(ph[0], temperature[0]) <= _TOGETHER:
                ammonia = free_ammonia(self.nh3n[1], ph[1], temperature[1])
                self._measure(Kind.AMMONIA, max(ph[0], self.nh3n[0]), ammonia, limits)

    def stops_at(self, kind: Kind, limits: Limits) -> int | None:
        """From when a logged quantity has stopped coming, if one of the limits needs it."""
        feed = self.feeds.get(kind)
        if feed is None or not feed.interval or feed.by_hand:
            return None
        if limits.range(kind) == (None, None) and not (limits.ammonia_max and self.nh3n):
            return None
        patience = feed.patience(limits)
        return feed.arrived + (0 if self.left_out.get(kind, 0) > patience else patience + 1)

    def forget(self, kind: Kind) -> None:
        del self.feeds[kind]
        self.beyond.pop(kind, None)

    def _is_newest(self, kind: Kind, value: float | None, reading: Reading, limits: Limits) -> bool:
        feed = self.feeds.get(kind)
        if value is None:
            last = feed and not reading.hand and feed.latest
            if last and last.probe == reading.probe and None not in (last.do, reading.do):
                self.left_out[kind] = reading.stated - last.stated
            return False
        if reading.hand:
            return reading.time >= self.latest.get(kind, (0, 0))[0]
        if feed is None:
            feed = self.feeds[kind] = Feed(reading.received)
        self.left_out.pop(kind, None)
        return feed.take(reading, limits)

    def _measure(self, kind: Kind, time: int, value: float, limits: Limits) -> None:
        self.latest[kind] = time, value
        least, most = limits.range(kind)
        margin = 0.1 if kind is Kind.PH else 0.5 if kind is Kind.TEMPERATURE else (most or 0) / 5
        known = self.beyond.pop(kind, None)
        for limit, sign in ((least, -1), (most, 1)):
            if limit is not None and (excess := sign * (value - limit)) > 0:
                self.beyond[kind] = Facts(Reason(kind.value), value, time, limit)
            elif known and known.limit == limit and excess > -margin:
                self.beyond.setdefault(kind, known)
