"""A block of cells to rows of the readings table."""

import re
from collections.abc import Mapping
from dataclasses import replace

import polars as pl

from limnos.files import labels
from limnos.files.block import Block, Taken
from limnos.files.columns import Choice, Columns, choose, flag_places
from limnos.files.headers import meaning
from limnos.files.long_form import is_long, widened
from limnos.files.numbers import as_found, decimal_marks
from limnos.files.options import Options
from limnos.files.times import times
from limnos.files.units import measured
from limnos.water.quantities import QUANTITIES

Table = dict[str, pl.Series]

_RESERVED = re.compile(
    rf"site|time|utc_offset|reported_grade|water_body|({'|'.join(QUANTITIES)})(_flag|_below)?"
)
_DITTO = ["同上", "〃", "ditto"]
_LABELS = {
    "reported_grade": (labels.grades, "a class from Ⅰ to 劣Ⅴ"),
    "water_body": (labels.water_bodies, "river or lake"),
}


def assemble(block: Block, options: Options) -> pl.DataFrame:
    """``site`` is null where the block names none."""
    if is_long(block):
        block = widened(block, strict=options.strict)
    if not block.is_frame and not block.sheet:
        block = replace(block, headers=[re.sub(labels.ESCAPED, r"\1", h) for h in block.headers])
    numeric = [
        place
        for place, header in enumerate(block.headers)
        if (found := meaning(header)) is None or found.name in QUANTITIES
    ]
    marks = decimal_marks(block, numeric)
    columns = choose(block, options, marks)
    used: dict[int, Table] = {}
    table = {"site": _sites(block, columns, used, options)}
    if (when := times(block, columns.roles, table["site"], options)) is not None:
        used |= {place: {} for place in when.places}
        table["time"] = when.wall
        if when.offsets is not None:
            table["utc_offset"] = when.offsets
    elif "time" in block.headers and not block.column(at := block.headers.index("time")).count():
        used[at], table["time"] = {}, block.column(at).cast(pl.Int64).cast(pl.Datetime("us"))
    _labels(block, columns, used, options)
    for name, read in measured(block, columns.quantities, options, marks).items():
        choice = columns.quantities[name]
        used[choice.place] = {name: read.values} | _beside(block, choice, read.below, used)
    for place, header in enumerate(block.headers):
        table |= used[place] if place in used else _other(block, place, header, table, marks)
    if "do_sat" in table and not ("do" in table and table["do"].count()):
        table |= _oxygen_from_percent(block, table, columns.quantities, options)
    return pl.DataFrame(table)


def _sites(block: Block, columns: Columns, used: dict[int, Table], options: Options) -> pl.Series:
    for place in columns.roles.get("site", ()):
        names = labels.names(block.column(place))
        if not names.count() and block.headers[place] != "site":
            continue
        used[place] = {}
        block.account.columns.append(Taken("site", block.headers[place]))
        if not block.is_frame and (ditto := names.is_in(_DITTO)).any():
            block.account.notes.append("a ditto is taken as the site above it.")
            return names.set(ditto.fill_null(False), None).forward_fill()
        # Merged cells leave each name on the first of its rows only.
        typed = names.has_nulls() and not (block.is_frame or options.strict)
        if typed and names[0] is not None and not (names == names.shift()).any():
            block.account.notes.append("a blank site is taken as the one above it.")
            return names.forward_fill()
        return names
    return pl.repeat(None, block.cells.height, dtype=pl.String, eager=True)


def _labels(block: Block, columns: Columns, used: dict[int, Table], options: Options) -> None:
    for name, (read, wanted) in _LABELS.items():
        for place in columns.roles.get(name, ()):
            header = block.headers[place]
            values, unknown = read(block.column(place))
            found = meaning(header)
            # A vague header such as "class" counts if its cells bear it out, and is not our own.
            vague = name not in options.columns and found is not None and found.rank > 0
            ours = header == "grade" and "grade_label" in block.headers
            if vague and (ours or values.count() <= unknown.sum()):
                continue
            block.unreadable(place, unknown, wanted, strict=options.strict)
            block.account.columns.append(Taken(name, header))
            used[place] = {name: values}
            break


