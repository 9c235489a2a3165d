"""The checker's rule that every accepted value is still stored, and none twice.

Values are counted, and not matched by time, since the service may date a wrong clock's readings
in its own way.
"""

from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any

from .sources import value_of
from .summaries import Finding
from .terms import Reading, clock_text


class Storage:
    def __init__(self) -> None:
        self._live: set[Reading] = set()
        self._history: list[tuple[int | None, str, Reading]] = []

    def add(self, reading: Reading) -> None:
        if value_of(reading) is not None:
            self._live.add(reading)

    def remove(self, reading: Reading) -> None:
        self._live.discard(reading)

    def add_history(self, upload: int | None, pond: str, readings: list[Reading]) -> None:
        self._history += [(upload, pond, reading) for reading in readings]

    def undo(self, upload: int) -> None:
        self._history = [entry for entry in self._history if entry[0] != upload]

    def check(self, rows: list[dict[str, Any]], name: Callable[[str], str]) -> Iterator[Finding]:
        """`name` gives a pond's name after all the merges."""
        live = [(name(r.pond), r.do, r.taken if r.stamp is None else r.stamp) for r in self._live]
        history = {(name(pond), r.do, r.stamp) for _, pond, r in self._history}
        # One value at one time may be one row, or a row for each source and one for the files.
        least = Counter(key[:2] for key in {*live, *history})
        most = Counter(key[:2] for key in [*live, *history])
        found = Counter((row["site"], row["do"]) for row in rows if (row.get("do") or 0) > 0)
        for kind, wrong in (("value lost", least - found), ("value doubled", found - most)):
            for pond, do in sorted(wrong):
                sent = [r for r in self._live if r.do == do and name(r.pond) == pond]
                times = sorted(f"{clock_text(r.taken)} by {r.source}" for r in sent)
                yield kind, pond, f"{do} mg/L has {found[pond, do]} rows. It was taken on {times}"
