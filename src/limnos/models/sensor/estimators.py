"""The two kinds of estimator in a soft sensor. Their field names are the stored format."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from limnos.models.model_file import State
from limnos.models.sensor.cases import Cases
from limnos.models.sensor.scaling import Array, Scaling
from limnos.models.sensor.trees import Trees
from limnos.models.splits import Rows
from limnos.svm import Expansion

_SITE_DISTANCE = 0.15
"""A site's indicator, beside features whose variances sum to one."""
_FAMILIAR = 0.05
_PRIOR_ROWS = 3


def design_matrix(
    cases: Cases, rows: Rows, features: list[str], scaling: Scaling, sites: list[str]
) -> Array:
    """The scaled `features`, then an indicator for each of `sites`."""
    indicators = cases.places(sites, rows)[:, None] == np.arange(len(sites))
    return np.hstack([scaling.apply(cases.matrix(features, rows)), _SITE_DISTANCE * indicators])


@dataclass(frozen=True)
class Regressor:
    """An SVR, perhaps blended with trees. With `sites`, it serves those sites alone."""

    features: list[str]
    sites: list[str]
    scaling: Scaling
    expansion: Expansion
    centre: float
    spread: float
    """The estimate is centre + spread × the blend's output."""
    trees: Trees | None = None
    tree_share: float = 0.0

    @classmethod
    def restore(cls, state: State) -> Self:
        parts = {"scaling": Scaling, "expansion": Expansion, "trees": Trees}
        return cls(**state | {k: kind(**state[k]) for k, kind in parts.items() if state[k]})

    def estimate(self, cases: Cases, rows: Rows, jobs: int | None = None) -> Array:
        X = self._matrix(cases, rows)
        output = self.expansion.evaluate(X, jobs)[:, 0]
        if self.trees is not None:
            output += self.tree_share * (self.trees.evaluate(X) - output)
        return self.centre + self.spread * output

    def unfamiliar(self, cases: Cases, rows: Rows, jobs: int | None = None) -> Rows:
        """Those of `rows` so far from all it learned that the SVR answers with its intercept."""
        if not len(self.expansion.centres):
            return rows[:0]
        X, whole = self._matrix(cases, rows), self.expansion
        # A few of the centres vouch for nearly every row.
        few = replace(whole, centres=whole.centres[::64], weights=whole.weights[::64])
        far = few.similarity(X, jobs) < _FAMILIAR
        return rows[far][whole.similarity(X[far], jobs) < _FAMILIAR]

    def _matrix(self, cases: Cases, rows: Rows) -> Array:
        return design_matrix(cases, rows, self.features, self.scaling, self.sites)


@dataclass(frozen=True)
class DailyCurve:
    """The baseline: the mean at each hour of the day, for each of `sites` or for any site."""

    sites: list[str]
    means: Array
    """A row a site, or one row. The hours 0–23, then the mean for rows with no time."""

    @classmethod
    def fit(cls, cases: Cases, truth: Array, rows: Rows, sites: list[str]) -> Self:
        """A mean of only a few rows is drawn toward the broader mean that contains it."""
        hour, y = _hour(cases, rows), truth[rows]
        curve = y.mean() + _means(hour, y - y.mean(), 25)
        if not sites:
            return cls([], curve[None])
        site = cases.places(sites, rows)
        hour, y, site = hour[site >= 0], y[site >= 0], site[site >= 0]
        curves = curve + _means(site, y - curve[hour], len(sites))[:, None]
        curves += _means(25 * site + hour, y - curves[site, hour], curves.size).reshape(-1, 25)
        return cls(sites, curves)

    @classmethod
    def restore(cls, state: State) -> Self:
        return cls(state["sites"], state["means"].reshape(len(state["sites"]) or 1, 25))

    @property
    def features(self) -> list[str]:
        return []

    def estimate(self, cases: Cases, rows: Rows, jobs: int | None = None) -> Array:
        return self.means[cases.places(self.sites, rows), _hour(cases, rows)]

    def unfamiliar(self, cases: Cases, rows: Rows, jobs: int | None = None) -> Rows:
        return rows[:0]


def _hour(cases: Cases, rows: Rows) -> Rows:
    return np.asarray(np.nan_to_num(cases.hours[rows], nan=24), np.intp)


def _means(groups: Rows, values: Array, count: int) -> Array:
    sizes = np.bincount(groups, minlength=count)
    return np.asarray(np.bincount(groups, values, count) / (sizes + _PRIOR_ROWS), np.float64)
