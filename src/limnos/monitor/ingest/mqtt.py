"""Readings from an MQTT broker, each acknowledged only once it is stored."""

import logging
import threading
from collections import deque
from collections.abc import Callable
from typing import Any, NamedTuple

import polars as pl
from paho.mqtt.client import Client, MQTTMessage, topic_matches_sub
from paho.mqtt.enums import CallbackAPIVersion

from limnos.errors import LimnosError
from limnos.monitor.config import MqttSettings
from limnos.monitor.ingest.intake import Intake, parse_json
from limnos.monitor.store.database import DatabaseAway
from limnos.monitor.worker import Worker

log = logging.getLogger(__name__)

MAX_MESSAGE = 2**20

_GROUP = 500
_MAX_WAITING = 100_000


class _Arrival(NamedTuple):
    connection: int
    message: MQTTMessage


class Subscriber:
    """Paho's thread only queues messages: an error in one of its callbacks would end it unseen.

    `name` is this service's lasting name at the broker. `refuse` takes a source, a cause and bytes.
    """

    def __init__(
        self,
        settings: MqttSettings,
        name: str,
        intake: Intake,
        deliver: Callable[[pl.DataFrame], object],
        refuse: Callable[[str, str, bytes], None],
    ) -> None:
        self.error: str | None = "not connected yet."
        self.worker = Worker("Storing MQTT messages", self._store, 5)
        self._settings, self._intake = settings, intake
        self._deliver, self._refuse = deliver, refuse
        self._waiting: deque[_Arrival] = deque()
        self._connection = 0
        self._lock = threading.Lock()
        # The broker keeps messages for an absent client only under a lasting name.
        self._client = client = Client(
            CallbackAPIVersion.VERSION2,
            client_id=settings.client_id or f"limnos{name[:16]}",
            clean_session=False,
            manual_ack=True,
        )
        client.suppress_exceptions = True
        client.reconnect_delay_set(1, 10)
        client.on_connect, client.on_subscribe = self._connected, self._subscribed
        client.on_connect_fail, client.on_disconnect = self._unreachable, self._lost
        client.on_message = self._arrived
        if settings.username is not None:
            password = settings.password.get_secret_value() if settings.password else None
            client.username_pw_set(settings.username, password)
        secure = settings.tls or settings.ca_file is not None
        try:
            if secure:
                client.tls_set(ca_certs=str(settings.ca_file) if settings.ca_file else None)
        except OSError as error:
            raise LimnosError(f"mqtt.ca_file holds no certificate: {error}") from None
        client.connect_async(settings.host, settings.port or (8883 if secure else 1883), 30)

    def start(self) -> None:
        self._client.loop_start()

    def stop(self) -> None:
        self._client.on_disconnect = None
        self._client.disconnect()
        self._client.loop_stop()

    def _report(self, error: str | None) -> None:
        if error != self.error:
            log.log(logging.ERROR if error else logging.INFO, "MQTT: %s", error or "subscribed.")
        self.error = error

    def _connected(self, client: Client, _: Any, __: Any, reason: Any, ___: Any) -> None:
        if reason.is_failure:
            self._report(f"the broker refused the connection: {reason}.")
            return
        try:
            client.subscribe([(topic, 1) for topic in self._settings.topics])
        except ValueError:
            self._report("one of mqtt.topics is not a valid topic filter.")

    def _subscribed(self, _: Client, __: Any, ___: int, reasons: list[Any], ____: Any) -> None:
        refused = any(reason.is_failure for reason in reasons)
        self._report("the broker refused a subscription." if refused else None)

    def _unreachable(self, *_: Any) -> None:
        self._report("the broker cannot be reached, or its certificate is not trusted.")

    def _lost(self, *_: Any) -> None:
        # Message numbers belong to a connection: on the next, an old one may mean another message.
        with self._lock:
            self._connection += 1
        if self.error is None:
            self._report("the connection to the broker was lost.")

    def _arrived(self, _: Client, __: Any, message: MQTTMessage) -> None:
        # The broker holds back QoS 1 messages while we are behind, but nothing holds back QoS 0.
        if message.qos or len(self._waiting) < _MAX_WAITING:
            self._waiting.append(_Arrival(self._connection, message))
            self.worker.wake()

    def _store(self) -> None:
        group = [self._waiting[place] for place in range(min(len(self._waiting), _GROUP))]
        if not group:
            return
        self._store_together([arrival.message for arrival in group])
        for connection, message in group:
            self._waiting.popleft()
            with self._lock:
                if connection == self._connection:
                    self._client.ack(message.mid, message.qos)
        self.worker.wake()

    def _read(self, messages: list[MQTTMessage]) -> pl.DataFrame:
        if any(len(message.payload) > MAX_MESSAGE for message in messages):
            raise LimnosError(f"The message is over {MAX_MESSAGE >> 20} MB. Send it in parts.")
        rows, sites = [], []
        for message in messages:
            if message.payload:  # An empty message only deletes a retained one.
                rows += (some := parse_json(bytes(message.payload)))
                sites += [self._site(message.topic)] * len(some)
        return self._intake.from_rows(rows, sites)

    def _site(self, topic: str) -> str:
        """The level of the topic under its filter's last ``+``, or else the last level."""
        levels = topic.split("/")
        for pattern in self._settings.topics:
            if topic_matches_sub(pattern, topic):
                wild = [n for n, level in enumerate(pattern.split("/")) if level == "+"]
                return levels[wild[-1] if wild else -1]
        return levels[-1]

    def _store_together(self, messages: list[MQTTMessage]) -> None:
        """One commit for all of them, unless one is bad: halving then finds it."""
        try:
            self._deliver(self._read(messages))
            return
        except DatabaseAway:
            raise
        except LimnosError as error:
            cause = str(error)
        except Exception as error:
            cause = f"It could not be read ({type(error).__name__})."
            if len(messages) == 1:
                log.exception("An MQTT message could not be read.")
        if half := len(messages) // 2:
            self._store_together(messages[:half])
            self._store_together(messages[half:])
        else:
            self._refuse(f"MQTT {messages[0].topic}", cause, bytes(messages[0].payload))
