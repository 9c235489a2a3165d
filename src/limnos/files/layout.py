"""Finding the table among a sheet's titles, unit rows, repeated headers and notes."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import polars as pl

from limnos.files import vocabulary as words
from limnos.files.block import Account, Block, lowered
from limnos.files.captions import mass_unit
from limnos.files.headers import is_unit, meaning
from limnos.files.options import Options
from limnos.water.quantities import QUANTITIES

HEAD_ROWS = 2000
"""The header must be among this many first rows."""

Row = Sequence[str]

_NUMBER = r"^\s*[<>＜＞≤≥]?\s*[-+−]?[.,]?\d"
_STARTS_AS_NUMBER = re.compile(_NUMBER)
_FORMAT_CODE = re.compile(r"\d+[sdn]")  # the row under a USGS header
_LIMITS = r"(限值|标准值|类标准|检出限|(detection|reporting|quantitation|class\w{1,3})limits?)$"
_NOTE = r"[:：]|^\s*[#*注]|\S\s+\S+\s+\S|(?i)^\s*(notes?|end)\b"


@dataclass(frozen=True)
class Header:
    """The header among a sheet's first rows."""

    row: int
    body: int
    """The first row after it and its unit rows."""
    cells: list[str]
    known: int
    """How many parts of the readings table it names."""
    has_values: bool


def _names(row: Row, chosen: Mapping[str, str]) -> dict[int, str]:
    """The part of the readings table that each cell would name, if this were the header."""
    given = {header.strip().casefold(): name for name, header in chosen.items() if header}
    found = {}
    for place, cell in enumerate(row):
        if not cell or (cell[0].isdigit() and not re.search(r"[^\W\d]", cell)):
            continue
        if name := given.get(cell.casefold()) or ((m := meaning(cell)) and m.name):
            found[place] = name
    return found


def _measured(names: Mapping[int, str]) -> list[int]:
    return [place for place, name in names.items() if name in QUANTITIES or name == "value"]


def _has_number(row: Row, places: Sequence[int]) -> bool:
    cells = (row[place] for place in places if place < len(row))
    return any(_STARTS_AS_NUMBER.match(c) and not _FORMAT_CODE.fullmatch(c) for c in cells)


def find_header(rows: Sequence[Row], chosen: Mapping[str, str]) -> Header | None:
    """The row that names the most, of those before the first row of values under any of them."""
    best, most, places, has_values = None, 0, list[int](), False
    for number, row in enumerate(rows):
        names = _names(row, chosen)
        known = len(set(names.values()))
        if known > most or (_measured(names) and not places and known == most):
            best, most, places = number, known, _measured(names)
        elif _has_number(row, places):
            has_values = True
            # A line of the preamble, such as "Salinity, 0", may name one thing too.
            if most > 1 or number > 100:
                break
        if best == number:
            has_values = False
    if best is None:
        widths = [sum(map(bool, row)) for row in rows[:100]]
        best = widths.index(max(widths)) if any(widths) else None
    return None if best is None else _with_units(rows, best, most, has_values)


def _with_units(rows: Sequence[Row], number: int, known: int, has_values: bool) -> Header:
    cells, group = list(rows[number]), ""
    above = rows[number - 1] if number else ()
    for place, cell in enumerate(cells):
        over = above[place] if place < len(above) else ""
        # A merged cell has its text in its first column. In the table's first, that is a title.
        group = over if over and place else group
        if not cell and meaning(over):
            cells[place] = over
        elif (found := meaning(cell)) and not found.unit and (unit := mass_unit(found.name, group)):
            cells[place] += f" ({unit})"
    body = number + 1
    for row in rows[body : body + 3]:
        units = [c for c in row if c and c.lower() not in words.MISSING and is_unit(c)]
        codes = [cell for cell in row if _FORMAT_CODE.fullmatch(cell) or cell in ("Smp", "Avg")]
        dashes = any(row) and not "".join(row).strip("[-]")
        if _has_number(row, range(len(row))) or not (units or codes or dashes):
            break
        for place in range(1, min(len(row), len(cells))):
            if row[place] and row[place - 1] and not cells[place] and meaning(cells[place - 1]):
                cells[place] = cells[place - 1]  # merged over both
        for place, cell in enumerate(row[: len(cells)]):
            blank = cell.strip("()[]- ").lower() in words.MISSING or cell in codes
            repeated = (found := meaning(cells[place])) and found.unit and is_unit(cell)
            if cells[place] and not (blank or repeated) and cell not in ("TS", "RN"):
                cells[place] += f" ({cell.strip('()[] ')})"
        body += 1
    while cells and not cells[-1]:
        cells.pop()
    return Header(number, body, [" ".join(cell.split()) for cell in cells], known, has_values)


