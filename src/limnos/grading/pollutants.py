"""The main pollutants of water that misses its target class, as a bulletin writes them."""

import polars as pl

from limnos.grading.rounding import rounded
from limnos.grading.standard import Indicator
from limnos.grading.water_body import is_lake
from limnos.water.quantities import QUANTITIES

MOST = 3


def bulletin_name(name: str) -> str:
    """The name that Chinese reports give an indicator."""
    return QUANTITIES[name].label_zh if name in QUANTITIES else name


def main_pollutants(values: pl.DataFrame, assessed: list[Indicator], target: int) -> pl.Series:
    """Up to three a row, such as ``氨氮(1.2)、溶解氧``: toxic first, then by class and multiple.

    `values` has each indicator's usable value and its ``<name>_grade``.
    """
    rows = values.lazy().with_columns(row=pl.int_range(pl.len(), dtype=pl.UInt32))
    failures = []
    for each in assessed:
        grade = pl.col(f"{each.name}_grade")
        multiple = pl.lit(0.0)
        text = pl.lit(bulletin_name(each.name))
        if each.kind == "at_most":
            river, lake = each.limits[target - 1], each.lake_limits[target - 1]
            multiple = pl.col(each.name) / pl.when(is_lake(values)).then(lake).otherwise(river) - 1
            text = pl.concat_str(text, pl.lit("("), rounded(multiple, 1), pl.lit(")"))
        rank = 100 * each.toxic + grade + multiple / (1 + multiple)
        failures.append(rows.filter(grade > target).select("row", rank=rank, text=text))
    ranked = pl.concat(failures).collect().sort("rank", descending=True, maintain_order=True)
    ranked = ranked.sort("row", maintain_order=True)
    row, text = pl.col("row"), pl.col("text")
    following = (pl.when(row.shift(-n) == row).then(text.shift(-n)) for n in range(MOST))
    listed = ranked.select(
        row, text=pl.concat_str(following, separator="、", ignore_nulls=True)
    ).filter(row.ne_missing(row.shift()))
    places = pl.repeat(None, len(values), dtype=pl.UInt32, eager=True)
    places.scatter(listed["row"], pl.int_range(len(listed), dtype=pl.UInt32, eager=True))
    return listed["text"].gather(places).alias("main_pollutants")
