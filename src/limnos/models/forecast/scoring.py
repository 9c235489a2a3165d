"""Scoring replayed forecasts as a farmer meets them: night by night, and fall by fall."""

import math
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from limnos.models.forecast.issuing import Forecasts
from limnos.models.forecast.results import WARN, WARNING_HOURS, EpisodeScore, NightScore
from limnos.models.forecast.series import DAY, HOUR, Series
from limnos.models.intervals import Array

EVENING = 21
NIGHT_HOURS = 11

_RECOVERY = 3 * HOUR  # low readings closer together than this are one episode


def mean(values: NDArray[Any]) -> float:
    """NaN for no values."""
    return float(values.mean()) if values.size else math.nan


def coverage(forecasts: Forecasts, truth: Array, under: float = math.inf) -> float:
    """The share of the truths `under` a level that their intervals hold."""
    lower, upper = forecasts.columns["do_lower"], forecasts.columns["do_upper"]
    return mean(((lower <= truth) & (truth <= upper))[(truth < under) & np.isfinite(lower)])


def night_table(series: Series, forecasts: Forecasts) -> pl.DataFrame:
    """Each evening's forecast of the night, beside what came and what the night before brought."""
    columns = forecasts.columns
    long_enough = columns["p_low"].shape[1] >= NIGHT_HOURS
    rows = np.flatnonzero((forecasts.origins.hours == EVENING) & long_enough)
    evenings, dawn = forecasts.origins[rows], NIGHT_HOURS - 1 if long_enough else 0
    return (
        series.times(evenings)
        .with_columns(
            do_lowest=series.lowest(evenings.clock, NIGHT_HOURS)[:, -1],
            do_min=columns["do_min"][rows, dawn],
            p_low=columns["p_low"][rows, dawn],
            last_night=series.lowest(evenings.clock - DAY, NIGHT_HOURS)[:, -1],
        )
        .drop_nans()
    )


def night_scores(nights: pl.DataFrame, threshold: float) -> list[NightScore]:
    """The forecast and its two rivals on the rows of a `night_table`."""
    if nights.is_empty():
        return []
    lowest, last = nights["do_lowest"].to_numpy(), nights["last_night"].to_numpy()
    low = lowest < threshold
    rivals = {
        "forecast": (nights["p_low"].to_numpy(), nights["do_min"].to_numpy()),
        "same as last night": (1.0 * (last < threshold), last),
        "always warn": (np.ones(len(low)), np.full(len(low), np.nan)),
    }
    return [
        NightScore(
            name,
            low_nights=int(low.sum()),
            safe_nights=int((~low).sum()),
            caught=mean(chance[low] >= WARN),
            quiet=mean(chance[~low] < WARN),
            brier=mean((chance - low) ** 2),
            minimum_mae=mean(np.abs(minimum - lowest)),
        )
        for name, (chance, minimum) in rivals.items()
    ]


def episode_score(series: Series, forecasts: Forecasts, threshold: float) -> EpisodeScore:
    """Score hourly forecasts. One made when oxygen is already low is no warning."""
    hours = min(WARNING_HOURS, forecasts.columns["p_low"].shape[1])
    clock, chance = forecasts.origins.clock, forecasts.columns["p_low"][:, hours - 1]
    lows = series.readings.clock[series.do < threshold]
    lows = np.concatenate([[-np.inf], lows, [np.inf]])
    following = np.searchsorted(lows, clock, side="right")
    wait = lows[following] - clock
    followed = wait <= hours * HOUR
    clear = clock - lows[following - 1] > _RECOVERY
    warned = clear & (chance >= WARN)

    # An episode counts even if no forecast could be made before it.
    episodes = np.unique(following[clear & followed])
    caught, first = np.unique(following[warned & followed], return_index=True)
    leads = wait[warned & followed][first] / HOUR

    run = np.cumsum(np.diff(clock[warned], prepend=-DAY) > HOUR)
    watched = np.isfinite(series.lowest(clock, hours)[:, -1])
    false = len(np.setdiff1d(run[watched[warned]], run[followed[warned]]))
    weeks = np.sum(watched & np.isfinite(chance)) / (7 * 24)
    return EpisodeScore(
        episodes=len(episodes),
        caught=len(caught),
        lead_hours=float(np.median(leads)) if len(leads) else math.nan,
        false_warnings=false,
        false_per_week=float(false / weeks) if weeks else math.nan,
    )
