"""A block's time columns to the site's wall clock and its offset from UTC."""

import re
from dataclasses import dataclass, replace
from datetime import tzinfo

import polars as pl

from limnos.files import vocabulary as words
from limnos.files import zones
from limnos.files.block import Block, Taken, lowered
from limnos.files.headers import meaning
from limnos.files.options import Options
from limnos.files.stamps import (
    DAY,
    MOMENT,
    AmbiguousDateError,
    Calendar,
    Stamps,
    clock_numbers,
    stamps,
)

Roles = dict[str, list[int]]

_CLOCK_ALONE = r"^\s*(1899-12-3\d |1900-01-0\d |[上下]午 ?)?\d\d?[:：时点h][^/]*$"
_CLOCK_WORDS = ("time", "时间", "時間", "时刻", "zeit", "uhrzeit", "hora", "heure", "tijd")
_LOOKS_DATED = r"^\s*(\d{4}[-/.年]\d\d?[-/.月]\d|\d\d?[-/.]\d\d?[-/.](\d\d|\d{4})\b)"
_ORDERS = {"dmy": "d+m+y+", "mdy": "m+d+y+", "ymd": "y+m+d+"}


@dataclass(frozen=True)
class Times:
    wall: pl.Series
    offsets: pl.Series | None
    places: list[int]
    """The columns that went into it."""


def times(block: Block, roles: Roles, sites: pl.Series, options: Options) -> Times | None:
    """None if the block has no dates."""
    places = [place for place in roles.get("time", ()) if block.column(place).count()]
    if not places and "time" not in options.columns and _all_match(block, 0, _LOOKS_DATED):
        places = [0]
    clocks = [place for place in places if _is_clock(block, place)]
    dated = [place for place in places if place not in clocks]
    dated.sort(key=lambda place: _preference(block, place))
    clock = _clock(block, clocks, dated, roles)
    found = _first_dates(block, dated, clock, options) or _from_parts(block, roles)
    if found is None:
        return None
    used, parsed = found
    assert parsed.days is not None
    moments = parsed.days if parsed.clock is None else parsed.days + parsed.clock.fill_null(0)
    if clock is not None and (moments % DAY == 0).all():
        moments, used = _with_clock(block, used, moments, *clock, options), [*used, *clock[0]]
        parsed = replace(parsed, offsets=clock[1].offsets)
    elif moments.has_nulls():
        _count_unreadable(block, used[0], moments, "a date", options)
        ours = block.headers[used[0]] == "time"
        if not (block.is_frame or options.strict or ours) and (moments % DAY == 0).all():
            moments = _filled_down(block, used[0], moments, sites)
    wall = moments.cast(MOMENT)
    offsets = _stated(block, wall, parsed.offsets, used, dated, roles)
    header = " + ".join(block.headers[place] for place in used)
    zone = zones.stated_zone(header, block.preamble, doubtful=options.timezone is None)
    wall, offsets = _on_site_clock(block, wall, offsets, zone, sites, options)
    shown = [] if offsets is None else offsets.drop_nulls().unique().sort().to_list()[:4]
    unit = ", ".join(f"UTC{zones.offset_text(offset)}" for offset in shown)
    block.account.columns.append(Taken("time", header, unit))
    return Times(wall, offsets, used)


def _all_match(block: Block, place: int, pattern: str) -> bool:
    if block.cells.dtypes[place] != pl.String:
        return block.cells.dtypes[place] == pl.Datetime and pattern != _CLOCK_ALONE
    share = block.column(place).head(500).str.contains(pattern).mean()
    return isinstance(share, float) and share > 0.8


def _preference(block: Block, place: int) -> tuple[bool, int, bool]:
    """The local clock before UTC, a usual header before a rare one, a whole stamp before a date."""
    found = meaning(block.headers[place])
    return _in_utc(block, place), found.rank if found else 0, not _all_match(block, place, ":")


