"""What a model's process reads from the database."""

from collections.abc import Mapping
from functools import cache, lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl
from sqlalchemy import URL, select

from limnos.errors import LimnosError
from limnos.monitor.store import readings
from limnos.monitor.store.database import Source
from limnos.monitor.store.packing import AHEAD, unpack
from limnos.monitor.store.schema import models

FORECASTER, SENSOR = "forecaster", "soft-sensor"

source = cache(Source)


class Stored(NamedTuple):
    """Names the database's model of a kind. `fitted` tells it from the one that it replaced."""

    kind: str
    fitted: int


def history(url: URL, sites: Mapping[int, str], since: Mapping[int, int]) -> pl.DataFrame:
    """A readings table of each pond from its time on, less what a wrong clock dated."""
    with source(url).reading() as connection:
        return unpack(readings.recent(connection, since).filter(~AHEAD), dict(sites))


@lru_cache(maxsize=256)
def open_model(url: URL, model: Path | Stored) -> Any:
    from limnos.models import from_bytes, load

    if isinstance(model, Path):
        return load(model)
    return from_bytes(model_bytes(source(url), model.kind), f"The stored {model.kind}")


def model_bytes(database: Source, kind: str) -> bytes:
    with database.reading() as connection:
        return bytes(connection.execute(select(models.c.file).filter_by(kind=kind)).scalar_one())


def check_model(path: Path, kind: str) -> None:
    from limnos.models import load

    model = load(path)
    if model.kind != kind or getattr(model, "target", "do") != "do":
        command = "forecast" if kind == FORECASTER else "oxygen"
        raise LimnosError(f"{path} is not a {kind} of oxygen. `limnos fit {command}` makes one.")
