"""Plain rows of JSON to a readings table. The library's reader resolves names, units and times.

A row that cannot be read never costs another row.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from datetime import datetime
from itertools import repeat
from typing import Any

import polars as pl
from pydantic_core import to_json

from limnos.errors import LimnosError
from limnos.files.account import Account
from limnos.files.headers import meaning
from limnos.files.options import Options
from limnos.files.reader import read_rows, stacked
from limnos.files.zones import zone_named
from limnos.monitor.ingest.values import (
    DEVICE,
    FROM_NOW,
    OXYGEN,
    RELAY,
    WRAPPED,
    Row,
    is_relay,
    role,
    with_unit,
)
from limnos.monitor.store.packing import TEXT
from limnos.water.moments import SECOND, dated, length, moment_of
from limnos.water.quantities import QUANTITIES
from limnos.words import tr

MAX_COLUMNS = 200
MAX_LAYOUTS = 1000

PLACE, UNDATED = "\0place", "\0undated"
"""Columns of our own: where a row was in its delivery, and whether it had no key for a time."""

_FORMS = 8
"""Rows are read apart by how they write their time, in up to this many groups."""
_TIME_KEY = re.compile(r"(?i)^(?!.*(up|boot|start|next|expir)).*(time|date|_at$|时间)")
_TIME_VALUE = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:|1\d{9}(\d{3})?$")
_SMALL = re.compile(r"-?\d{1,4}(\.\d+)?$")

Cells = dict[str, list[Any]]


@dataclass
class Faults:
    """What was wrong with rows, by their places."""

    refused: dict[int, str] = field(default_factory=dict)
    warnings: dict[int, str] = field(default_factory=dict)
    """Of rows that are stored without a cell."""

    def sift(self, table: pl.DataFrame, account: Account) -> pl.DataFrame:
        """`table` without the rows whose time, oxygen or only value could not be read.

        Stored without its oxygen, such a row would only make the pond look as if it reported.
        """
        for name, lines, texts in account.texts:
            if name in QUANTITIES and name in table.columns:
                cells = dict(zip(lines, texts, strict=True))
                text = pl.col(PLACE).replace_strict(cells, default=None, return_dtype=pl.String)
                text = pl.when(pl.col(name).is_null()).then(text)
                table = table.with_columns(pl.coalesce(f"^{name}{TEXT}$", text).alias(name + TEXT))
        if not account.unread:
            return table
        names = [name for name in table.columns if name in QUANTITIES]
        names = [name for name in names if name in OXYGEN] or names
        lacking = pl.all_horizontal(pl.col(names).is_null())
        lacking |= ~pl.col(UNDATED) & (
            pl.col("time").is_null() if "time" in table.columns else True
        )
        bad = lacking & pl.col(PLACE).is_in(list(account.unread))
        lost = set(table.filter(bad)[PLACE])
        for place, cause in account.unread.items():
            (self.refused if place in lost else self.warnings)[place] = cause
        return table.filter(~bad)


def table_of(rows: list[Row], options: Options, faults: Faults) -> pl.DataFrame | None:
    """The table of `rows`, in their order and with their `PLACE`, less those that are refused."""
    layouts: dict[tuple[str, ...], list[int]] = {}
    for place, keys in enumerate(map(tuple, rows)):
        layouts.setdefault(keys, []).append(place)
    if len(layouts) > MAX_LAYOUTS:
        text = tr("The rows have over {most:,} different sets of keys.", most=MAX_LAYOUTS)
        raise LimnosError(text)
    tables, headers = [], set[str]()
    for keys, places in layouts.items():
        if (width := len(headers.union(keys))) > MAX_COLUMNS:
            faults.refused |= dict.fromkeys(places, too_wide(width))
            continue
        headers.update(keys)
        alike = rows if len(layouts) == 1 else [rows[place] for place in places]
        cells = dict(zip(keys, map(list, zip(*map(dict.values, alike), strict=True)), strict=True))
        for some, part in _by_form_of_time(_with_time(cells, options), places):
            for probe in _by_probe(_with_percent(part), options):
                try:
                    tables.append(_table(_with_device(probe), some, options, faults))
                except LimnosError as error:
                    faults.refused |= dict.fromkeys(some, str(error))
    if len(tables) > 1:
        return stacked(tables).sort(PLACE, maintain_order=True)
    return tables[0] if tables else None


def too_wide(width: int) -> str:
    return tr("There are {n:,} columns; the most is {most}.", n=width, most=MAX_COLUMNS)


def _is_dated(cells: Cells, options: Options) -> bool:
    told = options.columns.get("time", "").partition("+")[0].strip()
    return told in cells or any(role(key) in ("time", "year") for key in cells)


def _with_time(cells: Cells, options: Options) -> Cells:
    """A time under a key that the reader does not know must not be taken for no time at all."""
    for key in cells.keys() & ("t", "T"):  # With a small number, it is as likely a temperature.
        if all(_SMALL.match(str(value)) for value in cells[key]):
            cells = {f"value {key}" if name == key else name: cells[name] for name in cells}
    for key in (key for key in cells if role(key) == "time"):
        if int in map(type, cells[key]):
            cells = cells | {key: list(map(_from_1970, cells[key]))}
    if not _is_dated(cells, options):
        for key, values in cells.items():
            if _TIME_KEY.match(key) and _TIME_VALUE.match(str(values[0])):
                return {"time" if name == key else name: cells[name] for name in cells}
    return cells


def _from_1970(time: Any) -> Any:
    """A logger that has lost its clock counts from 0. In a file, such numbers would be no times."""
    lost = type(time) is int and 0 <= time < 3e8 and not 19_000_000 < time < 21_000_000
    return dated(time * SECOND).isoformat() if lost else time


def _by_form_of_time(cells: Cells, places: list[int]) -> Iterator[tuple[list[int], Cells]]:
    """The reader takes a column to be written one way, but each logger has its own."""
    times = next((cells[key] for key in cells if role(key) == "time"), [])
    spelled = list(map(str, times))
    forms = {text: _form(text) for text in set(spelled)}
    if len(set(forms.values())) <= 1:
        yield places, cells
        return
    groups: dict[str, list[int]] = {}
    for row, text in enumerate(spelled):
        groups.setdefault(forms[text], []).append(row)
    largest = sorted(groups.values(), key=len, reverse=True)
    rest = sorted(row for group in largest[_FORMS:] for row in group)
    for rows in filter(None, [*largest[:_FORMS], rest]):
        yield [places[row] for row in rows], {k: [v[row] for row in rows] for k, v in cells.items()}


def _form(time: str) -> str:
    if time[:9].isdigit():
        return str(len(time.partition(".")[0]))
    return re.sub(r"\d+", "0", re.sub(r"(?<![\d.])\d{4}(?!\d)", "Y", time))


def _with_percent(cells: Cells) -> Cells:
    """A row such as ``{"do": 15, "unit": "%"}`` has its oxygen in percent."""
    percent = [str(unit).startswith("%") for unit in cells.get("unit", ())]
    oxygen = [key for key in cells if role(key) in OXYGEN]
    if not any(percent) or list(map(role, oxygen)) != ["do"]:
        return cells
    pairs = list(zip(cells[oxygen[0]], percent, strict=True))
    return cells | {
        oxygen[0]: [None if is_percent else value for value, is_percent in pairs],
        "do_sat": [value if is_percent else None for value, is_percent in pairs],
    }


def _by_probe(cells: Cells, options: Options) -> Iterator[Cells]:
    """Several keys for oxygen, such as do1 and do2, are as many probes."""
    if options.columns.get("do") in cells:
        yield cells
        return
    oxygen = [key for key in cells if role(key) == "do"]
    rest = {key: cells[key] for key in cells if key not in oxygen}
    outputs = list(filter(RELAY.fullmatch, oxygen))
    if all(is_relay(key, {key: value}) for key in outputs for value in cells[key]):
        rest |= {f"relay {key[2:]}": cells[key] for key in outputs}
        oxygen = [key for key in oxygen if key not in outputs]
    elif len(oxygen) == 1:  # The reader would take a lone 1.0 for a relay.
        yield rest | {"do": cells[oxygen[0]]}
        return
    if len(oxygen) < 2 or any((found := meaning(key)) and not found.rank for key in oxygen):
        yield {
            _known(key): values
            for key, values in (cells | rest).items()
            if key in rest or key in oxygen
        }
        return
    for key in oxygen:
        unit = found.unit if (found := meaning(key)) else None
        yield rest | {with_unit("do", unit): cells[key], "probe": [key] * len(cells[key])}


def _known(key: str) -> str:
    return with_unit(key, None) if role(key) == "do" else key


def _with_device(cells: Cells) -> Cells:
    """A source is one probe of one device, so it is named for both."""
    if DEVICE not in cells:
        return cells
    pairs = zip(cells[DEVICE], cells.get("probe") or repeat(None), strict=False)
    names = [device if probe in (None, "") else f"{device} {probe}" for device, probe in pairs]
    return {key: values for key, values in cells.items() if key != DEVICE} | {"probe": names}


def _table(cells: Cells, places: list[int], options: Options, faults: Faults) -> pl.DataFrame:
    own = {key: cells[key] for key in ("probe", FROM_NOW) if key in cells}
    if WRAPPED in cells and options.timezone is None:
        # A platform's UTC says nothing of the farm's clock, which is then this computer's.
        options = replace(options, timezone=f"{datetime.now().astimezone():%z}")
    if plain := _plain_columns(cells, options):
        options = replace(options, columns={**options.columns, "site": ""})
    headers = [key for key in cells if key not in {*own, *plain, WRAPPED}]
    frame = pl.DataFrame({str(n): _column(cells[key]) for n, key in enumerate(headers)})
    # A unit that a message states counts for more than the settings' one for all loggers.
    if options.units:
        stated = {found.name for key in headers if (found := meaning(key)) and found.unit}
        stated |= set(OXYGEN) if stated.intersection(OXYGEN) else set()
        options = replace(
            options, units={k: v for k, v in options.units.items() if k not in stated}
        )
    lines = pl.Series(places, dtype=pl.Int64)
    table, account = read_rows(headers, frame, lines, options)
    if account.warnings and not account.unread:
        faults.warnings[places[0]] = account.warnings[0]
    if not QUANTITIES.keys() & table.columns:
        raise LimnosError(account.warnings[0] if account.warnings else no_quantity(headers))
    undated = "time" not in table.columns and not _is_dated(cells, options)
    added: dict[str, Any] = {PLACE: lines[:1].new_from_index(0, table.height), UNDATED: undated}
    if table.height == len(places):  # It is not if the rows had one result each.
        added |= {PLACE: lines} | plain | {key: _column(values) for key, values in own.items()}
    told = options.columns.get("do", "")
    if undated and told in cells and role(told) is None and "do" not in options.units:
        added["unit_unknown"] = pl.Series([type(value) is int for value in cells[told]])
    table = table.with_columns(**{name: pl.lit(value) for name, value in added.items()})
    return faults.sift(table, account)


def _plain_columns(cells: Cells, options: Options) -> dict[str, pl.Series]:
    """Site and time as most loggers write them, in a tenth of the time that the reader takes.

    That is a name, and an ISO 8601 time with its offset or no time at all. Otherwise, nothing.
    """
    sites, times = cells.get("site", [None]), cells.get("time", [])
    if options.columns or set(map(type, sites)) != {str} or set(map(type, times)) - {str}:
        return {}
    others = cells.keys() - {"site", "time", "probe", WRAPPED}
    if any(
        role(key) not in QUANTITIES and (role(key) or str in map(type, cells[key]))
        for key in others
    ):
        return {}  # It may bear on the time.
    names = pl.Series(sites).str.strip_chars()
    if (names.str.len_bytes() == 0).any():
        return {}
    zone, walls, offsets = options.timezone and zone_named(options.timezone), {}, {}
    for text in set(times):
        try:
            time = datetime.fromisoformat(text)
            offset = (time.astimezone(zone) if zone and time.tzinfo else time).utcoffset()
        except (ValueError, OverflowError):
            return {}
        if offset is None:
            return {}
        walls[text], offsets[text] = moment_of(time) + length(offset), length(offset) // SECOND
    return {"site": names} | (
        {
            "time": pl.Series([walls[text] for text in times]).cast(pl.Datetime("us")),
            "utc_offset": pl.Series([offsets[text] for text in times], dtype=pl.Int32),
        }
        if times
        else {}
    )


def no_quantity(keys: list[str]) -> str:
    return tr(
        "It has no quantity that Limnos knows, only: {keys}. Name one such as do, or say in the "
        "settings where to find it.",
        keys=", ".join(keys)[:200],
    )


def _column(values: list[Any]) -> pl.Series:
    """Numbers, booleans or text as they are, and any mixture as text for the reader to judge."""
    kinds = set(map(type, values)) - {type(None)}
    if kinds <= {int, float}:
        column = pl.Series(values, dtype=pl.Float64, strict=False)
        whole = kinds == {int} and (column.abs() < 2**53).all()
        return column.cast(pl.Int64) if whole else column
    if kinds in ({str}, {bool}):
        return pl.Series(values)
    text = [v if v is None or isinstance(v, str) else to_json(v).decode() for v in values]
    return pl.Series(text, dtype=pl.String)
