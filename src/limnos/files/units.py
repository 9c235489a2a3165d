"""Quantities in the table's units, whether or not the file states its own."""

import math
from collections.abc import Mapping
from dataclasses import replace

import polars as pl

from limnos.files.block import Block, Taken
from limnos.files.captions import captioned_unit
from limnos.files.columns import Choice
from limnos.files.headers import unit_for
from limnos.files.numbers import Numbers, numbers
from limnos.files.options import Options
from limnos.files.vocabulary import key
from limnos.water.quantities import QUANTITIES

_WEIGHED_AS = {
    ("nh3n", "nh4"): 14.0067 / 18.0385,
    ("nh3n", "nh3"): 14.0067 / 17.0305,
    ("tp", "po4"): 30.9738 / 94.9714,
}
_ION = ("nh4", "ammonium", "铵", "铵离子")
_AS_CONDUCTIVITY = {"salinity": 1800, "conductivity": 1, "tds": 1 / 0.65}
_LAST = ("conductivity", "tds")
_FAULT_CODES = [-1.0, -99.0, -999.0, -9999.0]

Values = Mapping[str, pl.Series]


def convert(values: pl.Series, name: str, unit: str, basis: str | None) -> pl.Series:
    factor, offset = QUANTITIES[name].units[unit]
    if "mol" not in unit:
        factor *= _WEIGHED_AS.get((name, basis or ""), 1)
    if (factor, offset) == (1, 0):
        return values
    # Rounded, so that 200 µg/L is exactly a class limit of 0.2 mg/L. A fault code stays a code.
    converted = (values * factor + offset).round(10)
    return converted if offset else converted.zip_with(~values.is_in(_FAULT_CODES), values)


def measured(
    block: Block, choices: Mapping[str, Choice], options: Options, marks: set[str]
) -> dict[str, Numbers]:
    """Each chosen column as numbers in the table's unit."""
    found = {name: numbers(block.column(c.place), marks) for name, c in choices.items()}
    stated = {name: _stated(block, name, c, found[name], options) for name, c in choices.items()}
    done: dict[str, pl.Series] = {}
    taken = {}
    # Oxygen and those with a unit come first, as evidence; conductivity and TDS come last.
    for name in sorted(
        choices, key=lambda n: (n != "do", stated[n] is None, n in _LAST, n == "tds")
    ):
        choice, header = choices[name], block.headers[choices[name].place]
        unit, basis = stated[name] or (None, choice.meaning.basis)
        if unit is None and not choice.settled:
            unit = _inferred(block, name, choice, found[name].values, done)
        if name == "do_sat" and block.sheet and not (choice.settled or name in options.units):
            unit = _percent_or_share(block, header, found[name].values, done)
        if name == "nh3n" and basis is None and choice.meaning.alias in _ION:
            _ask_basis(block, header, found[name].values, unit)
        found[name] = _converted(block, name, choice, found[name], unit, basis, options)
        done[name] = found[name].values
        shown = (unit or QUANTITIES[name].unit) + (f" as {basis.upper()}" if basis else "")
        taken[name] = Taken(name, header, "" if name == "ph" else shown)
    block.account.columns += [taken[name] for name in choices]
    return found


def _stated(
    block: Block, name: str, choice: Choice, found: Numbers, options: Options
) -> tuple[str, str | None] | None:
    """By the user, the header, the cells, or a caption."""
    if name in options.units and (told := unit_for(name, options.units[name])):
        return told
    unit = choice.meaning.unit
    if unit is not None and unit not in QUANTITIES[name].units:
        raise block.account.error(
            f"{block.headers[choice.place]!r} is in {unit!r}, which is not a known unit of "
            f"{QUANTITIES[name].label}. State it, as in --unit {name}={QUANTITIES[name].unit}, "
            f"or leave the column out: --column {name}="
        )
    if unit is not None:
        return unit, choice.meaning.basis
    typed = [] if found.units is None else found.units.drop_nulls().mode().sort().to_list()
    if len(typed) or choice.settled:
        return unit_for(name, typed[0]) if len(typed) else None
    unit = captioned_unit(block, name, block.headers[choice.place])
    return None if unit is None else (unit, choice.meaning.basis)


def _percent_or_share(block: Block, header: str, values: pl.Series, done: Values) -> str:
    """A workbook holds 85% as 0.85, and water with no oxygen has such values too."""
    if (typical := _median(values)) is None or typical > 3 or (values > 6).any():
        return "%"
    if "do" in done:
        return "fraction" if (_median(done["do"] / values) or 0) > 1 else "%"
    raise block.account.error(
        f"{header!r} is about {typical:.2g}, which may be a cell shown as {typical:.0%}. "
        "Add --unit do_sat=fraction or --unit do_sat=%."
    )


def _ask_basis(block: Block, header: str, values: pl.Series, unit: str | None) -> None:
    if values.count() and "mol" not in (unit or ""):
        raise block.account.error(
            f"{header!r} may be weighed as nitrogen or as the ion, which is 29% more. "
            f'Add --unit nh3n="{unit or "mg/L"} as N" or --unit nh3n="{unit or "mg/L"} as NH4".'
        )


