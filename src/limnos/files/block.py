"""Rows under one header, on their way to the readings table, and the account kept of them."""

from collections import Counter
from dataclasses import dataclass, field, replace
from typing import Self

import polars as pl

from limnos.errors import LimnosError

MAX_COLUMNS = 2000


@dataclass(frozen=True)
class Taken:
    """What a column of the file was taken for."""

    name: str
    header: str
    unit: str = ""
    """Its unit in the file; for a time, the zone."""


@dataclass
class Account:
    """How one file was read."""

    file: str
    rows: int = 0
    columns: list[Taken] = field(default_factory=list)
    ignored: list[str] = field(default_factory=list)
    """Kept in the table under their own headers, and not interpreted."""
    skipped: Counter[str] = field(default_factory=Counter)
    """Lines that did not become a reading, by cause."""
    notes: list[str] = field(default_factory=list)
    """What was inferred."""
    warnings: list[str] = field(default_factory=list)
    """What could not be read."""

    def skip(self, cause: str, count: int) -> None:
        if count:
            self.skipped[cause] += count

    def error(self, message: str) -> LimnosError:
        return LimnosError(f"{self.file}: {message}" if self.file else message)


@dataclass(frozen=True)
class Block:
    account: Account
    headers: list[str]
    cells: pl.DataFrame
    """A column for each header, in order. From a text file, those not plainly numbers are text."""
    lines: pl.Series | range
    """Where each row is in the file, counting from 1."""
    preamble: str = ""
    sheet: str = ""
    is_frame: bool = False
    """From a frame or Parquet, so that every row is a reading."""
    is_live: bool = False
    """A logger's latest rows, too few to tell a unit by their size."""
    footnotes: str = ""

    def column(self, place: int) -> pl.Series:
        return self.cells.to_series(place)

    def numbered(self) -> pl.Series:
        if isinstance(self.lines, range):
            return pl.int_range(self.lines.start, self.lines.stop, eager=True)
        return self.lines

    def keep(self, rows: pl.Series) -> Self:
        if rows.all():
            return self
        return replace(self, cells=self.cells.filter(rows), lines=self.numbered().filter(rows))

    def where(self, row: int) -> str:
        word = "row" if self.is_frame or self.sheet else "line"
        return f"{word} {self.lines[row]}" + (f" of sheet {self.sheet!r}" if self.sheet else "")

    def unreadable(self, place: int, bad: pl.Series, wanted: str, *, strict: bool) -> None:
        """Count the cells that are not what their column holds; refuse a column of little else."""
        rows = bad.arg_true()
        if rows.is_empty():
            return
        column, header = self.column(place), self.headers[place]
        value = str(column[rows[0]])[:60]
        first = f"{self.where(rows[0])} has {value!r} under {header!r}, which is not {wanted}"
        if strict:
            raise self.account.error(f"{first}.")
        if 2 * len(rows) > column.count():
            raise self.account.error(
                f"{first}, and most of that column is the same. Correct it, or take another "
                "column with --column NAME=HEADER (NAME= takes none)."
            )
        more = f", as are {len(rows) - 1:,} more" if len(rows) > 1 else ""
        self.account.warnings.append(f"{first}. It is left empty{more}.")


def check_width(account: Account, width: int) -> None:
    if width > MAX_COLUMNS:
        raise account.error(f"it has {width:,} columns, and the limit is {MAX_COLUMNS:,}.")


def lowered(cells: pl.Series) -> pl.Series:
    """Text as it is compared: in lower case, trimmed, with full-width characters made plain."""
    return cells.cast(pl.String).str.normalize("NFKC").str.strip_chars().str.to_lowercase()
