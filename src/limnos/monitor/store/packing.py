"""Between a readings table and rows laid out as the database has them."""

import json
from collections.abc import Iterable, Sequence
from typing import Any

import polars as pl

from limnos.monitor.moments import SECOND, SKEW, dated
from limnos.monitor.store.schema import VALUES
from limnos.water.clock import instant

LAYOUT = pl.Schema(
    {
        "pond": pl.Int32,
        "instant": pl.Int64,
        "variant": pl.Int32,
        "utc_offset": pl.Int32,
        "received": pl.Int64,
        **dict.fromkeys(VALUES, pl.Float64),
        "do_flag": pl.UInt8,
        "other": pl.String,
    }
)
KEY = ("pond", "instant", "variant")

AHEAD = pl.col("instant") > pl.col("received") + SKEW
WALL_CLOCK = (pl.col("instant") + pl.col("utc_offset").cast(pl.Int64) * SECOND).cast(
    pl.Datetime("us")
)


def pack(table: pl.DataFrame) -> pl.DataFrame:
    """A readings table, each row with a time and an offset, as stored; ``site`` stays beside it.

    ``pond`` and ``received`` are left null.
    """
    own = {"site", "time", "utc_offset", "do_flag", *VALUES}
    rest = [name for name in table.columns if name not in own]
    columns = {
        name: table[name].cast(dtype)
        if name in own and name in table
        else pl.Series(dtype=dtype).extend_constant(0 if name == "variant" else None, table.height)
        for name, dtype in LAYOUT.items()
    }
    columns["instant"] = table.select(instant(table).dt.epoch("us")).to_series()
    if rest:
        others = table.select(pl.nth(map(table.columns.index, rest))).fill_nan(None)
        columns["other"] = pl.Series(
            map(encode_other, others.iter_rows(named=True)), dtype=pl.String
        )
    return pl.DataFrame({"site": table["site"], **columns})


def encode_other(row: dict[str, Any]) -> str | None:
    stated = {name: value for name, value in row.items() if value is not None}
    return json.dumps(stated, ensure_ascii=False, default=str) if stated else None


def from_rows(rows: Iterable[Sequence[Any]]) -> pl.DataFrame:
    return pl.DataFrame(list(map(tuple, rows)), schema=LAYOUT, orient="row")


def as_items(packed: pl.DataFrame, sites: dict[int, str]) -> list[dict[str, Any]]:
    """Stored rows in JSON's types, each with only the values that it has."""
    return [
        {
            "site": sites[row["pond"]],
            "time": dated(row["instant"], row["utc_offset"]).isoformat(),
            **{name: row[name] for name in (*VALUES, "do_flag") if row[name] is not None},
            **json.loads(row["other"] or "{}"),
        }
        for row in packed.iter_rows(named=True)
    ]


def unpack(packed: pl.DataFrame, sites: dict[int, str]) -> pl.DataFrame:
    """The readings table of stored rows, less the columns that none of them has."""
    table = packed.select(
        pl.col("pond").replace_strict(sites, return_dtype=pl.String).alias("site"),
        WALL_CLOCK.alias("time"),
        "utc_offset",
        *(name for name in (*VALUES, "do_flag") if packed[name].count()),
    )
    if not packed["other"].count():
        return table
    others = [json.loads(text) if text else {} for text in packed["other"]]
    names = dict.fromkeys(name for other in others for name in other)
    return table.hstack(
        [pl.Series(name, [other.get(name) for other in others], strict=False) for name in names]
    )
