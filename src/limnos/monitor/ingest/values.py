"""Finding the water's values in a device's JSON: by their names, or by the settings' paths."""

import re
import tomllib
from collections.abc import Callable, Iterator
from functools import cache, lru_cache
from importlib.resources import files
from typing import Any, NamedTuple

import jmespath
from jmespath.exceptions import JMESPathError

from limnos.files.headers import meaning
from limnos.water.quantities import QUANTITIES

Row = dict[str, Any]

FACTS = tomllib.loads(files(__package__).joinpath("shapes.toml").read_text("utf-8"))
WORDS = {name: re.compile(pattern, re.IGNORECASE) for name, pattern in FACTS["words"].items()}
_SPELLINGS: dict[str, re.Pattern[str]] = {
    name: re.compile(each, re.IGNORECASE) for name, each in FACTS["spellings"].items()
}
OXYGEN = ("do", "do_sat")
WATER = {name for name, each in QUANTITIES.items() if each.kind == "water"}
WRAPPED = "\0wrapped"
"""A key that marks the rows of a platform's message."""
DEVICE = "\0device"
"""The key of the device that sent a row, where a pond may have several."""
FROM_NOW = "\0from now"
"""The key of a row's time in seconds after its arrival."""

RELAY = re.compile(r"DO_?\d+")

_STATES = ("0", "1", "true", "false", "on", "off")
_SUBMERGED = {*OXYGEN, "ph", "conductivity"}


class Value(NamedTuple):
    key: str
    """A name that the reader knows, with the unit if the message states one."""
    value: Any
    time: Any = None
    sensor: str = ""
    """The key of the object that it was found in."""


@cache
def getter(path: str | None) -> Callable[[Any], Any]:
    """A function that follows `path`, and gives None where it leads nowhere."""
    if path is None:
        return lambda _: None
    compiled = jmespath.compile(path)
    tree: Any = compiled.parsed
    steps = tree["children"] if tree["type"] == "subexpression" else [tree]
    # Nearly every path is a chain of keys, which this follows twenty times as fast as JMESPath.
    keys = [step["value"] for step in steps if step["type"] == "field"]

    def by_keys(data: Any) -> Any:
        try:
            for key in keys:
                data = data[key]
        except (KeyError, TypeError):
            return None
        return data

    def by_search(data: Any) -> Any:
        try:
            return compiled.search(data)
        except (JMESPathError, TypeError):
            return None

    return by_keys if len(keys) == len(steps) else by_search


@lru_cache(maxsize=4096)
def role(key: str) -> str | None:
    """What a key holds: a quantity's name, ``site``, ``time`` or the like, or None if unknown."""
    for name, spelling in _SPELLINGS.items():
        if spelling.match(key):
            return name
    return found.name if (found := meaning(key)) else None


def is_plain_temperature(key: str) -> bool:
    """Whether `key` is a temperature that does not say that it is the water's."""
    return (found := meaning(key)) is not None and found.name == "temperature" and found.rank > 0


def label(name: str) -> str:
    """A device's name as one short line, which any database takes."""
    return name[:200] if name.isprintable() else re.sub(r"[\x00-\x1f\x7f]", " ", name[:200])


def is_relay(key: str, row: Row) -> bool:
    """Modems call their digital outputs DO1, DO2 and so on. Beside a DO2 of 6.1, DO1 is oxygen."""
    return bool(RELAY.fullmatch(key)) and all(
        str(value).lower() in _STATES for name, value in row.items() if RELAY.fullmatch(name)
    )


def with_unit(key: str, unit: Any) -> str:
    name = role(key)
    if unit and isinstance(unit, str) and name != "ph":
        return f"{name} ({unit})"
    return key if meaning(key) else name or key


def named_values(data: Any, sensor: str = "") -> Iterator[Value]:
    """The values in `data`, at any depth, whose names are those of a quantity of the water."""
    if not isinstance(data, dict) or WORDS["in_air"].search(sensor):
        return
    for key, value in data.items():
        name, time, unit = role(key), None, None
        if isinstance(value, dict):
            if name not in QUANTITIES or "value" not in value:
                yield from named_values(value, key)
                continue
            value, time, unit = value["value"], value.get("time"), value.get("unit")
        if name not in QUANTITIES or is_relay(key, data):
            continue
        if name == "temperature" and is_plain_temperature(key) and not _in_water(data, sensor):
            continue
        yield Value(with_unit(key, unit), value, time, sensor)


@lru_cache(maxsize=1024)
def flat_keys(keys: tuple[str, ...]) -> dict[str, str]:
    """What `named_values` finds in a flat object: each key, by the reader's name."""
    return {each.key: each.value for each in named_values({key: key for key in keys})}


def _in_water(data: Row, sensor: str) -> bool:
    if WORDS["in_water"].search(sensor):
        return True
    if any(WORDS["humidity"].search(key) for key in data):
        return False
    return not sensor or not _SUBMERGED.isdisjoint(map(role, data))


def as_rows(values: list[Value], time: Any) -> list[Row]:
    """A row for each moment. Oxygen from several sensors makes a row for each, as its probe."""
    oxygen = [value for value in values if role(value.key) == "do"]
    several = len({value.sensor for value in oxygen}) > 1
    rows: dict[tuple[str, str], Row] = {}
    doubtful = []
    for value in values:
        when = time if value.time is None else value.time
        probe = value.sensor if several and role(value.key) == "do" else ""
        row = rows.setdefault((str(when), probe), {} if when is None else {"time": when})
        if probe:
            row["probe"] = probe
        if value.key in row and row[value.key] != value.value:
            doubtful.append((row, value.key))
        row[value.key] = value.value
    for row, key in doubtful:  # Of two sensors' temperatures, nothing says which is the water's.
        row[key] = None
    return list(rows.values())
