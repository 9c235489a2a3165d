"""Emptying one recipient's queue, in a thread of its own, so that a slow one delays no other."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

from sqlalchemy import Row, delete, select

from limnos.monitor.notify.channels import Channel, Recipient
from limnos.monitor.notify.links import Links
from limnos.monitor.notify.outbox import share_out
from limnos.monitor.store.database import Database, DatabaseAway
from limnos.monitor.store.schema import outbox
from limnos.monitor.worker import Worker
from limnos.watch.policy import ASKING
from limnos.words import speaking, tr, trn


class Sender:
    def __init__(
        self, database: Database, channel: Channel, recipient: Recipient, links: Links
    ) -> None:
        name = f"{channel.name} {recipient.name}".strip()
        self.worker = Worker(tr("Channel {name}", name=name), self.send, 2, slowest_retry=30)
        self._database, self._channel, self._recipient = database, channel, recipient
        self._links = links
        self._direct: str | None = None
        self._sent: list[int] = []
        self._failures = 0

    def tell(self, words: Callable[[], str]) -> None:
        """Send word of the service itself. It needs no database, and replaces any unsent word."""
        with speaking(self._channel.language):
            self._direct = words()
        self.worker.wake()

    def send(self) -> None:
        """Send the next message, if one is waiting."""
        text = self._direct
        told = text is not None and self._recipient.send("Limnos", text, "failure", urgent=True)
        if told and self._direct is text:
            self._direct = None
        try:
            self._forget_sent()
            queues = [each.queue for each in self._channel.recipients]
            if len(queues) > 1 and self._waiting(self._channel.name):
                with self._database.writing() as connection:
                    share_out(connection, self._channel.name, queues)
            waiting = self._waiting(self._recipient.queue)
        except DatabaseAway:
            return  # The watcher reports that. It is no fault of the channel's.
        if waiting and self._send(waiting):
            with suppress(DatabaseAway):
                self._forget_sent()
            self.worker.wake()

    def _waiting(self, queue: str) -> Sequence[Row[Any]]:
        """Most urgent first, and among equals the newest: a backlog must not hold up tonight."""
        query = select(outbox).where(outbox.c.channel == queue)
        query = query.order_by(outbox.c.urgency, outbox.c.created.desc(), outbox.c.id)
        with self._database.reading() as connection:
            return connection.execute(query.limit(500)).all()

    def _send(self, waiting: Sequence[Row[Any]]) -> bool:
        """Send as many lines as fit one message."""
        # A service may refuse a message for one line in it, so some tries are of the first alone.
        lines = self._fitting(waiting[:1] if self._failures % 3 == 2 else waiting)
        rows = waiting[: len(lines)]
        asking = sum(row.event in ASKING for row in rows)
        with speaking(self._channel.language):
            title = trn("Limnos: {n} alert", "Limnos: {n} alerts", asking)
        self._failures += 1
        sent = self._recipient.send(
            title if asking > 1 else "Limnos",
            "\n".join(lines),
            "warning" if asking else "success" if rows[0].alert else "info",
            urgent=rows[0].urgency == 0,
        )
        self._failures = 0
        self._sent = [row.id for row in rows] if sent else []
        return sent

    def _fitting(self, rows: Sequence[Row[Any]]) -> list[str]:
        size, room = self._recipient.size, self._recipient.capacity
        lines: list[str] = []
        for row in rows:
            link = row.event in ASKING and self._links.url(row.alert, self._channel.name)
            line = f"{row.text} {link}" if link else row.text
            while not lines and size(line) > room and len(line) > 20:
                line = line[: len(line) * 9 // 10] + "…"
            room -= size(line)
            if lines and room < 0:
                break
            lines.append(line)
        return lines

    def _forget_sent(self) -> None:
        if self._sent:
            with self._database.writing() as connection:
                connection.execute(delete(outbox).where(outbox.c.id.in_(self._sent)))
            self._sent = []
