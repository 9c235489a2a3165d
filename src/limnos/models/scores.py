"""How far estimates are from the truth: equations 15 to 18 of the oxygen paper."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike


@dataclass(frozen=True)
class Scores:
    """R² can be negative, and is NaN where the truth never varies. With no rows, all are NaN."""

    r2: float
    mse: float
    mae: float
    rmse: float
    rows: int


def score(truth: ArrayLike, estimate: ArrayLike) -> Scores:
    """Score the rows where both the truth and the estimate are known."""
    observed = np.asarray(truth, dtype=float)
    error = np.asarray(estimate, dtype=float) - observed
    known = np.isfinite(error)
    observed, error = observed[known], error[known]
    if not len(error):
        return Scores(math.nan, math.nan, math.nan, math.nan, 0)
    mse = float(np.mean(error**2))
    r2 = 1 - mse / float(observed.var()) if np.ptp(observed) > 0 else math.nan
    return Scores(r2, mse, float(np.abs(error).mean()), math.sqrt(mse), len(error))
