"""A readings table as the arrays that the soft sensor learns from and estimates with."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from limnos.models.clocks import shifts
from limnos.models.sensor.context import DAY, HOUR, WEEK, Array, Seconds, context
from limnos.models.sensor.frozen import held
from limnos.models.sensor.inputs import trusted_inputs, values
from limnos.models.splits import Rows
from limnos.water.clock import instant
from limnos.water.quality import implausible

TIME_OF_DAY = ("sin:time", "cos:time")


def feature(kind: str, name: str) -> str:
    """The name of a feature of the input `name`. The reading itself is of the kind "level"."""
    return f"{kind}:{name}"


@dataclass(frozen=True)
class Cases:
    """Every array has the table's rows, in its order. What is unknown is NaN."""

    site_names: list[str]
    sites: Rows
    """Places in `site_names`."""
    seconds: Array
    """Since 1970, running evenly through daylight saving."""
    hours: Array
    """The time of day on the site's wall clock."""
    reported: Array
    """(rows, inputs): `readings`, with the values put back that no water has and no fault gives."""
    readings: Array
    """The inputs without the values that fail the quality checks."""
    features: dict[str, Array]

    @classmethod
    def of(cls, table: pl.DataFrame, inputs: Sequence[str], offset: int | None = None) -> Self:
        """The features are each input's level, and the time of day on the clock of `offset`."""
        site = table["site"].fill_null("")
        site_names = site.unique().sort().to_list()
        sites = site.cast(pl.Enum(site_names)).to_physical().to_numpy().astype(np.intp)
        seconds = hours = np.full(table.height, np.nan)
        if "time" in table.columns:
            times = table.select(instant(table).dt.epoch("s"), wall=pl.col("time").dt.epoch("s"))
            seconds, wall = times.cast(pl.Float64).to_numpy().T
            hours = (wall + shifts(table, offset)) % DAY / HOUR
        readings = trusted_inputs(table, inputs)
        features = {feature("level", name): x for name, x in zip(inputs, readings.T, strict=True)}
        angle = hours * (2 * np.pi / 24)
        features |= zip(TIME_OF_DAY, (np.sin(angle), np.cos(angle)), strict=True)
        raw = values(table, inputs)
        wild = np.column_stack([*map(implausible, inputs, raw.T)])
        reported = np.where(wild, raw, readings)
        return cls(site_names, sites, seconds, hours, reported, readings, features)

    def thawed(self, inputs: Sequence[str], patience: Mapping[str, float]) -> Self:
        """Without the readings that an input has held for longer than its `patience`."""
        readings, features = self.readings.copy(order="F"), dict(self.features)
        order, clock = self.timeline(np.arange(len(self.sites)))
        for name, seconds in patience.items():
            column = features[feature("level", name)] = readings[:, inputs.index(name)]
            column[order[held(clock, column[order]) > seconds]] = np.nan
        return replace(self, readings=readings, features=features)

    def with_context(self, spreads: Mapping[str, float]) -> Self:
        """Add the context of the inputs in `spreads`, which gives each one's usual variation."""
        features = dict(self.features)
        order, clock = self.timeline(np.arange(len(self.sites)))
        for name, spread in spreads.items():
            for kind, x in context(clock, features[feature("level", name)][order], spread).items():
                features[feature(kind, name)] = np.full(len(self.sites), np.nan)
                features[feature(kind, name)][order] = x
        return replace(self, features=features)

    def timeline(self, rows: Rows) -> tuple[Rows, Seconds]:
        """Those of `rows` with a time, by site and time, and a clock with sites weeks apart."""
        timed = rows[np.isfinite(self.seconds[rows])]
        order = timed[np.lexsort((self.seconds[timed], self.sites[timed]))]
        steps = np.diff(self.seconds[order], prepend=0)
        steps[np.diff(self.sites[order], prepend=-1) != 0] = 2 * WEEK
        return order, steps.astype(np.int64).cumsum()

    def matrix(self, features: Sequence[str], rows: Rows) -> Array:
        """These `features` of these `rows`."""
        return np.array([self.features[name][rows] for name in features]).T

    def having(self, features: Sequence[str], rows: Rows) -> Rows:
        """Those of `rows` that have all the `features`."""
        for name in features:
            rows = rows[np.isfinite(self.features[name][rows])]
        return rows

    def places(self, sites: Sequence[str], rows: Rows) -> NDArray[np.intp]:
        """Where each row's site stands in `sites`, or −1."""
        place = {name: i for i, name in enumerate(sites)}
        by_site = np.array([place.get(name, -1) for name in self.site_names], np.intp)
        return by_site[self.sites[rows]]