def _beside(block: Block, choice: Choice, below: pl.Series | None, used: dict[int, Table]) -> Table:
    """A quantity's ``_flag`` and ``_below`` columns, where the file has something to put there."""
    name, found = choice.meaning.name, Table()
    for place in flag_places(block, choice):
        header = block.headers[place]
        if (marked := labels.below_marks(block.column(place))).any():
            below = marked if below is None else below | marked
        flags = labels.flags(block.column(place), qartod=not header.lower().startswith("f_"))
        if header == f"{name}_flag":
            used[place] = {}
        elif not (flags > 2).any() or (choice.settled and f"{name}_flag" in block.headers):
            continue
        before = found.get(f"{name}_flag")
        found[f"{name}_flag"] = flags if before is None else flags.zip_with(flags > before, before)
        if not choice.settled:
            block.account.columns.append(Taken(f"{name}_flag", header))
    if f"{name}_below" in block.headers:
        used[place := block.headers.index(f"{name}_below")] = {}
        stated = labels.truths(block.column(place))
        below = stated if below is None else below | stated
    return found if below is None else found | {f"{name}_below": below}


def _other(block: Block, place: int, header: str, table: Table, marks: set[str]) -> Table:
    column = block.column(place)
    if not block.is_frame:
        column = as_found(column, marks)
        if column.dtype.is_float() and all(_is_whole(some) for some in (column.head(50), column)):
            column = column.cast(pl.Int64)  # as a workbook, which knows one kind of number, has it
        if not header and not column.count():
            return {}
        if column.dtype == pl.String and column.str.starts_with("'").any():
            column = column.str.replace(labels.ESCAPED, "$1")
    name = header or f"column {place + 1}"
    if name in table or _RESERVED.fullmatch(name):
        name = f"{name} unused {place + 1}"
    if all(taken.header != header for taken in block.account.columns if "_flag" in taken.name):
        block.account.ignored.append(name)
    return {name: column}


def _is_whole(column: pl.Series) -> bool:
    return ((column % 1 == 0) & (column.abs() < 2**53)).all()


def _oxygen_from_percent(
    block: Block, table: Table, choices: Mapping[str, Choice], options: Options
) -> Table:
    from limnos.water.solubility import SEA_LEVEL, pressure_at, salinity_from, saturation

    if not table["do_sat"].count() or options.columns.get("do") == "":
        return {}
    if "temperature" not in table:
        block.account.notes.append("oxygen is only in percent, and mg/L would need a temperature.")
        return {}
    salinity, water = pl.Series([0.0]), "fresh water"
    if "salinity" in table and table["salinity"].count():
        salinity, water = table["salinity"], "salinity"
    elif "conductivity" in table and table["conductivity"].count():
        salinity, water = pl.Series(salinity_from(table["conductivity"].to_numpy())), "conductivity"
    # YSI counts saturation against sea level wherever it is, unless the header says "local".
    percent, barometer = choices["do_sat"].meaning, choices.get("pressure")
    by_ysi = "odo" in percent.alias or (barometer is not None and not barometer.meaning.alias)
    pressure, air = pl.Series([SEA_LEVEL]), "sea-level pressure"
    if not (by_ysi and percent.rank < 2):
        if options.altitude is not None:
            pressure, air = pl.Series([float(pressure_at(options.altitude))]), "the altitude"
        elif "pressure" in table and (table["pressure"] > QUANTITIES["pressure"].low).any():
            pressure, air = table["pressure"], "air pressure"
        else:
            air += " (see --altitude)"
    slow = (column.forward_fill().to_numpy() for column in (salinity, pressure))
    full = saturation(table["temperature"].to_numpy(), *slow)
    block.account.notes.append(
        f"oxygen in mg/L is worked out from percent saturation, temperature, {water} and {air}."
    )
    found = {"do": (table["do_sat"] * pl.Series(full) / 100).fill_nan(None).round(4)}
    return found | ({"do_flag": table["do_sat_flag"]} if "do_sat_flag" in table else {})
