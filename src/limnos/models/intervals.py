"""90% intervals by conformal calibration that follows the time of day."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from limnos.errors import LimnosError

Array = NDArray[np.float64]

LEVEL = 0.9
FEWEST = 19
"""The fewest errors that can leave 5% on each side."""
_PER_HOUR = 200
"""Neighbouring hours are pooled until they hold this many errors."""
_FEWEST_LOW = 30
_MISSES_BELOW = (0.05, 0.04, 0.03, 0.02, 0.01)


def conformal_quantile(scores: Array, miss: float) -> float:
    """What a new score exceeds with a chance of at most `miss`; infinite if scores are too few.

    This is the ⌈(n + 1)(1 − miss)⌉-th smallest of the n scores.
    """
    rank = math.ceil(round((len(scores) + 1) * (1 - miss), 9))
    if rank > len(scores):
        return math.inf
    return float(np.partition(scores, rank - 1)[rank - 1])


def hour_index(hours: Array) -> NDArray[np.intp]:
    """Whole hours 0–23, and 24 where the time is unknown."""
    return np.asarray(np.nan_to_num(np.floor(hours) % 24, nan=24), np.intp)


def pools(errors: Array, hour: NDArray[np.intp]) -> list[Array]:
    """The errors that speak for each hour of the day, and last all of them."""
    by_hour = [errors[hour == h] for h in range(24)]

    def around(centre: int) -> Array:
        for reach in range(1, 12):
            pool = np.concatenate([by_hour[(centre + d) % 24] for d in range(-reach, reach + 1)])
            if len(pool) >= _PER_HOUR:
                return pool
        return errors

    return [*map(around, range(24)), errors]


@dataclass(frozen=True)
class Band:
    """How far an interval reaches on each side of an estimate, in units of the row's `scale`.

    Each array has 25 entries: the hours 0–23, then one for rows with no time.
    """

    below: Array
    above: Array

    @classmethod
    def fit(
        cls,
        truth: Array,
        estimate: Array,
        hours: Array,
        scale: Array | float = 1.0,
        *,
        low: float | None = None,
    ) -> Self:
        """Calibrate on rows that the model was not fitted to.

        `hours` is the time of day of each truth, NaN if unknown. `scale` is any positive guess at
        the size of each row's error. A model's estimates lean to the middle, so an even interval
        misses low values most. Given `low`, misses are moved from under the interval to over it
        until 90% of the truths under `low` are covered too.
        """
        errors = (truth - estimate) / scale
        known = np.isfinite(errors)
        errors, hour, truth = errors[known], hour_index(hours[known]), truth[known]
        if len(errors) < FEWEST:
            raise LimnosError(
                f"A 90% interval needs at least {FEWEST} readings to check the model against, and "
                f"there are {len(errors)}. Fit on more readings."
            )
        pooled = pools(errors, hour)
        fewest = min(map(len, pooled))
        is_low = truth < (-math.inf if low is None else low)
        for miss in [m for m in _MISSES_BELOW if m * (fewest + 1) >= 1 - 1e-9]:
            below = np.array([conformal_quantile(-pool, miss) for pool in pooled])
            above = np.array([conformal_quantile(pool, 1 - LEVEL - miss) for pool in pooled])
            covered = (-below[hour] <= errors) & (errors <= above[hour])
            if is_low.sum() < _FEWEST_LOW or covered[is_low].mean() >= LEVEL:
                break
        return cls(np.maximum(below, 0), np.maximum(above, 0))

    def bounds(
        self, estimate: Array, hours: Array, scale: Array | float = 1.0, *, floor: float = 0.0
    ) -> tuple[Array, Array]:
        """The lower and upper ends, neither under `floor`."""
        hour = hour_index(hours)
        return (
            np.maximum(estimate - self.below[hour] * scale, floor),
            np.maximum(estimate + self.above[hour] * scale, floor),
        )
