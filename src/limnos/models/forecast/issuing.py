"""Issuing forecasts: from origins at any moment to numbers in mg/L, each with a status."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from limnos.models.forecast import methods
from limnos.models.forecast.features import Past, root, unroot
from limnos.models.forecast.methods import Guess, Method
from limnos.models.forecast.series import FRESH, HOUR, Mask, Moments, Series
from limnos.models.forecast.uncertainty import Uncertainty, earlier_starts, error_scale
from limnos.models.intervals import Array
from limnos.models.model_file import State
from limnos.models.status import TrainingRange, statuses

SPARE_HOURS = 2
"""A forecast runs from the last reading, up to `FRESH` before the origin, so it runs further."""

COLUMNS = ("do_forecast", "do_lower", "do_upper", "do_min", "p_low")

_PIECE = 1024
_DECIMALS = 4


@dataclass(frozen=True)
class Forecasts:
    """`COLUMNS` as (origins, horizon) arrays, NaN where no forecast can be made."""

    origins: Moments
    columns: dict[str, Array]
    conditions: dict[str, Mask]
    """The origins to which each status applies."""

    def table(self, series: Series, **more: Array) -> pl.DataFrame:
        """A row for each origin and hour ahead."""
        count, horizon = self.columns["p_low"].shape
        origin = np.repeat(np.arange(count), horizon)
        return series.times(self.origins)[origin].with_columns(
            pl.Series("horizon_h", np.tile(np.arange(1, horizon + 1), count)),
            *(pl.Series(name, v.ravel(), nan_to_null=True) for name, v in self.columns.items()),
            statuses(count, **self.conditions).gather(origin),
            *(pl.Series(name, v.ravel(), nan_to_null=True) for name, v in more.items()),
        )


def from_origin(values: Array, age: Array) -> Array:
    """Turn values at whole hours after a reading into those after an origin `age` hours later."""
    place = age[:, None] + np.arange(values.shape[1] - SPARE_HOURS)
    whole = place.astype(np.intp)
    before, after = (np.take_along_axis(values, whole + k, axis=1) for k in (0, 1))
    return before + (place - whole) * (after - before)


@dataclass(frozen=True)
class Issuer:
    """All that a model file needs to forecast."""

    method: Method
    uncertainty: Uncertainty
    training_range: TrainingRange

    @classmethod
    def restore(cls, state: State, horizon: int) -> Self:
        """The issuer in a model file. A trial forecast raises if its arrays do not fit together."""
        issuer = cls(
            methods.restore(state["method"]),
            Uncertainty.restore(state["uncertainty"]),
            TrainingRange(**state["training_range"]),
        )
        if issuer.horizon != horizon:
            raise ValueError("The method has another horizon.")
        past, sure = Past.blank(), issuer.uncertainty
        guess, scale = issuer.method.guess(past, 1), np.tile(sure.typical, (len(past.hours), 1))
        numbers = *sure.bounds(guess, past.hours, scale), sure.chance(guess, past.hours, scale, 1)
        issuer.training_range.outside(past.levels)
        if not np.isfinite(numbers).all():
            raise ValueError("The forecast is not a number.")
        return issuer

    @property
    def horizon(self) -> int:
        return self.method.hours - SPARE_HOURS

    def issue(
        self, series: Series, origins: Moments, threshold: float, jobs: int | None
    ) -> Forecasts:
        """Forecast from each origin, with no reading later than it."""
        start = series.latest(origins.clock)
        silent = origins.clock - series.rows.clock[origins.row] > FRESH
        conditions = {
            "stale": silent,
            "missing_input": (start < 0) & ~silent,
            "short_history": np.zeros(len(origins), bool),
            "out_of_range": np.zeros(len(origins), bool),
        }
        columns = {name: np.full((len(origins), self.horizon), np.nan) for name in COLUMNS}
        fresh = np.flatnonzero(start >= 0)
        for first in range(0, len(fresh), _PIECE):
            rows = fresh[first : first + _PIECE]
            made = np.union1d(start[rows], earlier_starts(series, start[rows]))
            made = made[made >= 0]
            past = Past.at(series, made)
            guess = self.method.guess(past, jobs)
            errors = root(series.path(series.readings.clock[made], self.method.hours)) - guess.path
            errors[~past.usable] = np.nan
            scale = error_scale(series, start[rows], made, errors, self.uncertainty.typical)
            own = np.searchsorted(made, start[rows])
            past, guess = past[own], Guess(guess.path[own], guess.lowest[own])
            lower, upper = self.uncertainty.bounds(guess, past.hours, scale)
            chance = self.uncertainty.chance(guess, past.hours, scale, threshold)
            chance[series.do[start[rows]] < threshold] = 1
            age = (origins.clock[rows] - series.readings.clock[start[rows]]) / HOUR
            oxygen = map(unroot, (guess.path, lower, upper, guess.lowest))
            for name, values in zip(COLUMNS, (*oxygen, chance), strict=True):
                shifted = from_origin(values, age).round(_DECIMALS)
                columns[name][rows[past.usable]] = shifted[past.usable]
            conditions["short_history"][rows] = past.short | ~past.usable
            conditions["out_of_range"][rows] = (
                self.training_range.outside(past.levels) & past.usable
            )
        return Forecasts(origins, columns, conditions)
