"""What the models' processes run: each job reads the database, and calls a pure function."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cache, lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl
from sqlalchemy import URL, select

from limnos.errors import LimnosError
from limnos.monitor.farm_clock import FarmClock
from limnos.monitor.learning import predictions, refitting
from limnos.monitor.learning.doubt import spans_of
from limnos.monitor.learning.predictions import PondOutlook, Row
from limnos.monitor.learning.refitting import TRAINING, FitOutcome
from limnos.monitor.store import ledger, readings
from limnos.monitor.store.database import Source
from limnos.monitor.store.packing import AHEAD, unpack
from limnos.monitor.store.schema import models
from limnos.water.moments import DAY, length

source = cache(Source)


class StoredModel(NamedTuple):
    """Names the database's model of a kind. `fitted` tells it from the one that it replaced."""

    kind: str
    fitted: int


ModelName = Path | StoredModel | None


class PondRequest(NamedTuple):
    site: str
    pond: int
    heard: int
    threshold: float
    lead_hours: int
    by_hand: bool
    forecaster: ModelName
    sensor: ModelName


def outlooks(
    url: URL, farm: Sequence[PondRequest], sites: Sequence[str], clock: FarmClock
) -> tuple[dict[str, PondOutlook], set[StoredModel]]:
    """The outlook of each of `sites`, and the stored models that turned out to be damaged."""
    found: dict[str, PondOutlook] = {}
    settings = {pond.site: pond for pond in farm}
    for forecaster, sensor, own, table in _groups(url, farm, sites, clock):
        # A pond that was read by hand at dawn needs the coming night, not the one that was ending.
        for origin in (None, clock.now):
            if some := [site for site in own if settings[site].by_hand is (origin is not None)]:
                found |= predictions.outlooks(
                    table, some, forecaster, sensor, settings.__getitem__, origin
                )
    named = {name for site in sites for name in settings[site][-2:]}
    return found, {n for n in named if isinstance(n, StoredModel) and open_model(url, n) is None}


def tonight(url: URL, farm: Sequence[PondRequest], clock: FarmClock) -> list[Row]:
    settings, rows = {pond.site: pond._replace(sensor=None) for pond in farm}, []
    for forecaster, _, own, table in _groups(url, list(settings.values()), list(settings), clock):
        found = predictions.tonight(table, forecaster, settings.__getitem__, clock.now)
        rows += [row for row in found if row["site"] in own]
    return rows


def refit(
    url: URL,
    kind: str,
    sites: Mapping[int, str],
    clock: FarmClock,
    incumbent: ModelName,
    witness: ModelName,
) -> tuple[FitOutcome, bytes | None, int | None]:
    """A `Refit`, with its model as a file. The `clock` is at the newest reading."""
    table = _history(url, sites, dict.fromkeys(sites, clock.now - TRAINING), clock)
    with source(url).reading() as connection:
        doubted = spans_of(ledger.disagreements(connection))
    rivals = open_model(url, incumbent), open_model(url, witness)
    outcome, model, through = refitting.refit(kind, table, clock.now, *rivals, doubted)
    return outcome, model and model.to_bytes(), through


@lru_cache(maxsize=256)
def open_model(url: URL, name: ModelName) -> Any:
    """None for a stored model that is damaged: the service goes on without it."""
    from limnos.models import from_bytes, load

    if not isinstance(name, StoredModel):
        return name and load(name)
    try:
        model = from_bytes(model_bytes(source(url), name.kind))
    except LimnosError:
        return None
    return model if model.kind == name.kind else None


def model_bytes(database: Source, kind: str) -> bytes:
    with database.reading() as connection:
        return bytes(connection.execute(select(models.c.file).filter_by(kind=kind)).scalar() or b"")


def _groups(
    url: URL, farm: Sequence[PondRequest], sites: Sequence[str], clock: FarmClock
) -> Iterator[tuple[Any, Any, list[str], pl.DataFrame]]:
    """The two models of each group of `sites` that shares them, the group, and its readings."""
    from limnos.models.forecast.inputs import NEIGHBOURS
    from limnos.models.forecast.ladder import SPAN

    groups, wanted = defaultdict(list), set(sites)
    for pond in farm:
        if pond.site in wanted:
            groups[pond.forecaster, pond.sensor].append(pond)
    for names, group in groups.items():
        forecaster, sensor = (open_model(url, name) for name in names)
        span = length(max(SPAN, sensor.history) if sensor else SPAN)
        since = {}
        if forecaster and NEIGHBOURS in forecaster.inputs_:
            start = min(pond.heard for pond in group) - length(SPAN)
            since = {pond.pond: max(start, pond.heard - 2 * length(SPAN)) for pond in farm}
        # The extra day is for a pond whose newest readings have no oxygen.
        since |= {pond.pond: pond.heard - span - DAY for pond in group}
        table = _history(url, {pond.pond: pond.site for pond in farm}, since, clock)
        yield forecaster, sensor, [pond.site for pond in group], table


def _history(
    url: URL, sites: Mapping[int, str], since: Mapping[int, int], clock: FarmClock
) -> pl.DataFrame:
    """A readings table of each pond from its time on, less the rows whose time is not known."""
    with source(url).reading() as connection:
        rows = readings.recent(connection, since)
    rows = rows.filter(~AHEAD, ~pl.col("age_unknown").fill_null(False))
    # A logger's offset says when it measured, not when the farm's night is.
    return unpack(rows.with_columns(utc_offset=clock.offsets(rows["instant"])), dict(sites))
