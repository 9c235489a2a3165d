"""Which column of a block is taken for what."""

from dataclasses import dataclass, replace

import polars as pl

from limnos.files import vocabulary as words
from limnos.files.block import Block, lowered
from limnos.files.headers import Meaning, flagged_by, meaning, unit_for
from limnos.files.numbers import numbers
from limnos.files.options import Options
from limnos.files.vocabulary import key
from limnos.water.quantities import QUANTITIES

_PERCENT_ABOVE = 30
"""No water's median oxygen is this many mg/L."""


@dataclass(frozen=True)
class Choice:
    place: int
    meaning: Meaning
    settled: bool = False
    """Already a column of a readings table, so that nothing about it is inferred."""


@dataclass(frozen=True)
class Columns:
    quantities: dict[str, Choice]
    roles: dict[str, list[int]]
    """The columns that may be each other part of the table, best first."""


def choose(block: Block, options: Options, marks: set[str]) -> Columns:
    given = _given(block, options)
    taken = {place for places in given.values() for place in places}
    rivals: dict[str, list[Choice]] = {}
    for place, header in enumerate(block.headers):
        found = meaning(header)
        if found is not None and place not in taken:
            choice = _oxygen_by_size(
                block, Choice(place, found, _is_ours(block, place)), options, marks
            )
            if choice.meaning.name not in given:
                rivals.setdefault(choice.meaning.name, []).append(choice)
    for choices in rivals.values():
        choices.sort(key=lambda choice: (not choice.settled, choice.meaning.rank))
    roles = {
        name: [c.place for c in choices[: 1 if choices[0].settled else None]]
        for name, choices in rivals.items()
        if name not in QUANTITIES
    } | {name: places for name, places in given.items() if name not in QUANTITIES and places}
    chosen = {}
    for name, places in given.items():
        if name in QUANTITIES and places:
            choice = _as_told(block, name, places[0], options, marks)
            chosen[choice.meaning.name] = choice
    for name in QUANTITIES:  # oxygen first: the others follow its probe
        if name in rivals and name not in chosen:
            lead = chosen.get("do") or next(iter(chosen.values()), None)
            chosen[name] = _best(block, rivals[name], lead)
    return Columns(dict(sorted(chosen.items(), key=lambda item: item[1].place)), roles)


def _is_ours(block: Block, place: int) -> bool:
    """Whether a column is under its own name in a table that Limnos made."""
    headers = block.headers
    made = block.is_frame or "grade_label" in headers or f"{headers[place]}_flag" in headers
    found = meaning(headers[place])
    return made and headers[0] == "site" and found is not None and found.name == headers[place]


def _given(block: Block, options: Options) -> dict[str, list[int]]:
    """The columns that the user named. ``time`` may be two, as ``Day+Clock``."""

    def find(wanted: str) -> int | None:
        for same in (str, key, lambda header: key(header.split(" (")[0])):
            places = [n for n, header in enumerate(block.headers) if same(header) == same(wanted)]
            if len(places) == 1:
                return places[0]
        number = wanted.removeprefix("#")
        is_place = wanted.startswith("#") and number.isdecimal()
        return int(number) - 1 if is_place and 0 < int(number) <= len(block.headers) else None

    given = {}
    for name, wanted in options.columns.items():
        parts = wanted.split("+") if name == "time" and find(wanted) is None else [wanted]
        places = [find(part.strip()) for part in parts if part.strip()]
        if None not in places:
            given[name] = [place for place in places if place is not None]
        elif not options.strict:
            raise block.account.error(
                f"there is no column {wanted!r} to take for {name}. The columns are: "
                + ", ".join(map(repr, block.headers[:60]))
            )
    return given


def _as_told(block: Block, name: str, place: int, options: Options, marks: set[str]) -> Choice:
    header = block.headers[place]
    found = meaning(header)
    if found is None or (found.name != name and {found.name, name} != {"do", "do_sat"}):
        endings = (
            header[start:] for start in range(1, len(header)) if header[start - 1] in " ([_,"
        )
        units = [u for end in endings if (u := unit_for(name, end) or _percent(name, end))]
        found = Meaning("do_sat" if units and units[0][0] == "%" and name == "do" else name, 0, "")
        found = replace(found, unit=units[0][0], basis=units[0][1]) if units else found
    elif found.unit is None and name == "do_sat":
        found = replace(found, name=name)
    return _oxygen_by_size(block, Choice(place, found), options, marks)