def as_rows(cells: pl.DataFrame) -> list[Row]:
    text = cells.select(pl.all().cast(pl.String))
    return [[(cell or "").strip() for cell in row] for row in text.iter_rows()]


def blocks(
    account: Account,
    head: Sequence[Row],
    header: Header,
    body: pl.DataFrame,
    options: Options,
    sheet: str = "",
) -> Iterator[Block]:
    """The rows of `body`, which follow `header`, under each different header that they have."""
    account.skip("above the header", header.row)
    account.skip("header and units", header.body - header.row)
    preamble = "\n".join(" ".join(row) for row in head[: header.row])
    lines = range(header.body + 1, header.body + 1 + body.height)
    whole = Block(account, header.cells, body, lines, preamble, sheet)
    for block in _by_header(whole, header, head[header.row], options):
        yield _within_header(_without_notes(block, options), options)


def _by_header(block: Block, header: Header, written: Row, options: Options) -> Iterator[Block]:
    names = _names(written, options.columns)
    if not names or any(block.cells.dtypes[place] != pl.String for place in _measured(names)):
        yield block  # a column of nothing but numbers has no header in it
        return
    telling = [written[place] for place in names]
    telling += [f" {cell}" for cell in telling]
    again = block.cells.select(pl.any_horizontal(pl.col(pl.String).is_in(telling))).to_series()
    start, cells = 0, header.cells
    runs: list[tuple[list[str], list[tuple[int, int]]]] = [(cells, [])]
    for row in again.arg_true():
        rows = as_rows(block.cells.slice(row, 4))
        if row < start or len(set(_names(rows[0], options.columns).values())) < min(
            2, header.known
        ):
            continue
        runs[-1][1].append((start, row))
        later = _with_units(rows, 0, 0, True)
        block.account.skip("header and units", later.body)
        start = row + later.body
        if later.cells != runs[-1][0]:
            # The same names with no unit row under them have the same units.
            same = list(filter(None, rows[0])) == list(filter(None, written)) and later.body == 1
            runs.append((header.cells if same else later.cells, []))
    runs[-1][1].append((start, block.cells.height))
    lines = block.numbered()
    for cells, spans in runs:
        yield replace(
            block,
            headers=cells,
            cells=pl.concat(block.cells[first:last] for first, last in spans),
            lines=pl.concat(lines[first:last] for first, last in spans),
        )


def _without_notes(block: Block, options: Options) -> Block:
    """Without empty rows, summary rows and rows of prose."""
    names = _names(block.headers, options.columns)
    times = [place for place, name in names.items() if name == "time"]
    measured = _measured(names)
    # A row with a time is a reading. Only the others are looked at closely.
    sure = _begins_with_digit(block, times[0]) if times else pl.repeat(False, pl.len())
    sure &= pl.any_horizontal(pl.nth(measured[:3] or [0]).is_not_null())
    doubtful = block.cells.select(~sure.fill_null(False)).to_series()
    if not doubtful.any():
        return block
    rows = doubtful.arg_true()
    causes = _causes(block.cells[rows], times, measured)
    for cause, count in causes.drop_nulls().value_counts().sort(causes.name).iter_rows():
        block.account.skip(cause, count)
    notes = as_rows(block.cells[rows.filter(causes.eq_missing("a note")).tail(20)])
    block = replace(block, footnotes="\n".join(map(" ".join, notes)))
    keep = pl.repeat(True, block.cells.height, eager=True)
    return block.keep(keep.scatter(rows.filter(causes.is_not_null()), False))


def _begins_with_digit(block: Block, place: int) -> pl.Expr:
    if block.cells.dtypes[place] != pl.String:
        return pl.nth(place).is_not_null()
    return (pl.nth(place) >= "0") & (pl.nth(place) < ":")


