"""From messages of any shape to plain rows, by ``shapes.toml`` and the settings' devices."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import lru_cache
from typing import Any, NamedTuple

from limnos.files.vocabulary import key as squeezed
from limnos.monitor.config import Config
from limnos.monitor.ingest import senml, topics
from limnos.monitor.ingest.envelope import Envelope, check_rows, parse_json
from limnos.monitor.ingest.settings import DeviceSettings, Shape
from limnos.monitor.ingest.values import (
    DEVICE,
    FACTS,
    FROM_NOW,
    OXYGEN,
    RELAY,
    WATER,
    WORDS,
    WRAPPED,
    Row,
    Value,
    as_rows,
    flat_keys,
    getter,
    is_plain_temperature,
    is_relay,
    label,
    named_values,
    role,
    with_unit,
)
from limnos.monitor.store.recorder import MAX_PONDS
from limnos.water.names import site_key
from limnos.water.quantities import QUANTITIES

_SHAPES = [Shape(**shape) for shape in FACTS["shapes"].values()]
_SENML = Shape(has=frozenset({"senml", "values"}), name="senml", time="ts", values="values")
_UNMAPPED = DeviceSettings()
_LISTS = ("data", "readings", "rows", "items", "sensors", "records", "results")
"""Keys that hold a list, and are no device's name."""


NAMELESS = "?"
"""What a device is called if neither its message nor its address names it."""


class Unknown(NamedTuple):
    """Part of a message in which no quantity was found. `name` is the pond that it would go to."""

    number: int
    device: str | None
    name: str | None
    message: Any
    sender: str | None = None
    """The device that a gateway sent it for."""


@dataclass
class Unwrapped:
    """One message. `numbers` has the place in it that each row came from, counting from 1."""

    rows: list[Row] = field(default_factory=list)
    numbers: list[int] = field(default_factory=list)
    unknown: list[Unknown] = field(default_factory=list)


class _Layout(NamedTuple):
    """What the keys at the top of a message tell."""

    shape: Shape | None
    site: str | None
    id: str | None
    times: tuple[str, ...]
    known: tuple[str, ...]
    """The keys that name a quantity."""
    outputs: tuple[str, ...]
    """Keys such as DO1, which may be oxygen or a relay."""


