"""Plain CSV files and frames to the readings table."""

import re
from pathlib import Path
from typing import Any

import polars as pl

from limnos.errors import LimnosError
from limnos.water.quantities import QUANTITIES

_NAMES = {
    re.sub(r"[\W_]", "", alias): name
    for name, quantity in reversed(QUANTITIES.items())
    for alias in quantity.aliases
    if alias not in ("cond", "nlf cond")
} | {
    "odoconc": "do", "domgl": "do", "percodo": "do_sat", "dopct": "do_sat", "datetime": "time",
    "datetimeutc": "time", "datetimestamp": "time", "监测时间": "time", "断面名称": "site",
    "stationcode": "site", "水质类别": "reported_grade",
}  # fmt: skip


def read(source: Any, *, site: str | None = None, **_: Any) -> pl.DataFrame:
    """The readings table of one or several files or frames."""
    sources = source if isinstance(source, list | tuple) else [source]
    table = pl.concat([_one(each) for each in sources], how="diagonal_relaxed")
    if site is not None:
        return table.with_columns(site=pl.lit(site))
    if "省份" in table.columns:
        twice = pl.col("省份").n_unique().over("site") > 1
        both = pl.format("{} ({})", "site", "省份")
        table = table.with_columns(site=pl.when(twice).then(both).otherwise("site"))
    return table


def _one(source: Any) -> pl.DataFrame:
    stem = "readings"
    if isinstance(source, str | Path):
        path = Path(source)
        if not path.is_file():
            raise LimnosError(f"There is no file {path}.")
        stem = path.stem
        if path.suffix == ".parquet":
            table = pl.read_parquet(path)
        else:
            table = pl.read_csv(path, infer_schema_length=None, null_values="NA")
    else:
        table = source if isinstance(source, pl.DataFrame) else pl.from_pandas(source)
    if "date.time" in table.columns:
        table = table.drop("date", "time")
    for header in table.columns:
        name = _NAMES.get(re.sub(r"\(.*|[\W_]", "", header.lower()))
        if name and name not in table.columns and name != "chla":
            table = table.rename({header: name})
    table = table.with_columns(pl.col(c).cast(pl.Float64) for c in table.columns if c in QUANTITIES)
    if "f_do_mgl" in (name.lower() for name in table.columns) and "do_flag" not in table.columns:
        flag = pl.col("^(?i)f_do_mgl$").str.starts_with("<-")
        table = table.with_columns(
            pl.col("conductivity") * 1000, do_flag=pl.when(flag).then(4).otherwise(2).cast(pl.UInt8)
        )
    if table.schema.get("time") == pl.String:
        layout = "%m/%d/%Y %H:%M" if "/" in table["time"][0] else None
        table = table.with_columns(pl.col("time").str.head(19).str.to_datetime(layout))
    if "reported_grade" in table.columns:
        table = table.with_columns(pl.col("reported_grade").replace(-1, None).cast(pl.Int8))
    named = pl.col("site").cast(pl.String).str.strip_chars() if "site" in table else pl.lit(stem)
    return table.select(named.alias("site"), pl.exclude("site"))