def _is_clock(block: Block, place: int) -> bool:
    return block.cells.dtypes[place] == pl.Time or _all_match(block, place, _CLOCK_ALONE)


def _in_utc(block: Block, place: int) -> bool:
    return bool({"utc", "gmt", "unix", "epoch"} & set(words.tokens(block.headers[place])))


def _clock(
    block: Block, clocks: list[int], dated: list[int], roles: Roles
) -> tuple[list[int], Stamps] | None:
    """Times of day from columns of their own."""
    if clocks:
        place = min(clocks, key=lambda place: _in_utc(block, place))
        found = stamps(block.column(place), Calendar())
        if found.clock is None and found.days is not None:  # a workbook dates them 1899
            found = replace(found, clock=found.days % DAY)
        return [place], found
    for place in dated if len(dated) > 1 else ():
        named = words.key(block.headers[place]).removesuffix("hhmm").endswith(_CLOCK_WORDS)
        largest = block.column(place).cast(pl.Float64, strict=False).max()
        if named and isinstance(largest, float) and largest <= 2400:
            dated.remove(place)
            return [place], Stamps(clock=clock_numbers(block.column(place)))
    if "hour" in roles:
        places = [roles[part][0] for part in ("hour", "minute") if part in roles]
        clock = clock_numbers(block.column(places[0]))
        for place in places[1:]:
            clock += block.column(place).cast(pl.Int64, strict=False) * 60_000_000
        return places, Stamps(clock=clock)
    return None


def _first_dates(
    block: Block, dated: list[int], clock: tuple[list[int], Stamps] | None, options: Options
) -> tuple[list[int], Stamps] | None:
    for place in dated:
        header = block.headers[place]
        hint = re.sub(r"[^a-z]", "", "".join(re.findall(r"\b[dmy]+\b", header.lower())))
        order = next((name for name, form in _ORDERS.items() if re.match(form, hint)), None)
        calendar = Calendar(options.dates or order, options.year, clock[1].clock if clock else None)
        try:
            found = stamps(block.column(place), calendar)
        except AmbiguousDateError as error:
            raise block.account.error(
                f"dates such as {error.args[0]!r} under {header!r} may have the day or the month "
                "first. Add --dates dmy or --dates mdy."
            ) from None
        if found.days is not None and found.days.count():
            return [place], found
        if found.yearless:
            block.account.notes.append(
                f"the dates under {header!r} have no year, so the rows have no times. "
                "If times are needed, give the first row's year: --year 2026."
            )
        elif options.strict or "time" in options.columns:
            block.unreadable(place, block.column(place).is_not_null(), "a date", strict=True)
        else:
            example = block.column(place).drop_nulls()[0]
            block.account.notes.append(f"{header!r} holds no dates: it begins with {example!r}.")
    return None


def _from_parts(block: Block, roles: Roles) -> tuple[list[int], Stamps] | None:
    if not {"year", "month"} <= roles.keys():
        return None
    places = [roles[part][0] for part in ("year", "month", "day") if part in roles]
    parts = (pl.nth(place).cast(pl.String).str.replace(r"\.0$", "") for place in places)
    text = block.cells.select(pl.concat_str(parts, separator="-")).to_series()
    found = stamps(text, Calendar("ymd"))
    return None if found.days is None else (places, found)


def _with_clock(
    block: Block,
    used: list[int],
    days: pl.Series,
    places: list[int],
    clock: Stamps,
    options: Options,
) -> pl.Series:
    """A date typed only on its day's first row stands for the rows under it."""
    if clock.clock is None:
        return days
    if days.has_nulls():
        _count_unreadable(block, used[0], days, "a date", options)
        blank = _is_blank(block.column(used[0])) & clock.clock.is_not_null()
        days = days.zip_with(~blank, days.forward_fill())
    if not clock.clock.has_nulls():
        return days + clock.clock
    _count_unreadable(block, places[0], clock.clock, "a time of day", options)
    return (days + clock.clock).zip_with(~_is_blank(block.column(places[0])), days)


