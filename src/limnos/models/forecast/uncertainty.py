"""How sure a forecast is: its interval, and the chance of going under a threshold.

Both come from errors on rows that the method was not fitted to. Each error is first divided by how
wrong the site's own forecasts had lately been, so the same division widens or narrows a new one.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from limnos.models.forecast.features import root
from limnos.models.forecast.methods import Guess
from limnos.models.forecast.series import DAY, HOUR, Series
from limnos.models.intervals import Array, Band, hour_index, pools
from limnos.models.model_file import State
from limnos.models.splits import Rows

RECENT = 3 * DAY
_STEP = 4 * HOUR
_PRIOR = 3.0  # forecasts' worth of belief that errors are as in training
_SMALLEST_ERROR = 1e-3  # about the last digit of a probe, on the root scale
_LOG_ODDS = np.linspace(-4, 4, 17)
_SUREST = 0.999


def earlier_starts(series: Series, starts: Rows) -> Rows:
    """For each start, the readings whose forecasts tell its recent errors; -1 where there is none.

    They fall on fixed hours, so that neighbouring starts share them.
    """
    moments = series.readings[starts]
    newest = moments.clock - moments.wall % _STEP
    return series.latest(newest[:, None] - np.arange(RECENT - _STEP, -1, -_STEP))


def error_scale(
    series: Series, starts: Rows, made: Rows, errors: Array, typical: Array, piece: int = 2048
) -> Array:
    """The size of error to expect from each start at each hour ahead.

    `errors` are those of forecasts from the ascending readings `made`. Only the ones whose outcome
    had come by the start are counted. An hour's own errors are few, so they lean on all hours'.
    """
    ratios = np.abs(errors) / typical
    ahead = HOUR * np.arange(1, len(typical) + 1)
    clock = series.readings.clock
    scale = np.empty((len(starts), len(typical)))
    for first in range(0, len(starts), piece):
        part = starts[first : first + piece]
        earlier = earlier_starts(series, part)
        place = np.minimum(np.searchsorted(made, earlier), len(made) - 1)
        waited = np.where(made[place] == earlier, clock[part, None] - clock[earlier], 0)
        found = ratios[place]
        seen = (ahead <= waited[..., None]) & np.isfinite(found)
        total, count = found.sum(axis=1, where=seen), seen.sum(axis=1)
        overall = (total.mean(axis=1) + _PRIOR) / (count.mean(axis=1) + _PRIOR)
        scale[first : first + piece] = (total + 18 * overall[:, None]) / (count + 18)
    return scale * typical


def typical_errors(errors: Array) -> Array:
    """The mean size of the errors at each hour ahead."""
    return np.asarray(np.maximum(np.nanmean(np.abs(errors), axis=0), _SMALLEST_ERROR))


@dataclass(frozen=True)
class Uncertainty:
    """The spread of scaled errors, by hours ahead and the time of day that a forecast starts."""

    typical: Array
    bands: list[Band]
    """One for each hour ahead."""
    lowest: Array
    """(hours ahead, 25, levels): quantiles of the minimum's error, at `_LOG_ODDS`."""

    @classmethod
    def fit(
        cls, guess: Guess, truth: Guess, hours: Array, scale: Array, typical: Array, low: float
    ) -> Self:
        """Calibrate on held-out rows, covering the truths under `low` mg/L as well as the rest."""
        limit = float(root(np.array(low)))
        bands = [
            Band.fit(true, guessed, hours, size, low=limit)
            for true, guessed, size in zip(truth.path.T, guess.path.T, scale.T, strict=True)
        ]
        hour, levels = hour_index(hours), 1 / (1 + np.exp(-_LOG_ODDS))
        lowest = []
        for errors in ((truth.lowest - guess.lowest) / scale).T:
            known = np.isfinite(errors)
            ordered = map(np.sort, pools(errors[known], hour[known]))
            # The i-th of n errors stands at i / (n + 1), as in a conformal quantile.
            lowest.append([np.interp(levels * (len(e) + 1) - 1, range(len(e)), e) for e in ordered])
        return cls(typical, bands, np.array(lowest))

    def bounds(self, guess: Guess, hours: Array, scale: Array) -> tuple[Array, Array]:
        """The 90% interval of the path."""
        ahead = zip(self.bands, guess.path.T, scale.T, strict=True)
        lower, upper = zip(*(band.bounds(p, hours, size) for band, p, size in ahead), strict=True)
        return np.column_stack(lower), np.column_stack(upper)

    @classmethod
    def restore(cls, state: State) -> Self:
        return cls(state["typical"], [*map(Band.restore, state["bands"])], state["lowest"])

    def chance(self, guess: Guess, hours: Array, scale: Array, threshold: float) -> Array:
        """The chance that the minimum is under `threshold` mg/L.

        It is read off the quantiles on a scale of log odds, which runs on straight past the last.
        """
        needed = (root(np.array(threshold)) - guess.lowest) / scale
        hour = hour_index(hours)
        log_odds = np.empty_like(needed)
        for h in np.unique(hour):
            rows = np.flatnonzero(hour == h)
            for ahead, quantiles in enumerate(self.lowest[:, h]):
                x = needed[rows, ahead]
                beyond = x - np.clip(x, quantiles[0], quantiles[-1])
                slope = np.ptp(_LOG_ODDS) / max(np.ptp(quantiles), 1.0)
                log_odds[rows, ahead] = np.interp(x, quantiles, _LOG_ODDS) + slope * beyond
        chance = np.minimum(0.5 + 0.5 * np.tanh(log_odds / 2), _SUREST)
        return np.maximum.accumulate(chance, axis=1)