class Unwrapper:
    """`exists` says whether there is a pond of a name."""

    def __init__(self, config: Config, exists: Callable[[str], object]) -> None:
        self._config, self._exists = config, exists
        self._shapes = [*config.shapes.values(), _SENML, *_SHAPES]
        self._columns = {squeezed(header): name for name, header in config.columns.items()}
        ponds = Counter(site_key(each.pond or name) for name, each in config.devices.items())
        self._devices = {
            # Two devices in one pond are two probes.
            site_key(name): each.model_copy(update={"probe": each.probe or name})
            if ponds[site_key(each.pond or name)] > 1 and "*" not in name
            else each
            for name, each in config.devices.items()
        }
        self.working: set[str] = set()
        """The devices from which oxygen has been read."""
        self._patterns = [name for name in self._devices if "*" in name]
        self._layout = lru_cache(maxsize=1024)(self._layout_of)
        self._settings = lru_cache(maxsize=2**15)(self._settings_of)

    def unwrap(self, envelope: Envelope) -> Unwrapped:
        found, message = Unwrapped(), parse_json(envelope.payload)
        if not isinstance(message, list | dict):
            self._bare(message, envelope, found)
            return found
        if isinstance(message, list) and senml.is_pack(message):
            message = senml.devices(message) or [{}]
        items = message if isinstance(message, list) else [message]
        if not self._devices and self._all_plain(items) and not _is_gateways(items[0]):
            return Unwrapped(items, list(range(1, len(items) + 1)))
        for number, item in enumerate(items, 1):
            self._item(item, number, None, envelope, found)
        return found

    def _all_plain(self, items: list[Any]) -> bool:
        if set(map(type, items)) != {dict}:
            return False
        layouts = map(self._layout, set(map(tuple, items)))
        return all(each.known and not each.shape and not each.id for each in layouts)

    def _told(self, key: str) -> str | None:
        """What the settings' `columns` take `key` for, comparing names as the reader does."""
        return self._columns.get(squeezed(key.split(" (")[0])) or self._columns.get(squeezed(key))

    def _layout_of(self, keys: tuple[str, ...]) -> _Layout:
        told = {key: self._told(key) for key in keys}
        roles = {key: told[key] or role(key) for key in keys}
        outputs = tuple(key for key in keys if RELAY.fullmatch(key) and not told[key])
        known = tuple(key for key in keys if roles[key] in QUANTITIES and key not in outputs)
        if {"parameter", "value"} <= set(roles.values()):  # One result a row, as in files.
            known += tuple(key for key in keys if roles[key] in ("parameter", "value"))
        shape = next((shape for shape in self._shapes if shape.has.issubset(keys)), None)
        # A flat row may happen to have a key that a platform uses.
        if (known or outputs) and shape in _SHAPES and (len(shape.has) == 1 or "site" in keys):
            shape = None
        named = [key for key in keys if roles[key] == "site"]
        return _Layout(
            shape,
            "site" if "site" in named else next(iter(named), None),
            next((key for key in keys if WORDS["id"].match(key)), None),
            tuple(key for key in keys if roles[key] in ("time", "zone")),
            known,
            outputs,
        )

    def _settings_of(self, *names: str | None) -> DeviceSettings:
        keys = [site_key(name) for name in names if name] or [NAMELESS]
        exact = (key for key in keys if key in self._devices)
        alike = (each for each in self._patterns if any(fnmatchcase(key, each) for key in keys))
        return self._devices.get(next(exact, None) or next(alike, ""), _UNMAPPED)

    def _item(
        self, item: Any, number: int, sender: str | None, envelope: Envelope, found: Unwrapped
    ) -> None:
        """`sender` is the device that a gateway sends `item` for."""
        if type(item) is not dict or not item:
            found.unknown.append(Unknown(number, None, None, item))
            return
        layout = self._layout(tuple(item))
        if shape := layout.shape:
            name, own_id = _text(getter(shape.name)(item)), _text(getter(shape.id)(item))
        elif not sender and _is_gateways(item):
            for device, part in ((key, part) for key, parts in item.items() for part in parts):
                self._item(part, number, device, envelope, found)
            return
        else:
            name, own_id = None, _text(item.get(layout.id))
        name = name or sender or (layout.site and _text(item[layout.site]))
        address = envelope.address
        settings = self._settings(own_id, name, envelope.topic, None if name else address)
        if settings.ignore or (shape and not shape.values):
            return
        # A modem's topic is often shared, so its id says more. Dated rows keep to their topic.
        by_id = envelope.topic and not layout.times
        pond = settings.pond or name or (own_id or address if by_id else address or own_id)
        rows = _wrapped_rows(item, shape, settings) if shape else _plain_row(item, layout, settings)
        device = own_id or name or envelope.topic or address
        is_device = shape or (own_id and not (name or layout.times))
        if not rows or (is_device and not self._is_pond(pond, rows, settings)):
            found.unknown.append(Unknown(number, device, pond, item, sender))
            return
        new = device not in self.working and len(self.working) < MAX_PONDS
        if device and new and any(role(key) in OXYGEN for key in rows[0]):
            self.working.add(device)
        # Several devices may send for one pond, and each is a source of its own.
        own = own_id or (name if settings.pond else None)
        alone = settings.pond and not any(settings is self._devices[p] for p in self._patterns)
        named = shape and name and not settings.pond
        probe = settings.probe or (None if alone or named or own == pond else own)
        for row in rows:
            if pond and (settings.pond or layout.site not in row):
                row.pop(layout.site or "", None)
                row["site"] = pond
            if probe and any(role(key) in OXYGEN for key in row):
                row[DEVICE] = probe
            found.rows.append(row)
            found.numbers.append(number)
        check_rows(len(found.rows))

    def _is_pond(self, name: str | None, rows: list[Row], settings: DeviceSettings) -> bool:
        """A thermometer, a switch or a weather station may be anywhere, so it makes no pond."""
        if settings.pond or settings.values or (name and self._exists(name)):
            return True
        keys = (key for row in rows for key in row if not is_relay(key, row))
        return any(
            self._told(key) or (role(key) in WATER and not is_plain_temperature(key))
            for key in keys
        )

    def _bare(self, value: Any, envelope: Envelope, found: Unwrapped) -> None:
        topic = envelope.topic
        entity = topics.entity(topic) if topic else topics.Entity(envelope.address, None)
        settings = self._settings(topic, entity.pond if entity else None)
        row = _mapped(value, self._settings(topic or envelope.address))
        if settings.ignore or not (entity or row):
            return
        pond, key, probe = entity or (None, None, None)
        pond = settings.pond or pond or envelope.address
        if not row and key:
            row = {with_unit(key, None): value}
        if not row or not self._is_pond(pond, [row], settings):
            found.unknown.append(Unknown(1, topic or pond, pond, value))
            return
        if (probe := probe or settings.probe) and any(role(key) in OXYGEN for key in row):
            row["probe"] = probe
        found.rows, found.numbers = [row | {"site": pond}], [1]


