"""From rows and files to a readings table in which every row has a pond and a moment."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import IO, Any

import polars as pl
from pydantic import BaseModel, Field

from limnos.errors import LimnosError
from limnos.files.account import Account
from limnos.files.options import Options
from limnos.files.reader import read_accounted, stacked
from limnos.files.sources import Upload
from limnos.monitor.config import Config
from limnos.monitor.farm_clock import FarmClock
from limnos.monitor.ingest.rows import (
    MAX_COLUMNS,
    PLACE,
    UNDATED,
    Faults,
    no_quantity,
    table_of,
    too_wide,
)
from limnos.monitor.ingest.values import FROM_NOW, Row
from limnos.monitor.store.packing import TEXT
from limnos.water.moments import SECOND, moment_of
from limnos.water.quantities import QUANTITIES
from limnos.words import through, tr, tr_noop

MAX_NAME = 200

NO_ROWS = pl.DataFrame(
    schema={"site": pl.String(), "time": pl.Datetime("us"), "utc_offset": pl.Int32()}
)

_BAD_NAME = tr_noop("A pond's name must be one line of at most 200 characters.")
_YES = ["true", "1", "1.0"]
_CONTROL = r"[\x00-\x1f]"
_FAULTS = {
    tr_noop("It names no pond. Give it a site, or add ?site=NAME."): pl.col("site").is_null(),
    _BAD_NAME: (pl.col("site").str.len_chars() > MAX_NAME) | pl.col("site").str.contains(_CONTROL),
    tr_noop("Its time is blank."): pl.col("time").is_null() & ~pl.col(UNDATED),
    tr_noop("Its time is from a clock that is not set."): ~pl.col("time").is_between(
        datetime(1900, 1, 1), datetime(2200, 1, 1)
    ),
}
_ANY_FAULT = pl.any_horizontal(_FAULTS.values())


class RowFault(BaseModel):
    row: int = Field(description="Its place in the list or line in the file; 0 for the whole.")
    cause: str


@dataclass
class FilesRead:
    table: pl.DataFrame
    accounts: list[Account] = field(default_factory=list)
    refused: list[RowFault] = field(default_factory=list)
    warnings: list[RowFault] = field(default_factory=list)
    errors: list[LimnosError] = field(default_factory=list)
    """Of the files that could not be read at all. Each is in `refused` too."""


def pond_name(name: str) -> str:
    """`name` without the spaces around it, if it can be a pond's."""
    if not (name := name.strip()) or len(name) > MAX_NAME or min(name) < " ":
        raise LimnosError(tr(_BAD_NAME))
    return name


