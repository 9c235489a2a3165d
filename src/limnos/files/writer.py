"""A table to a file."""

import os

import polars as pl

from limnos.atomic import replacing


def write(table: pl.DataFrame, path: str | os.PathLike[str]) -> None:
    with replacing(path) as draft:
        if draft.suffix == ".parquet":
            table.write_parquet(draft)
        elif draft.suffix == ".xlsx":
            table.write_excel(draft)
        else:
            table.write_csv(draft, include_bom=True, datetime_format="%Y-%m-%dT%H:%M:%S%.f")
