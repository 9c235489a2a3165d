"""What happened to each pond, kept so that a breach of the rules can be explained."""

from collections import defaultdict
from dataclasses import dataclass
from itertools import count

from .terms import Reading, clock_text


@dataclass(frozen=True)
class Breach:
    kind: str
    pond: str | None
    minute: int
    detail: str
    story: tuple[str, ...]

    def __str__(self) -> str:
        head = f"{self.kind}: {self.pond or 'the farm'}, {clock_text(self.minute)}: {self.detail}"
        return "\n    ".join([head, *self.story])


class Story:
    """The pond None stands for the whole farm."""

    def __init__(self) -> None:
        self.length = 8
        """How many entries of each sort are told. Each source's readings are one sort."""
        self._entries: dict[tuple[str | None, str], list] = defaultdict(list)
        self._order = count()

    def add(self, pond: str | None, sort: str, minute: int, entry: str | Reading) -> None:
        self._entries[pond, sort].append((next(self._order), minute, entry))

    def merge(self, pond: str, into: str) -> None:
        for name, sort in list(self._entries):
            if name == pond:
                both = self._entries[into, sort] + self._entries[pond, sort]
                self._entries[into, sort] = sorted(both)

    def of(self, pond: str | None) -> tuple[str, ...]:
        own = [entries for (name, _), entries in self._entries.items() if name in (pond, None)]
        latest = sorted(entry for entries in own for entry in entries[-self.length :])
        return tuple(f"{clock_text(minute)}  {_text(entry, minute)}" for _, minute, entry in latest)


def _text(entry: str | Reading, arrived: int) -> str:
    if isinstance(entry, str):
        return entry
    parts = [f"{entry.source} of {entry.pond} sends {entry.do}"]
    if entry.fault:
        parts.append(f"{entry.fault}, in water of {entry.water:.1f}")
    if entry.taken != arrived:
        parts.append(f"taken {arrived - entry.taken} min ago")
    if entry.stamp != entry.taken:
        parts.append(
            "no time" if entry.stamp is None else f"clock {entry.stamp - entry.taken:+} min"
        )
    if entry.aerator is not None:
        parts.append(f"aerator {'on' if entry.aerator else 'off'}")
    return ", ".join(parts)