def _plain_row(item: Row, layout: _Layout, settings: DeviceSettings) -> list[Row]:
    known = layout.known
    if layout.outputs:
        known += tuple(key for key in layout.outputs if not is_relay(key, item))
    if layout.id and not (layout.site or settings.values) and _are_registers(item, known):
        item = item | {"unit_unknown": True}
    if not (settings.values or settings.time):
        return [item] if known else []
    row = _mapped(item, settings)
    for key in known:
        if not _is_replaced(key, settings):
            row[key] = item[key]
    if not row:
        return []
    if "unit_unknown" in item:
        row["unit_unknown"] = item["unit_unknown"]
    if (time := getter(settings.time)(item)) is not None:
        row["time"] = time
        return [row]
    return [row | {key: item[key] for key in layout.times}]


def _are_registers(item: Row, known: tuple[str, ...]) -> bool:
    """A modem that sends only whole numbers may mean 2.1 mg/L by 21."""
    return all(str(item[key]).isdecimal() for key in known) and any(
        role(key) == "do" and float(item[key]) >= 10 for key in known if len(str(item[key])) < 9
    )


def _wrapped_rows(item: Row, shape: Shape, settings: DeviceSettings) -> list[Row]:
    time, data = getter(settings.time or shape.time)(item), getter(shape.values)(item)
    if type(time) is str and time.startswith("1970-"):  # Tasmota, until it finds a time server.
        time = None
    unit = shape.temperature_unit and getter(shape.temperature_unit)(item)
    if type(data) is dict and not (unit or settings.values or dict in map(type, data.values())):
        row = {
            name: data[key]
            for name, key in flat_keys(tuple(data)).items()
            if key[:2] != "DO" or not is_relay(key, data)
        }
        rows = [row if time is None else row | {"time": time}] if row else []
    else:
        values = [
            each._replace(key=with_unit(each.key, unit))
            if role(each.key) == "temperature"
            else each
            for each in named_values(data)
            if not _is_replaced(each.key, settings)
        ]
        rows = as_rows(values + [Value(*pair) for pair in _mapped(item, settings).items()], time)
    for row in rows:
        row[WRAPPED] = True
        if shape is _SENML and "from_now" in item:
            row[FROM_NOW] = item["from_now"]
    return rows


def _is_replaced(key: str, settings: DeviceSettings) -> bool:
    """Whether the settings say where the quantity of `key` is to be found instead."""
    name = role(key)
    return any(own in settings.values for own in (OXYGEN if name in OXYGEN else (name,)))


def _mapped(item: Any, settings: DeviceSettings) -> Row:
    row: Row = {}
    for key, get, scale in settings.paths:
        if (value := get(item)) is None:
            continue
        if scale is not None:
            try:
                # 240 / 100 is 2.4, where 240 * 0.01 may be a hair off.
                value = float(value) / (1 / scale) if scale < 1 else float(value) * scale
            except (TypeError, ValueError, OverflowError):
                value = f"?{value}"  # The reader refuses it, and no unscaled number is kept.
        elif key == "do" and str(value).isdecimal():
            row["unit_unknown"] = True
        row[key] = value
    return row


def _is_gateways(item: Row) -> bool:
    """ThingsBoard's gateways send each device's messages as a list under its name."""
    return all(
        type(parts) is list and set(map(type, parts)) <= {dict} and key.lower() not in _LISTS
        for key, parts in item.items()
    ) and any("values" in part or any(map(role, part)) for each in item.values() for part in each)


def _text(name: Any) -> str | None:
    return label(str(name)).strip() or None if type(name) in (str, int) else None