def _filled_down(block: Block, place: int, moments: pl.Series, sites: pl.Series) -> pl.Series:
    """A date merged over the sites sampled that day is on the first of their rows only."""
    filled = moments.zip_with(~_is_blank(block.column(place)), moments.forward_fill())
    visits = pl.DataFrame({"site": sites, "time": filled})
    if (moments == moments.shift()).any() or visits.is_duplicated().any() or filled.equals(moments):
        return moments
    block.account.notes.append("a blank date is taken as the one above it.")
    return filled


def _is_blank(column: pl.Series) -> pl.Series:
    return lowered(column).is_in(words.MISSING).fill_null(True)


def _count_unreadable(
    block: Block, place: int, parsed: pl.Series, wanted: str, options: Options
) -> None:
    bad = parsed.is_null() & ~_is_blank(block.column(place))
    block.unreadable(place, bad, wanted, strict=options.strict)


def _stated(
    block: Block,
    wall: pl.Series,
    offsets: pl.Series | None,
    used: list[int],
    dated: list[int],
    roles: Roles,
) -> pl.Series | None:
    """Offsets from the cells, from a column of zones, or from the same times in UTC beside them."""
    for place in roles.get("zone", ())[:1]:
        column = block.column(place).cast(pl.String)
        known = {cell: _zone_cell(cell) for cell in column.drop_nulls().unique()}
        if any(offset is not None for offset in known.values()) or not known:
            used.append(place)
            named = column.replace_strict(known, default=None, return_dtype=pl.Int32)
            return named if offsets is None else offsets.fill_null(named)
    if offsets is not None or _in_utc(block, used[0]):
        return offsets
    for place in dated:
        if place in used or not _in_utc(block, place):
            continue
        try:
            other = stamps(block.column(place), Calendar())
        except AmbiguousDateError:
            continue
        if other.days is not None:
            utc = other.days if other.clock is None else other.days + other.clock
            lead = (wall.to_physical() - utc) // 1_000_000
            if ((lead % 900 == 0) & (lead.abs() <= 14 * 3600)).all():
                used.append(place)
                return lead.cast(pl.Int32)
    return None


def _zone_cell(cell: str) -> int | None:
    """``EST``, ``+08:00``, hours, or the readings table's seconds."""
    if re.fullmatch(r"[-+]?[1-9]\d{3,4}(\.0)?", cell.strip()) and float(cell) % 900 == 0:
        return int(float(cell))
    return zones.offset_of(f"+{cell}" if cell[:1].isdigit() else cell)


def _on_site_clock(
    block: Block,
    wall: pl.Series,
    offsets: pl.Series | None,
    stated: tzinfo | None,
    sites: pl.Series,
    options: Options,
) -> tuple[pl.Series, pl.Series | None]:
    """A time whose offset the file states moves to the site's zone; any other is already in it."""
    own = None if options.timezone is None else zones.zone_named(options.timezone)
    if own is not None and stated is None and offsets is None:
        own, stated = None, own
    if (zone := stated or own) is not None and (offsets is None or offsets.has_nulls()):
        local, skipped = zones.offsets_on(wall, sites, zone)
        offsets = local if offsets is None else offsets.fill_null(local)
        if skipped:
            block.account.warnings.append(
                f"{skipped:,} times fall in the hour that daylight saving skips in {zone}. If the "
                "logger keeps one clock all year, give its offset instead: --timezone +01:00, say."
            )
    if offsets is None or not offsets.count():
        return wall, None
    if own is not None:
        utc = zones.shifted(wall, -offsets)
        offsets = zones.offsets_at(utc, own)
        wall = zones.shifted(utc, offsets)
    elif options.timezone is None and not block.is_frame and (offsets == 0).all():
        block.account.notes.append("times are in UTC. For the site's clock, add --timezone.")
    return wall, offsets.set(wall.is_null(), None) if wall.has_nulls() else offsets
