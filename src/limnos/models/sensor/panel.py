"""A fitted soft sensor: estimators in order of preference, and who answers for which row."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from limnos.models.intervals import Band
from limnos.models.model_file import State
from limnos.models.sensor.cases import Cases
from limnos.models.sensor.estimators import DailyCurve, Regressor
from limnos.models.sensor.scaling import Array
from limnos.models.splits import Rows
from limnos.models.status import TrainingRange, statuses

_NEAR_HOURS = 2


@dataclass(frozen=True)
class Member:
    """An estimator, and the interval that its own errors call for."""

    estimator: Regressor | DailyCurve
    band: Band

    @classmethod
    def restore(cls, state: State) -> Self:
        kind = DailyCurve if "means" in state["estimator"] else Regressor
        return cls(kind.restore(state["estimator"]), Band.restore(state["band"]))

    def serves(self, cases: Cases, rows: Rows) -> Rows:
        """Those of `rows` that have what the estimator needs."""
        rows = cases.having(self.estimator.features, rows)
        sites = self.estimator.sites
        return rows[cases.places(sites, rows) >= 0] if sites else rows


@dataclass(frozen=True)
class Estimates:
    """One value for each row asked about. The numbers are NaN where no input was left."""

    value: Array
    lower: Array
    upper: Array
    status: pl.Series


@dataclass(frozen=True)
class Panel:
    """Each row goes to the first member that can serve it. The last, a baseline, serves any."""

    members: list[Member]
    training_range: TrainingRange
    hours_seen: NDArray[np.bool_]
    """For each hour of the day, whether training rows were taken near it."""
    floor: float
    fills: bool
    """The oxygen paper's way: the first member serves every row, missing inputs filled."""

    @classmethod
    def of(
        cls, members: list[Member], cases: Cases, rows: Rows, floor: float, *, fills: bool = False
    ) -> Self:
        """The panel of `members`, which learned from `rows`."""
        hours = cases.hours[rows]
        seen = np.unique(hours[np.isfinite(hours)].astype(int))
        apart = np.abs((np.arange(24)[:, None] - seen + 12) % 24 - 12)
        # Dates with no time of day all read as midnight, which says nothing of the hour.
        dated = not (hours > 0).any()
        near = (apart <= _NEAR_HOURS).any(axis=1) | dated
        return cls(members, TrainingRange.of(cases.readings[rows]), near, floor, fills)

    @classmethod
    def restore(cls, state: State) -> Self:
        return cls(
            [Member.restore(member) for member in state["members"]],
            TrainingRange(**state["training_range"]),
            state["hours_seen"].reshape(24),
            float(state["floor"]),
            bool(state["fills"]),
        )

    def check(self, cases: Cases) -> None:
        """Raise unless every member can read `cases`, which has one row."""
        self.estimate(cases, np.arange(1), 1)
        for member in self.members:
            self._answer(member, cases, np.arange(1), 1)

    def estimate(self, cases: Cases, rows: Rows, jobs: int | None = None) -> Estimates:
        """The estimates for `rows`, which are ascending."""
        known = np.isfinite(cases.readings)
        missing = np.asarray(~known.all(axis=1))
        strange = self.training_range.outside(cases.reported)
        timed = np.isfinite(cases.hours)
        strange[timed] |= ~self.hours_seen[cases.hours[timed].astype(int)]

        found = np.full((3, len(known)), np.nan)
        waiting = rows[known[rows].any(axis=1)]
        for member in self.members:
            served = waiting if self.fills else member.serves(cases, waiting)
            if len(served):
                found[:, served] = self._answer(member, cases, served, jobs)
                strange[member.estimator.unfamiliar(cases, served, jobs)] = True
                waiting = np.setdiff1d(waiting, served, assume_unique=True)

        # No calibration speaks for these rows, so their interval takes in the baseline's.
        doubtful = rows[(strange | (missing & self.fills))[rows]]
        _, lower, upper = self._answer(self.members[-1], cases, doubtful, jobs)
        found[1, doubtful] = np.minimum(found[1, doubtful], lower)
        found[2, doubtful] = np.maximum(found[2, doubtful], upper)

        short = ~np.isin(rows, cases.having(self.members[0].estimator.features, rows))
        status = statuses(
            len(rows), out_of_range=strange[rows], missing_input=missing[rows], short_history=short
        )
        return Estimates(found[0, rows], found[1, rows], found[2, rows], status)

    def _answer(
        self, member: Member, cases: Cases, rows: Rows, jobs: int | None
    ) -> tuple[Array, Array, Array]:
        value = np.maximum(member.estimator.estimate(cases, rows, jobs), self.floor)
        return value, *member.band.bounds(value, cases.hours[rows], floor=self.floor)
