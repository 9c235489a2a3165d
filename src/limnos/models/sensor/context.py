"""What a reading's recent past adds to it. Nothing here looks at a later row or at the target.

Spans are times, not counts of rows, so gaps and any logging interval up to four hours will do.
"""

from datetime import timedelta

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]
Seconds = NDArray[np.int64]

HOUR = 3600
DAY = 24 * HOUR
WEEK = 7 * DAY
REACH = timedelta(seconds=WEEK)
"""The furthest back that any feature looks."""

RECENT = ("departure", "change_1h", "change_3h")
"""The reading less its mean over the last day; and less what it was 1 and 3 hours ago."""
SETTLED = (
    *("change_6h", "change_12h", "rise", "fall", "trend", "rough"),
    *("swing", "phase", "drift", "week"),
)
"""Longer changes; the way from the day's lowest and to its highest; the last 6 hours' mean less the
day's; the mean step over 3 hours. The day's standard deviation, and the departure in those; the
day's mean less that of 3 days; and the reading less its weekly mean."""

_LONGEST_GAP = 6 * HOUR
_STEPS = 10_000


def context(clock: Seconds, readings: Array, spread: float) -> dict[str, Array]:
    """The `RECENT` and `SETTLED` features of one input; NaN where its history is too thin.

    `clock` ascends, with over a week between sites. `spread` is the input's usual variation.
    """
    rows = np.flatnonzero(np.isfinite(readings))
    now = clock[rows]
    # Running sums of whole numbers are exact, even if they wrap around. A feature is therefore the
    # same to the last bit wherever the table starts, and whatever other sites it holds.
    x = np.rint(np.clip(readings[rows] / spread, -1e8, 1e8) * _STEPS).astype(np.int64)
    end = np.arange(1, len(rows) + 1)
    hours_3, hours_6, day, days_3, week = (
        np.searchsorted(now, now - span, side="right")
        for span in (3 * HOUR, 6 * HOUR, DAY, 3 * DAY, WEEK)
    )

    def mean(whole: Seconds, start: NDArray[np.intp]) -> Array:
        sums = np.concatenate([[0], whole.cumsum()])
        return np.asarray((sums[1:] - sums[start]) / (end - start))

    departure = x - mean(x, day)
    # Squares are of differences from one of the day's own readings, which keeps them small.
    first, count = x[day], end - day
    sums, squares = (np.concatenate([[0], power.cumsum()]) for power in (x, x * x))
    about_first = squares[1:] - squares[day] - first * (2 * (sums[1:] - sums[day]) - count * first)
    swing = np.sqrt(np.maximum(about_first / count - (x - departure - first) ** 2, 0))
    steps = np.abs(np.diff(x, prepend=x[:1])) * (np.diff(now, prepend=now[:1]) <= _LONGEST_GAP)
    changes = {hours: x - _earlier(now, x, hours * HOUR) for hours in (1, 3, 6, 12)}
    found = {
        "departure": departure,
        **{f"change_{h}h": changes[h] for h in (1, 3)},
        **{f"change_{h}h": np.where(np.isnan(changes[h]), departure, changes[h]) for h in (6, 12)},
        "rise": x + _highest(-x, day),
        "fall": _highest(x, day) - x,
        "trend": mean(x, hours_6) - mean(x, day),
        "rough": mean(steps, hours_3),
        "drift": mean(x, day) - mean(x, days_3),
        "swing": swing,
        "phase": departure / (swing / _STEPS + 0.05),
        "week": x - mean(x, week),
    }
    whole_day = _covers_day(now)
    features = {kind: np.full(len(readings), np.nan) for kind in found}
    for kind, feature in found.items():
        features[kind][rows[whole_day]] = feature[whole_day] / _STEPS
    return features


def _earlier(now: Seconds, x: Seconds, span: int) -> Array:
    """The value `span` ago, on the line between the readings on each side of that moment."""
    after = np.searchsorted(now, now - span, side="right")
    before = np.maximum(after - 1, 0)
    gap, past = now[after] - now[before], now - span - now[before]
    between = x[before] + (x[after] - x[before]) * past / np.maximum(gap, 1)
    return np.where((after > 0) & (gap <= _LONGEST_GAP), between, np.nan)


def _highest(x: Seconds, start: NDArray[np.intp]) -> Seconds:
    """The maximum from each `start` up to its own row, as that of two spans of a power of two."""
    rows = np.arange(len(x))
    powers = np.frexp(rows - start + 1)[1] - 1
    highest, spans = x.copy(), x.copy()
    for power in range(1, powers.max(initial=0) + 1):
        half = 2 ** (power - 1)
        spans[half:] = np.maximum(spans[half:], spans[:-half])
        own = rows[powers == power]
        highest[own] = np.maximum(spans[own], spans[start[own] + 2 * half - 1])
    return highest


def _covers_day(now: Seconds) -> NDArray[np.bool_]:
    """Whether five of the last six 4-hour spans hold a reading: half a day's mean is biased."""
    edges = [np.searchsorted(now, now - back * HOUR, side="right") for back in range(0, 25, 4)]
    return np.asarray((np.diff(edges, axis=0) < 0).sum(axis=0) >= 5)