def _causes(cells: pl.DataFrame, times: list[int], measured: list[int]) -> pl.Series:
    """Why each row is not a reading, or null if it is one."""
    text = [place for place, kind in enumerate(cells.dtypes) if kind == pl.String]
    labels = {place: cells.to_series(place).drop_nulls().unique() for place in text}

    def any_of(tests: list[pl.Expr]) -> pl.Expr:
        return pl.any_horizontal(pl.lit(False), *tests).fill_null(False)

    def among(place: int, chosen: pl.Series) -> pl.Expr:
        return pl.nth(place).is_in(labels[place].filter(chosen).implode()).fill_null(False)

    plain = {place: lowered(labels[place]) for place in text}
    filled = [
        among(place, plain[place] != "") if place in text else pl.nth(place).is_not_null()
        for place in range(cells.width)
    ]
    numbers = any_of(
        [
            among(p, plain[p].str.contains(_NUMBER) | plain[p].is_in(words.NOT_DETECTED))
            if p in text
            else filled[p]
            for p in measured or range(cells.width)
        ]
    )
    dated = any_of(
        [among(p, plain[p].str.contains(r"^.{0,16}\d[-/.:, 年]")) for p in times if p in text]
        + [filled[p] for p in times if p not in text]
    )
    bare = {p: plain[p].str.replace_all(r"\W", "") for p in text[:6]}
    summary = any_of(
        [among(p, s.is_in(words.SUMMARY) | s.str.contains(_LIMITS)) for p, s in bare.items()]
    )
    prose = any_of(
        [among(p, ~plain[p].is_in(words.MISSING)) for p in times + measured if p in text]
    )
    alone = pl.sum_horizontal(filled) == 1
    remark = among(0, plain[0].str.contains(_NOTE)) if 0 in text else pl.lit(False)
    comment = among(0, plain[0].str.contains("^(# |#$|//)")) if 0 in text else pl.lit(False)
    if times:
        wordy = any_of(
            [among(p, plain[p].str.contains(r"\d\s.*[^\W\d]{5}")) for p in times if p in text]
        )
        remark = ~dated | wordy
    else:
        prose &= alone
    cause = (
        pl.when(~any_of(filled))
        .then(pl.lit("empty"))
        .when(summary & ~dated)
        .then(pl.lit("a summary row"))
        .when(comment | (~numbers & ((prose & ~dated) | (alone & filled[0] & remark))))
        .then(pl.lit("a note"))
    )
    return cells.select(cause.alias("cause")).to_series()


def _within_header(block: Block, options: Options) -> Block:
    """With a column for each header. In text, a surplus cell may have shifted the others."""
    width = len(block.headers)
    surplus = [
        place
        for place in range(width, block.cells.width)
        if (block.column(place).cast(pl.String).str.strip_chars() != "").any()
    ]
    cells = block.cells[:, :width]
    if surplus and block.sheet:
        return replace(block, headers=block.headers + [""] * (block.cells.width - width))
    if surplus:
        over = pl.any_horizontal(pl.nth(surplus).str.strip_chars() != "").fill_null(False)
        long = block.cells.select(over).to_series()
        last = block.column(width - 1).filter(~long).cast(pl.String)
        spilled = block.column(width - 1).filter(long).cast(pl.String)
        is_prose = not (any(c.cast(pl.Float64, strict=False).count() for c in (last, spilled)))
        if is_prose and not _names(block.headers[-1:], options.columns):
            joined = pl.concat_str(pl.nth(width - 1, *surplus), separator=",", ignore_nulls=True)
            remarks = block.cells.select(joined.replace("", None)).to_series()
            return replace(block, cells=cells.with_columns(remarks))
        first = f"{block.where(long.arg_true()[0])} has more cells than the header's {width}"
        if options.strict or 2 * long.sum() > len(long):
            raise block.account.error(
                f"{first}. If numbers have decimal commas, save it with semicolons between cells."
            )
        block.account.warnings.append(f"{first}. Such lines are left out: {long.sum():,}.")
        block.account.skip("more cells than the header", int(long.sum()))
        return replace(block, cells=cells).keep(~long)
    return replace(block, cells=cells)
