"""Taking messages in: storing every row that can be stored, and accounting for the rest."""

import logging
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import polars as pl
from pydantic_core import to_json
from sqlalchemy import Connection

from limnos.errors import LimnosError
from limnos.files.reader import stacked
from limnos.monitor.config import Config
from limnos.monitor.ingest.arrivals import ARRIVED, Arrivals, Last, Series
from limnos.monitor.ingest.envelope import Envelope
from limnos.monitor.ingest.intake import NO_ROWS, Intake, RowFault
from limnos.monitor.ingest.rows import PLACE, UNDATED, Faults, no_quantity
from limnos.monitor.ingest.shapes import NAMELESS, Unknown, Unwrapped, Unwrapper
from limnos.monitor.ingest.values import FROM_NOW, label
from limnos.monitor.store import readings, rejects, unread
from limnos.monitor.store.database import Database
from limnos.monitor.store.recorder import Also, Recorder
from limnos.monitor.store.schema import NO_UPLOAD
from limnos.words import tr, trn

log = logging.getLogger(__name__)


@dataclass
class MessageRead:
    """What became of one message."""

    received: int = 0
    refused: list[RowFault] = field(default_factory=list)
    warnings: list[RowFault] = field(default_factory=list)
    unknown: list[Unknown] = field(default_factory=list)


def summary(refused: Sequence[RowFault]) -> str:
    """The first refusal, and how many more there are."""
    row, cause = refused[0].row, refused[0].cause
    first = tr("Row {row}: {cause}", row=row, cause=cause) if row else cause
    if len(refused) == 1:
        return first
    more = len(refused) - 1
    return trn(
        "{first} {n:,} more row was refused.",
        "{first} {n:,} more rows were refused.",
        more,
        first=first,
    )