def _percent(name: str, unit: str) -> tuple[str, str | None] | None:
    return unit_for("do_sat", unit) if name == "do" else None


def _oxygen_by_size(block: Block, choice: Choice, options: Options, marks: set[str]) -> Choice:
    """Oxygen with no unit is percent saturation if the user, its cells or its size say so."""
    if choice.meaning.name != "do":
        return choice
    as_percent = replace(choice, meaning=replace(choice.meaning, name="do_sat", unit="%"))
    if "do" in options.units:
        return as_percent if _percent("do", options.units["do"]) else choice
    if choice.meaning.unit is not None or choice.settled:
        return choice
    column = block.column(choice.place)
    found = numbers(column.gather_every(len(column) // 5000 + 1), marks)
    if found.units is not None:
        return as_percent if found.units.str.starts_with("%").all() else choice
    typical = found.values.filter(found.values.is_between(0, 600, closed="right")).median()
    if block.is_live or not isinstance(typical, float) or typical <= _PERCENT_ABOVE:
        return choice
    header = block.headers[choice.place]
    if typical > 160:
        raise block.account.error(
            f"{header!r} states no unit, and about {typical:.0f} is too high for mg/L. "
            "Add --unit do=% or --unit do=µmol/L."
        )
    block.account.notes.append(
        f"{header!r} states no unit, and is taken as percent saturation: its median is "
        f"{typical:.0f}. If not, add --unit do=mg/L."
    )
    return as_percent


def _is_empty(column: pl.Series) -> bool:
    if column.dtype != pl.String:
        return not column.count()
    return lowered(column.drop_nulls().unique()).is_in(words.MISSING).all()


def _best(block: Block, choices: list[Choice], lead: Choice | None) -> Choice:
    """By rank, and then by being on the same probe as `lead`. Otherwise the user must say."""
    if len(choices) == 1 or choices[0].settled:
        return choices[0]
    name = choices[0].meaning.name
    choices = [c for c in choices if not _is_empty(block.column(c.place))] or choices[:1]
    equals = [c for c in choices if c.meaning.rank == choices[0].meaning.rank]
    if len({c.meaning.probe for c in equals}) == 1:
        # One probe in several units, or with and without its unit stated.
        spellings = {(c.meaning.unit, c.meaning.basis) for c in equals}
        if len(spellings) == len(equals):
            best = (None, QUANTITIES[name].unit)
            return max(equals, key=lambda c: (c.meaning.unit == best[1], c.meaning.unit != best[0]))
    if all(block.column(c.place).equals(block.column(equals[0].place)) for c in equals):
        return equals[0]
    if lead is not None and lead.meaning.probe:
        beside = [c for c in equals if _same_probe(c.meaning.probe, lead.meaning.probe)]
        if beside:
            return min(beside, key=lambda c: abs(c.place - lead.place))
    headers = [block.headers[c.place] for c in equals]
    first = headers[0] if headers.count(headers[0]) == 1 else f"#{equals[0].place + 1}"
    raise block.account.error(
        f"{len(headers)} columns may be {QUANTITIES[name].label}: {', '.join(map(repr, headers))}. "
        f'Choose one, as in: --column {name}="{first}"'
    )


def _same_probe(one: frozenset[str], other: frozenset[str]) -> bool:
    return bool(one) and (one <= other or other <= one)


def flag_places(block: Block, choice: Choice) -> list[int]:
    """The columns of the publisher's flags on a quantity."""
    own = block.headers[choice.place]
    names = {key(own), key(own.split("(")[0]), key(choice.meaning.name)}
    bases = map(flagged_by, block.headers)
    return [place for place, base in enumerate(bases) if base is not None and key(base) in names]
