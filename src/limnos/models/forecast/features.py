"""What is known of a site at one of its readings: the last five days, and nothing later."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from limnos.models.forecast.series import DAY, HOUR, Mask, Series
from limnos.models.intervals import Array
from limnos.models.splits import Rows

DAYS = 5
_SLOTS = 48
_SLOT = DAY // _SLOTS
_FADING = 0.85 ** np.arange(DAYS)
_FEWEST_SLOTS = 24
_ENOUGH_SLOTS = 60
_QUARTERS = 900 * np.array([1, 3])
_TEMPERATURE_LAGS = HOUR * np.array([0, 1, 3, 6, 9, 12, 15, 18, 21])
_YESTERDAY = 0.3


def _blur(hours: float, *, around: bool) -> Array:
    """A day's trace times this is its Gaussian mean, taken `around` the clock or end to end."""
    apart = np.abs(np.subtract.outer(*[np.arange(_SLOTS + 1)] * 2)) * _SLOT / HOUR
    weights = np.exp(-0.5 * ((np.minimum(apart, 24 - apart) if around else apart) / hours) ** 2)
    return np.asarray(weights / weights.sum(axis=0))


_CURVE_BLUR, _DAY_BLUR = _blur(1.25, around=True), _blur(3, around=False)


def root(do: Array) -> Array:
    """The scale that the model works on.

    Oxygen swings less, and falls more slowly, the less there is. A square root evens that out.
    """
    return np.sqrt(do + 1)


def unroot(value: Array) -> Array:
    """Back to mg/L, never negative."""
    return np.square(np.maximum(value, 1)) - 1


@dataclass(frozen=True)
class Past:
    """A row for each starting reading. Oxygen is on the `root` scale."""

    hours: Array
    """The time of day."""
    day: Array
    """Oxygen 0, ½, … 24 hours ago, with gaps filled from `curve`."""
    curve: Array
    """The site's mean over `DAYS` days at those times of day, the latest days counting most."""
    quarters: Array
    """Oxygen 15 and 45 minutes ago."""
    warming: Array
    """The temperature less that of 1 and 3 hours ago and the day's mean; NaN if unknown."""
    usable: Mask
    """Whether half of the clock has been seen, which is the least to forecast from."""
    short: Mask

    @classmethod
    def at(cls, series: Series, readings: Rows) -> Self:
        start = series.readings[readings]
        clock = start.clock[:, None]
        # Oldest first, because look-ups in rising order are several times quicker.
        days = root(series.do_at(clock - _SLOT * np.arange(DAYS * _SLOTS, -1, -1)))[:, ::-1]
        known = np.isfinite(days)
        total = np.zeros((len(days), _SLOTS + 1))
        weight = np.zeros_like(total)
        for back, fading in enumerate(_FADING):
            part = np.s_[:, back * _SLOTS : (back + 1) * _SLOTS + 1]
            total += fading * np.where(known[part], days[part], 0)
            weight += fading * known[part]
        curve = _carried(total / np.where(weight > 0, weight, np.nan))
        day = curve + _carried(days[:, : _SLOTS + 1] - curve)
        quarters = root(series.do_at(clock - _QUARTERS))
        quarters = np.where(np.isnan(quarters), (day[:, :2] + day[:, 1:3]) / 2, quarters)
        heat = series.temperature_at(clock - _TEMPERATURE_LAGS)
        mean = (heat.sum(axis=1) - heat[:, 1]) / (heat.shape[1] - 1)
        return cls(
            hours=(start.wall + series.shift[start.row]) % DAY / HOUR,
            day=day,
            curve=curve,
            quarters=quarters,
            warming=heat[:, :1] - np.column_stack([heat[:, 1:3], mean]),
            usable=(weight[:, 1:] > 0).sum(axis=1) >= _FEWEST_SLOTS,
            short=known.sum(axis=1) < _ENOUGH_SLOTS,
        )

    @classmethod
    def blank(cls) -> Self:
        """A site with no oxygen, at the last hour of the day."""
        flat, known = np.ones((1, _SLOTS + 1)), np.ones(1, bool)
        return cls(np.array([23.0]), flat, flat, flat[:, :2], flat[:, :3], known, ~known)

    def __getitem__(self, rows: Rows | Mask) -> Self:
        return type(self)(**{name: values[rows] for name, values in vars(self).items()})

    @property
    def now(self) -> Array:
        """The starting reading, as a column."""
        return self.day[:, :1]

    @property
    def levels(self) -> Array:
        """The present and the day's mean oxygen, in mg/L: what the training range is kept of."""
        return unroot(np.column_stack([self.now, self.day.mean(axis=1)]))

    def usual(self) -> Array:
        """The daily curve, drawn toward yesterday. Both are smoothed: a spike does not recur."""
        return self.curve @ _CURVE_BLUR + _YESTERDAY * (self.day - self.curve) @ _DAY_BLUR

    def recent(self) -> Array:
        """The level, and the changes over the last three hours."""
        day = self.day
        earlier = np.column_stack([self.quarters, day[:, 1:3]]) - self.now
        return np.column_stack([self.now, earlier, -np.diff(_means(day[:, :8], 2))])

    def shape(self) -> Array:
        """The last day in three-hour steps, this time yesterday, and the daily curve."""
        day, curve = self.day, self.curve
        return np.column_stack(
            [
                _means(day[:, 8:44], 6),
                _means(day[:, 41:], 2),
                _means(curve[:, 1:], 4),
                _means(curve[:, 45:], 2),
            ]
        )

    def troughs(self) -> Array:
        """How low the coming half day went yesterday and usually, and how rough the trace is."""
        rough = np.abs(np.diff(self.day, 2))
        return np.column_stack(
            [
                self.day[:, 24:].min(axis=1),
                self.curve[:, 24:].min(axis=1),
                rough.mean(axis=1),
                rough[:, :6].mean(axis=1),
            ]
        )


def ahead(trace: Array, hours: int) -> Array:
    """`Past.day` or `Past.curve` repeated into the future, at 1 to `hours` hours ahead."""
    return trace[:, -2 * np.arange(1, hours + 1) % _SLOTS]


def _means(values: Array, width: int) -> Array:
    means: Array = values.reshape(len(values), values.shape[1] // width, width).mean(axis=2)
    return means


def _carried(values: Array) -> Array:
    """Fill each NaN from the nearest value to its left."""
    source = np.where(np.isnan(values), 0, np.arange(values.shape[1]))
    return np.take_along_axis(values, np.maximum.accumulate(source, axis=1), axis=1)