def _converted(
    block: Block,
    name: str,
    choice: Choice,
    found: Numbers,
    unit: str | None,
    basis: str | None,
    options: Options,
) -> Numbers:
    unit = unit or next(iter(QUANTITIES[name].units))
    values, bad = convert(found.values, name, unit, basis), found.bad
    if found.units is not None:
        spellings = found.units.drop_nulls().unique()
        known = {typed: own for typed in spellings if (own := unit_for(name, typed))}
        for typed, own in known.items():
            here = found.units.eq_missing(typed)
            values = convert(found.values, name, own[0], own[1] or basis).zip_with(here, values)
        strange = ~found.units.is_in(list(known)).fill_null(True)
        values, bad = values.set(strange, None), strange if bad is None else bad | strange
    if found.above is not None:
        row = found.above.arg_true()[0]
        block.account.warnings.append(
            f"{block.where(row)} has {block.column(choice.place)[row]!r} under "
            f"{block.headers[choice.place]!r}. Such a value is taken as just over that, and may be "
            f"far more: {found.above.sum():,} in all."
        )
    if bad is not None:
        block.unreadable(choice.place, bad, "a number", strict=options.strict)
    if (
        found.unsure is not None
        and (values.filter(found.unsure) * 1000 <= QUANTITIES[name].high).all()
    ):
        row = found.unsure.arg_true()[0]
        raise block.account.error(
            f"{block.where(row)} has {block.column(choice.place)[row]!r} under "
            f"{block.headers[choice.place]!r}, where the comma may mark decimals or thousands. "
            "Save the numbers with a decimal point and no thousands separator."
        )
    return replace(found, values=values)


def _median(values: pl.Series) -> float | None:
    sample = values.gather_every(len(values) // 5000 + 1)
    typical = sample.filter(sample > 0).median()
    return typical if isinstance(typical, float) and math.isfinite(typical) else None


def _inferred(
    block: Block, name: str, choice: Choice, values: pl.Series, done: Values
) -> str | None:
    """A unit other than the table's own, where physics shows one. None for the table's own."""
    header = block.headers[choice.place]
    if name not in ("conductivity", "tds", "temperature", "pressure", "secchi"):
        return None
    if (typical := _median(values)) is None:
        return None
    unit, reason = _against_others(name, values, done)
    if unit is None and not block.is_live:
        unit, reason = _by_size(name, typical), f"its median is {typical:.4g}"
        if name == "conductivity" and typical < 70 and key(header) != "conductivity":
            if _oxygen_says_fresh(typical, done):
                note = "is taken as µS/cm: oxygen and its saturation are those of fresh water"
                block.account.notes.append(f"{header!r} states no unit, and {note}.")
                return None
            raise block.account.error(
                f"{header!r} states no unit, and about {typical:.3g} may be soft water or salty. "
                "Add --unit conductivity=uS/cm or --unit conductivity=mS/cm."
            )
    if unit is not None and unit != QUANTITIES[name].unit:
        block.account.notes.append(f"{header!r} states no unit, and is taken as {unit}: {reason}.")
    return unit


def _against_others(name: str, values: pl.Series, done: Values) -> tuple[str | None, str]:
    """Salts set conductivity, salinity and dissolved solids alike, to well within a factor of 2."""
    units = {"conductivity": ("µS/cm", "mS/cm", "mS/m", "S/m"), "tds": ("mg/L", "g/L")}
    for other in _AS_CONDUCTIVITY if name in units else ():
        if other == name or other not in done:
            continue
        ratio = _median(done[other] * (_AS_CONDUCTIVITY[other] / _AS_CONDUCTIVITY[name]) / values)
        for unit in units[name]:
            if ratio is not None and 0.4 < ratio / QUANTITIES[name].units[unit][0] < 2.5:
                return unit, f"that agrees with the {QUANTITIES[other].label}"
        if name == "conductivity" and (done[other] == 0).all() and (_median(values) or 0) > 1:
            return "µS/cm", ""
    return None, ""


def _oxygen_says_fresh(conductivity: float, done: Values) -> bool:
    """Whether the water holds clearly more oxygen than it could if `conductivity` were mS/cm."""
    from limnos.water.solubility import salinity_from, saturation

    if not {"do", "do_sat", "temperature"} <= done.keys():
        return False
    celsius, full = done["temperature"].to_numpy(), 100 * done["do"] / done["do_sat"]
    salty = pl.Series(saturation(celsius, salinity_from(1000 * conductivity)))
    return (_median((full / salty).fill_nan(None)) or 0) > 1.03


def _by_size(name: str, typical: float) -> str | None:
    if name == "temperature":  # 85 is a probe's fault code
        return (
            "°F" if 45 < typical < 110 and typical != 85 else "K" if 270 < typical < 320 else None
        )
    if name == "secchi":
        return "cm" if typical > 20 else None
    if name == "tds":
        return "g/L" if typical < 2 else None
    sizes = {"hPa": (800, 1100), "mmHg": (450, 800), "kPa": (60, 110), "inHg": (18, 33)}
    sizes |= {"psi": (9, 16), "Pa": (60_000, 110_000)}
    fitting = (unit for unit, (low, high) in sizes.items() if low < typical <= high)
    return next(fitting, None) if name == "pressure" else None
