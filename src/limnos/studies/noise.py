"""Whether one model's lead over another is more than chance."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtrit

Repeats = Sequence[NDArray[Any]]
"""For each repeat, a value for each of its test rows."""


def standings(losses: Mapping[str, Repeats], groups: Repeats) -> tuple[str | None, dict[str, bool]]:
    """The model with the least mean loss, and for each model whether it is within noise of that."""
    if not losses:
        return None, {}
    best = min(losses, key=lambda name: float(np.mean([each.mean() for each in losses[name]])))
    return best, {
        name: within_noise([a - b for a, b in zip(own, losses[best], strict=True)], groups)
        for name, own in losses.items()
    }


def within_noise(gaps: Repeats, groups: Repeats) -> bool:
    """Whether a t-test at 5% fails to tell the mean of the paired `gaps` in loss from zero.

    Two variances are added. One is between repeats: the luck of the training rows and the seed.
    The other is between `groups` of test rows that err alike (a day, a site, or just the row),
    which repeating on the same data cannot average away.
    """
    pooled, means = np.concatenate(gaps), np.array([each.mean() for each in gaps])
    _, members = np.unique(np.concatenate(groups), return_inverse=True)
    totals = np.bincount(members, pooled - pooled.mean())
    if len(totals) < 2:
        return True
    parts = [(totals.var(ddof=1) * len(totals) / len(pooled) ** 2, len(totals) - 1)]
    if len(means) > 1:
        parts.append((means.var(ddof=1) / len(means), len(means) - 1))
    variances, freedoms = np.array(parts).T
    if not variances.any():
        return not means.mean()
    freedom = 1 / ((variances / variances.sum()) ** 2 / freedoms).sum()  # Welch–Satterthwaite
    return bool(abs(means.mean()) <= stdtrit(freedom, 0.975) * np.sqrt(variances.sum()))