class Receiver:
    """`stored` is called after each delivery, so that it is judged at once."""

    def __init__(
        self,
        config: Config,
        database: Database,
        recorder: Recorder,
        intake: Intake,
        stored: Callable[[], None],
    ) -> None:
        self.unwrapper = Unwrapper(config, recorder.find)
        self._database, self._recorder, self._intake = database, recorder, intake
        self._stored = stored
        self._arrivals = Arrivals(self._recall)
        self._lock = threading.RLock()
        """Keeps stamping and storing in one order. Take it before the database's."""
        self._homeless: dict[str, str] = {}
        """Devices that may become readable once a pond of some name exists."""
        with database.reading() as connection:
            self._waiting = unread.devices(connection)

    def waiting(self) -> list[str]:
        """The devices that are not understood. One that gives oxygen may send its status too."""
        return sorted(self._waiting - self.unwrapper.working)

    def receive(
        self, envelopes: Sequence[Envelope], *, history: bool = False
    ) -> tuple[int, list[MessageRead]]:
        """Store messages in one commit. Returns how many readings were new, and each's outcome."""
        table, owners, outcomes = self._read(envelopes)
        with self._lock:
            kept = self._to_keep(envelopes, outcomes)
            refused = [
                (envelope, summary(outcome.refused))
                for envelope, outcome in zip(envelopes, outcomes, strict=True)
                if outcome.refused
            ]

            def also(connection: Connection) -> int | None:
                unread.keep(connection, kept)
                for (payload, arrived, _, topic, _), cause in refused:
                    source = label(f"MQTT {topic}") if topic else "HTTP"
                    rejects.record(connection, arrived, source, cause, payload)
                return NO_UPLOAD if history else None

            stored = self._store(table, owners, also if refused or history else None)
            self._waiting = self._waiting | {device for device, _ in kept}
            for device, pond in list(self._homeless.items()):
                if self._recorder.find(pond):
                    del self._homeless[device]
                    self._read_again(device)
        for envelope, cause in refused:
            log.warning("%s: %r", label(envelope.topic or "HTTP"), cause)
        return stored, outcomes

    def read_kept(self) -> None:
        """Store the kept messages that the settings can now read."""
        for device in sorted(self._waiting):
            self._read_again(device)

    def forget(self, device: str) -> None:
        """Drop a device's kept messages."""
        with self._lock:
            with self._database.writing() as connection:
                unread.forget(connection, device)
            self._waiting = self._waiting - {device}

    def _to_keep(
        self, envelopes: Sequence[Envelope], outcomes: list[MessageRead]
    ) -> list[tuple[str, Envelope]]:
        """The parts that were not understood and that settings could read, each with its device."""
        kept, devices = [], set(self._waiting)
        for envelope, outcome in zip(envelopes, outcomes, strict=True):
            for _, device, pond, message, sender in outcome.unknown[-unread.KEPT :]:
                name = label(device or NAMELESS)
                payload = to_json({sender: [message]} if sender else message)
                room = name in devices or len(devices) < unread.MAX_DEVICES
                readable = device or (isinstance(message, dict) and message)
                if room and readable and len(payload) <= unread.MAX_BYTES:
                    address, topic = (text and label(text) for text in envelope[2:4])
                    part = envelope._replace(payload=payload, address=address, topic=topic)
                    kept.append((name, part))
                    devices.add(name)
                    if pond and not self._recorder.find(pond):
                        self._homeless[name] = pond
        return kept

    def _read_again(self, device: str) -> None:
        with self._lock:
            with self._database.reading() as connection:
                kept = unread.messages(connection, device)
            try:
                table, owners, outcomes = self._read(list(kept.values()))
                done = [n for n, outcome in zip(kept, outcomes, strict=True) if not outcome.refused]
                if done:
                    self._store(table, owners, lambda connection: unread.remove(connection, done))
            except LimnosError as error:
                log.warning("%s: %s", device, error)
                return
            if len(done) == len(kept):
                self._waiting = self._waiting - {device}
            for unknown in outcomes[-1].unknown if outcomes else ():
                if unknown.name and not self._recorder.find(unknown.name):
                    self._homeless[device] = unknown.name

    def _read(
        self, envelopes: Sequence[Envelope]
    ) -> tuple[pl.DataFrame | None, list[Envelope], list[MessageRead]]:
        """The sound rows, the message of each `PLACE`, and each message's outcome."""
        parts = [self._unwrapped(envelope) for envelope in envelopes]
        rows, numbers, owners, outcomes = [], [], [], []
        for envelope, (found, outcome) in zip(envelopes, parts, strict=True):
            rows += found.rows
            numbers += found.numbers
            owners += [envelope] * len(found.rows)
            outcomes += [outcome] * len(found.rows)
        faults = Faults()
        table = self._intake.from_rows(rows, [each.address for each in owners], faults)
        for place, cause in faults.refused.items():
            outcomes[place].refused.append(RowFault(row=numbers[place], cause=cause))
        for place, cause in sorted(faults.warnings.items()):
            if place not in faults.refused:
                outcomes[place].warnings.append(RowFault(row=numbers[place], cause=cause))
        for _, outcome in parts:
            outcome.refused.sort(key=lambda fault: fault.row)
        if table is not None and len(envelopes) == 1:  # A row may hold several probes' readings.
            parts[0][1].received = table.height + len(parts[0][1].refused)
        return table, owners, [outcome for _, outcome in parts]

    def _unwrapped(self, envelope: Envelope) -> tuple[Unwrapped, MessageRead]:
        try:
            found = self.unwrapper.unwrap(envelope)
        except LimnosError as error:
            return Unwrapped(), MessageRead(1, [RowFault(row=0, cause=str(error))])
        refused = [RowFault(row=each.number, cause=_cause(each)) for each in found.unknown]
        return found, MessageRead(len(found.rows) + len(refused), refused, [], found.unknown)

    def _store(
        self,
        table: pl.DataFrame | None,
        owners: list[Envelope],
        also: Also | None,
    ) -> int:
        try:
            return self._recorder.deliver(self._dated(table, owners), also)
        except BaseException:
            self._arrivals.forget()
            raise
        finally:
            self._stored()

    def _dated(self, table: pl.DataFrame | None, owners: list[Envelope]) -> pl.DataFrame:
        if table is None:
            return NO_ROWS
        if table[UNDATED].any():
            undated = table.filter(UNDATED)
            undated = self._arrivals.stamp(undated, [owners[n] for n in undated[PLACE].to_list()])
            undated = self._intake.clock.timed(undated, undated.drop_in_place(ARRIVED))
            table = stacked([table.filter(~pl.col(UNDATED)), undated])
        return table.drop(PLACE, UNDATED, FROM_NOW, strict=False)

    def _recall(self, series: Series) -> Last | None:
        key, probe, names = series
        if (site := self._recorder.find(key)) is None:
            return None
        with self._database.reading() as connection:
            rows = readings.newest(connection, self._recorder.ids[site])
        for row in rows:
            if row["probe"] == probe and not row["hand"] and row.keys() >= set(names):
                values = tuple(row[name] for name in names)
                if None not in values:
                    return Last(row["instant"], [values], bool(row["age_unknown"]))
        return None


def _cause(unknown: Unknown) -> str:
    if isinstance(unknown.message, dict) and unknown.message:
        return no_quantity(list(unknown.message)[:40])
    if unknown.device:
        return tr("It is a bare value, and nothing says of which quantity of the water.")
    return tr("It is not an object such as {example}.", example='{"site": "north", "do": 5.2}')