class Intake:
    def __init__(self, config: Config) -> None:
        self.options = Options(
            columns=config.columns,
            units=config.units,
            timezone=config.timezone,
            dates=config.dates,
            altitude=config.altitude,
            strict=True,
        )
        self.clock = FarmClock.of(config.timezone)

    def from_rows(
        self, rows: list[Row], sites: Sequence[str | None], faults: Faults
    ) -> pl.DataFrame | None:
        """`sites` names each row's pond where the row does not. `UNDATED` rows have no time yet."""
        with through("settings"):
            if (table := table_of(rows, self.options, faults)) is None:
                return None
        if table["site"].has_nulls():
            given = pl.Series(sites, dtype=pl.String).gather(table[PLACE])
            table = table.with_columns(pl.col("site").fill_null(given))
        return self._sound(table, faults)

    def from_files(
        self,
        files: Sequence[tuple[str, IO[bytes]]],
        site: str | None,
        answers: Mapping[str, Any],
    ) -> FilesRead:
        """`site` is the pond of rows that name none.

        `answers` are the reader's options for these files, and overrule the settings.
        """
        if not files:
            raise LimnosError(tr("The form has no file. Send one as: -F file=@pond.csv"))
        read, tables = FilesRead(NO_ROWS), []
        for name, stream in files:
            try:
                upload = Upload(name, stream, site)
                options = self._answered(upload, answers) if answers else self.options
                tables.append(self._file(upload, options, read))
            except LimnosError as error:
                read.errors.append(error)
                read.refused.append(RowFault(row=0, cause=str(error)))
        return replace(read, table=stacked(tables)) if tables else read

    def _answered(self, upload: Upload, answers: Mapping[str, Any]) -> Options:
        """The settings under `answers`. Of the settings' columns, only those that the file has."""
        columns = dict(self.options.columns)
        if columns:
            with suppress(LimnosError):
                taken = read_accounted(upload, self.options)[1][0].columns
                found = {(each.name, each.header.replace(" + ", "+")) for each in taken}
                columns = {k: v for k, v in columns.items() if (k, v) in found or not v}
            upload.stream.seek(0)
        told = {
            "columns": columns | answers.get("columns", {}),
            "units": {**self.options.units, **answers.get("units", {})},
        }
        return replace(self.options, **{**answers, **told})

    def _file(self, upload: Upload, options: Options, read: FilesRead) -> pl.DataFrame:
        table, (account,) = read_accounted(upload, options)
        read.accounts.append(account)
        if table.width > MAX_COLUMNS:
            raise account.error(too_wide(table.width))
        if not QUANTITIES.keys() & table.columns:
            raise account.error(no_quantity(account.ignored))
        if "time" not in table.columns:
            raise account.error(tr("No column of it holds dates and times that can be read."))
        if (lines := account.lines) is None or len(lines) != table.height:
            lines = pl.int_range(1, table.height + 1, eager=True)
        faults = Faults()
        table = table.with_columns(lines.alias(PLACE), pl.lit(False).alias(UNDATED))
        table = self._sound(faults.sift(table, account), faults)
        for found, causes in ((read.refused, faults.refused), (read.warnings, faults.warnings)):
            found += [
                RowFault(row=line, cause=str(account.error(causes[line])))
                for line in sorted(causes)
            ]
        return table.drop(PLACE, UNDATED)

    def _sound(self, table: pl.DataFrame, faults: Faults) -> pl.DataFrame:
        """The rows that can be stored, with their offsets from UTC."""
        if "time" not in table.columns:
            table = table.with_columns(time=pl.lit(None, pl.Datetime("us")))
        bad = table.select(_ANY_FAULT.fill_null(False)).to_series()
        if bad.any():
            causes = pl.coalesce(pl.when(at).then(pl.lit(tr(text))) for text, at in _FAULTS.items())
            for place, cause in table.filter(bad).select(PLACE, causes.alias("cause")).iter_rows():
                faults.refused[place] = cause
            table = table.filter(~bad)
        if own := _own_columns(table):
            table = table.with_columns(**own)
        if "utc_offset" in table.columns and not table["utc_offset"].has_nulls():
            return table
        quarters = table["time"].dt.truncate("15m")
        offsets = {
            at: (moment_of(at) - self.clock.moment(at)) // SECOND
            for at in quarters.drop_nulls().unique()
        }
        local = quarters.replace_strict(offsets, default=None, return_dtype=pl.Int32)
        known = table["utc_offset"].fill_null(local) if "utc_offset" in table.columns else local
        return table.with_columns(utc_offset=known)


def _own_columns(table: pl.DataFrame) -> dict[str, pl.Expr]:
    """The columns that say how a reading came about, as they are stored."""
    own: dict[str, pl.Expr] = {}
    for name in {"hand", "age_unknown", "unit_unknown"}.intersection(table.columns):
        said = table[name].cast(pl.String).str.to_lowercase()
        own[name] = pl.when(said.is_in(_YES)).then(True)
        if (words := ~said.is_in([*_YES, "false", "0", "0.0"])).any():
            own[name + TEXT] = pl.when(words).then(pl.col(name).cast(pl.String))
    if "probe" in table.columns:
        probe = pl.col("probe").cast(pl.String).str.replace_all(_CONTROL, " ").str.strip_chars()
        own["probe"] = pl.when(probe != "").then(probe.str.head(MAX_NAME))
    if FROM_NOW in table.columns:
        own[FROM_NOW] = pl.col(FROM_NOW).cast(pl.Float64, strict=False).fill_nan(None)
        own[FROM_NOW] = own[FROM_NOW].clip(-(2**28), 2**28)
    return own
