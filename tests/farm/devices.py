"""Simulated loggers: their probes, their clocks and their links, and how each goes wrong."""

from dataclasses import dataclass
from datetime import UTC
from random import Random

from .terms import DAY, HOUR, START, Reading, Settings, clock_text
from .water import SATURATION, temperature

PROBE_FAULTS = ("frozen", "percent", "coarse", "drift", "code", "no oxygen")
OTHER_FAULTS = ("dead", "dead", "no temperature", "calibrating", "lossy", "backlog", "backlog")
HARMLESS_FAULTS = ("clock off", "clock off", "clock reset", "clock still", "repeats", "delay")
"""None of these is a reason to wake anybody."""

_CLOCK_ERRORS = (-8 * HOUR, -8 * HOUR, -HOUR, -HOUR, HOUR, 8 * HOUR, -DAY, 365 * DAY, -30 * DAY)


@dataclass(frozen=True)
class Fault:
    kind: str
    start: int
    end: int
    size: float = 0

    @classmethod
    def draw(cls, random: Random, kind: str, end: int) -> "Fault":
        start = random.randrange(START + 2 * HOUR, end)
        length = random.choice([20, HOUR, 3 * HOUR, 6 * HOUR, 12 * HOUR, end])
        size = 0.0
        if kind == "clock off":
            size = random.choice([*_CLOCK_ERRORS, *(random.randint(-900, 900) for _ in range(4))])
            if random.random() < 0.5:
                start, length = 0, random.choice([end, end, start])
        elif kind == "drift":
            size = round(random.uniform(-4, 4), 1)
        elif kind == "code":
            size = random.choice([0.0, -9999.0])
        elif kind == "delay":
            length = 20
        elif kind == "percent":
            length = min(length, 12 * HOUR)
        return cls(kind, start, start + length, size)

    def __str__(self) -> str:
        size = f" ({self.size:g})" if self.size else ""
        return f"{self.kind}{size} until {clock_text(self.end)}"


class Device:
    """`name` is None for the only probe of a pond. `depth` is its share of the surface's oxygen."""

    def __init__(
        self, random: Random, pond: str, name: str | None, faults: list[Fault], depth: float = 1
    ) -> None:
        self.pond, self.name, self.faults, self.depth = pond, name, faults, depth
        self.interval = 15
        self.has_relay = False
        self.dated = True
        self.card: list[Reading] = []
        """All that it has measured, as on its memory card."""
        self._random = random
        self._digits = random.choice([1, 2, 2])
        self._flush = random.choice(["at once", "at once", "oldest first", "newest first"])
        self._unsent: list[Reading] = []

    def measure(self, now: int, do: float, aerator: bool, settings: Settings) -> None:
        faults = self._faults_at(now)
        if now % self.interval or "dead" in faults:
            return
        water = do * self.depth
        fault = next((kind for kind in PROBE_FAULTS if kind in faults), "")
        if fault == "frozen" and self.card[-1].fault in ("code", "no oxygen"):
            fault = "no oxygen"
        value = self._oxygen(water, fault, faults)
        warmth = round(temperature(now) + self._random.gauss(0, 0.03), 2)
        if value == 0:
            warmth = 0.0
        elif "no temperature" in faults:
            warmth = None
        reading = Reading(
            self.pond,
            self.name or "probe",
            now,
            self._stamp(now, faults, settings),
            value,
            water,
            warmth,
            aerator if self.has_relay else None,
            self.interval,
            fault,
            "calibrating" in faults,
        )
        self.card.append(reading)
        if not self.dated:  # With no clock, it keeps nothing for later.
            self._unsent.clear()
        if not ("lossy" in faults and self._random.random() < 0.4):
            self._unsent.append(reading)

    def send(self, now: int) -> list[Reading]:
        """What it sends now that the service can be reached."""
        if not self._unsent:
            return []
        faults = self._faults_at(now)
        if faults.keys() & {"backlog", "delay", "dead"}:
            return []
        if self._flush == "oldest first":
            sent = self._unsent[:6]
        elif self._flush == "newest first":
            sent = self._unsent[:-4:-1]
        else:
            sent = self._unsent
        self._unsent = [reading for reading in self._unsent if reading not in sent]
        if "repeats" in faults and self.dated:
            sent = [*sent, self._random.choice(self.card[-30:])]
        return sent

    def _oxygen(self, water: float, fault: str, faults: dict[str, Fault]) -> float | None:
        value = round(max(water + self._random.gauss(0, 0.03), 0.1), self._digits)
        match fault:
            case "frozen":
                return self.card[-1].do
            case "percent":
                return round(100 * value / SATURATION, 1)
            case "coarse":
                return max(float(round(value)), 0.5)
            case "drift":
                return round(max(value + faults[fault].size, 0.1), 2)
            case "code":
                return faults[fault].size
            case "no oxygen":
                return None
        return value

    def _faults_at(self, now: int) -> dict[str, Fault]:
        return {fault.kind: fault for fault in self.faults if fault.start <= now < fault.end}

    def _stamp(self, now: int, faults: dict[str, Fault], settings: Settings) -> int | None:
        if not self.dated:
            return None
        if reset := faults.get("clock reset"):
            return now - reset.start - int(settings.dated(0).timestamp()) // 60
        if still := faults.get("clock still"):
            return still.start
        return now + (int(faults["clock off"].size) if "clock off" in faults else 0)


@dataclass
class Gateway:
    """Posts the rows of its devices in one request. A modem is a gateway for one device."""

    devices: list[Device]
    outages: list[Fault]
    name_key: str = "probe"
    """The key under which a row names its device."""
    zone: str = "farm"
    """How it writes times: with the offset of the "farm", in "UTC", or with "none"."""
    site: str | None = None
    """A modem names its pond in the address, and not in its rows."""

    def send(self, now: int) -> list[Reading]:
        if any(outage.start <= now < outage.end for outage in self.outages):
            return []
        return [reading for device in self.devices for reading in device.send(now)]

    def row(self, reading: Reading, settings: Settings) -> dict:
        row = {} if self.site else {"site": reading.pond}
        if reading.stamp is not None:
            time = settings.dated(reading.stamp)
            written = {"farm": time, "UTC": time.astimezone(UTC), "none": time.replace(tzinfo=None)}
            row["time"] = written[self.zone].isoformat()
        row[self.name_key] = None if reading.source == "probe" else reading.source
        row |= {"do": reading.do, "temperature": reading.temperature, "aerator": reading.aerator}
        if reading.calibrating:
            row |= {"ph": 7.0, "ph_status": "calibration"}
        # A gateway's rows all have the same keys, which the service reads much faster.
        return {key: cell for key, cell in row.items() if cell is not None or not self.site}
