"""An input probe that has frozen. Its value is plausible, so only its stillness gives it away."""

from datetime import timedelta

import numpy as np

from limnos.models.sensor.context import DAY, HOUR, Array, Seconds

_LEAST, _MOST, _GAP = 6 * HOUR, 2 * DAY, 3 * HOUR
MEMORY = timedelta(seconds=_MOST + _GAP)
"""The furthest back that the judgement of a reading looks."""


def held(clock: Seconds, values: Array) -> Seconds:
    """For how long each value has been unchanged, up to its own reading. NaN is stepped over."""
    rows = np.flatnonzero(np.isfinite(values))
    now, seconds = clock[rows], np.zeros(len(values), np.int64)
    fresh = (np.diff(values[rows], prepend=np.nan) != 0) | (np.diff(now, prepend=0) > _GAP)
    seconds[rows] = now - now[np.maximum.accumulate(np.where(fresh, np.arange(len(rows)), 0))]
    return seconds


def patience(clock: Seconds, values: Array) -> float:
    """How long this probe may hold a value: a coarse one in steady water does so for days."""
    seconds = held(clock, values)[np.isfinite(values)]
    # Its own freezes are not its habit, unless they are most of its record.
    limit = 20 * float(np.quantile(seconds, 0.6)) if len(seconds) else np.inf
    return max(limit, _LEAST) if limit <= _MOST else np.inf
